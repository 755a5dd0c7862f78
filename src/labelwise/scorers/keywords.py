"""A sparse linear scorer, for labels that hang on a few words: elastic-net logistic regression on their presence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse, special

from labelwise.features.encoder import Features
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.products import SparseFactor
from labelwise.runtime.stored import stored
from labelwise.runtime.weighted import weighted_means
from labelwise.scorers.base import Cost, Method, Trial
from labelwise.scorers.held_out import Fold, Job, held_out_scores
from labelwise.scorers.solver.elastic_net import Columns, elastic_net_path
from labelwise.scorers.solver.problem import label_blocks
from labelwise.scorers.training import Training, squared_error

PENALTIES = (4.0, 1.5, 0.5, 0.15)
"""On the sum of the weights' sizes, beside the summed log loss."""
_SCREENED = 100
"""Each label may use the columns that are most correlated with it, this many."""
_CELLS = 5e7
"""How many rows x labels the default effort may train on, over all its fits."""
_TOL = 2e-3


@stored("scorer.keywords")
@dataclass(frozen=True)
class KeywordScorer:
    weights: Matrix
    """Features x labels, CSR."""
    intercepts: Array

    def scores(self, features: Features) -> Scores:
        return Scores(special.expit(self._slopes.applied_to(features.presence) + self.intercepts))

    @cached_property
    def _slopes(self) -> SparseFactor:
        return SparseFactor(self.weights)


class Keywords(Method):
    name = "sparse linear scorer"

    def applies(self, training: Training) -> bool:
        return training.has_labels and training.features.has_terms

    def cost(self, training: Training) -> Cost:
        n_fits = len(np.unique(training.folds[training.judged])) + 1
        return Cost(
            work=len(training) * training.n_outputs * n_fits / _CELLS,
            why_costly="there are too many rows and labels for this effort",
        )

    def trials(self, training: Training) -> list[Trial]:
        blocks = label_blocks(training.labels)

        def train(rows: Array, penalties: tuple[float, ...]) -> list[KeywordScorer]:
            """A scorer of all labels for each penalty."""
            X = sparse.csc_array(training.features.presence[rows])
            row_weights = training.row_weights[rows]
            tasks = ((X, block.rows(rows), row_weights, penalties, _TOL) for block in blocks)
            paths = run_tasks(fit_block, tasks, training.n_jobs)
            return [_joined(scorers) for scorers in zip(*paths, strict=True)]

        def jobs_for(fold: Fold) -> list[Job[KeywordScorer]]:
            return [partial(train, np.flatnonzero(fold.trains), PENALTIES)]

        progress.step("Trying sparse logistic regression")
        scores = held_out_scores(training, jobs_for, n_settings=len(PENALTIES)).scores
        best = int(np.argmin([squared_error(at_penalty, training.truth) for at_penalty in scores]))
        return [
            Trial(
                name="sparse logistic",
                settings=f"L1={PENALTIES[best]:g}",
                scores=Scores(scores[best].copy()),  # A view would keep the other penalties' scores in memory.
                finish=lambda: train(np.arange(len(training)), PENALTIES[: best + 1])[-1],
            )
        ]


def _joined(scorers: Sequence[KeywordScorer]) -> KeywordScorer:
    """One scorer for the labels of several."""
    weights = sparse.hstack([scorer.weights for scorer in scorers], "csr")
    return KeywordScorer(weights, np.hstack([scorer.intercepts for scorer in scorers]))


def fit_block(
    X: Matrix, labels: Labels, row_weights: Array, penalties: tuple[float, ...], tol: float
) -> list[KeywordScorer]:
    """A scorer of these labels for each penalty. `X` is CSC. The penalties fall, as each starts from the one before."""
    Y = labels.values()
    screened = _most_correlated_columns(X, Y, row_weights)
    by_column = Columns.of(X)
    paths = np.array(
        [
            elastic_net_path(by_column, columns, y.copy(), row_weights, np.array(penalties), tol)
            for columns, y in zip(screened, Y.T, strict=True)
        ]
    )
    column_and_label = screened.ravel(), np.arange(labels.n_labels).repeat(screened.shape[1])
    scorers = []
    for W in paths.transpose(1, 0, 2).astype(np.float32):  # For each penalty: labels x (screened columns + 1).
        weights = sparse.csr_array((W[:, :-1].ravel(), column_and_label), shape=(X.shape[1], labels.n_labels))
        weights.eliminate_zeros()
        scorers.append(KeywordScorer(weights, intercepts=W[:, -1]))
    return scorers


def _most_correlated_columns(X: Matrix, Y: Array, row_weights: Array) -> Array:
    """Labels x `_SCREENED`: the columns that each label may use. A rare column's correlation is damped."""
    centred = (np.nan_to_num(Y - weighted_means(Y, row_weights)) * row_weights[:, None]).astype(np.float32)
    strength = np.abs(X.T @ centred) / np.sqrt(row_weights @ X.power(2) + 5)[:, None]
    count = min(_SCREENED, X.shape[1])
    return np.ascontiguousarray(np.argpartition(-strength.T, count - 1, axis=1)[:, :count])
