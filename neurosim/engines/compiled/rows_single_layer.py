"""Rows through one dense layer of threshold neurons.

The exact kernel applies the model's tie rule to every row. The other two first decide the rows that
are far from any tie with a faster pass, and leave only the ambiguous rows to the exact rule.
"""

import math
from collections.abc import Callable

import numpy as np

from neurosim.arrays import Array, Booleans, Floats, Integers, is_sparse
from neurosim.engines.compiled.dense_layers import (
    DenseLayer,
    compute_and_store_exact_net_input,
    compute_threshold_output,
    is_single_threshold_layer,
    make_single_dense_layer,
)
from neurosim.engines.compiled.float32_estimate import (
    Float32Estimate,
    allocate_float32_buffers,
    compute_float32_error_bound,
    copy_row_to_float32,
    copy_weights_to_float32,
)
from neurosim.engines.compiled.jit import jit_entry_point
from neurosim.engines.compiled.kernel import (
    NO_OVERFLOW,
    Feature,
    Kernel,
    PredictRows,
    RowTask,
    bind_prediction_arguments,
    loop_over_parameter_sets,
)
from neurosim.engines.compiled.row_arrays import (
    Rows,
    compute_simd_weighted_sum,
    convert_rows_for_kernel,
    get_row,
)
from neurosim.engines.problem import Predictions
from neurosim.model.arithmetic import compute_max_tie_band, find_argmax_with_tolerance

_BLOCK_VALUES = 2**16  # a block of this size stays in the cache


def _prepare_exact_prediction_kernel(task: RowTask) -> PredictRows | None:
    return _bind_dense_layer_to_kernel(_predict_all_rows_exactly, task)


def _prepare_one_neuron_kernel(task: RowTask) -> PredictRows | None:
    if task.needs_z or is_sparse(task.rows) or len(task.snapshot.outputs) != 1:
        return None
    return _bind_dense_layer_to_kernel(_predict_with_one_neuron, task)


def _prepare_float32_kernel(task: RowTask) -> PredictRows | None:
    if task.needs_z or is_sparse(task.rows):
        return None
    return _bind_dense_layer_to_kernel(_predict_with_float32, task)


def _bind_dense_layer_to_kernel(predict: Callable[..., int], task: RowTask) -> PredictRows | None:
    if not task.snapshot.cache_by_structure(is_single_threshold_layer):
        return None
    layer = make_single_dense_layer(task.snapshot)
    return bind_prediction_arguments(predict, np.int8, layer, convert_rows_for_kernel(task.rows))


EXACT_KERNEL = Kernel("single_layer", _prepare_exact_prediction_kernel)
ONE_NEURON_KERNEL = Kernel("one_neuron", _prepare_one_neuron_kernel)
FLOAT32_KERNEL = Kernel("single_layer_float32", _prepare_float32_kernel, Feature.BLAS)


@loop_over_parameter_sets
def _predict_all_rows_exactly(
    layer: DenseLayer, rows: Rows, parameters: Floats, predictions: Predictions
) -> int:
    row_indices = np.arange(len(predictions.outputs))
    return _predict_selected_rows_exactly(layer, parameters, rows, row_indices, predictions)


@loop_over_parameter_sets
def _predict_with_one_neuron(
    layer: DenseLayer, rows: Array, parameters: Floats, predictions: Predictions
) -> int:
    """One neuron reads each value once, so a float32 copy would cost more than it saves."""
    is_ambiguous = np.ones(len(rows), bool)
    _predict_unambiguous_rows_float64(layer, parameters, rows, predictions.outputs, is_ambiguous)
    return _predict_selected_rows_exactly(
        layer, parameters, rows, np.flatnonzero(is_ambiguous), predictions
    )


