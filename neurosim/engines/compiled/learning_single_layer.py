"""Learning in one dense layer, by any rule, with an update after each row."""

import math
from functools import partial

from neurosim.arrays import Floats, Integers
from neurosim.engines.compiled.dense_layers import (
    DenseLayer,
    compute_and_store_exact_net_input,
    find_dense_layers,
    make_single_dense_layer,
)
from neurosim.engines.compiled.formula_records import compute_output, compute_slope
from neurosim.engines.compiled.jit import jit_entry_point, jit_helper
from neurosim.engines.compiled.kernel import OVERFLOW, FindErrors, Kernel, LearningTask, RunEpochs
from neurosim.engines.compiled.learning_shared import (
    TrainingArrays,
    compute_output_error,
    get_training_arrays,
    make_epoch_loop,
    update_parameter,
    update_parameter_range,
)
from neurosim.engines.compiled.row_arrays import Row, get_row
from neurosim.engines.problem import ROWS_PRESENTED, RowErrors, RunningSums


def supports_single_layer_kernel(task: LearningTask) -> bool:
    snapshot, problem = task.snapshot, task.problem
    is_single_layer = len(snapshot.cache_by_structure(find_dense_layers)) == 1
    return is_single_layer and bool(snapshot.plastic.all()) and not problem.accumulates_corrections


def _prepare_single_layer_learning_kernel(task: LearningTask) -> RunEpochs | None:
    if not supports_single_layer_kernel(task):
        return None
    return partial(_run_epochs, make_single_dense_layer(task.snapshot), get_training_arrays(task))


def _prepare_error_flagging_kernel(task: LearningTask) -> FindErrors | None:
    if not supports_single_layer_kernel(task):
        return None
    return partial(
        _flag_rows_with_errors, make_single_dense_layer(task.snapshot), get_training_arrays(task)
    )


KERNEL = Kernel("single_layer", _prepare_single_layer_learning_kernel)
ERROR_KERNEL = Kernel("single_layer", _prepare_error_flagging_kernel)


@jit_helper
def _learn_rows(
    layer: DenseLayer,
    arrays: TrainingArrays,
    parameters: Floats,
    sums: RunningSums,
    row_indices: Integers,
    flush_batch: bool,
) -> int:
    update_count = 0
    for row in row_indices:
        values = get_row(arrays.rows, row)
        sample_count = sums.counts[ROWS_PRESENTED]
        is_updated = False
        for neuron in range(len(layer.z)):
            learning_rate = arrays.learning_rates[layer.input_count + neuron]
            step_size = learning_rate * _compute_neuron_error(
                layer, arrays, parameters, row, neuron
            )
            if math.isnan(step_size):
                return OVERFLOW
            if has_nonzero_correction(layer, arrays, values, neuron, step_size):
                is_updated = True
                update_neuron_parameters(
                    layer, arrays, parameters, sums, values, neuron, step_size, sample_count
                )
        update_count += is_updated
        sums.counts[ROWS_PRESENTED] += 1
    return update_count


_run_epochs = make_epoch_loop(_learn_rows)


@jit_entry_point
def _flag_rows_with_errors(
    layer: DenseLayer,
    arrays: TrainingArrays,
    parameters: Floats,
    errors: RowErrors,
    start: int,
    stop: int,
) -> int:
    for row in range(start, stop):
        values = get_row(arrays.rows, row)
        for neuron in range(len(layer.z)):
            error = _compute_neuron_error(layer, arrays, parameters, row, neuron)
            if math.isnan(error):
                return OVERFLOW
            errors.has_error[row] |= error != 0
            if arrays.rule_records[neuron].comes_to_rest:
                step_size = arrays.learning_rates[layer.input_count + neuron] * error
                errors.would_update[row] |= has_nonzero_correction(
                    layer, arrays, values, neuron, step_size
                )
    return 0


@jit_helper
def _compute_neuron_error(
    layer: DenseLayer, arrays: TrainingArrays, parameters: Floats, row: int, neuron: int
) -> float:
    """Return the rule's error, or NaN after an overflow."""
    activation = layer.activations[neuron]
    z = compute_and_store_exact_net_input(layer, parameters, get_row(arrays.rows, row), neuron)
    if math.isnan(z):
        return z
    output = compute_output(activation, z)
    band = layer.band[neuron]
    slope = compute_slope(activation, z)
    return compute_output_error(arrays, row, neuron, activation, output, z, band, slope)


@jit_helper
def has_nonzero_correction(
    layer: DenseLayer, arrays: TrainingArrays, row: Row, neuron: int, step_size: float
) -> bool:
    """Return whether any parameter of `neuron` has a nonzero correction."""
    if step_size == 0 or arrays.learn_threshold[layer.input_count + neuron]:
        return step_size != 0
    for value in row[0]:  # noqa: SIM110, because numba has no generator expressions
        if step_size * value != 0:
            return True
    return False


@jit_helper
def update_neuron_parameters(
    layer: DenseLayer,
    arrays: TrainingArrays,
    parameters: Floats,
    sums: RunningSums,
    row: Row,
    neuron: int,
    step_size: float,
    sample_count: int,
) -> None:
    values, columns = row
    averaging_sum = sums.averaging_sum
    start = neuron * layer.input_count
    if len(columns):
        for index in range(len(columns)):
            step = step_size * values[index]
            update_parameter(parameters, averaging_sum, start + columns[index], step, sample_count)
    else:
        update_parameter_range(parameters, averaging_sum, start, values, step_size, sample_count)
    if arrays.learn_threshold[layer.input_count + neuron]:
        threshold_index = layer.threshold_offset + neuron
        update_parameter(parameters, averaging_sum, threshold_index, -step_size, sample_count)
