"""Set the simple rules from out-of-fold probabilities."""

from dataclasses import dataclass

import numpy as np

from labelwise.decisions.rules import Belief, Threshold, TopK, ranked
from labelwise.losses.base import Loss, RowLoss
from labelwise.runtime.arrays import Array

_LEVELS = np.array([0.01, 0.02, 0.04, 0.07, 0.1, 0.14, 0.18, 0.22, 0.26, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9])


@dataclass(frozen=True)
class Evidence:
    """Out-of-fold beliefs beside the truth. An unknown label is left out: it is neither true nor chosen."""

    belief: Belief
    truth: Array
    known: Array

    def __len__(self) -> int:
        return len(self.truth)

    def rows(self, which: Array | slice) -> "Evidence":
        return Evidence(self.belief.rows(which), self.truth[which], self.known[which])

    def risk(self, loss: Loss, chosen: Array) -> float:
        return loss.risk(self.truth, chosen & self.known)


def one_threshold(loss: Loss, at_least_one: bool, evidence: Evidence) -> Threshold:
    """The best of a coarse grid, then of a finer one around it. Ties go to the level nearest 1/2."""

    def best(levels: Array) -> int:
        risks = [
            evidence.risk(loss, Threshold(levels[[at]], at_least_one).decide(evidence.belief))
            for at in range(len(levels))
        ]
        return int(np.lexsort((np.abs(levels - 0.5), np.array(risks)))[0])

    around = np.concatenate([[0], _LEVELS, [1]])
    at = best(_LEVELS)
    finer = np.interp(np.linspace(at, at + 2, 7), np.arange(len(around)), around)
    return Threshold(finer[[best(finer)]], at_least_one)


def top_k(loss: Loss, evidence: Evidence) -> TopK:
    order = ranked(evidence.belief.probabilities, 3 * round(float(evidence.truth.sum(1).mean())) + 2)[:, :64]
    chosen, risks = np.zeros(evidence.truth.shape, bool), []
    for labels in order.T:
        chosen[np.arange(len(chosen)), labels] = True
        risks.append(evidence.risk(loss, chosen))
    return TopK(int(np.argmin(risks)) + 1)


def label_thresholds(loss: RowLoss, evidence: Evidence) -> Threshold:
    """From the best single threshold, move each label's in turn to its best place given the others."""
    P, levels = (
        evidence.belief.probabilities,
        np.repeat(one_threshold(loss, False, evidence).levels, evidence.truth.shape[1]),
    )
    chosen = (levels < P) & evidence.known
    for label in range(P.shape[1]):
        chosen[:, label] = False
        without = loss.per_row(evidence.truth, chosen)
        chosen[:, label] = evidence.known[:, label]
        change = loss.per_row(evidence.truth, chosen) - without
        options = np.append(levels[label], _LEVELS)
        levels[label] = options[np.argmin(change @ (P[:, [label]] > options))]
        chosen[:, label] &= P[:, label] > levels[label]
    return Threshold(levels)


def observed_f1_thresholds(evidence: Evidence) -> Threshold:
    """Each label's threshold of best observed F1, shrunk toward the expected best where the label is rare."""
    P, expected = evidence.belief.probabilities, expected_f1_thresholds(evidence).levels
    support, factors = evidence.truth.sum(0), np.array([1, 0.8, 1.25, 0.6, 1.6, 0.4, 2.2])
    scores = []
    for factor in factors:
        chosen = (factor * expected < P) & evidence.known
        scores.append((chosen & evidence.truth).sum(0) / np.maximum(chosen.sum(0) + support, 1))
    return Threshold(expected * factors[np.argmax(scores, axis=0)] ** (support / (support + 50)))


def expected_f1_thresholds(evidence: Evidence) -> Threshold:
    """For calibrated probabilities, F1 is best at a threshold of half its best value (Lipton and others, 2014)."""
    return Threshold(_half_best_f1(evidence.belief.probabilities.T))


def expected_micro_f1_threshold(evidence: Evidence) -> Threshold:
    return Threshold(_half_best_f1(evidence.belief.probabilities.reshape(1, -1)))


def _half_best_f1(P: Array) -> Array:
    """Dinkelbach's iteration on each row of P: the level rises to half the F1 that it gives, and stops there."""
    levels, totals = np.zeros(len(P), P.dtype), P.sum(1, dtype=float)
    for _ in range(20):
        chosen = levels[:, None] < P
        raised = (P.sum(1, where=chosen, dtype=float) / np.maximum(chosen.sum(1) + totals, 1e-12)).astype(P.dtype)
        if np.allclose(raised, levels, rtol=3e-3):
            break
        levels = raised
    return levels.astype(float)
