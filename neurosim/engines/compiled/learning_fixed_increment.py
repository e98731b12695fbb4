"""The perceptron and margin rules in one dense layer, on dense rows, one neuron at a time.

These rules do nothing on the correct side of the margin, and add a fixed increment on the other.
So an estimate of z decides nearly every row, and only the remaining rows need the rule itself.

Each neuron in turn learns from a block of rows. That keeps the block and one neuron's weights in
the cache, and makes the innermost loop short.
"""

import math
from functools import partial
from typing import NamedTuple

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
    estimate_potential,
)
from neurosim.engines.compiled.formula_records import compute_rule_error
from neurosim.engines.compiled.jit import jit_helper, to_signed, to_unsigned
from neurosim.engines.compiled.kernel import OVERFLOW, Kernel, LearningTask, RunEpochs
from neurosim.engines.compiled.learning_shared import (
    TrainingArrays,
    get_training_arrays,
    make_epoch_loop,
)
from neurosim.engines.compiled.learning_single_layer import (
    has_nonzero_correction,
    supports_single_layer_kernel,
    update_neuron_parameters,
)
from neurosim.engines.compiled.row_arrays import (
    MAX_CACHED_VALUES,
    compute_simd_weighted_sum,
    get_row,
    prefetch_row,
)
from neurosim.engines.problem import ROWS_PRESENTED, RunningSums
from neurosim.model.arithmetic import compute_max_tie_band
from neurosim.model.rules import Attempt, MarginRule, PerceptronRule

_BLOCK_VALUES = 4096  # a block of this size fits in the L1 cache


class FixedIncrementState(NamedTuple):
    layer: DenseLayer
    estimate: Float32Estimate | None  # None if z is estimated in float64
    keeps_rows: bool  # whether `estimate` has a slot for every row, and not only for one block
    is_updated: Booleans  # for each row of a block


def supports_fixed_increment_kernel(task: LearningTask) -> bool:
    snapshot, problem = task.snapshot, task.problem
    return (
        type(problem.rules[0]) in (PerceptronRule, MarginRule)  # a subclass may override `error`
        and not is_sparse(problem.rows)
        and snapshot.cache_by_structure(is_single_threshold_layer)
        and supports_single_layer_kernel(task)
    )


