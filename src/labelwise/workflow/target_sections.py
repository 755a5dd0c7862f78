"""From a regressor and its held-out table to the section that the page gives each target."""

from labelwise.assess.answers import TargetAnswers, answers_of
from labelwise.assess.findings import Diagnosis
from labelwise.errors import InputError, warn
from labelwise.models.contract import Model
from labelwise.report.target_plots import TargetRows, TargetSection, Times
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table
from labelwise.workflow.later_files import features
from labelwise.workflow.output_figures import output_tallies, target_figures
from labelwise.workflow.splitting import time_column

_DRAWN_TARGETS = 6


def target_sections(model: Model, table: Table, layout: Layout, diagnosis: Diagnosis) -> list[TargetSection]:
    """A section for each of the few targets that lose most."""
    answers = answers_of(model, features(table, layout), layout.read_outputs(table, model.label_names_))
    assert isinstance(answers, TargetAnswers)
    figures = target_figures(answers.names, [output_tallies(answers)])
    times = _times(table, layout)
    sections = []
    for record in diagnosis.worst_first()[:_DRAWN_TARGETS]:
        at = answers.names.index(record.label)
        rows = TargetRows.of(record.label, answers.truth[:, at], answers.chosen[:, at], times)
        sections.append(TargetSection(rows, mae=figures[at].mae, rmse=figures[at].rmse, bias=figures[at].bias))
    return sections


def _times(table: Table, layout: Layout) -> Times | None:
    """The rows' times, if the model was trained with --time and these rows have that column."""
    if layout.time is None or (name := table.find(layout.time)) is None:
        return None
    try:
        column = time_column(table, name)
        return Times(name, column.numbers(table), are_dates=column.kind == "date")
    except InputError as error:
        warn(f"The report cannot draw the error over time. {error}")
        return None
