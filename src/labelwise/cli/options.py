"""The arguments and options that several commands share."""

import runpy
from pathlib import Path
from typing import Annotated, Any

import typer

from labelwise.errors import InputError, quoted, suggestion

COLUMNS, READING, CERTIFYING = "Columns", "Overriding how the file is read", "Certificate"


def _columns(text: str, *flags: str) -> Any:
    return typer.Option(*flags, help=text, metavar="COLUMNS", rich_help_panel=COLUMNS)


def _reading(text: str, *flags: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel=READING, show_default=False)


Data = Annotated[str, typer.Argument(help="A CSV, TSV or ARFF file, compressed or not; - for standard input.")]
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

Labels = Annotated[
    str | None, _columns("One column of delimited labels, or several 0/1 columns: a comma list, a glob or first:last.")
]
Targets = Annotated[str | None, _columns("Real-valued columns to predict, named in the same ways.")]
Classes = Annotated[
    str | None,
    typer.Option(help="One column with exactly one class per row.", metavar="COLUMN", rich_help_panel=COLUMNS),
]
Features = Annotated[str | None, _columns("Learn from these columns only.")]
Ignore = Annotated[str | None, _columns("Do not learn from these columns.")]
Id = Annotated[str | None, _columns("Carry these columns to the predictions, and do not learn from them.", "--id")]

Encoding = Annotated[str | None, _reading("Such as utf-8, utf-16 or cp1252.", metavar="NAME")]
Separator = Annotated[
    str | None, _reading("Between cells: comma, tab, semicolon, pipe or a character.", metavar="MARK")
]
Header = Annotated[bool | None, _reading("Whether the first row names the columns.", "--header/--no-header")]
Kind = Annotated[
    list[str] | None, _reading("number, date, category, list or text. May be repeated.", metavar="COLUMN=KIND")
]
LabelSeparator = Annotated[str | None, _reading("Between the labels in a cell: a character, or space.", metavar="MARK")]
KeepCase = Annotated[bool, _reading("Treat IT and it as two labels.", "--keep-case")]


def stated_kinds(given: list[str] | None) -> dict[str, str]:
    for text in given or []:
        if "=" not in text:
            raise InputError(f"--kind is {quoted(text)}. Write COLUMN=KIND, such as zip=category.")
    return {text.rpartition("=")[0]: text.rpartition("=")[2].strip().lower() for text in given or []}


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
