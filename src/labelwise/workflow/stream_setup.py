"""The model with which a stream begins, and how its first rows say that the rest are to be read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import polars as pl

from labelwise.errors import InputError, listed
from labelwise.features.schema import Schema
from labelwise.losses.names import LossLike
from labelwise.online.bandit import BanditClassifier
from labelwise.online.classifier import OnlineClassifier
from labelwise.online.history import History
from labelwise.outputs.labels import natural_order
from labelwise.tables.cells import as_text
from labelwise.tables.formats.chunks import BadRow, Chunks, sifted_rows
from labelwise.tables.layout import Layout, Roles, find_layout, no_labels_error
from labelwise.tables.table import Table
from labelwise.workflow.streaming import Learner


def first_table(chunks: Chunks) -> tuple[Table, Chunks]:
    """The first rows that can be read, and the whole stream from its start."""
    passed = list[Table | BadRow]()
    for chunk in chunks:
        passed.append(chunk)
        if isinstance(chunk, Table):
            return chunk, chain(passed, chunks)
        if len(passed) == 1000:
            break
    raise InputError(f"The stream starts with no row that can be read. {getattr(passed[0], 'message', '')}")


def begin(
    table: Table, roles: Roles, loss: LossLike, start: Any, bandit: Callable[[Layout], Sequence[str]] | None, seed: int
) -> Learner:
    """`bandit` gives the names of all the labels, which a bandit must know beforehand."""
    layout = find_layout(table, roles)
    if not layout.outputs:
        raise no_labels_error(table)
    if bandit is not None and start is not None:
        raise InputError("--start is for full feedback. Leave it out, or leave out --feedback bandit.")
    model: Learner
    if bandit is not None:
        names = list(layout.outputs if layout.form == "indicators" else bandit(layout))
        model = BanditClassifier(len(names), loss, random_state=seed)
        model.label_names_ = names
    elif isinstance(start, OnlineClassifier):
        model = start
    else:
        model = OnlineClassifier(loss, start=start)
    model._begin()
    model.layout_, model.history_ = layout, History.new()
    model.schema_ = getattr(model, "schema_", None) or _schema(table.select(layout.features))
    return model


def check_same_columns(table: Table, roles: Roles, layout: Layout) -> None:
    """A resumed stream reads its columns as it did, and must not seem to follow other options."""
    if roles.names_outputs and set(roles.outputs(table)[1]) != {table.find(name) for name in layout.outputs}:
        raise InputError(f"The checkpoint took its labels from {listed(layout.outputs)}. Give that as --labels again.")
    ignored = [] if roles.ignore is None else table.match(roles.ignore, "--ignore")
    wanted = None if roles.features is None else set(table.match(roles.features, "--features")).difference(ignored)
    features = {table.find(name) for name in layout.features}
    differs = {
        "--empty-unknown": roles.empty_unknown and not layout.empty_unknown,
        "--keep-case": roles.keep_case and not layout.keep_case,
        "--label-separator": roles.mark not in (None, layout.label_separator),
        "--ignore": not features.isdisjoint(ignored),
        "--features": wanted is not None and wanted - {*map(table.find, (*layout.outputs, *layout.ids))} != features,
    }
    if option := next((option for option, changed in differs.items() if changed), None):
        raise InputError(f"The checkpoint was made without this {option}. Leave it out, or start a new checkpoint.")


def scanned_names(chunks: Chunks, layout: Layout) -> list[str]:
    names: set[str] = set()
    for chunk in chunks:
        if isinstance(chunk, Table):
            for found in sifted_rows(chunk, lambda table: layout.labels(table, sorted(names))):
                names.update(() if isinstance(found, BadRow) else found.names)
    return sorted(names, key=natural_order)


def _schema(table: Table) -> Schema:
    """A column that has been empty so far may hold anything later, and text can hold anything."""
    empty = [own.name for own in table.frame if own.dtype == pl.String and as_text(own).is_null().all()]
    return Schema.fit(replace(table, kinds={**dict.fromkeys(empty, "text"), **table.kinds}))
