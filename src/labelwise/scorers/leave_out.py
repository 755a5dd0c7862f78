"""Kernel ridge solutions, with the predictions that they would make for a row had it been left out.

With M = I - (the hat matrix), leaving out a block B of rows turns its residuals r_B into inverse(M_BB) r_B. A block
is one row, or a whole fold where `blocks` gives each row's. A row of weight w counts as w copies, which are left out
together.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy  # It imports scipy.linalg on first use, and predicting does without that.

from labelwise.runtime.arrays import Array, Matrix, dense, row_chunks

_JITTER = 1e-4
"""Keeps the landmarks' own kernel matrix invertible when some of them are equal."""


@dataclass(frozen=True)
class RidgeFit:
    coefficients: Array
    held_out: Callable[[Array, slice], Array]
    """The left-out predictions for some rows and some columns of Y."""


def exact_ridge(K: Array, Y: Matrix, *, weights: Array, penalty: float, blocks: Array | None) -> RidgeFit:
    """`K` is the kernel among all rows. Those of weight 0 are not learned from."""
    known = weights > 0
    inverse = _penalised_inverse(K, known, penalty / weights[known])
    coefficients = np.zeros((len(K), Y.shape[1]))
    coefficients[known] = (Y[known].T @ inverse.T).T

    def held_out(rows: Array, columns: slice) -> Array:
        # Here M is penalties * inverse, and the residuals are penalties * coefficients, so the penalties cancel.
        residuals = coefficients[known, columns]
        if blocks is None:
            residuals /= np.diag(inverse)[:, None]
        else:
            for block in _block_marks(blocks[known]):
                residuals[block] = np.linalg.solve(inverse[np.ix_(block, block)], residuals[block])
        learned = known[rows]
        position_among_known = np.cumsum(known) - 1
        predictions = dense(Y[rows][:, columns]).astype(float)
        predictions[learned] -= residuals[position_among_known[rows[learned]]]
        predictions[~learned] = K[rows[~learned]] @ coefficients[:, columns]
        return predictions

    return RidgeFit(coefficients, held_out)


def _penalised_inverse(K: Array, known: Array, penalties: Array) -> Array:
    """The inverse of K + diag(penalties) among the known rows. It is worked out in place, in one copy of K."""
    if not known.any():
        return np.zeros((0, 0))
    penalised = K.copy() if known.all() else K[np.ix_(known, known)]
    penalised[np.diag_indices_from(penalised)] += penalties
    root = scipy.linalg.cholesky(penalised.T, lower=True, overwrite_a=True, check_finite=False)
    inverse, _ = scipy.linalg.lapack.dpotri(root, lower=True, overwrite_c=True)
    inverse += np.tril(inverse, -1).T  # LAPACK fills only the lower triangle.
    return np.asarray(inverse)


def landmark_ridge(
    K: Array, similarities: Callable[[Array], Array], Y: Matrix, *, weights: Array, penalty: float, blocks: Array | None
) -> RidgeFit:
    """Nystrom's approximation: ridge regression on each row's similarities to a few landmarks.

    `K` is the kernel among the landmarks. `similarities` gives it between them and the rows with the given numbers,
    which are visited a chunk at a time. Those of weight 0 are not learned from.
    """
    known = weights > 0
    root_weights = np.sqrt(weights)[:, None]

    def moments(rows: Array) -> tuple[Array, Array]:
        """With S for these rows' similarities: S'WS and S'WY."""
        squares = np.zeros(K.shape)
        products = np.zeros((len(K), Y.shape[1]))
        for chunk in row_chunks(len(rows), len(K), 10_000_000):
            S = similarities(rows[chunk])
            S *= root_weights[rows[chunk]]
            squares += S.T @ S
            S *= root_weights[rows[chunk]]
            products += (Y[rows[chunk]].T @ S).T
        return squares, products

    squares, products = moments(np.flatnonzero(known))
    squares += penalty * K + (penalty * _JITTER + 1e-14 * np.trace(squares)) * np.eye(len(K))
    root = scipy.linalg.cholesky(squares, lower=True)
    coefficients = scipy.linalg.cho_solve((root, True), products)

    def without_each_row(rows: Array, columns: slice) -> Array:
        S = similarities(rows)
        leverage = (scipy.linalg.solve_triangular(root, S.T, lower=True, check_finite=False) ** 2).sum(0)
        leverage = np.minimum(leverage * weights[rows], 1 - 1e-6)[:, None]
        return np.asarray((S @ coefficients[:, columns] - leverage * dense(Y[rows][:, columns])) / (1 - leverage))

    def held_out(rows: Array, columns: slice) -> Array:
        if blocks is None:
            return np.concatenate([without_each_row(rows[chunk], columns) for chunk in row_chunks(len(rows), len(K))])
        predictions = np.empty((len(rows), coefficients[:, columns].shape[1]))
        for block in np.unique(blocks[rows]):
            block_squares, block_products = moments(np.flatnonzero(known & (blocks == block)))
            without_block = np.linalg.solve(squares - block_squares, (products - block_products)[:, columns])
            in_block = blocks[rows] == block
            predictions[in_block] = similarities(rows[in_block]) @ without_block
        return predictions

    return RidgeFit(coefficients, held_out)


def penalty_errors(K: Array, Y: Array, weights: Array, penalties: Array, blocks: Array | None) -> Array:
    """The weighted sum of squared leave-out errors at each penalty, all from one eigendecomposition."""
    root_weights = np.sqrt(weights)[:, None]
    eigenvalues, V = scipy.linalg.eigh(root_weights * K * root_weights.T, driver="evd", check_finite=False)
    rotated_Y = V.T @ (root_weights * Y)
    squared_V = V**2
    errors = []
    for penalty in penalties:
        inverse_eigenvalues = 1 / (np.maximum(eigenvalues, 0) + penalty)
        residuals = V @ (inverse_eigenvalues[:, None] * rotated_Y)
        if blocks is None:
            residuals /= (squared_V @ inverse_eigenvalues)[:, None]
        else:
            for block in _block_marks(blocks):
                residuals[block] = np.linalg.solve((V[block] * inverse_eigenvalues) @ V[block].T, residuals[block])
        errors.append(np.sum(residuals**2))
    return np.array(errors)


def _block_marks(blocks: Array) -> list[Array]:
    """For each block, whether each row is in it."""
    return [blocks == block for block in np.unique(blocks)]
