"""The states of a network that changes while it runs, after some of the ticks.

Built-in and compiled synapses can be replayed, so a few checkpoints are enough for them. A user's
method on the events engine may draw random numbers or read anything, so each such tick is recorded.
"""

from bisect import bisect_right, insort
from dataclasses import dataclass
from typing import NamedTuple

from neurosim import limits
from neurosim.arrays import Floats
from neurosim.errors import InvalidValueError
from neurosim.model.neuron import Response
from neurosim.model.snapshot import Snapshot

_MAX_CHECKPOINT_BYTES = 2**26
_MIN_CHECKPOINT_COUNT = 6
_OVERHEAD_BYTES = 2500  # of the Python objects around the arrays of one state
_RESPONSE_BYTES = 250


@dataclass(frozen=True)
class MethodResults:
    """What the methods of subclasses returned during one tick."""

    changes: Floats  # for each synapse
    terms: Floats  # for each synapse; valid where `Snapshot.custom_carry_mask` is true
    responses: dict[int, Response]  # by node, where `Snapshot.custom_response_mask` is true


class TickState(NamedTuple):
    """The network after one tick. It has `results` if that tick cannot be replayed."""

    snapshot: Snapshot
    results: MethodResults | None = None

    @property
    def byte_count(self) -> int:
        """The approximate memory that it takes, besides the structure that all states share."""
        snapshot = self.snapshot
        byte_count = _OVERHEAD_BYTES + 8 * (len(snapshot.source) + len(snapshot.names))
        byte_count += sum(group.byte_count for group in snapshot.subclass_groups)
        if results := self.results:
            byte_count += results.changes.nbytes + results.terms.nbytes
            byte_count += _RESPONSE_BYTES * len(results.responses)
        return byte_count


class StateLog:
    """A `TickState` for some ticks. Checkpoints are thinned out when they take too much memory."""

    def __init__(self) -> None:
        self._states: dict[int, TickState] = {}
        self._ticks: list[int] = []  # the keys of `_states`, in ascending order
        self._checkpoint_ticks: list[int] = []  # those without results, oldest entry first
        self._recorded_byte_count = 0

    def get_state(self, tick: int) -> TickState | None:
        return self._states.get(tick)

    def find_latest_tick(self, max_tick: int) -> int:
        """Return the latest tick up to `max_tick` that has a state, or -1."""
        index = bisect_right(self._ticks, max_tick)
        return self._ticks[index - 1] if index else -1

    def add_state(self, tick: int, state: TickState) -> None:
        """Store the state after `tick`."""
        if tick in self._states:
            self._states[tick] = state
            return
        byte_count = state.byte_count
        if state.results:
            if self._recorded_byte_count + byte_count > limits.MAX_RUN_BYTES:
                raise _make_weight_record_error(tick + 1, tick)
            self._recorded_byte_count += byte_count
        else:
            max_count = max(_MAX_CHECKPOINT_BYTES // byte_count, _MIN_CHECKPOINT_COUNT)
            if len(self._checkpoint_ticks) >= max_count:
                self._delete_every_second_checkpoint()
            self._checkpoint_ticks.append(tick)
        self._states[tick] = state
        insort(self._ticks, tick)

    def _delete_every_second_checkpoint(self) -> None:
        """Keep the two newest ones, since a run continues from those."""
        for tick in self._checkpoint_ticks[:-2:2]:
            del self._states[tick]
        self._checkpoint_ticks = [tick for tick in self._checkpoint_ticks if tick in self._states]
        self._ticks = sorted(self._states)

    def copy_tick_range(self, start: int, stop: int, offset: int = 0) -> StateLog:
        """Return a log of the ticks from `start` to before `stop`, each reduced by `offset`."""
        log = StateLog()
        for tick in self._ticks:
            if start <= tick < stop:
                log.add_state(tick - offset, self._states[tick])
        return log


def check_weight_record_size(snapshot: Snapshot, tick_count: int) -> None:
    """Raise an error if the events engine cannot store `tick_count` ticks of this network."""
    if snapshot.is_stateful and snapshot.has_user_classes:
        byte_count = TickState(snapshot).byte_count + 16 * len(snapshot.source)
        if tick_count * byte_count > limits.MAX_RUN_BYTES:
            raise _make_weight_record_error(tick_count, limits.MAX_RUN_BYTES // byte_count)


def _make_weight_record_error(tick_count: int, max_ticks: int) -> InvalidValueError:
    return InvalidValueError(
        f"the weight record of {tick_count:,} ticks does not fit in "
        f"{limits.MAX_RUN_BYTES >> 20:,} MiB, which holds {max_ticks:,}: on the events engine, the "
        "state of your own classes is stored at every tick. Register a synapse class with "
        "@ns.register so that it is compiled, or use run(ticks, record=[...]), which stores none",
        id="weight_record_too_large",
        tick_count=tick_count,
        max_ticks=max_ticks,
    )
