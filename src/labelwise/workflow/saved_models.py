"""The commands that work on a saved model and a file of labelled rows."""

from dataclasses import dataclass, replace
from functools import partial

from labelwise.assess.guarantees.coverage import Coverage
from labelwise.errors import InputError
from labelwise.losses.names import as_loss
from labelwise.models.certificate import check_delta
from labelwise.models.contract import Model
from labelwise.online.bandit import BanditClassifier
from labelwise.store.archive import load
from labelwise.tables.formats.detect import read_table
from labelwise.tables.layout import Layout, no_labels_error
from labelwise.tables.table import Table
from labelwise.workflow.answering import FileJob
from labelwise.workflow.bandit_choices import BanditChoices
from labelwise.workflow.covering import with_coverage
from labelwise.workflow.evaluating import Evaluation, evaluate
from labelwise.workflow.file_patterns import is_pattern, open_tables
from labelwise.workflow.later_files import layout_for, options_like
from labelwise.workflow.promising import price_of_guarantee
from labelwise.workflow.reporting import write_report
from labelwise.workflow.weights import asks_for_no_weights, without_absent_weights


@dataclass(frozen=True, kw_only=True)
class SavedJob(FileJob):
    """A job on labelled rows. Its `loss` may also name a loss to certify."""

    max_weight: float | None = None
    """The level at which the rows' weights are cut off, if the user gave one."""

    def loaded(self) -> Model | BanditClassifier:
        function = self.loss if callable(self.loss) else None
        model: Model | BanditClassifier = load(self.model_path, loss=function, trusted=self.trusted, embed=self.embed)
        return model

    def judged(self) -> Model:
        """The model, in a form whose answers can be judged against the truth."""
        loaded = self.loaded()
        return BanditChoices(loaded) if isinstance(loaded, BanditClassifier) else loaded

    def labelled_layout(self, model: Model, table: Table) -> Layout:
        """How to read the features and the true outputs of these rows."""
        if asks_for_no_weights(self.roles.weight, table):
            layout = replace(layout_for(model, table, replace(self.roles, weight=None)), weight=None)
        else:
            layout = layout_for(model, table, self.roles)
        if not layout.outputs:
            raise no_labels_error(table)
        if self.roles.weight is None:
            layout = without_absent_weights(layout, table)
        if self.roles.group is None and layout.group is not None and table.find(layout.group) is None:
            return replace(layout, group=None)  # These rows then get a plain score.
        return layout


def evaluate_saved(
    job: SavedJob, delta: float, report: str | None, warned: list[str]
) -> tuple[Model, Evaluation, Coverage | None]:
    """Certify the model on the labelled rows. `warned` gains the warnings as they are given, for the report."""
    check_delta(delta)
    job.check_output(report)
    if report is not None and is_pattern(job.data):
        raise InputError("--report needs the rows on this machine. Give one of the parts.")
    model = job.judged()
    read = partial(read_table, options=options_like(model.layout_, job.options))
    tables, sample = open_tables(job.data, read, job.on_cluster)
    layout = job.labelled_layout(model, sample)
    loss = model.loss_ if job.loss is None else as_loss(job.loss)
    evaluation = evaluate(model, tables, layout, loss, delta, drawn_at_random=False, max_weight=job.max_weight)
    if report is not None:
        rows = layout.prepared(sample)
        price = price_of_guarantee(model, rows, layout)
        write_report(report, model, rows, layout, evaluation, warned, price=price)
    return model, *with_coverage(evaluation, model, tables, layout)
