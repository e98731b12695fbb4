"""Learning on any loop-free network, by any rule, with or without batches."""

from functools import partial
from typing import NamedTuple

import numpy as np

from neurosim.arrays import Booleans, Floats, Integers
from neurosim.engines.compiled.formula_records import compute_slope
from neurosim.engines.compiled.jit import jit_entry_point, jit_helper
from neurosim.engines.compiled.kernel import (
    NO_OVERFLOW,
    OVERFLOW,
    FindErrors,
    Kernel,
    LearningTask,
    RunEpochs,
)
from neurosim.engines.compiled.learning_shared import (
    TrainingArrays,
    apply_batch_corrections,
    compute_output_error,
    count_row_and_apply_full_batch,
    get_training_arrays,
    make_epoch_loop,
    update_parameter,
    update_parameter_range,
)
from neurosim.engines.compiled.rows_general import (
    ForwardState,
    allocate_forward_state,
    run_forward_pass,
)
from neurosim.engines.problem import ROWS_PENDING, ROWS_PRESENTED, RowErrors, RunningSums


class BackwardState(NamedTuple):
    """Each node's error for the last row."""

    forward: ForwardState
    node_errors: Floats
    downstream_errors: Floats  # the weighted sum of the errors of the neurons that it feeds
    has_trained_source: Booleans


def _allocate_backward_state(task: LearningTask) -> BackwardState:
    snapshot, problem = task.snapshot, task.problem
    node_count = len(snapshot.names)
    is_trained = np.zeros(node_count, bool)
    is_trained[problem.trained_nodes] = True
    has_trained_source = np.zeros(node_count, bool)
    has_trained_source[snapshot.target[is_trained[snapshot.source]]] = True
    return BackwardState(
        forward=allocate_forward_state(snapshot),
        node_errors=np.zeros(node_count),
        downstream_errors=np.zeros(node_count),
        has_trained_source=has_trained_source,
    )


def _prepare_general_learning_kernel(task: LearningTask) -> RunEpochs:
    return partial(_run_epochs, _allocate_backward_state(task), get_training_arrays(task))


def _prepare_error_flagging_kernel(task: LearningTask) -> FindErrors:
    return partial(
        _flag_rows_with_errors, _allocate_backward_state(task), get_training_arrays(task)
    )


KERNEL = Kernel("general", _prepare_general_learning_kernel)
ERROR_KERNEL = Kernel("general", _prepare_error_flagging_kernel)


@jit_helper
def _learn_rows(
    state: BackwardState,
    arrays: TrainingArrays,
    parameters: Floats,
    sums: RunningSums,
    row_indices: Integers,
    flush_batch: bool,
) -> int:
    update_count = 0
    for row in row_indices:
        if run_forward_pass(state.forward, parameters, arrays.rows, row) != NO_OVERFLOW:
            return OVERFLOW
        _compute_output_errors(state, arrays, row)
        if arrays.rule_records[0].passes_back:
            _backpropagate_errors(state, arrays, parameters)
        is_updated = False
        for node in arrays.trained_neurons:
            if _has_nonzero_correction(state, arrays, node):
                is_updated = True
                _update_neuron_parameters(state, arrays, parameters, sums, node)
        update_count += is_updated
        count_row_and_apply_full_batch(arrays, parameters, sums)
    if flush_batch and sums.counts[ROWS_PENDING]:
        apply_batch_corrections(arrays, parameters, sums, sums.counts[ROWS_PRESENTED] - 1)
    return update_count


_run_epochs = make_epoch_loop(_learn_rows)


