"""Every rule and option of learning, against calculus, least squares and naive loops."""

import numpy as np
import pytest
from factories import AND, ROWS, XOR, build_single_neuron, get_incoming_weights
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import neurosim as ns

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(30, 3))
Y = X @ [1, -2, 0.5] + RANDOM.normal(size=30) > 0.3  # not separable
SIDES = np.where(Y, 1, -1)
WITH_BIAS = np.column_stack([X, np.ones(30)])


def get_weights_and_bias(network):
    return [*get_incoming_weights(network), network["y"].bias]


def train_single_neuron(engine, activation="step", **options):
    network = build_single_neuron([0, 0, 0], activation=activation)
    return ns.Training(network, X, Y, order="given", engine=engine, **options).run()


def run_reference_perceptron(epochs, batch_size=1):
    """Return the weights and the bias after each row."""
    weights = np.zeros(4)
    corrections = []
    weight_history = []
    for _ in range(epochs):
        for row, (x, target) in enumerate(zip(WITH_BIAS, Y, strict=True), start=1):
            corrections.append(0.1 * (int(target) - int(weights @ x >= 0)) * x)
            if len(corrections) == batch_size or row == len(X):
                weights = weights + np.mean(corrections, axis=0)
                corrections = []
            weight_history.append(weights)
    return np.array(weight_history)


def test_hebb_rule_one_epoch_adds_input_times_target(engine):
    result = train_single_neuron(engine, rule="hebb")
    assert (result.updates, result.notes) == ([30], [])
    assert get_weights_and_bias(result.network) == pytest.approx(0.1 * SIDES @ WITH_BIAS)


def test_hebb_rule_binary_inputs_adds_note(engine):
    assert "needs -1/+1" in ns.train(ROWS, AND, rule="hebb", engine=engine).notes[0]


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["step", "sign", "linear"])
def test_adaline_full_batch_reaches_least_squares(engine, activation):
    result = train_single_neuron(
        engine, activation, rule="delta", batch_size="all", learning_rate=0.5, epochs=80
    )
    assert get_weights_and_bias(result.network) == pytest.approx(
        np.linalg.lstsq(WITH_BIAS, SIDES)[0], abs=1e-5
    )


@pytest.mark.parametrize("batch_size", [1, 7, 30])
def test_perceptron_rule_batches_and_averages_match_reference(engine, batch_size):
    weight_history = run_reference_perceptron(5, batch_size)
    for keep, expected in ("last", weight_history[-1]), ("average", weight_history.mean(axis=0)):
        result = train_single_neuron(engine, epochs=5, batch_size=batch_size, keep=keep)
        assert get_weights_and_bias(result.network) == pytest.approx(expected)
        assert result.wrong == ((WITH_BIAS @ expected >= 0) != Y).sum()


def test_keep_best_inseparable_rows_matches_reference_history(engine):
    epoch_weights = np.vstack([np.zeros(4), run_reference_perceptron(12)[29::30]])
    wrong_counts = [((WITH_BIAS @ w >= 0) != Y).sum() for w in epoch_weights]
    result = train_single_neuron(engine, epochs=12, keep="best")
    assert result.wrong == min(wrong_counts[1:]) < wrong_counts[-1]
    assert result.history().wrong.tolist() == wrong_counts
    assert result.history().parameters[:, :3] == pytest.approx(epoch_weights[:, :3])


def test_run_mixed_activations_and_rates_matches_single_neurons(engine):
    activations = {"p": ("step", None), "q": ("sigmoid", 2), "r": ("tanh", 0.01)}
    network = ns.Network()
    for name in "abc":
        network.add_input(name)
    for name, (activation, rate) in activations.items():
        network.add_neuron(name, 0, activation, learning_rate=rate)
        network.connect_many(["a", "b", "c"], name, weight=0)
    ns.Training(network, X, np.column_stack([Y] * 3), order="given", epochs=3, engine=engine).run()
    for name, (activation, rate) in activations.items():
        single_result = train_single_neuron("events", activation, epochs=3, learning_rate=rate)
        assert get_incoming_weights(network, name) == pytest.approx(
            get_incoming_weights(single_result.network)
        )


@st.composite
def differentiable_networks(draw):
    """Any loop-free graph, with skips, parallel synapses, vetoes and outputs that feed others."""
    random = np.random.default_rng(draw(st.integers(0, 999)))
    network = ns.Network()
    width = draw(st.sampled_from([2, 20]))
    for index in range(width):
        network.add_input(f"x{index}")
    for index in range(draw(st.integers(1, 5))):
        activations = ["sigmoid", "tanh", "linear"]
        if index == 1:
            activations.append("relu")
        sources = draw(
            st.just(network.inputs) | st.lists(st.sampled_from(list(network)), min_size=1)
        )
        network.add_neuron(f"n{index}", random.normal(), draw(st.sampled_from(activations)))
        network.connect_many(sources, f"n{index}", random.normal(0, 0.5, len(sources)))
    if draw(st.booleans()):
        network.connect("x0", draw(st.sampled_from(network.neurons)), veto=True)
    output_candidates = [name for name in network.neurons if network[name].activation != ns.ReLU()]
    network.outputs = dict.fromkeys(
        [output_candidates[-1], draw(st.sampled_from(output_candidates))]
    )
    return (
        network,
        random.normal(size=(3, width)),
        random.integers(2, size=(3, len(network.outputs))),
    )


