"""`ns.Perceptron` among scikit-learn's tools."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from factories import AND, ROWS
from matplotlib.figure import Figure
from mlxtend.plotting import plot_decision_regions
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import neurosim as ns
from neurosim.training.options import Options

DIGITS = load_digits(return_X_y=True)


@parametrize_with_checks([ns.Perceptron()])
@pytest.mark.slow
def test_perceptron_sklearn_estimator_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("convert", [np.array, np.asfortranarray, np.float32, sparse.csc_matrix])
@pytest.mark.slow
def test_fit_margin_rule_matches_sklearn_weights(convert):
    X, y = DIGITS
    reference = linear_model.Perceptron(max_iter=5, tol=None, shuffle=False).fit(X, y)
    model = ns.Perceptron(1, 5, rule="margin", order="given").fit(convert(X), y)
    assert np.array_equal(model.coef_, reference.coef_)
    assert np.array_equal(model.intercept_, reference.intercept_)
    assert np.array_equal(model.decision_function(convert(X)), reference.decision_function(X))
    assert np.array_equal(model.predict(convert(X)), reference.predict(X))


@pytest.mark.slow
def test_partial_fit_row_by_row_matches_sklearn_weights(engine):
    X, y = DIGITS[0][:40], DIGITS[1][:40]
    model = ns.Perceptron(1, rule="margin", engine=engine)
    reference = linear_model.Perceptron()
    for estimator in model, reference:
        for row in range(40):
            estimator.partial_fit(X[[row]], y[[row]], classes=range(10))
    assert np.array_equal(model.coef_, reference.coef_)
    assert len(model.errors_) == 40
    with pytest.raises(ns.NeurosimError, match="has the class 11"):
        model.partial_fit(X[:1], np.array([11]))


@pytest.mark.slow
def test_fit_every_three_input_threshold_function_is_learned():
    rows = np.array(list(product([0, 1], repeat=3)))
    neurons = product(range(-2, 3), range(-2, 3), range(-2, 3), range(-6, 7))
    columns = {tuple(rows @ weights >= threshold) for *weights, threshold in neurons}
    columns -= {(True,) * 8, (False,) * 8}
    assert len(columns) == 102
    assert all(ns.Perceptron().fit(rows, column).score(rows, column) == 1 for column in columns)


@pytest.mark.slow
def test_perceptron_in_pipeline_grid_search_scores_well():
    pipeline = make_pipeline(StandardScaler(), ns.Perceptron(epochs=30))
    grid = {"perceptron__keep": ["last", "average"], "perceptron__hidden": [None, [5]]}
    assert GridSearchCV(pipeline, grid, cv=3).fit(*load_iris(return_X_y=True)).best_score_ > 0.88


def test_fit_data_frame_columns_name_inputs():
    frame = pd.DataFrame(ROWS, columns=["rain", "y"])
    model = ns.Perceptron().fit(frame, ["dry", "dry", "wet", "wet"])
    assert (model.network_.inputs, model.network_.outputs) == (["rain", "y"], ["y_"])
    assert model.network_.predict(frame[["y", "rain"]]).tolist() == ["dry", "dry", "wet", "wet"]
    with pytest.raises(ns.NeurosimError, match="feature names"):
        model.predict(frame[["y", "rain"]])


def test_perceptron_network_edited_predictions_follow(engine):
    model = ns.Perceptron(order="given", engine=engine).fit(ROWS, AND)
    assert (model.errors_, model.outcome_) == ([2, 3, 3, 2, 1, 0], "converged")
    model.network_.synapse("x1", "y").weight = 5
    for estimator in model, pickle.loads(pickle.dumps(model)):
        assert estimator.predict(ROWS).tolist() == [0, 0, 1, 1]
        assert estimator.coef_.tolist() == [[5, 0.1]]
    with pytest.raises(ValueError, match="read-only"):
        model.coef_[0, 0] = 1
    model.partial_fit([[1, 0]], [0])
    assert model.network_.synapse("x1", "y").weight == 4.9


def test_fit_verbose_prints_each_step(capsys):
    model = ns.Perceptron(order="given", verbose=True).fit(ROWS, AND)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 3 * 4 * len(model.errors_)
    assert lines[9:12] == [
        "epoch 1, row 4: x1 = 1, x2 = 1",
        "  y: 0×1 (x1) + 0×1 (x2) = 0 < 0.1: silent",
        "    target 1, error 1; x1 0 → 0.1, x2 0 → 0.1, threshold 0.1 → 0",
    ]


@pytest.mark.slow
def test_perceptron_in_mlxtend_draws_decision_regions():
    X, y = load_iris(return_X_y=True)
    model = ns.Perceptron(epochs=20).fit(X[:, 2:], y)
    assert plot_decision_regions(X[:, 2:], y, model, ax=Figure().subplots()).collections


def test_predict_unfitted_or_nan_raises_neurosim_error():
    with pytest.raises(NotFittedError) as error_info:
        ns.Perceptron().predict(ROWS)
    assert isinstance(error_info.value, ns.NeurosimError)
    with pytest.raises(ns.NeurosimError, match="NaN"):
        ns.Perceptron().fit(ROWS, AND).predict(np.array([[0, np.nan]]))


@pytest.mark.parametrize("order", ["given", "random"])
@pytest.mark.slow
def test_fit_nan_in_large_table_raises(order):
    X = np.ones((60_000, 2))
    model = ns.Perceptron(order=order)
    X[-1, 1] = np.nan
    with pytest.raises(ns.NeurosimError, match=r"NaN|row 60000 holds a missing"):
        model.fit(X, np.arange(len(X)) % 2)
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize("options", [{}, {"strict": True}, {"activation": "sigmoid"}])
@pytest.mark.parametrize("y", [[0, 0, 0, 1], [1, 1, 1, 0], [0, 1, 2, 2]])
@pytest.mark.slow
def test_decision_function_on_ties_agrees_with_predict(options, y):
    rows = [[0, 0], [0, 1], [1, 0], [1, 1]]
    model = ns.Perceptron(order="given", **options)
    assert OneVsRestClassifier(model).fit(rows, y).predict(rows).tolist() == y
    z = model.fit(rows, y).decision_function(rows)
    assert (z > 0 if z.ndim == 1 else z.argmax(axis=1)).tolist() == model.predict(rows).tolist()


def test_decision_function_tie_within_rounding_selects_first_class():
    model = ns.Perceptron().fit(np.eye(3)[:, :2], ["p", "q", "r"])
    weights = [0.3, 0, 0.1, 0.2, 0, 0]  # 0.1 + 0.2 is a little more than 0.3 in floats
    model.network_.set_parameters(np.array(weights + [0] * 5))
    assert model.decision_function([[1, 1]]).argmax() == 0
    assert model.predict([[1, 1]]).tolist() == ["p"]


def test_get_params_default_estimator_matches_training_options():
    extra = {"engine", "verbose", "random_state"}
    assert ns.Perceptron().get_params().keys() - extra == Options.model_fields.keys() - {"seed"}
