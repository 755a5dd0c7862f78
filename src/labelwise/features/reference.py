"""What a model keeps of its source, to notice rows from another: how often each probe's questions were true."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labelwise.bounds.two_samples import Tally
from labelwise.errors import require, warned
from labelwise.features.groups import first_rows
from labelwise.features.probes import NumberProbe, Probe, Probed, TermProbe, cuts_for
from labelwise.features.schema import Schema
from labelwise.runtime.arrays import Array, Matrix, dense
from labelwise.runtime.seeds import coins
from labelwise.runtime.stored import stored
from labelwise.tables.dates import is_named_like_a_date
from labelwise.tables.layout import is_named_like_an_id
from labelwise.tables.table import Table

MOST_COUNTED_ROWS = 2000
_MOST_ANCHORS = 5000
_MOST_NUMBERS = 300
"""Of more columns of numbers than this, it watches those that are most often filled."""
_MOST_REPEATED_IDS = 0.02
_MOST_UNEVEN = 0.1
"""Numbers that count rows or time are spread evenly: none is further than this share of their range from its place."""
_LEAST_STAMP = 1e7
"""A date that is written as a number, in seconds or as 20240131, is larger."""


@stored("reference.census")
@dataclass(frozen=True)
class Census:
    """Some probes, and their answers on rows that played no part in making them."""

    probes: tuple[Probe, ...]
    rows: int
    counts: tuple[tuple[int, ...], ...]
    """For each probe and each of its questions, the rows that say yes."""

    def __post_init__(self) -> None:
        require(all(isinstance(probe, Probe) for probe in self.probes) and isinstance(self.rows, int), "probes")
        require([len(probe.questions()) for probe in self.probes] == list(map(len, self.counts)), "a count a question")
        require(all(0 <= count <= self.rows for counts in self.counts for count in counts), "counts of rows")

    @classmethod
    def of(cls, probes: Sequence[Probe], rows: Probed) -> "Census":
        counts = (tuple(probe.answers(rows).marks.sum(0).tolist()) for probe in probes)
        return cls(tuple(probes), rows.numbers.shape[0], tuple(counts))

    @property
    def tallies(self) -> list[Tally]:
        return [Tally(self.rows, np.array(counts)) for counts in self.counts]


@stored("reference")
@dataclass(frozen=True, kw_only=True)
class Reference:
    columns: Census
    moving: tuple[int, ...]
    """The positions of the numbers that are dates or identifiers. Those move on, so only their gaps are counted."""
    grouped: bool
    """Whether the rows came in groups, of which it has one row each."""
    scores: Census | None = None
    """Of the model's scores, if there were rows that it had not seen."""
    outputs: tuple[int, ...] = ()
    """The labels or targets whose scores are watched."""

    def __post_init__(self) -> None:
        require(isinstance(self.columns, Census) and isinstance(self.scores, Census | None), "counts of rows")
        require(all(isinstance(at, int) and at >= 0 for at in (*self.moving, *self.outputs)), "positions")

    @classmethod
    def of(cls, table: Table, schema: Schema, groups: Any) -> "Reference":
        """From a random part of the rows, with another part as the anchors."""
        rows = shuffled_independent_rows(len(table), groups)
        n_counted = min(len(rows) // 2, MOST_COUNTED_ROWS)
        anchors = table.rows(np.sort(rows[n_counted:][:_MOST_ANCHORS]))
        number_probes, moving = _number_probes(_probed(anchors, schema).numbers, schema)
        probes = [*(TermProbe.fit(column, anchors) for column in schema.worded), *number_probes]
        census = Census.of(probes, _probed(table.rows(rows[:n_counted]), schema))
        return cls(columns=census, moving=moving, grouped=groups is not None)

    def counted_on(self, table: Table, schema: Schema, groups: Any) -> "Reference":
        """With the same questions, answered by a sample of other rows."""
        rows = shuffled_independent_rows(len(table), groups)[:MOST_COUNTED_ROWS]
        return replace(self, columns=Census.of(self.columns.probes, _probed(table.rows(rows), schema)))

    def check(self, schema: Schema, n_outputs: int) -> None:
        """Raise an error unless it suits a model with these columns and outputs."""
        probes = self.columns.probes
        positions = [*self.moving, *(probe.position for probe in probes if isinstance(probe, NumberProbe))]
        require(all(position < schema.n_numbers for position in positions), "a reference of the model's numbers")
        columns = {probe.column for probe in probes if isinstance(probe, TermProbe)}
        require(columns <= set(schema.worded), "a reference of the model's columns")
        require(all(output < n_outputs for output in self.outputs), "a reference of the model's outputs")
        for probe in () if self.scores is None else self.scores.probes:
            require(isinstance(probe, NumberProbe) and probe.position <= len(self.outputs), "a reference of scores")


def shuffled_independent_rows(n_rows: int, groups: Any) -> Array:
    """The positions of all rows, in random order; or with groups, that of the first row of each."""
    rows = np.arange(n_rows) if groups is None else first_rows(groups, n_rows)
    return coins(0, "reference").permutation(rows)


def _probed(table: Table, schema: Schema) -> Probed:
    return Probed(table, warned(schema.numbers, table).result)  # These rows have had their warnings.


def _number_probes(numbers: Matrix, schema: Schema) -> tuple[list[NumberProbe], tuple[int, ...]]:
    """A probe for each watched column of numbers, and the positions of the columns that only move on."""
    filled = np.asarray((numbers != 0).sum(0))
    positions = np.sort(np.argsort(-filled, kind="stable")[:_MOST_NUMBERS])
    columns = zip(schema.number_names(positions), positions.tolist(), dense(numbers[:, positions]).T, strict=True)
    moving = set(np.flatnonzero(schema.are_dates(np.arange(numbers.shape[1]))).tolist())
    probes = []
    for name, position, values in columns:
        if _moves_on(name, values[~np.isnan(values)]):
            moving.add(position)
        probes.append(NumberProbe(name, position, () if position in moving else cuts_for(values)))
    return probes, tuple(sorted(moving))


def _moves_on(name: str, values: Array) -> bool:
    """Whether these numbers look like identifiers, row numbers or time stamps."""
    if len(values) < 2:
        return False
    are_large = values.min() > _LEAST_STAMP
    if are_large and is_named_like_a_date(name):
        return True
    if not (are_large or (values == values.round()).all()):
        return False
    n_repeats = len(values) - len(np.unique(values))
    if n_repeats > _MOST_REPEATED_IDS * len(values):
        return False
    if is_named_like_an_id(name):
        return True
    places = (np.sort(values) - values.min()) / np.ptp(values)
    if np.abs(places - np.linspace(0, 1, len(values))).max() > _MOST_UNEVEN:
        return False
    only_rise = bool((values[1:] >= values[:-1]).all())
    # Whole numbers that were measured would repeat at least this often by chance.
    by_chance = len(values) * (len(values) - 1) / 2 / (np.ptp(values) + 1)
    return only_rise or bool(by_chance > 10 * (n_repeats + 1))
