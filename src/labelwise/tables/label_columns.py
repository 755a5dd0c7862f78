"""From a table's label columns to labels: a 0/1 column each, one column of 0/1 vectors, or one column of classes.

`known` are always the labels that a model has already. With the table's, they must not pass `table.limits.labels`.
"""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from labelwise.errors import InputError, quoted
from labelwise.outputs.labels import Labels, from_classes, from_indicators, position_names
from labelwise.outputs.mentions import cut_short_error
from labelwise.outputs.printed import ELLIPSIS
from labelwise.runtime.arrays import Array
from labelwise.tables import cells
from labelwise.tables.numerals import is_gap
from labelwise.tables.table import Table, loosely

_ONE = r"\+?1(?:\.0*)?(?:e\+?0+)?"
_ZERO = r"-1(?:\.0*)?(?:e\+?0+)?|-?0(?:\.0*)?(?:e\+?0+)?"
_IN_VECTORS = rf"^(?:{_ONE}|{_ZERO}|true|false|t|f)$"
"""What the items of a vector of labels may be."""
_PLAINLY_ON_OR_OFF = rf"{_IN_VECTORS}|^(?:yes|no|y|n)$"
"""A column of only these is guessed to hold a label."""
_ON = rf"^(?:{_ONE}|1,0+|true|t|yes|y)$"
_OFF = rf"^(?:{_ZERO}|0,0+|false|f|no|n)$"
"""What a column may hold once it is known to hold a label. In a guess, "1,0" could be a list."""
_TICKS = ("x", "\u2713", "\u2714")
_SAMPLE_VECTORS = 5000

# For suggesting label columns to a user who has named none.
_SAMPLE_ROWS = 2000
_LAST_COLUMNS = 2000
"""Of a wider table only so many are looked at, as labels tend to come last."""
_USUAL_NAMES = ("label", "tag", "genre", "topic", "annotation", "cat", "accept")
_MOST_VARIETY = 1 / 3
"""Lists may be of labels if the distinct names are less than this share of all the names in them."""
_MOST_SPELT_OUT = 6
"""More 0/1 columns than this are suggested as first:last."""


def is_indicator(column: pl.Series) -> bool:
    """Whether the column says of one label if it is on: by 0/1, yes/no and the like, or by a tick."""
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        return False
    text = _lower_text(column)
    given = text.filter(~is_gap(text))
    return len(given) > 0 and (given.str.contains(_PLAINLY_ON_OR_OFF).all() or _is_ticked(text))


def says_on_or_off(text: pl.Series) -> pl.Series:
    """Which cells are 0/1, yes/no and the like, or a tick."""
    lower = text.str.to_lowercase()
    return lower.str.contains(f"{_ON}|{_OFF}") | lower.is_in(_TICKS)


def has_an_off(column: pl.Series) -> bool:
    return _lower_text(column).str.contains(_OFF).any()


def ticked_columns(table: Table, columns: Sequence[str]) -> tuple[str, ...]:
    """Those of these label columns in which an empty cell means "off": the ticked ones, and blank ones beside them."""
    candidates = [table.column(name) for name in columns if name not in table.block_positions]
    ticked = {column.name for column in candidates if not column.dtype.is_numeric() and _is_ticked(_lower_text(column))}
    if not ticked:
        return ()
    return tuple(column.name for column in candidates if column.name in ticked or is_blank(column))


def indicator_labels(
    table: Table, columns: Sequence[str], known: Sequence[str] = (), ticked: Collection[str] = ()
) -> Labels:
    """The labels in these columns, one each.

    `ticked` are the columns that held ticks in training. If one is blank here, its label is off, not unknown.
    """
    # A later file may spell a column's name in another way.
    table.limits.check_labels(f"{table.source}: a column for each label", map(loosely, columns), [*map(loosely, known)])
    if not ticked and all(name in table.block_positions for name in columns):
        try:
            return from_indicators(table.numbers(columns), columns)
        except InputError:
            pass  # A cell is wrong. The slower way below says on which line.
    raw_columns = [table.column(name) for name in columns]
    values = np.column_stack([_indicator(table, column) for column in raw_columns])
    has_ticks = any(_is_ticked(_lower_text(column)) for column in raw_columns)
    for position, column in enumerate(raw_columns):
        if (has_ticks or column.name in ticked) and is_blank(column):
            values[:, position] = 0  # No row has a tick for this label.
    return from_indicators(values, columns)


