"""What a row tells of each of its labels, apart from that label's own value.

Every cue is rows x labels, or broadcasts to that. A residual is a given label less its probability.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from labelwise.outputs.labels import smoothed_rates
from labelwise.runtime.arrays import Array

_FOLDS = 5
_PRIOR_ROWS = 2
"""Added to the count of rows that two labels share, and to the count that was expected."""
_RIDGE = 300
_RIDGE_PER_ROW = 0.1


@dataclass(frozen=True)
class Evidence:
    given: Array
    """1, 0, or NaN where the label is not known."""
    probabilities: Array
    """From the features, by a model that was not trained on the row."""
    labels_per_row: Array
    """How many labels each row has, among these columns and any others."""

    @cached_property
    def on(self) -> Array:
        return np.asarray(self.given == 1)

    @cached_property
    def base_rates(self) -> Array:
        return smoothed_rates(self.on.sum(0), (~np.isnan(self.given)).sum(0))

    @cached_property
    def expected(self) -> Array:
        """The probabilities, with 0 for a label that is not known, which then has no residual."""
        return np.where(np.isnan(self.given), 0, self.probabilities).astype(np.float32)


def log_odds(probabilities: Array) -> Array:
    return np.asarray(special.logit(probabilities.clip(1e-3, 1 - 1e-3)), np.float32)


def feature_cues(evidence: Evidence) -> list[Array]:
    """The log odds by the features, first; the label's own log odds, second; and a few more."""
    return [log_odds(evidence.probabilities), log_odds(evidence.base_rates), evidence.probabilities, np.ones(1)]


def other_label_cues(evidence: Evidence) -> list[Array]:
    """From the row's other labels: how many there are, how well they fit, and which labels they come with."""
    expected = evidence.expected
    n_others = evidence.labels_per_row[:, None].astype(np.float32) - evidence.on
    fit = expected * evidence.on
    shift = _predicted_residuals(evidence.on - expected)
    shifted = (expected + shift).clip(expected / 4, 1 - (1 - expected) / 4)
    return [
        n_others == 0,
        np.log1p(n_others),
        fit.sum(1, keepdims=True) - fit,
        expected.sum(1, keepdims=True) - expected,
        shift,
        log_odds(shifted) - log_odds(expected),
        _lifts(evidence) / np.sqrt(np.maximum(n_others, 1)),
    ]


def _predicted_residuals(residuals: Array) -> Array:
    """Each residual by ridge regression on the row's other residuals, fitted without the row's fold.

    One inverse of the labels' Gram matrix holds all those regressions, each in a column.
    """
    spreads = residuals.std(0) + 1e-3
    scaled = residuals / spreads
    gram = (scaled.T @ scaled).astype(float)
    gram[np.diag_indices_from(gram)] += _RIDGE + _RIDGE_PER_ROW * len(scaled)
    predicted = np.empty_like(scaled)
    for fold in range(_FOLDS):
        held_out = scaled[fold::_FOLDS]
        inverse = np.linalg.inv(gram - held_out.T @ held_out)
        predicted[fold::_FOLDS] = held_out - held_out @ (inverse / np.diag(inverse)).astype(np.float32)
    return np.asarray(predicted * spreads)


def _lifts(evidence: Evidence) -> Array:
    """Over the row's other labels, the sum of the logs of how much more often than expected each comes with this one.

    The row itself is taken out of the counts.
    """
    on = sparse.csr_array(evidence.on, dtype=np.float32)
    together = (on.T @ on).toarray()
    support = np.maximum(evidence.on.sum(0), 1)[:, None]
    expected = (on.T @ evidence.expected) * (1 - 1 / support)

    def summed(counts: Array) -> Array:
        lifts = np.log((counts.clip(0) + _PRIOR_ROWS) / (expected + _PRIOR_ROWS)).astype(np.float32)
        np.fill_diagonal(lifts, 0)
        return np.asarray(on @ lifts)

    return np.where(evidence.on, summed(together - 1), summed(together))
