"""`labelwise compare`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from labelwise.cli import options as o
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import heading, running, say, show_json, show_table
from labelwise.runtime.figures import figure

if TYPE_CHECKING:
    from labelwise.assess.comparison import Comparison, LabelChange, Standing

_SHOWN_LABELS = 5


def compare(
    a: Annotated[str, typer.Argument(help="A model file. A difference below 0 favours this one.")],
    b: Annotated[str, typer.Argument(help="Another model file.")],
    data: o.Data,
    reading: Reading,
    loss: Annotated[str | None, typer.Option(help="Compare by this loss, not A's own.", metavar="NAME")] = None,
    delta: o.Delta = 0.05,
    group: o.Group = None,
    weight: o.WeightAgain = None,
    max_weight: o.MaxWeight = None,
    trust: o.Trust = "",
    embed: o.EmbedAgain = None,
    json: o.Json = False,
) -> None:
    """Find which of two saved models is better, on labelled rows that trained neither."""
    with running() as warned:
        from labelwise.workflow.comparing import compare_saved
        from labelwise.workflow.saved_models import SavedJob

        job = SavedJob(
            model_path=a,
            trusted=trust.split(","),
            embed=embed,
            loss=o.loss_option(loss, outputs=[]),
            data=data,
            options=reading.options(),
            roles=reading.roles(group=group, weight=weight),
            on_cluster=False,
            max_weight=max_weight,
        )
        comparison = compare_saved(job, b, delta)
        if json:
            show_json({**asdict(comparison), "sentence": comparison.sentence(a, b)}, warned)
            return
        say(f"Compared {a} and {b} on {data}", "bold")
        _show_standings(comparison, a, b)
        say()
        for sentence in comparison.sentences(a, b):
            say(sentence)
        gains = [change for change in comparison.labels if change.b < change.a]
        losses = [change for change in reversed(comparison.labels) if change.b > change.a]
        _show_changes(f"Where {b} gains most", gains, comparison, a, b)
        _show_changes(f"Where {b} loses most", losses, comparison, a, b)


def _show_standings(comparison: "Comparison", a: str, b: str) -> None:
    def figures(standing: "Standing | None") -> list[str | None]:
        assert standing is not None
        rates = [None if rate is None else f"{rate:.4f}" for rate in (standing.precision, standing.recall)]
        return [figure(standing.loss), *rates, f"{standing.automated:.1%}"]

    titles = [f"{comparison.loss} loss", "precision", "recall", "automated"]
    rows = zip(titles, figures(comparison.a), figures(comparison.b), strict=True)
    show_table(["", a, b], [[title, of_a or "", of_b or ""] for title, of_a, of_b in rows if of_a or of_b], (1, 2))


def _show_changes(title: str, changes: list["LabelChange"], comparison: "Comparison", a: str, b: str) -> None:
    if not changes:
        return
    heading(f"{title}, by {comparison.label_measure} (estimates, with no bound)")
    rows = [[each.label, f"{each.rows:,}", figure(each.a), figure(each.b)] for each in changes[:_SHOWN_LABELS]]
    show_table(["", "rows", a, b], rows, numeric=(1, 2, 3))
