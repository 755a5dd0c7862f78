"""A convex mixture of scorers. With few rows it beats the single winner, which is mostly picked by luck."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array, Matrix, clipped, dense, row_chunks
from labelwise.runtime.packing import stored_bytes
from labelwise.runtime.stored import stored
from labelwise.scorers.base import Scorer, Trial
from labelwise.scorers.embedded import OnEmbedding as OnEmbedding  # Older pickles look for it here.
from labelwise.scorers.ridge import RidgeScorer
from labelwise.scorers.training import Training

_LEAST_SHARE = 0.03
"""A scorer that would get less, on average over the outputs, gets none."""
_WORTHWHILE = 0.002
"""The share of the error that a doubtful scorer must take away."""
_REWEIGHTINGS = 4
_EVENING_ROWS_FOR_LABELS = 6
_EVENING_ROWS_FOR_TARGETS = 30
"""Shares are drawn toward equal ones as if by this many rows on which the scorers err independently. A few rows can
make most of the error on real targets, so there the pull is stronger."""
_POOLING_ROWS = 50
"""Each output's shares are drawn toward the common ones as if by this many rows; for a label, rows that have it."""


@stored("scorer.blend")
@dataclass(frozen=True)
class Blend:
    scorers: tuple[Scorer, ...]
    shares: Array
    """Scorers x outputs. A scorer with none is kept for its weights on the training rows."""
    probabilities: bool
    """Whether the outputs are labels."""

    def __post_init__(self) -> None:
        require(self.shares.ndim == 2 and len(self.shares) == len(self.scorers), "shares for each scorer")

    def scores(self, features: Features) -> Scores:
        scores = [scorer.scores(features) for scorer in self.scorers]
        shape = len(features), self.shares.shape[1]
        require(all(member.values.shape == shape for member in scores), "a score per output")
        return _mixed(scores, self.shares, self.probabilities)


def linear_weights(scorer: Scorer) -> Array | None:
    """Features x targets, if the scorer is a ridge regression or a blend of such; or else None."""
    if isinstance(scorer, RidgeScorer):
        return scorer.weights[:-1]
    if not isinstance(scorer, Blend):
        return None
    members = [(linear_weights(member), share) for member, share in zip(scorer.scorers, scorer.shares, strict=True)]
    terms = [weights * share for weights, share in members if weights is not None]
    return np.sum(terms, axis=0) if len(terms) == len(members) else None


def blended(training: Training, trials: Sequence[Trial], robust: bool = False) -> Trial:
    """The mixture of the trials that has the least squared error; if `robust`, the least absolute error."""
    shares = _best_shares(training, trials, robust)
    major = shares.mean(1) >= _LEAST_SHARE
    shares[major] = _best_shares(training, list(compress(trials, major)), robust)
    shares[~major] = 0
    kept = major | [trial.scores.weights is not None for trial in trials]
    members = list(compress(trials, kept))
    shares = shares[kept]
    largest_first = sorted(zip(shares.mean(1), (trial.name for trial in members), strict=True), reverse=True)
    return Trial(
        name="blend: " + ", ".join(f"{share:.0%} {name}" for share, name in largest_first if share > 0),
        scores=_mixed([trial.scores for trial in members], shares, training.has_labels),
        finish=lambda: Blend(tuple(trial.finish() for trial in members), shares, training.has_labels),
        within=partial(_within, training, members, shares.mean(1), robust),
    )


def _within(training: Training, members: list[Trial], shares: Array, robust: bool, n_bytes: float) -> Trial | None:
    """The blend of what fits. Each member has room by its share, and what a small one leaves goes to the others."""
    sizes = [stored_bytes(member.finish()) for member in members]
    claims = shares + _LEAST_SHARE
    room = n_bytes - stored_bytes(np.zeros((len(members), training.n_outputs), np.float32))
    fitting = []
    waiting = sorted(range(len(members)), key=lambda at: sizes[at] / claims[at])
    while waiting:
        allowance = room * claims[waiting[0]] / claims[waiting].sum()
        at = waiting.pop(0)
        member = members[at] if sizes[at] <= allowance else members[at].pruned(allowance)
        if member is not None:
            fitting.append(member)
            room -= stored_bytes(member.finish())
    return blended(training, fitting, robust) if len(fitting) > 1 else next(iter(fitting), None)


class Usefulness(NamedTuple):
    order: list[int]
    """The positions of some trials, the most useful first."""
    n_useful: int
    """How many of the first are worth having."""


