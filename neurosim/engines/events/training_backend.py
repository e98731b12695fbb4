"""The events engine's `TrainingBackend`: `learning.py` row by row, plus batches and averages."""

from typing import TYPE_CHECKING, Any, NamedTuple, override

import numpy as np

from neurosim.arrays import Floats, Integers
from neurosim.engines.events.forward import (
    ForwardPass,
    iter_rows_as_lists,
    predict_on_events_engine,
)
from neurosim.engines.events.learning import RowLearner
from neurosim.engines.events.loop import EventLoop, Process
from neurosim.engines.problem import (
    ROWS_PENDING,
    ROWS_PRESENTED,
    EpochRecorder,
    Predictions,
    RowErrors,
    RunningSums,
    TrainingProblem,
)
from neurosim.model.arithmetic import add_and_snap_to_zero
from neurosim.model.neuron import Neuron, Response
from neurosim.model.row_order import fill_row_order
from neurosim.model.rules import Attempt, add_weight_decay
from neurosim.model.synapse import Synapse

if TYPE_CHECKING:
    from neurosim.network import Network

_WORK_PER_CALL = 10**5  # rows x parameters
_ROW_OVERHEAD = 30  # the fixed cost of a row, in parameters


class RowRecord(NamedTuple):
    """What the network computed for one row, by node name. `TrainingStep` describes the fields."""

    values: dict[str, float]
    responses: dict[str, Response]
    attempts: dict[str, Attempt]
    errors: dict[str, float]
    terms: dict[str, list[float]]


class EventsBackend:
    """Trains the network's own objects. `last_row` is the record of the last row learned."""

    name = "events"
    last_row: RowRecord

    def __init__(self, network: Network, problem: TrainingProblem) -> None:
        self._network = network
        self._problem = problem
        self._has_overrides = network.snapshot().custom_training_reason is not None
        self._forward = ForwardPass(network, EventLoop())
        self._rules = dict(zip(network.outputs, problem.rules, strict=True))
        trained_names = network.snapshot().get_node_names(problem.trained_nodes)
        self._rates = dict(
            zip(trained_names, problem.learning_rates[problem.trained_nodes].tolist(), strict=True)
        )
        self._off_targets = [network[name].activation.off for name in network.outputs]
        self._elements: list[Any] = network.elements
        self._indices = {id(element): index for index, element in enumerate(self._elements)}
        self.max_rows_per_call = 1 + _WORK_PER_CALL // (len(self._elements) + _ROW_OVERHEAD)

    def learn_epochs(
        self,
        first_epoch: int,
        max_epoch_count: int,
        sums: RunningSums,
        stop_early: bool,
        record_epochs: EpochRecorder,
    ) -> None:
        """Learn for exactly one epoch."""
        update_count = self.learn_rows(self.get_row_order(first_epoch), sums, ends_epoch=True)
        record_epochs([update_count], self.get_parameters()[np.newaxis])

    def learn_rows(self, row_indices: Integers, sums: RunningSums, ends_epoch: bool) -> int:
        env = EventLoop()
        return env.run_process(self.learn_rows_as_simpy_process(env, row_indices, sums, ends_epoch))

    def learn_rows_as_simpy_process(
        self, env: EventLoop, row_indices: Integers, sums: RunningSums, ends_epoch: bool
    ) -> Process[int]:
        """Do `learn_rows` as a simpy process in `env`, which the user's processes may share."""
        problem = self._problem
        self._forward.env = env
        learner = RowLearner(self._forward, self._rules, self._rates)
        accumulator = _CorrectionAccumulator(problem, sums, self._elements, self._indices)
        if problem.accumulates_corrections or len(sums.averaging_sum):
            learner = _AccumulatingRowLearner(learner, accumulator)
        if problem.momentum:
            self._network.set_momentum_terms(sums.last_change)

        update_count = 0
        rows = iter_rows_as_lists(problem.rows[row_indices])
        for row_index, row in zip(row_indices.tolist(), rows, strict=True):
            yield from learner.learn_row(row, self._get_row_targets(row_index))
            if learner.has_updated:
                update_count += 1
            accumulator.count_row_and_apply_full_batch()
        if ends_epoch:
            accumulator.apply_pending_batch()

        if problem.momentum:
            sums.last_change[:] = [element.last_change for element in self._elements]
        if len(row_indices):
            self.last_row = RowRecord(
                self._forward.values,
                self._forward.responses,
                learner.attempts,
                learner.errors,
                self._forward.terms,
            )
        return update_count

    def get_parameters(self) -> Floats:
        return np.array(list(map(_get_weight_or_threshold, self._elements)))

    def set_parameters(self, parameters: Floats) -> None:
        self._network.set_parameters(parameters)

    def get_row_order(self, epoch: int) -> Integers:
        row_indices = np.zeros(self._problem.row_count, dtype=np.int64)
        fill_row_order(row_indices, self._problem.order, self._problem.seed, epoch)
        return row_indices

    def predict_training_rows(self, parameter_sets: Floats) -> Predictions:
        assert len(parameter_sets) == 1  # the current parameters: one epoch is learned at a time
        predictions = Predictions.allocate(*self._problem.on.shape)
        predict_on_events_engine(self._copy_network_if_custom(), self._problem.rows, predictions)
        return predictions

    def _copy_network_if_custom(self) -> Network:
        """Return a network to measure. A subclass's state must not depend on what was measured."""
        return self._network.copy() if self._has_overrides else self._network

    def find_row_errors(self) -> RowErrors:
        backend = self
        if self._has_overrides:
            backend = EventsBackend(self._copy_network_if_custom(), self._problem)
        backend._forward.env = EventLoop()
        return backend._forward.env.run_process(backend._find_row_errors_as_simpy_process())

    def _find_row_errors_as_simpy_process(self) -> Process[RowErrors]:
        learner = RowLearner(self._forward, self._rules, self._rates)
        row_errors = RowErrors.allocate(self._problem)
        for row_index, row in enumerate(iter_rows_as_lists(self._problem.rows)):
            yield from self._forward.propagate_row(row)
            learner.compute_output_errors(self._get_row_targets(row_index))
            errors = {name: learner.errors[name] for name in self._rules if learner.errors[name]}
            row_errors.has_error[row_index] = bool(errors)
            row_errors.would_update[row_index] = any(
                self._rules[name].comes_to_rest and self._would_update_neuron(name, error)
                for name, error in errors.items()
            )
        return row_errors

    def _would_update_neuron(self, name: str, error: float) -> bool:
        """Return whether `error` would change the neuron's threshold or one of its weights."""
        rate = self._rates[name]
        return bool(self._network[name].correction(rate, error)) or any(
            synapse.correction(rate, error, self._forward.values[synapse.source])
            for synapse in self._network.incoming(name)
        )

    def _get_row_targets(self, row_index: int) -> list[float]:
        if self._problem.target_values is not None:
            return list(map(float, self._problem.target_values[row_index]))
        pairs = zip(self._problem.on[row_index].tolist(), self._off_targets, strict=True)
        return [1.0 if is_on else off_target for is_on, off_target in pairs]


