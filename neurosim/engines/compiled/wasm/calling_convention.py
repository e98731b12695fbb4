"""How a call of an entry point is matched to its module, and how its arguments are passed.

Both follow from the arguments themselves, so no kernel is listed anywhere. As in numba's own
convention, tuples are flattened in order. Each parameter is one 64-bit word, and an array is passed
by its address.
"""

import struct
from collections.abc import Callable, Iterable
from hashlib import sha256
from types import FunctionType
from typing import Any

import numpy as np

from neurosim.arrays import Array

type Signature = tuple[object, ...]

_INT32 = np.dtype(np.int32)


class FlatArguments:
    """The arguments of one call: their `signature`, and the `words` that a module receives.

    numpy's default integer has 32 bits in a browser, and 64 where the modules are compiled. So an
    int32 array is passed as an int64 copy, and `widened_arrays` pairs each array with its copy.
    A kernel must therefore not write to an int32 array that overlaps another argument.
    """

    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self.words: list[int] = []
        self.widened_arrays: list[tuple[Array, Array]] = []
        self._types: list[object] = []
        self._append_values(arguments)
        self.signature: Signature = tuple(self._types)

    def _append_values(self, values: Iterable[Any]) -> None:
        for value in values:
            if isinstance(value, np.ndarray):
                self._append_array(value)
            elif isinstance(value, tuple):
                self._types.append((type(value), len(value)))
                self._append_values(value)
            elif isinstance(value, bool | np.bool_):
                self._types.append(bool)
                self.words.append(int(value))
            elif isinstance(value, int | np.signedinteger):
                self._types.append(int)
                self.words.append(int(value))
            elif isinstance(value, float):
                self._types.append(float)
                self.words += struct.unpack("q", struct.pack("d", value))
            else:  # None, or a type for which `compiler` makes no module
                self._types.append(type(value))
                self.words.append(0)

    def _append_array(self, array: Array) -> None:
        if array.dtype == _INT32:
            self.widened_arrays.append((array, array.astype(np.int64)))
            array = self.widened_arrays[-1][1]
        self._types.append((array.dtype, array.ndim, array.flags.c_contiguous))
        # The two zeros are numba's pointers to the array's owner, which no kernel reads.
        self.words += 0, 0, array.size, array.itemsize, array.ctypes.data
        self.words += array.shape
        self.words += array.strides


def compute_module_name(entry_point: Callable[..., Any], signature: Signature) -> str:
    """Return the name of the module that runs `entry_point` on arguments with this `signature`."""
    digest = sha256(repr((_describe_closure(entry_point), signature)).encode()).hexdigest()
    return f"{entry_point.__name__.lstrip('_')}-{digest[:16]}"


def _describe_closure(value: object) -> object:
    """Include the captured values, since all kernels of `make_epoch_loop` have the same name."""
    if not isinstance(value, FunctionType):
        return value
    captured_values = [_describe_closure(cell.cell_contents) for cell in value.__closure__ or ()]
    return value.__module__, value.__qualname__, captured_values
