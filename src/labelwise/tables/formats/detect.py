"""Pick the reader for a file, by its content before its name."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import IO, Any, TypeAlias, cast

import narwhals as nw

from labelwise.errors import InputError, check_choice, quoted, warn
from labelwise.runtime.files import PathLike
from labelwise.tables.formats.arff_header import label_file
from labelwise.tables.formats.chunks import BadRow, Chunks
from labelwise.tables.formats.fasttext import PREFIX
from labelwise.tables.formats.libsvm import looks_like_libsvm
from labelwise.tables.formats.options import FOR_FILES_ONLY, ReadOptions
from labelwise.tables.formats.source import Source, open_source
from labelwise.tables.formats.spellings import with_file_spellings
from labelwise.tables.inputs import as_table
from labelwise.tables.table import Table

Data: TypeAlias = Any
"""A path, an open file, or a frame of any library that Narwhals knows."""
_READERS = {
    "csv": "delimited.read_delimited",
    "xlsx": "workbook.read_workbook",
    "parquet": "parquet.read_parquet",
    "json": "json_rows.read_json",
    "jsonl": "json_rows.read_json_lines",
    "arff": "arff.read_arff",
    "libsvm": "libsvm.read_libsvm",
    "fasttext": "fasttext.read_fasttext",
}
_MARKS = {b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx", b"PAR1": "parquet"}
_SUFFIXES = {".csv": "csv", ".tsv": "csv", ".arff": "arff", ".svm": "libsvm", ".libsvm": "libsvm", ".ndjson": "jsonl"}
_ARFF = re.compile(r"(?:\s++|%[^\r\n]*+)*+@(relation|attribute)\s", re.IGNORECASE)
_JSON = re.compile(r'\s*(\[\s*)?\{\s*["}]')
_OBJECT_LINES = re.compile(r"\s*\{[^\r\n]*\}[ \t,]*[\r\n]\s*\{")


def read_rows(path: PathLike, options: ReadOptions) -> Chunks:
    """Tables of at most `chunk_rows` rows. Only a live reading reports malformed rows among them."""
    if options.chunk_rows is None:
        return _read_rows(path, options)
    can_read_again = str(path) != "-" and os.path.isfile(path)
    return with_file_spellings(_read_rows(path, options), _read_rows(path, options) if can_read_again else None)


def _read_rows(path: PathLike | IO[Any], options: ReadOptions) -> Chunks:
    with open_source(path, options) as source:
        form = _format_of(source)
        if options.sheet is not None and form != "xlsx":
            warn(f"{source.name} is no workbook, so --sheet does not apply to it.")
        module, function = _READERS[form].split(".")
        read: Callable[[Source], Chunks] = getattr(import_module(f"labelwise.tables.formats.{module}"), function)
        empty = True
        for chunk in read(source):
            empty = False
            yield chunk if isinstance(chunk, BadRow) else _as_stated(chunk, form, options)
        if empty:
            raise InputError(f"{source.name} has no rows of data. Give a file with rows in it, below any header.")


def read_chunks(path: PathLike, options: ReadOptions) -> Iterator[Table]:
    return (chunk for chunk in read_rows(path, replace(options, live=False)) if isinstance(chunk, Table))


def is_frame(data: Data) -> bool:
    return isinstance(nw.from_native(data, pass_through=True), nw.DataFrame | nw.LazyFrame)


def read_table(data: Data, options: ReadOptions) -> Table:
    if is_frame(data):
        return _from_frame(data, options)
    (table,) = _read_rows(data, replace(options, chunk_rows=None, live=False))
    return cast(Table, table)


def _from_frame(frame: object, options: ReadOptions) -> Table:
    if given := [name for name in FOR_FILES_ONLY if getattr(options, name) is not None]:
        raise InputError(f"{given[0]} says how to read a file, but the data is a frame. Leave it out.")
    return _as_stated(replace(as_table(frame), source="the frame"), "frame", options)


def companion_files(path: PathLike) -> list[Path]:
    """The other existing files that reading `path` may read. It is not opened, and under any name it may be ARFF."""
    xml = None if str(path) == "-" else label_file(Path(path))
    return [] if xml is None or xml == Path(path) else [xml]


def _as_stated(table: Table, form: str, options: ReadOptions) -> Table:
    if pattern := next((name for name in table.frame.columns if name[:1] + name[-1:] == "^$"), None):
        raise InputError(f"{table.source}: Polars takes the name {quoted(pattern)} for a pattern. Rename the column.")
    kinds = {name: kind for choice, kind in options.kinds.items() for name in table.match(choice, "--kind")}
    decimal = {"point": ".", "comma": ","}.get(options.decimal or "", options.decimal)
    stated = {"stated_decimal": decimal, "stated_dates": options.dates, "limits": options.limits}
    return replace(table, kinds={**table.kinds, **kinds}, format=form, **stated)  # type: ignore[arg-type]


def _format_of(source: Source) -> str:
    options = source.options
    if options.format is not None:
        check_choice("--format", options.format, [*_READERS, "tsv"])
        return options.format.replace("tsv", "csv")
    if binary := next((form for mark, form in _MARKS.items() if source.start.startswith(mark)), None):
        return binary
    head, named = source.head, _SUFFIXES.get(source.suffix, source.suffix[1:])
    if _ARFF.match(head):
        return "arff"
    if named in ("json", "jsonl") or _JSON.match(head):
        return "jsonl" if _has_object_lines(source, named) else "json"
    if named in ("arff", "libsvm") or (named == "csv" and not head.startswith(PREFIX)):
        return named
    first = [line for line in head.splitlines()[:20] if line.strip()]
    if first and re.search(rf"(^|\s){PREFIX}", "\n".join(first[: 1 if "\t" in first[0] else 20])):
        return "fasttext"
    return "libsvm" if looks_like_libsvm(head) else options.usual_format or "csv"


def _has_object_lines(source: Source, named: str) -> bool:
    text = source.start_text  # The second line may be too long to end in the head.
    if _OBJECT_LINES.match(text):
        return True
    first_line_goes_on = source.options.live and re.fullmatch(r"\s*\{[^\r\n]*", text)
    return named == "jsonl" and bool(first_line_goes_on or re.match(r"\s*\{[^\r\n]*\}\s*?[\r\n]", text))
