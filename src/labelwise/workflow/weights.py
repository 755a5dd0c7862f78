"""The weights that a column of a file gives its rows."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from labelwise.assess.weighting import Weighting, weight_cap
from labelwise.errors import InputError, quoted, warn
from labelwise.models.contract import Model
from labelwise.runtime.arrays import Array
from labelwise.tables import cells, numerals
from labelwise.tables.columns import infer_column
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table

_NO_COLUMN = "none"
"""What --weight is given for no weights."""
_LARGEST_WEIGHT = 1e100
"""Sums of larger ones could overflow."""
_REMEDY = "Give every row a number of 0 or more; 0 leaves the row out."


def row_weights(table: Table, layout: Layout) -> Array | None:
    """Each row's weight, if the layout has a column for it. Some row must count."""
    weights = _cell_weights(table, layout)
    if weights is not None:
        check_some_count(weights, table.source, layout)
    return weights


def n_counted(table: Table, layout: Layout) -> int:
    """The number of rows, without those of weight 0."""
    weights = _cell_weights(table, layout)
    return len(table) if weights is None else int(np.count_nonzero(weights))


def check_weights(layout: Layout, *tables: Table | None) -> None:
    """Refuse a bad weight in any of these tables. One in the rows that certify should not cost a training run."""
    for table in tables:
        if table is not None:
            row_weights(table, layout)


def check_some_count(weights: Array, source: str, layout: Layout) -> None:
    if not weights.any():
        raise InputError(
            f"{source}: column {quoted(layout.weight)} is 0 in all {len(weights):,} rows that are used here, "
            "so none of them counts. Give more rows a weight above 0."
        )


def file_weighting(models: Iterable[Model], table: Table, layout: Layout, max_weight: float | None) -> Weighting | None:
    """How one piece of the rows is weighted when these models are judged. A piece may have only weights of 0."""
    weights = _cell_weights(table, layout)
    cap = weight_cap(models, max_weight, has_weights=weights is not None, column=layout.weight)
    return None if weights is None else Weighting(weights, cap, layout.weight)


def asks_for_no_weights(given: str | None, table: Table) -> bool:
    return given == _NO_COLUMN and table.find(_NO_COLUMN) is None


def without_absent_weights(layout: Layout, table: Table) -> Layout:
    """A model's layout, for a later table that may lack its column of weights."""
    if layout.weight is None or table.find(layout.weight) is not None:
        return layout
    warn(
        f"{table.source} has no column {quoted(layout.weight)}, which weighted the training rows, so those weights are "
        f"not used. Name another with --weight, or give --weight {_NO_COLUMN}."
    )
    return replace(layout, weight=None)


def _cell_weights(table: Table, layout: Layout) -> Array | None:
    if layout.weight is None:
        return None
    name = table.require(layout.weight, "for --weight")
    column = infer_column(replace(table, kinds={name: "number"}), name)
    raw = column.raw(table)
    text = cells.as_text(raw)
    if (gaps := numerals.is_gap(text).to_numpy()).any():
        raise InputError(f"{table.place(int(gaps.argmax()))}: column {quoted(name)} has no weight. {_REMEDY}")
    # Reading the column as numbers would refuse these too, but with a remedy for features.
    readings = [numerals.to_numbers(text, mark, column.unit).to_numpy() for mark in ".,"]
    if (unread := np.asarray(~np.isfinite(readings).any(0))).any():
        raise table.bad_cell(raw, unread, f"which is no finite number. {_REMEDY}")
    weights = column.numbers(table)
    if (negative := weights < 0).any():
        raise table.bad_cell(raw, negative, f"but a weight cannot be negative. {_REMEDY}")
    if (huge := weights > _LARGEST_WEIGHT).any():
        raise table.bad_cell(raw, huge, f"but a weight may be at most {_LARGEST_WEIGHT:g}. Scale them all down.")
    return weights
