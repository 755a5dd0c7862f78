"""From a model and its held-out table to the HTML page."""

from collections.abc import Sequence

from labelwise.assess.diagnosis import diagnose
from labelwise.errors import InputError
from labelwise.models.contract import Model
from labelwise.models.estimator import TableEstimator
from labelwise.report.levels import Levels, Price
from labelwise.runtime import progress
from labelwise.runtime.command_line import CommandLine
from labelwise.runtime.files import PathLike, replacing
from labelwise.runtime.parts import Whole
from labelwise.tables.cells import as_text
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table
from labelwise.workflow.covering import with_coverage
from labelwise.workflow.evaluating import Evaluation
from labelwise.workflow.later_files import features
from labelwise.workflow.next_commands import next_commands
from labelwise.workflow.promising import supported_levels
from labelwise.workflow.splitting import group_names

_SHOWN_COLUMNS = 6
_SHOWN_CHARACTERS = 200
_CONSIDERED_COLUMNS = 50


def write_report(
    path: PathLike,
    model: Model,
    table: Table,
    layout: Layout,
    evaluation: Evaluation,
    warned: Sequence[str],
    *,
    price: Price | None,
    enough_for_a_curve: bool = False,
) -> None:
    """`warned` has the command's warnings, and gains any that come while the page is made.

    `table` must have come from `layout.prepared`, and `price` is that of the model's guarantee on its rows.
    `enough_for_a_curve` says that the training file is at hand, with rows enough for a learning curve.
    """
    from labelwise.report.page import page  # Matplotlib takes a second to import.
    from labelwise.workflow.target_sections import target_sections

    progress.step("Writing the report")
    evaluation, coverage = with_coverage(evaluation, model, Whole(table), layout)
    certificate = evaluation.certificate
    outputs = layout.read_outputs(table, model.label_names_)
    diagnosis = diagnose(
        model, features(table, layout), outputs, delta=certificate.delta, groups=group_names(table, layout)
    )
    rows = [_described(table.rows(slice(each.row, each.row + 1)), each.row, layout) for each in diagnosis.suspects]
    title = f"The model on {evaluation.rows:,} rows of {table.source.rpartition('/')[2]}"
    commands = next_commands(model, enough_for_a_curve=enough_for_a_curve)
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
        levels=_levels(model, table, layout, certificate.delta, commands.guarantee),
        price=price,
        commands=commands,
        coverage=coverage,
        targets=target_sections(model, table, layout, diagnosis) if model._gives_values else (),
    )
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def _levels(model: Model, table: Table, layout: Layout, delta: float, command: CommandLine | None) -> Levels | None:
    """The levels that the rows support; None if the model can be given no guarantee on them."""
    if not isinstance(model, TableEstimator) or model._gives_values:
        return None
    try:
        levels = supported_levels(model, table, layout, delta, command)
    except InputError:
        return None
    return levels if levels.offers else None


def _described(row: Table, number: int, layout: Layout) -> tuple[str, str]:
    """Where a table of one row stands in its file, and the start of its cells, with words before numbers."""
    present = filter(None, map(row.find, (*layout.ids, *layout.features)))
    names = [name for name in present if name not in row.sparse][:_CONSIDERED_COLUMNS]
    names = sorted(names, key=lambda name: name in row.block_positions)[:_SHOWN_COLUMNS]
    cells = (f"{name}: {(as_text(row.column(name))[0] or '')[:_SHOWN_CHARACTERS]}" for name in names)
    place = f"held-out row {number + 1}" if row.lines is None else f"line {row.lines[0]}"
    return place, " · ".join(cells)
