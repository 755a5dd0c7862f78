"""`labelwise plan`."""

import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelwise.cli import options as o
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import heading, running, say, show_json, show_table
from labelwise.errors import InputError, confidence, warn
from labelwise.runtime.files import check_writable

if TYPE_CHECKING:
    from labelwise.workflow.learning_curves import LearningCurve

_BOUND, _THEORY, _CURVE = "Held-out rows for a bound", "Training rows, by the theorems", "Training rows, from DATA"
_MOST_DIMENSION, _MOST_DIMENSIONS, _LEAST_EPSILON = 20_000, 1_000_000, 1e-12
"""The count of labelings is exact, and past these it would have millions of digits."""
Answer = tuple[dict[str, Any], list[str]]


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
    n_labels: Annotated[int, typer.Option(help="K.", min=1, rich_help_panel=_THEORY)] = 1,
    target: Annotated[float | None, typer.Option(help="The loss to reach.", rich_help_panel=_CURVE)] = None,
    out: Annotated[
        str, typer.Option(help="The plot: PNG, SVG or PDF.", metavar="FILE", rich_help_panel=_CURVE)
    ] = "learning-curve.png",
    effort: Annotated[
        str, typer.Option(help="Of each of up to 16 fits.", metavar="LEVEL", rich_help_panel=_CURVE)
    ] = "fast",
    loss: Annotated[str | None, typer.Option(help="As for fit.", metavar="NAME")] = None,
    group: o.Group = None,
    delta: o.Delta = 0.05,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """How many rows it takes: to certify with a margin, by the theorems, or by your data's learning curve."""
    with running() as warned:
        from labelwise.models.certificate import check_delta

        check_delta(delta)
        if (data is not None) + (dimension is not None) + (margin is not None or risk is not None) != 1:
            raise InputError("Ask one question: --margin or --risk; --dimension; or DATA, with --labels and --target.")
        if data is not None:
            curve = _measured(data, reading, loss, effort, group, seed, target, out)
            result, lines = _from_curve(curve, target, out)
            if not json:
                _show_curve(curve)
        elif dimension is not None:
            counted = reading.labels is not None and reading.labels.isdecimal()  # With no file, it can only mean K.
            result, lines = _from_theorems(
                dimension, epsilon, delta, max(int(str(reading.labels)), 1) if counted else n_labels
            )
        else:
            result, lines = _for_bound(margin, risk, delta, loss)
        if json:
            return show_json(result, warned)
        heading(lines[0]) if data is not None else say(lines[0], "bold")
        for line in lines[1:]:
            say(line)
        return None


def _for_bound(margin: float | None, risk: float | None, delta: float, loss: str | None) -> Answer:
    from labelwise.assess.planning import certifying_rows
    from labelwise.losses.names import as_label_loss
    from labelwise.losses.pooled import MacroF1, MicroF1

    stated = as_label_loss(o.stated_loss(loss)) if loss else None
    if isinstance(stated, MacroF1):
        raise InputError("macro_f1 gets no bound from any number of rows, as it is no mean over them. Use f1.")
    if isinstance(stated, MicroF1):
        warn("micro_f1 is a ratio of two means, and may need several times this many rows.")
    exact = margin is None if stated is None else getattr(stated, "zero_one", False)
    rows = (
        certifying_rows(risk or 0, 0, delta, exact) if margin is None else certifying_rows(margin, risk, delta, exact)
    )
    goal = (
        f"a loss of at most {risk:g}, if no row has an error"
        if margin is None
        else f"a bound about {margin:g} above the loss seen"
    )
    basis = (
        "a loss that is 0 or 1"
        if exact
        else "any loss in [0, 1]; one that varies less, such as Hamming loss, needs fewer"
    )
    lines = [f"{rows:,} held-out rows give {goal}, with {confidence(delta)}.", f"That is for {basis}."]
    return {"rows": rows, "margin": margin, "risk": risk, "delta": delta}, lines


