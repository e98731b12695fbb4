"""Scoring a network's predictions against their targets: accuracy, confusion matrix and loss."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from neurosim.arrays import Array, Booleans, Integers
from neurosim.engines.problem import Predictions
from neurosim.errors import StateError
from neurosim.model.labels import (
    Label,
    Targets,
    decode_predictions,
    encode_targets_for_output_neurons,
)
from neurosim.model.snapshot import Snapshot
from neurosim.network import Network
from neurosim.reporting.formatting import format_count, format_significant_digits
from neurosim.simulation.evaluation import compute_outputs
from neurosim.training.losses import SQUARED_ERROR, LossFunction, compute_losses


@dataclass(frozen=True, eq=False)
class Score:
    """A network's predictions for some rows, compared with their targets."""

    is_wrong: Booleans  # for each row
    targets: Targets
    outputs: Array  # rows x outputs: which are on; for numeric targets, their values
    winner: Integers  # for each row, the output with the largest z
    baseline: float  # the accuracy of always predicting the most frequent class
    classes: tuple[Label, ...]  # empty if there are several target columns
    confusion: Integers  # true classes x predicted classes
    loss: float  # the mean squared error, unless the network was trained on another loss

    @staticmethod
    def from_predictions(
        snapshot: Snapshot,
        predictions: Predictions,
        targets: Targets,
        loss_function: LossFunction = SQUARED_ERROR,
    ) -> Score:
        """Return a `Score`, or a `RegressionScore` if the targets are numeric."""
        (loss,) = compute_losses(snapshot, predictions, targets, loss_function).tolist()
        winner = predictions.winner
        confusion = np.zeros((0, 0), dtype=np.int64)
        if targets.values is not None:
            return RegressionScore(
                is_wrong=np.zeros(0, bool),
                targets=targets,
                outputs=predictions.outputs,
                winner=winner,
                baseline=float(targets.values.var(axis=0).mean()),
                classes=(),
                confusion=confusion,
                loss=loss,
            )
        is_on = snapshot.binarize_outputs(predictions.outputs)
        classes = next(iter(targets.labels.values())) if len(targets.labels) == 1 else ()
        if classes:
            confusion = _compute_confusion_matrix(targets, is_on, winner, len(classes))
            class_sizes = confusion.sum(axis=1)
        else:
            _, class_sizes = np.unique(targets.on, axis=0, return_counts=True)
        return Score(
            is_wrong=targets.find_misclassified(is_on, winner),
            targets=targets,
            outputs=is_on,
            winner=winner,
            baseline=class_sizes.max() / len(is_on),
            classes=classes,
            confusion=confusion,
            loss=loss,
        )

    @cached_property
    def true_values(self) -> Array:
        """Each row's target, as a label or a number. Labels are large, so it is lazy."""
        targets = self.targets
        if targets.values is not None:
            return targets.values
        return decode_predictions(targets.labels, targets.on, targets.on.argmax(axis=1))

    @cached_property
    def predicted_values(self) -> Array:
        """Each row's prediction, in the same form."""
        if self.targets.values is not None:
            return self.outputs
        return decode_predictions(self.targets.labels, self.outputs, self.winner)

    @property
    def row_count(self) -> int:
        return len(self.outputs)

    @property
    def wrong(self) -> int:
        """The number of mispredicted rows."""
        return int(self.is_wrong.sum())

    @property
    def accuracy(self) -> float:
        return (self.row_count - self.wrong) / self.row_count

    @property
    def summary(self) -> str:
        """Such as "1 of 4 rows wrong", or "loss 0.25" for numeric targets."""
        return f"{self.wrong:,} of {format_count(self.row_count, 'row')} wrong"

    def __repr__(self) -> str:
        return f"Score({self.summary})"


class RegressionScore(Score):
    """The score for numeric targets. Its `baseline` is the loss of always predicting their mean."""

    @property
    def wrong(self) -> int:
        raise StateError(
            "the targets are numbers, so no row is right or wrong; use the loss",
            id="numeric_targets",
        )

    @property
    def summary(self) -> str:
        return f"loss {format_significant_digits(self.loss)}"

    def __repr__(self) -> str:
        return f"Score({self.summary} on {format_count(self.row_count, 'row')})"


def score_network(
    network: Network,
    X: ArrayLike,
    y: ArrayLike,
    engine: str = "auto",
    loss_function: LossFunction = SQUARED_ERROR,
) -> Score:
    """Evaluate the rows `X`, and compare the predictions with their targets `y`."""
    predictions = compute_outputs(network, X, engine)
    targets = encode_targets_for_output_neurons(y, network.outputs, network.labels)
    return Score.from_predictions(network.snapshot(), predictions, targets, loss_function)


def count_wrong_rows(snapshot: Snapshot, predictions: Predictions, targets: Targets) -> int:
    is_on = snapshot.binarize_outputs(predictions.outputs)
    return int(targets.find_misclassified(is_on, predictions.winner).sum())


def _compute_confusion_matrix(
    targets: Targets, is_on: Booleans, winner: Integers, class_count: int
) -> Integers:
    if is_on.shape[1] == 1:  # two classes share one neuron
        cell_indices = targets.on[:, 0] * class_count + is_on[:, 0]
    else:
        cell_indices = targets.on.argmax(axis=1) * class_count + winner
    return np.bincount(cell_indices, minlength=class_count**2).reshape(class_count, class_count)
