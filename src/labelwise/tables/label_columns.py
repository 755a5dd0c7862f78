"""From a table's label columns to labels: a 0/1 column each, one column of 0/1 vectors, or one column of classes.

`known` are always the labels that a model has already. With the table's, they must not pass `table.limits.labels`.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import compress

import numpy as np
import polars as pl

from labelwise.errors import InputError, quoted
from labelwise.outputs.labels import Labels, from_classes, from_indicators, position_names
from labelwise.outputs.mentions import cut_short_error
from labelwise.outputs.printed import ELLIPSIS
from labelwise.runtime.arrays import Array
from labelwise.tables import cells
from labelwise.tables.numerals import is_gap
from labelwise.tables.stacks import Stack, in_batches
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
_MAY_BE_A_LIST = r"[^\w .+-]"
"""A list has a separator or a bracket, and those are among these characters."""
_MOST_VARIETY = 1 / 3
"""Lists may be of labels if the distinct names are less than this share of all the names in them."""
_MOST_SPELT_OUT = 6
"""More 0/1 columns than this are suggested as first:last."""


def are_indicators(columns: Sequence[pl.Series]) -> Array:
    """For each column, whether it says of one label if it is on: by 0/1, yes/no and the like, or by a tick."""

    def say_so(text: Stack) -> Array:
        given = text.filter(~is_gap(text.cells))
        return np.asarray((given.share(given.cells.str.contains(_PLAINLY_ON_OR_OFF)) == 1) | _are_ticked(text))

    found = np.array([not column.dtype.is_nested() and column.dtype != pl.Binary for column in columns], bool)
    found[found] = _for_each(list(compress(columns, found)), say_so)
    return found


def are_blank(columns: Sequence[pl.Series]) -> Array:
    """For each column, whether all its cells are empty."""
    return _for_each(columns, lambda text: text.count(text.cells.is_not_null()) == 0)


def _for_each(columns: Sequence[pl.Series], test: Callable[[Stack], Array]) -> Array:
    """For each of some equally long columns, whether its `_lower_text` passes the test."""
    if not columns:
        return np.zeros(0, bool)
    return np.concatenate([test(_lower_text(batch)) for batch in in_batches(columns, len(columns[0]))])


def says_on_or_off(text: pl.Series) -> pl.Series:
    """Which cells are 0/1, yes/no and the like, or a tick."""
    lower = text.str.to_lowercase()
    return lower.str.contains(f"{_ON}|{_OFF}") | lower.is_in(_TICKS)


def has_an_off(column: pl.Series) -> bool:
    return _lower_text([column]).cells.str.contains(_OFF).any()


def ticked_columns(table: Table, columns: Sequence[str]) -> tuple[str, ...]:
    """Those of these label columns in which an empty cell means "off": the ticked ones, and blank ones beside them."""
    candidates = [table.column(name) for name in columns if name not in table.block_positions]
    written = [column for column in candidates if not column.dtype.is_numeric()]
    ticked = {column.name for column in compress(written, _for_each(written, _are_ticked))}
    if not ticked:
        return ()
    blank = {column.name for column in compress(candidates, are_blank(candidates))}
    return tuple(column.name for column in candidates if column.name in ticked or column.name in blank)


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
    batches = [_indicators(table, batch) for batch in in_batches(raw_columns, len(table))]
    values = np.ascontiguousarray(np.vstack([by_column for by_column, _ in batches]).T)
    has_ticks = any(are_ticked.any() for _, are_ticked in batches)
    if has_ticks or ticked:
        may_be_ticked = np.array([has_ticks or name in ticked for name in columns])
        values[:, may_be_ticked & are_blank(raw_columns)] = 0  # No row has a tick for these labels.
    return from_indicators(values, columns)


def _indicators(table: Table, columns: Sequence[pl.Series]) -> tuple[Array, Array]:
    """Columns x rows of 1, 0, and NaN where a label is not known; and for each column, whether it is ticked."""
    text = _lower_text(columns)
    shape = (len(columns), len(table))
    values, wrong = (by_cell.reshape(shape) for by_cell in _on_or_off(text.cells))
    are_ticked = _are_ticked(text)
    values[are_ticked] = text.cells.is_not_null().to_numpy().reshape(shape)[are_ticked]
    are_refused = wrong.any(axis=1) & ~are_ticked
    if are_refused.any():
        first = int(are_refused.argmax())
        raise _bad_indicator(table, columns[first], wrong[first])
    return values, are_ticked


def _bad_indicator(table: Table, column: pl.Series, wrong: Array) -> InputError:
    """The error for a label's column with `wrong` cells, which are neither on, nor off, nor a gap."""
    text = _lower_text([column]).cells
    _refuse_mixed_ticks(table, column, text)
    if text.filter(wrong).str.contains(r"^[-+]?[\d.,]+%?$").all():
        remedy = (
            "To predict shares of votes, counts or scores, use --targets. If the cells are the labels' names, "
            "use --label-separator none."
        )
    else:
        remedy = "Leave the cell empty if the label is not known."
    return table.bad_cell(column, wrong, f"but a label column takes 0/1, yes/no or true/false. {remedy}")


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


def _lower_text(columns: Sequence[pl.Series]) -> Stack:
    """The cells as trimmed text in lower case, null where they are empty."""
    text = cells.stacked_text(columns)
    return Stack(text.cells.str.to_lowercase(), text.sizes)


def _are_ticked(text: Stack) -> Array:
    """For each column, whether it has filled cells, all with the same tick: an x or a check mark."""
    filled = text.filter(text.cells.is_not_null())
    return np.asarray(np.any([filled.share(filled.cells == tick) == 1 for tick in _TICKS], axis=0))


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
    names = [name for name in table.names[-_LAST_COLUMNS:] if name not in table.sparse]
    columns = [table.column(name).head(_SAMPLE_ROWS) for name in names]
    is_indicator = are_indicators(columns)
    indicators = list(compress(names, is_indicator))
    others = [column for column in compress(columns, ~is_indicator) if column.dtype in (pl.String, pl.List)]
    have_marks = _for_each(others, lambda text: text.count(text.cells.str.contains(_MAY_BE_A_LIST)) > 0)
    varieties = [(_variety_of_names(column), column.name) for column in compress(others, have_marks)]
    lists = [(variety, name) for variety, name in varieties if variety < _MOST_VARIETY]
    choices = [name for name in table.names if name.casefold().rstrip("s") in _USUAL_NAMES]
    choices += [name for _, name in sorted(lists)]
    if indicators:
        are_few = len(indicators) <= _MOST_SPELT_OUT
        choices.append(",".join(indicators) if are_few else f"{indicators[0]}:{indicators[-1]}")
    return list(dict.fromkeys(choices))


def _variety_of_names(column: pl.Series) -> float:
    """The distinct names in the column's lists, as a share of all the names in them; 1 if it has no lists."""
    separator = cells.guess_separator(cells.as_text(column))
    if separator is None:
        return 1
    names = cells.to_lists(column, separator).explode().drop_nulls()
    return names.n_unique() / len(names) if len(names) else 1
