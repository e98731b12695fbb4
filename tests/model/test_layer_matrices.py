import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, linear_model, neural_network
from sklearn.exceptions import ConvergenceWarning

import neurosim as ns

FORMULAS = {
    "step": lambda z: z >= 0,
    "sign": lambda z: np.where(z >= 0, 1, -1),
    "linear": lambda z: z,
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
}


def draw_layers(generator):
    sizes = generator.integers(1, 6, generator.integers(2, 6))
    return [
        (generator.normal(size=shape), generator.normal(size=shape[1]), str(activation))
        for *shape, activation in zip(
            sizes, sizes[1:], generator.choice([*FORMULAS], 5), strict=False
        )
    ]


@pytest.mark.parametrize("seed", range(20))
def test_from_layers_random_matrices_evaluate_as_numpy_and_survive_round_trip(seed):
    generator = np.random.default_rng(seed)
    layers = draw_layers(generator)
    network = ns.Network.from_layers(layers)
    expected = rows = generator.normal(size=(8, len(network.inputs)))
    for weights, biases, activation in layers:
        expected = FORMULAS[activation](expected @ weights + biases)
    assert network.evaluate(rows, engine="events") == pytest.approx(expected.astype(float))
    for (weights, biases, activation), layer in zip(layers, network.to_layers(), strict=True):
        assert layer.weights.tolist() == weights.tolist()
        assert layer.biases.tolist() == biases.tolist()
        assert layer.activation.name == activation


def test_to_layers_sums_parallel_synapses_and_windows_in_order_of_outputs():
    network = ns.Network()
    network.add_input("a")
    network.add_input("b")
    network.add_neuron("p", threshold=1)
    network.add_neuron("q", threshold=2, window=3)
    network.connect_many(["a", "a", "b"], ["p", "p", "q"], weight=[1, 2, 5])
    network.outputs = ["q", "p"]
    ((weights, biases, _),) = network.to_layers()
    assert weights.tolist() == [[0, 3], [15, 0]]
    assert biases.tolist() == [-2, -1]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda net: net.connect("a", "xor"), "'a' -> 'xor' skips a layer"),
        (lambda net: net.connect("a", "or", veto=True), "'or' has a veto"),
        (lambda net: net.connect("xor", "or"), "has a loop"),
        (lambda net: setattr(net["or"], "activation", "sign"), "different activations"),
        (lambda net: setattr(net, "outputs", ["or", "xor"]), "last layer differ in 'or'"),
    ],
)
def test_to_layers_unlayered_network_raises_with_cause(edit, message):
    network = ns.load("xor").network
    edit(network)
    with pytest.raises(ns.NeurosimError, match=message):
        network.to_layers()


@pytest.mark.parametrize(
    ("layers", "names", "message"),
    [
        ([], {}, "at least one"),
        ([([[1]], 0)], {}, r"layers\.1: must be \(weights, biases, activation\)"),
        ([([1, 1], 0, "step")], {}, r"layers\.1\.weights: must be a matrix"),
        ([([[1, 1]], 0, "step")] * 2, {}, r"layers\.2\.weights: must have 2 rows"),
        ([([[1, 1]], [0, 0, 0], "step")], {}, "one for each of the 2 columns"),
        ([([[np.nan]], 0, "step")], {}, "missing or infinite"),
        ([([[1]], 0, "stepp")], {}, "did you mean 'step'"),
        ([([[1]], 0, "step")], {"inputs": ["a", "b"]}, "inputs: the weights need 1 name"),
        ([([[1], [1]], 0, "step")], {"inputs": ["a", "a"]}, "already a node called 'a'"),
    ],
)
def test_from_layers_invalid_argument_raises_with_location(layers, names, message):
    with pytest.raises(ns.NeurosimError, match=message):
        ns.Network.from_layers(layers, **names)


def test_connect_layers_takes_row_for_each_source():
    network = ns.load("xor").network
    first, second = network.inputs
    network.add_neuron("p", 0)
    network.add_neuron("q", 0)
    network.connect_layers([first, second], ["p", "q"], [[1, 2], [3, 4]])
    assert network.synapse(second, "p").weight == 3
    with pytest.raises(ns.NeurosimError, match="must have 1 column, one for each target"):
        network.connect_layers([first, second], ["p"], [[1, 2], [3, 4]])


def fit_briefly(model, X, y):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.set_params(max_iter=40, random_state=0).fit(X, y)


@pytest.mark.slow
@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        linear_model.Perceptron(),
        *(
            neural_network.MLPClassifier((5, 4), name, solver="lbfgs")
            for name in ("identity", "logistic", "tanh", "relu")
        ),
    ],
    ids=repr,
)
def test_from_sklearn_classifier_predicts_same_classes(model, class_count):
    iris = datasets.load_iris(as_frame=True)
    X = (iris.data - iris.data.mean())[-50 * class_count :]
    y = iris.target_names[iris.target[-50 * class_count :]]
    expected = fit_briefly(model, X, y).predict(X)
    assert len(set(expected)) == class_count
    network = ns.Network.from_sklearn(model)
    assert network.inputs == list(X)
    assert network.predict(X, engine="events").tolist() == expected.tolist()


def test_from_sklearn_perceptron_tie_gives_first_class():
    model = linear_model.Perceptron(fit_intercept=False).fit([[-1], [1]], [3, 7])
    assert ns.Network.from_sklearn(model).predict([[0]]) == model.predict([[0]]) == 3


def test_from_sklearn_several_targets_predicts_same_values():
    X = np.random.default_rng(0).normal(size=(30, 3))
    regressor = fit_briefly(neural_network.MLPRegressor(hidden_layer_sizes=4), X, X[:, :2])
    classifier = fit_briefly(neural_network.MLPClassifier(4), X, (X > 0).astype(int))
    for model in regressor, classifier:
        predicted = ns.Network.from_sklearn(model).predict(X, engine="events")
        assert predicted == pytest.approx(model.predict(X))


def test_from_sklearn_unsupported_model_raises_with_its_name():
    poisson = neural_network.MLPRegressor(loss="poisson")
    for model, message in [
        (linear_model.Ridge(), "got Ridge"),
        (linear_model.Perceptron(), "not fitted"),
        (fit_briefly(poisson, pd.DataFrame({"a": [0, 1]}), [1, 2]), "the model's 'exp'"),
    ]:
        with pytest.raises(ns.NeurosimError, match=message):
            ns.Network.from_sklearn(model)


def test_perceptron_coefs_and_intercepts_reproduce_decision_function():
    X = np.random.default_rng(0).normal(size=(6, 2))
    model = ns.Perceptron(hidden=[3], activation="tanh", epochs=2, engine="events")
    model.fit(X, [0, 1] * 3)
    hidden = np.tanh(X @ model.coefs_[0] + model.intercepts_[0])
    z = hidden @ model.coefs_[1] + model.intercepts_[1]
    assert model.decision_function(X) == pytest.approx(z[:, 0])
    assert not hasattr(ns.Perceptron(), "coefs_")
