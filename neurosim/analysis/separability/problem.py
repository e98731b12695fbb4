"""Separability as inequalities, and the checks that turn a solver's candidate into a proof.

Each row gets a last input of 1 for the bias, and is negated if the neuron must be off on it.
Then either some weights give every such point a positive sum, or some convex combination of the
points is 0, and never both (Gordan's theorem).
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from neurosim.analysis.separability.exact import (
    convert_to_fractions,
    scale_rows_to_integers,
    solve_rational_linear_system,
)
from neurosim.arrays import Array, Booleans, Floats, Integers
from neurosim.model.arithmetic import TOLERANCE

_EPSILON = float(np.finfo(float).eps)
_APPROXIMATE_TOLERANCE = 1e-13
_BLOCK_ROWS = 4096
_MAX_ALWAYS_EXACT_ROWS = 16  # a reader may check such a conflict by hand, so it needs fractions
_MAX_ELIMINATION_WORK = 2e13  # rows**3 x the square of the digits that elimination reaches


@dataclass(frozen=True, eq=False)
class SeparationProblem:
    """Find weights w with `points @ w > 0`, or with `>= 0` where `may_tie`."""

    points: Floats
    on: Booleans
    may_tie: Booleans
    threshold: float | None  # None unless it is fixed

    @classmethod
    def from_rows(cls, rows: Floats, on: Booleans, threshold: float | None, strict: bool) -> Self:
        """Return the problem of a neuron that is on for exactly the `rows` in the mask `on`."""
        if threshold:
            # Weights can be scaled to any threshold of the same sign. So it fixes only the output
            # for a row of zeros, which is appended as one more constraint.
            rows = np.vstack([rows, np.zeros(rows.shape[1])])
            on = np.append(on, threshold < 0)
        points = np.column_stack([rows, np.full(len(rows), float(threshold != 0))])
        points *= np.where(on, 1, -1)[:, np.newaxis]
        return cls(points, on, (on != strict) & (threshold == 0), threshold)

    def is_separated_by(self, weights: Floats) -> bool:
        """Return whether every inequality holds by more than the rounding error."""
        # Blocks avoid a copy of a large table, and reject wrong weights early.
        blocks = (slice(row, row + _BLOCK_ROWS) for row in range(0, len(self.points), _BLOCK_ROWS))
        return all(self._is_row_block_separated(weights, block) for block in blocks)

    def compute_margin(self, weights: Floats) -> float:
        """Return the distance from the hyperplane of separating `weights` to the nearest point."""
        sums = self.points @ weights
        magnitudes = np.abs(self.points) @ np.abs(weights)
        if (self.may_tie & (sums <= TOLERANCE * magnitudes)).any():
            return 0.0
        nearest = convert_to_fractions(self.points[sums.argmin()])  # its terms nearly cancel
        return float(nearest @ convert_to_fractions(weights)) / math.hypot(*weights)

    def prove_inseparability(self, support: Integers) -> Array | None:
        """Return coefficients with which the points at `support` provably sum to 0, or None."""
        if not len(support):
            return None
        equations = self._build_matrix_of_support_points(support)
        coefficients = None
        if len(support) > _MAX_ALWAYS_EXACT_ROWS:
            coefficients = _solve_coefficients_with_error_bound(equations)
        if coefficients is None:
            coefficients = _solve_coefficients_exactly(equations)
        return (
            coefficients
            if coefficients is not None
            and self._do_coefficients_prove_inseparability(coefficients, support)
            else None
        )

    def find_approximate_inseparability_proof(self, support: Integers) -> Floats | None:
        """Return coefficients with which the points at `support` sum to 0 to 12 digits, or None.

        No more can be shown if one feature is computed from others, and rounded.
        """
        if not len(support):
            return None
        equations = self._build_matrix_of_support_points(support)
        system = _build_normalized_linear_system(equations)
        coefficients = np.linalg.lstsq(system, np.eye(len(system))[-1])[0].astype(float)
        tolerances = _APPROXIMATE_TOLERANCE * (np.abs(equations) @ coefficients)
        is_close = (np.abs(equations @ coefficients) <= tolerances).all()
        return (
            coefficients
            if is_close and self._do_coefficients_prove_inseparability(coefficients, support)
            else None
        )

    def _is_row_block_separated(self, weights: Floats, block: slice) -> bool:
        points = self.points[block]
        sums = points @ weights
        magnitudes = np.abs(points) @ np.abs(weights)
        if not np.isfinite(magnitudes).all():
            return False
        error_bounds = magnitudes * (len(weights) + 4) * _EPSILON
        is_tie = self.may_tie[block] & (np.abs(sums) <= TOLERANCE * magnitudes)
        if (~is_tie & (sums < -error_bounds)).any():
            return False
        uncertain_points = points[~is_tie & (sums <= error_bounds)]
        return all(
            convert_to_fractions(point) @ convert_to_fractions(weights) > 0
            for point in uncertain_points
        )

    def _build_matrix_of_support_points(self, support: Integers) -> Floats:
        """Return the coordinates of those points as rows, without the rows of zeros."""
        equations = self.points[support].T
        return equations[equations.any(axis=1)]

    def _do_coefficients_prove_inseparability(self, coefficients: Array, support: Integers) -> bool:
        return bool(coefficients.min() >= 0 and coefficients[~self.may_tie[support]].any())


def _build_normalized_linear_system(equations: Floats) -> Floats:
    """Scale each equation to a maximum of 1, and append one for the sum of the coefficients."""
    scaled = equations / np.abs(equations).max(axis=1, keepdims=True)
    return np.vstack([scaled, np.ones(equations.shape[1])])


def _solve_coefficients_exactly(equations: Floats) -> Array | None:
    """Return the coefficients as fractions, or None if none exist or the system is too large."""
    integers = scale_rows_to_integers(equations)
    coefficient_count = equations.shape[1]
    digit_count = len(str(np.abs(integers).max(initial=1)))
    if coefficient_count**3 * (coefficient_count * digit_count) ** 2 > _MAX_ELIMINATION_WORK:
        return None
    system = np.vstack([integers, np.ones(coefficient_count, dtype=object)])
    return solve_rational_linear_system(system, [0] * len(integers) + [1])


def _solve_coefficients_with_error_bound(equations: Floats) -> Floats | None:
    """Return float coefficients, if an error bound proves that the exact ones are positive.

    This is much faster than elimination, but needs a square system that is far from singular.
    """
    coefficient_count = equations.shape[1]
    equations = np.unique(equations, axis=0)
    if len(equations) + 1 != coefficient_count:
        return None
    system = _build_normalized_linear_system(equations)
    inverse = np.linalg.pinv(system)
    identity = np.eye(coefficient_count)
    coefficients = inverse[:, -1].astype(float)
    rounding = (coefficient_count + 4) * _EPSILON * (np.abs(inverse) @ np.abs(system))
    defect = (np.abs(identity - inverse @ system) + rounding).sum(axis=1).max()
    error = np.abs(inverse) @ np.abs(system @ coefficients - identity[-1]) + rounding @ np.abs(
        coefficients
    )
    return coefficients if defect < 0.5 and coefficients.min() > 4 * error.max() else None
