"""Let held-out rows pick among candidates, under the user's loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from labelwise.losses.base import Loss
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.stored import stored

CAUTION = 1.5
"""The standard errors by which a rival must beat the favourite."""
_PARTS = 20


@stored("candidate")
@dataclass(frozen=True)
class Candidate:
    """Something that was tried, with its out-of-fold loss on the training rows. That loss is no certificate."""

    scorer: str
    rule: str
    loss: float
    chosen: bool = False


def tallies(loss: Loss, truth: Matrix, chosen: Matrix) -> Array:
    """The loss's tally on each of a few runs of the rows. A weighted row's copies stand together, and stay so."""
    n_rows = truth.shape[0]
    ends = np.linspace(0, n_rows, min(_PARTS, n_rows) + 1).astype(int)
    return np.array([loss.tally(truth[start:end], chosen[start:end]) for start, end in pairwise(ends)])


def pick(loss: Loss, candidates: Sequence[Array], caution: float) -> int:
    """The position of the winner among candidates, each given by its `tallies`.

    With `caution` 0 this is the least risk, the earliest on a tie. Otherwise the first candidate is the favourite,
    and another must beat it by `caution` standard errors of their difference, found by the jackknife. On few rows
    the least of many noisy risks is mostly luck.
    """
    risks = np.array([loss.risk_of(parts.sum(0)) for parts in candidates])
    risks_without_each_part = np.array([[loss.risk_of(rest) for rest in parts.sum(0) - parts] for parts in candidates])
    differences = risks_without_each_part - risks_without_each_part[0]
    standard_errors = np.std(differences, axis=1) * np.sqrt(differences.shape[1] - 1)
    return int(np.argmin(risks + caution * standard_errors))
