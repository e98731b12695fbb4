"""Hopfield networks in Python: the weights, the energy, and recall from a cue."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neurosim as ns

PATTERNS = ["+++--", "+-++-"]
LETTERS = {"T": "### .#. .#.", "L": "#.. #.. ###"}


def recall_with_numpy(patterns, cue):
    """Return the final state of the textbook loop, which sweeps until nothing changes."""
    weights = patterns.T @ patterns - len(patterns) * np.eye(len(cue), dtype=int)
    state = cue.copy()
    while True:
        previous_state = state.copy()
        for index in range(len(state)):
            state[index] = np.sign(weights[index] @ state) or state[index]
        if (state == previous_state).all():
            return state


def test_build_two_patterns_gives_known_weights():
    network = ns.build_hopfield_network(PATTERNS)
    expected = {("n1", "n3"): 2, ("n1", "n5"): -2, ("n2", "n4"): -2, ("n3", "n5"): -2}
    expected |= {(target, source): weight for (source, target), weight in expected.items()}
    assert {(item.source, item.target): item.weight for item in network.synapses} == expected
    assert network.update == "sequential"
    assert {(network[name].threshold, network[name].on_tie) for name in network} == {(0, "hold")}


@pytest.mark.parametrize(
    "patterns",
    [
        ["+ + + - -", "+ - + + -"],
        ["###..", "10110"],
        [[1, 1, 1, 0, 0], [1, -1, 1, 1, -1]],
        np.array([[1, 1, 1, 0, 0], [1, 0, 1, 1, 0]], dtype=bool),
        {1: "+++--", 2: "+-++-"},
    ],
)
def test_build_other_notation_gives_same_memory(patterns):
    assert ns.build_hopfield_network(patterns).memory == ns.build_hopfield_network(PATTERNS).memory


@pytest.mark.parametrize(
    ("patterns", "message"),
    [
        (["+++--", "+-+"], "one size, but '2' has 3 values and '1' has 5 values"),
        ({"T": "### .#.", "I": "## ## ##"}, "'I' is 3 high and 2 wide and 'T' is 2 high and 3"),
        (["++?"], "pattern '1' has '\\?'"),
        ([[1, 0, -1]], "only 1 and -1, or only 1 and 0"),
        ([1, -1, 1], "pattern '1' must be text, a row"),
        ("++--", "must be several patterns"),
        ([], "no patterns"),
        ([""], "pattern '1' is empty"),
        (["+" * 5000], "at most 20,000,000"),
    ],
)
def test_build_invalid_patterns_raises(patterns, message):
    with pytest.raises(ns.NeurosimError, match=message):
        ns.build_hopfield_network(patterns)


def test_recall_known_cue_is_repaired_by_first_update(engine):
    recall = ns.recall_pattern(ns.build_hopfield_network(PATTERNS), "-++--", engine=engine)
    assert recall.format_state(1) == "+++--"
    assert recall.energy.tolist() == [0, -8, -8, -8, -8, -8, -8]  # and one sweep with no change
    assert (recall.outcome, recall.pattern, recall.settled_tick) == ("stored", "1", 1)


@pytest.mark.slow
def test_recall_from_every_state_gives_known_basins(engine):
    network = ns.build_hopfield_network(PATTERNS)
    cues = list(product([-1, 1], repeat=5))
    recalls = [ns.recall_pattern(network, cue, engine=engine) for cue in cues]
    assert sorted((recall.outcome, recall.pattern) for recall in recalls) == sorted(
        8 * list(product(["stored", "inverse"], "12"))
    )
    assert {recall.energy[-1] for recall in recalls} == {-8}

    network.update = "synchronous"
    outcomes = [ns.recall_pattern(network, cue, engine=engine).outcome for cue in cues]
    assert outcomes.count("not settled") == 16


def test_recall_mixture_of_three_patterns_is_spurious():
    patterns = ["++++----", "++--++--", "+-+-+-+-"]
    recall = ns.recall_pattern(ns.build_hopfield_network(patterns), "+++-+---", engine="events")
    assert (recall.outcome, recall.pattern, recall.settled_tick) == ("spurious", None, 0)
    assert recall.nearest.overlap == 0.5  # the majority of three orthogonal patterns


@pytest.mark.parametrize(("ticks", "outcome"), [(1, "not settled"), (2, "stored"), (50, "stored")])
def test_recall_with_ticks_tests_last_state(ticks, outcome):
    network = ns.build_hopfield_network(PATTERNS)
    recall = ns.recall_pattern(network, "-++--", ticks=ticks, engine="events")
    assert (recall.trace.ticks, recall.outcome) == (ticks, outcome)


def test_recall_noise_inverts_exact_count_by_seed():
    network = ns.build_hopfield_network(LETTERS)
    cues = [
        ns.recall_pattern(network, "T", noise=1 / 3, seed=seed, engine="events").get_state(0)
        for seed in (0, 0, 1)
    ]
    assert [(cue != network.memory["T"]).sum() for cue in cues] == [3, 3, 3]
    assert cues[0].tolist() == cues[1].tolist() != cues[2].tolist()


@pytest.mark.parametrize(
    ("cue", "options", "message"),
    [
        ("A", {}, "name a stored pattern: 'T', 'L'"),
        ("X", {}, "has 1 value, but the network has 9 neurons; or name a stored"),
        ("#### ....", {}, "2 high and 4 wide, but each stored pattern is 3 high and 3 wide"),
        ("T", {"noise": 20}, "noise: must be a fraction"),
        ("T", {"ticks": 0}, "ticks: must be"),
    ],
)
def test_recall_invalid_cue_raises(cue, options, message):
    with pytest.raises(ns.NeurosimError, match=message):
        ns.recall_pattern(ns.build_hopfield_network(LETTERS), cue, **options)


@pytest.mark.parametrize("pattern_count", [2, 12])  # 12 overloads it, and an even count has ties
def test_recall_random_patterns_matches_numpy_loop(engine, pattern_count):
    rng = np.random.default_rng(pattern_count)
    patterns = rng.choice([-1, 1], (pattern_count, 31))
    network = ns.build_hopfield_network(patterns)
    for cue in rng.choice([-1, 1], (3, 31)):
        state = ns.recall_pattern(network, cue, engine=engine).get_state()
        assert state.tolist() == recall_with_numpy(patterns, cue).tolist()


@pytest.mark.slow
@settings(max_examples=60)
@given(st.data())
def test_energy_of_symmetric_network_never_rises(engine, data):
    numbers = data.draw(st.sampled_from([st.integers(-3, 3), st.sampled_from([0.1, 0.7, -0.8])]))
    activation = data.draw(st.sampled_from(["sign", "step"]))
    names = list("abcdef")[: data.draw(st.integers(2, 6))]
    network = ns.Network()
    for index, name in enumerate(names):
        on_tie = data.draw(st.sampled_from([None, "hold"]))
        network.add_neuron(name, data.draw(numbers), activation, on_tie=on_tie)
        for other in names[:index]:
            network.connect_many([name, other], [other, name], data.draw(numbers))
    network.update = data.draw(st.sampled_from(["sequential", "random"]))
    network.update_seed = data.draw(st.integers(0, 99))
    cue = [data.draw(st.booleans()) for _ in names]
    recall = ns.recall_pattern(network, cue, engine=engine)
    assert recall.outcome == "settled"
    assert (np.diff(ns.compute_energy(network, recall.trace)) < 1e-9).all()


def test_compute_energy_counts_input_and_threshold_in_full():
    network = ns.Network()
    network.add_input("x")
    network.add_neuron("a", 0.5)
    network.add_neuron("b", 1)
    network.connect_many(["x", "a", "b"], ["a", "b", "a"], [4, 3, 3])
    assert ns.compute_energy(network, [[1, 1, 1], [0, 1, 0]]).tolist() == [-4 - 3 + 1.5, 0.5]
    with pytest.raises(ns.NeurosimError, match="all 3 nodes"):
        ns.compute_energy(network, [1, 1, 1])


@pytest.mark.parametrize("suffix", [".toml", ".json", ".graphml"])
def test_save_and_load_keep_patterns_and_edited_weights(tmp_path, suffix):
    network = ns.build_hopfield_network(LETTERS)
    network.synapse("r1c2", "r1c3").weight = 5
    ns.save(network, tmp_path / f"letters{suffix}")
    loaded = ns.load(tmp_path / f"letters{suffix}").network
    assert loaded.memory.format_patterns() == LETTERS
    assert (loaded.update, loaded.synapse("r1c2", "r1c3").weight) == ("sequential", 5)
    assert ns.recall_pattern(loaded, "L", engine="events").pattern == "L"
