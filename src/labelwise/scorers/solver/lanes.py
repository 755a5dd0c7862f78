"""A vector of `LANES` numbers for kernels, which stays in registers while a row's non-zeros go by.

Numba's own loops would keep it in memory and run at a third of the speed. The cache does not notice edits here from
the kernels in other files, so delete the `__pycache__` folders after one.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel

LANES = 32

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="labelwise.lanes")


_LANES = _Lanes()
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A vector as it is, or a number copied to every lane."""
    if isinstance(kind, _Lanes):
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_FLOATS, ir.Undefined), number, _INT(0))
    return builder.shuffle_vector(first, first, ir.Constant(_INTS, None))


def _lanewise(emit: Callable[..., Any]) -> Any:
    """A function of two vectors or numbers, from the instructions that `emit` writes."""

    def typed(_: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            return emit(builder, *(_spread(context, builder, *pair) for pair in pairs))

        return _LANES(a, b), generate

    return intrinsic(typed)


def _define_operator(symbol: Any, instruction: Callable[..., Any]) -> None:
    """Let kernels use a Python operator where either side is a vector."""
    apply = _lanewise(lambda builder, a, b: instruction(builder, a, b, flags=("contract",)))

    def implementation(a: Any, b: Any) -> Any:
        return apply(a, b)

    def implementation_for(a: Any, b: Any) -> Any:
        """Numba calls this with the operands' types."""
        return implementation if _LANES in (a, b) else None

    overload(symbol)(implementation_for)


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


def _bits_to_exponent(builder: Any, x: Any, offset: Any) -> Any:
    """floor(log2(x / offset)), read from the bits: a float32's exponent lies above its 23 bits of fraction."""
    bits = builder.sub(builder.bitcast(x, _INTS), builder.bitcast(offset, _INTS))
    return builder.sitofp(builder.ashr(bits, ir.Constant(_INTS, [23] * LANES)), _FLOATS)


def _add_to_exponent(builder: Any, x: Any, power: Any) -> Any:
    """x * 2 ** power, for a whole power."""
    shifted = builder.shl(builder.fptosi(power, _INTS), ir.Constant(_INTS, [23] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(x, _INTS), shifted), _FLOATS)


smaller = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
larger = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
# zero_where_nan(a, b) is a, but 0 in the lanes where b is NaN.
zero_where_nan = _lanewise(
    lambda builder, a, b: builder.select(builder.fcmp_ordered("ord", b, b), a, ir.Constant(_FLOATS, None))
)
floor_log2_of_ratio = _lanewise(_bits_to_exponent)
times_power_of_two = _lanewise(_add_to_exponent)


def _address(context: Any, builder: Any, signature: Any, values: Any, stride: int) -> Any:
    """For a call f(array, index, ...): a pointer to the array's entry number `index * stride`."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(data, [builder.mul(index, index.type(stride))])


def _load(_: Any, matrix: Any, row: Any) -> Any:
    """`load(matrix, row)` is that row as a vector."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, LANES)
        return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return _LANES(matrix, row), generate


def _store(_: Any, matrix: Any, row: Any, vector: Any) -> Any:
    """`store(matrix, row, vector)` writes the vector to that row."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, LANES)
        builder.store(values[2], builder.bitcast(address, _FLOATS.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(matrix, row, vector), generate


def _prefetch(_: Any, array: Any, position: Any) -> Any:
    """`prefetch(array, position)` asks the processor to bring that entry into its cache."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, values, 1), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])
        return context.get_dummy_value()

    return types.none(array, position), generate


def _lanes_over(_: Any, vector: Any, level: Any) -> Any:
    """`lanes_over(vector, level)` is an integer with a bit set for each lane that holds more than the level."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        are_over = builder.fcmp_ordered(">", values[0], _spread(context, builder, values[1], signature.args[1]))
        return builder.zext(builder.bitcast(are_over, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(vector, level), generate


def _lowest_bit(_: Any, word: Any) -> Any:
    """`lowest_bit(word)` is the position of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), generate


lanes_over = intrinsic(_lanes_over)
lowest_bit = intrinsic(_lowest_bit)
load = intrinsic(_load)
store = intrinsic(_store)
prefetch = intrinsic(_prefetch)


@kernel
def shuffle(order: Array, state: Array) -> None:
    """Fisher and Yates's shuffle on a linear congruential generator, which needs no lock on the interpreter."""
    x = state[0]
    for i in range(len(order) - 1, 0, -1):
        x = x * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        j = ((x >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        order[i], order[j] = order[j], order[i]
    state[0] = x


def aligned_zeros(n_rows: int) -> Array:
    """Rows x `LANES` zeros whose rows begin on a cache line; a row that straddles three lines is slower by a third."""
    buffer = np.zeros(n_rows * LANES + 16, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + n_rows * LANES].reshape(n_rows, LANES)
