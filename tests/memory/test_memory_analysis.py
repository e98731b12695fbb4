"""Update orders and `on_tie` in attractors, state diagrams, proofs, inspection and exports."""

import json
import random
import re
from collections import Counter
from itertools import product
from pathlib import Path

import pytest

import neurosim as ns

PATTERNS = ["+++--", "+-++-"]
# Li and others (2004), with their own weights of 1 and -1.
YEAST = {
    "Cln3": "-Cln3",
    "MBF": "+Cln3 -Clb1",
    "SBF": "+Cln3 -Clb1",
    "Cln1": "+SBF -Cln1",
    "Clb5": "+MBF -Sic1 -Cdc20",
    "Cdh1": "+Cdc20 -Cln1 -Clb5 -Clb1",
    "Sic1": "+Cdc20 +Swi5 -Cln1 -Clb5 -Clb1",
    "Swi5": "+Cdc20 +Mcm1 -Clb1 -Swi5",
    "Cdc20": "+Mcm1 +Clb1 -Cdc20",
    "Mcm1": "+Clb1 +Clb5 -Mcm1",
    "Clb1": "+Mcm1 +Clb5 -Sic1 -Cdh1 -Cdc20",
}


def build_latch(**keys):
    """Return a scenario in which `m` is set and reset, and holds its state on a tie."""
    neuron = {"threshold": 0, "on_tie": "hold", "from": {"set": 1, "reset": -1}}
    return ns.Scenario(inputs=["set", "reset"], neurons={"m": neuron}, **keys)


def test_attractors_sequential_gives_known_fixed_points():
    attractors = ns.attractors(ns.build_hopfield_network(PATTERNS))
    assert [(item.period, item.basin, item.energy) for item in attractors] == [(1, 8, -8)] * 4
    assert {item.nearest for item in attractors} == set(product("12", [1, -1]))


def test_attractors_synchronous_gives_known_cycles():
    network = ns.build_hopfield_network(PATTERNS)
    network.update = "synchronous"
    attractors = ns.attractors(network)
    assert attractors.basins[attractors.periods > 1].sum() == 16


def test_attractors_yeast_with_hold_gives_published_basins():
    neurons = {
        name: {"threshold": 0, "from": {term[1:]: int(f"{term[0]}1") for term in terms.split()}}
        for name, terms in YEAST.items()
    }
    attractors = ns.attractors(ns.Scenario(neurons=neurons, on_tie="hold").network)
    assert attractors.basins.tolist() == [1764, 151, 109, 9, 7, 7, 1]


@pytest.mark.parametrize("seed", [0, 1])
def test_attractors_random_order_matches_simulation(seed):
    network = ns.build_hopfield_network(["++++--", "++--++", "+-+-+-"])
    network.update = "random"
    network.update_seed = seed
    recalls = (
        ns.recall_pattern(network, cue, engine="events") for cue in product([-1, 1], repeat=6)
    )
    expected = Counter(tuple(recall.get_state().tolist()) for recall in recalls)
    attractors = ns.attractors(network, engine="events")
    assert {tuple(item.states[0].values()): item.basin for item in attractors} == expected


@pytest.mark.slow
@pytest.mark.parametrize("update", ["synchronous", "sequential", "random"])
@pytest.mark.parametrize("seed", range(3))
def test_attractors_by_integer_matrix_match_transition_system(update, seed):
    rng = random.Random(seed)
    network = ns.Network()
    for name in "abcde":
        activation = rng.choice([ns.Step(), ns.Sign(), ns.Sign(strict=True)])
        network.add_neuron(
            name, rng.randint(-2, 2) / 2, activation, on_tie=rng.choice([None, "hold"])
        )
    for source, target in product("abcde", repeat=2):
        network.connect(source, target, rng.randint(-2, 2))
    network["a"].on_tie = "hold"
    network.update = update
    actual = [(item.basin, item.states) for item in ns.attractors(network)]
    network.add_input("unused")  # which rules out the matrix
    assert actual == [(item.basin, item.states) for item in ns.attractors(network, engine="events")]


@pytest.mark.slow
def test_attractors_of_large_memory_need_integer_weights():
    network = ns.load("capacity", {"memory.size": 250, "memory.random_patterns": 3}).network
    assert ns.attractors(network, samples=50)[0].nearest.kind in ("stored", "inverse")
    network.synapse("n1", "n2").weight = 1 / 3
    with pytest.raises(ns.NeurosimError, match="at most 10,000,000"):
        ns.attractors(network)


