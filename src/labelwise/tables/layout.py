"""Which columns of a file are labels, features and identifiers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import polars as pl

from labelwise.errors import InputError, check_type, listed, quoted, warn
from labelwise.outputs.labels import Labels
from labelwise.outputs.targets import LARGEST_TARGET, Targets
from labelwise.runtime.stored import stored
from labelwise.tables import cells, dates, numerals
from labelwise.tables.columns import Column, infer_column
from labelwise.tables.label_columns import (
    class_labels,
    indicator_labels,
    is_indicator,
    likely_label_columns,
    vector_labels,
    vector_width,
)
from labelwise.tables.label_lists import find_separator, gathered, later_separator, listed_labels
from labelwise.tables.table import Table

ColumnChoice: TypeAlias = str | int | Sequence[str | int] | None

_ID_NAME = re.compile(r"(.*[\s_.-])?(?i:id|uuid|guid)|.*[a-z]I[dD]|(?i:index|key|row|#|column 0|unnamed: 0)")
_MARKS = {"space": " ", "none": cells.WHOLE, "comma": ",", "semicolon": ";", "pipe": "|", r"\n": "\n", r"\t": "\t"}


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns."""

    labels: ColumnChoice = None
    targets: ColumnChoice = None
    classes: str | None = None
    features: ColumnChoice = None
    ignore: ColumnChoice = None
    id: ColumnChoice = None
    group: str | None = None
    time: str | None = None
    gather: str | None = None
    label_separator: str | None = None
    keep_case: bool = False
    empty_unknown: bool = False

    def __post_init__(self) -> None:
        for argument in ("group", "time", "gather", "label_separator"):
            check_type(argument, getattr(self, argument), str | None, "a string")

    @property
    def first_outputs(self) -> ColumnChoice:
        return next((choice for choice in (self.labels, self.targets, self.classes) if choice is not None), None)

    @property
    def names_outputs(self) -> bool:
        return self.first_outputs is not None

    def outputs(self, table: Table) -> tuple[str, list[str]]:
        """Which option named them, and their columns."""
        named = {"labels": self.labels, "targets": self.targets, "classes": self.classes}
        given = {kind: table.match(choice, f"--{kind}") for kind, choice in named.items() if choice is not None}
        kind, outputs = next(iter(given.items()), ("labels", list(table.label_columns)))
        if len(given) > 1 or (kind == "classes" and len(outputs) > 1):
            raise InputError("Name the outputs once: with --labels, with --targets, or as one column with --classes.")
        return kind, outputs

    def prepared(self, table: Table) -> Table:
        return table if self.gather is None else gathered(table, self.gather, self.outputs(table)[1], self.mark)

    @property
    def mark(self) -> str | None:
        given = self.label_separator
        return None if given is None else _MARKS.get(given, given) or cells.WHOLE


@stored("table.layout")
@dataclass(frozen=True)
class Layout:
    """The roles as found in a training file. A model keeps them, to read later files in the same way."""

    outputs: tuple[str, ...]
    form: str
    """"indicators" (a 0/1 column each), "vector" (of 0/1), "list" (of names), "classes", "targets" or "none"."""
    features: tuple[str, ...]
    ids: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    label_separator: str | None = None
    keep_case: bool = False
    header: bool = True
    set_aside: tuple[str, ...] = ()
    """Labels too rare to keep. They count neither in training nor in a certificate."""
    format: str | None = None
    gather: str | None = None
    empty_unknown: bool = False
    vector_width: int = 0
    targets: tuple[Column, ...] = ()
    min_support: int = 0
    """If not 0, a label that no training row had is left out, as those in `set_aside` are."""

    def label_scope(self, n_labels: int) -> tuple[str, ...]:
        """The clause that says which labels a figure is over, if it is not over all."""
        if self.min_support and (self.set_aside or self.form == "list"):
            return (f"over only the labels with {self.min_support:,} or more training rows ({n_labels:,} of them)",)
        return (f"leaving out the rare labels ({len(self.set_aside):,} of them)",) if self.set_aside else ()

    def read_outputs(self, table: Table, known: Sequence[str] = ()) -> Labels | Targets:
        if self.form != "targets":
            return self.labels(table, known)
        values = np.column_stack([column.numbers(table) for column in self.targets])
        for column, huge in zip(self.targets, (np.abs(values) > LARGEST_TARGET).T, strict=True):
            if huge.any():
                complaint = f"but a target may be at most {LARGEST_TARGET:g} in size. Leave the cell empty for a gap."
                raise table.bad_cell(column.raw(table), huge, complaint)
        return Targets(values, self.outputs)

    def labels(self, table: Table, known: Sequence[str] = ()) -> Labels:
        """`known` are the model's labels, once there is a model."""
        labels = self._all_labels(table, (*known, *self.set_aside))
        left_out = set(labels.names).difference(known) if self.min_support and known else set(self.set_aside)
        return labels.columns(np.flatnonzero([name not in left_out for name in labels.names])) if left_out else labels

    def _all_labels(self, table: Table, known: Sequence[str]) -> Labels:
        columns = [table.require(name, "for the labels") for name in self.outputs]
        if self.form == "classes":
            return class_labels(table, columns[0], known)
        if self.form == "indicators":
            return replace(indicator_labels(table, columns, known), names=self.outputs)
        if self.form == "vector":
            return vector_labels(table, columns[0], self.vector_width, known)
        mark = later_separator(table.column(columns[0]), self.label_separator, known)
        return listed_labels(table, columns[0], mark, known, keep_case=self.keep_case, empty_unknown=self.empty_unknown)

    def prepared(self, table: Table) -> Table:
        """A later file of labelled rows, gathered as the training file was unless it has a row per id already."""
        if self.gather is None or table.column(table.require(self.gather, "for --gather")).is_unique().all():
            return table
        outputs = [table.require(name, "for the labels") for name in self.outputs]
        return gathered(table, self.gather, outputs, self.label_separator)


