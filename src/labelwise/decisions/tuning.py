"""Set the simple rules from out-of-fold probabilities."""

from dataclasses import dataclass

import numpy as np

from labelwise.decisions.rules import Threshold, TopK
from labelwise.losses.base import Loss, RowLoss
from labelwise.outputs.matrices import ranked
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array, Matrix

_LEVELS = np.array([0.01, 0.02, 0.04, 0.07, 0.1, 0.14, 0.18, 0.22, 0.26, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9])
_LARGEST_K = 64
_FACTORS = np.array([1, 0.8, 1.25, 0.6, 1.6, 0.4, 2.2])
"""The multiples of a label's expected best threshold that are tried. The nearest are first, and so win a tie."""
_HALF_TRUSTED_SUPPORT = 50
"""A label with this many rows moves halfway to the threshold that did best on them."""


@dataclass(frozen=True)
class Evidence:
    """Out-of-fold probabilities beside the truth. An unknown label is left out: it is neither true nor chosen."""

    scores: Scores
    truth: Matrix
    """Rows x labels; CSR if the scores are for a shortlist."""
    known: Array
    """In the shape of `scores.values`."""

    def __len__(self) -> int:
        return len(self.scores)

    def rows(self, which: Array | slice) -> "Evidence":
        return Evidence(self.scores.rows(which), self.truth[which], self.known[which])

    def answer(self, loss: Loss, chosen: Array) -> Matrix:
        """What the loss reads, rows x labels, if these places of the scores are chosen."""
        return self.scores.spread((self.scores.values if loss.traits.ranks else chosen) * self.known)

    def risk(self, loss: Loss, chosen: Array) -> float:
        return loss.risk(self.truth, self.answer(loss, chosen))


def one_threshold(loss: Loss, evidence: Evidence, *, at_least_one: bool = False) -> Threshold:
    """The one level for all labels of least loss: the best of a coarse grid, then of a finer one around that."""

    def rule_at(level: float) -> Threshold:
        return Threshold(np.array([level]), at_least_one)

    def best_position(levels: Array) -> int:
        """Ties go to the level nearest 1/2."""
        risks = np.array([evidence.risk(loss, rule_at(level).decide(evidence.scores)) for level in levels])
        return int(np.lexsort((np.abs(levels - 0.5), risks))[0])

    padded = np.concatenate([[0], _LEVELS, [1]])
    best = best_position(_LEVELS) + 1
    between_neighbours = np.linspace(best - 1, best + 1, 7)
    finer = np.interp(between_neighbours, np.arange(len(padded)), padded)
    return rule_at(finer[best_position(finer)])


def top_k(loss: Loss, evidence: Evidence) -> TopK:
    """The number of likeliest labels of least loss, up to about three times as many as a row has."""
    usual_size = round(float(evidence.truth.sum(1).mean()))
    order = ranked(evidence.scores.values, min(3 * usual_size + 2, _LARGEST_K))
    chosen = np.zeros(evidence.scores.values.shape, bool)
    risks = []
    for next_labels in order.T:
        chosen[np.arange(len(chosen)), next_labels] = True
        risks.append(evidence.risk(loss, chosen))
    return TopK(int(np.argmin(risks)) + 1)


def label_thresholds(loss: RowLoss, evidence: Evidence) -> Threshold:
    """From the best single threshold, move each label's in turn to its best place given the others."""
    P = evidence.scores.values
    levels = np.repeat(one_threshold(loss, evidence).levels, P.shape[1])
    chosen = (levels < P) & evidence.known
    for label in range(P.shape[1]):
        chosen[:, label] = False
        losses_without = loss.per_row(evidence.truth, chosen)
        chosen[:, label] = evidence.known[:, label]
        cost_of_choosing = loss.per_row(evidence.truth, chosen) - losses_without
        options = np.append(levels[label], _LEVELS)
        levels[label] = options[np.argmin(cost_of_choosing @ (P[:, [label]] > options))]
        chosen[:, label] &= P[:, label] > levels[label]
    return Threshold(levels)


def observed_f1_thresholds(evidence: Evidence) -> Threshold:
    """Each label's threshold of best observed F1, shrunk toward the expected best where the label is rare."""
    expected = expected_f1_thresholds(evidence).levels
    support = evidence.truth.sum(0)
    half_f1s = []
    for factor in _FACTORS:
        chosen = (evidence.scores.values > factor * expected) & evidence.known
        hits = (chosen & evidence.truth).sum(0)
        half_f1s.append(hits / np.maximum(chosen.sum(0) + support, 1))
    best_factors = _FACTORS[np.argmax(half_f1s, axis=0)]
    trust = support / (support + _HALF_TRUSTED_SUPPORT)
    return Threshold(expected * best_factors**trust)


def expected_f1_thresholds(evidence: Evidence) -> Threshold:
    """Each label's threshold of best F1, if the probabilities are calibrated."""
    return Threshold(_half_best_f1(evidence.scores.values.T))


def expected_micro_f1_threshold(evidence: Evidence) -> Threshold:
    """The one threshold of best F1 over all cells together, if the probabilities are calibrated."""
    return Threshold(_half_best_f1(evidence.scores.values.reshape(1, -1)))


def _half_best_f1(P: Array) -> Array:
    """For each row of probabilities, half its best expected F1: the best threshold (Lipton and others, 2014).

    This is Dinkelbach's iteration: the level rises to half the F1 that it gives, until it stops rising.
    """
    levels = np.zeros(len(P), P.dtype)
    expected_positives = P.sum(1, dtype=float)
    for _ in range(20):
        chosen = levels[:, None] < P
        expected_hits = P.sum(1, where=chosen, dtype=float)
        half_f1 = (expected_hits / np.maximum(chosen.sum(1) + expected_positives, 1e-12)).astype(P.dtype)
        if np.allclose(half_f1, levels, rtol=3e-3):
            break
        levels = half_f1
    return levels.astype(float)
