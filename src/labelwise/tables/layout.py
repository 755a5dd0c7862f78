"""Which columns of a file are labels, features and identifiers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import polars as pl

from labelwise.errors import InputError, check_type, counted, listed, quoted, warn
from labelwise.outputs.labels import MANY_UNKNOWN_CELLS, Labels
from labelwise.outputs.mentions import NOT_KNOWN, Mentions
from labelwise.outputs.misreadings import warn_of_odd_names
from labelwise.outputs.targets import LARGEST_TARGET, Targets
from labelwise.runtime.stored import stored
from labelwise.tables import cells, dates, numerals
from labelwise.tables.columns import Column, infer_columns, number_matrix
from labelwise.tables.exports import is_an_export, is_label_studios_table, without_bookkeeping
from labelwise.tables.label_cells import are_plain_lists, label_column, object_columns
from labelwise.tables.label_columns import (
    are_blank,
    are_indicators,
    class_labels,
    has_an_off,
    indicator_labels,
    likely_label_columns,
    refuse_scores,
    ticked_columns,
    vector_labels,
    vector_width,
)
from labelwise.tables.label_lists import gathered, listed_labels, listed_rows
from labelwise.tables.label_separators import find_separator
from labelwise.tables.label_slots import are_slots, slot_rows
from labelwise.tables.stacks import Stack
from labelwise.tables.table import Table

ColumnChoice: TypeAlias = str | int | Sequence[str | int] | None
"""Columns as a user names them: by name or position, as a list, a comma list, a glob or "first:last"."""

_ID_NAME = re.compile(r"(.*[\s_.-])?(?i:id|uuid|guid)|.*[a-z]I[dD]|(?i:index|key|row|#|column 0|unnamed: 0)")
"""Such as id, user_id, ticketId or index."""
_MARKS = {"space": " ", "none": cells.WHOLE, "comma": ",", "semicolon": ";", "pipe": "|", r"\n": "\n", r"\t": "\t"}
"""The words that a user may give as the separator of labels."""

# A column of ids is filled and distinct, but for a few slips.
_MOST_ID_GAPS = 0.02
_LEAST_DISTINCT_IDS = 0.98
_LEAST_ROWS_FOR_IDS = 20
"""With fewer rows, only its name can show that a column holds ids."""
_CODE = r"^[A-Za-z0-9_#:-]+$"
_SAMPLE_CODES = 20
_NON_DATES = 15
"""A column is not one of dates if more than this many of its first `_SAMPLE_CODES` cells are no date."""


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns. The fields are arguments of `labelwise.read` and `labelwise.fit`."""

    labels: ColumnChoice = None
    targets: ColumnChoice = None
    classes: str | None = None
    features: ColumnChoice = None
    ignore: ColumnChoice = None
    id: ColumnChoice = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    gather: str | None = None
    label_separator: str | None = None
    keep_case: bool = False
    empty_unknown: bool = False

    def __post_init__(self) -> None:
        for argument in ("group", "time", "weight", "gather", "label_separator"):
            check_type(argument, getattr(self, argument), str | None, "a string")

    @property
    def first_outputs(self) -> ColumnChoice:
        """Whichever of `labels`, `targets` and `classes` was given."""
        return next((choice for choice in (self.labels, self.targets, self.classes) if choice is not None), None)

    @property
    def names_outputs(self) -> bool:
        """Whether the user has said which columns are to be predicted."""
        return self.first_outputs is not None

    def outputs(self, table: Table) -> tuple[str, list[str]]:
        """Which of "labels", "targets" and "classes" the outputs are, and their columns.

        If the user has named none, they are the columns that the file's format calls labels, if any.
        """
        choices = {"labels": self.labels, "targets": self.targets, "classes": self.classes}
        given = {role: table.match(choice, f"--{role}") for role, choice in choices.items() if choice is not None}
        if not given:
            is_target = [table.kinds.get(name) for name in table.label_columns] == ["number"]
            return "targets" if is_target else "labels", list(table.label_columns)
        if len(given.get("labels", [])) == 1:  # Some rows may have a bare name there, and others an object.
            given["labels"] += object_columns(table, given["labels"][0])
        if len(given) > 1 or len(given.get("classes", [])) > 1:
            raise InputError("Name the outputs once: with --labels, with --targets, or as one column with --classes.")
        return given.popitem()

    def prepared(self, table: Table) -> Table:
        """The table with a row for each id, if `gather` asks for that."""
        if self.gather is None:
            return table
        _, outputs = self.outputs(table)
        return gathered(table, self.gather, outputs, self.mark)

    @property
    def mark(self) -> str | None:
        """The character that `label_separator` names, if it is given."""
        if self.label_separator is None:
            return None
        return _MARKS.get(self.label_separator, self.label_separator) or cells.WHOLE


