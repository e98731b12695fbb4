"""Reading a fitted scikit-learn model as layers that predict the same."""

from typing import Any, NamedTuple

import numpy as np

from neurosim.arrays import is_sparse
from neurosim.errors import InvalidValueError
from neurosim.model.activations import Step
from neurosim.model.labels import Labels, infer_output_names_and_labels
from neurosim.model.layers import LayerLike

_ACTIVATION_NAMES = {"identity": "linear", "logistic": "sigmoid", "tanh": "tanh", "relu": "relu"}
_SOFTMAX_NOTE = (
    "no neuron computes a softmax, so the outputs are linear: they are the values before the "
    "softmax, and the largest is the predicted class"
)


class ConvertedModel(NamedTuple):
    """The arguments of `Network.from_layers`, with the network's `labels` and `notes`."""

    layers: list[LayerLike]
    input_names: list[str] | None
    output_names: list[str]
    labels: Labels
    notes: list[str]


def convert_sklearn_model(model: Any) -> ConvertedModel:
    """Read a `Perceptron`, an `MLPClassifier` or an `MLPRegressor`."""
    from sklearn.linear_model import Perceptron
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    model_name = type(model).__name__
    if not isinstance(model, Perceptron | MLPClassifier | MLPRegressor):
        advice = "; a neurosim model has it as network_" if hasattr(model, "network_") else ""
        raise InvalidValueError(
            "model must be scikit-learn's Perceptron, MLPClassifier or MLPRegressor, "
            f"got {model_name}{advice}",
            id="unsupported_model",
        )
    if not hasattr(model, "coef_" if isinstance(model, Perceptron) else "coefs_"):
        raise InvalidValueError(f"this {model_name} is not fitted yet; call fit first")
    layers = (
        _read_perceptron_layer(model) if isinstance(model, Perceptron) else _read_mlp_layers(model)
    )
    output_names, labels = _infer_model_outputs(model, output_count=np.size(layers[-1][1]))
    input_names = model.feature_names_in_.tolist() if hasattr(model, "feature_names_in_") else None
    notes = [_SOFTMAX_NOTE] if getattr(model, "out_activation_", None) == "softmax" else []
    return ConvertedModel(layers, input_names, output_names, labels, notes)


def _read_perceptron_layer(model: Any) -> list[LayerLike]:
    weights = model.coef_.toarray() if is_sparse(model.coef_) else model.coef_
    return [(weights.T, model.intercept_, Step(strict=True))]  # scikit-learn tests z > 0


def _read_mlp_layers(model: Any) -> list[LayerLike]:
    output_activation = "identity" if model.out_activation_ == "softmax" else model.out_activation_
    names = [model.activation] * (len(model.coefs_) - 1) + [output_activation]
    for name in names:
        if name not in _ACTIVATION_NAMES:
            raise InvalidValueError(
                f"neurosim has no activation like the model's {name!r}", id="unsupported_model"
            )
    activations = [_ACTIVATION_NAMES[name] for name in names]
    return list(zip(model.coefs_, model.intercepts_, activations, strict=True))


def _infer_model_outputs(model: Any, output_count: int) -> tuple[list[str], Labels]:
    """Return the names of the output neurons, and the labels that they stand for."""
    if not hasattr(model, "classes_"):
        return infer_output_names_and_labels(np.zeros((1, output_count)), continuous=True)
    if output_count > 1 and getattr(model, "out_activation_", None) == "logistic":
        # With several labels for each row, each output is a target column of 0 and 1.
        return infer_output_names_and_labels(np.repeat([[0], [1]], output_count, axis=1))
    return infer_output_names_and_labels(model.classes_)
