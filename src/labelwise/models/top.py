"""What `predict_top` returns, and the check on calls that return every label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelwise.errors import InputError, warn
from labelwise.models.contract import Model
from labelwise.outputs.matrices import NO_LABEL, Ranked
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count
from labelwise.runtime.memory import memory_limit
from labelwise.tables.partitions import as_dask_array, is_partitioned

CELLS_FOR_A_SHORTLIST = 200
"""About how many array cells a row's shortlist takes. It sizes chunks, where the number of labels otherwise would."""
_BYTES_A_CELL = 8
_LARGE_BYTES = 500_000_000
_SUGGESTION = np.dtype([("labels", object), ("indices", np.int64), ("probabilities", float)])
"""The fields of `Top` in one array, so that one task of Dask's gives all three."""


@dataclass(frozen=True)
class Top:
    """Each row's likeliest labels. Every field is an array of rows x k, the best first."""

    labels: Array
    """Their names."""
    indices: Array
    """Their positions in the model's `label_names_`."""
    probabilities: Array

    @classmethod
    def of(cls, parts: Sequence[Ranked], names: Sequence[str]) -> "Top":
        indices = np.concatenate([part.indices for part in parts])
        if (indices == NO_LABEL).any():
            most = int((indices != NO_LABEL).sum(1).min())
            k = indices.shape[1]
            raise InputError(
                f"k is {k}, but this model scores a shortlist of only {most} labels a row. "
                f'Ask for at most {most}, or train for a longer one with the loss "recall@{k}".'
            )
        distinct, positions = np.unique(indices, return_inverse=True)
        labels = np.array([names[index] for index in distinct.tolist()], dtype=object)[positions]
        probabilities = np.concatenate([part.values for part in parts], dtype=float)
        return cls(labels.reshape(indices.shape), indices, probabilities)


def top_of(model: Model, X: Any, k: int) -> Top:
    """Each row's `k` likeliest labels. For Dask data the arrays are lazy, and each partition is ranked on a worker."""
    check_count("k", k)
    if not is_partitioned(X):
        parts = [prediction.top(k) for prediction in model._predictions(X)]
        return Top.of(parts, model.label_names_)
    example = np.zeros((1, min(k, len(model.label_names_))), _SUGGESTION)
    suggestions = as_dask_array(X, lambda rows: _in_one_array(top_of(model, rows, k)), example)
    return Top(suggestions["labels"], suggestions["indices"], suggestions["probabilities"])


def _in_one_array(top: Top) -> Array:
    return np.asarray(np.rec.fromarrays([top.labels, top.indices, top.probabilities], _SUGGESTION), _SUGGESTION)


def check_full_size(method: str, shape: tuple[int, int], smaller: str) -> None:
    """Say how large an array of rows x labels will be, if that is much, and refuse one that cannot fit."""
    n_rows, n_labels = shape
    n_bytes = n_rows * n_labels * _BYTES_A_CELL
    message = (
        f"{method} gives {n_rows:,} rows x {n_labels:,} labels, which takes {n_bytes / 1e9:.1f} GB and is nearly all "
        f"zeros. Use {smaller}."
    )
    if n_bytes > memory_limit():
        raise InputError(message)
    if n_bytes > _LARGE_BYTES:
        warn(message)
