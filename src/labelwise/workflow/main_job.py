"""`labelwise.fit` and the command of that name: from a file to a certified model, its file and its report."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any

from labelwise.errors import InputError, check_type, recording_warnings
from labelwise.losses.names import LossLike
from labelwise.runtime import progress
from labelwise.runtime.cluster import connected
from labelwise.runtime.files import PathLike, check_writable, is_path
from labelwise.runtime.parts import Parts, Pieces, Whole
from labelwise.runtime.seeds import as_seed
from labelwise.store.archive import save
from labelwise.tables.dataset import reading_of
from labelwise.tables.formats.detect import Data, is_frame, read_table
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.layout import Layout, Roles, find_layout
from labelwise.tables.table import Table
from labelwise.workflow.file_patterns import files_behind, is_pattern, open_tables, read_parts
from labelwise.workflow.fitting import FitOptions, Outcome, default_estimator, fit_and_certify, layout_of, voted
from labelwise.workflow.later_files import options_like
from labelwise.workflow.partitioned import fit_parts
from labelwise.workflow.promising import Request
from labelwise.workflow.reporting import write_report
from labelwise.workflow.splitting import has_rows_for_a_curve
from labelwise.workflow.vocabulary import GivenVocabulary


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that the user asked for. A field with no description is the argument of `fit` that has its name."""

    data: Data
    """The training rows."""
    roles: Roles
    """Which columns are the outputs, the features, the groups and so on."""
    options: ReadOptions
    """How the file is written: its format, encoding and so on."""
    loss: LossLike | None
    effort: str
    embed: str | None
    out: PathLike | None
    test: Data | None
    holdout: float | None
    delta: float
    refit: bool
    request: Request
    """The levels to guarantee."""
    report: PathLike | None
    min_support: int
    vote: str | None
    voters: int
    scheduler: str | None
    seed: int
    jobs: int
    descriptions: Data | Mapping[Any, str] | None = None
    hierarchy: Data | Collection[tuple[Any, Any]] | None = None
    with_ancestors: bool = False
    max_size: float | None = None

    def __post_init__(self) -> None:
        for argument in ("out", "report", "embed"):
            check_type(argument, getattr(self, argument), str | os.PathLike | None, "a path")
        for argument, share in (("holdout", self.holdout), ("max_loss", self.request.max_loss)):
            check_type(argument, share, Real | None, "a number between 0 and 1")
        check_type("from_table", self.request.from_table, bool, "True or False")
        check_type("with_ancestors", self.with_ancestors, bool, "True or False")
        if self.request.from_table and not self.request.stages:
            raise InputError("--from-table says where a level came from. Give one with --guarantee or --max-loss.")
        for argument in ("min_support", "voters"):
            check_type(argument, getattr(self, argument), Integral, "a whole number")
        check_type("scheduler", self.scheduler, str | None, "its address")
        if self.test is not None and self.holdout:
            raise InputError("--test and --holdout both say which rows certify. Give one of them.")
        nothing_held_out = self.holdout == 0 and self.test is None
        if self.report is not None and (self.refit or nothing_held_out or self.is_partitioned):
            raise InputError("--report needs held-out rows on this machine: no --refit, --holdout 0 or glob of parts.")

    @property
    def is_partitioned(self) -> bool:
        return self.scheduler is not None and is_path(self.data) and is_pattern(os.fspath(self.data))


@dataclass(frozen=True)
class JobResult:
    """The trained model with its evaluation, and what was read to train it."""

    outcome: Outcome
    table: Table
    """The rows as read; of many files, the start of the first."""
    layout: Layout
    n_rows: int
    n_unlabelled: int
    """The number of rows whose list of labels is empty."""
    label_counts: Counter[str]
    """How many rows have each label. Empty for targets."""


