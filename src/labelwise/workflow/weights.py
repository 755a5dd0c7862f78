"""The weights that a column of a file gives its rows."""

from dataclasses import replace

from labelwise.runtime.arrays import Array
from labelwise.tables.columns import infer_column
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table


def row_weights(table: Table, layout: Layout) -> Array | None:
    """Each row's weight, if the layout has a column for it."""
    if layout.weight is None:
        return None
    name = table.require(layout.weight, "for --weight")
    return infer_column(replace(table, kinds={name: "number"}), name).numbers(table)
