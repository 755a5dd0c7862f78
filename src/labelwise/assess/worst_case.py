"""Losses where some true labels are not known. Leaving those out would make the loss look smaller than it is."""

import numpy as np

from labelwise.assess.answers import LabelAnswers
from labelwise.losses.base import RowLoss
from labelwise.outputs.spellings import all_vectors
from labelwise.runtime.arrays import Array

_MOST_TRIED = 8
"""A row with more unknown labels than this gets the largest loss there is."""


def worst_losses(loss: RowLoss, answers: LabelAnswers) -> Array:
    """Each row's largest loss over all values of its unknown labels."""
    values = loss.with_outside(answers.worst_truth(), answers.chosen, answers.outside)
    if loss.traits.monotone:
        return values
    for row in np.flatnonzero(answers.unknown.any(1)):
        gaps = np.flatnonzero(answers.unknown[row])
        if len(gaps) > _MOST_TRIED:
            values[row] = 1
            continue
        truths = np.tile(answers.truth[row], (2 ** len(gaps), 1))
        truths[:, gaps] = all_vectors(len(gaps))
        chosen = np.tile(answers.chosen[row], (len(truths), 1))
        values[row] = max(values[row], loss.per_row(truths, chosen).max())
    return values