@stored("table.layout")
@dataclass(frozen=True)
class Layout:
    """The roles as found in a training file. A model keeps them, to read later files in the same way."""

    outputs: tuple[str, ...]
    """The columns that hold what is to be predicted."""
    form: str
    """How they hold it: "indicators" (a 0/1 column each), "vector" (of 0/1), "list", "classes", "targets" or "none"."""
    features: tuple[str, ...]
    ids: tuple[str, ...] = ()
    group: str | None = None
    """The column whose equal values mark rows that belong together, and are held out together."""
    time: str | None = None
    """The column by which the latest rows are held out."""
    label_separator: str | None = None
    keep_case: bool = False
    header: bool = True
    """Whether the training file named its columns."""
    set_aside: tuple[str, ...] = ()
    """Labels too rare to keep. They count neither in training nor when the model is judged."""
    format: str | None = None
    """The training file's, as `--format` names it."""
    gather: str | None = None
    """The column of ids by which rows were joined, if the training file had a row for each label."""
    empty_unknown: bool = False
    """Whether an empty list of labels means "not labelled yet", and not "no labels"."""
    vector_width: int = 0
    """How many labels there are, if the form is "vector"."""
    targets: tuple[Column, ...] = ()
    """How to read each output, if the form is "targets"."""
    min_support: int = 0
    """The fewest training rows that a label needed. If not 0, a label that is new in a later file is left out too."""
    ticked: tuple[str, ...] = ()
    """The outputs that are marked with ticks. An empty cell there means "off", even in later rows with no tick."""
    labelled_only: bool = False
    """Whether rows in which no label is known are left out, in training and when the model is judged."""
    weight: str | None = None
    """The column that says how much each row counts."""

    def label_scope(self, n_labels: int) -> tuple[str, ...]:
        """The clauses for a report on the rare labels and unlabelled rows that it leaves out. `n_labels` were kept."""
        of_rows = ("on only the rows that have been labelled",) if self.labelled_only else ()
        return (*self._scope_of_labels(n_labels), *of_rows)

    def _scope_of_labels(self, n_labels: int) -> tuple[str, ...]:
        if self.min_support and (self.set_aside or self.form == "list"):
            return (f"over only the labels with {self.min_support:,} or more training rows ({n_labels:,} of them)",)
        return (f"leaving out the rare labels ({len(self.set_aside):,} of them)",) if self.set_aside else ()

    def read_outputs(self, table: Table, known: Sequence[str] = ()) -> Labels | Targets:
        """The table's labels or targets. `known` are the model's labels, once there is a model."""
        if self.form != "targets":
            return self.labels(table, known)
        values = np.ascontiguousarray(number_matrix(table, self.targets))
        for column, huge in zip(self.targets, (np.abs(values) > LARGEST_TARGET).T, strict=True):
            if huge.any():
                complaint = f"but a target may be at most {LARGEST_TARGET:g} in size. Leave the cell empty for a gap."
                raise table.bad_cell(column.raw(table), huge, complaint)
        return Targets(values, self.outputs)

    def labels(self, table: Table, known: Sequence[str] = ()) -> Labels:
        """The table's labels, without the rare ones. `known` are the model's labels, once there is a model."""
        labels = self._all_labels(table, (*known, *self.set_aside))
        keeps_only_known = self.min_support > 0 and len(known) > 0
        left_out = set(labels.names).difference(known) if keeps_only_known else set(self.set_aside)
        return labels.other_than(left_out) if left_out else labels

    def _all_labels(self, table: Table, known: Sequence[str]) -> Labels:
        """The table's labels, the rare ones included."""
        if self.form == "list":
            place = f"column {listed(self.outputs)}"
            return listed_labels(table, self._mentions(table, known), place, known, keep_case=self.keep_case)
        columns = [table.require(name, "for the labels") for name in self.outputs]
        if self.form == "classes":
            return class_labels(table, columns[0], known)
        if self.form == "indicators":
            ticked = {table.require(name, "for the labels") for name in self.ticked}
            return replace(indicator_labels(table, columns, known, ticked), names=self.outputs)
        return vector_labels(table, columns[0], self.vector_width, known)

    def _mentions(self, table: Table, known: Sequence[str]) -> list[Mentions]:
        """What each row says of its labels, where they are given by name."""
        if len(self.outputs) > 1:
            return slot_rows(table, self.outputs, self.label_separator, known, empty_unknown=self.empty_unknown)
        return listed_rows(table, self.outputs[0], self.label_separator, known, empty_unknown=self.empty_unknown)

    def sized_for(self, tables: Sequence[Table]) -> "Layout":
        """This layout, set to leave out the rows with no known label if marking every label in them takes too much."""
        if self.form != "list" or all(map(self._is_plainly_labelled, tables)):
            return self
        rows = [row for table in tables for row in self._mentions(table, ())]
        n_unlabelled = rows.count(NOT_KNOWN)
        if not n_unlabelled:
            return self
        n_labels = len({name for row in rows for name in row.names}.union(tables[0].declared_labels))
        if n_unlabelled * n_labels <= MANY_UNKNOWN_CELLS:
            return self
        warn(
            f"No label is known in {counted(n_unlabelled, 'row')}. With so many labels, such rows are left out: they "
            "neither train nor certify, so the figures hold only for rows like those that have been labelled."
        )
        return replace(self, labelled_only=True)

    def _is_plainly_labelled(self, table: Table) -> bool:
        """Whether it shows, without parsing the lists of labels, that no row is unlabelled."""
        if self.empty_unknown or len(self.outputs) > 1 or is_an_export(table, self.outputs):
            return False
        return are_plain_lists(label_column(table, self.outputs[0]), self.label_separator)

    def prepared(self, table: Table) -> Table:
        """A later table, with its rows joined or left out as those of the training file were."""
        return self.labelled_rows(self._gathered(table))

    def labelled_rows(self, table: Table) -> Table:
        """The rows that count: all of them, unless the layout is `labelled_only`."""
        if not self.labelled_only or self.form != "list":
            return table
        labelled = np.flatnonzero([row != NOT_KNOWN for row in self._mentions(table, ())])
        if len(labelled) == 0:
            raise InputError(f"{table.source}: no label is known in any row. Give labelled rows, or use predict.")
        return table.rows(labelled)

    def _gathered(self, table: Table) -> Table:
        """A later table with one row for each id, if the training file's rows were joined so; or else as it is."""
        if self.gather is None or table.column(table.require(self.gather, "for --gather")).is_unique().all():
            return table
        outputs = [table.require(name, "for the labels") for name in self.outputs]
        return gathered(table, self.gather, outputs, self.label_separator)


