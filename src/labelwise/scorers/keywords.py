"""A sparse linear scorer, for labels that hang on a few words: elastic-net logistic regression on their presence."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from labelwise.features.encoder import Features
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix, dense
from labelwise.runtime.compiling import kernel
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.stored import stored
from labelwise.scorers.base import LeftOut, Training, Trial
from labelwise.scorers.solver.problem import label_blocks

PENALTIES = (4.0, 1.5, 0.5, 0.15)
"""On the sum of the weights' sizes, beside the summed log loss."""
RIDGE_SHARE = 0.05
_SCREENED = 100
"""Each label may use the columns that are most correlated with it, this many."""
_OPERATIONS = 5e7
_NEWTON_STEPS, _SWEEPS, _TOL = 20, 4, 2e-3


@stored("scorer.keywords")
@dataclass(frozen=True)
class KeywordScorer:
    weights: Matrix
    """Features x labels, CSR."""
    intercepts: Array

    def scores(self, features: Features) -> Scores:
        return Scores(special.expit(dense(features.presence @ self.weights) + self.intercepts))


def keyword_trials(training: Training) -> list[Trial]:
    assert isinstance(training.outputs, Labels)
    if len(training) * training.n_outputs * (len(training.held_out) + 1) > _OPERATIONS * training.work:
        raise LeftOut("there are too many rows and labels for this effort")
    X, blocks = training.features.presence, label_blocks(training.outputs)
    progress.step("Trying sparse logistic regression")
    scores = np.empty((len(PENALTIES), *training.truth.shape), np.float32)
    for fold, at in training.held_out.items():
        held_out = training.features.rows(training.judged[at])
        path = _path(X, blocks, np.flatnonzero(training.folds != fold), PENALTIES, training.n_jobs)
        scores[:, at] = [scorer.scores(held_out).values for scorer in path]
    best = int(np.argmin([training.squared_error(each) for each in scores]))
    return [
        Trial(
            f"sparse logistic (L1={PENALTIES[best]:g})",
            Scores(scores[best].copy()),
            lambda: _path(X, blocks, np.arange(len(training)), PENALTIES[: best + 1], training.n_jobs)[-1],
        )
    ]


def _path(
    X: Matrix, blocks: list[Labels], rows: Array, penalties: tuple[float, ...], n_jobs: int | None
) -> list[KeywordScorer]:
    columns = sparse.csc_array(X[rows])
    parts = run_tasks(fit_block, ((columns, block.rows(rows), penalties, _TOL) for block in blocks), n_jobs)
    return [
        KeywordScorer(sparse.hstack([each.weights for each in own], "csr"), np.hstack([e.intercepts for e in own]))
        for own in zip(*parts, strict=True)
    ]


def fit_block(X: Matrix, labels: Labels, penalties: tuple[float, ...], tol: float) -> list[KeywordScorer]:
    """`X` is CSC, and the penalties fall."""
    Y = labels.values()
    known = ~np.isnan(Y)
    centred = np.where(known, Y - Y.sum(0, where=known) / np.maximum(known.sum(0), 1), 0).astype(np.float32)
    strength = np.abs(X.T @ centred) / np.sqrt(X.power(2).sum(0) + 5)[:, None]
    count = min(_SCREENED, X.shape[1])
    screened = np.ascontiguousarray(np.argpartition(-strength.T, count - 1, axis=1)[:, :count])
    parts = X.indptr.astype(np.int64), X.indices.astype(np.uint32), X.data.astype(np.float32)
    paths = np.array(
        [_descend(*parts, own, y.copy(), np.array(penalties), tol) for own, y in zip(screened, Y.T, strict=True)]
    )
    places, scorers = (screened.ravel(), np.arange(labels.n_labels).repeat(count)), []
    for W in paths.transpose(1, 0, 2).astype(np.float32):
        weights = sparse.csr_array((W[:, :-1].ravel(), places), shape=(X.shape[1], labels.n_labels))
        weights.eliminate_zeros()
        scorers.append(KeywordScorer(weights, W[:, -1]))
    return scorers


@kernel
def _descend(
    indptr: Array, rows: Array, values: Array, columns: Array, y: Array, penalties: Array, tol: float
) -> Array:
    """Proximal Newton steps for one label, each found by coordinate descent and halved until it gains."""
    n, m = len(y), len(columns)
    path, w, new, bend = np.zeros((len(penalties), m + 1)), np.zeros(m + 1), np.zeros(m + 1), np.zeros(m)
    z, move, slope, pull = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n)
    loss = _evaluate(z, move, 0.0, y, slope, pull)
    w[m] = np.log((0.5 * np.sum(slope) * 4 + np.sum(pull) + 0.5) / (0.5 * np.sum(slope) * 4 - np.sum(pull) + 0.5))
    z[:] = w[m]
    loss = _evaluate(z, move, 0.0, y, slope, pull)
    for at in range(len(penalties)):
        penalty = penalties[at]
        for _ in range(_NEWTON_STEPS):
            before, total = loss + _size(w, penalty), np.sum(slope) + 1e-9
            for j in range(m + 1):
                new[j] = w[j]
            move[:] = 0
            for sweep in range(_SWEEPS):
                for j in range(m):
                    if sweep and new[j] == 0:
                        continue
                    first, last, gradient = indptr[columns[j]], indptr[columns[j] + 1], 0.0
                    for entry in range(first, last):
                        gradient += values[entry] * pull[rows[entry]]
                    if new[j] == 0 and abs(gradient) <= penalty:
                        continue
                    if sweep == 0:
                        bend[j] = 0
                        for entry in range(first, last):
                            bend[j] += values[entry] ** 2 * slope[rows[entry]]
                    goal = gradient + bend[j] * new[j]
                    change = np.sign(goal) * max(abs(goal) - penalty, 0) / (bend[j] + RIDGE_SHARE * penalty) - new[j]
                    new[j] += change
                    for entry in range(first, last):
                        move[rows[entry]] += change * values[entry]
                        pull[rows[entry]] -= change * values[entry] * slope[rows[entry]]
                change = min(max(np.sum(pull) / total, -2.0), 2.0)
                new[m] += change
                for row in range(n):
                    move[row] += change
                    pull[row] -= change * slope[row]
            length = 1.0
            loss = _evaluate(z, move, length, y, slope, pull)
            while loss + _size(new, penalty) > before and length > 1e-3:
                length /= 2
                for j in range(m + 1):
                    new[j] = (new[j] + w[j]) / 2
                loss = _evaluate(z, move, length, y, slope, pull)
            for row in range(n):
                z[row] += length * move[row]
            w, new = new, w
            if before - loss - _size(w, penalty) <= tol * (before + 1):
                break
        for j in range(m + 1):
            path[at, j] = w[j]
    return path


@kernel
def _size(w: Array, penalty: float) -> float:
    total = 0.0
    for j in range(len(w) - 1):
        total += abs(w[j]) + RIDGE_SHARE / 2 * w[j] ** 2
    return penalty * total


@kernel
def _evaluate(z: Array, move: Array, length: float, y: Array, slope: Array, pull: Array) -> float:
    """The log loss at z + length * move. It also sets each row's slope and residual there."""
    loss, product = 0.0, 1.0
    for row in range(len(y)):
        if np.isnan(y[row]):
            continue
        p = 1 / (1 + np.exp(-min(max(z[row] + length * move[row], -25.0), 25.0)))
        slope[row], pull[row] = p * (1 - p), y[row] - p
        product *= 1 - abs(pull[row])
        if product < 1e-200:  # One logarithm serves many rows.
            loss, product = loss - np.log(product), 1.0
    return float(loss - np.log(product))
