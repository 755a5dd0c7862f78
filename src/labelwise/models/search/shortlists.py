"""When the search gives each row a shortlist, in place of a score for every label."""

from dataclasses import replace

import numpy as np

from labelwise.losses.base import Loss
from labelwise.models.search.folds import judged_rows
from labelwise.models.search.options import SearchOptions
from labelwise.models.search.roster import baseline_cost
from labelwise.scorers.base import Cost
from labelwise.scorers.training import Training

_MOST_BYTES_FOR_EVERY_LABEL = 200_000_000
_MOST_WEIGHTS = 3_000_000
_LEAST_PLACES = 50
_PLACES_PER_TRUE_LABEL = 3
_USUAL_SHARE = 0.95
"""The shortlist is sized for this share of the rows, those with the fewest labels."""
_MOST_COMPARED_ROWS = 4000


def shortlisted_if_cheaper(training: Training, loss: Loss, options: SearchOptions) -> Training:
    """The training as it is, unless scoring every label is dear and a scorer of shortlists applies.

    A user's estimators score every label, so with them nothing changes.
    """
    cost = baseline_cost(training) or Cost()
    most_bytes = min(_MOST_BYTES_FOR_EVERY_LABEL, options.max_bytes or np.inf)
    if options.estimators or (cost.n_weights <= _MOST_WEIGHTS and cost.n_bytes <= most_bytes):
        return training
    usual_size = int(np.quantile(np.diff(training.labels.positive.indptr), _USUAL_SHARE))
    places = max(_LEAST_PLACES, _PLACES_PER_TRUE_LABEL * usual_size, 2 * loss.traits.ranks)
    judged = judged_rows(training.folds, options.effort.judged_rows, options.seed, training.weights)
    shortlisted = replace(
        training,
        places=min(places, training.n_outputs),
        judged=judged,
        n_compared=training.n_compared if loss.traits.opaque else min(len(judged), _MOST_COMPARED_ROWS),
        sets=None,
    )
    return training if baseline_cost(shortlisted) is None else shortlisted
