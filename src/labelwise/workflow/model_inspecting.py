"""What a model file says of its model, found without running the model."""

import io
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from labelwise.features.schema import Schema
from labelwise.models.contract import Model, StoredModel
from labelwise.online.bandit import BanditClassifier
from labelwise.online.history import History
from labelwise.online.learner import StreamLearner
from labelwise.store.archive import is_model_file, load_to_describe, starts_like_a_model
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table
from labelwise.workflow.bandit_choices import BanditChoices


@dataclass(frozen=True, kw_only=True)
class ModelInspection:
    source: str
    """What messages call the file."""
    class_name: str
    model: Model
    """To be looked at, and not run."""
    output_noun: str
    """What each of its outputs is: label, class or target."""
    layout: Layout
    schema: Schema | None
    table: Table
    """It has no rows, and the columns that the model knows by name."""
    history: History | None
    """How far the stream had got, if the file is a checkpoint."""


def holds_a_model(path: str) -> bool:
    """Whether the content is that of a model file, whatever its name. Nothing is used up of standard input."""
    if path != "-":
        return is_model_file(path)
    piped = sys.stdin.buffer
    return isinstance(piped, io.BufferedReader) and starts_like_a_model(piped.peek())


def inspect_model(path: str, trusted: Sequence[str]) -> ModelInspection:
    stored = load_to_describe(sys.stdin.buffer if path == "-" else path, trusted)
    model = BanditChoices(stored) if isinstance(stored, BanditClassifier) else stored
    assert isinstance(model, Model)
    layout = stored.layout_ or _layout_without_a_file(stored)
    about_rows = (*layout.ids, layout.group, layout.time, layout.weight)
    names = dict.fromkeys(filter(None, (*about_rows, *layout.features, *layout.outputs)))
    return ModelInspection(
        source="standard input" if path == "-" else path,
        class_name=type(stored).__name__,
        model=model,
        output_noun=_output_noun(model),
        layout=layout,
        schema=stored.schema_,
        table=Table(0, pl.DataFrame(), names=tuple(names)),
        history=stored.history_ if isinstance(stored, StreamLearner) else None,
    )


def _layout_without_a_file(model: StoredModel) -> Layout:
    """A model that was fitted in Python knows at most the names of its features."""
    columns = () if model.schema_ is None else model.schema_.columns
    return Layout(outputs=(), form="none", features=tuple(column.name for column in columns))


def _output_noun(model: Model) -> str:
    if model._gives_values:
        return "target"
    return "label" if model.single_classes_ is None else "class"
