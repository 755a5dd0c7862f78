"""Write a table, a chunk of rows at a time, in the format that the name of its file says."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from labelwise.errors import InputError, quoted, warn
from labelwise.runtime.files import Appender, PathLike, replacing, scratch_beside
from labelwise.tables.written_parquet import parquet_writer
from labelwise.tables.written_text import delimited, json_items

Chunk: TypeAlias = Iterable[pl.Series]
"""Some rows, as a frame or as named columns: texts, numbers, booleans or lists of names. All chunks have one schema."""
WriteChunk: TypeAlias = Callable[[Chunk], None]


class _Compression(NamedTuple):
    compress: Callable[[bytes], bytes]
    """What it gives for several pieces, joined, is a valid file. So each chunk is compressed by itself."""
    open: Callable[..., Any]


_UNCOMPRESSED = _Compression(bytes, open)
_COMPRESSIONS = {
    ".gz": _Compression(partial(gzip.compress, compresslevel=6, mtime=0), gzip.open),
    ".bz2": _Compression(bz2.compress, bz2.open),
    ".xz": _Compression(lzma.compress, lzma.open),
}
_FORMATS = {
    ".tsv": "TSV",
    ".json": "JSON",
    ".jsonl": "JSON Lines",
    ".ndjson": "JSON Lines",
    ".parquet": "Parquet",
    ".pq": "Parquet",
}
"""Any other suffix means CSV, unless it is one of `_UNWRITABLE`."""
_DELIMITERS = {"CSV": ",", "TSV": "\t"}
_UNWRITABLE = (
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".arff", ".libsvm", ".svm", ".xml", ".html", ".yaml", ".yml", ".pdf"),
    *(".arrow", ".feather", ".avro", ".orc", ".npy", ".npz", ".pkl", ".pickle", ".h5", ".hdf5", ".sqlite", ".db"),
    *(".zip", ".7z", ".rar", ".tar", ".tgz", ".zst", ".lz4"),
)


class TableFormat(NamedTuple):
    title: str
    compression: _Compression

    @property
    def can_grow(self) -> bool:
        """Whether a file is valid after each chunk, so that more can be added to it later."""
        return self.title not in ("JSON", "Parquet")


def table_format(destination: PathLike, option: str = "--out") -> TableFormat:
    """The format that the name says. Call it before any work: it refuses a name that promises any other format."""
    name = Path(Path(destination).name.lower())
    compression = _COMPRESSIONS.get(name.suffix, _UNCOMPRESSED)
    suffix = name.suffix if compression is _UNCOMPRESSED else Path(name.stem).suffix
    if suffix in _UNWRITABLE:
        raise InputError(
            f"{option} is {destination}, but labelwise writes no table as {suffix}. End the name with .csv, .tsv, "
            ".json or .jsonl, perhaps followed by .gz, .bz2 or .xz; or with .parquet."
        )
    title = _FORMATS.get(suffix, "CSV")
    if title == "Parquet" and compression is not _UNCOMPRESSED:
        raise InputError(f"{option} is {destination}, but Parquet is compressed already. Leave out {name.suffix}.")
    return TableFormat(title, compression)


@contextmanager
def table_writer(destination: PathLike, *, separator: str | None = ",") -> Iterator[WriteChunk]:
    """A function that writes the next chunk. A file takes its name only once the block has ended without an error.

    In CSV and TSV, `separator` stands between the names in a list; with None, lists are written as JSON. A table with
    no rows needs one empty chunk, to name its columns.
    """
    form = table_format(destination)
    with replacing(destination) as file:
        if form.title == "Parquet":
            with scratch_beside(destination) as scratch, parquet_writer(file, scratch) as write:
                yield lambda chunk: write(_as_frame(chunk))
        else:
            text = _TextWriter(file.write, form, separator, is_begun=False)
            yield text.write
            text.finish()


def table_appender(file: Appender, *, separator: str | None = ",") -> WriteChunk:
    """A function that adds a chunk to the file at once. Its format must be one that `can_grow`."""
    form = table_format(file.path)
    if file.length and not _starts_as(form, file.path):
        raise InputError(
            f"{file.path} is not in the format that its name says, so no rows can be added to it. Rename it for what "
            "it holds, such as .csv, and give that name."
        )
    return _TextWriter(file.write, form, separator, is_begun=file.length > 0).write


def _starts_as(form: TableFormat, path: PathLike) -> bool:
    """Whether the first line of a table that we wrote, with two columns or more, is of this format."""
    try:
        with form.compression.open(path, "rb") as file:
            line: str = file.readline().decode()
    except (OSError, EOFError, UnicodeError, lzma.LZMAError, zlib.error):
        return False
    if line.startswith('{"'):
        return form.title == "JSON Lines"
    return form.title in _DELIMITERS and _DELIMITERS[form.title] in line


class _TextWriter:
    """Hands each chunk to `send`, as the bytes of a text format. `is_begun` says that the header has been written."""

    def __init__(
        self, send: Callable[[bytes], object], form: TableFormat, separator: str | None, *, is_begun: bool
    ) -> None:
        self.send = send
        self.form = form
        self.separator = separator
        self.is_begun = is_begun

    def write(self, chunk: Chunk) -> None:
        frame = _as_frame(chunk)
        if self.form.title == "JSON":
            if frame.is_empty():
                return
            text = json_items(frame, is_first=not self.is_begun)
        elif self.form.title == "JSON Lines":
            text = frame.write_ndjson()
        else:
            text = delimited(frame, _DELIMITERS[self.form.title], self.separator, with_header=not self.is_begun)
        self._send(text)
        self.is_begun = True

    def finish(self) -> None:
        if self.form.title == "JSON":
            self._send("\n]\n" if self.is_begun else "[]\n")
        elif not self.is_begun:
            self._send("")  # Even nothing has a compressed form.

    def _send(self, text: str) -> None:
        self.send(self.form.compression.compress(text.encode()))


def _as_frame(chunk: Chunk) -> pl.DataFrame:
    """The columns as a frame. One that has the name of an earlier one, such as a user's id, is given a number."""
    columns = list(chunk)
    given = {column.name for column in columns}
    named: dict[str, pl.Series] = {}
    for column in columns:
        name = column.name
        if name in named:
            number = 2
            while (name := f"{column.name}_{number}") in given or name in named:
                number += 1
            warn(f"Two columns of the output are called {quoted(column.name)}. The later is written as {quoted(name)}.")
        named[name] = column
    return pl.DataFrame(named)
