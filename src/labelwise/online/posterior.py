"""What the loss of one answer says about the true labels, by Bayes' rule. `played` is that answer, as booleans."""

import numpy as np

from labelwise.losses.base import RowLoss
from labelwise.losses.label_sets import by_counts
from labelwise.outputs.spellings import all_vectors
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel

_MOST_LABELS_TO_LIST = 8
_N_DRAWS = 256
_BLUR = 1e-3
"""A reported loss need not be exact: values about this near to it count as well."""


def label_posterior(loss: RowLoss, chances: Array, played: Array, seen_loss: float, rng: np.random.Generator) -> Array:
    """Each label's chance after the loss is seen, if before it the labels were independent, with these `chances`.

    For a loss that depends only on counts of hits and errors it is exact, in about K^2 steps for K labels. For any
    other it lists every label set if there are few, and otherwise samples them.
    """
    losses_by_counts = _losses_by_counts(loss, played)
    if losses_by_counts is not None:
        return _posterior_by_counts(chances, played, _agreement(losses_by_counts, seen_loss))
    truths, prior = _possible_truths(chances, played, rng)
    weights = prior * _agreement(_losses_of(played, truths, loss), seen_loss)
    return np.asarray(weights @ truths / weights.sum())


def set_posterior(loss: RowLoss, sets: Array, chances: Array, played: Array, seen_loss: float) -> Array:
    """Each set's chance of being the truth after the loss is seen, and then the chance that none of them is.

    `chances` has the same layout, from before the loss was seen.
    """
    losses = _losses_of(played, sets, loss) if len(sets) else np.zeros(0)
    # With the seen loss among them, only a set that really gives that loss agrees with it.
    likelihood = _agreement(np.append(losses, seen_loss), seen_loss)
    likelihood[-1] = _likelihood_off_the_list(loss, seen_loss)
    return np.asarray(chances * likelihood / (chances @ likelihood))


def _likelihood_off_the_list(loss: RowLoss, seen_loss: float) -> float:
    """A guess at the chance of this loss if no listed set is the truth. It is never 0, so it can explain any loss."""
    if seen_loss > 0.5 and loss.zero_one:
        return 1.0
    return 0.201 if seen_loss > 0 else 0.001


def _losses_of(played: Array, truths: Array, loss: RowLoss) -> Array:
    """The loss of the answer under each of these truths."""
    return loss.per_row(truths, np.tile(played, (len(truths), 1)))


def _agreement(losses: Array, seen_loss: float) -> Array:
    """1 for the losses nearest to the one seen, and next to nothing for the rest."""
    distances = np.abs(losses - seen_loss)
    return np.asarray(np.exp(-(np.minimum((distances - distances.min()) / _BLUR, 30) ** 2) / 2))


def _possible_truths(chances: Array, played: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Label sets x labels, and a weight for each set in proportion to its prior chance."""
    if len(chances) <= _MOST_LABELS_TO_LIST:
        truths = all_vectors(len(chances)) > 0
        return truths, np.where(truths, chances, 1 - chances).prod(1)
    # The answer itself is added, as it may be the only set that explains a loss of 0.
    truths = np.vstack([played, rng.random((_N_DRAWS, len(chances))) < chances])
    weights = np.ones(len(truths))
    weights[0] = _N_DRAWS * np.where(played, chances, 1 - chances).prod() + 1e-9
    return truths, weights


def _losses_by_counts(loss: RowLoss, played: Array) -> Array | None:
    """Hits x misses: the answer's loss for each count of the two. None if the loss depends on more than those."""
    n_labels = len(played)
    n_played = int(played.sum())
    hits = np.arange(n_played + 1)[:, None]
    false_alarms = n_played - hits
    misses = np.arange(n_labels - n_played + 1)
    count_loss = by_counts(loss)
    if count_loss is not None:
        return count_loss.from_counts(hits, false_alarms, misses, n_labels)
    if loss.traits.additive:
        miss, false_alarm = loss.prices(n_labels)
        if (miss == miss[0]).all() and (false_alarm == false_alarm[0]).all():
            return np.asarray(miss[0] * misses + false_alarm[0] * false_alarms)
    return None


def _posterior_by_counts(chances: Array, played: Array, likelihood: Array) -> Array:
    """Each label's posterior chance, given hits x misses of the `likelihood` of what was seen."""
    hit_counts = _count_distributions(chances[played])
    miss_counts = _count_distributions(chances[~played])
    posterior = np.empty(len(chances))
    posterior[played] = _marginals(chances[played], hit_counts, likelihood @ miss_counts[-1])
    posterior[~played] = _marginals(chances[~played], miss_counts, hit_counts[-1] @ likelihood)
    return posterior


@kernel
def _count_distributions(chances: Array) -> Array:
    """Row j is the distribution of how many of the first j labels are true."""
    distributions = np.zeros((len(chances) + 1, len(chances) + 1))
    distributions[0, 0] = 1
    for label in range(len(chances)):
        for count in range(label + 1):
            distributions[label + 1, count] += distributions[label, count] * (1 - chances[label])
            distributions[label + 1, count + 1] += distributions[label, count] * chances[label]
    return distributions


@kernel
def _marginals(chances: Array, distributions: Array, likelihood: Array) -> Array:
    """Each label's posterior chance, where `likelihood[c]` is that of what was seen if c of these labels are true.

    It goes backward, and overwrites `likelihood[c]` with the same given that c of the labels still to do are true.
    """
    posterior = np.empty(len(chances))
    for label in range(len(chances) - 1, -1, -1):
        chance = chances[label]
        if_true = if_false = 0.0
        for count in range(label + 1):
            if_true += distributions[label, count] * likelihood[count + 1] * chance
            if_false += distributions[label, count] * likelihood[count] * (1 - chance)
            likelihood[count] += chance * (likelihood[count + 1] - likelihood[count])
        posterior[label] = if_true / (if_true + if_false) if if_true + if_false > 0 else chance
    return posterior
