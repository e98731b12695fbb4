"""Values for the don't-care rows of a truth column that lead to a small circuit."""

from collections.abc import Iterator

import numpy as np

from neurosim.analysis.synthesis.strategies import MAX_CUBES
from neurosim.arrays import Booleans
from neurosim.logic.boolean_function import BooleanFunction, find_sum_of_products
from neurosim.logic.formula import TruthColumn, make_truth_table_inputs

_MAX_SOLVER_INPUTS = 12  # the integer program has a constraint for each specified row
_MAX_SOLVER_NODES = 1000  # of its branch-and-bound search


def list_truth_column_completions(column: TruthColumn) -> list[Booleans]:
    """Return distinct complete columns that agree with `column` in every specified row.

    Each suits one strategy: a single neuron, a symmetric function, or a sum of products.
    """
    if not column.has_dont_cares:
        return [column.values]
    completions = {values.tobytes(): values for values in _iter_candidate_completions(column)}
    return [
        values
        for values in completions.values()
        if np.array_equal(values & column.is_specified, column.values)
    ]


def _iter_candidate_completions(column: TruthColumn) -> Iterator[Booleans]:
    """Yield complete columns. The caller discards any that contradicts a specified row."""
    if column.input_count <= _MAX_SOLVER_INPUTS:
        yield from _iter_threshold_completion(column)
    true_counts = np.bitwise_count(np.arange(len(column)))
    yield np.isin(true_counts, true_counts[column.values])
    false_rows = column.is_specified & ~column.values
    if (cover := _cover_rows_with_products(column.values, ~false_rows)) is not None:
        yield cover
    if (cover := _cover_rows_with_products(false_rows, ~column.values)) is not None:
        yield ~cover
    yield column.values
    yield ~false_rows


def _cover_rows_with_products(required_rows: Booleans, allowed_rows: Booleans) -> Booleans | None:
    """Return the column of a sum of products between the two masks, or None if it is too long."""
    lower = BooleanFunction.from_column(required_rows)
    cubes = find_sum_of_products(lower, MAX_CUBES, BooleanFunction.from_column(allowed_rows))
    if cubes is None:
        return None
    cover = np.zeros([2] * lower.input_count, dtype=bool)
    for cube in cubes:
        indices = [int(cube[axis]) if axis in cube else slice(None) for axis in range(cover.ndim)]
        cover[tuple(indices)] = True
    return cover.ravel()


def _iter_threshold_completion(column: TruthColumn) -> Iterator[Booleans]:
    """Yield the column of the neuron with the smallest integer weights that fits, if one does."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    # The unknowns are the positive part of each weight, the negative part, and the threshold.
    rows = make_truth_table_inputs(column.input_count).astype(int)
    net_input_terms = np.column_stack([rows, -rows, np.full(len(rows), -1)])
    is_true = column.values[column.is_specified]
    constraints = LinearConstraint(
        net_input_terms[column.is_specified],
        np.where(is_true, 0, -np.inf),
        np.where(is_true, np.inf, -1),
    )
    weight_part_count = 2 * column.input_count
    result = milp(
        [1] * weight_part_count + [0],
        constraints=constraints,
        integrality=True,
        bounds=Bounds([0] * weight_part_count + [-np.inf]),
        options={"node_limit": _MAX_SOLVER_NODES},
    )
    if result.x is not None:
        yield net_input_terms @ np.round(result.x) >= 0
