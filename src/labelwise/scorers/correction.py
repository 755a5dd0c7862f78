"""Correct each label's calibrated probability by what the other labels' say.

A scorer learns each label on its own. Labels that go together have the same causes, so a rare label's log odds gain
from those of the common ones. The correction is small: one Newton step of a heavily penalised logistic regression.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from labelwise.errors import require
from labelwise.runtime.arrays import Array, clipped
from labelwise.runtime.products import Factor
from labelwise.runtime.seeds import derived_seed
from labelwise.runtime.stored import stored

_AXES = 12
_ROWS_FOR_AXES = 2000
_PARTS = 5
_PENALTY_ON_AXES = 2.0
_PENALTY_ON_THE_REST = 30.0
_LARGEST_CHANGE = 2.0
"""In log odds. One step could overshoot where a label's probabilities are all tiny."""


@stored("scorer.correction")
@dataclass(frozen=True)
class Correction:
    means: Array
    """Each label's mean probability."""
    axes: Array
    """Labels x axes: the main directions in which a row's probabilities differ from those means."""
    middles: Array
    """Each label's typical log odds."""
    coefficients: Array
    """Labels x cues. The cues are the row's place on each axis, 1, and the label's log odds less its middle."""

    def __post_init__(self) -> None:
        require(self.axes.ndim == 2 and self.means.shape == self.middles.shape == self.axes.shape[:1], "axes of labels")
        require(self.coefficients.shape == (len(self.axes), self.axes.shape[1] + 2), "a coefficient for each cue")

    def applied(self, logits: Array) -> Array:
        """The corrected log odds, rows x labels."""
        change = self._from_places.applied_to(self._places(logits))
        change += self.coefficients[:, -2]
        change += (logits - self.middles) * self.coefficients[:, -1]
        return np.asarray(logits + clipped(change, -_LARGEST_CHANGE, _LARGEST_CHANGE), logits.dtype)

    def _places(self, logits: Array) -> Array:
        """Rows x axes."""
        return self._to_places.applied_to(special.expit(logits) - self.means)

    @cached_property
    def _to_places(self) -> Factor:
        return Factor(self.axes)

    @cached_property
    def _from_places(self) -> Factor:
        return Factor(self.coefficients[:, :-2].T)

    def _shared_cues(self, logits: Array) -> Array:
        """Rows x all cues but the last."""
        places = self._places(logits)
        return np.column_stack([places, np.ones(len(places), places.dtype)])

    def _slopes_and_curvatures(self, logits: Array, truth: Array) -> tuple[Array, Array]:
        """Those of each label's log likelihood on these rows, with no correction: labels x cues, and x cues again."""
        probabilities = special.expit(logits)
        residuals = np.nan_to_num(truth - probabilities)
        variances = probabilities * (1 - probabilities) * ~np.isnan(truth)
        shared = self._shared_cues(logits)
        last = logits - self.middles
        n_labels, n_cues = self.coefficients.shape
        pairs = (shared[:, :, None] * shared[:, None, :]).reshape(len(shared), -1)
        curvatures = np.empty((n_labels, n_cues, n_cues))
        curvatures[:, :-1, :-1] = (variances.T @ pairs).reshape(n_labels, n_cues - 1, n_cues - 1)
        curvatures[:, -1, :-1] = curvatures[:, :-1, -1] = (variances * last).T @ shared
        curvatures[:, -1, -1] = (variances * last**2).sum(0)
        return np.column_stack([residuals.T @ shared, (residuals * last).sum(0)]), curvatures


class Corrected(NamedTuple):
    correction: Correction
    logits: Array
    """Those that it was fitted on, each corrected as the other rows advise."""


def fitted_correction(logits: Array, truth: Array, seed: int) -> Corrected:
    """`logits` are out of fold, and their rows are in random order. `truth` has NaN where a label is not known."""
    blank = _blank_correction(logits[:_ROWS_FOR_AXES], seed)
    parts = [slice(*ends) for ends in pairwise(np.linspace(0, len(logits), _PARTS + 1).astype(int))]
    sums = [blank._slopes_and_curvatures(logits[part], truth[part]) for part in parts]
    slopes, curvatures = (np.sum(by_part, axis=0) for by_part in zip(*sums, strict=True))
    penalties = np.diag([_PENALTY_ON_AXES] * blank.axes.shape[1] + [_PENALTY_ON_THE_REST] * 2)

    def stepped(slopes: Array, curvatures: Array) -> Correction:
        step = np.linalg.solve(curvatures + penalties, slopes[:, :, None])
        return replace(blank, coefficients=step[:, :, 0].astype(np.float32))

    corrected = [
        stepped(slopes - part_slopes, curvatures - part_curvatures).applied(logits[part])
        for part, (part_slopes, part_curvatures) in zip(parts, sums, strict=True)
    ]
    return Corrected(stepped(slopes, curvatures), np.concatenate(corrected))


def _blank_correction(logits: Array, seed: int) -> Correction:
    """One with the cues that suit these rows, and no coefficients yet. It has seen no label."""
    from sklearn.utils.extmath import randomized_svd  # Predicting does without it.

    probabilities = special.expit(logits)
    means = probabilities.mean(0)
    n_axes = min(_AXES, *logits.shape)
    _, _, axes = randomized_svd(probabilities - means, n_axes, n_iter=2, random_state=derived_seed(seed, "axes"))
    variances = probabilities * (1 - probabilities) + 1e-12
    middles = np.average(logits, axis=0, weights=variances)
    return Correction(means, axes.T.copy(), middles, coefficients=np.zeros((len(means), n_axes + 2), np.float32))
