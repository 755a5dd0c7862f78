"""What one loss value says about each label, if the labels were independent before it was seen."""

import numpy as np

from labelwise.losses.base import RowLoss
from labelwise.losses.label_sets import Costs, CountLoss
from labelwise.outputs.spellings import all_vectors
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel

_LISTED_LABELS, _DRAWS = 8, 256
_BLUR = 1e-3
"""A reported loss need not be exact: values about this near to it count as well."""


def label_posterior(loss: RowLoss, P: Array, played: Array, seen: float, rng: np.random.Generator) -> Array:
    """Exact, in about K^2 steps, for a loss of counts; by listing or by sampling label sets for any other."""
    n_labels, size = len(P), int(played.sum())
    hits, misses = np.arange(size + 1)[:, None], np.arange(n_labels - size + 1)
    if isinstance(loss, CountLoss):
        return _by_counts(P, played, agreement(loss.from_counts(hits, size - hits, misses, n_labels), seen))
    if isinstance(loss, Costs) and np.ndim(loss.miss) + np.ndim(loss.false_alarm) == 0:
        miss, false_alarm = loss.prices(n_labels)
        return _by_counts(P, played, agreement(miss[0] * misses + false_alarm[0] * (size - hits), seen))
    if n_labels <= _LISTED_LABELS:
        truths = all_vectors(n_labels) > 0
        prior = np.where(truths, P, 1 - P).prod(1)
    else:
        truths, prior = np.vstack([played, rng.random((_DRAWS, n_labels)) < P]), np.ones(_DRAWS + 1)
        prior[0] = _DRAWS * np.where(played, P, 1 - P).prod() + 1e-9
    weights = prior * agreement(loss.per_row(truths, np.tile(played, (len(truths), 1))), seen)
    return np.asarray(weights @ truths / weights.sum())


def agreement(losses: Array, seen: float) -> Array:
    """1 for the losses nearest to the one seen, and next to nothing for the rest."""
    distances = np.abs(losses - seen)
    return np.asarray(np.exp(-(np.minimum((distances - distances.min()) / _BLUR, 30) ** 2) / 2))


def _by_counts(P: Array, played: Array, likelihood: Array) -> Array:
    inside, outside = _prefixes(P[played]), _prefixes(P[~played])
    posterior = np.empty(len(P))
    posterior[played] = _marginals(P[played], inside, likelihood @ outside[-1])
    posterior[~played] = _marginals(P[~played], outside, inside[-1] @ likelihood)
    return posterior


@kernel
def _prefixes(P: Array) -> Array:
    """Row j is the distribution of how many of the first j labels are on."""
    counts = np.zeros((len(P) + 1, len(P) + 1))
    counts[0, 0] = 1
    for j in range(len(P)):
        for count in range(j + 1):
            counts[j + 1, count] += counts[j, count] * (1 - P[j])
            counts[j + 1, count + 1] += counts[j, count] * P[j]
    return counts


@kernel
def _marginals(P: Array, prefixes: Array, likelihood: Array) -> Array:
    """Going backward, `likelihood[c]` becomes the chance of the evidence given that c of the earlier labels are on."""
    posterior = np.empty(len(P))
    for j in range(len(P) - 1, -1, -1):
        on, off = 0.0, 0.0
        for count in range(j + 1):
            on += prefixes[j, count] * likelihood[count + 1] * P[j]
            off += prefixes[j, count] * likelihood[count] * (1 - P[j])
            likelihood[count] += P[j] * (likelihood[count + 1] - likelihood[count])
        posterior[j] = on / (on + off) if on + off > 0 else P[j]
    return posterior