def _prepare_fixed_increment_kernel(
    task: LearningTask, uses_float32: bool = False, keeps_rows: bool = False
) -> RunEpochs | None:
    if not supports_fixed_increment_kernel(task):
        return None
    layer = make_single_dense_layer(task.snapshot)
    block_size = min(max(_BLOCK_VALUES // layer.input_count, 8), 128)
    estimate = None
    if uses_float32:
        slot_count = task.problem.row_count if keeps_rows else block_size
        estimate = allocate_float32_buffers(len(layer.z), layer.input_count, slot_count)
    state = FixedIncrementState(layer, estimate, keeps_rows, np.zeros(block_size, bool))
    return partial(_run_epochs, state, get_training_arrays(task))


FLOAT64_KERNEL = Kernel("fixed_increment", _prepare_fixed_increment_kernel)
FLOAT32_BLOCK_KERNEL = Kernel(
    "fixed_increment_float32_block", partial(_prepare_fixed_increment_kernel, uses_float32=True)
)
FLOAT32_COPY_KERNEL = Kernel(
    "fixed_increment_float32_copy",
    partial(_prepare_fixed_increment_kernel, uses_float32=True, keeps_rows=True),
)


@jit_helper
def _compute_rate_times_error(
    layer: DenseLayer, arrays: TrainingArrays, neuron: int, side: float, z: float, band: float
) -> float:
    """Return rate × error. The slope is a constant, so that no other activation is compiled."""
    activation = layer.activations[neuron]
    target = compute_threshold_output(activation, side)
    output = compute_threshold_output(activation, z)
    attempt = Attempt(target, side, output, z, band, activation, 1.0)
    error = compute_rule_error(arrays.rule_records[neuron], attempt)
    return float(arrays.learning_rates[layer.input_count + neuron] * error)


@jit_helper
def compute_fixed_increment(layer: DenseLayer, arrays: TrainingArrays, neuron: int) -> float:
    """Return the step size for a neuron that should have fired and was far below its threshold."""
    return _compute_rate_times_error(layer, arrays, neuron, 1.0, -1.0, 0.0)


@jit_helper
def compute_exact_step_size(
    layer: DenseLayer, arrays: TrainingArrays, parameters: Floats, row: int, neuron: int
) -> float:
    """Return the step size from the exact z and the rule itself, or NaN after an overflow."""
    z = compute_and_store_exact_net_input(layer, parameters, get_row(arrays.rows, row), neuron)
    if math.isnan(z):
        return z
    side = 2.0 * arrays.target_bits[row, neuron] - 1
    return _compute_rate_times_error(layer, arrays, neuron, side, z, layer.band[neuron])


@jit_helper
def _learn_rows(
    state: FixedIncrementState,
    arrays: TrainingArrays,
    parameters: Floats,
    sums: RunningSums,
    row_indices: Integers,
    flush_batch: bool,
) -> int:
    # `estimate` is a separate argument below, because numba prunes the branches on an argument
    # that is None, but not those on a field.
    block_size = len(state.is_updated)
    update_count = 0
    for start in range(0, len(row_indices), block_size):
        remaining = row_indices[start:]
        row_count = min(len(remaining), block_size)
        block = remaining[:row_count]
        _copy_block_to_float32(state.estimate, state, arrays.rows, parameters, block, start == 0)
        for neuron in range(len(state.layer.z)):
            if not _train_neuron_on_block(
                state.estimate, state, arrays, parameters, sums, remaining, neuron
            ):
                return OVERFLOW
        for index in range(row_count):
            update_count += state.is_updated[index]
            state.is_updated[index] = False
        sums.counts[ROWS_PRESENTED] += row_count
    return update_count


_run_epochs = make_epoch_loop(_learn_rows)


@jit_helper
def _copy_block_to_float32(
    estimate: Float32Estimate | None,
    state: FixedIncrementState,
    rows: Array,
    parameters: Floats,
    row_indices: Integers,
    is_first_block: bool,
) -> None:
    if estimate is not None:
        if is_first_block:
            for neuron in range(len(state.layer.z)):
                copy_weights_to_float32(estimate, parameters, state.layer.input_count, neuron)
        for index, row in enumerate(row_indices):
            if not (state.keeps_rows and estimate.row_norms[row]):
                copy_row_to_float32(estimate, row if state.keeps_rows else index, rows[row])


@jit_helper
def _train_neuron_on_block(
    estimate: Float32Estimate | None,
    state: FixedIncrementState,
    arrays: TrainingArrays,
    parameters: Floats,
    sums: RunningSums,
    row_indices: Integers,
    neuron: int,
) -> bool:
    """Train `neuron` on the first block of `row_indices`. Return False after an overflow."""
    layer = state.layer
    neuron_count = len(layer.z)
    block_size = len(state.is_updated)
    column = to_unsigned(neuron)
    weights = parameters[neuron * layer.input_count :]
    threshold_index = layer.threshold_offset + neuron
    threshold = parameters[threshold_index]
    margin = arrays.rule_records[0].margin
    increment = compute_fixed_increment(layer, arrays, neuron)
    later_row_count = max(len(row_indices) - block_size, 0)
    prefetch_count = to_unsigned(later_row_count if arrays.rows.size > MAX_CACHED_VALUES else 0)
    for index in range(to_unsigned(min(len(row_indices), block_size))):
        if index < prefetch_count:
            # Each neuron prefetches its part of the next block, so that loads overlap the sums.
            later_row = row_indices[index + to_unsigned(block_size)]
            if estimate is not None and state.keeps_rows:
                prefetch_row(estimate.rows, later_row, neuron, neuron_count)
            else:
                prefetch_row(arrays.rows, later_row, neuron, neuron_count)
            prefetch_row(arrays.target_bits, later_row, neuron, neuron_count)
        row = to_unsigned(row_indices[index])
        if estimate is None:
            potential, magnitude = compute_simd_weighted_sum(weights, arrays.rows[row])
            error_bound = compute_max_tie_band(magnitude, threshold)
        else:
            slot = row if state.keeps_rows else index
            potential = estimate_potential(estimate, slot, column)
            error_bound = compute_float32_error_bound(estimate, slot, column, threshold)
        side = 2.0 * arrays.target_bits[row, column] - 1
        distance = side * (potential - threshold) - margin
        if distance > error_bound:  # certainly correct
            continue
        step_size = side * increment
        if not distance < -error_bound:  # ambiguous, or NaN
            step_size = compute_exact_step_size(layer, arrays, parameters, to_signed(row), neuron)
            if math.isnan(step_size):
                return False
        values = get_row(arrays.rows, to_signed(row))
        sample_count = sums.counts[ROWS_PRESENTED] + to_signed(index)
        if has_nonzero_correction(layer, arrays, values, neuron, step_size):
            state.is_updated[index] = True
            update_neuron_parameters(
                layer, arrays, parameters, sums, values, neuron, step_size, sample_count
            )
            threshold = parameters[threshold_index]
            if estimate is not None:
                copy_weights_to_float32(estimate, parameters, layer.input_count, neuron)
    return True
