"""Published results, and runs that were computed independently in exact fractions."""

import csv
import json
from itertools import product

import pytest
from click.testing import CliRunner
from factories import (
    AND,
    NAND,
    NOR,
    OR,
    ROWS,
    XOR,
    build_single_neuron,
    format_bit_string,
    get_incoming_weights,
)

import neurosim as ns
from neurosim.cli.main import main

# McCulloch and Pitts (1943), Figure 1. n(i, k) is input i as it was k ticks ago.
FIGURE_1 = [
    ("a", "N2", lambda n: n(1, 1)),
    ("b", "N3", lambda n: n(1, 1) or n(2, 1)),
    ("c", "N3", lambda n: n(1, 1) and n(2, 1)),
    ("d", "N3", lambda n: n(1, 1) and not n(2, 1)),
    ("e", "N3", lambda n: n(1, 1) or (n(2, 3) and not n(2, 2))),
    ("e", "N4", lambda n: n(2, 2) and n(2, 1)),
    ("f-upper", "N4", lambda n: n(2, 1) + n(3, 1) > n(1, 1)),
    ("f-lower", "N4", lambda n: n(2, 2) + n(3, 2) > n(1, 2)),
    ("g", "N3", lambda n: n(2, 1) and not n(1, 1)),
    ("h", "N2", lambda n: n(1, 1) and n(1, 2)),
    ("h", "window", lambda n: n(1, 1) and n(1, 2)),
]


@pytest.mark.slow
@pytest.mark.parametrize(("figure", "output", "formula"), FIGURE_1)
def test_figure_1_every_history_matches_formula(engine, figure, output, formula):
    network = ns.load(f"mp1943-{figure}").network
    all_histories = [
        bit for history in product([0, 1], repeat=3 * len(network.inputs)) for bit in history
    ]
    stimulus = {
        name: all_histories[index :: len(network.inputs)]
        for index, name in enumerate(network.inputs)
    }
    ticks = len(stimulus["N1"])
    fired = ns.Simulation(network, stimulus, engine).run(ticks)[output]
    for t in range(ticks):
        assert fired[t] == formula(lambda i, ago, t=t: t >= ago and stimulus[f"N{i}"][t - ago])


@pytest.mark.parametrize(
    ("figure", "stimulus", "expected"),
    [
        ("e", {"N2": "1"}, {"N3": "00010000", "N4": "00000000"}),
        ("e", {"N2": "111"}, {"N3": "00000100", "N4": "00110000"}),
        ("i", {"N1": "1010100", "N2": "001"}, {"m": "0001111", "N3": "0001010"}),
    ],
)
def test_figure_1_stimulus_gives_published_trace(engine, figure, stimulus, expected):
    simulation = ns.Simulation(ns.load(f"mp1943-{figure}").network, stimulus, engine)
    trace = simulation.run(len(expected["N3"]))
    assert {name: format_bit_string(trace[name]) for name in expected} == expected


def train_and_round(network, rows, targets, engine, **options):
    result = ns.Training(network, rows, targets, order="given", engine=engine, **options).run()
    assert result.engine == engine
    parameters = [*get_incoming_weights(network), network["y"].bias]
    return result, [round(value, 9) for value in parameters]


@pytest.mark.parametrize(
    ("targets", "updates", "weights"),
    [
        (AND, [2, 3, 3, 2, 1, 0], [0.2, 0.1, -0.3]),
        (OR, [2, 2, 1, 0], [0.1, 0.1, -0.1]),
        (NAND, [1, 3, 3, 2, 1, 0], [-0.2, -0.1, 0.2]),
        (NOR, [1, 2, 1, 0], [-0.1, -0.1, 0]),
    ],
)
def test_perceptron_gates_from_zero_match_known_weights(engine, targets, updates, weights):
    result, actual = train_and_round(build_single_neuron(), ROWS, targets, engine)
    assert (result.outcome, result.updates, result.wrong) == ("converged", updates, 0)
    assert actual == weights


