"""The work and memory that grading one submission may use.

Costs are computed from sizes before the work starts, and never measured, so a grade is the same
on every machine and engine. Outside `enforce_submission_budget`, nothing here raises an error.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from neurosim import limits
from neurosim.errors import InvalidValueError
from neurosim.model.snapshot import Snapshot
from neurosim.reporting.formatting import truncate_name

# One operation is one signal crossing one synapse in a compiled kernel. Other steps are weighted
# by their approximate cost relative to that.
OBJECT_OPERATIONS = 10_000  # to create one node or synapse as a Python object
ITEM_OPERATIONS = 1_000  # to handle one byte of a file, or one item of a list, in Python
_NODE_OPERATIONS = 10
_LEARNING_OPERATIONS = 10
_CALL_OPERATIONS = 200_000

_NETWORK_ADVICE = "use fewer neurons and synapses, or shorter delays and windows"


@dataclass
class _Usage:
    operation_count: int = 0
    signal_count: int = 0  # the part of the work that an engine did


_current_usage: ContextVar[_Usage | None] = ContextVar("current_usage", default=None)


class BudgetExceededError(InvalidValueError):
    """A submission needs more work or memory than its budget allows."""


@contextmanager
def enforce_submission_budget() -> Iterator[None]:
    """Enforce the `SUBMISSION_` limits inside the block, starting from a full budget."""
    token = _current_usage.set(_Usage())
    try:
        yield
    finally:
        _current_usage.reset(token)


def _is_budget_enforced() -> bool:
    return _current_usage.get() is not None


def get_charged_signal_count() -> int:
    """Return how many signals the engines have carried for the current submission, if any."""
    usage = _current_usage.get()
    return usage.signal_count if usage else 0


def charge_work_budget(operation_count: int, task: str, advice: str = _NETWORK_ADVICE) -> None:
    """Deduct the cost of `task`, such as "reading the file". A refused task costs nothing."""
    usage = _current_usage.get()
    if usage is None:
        return
    if usage.operation_count + operation_count > limits.SUBMISSION_OPERATIONS:
        raise BudgetExceededError(
            f"{task} exceeds the work budget of one submission "
            f"({limits.SUBMISSION_OPERATIONS:,} operations); {advice}"
        )
    usage.operation_count += operation_count


def check_memory_budget(byte_count: int, task: str, advice: str = _NETWORK_ADVICE) -> None:
    """Raise an error if `task` may not allocate a data structure of `byte_count` bytes."""
    if byte_count > limits.SUBMISSION_ALLOCATION_BYTES and _is_budget_enforced():
        raise BudgetExceededError(
            f"{task} exceeds the memory budget of one submission "
            f"({limits.SUBMISSION_ALLOCATION_BYTES >> 20} MiB for one step); {advice}"
        )


def charge_budget_for_row_evaluation(snapshot: Snapshot, row_count: int) -> None:
    """Charge for evaluating `row_count` rows."""
    if usage := _current_usage.get():
        signal_count = row_count * _count_forward_pass_operations(snapshot)
        charge_work_budget(_CALL_OPERATIONS + signal_count, "evaluating the network")
        usage.signal_count += signal_count


def charge_budget_for_ticks(snapshot: Snapshot, tick_count: int) -> None:
    """Charge for simulating `tick_count` ticks, with the memory that either engine would need."""
    usage = _current_usage.get()
    if usage is None:
        return
    task = f"simulating {tick_count:,} ticks"
    node_count = len(snapshot.names)
    history_bytes = 8 * node_count * tick_count
    ring_buffer_bytes = 128 * node_count * snapshot.history_length
    pending_signal_bytes = 32 * int(np.minimum(snapshot.delay, tick_count).sum())
    check_memory_budget(max(history_bytes, ring_buffer_bytes, pending_signal_bytes), task)
    tick_operations = _count_forward_pass_operations(snapshot) + int(snapshot.window.sum())
    if snapshot.is_stateful:  # its methods, and the ticks that are replayed before each chunk
        tick_operations += _LEARNING_OPERATIONS * len(snapshot.source)
    # A tick costs more than a row: its signals are scattered over a ring buffer.
    operation_count = (ITEM_OPERATIONS + 4 * tick_operations) * tick_count
    charge_work_budget(_CALL_OPERATIONS + ring_buffer_bytes + operation_count, task)
    usage.signal_count += tick_operations * tick_count


def _count_forward_pass_operations(snapshot: Snapshot) -> int:
    return _NODE_OPERATIONS * len(snapshot.names) + _count_synapse_operations_per_tick(snapshot)


def _count_synapse_operations_per_tick(snapshot: Snapshot) -> int:
    """Count each synapse once for each tick of its target's window."""
    return int(snapshot.window[snapshot.target].sum())


def check_node_and_synapse_limits(node_count: int, synapse_count: int) -> None:
    """Raise an error if the network is too large. Readers call this before they build it."""
    if not _is_budget_enforced():
        return
    if node_count > limits.SUBMISSION_NODES:
        raise _make_network_size_error(f"it has more than {limits.SUBMISSION_NODES:,} nodes")
    if synapse_count > limits.SUBMISSION_SYNAPSES:
        raise _make_network_size_error(f"it has more than {limits.SUBMISSION_SYNAPSES:,} synapses")


def check_network_size(snapshot: Snapshot) -> None:
    """Raise an error if the network exceeds a size limit of a submission."""
    if not _is_budget_enforced():
        return
    check_node_and_synapse_limits(len(snapshot.names), len(snapshot.source))
    durations = np.concatenate([snapshot.delay, snapshot.window, snapshot.refractory])
    if (max_duration := durations.max(initial=0)) > limits.SUBMISSION_DELAY:
        raise _make_network_size_error(
            f"it has a delay, window or refractory period of {max_duration:,} ticks, "
            f"which is more than {limits.SUBMISSION_DELAY:,}"
        )
    if _count_synapse_operations_per_tick(snapshot) > limits.SUBMISSION_SYNAPSES:
        raise _make_network_size_error(
            "counting each synapse once for each tick of its neuron's window, "
            f"it has more than {limits.SUBMISSION_SYNAPSES:,} synapses"
        )
    longest_name = max(snapshot.names, key=len, default="")
    if len(longest_name) > limits.SUBMISSION_NAME_LENGTH:
        raise _make_network_size_error(
            f"the name {truncate_name(longest_name)!r} has more than "
            f"{limits.SUBMISSION_NAME_LENGTH:,} characters"
        )


def _make_network_size_error(reason: str) -> BudgetExceededError:
    return BudgetExceededError(f"{reason}, the limit for one submission")
