"""Exact integer arithmetic as Boolean operations, with the results that Python's operators give.

This is the only definition of arithmetic on buses. A bit is an array when rows are enumerated, and
a decision diagram in a proof. Every result is as wide as its bounds require, so nothing overflows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_, xor

from neurosim.errors import InvalidValueError
from neurosim.logic.bus import MAX_BUS_WIDTH, Bus
from neurosim.logic.formula import Bit

MAX_INTEGER_WIDTH = 4 * MAX_BUS_WIDTH


@dataclass(frozen=True)
class BinaryInteger[B: Bit]:
    """An integer in two's complement, lowest bit first, that lies from `low` to `high`."""

    bits: list[B]
    low: int
    high: int

    @property
    def sign_bit(self) -> B:
        return self.bits[-1]

    def resize_bits(self, width: int) -> list[B]:
        """Return the lowest `width` bits, with the sign bit repeated as necessary."""
        return self.bits[:width] + [self.sign_bit] * (width - len(self.bits))


def _count_required_bits(low: int, high: int) -> int:
    return _check_integer_width(max(~low, high, 0).bit_length() + 1)


def _check_integer_width(width: int) -> int:
    if width > MAX_INTEGER_WIDTH:
        raise InvalidValueError(
            f"a value in the expression may need more than {MAX_INTEGER_WIDTH:,} bits",
            id="expression_too_large",
        )
    return width