@given(differentiable_networks())
@pytest.mark.slow
def test_backprop_random_graph_matches_finite_differences(engine, case):
    network, rows, on = case
    targets = np.where(on, 1, [network[name].activation.off for name in network.outputs])

    def estimate_gradient(element, attribute):
        value = getattr(element, attribute)
        losses = []
        for step in 1e-6, -1e-6, 0:
            setattr(element, attribute, value + step)
            losses.append(((network.evaluate(rows, "events") - targets) ** 2).sum() / 2 / len(rows))
        return (losses[0] - losses[1]) / 2e-6

    parameters = [(synapse, "weight") for synapse in network.synapses]
    parameters += [(network[name], "threshold") for name in network.neurons]
    parameters = parameters[:: 1 + len(parameters) // 12]
    expected = [
        getattr(*parameter) - 0.1 * estimate_gradient(*parameter) for parameter in parameters
    ]
    ns.Training(network, rows, on, rule="backprop", batch_size="all", epochs=1, engine=engine).run()
    assert [getattr(*parameter) for parameter in parameters] == pytest.approx(expected, abs=1e-6)


@given(
    st.sampled_from(["perceptron", "margin", "hebb", "delta", "backprop"]),
    st.sampled_from([2, 6, 21]),
    st.sampled_from([1, 1, 4]),
    st.sampled_from(["last", "average", "best"]),
    st.integers(2, 6),
)
@pytest.mark.slow
def test_train_each_engine_dense_or_sparse_gives_same_weights(
    rule, width, batch_size, keep, classes
):
    pytest.importorskip("numba")
    random = np.random.default_rng(width)
    rows = random.integers(-3, 4, (12, width)) * (random.random((12, width)) < 0.5) / 10
    options = {"rule": rule, "batch_size": batch_size, "keep": keep, "epochs": 3}
    if rule == "backprop":
        options["hidden"] = [17, 2]
    first, *others = (
        ns.train(convert(rows), np.arange(12) % classes, engine=engine, **options)
        for engine in ("events", "compiled")
        for convert in (np.array, sparse.csr_array)
    )
    is_exact = rule in ("perceptron", "margin", "hebb")
    for other in others:
        assert (other.outcome, other.wrong) == (first.outcome, first.wrong)
        expected, actual = (result.network.snapshot().parameters for result in (first, other))
        assert actual == pytest.approx(expected, rel=0, abs=0 if is_exact else 1e-9)


@pytest.mark.slow
def test_backprop_xor_scenario_passes_for_nine_of_ten_seeds():
    runs = [ns.load("backprop-xor", {"train.seed": seed}).run() for seed in range(10)]
    assert sum(report.passed for report in runs) >= 9


@pytest.mark.slow
def test_backprop_after_association_layer_converges(engine):
    options = {"association": {"units": 6, "excite": 1, "inhibit": 1, "threshold": 1}}
    result = ns.train(ROWS, XOR, hidden=[3], learning_rate=2, engine=engine, **options)
    assert result.converged
    assert sorted(get_incoming_weights(result.network, "a1")) == [-1, 1]


def test_standardize_trained_network_accepts_raw_values(engine):
    raw = np.column_stack([X * [1e4, 1e-3, 1] + [5e5, 7, 0], np.full(30, 0.1)])
    scores = np.column_stack([(X - X.mean(axis=0)) / X.std(axis=0), np.zeros(30)])
    options = {"hidden": [3], "epochs": 5, "engine": engine}
    result = ns.train(raw, Y, standardize=True, **options)
    reference = ns.train(scores, Y, **options)
    assert result.network.evaluate(raw) == pytest.approx(reference.network.evaluate(scores))
    assert result.wrong == reference.wrong


@pytest.mark.parametrize("batch_size", [1, 4])
@pytest.mark.slow
def test_run_overflow_names_rate_and_keeps_finite_weights(engine, batch_size):
    network = build_single_neuron([0, 0, 0])
    options = {"rule": "hebb", "learning_rate": 1e305, "batch_size": batch_size, "engine": engine}
    training = ns.Training(network, X, Y, epochs=5000, **options)
    with pytest.raises(OverflowError, match=r"the learning rate \(1e\+305\) is too large"):
        training.run()
    reference = ns.Training(
        build_single_neuron([0, 0, 0]), X, Y, epochs=len(training.updates), **options
    )
    reference.goto(training.position)
    assert np.isfinite(get_weights_and_bias(network)).all()
    assert get_weights_and_bias(network) == pytest.approx(get_weights_and_bias(reference.network))
    assert max(map(abs, get_weights_and_bias(network))) > 1e200


def test_train_custom_rule_and_activation_match_built_in():
    class Double(ns.Rule):
        def error(self, attempt):
            return 2 * (attempt.target - attempt.output)

    class Logistic(ns.Activation):
        midpoint = 0.5

        def value(self, z):
            return 1 / (1 + np.exp(-z))

        def derivative(self, z):
            return self.value(z) * (1 - self.value(z))

    doubled = train_single_neuron("auto", rule=Double(), learning_rate=0.05, epochs=4)
    assert get_weights_and_bias(doubled.network) == pytest.approx(run_reference_perceptron(4)[-1])
    custom = ns.train(X, Y, hidden=2, epochs=4, activation=Logistic())
    built_in = ns.train(X, Y, hidden=2, epochs=4, activation="sigmoid")
    assert get_weights_and_bias(custom.network) == pytest.approx(
        get_weights_and_bias(built_in.network)
    )
    with pytest.raises(ns.NeurosimError, match="custom rule Double is not registered"):
        train_single_neuron("compiled", rule=Double())


def test_standardize_fixed_threshold_stays_fixed():
    result = ns.train(ROWS, [0, 1, 1, 1], standardize=True, learn_threshold=False, strict=True)
    assert (result.wrong, result.network["y"].threshold) == (0, 0)


def test_standardize_float16_rows_are_learned():
    assert ns.train((X * 100 + 500).astype(np.float16), X[:, 0] > 0, standardize=True).wrong == 0
