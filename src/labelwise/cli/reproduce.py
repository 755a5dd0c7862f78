"""`labelwise reproduce`: rerun an experiment on one of the papers' theorems, or list the experiments."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelwise.cli import options as o
from labelwise.cli.terminal import running, say, show_json, show_table
from labelwise.runtime.files import drawn_to
from labelwise.workflow import reproducing

if TYPE_CHECKING:
    from labelwise.theory.experiments.result import Result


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
    with running(binary={"--out": out}, json=json) as warned:
        if name is None:
            if json:
                show_json({"names": reproducing.EXPERIMENTS}, warned)
            else:
                _show_experiments()
            return
        plot = out or f"{name}.png"
        result = reproducing.reproduce(name, plot=plot, runs=runs, seed=seed)
        if json:
            show_json(_as_json(name, result, plot), warned)
        else:
            _show_result(result, plot)


def _show_experiments() -> None:
    """Print each experiment's name and subject, and the papers that their initials stand for."""
    show_table(["", ""], reproducing.EXPERIMENTS.items())
    say()
    for initials, paper in reproducing.PAPERS.items():
        say(f"{initials} is {paper}.")


def _as_json(name: str, result: "Result", plot: str) -> dict[str, Any]:
    """The result as `--json` prints it. `plot` is the path of the picture."""
    return {
        "name": name,
        "title": result.title,
        "columns": result.columns,
        "rows": result.rows,
        "agrees": bool(result.agrees),
        "plot": plot,
    }


def _show_result(result: "Result", plot: str) -> None:
    """Print the table, how to read it, the verdict, and the path of the picture."""
    say(result.title, "bold")
    numeric_columns = [at for at, cell in enumerate(result.rows[0]) if not isinstance(cell, str)]
    show_table(result.columns, [[_as_text(cell) for cell in row] for row in result.rows], numeric_columns)
    say(result.remark)
    verdict = "agree" if result.agrees else "DO NOT agree"
    say(f"The measured figures {verdict} with the predicted ones.", "bold")
    say(drawn_to(plot))


def _as_text(cell: str | float | None) -> str:
    """A cell of the table as it is printed: fewer digits for a larger number, and nothing for None."""
    if cell is None:
        return ""
    if isinstance(cell, str):
        return cell
    if cell >= 10**12:
        return f"{cell:.3e}"
    if isinstance(cell, int) or cell >= 1000:
        return f"{cell:,.0f}"
    return f"{cell:.3f}"
