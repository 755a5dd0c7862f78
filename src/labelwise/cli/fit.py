"""`labelwise fit`."""

import glob
import os
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelwise.cli import options as o
from labelwise.cli.help import Command
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import heading, on_cluster, running, say, show_json, show_table
from labelwise.cli.views import (
    EMPTY_HINT,
    column_kinds,
    evaluation_json,
    promises_json,
    show_evaluation,
    show_promises,
    show_reading,
)
from labelwise.errors import InputError, counted, warn
from labelwise.runtime import progress
from labelwise.runtime.files import check_writable

if TYPE_CHECKING:
    from labelwise.workflow.fitting import Outcome

_LOSS_HELP = (
    "f1, hamming, subset, jaccard, micro_f1, macro_f1, f2 or costs:MISS,FALSE_ALARM for labels; "
    "l1, l2, l1.5 or linf for targets; or FILE.py:FUNCTION."
)


def fit(
    data: o.Data,
    reading: Reading,
    loss: Annotated[str | None, typer.Option(help=_LOSS_HELP, metavar="NAME", show_default="f1, or l2")] = None,
    effort: Annotated[str, typer.Option(help="fast, balanced or best.", metavar="LEVEL")] = "balanced",
    embed: Annotated[
        str | None, typer.Option(help="Also embed the texts with this model: a hub name or a folder.", metavar="MODEL")
    ] = None,
    out: Annotated[str | None, typer.Option(help="Save the model here.", metavar="MODEL")] = None,
    test: Annotated[
        str | None, typer.Option(help="Certify on this file.", metavar="FILE", rich_help_panel=o.CERTIFYING)
    ] = None,
    holdout: Annotated[
        float | None,
        typer.Option(
            help="The share of rows that certify; 0 for none.", show_default="0.2", rich_help_panel=o.CERTIFYING
        ),
    ] = None,
    delta: o.Delta = 0.05,
    group: o.Group = None,
    time: Annotated[
        str | None,
        typer.Option(
            help="Test on the latest rows by this column; no bound.", metavar="COLUMN", rich_help_panel=o.CERTIFYING
        ),
    ] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Train once more on all rows; uncertified.", rich_help_panel=o.CERTIFYING)
    ] = False,
    guarantee: Annotated[
        list[str] | None,
        typer.Option(
            help="Such as recall>=0.9 or precision(LABEL)>=0.8. May be repeated.",
            metavar="DEMAND",
            rich_help_panel=o.CERTIFYING,
        ),
    ] = None,
    max_loss: Annotated[
        float | None,
        typer.Option(
            help="Answer the rows that keep the loss under this; mark the rest for review.",
            rich_help_panel=o.CERTIFYING,
        ),
    ] = None,
    report: o.Report = None,
    min_support: Annotated[
        int, typer.Option(help="Set aside labels with fewer training rows.", min=0, metavar="N")
    ] = 0,
    vote: Annotated[
        str | None,
        typer.Option(
            help="Wrap the model in a vote: bagging (if no name follows), hanneke or three.", metavar="[SPLIT]"
        ),
    ] = None,
    voters: Annotated[int, typer.Option(help="The most voters, each a whole model.", min=1, metavar="N")] = 15,
    scheduler: o.Scheduler = None,
    seed: o.Seed = 0,
    jobs: Annotated[int, typer.Option(help="Threads; -1 for one per core.", metavar="N")] = -1,
    json: o.Json = False,
) -> None:
    """Train a model for your loss, and certify it on rows that it has not seen."""
    with running() as warned, on_cluster(scheduler):
        check_writable([out, report], o.files_read(data, test, embed, loss=loss))
        if report is not None and (refit or (holdout == 0 and test is None) or (scheduler and glob.has_magic(data))):
            raise InputError("--report needs held-out rows on this machine: no --refit, --holdout 0 or glob of parts.")
        if test is not None and holdout:
            raise InputError("--test and --holdout both say which rows certify. Give one of them.")
        progress.step(f"Reading {data}")
        from labelwise.runtime.parts import Parts
        from labelwise.store.archive import save
        from labelwise.tables.layout import find_layout
        from labelwise.workflow.fitting import Protocol, default_estimator, fit_and_certify
        from labelwise.workflow.later_files import options_like
        from labelwise.workflow.partitioned import fit_parts, open_tables, read_parts
        from labelwise.workflow.reporting import write_report

        settings = {"effort": effort, "embed": embed, "n_jobs": jobs, "random_state": seed}
        estimator = default_estimator(
            loss and o.stated_loss(loss), reading.targets is not None, vote, voters, **settings
        )
        roles = reading.roles(group=group, time=time)
        options = reading.options().looking_for(reading.labels or reading.targets or reading.classes)
        tables, table = open_tables(data, lambda path: roles.prepared(reading.table(path, options)), bool(scheduler))
        layout = find_layout(table, roles)
        read_later = partial(reading.table, options=options_like(layout, options))
        protocol = Protocol(
            0.2 if holdout is None else holdout, delta, seed, min_support, refit, tuple(guarantee or ()), max_loss
        )
        if isinstance(tables, Parts):
            outcome = fit_parts(estimator, tables, read_parts(test, read_later) if test else None, layout, protocol)
        else:
            outcome = fit_and_certify(estimator, table, read_later(test) if test else None, layout, protocol)
        model, n_rows = outcome.model, sum(tables.each(len))
        if out is not None:
            save(model, out)
        if report is not None and outcome.held_out is not None and outcome.evaluation is not None:
            write_report(report, model, outcome.held_out, model.layout_, outcome.evaluation, warned)

        kinds = column_kinds(table, layout, model.schema_.columns)
        if json:
            if outcome.evaluation is None:
                warn("No certificate: --holdout 0 left no rows to certify on.")
            summary = {"rows": n_rows, "training_rows": outcome.training_rows, "labels": model.label_names_}
            tried = {
                "columns": kinds,
                "candidates": list(map(asdict, getattr(model, "candidates_", []))),
                "notes": getattr(model, "notes_", []),
                "model": out,
            }
            show_json(
                summary | evaluation_json(outcome.evaluation) | promises_json(model, outcome.evaluation) | tried, warned
            )
        else:
            show_reading(table, layout, model.schema_.columns, n_rows)
            if layout.form == "list" and (empty := layout.labels(table).n_empty):
                say(f"  {counted(empty, 'row')} with no label. {EMPTY_HINT}")
            _show_outcome(outcome, out)
            if report is not None:
                say(f"Wrote the report to {report}")


