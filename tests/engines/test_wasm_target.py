"""Naming and compiling WebAssembly modules. tests/editor/test_site_engine.py runs them."""

import numpy as np
import pytest

from neurosim.engines.compiled.wasm.calling_convention import FlatArguments, compute_module_name

PRIMES = np.array([2, 3, 5, 7])


def get_prime(index):
    return PRIMES[index]


def make_caller(helper):
    def call_helper(argument):
        return helper(argument)

    return call_helper


def get_module_name(entry_point, *arguments):
    return compute_module_name(entry_point, FlatArguments(arguments).signature)


def test_module_name_with_32_bit_or_read_only_integers_is_unchanged():
    read_only_array = np.broadcast_to(np.int32([4, 5]), 2)
    expected = get_module_name(get_prime, np.zeros(3, np.int64), 1)
    assert get_module_name(get_prime, read_only_array, np.int32(2)) == expected


def test_module_name_with_any_other_argument_types_differs():
    matrix = np.zeros((2, 2))
    argument_lists = [
        *[(value,) for value in (1, 1.0, True, None, np.float32(1), np.uint64(1))],
        *[(array,) for array in (matrix, matrix.T, matrix[0], matrix.astype(np.float32))],
        ((1, 1), 1),
        (1, (1, 1)),
        ((1, 1, 1),),
    ]
    names = {get_module_name(get_prime, *arguments) for arguments in argument_lists}
    assert len(names) == len(argument_lists)


def test_module_name_of_closures_over_different_helpers_differs():
    names = {get_module_name(make_caller(helper), 1) for helper in (get_prime, make_caller)}
    assert len(names) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("index", "message"), [(1, "reads a global array"), (np.uint8(1), "argument of type uint8")]
)
def test_compile_wasm_module_with_unsupported_kernel_raises(index, message):
    pytest.importorskip("numba")
    from neurosim.engines.compiled.wasm.compiler import UnsupportedKernelError, compile_wasm_module

    with pytest.raises(UnsupportedKernelError, match=message):
        compile_wasm_module(get_prime, (index,))
