"""The `labelwise` command."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from labelwise import __version__
from labelwise.cli.advising import AdvisingCommand
from labelwise.cli.audit import audit
from labelwise.cli.compare import compare
from labelwise.cli.dimensions import dimensions
from labelwise.cli.drift import drift
from labelwise.cli.evaluate import evaluate
from labelwise.cli.explain import explain
from labelwise.cli.fit import FitCommand, fit
from labelwise.cli.guarantee import guarantee
from labelwise.cli.help import Command, Group
from labelwise.cli.inspect import inspect
from labelwise.cli.plan import plan
from labelwise.cli.predict import predict
from labelwise.cli.reading import with_reading
from labelwise.cli.reproduce import reproduce
from labelwise.cli.serve import serve
from labelwise.cli.stream import stream
from labelwise.cli.terminal import writing
from labelwise.runtime.interrupts import reclaim_from_polars, stop_at_once

app = typer.Typer(cls=Group, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
_ROLES = "labels targets classes features ignore gather kind label_separator keep_case empty_unknown"
_SHORT_COMMANDS = ("predict", "explain", "drift")
_OBJECTS_BETWEEN_COLLECTIONS = 30_000
"""Imports are most of those commands' time, and at Python's 700 a sixth of that goes to looking for garbage."""
_FIXED_IN_TRAINING = "features ignore id kind keep_case"
app.command(cls=FitCommand)(with_reading(fit))
app.command(cls=Command)(with_reading(predict, without=_ROLES))
app.command(cls=Command)(with_reading(explain, without=_ROLES))
app.command(cls=Command)(with_reading(drift, without=_ROLES))
app.command(cls=Command)(serve)
app.command(cls=AdvisingCommand)(with_reading(evaluate, without=_FIXED_IN_TRAINING))
app.command(cls=AdvisingCommand)(with_reading(guarantee, without=_FIXED_IN_TRAINING))
app.command(cls=Command)(with_reading(compare, without=_FIXED_IN_TRAINING))
app.command(cls=Command)(with_reading(inspect))
app.command(cls=Command)(with_reading(audit, without="targets"))
app.command(cls=Command)(with_reading(stream, without="targets classes gather"))
app.command(cls=Command)(with_reading(plan))
app.command(cls=Command)(with_reading(dimensions, only="encoding separator header sheet"))
app.command(cls=Command)(reproduce)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"labelwise {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Train a model with many outputs per row for the loss you care about, and bound its error."""
    reclaim_from_polars()


def main() -> None:
    stop_at_once()
    if len(sys.argv) > 1 and sys.argv[1] in _SHORT_COMMANDS:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Or Python spends a third of a second on garbage as it exits.
    with writing():
        app(prog_name="labelwise")
