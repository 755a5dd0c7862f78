"""From the rows that a user gives a bandit as `candidates` to the label sets with which its shortlist starts."""

from collections.abc import Set
from typing import Any

import numpy as np

from labelwise.decisions.label_sets import seen_sets
from labelwise.errors import InputError, counted, warn
from labelwise.outputs.labels import Labels, as_labels
from labelwise.runtime.arrays import Array

_MOST_SETS = 1000


def counted_sets(candidates: Any, n_labels: int) -> tuple[Array, Array]:
    """The commonest distinct rows of `candidates`, as booleans, and how often each is given."""
    none = np.zeros((0, n_labels), bool), np.zeros(0)
    if candidates is None:
        return none
    labels = _checked(candidates, n_labels)
    if n_rows := int(np.count_nonzero(np.diff(labels.unknown.indptr))):
        warn(f"The shortlist leaves out {counted(n_rows, 'row')} of candidates with a label that is not known.")
    seen = seen_sets(labels)
    if seen is None:
        return none
    if len(seen.counts) > _MOST_SETS:
        warn(f"The shortlist takes only the {_MOST_SETS:,} commonest label sets of the candidates.")
    return seen.members[:_MOST_SETS].toarray(), seen.counts[:_MOST_SETS].astype(float)


def _checked(candidates: Any, n_labels: int) -> Labels:
    rows = sorted(candidates, key=repr) if isinstance(candidates, Set) else candidates
    refusal = InputError(f"candidates must be a list of rows, each with a 0 or 1 for all {n_labels} labels.")
    try:
        labels = as_labels(rows)
    except InputError as error:
        raise refusal from error
    if labels.n_labels != n_labels:
        raise refusal
    return labels
