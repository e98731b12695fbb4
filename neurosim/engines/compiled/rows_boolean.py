"""Boolean rows through threshold gates, one gate at a time for a block of rows.

A node's value is a byte, with all bits set for on and none for off. So `weight & value` is its
term, and one vector instruction handles 32 rows.
"""

from typing import NamedTuple

import numpy as np

from neurosim.arrays import Array, Booleans, Floats, Integers, is_sparse, is_ternary
from neurosim.engines.compiled.jit import jit_entry_point, jit_helper
from neurosim.engines.compiled.kernel import (
    NO_OVERFLOW,
    Kernel,
    PredictRows,
    RowTask,
    bind_prediction_arguments,
    loop_over_parameter_sets,
)
from neurosim.engines.compiled.quantization import quantize_network
from neurosim.engines.compiled.row_arrays import make_read_only_array
from neurosim.engines.compiled.simd import CACHE_LINE_BYTES, allocate_aligned_matrix
from neurosim.engines.problem import Predictions
from neurosim.model.snapshot import Snapshot

BLOCK_SIZE = 1024  # in rows


class GateProgram(NamedTuple):
    """The gates in topological order. Value slots are reused, so that they stay in the cache."""

    indptr: Integers  # each gate's range of synapses
    source_slots: Integers
    weights: Array
    biases: Array  # a gate fires if its bias plus its weighted sum is at least 0
    result_slots: Integers
    output_slots: Integers
    output_off_values: Array
    slot_count: int  # the last slot is scratch space


def _prepare_boolean_prediction_kernel(task: RowTask) -> PredictRows | None:
    snapshot, rows = task.snapshot, task.rows
    if not task.outputs_only or is_sparse(rows) or not rows.size:
        return None
    # The first few rows reject nearly all other data, and cheaply.
    if (
        not is_ternary(rows[:8].astype(float))
        or snapshot.cache_by_parameters(quantize_network) is None
    ):
        return None
    off_value = -1 if rows.min() < 0 else 0
    inputs = _convert_to_booleans(rows, off_value)
    if inputs is None:
        return None
    program = snapshot.cache_by_parameters(
        _build_bipolar_gate_program if off_value else _build_gate_program
    )
    return bind_prediction_arguments(
        _predict_rows, np.int8, program, make_read_only_array(inputs, bool)
    )


KERNEL = Kernel("boolean", _prepare_boolean_prediction_kernel)


def _convert_to_booleans(rows: Array, off_value: int) -> Booleans | None:
    """Return `rows == 1`, or None if any value is neither 1 nor `off_value`."""
    if rows.itemsize == 1 and off_value == 0 and rows.max() <= 1:
        return np.ascontiguousarray(rows).view(bool)  # with no copy
    is_on = np.ascontiguousarray(rows == 1)
    is_boolean = np.count_nonzero(is_on) + np.count_nonzero(rows == off_value) == rows.size
    return is_on if is_boolean else None


def _build_bipolar_gate_program(snapshot: Snapshot) -> GateProgram:
    return _build_gate_program(snapshot, input_off_value=-1)


def _build_gate_program(snapshot: Snapshot, input_off_value: int = 0) -> GateProgram:
    quantized = snapshot.cache_by_parameters(quantize_network)
    assert quantized is not None
    node_count = len(snapshot.names)
    target = snapshot.target

    def sum_by_target(terms: Integers) -> Integers:
        return np.bincount(target, terms, node_count).astype(np.int64)

    neuron_off_values = [int(activation.off) for activation in snapshot.activation]
    off_values = np.where(snapshot.is_neuron, neuron_off_values, input_off_value)
    # A source whose off value is -1 contributes -weight always, and 2 * weight when it is on.
    weights = quantized.weight * snapshot.window[target]
    biases = sum_by_target(weights * off_values[snapshot.source]) - quantized.threshold
    weights *= 1 - off_values[snapshot.source]
    max_sums = biases + sum_by_target(weights.clip(min=0))
    # A veto is a negative weight that outweighs all the others.
    weights[snapshot.veto] = -1 - max_sums.clip(min=0)[target[snapshot.veto]]
    min_sums = biases + sum_by_target(weights.clip(max=0))
    # Partial sums may wrap around, provided that the final sum fits.
    dtype = _find_narrowest_dtype(max(max_sums.max(initial=0), -min_sums.min(initial=0)))

    gates = snapshot.topological_order
    gate_indices = np.zeros(node_count, dtype=np.int64)
    gate_indices[gates] = np.arange(len(gates))
    synapses = np.argsort(gate_indices[target], kind="stable")
    slots = _assign_reusable_buffer_slots(snapshot, gates, gate_indices)
    return GateProgram(
        indptr=np.searchsorted(gate_indices[target][synapses], np.arange(len(gates) + 1)),
        source_slots=slots[snapshot.source[synapses]],
        weights=weights[synapses].astype(dtype),
        biases=biases[gates].astype(dtype),
        result_slots=slots[gates],
        output_slots=slots[snapshot.outputs],
        output_off_values=off_values[snapshot.outputs].astype(np.int8),
        slot_count=int(slots.max()) + 2,
    )


