"""The rules by which `OnlineClassifier` can turn a row's probabilities into labels.

By number, they are: each of the `FIXED_THRESHOLDS`; each of those again, but lowered if need be to let the likeliest
label through; the threshold that is best for the row's F1; and the likeliest of the common label sets.
"""

import numpy as np

from labelwise.online.seen_labels import SeenLabels, likeliest_set
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel

FIXED_THRESHOLDS = np.array([0.65, 0.5, 0.42, 0.35, 0.29, 0.24, 0.19, 0.14, 0.09, 0.04], np.float32)
F1_RULE = 2 * len(FIXED_THRESHOLDS)
COMMON_SET_RULE = F1_RULE + 1
N_THRESHOLD_RULES = F1_RULE + 1
N_RULES = COMMON_SET_RULE + 1


def rule_nearest_to(threshold: float) -> int:
    """The number of the rule whose fixed threshold is nearest to this one."""
    return int(np.abs(FIXED_THRESHOLDS.astype(float) - threshold).argmin())


@kernel
def rule_thresholds(probabilities: Array) -> Array:
    """For one row, the threshold of each rule that has one."""
    below_likeliest = np.float32(0)
    for probability in probabilities:
        below_likeliest = max(below_likeliest, probability * np.float32(0.999999))
    thresholds = np.empty(N_THRESHOLD_RULES, np.float32)
    for at in range(len(FIXED_THRESHOLDS)):
        thresholds[at] = FIXED_THRESHOLDS[at]
        thresholds[len(FIXED_THRESHOLDS) + at] = min(FIXED_THRESHOLDS[at], below_likeliest)
    thresholds[F1_RULE] = min(_f1_threshold(probabilities), below_likeliest)
    return thresholds


@kernel
def _f1_threshold(probabilities: Array) -> np.float32:
    """The best threshold for F1 is half the F1 that it gives. A few steps from below come near to that."""
    expected_true = np.float32(0)
    for probability in probabilities:
        expected_true += probability
    threshold = np.float32(0.1)
    for _ in range(4):
        expected_hits = np.float32(0)
        n_chosen = np.float32(1e-6)
        for probability in probabilities:
            expected_hits += probability if probability > threshold else np.float32(0)
            n_chosen += np.float32(probability > threshold)
        threshold = max(expected_hits / (n_chosen + expected_true), np.float32(0.02))
    return threshold


@kernel
def apply_rule(rule: int, probabilities: Array, thresholds: Array, seen: SeenLabels, chosen: Array) -> None:
    """Fill `chosen` with the rule's 0 or 1 for each label. `thresholds` are the row's `rule_thresholds`."""
    if rule == COMMON_SET_RULE:
        common_set = likeliest_set(seen, probabilities)
        for label in range(len(chosen)):
            chosen[label] = common_set[label]
    else:
        for label in range(len(chosen)):
            chosen[label] = probabilities[label] > thresholds[rule]
