"""`labelwise stream`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelwise.cli import options as o
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import heading, running, say, show_json, show_table
from labelwise.errors import confidence, counted
from labelwise.runtime import progress

if TYPE_CHECKING:
    from labelwise.workflow.stream_job import StreamResult

_SAVING = "Checkpoints"
_LEAST_LINES = 8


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
        typer.Option(help="Write the predictions here, as for predict; - for standard output.", metavar="FILE"),
    ] = None,
    curve: Annotated[str | None, typer.Option(help="Draw the loss over time: PNG, SVG or PDF.", metavar="FILE")] = None,
    start: Annotated[str | None, typer.Option(help="Start from this model or checkpoint.", metavar="MODEL")] = None,
    label_names: Annotated[
        str | None, typer.Option(help="All the labels, for a bandit on standard input.", metavar="NAME,NAME")
    ] = None,
    candidates: Annotated[
        str | None, typer.Option(help="For a bandit: earlier rows, whose label sets it tries first.", metavar="FILE")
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
    with running(text={"--out": out}, binary={"--curve": curve, "--checkpoint": checkpoint}, json=json) as warned:
        from labelwise.workflow.stream_job import StreamJob
        from labelwise.workflow.streaming import run_stream

        job = StreamJob(
            data=data,
            roles=reading.roles(),
            options=reading.options(),
            feedback=feedback,
            loss=o.loss_option(loss, outputs=[out, checkpoint, curve]),
            start=start,
            label_names=label_names.split(",") if label_names else None,
            candidates=candidates,
            skip_bad=skip_bad,
            out=out,
            curve=curve,
            checkpoint=checkpoint,
            every=every,
            resume=resume,
            delta=delta,
            seed=seed,
        )
        result = run_stream(job)
        if json:
            show_json(_as_json(result), warned)
        elif out == "-":  # Standard output holds the predictions.
            sentences = [f"{_totals(result)}.", _baseline(result), _claim(result)]
            progress.notice(" ".join(filter(None, sentences)))
        else:
            _show(result)
        if not result.finished:
            raise KeyboardInterrupt


def _as_json(result: "StreamResult") -> dict[str, Any]:
    history = result.history
    lower, upper = result.interval
    return {
        "rows": history.rows,
        "scored_rows": history.running.n,
        "skipped": history.skipped,
        "loss": history.running.mean,
        "loss_name": result.loss_name,
        "repeat_loss": result.repeat_loss,
        "lower": lower,
        "upper": upper,
        "delta": result.delta,
        "labels": result.label_names,
        "curve": [{"rows": point.n, "loss": point.mean} for point in history.points()],
    }


def _show(result: "StreamResult") -> None:
    say(_totals(result), "bold")
    show_table(["rows", "running loss", "since the line above"], _curve_lines(result), numeric=(0, 1, 2))
    if result.repeat_loss is not None:
        say(f"  {_baseline(result)}")
    heading(_claim(result))
    say("That holds at every row at once, also under drift. It is about the past, not about the current model.")


def _totals(result: "StreamResult") -> str:
    history = result.history
    text = f"{counted(history.rows, 'row')}, {history.skipped:,} skipped"
    if history.rows > history.running.n:
        text += f", {history.rows - history.running.n:,} with no known label and so not scored"
    if history.running.mean is not None:
        text += f"; running {result.loss_name} loss {history.running.mean:.4f}"
    return text


def _baseline(result: "StreamResult") -> str:
    if result.repeat_loss is None:
        return ""
    return f"Repeating the last row's labels would lose {result.repeat_loss:.4f}."


def _claim(result: "StreamResult") -> str:
    lower, upper = result.interval
    span = f"from {max(lower - 5e-5, 0):.4f} to {min(upper + 5e-5, 1):.4f}"  # Rounded outward, so that it still holds.
    return f"With {confidence(result.delta)} the mean expected loss so far is {span}."


def _curve_lines(result: "StreamResult") -> list[list[str]]:
    """Evenly spaced points of the curve, ending at the last: the rows, the running loss, and the loss in between."""
    points = result.history.points()
    step = max(len(points) // _LEAST_LINES, 1)
    lines = []
    n_before = 0
    total_before = 0.0
    for point in reversed(points[::-step]):
        recent_loss = (point.total - total_before) / (point.n - n_before)
        lines.append([f"{point.n:,}", f"{point.mean:.4f}", f"{recent_loss:.4f}"])
        n_before = point.n
        total_before = point.total
    return lines
