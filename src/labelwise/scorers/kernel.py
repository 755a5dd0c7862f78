"""Kernel ridge regression over all outputs at once, exact on few rows and through landmarks on many."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelwise.decisions.offsets import known_means
from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.outputs.targets import Targets
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix, dense, projected, row_chunks, rows_of, side_by_side
from labelwise.runtime.packing import stored_bytes
from labelwise.runtime.products import Factor
from labelwise.runtime.seeds import coins
from labelwise.runtime.stored import stored
from labelwise.scorers.base import Cost, Method, Trial
from labelwise.scorers.distances import Anchors
from labelwise.scorers.grid import search_grid
from labelwise.scorers.leave_out import RidgeFit, exact_ridge, landmark_ridge, penalty_errors
from labelwise.scorers.training import Training

_WIDTHS = (1 / 256, 1 / 64, 1 / 16, 1 / 4, 1 / 2, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
"""In units of one over the mean distance."""
_PENALTIES = np.logspace(-5, 1.5, 14)
_TUNING_ROWS = 1200
_TUNING_OUTPUTS = 64
_TUNING_PATTERNS = 6
_OPERATIONS = 2.2e11
"""What the default effort may spend: enough to solve 6,000 rows exactly."""
_LEAST_LANDMARKS = 200
_MOST_LANDMARKS = 3000
_ROWS_AT_ONCE = 32
"""So few are scored together that their similarities stay in the processor's cache."""
_RARE_SETS_SHARE = 0.04
"""With landmarks, the rarest label sets, which have this share of the rows, get no coefficients."""
_CHECKED_ANCHORS = 20
_MOST_ROUNDING = 0.2
"""By how much rounding may move a row's weights on the label sets in all. They add up to about 1."""
_FEWEST_PRUNED = 50
_SIZE_MARGIN = 0.9
"""A kernel's bytes are only about in proportion to its anchors, so pruning keeps this share of those that would fit."""


@stored("scorer.kernel")
@dataclass(frozen=True)
class KernelScorer:
    """The kernel is 1 + exp(-width * distance); the constant stands for an intercept."""

    anchors: Matrix
    """The training rows, or a sample of them (the landmarks)."""
    manhattan: bool
    """Whether the distance is Manhattan, or else squared Euclidean."""
    width: float
    coefficients: Array
    """Anchors x outputs."""
    set_coefficients: Array | None = None
    """(Anchors + 1) x label sets; the last row holds the columns' sums.

    They are in half precision if that does, as they are the bulk of a model file and only their rough size matters.
    """
    rare_set_weights: Array | None = None
    """The weights of any further sets, which are the same for every row."""

    def __post_init__(self) -> None:
        require(self.anchors.ndim == 2 and len(self.coefficients) == self.anchors.shape[0], "a coefficient per anchor")

    def scores(self, features: Features) -> Scores:
        values = []
        weights = []
        for rows in row_chunks(len(features), 1, _ROWS_AT_ONCE):
            # The columns' sums carry the constant, which would otherwise add up the rounding of every entry.
            varying = _decayed(self._anchors.distances(rows_of(features.matrix, rows)), self.width)
            values.append(self._to_outputs.applied_to(varying) + self._sums)
            if self.set_coefficients is not None:
                weights.append(self._to_sets.applied_to(varying) + self._set_sums)
        return Scores(np.concatenate(values), self.with_rare_sets(np.concatenate(weights)) if weights else None)

    def with_rare_sets(self, weights: Array) -> Array:
        rare = self.rare_set_weights
        return weights if rare is None else np.concatenate([weights, rare[None].repeat(len(weights), 0)], axis=1)

    def similarities(self, X: Matrix) -> Array:
        return _similarities(self._anchors.distances(X), self.width)

    @cached_property
    def _anchors(self) -> Anchors:
        return Anchors(self.anchors, self.manhattan)

    @cached_property
    def _to_outputs(self) -> Factor:
        return Factor(self.coefficients)

    @cached_property
    def _sums(self) -> Array:
        return np.asarray(self.coefficients.sum(0))

    @cached_property
    def _set_sums(self) -> Array:
        assert self.set_coefficients is not None
        return np.asarray(self.set_coefficients[-1], np.float32)

    @cached_property
    def _to_sets(self) -> Factor:
        assert self.set_coefficients is not None
        return Factor(self.set_coefficients[:-1])


