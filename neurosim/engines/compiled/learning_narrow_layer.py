"""The fixed-increment rules on short rows, with one neuron of a group in each SIMD lane.

One neuron's short sum does not fill a vector, and each of its mistakes is a mispredicted branch.
Here a group of neurons shares both the sum and the branch.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from neurosim.arrays import Array, Floats, Integers
from neurosim.engines.compiled.dense_layers import DenseLayer, make_single_dense_layer
from neurosim.engines.compiled.jit import jit_helper, to_unsigned
from neurosim.engines.compiled.kernel import OVERFLOW, Kernel, LearningTask, RunEpochs
from neurosim.engines.compiled.learning_fixed_increment import (
    compute_exact_step_size,
    compute_fixed_increment,
    supports_fixed_increment_kernel,
)
from neurosim.engines.compiled.learning_shared import (
    TrainingArrays,
    get_training_arrays,
    make_epoch_loop,
    update_parameters_simd,
)
from neurosim.engines.compiled.row_arrays import MAX_CACHED_VALUES, prefetch_row
from neurosim.engines.compiled.simd import (
    LANE_COUNT,
    Vector,
    allocate_aligned_matrix,
    load_simd_vector,
    make_zero_simd_vector,
    pack_bitmask,
    select_lanes,
    store_simd_vector,
)
from neurosim.engines.problem import ROWS_PRESENTED, RunningSums
from neurosim.model.arithmetic import compute_max_tie_band

_PREFETCH_DISTANCE = 16  # in rows

# The directions of a copy.
_TO_LANES = True
_FROM_LANES = False


class NarrowLayerState(NamedTuple):
    """The row of a group holds a vector of weights for each input, then a vector of thresholds."""

    layer: DenseLayer
    increments: Floats
    target_bits: Array  # padded at the end, because masked loads are slow on many processors
    group_parameters: Floats
    group_averaging_sum: Floats
    step_buffer: Floats  # one vector


def _prepare_narrow_layer_learning_kernel(task: LearningTask) -> RunEpochs | None:
    snapshot = task.snapshot
    if not (
        snapshot.learn_threshold[snapshot.outputs].all() and supports_fixed_increment_kernel(task)
    ):
        return None
    layer = make_single_dense_layer(snapshot)
    arrays = get_training_arrays(task)
    group_count = math.ceil(len(snapshot.outputs) / LANE_COUNT)
    buffer = allocate_aligned_matrix(
        2 * group_count, (layer.input_count + 1) * LANE_COUNT, np.float64
    )
    padded_bits = np.append(arrays.target_bits, np.zeros(LANE_COUNT, np.int8))
    state = NarrowLayerState(
        layer=layer,
        increments=np.zeros(group_count * LANE_COUNT),
        target_bits=padded_bits[:-LANE_COUNT].reshape(arrays.target_bits.shape),
        group_parameters=buffer[:group_count],
        group_averaging_sum=buffer[group_count:],
        step_buffer=np.zeros(LANE_COUNT),
    )
    return partial(_run_epochs, state, arrays)


KERNEL = Kernel("narrow_layer", _prepare_narrow_layer_learning_kernel)


@jit_helper
def _learn_rows(
    state: NarrowLayerState,
    arrays: TrainingArrays,
    parameters: Floats,
    sums: RunningSums,
    row_indices: Integers,
    flush_batch: bool,
) -> int:
    for neuron in range(len(state.layer.z)):
        state.increments[neuron] = compute_fixed_increment(state.layer, arrays, neuron)
    _copy_layer_to_or_from_simd_lanes(state, parameters, sums, _TO_LANES)
    should_prefetch = arrays.rows.size > MAX_CACHED_VALUES
    prefetch_count = len(row_indices) - _PREFETCH_DISTANCE if should_prefetch else 0
    update_count = 0
    for index in range(len(row_indices)):
        if index < prefetch_count:
            later_row = row_indices[to_unsigned(index + _PREFETCH_DISTANCE)]
            prefetch_row(arrays.rows, later_row)
            prefetch_row(state.target_bits, later_row)
        sample_count = sums.counts[ROWS_PRESENTED] + index
        is_updated = False
        for group in range(len(state.group_parameters)):
            updated_lanes = _train_neuron_group_on_row(
                state, arrays, parameters, sums, row_indices[index], group, sample_count
            )
            if updated_lanes == OVERFLOW:
                return OVERFLOW
            is_updated |= updated_lanes > 0
        update_count += is_updated
    _copy_layer_to_or_from_simd_lanes(state, parameters, sums, _FROM_LANES)
    sums.counts[ROWS_PRESENTED] += len(row_indices)
    return update_count


_run_epochs = make_epoch_loop(_learn_rows)


@jit_helper
def _train_neuron_group_on_row(
    state: NarrowLayerState,
    arrays: TrainingArrays,
    parameters: Floats,
    sums: RunningSums,
    row: int,
    group: int,
    sample_count: int,
) -> int:
    """Train one group on one row. Return a bitmask of the updated lanes, or `OVERFLOW`."""
    layer = state.layer
    values = arrays.rows[to_unsigned(row)]
    group_parameters = state.group_parameters[to_unsigned(group)]
    first_neuron = group * LANE_COUNT
    neuron_count = min(len(layer.z) - first_neuron, LANE_COUNT)
    potential = make_zero_simd_vector()
    magnitude = make_zero_simd_vector()
    for column in range(len(values)):
        weights = load_simd_vector(group_parameters, column * LANE_COUNT, LANE_COUNT)
        terms = weights * np.float64(values[column])
        potential = potential + terms
        magnitude = magnitude + abs(terms)
    threshold = load_simd_vector(group_parameters, len(values) * LANE_COUNT, LANE_COUNT)
    side = (
        2.0 * load_simd_vector(state.target_bits[to_unsigned(row)], first_neuron, LANE_COUNT) - 1.0
    )
    distance = side * (potential - threshold) - arrays.rule_records[0].margin
    increments = load_simd_vector(state.increments, first_neuron, LANE_COUNT)
    steps = select_lanes(distance < 0.0, side * increments, 0.0)
    certain_lanes = pack_bitmask(compute_max_tie_band(magnitude, threshold) < abs(distance))
    ambiguous_lanes = ((1 << neuron_count) - 1) & ~certain_lanes
    if ambiguous_lanes:  # these neurons are near a tie, so the rule itself decides
        store_simd_vector(state.step_buffer, 0, LANE_COUNT, steps)
        for lane in range(neuron_count):
            if ambiguous_lanes >> lane & 1:
                neuron = first_neuron + lane
                _copy_neuron_to_or_from_simd_lane(
                    layer, state.group_parameters, parameters, neuron, _FROM_LANES
                )
                step_size = compute_exact_step_size(layer, arrays, parameters, row, neuron)
                if math.isnan(step_size):
                    return OVERFLOW
                state.step_buffer[lane] = step_size
        steps = load_simd_vector(state.step_buffer, 0, LANE_COUNT)
    updated_lanes = pack_bitmask(abs(steps) > 0.0)
    if updated_lanes:
        is_averaging = len(sums.averaging_sum) > 0
        averaging_sum = state.group_averaging_sum[group] if is_averaging else sums.averaging_sum
        _update_neuron_group_parameters(
            group_parameters, averaging_sum, values, steps, sample_count
        )
    return updated_lanes


@jit_helper
def _update_neuron_group_parameters(
    parameters: Floats, averaging_sum: Floats, values: Array, steps: Vector, sample_count: int
) -> None:
    for column in range(len(values)):
        weight_steps = steps * np.float64(values[column])
        update_parameters_simd(
            parameters, averaging_sum, column * LANE_COUNT, LANE_COUNT, weight_steps, sample_count
        )
    threshold_offset = len(values) * LANE_COUNT
    update_parameters_simd(
        parameters, averaging_sum, threshold_offset, LANE_COUNT, 0.0 - steps, sample_count
    )


@jit_helper
def _copy_layer_to_or_from_simd_lanes(
    state: NarrowLayerState, parameters: Floats, sums: RunningSums, to_lanes: bool
) -> None:
    layer = state.layer
    for neuron in range(len(layer.z)):
        _copy_neuron_to_or_from_simd_lane(
            layer, state.group_parameters, parameters, neuron, to_lanes
        )
        if len(sums.averaging_sum):
            _copy_neuron_to_or_from_simd_lane(
                layer, state.group_averaging_sum, sums.averaging_sum, neuron, to_lanes
            )


@jit_helper
def _copy_neuron_to_or_from_simd_lane(
    layer: DenseLayer, groups: Floats, parameters: Floats, neuron: int, to_lanes: bool
) -> None:
    """Copy one neuron's values from `parameters` to its lane in `groups`, or back."""
    group = groups[neuron // LANE_COUNT]
    lane = neuron % LANE_COUNT
    for column in range(layer.input_count + 1):
        if column < layer.input_count:
            index = neuron * layer.input_count + column
        else:
            index = layer.threshold_offset + neuron
        if to_lanes:
            group[column * LANE_COUNT + lane] = parameters[index]
        else:
            parameters[index] = group[column * LANE_COUNT + lane]
