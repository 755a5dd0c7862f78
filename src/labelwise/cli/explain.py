"""`labelwise explain`."""

from typing import TYPE_CHECKING, Annotated

import typer

from labelwise.cli import options as o
from labelwise.cli.jobs import file_job
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import running, say, show_json
from labelwise.runtime.figures import figure

if TYPE_CHECKING:
    from labelwise.workflow.explaining import ExplainedRow


def explain(
    model: o.Model,
    data: o.Data,
    reading: Reading,
    top: Annotated[int, typer.Option(help="The most reasons that an answer gets.", min=1, metavar="K")] = 5,
    loss: o.LossAgain = None,
    trust: o.Trust = "",
    embed: o.EmbedAgain = None,
    json: o.Json = False,
) -> None:
    """Show why each row of DATA gets its answer: the words and columns that pushed it, and how far."""
    with running() as warned:
        from labelwise.workflow.explaining import as_fields, explain_saved

        job = file_job(model, data, reading, loss=loss, trust=trust, embed=embed)
        rows = explain_saved(job, top)
        if json:
            show_json(as_fields(list(rows)), warned)
            return
        methods: dict[str, None] = {}
        for row in rows:
            _show_row(row)
            methods |= dict.fromkeys(answer.method for answer in row.answers)
        for method in methods:
            say(method)


def _show_row(row: "ExplainedRow") -> None:
    say(", ".join(f"{name} {cell}" for name, cell in row.ids.items()), "bold")
    lines = [] if row.answers else ["  No label"]
    for answer in row.answers:
        size = f", probability {answer.probability:.2f}" if answer.value is None else f" = {figure(answer.value)}"
        lines.append(f"  {answer.label}{size} ({'exact' if answer.exact else 'by leaving out'})")
        lines += [f"    {reason.effect:>+9.3g}  {reason}" for reason in answer.reasons]
        if not answer.reasons:
            lines.append("    Nothing in the row pushed it.")
    for line in [*lines, ""]:
        say(line)