class _Kernel(Method):
    """In place of folds, a formula gives each row's score as if it, or its fold of groups, had been left out."""

    manhattan: bool
    small_work = 0.15
    single_task = True  # On one machine BLAS keeps the cores busy.

    def cost(self, training: Training) -> Cost:
        n_anchors = _n_anchors(training, len(_known_patterns(training.outputs.unknown)))
        sets = _label_sets(training)
        n_columns = training.n_outputs + (0 if sets is None else sets.shape[1])
        n_judged_cells = len(training.judged) * training.n_outputs
        return Cost(n_bytes=8 * (n_anchors * (4 * n_anchors + 3 * n_columns) + n_judged_cells))

    def trials(self, training: Training) -> list[Trial]:
        X = training.features.matrix
        patterns = _known_patterns(training.outputs.unknown)
        n_anchors = _n_anchors(training, len(patterns))

        progress.step(f"Tuning the {self.name}")
        shuffled_rows = coins(training.seed, "kernel rows").permutation(len(training))
        tuned_on_all_rows = n_anchors == len(training) <= _n_tuning_rows(training)
        least_penalty = 1e-5 if tuned_on_all_rows else 1e-3
        width, penalty = _tuned(training, shuffled_rows, self.manhattan, least_penalty)

        def trial_of(n_anchors: int) -> Trial:
            progress.step(f"Training the {self.name}")
            has_all_rows = n_anchors == len(training)
            anchors = X if has_all_rows else X[shuffled_rows[:n_anchors]]
            untrained = KernelScorer(anchors, self.manhattan, width, np.zeros((n_anchors, training.n_outputs)))
            scorer, scores = _trained(untrained, training, patterns, penalty)
            settings = "" if has_all_rows else f"{n_anchors:,} landmarks"
            return Trial(name=self.name, settings=settings, scores=scores, finish=lambda: scorer)

        whole = trial_of(n_anchors)

        def within(n_bytes: float) -> Trial | None:
            n_fitting = int(_SIZE_MARGIN * n_anchors * n_bytes / stored_bytes(whole.finish()))
            return trial_of(min(n_fitting, n_anchors)) if n_fitting >= _FEWEST_PRUNED else None

        return [replace(whole, within=within)]


class LaplaceKernel(_Kernel):
    name = "Laplace kernel"
    manhattan = True

    def applies(self, training: Training) -> bool:
        return not sparse.issparse(training.features.matrix)


class GaussianKernel(_Kernel):
    name = "Gaussian kernel"
    manhattan = False

    def applies(self, training: Training) -> bool:
        """Labels on dense rows have the Laplace kernel, and get this one too only at the best effort."""
        return sparse.issparse(training.features.matrix) or not training.has_labels or training.work > 1


class _Pattern(NamedTuple):
    """Outputs that are known in the same rows, and so can share one solution."""

    columns: Array
    known: Array
    """For each row, whether it knows them."""


def _known_patterns(unknown: Matrix) -> list[_Pattern]:
    """Every output in one pattern. The pattern that the most rows know comes first."""
    by_column = sparse.csc_array(unknown)
    columns_by_gaps: dict[bytes, list[int]] = {}
    for column in np.argsort(np.diff(by_column.indptr), kind="stable").tolist():
        gaps = by_column.indices[by_column.indptr[column] : by_column.indptr[column + 1]]
        columns_by_gaps.setdefault(gaps.tobytes(), []).append(column)
    return [
        _Pattern(np.array(columns), known=~dense(by_column[:, columns[:1]])[:, 0])
        for columns in columns_by_gaps.values()
    ]


def _n_anchors(training: Training, n_patterns: int) -> int:
    """All the rows if the effort pays for an exact solution; or else as many landmarks as it pays for."""
    n_rows = len(training)
    operations = _OPERATIONS * training.work / n_patterns
    most_landmarks = _MOST_LANDMARKS * min(training.work ** (1 / 3), training.work)
    n_landmarks = max(min(np.sqrt(operations / n_rows), most_landmarks), _LEAST_LANDMARKS)
    return n_rows if n_rows**3 <= operations or n_rows <= n_landmarks else int(n_landmarks)


def _label_sets(training: Training) -> Matrix | None:
    """Rows x label sets, if the scores are to have weights on those. Real targets get none from a kernel."""
    return training.sets if training.has_labels else None


def _learnt_and_rare_sets(training: Training, *, has_landmarks: bool) -> tuple[Matrix | None, Array | None]:
    """Rows x the label sets that get coefficients; and the frequencies of the others, if there are any.

    The sets' weights are most of the work of scoring, and few landmarks have one of the rarest sets to learn it from.
    """
    sets = _label_sets(training)
    if sets is None or not has_landmarks:
        return sets, None
    frequencies = training.row_weights @ sets / training.row_weights.sum()
    n_learnt = 1 + int(np.searchsorted(frequencies.cumsum(), (1 - _RARE_SETS_SHARE) * frequencies.sum()))
    return sets[:, :n_learnt], frequencies[n_learnt:].astype(np.float32)


