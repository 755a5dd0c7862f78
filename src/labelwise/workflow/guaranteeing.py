"""`labelwise guarantee`: give a saved model a guarantee on a file's rows, or find the levels that they support."""

from contextlib import suppress
from dataclasses import dataclass

from labelwise.assess.guarantees.draws import SeenRowsError
from labelwise.errors import InputError, warn, warned
from labelwise.models.certificate import check_delta
from labelwise.models.contract import Model
from labelwise.models.estimator import TableEstimator
from labelwise.report.levels import Levels, Price
from labelwise.runtime.command_line import typed_command, unused_name
from labelwise.store.archive import save
from labelwise.tables.formats.detect import read_table
from labelwise.tables.layout import Layout, no_labels_error
from labelwise.tables.table import Table
from labelwise.workflow.covering import calibrated
from labelwise.workflow.fitting import FitOptions
from labelwise.workflow.later_files import layout_for, options_like
from labelwise.workflow.promising import Request, price_of_guarantee, promised, supported_levels
from labelwise.workflow.saved_models import SavedJob
from labelwise.workflow.splitting import split


@dataclass(frozen=True, kw_only=True)
class GuaranteeJob:
    """A field with no description is the option of the command that has its name."""

    saved: SavedJob
    """The model and the rows."""
    request: Request
    """What to guarantee; nothing, for the table of levels."""
    delta: float
    holdout: float | None
    seed: int
    out: str | None


@dataclass(frozen=True)
class Guaranteed:
    model: Model
    rows: int
    price: Price | None


def guarantee_saved(job: GuaranteeJob) -> Guaranteed | Levels:
    """The guaranteed model, which is saved if there is an `out`; or the levels, if nothing was demanded."""
    check_delta(job.delta)
    job.saved.check_output(job.out)
    model = _loaded(job.saved)
    _check_request(job.request, model)
    table = read_table(job.saved.data, options_like(model.layout_, job.saved.options))
    layout = layout_for(model, table, job.saved.roles)
    if not layout.outputs:
        raise no_labels_error(table)
    table = layout.prepared(table)
    rows = table if job.holdout is None else _held_out(table, layout, job.holdout, job.seed)
    try:
        return _guaranteed(job, model, rows, layout) if job.request.stages else _levels(job, model, rows, layout)
    except SeenRowsError as error:
        raise SeenRowsError(f"{error} {_way_to_new_rows(job, model, table, layout)}") from None


def _loaded(saved: SavedJob) -> Model:
    if isinstance(saved.loss, str):
        raise InputError(f"--loss is {saved.loss!r}, but guarantee takes only the function that trained the model.")
    model = saved.loaded()
    if not isinstance(model, TableEstimator):
        raise InputError("A stream learner does not know which rows it has seen. For a guarantee, train with fit.")
    return model


def _check_request(request: Request, model: Model) -> None:
    """Refuse a slip of the pen before the rows are read."""
    if model._gives_values:
        request.coverage_demands()
    else:
        request.check(model.loss_, model.label_names_)


def _held_out(table: Table, layout: Layout, share: float, seed: int) -> Table:
    """The rows that `fit` holds out of this table."""
    _, held_out = split(table, layout, share, seed)
    if held_out is None:
        raise InputError("--holdout 0 leaves no rows to test on. To use all the rows, leave it out.")
    return held_out


def _guaranteed(job: GuaranteeJob, model: Model, rows: Table, layout: Layout) -> Guaranteed:
    guaranteed = _tested(job, model, rows, layout)
    if job.out is not None:
        save(guaranteed, job.out)
    return Guaranteed(guaranteed, len(rows), price_of_guarantee(guaranteed, rows, layout))


def _tested(job: GuaranteeJob, model: Model, rows: Table, layout: Layout) -> Model:
    if model._gives_values:
        return calibrated(model, rows, layout, job.request.coverage_demands(), job.delta, set_aside_by_us=False)
    parts = [rows]
    if len(job.request.stages) > 1:
        first, second = split(rows, layout, 0.5, (job.seed + 1) % 2**32)
        assert second is not None
        parts = [first, second]
    return promised(model, parts, layout, job.request, job.delta)


def _levels(job: GuaranteeJob, model: Model, rows: Table, layout: Layout) -> Levels:
    if job.out is not None:
        warn(f"Nothing was written to {job.out}, as neither --guarantee nor --max-loss was given.")
    command = typed_command()
    if command is not None:
        command = command.changed(json=None, out=job.out or unused_name(job.saved.model_path, "guaranteed", ".lw"))
    return supported_levels(model, rows, layout, job.delta, command)


def _way_to_new_rows(job: GuaranteeJob, model: Model, table: Table, layout: Layout) -> str:
    """The command for the rows that `fit` holds out by default, if those are new to the model; or else a hint."""
    command = typed_command()
    if command is not None and job.holdout is None:
        with suppress(InputError):
            held_out = _held_out(table, layout, FitOptions.holdout, job.seed)
            if model._gives_values:
                warned(_tested, job, model, held_out, layout)
                return f"To calibrate on the rows held out by fit, run: {command.changed(holdout=FitOptions.holdout)}"
            supported_levels(model, held_out, layout, job.delta, None)
            for_levels = command.changed(guarantee=None, max_loss=None, from_table=None, holdout=FitOptions.holdout)
            return f"For the levels that the rows held out by fit support, run: {for_levels}"
    return "Give another file or, if fit held some of these rows out, its --holdout and --seed."
