"""Warnings of rows that a stream learner cannot answer well."""

from typing import Any

import numpy as np
from scipy import sparse

from labelwise.errors import quoted, warn
from labelwise.features.schema import empty_rows_warning
from labelwise.online.inputs import Rows, bucket_of
from labelwise.online.linear import Linear, far_buckets
from labelwise.tables.table import Table

_FAR = 20.0


def warn_of_far_values(linear: Linear, rows: Rows, X: Any) -> None:
    """`rows` are those of `X`. The words name no row, so that an endless stream gives each warning once."""
    buckets = np.unique(far_buckets(linear.arrays, rows.buckets, rows.values, _FAR)).tolist()
    if not buckets:
        return
    names = {bucket_of(name): str(name) for name in _column_names(X)}
    for column in sorted({quoted(names[bucket]) if bucket in names else "a column" for bucket in buckets}):
        warn(
            f"A value in {column} is far outside the training range: over {_FAR:.0f} standard deviations from the "
            "mean. Answers to such rows may be poor. Leave the cell empty if it stands for a gap."
        )


def warn_of_gap_rows(rows: Rows, X: Any) -> None:
    """A sparse row with no entry is all zeros, and whoever reads a file warns of its empty rows by their lines."""
    if sparse.issparse(X) or isinstance(X, Table):
        return
    n_known_before = np.concatenate([[0], np.cumsum(~np.isnan(rows.values))])
    if len(empty := np.flatnonzero(np.diff(n_known_before[rows.starts]) == 0)):
        warn(empty_rows_warning(f"X, row {empty[0]}", len(empty)))


def _column_names(X: Any) -> list[Any]:
    if isinstance(X, Table):
        return list(X.names)
    if isinstance(X, list | tuple):
        return list(X[0]) if isinstance(X[0], dict) else []
    return list(getattr(X, "columns", ()))
