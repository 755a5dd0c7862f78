"""Yes-or-no questions about a row, such as whether its amount is over 50. Drift is a change in how often one is true.

A probe has the questions for one column. They are fixed from some rows, the anchors, that are never counted.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from labelwise.errors import quoted, require
from labelwise.features.terms import positions_of_terms, term_rows, word_rows
from labelwise.features.texts import text_table
from labelwise.features.tokeniser import LATEST_TOKENISER, check_tokeniser
from labelwise.runtime.arrays import Array, Matrix, dense
from labelwise.runtime.stored import stored
from labelwise.tables import cells
from labelwise.tables.columns import Column
from labelwise.tables.table import Table

TEXT_CHARACTERS = 2000
"""So many of each text are looked at."""
_LEVELS = (0, 0.05, 0.25, 0.5, 0.75, 0.95)
_COMMON_NAMES = 20
_COMMON_WORDS = 40
_MOST_KNOWN = 4000
_EXAMPLES = 3


class Probed(NamedTuple):
    """The rows that probes are asked about."""

    table: Table
    numbers: Matrix


class Answers(NamedTuple):
    marks: Array
    """Rows x questions."""
    strangers: tuple[str, ...] = ()
    """The commonest of the names or words that the probe does not know."""


class Question(NamedTuple):
    claim: str
    """What is said of the column, such as "is over 50"."""
    on_strangers: bool = False
    """Whether it is about unknown names or words. Only more of those count, as the anchors themselves have few."""


class Probe(ABC):
    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def questions(self) -> list[Question]: ...

    @abstractmethod
    def answers(self, rows: Probed) -> Answers: ...


@stored("probe.number")
@dataclass(frozen=True)
class NumberProbe(Probe):
    title: str
    position: int
    """In `Probed.numbers`."""
    cuts: tuple[float, ...]

    def __post_init__(self) -> None:
        require(isinstance(self.title, str) and isinstance(self.position, int) and self.position >= 0, "a position")
        require(all(isinstance(cut, float) for cut in self.cuts), "numbers to cut at")

    @property
    def name(self) -> str:
        return self.title

    def questions(self) -> list[Question]:
        return [Question("is empty"), *(Question(f"is over {cut:.15g}") for cut in self.cuts)]

    def answers(self, rows: Probed) -> Answers:
        values = dense(rows.numbers[:, [self.position]]).astype(float)
        return Answers(np.hstack([np.isnan(values), values > np.array(self.cuts)]))


@stored("probe.terms")
@dataclass(frozen=True, kw_only=True)
class TermProbe(Probe):
    """For a category, a list or a text."""

    column: Column
    known: tuple[str, ...]
    """The anchors' names or words, the commonest first."""
    n_common: int
    """So many of them have a question each."""
    length_cuts: tuple[float, ...] = ()
    stranger_cuts: tuple[float, ...] = ()
    """On the share of a row's names or words that are not `known`."""
    tokeniser: int = LATEST_TOKENISER

    def __post_init__(self) -> None:
        require(isinstance(self.column, Column) and all(isinstance(term, str) for term in self.known), "known terms")
        require(isinstance(self.n_common, int) and 0 <= self.n_common <= len(self.known), "common terms among them")
        require(all(isinstance(cut, float) for cut in (*self.length_cuts, *self.stranger_cuts)), "numbers to cut at")
        check_tokeniser(self.tokeniser)

    @classmethod
    def fit(cls, column: Column, anchors: Table) -> "TermProbe":
        terms = _terms(column, anchors, LATEST_TOKENISER)
        counts = terms.unique().group_by("term").len().sort("len", "term", descending=[True, False])
        is_text = column.kind == "text"
        known = counts.head(_MOST_KNOWN)
        lengths = np.bincount(terms["row"].to_numpy(), minlength=len(anchors))
        return cls(
            column=column,
            known=tuple(known["term"]),
            n_common=min(len(known.filter(pl.col("len") > 1)), _COMMON_WORDS if is_text else _COMMON_NAMES),
            length_cuts=() if column.kind == "category" else cuts_for(lengths),
            stranger_cuts=(0.0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75) if is_text else (0.0,),
        )

    @property
    def name(self) -> str:
        return self.column.name

    def questions(self) -> list[Question]:
        common = self.known[: self.n_common]
        if self.column.kind == "category":
            levels = [Question(f"is {quoted(term)}" if term else "is empty") for term in common]
            return [*levels, Question("has a value that is rare or new", on_strangers=True)]
        noun = "word" if self.column.kind == "text" else "name"
        strangers = [
            f"has over {cut:.0%} rare or new {noun}s" if cut else f"has a {noun} that is rare or new"
            for cut in self.stranger_cuts
        ]
        return [
            *(Question(f"has the {noun} {quoted(term)}") for term in common),
            *(
                Question(f"has at least {int(cut // 1) + 1:,} {noun}{'s' if cut >= 1 else ''}")
                for cut in self.length_cuts
            ),
            *(Question(claim, on_strangers=True) for claim in strangers),
        ]

    def answers(self, rows: Probed) -> Answers:
        n_rows = len(rows.table)
        terms = _terms(self.column, rows.table, self.tokeniser)
        positions = positions_of_terms(self.column, self.known)
        known = pl.Series(list(positions), dtype=pl.String)
        numbered = pl.Series(list(positions.values()), dtype=pl.Int64)
        places = terms["term"].replace_strict(known, numbered, default=-1, return_dtype=pl.Int64).to_numpy()
        row_numbers = terms["row"].to_numpy()
        is_common = (places >= 0) & (places < self.n_common)
        has_common = np.zeros((n_rows, self.n_common), bool)
        has_common[row_numbers[is_common], places[is_common]] = True
        lengths = np.bincount(row_numbers, minlength=n_rows)[:, None]
        stranger_shares = np.bincount(row_numbers[places < 0], minlength=n_rows)[:, None] / np.maximum(lengths, 1)
        marks = [has_common, lengths > np.array(self.length_cuts), stranger_shares > np.array(self.stranger_cuts)]
        strangers = terms.filter(places < 0).group_by("term").len().sort("len", "term", descending=[True, False])
        return Answers(np.hstack(marks), tuple(strangers["term"].head(_EXAMPLES)))


