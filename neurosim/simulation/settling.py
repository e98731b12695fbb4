"""When a run has settled: every neuron has been updated once more, and no output has changed."""

import numpy as np

from neurosim import limits
from neurosim.arrays import Array, Integers
from neurosim.model.snapshot import Snapshot
from neurosim.model.update_order import select_updated_neuron_index

_MAX_UPDATES_PER_NEURON = 100
_MIN_TICK_LIMIT = 1000


def count_ticks_per_sweep(snapshot: Snapshot) -> int:
    """Return about how many ticks it takes for a change to reach a neuron and to update it."""
    update_ticks = len(snapshot.neurons) if snapshot.update_order.is_asynchronous else 0
    return snapshot.history_length + update_ticks


def compute_settling_tick_limit(snapshot: Snapshot) -> int:
    """Return the number of ticks after which a run that has not settled is stopped."""
    tick_limit = max(_MAX_UPDATES_PER_NEURON * count_ticks_per_sweep(snapshot), _MIN_TICK_LIMIT)
    return min(tick_limit, limits.MAX_RUN_BYTES // (2 * len(snapshot.names) + 1))


def find_confirmation_tick(snapshot: Snapshot, last_change_tick: int) -> int:
    """Return the tick by which every neuron has responded to the outputs of `last_change_tick`."""
    first_tick = last_change_tick + snapshot.history_length  # every older signal has expired
    neuron_count = len(snapshot.neurons)
    if not snapshot.update_order.is_asynchronous or not neuron_count:
        return first_tick
    if not snapshot.update_order.is_random:
        return first_tick + neuron_count - 1
    first_update_ticks = np.zeros(neuron_count, dtype=np.int64)
    while not first_update_ticks.all():
        ticks = np.arange(first_tick, first_tick + 8 * neuron_count)
        indices, offsets = np.unique(_list_updated_indices(snapshot, ticks), return_index=True)
        is_first_update = first_update_ticks[indices] == 0
        first_update_ticks[indices[is_first_update]] = ticks[offsets[is_first_update]]
        first_tick += len(ticks)
    return int(first_update_ticks.max())


def find_last_change_tick(snapshot: Snapshot, values: Array, start_tick: int) -> int | None:
    """Return the last tick from `start_tick` on at which a neuron's output changed, if any.

    `values` is ticks x nodes, and `start_tick` is at least 1.
    """
    ticks = np.arange(start_tick, len(values))
    if snapshot.update_order.is_asynchronous and len(snapshot.neurons):
        nodes = snapshot.neurons[_list_updated_indices(snapshot, ticks)]
        if snapshot.update_order.is_random or len(ticks) > len(snapshot.neurons):
            is_change = values[ticks, nodes] != values[ticks - 1, nodes]
        else:  # no neuron was updated twice, so two rows tell as much as all of them
            is_change = (values[-1] != values[start_tick - 1])[nodes]
    else:
        outputs = values[start_tick - 1 :, snapshot.neurons]
        is_change = (outputs[1:] != outputs[:-1]).any(axis=1)
    return int(ticks[is_change][-1]) if is_change.any() else None


def make_recurrence_key(snapshot: Snapshot, values: Array) -> tuple[int, bytes]:
    """Return a key that two ticks share only if the run continues alike from both.

    `values` is ticks x nodes, up to one of those ticks. The inputs must be constant from there on.
    """
    order = snapshot.update_order
    phase = len(values) if order.is_asynchronous else 0
    if not order.is_random:
        phase %= max(len(snapshot.neurons), 1)
    return phase, values[-snapshot.history_length :].tobytes()


def _list_updated_indices(snapshot: Snapshot, ticks: Integers) -> Integers:
    """Apply `select_updated_neuron_index`, whose arithmetic also works on arrays, to each tick."""
    order = snapshot.update_order
    return select_updated_neuron_index(order, ticks.copy(), len(snapshot.neurons))  # type: ignore[arg-type, return-value]
