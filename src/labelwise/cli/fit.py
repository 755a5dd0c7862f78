"""`labelwise fit`."""

import glob
import os
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelwise.cli import options as o
from labelwise.cli.advising import AdvisingCommand
from labelwise.cli.interval_view import intervals_json, show_intervals
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import heading, running, say, show_json, show_table
from labelwise.cli.views import (
    EMPTY_HINT,
    column_kinds,
    evaluation_json,
    price_json,
    promises_json,
    show_evaluation,
    show_promises,
    show_reading,
    show_saved,
)
from labelwise.errors import counted, quoted, warn
from labelwise.runtime.figures import figure
from labelwise.runtime.files import output_name

if TYPE_CHECKING:
    from labelwise.models.contract import Model
    from labelwise.models.estimator import TableEstimator
    from labelwise.workflow.main_job import JobResult

_SHOWN_LABELS = 6
_NO_CERTIFICATE = "No certificate: --holdout 0 left no rows to certify on."
_LOSS_HELP = (
    "f1, hamming, subset, jaccard, micro_f1, macro_f1, f2, costs:MISS,FALSE_ALARM or hierarchical_f1 for labels; "
    "precision@K, recall@K or ndcg@K for rankings of them; "
    "rmse, mae, quantile:Q, l1, l2, l1.5 or linf for targets; or FILE.py:FUNCTION."
)


def fit(
    data: o.Data,
    reading: Reading,
    loss: Annotated[str | None, typer.Option(help=_LOSS_HELP, metavar="NAME", show_default="f1, or l2")] = None,
    weight: o.Weight = None,
    effort: o.Effort = "balanced",
    embed: o.Embed = None,
    descriptions: Annotated[
        str | None, typer.Option(help="A table of the labels' texts, with the columns id and name.", metavar="FILE")
    ] = None,
    hierarchy: Annotated[
        str | None, typer.Option(help="A table with the columns parent and child, or Mulan's XML.", metavar="FILE")
    ] = None,
    with_ancestors: Annotated[
        bool, typer.Option("--with-ancestors", help="Add each label's ancestors, to the rows and to the answers.")
    ] = False,
    out: Annotated[str | None, typer.Option(help="Save the model here.", metavar="MODEL")] = None,
    max_size: Annotated[
        float | None, typer.Option(help="Prune the model to fit this size, and say what that cost.", metavar="MB")
    ] = None,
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
    guarantee: o.Guarantee = None,
    max_loss: o.MaxLoss = None,
    from_table: o.FromTable = False,
    report: o.Report = None,
    min_support: o.MinSupport = 0,
    vote: Annotated[
        str | None,
        typer.Option(
            help="Wrap the model in a vote: bagging (if no name follows), hanneke or three.", metavar="[SPLIT]"
        ),
    ] = None,
    voters: Annotated[int, typer.Option(help="The most voters, each a whole model.", min=1, metavar="N")] = 15,
    scheduler: o.Scheduler = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = -1,
    json: o.Json = False,
) -> None:
    """Train a model for your loss, and certify it on rows that it has not seen."""
    with running(binary={"--out": out}, text={"--report": report}, json=json) as warned:
        from labelwise.workflow.main_job import Job, run
        from labelwise.workflow.promising import Request

        job = Job(
            data=data,
            roles=reading.roles(group=group, time=time, weight=weight),
            options=reading.options(),
            loss=o.loss_option(loss, outputs=[out, report]),
            effort=effort,
            embed=embed,
            descriptions=descriptions,
            hierarchy=hierarchy,
            with_ancestors=with_ancestors,
            max_size=max_size,
            out=out,
            test=test or None,
            holdout=holdout,
            delta=delta,
            refit=refit,
            request=Request(demands=tuple(guarantee or ()), max_loss=max_loss, from_table=from_table),
            report=report,
            min_support=min_support,
            vote=vote,
            voters=voters,
            scheduler=scheduler,
            seed=seed,
            jobs=jobs,
        )
        result = run(job, warned)
        if json:
            show_json(_as_json(result, out), warned)
        else:
            _show(result, out, report)


def _as_json(result: "JobResult", out: str | None) -> dict[str, Any]:
    model = result.outcome.model
    evaluation = result.outcome.evaluation
    if evaluation is None:
        warn(_NO_CERTIFICATE)
    return {
        "rows": result.n_rows,
        "training_rows": result.outcome.training_rows,
        "labels": model.label_names_,
        "commonest_labels": dict(result.label_counts.most_common(_SHOWN_LABELS)),
        **evaluation_json(evaluation),
        **promises_json(model, evaluation),
        **intervals_json(model, result.outcome.coverage),
        **price_json(result.outcome.price),
        "columns": column_kinds(result.table, result.layout, model.schema_.columns),
        "candidates": list(map(asdict, model.candidates_)),
        "notes": model.notes_,
        "model": out,
    }


