"""The compiled engine's kernels, each against the events engine."""

import math
import tracemalloc

import numpy as np
import pytest
from factories import (
    build_from_reference,
    build_single_neuron,
    get_incoming_weights,
    reference_networks,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import neurosim as ns
from neurosim.errors import NumberOverflowError

pytest.importorskip("numba")
pytestmark = pytest.mark.slow

ENGINES = "events", "compiled"


def train_on_both_engines(X, y, **options):
    return [ns.train(X, y, engine=engine, **options) for engine in ENGINES]


def get_parameters(result):
    return result.network.snapshot().parameters


@settings(max_examples=150)
@given(reference_networks(loops=False, max_neurons=8), st.sampled_from([0, -1]))
def test_boolean_kernel_on_many_rows_matches_truth_table(spec, off_value):
    network = build_from_reference(spec)
    network.outputs = network.neurons[-3:]
    table = network.truth_table("events", off_value)
    row_indices = np.random.default_rng(0).integers(len(table), size=1300)
    outputs = network.evaluate(table.rows[row_indices], "compiled")
    assert np.array_equal(outputs, table.values[row_indices])


@pytest.mark.parametrize(
    "weight", [31, 32, 64, 8191, 8192, 2**20, 2**27, 2**40, 0.125, 3 * 0.1, 1 / 3]
)
@pytest.mark.parametrize("threshold", [-9, -4, 0, 4, 5])
def test_integer_kernels_at_dtype_limits_do_not_overflow(weight, threshold):
    network = build_single_neuron([weight] * 4 + [-weight] * 4, threshold * weight)
    rows = np.random.default_rng(0).integers(2, size=(2000, 8))
    expected = rows[:, :4].sum(axis=1) - rows[:, 4:].sum(axis=1) >= threshold
    assert np.array_equal(network.evaluate(rows, "compiled")[:, 0], expected)
    stimulus = dict(zip(network.inputs, rows.T, strict=True))
    trace = ns.Simulation(network, stimulus, "compiled").run(2001)
    assert np.array_equal(trace["y"][1:], expected)


def test_evaluate_with_only_last_row_fractional_is_correct():
    rows = np.ones((300_000, 2))
    rows[-1] = 0.5, 1
    assert build_single_neuron([1, 1], 2).evaluate(rows, "compiled")[-2:, 0].tolist() == [1, 0]


def test_evaluate_with_input_as_output_and_late_fraction_keeps_floats():
    network = build_single_neuron([1, 1], 2)
    network.outputs = ["a", "y"]
    rows = np.ones((400_000, 2))
    rows[-1] = 0.5, 1
    outputs = network.evaluate(rows, "compiled")
    assert (outputs[:-1] == 1).all()
    assert outputs[-1].tolist() == [0.5, 0]


def test_simulation_of_large_recurrent_network_matches_events():
    rng = np.random.default_rng(0)
    network = ns.Network()
    for index in range(300):
        network.add_neuron(f"n{index}", 2, initial=int(index % 3 == 0), refractory=index % 2)
    sources, targets = rng.choice(network.neurons, (2, 6000))
    delays = rng.choice([1, 2, 3, 250], 6000)
    weights = rng.integers(-3, 4, 6000)
    network.connect_many(sources, targets, weights, delays, rng.random(6000) < 0.01)
    events, compiled = (ns.Simulation(network, engine=engine).run(600) for engine in ENGINES)
    assert events == compiled
    assert 0.1 < events.array[-50:].mean() < 0.9


@pytest.mark.parametrize("class_count", [2, 5])
@pytest.mark.parametrize(
    ("scale", "dtype"),
    [(1, "int8"), (0.1, "float64"), (0.1, "float32"), (1e-30, "float64"), (1e25, "float64")],
)
def test_float32_estimate_with_many_ties_changes_no_weight(class_count, scale, dtype):
    rng = np.random.default_rng(0)
    X = rng.integers(-1, 2, (40, 260)) * (rng.random((40, 260)) < 0.1)  # sums often tie
    X = (X * scale).astype(dtype)
    y = np.arange(40) % class_count
    events, compiled = train_on_both_engines(X, y, epochs=10, learn_threshold=False)
    assert events.updates == compiled.updates
    assert np.array_equal(get_parameters(events), get_parameters(compiled))
    assert np.array_equal(*(events.network.predict(X, engine) for engine in ENGINES))


@settings(max_examples=120)
@given(
    input_count=st.sampled_from([1, 2, 7, 8, 9, 16, 17, 33, 65, 80]),
    class_count=st.sampled_from([2, 3, 8, 9, 17]),
    scale=st.sampled_from([1, 0.1, 1 / 3]),
    dtype=st.sampled_from(["float64", "float32"]),
    options=st.fixed_dictionaries(
        {
            "activation": st.sampled_from(["step", "sign"]),
            "strict": st.booleans(),
            "keep": st.sampled_from(["last", "average"]),
            "order": st.sampled_from(["given", "shuffle", "random"]),
            "learn_threshold": st.sampled_from([True, True, False]),
        }
    ),
    rule=st.sampled_from([ns.PerceptronRule(), ns.MarginRule(), ns.MarginRule(0.1), "hebb"]),
)
def test_simd_kernels_at_any_width_change_no_weight(
    input_count, class_count, scale, dtype, options, rule
):
    """Small multiples of one number cause many ties, and many weights that cancel."""
    X = (np.random.default_rng(input_count).integers(-2, 3, (34, input_count)) * scale).astype(
        dtype
    )
    y = np.arange(34) % class_count
    events, compiled = train_on_both_engines(X, y, epochs=2, rule=rule, **options)
    assert events.updates == compiled.updates
    assert np.array_equal(get_parameters(events), get_parameters(compiled))


@pytest.mark.parametrize("input_count", [3, 70])
def test_layer_kernels_with_per_neuron_settings_match_events(input_count):
    X = np.random.default_rng(0).integers(-1, 2, (50, input_count))
    y = np.arange(50) % 10

    def train_edited_network(engine):
        network = ns.train(X, y, epochs=1).network
        network["1"].activation = ns.Sign()
        network["2"].activation = ns.Step(strict=True)
        network["3"].learning_rate = 0.5
        network["9"].learning_rate = 0.3
        return get_parameters(ns.Training(network, X, y, epochs=3, engine=engine).run())

    assert np.array_equal(train_edited_network("events"), train_edited_network("compiled"))


@pytest.mark.parametrize("class_count", [2, 3])
def test_perceptron_rule_subclass_is_called_for_every_row(registries, class_count):
    @ns.register
    class AlwaysUpdateRule(ns.PerceptronRule):
        def error(self, attempt):
            return attempt.target - attempt.output + attempt.side / 4

    X = np.random.default_rng(0).normal(size=(30, 4))
    y = np.arange(30) % class_count
    events, compiled = train_on_both_engines(X, y, rule=AlwaysUpdateRule(), epochs=2)
    assert events.updates == compiled.updates == [30, 30]
    assert np.array_equal(get_parameters(events), get_parameters(compiled))


@pytest.mark.parametrize(("input_count", "class_count"), [(3, 2), (3, 3), (70, 5)])
def test_train_with_overflow_in_any_lane_raises(input_count, class_count):
    X = np.random.default_rng(0).normal(size=(20, input_count)) * 1e200
    with pytest.raises(NumberOverflowError):
        ns.train(X, np.arange(20) % class_count, engine="compiled")


def test_goto_with_overflow_in_last_update_raises_and_keeps_finite_weights(engine):
    """No later sum reads the infinite weight, so the weights themselves must be checked."""
    network = build_single_neuron([1], activation="linear", learn_threshold=False)
    options = {"engine": engine, "learning_rate": 1e200, "order": "given"}
    training = ns.Training(network, [[1], [2], [1], [2]], [0, 1, 0, 1], **options)
    # Row 0 has the target -1 and the output 1, so the weight becomes -2e200. Row 1 overflows it.
    with pytest.raises(NumberOverflowError):
        training.goto(2)
    assert training.position < 2
    assert get_incoming_weights(network) == [[1], [-2e200]][training.position]


def test_float32_estimate_with_difference_below_its_precision_uses_exact_sum():
    network = build_single_neuron([1, -1] + [0] * 4998, 0)
    rows = np.zeros((2, 5000))
    rows[:, :2] = [1, 1 + 1e-9], [1 + 1e-9, 1]
    result = ns.Training(network, rows, [0, 1], order="given", engine="compiled").run()
    assert result.updates == [0]
    assert network.predict(rows.astype("float32"), "compiled").tolist() == [1, 1]
    assert network.predict(rows, "compiled").tolist() == [0, 1]


def test_fit_on_float32_rows_makes_no_float64_copy():
    X = np.random.default_rng(0).random((4000, 200), "float32")
    y = np.arange(4000) % 2
    model = ns.Perceptron(epochs=2).fit(X, y)
    tracemalloc.start()
    model.fit(X, y).predict(X)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < X.nbytes / 2


@pytest.mark.parametrize(
    "options",
    [
        {"hidden": [25, 10], "momentum": 0.5, "keep": "average"},
        {"hidden": [30], "activation": "tanh"},
        {"hidden": [30], "activation": "relu"},
        {"rule": "delta", "learning_rate": 0.01, "keep": "best", "batch_size": "all"},
    ],
)
def test_matmul_kernel_in_batches_matches_events(options):
    X = np.random.default_rng(0).integers(-2, 3, (70, 60)) / 10
    X[:3] = 0  # a tie in every neuron
    y = np.arange(70) % 5
    events, compiled = train_on_both_engines(X, y, **{"epochs": 2, "batch_size": 16} | options)
    assert (events.updates, events.wrong) == (compiled.updates, compiled.wrong)
    assert np.allclose(events.loss, compiled.loss, rtol=1e-12, atol=0)
    assert np.allclose(get_parameters(events), get_parameters(compiled), rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    ("row_count", "hidden", "batch_size", "dtype"),
    [(65, [40], 16, "float32"), (530, [1, 3], "all", "float64")],
    ids=["last batch of one row", "batch of two blocks"],
)
def test_matmul_kernel_with_one_output_matches_events(row_count, hidden, batch_size, dtype):
    X = np.random.default_rng(0).normal(size=(row_count, 40)).astype(dtype)
    y = np.arange(row_count) % 2
    events, compiled = train_on_both_engines(X, y, hidden=hidden, batch_size=batch_size, epochs=2)
    assert np.allclose(events.loss, compiled.loss, rtol=1e-12, atol=0)
    assert np.allclose(get_parameters(events), get_parameters(compiled), rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    "options",
    [
        {"activation": "tanh"},
        {"activation": "relu", "keep": "average"},
        {"activation": "satlins", "batch_size": 3, "momentum": 0.5, "weight_decay": 0.01},
        {"activation": "satlin", "learning_rate": 1, "init": {"weights": 0.5}},  # exact ties
    ],
)
def test_dense_kernel_row_by_row_matches_events(options):
    rng = np.random.default_rng(0)
    X = rng.integers(-2, 3, (20, 2))
    y = rng.integers(3, size=20)
    events, compiled = train_on_both_engines(X, y, hidden=[4, 2], epochs=3, **options)
    assert compiled.updates == events.updates
    assert compiled.loss == pytest.approx(events.loss, rel=1e-12)
    assert get_parameters(compiled) == pytest.approx(get_parameters(events), rel=1e-12)


def test_matmul_kernel_with_registered_activation_matches_events(registries):
    @ns.register
    class Wave(ns.Activation):
        def value(self, z):
            return math.sin(z) + math.exp(-z * z)

        def derivative(self, z):
            return math.cos(z) - 2 * z * math.exp(-z * z)

    X = np.random.default_rng(0).normal(size=(60, 32)).T
    options = {"hidden": [30], "activation": "wave", "batch_size": 16, "epochs": 2}
    events, compiled = train_on_both_engines(X, np.arange(32) % 2, **options)
    assert np.allclose(get_parameters(events), get_parameters(compiled), rtol=0, atol=1e-12)


def test_matmul_kernel_at_decimal_tie_gives_zero_z():
    network = build_single_neuron([0.1, 0.7] + [0] * 98, 0.8)
    network["y"].activation = ns.Sigmoid()
    assert (network.evaluate(np.ones((300, 100)), "compiled") == 0.5).all()


def test_goto_backward_on_matmul_kernel_restores_parameters():
    X = np.random.default_rng(0).normal(size=(70, 60))
    y = np.arange(70) % 5
    network = ns.train(X, y, hidden=[30], epochs=1).network
    training = ns.Training(network, X, y, batch_size=16, epochs=3, engine="compiled")
    parameters_by_position = {}
    for position in 21, 70, 101, 150, 210:
        training.goto(position)
        parameters_by_position[position] = network.snapshot().parameters
    for position, expected in reversed(parameters_by_position.items()):
        training.goto(position)
        assert np.array_equal(network.snapshot().parameters, expected)


@pytest.mark.parametrize(
    "stop_options", [{"goal": 0.01}, {"tolerance": 1e-4}, {"learning_rate": 0.9}]
)
def test_epoch_blocks_stop_at_same_epoch_as_events(stop_options):
    X = [[0], [1], [2], [3]]
    y = [0.5, 1.4, 2.6, 3.5]
    options = {"learning_rate": 0.002, "momentum": 0.5, "batch_size": "all", "continuous": True}
    events, compiled = train_on_both_engines(X, y, **options | stop_options)
    assert (events.stopped_by, events.epochs) == (compiled.stopped_by, compiled.epochs)
    assert np.allclose(events.loss, compiled.loss, rtol=1e-9)
    assert np.allclose(get_parameters(events), get_parameters(compiled), rtol=1e-9)
