"""Warnings of rows that a stream learner cannot answer well."""

from typing import Any

import numpy as np
from scipy import sparse

from labelwise.errors import quoted, warn
from labelwise.features.schema import empty_rows_warning
from labelwise.online.hashing import column_bucket
from labelwise.online.inputs import column_names
from labelwise.online.linear import Linear
from labelwise.online.rows import Rows
from labelwise.tables.table import Table

_FAR_DEVIATIONS = 20.0


def warn_of_far_values(linear: Linear, rows: Rows, X: Any) -> None:
    """Warn of each column with a value far from those learned. `rows` were read from `X`, which has the names.

    The warning names no row, so that an endless stream gives it only once.
    """
    buckets = np.unique(linear.far_buckets(rows, _FAR_DEVIATIONS)).tolist()
    if not buckets:
        return
    names = {column_bucket(name): quoted(name) for name in column_names(X)}
    for column in sorted({names.get(bucket, "a column") for bucket in buckets}):
        warn(
            f"A value in {column} is far outside the training range: over {_FAR_DEVIATIONS:.0f} standard deviations "
            "from the mean. Answers to such rows may be poor. Leave the cell empty if it stands for a gap."
        )


def warn_of_gap_rows(rows: Rows, X: Any) -> None:
    """Warn of rows that hold nothing but gaps. `rows` were read from `X`."""
    # A sparse row with no entry is all zeros, and whoever reads a file warns of its empty rows by their lines.
    if sparse.issparse(X) or isinstance(X, Table):
        return
    n_known_before = np.concatenate([[0], np.cumsum(~np.isnan(rows.values))])
    empty = np.flatnonzero(np.diff(n_known_before[rows.starts]) == 0)
    if len(empty):
        warn(empty_rows_warning(f"X, row {empty[0]}", len(empty)))
