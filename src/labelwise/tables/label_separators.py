"""Find the mark between the labels in a training table's column, such as the comma of "billing,refund"."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import polars as pl

from labelwise.errors import InputError, quoted, warn
from labelwise.outputs.mentions import UnclearValueError
from labelwise.outputs.misreadings import warn_of_odd_names
from labelwise.outputs.printed import LIST_SEPARATORS, PRINTED, printed_value
from labelwise.tables import cells
from labelwise.tables.exports import is_label_studios_table
from labelwise.tables.kinds import mean_of, mean_words
from labelwise.tables.label_cells import cell_mentions, label_column, read_cells
from labelwise.tables.table import Table

_SAMPLE_CELLS = 20_000

# A column is prose or ids, not labels, if too large a share of its names occur only once.
_LEAST_CELLS_FOR_PROSE = 8
_LONE_SHARE_OF_PROSE = 0.5
_LEAST_CELLS_FOR_IDS = 50
_LONE_SHARE_OF_IDS = 0.95
_MOST_WORDS = 3
_MOST_BYTES = 40
"""Names with more words or more bytes than these, on average, may be prose."""

# Whether spaces separate labels is judged from the phrases: the distinct cells with several words.
_STANDING_ALONE_SHARE = 0.7
"""They do if more than this share of the phrases' words are also whole cells."""
_PHRASES_PER_WORD = 1.5
"""They do if there are more phrases than this for each distinct word, unless the phrases are long."""
_LONG_PHRASE = 8
"""In words, on average."""
_DOUBTFUL_REPEAT_SHARE = 0.3
"""Otherwise there is a warning, if more than this share of the words recur."""
_ALONE_SHARE_FOR_HASHES = 0.25