def fit(
    path: Data,
    *,
    loss: LossLike | None = None,
    effort: str = "balanced",
    embed: str | None = None,
    descriptions: Data | Mapping[Any, str] | None = None,
    hierarchy: Data | Collection[tuple[Any, Any]] | None = None,
    with_ancestors: bool = False,
    max_size: float | None = None,
    out: PathLike | None = None,
    test: Data | None = None,
    holdout: float | None = None,
    delta: float = 0.05,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    refit: bool = False,
    guarantee: str | Sequence[str] | None = None,
    max_loss: float | None = None,
    from_table: bool = False,
    report: PathLike | None = None,
    min_support: int = 0,
    vote: str | None = None,
    voters: int = 15,
    scheduler: str | None = None,
    seed: int = 0,
    jobs: int = -1,
    **reading: Any,
) -> Any:
    """Read the rows, train a model for your loss, and certify it on rows that it has not seen.

    This is the command `labelwise fit` as one call, and gives the very model that the command saves.

    Parameters
    ----------
    path
        A path, an open file or a frame. With `scheduler`, it may be a glob of files.
    loss
        A name, an object of `labelwise.losses`, or a function. By default f1, or l2 for targets.
    effort, embed, with_ancestors, max_size
        As for `MultilabelClassifier`.
    descriptions
        A text for each label: a file or a frame with the columns `id` and `name` (or `description`), or a dictionary.
    hierarchy
        A file or a frame with the columns `parent` and `child`, Mulan's XML, or a list of (parent, child). By default,
        the one that an ARFF file of Mulan or Clus declares.
    out, report
        Where to write the model, and the page on what holds it back.
    test, holdout
        The rows that certify: another file or frame, or this share of the rows (by default 0.2; 0 for none).
    delta
        The chance that a bound may be wrong.
    group
        A column whose groups each stay on one side of the split.
    time
        A column by which the latest rows are held out. There is then no bound.
    weight
        A column that says how much each row counts.
    refit
        Train once more on all rows. That model has no certificate.
    guarantee, max_loss, from_table
        As for `labelwise.guarantee`, where the first is `demand`. The rows that test them are set aside here.
    min_support
        Leave out the labels that fewer training rows have.
    vote, voters
        Wrap the model in a vote ("bagging", "hanneke" or "three") of at most so many voters.
    scheduler
        The address of a Dask scheduler.
    seed, jobs
        The seed of the split and the folds; and the number of threads, or -1 for one per core.
    **reading
        `labels`, `targets` or `classes`, and any other keyword of `labelwise.read`.

    Returns
    -------
    The fitted model. Its `certificate_` is None if no rows were held out, or after `refit`.

    Examples
    --------
    >>> import polars as pl
    >>> import labelwise as lw
    >>> rows = pl.DataFrame({"size": range(200), "tags": ["small"] * 100 + ["large"] * 100})
    >>> model = lw.fit(rows, labels="tags", features="size", effort="fast")
    >>> model.predict_labels(pl.DataFrame({"size": [190]})), model.certificate_.upper < 0.2
    ([['large']], True)
    """
    check_type("guarantee", guarantee, str | Sequence | None, 'a demand such as "recall>=0.9", or a list of them')
    roles, options = reading_of(reading)
    demands = (guarantee,) if isinstance(guarantee, str) else tuple(guarantee or ())
    job = Job(
        data=path,
        roles=replace(roles, group=group, time=time, weight=weight),
        options=options,
        loss=loss,
        effort=effort,
        embed=embed,
        descriptions=descriptions,
        hierarchy=hierarchy,
        with_ancestors=with_ancestors,
        max_size=max_size,
        out=out,
        test=test,
        holdout=holdout,
        delta=delta,
        refit=refit,
        request=Request(demands=demands, max_loss=max_loss, from_table=from_table),
        report=report,
        min_support=min_support,
        vote=vote,
        voters=voters,
        scheduler=scheduler,
        seed=as_seed(seed),
        jobs=jobs,
    )
    with recording_warnings() as warned:
        return run(job, warned).outcome.model


