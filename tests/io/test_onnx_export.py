import itertools
import json

import numpy as np
import onnx
import pytest
from factories import build_from_reference, build_single_neuron, reference_networks
from hypothesis import given
from onnx.reference import ReferenceEvaluator
from sklearn.datasets import load_iris

import neurosim as ns
from neurosim.io.onnx_export import serialize_onnx_model
from neurosim.model.activations import ACTIVATIONS
from neurosim.model.registry import is_built_in


def run_onnx_model(network, rows):
    model = onnx.load_from_string(serialize_onnx_model(network))
    onnx.checker.check_model(model, full_check=True)
    evaluator = ReferenceEvaluator(model)
    results = evaluator.run(None, {"inputs": np.array(rows, dtype=float)})
    return dict(zip(evaluator.output_names, results, strict=True))


@pytest.mark.slow
@given(reference_networks(loops=False))
def test_onnx_model_of_random_network_matches_reference_in_fractions(reference):
    network = build_from_reference(reference)
    network.outputs = list(network)
    rows = list(itertools.product([0, 1], repeat=len(reference.inputs)))
    rows.append([0.1, -0.3, 0.7][: len(reference.inputs)])
    expected = [[float(reference.evaluate_row(row)[name]) for name in network] for row in rows]
    assert run_onnx_model(network, rows)["outputs"].tolist() == expected


@pytest.mark.parametrize(
    ("weights", "threshold", "expected"),
    [
        ((0.1, 0.7), 0.8, 1),  # 0.1 + 0.7 < 0.8 in floats
        ((2**50, -(2**50)), 1, 0),  # a sum of integers has no rounding error to allow for
    ],
)
def test_onnx_model_settles_ties_as_decimal_arithmetic(weights, threshold, expected):
    network = build_single_neuron(weights, threshold)
    assert run_onnx_model(network, [[1, 1]])["outputs"].tolist() == [[expected]]


@pytest.mark.parametrize("has_veto", [False, True])
@pytest.mark.parametrize("name", [name for name, item in ACTIVATIONS.items() if is_built_in(item)])
def test_onnx_model_with_each_activation_matches_evaluate(name, has_veto):
    generator = np.random.default_rng(0)
    shapes = [(3, 4), (4, 2)]
    network = ns.Network.from_layers(
        (generator.normal(size=shape), generator.normal(size=shape[1]), name) for shape in shapes
    )
    network.connect("x1", "y1", weight=0.5)
    network["h2"].window = 2
    if has_veto:
        network.connect("h1", "y2", veto=True)
    rows = generator.normal(size=(20, 3))
    expected = network.evaluate(rows, engine="events")
    assert run_onnx_model(network, rows)["outputs"] == pytest.approx(expected)


@pytest.mark.parametrize("options", [{}, {"hidden": [3], "activation": "tanh"}])
@pytest.mark.parametrize("classes", [["a", "ü", "c"], [4, 9, 9]])
def test_onnx_model_label_matches_predict(options, classes):
    X, y = load_iris(return_X_y=True)
    X = X[::5]
    y = np.array(classes)[y[::5]]
    network = ns.train(X, y, epochs=5, standardize=True, engine="events", **options).network
    expected = network.predict(X, engine="events").tolist()
    assert len(set(expected)) > 1
    assert run_onnx_model(network, X)["label"].tolist() == expected


def test_onnx_model_label_on_decimal_tie_is_first_class():
    network = ns.Network.from_layers([([[0.3, 0.1, 0], [0, 0.2, 0]], 0, "step")])
    network.labels = {"class": ("first", "second", "third")}
    assert run_onnx_model(network, [[1, 1]])["label"].tolist() == ["first"]


def test_save_onnx_keeps_names_in_metadata(tmp_path):
    ns.save(ns.load("xor"), tmp_path / "xor.onnx")
    metadata = {item.key: item.value for item in onnx.load(tmp_path / "xor.onnx").metadata_props}
    assert json.loads(metadata["inputs"]) == ["a", "b"]


def test_save_onnx_with_loop_raises_and_writes_nothing(tmp_path):
    network = ns.load("xor").network
    network.connect("xor", "or")
    with pytest.raises(ns.NeurosimError, match="cannot export to ONNX: the network has a loop"):
        ns.save(network, tmp_path / "loop.onnx")
    assert not list(tmp_path.iterdir())