class BinaryArithmetic[B: Bit]:
    """The operations on integers whose bits have the type of `false`, the constant 0."""

    def __init__(self, false: B) -> None:
        self._false = false
        self._true: B = ~false

    # Operands

    def make_constant(self, value: int) -> BinaryInteger[B]:
        positions = range(_count_required_bits(value, value))
        bits = [self._true if value >> position & 1 else self._false for position in positions]
        return BinaryInteger(bits, value, value)

    def read_bus_bits(self, bus: Bus, bits: Sequence[B]) -> BinaryInteger[B]:
        """Return the number on `bus`, given its `bits` with the highest first."""
        sign_bits = [] if bus.is_signed else [self._false]
        return BinaryInteger([*reversed(bits), *sign_bits], bus.min_value, bus.max_value)

    def wrap_to_bus(self, x: BinaryInteger[B], bus: Bus) -> BinaryInteger[B]:
        """Discard the bits of `x` that `bus` does not have."""
        return self.read_bus_bits(bus, x.resize_bits(len(bus.bits))[::-1])

    def _make_bounded_integer(self, bits: list[B], low: int, high: int) -> BinaryInteger[B]:
        """Return the integer of `bits`, without those that the bounds make redundant."""
        if low == high:
            return self.make_constant(low)
        bits = BinaryInteger(bits, low, high).resize_bits(_count_required_bits(low, high))
        if low >= 0:
            bits[-1] = self._false
        return BinaryInteger(bits, low, high)

    def _make_truth_value(self, bit: B) -> BinaryInteger[B]:
        return BinaryInteger([bit, self._false], 0, 1)

    # Sums and products

    def add_integers(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self._add_with_carry(x, y, 0)

    def subtract_integers(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self._add_with_carry(x, self.invert_bits(y), 1)

    def negate_integer(self, x: BinaryInteger[B]) -> BinaryInteger[B]:
        return self.subtract_integers(self.make_constant(0), x)

    def _add_with_carry(
        self, x: BinaryInteger[B], y: BinaryInteger[B], carry_in: int
    ) -> BinaryInteger[B]:
        low = x.low + y.low + carry_in
        high = x.high + y.high + carry_in
        width = _count_required_bits(low, high)
        carry = self._true if carry_in else self._false
        bits = []
        for x_bit, y_bit in zip(x.resize_bits(width), y.resize_bits(width), strict=True):
            differs = x_bit ^ y_bit
            bits.append(differs ^ carry)
            carry = (x_bit & y_bit) | (differs & carry)
        return self._make_bounded_integer(bits, low, high)

    def multiply_integers(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        zero = self.make_constant(0)
        product = zero
        for position, bit in enumerate(y.bits):
            term = self._select_by_bit(bit, self._shift_by_constant(x, position), zero)
            is_sign = position == len(y.bits) - 1  # whose weight is negative
            product = (self.subtract_integers if is_sign else self.add_integers)(product, term)
        corners = [a * b for a in (x.low, x.high) for b in (y.low, y.high)]
        return self._make_bounded_integer(product.bits, min(corners), max(corners))

    def raise_to_power(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        power = self.make_constant(1)
        if x.low == x.high == 2:
            return self.shift_left(power, y)
        if y.low != y.high or y.low < 0:
            raise InvalidValueError("** needs a base of 2, or a constant exponent of 0 or more")
        for _ in range(_check_integer_width(y.low)):
            power = self.multiply_integers(power, x)
        return power

    def compute_quotient(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self._divide_with_remainder(x, y)[0]

    def compute_remainder(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self._divide_with_remainder(x, y)[1]

    def _divide_with_remainder(
        self, x: BinaryInteger[B], y: BinaryInteger[B]
    ) -> tuple[BinaryInteger[B], BinaryInteger[B]]:
        """Divide as on paper, and round down. A negative x uses x // y == ~(~x // y)."""
        if y.low < 1:
            raise InvalidValueError(
                f"a divisor must be positive in every row, and this one may be {y.low}; "
                "say what happens then, as in a // max(b, 1) if b > 0 else 0",
                id="invalid_divisor",
            )
        remainder = self.make_constant(0)
        quotient_bits = [x.sign_bit]
        for bit in reversed(x.bits[:-1]):
            partial = BinaryInteger([bit ^ x.sign_bit, *remainder.bits], 0, 2 * remainder.high + 1)
            difference = self.subtract_integers(partial, y)
            quotient_bits.insert(0, ~difference.sign_bit ^ x.sign_bit)
            remainder = self._select_by_bit(difference.sign_bit, partial, difference)
            remainder = self._make_bounded_integer(remainder.bits, 0, y.high - 1)
        complement = self.add_integers(y, self.invert_bits(remainder))
        remainder = self._select_by_bit(x.sign_bit, complement, remainder)
        corners = [a // b for a in (x.low, x.high) for b in (y.low, y.high)]
        return (
            self._make_bounded_integer(quotient_bits, min(corners), max(corners)),
            self._make_bounded_integer(remainder.bits, 0, y.high - 1),
        )

    # Bitwise operations

    def invert_bits(self, x: BinaryInteger[B]) -> BinaryInteger[B]:
        return self._make_bounded_integer([~bit for bit in x.bits], ~x.high, ~x.low)

    def compute_bitwise_and(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        result = self._combine_bits(and_, x, y)
        if masks := [operand.high for operand in (x, y) if operand.low >= 0]:
            return self._make_bounded_integer(result.bits, 0, min(masks))
        return result

    def compute_bitwise_or(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self._combine_bits(or_, x, y)

    def compute_bitwise_xor(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self._combine_bits(xor, x, y)

    def _combine_bits(
        self, operator: Callable[[B, B], B], x: BinaryInteger[B], y: BinaryInteger[B]
    ) -> BinaryInteger[B]:
        if x.low == x.high and y.low == y.high:
            return self.make_constant(operator(x.low, y.low))  # type: ignore[arg-type]
        width = max(len(x.bits), len(y.bits))
        bits = list(map(operator, x.resize_bits(width), y.resize_bits(width), strict=True))
        high = (1 << width - 1) - 1
        return self._make_bounded_integer(bits, 0 if min(x.low, y.low) >= 0 else ~high, high)

    def shift_left(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self._shift_by_integer(x, y, 1)

    def shift_right(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self._shift_by_integer(x, y, -1)

    def _shift_by_integer(
        self, x: BinaryInteger[B], y: BinaryInteger[B], direction: int
    ) -> BinaryInteger[B]:
        if y.low < 0:
            raise InvalidValueError(
                f"a shift count or an exponent must not be negative, and this one may be {y.low}"
            )
        for position, bit in enumerate(y.bits[:-1]):
            x = self._select_by_bit(bit, self._shift_by_constant(x, direction << position), x)
        return x

    def _shift_by_constant(self, x: BinaryInteger[B], count: int) -> BinaryInteger[B]:
        """Shift left by `count` bits, or right if it is negative."""
        if count < 0:
            count = min(-count, len(x.bits) - 1)
            return self._make_bounded_integer(x.bits[count:], x.low >> count, x.high >> count)
        bits = [self._false] * _check_integer_width(count) + x.bits
        return self._make_bounded_integer(bits, x.low << count, x.high << count)

    # Comparisons and conditions, whose truth values are the integers 0 and 1

    def compare_less(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self._make_truth_value(self.subtract_integers(x, y).sign_bit)

    def compare_greater(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self.compare_less(y, x)

    def compare_less_or_equal(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self.negate_condition(self.compare_less(y, x))

    def compare_greater_or_equal(
        self, x: BinaryInteger[B], y: BinaryInteger[B]
    ) -> BinaryInteger[B]:
        return self.negate_condition(self.compare_less(x, y))

    def compare_unequal(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self._make_truth_value(reduce(or_, self.compute_bitwise_xor(x, y).bits))

    def compare_equal(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self.negate_condition(self.compare_unequal(x, y))

    def negate_condition(self, x: BinaryInteger[B]) -> BinaryInteger[B]:
        return self._make_truth_value(~self._get_condition_bit(x))

    def conjoin_conditions(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self._make_truth_value(self._get_condition_bit(x) & self._get_condition_bit(y))

    def disjoin_conditions(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self._make_truth_value(self._get_condition_bit(x) | self._get_condition_bit(y))

    def select_by_condition(
        self, x: BinaryInteger[B], condition: BinaryInteger[B], y: BinaryInteger[B]
    ) -> BinaryInteger[B]:
        """Return `x if condition else y`."""
        return self._select_by_bit(self._get_condition_bit(condition), x, y)

    def select_minimum(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        bits = self.select_by_condition(x, self.compare_less(x, y), y).bits
        return self._make_bounded_integer(bits, min(x.low, y.low), min(x.high, y.high))

    def select_maximum(self, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        return self.invert_bits(self.select_minimum(self.invert_bits(x), self.invert_bits(y)))

    def compute_absolute_value(self, x: BinaryInteger[B]) -> BinaryInteger[B]:
        bits = self._select_by_bit(x.sign_bit, self.negate_integer(x), x).bits
        return self._make_bounded_integer(bits, max(x.low, -x.high, 0), max(-x.low, x.high))

    def _get_condition_bit(self, x: BinaryInteger[B]) -> B:
        if x.low < 0 or x.high > 1:
            raise InvalidValueError(
                "and, or, not and if need a value that is 0 or 1; is this one meant bit by bit, "
                "or as a condition? Write &, | or ~ for the first, and a != 0 for the second",
                id="ambiguous_formula",
            )
        return x.bits[0]

    def _select_by_bit(self, bit: B, x: BinaryInteger[B], y: BinaryInteger[B]) -> BinaryInteger[B]:
        if bit is self._true:
            return x
        if bit is self._false:
            return y
        width = max(len(x.bits), len(y.bits))
        pairs = zip(x.resize_bits(width), y.resize_bits(width), strict=True)
        bits = [y_bit ^ (bit & (x_bit ^ y_bit)) for x_bit, y_bit in pairs]
        return self._make_bounded_integer(bits, min(x.low, y.low), max(x.high, y.high))