def find_layout(table: Table, roles: Roles) -> Layout:
    """Give each column of a training table its role: as the user said, or else by a guess."""
    role, outputs = roles.outputs(table)
    group = table.require(roles.group, "for --group") if roles.group else None
    time = table.require(roles.time, "for --time") if roles.time else None
    weight = table.require(roles.weight, "for --weight") if roles.weight else None
    ids, features = _ids_and_features(table, roles, outputs, about_rows={group, time, weight})
    if not features:
        raise InputError(f"{table.source} has no column left to learn from. Check --labels, --ignore and --features.")
    layout = Layout(
        outputs=tuple(outputs),
        form=role,
        features=tuple(features),
        ids=tuple(ids),
        group=group,
        time=time,
        weight=weight,
        keep_case=roles.keep_case,
        header=table.header,
        format=table.format,
        gather=roles.gather,
        empty_unknown=roles.empty_unknown,
    )
    if role == "targets":
        as_numbers = replace(table, kinds=dict.fromkeys(outputs, "number"))
        return replace(layout, targets=infer_columns(as_numbers, outputs))
    return layout if role == "classes" else _with_label_form(layout, table, roles.mark)


def _ids_and_features(
    table: Table, roles: Roles, outputs: list[str], about_rows: set[str | None]
) -> tuple[list[str], list[str]]:
    """The columns of ids, and those of features. `about_rows` are those of the group, the time and the weight.

    Unless the user names the features, they are the columns that have no other role and do not look like ids.
    """
    ids = _chosen(table, roles.id or roles.gather, "--id")
    wanted = _chosen(table, roles.features, "--features")
    if both := [name for name in wanted if name in outputs]:
        raise InputError(f"{listed(both)} cannot be both a label and a feature. Take it out of --features.")
    unused_labels = [name for name in table.label_columns if name not in outputs and name not in wanted]
    if unused_labels:
        warn(f"{table.source} calls {listed(unused_labels)} labels too, so they are not used as features.")
    excluded = {*outputs, *ids, *_chosen(table, roles.ignore, "--ignore")}
    if wanted:
        return ids, [name for name in wanted if name not in excluded]

    taken = {*excluded, *about_rows, *unused_labels}
    features = without_bookkeeping(table, [name for name in table.names if name not in taken], outputs)
    if ids:
        return ids, features
    guessed_ids = [name for name in features if _is_identifier(table, name)]
    if len(guessed_ids) == len(features):  # Nothing would be left to learn from.
        return [], features
    return guessed_ids, [name for name in features if name not in guessed_ids]


