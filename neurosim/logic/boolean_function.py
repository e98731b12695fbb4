"""Boolean functions as big integers, so that one operation handles every row of a truth table."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from neurosim.arrays import Booleans, Integers

type Cube = dict[int, bool]  # a conjunction of literals: the required value of some inputs


class BooleanFunction(NamedTuple):
    """Bit r of `bits` is the value in row r. Input 0 is the highest bit of a row index."""

    bits: int
    input_count: int

    @classmethod
    def from_column(cls, column: Booleans) -> Self:
        """Return the function that has this truth column."""
        packed = np.packbits(column, bitorder="little").tobytes()
        return cls(int.from_bytes(packed, "little"), len(column).bit_length() - 1)

    @classmethod
    def from_cube(cls, cube: Cube, input_count: int) -> Self:
        """Return the function that is true exactly where `cube` is."""
        bits = _make_all_true_bit_mask(input_count)
        input_masks = _make_input_bit_masks(input_count)
        for index, value in cube.items():
            bits &= input_masks[index] if value else ~input_masks[index]
        return cls(bits, input_count)

    def __invert__(self) -> BooleanFunction:
        return BooleanFunction(
            self.bits ^ _make_all_true_bit_mask(self.input_count), self.input_count
        )

    def find_true_rows(self) -> Integers:
        """Return the indices of the rows in which it is true."""
        packed = self.bits.to_bytes(2**self.input_count // 8 + 1, "little")
        return np.flatnonzero(np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little"))

    def get_input_mask(self, index: int) -> int:
        """Return a bit mask of the rows in which that input is true."""
        return _make_input_bit_masks(self.input_count)[index]

    def get_truth_table_stride_of_input(self, index: int) -> int:
        """Return the distance between two rows that differ only in that input."""
        return 1 << (self.input_count - 1 - index)

    def compute_cofactors(self, index: int) -> tuple[int, int]:
        """Return the bits with that input false and true, both in the rows where it is false."""
        true_bits = self.bits & self.get_input_mask(index)
        return self.bits ^ true_bits, true_bits >> self.get_truth_table_stride_of_input(index)

    def compute_pair_cofactor(self, true_input: int, false_input: int) -> int:
        """Return the bits with one input true and one false, in the rows where both are false."""
        _, cofactor = self.compute_cofactors(true_input)
        return cofactor ^ (cofactor & self.get_input_mask(false_input))

    def negate_inputs(self, indices: list[int]) -> BooleanFunction:
        """Return the function that results from negating each of these inputs."""
        function = self
        for index in indices:
            negative, positive = function.compute_cofactors(index)
            bits = negative << self.get_truth_table_stride_of_input(index) | positive
            function = BooleanFunction(bits, self.input_count)
        return function

    def is_symmetric_in_inputs(self, first: int, second: int) -> bool:
        """Return whether swapping these two inputs leaves the function unchanged."""
        return self.compute_pair_cofactor(first, second) == self.compute_pair_cofactor(
            second, first
        )

    def is_increasing_in_input(self, index: int) -> bool:
        """Return whether making that input true never makes the function false."""
        negative, positive = self.compute_cofactors(index)
        return negative | positive == positive

    def find_relevant_inputs(self) -> list[int]:
        """Return the inputs on which the function depends."""
        indices = range(self.input_count)
        return [index for index in indices if len(set(self.compute_cofactors(index))) == 2]


@cache
def _make_all_true_bit_mask(input_count: int) -> int:
    return (1 << (1 << input_count)) - 1


@cache
def _make_input_bit_masks(input_count: int) -> list[int]:
    if input_count == 0:
        return []
    half = 1 << (input_count - 1)
    later_masks = (mask << half | mask for mask in _make_input_bit_masks(input_count - 1))
    return [_make_all_true_bit_mask(input_count - 1) << half, *later_masks]


class SymmetricForm(NamedTuple):
    """A function that depends only on how many of some literals are true."""

    literals: Cube
    values_by_count: list[bool]


def find_symmetric_form(function: BooleanFunction) -> SymmetricForm | None:
    """Return the function's symmetric form, or None if it has none."""
    support = function.find_relevant_inputs()
    negated = [index for index in support if not function.is_symmetric_in_inputs(support[0], index)]
    normalized = function.negate_inputs(negated)
    if not all(normalized.is_symmetric_in_inputs(*pair) for pair in pairwise(support)):
        return None
    rows = np.cumsum([0, *map(normalized.get_truth_table_stride_of_input, support)]).tolist()
    values_by_count = [bool(normalized.bits >> row & 1) for row in rows]
    return SymmetricForm({index: index not in negated for index in support}, values_by_count)


def find_sum_of_products(
    function: BooleanFunction,
    max_cubes: float = math.inf,
    upper_bound: BooleanFunction | None = None,
) -> list[Cube] | None:
    """Return an irredundant sum of products, or None if it has more than `max_cubes`.

    It may also cover any row of `upper_bound`. This is the Minato-Morreale algorithm.
    """
    cubes: list[Cube] = []

    def cover_rows_with_cubes(lower: int, upper: int, prefix: Cube, index: int) -> int:
        """Cover all rows of `lower` and none outside `upper`. Return the covered rows."""
        if not lower or len(cubes) > max_cubes:
            return 0
        if upper == _make_all_true_bit_mask(function.input_count - index):
            cubes.append(prefix)
            return upper
        half = function.get_truth_table_stride_of_input(index)
        mask = _make_all_true_bit_mask(function.input_count - index - 1)
        lower_off, lower_on = lower & mask, lower >> half
        upper_off, upper_on = upper & mask, upper >> half
        off = cover_rows_with_cubes(
            lower_off & ~upper_on, upper_off, prefix | {index: False}, index + 1
        )
        on = cover_rows_with_cubes(
            lower_on & ~upper_off, upper_on, prefix | {index: True}, index + 1
        )
        uncovered = lower_off & ~off | lower_on & ~on
        shared = cover_rows_with_cubes(uncovered, upper_off & upper_on, prefix, index + 1)
        return (on | shared) << half | off | shared

    cover_rows_with_cubes(function.bits, (upper_bound or function).bits, {}, 0)
    return cubes if len(cubes) <= max_cubes else None


def iter_disjoint_cubes(function: BooleanFunction) -> Iterator[Cube]:
    """Yield cubes whose union is the function, and of which at most one is true in any row."""
    if function.bits == _make_all_true_bit_mask(function.input_count):
        yield {}
    elif function.bits:
        index = function.find_relevant_inputs()[0]
        for value, cofactor in zip((False, True), function.compute_cofactors(index), strict=True):
            bits = cofactor | cofactor << function.get_truth_table_stride_of_input(index)
            for cube in iter_disjoint_cubes(BooleanFunction(bits, function.input_count)):
                yield {index: value} | cube
