"""Ticks that update one neuron each. That neuron reads its signals from the earlier outputs."""

import math
from functools import partial
from typing import NamedTuple

from neurosim.arrays import Array, Booleans, Floats, Integers
from neurosim.engines.compiled.formula_records import compute_output, get_activation_record_array
from neurosim.engines.compiled.jit import jit_entry_point, jit_helper
from neurosim.engines.compiled.kernel import NO_OVERFLOW, Kernel, RunTicks, TickTask
from neurosim.engines.compiled.row_arrays import get_fractional_part
from neurosim.model.arithmetic import compute_net_input, compute_tie_band
from neurosim.model.snapshot import Snapshot
from neurosim.model.update_order import UpdateOrder, select_updated_neuron_index


class IncomingGraph(NamedTuple):
    """The synapses sorted by target, and the neurons."""

    indptr: Integers
    source: Integers
    weight: Floats
    delay: Integers
    veto: Booleans
    neurons: Integers
    threshold: Floats
    window: Integers
    refractory: Integers
    holds_on_tie: Booleans
    update_order: UpdateOrder


def _build_incoming_graph(snapshot: Snapshot) -> IncomingGraph:
    return IncomingGraph(
        indptr=snapshot.indptr,
        source=snapshot.source,
        weight=snapshot.weight.copy(),  # always writable, or numba would compile twice
        delay=snapshot.delay,
        veto=snapshot.veto,
        neurons=snapshot.neurons,
        threshold=snapshot.threshold.copy(),
        window=snapshot.window,
        refractory=snapshot.refractory,
        holds_on_tie=snapshot.holds_on_tie,
        update_order=snapshot.update_order,
    )


def _prepare_asynchronous_tick_kernel(task: TickTask) -> RunTicks | None:
    snapshot = task.snapshot
    if task.was_edited or not snapshot.update_order.is_asynchronous or not len(snapshot.neurons):
        return None
    return partial(
        _run_ticks,
        get_activation_record_array(snapshot),
        snapshot.cache_by_parameters(_build_incoming_graph),
        task.values,
        max(task.start_tick, 1),
        task.discarded_tick_count,
    )


KERNEL = Kernel("asynchronous", _prepare_asynchronous_tick_kernel)


@jit_entry_point
def _run_ticks(
    activations: Array,
    graph: IncomingGraph,
    values: Array,
    first_new_tick: int,
    discarded_tick_count: int,
) -> tuple[int, int]:
    """Compute the neurons' outputs from `first_new_tick` on."""
    for tick in range(first_new_tick, len(values)):
        for node in graph.neurons:
            values[tick, node] = values[tick - 1, node]
        node = graph.neurons[
            select_updated_neuron_index(
                graph.update_order, discarded_tick_count + tick, len(graph.neurons)
            )
        ]
        z = _compute_net_input_from_history(graph, values, node, tick)
        if math.isnan(z):
            return tick, node
        if _is_neuron_suppressed(activations, graph, values, node, tick):
            values[tick, node] = activations[node].lowest
        elif z != 0 or not graph.holds_on_tie[node]:
            values[tick, node] = compute_output(activations[node], z)
    return len(values), NO_OVERFLOW


@jit_helper
def _compute_net_input_from_history(
    graph: IncomingGraph, values: Array, node: int, tick: int
) -> float:
    potential = 0.0
    magnitude = 0.0
    fraction_sum = 0.0
    for arrival_tick in range(tick - graph.window[node] + 1, tick + 1):
        for synapse in range(graph.indptr[node], graph.indptr[node + 1]):
            sent_tick = arrival_tick - graph.delay[synapse]
            if sent_tick >= 0:
                term = graph.weight[synapse] * values[sent_tick, graph.source[synapse]]
                potential += term
                magnitude += abs(term)
                fraction_sum += get_fractional_part(term)
    threshold = graph.threshold[node]
    band = compute_tie_band(magnitude, fraction_sum == 0, threshold)
    return compute_net_input(potential, threshold, band)


@jit_helper
def _is_neuron_suppressed(
    activations: Array, graph: IncomingGraph, values: Array, node: int, tick: int
) -> bool:
    """Return whether `node` is refractory at `tick`, or an active veto arrives then."""
    for past_tick in range(max(tick - graph.refractory[node], 0), tick):
        if values[past_tick, node] > activations[node].midpoint:
            return True
    for synapse in range(graph.indptr[node], graph.indptr[node + 1]):
        sent_tick = tick - graph.delay[synapse]
        source = graph.source[synapse]
        if (
            graph.veto[synapse]
            and sent_tick >= 0
            and values[sent_tick, source] > activations[source].midpoint
        ):
            return True
    return False