def _from_theorems(dimension: int, epsilon: float, delta: float, k: int) -> Answer:
    from labelwise.theory import sample_sizes as sizes

    if dimension > _MOST_DIMENSION or dimension * k > _MOST_DIMENSIONS or k > _MOST_DIMENSIONS:
        raise InputError(f"--dimension may be at most {_MOST_DIMENSION:,}, and times --n-labels {_MOST_DIMENSIONS:,}.")
    if not _LEAST_EPSILON <= epsilon < math.inf:
        raise InputError(f"--epsilon is {epsilon:g}. Give the excess loss allowed, {_LEAST_EPSILON:g} or more.")
    agnostic, clean = sizes.vc_class(dimension), sizes.vc_class(dimension, realizable=True)
    hamming, noiseless = (sizes.per_label(rows, k * epsilon, delta, k) for rows in (agnostic, clean))
    cover = sizes.cover(
        lambda e, d: sizes.per_label(clean, e, d, k), lambda m: sizes.sauer(m, dimension) ** k, epsilon, delta
    )
    subset = cover.n_cover + cover.n_select
    lines = [
        f"{hamming:,} training rows bring ERM per label within {epsilon:g} of the class's best mean Hamming loss.",
        f"With no noise, {noiseless:,} do. Under subset loss, cover and select needs {subset:,}.",
        f"Each holds with {confidence(delta)} for every distribution, and so is far more than most data need.",
    ]
    return {"rows": hamming, "rows_without_noise": noiseless, "rows_for_subset_loss": subset}, lines


def _measured(
    data: str,
    reading: Reading,
    loss: str | None,
    effort: str,
    group: str | None,
    seed: int,
    target: float | None,
    out: str,
) -> "LearningCurve":
    from labelwise.report.curves import learning
    from labelwise.report.figures import picture_format, save_figure
    from labelwise.tables.layout import find_layout
    from labelwise.workflow.fitting import default_estimator
    from labelwise.workflow.learning_curves import learning_curve

    picture_format(out)
    check_writable([out], o.files_read(data, loss=loss))
    settings = {"effort": effort, "n_jobs": -1, "random_state": seed}
    estimator = default_estimator(loss and o.stated_loss(loss), reading.targets is not None, None, 1, **settings)
    roles = reading.roles(group=group)
    table = roles.prepared(reading.table(data))
    curve = learning_curve(estimator, table, find_layout(table, roles), seed)
    save_figure(lambda figure: learning(curve, target, figure), out)
    return curve


def _from_curve(curve: "LearningCurve", target: float | None, out: str) -> Answer:
    goal = float(f"{0.9 * curve.losses[-1]:.3g}") if target is None else target
    rows, low, high = curve.rows_for(goal)
    reach = "is not in sight" if rows is None else f"would take about {rows:,} training rows"
    span = (
        "no number in sight" if low is None else f"{low:,} to {'none in sight' if high is None else format(high, ',')}"
    )
    lines = [
        f"Extrapolation: a {curve.loss} loss of {goal:g} {reach} (range: {span}).",
        "That continues a power law beyond the rows tried. It is a guess, and no bound.",
        *curve.notes,
        f"Drew {out}",
    ]
    points = [
        {"rows": rows, "loss": loss} for rows, loss in zip(curve.sizes.tolist(), curve.losses.tolist(), strict=True)
    ]
    weakest = {name: own.tolist() for name, own in curve.weakest.items()}
    result = {
        "rows": rows,
        "range": [low, high],
        "extrapolation": True,
        "target": goal,
        "curve": points,
        "weakest": weakest,
        "loss_notes": curve.notes,
    }
    return result | {"plot": out}, lines


def _show_curve(curve: "LearningCurve") -> None:
    say("Held-out loss by training rows, overall and for the weakest outputs", "bold")
    columns = [curve.losses, *curve.weakest.values()]
    rows = [[f"{size:,}", *(f"{own[at]:.3f}" for own in columns)] for at, size in enumerate(curve.sizes)]
    show_table(["rows", curve.loss, *curve.weakest], rows, numeric=range(len(columns) + 1))
