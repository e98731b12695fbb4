"""Following states to their cycles: every state if there are few enough, or else a sample."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from neurosim.analysis.attractors.result import Attractors
from neurosim.analysis.attractors.state_space import StateSpace
from neurosim.arrays import Array, Booleans
from neurosim.errors import InvalidValueError, add_error_key
from neurosim.model.update_order import select_updated_neuron_index
from neurosim.network import Network
from neurosim.progress import ProgressCallback
from neurosim.validation import check_integer, check_seed, require_instance

MAX_EXHAUSTIVE_STATES = 2**22
MAX_SAMPLE_TICKS = 2**13 - 1  # finds any cycle of up to 4,096 ticks that is entered within 4,095
MAX_SAMPLE_SWEEPS = 2**8 - 1  # the limit in its place, if neurons are updated one at a time
_MAX_EXHAUSTIVE_STATES_IN_RANDOM_ORDER = 2**16  # each is followed separately
_MAX_SAMPLES = 1_000_000

type _Cycle = tuple[bytes, int]  # its minimum state, packed, and its period


def attractors(
    network: Network,
    inputs: Mapping[str, float] | None = None,
    *,
    samples: int = 1000,
    seed: int = 0,
    engine: str = "auto",
    on_progress: ProgressCallback | None = None,
) -> Attractors:
    """Find the fixed points and cycles of a network of step or sign neurons.

    With `update = "sequential"`, a step of a cycle is a sweep, which updates each neuron in turn.
    With "random", every state follows the order that `update_seed` gives, and only fixed points
    are found.

    Parameters
    ----------
    network : Network
        The network, which is not changed.
    inputs : mapping of str to float, optional
        The value at which each input is held. An input that is not named is held at 0.
    samples : int, default 1000
        The number of random states to follow if there are more than 2**22, or 2**16 with a random
        update order. Otherwise every state is followed.
    seed : int, default 0
        The seed of those random states.
    engine : {"auto", "events", "compiled"}, default "auto"
        The engine that evaluates the neurons.
    on_progress : callable, optional
        Called as `on_progress(done, total, unit)`.

    Returns
    -------
    Attractors
        A sequence with the largest basin first. Each item has `basin`, `share`, `period`,
        `states` and `on()`.

    Examples
    --------
    >>> import neurosim as ns
    >>> largest = ns.attractors(ns.load("yeast").network)[0]
    >>> largest.basin, largest.period
    (1764, 1)
    """
    require_instance(network, Network)
    if not isinstance(inputs, Mapping | None):
        raise InvalidValueError(
            f'inputs must be a mapping such as {{"a": 1}}, got {type(inputs).__name__}'
        )
    with add_error_key("samples"):
        samples = check_integer(samples, 1, _MAX_SAMPLES)
    with add_error_key("seed"):
        seed = check_seed(seed)
    space = StateSpace(network, inputs or {}, engine)
    if space.update_order.is_random:
        return _find_fixed_points_in_random_order(space, samples, seed, on_progress)
    if space.state_count <= MAX_EXHAUSTIVE_STATES:
        return _find_attractors_exhaustively(space, on_progress)
    return _find_attractors_by_sampling(space, samples, seed, on_progress)


def _find_fixed_points_in_random_order(
    space: StateSpace, sample_count: int, seed: int, on_progress: ProgressCallback | None
) -> Attractors:
    is_exhaustive = space.state_count <= _MAX_EXHAUSTIVE_STATES_IN_RANDOM_ORDER
    total = space.state_count if is_exhaustive else sample_count
    rng = np.random.default_rng(seed)
    basin_sizes = Counter[bytes]()
    for start in range(0, total, space.block_size):
        stop = min(start + space.block_size, total)
        if is_exhaustive:
            states = space.decode_states(np.arange(start, stop))
        else:
            states = space.sample_states(rng, stop - start)
        for sweep, sizes in enumerate(_iter_fixed_points_by_sweep(space, states), start=1):
            basin_sizes.update(sizes)
            if on_progress:
                done = start + len(states) * sweep / MAX_SAMPLE_SWEEPS
                on_progress(max(done, basin_sizes.total()), total, "states")
    fixed_points = sorted(basin_sizes)

    def list_cycle_states(cycle_index: int, tick_count: int) -> Booleans:
        return _unpack_state_from_bytes(fixed_points[cycle_index], space.bit_count)[np.newaxis]

    basins = np.array([basin_sizes[state] for state in fixed_points], dtype=np.int64)
    periods = np.ones_like(basins)
    return Attractors(space, basins, periods, list_cycle_states, None if is_exhaustive else total)


def _iter_fixed_points_by_sweep(space: StateSpace, states: Booleans) -> Iterator[dict[bytes, int]]:
    """After each sweep of random updates, yield how many more states are at each fixed point."""
    neuron_count = len(space.neuron_names)
    counts = np.ones(len(states), dtype=np.int64)
    for sweep in range(MAX_SAMPLE_SWEEPS):
        ticks = range(sweep * neuron_count + 1, (sweep + 1) * neuron_count + 1)
        indices = [
            select_updated_neuron_index(space.update_order, tick, neuron_count) for tick in ticks
        ]
        states = space.update_neurons_in_turn(states, indices)
        # States that have met follow the same updates from here on, so one stands for them all.
        packed, first_indices, groups = np.unique(
            _pack_states_to_bytes(states), return_index=True, return_inverse=True
        )
        states = states[first_indices]
        counts = np.bincount(groups, counts).astype(np.int64)
        is_fixed = (space.update_all_neurons(states) == states).all(axis=1)
        yield dict(zip(packed[is_fixed].tolist(), counts[is_fixed].tolist(), strict=True))
        states = states[~is_fixed]
        counts = counts[~is_fixed]
        if not len(states):
            return


def _get_max_sample_steps(space: StateSpace) -> int:
    return MAX_SAMPLE_SWEEPS if space.update_order.is_asynchronous else MAX_SAMPLE_TICKS


def _find_attractors_exhaustively(
    space: StateSpace, on_progress: ProgressCallback | None
) -> Attractors:
    successors = _compute_successor_states(space, on_progress)
    destinations, on_cycle = _find_cycle_states(successors)
    cycle_ids = _label_cycles_by_min_state(successors, on_cycle)
    first_states, periods = np.unique(cycle_ids[on_cycle], return_counts=True)
    basins = np.bincount(cycle_ids[destinations])[first_states]

    def list_cycle_states(cycle_index: int, tick_count: int) -> Booleans:
        indices = [first_states.item(cycle_index)]
        while len(indices) < tick_count:
            indices.append(successors.item(indices[-1]))
        return space.decode_states(np.array(indices))

    return Attractors(space, basins, periods, list_cycle_states)


def _compute_successor_states(space: StateSpace, on_progress: ProgressCallback | None) -> Array:
    """Return the index of the next state, for each state index."""
    successors = np.empty(space.state_count, dtype=np.int32)
    for start in range(0, space.state_count, space.block_size):
        stop = min(start + space.block_size, space.state_count)
        states = space.decode_states(np.arange(start, stop))
        successors[start:stop] = space.encode_states(space.advance_states(states))
        if on_progress:
            on_progress(stop, space.state_count, "states")
    return successors


def _find_cycle_states(successors: Array) -> tuple[Array, Booleans]:
    """Return a state on the cycle that each state ends in, and a mask of the states on cycles.

    Pointer doubling: advance 1, 2, 4, ... ticks, until the set of reached states stops shrinking.
    """
    destinations = successors
    previous_count = len(successors)
    while True:
        is_reached = np.zeros(len(successors), dtype=bool)
        is_reached[destinations] = True
        reached_count = int(np.count_nonzero(is_reached))
        if reached_count == previous_count:
            return destinations, is_reached
        destinations = destinations[destinations]
        previous_count = reached_count


def _label_cycles_by_min_state(successors: Array, on_cycle: Booleans) -> Array:
    """Return the minimum state index of its cycle for each state on a cycle."""
    labels = np.arange(len(successors), dtype=np.int32)
    pointers = np.where(on_cycle, successors, labels)
    while ((later_labels := labels[pointers]) < labels).any():
        labels = np.minimum(labels, later_labels)
        pointers = pointers[pointers]
    return labels


def _find_attractors_by_sampling(
    space: StateSpace, sample_count: int, seed: int, on_progress: ProgressCallback | None
) -> Attractors:
    rng = np.random.default_rng(seed)
    basin_sizes = Counter[_Cycle]()
    for start in range(0, sample_count, space.block_size):
        states = space.sample_states(rng, min(space.block_size, sample_count - start))
        for tick, closed_cycles in enumerate(_detect_cycles(space, states), start=1):
            basin_sizes.update(closed_cycles)
            if on_progress:
                done = start + len(states) * tick / _get_max_sample_steps(space)
                on_progress(max(done, basin_sizes.total()), sample_count, "samples")
    cycles = sorted(basin_sizes)

    def list_cycle_states(cycle_index: int, tick_count: int) -> Booleans:
        states = [_unpack_state_from_bytes(cycles[cycle_index][0], space.bit_count)[np.newaxis]]
        while len(states) < tick_count:
            states.append(space.advance_states(states[-1]))
        return np.vstack(states)

    basins = np.array([basin_sizes[cycle] for cycle in cycles], dtype=np.int64)
    periods = np.array([period for _, period in cycles], dtype=np.int64)
    return Attractors(space, basins, periods, list_cycle_states, sample_count)


def _detect_cycles(space: StateSpace, states: Booleans) -> Iterator[list[_Cycle]]:
    """Yield, for each tick, the cycles that any of `states` completed at that tick.

    Brent's algorithm: save a checkpoint at ticks 0, 1, 3, 7, ..., and wait for it to recur.
    """
    checkpoints = minimums = _pack_states_to_bytes(states)
    checkpoint_tick = 0
    for tick in range(1, _get_max_sample_steps(space) + 1):
        states = space.advance_states(states)
        packed = _pack_states_to_bytes(states)
        minimums = np.where(packed < minimums, packed, minimums)
        is_closed = packed == checkpoints
        yield [(state, tick - checkpoint_tick) for state in minimums[is_closed].tolist()]
        if tick == 2 * checkpoint_tick + 1:
            checkpoints = minimums = packed
            checkpoint_tick = tick
        states = states[~is_closed]
        checkpoints = checkpoints[~is_closed]
        minimums = minimums[~is_closed]
        if not len(states):
            return


def _pack_states_to_bytes(states: Booleans) -> Array:
    """Return each state as a byte string, which numpy can compare and order."""
    packed = np.ascontiguousarray(np.packbits(states, axis=1))
    return packed.view(f"S{packed.shape[1]}").ravel()


def _unpack_state_from_bytes(packed: bytes, bit_count: int) -> Booleans:
    padded = packed.ljust(bit_count, b"\0")  # numpy strips the trailing zeros of a byte string
    return np.unpackbits(np.frombuffer(padded, dtype=np.uint8), count=bit_count).view(bool)