class _CorrectionAccumulator(NamedTuple):
    """Updates the `RunningSums`: the row counts, the batch, and the sum for the average."""

    problem: TrainingProblem
    sums: RunningSums
    elements: list[Any]  # the synapses and nodes, in the order of the parameters
    indices: dict[int, int]  # into `elements`, by `id`

    def accumulate_or_apply_correction(self, element: Synapse | Neuron, correction: float) -> None:
        if self.problem.accumulates_corrections:
            index = self.indices[id(element)]
            self.sums.batch_sum[index] = add_and_snap_to_zero(
                float(self.sums.batch_sum[index]), correction
            )
        else:
            self._adjust_weight_or_threshold(element, correction, self.sums.counts[ROWS_PRESENTED])

    def count_row_and_apply_full_batch(self) -> None:
        counts = self.sums.counts
        counts[ROWS_PRESENTED] += 1
        if self.problem.accumulates_corrections:
            counts[ROWS_PENDING] += 1
            if counts[ROWS_PENDING] == self.problem.batch_size:
                self.apply_pending_batch()

    def apply_pending_batch(self) -> None:
        """Apply the mean correction of the pending rows and the weight decay, if there are any."""
        counts = self.sums.counts
        if not counts[ROWS_PENDING]:
            return
        problem = self.problem
        steps = self.sums.batch_sum / counts[ROWS_PENDING]
        if problem.weight_decay:
            parameters = np.array(list(map(_get_weight_or_threshold, self.elements)))
            add_weight_decay(steps, parameters, problem.decaying_indices, problem.decay_rates)
        for element, step in zip(self.elements, steps.tolist(), strict=True):
            if step or (problem.momentum and element.last_change):
                self._adjust_weight_or_threshold(element, step, counts[ROWS_PRESENTED] - 1)
        self.sums.batch_sum[:] = 0
        counts[ROWS_PENDING] = 0

    def _adjust_weight_or_threshold(
        self, element: Synapse | Neuron, correction: float, earlier_row_count: int
    ) -> None:
        old_value = _get_weight_or_threshold(element)
        element.adjust(correction, self.problem.momentum)
        if len(self.sums.averaging_sum):
            change = _get_weight_or_threshold(element) - old_value
            self.sums.averaging_sum[self.indices[id(element)]] += earlier_row_count * change


class _AccumulatingRowLearner(RowLearner):
    """A `RowLearner` whose corrections go through a `_CorrectionAccumulator`."""

    def __init__(self, learner: RowLearner, accumulator: _CorrectionAccumulator) -> None:
        super().__init__(learner.forward, learner.rules, learner.rates)
        self._accumulator = accumulator

    @override
    def apply_correction(self, element: Synapse | Neuron, correction: float) -> None:
        if correction:
            self.has_updated = True
            self._accumulator.accumulate_or_apply_correction(element, correction)


def _get_weight_or_threshold(element: object) -> float:
    """Return a synapse's weight or a neuron's threshold; 0 for an input."""
    if isinstance(element, Synapse):
        return element.weight
    return element.threshold if isinstance(element, Neuron) else 0.0
