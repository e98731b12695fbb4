"""The interface between the training loop and an engine: its inputs, results and protocol."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from neurosim.arrays import Array, Booleans, Floats, Integers, Matrix
from neurosim.model.row_order import GIVEN, SHUFFLE
from neurosim.model.rules import Rule


class KernelError(Exception):
    """The compiled engine cannot guarantee the events engine's result, so that one must run."""


@dataclass(frozen=True, eq=False)
class TrainingProblem:
    """Validated rows and settings. Nodes are identified by their index in the snapshot."""

    rows: Matrix  # rows x inputs
    on: Booleans  # rows x outputs: which outputs should be on
    target_values: Floats | None  # rows x outputs: the targets, if they are not classes
    rules: list[Rule]  # one for each output
    trained_nodes: Integers  # the neurons that get an error, in topological order
    learning_rates: Floats  # the learning rate of each node
    batch_size: int
    momentum: float
    order: int  # a constant from `model/row_order.py`
    seed: int
    weight_decay: float = 0.0
    # The indices of the parameters that decay, which are the plastic weights of trained neurons,
    # and for each the learning rate times `weight_decay`.
    decaying_indices: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    decay_rates: Floats = field(default_factory=lambda: np.zeros(0))

    @property
    def row_count(self) -> int:
        """The number of rows."""
        return len(self.on)

    @property
    def max_learning_rate(self) -> float:
        """The largest learning rate of a trained neuron."""
        return float(self.learning_rates[self.trained_nodes].max())

    @property
    def has_loss(self) -> bool:
        """Whether the rule of some output minimizes a loss."""
        return any(rule.descends for rule in self.rules)

    @property
    def accumulates_corrections(self) -> bool:
        """Whether corrections are accumulated before they are applied.

        Momentum and weight decay count as a batch, since they also move the weights that a row
        does not correct.
        """
        return self.batch_size > 1 or self.momentum > 0 or self.weight_decay > 0

    @property
    def passes_back(self) -> bool:
        """Whether errors are backpropagated to the hidden neurons."""
        return self.rules[0].passes_back

    @property
    def visits_every_row(self) -> bool:
        """Whether each epoch presents each row exactly once."""
        return self.order in (GIVEN, SHUFFLE)

    @property
    def can_detect_weight_cycles(self) -> bool:
        """Whether weights that recur at the end of an epoch prove that training is periodic."""
        return self.order == GIVEN and all(rule.comes_to_rest for rule in self.rules)


class RunningSums(NamedTuple):
    """What learning carries from row to row, besides the weights. A back end changes it in place.

    The sums have the layout of `Snapshot.parameters`, and are empty if they are not needed.
    """

    counts: Integers  # the rows presented so far, and those of them in the unfinished batch
    batch_sum: Floats  # the corrections of the unfinished batch
    averaging_sum: Floats  # each change times the rows presented before it, for `keep="average"`
    last_change: Floats  # for momentum

    @classmethod
    def allocate(
        cls, size: int = 0, *, batch: bool = False, average: bool = False, momentum: bool = False
    ) -> RunningSums:
        """Return zeros for `size` parameters. A sum that is not requested stays empty."""
        sums = (np.zeros(size if is_needed else 0) for is_needed in (batch, average, momentum))
        return cls(np.zeros(2, dtype=np.int64), *sums)

    def copy(self) -> RunningSums:
        return RunningSums._make(array.copy() for array in self)


# Indices into `RunningSums.counts`.
ROWS_PRESENTED = 0
ROWS_PENDING = 1


class Predictions(NamedTuple):
    """The network's outputs for some rows."""

    outputs: Array  # rows x outputs
    winner: Integers  # for each row, the output with the largest z
    z: Floats  # rows x outputs; minus infinity for a vetoed output, which cannot win

    @classmethod
    def allocate(
        cls,
        row_count: int,
        output_count: int,
        dtype: DTypeLike = float,
        ranked: bool = True,
        with_z: bool = True,
    ) -> Predictions:
        """Return zeros. `winner` is empty unless `ranked`, and `z` also needs `with_z`."""
        outputs = np.zeros((row_count, output_count), dtype)
        winner = np.zeros(row_count if ranked else 0, np.int64)
        z = np.zeros((row_count if ranked and with_z else 0, output_count))
        return cls(outputs, winner, z)

    def slice_rows(self, rows: slice) -> Predictions:
        """Return a view of some rows."""
        return Predictions(self.outputs[rows], self.winner[rows], self.z[rows])


class RowErrors(NamedTuple):
    """Which rows have an error with the current weights."""

    has_error: Booleans  # the error of some output is not 0
    would_update: Booleans  # the row would change a neuron whose rule `comes_to_rest`

    @classmethod
    def allocate(cls, problem: TrainingProblem) -> RowErrors:
        """Return false for each row of `problem`."""
        return cls(np.zeros(problem.row_count, bool), np.zeros(problem.row_count, bool))


# Takes the update count of each new epoch and the parameters after it (epochs x parameters).
# Returns how many of those epochs to keep, since training may end before the last.
type EpochRecorder = Callable[[list[int], Floats], int]


class TrainingBackend(Protocol):
    """An engine that trains on one problem. It raises `OverflowError` if a weight overflows."""

    name: str
    max_rows_per_call: int  # so that Ctrl-C and progress reports are not delayed

    def get_parameters(self) -> Floats:
        """Return a copy of the weights and thresholds."""

    def set_parameters(self, parameters: Floats) -> None:
        """Replace the weights and thresholds."""

    def get_row_order(self, epoch: int) -> Integers:
        """Return the row indices of `epoch`, in order."""

    def learn_rows(self, row_indices: Integers, sums: RunningSums, ends_epoch: bool) -> int:
        """Learn from these rows, and return how many caused an update.

        With `ends_epoch`, an unfinished batch is applied too.
        """

    def learn_epochs(
        self,
        first_epoch: int,
        max_epoch_count: int,
        sums: RunningSums,
        stop_early: bool,
        record_epochs: EpochRecorder,
    ) -> None:
        """Learn for one epoch or more, and end at the last epoch that `record_epochs` keeps.

        With `stop_early`, no epoch follows one that has no update.
        """

    def predict_training_rows(self, parameter_sets: Floats) -> Predictions:
        """Return the predictions for all rows with each set of parameters, concatenated.

        The sets are those that were passed to `record_epochs`, or else the current parameters.
        `z` may be empty unless the problem has a loss.
        """

    def find_row_errors(self) -> RowErrors:
        """Compute the errors on all rows, without learning."""
