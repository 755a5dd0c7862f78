"""The training rows that count, with their weights."""

from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from labelwise.errors import InputError, counted, warn
from labelwise.features.groups import group_codes
from labelwise.outputs.labels import Labels
from labelwise.outputs.targets import Targets
from labelwise.runtime.arrays import Array
from labelwise.runtime.weighted import WeightedSample, weighted_sample
from labelwise.tables.inputs import checked_weights
from labelwise.tables.table import Table

Outputs = TypeVar("Outputs", Labels, Targets)

_FEW_EFFECTIVE_ROWS = 100
_SMALL_EFFECTIVE_SHARE = 0.1
"""Weights get a warning if they leave the rows worth less than both this share of their number and that few."""


class WeightedRows(NamedTuple, Generic[Outputs]):
    table: Table
    outputs: Outputs
    groups: Any
    weights: Array | None
    """All positive; None if they are all equal."""


def rows_that_count(table: Table, outputs: Outputs, groups: Any, sample_weight: Any) -> WeightedRows[Outputs]:
    """The rows without those of weight 0."""
    weights = checked_weights(sample_weight, len(table))
    if not weights.all():
        kept = np.flatnonzero(weights)
        if len(kept) < 2:
            raise InputError("Only 1 sample (a single row) has a weight above 0. Give at least two rows a weight.")
        groups = None if groups is None else group_codes(groups, len(table))[kept]
        table = table.rows(kept)
        outputs = outputs.rows(kept)
        weights = weights[kept]
    if not np.ptp(weights):
        return WeightedRows(table, outputs, groups, None)
    weights = weights / weights.max()
    _warn_if_few_rows_carry_all(weights)
    return WeightedRows(table, outputs, groups, weights)


def positive_weights(sample_weight: Any, n_rows: int) -> WeightedSample:
    """The numbers of the rows whose weight is above 0, and their weights as the user gave them."""
    return weighted_sample(checked_weights(sample_weight, n_rows), n_rows, stride=1)


def optional_weights(sample_weight: Any, n_rows: int) -> Array | None:
    """The user's weights, checked; None if there are none."""
    return None if sample_weight is None else checked_weights(sample_weight, n_rows)


def _warn_if_few_rows_carry_all(weights: Array) -> None:
    """The effective number of rows is Kish's: a mean of so many equal rows varies as much as the weighted mean."""
    n_effective = weights.sum() ** 2 / (weights @ weights)
    if n_effective < min(_FEW_EFFECTIVE_ROWS, _SMALL_EFFECTIVE_SHARE * len(weights)):
        warn(
            f"The weights are so uneven that the {len(weights):,} training rows are worth about "
            f"{counted(round(n_effective), 'row')} of equal weight, and the model and its tuning rest on those few. "
            "If that is not meant, look for a stray weight, or cap the largest."
        )
