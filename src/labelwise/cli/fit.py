"""`labelwise fit`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from labelwise.cli import options as o
from labelwise.cli.terminal import heading, running, say, show_json, show_table
from labelwise.cli.views import column_kinds, evaluation_json, show_evaluation, show_reading
from labelwise.errors import InputError, counted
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
    labels: o.Labels = None,
    targets: o.Targets = None,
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
    min_support: Annotated[
        int, typer.Option(help="Set aside labels with fewer training rows.", min=0, metavar="N")
    ] = 0,
    seed: o.Seed = 0,
    jobs: Annotated[int, typer.Option(help="Threads; -1 for one per core.", metavar="N")] = -1,
    features: o.Features = None,
    ignore: o.Ignore = None,
    id_columns: o.Id = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    header: o.Header = None,
    kind: o.Kind = None,
    label_separator: o.LabelSeparator = None,
    keep_case: o.KeepCase = False,
    json: o.Json = False,
) -> None:
    """Train a model for your loss, and certify it on rows that it has not seen."""
    with running():
        if out is not None:
            check_writable(out, [data, test])
        if test is not None and holdout:
            raise InputError("--test and --holdout both say which rows certify. Give one of them.")
        progress.step(f"Reading {data}")
        from labelwise.auto.classifier import MultilabelClassifier
        from labelwise.auto.regressor import MultitargetRegressor
        from labelwise.losses.names import as_loss
        from labelwise.store.archive import save
        from labelwise.tables.dataset import with_kinds
        from labelwise.tables.formats.detect import read_table
        from labelwise.tables.formats.options import ReadOptions
        from labelwise.tables.layout import Roles, find_layout
        from labelwise.workflow.fitting import Protocol, fit_and_certify
        from labelwise.workflow.later_files import options_like

        make, usual = (MultilabelClassifier, "f1") if targets is None else (MultitargetRegressor, "l2")
        estimator = make(
            as_loss(o.stated_loss(loss or usual)), effort=effort, embed=embed, n_jobs=jobs, random_state=seed
        )
        reading = ReadOptions(encoding, separator, header)
        table = with_kinds(read_table(data, reading), o.stated_kinds(kind))
        layout = find_layout(
            table, Roles(labels, features, ignore, id_columns, group, time, label_separator, keep_case, targets)
        )
        test_table = None if test is None else read_table(test, options_like(layout, reading))
        protocol = Protocol(0.2 if holdout is None else holdout, delta, seed, min_support, refit)
        outcome = fit_and_certify(estimator, table, test_table, layout, protocol)
        model = outcome.model
        if out is not None:
            save(model, out)

        kinds = column_kinds(table, layout, model.schema_.columns)
        if json:
            if outcome.evaluation is None:
                progress.notice("No certificate: --holdout 0 left no rows to certify on.")
            summary = {"rows": len(table), "training_rows": outcome.training_rows, "labels": model.label_names_}
            tried = {
                "columns": kinds,
                "candidates": [asdict(each) for each in model.candidates_],
                "notes": model.notes_,
                "model": out,
            }
            show_json(summary | evaluation_json(outcome.evaluation) | tried)
        else:
            show_reading(table, layout, kinds)
            _show_outcome(outcome, out)


def _show_outcome(outcome: "Outcome", out: str | None) -> None:
    model, evaluation = outcome.model, outcome.evaluation
    tried = sorted(model.candidates_, key=lambda candidate: (not candidate.chosen, candidate.loss))
    best_of_each = {each.scorer: each for each in tried[::-1]}.values()
    rows, outputs = (
        counted(outcome.training_rows, "row"),
        counted(len(model.label_names_), "target" if model.layout_.form == "targets" else "label"),
    )
    heading(f"Trained on {rows} and {outputs}; tried {counted(len(tried), 'candidate')}")
    shown = [
        ["chosen" * each.chosen, each.scorer, each.rule, f"{each.loss:.4f}"] for each in tried if each in best_of_each
    ]
    show_table(["", "scorer", "decision rule", f"out-of-fold {model.loss_.name} loss"], shown, numeric=(3,))
    for note in model.notes_:
        say(f"  {note}")
    if evaluation is None:
        heading("No certificate: --holdout 0 left no rows to certify on.")
    else:
        show_evaluation(evaluation, f"Loss on {counted(evaluation.rows, 'held-out row')}")
    say()
    say("The model was not saved; add --out MODEL to keep it." if out is None else f"Saved the model to {out}")
