"""A convex mixture of scorers. With few rows it beats the single winner, which is mostly picked by luck."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array, Matrix, dense, row_chunks
from labelwise.runtime.stored import stored
from labelwise.scorers.base import Scorer, Training, Trial

_LEAST_SHARE = 0.03
_EVEN_LABELS, _EVEN_TARGETS = 6, 50
"""Shares are drawn toward equal ones as if by this many rows on which the scorers err independently. A few rows can
make most of the error on real targets, so there the pull is stronger."""
_POOLED = 100
"""Each output's shares are drawn toward the common ones as if by this many rows; for a label, rows that have it."""


@stored("scorer.blend")
@dataclass(frozen=True)
class Blend:
    scorers: tuple[Scorer, ...]
    shares: Array
    """Scorers x outputs. A scorer with none is kept for its weights on the training rows."""
    probabilities: bool

    def __post_init__(self) -> None:
        require(self.shares.ndim == 2 and len(self.shares) == len(self.scorers), "shares for each scorer")

    def scores(self, features: Features) -> Scores:
        scores = [scorer.scores(features) for scorer in self.scorers]
        require(all(own.values.shape == (len(features), self.shares.shape[1]) for own in scores), "a score per output")
        return _mixed(scores, self.shares, self.probabilities)


@stored("scorer.on_embedding")
@dataclass(frozen=True)
class OnEmbedding:
    """A scorer that reads the texts' embeddings in place of their words."""

    scorer: Scorer

    def scores(self, features: Features) -> Scores:
        require(features.embedded is not None, "an embedding model")
        assert features.embedded is not None
        return self.scorer.scores(features.embedded)


def blended(training: Training, trials: Sequence[Trial], robust: bool = False) -> Trial:
    """The mixture of least squared error; if `robust`, of least absolute error."""
    probabilities = isinstance(training.outputs, Labels)
    shares = _shares(training, trials, probabilities, robust)
    minor = shares.mean(1) < _LEAST_SHARE
    shares[~minor], shares[minor] = _shares(training, _where(trials, ~minor), probabilities, robust), 0
    kept = ~minor | [trial.scores.weights is not None for trial in trials]
    members, shares = _where(trials, kept), shares[kept]
    parts = sorted(zip(shares.mean(1), (trial.family for trial in members), strict=True), reverse=True)
    return Trial(
        "blend: " + ", ".join(f"{share:.0%} {name}" for share, name in parts if share > 0),
        _mixed([trial.scores for trial in members], shares, probabilities),
        lambda: Blend(tuple(trial.finish() for trial in members), shares, probabilities),
    )


def _where(trials: Sequence[Trial], marks: Array) -> list[Trial]:
    return [trials[at] for at in np.flatnonzero(marks).tolist()]


def _mixed(scores: Sequence[Scores], shares: Array, probabilities: bool) -> Scores:
    values = sum(_ranged(each.values, probabilities) * own for each, own in zip(scores, shares, strict=True))
    weights: list[Matrix] = [each.weights for each in scores if each.weights is not None]
    if not all(map(sparse.issparse, weights)):
        weights = [dense(each) for each in weights]
    return Scores(np.asarray(values), sum(weights[1:], weights[0]) / len(weights) if weights else None)


def _ranged(values: Array, probabilities: bool) -> Array:
    return values.clip(0, 1).astype(np.float32, copy=False) if probabilities else values


def _shares(training: Training, trials: Sequence[Trial], probabilities: bool, robust: bool) -> Array:
    truth = training.truth
    evidence = (truth == 1).sum(0) if probabilities else (~np.isnan(truth)).sum(0)
    shares = np.full((len(trials), training.n_outputs), 1 / len(trials), np.float32)
    for _ in range(4 if robust else 1):
        products = np.zeros((training.n_outputs, len(trials), len(trials)))
        for rows in row_chunks(len(truth), training.n_outputs * len(trials)):
            errors = np.nan_to_num([_ranged(t.scores.values[rows], probabilities) - truth[rows] for t in trials])
            if robust:
                sizes = np.abs((errors * shares[:, None]).sum(0))
                errors = errors / np.sqrt(sizes + 0.3 * sizes.mean(0) + 1e-12)
            by_output = np.ascontiguousarray(errors.transpose(2, 0, 1), float)
            products += by_output @ by_output.transpose(0, 2, 1)
        products *= 1 + np.eye(len(trials)) * (_EVEN_LABELS if probabilities else _EVEN_TARGETS) / len(truth)
        common, sizes = products.sum(0), np.trace(products, axis1=1, axis2=2)
        pulls = _POOLED * (sizes + 1e-9) / np.maximum(evidence, 1) / (sizes.sum() + 1e-9)
        shares[:] = np.transpose([_least(own + pull * common) for own, pull in zip(products, pulls, strict=True)])
    return shares


def _least(products: Array) -> Array:
    """The convex weights w of least w' products w. Least squares with a row for their sum gives their direction."""
    sizes, axes = np.linalg.eigh(products / (np.trace(products) + 1e-300) + 1e-9 * np.eye(len(products)))
    design = np.vstack([np.sqrt(sizes.clip(0))[:, None] * axes.T, np.ones(len(products))])
    weights = optimize.nnls(design, np.append(np.zeros(len(products)), 1))[0]
    return np.asarray(weights / weights.sum())
