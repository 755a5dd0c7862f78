"""Labels from one column that lists each row's, such as "billing,refund".

A mark is a character that may separate them. `known` are always the labels that a model has already.
"""

import json
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from labelwise.errors import InputError, counted, listed, quoted, warn
from labelwise.outputs.labels import Labels, from_sets, natural_order, whole_rows
from labelwise.runtime.arrays import Array
from labelwise.tables import cells
from labelwise.tables.formats.options import Limits
from labelwise.tables.kinds import mean_of, mean_words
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


def listed_labels(
    table: Table, name: str, separator: cells.Separators, known: Sequence[str], *, keep_case: bool, empty_unknown: bool
) -> Labels:
    """The labels that the column `name` lists. Other spellings of a `known` label take its spelling.

    With `keep_case`, "IT" and "it" are two labels. With `empty_unknown`, an empty cell is a row not labelled yet.
    """
    column = table.column(name)
    rows: list[list[str]] = cells.to_lists(column, separator).to_list()
    spellings = _usual_spellings(rows, (*known, *table.declared_labels), keep_case)
    table.limits.check_labels(f"{table.source}: column {quoted(name)}", spellings.values(), known)
    if merged := [f"{written} = {usual}" for written, usual in spellings.items() if written != usual]:
        warn(
            f"In column {quoted(name)}, spellings that differ only in case, spacing or Unicode form are one label: "
            f"{listed(merged, 4)}. Use --keep-case to keep cases apart."
        )
    unknown_rows = _unknown_rows(table, column, empty_unknown)
    names = {*spellings.values(), *table.declared_labels}
    if unknown_rows.any():
        names.update(known)
        if not empty_unknown:
            warn(f"{table.source}: where {quoted(name)} is missing or null, no label is known. For none, write [].")
    labels = from_sets([[spellings[written] for written in row] for row in rows], sorted(names, key=natural_order))
    return replace(labels, unknown=whole_rows(unknown_rows, len(names))) if unknown_rows.any() else labels


def _usual_spellings(rows: list[list[str]], preferred: Sequence[str], keep_case: bool) -> dict[str, str]:
    """For each name as written, its label's spelling: the one among `preferred`, or else the commonest."""
    counts = Counter(written for row in rows for written in row)
    commonest_first = [written for written, _ in counts.most_common()]
    by_identity: dict[str, str] = {}
    for spelling in (*preferred, *commonest_first):
        by_identity.setdefault(_identity(spelling, keep_case), spelling)
    return {written: by_identity[_identity(written, keep_case)] for written in counts}


def _unknown_rows(table: Table, column: pl.Series, empty_unknown: bool) -> Array:
    """Which rows' labels are not known: the null cells, and with `empty_unknown` the empty ones too.

    CSV has no null, so it cannot tell a gap from an empty list. JSON and Parquet can.
    """
    if empty_unknown:
        return cells.as_text(column).is_null().to_numpy()
    if table.format == "frame" and not column.dtype.is_nested():  # Reading a CSV makes its empty cells null.
        return np.zeros(len(column), bool)
    return column.is_null().to_numpy()


