"""Compile an entry point to a WebAssembly module, from the LLVM code that numba generates for it.

The process must have NUMBA_OPT=0, so that this code is not yet optimized for another processor.
"""

import json
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from llvmlite import binding as llvm
from numba.np.numpy_support import as_dtype

from neurosim.engines.compiled.jit import register_pending_jit_functions
from neurosim.engines.compiled.numba_target import make_numba_dispatcher
from neurosim.engines.compiled.wasm.calling_convention import FlatArguments

_TRIPLE = "wasm32-unknown-unknown"
_FEATURES = "+simd128,+bulk-memory,+nontrapping-fptoint,+sign-ext,+mutable-globals"


class UnsupportedKernelError(Exception):
    """The entry point needs something that a module cannot have."""


def compile_wasm_module(
    entry_point: Callable[..., Any], arguments: tuple[Any, ...]
) -> dict[str, bytes]:
    """Return the files that `loader` needs for arguments of these types, by their suffix."""
    argument_types = tuple(map(_infer_numba_type, arguments))
    register_pending_jit_functions()
    dispatcher = make_numba_dispatcher(entry_point)
    dispatcher.compile(argument_types)
    description = dispatcher.overloads[argument_types].fndesc
    module = _parse_for_wasm(dispatcher.inspect_llvm(argument_types))
    caller = _generate_caller_ir(
        module.get_function(description.mangled_name), len(FlatArguments(arguments).words)
    )
    module.link_in(_parse_for_wasm(caller))
    return {
        ".wasm": _optimize_and_emit_wasm(module),
        ".json": json.dumps(_describe_result_dtype(description.restype)).encode(),
    }


def _infer_numba_type(value: Any) -> Any:
    """Return the type as which `FlatArguments` passes `value`."""
    if isinstance(value, tuple):
        return numba.types.BaseTuple.from_types(list(map(_infer_numba_type, value)), type(value))
    numba_type = numba.typeof(value)
    if isinstance(numba_type, numba.types.Array):
        dtype = numba.int64 if numba_type.dtype == numba.int32 else numba_type.dtype
        return numba.types.Array(dtype, value.ndim, "C" if value.flags.c_contiguous else "A")
    if numba_type in numba.types.signed_domain:
        return numba.int64
    if numba_type in (numba.boolean, numba.float64, numba.none):
        return numba_type
    raise UnsupportedKernelError(f"it has an argument of type {numba_type}")


def _describe_result_dtype(result_type: Any) -> object:
    """Return a dtype as JSON: a string for a number or a tuple of numbers, and [] for None."""
    if result_type == numba.none:
        return []
    if isinstance(result_type, numba.types.BaseTuple):
        return "".join(f"{as_dtype(item_type).str}," for item_type in result_type)
    return as_dtype(result_type).str


@cache
def _create_wasm_target_machine() -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(_TRIPLE).create_target_machine(features=_FEATURES, opt=3)


def _parse_for_wasm(ir_text: str) -> Any:
    """Return an LLVM module for the WebAssembly target, from text for any target."""
    module = llvm.parse_assembly(re.sub(r'"target-(cpu|features)"="[^"]*"', "", ir_text))
    module.triple = _TRIPLE
    module.data_layout = str(_create_wasm_target_machine().target_data)
    return module


def _generate_caller_ir(kernel: Any, word_count: int) -> str:
    """Return the exported function. It reads the kernel's parameters from an array of words.

    That needs two arguments from JavaScript, where the kernel itself has hundreds.
    """
    types = [str(parameter.type) for parameter in kernel.arguments]
    word_types = types[2:]  # the first two are numba's pointers to the result and the exception
    if len(word_types) != word_count:
        raise UnsupportedKernelError(f"it has {len(word_types)} parameters, not {word_count}")
    # WebAssembly is little-endian, so a narrower type is at the start of its word.
    loads = "\n".join(
        f"%address{index} = getelementptr i64, ptr %words, i32 {index}\n"
        f"%word{index} = load {word_type}, ptr %address{index}"
        for index, word_type in enumerate(word_types)
    )
    operands = "".join(f", {word_type} %word{index}" for index, word_type in enumerate(word_types))
    # "no-jump-tables" keeps LLVM from turning a `switch` into a table of constants.
    return f"""
        declare i32 @"{kernel.name}"({", ".join(types)})
        define i32 @call_kernel(ptr %result, ptr %words)
            "wasm-export-name"="call_kernel" "no-jump-tables"="true" {{
            %exception = alloca ptr
            {loads}
            %status = call i32 @"{kernel.name}"(ptr %result, ptr %exception{operands}) alwaysinline
            ret i32 %status
        }}"""


def _optimize_and_emit_wasm(module: Any) -> bytes:
    """Return an object file. With no data and no second file, it is a module without a linker."""
    for symbol in *module.functions, *module.global_variables:
        if not symbol.is_declaration and symbol.name != "call_kernel":
            symbol.linkage = "internal"  # so that whatever is unused is removed
    machine = _create_wasm_target_machine()
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    pass_builder = llvm.create_pass_builder(machine, options)
    pass_builder.getModulePassManager().run(module, pass_builder)
    content: bytes = machine.emit_object(module)
    # Data would be loaded at address 0, over Python's own.
    for variable in module.global_variables:
        if machine.target_data.get_abi_size(variable.global_value_type):
            raise UnsupportedKernelError("it reads a global array, which must be an argument")
    return content
