"""`labelwise inspect`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelwise.cli import options as o
from labelwise.cli.model_view import model_json, show_model
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import heading, running, say, show_json, show_table
from labelwise.cli.views import EMPTY_HINT, column_kinds, guesses, show_reading
from labelwise.errors import counted, warn

if TYPE_CHECKING:
    from labelwise.outputs.labels import Labels
    from labelwise.workflow.inspecting import Inspection

_SHOWN_LABELS = 30


def inspect(
    data: Annotated[str, typer.Argument(help="A file of rows, as for fit, or a model file; - for standard input.")],
    reading: Reading,
    trust: o.Trust = "",
    json: o.Json = False,
) -> None:
    """Show how a file of rows is read, or what a model reads, predicts and promises."""
    with running() as warned:
        from labelwise.workflow.inspecting import inspect_file
        from labelwise.workflow.model_inspecting import holds_a_model, inspect_model

        if holds_a_model(data):
            model = inspect_model(data, trust.split(","))
            if reading != Reading():
                warn(f"{model.source} is a model, so the options for columns and for reading rows do not apply to it.")
            if json:
                show_json(model_json(model), warned)
            else:
                show_model(model)
        else:
            found = inspect_file(data, reading.roles(), reading.options())
            if json:
                show_json(_as_json(found), warned)
            else:
                _show(found)


def _show(found: "Inspection") -> None:
    show_reading(found.table, found.layout, found.schema.columns, len(found.table))
    if found.labels is not None:
        _show_labels(found.labels, listed=found.layout.form == "list")
    elif found.advice is not None:
        heading(found.advice)


def _as_json(found: "Inspection") -> dict[str, Any]:
    fields: dict[str, Any] = {"rows": len(found.table), "labels": {}}
    if found.labels is not None:
        fields["labels"] = _rows_by_label(found.labels)
        fields["rows_without_labels"] = found.labels.n_empty
        fields["unknown_labels"] = int(found.labels.unknown.nnz)
    fields["columns"] = column_kinds(found.table, found.layout, found.schema.columns)
    fields["reading"] = guesses(found.table, found.layout, found.schema.columns)
    return fields


def _rows_by_label(labels: "Labels") -> dict[str, int]:
    return dict(zip(labels.names, labels.support.tolist(), strict=True))


def _show_labels(labels: "Labels", *, listed: bool) -> None:
    """The commonest labels, and what is missing. `listed` says that each cell lists its row's labels by name."""
    n_rows = len(labels)
    commonest = Counter(_rows_by_label(labels)).most_common()
    heading(f"{counted(labels.n_labels, 'label')}, {labels.support.sum() / n_rows:.2f} per row")
    rows = [[name, f"{count:,}", f"{count / n_rows:.1%}"] for name, count in commonest[:_SHOWN_LABELS]]
    show_table(["label", "rows", "share"], rows, numeric=(1, 2))
    rest = [count for _, count in commonest[_SHOWN_LABELS:]]
    if rest:
        say(f"  and {len(rest):,} more, with {max(rest):,} to {min(rest):,} rows each; --json lists them all.")
    say(f"Rows with no label: {labels.n_empty:,}. Labels not known: {labels.unknown.nnz:,}.")
    if labels.n_empty and listed:
        say(EMPTY_HINT)
