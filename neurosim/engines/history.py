"""The history of a simulation: every node's output, and the network's snapshot, at every tick.

The signals in flight and the reason for each firing follow from those two. So either engine can
resume a run from any tick, and a run on either engine can be explained. A network that changes
while it runs also has a `StateLog`, from which its state at any tick follows.
"""

import copy
import math
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np

from neurosim import limits
from neurosim.arrays import Array, Floats, is_ternary
from neurosim.engines.budget import ITEM_OPERATIONS, charge_budget_for_ticks, charge_work_budget
from neurosim.engines.choice import select_engine
from neurosim.engines.problem import KernelError
from neurosim.engines.state_log import StateLog, TickState
from neurosim.engines.synapse_steps import SynapseStep, replay_synapse_step, replay_ticks_on_objects
from neurosim.errors import InvalidValueError, StateError
from neurosim.model.neuron import Response
from neurosim.model.snapshot import Snapshot
from neurosim.reporting.formatting import format_count

_MAX_PYTHON_REPLAY_STEPS = 30_000  # synapses x ticks; a kernel may first have to be compiled
_OBJECT_STEPS = 2  # the cost of creating a synapse's object, in such steps


class Signal(NamedTuple):
    """One value that crosses one synapse, from tick `sent` to tick `arrives`."""

    source: str
    target: str
    sent: int
    arrives: int
    weight: float
    value: float
    veto: bool  # whether the synapse is a veto
    on: bool  # whether the source was on
    custom_term: float | None = None  # what the synapse's own `carry` returned, if it has one

    @property
    def term(self) -> float:
        """What it adds to the target's sum."""
        return self.weight * self.value if self.custom_term is None else self.custom_term

    @property
    def inhibits(self) -> bool:
        """Whether it is an active veto."""
        return self.veto and self.on


def make_signal(
    snapshot: Snapshot, synapse: int, values: Array, sent: int, custom_term: float | None = None
) -> Signal:
    """Return the signal on the synapse with that index, when the nodes emit `values`."""
    source = snapshot.source[synapse]
    if custom_term is None and snapshot.custom_carry_mask[synapse]:
        snapshot.require_standard_behavior("compute a signal from its weight")
    return Signal(
        source=snapshot.names[source],
        target=snapshot.names[snapshot.target[synapse]],
        sent=sent,
        arrives=sent + int(snapshot.delay[synapse]),
        weight=float(snapshot.stored_weight[synapse]),
        value=float(values[source]),
        veto=bool(snapshot.veto[synapse]),
        on=bool(values[source] > snapshot.node_midpoints[source]),
        custom_term=custom_term,
    )