def find_separator(table: Table, name: str, stated: str | None) -> str | None:
    """The mark between the labels in a training table's column, or None. `stated` is the user's, if any.

    Prose is refused, and names that look misread are warned of.
    """
    column = label_column(table, name)
    every_cell = cells.as_text(column).drop_nulls()
    text = every_cell.gather_every(max(1, len(every_cell) // _SAMPLE_CELLS))
    if stated is not None:
        separator: str | None = _stated_separator(text, stated)
    else:
        separator = cells.LISTS_OR_NAMES if is_label_studios_table(table) else _guessed_separator(text, name)
    rows = _sound_rows(text, separator)
    labels = _names_in(rows)
    place = f"{table.source}: column {quoted(name)}"
    user_insists = stated is not None or table.limits.insists_on_labels
    if not user_insists and _are_prose(labels, len(text)):
        # Of very many labels a sample has most only once, so the whole column decides.
        all_rows = (
            rows if len(text) == len(every_cell) else [row.on for row in read_cells(table, column, separator, ())]
        )
        _refuse_prose(_names_in(all_rows), n_cells=len(every_cell), place=place)
    if stated != cells.WHOLE:
        one_per_row = all(len(row) <= 1 for row in rows)
        warn_of_odd_names(set(labels), one_per_row=one_per_row, place=place, in_file=True)
    return separator


def _sound_rows(text: pl.Series, separator: str | None) -> list[Sequence[str]]:
    """The labels of each cell that can be read. Any other is refused later, in its own row."""
    rows = []
    read_once = cache(cell_mentions)
    for cell in text:
        with suppress(UnclearValueError):
            rows.append(read_once(cell, separator).on)
    return rows


def _names_in(rows: list[Sequence[str]]) -> pl.Series:
    return pl.Series([label for row in rows for label in row], dtype=pl.String)


def _guessed_separator(text: pl.Series, name: str) -> str | None:
    is_printed = text.str.contains(PRINTED)
    plain = text.filter(~is_printed)
    if _are_lone_names(plain, text.filter(is_printed)):
        return cells.LISTS_OR_NAMES
    separator = cells.guess_separator(text, objects=True)
    if separator == cells.BRACKETS:
        inner_mark = _mark_within_brackets(text, name)
        return separator if inner_mark is None else cells.in_brackets(inner_mark)
    if separator in (None, ",") and _hashes_separate(plain):
        return "#"
    return " " if separator is None and _spaces_separate(plain, name) else separator


def _are_lone_names(plain: pl.Series, printed: pl.Series) -> bool:
    """Whether the `plain` cells are one name each, though some hold a mark, as the `printed` lists beside them show.

    Label Studio and R write a list only for a row with several labels.
    """
    if printed.str.contains(r"""^\{\s*['"]choices['"]""").any():
        return True
    with_marks = set(plain.filter(plain.str.contains_any(list(LIST_SEPARATORS))))
    return len(with_marks) > 0 and any(name in with_marks for row in _sound_rows(printed, None) for name in row)


def _stated_separator(text: pl.Series, mark: str) -> str:
    """The user's mark, which parts the words within brackets if the cells are like [a b]."""
    if mark == cells.WHOLE or cells.guess_separator(text, objects=True) != cells.BRACKETS:
        return mark
    if all(printed_value(cell, allow_words=False) is not None for cell in text.filter(text.str.contains(PRINTED))):
        return mark
    return cells.in_brackets(mark)


def _mark_within_brackets(text: pl.Series, name: str) -> str | None:
    """The mark in cells such as [a b] or [a;b], where no cell has a comma or a quote."""
    if not text.str.contains(r"""^[\[{][^,'"]*[\]}]$""").all():
        return None
    insides = pl.Series([row[0] for row in _sound_rows(text, cells.BRACKETS) if len(row) == 1], dtype=pl.String)
    return cells.guess_separator(insides) or (" " if _spaces_separate(insides, name) else None)


def _hashes_separate(text: pl.Series) -> bool:
    """Whether # parts the labels, as in doccano's CSV. It does if enough of the parts are also whole cells."""
    distinct = text.unique()
    parts = distinct.filter(distinct.str.contains(r"[^\s,]#[^\s,]")).str.split("#").explode()
    return len(parts) > 0 and mean_of(parts.is_in(distinct.implode())) > _ALONE_SHARE_FOR_HASHES


def _are_prose(labels: pl.Series, n_cells: int) -> bool:
    """Whether so many of the names, from `n_cells` cells, occur only once that they cannot be labels."""
    if n_cells < _LEAST_CELLS_FOR_PROSE or len(labels) == 0:
        return False
    lone_share = mean_of(labels.is_unique())
    are_wordy = mean_words(labels) > _MOST_WORDS or mean_of(labels.str.len_bytes()) > _MOST_BYTES
    are_prose = are_wordy and lone_share > _LONE_SHARE_OF_PROSE
    are_ids = n_cells >= _LEAST_CELLS_FOR_IDS and lone_share > _LONE_SHARE_OF_IDS
    return are_prose or are_ids


def _refuse_prose(labels: pl.Series, n_cells: int, place: str) -> None:
    if _are_prose(labels, n_cells):
        lone_share = mean_of(labels.is_unique())
        raise InputError(
            f"{place} looks like free text or an id, not labels: {lone_share:.0%} of its names occur once, such as "
            f"{quoted(labels[0])}. Choose another column, or insist with --limit labels=N."
        )


def _spaces_separate(text: pl.Series, name: str) -> bool:
    """Whether spaces part the labels in the column `name`. If that is doubtful they do not, with a warning.

    They do if the words of the longer cells are numbers, stand alone elsewhere, or make far more cells than words.
    """
    lists = cells.to_lists(text.unique(maintain_order=True), " ")
    phrases = lists.filter(lists.list.len() > 1)
    if len(phrases) == 0:
        return False
    words = phrases.explode()
    lone_words = lists.filter(lists.list.len() == 1).explode()
    stands_alone = words.is_in(lone_words.implode())
    words_recombine = len(phrases) > _PHRASES_PER_WORD * words.n_unique()
    are_short = len(words) < _LONG_PHRASE * len(phrases)
    are_numbers = words.str.contains(r"^\d+$").all()
    if mean_of(stands_alone) > _STANDING_ALONE_SHARE or (words_recombine and are_short) or are_numbers:
        return True
    if mean_of(words.is_duplicated()) > _DOUBTFUL_REPEAT_SHARE or stands_alone.any():
        example = quoted(" ".join(phrases[0]))
        warn(f"In column {quoted(name)}, {example} is one label. If not, use --label-separator space.")
    return False
