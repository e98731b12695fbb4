"""Run ticks and rows on the selected kernel."""

import numpy as np

from neurosim.arrays import Floats, Matrix
from neurosim.engines.compiled import rows_boolean
from neurosim.engines.compiled.kernel import NO_OVERFLOW, RowTask, TickTask
from neurosim.engines.compiled.selection import select_prediction_kernel, select_tick_kernel
from neurosim.engines.history import History
from neurosim.engines.problem import Predictions
from neurosim.engines.state_log import TickState
from neurosim.engines.synapse_steps import make_weight_overflow_error
from neurosim.model.neuron import make_overflow_error
from neurosim.model.snapshot import Snapshot
from neurosim.progress import iter_timed_chunks

_FIRST_CHUNK_TERMS = 10**7
_MAX_CHUNK_VALUES = 2**20  # rows of another type are converted while they are in the cache


def simulate_ticks(snapshot: Snapshot, history: History, stimulus: Floats) -> None:
    """Append one tick to `history` for each row of `stimulus`."""
    start_tick = history.ticks
    earlier_intervals = [
        (history.get_snapshot_before(start), start, stop)
        for _, start, stop in history.iter_snapshot_intervals(snapshot, start_tick)
    ]
    values = history.allocate_tick_rows(len(stimulus), snapshot, stimulus)
    states: dict[int, Snapshot] = {}  # they count only if the kernel raises no `KernelError`
    discarded_count = history.discarded_tick_count
    task = TickTask(
        snapshot, values, start_tick, earlier_intervals, discarded_count, states.__setitem__
    )
    history.ticks, overflow_index = select_tick_kernel(task).run()
    for tick, state in states.items():
        history.add_state(tick, TickState(state))
    if overflow_index >= len(snapshot.names):
        synapse = snapshot.make_synapse(overflow_index - len(snapshot.names))
        raise make_weight_overflow_error(synapse, discarded_count + history.ticks)
    _check_overflow(snapshot, overflow_index)


def evaluate_rows(snapshot: Snapshot, rows: Matrix, predictions: Predictions) -> None:
    """Fill `predictions` with the network's response to `rows`."""
    row_count, column_count = rows.shape
    first_chunk_size = 1 + _FIRST_CHUNK_TERMS // (1 + len(snapshot.weight))
    max_chunk_size = max(_MAX_CHUNK_VALUES // (column_count + 1), rows_boolean.BLOCK_SIZE)
    parameter_sets = np.array([snapshot.parameters])  # writable as in training, to compile once
    for chunk in iter_timed_chunks(row_count, "rows", None, first_chunk_size, max_chunk_size):
        row_slice = slice(chunk.start, chunk.stop)
        task = RowTask(
            snapshot,
            rows if len(chunk) == row_count else rows[row_slice],  # a sparse slice is a copy
            needs_z=len(predictions.z) > 0,
            outputs_only=len(predictions.winner) == 0,
        )
        overflow_node = select_prediction_kernel(task).run(
            parameter_sets, predictions.slice_rows(row_slice)
        )
        _check_overflow(snapshot, overflow_node)


def _check_overflow(snapshot: Snapshot, overflow_node: int) -> None:
    if overflow_node != NO_OVERFLOW:
        raise make_overflow_error(snapshot.names[overflow_node])