def _trained(
    untrained: KernelScorer, training: Training, patterns: list[_Pattern], penalty: float
) -> tuple[KernelScorer, Scores]:
    """The scorer with its coefficients, and the judged rows' left-out scores."""
    X = training.features.matrix
    K = untrained.similarities(untrained.anchors)
    blocks = None if training.groups is None else training.folds

    def solve(Y: Matrix, known: Array) -> RidgeFit:
        weights = training.row_weights * known
        if len(K) == len(training):
            return exact_ridge(K, Y, weights=weights, penalty=penalty, blocks=blocks)
        return landmark_ridge(
            K, lambda rows: untrained.similarities(X[rows]), Y, weights=weights, penalty=penalty, blocks=blocks
        )

    coefficients = untrained.coefficients
    values = np.zeros(training.truth.shape, np.float32)
    set_coefficients = None
    set_weights = None
    learnt_sets, rare_set_weights = _learnt_and_rare_sets(training, has_landmarks=len(K) < len(training))
    scorer = replace(untrained, rare_set_weights=rare_set_weights)
    for pattern in patterns:
        Y = training.outputs.filled[:, pattern.columns]
        # The label sets are solved as further columns of the outputs that are known most often.
        sets = learnt_sets if pattern is patterns[0] else None
        fit = solve(Y if sets is None else side_by_side([Y, sets]), pattern.known)
        output_columns = slice(len(pattern.columns))
        coefficients[:, pattern.columns] = fit.coefficients[:, output_columns]
        values[:, pattern.columns] = fit.held_out(training.judged, output_columns)
        if sets is not None:
            set_columns = slice(len(pattern.columns), None)
            held_out = fit.held_out(training.judged[: training.n_compared], set_columns)
            set_weights = scorer.with_rare_sets(held_out.astype(np.float32))
            set_coefficients = _as_stored(fit.coefficients[:, set_columns], K)
    return replace(scorer, coefficients=coefficients, set_coefficients=set_coefficients), Scores(values, set_weights)


def _as_stored(coefficients: Array, K: Array) -> Array:
    """In the form of `KernelScorer.set_coefficients`, with one more row for the columns' sums.

    A wide kernel's coefficients can be large and cancel each other. Half precision would then leave only noise.
    """
    whole = np.vstack([coefficients, coefficients.sum(0)])
    halves = whole.clip(-6e4, 6e4).astype(np.float16)
    errors = halves - whole
    weight_errors = (K[:_CHECKED_ANCHORS] - 1) @ errors[:-1] + errors[-1]
    return halves if np.abs(weight_errors).sum(1).mean() < _MOST_ROUNDING else whole.astype(np.float32)


def _tuned(training: Training, shuffled_rows: Array, manhattan: bool, least_penalty: float) -> tuple[float, float]:
    """The width and the penalty of least leave-out error, on a sample of the rows."""
    sample = _tuning_sample(training, shuffled_rows)
    X = training.features.matrix[sample]
    problems = _tuning_problems(training.outputs.rows(sample), training.seed)
    distances = Anchors(X, manhattan).distances(X)
    width_unit = 1 / max(float(distances.mean()), 1e-9)
    penalties = _PENALTIES[least_penalty * 0.99 <= _PENALTIES]
    errors: dict[float, Array] = {}

    def least_error_at(width: float) -> float:
        errors[width] = np.zeros(len(penalties))
        for known, Y in problems:
            K = _similarities(distances[known][:, known], width * width_unit)
            blocks = None if training.groups is None else training.folds[sample][known]
            errors[width] += penalty_errors(K, Y, training.row_weights[sample][known], penalties, blocks)
        return float(errors[width].min())

    best = search_grid(_WIDTHS, (0.5, 1.0), lambda widths: [least_error_at(width) for width in widths])[0]
    return best * width_unit, float(penalties[errors[best].argmin()])


def _n_tuning_rows(training: Training) -> int:
    return int(_TUNING_ROWS * min(training.work, 1) ** (1 / 3))


def _tuning_sample(training: Training, shuffled_rows: Array) -> Array:
    """The rows to tune on. They come in whole groups, or the sample would hide how alike a group's rows are."""
    n_rows = _n_tuning_rows(training)
    if training.groups is None:
        return shuffled_rows[:n_rows]
    group_hashes = training.groups[shuffled_rows] * 2654435761 % 2**32  # Knuth's multiplicative hash.
    return shuffled_rows[np.argsort(group_hashes, kind="stable")[:n_rows]]


def _tuning_problems(outputs: Labels | Targets, seed: int) -> list[tuple[Array, Array]]:
    """For each pattern of known outputs: which rows know them, and their values there, projected to a few columns."""
    Y = outputs.values().astype(float)
    patterns = _known_patterns(outputs.unknown)
    if len(patterns) > _TUNING_PATTERNS:  # Then the mean stands in for what is not known, for the tuning alone.
        Y = np.where(np.isnan(Y), known_means(Y), Y)
        patterns = [_Pattern(np.arange(Y.shape[1]), known=np.ones(len(Y), bool))]
    rng = coins(seed, "kernel tuning")
    return [
        (known, projected(Y[known][:, columns], _TUNING_OUTPUTS, rng)) for columns, known in patterns if known.any()
    ]


def _similarities(distances: Array, width: float) -> Array:
    """1 + exp(-width * distances), worked out in one array."""
    K = _decayed(distances, width)
    K += 1
    return K


def _decayed(distances: Array, width: float) -> Array:
    exponents = np.multiply(distances, -width, dtype=float)
    return np.asarray(np.exp(exponents, out=exponents))
