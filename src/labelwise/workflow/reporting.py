"""From a model and its held-out table to the HTML page."""

from collections.abc import Sequence

from labelwise.assess.diagnosis import diagnose
from labelwise.models.contract import Model
from labelwise.runtime import progress
from labelwise.runtime.files import PathLike, replacing
from labelwise.tables.cells import as_text
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table
from labelwise.workflow.evaluating import Evaluation, features
from labelwise.workflow.splitting import group_names

_SHOWN_COLUMNS = 6
_SHOWN_CHARACTERS = 200
_CONSIDERED_COLUMNS = 50


def write_report(
    path: PathLike, model: Model, table: Table, layout: Layout, evaluation: Evaluation, warned: Sequence[str]
) -> None:
    """`warned` has the command's warnings, and gains any that come while the page is made."""
    from labelwise.report.page import page  # Matplotlib takes a second to import.

    progress.step("Writing the report")
    table = layout.prepared(table)
    certificate = evaluation.certificate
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
        answered=None if evaluation.review is None else evaluation.review.answered,
        retests=evaluation.retests,
        diagnosis=diagnosis,
        rows=rows,
        warned=warned,
    )
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def _described(row: Table, number: int, layout: Layout) -> tuple[str, str]:
    """Where a table of one row stands in its file, and the start of its cells, with words before numbers."""
    present = filter(None, map(row.find, (*layout.ids, *layout.features)))
    names = [name for name in present if name not in row.sparse][:_CONSIDERED_COLUMNS]
    names = sorted(names, key=lambda name: name in row.block_positions)[:_SHOWN_COLUMNS]
    cells = (f"{name}: {(as_text(row.column(name))[0] or '')[:_SHOWN_CHARACTERS]}" for name in names)
    place = f"held-out row {number + 1}" if row.lines is None else f"line {row.lines[0]}"
    return place, " · ".join(cells)
