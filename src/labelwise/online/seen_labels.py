"""What `OnlineClassifier` counts of the true labels: how often each occurs, and which whole sets are common."""

from typing import NamedTuple

import numpy as np

from labelwise.online.inputs import UNKNOWN
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel

N_COMMON_SETS = 48
_SET_MEMORY = 0.9995
"""Each row fades the sets' counts by this factor, so that the list follows a drift."""
_EVIDENCE_WEIGHT = 0.7
"""Below 1, as labels that come together repeat each other's evidence."""


class SeenLabels(NamedTuple):
    n_present: Array
    """For each label, how many rows had it."""
    n_known: Array
    """For each label, how many rows said whether they had it."""
    sets: Array
    """Common label sets x labels, of 0/1."""
    set_counts: Array


@kernel
def count_labels(seen: SeenLabels, truth: Array, share: float) -> None:
    for label in range(len(truth)):
        seen.n_present[label] += share * (truth[label] == 1)
        seen.n_known[label] += share * (truth[label] != UNKNOWN)


@kernel
def count_set(seen: SeenLabels, truth: Array, share: float) -> None:
    """Count a row's label set, if all of it is known. A new set takes the place of the rarest."""
    for label in range(len(truth)):
        if truth[label] == UNKNOWN:
            return
    for at in range(N_COMMON_SETS):
        seen.set_counts[at] *= _SET_MEMORY
    place = _place_of(seen.sets, truth)
    if place < 0:
        place = int(seen.set_counts.argmin())
        seen.set_counts[place] = 0
        for label in range(len(truth)):
            seen.sets[place, label] = truth[label]
    seen.set_counts[place] += share


@kernel
def _place_of(sets: Array, truth: Array) -> int:
    """The first row of `sets` that equals `truth`, or -1."""
    for at in range(len(sets)):
        differences = np.int8(0)
        for label in range(len(truth)):  # With no early exit, this loop vectorises.
            differences |= sets[at, label] ^ truth[label]
        if differences == 0:
            return at
    return -1


@kernel
def likeliest_set(seen: SeenLabels, probabilities: Array) -> Array:
    """The common set that best suits a row: its count, tilted by how much likelier than usual its labels are."""
    evidence = np.empty(len(probabilities), np.float32)
    for label in range(len(probabilities)):
        usual_odds = (seen.n_present[label] + 0.5) / (seen.n_known[label] - seen.n_present[label] + 0.5)
        odds = (probabilities[label] + 1e-6) / (1.000001 - probabilities[label])
        evidence[label] = np.log(odds / usual_odds)
    scores = np.full(N_COMMON_SETS, -np.inf)
    for at in range(N_COMMON_SETS):
        if seen.set_counts[at] > 0:
            set_evidence = np.float32(0)
            for label in range(len(probabilities)):
                set_evidence += np.float32(seen.sets[at, label]) * evidence[label]
            scores[at] = _EVIDENCE_WEIGHT * set_evidence + np.log(seen.set_counts[at])
    best: Array = seen.sets[scores.argmax()]
    return best
