"""What the learning kernels share: the problem as arrays, the epoch loop, and parameter updates."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from neurosim.arrays import Array, Booleans, Floats, Integers
from neurosim.engines.compiled.formula_records import (
    Record,
    compute_rule_error,
    pack_formulas_into_record_array,
)
from neurosim.engines.compiled.jit import jit_entry_point, jit_helper
from neurosim.engines.compiled.kernel import OVERFLOW, LearningTask
from neurosim.engines.compiled.row_arrays import Rows, convert_rows_for_kernel
from neurosim.engines.compiled.simd import (
    LANE_COUNT,
    Vector,
    load_simd_vector,
    select_lanes,
    store_simd_vector,
)
from neurosim.engines.problem import ROWS_PENDING, ROWS_PRESENTED, RunningSums, TrainingProblem
from neurosim.model.arithmetic import add_and_snap_to_zero, is_rounding_residue
from neurosim.model.row_order import GIVEN, fill_row_order
from neurosim.model.rules import Attempt, add_weight_decay
from neurosim.model.snapshot import Snapshot


class TrainingArrays(NamedTuple):
    """A `TrainingProblem` in types that can be compiled."""

    rows: Rows
    target_bits: Array  # int8: LLVM would branch on a bool, and half would be mispredicted
    target_values: Floats  # has no rows if the targets are classes
    rule_records: Array  # one for each output
    trained_neurons: Integers
    learning_rates: Floats  # for each node
    learn_threshold: Booleans
    batch_size: int
    momentum: float
    decaying_indices: Integers
    decay_rates: Floats


def descends_on_all_parameters(task: LearningTask) -> bool:
    """Return whether gradient descent trains every weight and every threshold."""
    snapshot = task.snapshot
    return bool(
        all(rule.descends for rule in task.problem.rules)
        and len(task.problem.trained_nodes) == len(snapshot.neurons)
        and snapshot.plastic.all()
        and snapshot.learn_threshold[snapshot.neurons].all()
    )


def get_training_arrays(task: LearningTask) -> TrainingArrays:
    """Return the arrays, which are built once for all kernels of `task`."""
    if "arrays" not in task.shared:
        task.shared["arrays"] = _build_training_arrays(task.snapshot, task.problem)
    arrays: TrainingArrays = task.shared["arrays"]
    return arrays


def _build_training_arrays(snapshot: Snapshot, problem: TrainingProblem) -> TrainingArrays:
    target_values = np.zeros((0, 0)) if problem.target_values is None else problem.target_values
    return TrainingArrays(
        rows=convert_rows_for_kernel(problem.rows),
        target_bits=np.ascontiguousarray(problem.on).view(np.int8),
        target_values=np.ascontiguousarray(target_values),  # another layout is another compilation
        rule_records=pack_formulas_into_record_array(problem.rules),
        trained_neurons=problem.trained_nodes,
        learning_rates=problem.learning_rates,
        learn_threshold=snapshot.learn_threshold,
        batch_size=problem.batch_size,
        momentum=float(problem.momentum),
        decaying_indices=problem.decaying_indices,
        decay_rates=problem.decay_rates,
    )


# Takes the kernel's state, the arrays, the parameters, the sums, the indices of the rows, and
# `flush_batch`. Returns the number of rows that caused an update, or `OVERFLOW`.
type LearnRows = Callable[[Any, TrainingArrays, Floats, RunningSums, Integers, bool], int]


def make_epoch_loop(learn_rows: LearnRows) -> Callable[..., int]:
    """Return an entry point that is a `RunEpochs` once its first two arguments are bound.

    The loop is compiled with `learn_rows` inlined, so that short epochs do not return to Python.
    """

    @jit_entry_point
    def run_epochs(
        state: object,
        arrays: TrainingArrays,
        parameters: Floats,
        sums: RunningSums,
        row_indices: Integers,
        row_order: tuple[int, int, int],
        flush_batch: bool,
        stop_early: bool,
        update_counts: Integers,
        epoch_parameters: Floats,
    ) -> int:
        order_kind, seed, first_epoch = row_order
        for epoch in range(len(update_counts)):
            if order_kind != GIVEN:
                fill_row_order(row_indices, order_kind, seed, first_epoch + epoch)
            update_count = learn_rows(state, arrays, parameters, sums, row_indices, flush_batch)
            update_counts[epoch] = update_count
            for index in range(epoch_parameters.shape[1]):
                epoch_parameters[epoch, index] = parameters[index]
            if update_count == OVERFLOW or (stop_early and update_count == 0):
                return epoch + 1
        return len(update_counts)

    return run_epochs


@jit_entry_point
def fill_row_order_compiled(row_indices: Integers, order_kind: int, seed: int, epoch: int) -> None:
    fill_row_order(row_indices, order_kind, seed, epoch)


@jit_helper
def compute_output_error(
    arrays: TrainingArrays,
    row: int,
    column: int,
    activation: Record,
    output: float,
    z: float,
    band: float,
    slope: float,
) -> float:
    """Return the rule's error for output `column`."""
    target_bit = arrays.target_bits[row, column]
    target = target_bit + (1 - target_bit) * activation.off  # 1 or the off value, with no branch
    side = 2.0 * target_bit - 1
    if len(arrays.target_values):
        target = arrays.target_values[row, column]
        side = 1.0 if target > activation.midpoint else -1.0
    attempt = Attempt(target, side, output, z, band, activation, slope)
    return compute_rule_error(arrays.rule_records[column], attempt)


