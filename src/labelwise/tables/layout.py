"""Which columns of a file are labels, features and identifiers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import polars as pl

from labelwise.arrays import Array
from labelwise.errors import InputError, listed, quoted, warn
from labelwise.labels import Labels
from labelwise.tables import cells
from labelwise.tables.columns import Column
from labelwise.tables.label_columns import (
    class_labels,
    indicator_labels,
    is_indicator,
    likely_label_columns,
    listed_labels,
)
from labelwise.tables.table import Table
from labelwise.targets import Targets

ColumnChoice: TypeAlias = str | int | Sequence[str | int] | None

_ID_NAME = re.compile(r"(.*[\s_.-])?(?i:id|uuid|guid)|.*[a-z]I[dD]|(?i:index|key|row|#|column 0|unnamed: 0)")


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns."""

    labels: ColumnChoice = None
    features: ColumnChoice = None
    ignore: ColumnChoice = None
    id: ColumnChoice = None
    group: str | None = None
    time: str | None = None
    label_separator: str | None = None
    keep_case: bool = False
    targets: ColumnChoice = None
    classes: str | None = None

    @property
    def names_outputs(self) -> bool:
        return any(choice is not None for choice in (self.labels, self.targets, self.classes))


@dataclass(frozen=True)
class Layout:
    """The roles as found in a training file. A model keeps them, to read later files in the same way."""

    outputs: tuple[str, ...]
    form: str
    """"indicators" (a 0/1 column per label), "list" (one column of names), "classes", "targets" or "none"."""
    features: tuple[str, ...]
    ids: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    label_separator: str | None = None
    keep_case: bool = False
    header: bool = True
    set_aside: tuple[str, ...] = ()
    """Labels too rare to keep. They count neither in training nor in a certificate."""
    group_hashes: Array | None = None
    """Of the groups that trained the model."""

    def read_outputs(self, table: Table, known: Sequence[str] = ()) -> Labels | Targets:
        if self.form != "targets":
            return self.labels(table, known)
        columns = (Column(table.require(name, "for the targets"), "number") for name in self.outputs)
        return Targets(np.column_stack([column.numbers(table) for column in columns]), self.outputs)

    def labels(self, table: Table, known: Sequence[str] = ()) -> Labels:
        columns = [table.require(name, "for the labels") for name in self.outputs]
        if self.form == "indicators":
            labels = replace(indicator_labels(table, columns), names=self.outputs)
        elif self.form == "classes":
            return class_labels(table, columns[0])
        else:
            column, separator = table.column(columns[0]), self.label_separator
            if separator is None and not isinstance(column.dtype, pl.List | pl.Array):
                separator = cells.guess_separator(cells.as_text(column))
            labels = listed_labels(column, separator, self.keep_case, (*known, *self.set_aside))
        rare = set(self.set_aside)
        return labels.columns(np.flatnonzero([name not in rare for name in labels.names])) if rare else labels


def find_layout(table: Table, roles: Roles) -> Layout:
    def chosen(choice: ColumnChoice, option: str) -> list[str]:
        return [] if choice is None else table.match(choice, option)

    named = {"labels": roles.labels, "targets": roles.targets, "classes": roles.classes}
    given = {kind: chosen(choice, f"--{kind}") for kind, choice in named.items() if choice is not None}
    kind, outputs = next(iter(given.items()), ("labels", list(table.label_columns)))
    if len(given) > 1 or (kind == "classes" and len(outputs) > 1):
        raise InputError("Name the outputs once: with --labels, with --targets, or as one column with --classes.")
    group, time = (
        table.require(n, f"for {o}") if n else None for n, o in ((roles.group, "--group"), (roles.time, "--time"))
    )
    ids, wanted = chosen(roles.id, "--id"), chosen(roles.features, "--features")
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
    form, separator = (kind, None) if kind != "labels" else _label_form(table, outputs, roles.label_separator)
    return Layout(
        tuple(outputs), form, tuple(features), tuple(ids), group, time, separator, roles.keep_case, table.header
    )


def no_labels_error(table: Table) -> InputError:
    likely = " or ".join(f"--labels {quoted(choice, 200)}" for choice in likely_label_columns(table)[:3])
    remedy = f"Try {likely}." if likely else f"Name them with --labels. The columns are {listed(table.names, 12)}."
    return InputError(f"{table.source} does not say which columns are labels. {remedy}")


def _label_form(table: Table, outputs: list[str], separator: str | None) -> tuple[str, str | None]:
    if not outputs:
        return "none", None
    column = table.column(outputs[0])
    if len(outputs) > 1 or outputs[0] in table.label_columns or (separator is None and is_indicator(column)):
        return "indicators", None
    if separator is not None or isinstance(column.dtype, pl.List | pl.Array):
        return "list", {"space": " ", r"\n": "\n", r"\t": "\t"}.get(separator or "", separator)
    return "list", cells.guess_separator(cells.as_text(column))


def _is_identifier(table: Table, name: str) -> bool:
    """Different in every row, and either named like an id, a running count, or a code with no spaces."""
    if name in table.block_positions or name in table.kinds or table.frame[name].dtype.is_nested():
        return False
    text = cells.as_text(table.frame[name])
    if text.has_nulls() or text.n_unique() < 0.98 * len(text):
        return False
    if _ID_NAME.fullmatch(name):
        return True
    if len(text) < 20:
        return False
    numbers = cells.to_numbers(text)
    if not numbers.has_nulls():
        return numbers[0] in (0, 1) and name == table.names[0] and bool((np.diff(numbers.to_numpy()) == 1).all())
    coded = text.str.contains(r"^[A-Za-z0-9_#:-]+$").all() and text.str.contains(r"\d").any()
    return coded and numbers.null_count() > len(text) / 2 and cells.to_seconds(text.head(20)).has_nulls()