def usefulness(training: Training, sure: Sequence[Trial], doubtful: Sequence[Trial]) -> Usefulness:
    """Which of the `doubtful` trials lower the error of a blend with the `sure` ones.

    The least useful is dropped, again and again, for as long as that costs next to nothing.
    """
    products = _error_products(training, [*sure, *doubtful], reweighting_shares=None)

    def error_with(positions: list[int]) -> float:
        members = [*range(len(sure)), *(len(sure) + at for at in positions)]
        among = products[:, members][:, :, members]
        shares = _shares_for(training, among)
        return float(np.einsum("io,oij,jo->", shares, among, shares))

    kept = list(range(len(doubtful)))
    dropped: list[int] = []
    while kept:
        errors_without = {at: error_with([other for other in kept if other != at]) for at in kept}
        kept.sort(key=errors_without.__getitem__, reverse=True)
        if errors_without[kept[-1]] > (1 + _WORTHWHILE) * error_with(kept):
            break
        dropped.insert(0, kept.pop())
    return Usefulness(kept + dropped, n_useful=len(kept))


def _mixed(scores: Sequence[Scores], shares: Array, probabilities: bool) -> Scores:
    """The values mixed by their shares. The weights on the training rows are averaged, among those that have any."""
    pairs = zip(scores, shares, strict=True)
    values = np.asarray(sum(_in_range(member.values, probabilities) * share for member, share in pairs))
    weights: list[Matrix] = [member.weights for member in scores if member.weights is not None]
    if not weights:
        return Scores(values)
    if not all(map(sparse.issparse, weights)):
        weights = [dense(matrix) for matrix in weights]
    return Scores(values, sum(weights[1:], start=weights[0]) / len(weights))


def _in_range(values: Array, probabilities: bool) -> Array:
    """A regression's estimate of a probability can be below 0 or above 1, and is clipped."""
    return clipped(values, 0, 1).astype(np.float32, copy=False) if probabilities else values


def _best_shares(training: Training, trials: Sequence[Trial], robust: bool) -> Array:
    """Trials x outputs, each column adding up to 1. The least absolute error is found by reweighted least squares."""
    shares = np.full((len(trials), training.n_outputs), 1 / len(trials), np.float32)
    for _ in range(_REWEIGHTINGS if robust else 1):
        shares = _shares_for(training, _error_products(training, trials, reweighting_shares=shares if robust else None))
    return shares


def _shares_for(training: Training, products: Array) -> Array:
    """Trials x outputs: the shares of least error by these `_error_products`, drawn toward equal and common ones."""
    truth = training.truth
    if training.has_labels:
        telling_rows = (truth == 1).sum(0)
        evening_rows = _EVENING_ROWS_FOR_LABELS
    else:
        telling_rows = (~np.isnan(truth)).sum(0)
        evening_rows = _EVENING_ROWS_FOR_TARGETS
    products = products * (1 + np.eye(products.shape[1]) * evening_rows / len(truth))
    pooled_products = products.sum(0)
    sizes = np.trace(products, axis1=1, axis2=2)
    pulls = _POOLING_ROWS * (sizes + 1e-9) / np.maximum(telling_rows, 1) / (sizes.sum() + 1e-9)
    shares = [_convex_weights(of_one + pull * pooled_products) for of_one, pull in zip(products, pulls, strict=True)]
    return np.array(shares, np.float32).T


def _error_products(training: Training, trials: Sequence[Trial], reweighting_shares: Array | None) -> Array:
    """Outputs x trials x trials: the product of each two trials' errors, summed over the judged rows.

    With `reweighting_shares`, a row counts for less the larger the error of the blend with those shares is.
    """
    truth = training.truth
    products = np.zeros((training.n_outputs, len(trials), len(trials)))
    for rows in row_chunks(len(truth), training.n_outputs * len(trials)):
        errors = np.nan_to_num(
            [_in_range(trial.scores.values[rows], training.has_labels) - truth[rows] for trial in trials]
        )
        if reweighting_shares is not None:
            sizes = np.abs((errors * reweighting_shares[:, None]).sum(0))
            errors = errors / np.sqrt(sizes + 0.3 * sizes.mean(0) + 1e-12)
        by_output = np.ascontiguousarray(errors.transpose(2, 0, 1), float)
        products += by_output @ by_output.transpose(0, 2, 1)
    return products


def _convex_weights(products: Array) -> Array:
    """The weights w, none negative and adding up to 1, for which `w @ products @ w` is least.

    Non-negative least squares on a root of `products`, with one more row that asks for a sum of 1, gives a multiple.
    """
    from scipy import optimize  # Predicting does without it.

    n = len(products)
    eigenvalues, axes = np.linalg.eigh(products / (np.trace(products) + 1e-300) + 1e-9 * np.eye(n))
    root = np.sqrt(eigenvalues.clip(0))[:, None] * axes.T
    weights, _ = optimize.nnls(np.vstack([root, np.ones(n)]), np.append(np.zeros(n), 1))
    return np.asarray(weights / weights.sum())
