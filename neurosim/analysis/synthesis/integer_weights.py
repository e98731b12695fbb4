"""The smallest integer weights with which one neuron computes a Boolean function."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from neurosim.arrays import Integers
from neurosim.errors import StateError
from neurosim.logic.boolean_function import BooleanFunction, find_symmetric_form

_CONSTRAINT_BATCH_SIZE = 100
_CONSTRAINT_TOLERANCE = 1e-4


class ThresholdWeights(NamedTuple):
    """Weights that several functions share, and a threshold for each function."""

    weights: list[int]
    thresholds: list[int]


@lru_cache(1024)
def find_minimal_integer_weights(*functions: BooleanFunction) -> ThresholdWeights | None:
    """Return the smallest weights that realize all of `functions`, or None if none do."""
    inputs = range(functions[0].input_count)
    negated = [
        i for i in inputs if not all(function.is_increasing_in_input(i) for function in functions)
    ]
    increasing = [function.negate_inputs(negated) for function in functions]
    if not all(
        function.is_increasing_in_input(index) for function in increasing for index in negated
    ):
        return None
    # An input that is true in more of the true rows needs a larger weight (Chow).
    chow_parameters = [
        sum((function.bits & function.get_input_mask(index)).bit_count() for function in increasing)
        for index in inputs
    ]
    order = sorted(inputs, key=lambda index: -chow_parameters[index])
    for function in increasing:
        for stronger, weaker in pairwise(order):
            with_stronger = function.compute_pair_cofactor(stronger, weaker)
            if function.compute_pair_cofactor(weaker, stronger) & ~with_stronger:
                return None
    solution = _find_unit_weights(increasing) or _solve_integer_program(increasing, order)
    if solution is None:
        return None
    # w * (1 - x) is -w * x plus a constant, which moves into the threshold.
    offset = sum(solution.weights[index] for index in negated)
    weights = [
        -weight if index in negated else weight for index, weight in enumerate(solution.weights)
    ]
    return ThresholdWeights(weights, [threshold - offset for threshold in solution.thresholds])


def _find_unit_weights(functions: list[BooleanFunction]) -> ThresholdWeights | None:
    """A symmetric function, such as AND, OR or majority, has weights of 1 and needs no solver."""
    if len(functions) > 1 or (form := find_symmetric_form(functions[0])) is None:
        return None
    weights = [int(index in form.literals) for index in range(functions[0].input_count)]
    return ThresholdWeights(weights, [form.values_by_count.count(False)])


def _solve_integer_program(
    functions: list[BooleanFunction], order: list[int]
) -> ThresholdWeights | None:
    """Minimize the sum of the weights, adding violated constraints in batches."""
    from scipy.optimize import LinearConstraint, milp

    matrix, lower_bounds = _build_weight_constraints(functions, order)
    objective = np.append(np.ones(len(order)), np.zeros(len(functions)))
    active = np.arange(min(len(matrix), _CONSTRAINT_BATCH_SIZE))
    for is_integral in False, True:  # the relaxation finds most active constraints, and faster
        while True:
            result = milp(
                objective,
                constraints=LinearConstraint(matrix[active], lower_bounds[active]),
                integrality=is_integral,
                options={"mip_rel_gap": 0},
            )
            if result.x is None:
                return None
            solution = np.round(result.x) if is_integral else result.x
            slack = matrix @ solution - lower_bounds
            violated = np.flatnonzero(slack < -_CONSTRAINT_TOLERANCE)
            if not len(violated):
                break
            if np.isin(violated, active).all():
                raise StateError("the required weights are too large for the solver's precision")
            most_violated = violated[np.argsort(slack[violated])[:_CONSTRAINT_BATCH_SIZE]]
            active = np.union1d(active, most_violated)
    values = solution.astype(int).tolist()
    return ThresholdWeights(values[: len(order)], values[len(order) :])


def _build_weight_constraints(
    functions: list[BooleanFunction], order: list[int]
) -> tuple[Integers, Integers]:
    """Return A and b of `A @ x >= b`, where x is the weights and then the thresholds.

    They fix the order of the weights, and each function's minimal true and maximal false rows.
    """
    input_count = len(order)
    identity = np.eye(input_count + len(functions), dtype=np.int64)
    weight_terms = identity[:input_count]
    shifts = np.arange(input_count)[::-1]
    blocks = [identity[order[:-1]] - identity[order[1:]]]
    lower_bounds = [0] * (input_count - 1)
    for function, threshold_term in zip(functions, identity[input_count:], strict=True):
        true_rows = _find_minimal_true_rows(function, order)[:, np.newaxis] >> shifts & 1
        # The maximal false rows are the complements of the dual function's minimal true rows.
        dual = (~function).negate_inputs(order)
        false_rows = 1 - (_find_minimal_true_rows(dual, order)[:, np.newaxis] >> shifts & 1)
        blocks.append(true_rows @ weight_terms - threshold_term)
        blocks.append(threshold_term - false_rows @ weight_terms)
        lower_bounds += [0] * len(true_rows) + [1] * len(false_rows)
    return np.vstack(blocks), np.array(lower_bounds, dtype=np.int64)


def _find_minimal_true_rows(function: BooleanFunction, order: list[int]) -> Integers:
    """Return the true rows that become false if any input is cleared or moved to a weaker one."""
    implied = 0
    for index in order:
        implied |= function.compute_cofactors(index)[0] << function.get_truth_table_stride_of_input(
            index
        )
    for stronger, weaker in pairwise(order):
        implied |= function.compute_pair_cofactor(
            weaker, stronger
        ) << function.get_truth_table_stride_of_input(stronger)
    return BooleanFunction(function.bits & ~implied, function.input_count).find_true_rows()