class History:
    """A growing array of outputs, and the snapshots that computed them. `ticks` is its length."""

    def __init__(self, node_count: int, initial_outputs: Floats | None = None) -> None:
        """`initial_outputs` has each neuron's output at tick 0, or NaN to use its `initial`."""
        self.initial_outputs = initial_outputs
        self.ticks = 0
        self.discarded_tick_count = 0  # the ticks before row 0; see `discard_expired_ticks`
        self._buffer: Array = np.zeros((0, node_count), dtype=np.int8)
        self._snapshots: list[Snapshot] = []  # at the start, and after each edit
        self._start_ticks: list[int] = []  # the first tick of each snapshot
        self._max_history_length = 0  # of any snapshot
        self._state_log = StateLog()

    @property
    def values(self) -> Array:
        """Ticks x nodes. The dtype is int8 for as long as all values must be -1, 0 or 1."""
        return self._buffer[: self.ticks]

    def get_output(self, tick: int, node: int) -> float:
        return float(self._buffer.item(tick, node))

    def copy_first_ticks(self, tick_count: int) -> Self:
        """Return a history for reading, which shares memory and which no later change affects."""
        history = copy.copy(self)
        history.ticks = tick_count
        return history

    # The network at a tick

    @property
    def is_stateful(self) -> bool:
        """Whether the ticks themselves may have changed the network."""
        return bool(self._snapshots) and self._snapshots[0].is_stateful

    def get_snapshot(self, tick: int) -> Snapshot:
        """Return the settings at `tick`. The weights that it has learned may be older ones."""
        return self._find_stored_snapshot(tick)[0]

    def _find_stored_snapshot(self, tick: int) -> tuple[Snapshot, int]:
        """Return the latest stored snapshot before `tick` ran, and the first tick that it ran."""
        index = bisect_right(self._start_ticks, tick) - 1
        state_tick = self._state_log.find_latest_tick(tick - 1)
        state = self._state_log.get_state(state_tick)
        if state and state_tick >= self._start_ticks[index]:
            return state.snapshot, state_tick + 1
        return self._snapshots[index], self._start_ticks[index]

    def get_snapshot_before(self, tick: int) -> Snapshot:
        """Return the network as it was when `tick` began."""
        snapshot, start_tick = self._find_stored_snapshot(tick)
        if start_tick == tick or not self.is_stateful:
            return snapshot
        return self.get_snapshot_after(tick - 1)

    def get_snapshot_after(self, tick: int) -> Snapshot:
        """Return the network as `tick` left it. For -1, return it as it was at the start."""
        if tick < 0:
            return self.get_snapshot(0)
        if state := self._state_log.get_state(tick):
            return state.snapshot
        snapshot, start_tick = self._find_stored_snapshot(tick)
        if not self.is_stateful:
            return snapshot
        snapshot = _replay_ticks(snapshot, self._buffer[: tick + 1], start_tick)
        self.add_state(tick, TickState(snapshot))
        return snapshot

    def add_state(self, tick: int, state: TickState) -> None:
        """Store the network as `tick` left it."""
        self._state_log.add_state(tick, state)
        self._max_history_length = max(self._max_history_length, state.snapshot.history_length)

    def get_recorded_response(self, node: int, tick: int) -> Response | None:
        """Return what a neuron's own `respond` returned at `tick`; None if it has no override."""
        state = self._state_log.get_state(tick)
        return state.results.responses.get(node) if state and state.results else None

    def get_synapse_step(self, index: int, tick: int) -> SynapseStep:
        """Return what the methods of the synapse with that index returned at `tick`."""
        state = self._state_log.get_state(tick)
        if state and state.results:
            return SynapseStep(state.results.changes.item(index), state.results.terms.item(index))
        snapshot = self.get_snapshot_before(tick)
        nodes = int(snapshot.source[index]), int(snapshot.target[index])
        return replay_synapse_step(snapshot.make_synapse(index), *nodes, self._buffer, tick)

    def compute_weights_by_tick(self, index: int) -> Floats:
        """Return the weight of the synapse with that index after each tick."""
        weights = np.empty(self.ticks)
        stops = [*self._start_ticks[1:], self.ticks]
        for snapshot, start, stop in zip(self._snapshots, self._start_ticks, stops, strict=False):
            ticks = range(start, min(stop, self.ticks))
            if snapshot.is_stateful and (
                snapshot.learning_mask[index] or snapshot.has_user_classes
            ):
                weights[start:stop] = list(self._iter_learned_weights(snapshot, index, ticks))
            else:
                weights[start:stop] = snapshot.stored_weight[index]
        return weights

    def _iter_learned_weights(
        self, snapshot: Snapshot, index: int, ticks: range
    ) -> Iterator[float]:
        """Yield one weight after each of `ticks`. `snapshot` is the network before them."""
        nodes = int(snapshot.source[index]), int(snapshot.target[index])
        synapse = None
        for tick in ticks:
            state = self._state_log.get_state(tick)
            if state and (state.results or synapse is None):
                snapshot = state.snapshot
                synapse = None
                yield snapshot.stored_weight[index]
                continue
            synapse = synapse or snapshot.make_synapse(index)
            replay_synapse_step(synapse, *nodes, self._buffer, tick)
            if state and not math.isclose(
                synapse.weight, state.snapshot.stored_weight[index], rel_tol=1e-6, abs_tol=1e-12
            ):
                raise StateError(
                    f"cannot recompute the weights of this {type(synapse).__name__}: a global "
                    "variable or class attribute that it reads has changed since the run",
                    id="not_replayable",
                )
            yield synapse.weight

    # Adding and removing ticks

    def allocate_tick_rows(self, tick_count: int, snapshot: Snapshot, stimulus: Array) -> Array:
        """Return `values` with `tick_count` more rows, in which only the inputs are filled in.

        The engine writes the neurons' outputs into them, except at tick 0, and then increases
        `ticks`.
        """
        if not self._snapshots or self.get_snapshot(self.ticks) is not snapshot:
            self._start_ticks.append(self.ticks)
            self._snapshots.append(snapshot)
            self._max_history_length = max(self._max_history_length, snapshot.history_length)
            is_all_or_none = snapshot.all_or_none_mask[snapshot.neurons].all()
            if not (is_all_or_none and is_ternary(self._get_initial_outputs(snapshot))):
                self._convert_to_float()
        if not is_ternary(stimulus):
            self._convert_to_float()
        stop = self.ticks + tick_count
        self.reserve(stop)
        self._buffer[self.ticks : stop, snapshot.inputs] = stimulus
        if self.ticks == 0 and stop:
            self._buffer[0, snapshot.neurons] = self._get_initial_outputs(snapshot)
        return self._buffer[:stop]

    def _get_initial_outputs(self, snapshot: Snapshot) -> Floats:
        defaults = snapshot.initial[snapshot.neurons]
        if self.initial_outputs is None:
            return defaults
        return np.where(np.isnan(self.initial_outputs), defaults, self.initial_outputs)

    def reserve(self, tick_count: int) -> None:
        """Grow the buffer to hold at least `tick_count` ticks in total."""
        if tick_count > len(self._buffer):
            self.check_size(tick_count)
            shape = max(tick_count, 2 * self.ticks), self._buffer.shape[1]
            buffer = np.empty(shape, self._buffer.dtype)  # every value of a new tick is written
            buffer[: self.ticks] = self.values
            self._buffer = buffer

    def check_size(self, tick_count: int) -> None:
        check_history_size(tick_count, self._buffer.shape[1], self._buffer.itemsize)

    def _convert_to_float(self) -> None:
        if self._buffer.dtype != np.float64:
            capacity = len(self._buffer)
            self._buffer = self.values.astype(np.float64)
            self.reserve(capacity)

    def truncate(self, tick_count: int) -> None:
        """Discard all but the first `tick_count` ticks."""
        self._buffer = self._buffer[:tick_count].copy()  # existing traces keep the old buffer
        self.ticks = tick_count
        snapshot_count = bisect_right(self._start_ticks, tick_count - 1)
        self._start_ticks = self._start_ticks[:snapshot_count]
        self._snapshots = self._snapshots[:snapshot_count]
        self._state_log = self._state_log.copy_tick_range(0, tick_count)

    def discard_expired_ticks(self) -> None:
        """Discard the ticks that can affect no later one, and renumber the rest from 0."""
        first_tick = max(self.ticks - 2 * self._max_history_length, 0)
        offset = first_tick
        if self.is_stateful:  # a replay from `first_tick` reads the values that arrive then
            offset = max(first_tick - self._max_history_length, 0)
        later_index = bisect_right(self._start_ticks, first_tick)
        self._snapshots = [self.get_snapshot_before(first_tick), *self._snapshots[later_index:]]
        self._start_ticks = [
            tick - offset for tick in [first_tick, *self._start_ticks[later_index:]]
        ]
        self._state_log = self._state_log.copy_tick_range(first_tick, self.ticks, offset)
        self._buffer = self.values[offset:].copy()
        self.discarded_tick_count += offset
        self.ticks -= offset

    # Signals

    def iter_snapshot_intervals(
        self, current: Snapshot, tick: int
    ) -> Iterator[tuple[Snapshot, int, int]]:
        """Yield (snapshot, start, stop) for the past ticks that can affect `current` at `tick`."""
        oldest_tick = tick - self._max_history_length - current.history_length
        first_index = max(bisect_right(self._start_ticks, oldest_tick) - 1, 0)
        starts = self._start_ticks[first_index:]
        stops = [*starts[1:], self.ticks]
        for snapshot, start, stop in zip(
            self._snapshots[first_index:], starts, stops, strict=False
        ):
            start = max(start, tick - snapshot.history_length - current.history_length)
            stop = min(stop, tick)
            if start < stop:
                yield snapshot, start, stop

    def iter_signals(
        self,
        current: Snapshot,
        tick: int,
        first_arrival: int,
        last_arrival: float,
        target: int | None = None,
    ) -> Iterator[Signal]:
        """Yield the signals sent before `tick` that arrive in that range, at `target` if set."""
        if self.is_stateful:
            yield from self._list_signals_by_tick(tick, first_arrival, last_arrival, target)
            return
        for snapshot, start, stop in self.iter_snapshot_intervals(current, tick):
            if target is None:
                synapses = range(len(snapshot.source))
            else:
                synapses = snapshot.get_incoming_indices(target)
            for synapse in synapses:
                delay = int(snapshot.delay[synapse])
                first_sent = max(start, first_arrival - delay)
                last_sent = int(min(stop - 1, last_arrival - delay))
                for sent in range(first_sent, last_sent + 1):
                    yield make_signal(snapshot, synapse, self._buffer[sent], sent)

    def _list_signals_by_tick(
        self, tick: int, first_arrival: int, last_arrival: float, target: int | None
    ) -> list[Signal]:
        """Do `iter_signals` for a network that may be different at each tick."""
        signals = {}
        first_sent = max(first_arrival - self._max_history_length, self._start_ticks[0])
        for sent in range(first_sent, min(tick, self.ticks)):
            state = self._state_log.get_state(sent)
            snapshot = state.snapshot if state else self.get_snapshot(sent)  # for the delays
            synapses = slice(0, None) if target is None else snapshot.get_incoming_slice(target)
            arrivals = sent + snapshot.delay[synapses]
            offsets = np.flatnonzero((first_arrival <= arrivals) & (arrivals <= last_arrival))
            if len(offsets):  # only then are the weights needed, which may take a replay
                snapshot = self.get_snapshot_after(sent)
            for synapse in (synapses.start + offsets).tolist():
                term = None
                if snapshot.custom_carry_mask[synapse]:
                    term = self.get_synapse_step(synapse, sent).term
                values = self._buffer[sent]
                signals[synapse, sent] = make_signal(snapshot, synapse, values, sent, term)
        return [signals[key] for key in sorted(signals)]

    def find_refractory_start_tick(self, current: Snapshot, node: int, tick: int) -> int | None:
        """Return the tick of the latest firing that makes `node` refractory at `tick`, if any."""
        period = int(current.refractory[node])
        if not period:
            return None
        firing_tick = None
        for snapshot, start, stop in self.iter_snapshot_intervals(current, tick):
            start = max(start, tick - period)
            offsets = np.flatnonzero(self._buffer[start:stop, node] > snapshot.node_midpoints[node])
            if len(offsets):
                firing_tick = start + int(offsets[-1])
        return firing_tick


