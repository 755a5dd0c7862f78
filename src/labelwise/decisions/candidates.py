"""The labels that a reviewer of a row is offered."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from labelwise.outputs.matrices import row_counts, scored_where, top_entries
from labelwise.outputs.prediction import Prediction, likeliest
from labelwise.runtime.arrays import Matrix, dense, entry_rows

_LIKELIEST_CANDIDATES = 5
_WORTH_A_LOOK = 0.05


def candidate_labels(P: Matrix, chosen: Matrix, least: float | None) -> Matrix:
    """Rows x labels: the chosen labels, the likeliest, and any whose probability is `least` or more.

    With no `least`, as in model files of format 1, it takes those of the few likeliest that are worth a look.
    """
    if least is None:
        last_of_the_likeliest = top_entries(P, _LIKELIEST_CANDIDATES).values[:, -1]
        row_levels = np.maximum(last_of_the_likeliest, _WORTH_A_LOOK)
        levels = row_levels[entry_rows(P)] if sparse.issparse(P) else row_levels[:, None]
    else:
        levels = np.array(least)
    return chosen + likeliest(P) + scored_where(P, lambda probabilities: probabilities >= levels)


def review_candidates(prediction: Prediction, names: Sequence[str]) -> list[list[str]]:
    """Per row, the names of the labels that a reviewer should consider, the likeliest first."""
    P = prediction.scores
    wanted = prediction.candidates
    if wanted is None:
        wanted = candidate_labels(P, prediction.decision, None)
    rows, labels = wanted.nonzero()
    order = np.lexsort((labels, -dense(P[rows, labels]), rows))
    candidates = [names[label] for label in labels[order].tolist()]
    row_starts = np.append(0, np.cumsum(row_counts(wanted)))
    return [candidates[start:stop] for start, stop in pairwise(row_starts.tolist())]
