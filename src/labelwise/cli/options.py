"""The arguments and options that several commands share."""

import runpy
from pathlib import Path
from typing import Annotated, Any

import typer

from labelwise.errors import InputError, quoted, suggestion

CERTIFYING = "Certificate"

Data = Annotated[str, typer.Argument(help="CSV, xlsx, Parquet, JSON, ARFF, LIBSVM or fastText; - for standard input.")]
Model = Annotated[str, typer.Argument(help="A model file, from fit --out or labelwise.save.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, typer.Option(help="For all that is drawn at random.", min=0, max=2**32 - 1, metavar="N")]
Delta = Annotated[float, typer.Option(help="The chance that the bound may fail.", rich_help_panel=CERTIFYING)]
Group = Annotated[
    str | None,
    typer.Option(
        help="A column whose rows belong together, such as a customer.", metavar="COLUMN", rich_help_panel=CERTIFYING
    ),
]
Report = Annotated[str | None, typer.Option(help="Write an HTML page of what holds the model back.", metavar="PAGE")]
Scheduler = Annotated[
    str | None, typer.Option(help="Run on this Dask cluster. DATA may then be a glob of parts.", metavar="ADDRESS")
]
Trust = Annotated[
    str,
    typer.Option(help="The types in your own estimators that may be built.", metavar="TYPE,TYPE", show_default=False),
]
EmbedAgain = Annotated[
    str | None,
    typer.Option("--embed", help="The embedding model, if it has moved or may be downloaded.", metavar="MODEL"),
]


def stated_loss(given: str) -> Any:
    """A loss's name as it is, or the function that FILE.py:NAME points to."""
    path, _, name = given.rpartition(":")
    if not path.endswith(".py"):
        return given
    if not Path(path).is_file():
        raise InputError(f"--loss: there is no file {path}. Write FILE.py:FUNCTION.")
    functions = {key: value for key, value in runpy.run_path(path).items() if callable(value)}
    if name not in functions:
        raise InputError(f"--loss: {path} defines no function {quoted(name)}.{suggestion(name, functions)}")
    return functions[name]