def _find_narrowest_dtype(max_magnitude: int) -> type[np.signedinteger]:
    dtypes = np.int8, np.int16, np.int32, np.int64
    return next(dtype for dtype in dtypes if max_magnitude <= np.iinfo(dtype).max)


def _assign_reusable_buffer_slots(
    snapshot: Snapshot, gates: Integers, gate_indices: Integers
) -> Integers:
    """Return each node's slot. A slot is freed after the last gate that reads it."""
    last_readers = gate_indices.copy()
    np.maximum.at(last_readers, snapshot.source, gate_indices[snapshot.target])
    last_readers[snapshot.outputs] = len(gates)
    nodes_freed_by_gate: list[list[int]] = [[] for _ in range(len(gates) + 1)]
    for node, gate_index in enumerate(last_readers.tolist()):
        nodes_freed_by_gate[gate_index].append(node)
    slots = np.zeros(len(snapshot.names), dtype=np.int64)
    slots[snapshot.inputs] = np.arange(len(snapshot.inputs))
    free_slots = list(reversed(range(len(snapshot.inputs), len(snapshot.names))))
    for gate_index, node in enumerate(gates.tolist()):
        slots[node] = free_slots.pop()
        free_slots += [slots[freed_node] for freed_node in nodes_freed_by_gate[gate_index]]
    return slots


@loop_over_parameter_sets
def _predict_rows(
    program: GateProgram, inputs: Booleans, parameters: Floats, predictions: Predictions
) -> int:
    """`parameters` is unused: those of the snapshot are in `program`."""
    # One more line maps consecutive slots to different cache sets.
    values = allocate_aligned_matrix(program.slot_count, BLOCK_SIZE + CACHE_LINE_BYTES, np.int8)
    partial_sums = allocate_aligned_matrix(1, BLOCK_SIZE, program.weights.dtype)[0]
    _run_gate_program(program, inputs, values, partial_sums, predictions.outputs)
    return NO_OVERFLOW


@jit_entry_point
def _run_gate_program(
    program: GateProgram, inputs: Booleans, values: Array, partial_sums: Array, outputs: Array
) -> None:
    scratch = values[len(values) - 1]
    for start in range(0, len(inputs), BLOCK_SIZE):
        block_inputs = inputs[start : start + BLOCK_SIZE]
        block_outputs = outputs[start : start + BLOCK_SIZE]
        for column in range(inputs.shape[1]):
            for row in range(len(block_inputs)):
                values[column, row] = -np.int8(block_inputs[row, column])
        for gate in range(len(program.result_slots)):
            _evaluate_gate_on_row_block(program, gate, values, partial_sums)
        for column in range(len(program.output_slots)):
            slot_values = values[program.output_slots[column]]
            off_value = program.output_off_values[column]
            for row in range(BLOCK_SIZE):  # a separate loop, as the strided copy is not vectorized
                scratch[row] = 1 if slot_values[row] else off_value
            for row in range(len(block_outputs)):
                block_outputs[row, column] = scratch[row]


@jit_helper
def _evaluate_gate_on_row_block(
    program: GateProgram, gate: int, values: Array, partial_sums: Array
) -> None:
    """Add four synapses in each pass over the block, to save loads and stores of the sums."""
    synapse, stop = program.indptr[gate], program.indptr[gate + 1]
    bias = program.biases[gate]
    results = values[program.result_slots[gate]]
    sum_type = partial_sums.dtype.type
    sum_mask = sum_type(0)  # all bits are set once `partial_sums` is valid, which saves clearing it
    while stop - synapse > 2:
        weight1, values1 = _get_weight_and_source_values(program, values, synapse, stop)
        weight2, values2 = _get_weight_and_source_values(program, values, synapse + 1, stop)
        weight3, values3 = _get_weight_and_source_values(program, values, synapse + 2, stop)
        weight4, values4 = _get_weight_and_source_values(program, values, synapse + 3, stop)
        for row in range(BLOCK_SIZE):
            partial_sums[row] = (
                (sum_mask & partial_sums[row])
                + (weight1 & values1[row])
                + (weight2 & values2[row])
                + (weight3 & values3[row])
                + (weight4 & values4[row])
            )
        synapse += 4
        sum_mask = sum_type(-1)
    # The last pass adds two synapses and compares, so a gate with two inputs needs only one pass.
    weight1, values1 = _get_weight_and_source_values(program, values, synapse, stop)
    weight2, values2 = _get_weight_and_source_values(program, values, synapse + 1, stop)
    for row in range(BLOCK_SIZE):
        total = sum_type(
            bias
            + (sum_mask & partial_sums[row])
            + (weight1 & values1[row])
            + (weight2 & values2[row])
        )
        results[row] = -1 if total >= 0 else 0


@jit_helper
def _get_weight_and_source_values(
    program: GateProgram, values: Array, synapse: int, stop: int
) -> tuple[int, Array]:
    """Return a synapse's weight and its source's values. From `stop` on, the weight is 0."""
    if synapse < stop:
        return program.weights[synapse], values[program.source_slots[synapse]]
    return program.weights.dtype.type(0), values[len(values) - 1]