def run(job: Job, warned: list[str]) -> JobResult:
    """Train, certify, save and report. `warned` gains the warnings as they are given, for the report."""
    check_writable([job.out, job.report], files_behind(job.data, job.test, job.embed, job.descriptions, job.hierarchy))
    with connected(job.scheduler):
        result = _read_fit_and_certify(job)
    outcome = result.outcome
    if job.out is not None:
        save(outcome.model, job.out)
    if job.report is not None and outcome.held_out is not None and outcome.evaluation is not None:
        write_report(
            job.report,
            outcome.model,
            outcome.held_out,
            layout_of(outcome.model),
            outcome.evaluation,
            warned,
            price=outcome.price,
            enough_for_a_curve=has_rows_for_a_curve(result.table, result.layout, job.seed),
        )
    return result


def _read_fit_and_certify(job: Job) -> JobResult:
    settings = FitOptions(
        holdout=FitOptions.holdout if job.holdout is None else job.holdout,
        delta=job.delta,
        seed=job.seed,
        min_support=job.min_support,
        refit=job.refit,
        request=job.request,
    )

    options = job.options.looking_for(job.roles.first_outputs)
    given = GivenVocabulary.read(job.descriptions, job.hierarchy, job.with_ancestors, options.limits)
    tables, table = _opened(job, partial(_training_table, job.roles, options))
    layout = find_layout(table, job.roles)
    single = default_estimator(
        job.loss,
        for_targets=layout.form == "targets",
        effort=job.effort,
        embed=job.embed,
        n_jobs=job.jobs,
        seed=job.seed,
    )
    if job.max_size is not None:
        if job.vote is not None:
            raise InputError("--max-size prunes one model, and does not go with --vote. Leave one of the two out.")
        single.set_params(max_size=job.max_size)
    estimator = single if job.vote is None else voted(single, job.vote, job.voters)
    read_test = partial(_test_table, options, layout)
    test = None
    if not isinstance(tables, Parts):
        test = None if job.test is None else read_test(job.test)
        layout = layout.sized_for([table] if test is None else [table, test])
    n_rows, n_unlabelled, counts = zip(*tables.each(partial(_counts, layout)), strict=True)
    labels = list(dict.fromkeys(name for by_label in counts for name in by_label))
    settings = replace(settings, vocabulary=given.checked(estimator, labels, table, layout))
    if isinstance(tables, Parts):
        check_type("test", job.test, str | os.PathLike | None, "a path or a glob, as the workers read it")
        test_parts = None if job.test is None else read_parts(os.fspath(job.test), read_test)
        outcome = fit_parts(estimator, tables, test_parts, layout, settings)
    else:
        outcome = fit_and_certify(estimator, layout.labelled_rows(table), test, layout, settings)
    return JobResult(outcome, table, layout, sum(n_rows), sum(n_unlabelled), label_counts=sum(counts, Counter()))


def _counts(layout: Layout, table: Table) -> tuple[int, int, Counter[str]]:
    """The number of rows, of those whose list of labels is empty, and of those that have each label."""
    if layout.form in ("targets", "none"):
        return len(table), 0, Counter()
    labels = layout.labels(layout.labelled_rows(table))
    by_label = Counter(dict(zip(labels.names, labels.support.tolist(), strict=True)))
    return len(table), labels.n_empty if layout.form == "list" else 0, by_label


def _opened(job: Job, read: Callable[[Data], Table]) -> tuple[Pieces[Table], Table]:
    """The rows, and a table in which to find the columns' roles."""
    if is_path(job.data):
        progress.step(f"Reading {job.data}")
        return open_tables(os.fspath(job.data), read, on_cluster=job.scheduler is not None)
    table = read(job.data)
    return Whole(table), table


def _training_table(roles: Roles, options: ReadOptions, data: Data) -> Table:
    return roles.prepared(read_table(data, options))


def _test_table(options: ReadOptions, layout: Layout, data: Data) -> Table:
    if is_frame(data):  # What was said of the training file does not apply to it.
        return read_table(data, options.for_a_frame())
    return read_table(data, options_like(layout, options))
