"""The commands that work on a saved model: evaluate it on a file, or predict for one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from labelwise.assess.guarantees.coverage import Coverage
from labelwise.errors import InputError
from labelwise.losses.names import LossLike, as_loss
from labelwise.models.certificate import check_delta
from labelwise.models.contract import Model
from labelwise.online.bandit import BanditClassifier
from labelwise.runtime.files import check_writable
from labelwise.store.archive import load
from labelwise.tables.formats.detect import read_table
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.layout import Layout, Roles, no_labels_error
from labelwise.tables.table import Table
from labelwise.tables.writing import table_format
from labelwise.workflow.bandit_choices import BanditChoices
from labelwise.workflow.covering import with_coverage
from labelwise.workflow.evaluating import Evaluation, evaluate
from labelwise.workflow.later_files import layout_for, options_like
from labelwise.workflow.partitioned import files_behind, is_pattern, open_tables
from labelwise.workflow.predicting import Predictions, Wanted, predict_file, predict_files
from labelwise.workflow.promising import price_of_guarantee
from labelwise.workflow.reporting import write_report
from labelwise.workflow.weights import asks_for_no_weights, without_absent_weights


@dataclass(frozen=True, kw_only=True)
class SavedJob:
    """A model file, with what it takes to load it; and a file of rows, with how to read it."""

    model_path: str
    trusted: Sequence[str]
    embed: str | None
    loss: LossLike | None
    """A loss to certify, or the user's function that the model was trained for."""
    data: str
    options: ReadOptions
    roles: Roles
    on_cluster: bool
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

    def check_output(self, path: str | None) -> None:
        """Refuse a path that cannot be written, or that this job reads."""
        check_writable([path], files_behind(self.data, self.model_path, self.embed))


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


def predict_saved(job: SavedJob, wanted: Wanted, out: str | None) -> tuple[Model, Iterator[Predictions]]:
    """The model, and its answers for the rows, a chunk at a time. `out` is where the caller will write them."""
    job.check_output(out)
    if out is not None:
        table_format(out)
    if isinstance(job.loss, str):
        raise InputError(f"--loss is {job.loss!r}, but predict takes only the function that the model was trained for.")
    model = job.loaded()
    if isinstance(model, BanditClassifier):
        raise InputError("A bandit's checkpoint only chooses, and waits for the loss. Use stream --resume.")
    wanted.check(model)
    predict = predict_files if job.on_cluster and is_pattern(job.data) else predict_file
    return model, predict(model, job.data, job.options, job.roles, wanted)
