"""Kernel ridge regression over all outputs at once, exact on few rows and through landmarks on many."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix, dense, projected, row_chunks, side_by_side
from labelwise.runtime.seeds import coins
from labelwise.runtime.stored import stored
from labelwise.scorers.base import Training, Trial, require_memory, walk
from labelwise.scorers.distances import Anchors
from labelwise.scorers.leave_out import exact_ridge, landmark_ridge, penalty_errors

_WIDTHS = (1 / 256, 1 / 64, 1 / 16, 1 / 4, 1 / 2, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
"""In units of one over the mean distance."""
_PENALTIES = np.logspace(-5, 1.5, 14)
_TUNING_ROWS, _TUNING_OUTPUTS, _TUNING_PATTERNS = 1200, 64, 6
_OPERATIONS = 2.2e11
"""What the default effort may spend: enough to solve 6,000 rows exactly."""
_LEAST_LANDMARKS, _MOST_LANDMARKS = 200, 3000


@stored("scorer.kernel")
@dataclass(frozen=True)
class KernelScorer:
    """The kernel is 1 + exp(-width * distance); the constant stands for an intercept."""

    anchors: Matrix
    manhattan: bool
    width: float
    coefficients: Array
    """Anchors x outputs."""
    set_coefficients: Array | None = None
    """Anchors x sets, in half precision: they are the bulk of a model file, and only their rough size matters."""

    def __post_init__(self) -> None:
        require(self.anchors.ndim == 2 and len(self.coefficients) == self.anchors.shape[0], "a coefficient per anchor")

    def scores(self, features: Features) -> Scores:
        values, weights = [], []
        for rows in row_chunks(len(features), len(self.coefficients)):
            K = self.similarities(features.matrix[rows])
            values.append(K @ self.coefficients)
            if self._set_coefficients is not None:
                # The columns' sums carry the constant, which would otherwise add up the rounding of every entry.
                weights.append((K - 1).astype(np.float32) @ self._set_coefficients[:-1] + self._set_coefficients[-1])
        return Scores(np.concatenate(values), np.concatenate(weights) if weights else None)

    def similarities(self, X: Matrix) -> Array:
        return _similarities(self._anchors.distances(X), self.width)

    @cached_property
    def _anchors(self) -> Anchors:
        return Anchors(self.anchors, self.manhattan)

    @cached_property
    def _set_coefficients(self) -> Array | None:
        return None if self.set_coefficients is None else self.set_coefficients.astype(np.float32)


def kernel_trials(training: Training, manhattan: bool) -> list[Trial]:
    X, n = training.features.matrix, len(training)
    name = "Laplace kernel" if manhattan else "Gaussian kernel"
    patterns = _known_patterns(training.outputs.unknown)
    budget = _OPERATIONS * training.work / len(patterns)
    most = np.clip(np.sqrt(budget / n), _LEAST_LANDMARKS, _MOST_LANDMARKS * training.work ** (1 / 3))
    size = n if n**3 <= budget or n <= most else int(most)
    n_sets = 0 if training.sets is None or not isinstance(training.outputs, Labels) else training.sets.shape[1]
    require_memory(8 * size * (4 * size + 3 * (training.n_outputs + n_sets)) + 8 * training.truth.size)

    progress.step(f"Tuning the {name}")
    order = coins(training.seed, "kernel rows").permutation(n)
    width, penalty = _tuned(training, order, manhattan, floor=1e-5 if size == n <= _TUNING_ROWS else 1e-3)
    progress.step(f"Training the {name}")
    anchors = X if size == n else X[order[:size]]
    scorer = KernelScorer(anchors, manhattan, width, np.zeros((size, training.n_outputs)))
    scores, weights, set_coefficients = np.zeros(training.truth.shape, np.float32), None, None
    blocks = None if training.groups is None else training.folds
    K = scorer.similarities(anchors)
    for number, (columns, known) in enumerate(patterns):
        Y = training.outputs.filled[:, columns]
        if number == 0 and n_sets:  # The sets ride along with the outputs that are known most often.
            Y = side_by_side([Y, training.sets])
        if size == n:
            fit = exact_ridge(K, Y, known, penalty, blocks)
        else:
            fit = landmark_ridge(K, lambda rows: scorer.similarities(X[rows]), Y, known, penalty, blocks)
        own = slice(len(columns))
        scorer.coefficients[:, columns] = fit.coefficients[:, own]
        scores[:, columns] = fit.held_out(training.judged, own)
        if number == 0 and n_sets:
            rest = slice(len(columns), None)
            weights = fit.held_out(training.judged[: training.n_compared], rest).astype(np.float32)
            set_coefficients = np.vstack([fit.coefficients[:, rest], fit.coefficients[:, rest].sum(0)])
            set_coefficients = set_coefficients.clip(-6e4, 6e4).astype(np.float16)
    finished = replace(scorer, set_coefficients=set_coefficients)
    return [Trial(name + f" ({size:,} landmarks)" * (size < n), Scores(scores, weights), lambda: finished)]


def _tuned(training: Training, order: Array, manhattan: bool, floor: float) -> tuple[float, float]:
    """The width and penalty of least leave-out error on a sample of the rows."""
    if training.groups is not None:  # Whole groups, or the sample would hide how alike their rows are.
        order = order[np.argsort(training.groups[order] * 2654435761 % 2**32, kind="stable")]
    some = order[:_TUNING_ROWS]
    X, sample = training.features.matrix[some], training.outputs.rows(some)
    Y, patterns = sample.values().astype(float), _known_patterns(sample.unknown)
    if len(patterns) > _TUNING_PATTERNS:  # Then the mean stands in for what is not known, for the tuning alone.
        known = ~np.isnan(Y)
        Y = np.where(known, Y, Y.sum(0, where=known) / np.maximum(known.sum(0), 1))
        patterns = [(np.arange(Y.shape[1]), np.ones(len(Y), bool))]
    rng = coins(training.seed, "kernel tuning")
    parts = [(rows, projected(Y[rows][:, own], _TUNING_OUTPUTS, rng)) for own, rows in patterns if rows.any()]
    D, penalties = Anchors(X, manhattan).distances(X), _PENALTIES[floor * 0.99 <= _PENALTIES]
    unit, folds = 1 / max(float(D.mean()), 1e-9), training.folds[some]
    errors: dict[float, Array] = {}

    def errors_at(widths: Sequence[float]) -> list[float]:
        for width in widths:
            errors[width] = np.zeros(len(penalties))
            for rows, outputs in parts:
                K = _similarities(D[rows][:, rows], width * unit)
                errors[width] += penalty_errors(K, outputs, penalties, None if training.groups is None else folds[rows])
        return [errors[width].min() for width in widths]

    best = walk(_WIDTHS, (0.5, 1.0), errors_at)[0]
    return best * unit, float(penalties[errors[best].argmin()])


def _similarities(distances: Array, width: float) -> Array:
    K = np.multiply(distances, -width, dtype=float)
    np.exp(K, out=K)
    K += 1
    return K


def _known_patterns(unknown: Matrix) -> list[tuple[Array, Array]]:
    """Outputs that are known in the same rows share one solution: their columns and those rows, the most rows first."""
    by_column, together = sparse.csc_array(unknown), dict[bytes, list[int]]()
    for column in np.argsort(np.diff(by_column.indptr), kind="stable").tolist():
        gaps = by_column.indices[by_column.indptr[column] : by_column.indptr[column + 1]]
        together.setdefault(gaps.tobytes(), []).append(column)
    return [(np.array(own), ~dense(by_column[:, own[:1]])[:, 0]) for own in together.values()]
