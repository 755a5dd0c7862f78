"""Read columns of text as numbers, many at a time. No column's result depends on the others in its stack."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.tables import numerals
from labelwise.tables.stacks import Stack
from labelwise.tables.table import Table

_READINGS = {",": "thousands comma", ".": "decimal point"}
"""What each mark is taken for, if nothing shows which is the decimal one."""


class Doubt(NamedTuple):
    """A cell such as 1,234 that can be read in two ways, and what its mark was taken for."""

    cell: str
    reading: str


class Parsed(NamedTuple):
    """One column as numbers."""

    values: Array
    """NaN for a gap, and for a cell that is wrong."""
    wrong: Array | None = None
    """Which cells are neither a value nor a gap. None if no cell could be."""
    doubts: tuple[Doubt, ...] = ()


def parse_numbers(
    table: Table, text: Stack, assumed_marks: Sequence[str | None], units: Sequence[str | None]
) -> list[Parsed]:
    """The numbers in each of these whole columns of the table. Each column has a unit and an assumed mark, or None.

    The decimal mark is the user's; else the one that the column's cells show; else the assumed one.
    """
    has_semicolons = table.guesses.get("separator") == "semicolon"  # Such files often have decimal commas.
    usual_mark = None if has_semicolons else "."
    likely_marks = [table.stated_decimal or assumed or usual_mark for assumed in assumed_marks]
    parsed = _plain_columns(text, likely_marks, len(table))
    is_other = np.array([position not in parsed for position in range(len(units))])
    if is_other.any():
        others = np.flatnonzero(is_other).tolist()
        text = text.columns(is_other)
        shown = zip(others, numerals.decimal_marks(text), strict=True)
        marks = [table.stated_decimal or mark or assumed_marks[at] for at, mark in shown]
        values, wrong = _values_and_wrong_cells(text, marks, [units[at] for at in others], len(table))
        doubts = _doubts(text, np.array([mark is None for mark in marks]), ",." if has_semicolons else ",")
        parsed.update(zip(others, map(Parsed, values, wrong, doubts), strict=True))
    return [parsed[position] for position in range(len(units))]


def _plain_columns(text: Stack, likely_marks: Sequence[str | None], n_rows: int) -> dict[int, Parsed]:
    """By position, the columns that hold only gaps and plain numbers with their likely mark. None can show another."""
    parsed: dict[int, Parsed] = {}
    for mark, chosen, alike in text.grouped(likely_marks):
        if mark is None:
            continue
        numbers = numerals.plain_numbers(alike.cells, mark)
        is_plain = alike.count(numerals.are_unread(alike.cells, numbers)) == 0
        values = numbers.to_numpy().reshape(len(is_plain), n_rows)
        parsed |= dict(zip(np.flatnonzero(chosen)[is_plain].tolist(), map(Parsed, values[is_plain]), strict=True))
    return parsed


def _values_and_wrong_cells(
    text: Stack, marks: Sequence[str | None], units: Sequence[str | None], n_rows: int
) -> tuple[Array, Array]:
    """Two matrices of columns x rows: the numbers in any spelling, and which cells are neither one nor a gap."""
    values = np.empty((len(marks), n_rows))
    wrong = np.empty(values.shape, bool)
    for chosen, alike, numbers in numerals.numbers_by_spelling(text, marks, units):
        shape = (len(alike.sizes), n_rows)
        values[chosen] = numbers.to_numpy().reshape(shape)
        wrong[chosen] = numerals.are_unread(alike.cells, numbers).reshape(shape)
    return values, wrong


def _doubts(text: Stack, is_unsettled: Array, marks: str) -> list[tuple[Doubt, ...]]:
    """For each column whose decimal mark `is_unsettled`, the first cell that leaves a doubt about each of `marks`."""
    doubts: list[tuple[Doubt, ...]] = [()] * len(is_unsettled)
    if not is_unsettled.any():
        return doubts
    unsettled = text.columns(is_unsettled)
    for mark in marks:
        doubtful = unsettled.filter(numerals.is_ambiguous(unsettled.cells, mark))
        for position, cells in zip(np.flatnonzero(is_unsettled), doubtful, strict=True):
            if len(cells):
                doubts[position] += (Doubt(cells[0], _READINGS[mark]),)
    return doubts
