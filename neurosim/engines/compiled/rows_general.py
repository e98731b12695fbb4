"""Rows through any loop-free network, one at a time."""

import math
from typing import NamedTuple

import numpy as np

from neurosim.arrays import Array, Booleans, Floats, Integers
from neurosim.engines.compiled.dense_layers import get_output_dtype
from neurosim.engines.compiled.formula_records import compute_output, get_activation_record_array
from neurosim.engines.compiled.jit import jit_entry_point, jit_helper
from neurosim.engines.compiled.kernel import (
    NO_OVERFLOW,
    Kernel,
    PredictRows,
    RowTask,
    bind_prediction_arguments,
    loop_over_parameter_sets,
)
from neurosim.engines.compiled.row_arrays import (
    MIN_VECTORIZED_TERMS,
    Rows,
    are_terms_integers,
    compute_simd_weighted_sum,
    convert_rows_for_kernel,
    get_fractional_part,
    get_row,
)
from neurosim.engines.problem import Predictions
from neurosim.model.arithmetic import (
    compute_net_input,
    compute_tie_band,
    find_argmax_with_tolerance,
)
from neurosim.model.snapshot import Snapshot


class IncomingGraph(NamedTuple):
    """The structure of a snapshot. Its weights and thresholds are passed as `parameters`."""

    window: Integers
    inputs: Integers
    outputs: Integers
    topological_order: Integers
    indptr: Integers
    source: Integers
    veto: Booleans
    is_trainable: Booleans  # for each synapse
    # For each node: whether it has many synapses, all trainable and from consecutive nodes.
    is_vectorizable: Booleans


class ForwardState(NamedTuple):
    """Each node's response to the last row."""

    graph: IncomingGraph
    activations: Array
    values: Floats
    z: Floats
    band: Floats
    is_vetoed: Booleans
    output_z: Floats
    output_band: Floats


def _build_incoming_graph(snapshot: Snapshot) -> IncomingGraph:
    is_trainable = snapshot.plastic & ~snapshot.veto
    is_irregular = ~is_trainable
    is_irregular[1:] |= (np.diff(snapshot.source) != 1) & (np.diff(snapshot.target) == 0)
    irregular_counts = np.bincount(snapshot.target[is_irregular], minlength=len(snapshot.names))
    return IncomingGraph(
        window=snapshot.window,
        inputs=snapshot.inputs,
        outputs=snapshot.outputs,
        topological_order=snapshot.topological_order,
        indptr=snapshot.indptr,
        source=snapshot.source,
        veto=snapshot.veto,
        is_trainable=is_trainable,
        is_vectorizable=(irregular_counts == 0)
        & (np.diff(snapshot.indptr) >= MIN_VECTORIZED_TERMS),
    )


def allocate_forward_state(snapshot: Snapshot) -> ForwardState:
    node_count = len(snapshot.names)
    return ForwardState(
        graph=snapshot.cache_by_structure(_build_incoming_graph),
        activations=get_activation_record_array(snapshot),
        values=np.zeros(node_count),
        z=np.zeros(node_count),
        band=np.zeros(node_count),
        is_vetoed=np.zeros(node_count, bool),
        output_z=np.zeros(len(snapshot.outputs)),
        output_band=np.zeros(len(snapshot.outputs)),
    )


def _prepare_general_prediction_kernel(task: RowTask) -> PredictRows:
    state = allocate_forward_state(task.snapshot)
    output_dtype = get_output_dtype(task.snapshot)
    return bind_prediction_arguments(
        _predict_rows, output_dtype, state, convert_rows_for_kernel(task.rows)
    )


KERNEL = Kernel("general", _prepare_general_prediction_kernel)


@jit_entry_point
@loop_over_parameter_sets
@jit_helper
def _predict_rows(
    state: ForwardState, rows: Rows, parameters: Floats, predictions: Predictions
) -> int:
    for row in range(len(predictions.outputs)):
        overflow_node = run_forward_pass(state, parameters, rows, row)
        if overflow_node != NO_OVERFLOW:
            return overflow_node
        _store_prediction(state, predictions, row)
    return NO_OVERFLOW


@jit_helper
def run_forward_pass(state: ForwardState, parameters: Floats, rows: Rows, row: int) -> int:
    """Propagate one row to the outputs. Return the node that overflowed, or `NO_OVERFLOW`."""
    graph = state.graph
    values, columns = get_row(rows, row)
    has_implicit_zeros = len(values) < len(graph.inputs)
    for column in range(len(graph.inputs)):
        state.values[graph.inputs[column]] = 0.0 if has_implicit_zeros else values[column]
    for index in range(len(columns)):
        state.values[graph.inputs[columns[index]]] = values[index]
    for node in graph.topological_order:
        potential, magnitude, all_integers, is_vetoed = _sum_weighted_inputs(
            state, parameters, node
        )
        threshold = parameters[len(graph.source) + node]
        window = graph.window[node]
        band = compute_tie_band(magnitude * window, all_integers, threshold)
        z = compute_net_input(potential * window, threshold, band)
        if math.isnan(z):
            return int(node)
        state.z[node] = z
        state.band[node] = band
        state.is_vetoed[node] = is_vetoed
        activation = state.activations[node]
        state.values[node] = activation.lowest if is_vetoed else compute_output(activation, z)
    return NO_OVERFLOW


@jit_helper
def _sum_weighted_inputs(
    state: ForwardState, parameters: Floats, node: int
) -> tuple[float, float, bool, bool]:
    """Return the potential, the terms' magnitude, whether all are integers, and whether vetoed."""
    graph = state.graph
    start, stop = graph.indptr[node], graph.indptr[node + 1]
    if graph.is_vectorizable[node]:
        weights = parameters[start:stop]
        values = state.values[graph.source[start] : graph.source[stop - 1] + 1]
        potential, magnitude = compute_simd_weighted_sum(weights, values)
        # A fractional magnitude rules out integer terms, which usually saves the second pass.
        all_integers = get_fractional_part(magnitude) == 0 and are_terms_integers(weights, values)
        return potential, magnitude, all_integers, False
    potential = 0.0
    magnitude = 0.0
    fraction_sum = 0.0
    is_vetoed = False
    for synapse in range(start, stop):
        source = graph.source[synapse]
        value = state.values[source]
        term = parameters[synapse] * value
        potential += term
        magnitude += abs(term)
        fraction_sum += get_fractional_part(term)
        is_vetoed |= graph.veto[synapse] and value > state.activations[source].midpoint
    return potential, magnitude, fraction_sum == 0, is_vetoed


@jit_helper
def _store_prediction(state: ForwardState, predictions: Predictions, row: int) -> None:
    for column, node in enumerate(state.graph.outputs):
        predictions.outputs[row, column] = state.values[node]
        state.output_band[column] = state.band[node]
        state.output_z[column] = -math.inf if state.is_vetoed[node] else state.z[node]
        if len(predictions.z):
            predictions.z[row, column] = state.output_z[column]
    if len(predictions.winner):
        predictions.winner[row] = find_argmax_with_tolerance(state.output_z, state.output_band)