def _replay_ticks(snapshot: Snapshot, values: Array, start_tick: int) -> Snapshot:
    """Return the network after the ticks in `values`, given its `snapshot` before `start_tick`."""
    ticks = range(start_tick, len(values))
    step_count = (len(ticks) + _OBJECT_STEPS) * len(snapshot.source)
    is_long = step_count > _MAX_PYTHON_REPLAY_STEPS
    charge_budget_for_ticks(snapshot, len(ticks))
    if not is_long:
        charge_work_budget(ITEM_OPERATIONS * step_count, "recomputing past weights")
    elif select_engine("auto", snapshot, len(ticks), is_simulation=True) == "compiled":
        from neurosim.engines.compiled.selection import replay_ticks_in_kernel

        with suppress(KernelError):
            return replay_ticks_in_kernel(snapshot, values, start_tick)
    return replay_ticks_on_objects(snapshot, values, ticks)


def check_history_size(tick_count: int, node_count: int, bytes_per_value: int) -> None:
    max_ticks = min(limits.MAX_TICKS, limits.MAX_RUN_BYTES // max(node_count * bytes_per_value, 1))
    if tick_count > max_ticks:
        raise InvalidValueError(
            f"{tick_count:,} ticks are too many: a trace of {format_count(node_count, 'node')} "
            f"holds {max_ticks:,}; in Python, run(ticks, record=[...]) keeps fewer nodes",
            id="too_many_ticks",
            tick_count=tick_count,
            max_ticks=max_ticks,
        )