def test_attractors_random_order_without_fixed_point_reports_unsettled(cli):
    Path("inverter.toml").write_text(
        'update = "random"\n[neurons.a]\nthreshold = 0\nfrom = { a = -1 }'
    )
    output = cli("attractors", "inverter.toml", "-o", "graph.dot").stdout
    assert "2 states had not reached a fixed point" in output
    assert Path("graph.dot").read_text().count("->") == 2


@pytest.mark.slow
def test_attractors_command_names_stored_patterns(cli):
    record = json.loads(cli("attractors", "hopfield", "--json", "--samples", 200).stdout)
    stored = {item["nearest"] for item in record["attractors"] if item["outcome"] == "stored"}
    assert (stored, record["update"]) == ({"T", "U", "S"}, "sequential")


def parse_transition_graph(dot):
    """Return the edges between state labels, and the labels that have a double outline."""
    nodes = re.findall(r'(n\d+) \[label="([-+]+)(.*)', dot.replace("−", "-"))
    labels = {node: label for node, label, _ in nodes}
    edges = {(labels[a], labels[b]) for a, b in re.findall(r"(n\d+) -> (n\d+)", dot)}
    return edges, {label for _, label, rest in nodes if "peripheries=2" in rest}


@pytest.mark.parametrize(
    ("update", "expected_edges"),
    [
        ("synchronous", {("+-", "-+"), ("-+", "+-"), ("++", "++"), ("--", "--")}),
        ("sequential", {("+-", "--"), ("-+", "++"), ("++", "++"), ("--", "--")}),
        ("random", {("+-", "--"), ("+-", "++"), ("-+", "--"), ("-+", "++")}),
    ],
)
def test_transition_graph_follows_update_order(update, expected_edges):
    network = ns.build_hopfield_network(["++"])
    network.update = update
    edges, marked = parse_transition_graph(ns.attractors(network).render_transition_graph(".dot"))
    assert edges == expected_edges
    assert marked == ({"++", "--", "+-", "-+"} if update == "synchronous" else {"++", "--"})


def test_transition_graph_of_many_states_is_refused(cli):
    result = cli("attractors", "yeast", "-o", "graph.svg")
    assert "may have 256 states" in result.stderr
    assert not Path("graph.svg").exists()


def test_attractors_sequential_with_refractory_is_refused():
    network = ns.build_hopfield_network(PATTERNS)
    network["n2"].refractory = 1
    with pytest.raises(ns.NeurosimError, match="'n2' is refractory"):
        ns.attractors(network)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "passed"),
    [
        ("(set[t-1] and not reset[t-1]) or (m[t-1] and not (set[t-1] xor reset[t-1]))", True),
        ("set[t-1] or not reset[t-1]", False),  # what it would compute if it fired on a tie
    ],
)
def test_temporal_formula_check_honours_hold(formula, passed):
    assert build_latch(expect={"logic": {"m": formula}}).run("events").passed == passed


def test_state_diagram_honours_hold():
    assert len(ns.states(build_latch().network, minimal=True)) == 2


def test_inspection_of_holding_neuron_gives_no_formula():
    network = build_latch().network
    assert network.inspect().node("m").formula is None
    assert "a tie keeps its state" in str(network.inspect())


@pytest.mark.parametrize(
    "expect", [{"logic": {"m": "set[t-1]"}}, {"logic": {"m": "set"}}, {"accepts": {"m": "`set`*"}}]
)
def test_proof_with_update_order_is_refused(expect):
    with pytest.raises(ns.NeurosimError, match='update = "sequential"'):
        build_latch(update="sequential", expect=expect).run("events")


@pytest.mark.parametrize(
    "arguments",
    [
        ["states"],
        ["export", "-o", "latch.onnx"],
        ["worksheet", "-o", "sheets"],
    ],
)
def test_command_with_update_order_is_refused(cli, arguments):
    ns.save(build_latch(update="random", stimulus={"set": "01"}), "latch.toml")
    result = cli(arguments[0], "latch.toml", *arguments[1:])
    assert 'update = "random"' in " ".join(result.stderr.split())


def test_picture_names_update_order_and_hold(tmp_path):
    ns.save(build_latch(update="sequential"), tmp_path / "latch.dot")
    dot = (tmp_path / "latch.dot").read_text()
    assert "holds on tie" in dot
    assert "one neuron is updated at each tick" in dot
