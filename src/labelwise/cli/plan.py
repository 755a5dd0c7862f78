"""`labelwise plan`."""

from typing import TYPE_CHECKING, Annotated

import typer

from labelwise.cli import options as o
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import running, say, show_json, show_table
from labelwise.errors import InputError, counted, warn
from labelwise.runtime.figures import figure

if TYPE_CHECKING:
    from labelwise.assess.planning import LearningCurve

_BOUND = "Held-out rows for a bound"
_THEORY = "Training rows, by the theorems"
_CURVE = "Training rows, from DATA"


def plan(
    reading: Reading,
    data: Annotated[str | None, typer.Argument(help="A labelled file, for a learning curve.")] = None,
    margin: Annotated[
        float | None, typer.Option(help="How far the bound may be above the loss seen.", rich_help_panel=_BOUND)
    ] = None,
    risk: Annotated[
        float | None,
        typer.Option(
            help="The loss that you expect; or, alone, the bound to reach with no error.", rich_help_panel=_BOUND
        ),
    ] = None,
    dimension: Annotated[
        int | None, typer.Option(help="The hardest label's VC dimension.", min=0, rich_help_panel=_THEORY)
    ] = None,
    epsilon: Annotated[float, typer.Option(help="The excess loss allowed.", rich_help_panel=_THEORY)] = 0.05,
    n_labels: Annotated[int, typer.Option(help="The number of labels.", min=1, rich_help_panel=_THEORY)] = 1,
    target: Annotated[float | None, typer.Option(help="The loss to reach.", rich_help_panel=_CURVE)] = None,
    show: Annotated[
        list[str] | None,
        typer.Option(
            help="A label or target to give a curve of its own. May be repeated.",
            metavar="NAME",
            show_default="the weakest",
            rich_help_panel=_CURVE,
        ),
    ] = None,
    out: Annotated[
        str, typer.Option(help="The plot: PNG, SVG or PDF.", metavar="FILE", rich_help_panel=_CURVE)
    ] = "learning-curve.png",
    effort: Annotated[
        str, typer.Option(help="fast, balanced or best, for up to 16 fits.", metavar="LEVEL", rich_help_panel=_CURVE)
    ] = "fast",
    loss: Annotated[str | None, typer.Option(help="As for fit.", metavar="NAME")] = None,
    weight: o.Weight = None,
    group: o.Group = None,
    time: Annotated[
        str | None,
        typer.Option(help="Test on the latest rows by this column.", metavar="COLUMN", rich_help_panel=o.CERTIFYING),
    ] = None,
    min_support: o.MinSupport = 0,
    delta: o.Delta = 0.05,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """How many rows it takes: to certify with a margin, by the theorems, or by your data's learning curve."""
    with running(binary={"--out": None if data is None else out}, json=json) as warned:
        from labelwise.workflow.planning import plan_bound, plan_by_theorems

        questions = [data is not None, dimension is not None, margin is not None or risk is not None]
        if sum(questions) != 1:
            raise InputError("Ask one question: --margin or --risk; --dimension; or DATA, with --labels and --target.")
        if weight is not None and data is None:
            raise InputError("--weight names a column of DATA. The other plans count every row alike; leave it out.")
        curve = None
        if data is not None:
            from labelwise.workflow.learning_curves import plan_from_file

            curve, answer = plan_from_file(
                data,
                reading.roles(group=group, time=time, weight=weight),
                reading.options(),
                loss=o.loss_option(loss, outputs=[out]),
                effort=effort,
                seed=seed,
                target=target,
                plot=out,
                show=show or (),
                min_support=min_support,
            )
        elif dimension is not None:
            answer = plan_by_theorems(dimension, epsilon, delta, _number_of_labels(reading.labels, n_labels))
        else:
            answer = plan_bound(margin, risk, delta, o.loss_option(loss, outputs=[]))
        if json:
            show_json(answer.figures, warned)
        else:
            _show(answer.sentences, curve)


def _number_of_labels(labels: str | None, n_labels: int) -> int:
    """With no file to name columns of, a number after --labels stands for --n-labels."""
    if labels is None or not labels.isdecimal():
        return n_labels
    number = max(int(labels), 1)
    if n_labels not in (1, number):
        warn(f"--labels {number} and --n-labels {n_labels} differ. The plan is for {counted(number, 'label')}.")
    return number


def _show(sentences: list[str], curve: "LearningCurve | None") -> None:
    if curve is not None:
        outputs = "the outputs asked for" if curve.are_named else "the weakest outputs"
        say(f"Held-out loss by training rows, overall and for {outputs} ({curve.output_measure})", "bold")
        columns = [curve.losses, *curve.weakest.values()]
        rows = [[f"{size:,}", *(figure(losses[at]) for losses in columns)] for at, size in enumerate(curve.sizes)]
        show_table(["rows", curve.loss, *curve.weakest], rows, numeric=range(len(columns) + 1))
        say()
    say(sentences[0], "bold")
    for sentence in sentences[1:]:
        say(sentence)
