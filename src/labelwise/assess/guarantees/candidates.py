"""How many labels a reviewer must be offered, so that most of the true ones are among them."""

import numpy as np

from labelwise.assess.guarantees.scored import Scored
from labelwise.decisions.candidates import candidate_labels
from labelwise.models.promise import CandidateEstimate
from labelwise.outputs.matrices import row_counts
from labelwise.runtime.arrays import Array, dense

_RECALL = 0.9
_LEAST_ROWS = 30


def sized_candidates(rows: Scored, most_doubt: float) -> tuple[float, CandidateEstimate] | None:
    """The least probability of a candidate, and what that gives on the rows for review; None if no row has a label.

    It is the highest at which the mean recall per row is still `_RECALL` after adding one row with every label missed,
    as in conformal risk control. That proves nothing here, as these rows also chose which go to review. No probability
    brings in a label beyond the shortlist. So those play no part in setting it, but the estimate counts them as missed.
    """
    doubted = rows.rows(_most_doubted(rows, most_doubt))
    n_rows = len(doubted)
    if n_rows == 0:
        return None
    P = doubted.probabilities
    truth = doubted.answers.truth
    n_true = truth.sum(1)
    always_offered = candidate_labels(P, doubted.answers.chosen, np.inf)
    within_reach = truth * candidate_labels(P, doubted.answers.chosen, 0)
    row, label = (within_reach > always_offered).nonzero()
    at_stake = dense(P[row, label])
    lowest_first = np.argsort(at_stake)
    missed = np.cumsum(1 / n_true[row[lowest_first]])
    n_dropped = np.searchsorted(missed, (1 - _RECALL) * (n_rows + 1) - 1, side="right")
    least = float(np.append(at_stake[lowest_first], 1)[n_dropped])

    offered = candidate_labels(P, doubted.answers.chosen, least)
    n_found = (offered * truth).sum(1)
    return least, CandidateEstimate(
        recall=float(np.mean(n_found / n_true)),
        complete=float(np.mean(n_found == n_true)),
        size=float(offered.sum(1).mean()),
        n=n_rows,
    )


def _most_doubted(rows: Scored, most_doubt: float) -> Array:
    """The numbers of the rows for review that have a true label, with the next most doubted if those are few."""
    labelled = np.flatnonzero(row_counts(rows.answers.truth))
    doubts = rows.doubts[labelled]
    n_rows = max(int(np.count_nonzero(doubts > most_doubt)), _LEAST_ROWS)
    return labelled[np.argsort(-doubts, kind="stable")[:n_rows]]
