"""Find a file's format, and read the file with that format's reader."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, Any, TypeAlias, cast

import narwhals as nw

from labelwise.errors import InputError, check_choice, quoted, warn
from labelwise.runtime.files import PathLike
from labelwise.tables.formats import FORMATS
from labelwise.tables.formats.chunks import BadRow, Chunks
from labelwise.tables.formats.declaration import Format
from labelwise.tables.formats.options import FOR_FILES_ONLY, ReadOptions
from labelwise.tables.formats.source import Source, open_source
from labelwise.tables.formats.spellings import with_file_spellings
from labelwise.tables.inputs import as_table
from labelwise.tables.table import Table

Data: TypeAlias = Any
"""A path, an open file, or a frame of any library that Narwhals knows."""


def read_table(data: Data, options: ReadOptions) -> Table:
    """All the rows of a file or a frame, as one table."""
    if is_frame(data):
        return _from_frame(data, options)
    (table,) = _read_file(data, replace(options, chunk_rows=None, live=False))
    return cast(Table, table)


def read_rows(path: PathLike, options: ReadOptions) -> Chunks:
    """The file as tables of at most `options.chunk_rows` rows; or as one table, if that is None.

    A malformed row raises an error, unless `options.live` is set: then a `BadRow` is yielded in its place.

    One chunk may not show whether 1,234 has a decimal comma, or which of 01/02 is the day. Each chunk is therefore told
    what the rest of the file shows of that, for which a plain file may be read a second time.
    """
    chunks = _read_file(path, options)
    if options.chunk_rows is None:
        return chunks
    can_read_again = str(path) != "-" and os.path.isfile(path)
    second_reading = _read_file(path, options) if can_read_again else None  # Nothing is read until it is needed.
    return with_file_spellings(chunks, second_reading)


def read_chunks(path: PathLike, options: ReadOptions) -> Iterator[Table]:
    """As `read_rows`, but never live: it yields only tables, and a malformed row raises an error."""
    chunks = read_rows(path, replace(options, live=False))
    return (chunk for chunk in chunks if isinstance(chunk, Table))


def is_frame(data: Data) -> bool:
    return isinstance(nw.from_native(data, pass_through=True), nw.DataFrame | nw.LazyFrame)


def companion_files(path: PathLike) -> list[Path]:
    """The other files that reading `path` may open, such as an ARFF file's XML. `path` itself is not opened."""
    if str(path) == "-":
        return []
    found = [form.companion(Path(path)) for form in _declared_formats().values() if form.companion]
    return [file for file in found if file is not None and file != Path(path)]


def _declared_formats() -> dict[str, Format]:
    return {name: resolve_name(place) for name, place in FORMATS.items()}


def _read_file(path: PathLike | IO[Any], options: ReadOptions) -> Chunks:
    """The chunks that the reader of the file's format yields, with the user's options noted on each table."""
    formats = _declared_formats()
    with open_source(path, options) as source:
        name = _detected_format(source, formats) if options.format is None else _named_format(options.format, formats)
        _warn_of_unused_options(source, formats[name], formats)
        is_empty = True
        for chunk in formats[name].read(source):
            is_empty = False
            if isinstance(chunk, BadRow):
                yield chunk
            else:
                _check_column_names(chunk)
                yield _with_options(chunk, name, options)
        if is_empty:
            raise InputError(f"{source.name} has no rows of data. Give a file with rows in it, below any header.")


def _named_format(given: str, formats: dict[str, Format]) -> str:
    """The name in `FORMATS` for what the user gave as `--format`."""
    aliases = {alias: name for name, form in formats.items() for alias in form.aliases}
    check_choice("--format", given, [*formats, *aliases])
    return aliases.get(given, given)


def _detected_format(source: Source, formats: dict[str, Format]) -> str:
    """The name of the format that the file seems to have. If nothing shows it, the training file's, or else "csv".

    The signs are tried from the strongest: a binary format's first bytes, unmistakable text, the suffix, likely text.
    """
    for name, form in formats.items():
        if source.start.startswith(form.first_bytes):
            return name
    for name, form in formats.items():
        if form.is_certain and form.is_certain(source):
            return name
    for name, form in formats.items():
        if source.suffix in form.suffixes:
            return name
    for name, form in formats.items():
        if form.is_likely and form.is_likely(source):
            return name
    return source.options.usual_format or "csv"


def _warn_of_unused_options(source: Source, chosen: Format, formats: dict[str, Format]) -> None:
    """Warn of each option that the user gave which only another format than the `chosen` one follows."""
    for other in formats.values():
        for option in source.options.given(other.exclusive_options):
            if option not in chosen.exclusive_options:
                warn(f"{source.name} is no {other.title}, so --{option.replace('_', '-')} does not apply to it.")


def _from_frame(frame: object, options: ReadOptions) -> Table:
    if given := options.given(FOR_FILES_ONLY):
        raise InputError(f"{given[0]} says how to read a file, but the data is a frame. Leave it out.")
    table = replace(as_table(frame), source="the frame")
    _check_column_names(table)
    return _with_options(table, "frame", options)


def _check_column_names(table: Table) -> None:
    """Refuse a name such as ^a$, by which Polars would select other columns."""
    for name in table.frame.columns:
        if name.startswith("^") and name.endswith("$"):
            raise InputError(f"{table.source}: Polars takes the name {quoted(name)} for a pattern. Rename the column.")


def _with_options(table: Table, format_name: str, options: ReadOptions) -> Table:
    """The table with its format's name, and with the kinds, spellings and limits that the user has stated."""
    stated_kinds = {name: kind for choice, kind in options.kinds.items() for name in table.match(choice, "--kind")}
    return replace(
        table,
        format=format_name,
        kinds={**table.kinds, **stated_kinds},
        stated_decimal=options.decimal_mark,
        stated_dates=options.dates,
        limits=options.limits,
    )
