"""Kernel ridge solutions, with the predictions that they would make for a row had it been left out.

With M = I - (the hat matrix), leaving out a block B of rows turns its residuals r_B into inverse(M_BB) r_B. A block
is one row, or a whole fold where `blocks` gives each row's.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from labelwise.runtime.arrays import Array, Matrix, dense, row_chunks

_JITTER = 1e-4
"""Keeps the landmarks' own kernel matrix invertible when some of them are equal."""


@dataclass(frozen=True)
class RidgeFit:
    coefficients: Array
    held_out: Callable[[Array, slice], Array]
    """The left-out predictions for some rows and some columns of Y."""


def exact_ridge(K: Array, Y: Matrix, known: Array, penalty: float, blocks: Array | None) -> RidgeFit:
    """Only the rows that `known` marks are learned from; the others get the plain prediction."""
    G = np.zeros((0, 0))
    if known.any():
        G = K.copy() if known.all() else K[np.ix_(known, known)]
        G[np.diag_indices_from(G)] += penalty
        G = linalg.lapack.dpotri(linalg.cholesky(G.T, lower=True, overwrite_a=True, check_finite=False), True, True)[0]
        G += np.tril(G, -1).T
    coefficients = np.zeros((len(K), Y.shape[1]))
    coefficients[known] = (Y[known].T @ G.T).T

    def held_out(rows: Array, columns: slice) -> Array:
        own = coefficients[known, columns]
        if blocks is None:
            own /= np.diag(G)[:, None]
        else:
            for block in (blocks[known] == fold for fold in np.unique(blocks[known])):
                own[block] = np.linalg.solve(G[np.ix_(block, block)], own[block])
        result, learned = dense(Y[rows][:, columns]).astype(float), known[rows]
        result[learned] -= own[(np.cumsum(known) - 1)[rows[learned]]]
        result[~learned] = K[rows[~learned]] @ coefficients[:, columns]
        return result

    return RidgeFit(coefficients, held_out)


def landmark_ridge(
    K: Array, similarities: Callable[[Array], Array], Y: Matrix, known: Array, penalty: float, blocks: Array | None
) -> RidgeFit:
    """Nystrom's approximation. `K` is among the landmarks; the other rows are visited a chunk at a time."""

    def moments(rows: Array) -> tuple[Array, Array]:
        squares, products = np.zeros(K.shape), np.zeros((len(K), Y.shape[1]))
        for chunk in (rows[part] for part in row_chunks(len(rows), len(K), 10_000_000)):
            features = similarities(chunk)
            squares += features.T @ features
            products += (Y[chunk].T @ features).T
        return squares, products

    squares, products = moments(np.flatnonzero(known))
    squares += penalty * K + (penalty * _JITTER + 1e-14 * np.trace(squares)) * np.eye(len(K))
    root = linalg.cholesky(squares, lower=True)
    coefficients = linalg.cho_solve((root, True), products)

    def without_each(rows: Array, columns: slice) -> Array:
        features = similarities(rows)
        leverage = (linalg.solve_triangular(root, features.T, lower=True, check_finite=False) ** 2).sum(0)
        leverage = np.minimum(leverage * known[rows], 1 - 1e-6)[:, None]
        return np.asarray(
            (features @ coefficients[:, columns] - leverage * dense(Y[rows][:, columns])) / (1 - leverage)
        )

    def held_out(rows: Array, columns: slice) -> Array:
        if blocks is None:
            return np.concatenate([without_each(rows[part], columns) for part in row_chunks(len(rows), len(K))])
        result = np.empty((len(rows), coefficients[:, columns].shape[1]))
        for fold in np.unique(blocks[rows]):
            own_squares, own_products = moments(np.flatnonzero(known & (blocks == fold)))
            others = np.linalg.solve(squares - own_squares, (products - own_products)[:, columns])
            result[blocks[rows] == fold] = similarities(rows[blocks[rows] == fold]) @ others
        return result

    return RidgeFit(coefficients, held_out)


def penalty_errors(K: Array, Y: Array, penalties: Array, blocks: Array | None) -> Array:
    """The summed squared leave-out error at each penalty, all from one eigendecomposition."""
    spectrum, V = linalg.eigh(K, driver="evd", check_finite=False)
    rotated, squares, errors = V.T @ Y, V**2, []
    for penalty in penalties:
        inverse = 1 / (np.maximum(spectrum, 0) + penalty)
        residuals = V @ (inverse[:, None] * rotated)
        if blocks is None:
            residuals /= (squares @ inverse)[:, None]
        else:
            for block in (blocks == fold for fold in np.unique(blocks)):
                residuals[block] = np.linalg.solve((V[block] * inverse) @ V[block].T, residuals[block])
        errors.append(np.sum(residuals**2))
    return np.array(errors)