def _indicator(table: Table, column: pl.Series) -> Array:
    """One label's column as 1, 0, and NaN where it is not known."""
    text = _lower_text(column)
    if _is_ticked(text):
        return text.is_not_null().to_numpy().astype(np.float32)
    values, wrong = _on_or_off(text)
    if wrong.any():
        _refuse_mixed_ticks(table, column, text)
        if text.filter(wrong).str.contains(r"^[-+]?[\d.,]+%?$").all():
            remedy = (
                "To predict shares of votes, counts or scores, use --targets. If the cells are the labels' names, "
                "use --label-separator none."
            )
        else:
            remedy = "Leave the cell empty if the label is not known."
        raise table.bad_cell(column, wrong, f"but a label column takes 0/1, yes/no or true/false. {remedy}")
    return values


def _refuse_mixed_ticks(table: Table, column: pl.Series, text: pl.Series) -> None:
    """If the column is mostly of one tick, name the first cell that holds anything else. `text` is in lower case."""
    commonest = text.drop_nulls().mode().sort()[-1]
    if commonest in _TICKS:
        complaint = (
            f"among cells ticked with {quoted(commonest)}. Use that one tick, and leave the other cells empty. "
            "To mark a label as not known, write the column as 0/1 with empty cells."
        )
        raise table.bad_cell(column, text.ne(commonest).fill_null(False).to_numpy(), complaint)


def _on_or_off(text: pl.Series) -> tuple[Array, Array]:
    """For texts in lower case: 1, 0 or NaN for each, and which of them are neither on, nor off, nor a gap."""
    on = text.str.contains(_ON).fill_null(False).to_numpy()
    off = text.str.contains(_OFF).fill_null(False).to_numpy()
    values = np.where(on | off, on, np.nan).astype(np.float32)
    return values, ~(on | off | is_gap(text).to_numpy())


def _lower_text(column: pl.Series) -> pl.Series:
    """The cells as trimmed text in lower case, null where they are empty."""
    return cells.as_text(column).str.to_lowercase()


def is_blank(column: pl.Series) -> bool:
    return cells.as_text(column).is_null().all()


def _is_ticked(text: pl.Series) -> bool:
    """Whether every filled cell has the same tick: an x or a check mark."""
    distinct = text.drop_nulls().unique()
    return len(distinct) == 1 and distinct[0] in _TICKS


def class_labels(table: Table, name: str, known: Sequence[str] = ()) -> Labels:
    """The labels in a column with one class per row."""
    classes = cells.as_text(table.column(name))
    if classes.has_nulls():
        place = table.place(int(classes.is_null().arg_true()[0]))
        raise InputError(f"{place}: column {quoted(name)} is empty. Give every row a class, or use --labels.")
    place = f"{table.source}: column {quoted(name)}"
    table.limits.check_labels(place, classes.unique(), known)
    if not known:
        table.limits.check_names_recur(place, classes.n_unique(), len(classes))
    return from_classes(classes.to_numpy(), declared=True)


def vector_width(column: pl.Series) -> int:
    """How many labels the column has if its cells are 0/1 vectors such as [0,1,1]; or 0 if they are not.

    A cell such as "0,1" could also list the labels named 0 and 1. So lists of one or two items count as vectors only if
    all have the same length, and one item only if it stands in brackets.
    """
    text = cells.as_text(column.head(_SAMPLE_VECTORS))
    text = text.filter(~is_gap(text))
    separator = cells.guess_separator(text)
    lists = cells.split(text, separator or " ")
    items = lists.explode().str.to_lowercase()
    gaps = is_gap(items)
    if gaps.all() or not (items.str.contains(_IN_VECTORS) | gaps | (items == ELLIPSIS)).all():
        return 0
    sizes = lists.list.len().to_numpy()
    usual = int(np.bincount(sizes).argmax())
    if usual > 2:
        return usual
    are_lists = usual > 1 or separator == cells.BRACKETS
    return usual if are_lists and (sizes == usual).all() else 0


