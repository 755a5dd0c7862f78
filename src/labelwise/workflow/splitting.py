"""Set the certifying rows aside, before anything is fitted."""

import numpy as np

from labelwise.errors import InputError, counted, quoted
from labelwise.features.groups import group_codes
from labelwise.models.search.folds import held_out_units
from labelwise.runtime.arrays import Array
from labelwise.tables import cells
from labelwise.tables.columns import Column, infer_column
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table

_CURVE_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)
_CURVE_HELD_OUT = 0.25
_LEAST_CURVE_ROWS = 20
_LEAST_CURVE_SIZES = 4


def split(table: Table, layout: Layout, share: float, seed: int) -> tuple[Table, Table | None]:
    """The training rows and the held-out ones, each in the file's order."""
    check_share(share)
    if share == 0:
        return table, None
    names = group_names(table, layout)
    # A unit is a group, or else a single row. It stays whole on one side.
    units = np.arange(len(table)) if names is None else group_codes(names, len(table))
    n_units = int(units.max()) + 1
    noun = "row" if names is None else "group"
    least = 3 if names is None else 2
    if n_units < least:
        remedy = "Add more, or use --holdout 0." if len(table) > 1 else "Add more rows."
        raise InputError(
            f"{table.source} has only {counted(n_units, noun)}, too few both to train and to hold some out. {remedy}"
        )
    held = held_out_units(n_units, share, seed) if layout.time is None else _latest(table, layout.time, units, share)
    return table.rows(np.flatnonzero(~held[units])), table.rows(np.flatnonzero(held[units]))


def split_for_a_curve(table: Table, layout: Layout, seed: int) -> tuple[Table, Table, Array]:
    """The training rows of a learning curve, its held-out rows, and the numbers of training rows to try."""
    training, held_out = split(table, layout, _CURVE_HELD_OUT, seed)
    assert held_out is not None
    sizes = np.array([round(share * len(training)) for share in _CURVE_SHARES])
    sizes = sizes[sizes >= _LEAST_CURVE_ROWS]
    if len(sizes) < _LEAST_CURVE_SIZES:
        raise InputError(f"{table.source} has {len(table)} rows, too few for a learning curve. It takes about 110.")
    return training, held_out, sizes


def has_rows_for_a_curve(table: Table, layout: Layout, seed: int) -> bool:
    try:
        split_for_a_curve(table, layout, seed)
    except InputError:
        return False
    return True


def check_share(share: float) -> None:
    if not 0 <= share < 1:
        raise InputError(f"--holdout is {share:g}. Give a share of the rows from 0 up to but not 1, such as 0.2.")


def group_names(table: Table, layout: Layout) -> Array | None:
    """Each row's group, if the layout has a column for it."""
    if layout.group is None:
        return None
    names = cells.as_text(table.column(table.require(layout.group, "for --group")))
    if names.has_nulls():
        place = table.place(int(names.is_null().arg_true()[0]))
        raise InputError(f"{place}: column {quoted(layout.group)} is empty. Give every row a group, if only its own.")
    return names.to_numpy()


def time_column(table: Table, name: str) -> Column:
    column = infer_column(table, name)
    if column.kind not in ("number", "date"):
        raise InputError(f"{table.source}: --time needs numbers or dates such as 2024-01-31, unlike {quoted(name)}.")
    return column


def _latest(table: Table, name: str, units: Array, share: float) -> Array:
    """Whether each row, or group, is among the `share` that begin last. Those that begin at once stay together."""
    times = time_column(table, name).numbers(table)
    if np.isnan(times).any():
        place = table.place(int(np.isnan(times).argmax()))
        raise InputError(f"{place}: column {quoted(name)} is empty, but --time needs a time for every row.")
    starts = np.full(units.max() + 1, np.inf)
    np.minimum.at(starts, units, times)
    later = np.sort(starts[starts > starts.min()])
    if len(later) == 0:
        raise InputError(f"{table.source}: no row is later than another in column {quoted(name)}. Leave out --time.")
    n_held = min(max(1, round(share * len(starts))), len(later))
    return np.asarray(starts >= later[-n_held])