def test_perceptron_xor_is_cycling(engine):
    result, _ = train_and_round(build_single_neuron(), ROWS, XOR, engine)
    assert (result.outcome, result.updates) == ("cycling", [3, 3, 4])


@pytest.mark.parametrize(
    ("activation", "rule", "weights"),
    [
        (ns.Step(), "perceptron", [2, 1, -3]),
        (ns.Step(strict=True), "perceptron", [2, 1, -2]),
        (ns.Step(), "margin", [3, 2, -4]),
        (ns.Sign(), "perceptron", [4, 2, -6]),
    ],
)
def test_and_gate_each_convention_matches_known_weights(engine, activation, rule, weights):
    network = build_single_neuron(activation=activation)
    assert train_and_round(network, ROWS, AND, engine, rule=rule, learning_rate=1)[1] == weights


def test_and_gate_fixed_threshold_matches_known_weights(engine):
    result, actual = train_and_round(
        build_single_neuron([0.3, -0.1], 0.2, learn_threshold=False), ROWS, AND, engine
    )
    assert (result.updates, actual) == ([2, 1, 2, 1, 0], [0.1, 0.1, -0.2])


def test_nand_gate_strict_fixed_threshold_matches_known_weights(engine):
    network = build_single_neuron([0, 0, 0], 0.5, strict=True, learn_threshold=False)
    result, actual = train_and_round(network, [[1, *row] for row in ROWS], NAND, engine)
    assert (result.updates, actual) == ([3, 3, 3, 2, 3, 3, 2, 1, 0], [0.8, -0.2, -0.1, -0.5])


def test_and_gate_margin_rule_matches_known_weights(engine):
    options = {"rule": "margin", "margin": 0.2, "learning_rate": 1}
    result, actual = train_and_round(
        build_single_neuron(), ROWS[::-1], AND[::-1], engine, **options
    )
    assert (result.updates, actual) == ([3, 3, 2, 3, 2, 2, 3, 2, 2, 0], [2, 3, -4])


def test_perceptron_two_iris_species_matches_known_weights(engine, public_data):
    table = list(csv.reader((public_data / "tables" / "iris.data").read_text().splitlines()))[:100]
    rows = [[float(line[0]), float(line[2])] for line in table]
    species = [line[4] for line in table]
    result, actual = train_and_round(build_single_neuron(activation="sign"), rows, species, engine)
    assert (result.updates, actual) == ([2, 2, 3, 2, 1, 0], [-0.68, 1.82, -0.4])
    partial_runs = [
        train_and_round(
            build_single_neuron(activation="sign"), rows, species, engine, epochs=epochs
        )
        for epochs in range(1, 7)
    ]
    assert [result.wrong for result, _ in partial_runs] == [50, 50, 50, 50, 0, 0]


@pytest.mark.slow
def test_perceptron_sonar_matches_known_epoch_count(public_data, tmp_path):
    pytest.importorskip("numba")
    scenario = tmp_path / "sonar.toml"
    scenario.write_text(
        f"data = {{ file = '{public_data / 'tables' / 'sonar.all-data'}', positive = 'M' }}\n"
        "train = { learning_rate = 1, order = 'given', epochs = 300_000 }\n"
    )
    report = json.loads(CliRunner().invoke(main, ["run", "--json", str(scenario)]).stdout)
    training = report["training"]
    (neuron,) = training["neurons"].values()
    assert (report["engine"], training["outcome"]) == ("compiled", "converged")
    assert (training["epochs"], sum(training["updates"])) == (275_227, 2_729_231)
    assert (neuron["threshold"], neuron["weights"]["x1"]) == (219, 385.111)


@pytest.mark.slow
@pytest.mark.parametrize("targets", [AND, OR, NAND, NOR])
def test_perceptron_gates_100_random_rows_usually_converge(targets):
    options = {"init": {"low": 0.1, "high": 1}, "order": "random", "epochs": 25}
    converged = [ns.train(ROWS, targets, seed=seed, **options).converged for seed in range(50)]
    assert sum(converged) >= 45
