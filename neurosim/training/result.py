"""The result of a training run. `reports.py` puts it into words."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from neurosim.arrays import Floats, Matrix, is_sparse
from neurosim.engines.problem import TrainingProblem
from neurosim.errors import add_error_key
from neurosim.model.labels import Targets
from neurosim.model.rules import Rule
from neurosim.network import Network
from neurosim.reporting.formatting import (
    format_count,
    make_number_formatter,
)
from neurosim.simulation.evaluation import compute_outputs_unchecked
from neurosim.training.by_hand import render_by_hand_table
from neurosim.training.losses import LossFunction, compute_losses, get_loss_function
from neurosim.training.options import Options
from neurosim.training.scaling import Scaling
from neurosim.training.scoring import Score
from neurosim.training.state import Outcome, StopReason
from neurosim.training.step import TrainingStep
from neurosim.training.training_loop import TrainingLoop
from neurosim.training.undo import Replay
from neurosim.training.weight_history import WeightHistory
from neurosim.validation import check_integer


@dataclass(frozen=True, eq=False)
class TrainingResult:
    """How training ended, as returned by `train` and `Training.run`.

    Attributes
    ----------
    outcome : str
        Such as "converged" or "cycling". It describes the last weights, whatever `keep` selects.
    stopped_by : str
        The criterion that ended the run.
    updates : list of int
        For each epoch, the number of rows that caused an update.
    loss, test_loss : list of float
        The loss after each epoch, on the training rows and on the held-out rows.
        They are empty unless the rule minimizes a loss.
    network : Network
        The trained network, with the weights that `keep` selects.

    Examples
    --------
    >>> import neurosim as ns
    >>> result = ns.train([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], order="given")
    >>> result.outcome, result.epochs, result.accuracy
    ('cycling', 3, 0.5)
    """

    outcome: Outcome
    stopped_by: StopReason
    updates: list[int]
    loss: list[float]
    test_loss: list[float]
    goal: float | None  # for the loss; None unless the rule minimizes one
    score: Score  # of the kept weights, on the training rows
    network: Network
    options: Options  # with `epochs` filled in
    engine: str
    problem: TrainingProblem  # its rows are z-scores if there is a `scaling`
    targets: Targets  # likewise, if they are numeric
    kept_parameters: Floats  # for `problem.rows`
    scaling: Scaling | None
    replay: Replay

    @classmethod
    def from_loop(
        cls,
        loop: TrainingLoop,
        network: Network,
        replay: Replay,
        raw_rows: Matrix,
        raw_targets: Targets,
        scaling: Scaling | None,
    ) -> Self:
        """Return the result of a loop that has ended, and write the kept weights to `network`."""
        assert loop.state.decision and loop.monitor
        kept_parameters = loop.compute_kept_parameters()
        outcome = loop.store_kept_parameters(raw_rows, scaling)
        predictions = compute_outputs_unchecked(network, raw_rows, loop.engine, ranked=True)
        history = loop.history.copy()
        criteria = loop.monitor.loss_criteria
        return cls(
            outcome=outcome,
            stopped_by=loop.state.decision.stopped_by,
            updates=history.update_counts,
            loss=history.losses,
            test_loss=history.test_losses,
            goal=criteria.goal if criteria else None,
            score=Score.from_predictions(
                network.snapshot(), predictions, raw_targets, loop.loss_function
            ),
            network=network,
            options=loop.options.model_copy(update={"epochs": loop.max_epochs}),
            engine=loop.engine,
            problem=loop.problem,
            targets=loop.targets,
            kept_parameters=kept_parameters,
            scaling=scaling,
            replay=replay,
        )

    @property
    def epochs(self) -> int:
        """The number of epochs that were run."""
        return len(self.updates)

    @property
    def converged(self) -> bool:
        """Whether the outcome is `converged`."""
        return self.outcome == "converged"

    @property
    def row_count(self) -> int:
        """The number of training rows."""
        return self.score.row_count

    @property
    def wrong(self) -> int:
        """The number of training rows that the kept weights mispredict."""
        return self.score.wrong

    @property
    def accuracy(self) -> float:
        """The fraction of the training rows that the kept weights predict correctly."""
        return self.score.accuracy

    @property
    def rules(self) -> list[Rule]:
        """The rule that trained each output."""
        return self.problem.rules

    @property
    def loss_function(self) -> LossFunction:
        """The loss that `loss`, `test_loss` and `score.loss` measure."""
        return get_loss_function(self.rules)

    @property
    def step_count(self) -> int:
        """The number of rows that were presented, over all epochs."""
        return self.replay.step_count

    @cached_property
    def last_update_epoch(self) -> int:
        """The last epoch with an update, counted from 1; 0 if there was none."""
        epochs = (epoch for epoch in range(self.epochs, 0, -1) if self.updates[epoch - 1])
        return next(epochs, 0)

    @cached_property
    def start_loss(self) -> float:
        """The loss before the first row."""
        snapshot = self.replay.start
        network = Network.from_snapshot(snapshot)
        predictions = compute_outputs_unchecked(
            network, self.problem.rows, self.engine, ranked=True
        )
        return float(compute_losses(snapshot, predictions, self.targets, self.loss_function)[0])

    @property
    def notes(self) -> list[str]:
        """Advice that follows from the rule and the rows."""
        rows = self.problem.rows
        if self.rules[0].needs_negative_inputs and rows.min() == 0 and _is_binary_matrix(rows):
            return [
                "the inputs are 0/1, and this rule learns nothing from an input of 0; "
                'it needs -1/+1 (with logic rows, set activation = "sign")'
            ]
        return []

    def steps(self) -> Iterator[TrainingStep]:
        """Replay every step, in order.

        Returns
        -------
        iterator of TrainingStep

        Examples
        --------
        >>> import neurosim as ns
        >>> [step.row for step in ns.train([[0], [1]], [0, 1], order="given", epochs=2).steps()]
        [0, 1, 0, 1]
        """
        return self.replay.iter_steps()

    def step_at(self, position: int) -> TrainingStep:
        """Replay one step.

        Parameters
        ----------
        position : int
            From 1 to the number of steps.

        Returns
        -------
        TrainingStep

        Examples
        --------
        >>> import neurosim as ns
        >>> ns.train([[0], [1]], [0, 1], order="given").step_at(3).epoch
        2
        """
        with add_error_key("position"):
            return self.replay.replay_step(check_integer(position, 1, self.step_count))

    def history(self, as_trained: bool = False) -> WeightHistory:
        """Replay the run, and return the running weights and their wrong rows by epoch.

        Parameters
        ----------
        as_trained : bool
            After `standardize`, return the weights for z-scores, and not for raw values.

        Returns
        -------
        WeightHistory

        Examples
        --------
        >>> import neurosim as ns
        >>> ns.train([[0], [1]], [0, 1], order="given").history().wrong.tolist()
        [1, 1, 0, 0]
        """
        history = self._weight_history
        if self.scaling is None or as_trained:
            return history
        snapshots = map(self.replay.start.with_parameters, history.parameters)
        parameters = [self.scaling.unscale_network(snapshot).parameters for snapshot in snapshots]
        return replace(history, parameters=np.array(parameters))

    @cached_property
    def _weight_history(self) -> WeightHistory:
        history = self.replay.compute_weight_history()
        return replace(
            history,
            loss=np.array([self.start_loss, *self.loss])[history.epochs] if self.loss else None,
            has_numeric_targets=self.targets.values is not None,
        )

    def table(
        self, format: str = "text", limit: int | None = None, digits: int | None = None
    ) -> str:
        """Return the by-hand table: the starting weights, and then a row for each step.

        Parameters
        ----------
        format : {"text", "csv", "markdown", "latex"}
        limit : int, optional
            The maximum number of steps. The default is 1,000 for text, and otherwise all.
        digits : int, optional
            The number of decimal places to round to.

        Returns
        -------
        str
            The text format also has `to_dataframe()`, and a notebook shows it as a table.

        Examples
        --------
        >>> import neurosim as ns
        >>> print(ns.train([[0], [1]], [0, 1], order="given").table("csv", limit=1), end="")
        epoch,row,x1,sum,output,target,error,w(x1),threshold
        ,start,,,,,,0,0
        1,1,0,0,1,0,-1,0,0.1
        """
        with add_error_key("digits"):
            digits = None if digits is None else check_integer(digits, 0, 15)
        return render_by_hand_table(self.replay, format, limit, make_number_formatter(digits))

    def __repr__(self) -> str:
        duration = format_count(self.epochs, "epoch")
        if not self.loss:
            duration += f" and {format_count(sum(self.updates), 'update')}"
        return f"TrainingResult({self.outcome} after {duration}; {self.score.summary})"


def _is_binary_matrix(rows: Matrix) -> bool:
    return bool(np.isin(rows.data if is_sparse(rows) else rows, (0, 1)).all())
