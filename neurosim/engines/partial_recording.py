"""A run that records only some nodes, so that the others take a constant amount of memory."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from neurosim.arrays import Array, Floats
from neurosim.engines.events.loop import EventLoop
from neurosim.engines.events.propagation import Propagation
from neurosim.engines.history import History, check_history_size
from neurosim.engines.problem import KernelError
from neurosim.model.snapshot import Snapshot
from neurosim.progress import ProgressCallback, iter_timed_chunks

if TYPE_CHECKING:
    from neurosim.network import Network

_MAX_VALUES_PER_CHUNK = 2**23
_AMORTIZING_TICKS = 500
_MAX_UNINTERRUPTED_STEPS = 2**29  # synapses x ticks, which take about a second


def simulate_and_record_selected_nodes(
    network: Network,
    initial_outputs: Floats | None,
    nodes: list[int],
    read_stimulus: Callable[[int, int], Floats],
    tick_count: int,
    engine: str,
    on_progress: ProgressCallback | None,
) -> Array:
    """Run from tick 0, and return ticks x `nodes`.

    `read_stimulus(first_tick, tick_count)` returns ticks x inputs.
    """
    snapshot = network.snapshot()
    history = History(len(network), initial_outputs)
    recorded = [np.zeros((0, len(nodes)), dtype=np.int8)]
    max_size = max(_MAX_VALUES_PER_CHUNK // (len(network) + 1), 4 * snapshot.history_length)
    min_size = get_min_chunk_size(snapshot, engine)
    try:
        for chunk in iter_timed_chunks(tick_count, "ticks", on_progress, 64, max_size, min_size):
            stimulus = read_stimulus(chunk.start, len(chunk))
            if history.ticks:
                snapshot = history.get_snapshot_after(history.ticks - 1)
            if engine != "compiled" or not try_simulate_on_compiled_engine(
                snapshot, history, stimulus
            ):
                if snapshot.is_stateful:
                    network.restore_snapshot(snapshot)
                _simulate_on_events_engine(network, history, stimulus)
            recorded.append(history.values[-len(chunk) :, nodes])
            check_history_size(tick_count, len(nodes), recorded[-1].itemsize)
            history.discard_expired_ticks()
    finally:
        if history.is_stateful:
            network.restore_snapshot(history.get_snapshot_after(history.ticks - 1))
    return np.concatenate(recorded)


def get_min_chunk_size(snapshot: Snapshot, engine: str) -> int:
    """Return the fewest ticks for one call of an engine.

    For synapses that learn, a kernel first copies their state and replays earlier ticks.
    """
    if engine != "compiled" or not snapshot.is_stateful:
        return 1
    tick_count = min(_MAX_UNINTERRUPTED_STEPS // (len(snapshot.source) + 1), _AMORTIZING_TICKS)
    return max(tick_count, 4 * snapshot.history_length)


def try_simulate_on_compiled_engine(snapshot: Snapshot, history: History, stimulus: Floats) -> bool:
    """Add ticks on the compiled engine. Return False, with none added, if it cannot run them."""
    from neurosim.engines.compiled.runner import simulate_ticks

    try:
        simulate_ticks(snapshot, history, stimulus)
    except KernelError:
        return False
    return True


def _simulate_on_events_engine(network: Network, history: History, stimulus: Floats) -> None:
    """Add a tick for each row of `stimulus` on the events engine."""
    first_tick = history.ticks
    env = EventLoop(first_tick)
    Propagation(network, history, lambda tick: stimulus[np.newaxis, tick - first_tick], env).start()
    for _ in stimulus:
        env.advance()
