"""Count a reference's questions on new rows, and compare."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from labelwise.bounds.two_samples import Tally, changed_events
from labelwise.errors import InputError, counted, listed, quoted, warned
from labelwise.features.probes import TEXT_CHARACTERS, NumberProbe, Probed, cuts_for
from labelwise.features.reference import MOST_COUNTED_ROWS, Census, Reference, shuffled_independent_rows
from labelwise.models.contract import Model
from labelwise.models.trained import TableModel
from labelwise.outputs.matrices import top_entries
from labelwise.runtime.arrays import Array, dense, with_values
from labelwise.tables.table import Table

NO_REFERENCE = (
    "This model has no reference to test new rows against. A model file of format 1 has none, and nor has a model of a "
    "stream or of partitioned data. Train it again with labelwise fit, MultilabelClassifier or MultitargetRegressor."
)
_SCORES_SHARE = 0.25
"""The part of delta that the tests of the scores get."""
_MOST_OUTPUTS = 20
_NAMED_SCORES = 3
"""Scores move together, so only the largest of their changes are named."""


@dataclass(frozen=True)
class Change:
    """One thing that is true of another share of the rows than before. Print it to read it as a sentence."""

    column: str | None
    """None for a change in the model's scores."""
    claim: str
    """Such as '"amount" is over 50'."""
    share: float
    reference_share: float
    examples: tuple[str, ...] = ()
    """If it is about rare or new names or words, the commonest of those."""

    def __str__(self) -> str:
        such_as = f" The commonest: {listed(self.examples)}." if self.examples else ""
        shares = f"{_percent(self.share)} of these rows, against {_percent(self.reference_share)} of the reference"
        copies = ", leaving out any copies of training rows" if self.column is None else ""
        return f"{self.claim} in {shares}{copies}.{such_as}"


class Counted(NamedTuple):
    """One probe's answers on some rows."""

    tally: Tally
    strangers: tuple[str, ...]

    @staticmethod
    def joined(parts: Sequence["Counted"]) -> "Counted":
        tally = Tally(sum(part.tally.rows for part in parts), np.sum([part.tally.counts for part in parts], axis=0))
        return Counted(tally, next((part.strangers for part in reversed(parts) if part.strangers), ()))


class Watch:
    """A model's reference, ready for use."""

    def __init__(self, model: TableModel, reference: Reference) -> None:
        self.model = model
        self.reference = reference

    @classmethod
    def of(cls, model: object) -> "Watch | None":
        inner = model._scoring_model if isinstance(model, Model) else None
        if isinstance(inner, TableModel) and inner.reference_ is not None:
            return cls(inner, inner.reference_)
        return None

    @classmethod
    def required(cls, model: object) -> "Watch":
        watch = cls.of(model)
        if watch is None:
            raise InputError(NO_REFERENCE)
        return watch

    def count(self, table: Table) -> list[Counted]:
        """For each probe, those of the scores last. The table must have come from the model's `_table`."""
        reference = self.reference
        counts = _counted(reference.columns, Probed(table, self.model.schema_.numbers(table)))
        if reference.scores is not None:
            counts += _counted(reference.scores, _scores(self.model, reference, table))
        return counts

    def changes(self, counts: Sequence[Counted], delta: float) -> list[Change]:
        """What differs from the reference. From the same source, there is any with probability at most `delta`."""
        columns = self.reference.columns
        scores = self.reference.scores
        n_columns = len(columns.probes)
        for_columns = delta if scores is None else (1 - _SCORES_SHARE) * delta
        found = list(_changes(columns, counts[:n_columns], for_columns, are_columns=True))
        if scores is not None:
            of_scores = _changes(scores, counts[n_columns:], _SCORES_SHARE * delta, are_columns=False)
            found += sorted(of_scores, key=lambda change: -abs(change.share - change.reference_share))[:_NAMED_SCORES]
        return found

    def notes(self, *, knows_groups: bool) -> list[str]:
        """What the tests leave out, or have to assume."""
        reference = self.reference
        schema = self.model.schema_
        notes = []
        if reference.moving:
            names = schema.number_names(np.array(reference.moving))
            scored = "" if reference.scores is None else " The rows were scored without them."
            notes.append(f"Dates and identifiers move on, so only their gaps were tested: {listed(names)}.{scored}")
        if n_unwatched := self.model.n_features_in_ - len(reference.columns.probes):
            notes.append(f"The reference leaves out {counted(n_unwatched, 'column')} of numbers, the least filled.")
        if any(column.kind == "text" for column in schema.worded):
            notes.append(f"A text's words were counted in its first {TEXT_CHARACTERS:,} characters.")
        if reference.scores is None:
            notes.append("The model's scores were not tested. That takes held-out rows that no training row equals.")
        if reference.grouped and not knows_groups:
            notes.append(
                "The training rows came in groups, and these rows' groups are not known. If some share one, false "
                "alarms are likelier than delta."
            )
        return notes