def _chosen(table: Table, choice: ColumnChoice, option: str) -> list[str]:
    """The columns that the user gave as `option`; none if it was not given."""
    return [] if choice is None else table.match(choice, option)


def no_labels_error(table: Table) -> InputError:
    """The error for a table whose labels nobody has named. It suggests some columns."""
    likely = " or ".join(f"--labels {quoted(choice, 200)}" for choice in likely_label_columns(table)[:3])
    remedy = f"Try {likely}." if likely else f"Name them with --labels. The columns are {listed(table.names, 12)}."
    return InputError(f"{table.source} does not say which columns are labels. {remedy}")


def _with_label_form(layout: Layout, table: Table, separator: str | None) -> Layout:
    """The layout with the form in which its columns hold labels. `separator` is the user's, if one was given."""
    if not layout.outputs:
        return replace(layout, form="none")
    if layout.gather is not None:  # Gathering has written each row's labels as a list in brackets.
        mark = cells.BRACKETS if separator in (None, cells.WHOLE) else separator
        return replace(layout, form="list", label_separator=mark)
    columns = layout.outputs
    if columns[0] in table.label_columns:
        is_list = table.column(columns[0]).dtype.is_nested()
        return _as_lists_of_names(layout, table) if is_list else _as_indicators(layout, table)
    if key := _key_of_objects(table, columns):
        return replace(layout, outputs=(key,), form="list", label_separator=find_separator(table, key, separator))
    if len(columns) == 1:
        return _with_form_of_one_column(layout, table, separator)
    if separator is None:
        return _as_lists_of_names(layout, table) if are_slots(table, columns) else _as_indicators(layout, table)
    if _are_indicators_or_blank(table, columns):  # Otherwise the user's separator says that the columns hold names.
        return _as_indicators(layout, table)
    return replace(layout, form="list", label_separator=separator)


def _with_form_of_one_column(layout: Layout, table: Table, separator: str | None) -> Layout:
    (name,) = layout.outputs
    if separator is None:
        if are_indicators([table.column(name)]).all():
            return _as_indicators(layout, table)
        if width := vector_width(table.column(name)):
            return replace(layout, form="vector", vector_width=width)
        refuse_scores(table, name)
    found = find_separator(table, name, separator)
    if found is None:
        _warn_of_repeated_ids(table, layout.features)
    return replace(layout, form="list", label_separator=found)


def _as_indicators(layout: Layout, table: Table) -> Layout:
    return replace(layout, form="indicators", ticked=ticked_columns(table, layout.outputs))


def _as_lists_of_names(layout: Layout, table: Table) -> Layout:
    """The layout for columns whose names need no separator. Those that look misread are warned of."""
    lists = (cells.to_lists(table.column(column), None) for column in layout.outputs)
    names = {name for column in lists for name in column.explode() if name}
    if table.hierarchy is not None:  # Its nodes were declared, and may well be paths such as a/b.
        names.difference_update(table.hierarchy.names)
    warn_of_odd_names(names, one_per_row=False, place=table.source, in_file=True)
    return replace(layout, form="list")


