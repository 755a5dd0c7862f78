"""`labelwise stream`."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated, Any

import typer

from labelwise.cli import options as o
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import heading, running, say, show_csv, show_json, show_table
from labelwise.errors import InputError, check_choice, confidence, counted
from labelwise.runtime import progress
from labelwise.runtime.files import Appender, check_writable, exclusively

_SAVING = "Checkpoints"
_CHUNK_ROWS = 1000


def stream(
    data: o.Data,
    reading: Reading,
    feedback: Annotated[
        str, typer.Option(help="full; or bandit, to learn from each loss alone.", metavar="KIND")
    ] = "full",
    loss: Annotated[
        str | None, typer.Option(help="As for fit, but not micro_f1 or macro_f1.", metavar="NAME", show_default="f1")
    ] = None,
    out: Annotated[
        str | None,
        typer.Option(help="Write each prediction here as it is made; - for standard output.", metavar="FILE"),
    ] = None,
    curve: Annotated[str | None, typer.Option(help="Draw the loss over time: PNG, SVG or PDF.", metavar="FILE")] = None,
    start: Annotated[str | None, typer.Option(help="Start from this model or checkpoint.", metavar="MODEL")] = None,
    label_names: Annotated[
        str | None, typer.Option(help="All the labels, for a bandit on standard input.", metavar="NAME,NAME")
    ] = None,
    skip_bad: Annotated[bool, typer.Option("--skip-bad", help="Skip and count malformed rows.")] = False,
    checkpoint: Annotated[
        str | None, typer.Option(help="Keep the state here.", metavar="FILE", rich_help_panel=_SAVING)
    ] = None,
    every: Annotated[
        int, typer.Option(help="Rows between checkpoints.", min=1, metavar="N", rich_help_panel=_SAVING)
    ] = 10_000,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the checkpoint, on the same stream.", rich_help_panel=_SAVING)
    ] = False,
    delta: o.Delta = 0.05,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Predict each row, then learn from it, in constant memory."""
    with running() as warned, ExitStack() as stack:
        from labelwise.models.certificate import check_delta
        from labelwise.store.archive import load
        from labelwise.workflow.stream_setup import begin, check_same_columns, first_table, scanned_names
        from labelwise.workflow.streaming import Run, check_fresh

        check_choice("--feedback", feedback, ("full", "bandit"))
        check_delta(delta)
        file = None if out == "-" else out
        if out == "-" and (json or checkpoint):
            raise InputError("--out - goes with neither --json nor --checkpoint: what is printed cannot be taken back.")
        check_writable([file, checkpoint, curve], o.files_read(data, start, loss=loss))
        stack.enter_context(exclusively([checkpoint, file]))
        if curve is not None:
            from labelwise.report.figures import picture_format

            picture_format(curve)
        given = None if loss is None else o.stated_loss(loss)
        function = given if callable(given) else None
        live = replace(
            reading.options().looking_for(reading.labels), live=True, chunk_rows=_CHUNK_ROWS, keep_gap_rows=True
        )

        def names(layout: Any) -> list[str]:
            if label_names is None and data == "-":
                raise InputError("A bandit must know its labels beforehand. Give them: --label-names a,b,c.")
            return label_names.split(",") if label_names else scanned_names(reading.chunks(data, live), layout)

        if check_fresh(checkpoint, resume):
            model = load(str(checkpoint), loss=function)
            _check_same(model, feedback, given, file)
            live = replace(live, keep_gap_rows=model.history_.label_digest is not None)  # Format 1 did not count them.
            table, chunks = first_table(reading.chunks(data, live))
            check_same_columns(table, reading.roles(), model.layout_)
        else:
            table, chunks = first_table(reading.chunks(data, live))
            first = None if start is None else load(start, loss=function)
            model = begin(table, reading.roles(), given or "f1", first, names if feedback == "bandit" else None, seed)
        history = model.history_
        appender = (
            None if file is None else stack.enter_context(Appender(file, history.written or 0, history.written_digest))
        )
        finished = Run(model, appender, checkpoint, every, skip_bad, delta, show_csv if out == "-" else None).through(
            chunks
        )
        _report(model, delta, curve, warned, json=json, quiet=out == "-")
        if not finished:
            raise KeyboardInterrupt


def _check_same(model: Any, feedback: str, loss: Any, out: str | None) -> None:
    from labelwise.losses.names import as_loss

    if not hasattr(model, "history_"):
        raise InputError("--checkpoint names a model that no stream has made. To start from it, use --start.")
    theirs = "bandit" if hasattr(model, "choose") else "full"
    if theirs != feedback or (loss is not None and as_loss(loss).name != model.loss_.name):
        raise InputError(
            f"The checkpoint was made with --feedback {theirs} --loss {model.loss_.name}. Give those again."
        )
    if (model.history_.written is None) != (out is None):
        raise InputError(
            "Only one of this run and the checkpoint's has --out, so predictions would be missing. Match it."
        )


def _report(model: Any, delta: float, curve: str | None, warned: list[str], *, json: bool, quiet: bool) -> None:
    history, name = model.history_, model.loss_.name
    points, (low, high) = history.points(), history.running.interval(delta)
    if curve is not None:
        from labelwise.report.curves import running_loss
        from labelwise.report.figures import save_figure

        save_figure(lambda figure: running_loss(points, name, delta, figure.subplots()), curve)
    span = f"from {max(low - 5e-5, 0):.4f} to {min(high + 5e-5, 1):.4f}"
    claim = f"With {confidence(delta)} the mean expected loss so far is {span}."
    seen = f"{counted(history.rows, 'row')}, {history.skipped:,} skipped"
    if unlabelled := history.rows - history.running.n:
        seen += f", {unlabelled:,} with no known label and so not scored"
    total = seen if history.running.mean is None else f"{seen}; running {name} loss {history.running.mean:.4f}"
    repeating = None if history.order is None else history.order.repeating.mean
    baseline = "" if repeating is None else f" Repeating the last row's labels would lose {repeating:.4f}."
    if json:
        shown = [{"rows": point.n, "loss": point.mean} for point in points]
        counts = {"rows": history.rows, "scored_rows": history.running.n, "skipped": history.skipped}
        losses = {"loss": history.running.mean, "loss_name": name, "repeat_loss": repeating}
        bound = {"lower": low, "upper": high, "delta": delta}
        show_json(counts | losses | bound | {"labels": model.label_names_, "curve": shown}, warned)
    elif quiet:
        progress.notice(f"{total}.{baseline} {claim}")
    else:
        say(total, "bold")
        some = points[:: -max(len(points) // 8, 1)][::-1]
        since = zip(some, [type(history.running)(), *some], strict=False)
        rows = [[f"{b.n:,}", f"{b.mean:.4f}", f"{(b.total - a.total) / (b.n - a.n):.4f}"] for b, a in since]
        show_table(["rows", "running loss", "since the line above"], rows, numeric=(0, 1, 2))
        if baseline:
            say(f" {baseline}")
        heading(claim)
        say("That holds at every row at once, also under drift. It is about the past, not about the current model.")
