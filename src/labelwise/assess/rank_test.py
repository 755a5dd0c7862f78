"""Whether scores know anything about a label: a test of ranks, for any number of labels."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelwise.outputs.matrices import without
from labelwise.runtime.arrays import Array, Matrix, dense, entry_rows, row_chunks

_TILTS = np.geomspace(0.02, 2000, 30)
_BLOCK_CELLS = 500_000


class _Ties(NamedTuple):
    """The sets of rows that have the same score for an output, in the order of the outputs and then of the scores."""

    outputs: Array
    sizes: Array
    n_true: Array


def signal_p_values(truth: Matrix, scores: Matrix, unknown: Matrix) -> Array:
    """For each output, a bound on the chance that rows drawn at random would rank as well as its rarer side does.

    All three are rows x outputs, in one form. In CSR, the rows that store no score tie at 0.

    The bound is Chernoff's, which holds for draws without replacement (Hoeffding). A normal approximation would not
    hold far in the tail with few examples or tied scores, and that is just where a correction for many labels looks.
    """
    n_known = truth.shape[0] - unknown.sum(0)
    n_true = without(truth, unknown).sum(0)
    tested = np.flatnonzero((n_true > 0) & (n_true < n_known))
    p_values = np.ones(truth.shape[1])
    if len(tested) == 0:
        return p_values
    truth, scores, unknown = map(_by_output, (truth, scores, unknown))
    for block in row_chunks(len(tested), scores.size // len(tested), _BLOCK_CELLS):
        outputs = tested[block]
        known_scores = sparse.csr_array(without(scores[outputs], unknown[outputs]))
        ties = _ties(truth[outputs], known_scores, n_known[outputs], n_true[outputs])
        p_values[outputs] = _chernoff_bounds(ties, n_known[outputs], n_true[outputs])
    return p_values


def _by_output(matrix: Matrix) -> Matrix:
    """The matrix as outputs x rows, in a form whose rows are cheap to take."""
    return sparse.csr_array(matrix.T) if sparse.issparse(matrix) else matrix.T


def _ties(truth: Matrix, scores: Matrix, n_known: Array, n_true: Array) -> _Ties:
    """Both matrices are outputs x rows, and `scores` is CSR. One more entry stands for all the rows that it lacks."""
    n_outputs = scores.shape[0]
    scored = entry_rows(scores)
    is_true = dense(truth[scored, scores.indices]) if scores.nnz else np.zeros(0, bool)
    outputs = np.append(scored, np.arange(n_outputs))
    values = np.append(scores.data, np.zeros(n_outputs))
    sizes = np.append(np.ones(scores.nnz), n_known - np.diff(scores.indptr))
    trues = np.append(is_true, n_true - np.bincount(scored, is_true, n_outputs))

    order = np.argsort(values)
    order = order[np.argsort(outputs[order].astype(np.min_scalar_type(n_outputs)), kind="stable")]  # A radix sort.
    order = order[sizes[order] > 0]
    outputs = outputs[order]
    values = values[order]
    starts = np.flatnonzero(np.append(True, (outputs[1:] != outputs[:-1]) | (values[1:] != values[:-1])))
    return _Ties(outputs[starts], np.add.reduceat(sizes[order], starts), np.add.reduceat(trues[order], starts))


def _chernoff_bounds(ties: _Ties, n_known: Array, n_true: Array) -> Array:
    starts = np.searchsorted(ties.outputs, np.arange(len(n_known)))
    n_rows = n_known[ties.outputs]
    of_earlier_outputs = (np.cumsum(n_known) - n_known)[ties.outputs]
    mid_ranks = np.cumsum(ties.sizes) - of_earlier_outputs - (ties.sizes - 1) / 2
    true_is_rarer = (2 * n_true <= n_known)[ties.outputs]
    ranks = np.where(true_is_rarer, mid_ranks, n_rows + 1 - mid_ranks) / n_rows
    ranks -= np.maximum.reduceat(ranks, starts)[ties.outputs]  # The bound stays as it is, and no power overflows.
    rare_counts = np.where(true_is_rarer, ties.n_true, ties.sizes - ties.n_true)
    n_rare = np.add.reduceat(rare_counts, starts)
    rank_sums = np.add.reduceat(rare_counts * ranks, starts)
    log_bounds = np.zeros(len(n_known))
    for tilt in _TILTS:
        moments = np.add.reduceat(ties.sizes * np.exp(tilt * ranks), starts) / n_known
        log_bounds = np.minimum(log_bounds, n_rare * np.log(moments) - tilt * rank_sums)
    return np.asarray(np.exp(log_bounds))


def holm(p_values: Array, delta: float) -> Array:
    """Which tests reject, so that the chance of any false rejection is at most `delta`."""
    order = np.argsort(p_values)
    levels = delta / np.arange(len(order), 0, -1)
    rejected = np.zeros(len(order), bool)
    rejected[order] = np.logical_and.accumulate(p_values[order] <= levels)
    return rejected
