"""The losses that gradient descent can minimize, and the penalty of weight decay."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from neurosim.arrays import Array, Floats
from neurosim.engines.problem import Predictions
from neurosim.model.labels import Targets
from neurosim.model.rules import DeltaRule, Rule
from neurosim.model.snapshot import Snapshot

# The z of a vetoed sigmoid, whose output of exactly 0 would have an infinite cross-entropy.
_VETOED_Z = float(np.log(np.finfo(float).eps))


class LossFunction(NamedTuple):
    """A loss, which is the mean of one term for each row and output."""

    description: str
    compute_terms: Callable[[Array, Floats, Floats], Floats]  # from the outputs, z and the targets
    default_goal: float  # for classes: the loss of outputs that are about 0.03 from their targets
    # The rule descends the term divided by this: half the squared error, but the whole entropy.
    gradient_scale: float


def _compute_squared_errors(outputs: Array, z: Floats, targets: Floats) -> Floats:
    errors: Floats = outputs - targets
    return np.square(errors, out=errors)


def _compute_cross_entropies(outputs: Array, z: Floats, targets: Floats) -> Floats:
    """Return -ln y where the target is 1, and -ln(1 - y) where it is 0.

    It is computed from z, since y = sigmoid(z) rounds to 1 long before its loss is 0.
    """
    z = np.nan_to_num(z, neginf=_VETOED_Z)
    return np.logaddexp(0, np.where(targets == 1, -z, z))


SQUARED_ERROR = LossFunction("mean squared error", _compute_squared_errors, 1e-3, 2)
CROSS_ENTROPY = LossFunction("mean cross-entropy", _compute_cross_entropies, 0.03, 1)


def get_loss_function(rules: Sequence[Rule]) -> LossFunction:
    """Return the loss that `rules` minimize; the squared error if they minimize none."""
    rule = rules[0]
    if isinstance(rule, DeltaRule) and rule.uses_cross_entropy:
        return CROSS_ENTROPY
    return SQUARED_ERROR


def compute_losses(
    snapshot: Snapshot,
    predictions: Predictions,
    targets: Targets,
    loss_function: LossFunction,
    output_mask: list[bool] | None = None,
) -> Floats:
    """Return one loss for each pass over the rows that `predictions` holds.

    A threshold neuron is scored as in ADALINE: by its z, against a target of -1 or +1. With
    `output_mask`, only those outputs count.
    """
    outputs = predictions.outputs
    expected = targets.values
    if expected is None:
        activations = [snapshot.activation[node] for node in snapshot.outputs.tolist()]
        uses_z = [activation.all_or_none for activation in activations]
        if any(uses_z):
            z = np.nan_to_num(predictions.z, neginf=-1)  # minus infinity marks a veto
            outputs = np.where(uses_z, z, outputs)
        off_targets = [-1.0 if item.all_or_none else item.off for item in activations]
        expected = np.where(targets.on, 1.0, np.array(off_targets))
    shape = -1, *expected.shape
    with np.errstate(over="ignore"):
        terms = loss_function.compute_terms(
            outputs.reshape(shape), predictions.z.reshape(shape), expected
        )
        if targets.values is not None:
            terms *= np.square(targets.scale)
        if output_mask is not None and not all(output_mask):
            terms = terms.compress(output_mask, axis=2)
        terms = terms.reshape(len(terms), -1)
        return np.asarray(terms.sum(axis=1) / terms.shape[1])


def compute_decay_penalty(
    weights: Floats, weight_decay: float, loss_function: LossFunction
) -> Floats:
    """Return what `weight_decay` adds to one output's loss, for `weights` along the last axis.

    Gradient descent with weight decay minimizes the loss plus this penalty.
    """
    with np.errstate(over="ignore"):
        squared_norm = np.square(weights).sum(axis=-1)
    return np.asarray(loss_function.gradient_scale * weight_decay / 2 * squared_norm)