def find_layout(table: Table, roles: Roles) -> Layout:
    def chosen(choice: ColumnChoice, option: str) -> list[str]:
        return [] if choice is None else table.match(choice, option)

    kind, outputs = roles.outputs(table)
    group, time = (
        table.require(n, f"for {o}") if n else None for n, o in ((roles.group, "--group"), (roles.time, "--time"))
    )
    ids, wanted = chosen(roles.id or roles.gather, "--id"), chosen(roles.features, "--features")
    if both := [name for name in wanted if name in outputs]:
        raise InputError(f"{listed(both)} cannot be both a label and a feature. Take it out of --features.")
    if unused := [name for name in table.label_columns if name not in outputs and name not in wanted]:
        warn(f"{table.source} calls {listed(unused)} labels too, so they are not used as features.")
    taken = {*outputs, *ids, *chosen(roles.ignore, "--ignore")}
    features = [name for name in wanted or table.names if name not in taken]
    if not wanted:
        others = {group, time, *unused}
        features = [name for name in features if name not in others]
        guessed = [] if ids else [name for name in features if _is_identifier(table, name)]
        if len(guessed) < len(features):
            ids, features = ids or guessed, [name for name in features if name not in guessed]
    if not features:
        raise InputError(f"{table.source} has no column left to learn from. Check --labels, --ignore and --features.")
    layout = Layout(tuple(outputs), kind, tuple(features), tuple(ids), group, time, None, roles.keep_case, table.header)
    layout = replace(layout, format=table.format, gather=roles.gather, empty_unknown=roles.empty_unknown)
    if kind == "targets":
        numeric = replace(table, kinds=dict.fromkeys(outputs, "number"))
        return replace(layout, targets=tuple(infer_column(numeric, name) for name in outputs))
    return layout if kind == "classes" else _with_label_form(layout, table, roles.mark)


def no_labels_error(table: Table) -> InputError:
    likely = " or ".join(f"--labels {quoted(choice, 200)}" for choice in likely_label_columns(table)[:3])
    remedy = f"Try {likely}." if likely else f"Name them with --labels. The columns are {listed(table.names, 12)}."
    return InputError(f"{table.source} does not say which columns are labels. {remedy}")


def _with_label_form(layout: Layout, table: Table, separator: str | None) -> Layout:
    if not layout.outputs:
        return replace(layout, form="none")
    name = layout.outputs[0]
    if layout.gather is not None:
        return replace(
            layout, form="list", label_separator=cells.BRACKETS if separator in (None, cells.WHOLE) else separator
        )
    if name in table.label_columns and table.column(name).dtype.is_nested():
        return replace(layout, form="list")
    if (
        len(layout.outputs) > 1
        or name in table.label_columns
        or (separator is None and is_indicator(table.column(name)))
    ):
        return replace(layout, form="indicators")
    if separator is not None:
        return replace(layout, form="list", label_separator=separator)
    if width := vector_width(table.column(name)):
        return replace(layout, form="vector", vector_width=width)
    found = find_separator(table, name)
    repeated = (own for own in layout.features if _ID_NAME.fullmatch(own) and own in table.frame.columns)
    if found is None and (key := next((own for own in repeated if table.frame[own].is_duplicated().any()), None)):
        warn(f"Rows share values of {quoted(key)}. If the table has a row for each label, use --gather {quoted(key)}.")
    return replace(layout, form="list", label_separator=found)


def _is_identifier(table: Table, name: str) -> bool:
    """Different in every row, and either named like an id, a running count, or a code with no spaces."""
    if (
        name in table.block_positions
        or name in table.sparse
        or name in table.kinds
        or table.frame[name].dtype.is_nested()
    ):
        return False
    if table.frame[name].dtype == pl.Binary or (table.frame[name].dtype.is_float() and not _ID_NAME.fullmatch(name)):
        return False
    text = cells.as_text(table.frame[name])
    if text.null_count() > 0.02 * len(text) or text.n_unique() < 0.98 * len(text):
        return False
    if _ID_NAME.fullmatch(name):
        return True
    if len(text) < 20:
        return False
    numbers = numerals.to_numbers(text, unit=numerals.common_unit(text))
    if not numbers.has_nulls():
        return numbers[0] in (0, 1) and name == table.names[0] and bool((np.diff(numbers.to_numpy()) == 1).all())
    coded = text.str.contains(r"^[A-Za-z0-9_#:-]+$").all() and text.str.contains(r"\d").any()
    return coded and numbers.null_count() > len(text) / 2 and dates.to_seconds(text.head(20)).null_count() > 15
