"""The sources of a [data] table, and held-out rows."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.optimize import linprog
from sklearn import datasets

from neurosim.data import DataSpec, load_data
from neurosim.errors import NeurosimError

LETTERS = {"T": ["### .#.", "###\n.#.\n"], "t": ".#. ###"}


def load_spec(off=0, inputs=(), **keys):
    return load_data(DataSpec.model_validate(keys), folder=Path(), off=off, inputs=inputs)


def test_load_data_formula_gives_truth_table():
    data = load_spec(logic="b and not a")
    assert (data.features, data.has_feature_names, data.targets, data.is_exercise) == (
        ["b", "a"],
        True,
        [],
        True,
    )
    assert data.X.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert data.y.tolist() == [0, 0, 1, 0]


def test_load_data_logic_uses_declared_inputs_and_off_value():
    data = load_spec(logic="b", inputs=["a", "b"], off=-1)
    assert data.X.tolist() == [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    assert data.y.tolist() == [-1, 1, -1, 1]


def test_load_data_truth_column_has_unnamed_inputs():
    data = load_spec(logic="0110")
    assert (data.features, data.has_feature_names, data.y.tolist()) == (
        ["x1", "x2"],
        False,
        [0, 1, 1, 0],
    )


def test_load_data_several_formulas_give_several_targets():
    adder = {"sum": "a xor b", "carry": "0001"}
    data = load_spec(logic=adder)
    assert (data.targets, data.y.tolist()) == (["sum", "carry"], [[0, 0], [1, 0], [1, 0], [0, 1]])
    assert load_spec(logic=adder, target="sum").features == ["a", "b"]


def test_load_data_inline_rows_split_into_inputs_and_targets():
    rows = [[1, 0.1, 0, 1], [2, 0.7, 1, 1]]
    assert load_spec(rows=rows).X.tolist() == [[1, 0.1, 0], [2, 0.7, 1]]
    data = load_spec(rows=rows, inputs=["p", "q"])
    assert (data.features, data.y.tolist(), data.y.dtype) == (["p", "q"], [[0, 1], [1, 1]], "int64")
    assert load_spec(rows=[[0, "?"], [1, "NA"]]).y.tolist() == ["?", "NA"]


def test_load_data_pictures_give_pixels_and_image_shape():
    data = load_spec(pictures=LETTERS, off=-1)
    assert (data.image_shape, data.y.tolist()) == ((2, 3), ["T", "T", "t"])
    assert data.X.tolist() == [[1, 1, 1, -1, 1, -1]] * 2 + [[-1, 1, -1, 1, 1, 1]]
    assert load_spec(pictures=LETTERS, ignore=[1]).image_shape is None


@pytest.mark.parametrize("name", ["iris", "digits", "wine", "breast_cancer"])
def test_load_data_real_dataset_equals_scikit_learn(name):
    data, original = load_spec(dataset=name), getattr(datasets, f"load_{name}")()
    np.testing.assert_array_equal(data.X, original.data, strict=True)
    assert data.X.flags.c_contiguous
    assert data.y.tolist() == original.target_names[original.target].tolist()
    if name != "digits":
        for feature_name, sklearn_name in zip(data.features, original.feature_names, strict=True):
            assert sklearn_name.replace(" ", "_").startswith(feature_name)
    assert all(feature.isidentifier() for feature in data.features)
    assert data.image_shape == ((8, 8) if name == "digits" else None)


def test_load_data_features_and_classes_select_columns_and_rows():
    data = load_spec(dataset="iris", features=[3, "sepal_length"], classes=["setosa", "versicolor"])
    assert data.features == ["petal_length", "sepal_length"]
    np.testing.assert_array_equal(data.X, datasets.load_iris().data[:100, [2, 0]])
    assert data.X.flags.c_contiguous


def test_load_data_positive_class_gives_one_vs_rest_labels():
    data = load_spec(dataset="iris", positive="setosa")
    assert (data.labels, data.y.tolist()) == (("not setosa", "setosa"), [1] * 50 + [0] * 100)
    data = load_spec(rows=[[0, 2], [1, 4], [2, 6]], classes=[2, "4"], positive=2)
    assert (data.labels, data.y.tolist()) == (("4", "2"), [1, 0])


def is_separable(data):
    signed = (2 * data.y[:, None] - 1) * np.column_stack([data.X, np.ones(len(data.X))])
    return linprog([0, 0, 0], -signed, -np.ones(len(signed)), bounds=(None, None)).success


@pytest.mark.parametrize("name", ["blobs", "random_line", "moons", "circles"])
def test_load_data_synthetic_dataset_is_seeded_with_expected_separability(name):
    for seed in range(10):
        data = load_spec(dataset=name, seed=seed)
        assert data.X.shape == (200, 2)
        assert is_separable(data) == (name in ("blobs", "random_line"))
        assert set(load_spec(dataset=name, seed=seed, samples=2).y) == {0, 1}
    np.testing.assert_array_equal(load_spec(dataset=name).X, load_spec(dataset=name, seed=0).X)
    assert not np.array_equal(load_spec(dataset=name).X, data.X)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_load_data_blobs_are_separated_by_perceptron_in_50_epochs(seed):
    data = load_spec(dataset="blobs", seed=seed)
    rows, signs = np.column_stack([data.X, np.ones(200)]), 2 * data.y - 1
    weights = np.random.default_rng(seed).uniform(-1, 1, 3)
    for _ in range(50):
        for row, sign in zip(rows, signs, strict=True):
            if sign * (row @ weights) <= 0:
                weights += 0.01 * sign * row
    assert (signs * (rows @ weights) > 0).all()


def test_load_data_test_fraction_is_stratified_seeded_and_complete():
    data = load_spec(dataset="iris", test=0.2)
    assert Counter(data.test.y.tolist()) == {"setosa": 10, "versicolor": 10, "virginica": 10}
    assert sorted(data.X.tolist() + data.test.X.tolist()) == sorted(
        load_spec(dataset="iris").X.tolist()
    )
    np.testing.assert_array_equal(data.X, load_spec(dataset="iris", test=0.2, seed=0).X)
    assert not np.array_equal(data.X, load_spec(dataset="iris", test=0.2, seed=1).X)


def test_load_data_large_test_fraction_keeps_each_class_for_training():
    assert set(load_spec(rows=[[1, "a"], [2, "b"], [3, "b"], [4, "b"]], test=0.9).y) == {"a", "b"}
    assert len(load_spec(logic={"s": "a ^ b ^ c", "t": "a"}, test=0.5).test.y) == 4


def test_load_data_separate_test_source_uses_training_columns():
    data = load_spec(pictures=LETTERS, positive="t", test={"pictures": {"t": "... ###"}})
    assert (data.test.X.tolist(), data.test.y.tolist()) == ([[0, 0, 0, 1, 1, 1]], [1])
    assert load_spec(logic="a and b", test={"logic": "b and not a"}).test.y.tolist() == [0, 1, 0, 0]
    data = load_spec(dataset="iris", features=[1, 3], test={"rows": [[5, 1.5, "setosa"]]})
    assert (data.test.X.tolist(), data.test.features) == ([[5, 1.5]], data.features)
    data = load_spec(dataset="moons", test={"dataset": "moons"})
    assert not np.isin(data.test.X, data.X).any()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "expected one of logic, rows, pictures, file or dataset"),
        ({"logic": "a", "dataset": "iris"}, "expected one of .*, got logic and dataset"),
        ({"dataset": "irsi"}, "dataset: no data set 'irsi'; did you mean 'iris'"),
        ({"dataset": "iris", "samples": 5}, "samples: applies only to synthetic"),
        ({"dataset": "iris", "seed": 5}, "seed: applies only to"),
        ({"logic": "a", "header": False}, "header: applies only to a file"),
        ({"dataset": "blobs", "samples": 1}, "samples: must be from 2"),
        ({"dataset": "blobs", "seed": -1}, "seed: must be 0 or more"),
        ({"logic": "a[t-1]"}, "logic: a formula for data cannot be temporal"),
        ({"logic": "1"}, "logic: requires 1 to 20 inputs"),
        ({"logic": {"y": "c"}, "inputs": ["a"]}, "logic.y: no input 'c'"),
        ({"logic": "0110", "inputs": ["a"]}, "logic: .* has 2 bits, got 4"),
        ({"logic": {"y": "a", "z": "b"}, "positive": 1}, "positive: requires one target"),
        ({"rows": []}, "rows: there are no rows"),
        ({"rows": [[0, 1], [1]]}, "rows: row 2 has 1 value, but row 1 has 2"),
        ({"rows": [[0, 1]], "inputs": ["a", "b"]}, "rows: each row needs 2 inputs"),
        ({"rows": [[0, 1], [1, 0.5]], "continuous": False}, "row 2, column 2: 0.5 .* classes"),
        ({"pictures": {"T": "#o"}}, "pictures.T: picture 1 has 'o'"),
        ({"pictures": {"T": "## #"}}, "pictures.T: row 2 of picture 1 has 1 pixel"),
        ({"pictures": {"T": "##", "L": "# #"}}, "pictures.L: picture 1 is 2 high and 1 wide"),
        ({"dataset": "iris", "features": [0]}, "features: no column 0; .* counted from 1"),
        ({"dataset": "iris", "features": [1, 1]}, "features: .* listed twice"),
        ({"dataset": "iris", "features": [5]}, "features: .* it is the target"),
        ({"dataset": "iris", "target": "specie"}, "target: .* did you mean 'species'"),
        ({"dataset": "iris", "classes": ["setosa", "Virginica"]}, "classes: .* 'virginica'"),
        ({"dataset": "iris", "positive": "rose"}, "positive: no class 'rose'"),
        ({"dataset": "iris", "test": 25}, "test: must be a fraction between 0 and 1"),
        ({"logic": "a", "test": 0.1}, "test: a fraction of 0.1 holds out none"),
        ({"logic": "a", "test": {"rows": [[0, 1, 1]]}}, "test: the test data has 3 columns"),
        ({"logic": "a", "test": {"logic": "a", "target": 1}}, "test.target: .* inherits"),
        ({"pictures": LETTERS, "test": {"pictures": {"T": "## ## ##"}}}, "test: .* 3 high"),
        (
            {"dataset": "blobs", "test": {"dataset": "random_line"}},
            "test: random_line as test data requires",
        ),
    ],
)
def test_load_data_invalid_spec_error_names_key(keys, message):
    with pytest.raises(NeurosimError, match=f"^{message}"):
        load_spec(**keys)


def test_data_spec_schema_describes_every_key_and_forbids_others():
    properties = DataSpec.model_json_schema()["$defs"]["DataSpec"]["properties"]
    assert all(field["description"] for field in properties.values())
    with pytest.raises(ValidationError, match="feature"):
        load_spec(dataset="iris", feature=[1])


@pytest.mark.slow
def test_load_data_builtin_dataset_imports_no_heavy_library():
    code = (
        "import sys; from neurosim.data import *;"
        "load_data(DataSpec(dataset='blobs', test=0.2), folder=None);"
        "load_data(DataSpec(dataset='iris'));"
        "print({'sklearn', 'scipy', 'chardet', 'python_calamine'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
