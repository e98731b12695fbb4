"""Ticks in small integers, for threshold neurons with integer or short decimal weights."""

from functools import partial
from typing import NamedTuple

import numpy as np

from neurosim import limits
from neurosim.arrays import Array, Booleans, Integers
from neurosim.engines.compiled.jit import jit_entry_point, jit_helper
from neurosim.engines.compiled.kernel import NO_OVERFLOW, Kernel, RunTicks, TickTask
from neurosim.engines.compiled.quantization import quantize_network
from neurosim.engines.compiled.simd import CACHE_LINE_BYTES, prefetch_address
from neurosim.engines.compiled.ticks_general import ring_buffer_fits_in_memory
from neurosim.model.snapshot import Snapshot

_PREFETCH_DISTANCE = 3  # in active nodes


class OutgoingSynapses(NamedTuple):
    """Synapses sorted by source, so that a silent node costs nothing."""

    indptr: Integers
    offset: Array  # in the potentials, from the next tick's row: (delay - 1) * node_count + target
    weight: Array


class IntegerGraph(NamedTuple):
    synapses: OutgoingSynapses
    vetoes: OutgoingSynapses
    is_neuron: Booleans
    threshold: Array  # the lowest potential that fires, in the type of the potentials
    off_value: Array
    stateful_neurons: Integers  # those with a window, a refractory period or a veto
    window: Integers
    refractory: Integers


def _build_integer_graph(snapshot: Snapshot) -> IntegerGraph | None:
    quantized = snapshot.cache_by_parameters(quantize_network)
    if quantized is None:
        return None
    node_count = len(snapshot.names)

    # Narrow types keep more in the cache. Each combination is compiled, so there are only four.
    offset = (snapshot.delay - 1) * node_count + snapshot.target
    offset = offset.astype(np.uint16 if offset.max(initial=0) < 2**16 else np.uint32)
    is_narrow = (
        abs(quantized.weight).max(initial=0) < 2**7
        and quantized.max_potential.max(initial=0) + 1 < 2**15
    )
    weight = quantized.weight.astype(np.int8 if is_narrow else np.int32)
    # On keys of up to 16 bits, numpy's stable sort is a radix sort.
    by_source = np.argsort(snapshot.source.astype(np.min_scalar_type(node_count)), kind="stable")

    def build_outgoing_synapses(synapses: Integers) -> OutgoingSynapses:
        indptr = np.searchsorted(snapshot.source[synapses], np.arange(node_count + 1))
        return OutgoingSynapses(indptr, offset[synapses], weight[synapses])

    is_stateful = (snapshot.window > 1) | (snapshot.refractory > 0)
    is_stateful[snapshot.target[snapshot.veto]] = True
    return IntegerGraph(
        synapses=build_outgoing_synapses(by_source[quantized.weight[by_source] != 0]),
        vetoes=build_outgoing_synapses(by_source[snapshot.veto[by_source]]),
        is_neuron=snapshot.is_neuron,
        threshold=quantized.threshold.astype(np.int16 if is_narrow else np.int32),
        off_value=np.array([activation.off for activation in snapshot.activation], dtype=np.int8),
        stateful_neurons=np.flatnonzero(is_stateful),
        window=snapshot.window,
        refractory=snapshot.refractory,
    )


def _prepare_integer_tick_kernel(task: TickTask) -> RunTicks | None:
    if task.was_edited or not task.snapshot.names or task.values.dtype != np.int8:
        return None
    if task.snapshot.retained_output_reason or not ring_buffer_fits_in_memory(task):
        return None
    graph = task.snapshot.cache_by_parameters(_build_integer_graph)
    return None if graph is None else partial(_run_tick_task, task, graph)


KERNEL = Kernel("integer", _prepare_integer_tick_kernel)


def _run_tick_task(task: TickTask, graph: IntegerGraph) -> tuple[int, int]:
    snapshot = task.snapshot
    node_count = len(snapshot.names)
    buffer_size = 2 * (snapshot.history_length + 1) * node_count
    potentials = np.zeros(buffer_size, graph.threshold.dtype)
    vetoed = np.zeros(buffer_size, np.int8)
    last_firing = np.full(node_count, -limits.MAX_DELAY - 1)
    active_nodes = np.empty(node_count, np.uint32)
    start_tick = task.earlier_intervals[0][1] if task.earlier_intervals else task.start_tick
    _run_ticks(
        graph,
        task.values,
        potentials,
        vetoed,
        last_firing,
        active_nodes,
        start_tick,
        max(task.start_tick, 1),
        int(snapshot.window.max(initial=1)),
    )
    return len(task.values), NO_OVERFLOW


