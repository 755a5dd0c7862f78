"""Labels from one column that lists each row's."""

import json
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.errors import InputError, counted, listed, quoted, warn
from labelwise.outputs.labels import Labels, from_sets, natural_order
from labelwise.tables import cells
from labelwise.tables.table import Table

_ENOUGH_CELLS = 8


def listed_labels(
    table: Table, name: str, separator: cells.Separators, known: Sequence[str], *, keep_case: bool, empty_unknown: bool
) -> Labels:
    """Other spellings of a `known` label take its spelling."""
    column = table.column(name)
    rows: list[list[str]] = cells.to_lists(column, separator).to_list()
    counts = Counter(each for row in rows for each in row)
    spelling: dict[str, str] = {}
    for each in (*known, *table.declared_labels, *(each for each, _ in counts.most_common())):
        spelling.setdefault(_identity(each, keep_case), each)
    respelt = {each: spelling[_identity(each, keep_case)] for each in counts}
    table.limits.check_labels(f"{table.source}: column {quoted(name)}", respelt.values(), known)
    if merged := [f"{each} = {usual}" for each, usual in respelt.items() if each != usual]:
        warn(
            f"In column {quoted(name)}, spellings that differ only in case, spacing or Unicode form are one label: "
            f"{listed(merged, 4)}. Use --keep-case to keep cases apart."
        )
    # Text has no way to tell a gap from an empty list; JSON and Parquet have.
    if empty_unknown:
        gaps = cells.as_text(column).is_null().to_numpy()
    elif table.format == "frame" and not column.dtype.is_nested():  # Reading a CSV makes its empty cells null.
        gaps = np.zeros(len(column), bool)
    else:
        gaps = column.is_null().to_numpy()
    if gaps.any() and not empty_unknown:
        warn(f"{table.source}: where {quoted(name)} is missing or null, no label is known. For none, write [].")
    names = sorted({*respelt.values(), *table.declared_labels, *(known if gaps.any() else ())}, key=natural_order)
    labels = from_sets([[respelt[each] for each in row] for row in rows], names)
    unknown = sparse.csr_array(gaps[:, None]) @ sparse.csr_array(np.ones((1, len(names)), bool))
    return replace(labels, unknown=unknown) if gaps.any() else labels


def find_separator(table: Table, name: str) -> str | None:
    """The mark between a training file's labels. It warns of what it doubts, and refuses prose."""
    text = cells.as_text(table.column(name)).drop_nulls()
    text = text.gather_every(max(1, len(text) // 20_000))
    separator = cells.guess_separator(text) or (" " if _spaces_separate(text, name) else None)
    names = cells.to_lists(text, separator).explode().drop_nulls()
    if len(text) >= _ENOUGH_CELLS and len(names) and table.limits.labels == type(table.limits).labels:
        lone = float(np.mean(names.is_unique().to_numpy()))
        wordy = (
            np.mean(names.str.count_matches(r"\S+").to_numpy()) > 3 or np.mean(names.str.len_bytes().to_numpy()) > 40
        )
        if lone > (0.5 if wordy else 0.95 if len(text) >= 50 else 1):
            raise InputError(
                f"{table.source}: column {quoted(name)} looks like free text or an id, not labels: {lone:.0%} of its "
                f"names occur once, such as {quoted(names[0])}. Choose another column, or insist with --limit labels=N."
            )
    distinct = set(names)
    for mark in (mark for mark in cells.LIST_SEPARATORS if mark != separator):
        if both := [
            each for each in distinct if mark in each and all(part.strip() in distinct for part in each.split(mark))
        ]:
            warn(f"Column {quoted(name)} mixes separators: {listed(sorted(both), 3)} is one label. Keep to one mark.")
    if stopped := sorted(each for each in distinct if each.endswith(".") and each[:-1] in distinct):
        warn(f"Column {quoted(name)} has {listed(stopped, 3)} with and without the full stop: these are two labels.")
    return separator


def later_separator(column: pl.Series, trained: str | None, known: Sequence[str]) -> cells.Separators:
    """A cell may use another mark than the training file did, if that mark parts labels that are `known`."""

    @cache  # Most files have no cell that asks.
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
        return any(familiar) or (trained in (None, cells.BRACKETS) and mark != cells.BRACKETS)

    return cells.separator_per_cell(column, trained, separates)


def gathered(table: Table, id_column: str, outputs: Sequence[str], separator: str | None) -> Table:
    """A long table, with a row for each id and label, as one row for each id."""
    key = table.require(id_column, "for --gather")
    if len(outputs) != 1 or table.sparse:
        raise InputError("--gather joins the rows of a plain table with one column of labels. Name it with --labels.")
    ids = cells.as_text(table.column(key))
    if ids.has_nulls():
        raise InputError(
            f"{table.place(int(ids.is_null().arg_true()[0]))}: {quoted(key)} is empty. --gather needs every id."
        )
    _, first, group = np.unique(ids.to_numpy(), return_index=True, return_inverse=True)
    for name in (name for name in table.names if name != outputs[0]):
        own = cells.as_text(table.column(name))
        if (differs := own.ne_missing(own.gather(first[group]))).any():
            complaint = (
                f"unlike an earlier row with the same {quoted(key)}. To gather rows, all but their labels must agree."
            )
            raise table.bad_cell(own, differs, complaint)
    names: list[list[str]] = [[] for _ in first]
    for at, labels in zip(group.tolist(), cells.to_lists(table.column(outputs[0]), separator).to_list(), strict=True):
        names[at] += labels
    whole = table.rows(np.sort(first)).select([name for name in table.names if name != outputs[0]])
    lists = pl.Series(outputs[0], [json.dumps(names[at]) if names[at] else "" for at in np.argsort(first)])
    guesses = {**table.guesses, "gathered": f"{counted(len(table), 'row')} by {key}"}
    return replace(whole, frame=pl.DataFrame([*whole.frame, lists]), names=table.names, guesses=guesses)


def _spaces_separate(text: pl.Series, name: str) -> bool:
    """They do if the longer cells' words are numbers, stand alone elsewhere, or make far more cells than words."""
    lists = cells.to_lists(text.unique(), " ")
    several, alone = lists.filter(lists.list.len() > 1), lists.filter(lists.list.len() == 1).explode()
    if len(several) == 0:
        return False
    words = several.explode()
    recurring = float(np.mean(words.is_duplicated().to_numpy()))
    lone = words.is_in(alone.implode()).to_numpy()
    recombined = len(several) > 1.5 * words.n_unique() and len(words) < 8 * len(several)
    if lone.mean() > 0.7 or recombined or words.str.contains(r"^\d+$").all():
        return True
    if recurring > 0.3 or lone.any():
        example = quoted(" ".join(several[0]))
        warn(f"In column {quoted(name)}, {example} is one label. If not, use --label-separator space.")
    return False


def _identity(name: str, keep_case: bool) -> str:
    plain = unicodedata.normalize("NFC", " ".join(name.replace("\u200b", "").split()))
    return plain if keep_case else unicodedata.normalize("NFKC", plain).casefold()