@jit_helper
def update_parameter(
    parameters: Floats, averaging_sum: Floats, index: int, step: float, sample_count: int
) -> None:
    """Add `step` to one parameter. `sample_count` rows were presented before this one."""
    old_value = parameters[index]
    parameters[index] = add_and_snap_to_zero(old_value, step)
    if len(averaging_sum):
        averaging_sum[index] += sample_count * (parameters[index] - old_value)


@jit_helper
def update_parameters_simd(
    parameters: Floats,
    averaging_sum: Floats,
    offset: int,
    count: int,
    steps: Vector,
    sample_count: int,
) -> None:
    """Apply `update_parameter` to `count` consecutive parameters, one in each lane."""
    old_values = load_simd_vector(parameters, offset, count)
    new_values = select_lanes(
        is_rounding_residue(old_values + steps, steps), 0.0, old_values + steps
    )
    store_simd_vector(parameters, offset, count, new_values)
    if len(averaging_sum):
        weighted_changes = float(sample_count) * (new_values - old_values)
        new_sums = load_simd_vector(averaging_sum, offset, count) + weighted_changes
        store_simd_vector(averaging_sum, offset, count, new_sums)


@jit_helper
def update_parameter_range(
    parameters: Floats,
    averaging_sum: Floats,
    start: int,
    values: Array,
    step_size: float,
    sample_count: int,
) -> None:
    """Add `step_size * values` to the parameters from `start` on."""
    tail_count = len(values) % LANE_COUNT
    tail_start = len(values) - tail_count
    for offset in range(0, tail_start, LANE_COUNT):
        steps = step_size * load_simd_vector(values, offset, LANE_COUNT)
        update_parameters_simd(
            parameters, averaging_sum, start + offset, LANE_COUNT, steps, sample_count
        )
    steps = step_size * load_simd_vector(values, tail_start, tail_count)
    update_parameters_simd(
        parameters, averaging_sum, start + tail_start, tail_count, steps, sample_count
    )


@jit_helper
def count_row_and_apply_full_batch(
    arrays: TrainingArrays, parameters: Floats, sums: RunningSums
) -> None:
    if len(sums.batch_sum):
        sums.counts[ROWS_PENDING] += 1
        if sums.counts[ROWS_PENDING] == arrays.batch_size:
            apply_batch_corrections(arrays, parameters, sums, sums.counts[ROWS_PRESENTED])
    sums.counts[ROWS_PRESENTED] += 1


_add_weight_decay = jit_helper(add_weight_decay)


@jit_helper
def apply_batch_corrections(
    arrays: TrainingArrays, parameters: Floats, sums: RunningSums, sample_count: int
) -> None:
    """Apply the mean of the pending corrections. The loops are separate so that each vectorizes."""
    steps = sums.batch_sum
    pending_count = sums.counts[ROWS_PENDING]
    if pending_count > 1:
        for index in range(len(steps)):
            steps[index] /= pending_count
    _add_weight_decay(steps, parameters, arrays.decaying_indices, arrays.decay_rates)
    if arrays.momentum > 0:
        for index in range(len(steps)):
            step = steps[index] + arrays.momentum * sums.last_change[index]
            steps[index] = step
            sums.last_change[index] = step
    update_parameter_range(parameters, sums.averaging_sum, 0, steps, 1.0, sample_count)
    for index in range(len(steps)):
        steps[index] = 0.0
    sums.counts[ROWS_PENDING] = 0
