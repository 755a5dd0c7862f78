"""`labelwise evaluate`."""

from dataclasses import asdict
from typing import Annotated

import typer

from labelwise.cli import options as o
from labelwise.cli.interval_view import intervals_json, show_intervals
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import on_cluster, running, say, show_json
from labelwise.cli.views import evaluation_json, promises_json, show_evaluation, show_promises
from labelwise.errors import counted


def evaluate(
    model: o.Model,
    data: o.Data,
    reading: Reading,
    loss: Annotated[str | None, typer.Option(help="Certify this loss, not the model's own.", metavar="NAME")] = None,
    delta: o.Delta = 0.05,
    group: o.Group = None,
    weight: o.WeightAgain = None,
    max_weight: o.MaxWeight = None,
    fail_if_refuted: Annotated[
        bool,
        typer.Option(
            "--fail-if-refuted", help="Exit with 1 if these rows refute a promise.", rich_help_panel=o.CERTIFYING
        ),
    ] = False,
    report: o.Report = None,
    scheduler: o.Scheduler = None,
    trust: o.Trust = "",
    embed: o.EmbedAgain = None,
    json: o.Json = False,
) -> None:
    """Certify a saved model on new labelled rows, and test its promises again."""
    with running(text={"--report": report}, json=json) as warned, on_cluster(scheduler):
        from labelwise.workflow.saved_models import SavedJob, evaluate_saved

        job = SavedJob(
            model_path=model,
            trusted=trust.split(","),
            embed=embed,
            loss=o.loss_option(loss, outputs=[report]),
            data=data,
            options=reading.options(),
            roles=reading.roles(group=group, weight=weight),
            on_cluster=scheduler is not None,
            max_weight=max_weight,
        )
        loaded, evaluation, coverage = evaluate_saved(job, delta, report, warned)
        if json:
            fields = {"rows": evaluation.rows, **evaluation_json(evaluation), **promises_json(loaded, evaluation)}
            fields["per_target" if loaded._gives_values else "per_label"] = list(map(asdict, evaluation.per_output))
            show_json(fields | intervals_json(loaded, coverage), warned)
        else:
            say(f"Evaluated {model} on {data}", "bold")
            show_evaluation(evaluation, f"Loss on {counted(evaluation.rows, 'row')}")
            show_promises(loaded, evaluation)
            show_intervals(loaded, coverage)
    if fail_if_refuted and any(retest.refuted for retest in evaluation.retests):
        raise typer.Exit(1)
