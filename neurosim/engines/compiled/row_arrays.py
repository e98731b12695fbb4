"""Dense and sparse rows in the form that kernels read, and weighted sums over them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from neurosim.arrays import Array, Floats, Matrix, is_sparse
from neurosim.engines.compiled import jit
from neurosim.engines.compiled.jit import (
    jit_helper,
    jit_overloaded_helper,
    jit_reassociating_helper,
    to_signed,
)
from neurosim.engines.compiled.kernel import Feature
from neurosim.engines.compiled.simd import (
    CACHE_LINE_BYTES,
    LANE_COUNT,
    load_simd_vector,
    prefetch_address,
    sum_lanes,
)

MIN_VECTORIZED_TERMS = 16
MAX_CACHED_VALUES = 2**17  # a matrix up to this size stays in the cache, and needs no prefetching


class SparseRows(NamedTuple):
    """The arrays of a CSR matrix."""

    values: Floats
    columns: Array
    indptr: Array


Rows = Any  # a float64 or float32 matrix, or `SparseRows`; a kernel is compiled for each
Row = tuple[Array, Array]  # the values, and their columns if the row is sparse
WeightedSum = tuple[float, float]  # the sum of the terms, and the sum of their magnitudes


def make_read_only_array(array: Array, dtype: type) -> Array:
    """Return a contiguous read-only view. numba would compile again for a writable array."""
    view: Array = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


NO_COLUMNS = make_read_only_array(np.zeros(0), np.int32)


def to_contiguous_float_matrix(matrix: Matrix) -> Matrix:
    """Return a dense matrix in row-major order, as float32 if that is exact and else as float64."""
    if is_sparse(matrix):
        return matrix
    if np.can_cast(matrix.dtype, np.float32) and Feature.FLOAT32_ROWS in jit.target.features:
        return make_read_only_array(matrix, np.float32)
    return make_read_only_array(matrix, np.float64)


def convert_rows_for_kernel(matrix: Matrix) -> Rows:
    if not is_sparse(matrix):
        return to_contiguous_float_matrix(matrix)
    return SparseRows(
        make_read_only_array(matrix.data, np.float64),
        make_read_only_array(matrix.indices, np.int32),
        make_read_only_array(matrix.indptr, np.int64),
    )


@jit_overloaded_helper
def get_row(rows_type: Any, index_type: Any) -> Callable[[Rows, int], Row]:
    def get_dense_row(rows: Array, index: int) -> Row:
        return rows[index], NO_COLUMNS

    def get_sparse_row(rows: SparseRows, index: int) -> Row:
        start, stop = rows.indptr[index], rows.indptr[index + 1]
        return rows.values[start:stop], rows.columns[start:stop]

    return get_dense_row if hasattr(rows_type, "ndim") else get_sparse_row


@jit_helper
def prefetch_row(matrix: Array, row: int, part: int = 0, part_count: int = 1) -> None:
    """Prefetch a row, or one of `part_count` interleaved parts of it."""
    row_bytes = matrix.strides[0]
    offset = part * CACHE_LINE_BYTES
    while offset < row_bytes + CACHE_LINE_BYTES:  # a `range` with this step would cost a division
        prefetch_address(to_signed(matrix.ctypes.data) + row * row_bytes + offset)
        offset += part_count * CACHE_LINE_BYTES


@jit_helper
def get_fractional_part(term: float) -> float:
    """Return a value that is 0 only for an integer, so that a sum tests many with no branch."""
    return abs(term - float(np.floor(term)))


@jit_helper
def compute_simd_weighted_sum(weights: Floats, values: Array) -> WeightedSum:
    """Return the weighted sum of `values`, added in any order. `weights` may be longer."""
    tail_start = (len(values) - 1) // LANE_COUNT * LANE_COUNT
    tail_count = len(values) - tail_start
    tail_weights = load_simd_vector(weights, tail_start, tail_count)
    potential = tail_weights * load_simd_vector(values, tail_start, tail_count)
    magnitude = abs(potential)
    for offset in range(0, tail_start, LANE_COUNT):
        terms = load_simd_vector(weights, offset, LANE_COUNT) * load_simd_vector(
            values, offset, LANE_COUNT
        )
        potential = potential + terms
        magnitude = magnitude + abs(terms)
    return sum_lanes(potential), sum_lanes(magnitude)


@jit_helper
def compute_weighted_sum(weights: Floats, row: Row) -> WeightedSum:
    """Return the weighted sum. A short one is added in order, as on the events engine."""
    values, columns = row
    if len(values) >= MIN_VECTORIZED_TERMS and not len(columns):
        return compute_simd_weighted_sum(weights, values)
    potential = 0.0
    magnitude = 0.0
    for index in range(len(values)):
        column = np.uint32(columns[index] if len(columns) else index)  # unsigned: no wraparound
        term = weights[column] * values[index]
        potential += term
        magnitude += abs(term)
    return potential, magnitude


@jit_reassociating_helper
def are_terms_integers(weights: Floats, values: Array) -> bool:
    fraction_sum = 0.0
    for index in range(len(values)):
        fraction_sum += get_fractional_part(weights[index] * values[index])
    return fraction_sum == 0
