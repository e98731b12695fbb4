"""SIMD vectors for kernels. They support `+`, `-`, `*`, `<`, `>` and `abs`, as numpy arrays do.

numba vectorizes loops by itself, but on a short row the set-up of such a loop takes longer than
its body. The numpy code here only defines what each operation means: `numba_simd.py` compiles each
to an LLVM vector instruction, which LLVM splits on a processor with narrower registers.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from neurosim.arrays import Array

CACHE_LINE_BYTES = 64  # also the size of the widest vector register
LANE_COUNT = CACHE_LINE_BYTES // 8
FLOAT32_LANE_COUNT = CACHE_LINE_BYTES // 4

Vector = Any


def allocate_aligned_matrix(row_count: int, column_count: int, dtype: DTypeLike) -> Array:
    """Return zeros with each row padded to whole cache lines, so that no load spans two lines."""
    items_per_line = CACHE_LINE_BYTES // np.dtype(dtype).itemsize
    column_count += -column_count % items_per_line
    buffer: Array = np.zeros(row_count * column_count + items_per_line, dtype)
    start = -buffer.ctypes.data % CACHE_LINE_BYTES // buffer.itemsize
    return buffer[start : start - items_per_line].reshape(row_count, column_count)


def make_zero_simd_vector() -> Vector:
    return np.zeros(LANE_COUNT)


def load_simd_vector(array: Array, offset: int, count: int) -> Vector:
    """Return `count` values from `array[offset:]` as float64. The remaining lanes are 0."""
    return np.pad(array[offset : offset + count].astype(np.float64), (0, LANE_COUNT - count))


def load_float32_simd_vector(array: Array, offset: int, count: int) -> Vector:
    """Return `count` values from `array[offset:]` as float32. The remaining lanes are 0."""
    padding = FLOAT32_LANE_COUNT - count
    return np.pad(array[offset : offset + count].astype(np.float32), (0, padding))


def store_simd_vector(array: Array, offset: int, count: int, vector: Vector) -> None:
    array[offset : offset + count] = vector[:count]


def sum_lanes(vector: Vector) -> Any:
    """Return the sum of the lanes, added in any order."""
    return vector.sum()


def select_lanes(condition: Vector, if_true: Vector, if_false: Vector) -> Vector:
    return np.where(condition, if_true, if_false)


def pack_bitmask(condition: Vector) -> int:
    """Return an integer whose bit n is set if lane n is true."""
    return sum(1 << lane for lane, is_true in enumerate(condition) if is_true)


def prefetch_address(address: int) -> None:
    """Hint that `address` will be read soon. Nothing is read, so any address is safe."""


def copy_record_to_stack(record: Any) -> Any:
    """Return a local copy of a record. Its fields stay in registers, so a loop can vectorize."""
    return record.copy()
