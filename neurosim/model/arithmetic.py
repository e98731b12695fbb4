"""Float arithmetic that agrees with decimal arithmetic, in which 0.1 + 0.7 reaches 0.8.

Both engines call these functions, so they use only the subset of Python that numba compiles.
"""

import math
from collections.abc import Iterable

from neurosim.arrays import Floats

TOLERANCE = 1e-11
MAX_EXACT_INTEGER = 2**53  # a float holds every integer up to this


def compute_sum_and_magnitude(terms: Iterable[float]) -> tuple[float, float, bool]:
    """Return the sum, the sum of the absolute values, and whether all terms are integers."""
    potential = 0.0
    magnitude = 0.0
    are_integers = True
    for term in terms:
        potential += term
        magnitude += abs(term)
        are_integers = are_integers and term.is_integer()
    return potential, magnitude, are_integers


def compute_tie_band(magnitude: float, are_integers: bool, threshold: float) -> float:
    """Bound the rounding error of potential - threshold. See `compute_sum_and_magnitude`."""
    if are_integers and magnitude < MAX_EXACT_INTEGER:
        return min(TOLERANCE * abs(threshold), 0.25)  # the sum is exact
    return compute_max_tie_band(magnitude, threshold)


def compute_max_tie_band(magnitude: float, threshold: float) -> float:
    """Return the tie band for terms that are not known to be integers."""
    return TOLERANCE * (magnitude + abs(threshold))


def compute_net_input(potential: float, threshold: float, band: float) -> float:
    """Return z = potential - threshold: exactly 0 within the tie `band`, and NaN on overflow."""
    z = potential - threshold
    if not (math.isfinite(z) and math.isfinite(band)):
        return math.nan
    return 0.0 if abs(z) <= band else z


def add_and_snap_to_zero(value: float, step: float) -> float:
    """Return value + step, which is exactly 0 if the two cancel."""
    total = value + step
    return 0.0 if is_rounding_residue(total, step) else total


def clip_to_bounds(value: float, low: float, high: float) -> float:
    """Return the number from `low` to `high` that is nearest to `value`."""
    return min(max(value, low), high)


def is_rounding_residue(total: float, step: float) -> bool:
    """Return whether `total`, the result of adding `step`, is only a rounding error."""
    return abs(total) < TOLERANCE * abs(step)


def find_argmax_with_tolerance(z: Floats, band: Floats) -> int:
    """Return the index of the largest z; on a tie within the bands, the first."""
    best = 0
    for index in range(1, len(z)):
        if z[index] > z[best] + band[best] + band[index]:
            best = index
    return best