def _terms(column: Column, table: Table, tokeniser: int) -> pl.DataFrame:
    if column.kind != "text":
        # The names that a list keeps whole were learned from the counted rows too, and new rows would have others.
        return term_rows(replace(column, whole_names=()), table, tokeniser)
    starts = cells.as_text(column.raw(table)).str.head(TEXT_CHARACTERS)
    return word_rows(column, text_table(column, starts), tokeniser)


def cuts_for(values: Array) -> tuple[float, ...]:
    """Round numbers just under the least value, over some quantiles, and over the greatest.

    Each is in a clear gap between the values, so that rounding, as to single precision, takes none across it.
    """
    known = values[np.abs(values, dtype=float) < 1e300].astype(float)
    if len(known) == 0:
        return ()
    distinct = np.unique(known)
    margin = 0.01 * (distinct[-1] - distinct[0]) + 1e-4 * (np.abs(distinct).max() or 1)
    fenced = np.concatenate([distinct[:1] - margin, distinct, distinct[-1:] + margin])
    quantiles = np.quantile(known, _LEVELS, method="lower")
    rounding = 1e-5 * (quantiles[-1] - quantiles[1]) + 1e-6 * np.abs(fenced[1:])
    before_wide_gaps = np.append(np.flatnonzero(np.diff(fenced) > rounding), len(distinct))
    next_gaps = before_wide_gaps[np.searchsorted(before_wide_gaps, np.searchsorted(fenced, quantiles))]
    below = sorted({0, *next_gaps.tolist(), len(distinct)})
    return tuple(_round_between(fenced[at], fenced[at + 1]) for at in below)


def _round_between(low: float, high: float) -> float:
    """The number of fewest digits in the middle half of the gap."""
    middle = low / 2 + high / 2
    roundings = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next(number for number in roundings if abs(number - middle) <= (high - low) / 4)