@loop_over_parameter_sets
@np.errstate(all="ignore")  # a row that overflows float32 stays ambiguous
def _predict_with_float32(
    layer: DenseLayer, rows: Array, parameters: Floats, predictions: Predictions
) -> int:
    row_count, input_count = rows.shape
    neuron_count = len(layer.z)
    block_size = min(row_count, 64 + _BLOCK_VALUES // (input_count + neuron_count))
    estimate = allocate_float32_buffers(neuron_count, input_count, block_size)
    scratch = np.empty((3, block_size))
    is_ambiguous = np.ones(row_count, bool)
    for start in range(0, row_count, block_size):
        stop = min(start + block_size, row_count)
        _copy_block_to_float32(estimate, layer, parameters, rows, start, stop)
        block_rows = estimate.rows[: stop - start, :input_count]
        potentials = estimate.weights[:, :input_count] @ block_rows.T
        block = slice(start, stop)
        _predict_unambiguous_rows_float32(
            estimate,
            layer,
            parameters,
            potentials,
            scratch,
            predictions.slice_rows(block),
            is_ambiguous[block],
        )
    return _predict_selected_rows_exactly(
        layer, parameters, rows, np.flatnonzero(is_ambiguous), predictions
    )


@jit_entry_point
def _copy_block_to_float32(
    estimate: Float32Estimate,
    layer: DenseLayer,
    parameters: Floats,
    rows: Array,
    start: int,
    stop: int,
) -> None:
    if start == 0:
        for neuron in range(len(layer.z)):
            copy_weights_to_float32(estimate, parameters, layer.input_count, neuron)
    for row in range(start, stop):
        copy_row_to_float32(estimate, row - start, rows[row])


@jit_entry_point
def _predict_unambiguous_rows_float32(
    estimate: Float32Estimate,
    layer: DenseLayer,
    parameters: Floats,
    potentials: Array,  # neurons x rows
    scratch: Floats,
    predictions: Predictions,
    is_ambiguous: Booleans,
) -> None:
    """The inner loops run over rows and have no branches, so that they are vectorized."""
    row_count = len(is_ambiguous)
    winner_lower_bounds = scratch[0]
    # 1 for each neuron that may win, and 2 for each that may tie: only a total of 1 is unambiguous.
    ambiguity_scores = scratch[1]
    winners = scratch[2]
    for row in range(row_count):
        winner_lower_bounds[row] = -math.inf
        ambiguity_scores[row] = 0.0
        winners[row] = 0.0
    for neuron in range(len(layer.z)):
        threshold = parameters[layer.threshold_offset + neuron]
        for row in range(row_count):
            z = potentials[neuron, row] - threshold
            lower_bound = z - compute_float32_error_bound(estimate, row, neuron, threshold)
            winner_lower_bounds[row] = max(lower_bound, winner_lower_bounds[row])
    for neuron in range(len(layer.z)):
        threshold = parameters[layer.threshold_offset + neuron]
        for row in range(row_count):
            z = potentials[neuron, row] - threshold
            error_bound = compute_float32_error_bound(estimate, row, neuron, threshold)
            may_win = z + error_bound >= winner_lower_bounds[row]
            may_tie = not abs(z) > error_bound  # also true for NaN
            winners[row] += neuron * may_win
            ambiguity_scores[row] += may_win + 2 * may_tie
        off_value = int(compute_threshold_output(layer.activations[neuron], -1.0))
        on_value = int(compute_threshold_output(layer.activations[neuron], 1.0))
        for row in range(row_count):
            is_on = potentials[neuron, row] > threshold
            predictions.outputs[row, neuron] = off_value + is_on * (on_value - off_value)
    for row in range(row_count):
        is_ambiguous[row] = ambiguity_scores[row] != 1
        if len(predictions.winner):
            predictions.winner[row] = winners[row]


@jit_entry_point
def _predict_unambiguous_rows_float64(
    layer: DenseLayer, parameters: Floats, rows: Array, outputs: Array, is_ambiguous: Booleans
) -> None:
    threshold = parameters[layer.threshold_offset]
    activation = layer.activations[0]
    for row in range(len(rows)):
        potential, magnitude = compute_simd_weighted_sum(parameters, rows[row])
        z = potential - threshold
        is_ambiguous[row] = not math.inf > abs(z) > compute_max_tie_band(magnitude, threshold)
        outputs[row, 0] = compute_threshold_output(activation, z)


@jit_entry_point
def _predict_selected_rows_exactly(
    layer: DenseLayer,
    parameters: Floats,
    rows: Rows,
    row_indices: Integers,
    predictions: Predictions,
) -> int:
    for row in row_indices:
        values = get_row(rows, row)
        for neuron in range(len(layer.z)):
            z = compute_and_store_exact_net_input(layer, parameters, values, neuron)
            if math.isnan(z):
                return layer.input_count + neuron
            output = compute_threshold_output(layer.activations[neuron], z)
            predictions.outputs[row, neuron] = output
            if len(predictions.z):
                predictions.z[row, neuron] = z
        if len(predictions.winner):
            predictions.winner[row] = find_argmax_with_tolerance(layer.z, layer.band)
    return NO_OVERFLOW