def _show(result: "JobResult", out: str | None, report: str | None) -> None:
    layout = result.layout
    model = result.outcome.model
    evaluation = result.outcome.evaluation
    show_reading(result.table, layout, model.schema_.columns, result.n_rows)
    _show_commonest_labels(result)
    _show_vocabulary(model)
    if result.n_unlabelled:
        say(f"  {counted(result.n_unlabelled, 'row')} with no label. {EMPTY_HINT}")
    _show_training(result)
    if evaluation is None:
        heading(_NO_CERTIFICATE)
    else:
        show_evaluation(evaluation, f"Loss on {counted(evaluation.rows, 'held-out row')}")
    show_promises(model, evaluation)
    show_intervals(model, result.outcome.coverage, "held-out row")
    say()
    if result.outcome.price is not None:
        say(result.outcome.price.sentence())
    show_saved(out)
    if report is not None:
        say(f"Wrote the report to {output_name(report)}")


def _show_commonest_labels(result: "JobResult") -> None:
    """Labels that were misread are easiest to see by their names."""
    if result.label_counts:
        commonest = result.label_counts.most_common(_SHOWN_LABELS)
        texts = result.outcome.model._descriptions

        def shown(name: str) -> str:
            return quoted(name, 40) + (f" {quoted(texts[name], 40)}" if name in texts else "")

        say("  Commonest labels: " + ", ".join(f"{shown(name)} ({count:,})" for name, count in commonest))


def _show_vocabulary(model: "Model") -> None:
    if descriptions := model._descriptions:
        say(f"  Descriptions: for {len(descriptions):,} of the model's {counted(len(model.label_names_), 'label')}")
    if model._ancestry is not None:
        nodes = counted(len(model._ancestry.hierarchy.names), "node")
        use = (
            "rows and answers are given their labels' ancestors" if model._adds_ancestors else "no ancestors are added"
        )
        say(f"  Hierarchy: {nodes}; {use}")


def _show_training(result: "JobResult") -> None:
    from labelwise.report.advice import ONLY_LINEAR, search_of

    model = result.outcome.model
    noun = {"targets": "target", "classes": "class"}.get(result.layout.form, "label")
    trained = f"Trained on {counted(result.outcome.training_rows, 'row')} and {counted(len(model.label_names_), noun)}"
    vote = result.outcome.vote
    if vote is not None:
        split = "disjoint shards" if vote.split_ is None else vote.split
        heading(f"{trained}: a vote of {counted(len(vote.estimators_), 'model')}, by {split}")
    else:
        heading(f"{trained}; tried {counted(len(model.candidates_), 'candidate')}")
        _show_candidates(model)
    if search_of(model).is_only_linear:
        say(f"  {ONLY_LINEAR}")


def _show_candidates(model: "TableEstimator") -> None:
    """A line for each scorer with its best rule: the chosen one first, and then by their loss."""
    lines: dict[str, list[str]] = {}
    for candidate in sorted(model.candidates_, key=lambda candidate: (not candidate.chosen, candidate.loss)):
        mark = "chosen" if candidate.chosen else ""
        lines.setdefault(candidate.scorer, [mark, candidate.scorer, candidate.rule, figure(candidate.loss)])
    show_table(["", "scorer", "decision rule", f"out-of-fold {model.loss_.name} loss"], lines.values(), numeric=(3,))
    is_best_chosen = min(model.candidates_, key=lambda candidate: (candidate.loss, not candidate.chosen)).chosen
    if not is_best_chosen and not any(name.endswith("max_size") and size for name, size in model.get_params().items()):
        say("  A lower loss is chosen only if it is lower by more than the folds' noise.")
    for note in model.notes_:
        say(f"  {note}")


class FitCommand(AdvisingCommand):
    """Typer has no option whose value may be left out, so a bare --vote is given its default here."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--vote" in args:
            after = args.index("--vote") + 1
            if after == len(args) or _is_another_argument(args[after]):
                args = [*args[:after], "bagging", *args[after:]]
        return super().parse_args(ctx, args)


def _is_another_argument(word: str) -> bool:
    """Whether the word after --vote is an option or the data. If not, it is a split's name, perhaps misspelt."""
    from labelwise.models.voting.splits import SPLITS

    return word not in SPLITS and (word.startswith("-") or os.path.exists(word) or glob.has_magic(word))
