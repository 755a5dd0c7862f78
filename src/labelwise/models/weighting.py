"""The training rows that count, with their weights."""

from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from labelwise.errors import InputError
from labelwise.features.groups import group_codes
from labelwise.outputs.labels import Labels
from labelwise.outputs.targets import Targets
from labelwise.runtime.arrays import Array
from labelwise.tables.inputs import checked_weights
from labelwise.tables.table import Table

Outputs = TypeVar("Outputs", Labels, Targets)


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
    return WeightedRows(table, outputs, groups, weights / weights.max() if np.ptp(weights) else None)
