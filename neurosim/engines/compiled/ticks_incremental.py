"""Ticks of a network in which few outputs change at a time, such as a Hopfield network.

Each neuron's potential is kept from tick to tick, and only an output that changes adds to it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from neurosim.arrays import Array, Integers
from neurosim.engines.compiled.jit import jit_entry_point, jit_helper
from neurosim.engines.compiled.kernel import NO_OVERFLOW, Kernel, RunTicks, TickTask
from neurosim.engines.compiled.quantization import quantize_network
from neurosim.model.snapshot import Snapshot
from neurosim.model.update_order import UpdateOrder, select_updated_neuron_index

_MAX_NODES = 5000  # the weight matrix has the square of this


class DenseGraph(NamedTuple):
    weight: Array  # sources x targets
    inputs: Integers
    neurons: Integers
    threshold: Array  # the lowest potential that fires, in the type of the potentials
    hold_threshold: Array  # from this potential up to `threshold`, a neuron keeps its output
    off_value: Array
    off_potential: Array  # of each neuron, when every node emits its `off_value`


def _build_dense_graph(snapshot: Snapshot) -> DenseGraph | None:
    node_count = len(snapshot.names)
    if not 0 < node_count <= _MAX_NODES or snapshot.history_length > 1:
        return None
    if snapshot.veto.any() or snapshot.refractory.any() or not len(snapshot.neurons):
        return None
    quantized = snapshot.cache_by_parameters(quantize_network)
    if quantized is None:
        return None
    indices = snapshot.source * node_count + snapshot.target
    weight_sums = np.bincount(indices, quantized.weight, node_count**2)  # of parallel synapses
    weight = weight_sums.reshape(node_count, node_count)
    off_value = np.array([activation.off for activation in snapshot.activation], dtype=np.int8)
    # Narrow types keep more in the cache. Each combination is compiled, so there are only two.
    is_narrow = abs(weight).max() < 2**7 and quantized.max_potential.max() + 1 < 2**15
    potential_type = np.int16 if is_narrow else np.int32
    return DenseGraph(
        weight=weight.astype(np.int8 if is_narrow else np.int32),
        inputs=snapshot.inputs,
        neurons=snapshot.neurons,
        threshold=quantized.threshold.astype(potential_type),
        hold_threshold=quantized.hold_threshold.astype(potential_type),
        off_value=off_value,
        off_potential=(off_value @ weight).astype(potential_type),
    )


def _prepare_incremental_tick_kernel(task: TickTask) -> RunTicks | None:
    if task.was_edited or task.values.dtype != np.int8:
        return None
    graph = task.snapshot.cache_by_parameters(_build_dense_graph)
    return None if graph is None else partial(_run_tick_task, task, graph)


KERNEL = Kernel("incremental", _prepare_incremental_tick_kernel)


def _run_tick_task(task: TickTask, graph: DenseGraph) -> tuple[int, int]:
    _run_ticks(
        graph,
        task.snapshot.update_order,
        task.values,
        graph.off_potential.copy(),
        np.zeros(len(graph.weight), np.int8),
        max(task.start_tick, 1),
        task.discarded_tick_count,
    )
    return len(task.values), NO_OVERFLOW


@jit_entry_point
def _run_ticks(
    graph: DenseGraph,
    order: UpdateOrder,
    values: Array,
    potentials: Array,
    input_values: Array,
    first_new_tick: int,
    discarded_tick_count: int,
) -> None:
    """Compute the neurons' outputs from `first_new_tick` on. `potentials` is `off_potential`."""
    for node in range(len(potentials)):
        change = values[first_new_tick - 1, node] - graph.off_value[node]
        _add_scaled_weights(potentials, graph.weight[node], change)
    for tick in range(first_new_tick, len(values)):
        outputs = values[tick]
        previous_outputs = values[tick - 1]
        # Copying the whole row is far faster than copying only the neurons.
        for node in graph.inputs:
            input_values[node] = outputs[node]
        for node in range(len(outputs)):
            outputs[node] = previous_outputs[node]
        for node in graph.inputs:
            outputs[node] = input_values[node]

        updated_nodes = graph.neurons
        if order.is_asynchronous:
            neuron_index = select_updated_neuron_index(
                order, discarded_tick_count + tick, len(graph.neurons)
            )
            updated_nodes = graph.neurons[neuron_index : neuron_index + 1]
        for node in updated_nodes:
            if potentials[node] >= graph.threshold[node]:
                outputs[node] = 1
            elif potentials[node] < graph.hold_threshold[node]:
                outputs[node] = graph.off_value[node]

        for nodes in (updated_nodes, graph.inputs):
            for node in nodes:
                change = outputs[node] - previous_outputs[node]
                _add_scaled_weights(potentials, graph.weight[node], change)


@jit_helper
def _add_scaled_weights(potentials: Array, weights: Array, factor: int) -> None:
    if factor != 0:
        for target in range(len(potentials)):
            potentials[target] += factor * weights[target]
