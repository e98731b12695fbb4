"""A neuron's comparison in integers, with the same ties as `model/arithmetic.py`."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from neurosim.model.arithmetic import TOLERANCE, compute_tie_band

# Below this scaled magnitude the tie band is far less than 1, so only equal integers tie.
_MAX_SHORT_MAGNITUDE = 2**29
_MAX_DENOMINATOR = 10**6
_FRACTION_TOLERANCE = TOLERANCE / 100  # 3 * 0.1 counts as 3/10: the tie band covers the difference


class VariableTieBand(NamedTuple):
    """The tie band while a non-integer term is active: `offset`, plus each active term's share."""

    offset: int
    shares: list[int]
    integer_band: int  # the band while all active terms are integers


class IntegerComparison(NamedTuple):
    """Weights and a threshold, multiplied by `scale`.

    A potential from `min_tie` to `max_tie` is a tie. That range is empty if no potential ties, and
    `band` widens it in both directions.
    """

    scale: int
    weights: list[int]
    min_tie: int
    max_tie: int
    band: VariableTieBand | None = None


def convert_to_integer_comparison(weights: Sequence[float], threshold: float) -> IntegerComparison:
    """Return the shortest integers that decide as the floats do, for signals of -1, 0 and 1."""
    if all(weight.is_integer() for weight in weights):
        band = Fraction(compute_tie_band(0, True, threshold))
        min_tie = math.ceil(Fraction(threshold) - band)
        max_tie = math.floor(Fraction(threshold) + band)
        return IntegerComparison(1, list(map(int, weights)), min_tie, max_tie)
    return _scale_short_fractions(weights, threshold) or _scale_decimals(weights, threshold)


def _scale_short_fractions(weights: Sequence[float], threshold: float) -> IntegerComparison | None:
    """Return None unless all values are fractions such as 7/10 or 1/3, with a small sum."""
    fractions = {}
    for value in {*weights, threshold}:
        fractions[value] = Fraction(value).limit_denominator(_MAX_DENOMINATOR)
        if abs(fractions[value] - value) > _FRACTION_TOLERANCE * abs(value):
            return None
    scale = math.lcm(*(fraction.denominator for fraction in fractions.values()))
    scaled_weights = [int(fractions[weight] * scale) for weight in weights]
    tie = int(fractions[threshold] * scale)
    if sum(map(abs, scaled_weights)) + abs(tie) >= _MAX_SHORT_MAGNITUDE:
        return None
    return IntegerComparison(scale, scaled_weights, tie, tie)


def _scale_decimals(weights: Sequence[float], threshold: float) -> IntegerComparison:
    """Keep every digit of the values, and compute the tie band beside the potential."""
    *decimal_weights, decimal_threshold = (Fraction(repr(value)) for value in [*weights, threshold])
    tolerance = Fraction(repr(TOLERANCE))
    denominators = (value.denominator for value in [*decimal_weights, decimal_threshold])
    scale = math.lcm(*denominators) * tolerance.denominator
    band = VariableTieBand(
        offset=int(tolerance * abs(decimal_threshold) * scale),
        shares=[int(tolerance * abs(weight) * scale) for weight in decimal_weights],
        integer_band=int(Fraction(compute_tie_band(0, True, threshold)) * scale),
    )
    tie = int(decimal_threshold * scale)
    scaled_weights = [int(weight * scale) for weight in decimal_weights]
    return IntegerComparison(scale, scaled_weights, tie, tie, band)
