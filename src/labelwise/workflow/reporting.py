"""From a model and its held-out table to the HTML page."""

from collections.abc import Sequence
from typing import Any

from labelwise.assess.diagnosis import diagnose
from labelwise.runtime import progress
from labelwise.runtime.files import PathLike, replacing
from labelwise.tables.cells import as_text
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table
from labelwise.workflow.evaluating import Evaluation, features
from labelwise.workflow.splitting import group_names

_SHOWN_COLUMNS, _SHOWN_CHARACTERS = 6, 200


def write_report(
    path: PathLike, model: Any, table: Table, layout: Layout, evaluation: Evaluation, warned: Sequence[str]
) -> None:
    """`warned` has the command's warnings, and gains any that come while the page is made."""
    from labelwise.report.page import page  # Matplotlib takes a second to import.

    progress.step("Writing the report")
    table, certificate = layout.prepared(table), evaluation.certificate
    outputs = layout.read_outputs(table, model.label_names_)
    diagnosis = diagnose(
        model, features(table, layout), outputs, delta=certificate.delta, groups=group_names(table, layout)
    )
    rows = [_described(table.rows(slice(each.row, each.row + 1)), each.row, layout) for each in diagnosis.suspects]
    title = f"The model on {evaluation.rows:,} rows of {table.source.rpartition('/')[2]}"
    text = page(
        title,
        model,
        certificate=certificate,
        losses=evaluation.losses,
        constant=evaluation.constant_losses,
        loss_notes=evaluation.loss_notes,
        answered=None if evaluation.review is None else evaluation.review["answered"],
        retests=evaluation.retests,
        diagnosis=diagnosis,
        rows=rows,
        warned=warned,
    )
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def _described(row: Table, number: int, layout: Layout) -> tuple[str, str]:
    names = [found for name in (*layout.ids, *layout.features) if (found := row.find(name)) and found not in row.sparse]
    names = sorted(names[:50], key=lambda name: name in row.block_positions)[:_SHOWN_COLUMNS]
    cells = (f"{name}: {(as_text(row.column(name))[0] or '')[:_SHOWN_CHARACTERS]}" for name in names)
    return f"held-out row {number + 1}" if row.lines is None else f"line {row.lines[0]}", " · ".join(cells)
