"""The `labelwise` command."""

from typing import Annotated

import typer

from labelwise import __version__
from labelwise.cli.dimensions import dimensions
from labelwise.cli.evaluate import evaluate
from labelwise.cli.fit import FitCommand, fit
from labelwise.cli.inspect import inspect
from labelwise.cli.predict import predict
from labelwise.cli.reproduce import reproduce

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command(cls=FitCommand)(fit)
for _command in (predict, evaluate, inspect, dimensions, reproduce):
    app.command()(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"labelwise {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Train a model with many outputs per row for the loss you care about, and bound its error."""


def main() -> None:
    app(prog_name="labelwise")
