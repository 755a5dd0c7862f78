"""Products with a fixed matrix, in which a row's result is the same to the last bit whatever rows come with it.

BLAS adds up in another order for one row than for many, so a row alone could get another answer than in a batch.
"""

from functools import cached_property
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic
from scipy import sparse

from labelwise.errors import require
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.compiling import kernel

_PANEL_BYTES = 128
"""The sums for a panel. Four such fit in a processor's vector registers."""
_LINE_BYTES = 64
_BLOCK_BYTES = 1 << 19
"""So much of `X` stays in the cache while the panels go by."""


class Factor:
    """The right-hand side of many products."""

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix

    def applied_to(self, X: Matrix) -> Array:
        """`X @ matrix`. Dense rows are multiplied in the matrix's precision, or at least in single."""
        require(X.ndim == 2 and X.shape[1] == len(self.matrix), "a weight for each feature")
        if sparse.issparse(X):  # SciPy takes each row on its own.
            return np.asarray(X @ self._by_row)
        return _product(np.ascontiguousarray(X, self._precision), self._panels, self.matrix.shape[1])

    def __getstate__(self) -> dict[str, Array]:
        return {"matrix": self.matrix}

    @cached_property
    def _by_row(self) -> Array:
        return np.ascontiguousarray(self.matrix)

    @cached_property
    def _precision(self) -> np.dtype[Any]:
        return np.result_type(self.matrix, np.float32)

    @cached_property
    def _panels(self) -> Array:
        """Panels x rows x a few columns each, filled up with zeros. Each row begins on a cache line.

        Reading the matrix is most of the time that one row takes, so half precision is kept. Numba knows it as uint16.
        """
        is_half = self.matrix.dtype == np.float16 and _widens_halves()
        dtype = self.matrix.dtype if is_half else self._precision
        n_rows, n_columns = self.matrix.shape
        width = _PANEL_BYTES // self._precision.itemsize
        n_panels = -(-n_columns // width)
        n_bytes = n_panels * n_rows * width * dtype.itemsize
        buffer = np.zeros(n_bytes + _LINE_BYTES, np.uint8)
        start = -buffer.ctypes.data % _LINE_BYTES
        panels = buffer[start : start + n_bytes].view(dtype).reshape(n_panels, n_rows, width)
        for number, panel in enumerate(panels):
            columns = self.matrix[:, number * width : (number + 1) * width]
            panel[:, : columns.shape[1]] = columns
        return panels.view(np.uint16) if is_half else panels


def _widens_halves() -> bool:
    """Whether the code that Numba makes here has an instruction for that."""
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return not {"+f16c", "+fp-armv8"}.isdisjoint(features.split(","))


class SparseFactor:
    """A sparse right-hand side whose products are dense. SciPy would build a sparse one, in several times the time."""

    def __init__(self, matrix: Matrix) -> None:
        self.shape = matrix.shape
        self.arrays = _compressed_arrays(sparse.csr_array(matrix))

    def applied_to(self, X: Matrix) -> Array:
        """`X @ matrix`, in single precision. The indices of a sparse `X` must have been checked."""
        require(X.ndim == 2 and X.shape[1] == self.shape[0], "a weight for each feature")
        rows = X if isinstance(X, sparse.csr_array) else sparse.csr_array(X)
        return _sparse_product(_compressed_arrays(rows), self.arrays, self.shape[1])


def _compressed_arrays(matrix: Matrix) -> tuple[Array, Array, Array]:
    """A CSR matrix's pointers, indices and values, in the types that the kernel is compiled for."""
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data.astype(np.float32)


@kernel
def _sparse_product(rows: tuple[Array, Array, Array], factor: tuple[Array, Array, Array], n_columns: int) -> Array:
    row_starts, features, values = rows
    feature_starts, columns, weights = factor
    result = np.zeros((len(row_starts) - 1, n_columns), np.float32)
    for row in range(len(result)):
        products = result[row]
        for entry in range(row_starts[row], row_starts[row + 1]):
            value = values[entry]
            feature = features[entry]
            for at in range(feature_starts[feature], feature_starts[feature + 1]):
                products[columns[at]] += value * weights[at]
    return result


@intrinsic  # type: ignore[untyped-decorator]
def _multiply(_: Any, rows: Any, panel: Any, sums: Any) -> Any:
    """For kernels: write each of a tuple of rows, times the panel, to a row of `sums`.

    Each sum takes its terms in order, and stays in a register meanwhile. Numba's own loops would keep it in memory.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        width = _PANEL_BYTES * 8 // sums.dtype.bitwidth
        vector = ir.VectorType(context.get_value_type(sums.dtype), width)
        panel_row = ir.VectorType(ir.HalfType(), width) if panel.dtype == types.uint16 else vector
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), width), None)

        def array(kind: Any, value: Any) -> Any:
            return context.make_array(kind)(context, builder, value)

        def row_of(matrix: Any, number: Any, kind: Any) -> Any:
            return builder.gep(builder.bitcast(matrix.data, kind.as_pointer()), [number])

        factors = [array(rows.dtype, row) for row in cgutils.unpack_tuple(builder, values[0])]
        totals = [cgutils.alloca_once_value(builder, ir.Constant(vector, None)) for _ in factors]
        with cgutils.for_range(builder, factors[0].nitems) as loop:
            weights = builder.load(row_of(array(panel, values[1]), loop.index, panel_row), align=4)
            if panel_row != vector:
                weights = builder.fpext(weights, vector)
            for factor, total in zip(factors, totals, strict=True):
                number = builder.load(builder.gep(factor.data, [loop.index]))
                in_one_lane = builder.insert_element(ir.Constant(vector, ir.Undefined), number, ir.IntType(32)(0))
                in_all_lanes = builder.shuffle_vector(in_one_lane, in_one_lane, first_lane)
                term = builder.fmul(in_all_lanes, weights, flags=("contract",))
                builder.store(builder.fadd(builder.load(total), term, flags=("contract",)), total)
        for number, total in enumerate(totals):
            destination = row_of(array(sums, values[2]), context.get_constant(types.intp, number), vector)
            builder.store(builder.load(total), destination, align=4)
        return context.get_dummy_value()

    return types.none(rows, panel, sums), generate


@kernel
def _product(X: Array, panels: Array, n_columns: int) -> Array:
    width = panels.shape[2]
    result = np.empty((len(X), n_columns), X.dtype)
    sums = np.empty((4, width), X.dtype)
    block_rows = 4 * max(_BLOCK_BYTES // (4 * X.itemsize * X.shape[1] + 1), 4)
    for start in range(0, len(X), block_rows):
        stop = min(start + block_rows, len(X))
        for number in range(len(panels)):
            first_column = number * width
            row = start
            while row < stop:
                if stop - row >= 4:
                    n_rows = 4
                    _multiply((X[row], X[row + 1], X[row + 2], X[row + 3]), panels[number], sums)
                else:
                    n_rows = 1
                    _multiply((X[row],), panels[number], sums)
                for at in range(n_rows):
                    for column in range(min(width, n_columns - first_column)):
                        result[row + at, first_column + column] = sums[at, column]
                row += n_rows
    return result
