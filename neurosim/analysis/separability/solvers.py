"""Three solvers that propose weights or a conflict. `SeparationProblem` verifies each proposal."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from neurosim.analysis.separability.exact import (
    clear_denominators,
    convert_to_fractions,
    find_min_norm_point,
)
from neurosim.analysis.separability.problem import SeparationProblem
from neurosim.analysis.separability.result import UndecidedError
from neurosim.arrays import Floats, Integers

# The exact solver's work grows as rows x columns**5. Within the first limits it is faster than
# importing scipy, so it runs first. Within the second it takes a second or two, and runs last.
_MAX_SMALL_WORK = 2e6
_MAX_SMALL_ROWS = 1_000
_MAX_EXACT_WORK = 5e8
_MAX_EXACT_ROWS = 5_000
_MIN_WORKING_SET_SIZE = 2_000
_TOLERANCE = 1e-7
_MIN_COEFFICIENT = 1e-13


class Candidate(NamedTuple):
    """A solver's unverified proposal."""

    weights: Floats  # the last is the bias
    support: Integers  # the rows that determine the weights, or that conflict
    has_max_margin: bool = False


def iter_separator_candidates(problem: SeparationProblem) -> Iterator[Candidate]:
    """Yield the candidates of each solver that applies, the fastest solver first."""
    points = problem.points
    row_count, column_count = points.shape
    work = row_count * column_count**5
    is_small = work <= _MAX_SMALL_WORK and row_count <= _MAX_SMALL_ROWS
    if is_small:
        yield from _iter_exact_separator_candidates(problem)
    try:
        yield _solve_with_working_set(
            points, lambda rows: _find_separator_by_least_squares(points[rows])
        )
        yield _find_separator_by_linear_program(problem)
    except ImportError:
        if not is_small:
            raise UndecidedError(
                "this table is too large to decide without scipy, which is not available here; "
                "use fewer rows or features, or neurosim installed on a computer",
                id="scipy_required",
            ) from None
    if not is_small and work <= _MAX_EXACT_WORK and row_count <= _MAX_EXACT_ROWS:
        yield from _iter_exact_separator_candidates(problem)


def _iter_exact_separator_candidates(problem: SeparationProblem) -> Iterator[Candidate]:
    """The minimum-norm point of the convex hull is parallel to the maximum-margin weights.

    If that point is 0, try again without a margin for the points that may tie.
    """
    points, denominator = clear_denominators(convert_to_fractions(problem.points))
    for needs_margin in np.ones(len(points), dtype=bool), ~problem.may_tie:
        nearest, support = find_min_norm_point(points, needs_margin)
        weights = nearest * denominator / (nearest @ nearest or 1)
        if np.abs(weights).max() > 1e300:
            weights /= np.abs(weights).max()
        yield Candidate(weights.astype(float), support, has_max_margin=True)
        if nearest.any() or not problem.may_tie.any():
            return


def _find_separator_by_least_squares(points: Floats) -> Candidate:
    """Find the same minimum-norm point in floats, by non-negative least squares."""
    from scipy.optimize import nnls

    scale = np.abs(points).max() or 1.0
    system = np.vstack([points.T / scale, np.ones(len(points))])
    try:
        coefficients, _ = nnls(
            system, np.append(np.zeros(points.shape[1]), 1), maxiter=30 * len(points)
        )
    except RuntimeError:  # `maxiter` was reached
        return _make_zero_weight_candidate(points)
    support = np.flatnonzero(coefficients > _MIN_COEFFICIENT)
    weights = np.linalg.lstsq(points[support], np.ones(len(support)))[0].astype(float)
    # The margin is maximal if the weights are a non-negative combination of the nearest points.
    multipliers = np.linalg.lstsq(points[support].T, weights)[0]
    sums = points @ weights
    is_tight = sums.min() > 1 - _TOLERANCE and sums[support].max(initial=0) < 1 + _TOLERANCE
    has_max_margin = is_tight and multipliers.min() > -_TOLERANCE * multipliers.max()
    return Candidate(weights, support, bool(has_max_margin))


def _find_separator_by_linear_program(problem: SeparationProblem) -> Candidate:
    """Run HiGHS on features that are centered and scaled to -1..1, to remove their units."""
    from scipy.optimize import linprog

    bias_inputs = problem.points[:, -1]
    center = np.append(np.median(problem.points[:, :-1] * bias_inputs[:, np.newaxis], axis=0), 0)
    points = problem.points - np.outer(bias_inputs, center)
    scales = np.where(points.any(axis=0), np.abs(points).max(axis=0), 1)
    points /= scales
    column_count = points.shape[1]

    def maximize_min_sum(rows: Integers) -> Candidate:
        result = linprog(
            np.append(np.zeros(column_count), -1),
            np.column_stack([-points[rows], ~problem.may_tie[rows]]),
            np.zeros(len(rows)),
            bounds=[(-1, 1)] * column_count + [(None, 1)],
            method="highs-ds",
        )
        if not result.success:
            return _make_zero_weight_candidate(points)
        return Candidate(
            result.x[:-1], np.flatnonzero(result.ineqlin.marginals < -_MIN_COEFFICIENT)
        )

    candidate = _solve_with_working_set(points, maximize_min_sum)
    weights = candidate.weights / scales
    weights[-1] -= weights @ center
    return candidate._replace(weights=weights)


def _solve_with_working_set(points: Floats, solve: Callable[[Integers], Candidate]) -> Candidate:
    """Solve for a subset of the rows, and add the most violated others until none is left."""
    initial_size = max(_MIN_WORKING_SET_SIZE, 16 * points.shape[1])
    rows = np.arange(0, len(points), math.ceil(len(points) / initial_size))
    while True:
        candidate = solve(rows)
        sums = points @ candidate.weights
        min_sum = sums[rows].min()
        violated = np.flatnonzero(sums < min_sum - _TOLERANCE * abs(min_sum))
        if not len(violated) or min_sum < -_TOLERANCE or not sums.any():
            return candidate._replace(support=rows[candidate.support])
        rows = np.append(rows, violated[np.argsort(sums[violated])[: initial_size // 4]])


def _make_zero_weight_candidate(points: Floats) -> Candidate:
    return Candidate(np.zeros(points.shape[1]), np.zeros(0, dtype=np.int64))