def _are_indicators_or_blank(table: Table, columns: Sequence[str]) -> bool:
    raws = [table.column(name) for name in columns]
    return bool((are_indicators(raws) | are_blank(raws)).all())


def _key_of_objects(table: Table, outputs: Sequence[str]) -> str | None:
    """The key whose objects a reader took apart into just these columns, if they are to be read as whole objects.

    Columns such as cats.billing and cats.login that say both on and off are a label each, as any others are.
    """
    outermost, _, _ = outputs[0].partition(".")
    parent, _, _ = outputs[0].rpartition(".")
    key = outermost if table.find(outermost) else parent
    parts = object_columns(table, key)
    if not parts or set(outputs) - {key} != set(parts):
        return None
    say_on_and_off = _are_indicators_or_blank(table, outputs) and any(
        has_an_off(table.column(name)) for name in outputs
    )
    return None if say_on_and_off else key


def _warn_of_repeated_ids(table: Table, features: Sequence[str]) -> None:
    """Suggest --gather if rows repeat a feature that is named like an id, and all the others with it."""
    in_frame = set(table.frame.columns)
    columns = [name for name in features if name in in_frame]
    ids = [name for name in columns if is_named_like_an_id(name) and table.column(name).n_unique() < len(table)]
    if not ids:
        return
    n_distinct = pl.DataFrame([cells.as_text(table.frame[name]) for name in columns]).n_unique()
    for name in ids:
        if n_distinct == table.column(name).n_unique():
            key = quoted(name)
            warn(f"Rows share values of {key}. If the table has a row for each label, use --gather {key}.")
            return


def _is_identifier(table: Table, name: str) -> bool:
    """Whether a column differs in nearly every row, and is named like an id, counts the rows, or holds codes."""
    if name in table.block_positions or name in table.sparse or name in table.kinds:
        return False
    if name == "id" and is_label_studios_table(table):  # It repeats where a task has several annotations.
        return True
    column = table.column(name)
    is_named_like_one = is_named_like_an_id(name)
    if column.dtype.is_nested() or column.dtype == pl.Binary or (column.dtype.is_float() and not is_named_like_one):
        return False
    if not is_named_like_one and name != table.names[0] and not _may_hold_codes(column):
        return False
    text = cells.as_text(column)
    if text.null_count() > _MOST_ID_GAPS * len(text) or text.n_unique() < _LEAST_DISTINCT_IDS * len(text):
        return False
    if is_named_like_one:
        return True
    if len(text) < _LEAST_ROWS_FOR_IDS:
        return False
    numbers = numerals.to_numbers(text, unit=numerals.common_units(Stack.of([text]))[0])
    if not numbers.has_nulls():
        return name == table.names[0] and _is_running_count(numbers)
    return numbers.null_count() > len(text) / 2 and _are_codes(text)


def _may_hold_codes(column: pl.Series) -> bool:
    """A quick look, which spares the columns of numbers in a wide table the many queries of a close one."""
    if column.dtype != pl.String:
        return not column.dtype.is_numeric() and column.dtype != pl.Boolean
    first_cell = (column[0] or "").strip() if len(column) else ""
    if first_cell and not re.match(_CODE, first_cell):
        return False
    are_distinct = column.n_unique() >= _LEAST_DISTINCT_IDS * len(column)
    return are_distinct and column.cast(pl.Float64, strict=False).null_count() > len(column) / 2


def _is_running_count(numbers: pl.Series) -> bool:
    return numbers[0] in (0, 1) and bool((np.diff(numbers.to_numpy()) == 1).all())


def _are_codes(text: pl.Series) -> bool:
    """Whether the cells are like T-1042: one word each, with digits among them, and not dates."""
    if not text.str.contains(_CODE).all() or not text.str.contains(r"\d").any():
        return False
    return dates.to_seconds(text.head(_SAMPLE_CODES)).null_count() > _NON_DATES


def is_named_like_an_id(name: str) -> bool:
    return _ID_NAME.fullmatch(name) is not None
