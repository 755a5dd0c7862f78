"""`labelwise reproduce`."""

from typing import Annotated, Any

import typer

from labelwise.cli import options as o
from labelwise.cli.terminal import running, say, show_json, show_table
from labelwise.runtime.files import check_writable
from labelwise.workflow import reproducing


def reproduce(
    name: Annotated[
        str | None, typer.Argument(help=f"{', '.join(reproducing.EXPERIMENTS)}; none to list them.")
    ] = None,
    out: Annotated[
        str | None, typer.Option(help="The plot: PNG, SVG or PDF.", metavar="FILE", show_default="NAME.png")
    ] = None,
    runs: Annotated[int | None, typer.Option(help="Samples per figure; fewer are quicker and noisier.", min=1)] = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Rerun one of the papers' results: print measured beside predicted, and draw it."""
    with running() as warned:
        if name is None:
            return (
                show_json({"names": reproducing.EXPERIMENTS}, warned)
                if json
                else show_table(["", ""], reproducing.EXPERIMENTS.items())
            )
        from labelwise.report.figures import picture_format, save_figure

        out = out or f"{name}.png"
        picture_format(out)
        check_writable([out])
        result = reproducing.reproduce(name, runs, seed)
        save_figure(result.draw_titled, out)
        if json:
            table = {"columns": result.columns, "rows": result.rows}
            return show_json(
                {"name": name, "title": result.title, **table, "agrees": bool(result.agrees), "plot": out}, warned
            )
        say(result.title, "bold")
        numeric = [at for at, cell in enumerate(result.rows[0]) if not isinstance(cell, str)]
        show_table(result.columns, [list(map(_shown, row)) for row in result.rows], numeric)
        say(result.remark)
        say(
            "The measured figures " + ("agree" if result.agrees else "DO NOT agree") + " with the predicted ones.",
            "bold",
        )
        return say(f"Drew {out}")


def _shown(cell: Any) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    if cell >= 10**12:
        return f"{cell:.3e}"
    return f"{cell:,}" if isinstance(cell, int) else f"{cell:.3f}" if cell < 1000 else f"{cell:,.0f}"