def find_separator(table: Table, name: str) -> str | None:
    """The mark between the labels in a training table's column, or None. Prose is refused, and slips are warned of."""
    text = cells.as_text(table.column(name)).drop_nulls()
    text = text.gather_every(max(1, len(text) // _SAMPLE_CELLS))
    separator = cells.guess_separator(text)
    if separator is None and _spaces_separate(text, name):
        separator = " "
    labels = cells.to_lists(text, separator).explode().drop_nulls()
    user_insists = table.limits.labels != Limits().labels  # By setting the limit on the number of labels.
    if not user_insists:
        _refuse_prose(labels, n_cells=len(text), place=f"{table.source}: column {quoted(name)}")
    _warn_of_slips(set(labels), separator, name)
    return separator


def _refuse_prose(labels: pl.Series, n_cells: int, place: str) -> None:
    """Raise an error if so many of the names, from `n_cells` cells, occur only once that they cannot be labels."""
    if n_cells < _LEAST_CELLS_FOR_PROSE or len(labels) == 0:
        return
    lone_share = mean_of(labels.is_unique())
    are_wordy = mean_words(labels) > _MOST_WORDS or mean_of(labels.str.len_bytes()) > _MOST_BYTES
    are_prose = are_wordy and lone_share > _LONE_SHARE_OF_PROSE
    are_ids = n_cells >= _LEAST_CELLS_FOR_IDS and lone_share > _LONE_SHARE_OF_IDS
    if are_prose or are_ids:
        raise InputError(
            f"{place} looks like free text or an id, not labels: {lone_share:.0%} of its names occur once, such as "
            f"{quoted(labels[0])}. Choose another column, or insist with --limit labels=N."
        )


def _warn_of_slips(labels: set[str], separator: str | None, name: str) -> None:
    """Warn of labels in the column `name` that look like typing slips.

    These are "a;b" where "a" and "b" are labels and the separator is another, and "a." where "a" is a label.
    """
    for mark in cells.LIST_SEPARATORS:
        if mark == separator:
            continue
        with_mark = [label for label in labels if mark in label]
        joined = sorted(label for label in with_mark if all(part.strip() in labels for part in label.split(mark)))
        if joined:
            warn(f"Column {quoted(name)} mixes separators: {listed(joined, 3)} is one label. Keep to one mark.")
    if stopped := sorted(label for label in labels if label.endswith(".") and label[:-1] in labels):
        warn(f"Column {quoted(name)} has {listed(stopped, 3)} with and without the full stop: these are two labels.")


def later_separator(column: pl.Series, trained: str | None, known: Sequence[str]) -> cells.Separators:
    """The marks in a file that a trained model reads. `trained` is the training file's.

    A cell that lacks it may use another mark, unless the whole cell is a `known` label. Some of the parts must then be
    known labels; all of them, if a known label holds that mark; or none, if training had no such mark to compare.
    """

    @cache  # Worked out only on demand, as most files have no cell with another mark.
    def identities() -> set[str]:
        return {_identity(name, keep_case=False) for name in known}

    @cache
    def is_in_a_name(mark: str) -> bool:
        return any(mark in name for name in known)

    def separates(cell: str, mark: str, parts: list[str]) -> bool:
        if _identity(cell, keep_case=False) in identities():
            return False
        familiar = [_identity(part, keep_case=False) in identities() for part in parts if part.strip()]
        if is_in_a_name(mark):
            return all(familiar)
        training_had_no_mark = trained in (None, cells.BRACKETS)
        return any(familiar) or (training_had_no_mark and mark != cells.BRACKETS)

    return cells.separator_per_cell(column, trained, separates)


def gathered(table: Table, id_column: str, outputs: Sequence[str], separator: str | None) -> Table:
    """A long table, with a row for each id and label, as one row for each id.

    `outputs` must name one column. Its cells, split at `separator`, become one JSON list for each id.
    """
    key = table.require(id_column, "for --gather")
    if len(outputs) != 1 or table.sparse:
        raise InputError("--gather joins the rows of a plain table with one column of labels. Name it with --labels.")
    (label_column,) = outputs
    ids = cells.as_text(table.column(key))
    if ids.has_nulls():
        place = table.place(int(ids.is_null().arg_true()[0]))
        raise InputError(f"{place}: {quoted(key)} is empty. --gather needs every id.")
    _, first_rows, id_of_row = np.unique(ids.to_numpy(), return_index=True, return_inverse=True)
    other_columns = [name for name in table.names if name != label_column]
    _check_rows_agree(table, other_columns, first_rows[id_of_row], key)

    labels_by_id: list[list[str]] = [[] for _ in first_rows]
    labels_by_row = cells.to_lists(table.column(label_column), separator).to_list()
    for number, labels in zip(id_of_row.tolist(), labels_by_row, strict=True):
        labels_by_id[number] += labels
    in_file_order = [labels_by_id[number] for number in np.argsort(first_rows)]
    lists = pl.Series(label_column, [json.dumps(labels) if labels else "" for labels in in_file_order])
    kept = table.rows(np.sort(first_rows)).select(other_columns)
    guesses = {**table.guesses, "gathered": f"{counted(len(table), 'row')} by {key}"}
    return replace(kept, frame=pl.DataFrame([*kept.frame, lists]), names=table.names, guesses=guesses)


def _check_rows_agree(table: Table, columns: list[str], first_with_id: Array, key: str) -> None:
    """Refuse rows that share an id but differ in these columns. `key` names the column of ids.

    `first_with_id` has, for each row, the position of the first row with its id.
    """
    for name in columns:
        text = cells.as_text(table.column(name))
        differs = text.ne_missing(text.gather(first_with_id))
        if differs.any():
            complaint = (
                f"unlike an earlier row with the same {quoted(key)}. To gather rows, all but their labels must agree."
            )
            raise table.bad_cell(text, differs, complaint)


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


def _identity(name: str, keep_case: bool) -> str:
    """The name in a form that all spellings of its label share, whatever their spacing, Unicode form and case."""
    plain = unicodedata.normalize("NFC", " ".join(name.replace("\u200b", "").split()))
    return plain if keep_case else unicodedata.normalize("NFKC", plain).casefold()