@jit_entry_point
def _run_ticks(
    graph: IntegerGraph,
    values: Array,
    potentials: Array,
    vetoed: Array,
    last_firing: Integers,
    active_nodes: Array,
    start_tick: int,
    first_new_tick: int,
    max_window: int,
) -> None:
    """Emit the values of each tick. From `first_new_tick` on, compute them first.

    `potentials` and `vetoed` have a row for each tick, and are shifted back when `row` reaches the
    middle. Unlike a ring buffer, that needs no index mask for each signal.
    """
    node_count = values.shape[1]
    middle_row = len(potentials) // node_count // 2
    row = max_window - 1
    vetoes = graph.vetoes
    for tick in range(start_tick, len(values)):
        outputs = values[tick]
        if tick >= first_new_tick:
            _compute_tick_outputs(graph, outputs, potentials, vetoed, last_firing, tick, row)
        for node in graph.stateful_neurons:
            if outputs[node] > 0:
                last_firing[node] = tick
        row += 1
        if row - (max_window - 1) == middle_row:
            _move_second_half_to_front(potentials)
            if len(vetoes.offset):
                _move_second_half_to_front(vetoed)
            row -= middle_row
        active_count = 0
        for node in range(node_count):  # with no branch, which random firing would mispredict
            active_nodes[active_count] = node
            active_count += outputs[node] != 0
        future_potentials = potentials[row * node_count :]
        future_vetoed = vetoed[row * node_count :]
        for index, node in enumerate(active_nodes[:active_count]):
            upcoming_node = active_nodes[min(index + _PREFETCH_DISTANCE, active_count - 1)]
            _prefetch_synapses(graph.synapses, upcoming_node)
            _emit_signals(graph.synapses, future_potentials, node, outputs[node] > 0)
            if len(vetoes.offset) and outputs[node] > 0:
                for offset in vetoes.offset[vetoes.indptr[node] : vetoes.indptr[node + 1]]:
                    future_vetoed[offset] = 1


@jit_helper
def _compute_tick_outputs(
    graph: IntegerGraph,
    outputs: Array,
    potentials: Array,
    vetoed: Array,
    last_firing: Integers,
    tick: int,
    row: int,
) -> None:
    node_count = len(outputs)
    current_potentials = potentials[row * node_count :]
    for node in range(node_count):
        # Both values are loaded unconditionally, so that the conditions compile to no branch.
        off_value = graph.off_value[node]
        input_value = outputs[node]
        neuron_value = 1 if current_potentials[node] >= graph.threshold[node] else off_value
        outputs[node] = neuron_value if graph.is_neuron[node] else input_value
    for node in graph.stateful_neurons:
        potential = 0
        for age in range(graph.window[node]):
            potential += potentials[(row - age) * node_count + node]
        is_vetoed = vetoed[row * node_count + node] != 0
        is_inhibited = is_vetoed or tick - last_firing[node] <= graph.refractory[node]
        fires = potential >= graph.threshold[node] and not is_inhibited
        outputs[node] = 1 if fires else graph.off_value[node]


@jit_helper
def _prefetch_synapses(synapses: OutgoingSynapses, node: int) -> None:
    """Prefetch about 128 synapses. The hardware cannot predict which node is active next."""
    start = synapses.indptr[node]
    offset_address = np.int64(synapses.offset.ctypes.data) + start * synapses.offset.itemsize
    weight_address = np.int64(synapses.weight.ctypes.data) + start * synapses.weight.itemsize
    for line in range(2 * synapses.offset.itemsize):
        prefetch_address(offset_address + CACHE_LINE_BYTES * line)
    for line in range(2):
        prefetch_address(weight_address + CACHE_LINE_BYTES * line)


@jit_helper
def _emit_signals(synapses: OutgoingSynapses, potentials: Array, node: int, is_on: bool) -> None:
    """Add the weights for an output of 1, and subtract them for -1, with no multiplication."""
    start, stop = synapses.indptr[node], synapses.indptr[node + 1]
    offsets = synapses.offset[start:stop]
    weights = synapses.weight[start:stop]
    if is_on:
        for index in range(len(offsets)):
            potentials[offsets[index]] += weights[index]
    else:
        for index in range(len(offsets)):
            potentials[offsets[index]] -= weights[index]


@jit_helper
def _move_second_half_to_front(buffer: Array) -> None:
    """Move the second half of `buffer` to the first, and fill the second with zeros."""
    first_half = buffer[: len(buffer) // 2]
    second_half = buffer[len(buffer) // 2 :]
    for index in range(len(first_half)):
        first_half[index] = second_half[index]
        second_half[index] = 0
