"""`labelwise predict`."""

import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from labelwise.cli import options as o
from labelwise.cli.jobs import file_job
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import on_cluster, running, show_json
from labelwise.errors import counted
from labelwise.runtime import progress


def predict(
    model: o.Model,
    data: o.Data,
    reading: Reading,
    out: Annotated[
        str | None,
        typer.Option(
            help="Write here, as the name says: .csv, .tsv, .json, .jsonl, .parquet, .csv.gz.", metavar="FILE"
        ),
    ] = None,
    scores: Annotated[bool, typer.Option("--scores", help="Add each label's probability.")] = False,
    top: Annotated[int | None, typer.Option(help="Give each row's K likeliest labels.", min=1, metavar="K")] = None,
    ranked: Annotated[
        int | None,
        typer.Option(help="Give each of a row's K likeliest labels a line, with its probability.", min=1, metavar="K"),
    ] = None,
    quantiles: Annotated[
        str | None,
        typer.Option(help="Add these quantiles of each target. They are estimates, with no promise.", metavar="Q,Q"),
    ] = None,
    loss: o.LossAgain = None,
    scheduler: o.Scheduler = None,
    trust: o.Trust = "",
    embed: o.EmbedAgain = None,
    json: o.Json = False,
) -> None:
    """Predict for new rows: a table with one row for each row of DATA, in order; or K with --ranked."""
    if out is None and not json:
        out = "-"
    with running(text={"--out": out}, json=json) as warned, on_cluster(scheduler):
        from labelwise.workflow.predicting import Wanted, predict_saved, quantile_levels
        from labelwise.workflow.prediction_formats import JsonPredictions, as_columns, prediction_writer

        job = file_job(
            model, data, reading, loss=loss, trust=trust, embed=embed, out=out, on_cluster=scheduler is not None
        )
        wanted = Wanted(scores=scores, top=top, ranked=ranked, quantiles=quantile_levels(quantiles))
        loaded, chunks = predict_saved(job, wanted, out)
        as_json = JsonPredictions(loaded)
        n_rows = 0
        for_a_terminal = out == "-" and sys.stdout.isatty()
        with nullcontext() if out is None else prediction_writer(loaded, out, for_a_terminal=for_a_terminal) as write:
            for chunk in chunks:
                if write is not None:
                    write(as_columns(loaded, chunk))
                if json:
                    as_json.add(chunk)
                n_rows += len(chunk.answers)
        notes = wanted.notes(loaded)
        if json:
            show_json(as_json.fields | ({"notes": notes} if notes else {}), warned)
            return
        for note in notes:
            progress.notice(note)
        if out != "-":
            what = "the suggestions for " if ranked else ""
            progress.notice(f"Wrote {what}{counted(n_rows, 'row')} to {out}")