def _show_outcome(outcome: "Outcome", out: str | None) -> None:
    model, evaluation = outcome.model, outcome.evaluation
    noun = {"targets": "target", "classes": "class"}.get(model.layout_.form, "label")
    trained = f"Trained on {counted(outcome.training_rows, 'row')} and {counted(len(model.label_names_), noun)}"
    if not hasattr(model, "candidates_"):
        vote = model
        while not hasattr(vote, "estimators_"):
            vote = vote.estimator
        split = "disjoint shards" if vote.split_ is None else vote.split
        heading(f"{trained}: a vote of {counted(len(vote.estimators_), 'model')}, by {split}")
    else:
        heading(f"{trained}; tried {counted(len(model.candidates_), 'candidate')}")
        _show_candidates(model)
    if evaluation is None:
        heading("No certificate: --holdout 0 left no rows to certify on.")
    else:
        show_evaluation(evaluation, f"Loss on {counted(evaluation.rows, 'held-out row')}")
    show_promises(model, evaluation)
    say()
    say("The model was not saved; add --out MODEL to keep it." if out is None else f"Saved the model to {out}")


def _show_candidates(model: Any) -> None:
    """Each scorer with its best rule."""
    tried = sorted(model.candidates_, key=lambda candidate: (not candidate.chosen, candidate.loss))
    best = {each.scorer: each for each in tried[::-1]}.values()
    shown = [["chosen" * each.chosen, each.scorer, each.rule, f"{each.loss:.4f}"] for each in tried if each in best]
    show_table(["", "scorer", "decision rule", f"out-of-fold {model.loss_.name} loss"], shown, numeric=(3,))
    for note in model.notes_:
        say(f"  {note}")


class FitCommand(Command):
    """Typer has no option whose value may be left out, so a bare --vote is given its default here."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--vote" in args:
            after = args.index("--vote") + 1
            if after == len(args) or args[after].startswith("-") or os.path.exists(args[after]):
                args = [*args[:after], "bagging", *args[after:]]
        return super().parse_args(ctx, args)
