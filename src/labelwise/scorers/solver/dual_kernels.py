"""The passes over the rows of dual coordinate ascent, for `LANES` labels at a time.

A row of the weights W (features + 1 x LANES) or of the dual state P (rows x LANES) is one machine vector, which
stays in registers while a row's non-zeros go by. Numba's own loops would keep it in memory and run at a third of
the speed, so the first half of this file gives Numba a vector type. It is here, and not in a file of its own,
because the cache would not notice edits there.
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


load = intrinsic(_load)
store = intrinsic(_store)
prefetch = intrinsic(_prefetch)


@kernel
def sigmoid(z: Any) -> Any:
    """exp(-z) is a Taylor polynomial at -z/32, squared five times; the result is good to about 1e-6."""
    t = smaller(larger(z, -24.0), 16.0) * (-1 / 32)
    e = 1.0 + t * (1.0 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720))))))
    for _ in range(5):
        e = e * e
    return 1.0 / (1.0 + e)


@kernel
def log(x: Any) -> Any:
    """Split off a power of two, then sum the series of 2 artanh((m - 1) / (m + 1))."""
    power = floor_log2_of_ratio(x, 0.70710678)
    m = times_power_of_two(x, 0.0 - power)
    t = (m - 1.0) / (m + 1.0)
    u = t * t
    return power * 0.69314718 + t * (2.0 + u * (2 / 3 + u * (2 / 5 + u * (2 / 7))))


@kernel
def shuffle(order: Array, state: Array) -> None:
    """Fisher and Yates's shuffle on a linear congruential generator, which needs no lock on the interpreter."""
    x = state[0]
    for i in range(len(order) - 1, 0, -1):
        x = x * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        j = ((x >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        order[i], order[j] = order[j], order[i]
    state[0] = x


@kernel
def ascend(
    indptr: Array, indices: Array, values: Array, lengths: Array, costs: Array, order: Array, P: Array, W: Array
) -> float:
    """Visit the rows in `order`, moving each p toward sigmoid(w . x) while keeping W = sum_i cost_i (y_i - p_i) x_i.

    `lengths` are the rows' squared lengths, with the intercept's 1. A NaN in P is an unknown label, and moves
    nothing. Returns an estimate of the duality gap during the pass.
    """
    n = len(order)
    intercept_row = len(W) - 1
    bias = load(W, intercept_row)
    gap = bias * 0.0  # A vector of zeros.
    for t in range(n):
        # The order is random, so the processor cannot guess which memory comes next.
        far = order[min(t + 8, n - 1)]
        near = order[min(t + 3, n - 1)]
        prefetch(indptr, far)
        prefetch(lengths, far)
        prefetch(costs, far)
        prefetch(P, near * LANES)
        prefetch(P, near * LANES + 16)
        for at in range(indptr[near], indptr[near + 1] + 15, 16):
            prefetch(indices, at)
            prefetch(values, at)

        i = order[t]
        start = np.uint64(indptr[i])
        stop = np.uint64(indptr[i + 1])
        z = bias
        for entry in range(start, stop):
            z = z + values[entry] * load(W, indices[entry])
        p = load(P, i)
        goal = sigmoid(z)
        # The sigmoid is steepest at the point between p and its goal that is nearest 1/2; this step cannot overshoot.
        steepest = smaller(larger(smaller(p, goal), 0.5), larger(p, goal))
        slope = steepest * (1.0 - steepest) + 1e-12
        distance = zero_where_nan(goal - p, p)
        step = zero_where_nan(distance / (1.0 + lengths[i] * costs[i] * slope), p)
        store(P, i, p + step)
        gap = gap + zero_where_nan(costs[i] * distance * distance / slope, p)
        change = step * -costs[i]
        bias = bias + change
        for entry in range(start, stop):
            store(W, indices[entry], load(W, indices[entry]) + values[entry] * change)
    store(W, intercept_row, bias)
    lanes = np.empty((1, LANES), np.float32)
    store(lanes, 0, gap)
    return float(lanes.sum()) / 2


@kernel
def measure(
    indptr: Array, indices: Array, values: Array, costs: Array, rows: Array, P: Array, W: Array
) -> tuple[float, float]:
    """The duality gap, sum_i cost_i KL(p_i, sigmoid(w . x_i)), and the dual objective, both summed over labels."""
    gap = dual = 0.0
    sums = np.empty((2, LANES), np.float32)
    bias = load(W, len(W) - 1)
    for first in range(0, len(rows), 256):  # Short float32 sums, added up in float64.
        divergence = entropy = bias * 0.0
        for i in rows[first : first + 256]:
            z = bias
            for entry in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
                z = z + values[entry] * load(W, indices[entry])
            p = load(P, i)
            goal = sigmoid(z)
            # The floors keep the logarithms finite.
            yes = larger(p, 1e-12)
            no = larger(1.0 - p, 1e-12)
            minus_entropy = yes * log(yes) + no * log(no)
            row_divergence = minus_entropy - yes * log(goal) - no * log(larger(1.0 - goal, 1e-7))
            divergence = divergence + zero_where_nan(costs[i] * row_divergence, p)
            entropy = entropy - zero_where_nan(costs[i] * minus_entropy, p)
        store(sums, 0, divergence)
        store(sums, 1, entropy)
        for k in range(LANES):
            gap += sums[0, k]
            dual += sums[1, k]
    for w in W.reshape(-1):
        dual -= 0.5 * w * w
    return gap, dual