def refuse_scores(table: Table, name: str) -> None:
    """Refuse a column of vectors such as [0.2, 0.9, 0.0], whose numbers would otherwise be taken for names."""
    text = cells.as_text(table.column(name).head(_SAMPLE_VECTORS))
    filled = text.drop_nulls()
    lists = cells.split(filled, cells.guess_separator(filled) or " ")
    numbers = lists.explode().cast(pl.Float64, strict=False)
    sizes = lists.list.len()
    if len(filled) < 2 or numbers.has_nulls() or sizes.n_unique() > 1 or sizes[0] < 2:
        return
    if numbers.is_between(0, 1).all():
        complaint = (
            "but a vector of labels takes 0 or 1. To predict scores or shares of votes, give each a column and use "
            "--targets. If the numbers are the labels' names, say what parts them with --label-separator."
        )
        raise table.bad_cell(text, text.str.contains(r"\.0*[1-9]").fill_null(False), complaint)


def vector_labels(table: Table, name: str, width: int, known: Sequence[str] = ()) -> Labels:
    """The labels in a column of 0/1 vectors, named by position from 0. A row with no vector has no known label."""
    table.limits.check_labels(f"{table.source}: column {quoted(name)}", position_names(width), known)
    text = cells.as_text(table.column(name))
    is_cut_short = text.str.contains(ELLIPSIS, literal=True).fill_null(False)
    if is_cut_short.any():
        raise table.bad_cell(text, is_cut_short, str(cut_short_error()))
    separators = cells.separator_per_cell(text, usual=" ")  # No item holds a mark, so any mark separates.
    lists = cells.split(text, separators)
    given = ~is_gap(text).to_numpy()
    values = np.full((len(table), width), np.nan, np.float32)
    wrong = given & (lists.list.len().fill_null(0).to_numpy() != width)
    if given.any() and not wrong.any():
        items, wrong_items = _on_or_off(lists.filter(given).explode().str.to_lowercase())
        values[given] = items.reshape(-1, width)
        wrong[given] = wrong_items.reshape(-1, width).any(axis=1)
    if wrong.any():
        raise table.bad_cell(text, wrong, f"but takes {width} values of 0 or 1, as the other rows have.")
    return from_indicators(values, position_names(width))


def likely_label_columns(table: Table) -> list[str]:
    """Values for --labels that would make sense, the likeliest first."""
    indicators = []
    lists = []
    for name in table.names[-_LAST_COLUMNS:]:
        if name in table.sparse:
            continue
        column = table.column(name).head(_SAMPLE_ROWS)
        if is_indicator(column):
            indicators.append(name)
            continue
        variety = _variety_of_names(column)
        if variety < _MOST_VARIETY:
            lists.append((variety, name))
    choices = [name for name in table.names if name.casefold().rstrip("s") in _USUAL_NAMES]
    choices += [name for _, name in sorted(lists)]
    if indicators:
        are_few = len(indicators) <= _MOST_SPELT_OUT
        choices.append(",".join(indicators) if are_few else f"{indicators[0]}:{indicators[-1]}")
    return list(dict.fromkeys(choices))


def _variety_of_names(column: pl.Series) -> float:
    """The distinct names in the column's lists, as a share of all the names in them; 1 if it has no lists."""
    separator = cells.guess_separator(cells.as_text(column)) if column.dtype in (pl.String, pl.List) else None
    if separator is None:
        return 1
    names = cells.to_lists(column, separator).explode().drop_nulls()
    return names.n_unique() / len(names) if len(names) else 1
