"""How far a number can move when a student rounds it, and the numbers that it is computed from."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

DECIMAL_PLACES = 3  # a student may round any number to this precision
# Half a unit in the last place, plus a tenth of that for numbers already printed to four places.
MAX_ROUNDING_ERROR = 0.55 * 10.0**-DECIMAL_PLACES
_FLOAT_TOLERANCE = 1e-9


class Approximation(NamedTuple):
    """A value, and how far from it a student who computes correctly can be.

    `tolerance` is 0 while nothing needs rounding, so that a tie stays a tie.
    """

    value: float
    tolerance: float = 0.0

    @classmethod
    def from_value(cls, value: float, operand_errors: Iterable[float] = ()) -> Self:
        """Allow for the rounding of `value`, and for the errors that its operands pass on."""
        inherited_error = sum(operand_errors)
        if not inherited_error and is_unchanged_by_rounding(value):
            return cls(value)
        return cls(value, inherited_error + MAX_ROUNDING_ERROR)

    @property
    def radius(self) -> float:
        """The largest distance from `value` at which a typed number is accepted."""
        return max(self.tolerance, MAX_ROUNDING_ERROR) + _FLOAT_TOLERANCE * abs(self.value)

    def contains(self, number: float) -> bool:
        """Whether `number` is accepted as this value."""
        return abs(number - self.value) <= self.radius


def is_unchanged_by_rounding(value: float, decimal_places: int = DECIMAL_PLACES) -> bool:
    """Whether rounding to `decimal_places` leaves `value` unchanged."""
    return abs(value - round(value, decimal_places)) <= _FLOAT_TOLERANCE


def apply_with_error_propagation(
    function: Callable[..., float], *operands: Approximation
) -> Approximation:
    """Apply `function`, and find the result's tolerance by varying each operand within its own."""
    arguments = [operand.value for operand in operands]
    result = function(*arguments)
    errors = []
    for index, (value, tolerance) in enumerate(operands):
        if tolerance:
            varied_results = (
                function(*arguments[:index], bound, *arguments[index + 1 :])
                for bound in (value - tolerance, value + tolerance)
            )
            errors.append(max(abs(varied - result) for varied in varied_results))
    return Approximation.from_value(result, errors)
