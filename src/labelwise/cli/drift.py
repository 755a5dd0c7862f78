"""`labelwise drift`."""

from typing import Annotated

import typer

from labelwise.cli import options as o
from labelwise.cli.jobs import file_job
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import running, say, show_json


def drift(
    model: o.Model,
    data: o.Data,
    reading: Reading,
    delta: o.FalseAlarms = 0.05,
    fail_if_changed: Annotated[bool, typer.Option("--fail-if-changed", help="Exit with code 1 on drift.")] = False,
    loss: o.LossAgain = None,
    trust: o.Trust = "",
    embed: o.EmbedAgain = None,
    json: o.Json = False,
) -> None:
    """Test whether new rows, with no labels, still come from the source of the model's rows."""
    with running() as warned:
        from labelwise.workflow.drifting import drift_of_file

        job = file_job(model, data, reading, loss=loss, trust=trust, embed=embed)
        found = drift_of_file(job, delta)
        if json:
            show_json(found.as_fields(), warned)
        else:
            say(found.sentence(), "bold")
            for change in found.changes:
                say(f"  {change}")
            for note in found.notes:
                say(note)
    if fail_if_changed and found.changed:
        raise typer.Exit(1)
