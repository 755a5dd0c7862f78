"""What each rule would have lost on a row. Kernels cannot call a `Loss`, so they are told its form and its prices."""

from typing import NamedTuple

import numpy as np

from labelwise.losses.base import RowLoss
from labelwise.online.inputs import UNKNOWN
from labelwise.online.rules import COMMON_SET_RULE, F1_RULE, N_RULES, N_THRESHOLD_RULES
from labelwise.online.seen_labels import SeenLabels, likeliest_set
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel

ADDITIVE, ALL_OR_NOTHING, OVERLAP, OTHER = range(4)
"""The forms of a loss, named as its traits are. One of any `OTHER` form has to be called from Python."""
_MISS, _FALSE_ALARM, _HIT = range(3)


class KernelLoss(NamedTuple):
    form: int
    prices: Array
    """3 x labels: what a miss and a false alarm add to a row's errors, and what a hit adds to its hits."""


def kernel_loss(loss: RowLoss, n_labels: int) -> KernelLoss:
    """The loss as the kernels compute it. A loss with a price for each label refuses any other number of labels."""
    traits = loss.traits
    prices = np.ones((3, n_labels), np.float32)
    if traits.additive:
        if n_labels:
            prices[_MISS], prices[_FALSE_ALARM] = loss.prices(n_labels)
        return KernelLoss(ADDITIVE, prices)
    if traits.overlap is not None:
        prices[_MISS] = traits.overlap.miss
        prices[_HIT] = traits.overlap.hit
        return KernelLoss(OVERLAP, prices)
    return KernelLoss(ALL_OR_NOTHING if traits.all_or_nothing else OTHER, prices)


@kernel
def rule_losses(loss: KernelLoss, probabilities: Array, thresholds: Array, seen: SeenLabels, truth: Array) -> Array:
    """Each rule's loss on one row, with unknown labels left out. `thresholds` are the row's `rule_thresholds`.

    Trying the common sets is worth its time only for an all-or-nothing loss. For any other, that rule is charged 1.
    """
    errors, hits = _errors_and_hits(loss.prices, probabilities, thresholds, truth)
    losses = np.ones(N_RULES)
    for rule in range(N_THRESHOLD_RULES):
        if loss.form == ADDITIVE:
            losses[rule] = errors[rule]
        elif loss.form == OVERLAP:
            losses[rule] = errors[rule] / (errors[rule] + hits[rule] + 1e-30)
        else:
            losses[rule] = errors[rule] > 0
    if loss.form == ALL_OR_NOTHING:
        losses[COMMON_SET_RULE] = _has_error(likeliest_set(seen, probabilities), truth)
    return losses


@kernel
def _errors_and_hits(prices: Array, probabilities: Array, thresholds: Array, truth: Array) -> tuple[Array, Array]:
    """For each threshold, the summed prices of its errors and of its hits."""
    errors = np.zeros(N_THRESHOLD_RULES, np.float32)
    hits = np.zeros(N_THRESHOLD_RULES, np.float32)
    lowest_threshold = min(thresholds[F1_RULE - 1], thresholds[F1_RULE])  # The fixed ones are in falling order.
    for label in range(len(probabilities)):
        probability = probabilities[label]
        if truth[label] == 1:
            for rule in range(N_THRESHOLD_RULES):
                errors[rule] += prices[_MISS, label] * np.float32(probability <= thresholds[rule])
                hits[rule] += prices[_HIT, label] * np.float32(probability > thresholds[rule])
        elif truth[label] == 0 and probability > lowest_threshold:
            for rule in range(N_THRESHOLD_RULES):
                errors[rule] += prices[_FALSE_ALARM, label] * np.float32(probability > thresholds[rule])
    return errors, hits


@kernel
def _has_error(chosen: Array, truth: Array) -> bool:
    for label in range(len(truth)):  # noqa: SIM110  (Numba has no generator expressions)
        if truth[label] != UNKNOWN and truth[label] != chosen[label]:
            return True
    return False