def _percent(share: float) -> str:
    """With decimals only where it would be rounded to none or to all."""
    nearest_end = min(share, 1 - share)
    return f"{share:.2%}" if 0 < nearest_end < 0.01 else f"{share:.0%}"


def _changes(census: Census, counts: Sequence[Counted], delta: float, *, are_columns: bool) -> Iterator[Change]:
    """At most two for each probe: one on its rare or new terms, and one on all else."""
    for probe, before, (after, strangers) in zip(census.probes, census.tallies, counts, strict=True):
        questions = probe.questions()
        on_strangers = np.array([question.on_strangers for question in questions])
        for at in changed_events(before, after, ~on_strangers, on_strangers, delta / len(census.probes)):
            yield Change(
                column=probe.name if are_columns else None,
                claim=f"{quoted(probe.name) if are_columns else probe.name} {questions[at].claim}",
                share=float(after.shares[at]),
                reference_share=float(before.shares[at]),
                examples=strangers if on_strangers[at] else (),
            )


def _counted(census: Census, rows: Probed) -> list[Counted]:
    answers = (probe.answers(rows) for probe in census.probes)
    return [Counted(Tally(len(marks), marks.sum(0)), strangers) for marks, strangers in answers]


def _scores(model: TableModel, reference: Reference, table: Table) -> Probed:
    """The watched scores, and then each row's largest, for the rows that are no copies of training rows.

    A model is surer of those. Dates and identifiers are left out, so that the scores do not move on with them.
    """
    table = table.rows(np.flatnonzero(~model.seen_.holds(table, model.schema_)))
    if len(table) == 0:
        return Probed(table, np.empty((0, len(reference.outputs) + 1)))
    scores = warned(model._scores, _without_numbers(model, table, reference.moving)).result
    return Probed(table, np.hstack([dense(scores[:, list(reference.outputs)]), top_entries(scores, 1).values]))


def _without_numbers(model: TableModel, table: Table, positions: Sequence[int]) -> Table:
    if not positions:
        return table
    schema = model.schema_
    numbers = schema.numbers(table)
    if sparse.issparse(numbers):
        numbers = with_values(numbers, np.where(np.isin(numbers.indices, positions), np.nan, numbers.data))
    else:
        numbers = np.where(np.isin(np.arange(numbers.shape[1]), positions), np.nan, numbers)
    return schema.table_of(numbers, [column.raw(table) for column in schema.worded])


def with_scores(model: TableModel, reference: Reference, held_out: Table, groups: Any) -> Reference:
    """The reference with the model's scores on these rows. A fifth of them are the anchors."""
    rows = shuffled_independent_rows(len(held_out), groups)[:MOST_COUNTED_ROWS]
    anchors, others = np.split(rows, [len(rows) // 5])
    if len(anchors) == 0:
        return reference
    sizes: Array = np.asarray(warned(model._scores, held_out.rows(anchors)).result.sum(0))
    outputs = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_OUTPUTS]).tolist()
    reference = replace(reference, outputs=tuple(outputs))
    subject = "The prediction of" if model._gives_values else "The probability of"
    titles = [f"{subject} {quoted(model.label_names_[output])}" for output in outputs]
    if not model._gives_values:
        titles.append(f"{subject} the likeliest label")
    values = _scores(model, reference, held_out.rows(anchors)).numbers
    probes = [NumberProbe(title, at, cuts_for(values[:, at])) for at, title in enumerate(titles)]
    census = Census.of(probes, _scores(model, reference, held_out.rows(others)))
    return replace(reference, scores=census) if len(values) and census.rows else replace(reference, outputs=())
