"""`labelwise audit`: from a file to its suspect labels, each beside the row that a person must look at."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl

from labelwise.assess.auditing import audit
from labelwise.assess.suspects import Audit
from labelwise.errors import InputError, counted, warn
from labelwise.features.schema import Schema
from labelwise.outputs.labels import Labels
from labelwise.runtime import progress
from labelwise.runtime.files import check_writable
from labelwise.tables.cells import as_text
from labelwise.tables.formats.detect import read_table
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.layout import Layout, Roles, find_layout, no_labels_error
from labelwise.tables.table import Table
from labelwise.tables.writing import table_format, table_writer
from labelwise.tables.written_text import list_separator
from labelwise.workflow.file_patterns import files_behind
from labelwise.workflow.later_files import features
from labelwise.workflow.splitting import group_names

_MOST_SHOWN_COLUMNS = 8
_MOST_SEARCHED_COLUMNS = 2000


@dataclass(frozen=True, kw_only=True)
class AuditJob:
    """What the user asked for. The fields from `top` on are arguments of `labelwise.audit`."""

    data: str
    roles: Roles
    options: ReadOptions
    out: str | None
    min_support: int = 0
    top: int | None
    effort: str
    embed: str | None
    seed: int
    jobs: int


@dataclass(frozen=True)
class AuditedFile:
    """An audit with its rows. Each list has an item for each suspect, in order."""

    table: Table
    layout: Layout
    labels: Labels
    audit: Audit

    @cached_property
    def ids(self) -> dict[str, list[str]]:
        return self._cells(self.layout.ids)

    @cached_property
    def texts(self) -> dict[str, list[str]]:
        """What a person can judge a row by: its texts, or else its first features that are neither empty nor 0."""
        columns = Schema.fit(features(self.table, self.layout)).columns
        if texts := self._cells(tuple(column.name for column in columns if column.kind == "text")):
            return texts
        plain = tuple(column.name for column in columns[:_MOST_SEARCHED_COLUMNS] if column.kind != "vector")
        cells = self._cells(plain)
        rows = zip(*cells.values(), strict=True)
        return {"features": [_described(plain, row) for row in rows]} if cells else {}

    @cached_property
    def other_labels(self) -> list[list[str]]:
        positive = self.labels.positive
        rows = (positive.indices[positive.indptr[each.row] : positive.indptr[each.row + 1]] for each in self.audit)
        names = ([self.labels.names[label] for label in row] for row in rows)
        return [[name for name in row if name != each.label] for row, each in zip(names, self.audit, strict=True)]

    @cached_property
    def place_title(self) -> str:
        """Lines name the rows only if each has its own, as they do not in compact JSON."""
        lines = self.table.lines
        return "line" if lines is not None and len(np.unique(lines)) == len(lines) else "row"

    def place(self, row: int) -> int:
        """A row's line in the file or, if it has none, its number from 1."""
        return row + 1 if self.table.lines is None or self.place_title == "row" else int(self.table.lines[row])

    def columns(self) -> list[pl.Series]:
        """The table for a person to work through. They fill in its last column."""
        suspects = self.audit
        copies = [[str(self.place(row)) for row in each.copies] for each in suspects]
        return [
            pl.Series(self.place_title, [self.place(each.row) for each in suspects], pl.Int64),
            *(pl.Series(name, cells, pl.String) for name, cells in self.ids.items()),
            pl.Series("label", [each.label for each in suspects], pl.String),
            pl.Series("problem", [each.problem for each in suspects], pl.String),
            pl.Series("suspicion", [round(each.suspicion, 4) for each in suspects], pl.Float64),
            pl.Series("probability", [round(each.probability, 4) for each in suspects], pl.Float64),
            *(pl.Series(name, cells, pl.String) for name, cells in self.texts.items()),
            pl.Series("other_labels", self.other_labels, pl.List(pl.String)),
            pl.Series("disagreeing_copies", copies, pl.List(pl.String)),
            pl.Series("verdict", [""] * len(suspects), pl.String),
        ]

    def _cells(self, names: tuple[str, ...]) -> dict[str, list[str]]:
        rows = self.table.rows(np.array([each.row for each in self.audit], np.int64))
        return {name: as_text(rows.column(name)).fill_null("").to_list() for name in names}


def _described(names: tuple[str, ...], row: tuple[str, ...]) -> str:
    filled = (f"{name}: {cell}" for name, cell in zip(names, row, strict=True) if cell not in ("", "0"))
    return " · ".join(islice(filled, _MOST_SHOWN_COLUMNS))


def _supported(labels: Labels, min_support: int) -> Labels:
    """The labels that at least `min_support` rows have."""
    kept = np.flatnonzero(labels.support >= min_support)
    if len(kept) == labels.n_labels:
        return labels
    if len(kept) == 0:
        raise InputError(f"No label has {min_support} rows; the most is {labels.support.max()}. Lower --min-support.")
    warn(f"The audit leaves out {counted(labels.n_labels - len(kept), 'label')} with under {min_support} rows.")
    return labels.columns(kept)


def audit_file(job: AuditJob) -> AuditedFile:
    """Read the rows as `fit` would, rank their labels, and write the table if one is wanted."""
    check_writable([job.out], files_behind(job.data, job.embed))
    if job.out is not None:
        table_format(job.out)
    progress.step(f"Reading {job.data}")
    table = job.roles.prepared(read_table(job.data, job.options.looking_for(job.roles.first_outputs)))
    layout = find_layout(table, job.roles)
    if not layout.outputs:
        raise no_labels_error(table)
    labels = _supported(layout.labels(table), job.min_support)
    found = audit(
        features(table, layout),
        labels,
        top=job.top,
        effort=job.effort,
        groups=group_names(table, layout),
        embed=job.embed,
        n_jobs=job.jobs,
        random_state=job.seed,
    )
    audited = AuditedFile(table, layout, labels, found)
    if job.out is not None:
        with table_writer(job.out, separator=list_separator(labels.names, layout.label_separator)) as write:
            write(audited.columns())
    return audited