@jit_entry_point
def _flag_rows_with_errors(
    state: BackwardState,
    arrays: TrainingArrays,
    parameters: Floats,
    errors: RowErrors,
    start: int,
    stop: int,
) -> int:
    for row in range(start, stop):
        if run_forward_pass(state.forward, parameters, arrays.rows, row) != NO_OVERFLOW:
            return OVERFLOW
        _compute_output_errors(state, arrays, row)
        for column, node in enumerate(state.forward.graph.outputs):
            errors.has_error[row] |= state.node_errors[node] != 0
            if arrays.rule_records[column].comes_to_rest:
                errors.would_update[row] |= _has_nonzero_correction(state, arrays, node)
    return 0


@jit_helper
def _compute_output_errors(state: BackwardState, arrays: TrainingArrays, row: int) -> None:
    """Set the errors of the outputs, and reset those of the other neurons."""
    forward = state.forward
    for node in arrays.trained_neurons:
        state.node_errors[node] = 0.0
        state.downstream_errors[node] = 0.0
    for column, node in enumerate(forward.graph.outputs):
        activation = forward.activations[node]
        z = forward.z[node]
        slope = compute_slope(activation, z)
        if not forward.is_vetoed[node]:
            state.node_errors[node] = compute_output_error(
                arrays, row, column, activation, forward.values[node], z, forward.band[node], slope
            )


@jit_helper
def _backpropagate_errors(state: BackwardState, arrays: TrainingArrays, parameters: Floats) -> None:
    forward = state.forward
    graph = forward.graph
    for node in arrays.trained_neurons[::-1]:
        if state.downstream_errors[node] and not forward.is_vetoed[node]:
            slope = compute_slope(forward.activations[node], forward.z[node])
            state.node_errors[node] += slope * state.downstream_errors[node]
        if not state.has_trained_source[node]:
            continue
        start, stop = graph.indptr[node], graph.indptr[node + 1]
        error = state.node_errors[node]
        if graph.is_vectorizable[node]:  # without the indirect index, the loop is vectorized
            weights = parameters[start:stop]
            source_errors = state.downstream_errors[graph.source[start] :]
            for index in range(len(weights)):
                source_errors[index] += weights[index] * error
        else:
            for synapse in range(start, stop):
                state.downstream_errors[graph.source[synapse]] += parameters[synapse] * error


@jit_helper
def _has_nonzero_correction(state: BackwardState, arrays: TrainingArrays, node: int) -> bool:
    """Return whether any parameter of `node` has a nonzero correction."""
    graph = state.forward.graph
    values = state.forward.values
    step_size = arrays.learning_rates[node] * state.node_errors[node]
    if step_size == 0 or arrays.learn_threshold[node]:
        return bool(step_size != 0)
    for synapse in range(graph.indptr[node], graph.indptr[node + 1]):
        if graph.is_trainable[synapse] and step_size * values[graph.source[synapse]] != 0:
            return True
    return False


@jit_helper
def _update_neuron_parameters(
    state: BackwardState, arrays: TrainingArrays, parameters: Floats, sums: RunningSums, node: int
) -> None:
    """Add the corrections to the neuron's parameters or, in a batch, to the pending sums."""
    graph = state.forward.graph
    values = state.forward.values
    step_size = arrays.learning_rates[node] * state.node_errors[node]
    start, stop = graph.indptr[node], graph.indptr[node + 1]
    sample_count = sums.counts[ROWS_PRESENTED]
    is_batched = len(sums.batch_sum) > 0
    destination = sums.batch_sum if is_batched else parameters
    averaging_sum = sums.averaging_sum[:0] if is_batched else sums.averaging_sum
    if graph.is_vectorizable[node]:
        inputs = values[graph.source[start] : graph.source[stop - 1] + 1]
        update_parameter_range(destination, averaging_sum, start, inputs, step_size, sample_count)
    else:
        for synapse in range(start, stop):
            if graph.is_trainable[synapse]:
                step = step_size * values[graph.source[synapse]]
                update_parameter(destination, averaging_sum, synapse, step, sample_count)
    if arrays.learn_threshold[node]:
        threshold_index = len(graph.source) + node
        update_parameter(destination, averaging_sum, threshold_index, -step_size, sample_count)
