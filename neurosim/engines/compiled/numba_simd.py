"""Compile the operations of `simd.py` to LLVM vector instructions.

Each operation has two parts in numba: a function that infers its signature, and one that emits its
instructions ("lowering").
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once_value, get_or_insert_function
from numba.extending import lower_builtin, models, register_model, type_callable

from neurosim.engines.compiled import simd

_INT32 = ir.IntType(32)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lane_count: int = simd.LANE_COUNT) -> None:
        self.dtype = dtype
        self.lane_count = lane_count
        super().__init__(f"vector({lane_count} x {dtype})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        element_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element_type, vector_type.lane_count))


_FLOAT64_VECTOR = _VectorType(types.float64)
_FLOAT32_VECTOR = _VectorType(types.float32, simd.FLOAT32_LANE_COUNT)
_BOOLEAN_VECTOR = _VectorType(types.boolean)


def register_simd_operations() -> None:
    _register_simd_function(simd.make_zero_simd_vector, lambda: _FLOAT64_VECTOR, _emit_zero_vector)
    _register_simd_function(
        simd.load_simd_vector,
        lambda array, offset, count: _FLOAT64_VECTOR(array, types.intp, types.intp),
        _emit_vector_load,
    )
    _register_simd_function(
        simd.load_float32_simd_vector,
        lambda array, offset, count: _FLOAT32_VECTOR(array, types.intp, types.intp),
        _emit_vector_load,
    )
    _register_simd_function(
        simd.store_simd_vector,
        lambda array, offset, count, vector: types.void(array, types.intp, types.intp, vector),
        _emit_vector_store,
    )
    _register_simd_function(simd.sum_lanes, lambda vector: vector.dtype, _emit_llvm_lane_sum)
    _register_simd_function(
        simd.select_lanes, lambda condition, if_true, if_false: _FLOAT64_VECTOR, _emit_vector_select
    )
    _register_simd_function(
        simd.pack_bitmask, lambda condition: types.int64, _emit_llvm_lane_bitmask
    )
    _register_simd_function(
        simd.prefetch_address, lambda address: types.void(types.intp), _emit_llvm_prefetch
    )
    _register_simd_function(simd.copy_record_to_stack, lambda record: record, _emit_record_copy)

    type_callable(abs)(lambda context: _infer_vector_abs_type)
    lower_builtin(abs, _VectorType)(_emit_vector_abs)
    _register_simd_operator(operator.add, lambda builder: builder.fadd)
    _register_simd_operator(operator.iadd, lambda builder: builder.fadd)
    _register_simd_operator(operator.sub, lambda builder: builder.fsub)
    _register_simd_operator(operator.mul, lambda builder: builder.fmul)
    _register_simd_operator(
        operator.lt, lambda builder: partial(builder.fcmp_ordered, "<"), _BOOLEAN_VECTOR
    )
    _register_simd_operator(
        operator.gt, lambda builder: partial(builder.fcmp_ordered, ">"), _BOOLEAN_VECTOR
    )


def _register_simd_function(function: Any, infer_signature: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda context: infer_signature)
    lower_builtin(function, types.VarArg(types.Any))(emit)


def _register_simd_operator(
    function: Any, get_instruction: Callable[[Any], Any], result_type: _VectorType | None = None
) -> None:
    """Define a binary operator for two vectors, and for a vector and a float64."""

    def infer_result_type(left: Any, right: Any) -> Any:
        for operand in left, right:
            if isinstance(operand, _VectorType):
                return result_type or operand
        return None

    def emit_operator(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return get_instruction(builder)(
            *(_broadcast_scalar_to_vector(builder, value) for value in arguments)
        )

    type_callable(function)(lambda context: infer_result_type)
    lower_builtin(function, _VectorType, _VectorType)(emit_operator)
    lower_builtin(function, _VectorType, types.Float)(emit_operator)
    lower_builtin(function, types.Float, _VectorType)(emit_operator)


def _infer_vector_abs_type(operand: Any) -> Any:
    return operand if isinstance(operand, _VectorType) else None


def _emit_vector_abs(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector_type = arguments[0].type
    return _emit_llvm_intrinsic_call(builder, "llvm.fabs.{}", vector_type, vector_type, arguments)


def _emit_zero_vector(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.get_value_type(signature.return_type)(None)


def _emit_vector_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type = signature.args[0]
    lane_count = signature.return_type.lane_count
    vector_type, operands = _emit_address_and_lane_mask(
        context, builder, array_type, arguments, lane_count
    )
    operands.append(vector_type(None))  # zeros for the lanes that are masked out
    vector = _emit_llvm_intrinsic_call(
        builder, "llvm.masked.load.{}.p0", vector_type, vector_type, operands
    )
    # llvmlite omits a conversion from a type to itself.
    conversions = {types.float32: builder.fpext, types.float64: builder.fptrunc}
    convert = conversions.get(array_type.dtype, builder.sitofp)
    return convert(vector, context.get_value_type(signature.return_type))


def _emit_vector_store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type = signature.args[0]
    lane_count = signature.args[3].lane_count
    vector_type, operands = _emit_address_and_lane_mask(
        context, builder, array_type, arguments, lane_count
    )
    operands.insert(0, arguments[3])
    _emit_llvm_intrinsic_call(
        builder, "llvm.masked.store.{}.p0", vector_type, ir.VoidType(), operands
    )
    return context.get_dummy_value()


def _emit_address_and_lane_mask(
    context: Any, builder: Any, array_type: Any, arguments: Any, lane_count: int
) -> tuple[Any, list[Any]]:
    """Return the vector type in memory, and the address, alignment and mask of a load or store."""
    array, offset, count = arguments[:3]
    vector_type = ir.VectorType(context.get_data_type(array_type.dtype), lane_count)
    address = builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])
    lane_indices = ir.VectorType(_INT32, lane_count)(list(range(lane_count)))
    counts = _broadcast_scalar_to_vector(builder, builder.trunc(count, _INT32), lane_count)
    mask = builder.icmp_signed("<", lane_indices, counts)
    return vector_type, [builder.bitcast(address, vector_type.as_pointer()), _INT32(1), mask]


def _emit_llvm_lane_sum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector_type = arguments[0].type
    operands = [vector_type.element(-0.0), *arguments]
    name = "llvm.vector.reduce.fadd.{}"
    return _emit_llvm_intrinsic_call(
        builder, name, vector_type, vector_type.element, operands, fastmath=["reassoc"]
    )


def _emit_vector_select(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(*(_broadcast_scalar_to_vector(builder, value) for value in arguments))


def _emit_llvm_lane_bitmask(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (condition,) = arguments
    bitmask = builder.bitcast(condition, ir.IntType(condition.type.count))
    return builder.zext(bitmask, ir.IntType(64))


def _emit_llvm_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer_type = ir.IntType(8).as_pointer()
    function_type = ir.FunctionType(ir.VoidType(), [pointer_type, _INT32, _INT32, _INT32])
    function = builder.module.declare_intrinsic("llvm.prefetch", [pointer_type], function_type)
    for_reading = _INT32(0)
    highest_locality = _INT32(3)
    data_cache = _INT32(1)
    pointer = builder.inttoptr(arguments[0], pointer_type)
    builder.call(function, [pointer, for_reading, highest_locality, data_cache])
    return context.get_dummy_value()


def _emit_record_copy(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Copy a record whose fields are all float64."""
    fields_type = ir.ArrayType(ir.DoubleType(), signature.return_type.size // 8)
    fields = builder.load(builder.bitcast(arguments[0], fields_type.as_pointer()), align=1)
    copy = alloca_once_value(builder, fields)
    return builder.bitcast(copy, arguments[0].type)


def _broadcast_scalar_to_vector(builder: Any, value: Any, lane_count: int = simd.LANE_COUNT) -> Any:
    """Return a vector with a scalar `value` in every lane. A vector is returned unchanged."""
    if isinstance(value.type, ir.VectorType):
        return value
    vector = builder.insert_element(ir.VectorType(value.type, lane_count)(None), value, _INT32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, lane_count)(None))


def _emit_llvm_intrinsic_call(
    builder: Any,
    name_template: str,
    vector_type: Any,
    return_type: Any,
    operands: Any,
    **flags: Any,
) -> Any:
    """Call an LLVM intrinsic whose name includes the vector type."""
    function_type = ir.FunctionType(return_type, [operand.type for operand in operands])
    name = name_template.format(f"v{vector_type.count}{vector_type.element.intrinsic_name}")
    function = get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, operands, **flags)
