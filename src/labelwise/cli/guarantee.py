"""`labelwise guarantee`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from labelwise.cli import options as o
from labelwise.cli.interval_view import intervals_json, show_intervals
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import running, say, show_json, show_table
from labelwise.cli.views import price_json, promises_json, show_command, show_promises, show_saved
from labelwise.errors import counted

if TYPE_CHECKING:
    from labelwise.report.levels import Levels
    from labelwise.workflow.guaranteeing import Guaranteed

_NO_CERTIFICATE = "The new model has no certificate, as these rows chose its rule. Evaluate it on others to get one."


def guarantee(
    model: o.Model,
    data: o.Data,
    reading: Reading,
    guarantee: o.Guarantee = None,
    max_loss: o.MaxLoss = None,
    from_table: o.FromTable = False,
    out: Annotated[str | None, typer.Option(help="Save the guaranteed model here.", metavar="MODEL")] = None,
    holdout: Annotated[
        float | None,
        typer.Option(
            help="DATA trained the model: use only the share that fit held out, by its --seed.",
            rich_help_panel=o.CERTIFYING,
        ),
    ] = None,
    delta: o.Delta = 0.05,
    group: o.Group = None,
    seed: o.Seed = 0,
    loss: o.LossAgain = None,
    trust: o.Trust = "",
    embed: o.EmbedAgain = None,
    json: o.Json = False,
) -> None:
    """Give a saved model a guarantee, on rows that it has not seen. With no demand, show the levels they support."""
    with running(binary={"--out": out}, json=json) as warned:
        from labelwise.report.levels import Levels
        from labelwise.workflow.guaranteeing import GuaranteeJob, guarantee_saved
        from labelwise.workflow.promising import Request
        from labelwise.workflow.saved_models import SavedJob

        saved = SavedJob(
            model_path=model,
            trusted=trust.split(","),
            embed=embed,
            loss=o.loss_option(loss, outputs=[out]),
            data=data,
            options=reading.options(),
            roles=reading.roles(group=group),
            on_cluster=False,
        )
        request = Request(demands=tuple(guarantee or ()), max_loss=max_loss, from_table=from_table)
        job = GuaranteeJob(saved=saved, request=request, delta=delta, holdout=holdout, seed=seed, out=out)
        result = guarantee_saved(job)
        if isinstance(result, Levels) and json:
            offers = list(map(asdict, result.offers))
            fields = {"rows": result.rows, "loss": result.loss, "delta": delta, "levels": offers}
            show_json(fields | {"notes": result.notes()}, warned)
        elif isinstance(result, Levels):
            _show_levels(result)
        elif json:
            promises = promises_json(result.model, None) | intervals_json(result.model, None)
            show_json({"rows": result.rows, **promises, **price_json(result.price), "model": out}, warned)
        else:
            say(f"Tested {model} on {counted(result.rows, 'row')} of {data}", "bold")
            _show_guaranteed(result, out)


def _show_levels(levels: "Levels") -> None:
    say(levels.title, "bold")
    if levels.offers:
        show_table(levels.headings, map(levels.cells, levels.offers), numeric=(1, 2))
        say()
    for note in levels.notes():
        say(note)
    if levels.offers and (command := levels.offers[0].command):
        say()
        say("To take the first line, run:")
        show_command(command)


def _show_guaranteed(result: "Guaranteed", out: str | None) -> None:
    show_promises(result.model, None)
    show_intervals(result.model, None)
    say()
    if result.price is not None:
        say(result.price.sentence())
    if not result.model._gives_values:  # Intervals leave the predictions, and so their certificate, as they were.
        say(_NO_CERTIFICATE)
    show_saved(out)
