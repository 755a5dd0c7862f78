"""The options that say how a file is read, declared once for every command that reads one."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelwise.errors import InputError, quoted
from labelwise.tables.formats import FORMATS

if TYPE_CHECKING:
    from labelwise.tables.formats.options import ReadOptions
    from labelwise.tables.layout import Roles

COLUMNS = "Columns"
READING = "Overriding how the file is read"
"""The titles of two panels in the help."""


def _columns(text: str, metavar: str = "COLUMNS") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=COLUMNS)


def _reading(text: str, metavar: str | None = None, *flags: str) -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel=READING, show_default=False)


@dataclass(frozen=True)
class Reading:
    """What the user said of a file's columns and of how it is written. Each field is an option of that name."""

    labels: Annotated[
        str | None,
        _columns("One column of delimited labels, or several 0/1 columns: a comma list, a glob or first:last."),
    ] = None
    targets: Annotated[str | None, _columns("Real-valued columns to predict, named in the same ways.")] = None
    classes: Annotated[str | None, _columns("One column with exactly one class per row.", "COLUMN")] = None
    features: Annotated[str | None, _columns("Learn from these columns only.")] = None
    ignore: Annotated[str | None, _columns("Do not learn from these columns.")] = None
    id: Annotated[str | None, _columns("Carry these columns to the predictions, and do not learn from them.")] = None
    gather: Annotated[
        str | None, _columns("The table has a row per label; join the rows that share this id.", "COLUMN")
    ] = None
    format: Annotated[str | None, _reading(f"One of {', '.join(FORMATS)}.", "NAME")] = None
    encoding: Annotated[str | None, _reading("Such as utf-8, utf-16 or cp1252.", "NAME")] = None
    separator: Annotated[str | None, _reading("Between cells: comma, tab, semicolon, pipe or a character.", "MARK")] = (
        None
    )
    header: Annotated[
        bool | None, _reading("Whether the first row names the columns.", None, "--header/--no-header")
    ] = None
    skip_rows: Annotated[int | None, _reading("Lines above the table.", "N")] = None
    sheet: Annotated[str | None, _reading("The sheet of a workbook.", "NAME")] = None
    kind: Annotated[
        list[str] | None, _reading("number, date, category, list, vector or text. May be repeated.", "COLUMN=KIND")
    ] = None
    decimal: Annotated[str | None, _reading("The decimal mark: point or comma.", "MARK")] = None
    dates: Annotated[str | None, _reading("What 01/02/2024 means: dmy or mdy.", "ORDER")] = None
    index_base: Annotated[int | None, _reading("Whether LIBSVM features count from 0 or 1.", "N")] = None
    label_separator: Annotated[
        str | None, _reading("Between the labels in a cell: a character, space or none.", "MARK")
    ] = None
    keep_case: Annotated[bool, _reading("Treat IT and it as two labels.", None, "--keep-case")] = False
    empty_unknown: Annotated[bool, _reading("An empty label cell means not yet labelled.", None, "--empty-unknown")] = (
        False
    )
    limit: Annotated[
        list[str] | None, _reading("Raise a limit: line, depth, features, labels or unpacking.", "NAME=N")
    ] = None

    def options(self) -> "ReadOptions":
        from labelwise.tables.formats.options import Limits, ReadOptions

        given = _pairs("--limit", self.limit, "line=1e9")
        try:
            sizes = {name: float(value) for name, value in given.items()}
        except ValueError:
            raise InputError("--limit takes a name and a number, such as line=1e9.") from None
        kinds = _pairs("--kind", self.kind, "zip=category")
        return ReadOptions(**self._shared_with(ReadOptions), kinds=kinds, limits=Limits.of(sizes))

    def roles(self, **more: Any) -> "Roles":
        """`more` has the roles that are options of the command itself, such as `group`."""
        from labelwise.tables.layout import Roles

        return Roles(**self._shared_with(Roles), **more)

    def _shared_with(self, other: type) -> dict[str, Any]:
        """The options that the dataclass `other` has a field of the same name for."""
        names = {field.name for field in fields(other)}
        return {name: value for name, value in vars(self).items() if name in names}


def with_reading(command: Callable[..., None], only: str = "", without: str = "") -> Callable[..., None]:
    """Typer sees the fields of `Reading` as options, and the command gets them as its one argument `reading`.

    `only` and `without` narrow the options. Each has names of fields, with spaces between.
    """
    shared = [
        each
        for each in inspect.signature(Reading).parameters.values()
        if each.name not in without.split() and (not only or each.name in only.split())
    ]
    particular = [each for each in inspect.signature(command).parameters.values() if each.name != "reading"]

    @functools.wraps(command)
    def wrapped(**given: Any) -> None:
        reading = Reading(**{each.name: given.pop(each.name) for each in shared})
        command(reading=reading, **given)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*particular, *shared)]
    wrapped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapped


def _pairs(option: str, given: list[str] | None, example: str) -> dict[str, str]:
    """The NAME=VALUE texts of a repeated option, as a dictionary."""
    pairs = {}
    for text in given or []:
        name, equals_sign, value = text.rpartition("=")
        if not equals_sign:
            raise InputError(f"{option} is {quoted(text)}. Write it with an equals sign, such as {example}.")
        pairs[name] = value.strip().lower()
    return pairs
