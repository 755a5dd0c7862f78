"""One sheet of an Excel workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from labelwise.errors import InputError, listed, quoted, suggestion, warn
from labelwise.tables.formats.chunks import Chunks
from labelwise.tables.formats.declaration import Format
from labelwise.tables.formats.grid import read_grid
from labelwise.tables.formats.source import Source
from labelwise.tables.numerals import decimal_mark, with_plain_point
from labelwise.tables.table import loosely

_CELL = re.compile(rb"""<(?:\w+:)?c [^>]*?\br=["']([A-Za-z]+)(\d+)""")
_CELL_BYTES = 32
"""What the library takes for each cell of a sheet's rectangle, filled or not."""
_LONGEST_NUMBER = 100
"""Longer cells are not searched for a decimal mark, as the search makes several copies of them."""


def read_workbook(source: Source) -> Chunks:
    content = source.whole()
    try:
        _check_size(content, source)
        book = fastexcel.read_excel(content)
        name = _sheet_name(book, source)
        columns = _columns(book, name, source.options.decimal in (",", "comma"))
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        RuntimeError,
        pl.exceptions.PanicException,
    ) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{source.name} is damaged, or no workbook ({cause}). Save it again as .xlsx, with no password."
        ) from None
    rows = pl.DataFrame(columns).fill_null("").iter_rows(buffer_size=64)
    records: Iterator[tuple[int, list[str]]] = enumerate(map(list, rows), 1)
    if len(columns) == 1:  # An empty cell among texts is a row, but not one above them.
        records = dropwhile(lambda record: not record[1][0].strip(), records)
    return read_grid(source, records, {"format": "workbook", "sheet": name}, "", ".")


def _columns(book: Any, sheet: str, decimal_comma: bool) -> list[pl.Series]:
    def read(kind: str) -> Any:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()

    # As text a number keeps only nine decimals, and as a number a date or a name is lost: so both are read.
    columns = [_merged(text, exact) for text, exact in zip(read("string"), read("float"), strict=True)]
    if not decimal_comma and not any(map(_has_decimal_commas, columns)):
        return columns
    # Beside numbers typed as text with decimal commas, the true ones keep their point. Only they read as booleans.
    return [
        own.zip_with(truth.is_null(), own.map_elements(with_plain_point, pl.String))
        for own, truth in zip(columns, read("boolean"), strict=True)
    ]


def _has_decimal_commas(column: pl.Series) -> bool:
    return decimal_mark(column.filter(column.str.len_bytes() <= _LONGEST_NUMBER)) == ","


def _merged(text: pl.Series, exact: pl.Series) -> pl.Series:
    rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
    text = text.cast(pl.String)
    midnight = text.str.contains(r"^\d{4}-\d\d-\d\d 00:00:00$").fill_null(False)
    days = text.str.head(len("2024-01-31"))
    return exact.cast(pl.String).zip_with(rounded, days.zip_with(midnight, text))


def _sheet_name(book: Any, source: Source) -> str:
    names: list[str] = book.sheet_names
    if (wanted := source.options.sheet) is not None:
        if (found := next((name for name in names if loosely(name) == loosely(wanted)), None)) is None:
            raise InputError(
                f"{source.name} has no sheet {quoted(wanted)}.{suggestion(wanted, names)} It has {listed(names)}."
            )
        return found
    sheets = [book.load_sheet(name, header_row=None, n_rows=40, dtypes="string") for name in names]
    filled = [sheet for sheet in sheets if sheet.width and sheet.visible == "visible"]
    if not filled:
        raise InputError(f"{source.name} has no rows on any sheet. Give a workbook with data in it.")
    expected = set(map(loosely, source.options.names))
    fitting = [
        own
        for own in filled
        if expected <= {loosely(cell or "") for row in own.to_polars().iter_rows() for cell in row}
    ]
    chosen = str((fitting or filled)[0].name)
    if len(filled) > 1:
        every = listed([own.name for own in filled])
        warn(f"{source.name} has the sheets {every}. {quoted(chosen)} is read; see --sheet.")
    return chosen


def _check_size(content: Path | bytes, source: Source) -> None:
    """One cell in the far corner would make the library ask for hundreds of gigabytes."""
    if not source.start.startswith(b"PK"):
        return
    packed, limits = len(content) if isinstance(content, bytes) else content.stat().st_size, source.options.limits
    with zipfile.ZipFile(io.BytesIO(content) if isinstance(content, bytes) else content) as archive:
        limits.check_unpacking(source.name, packed, sum(entry.file_size for entry in archive.infolist()))
        for entry in (entry for entry in archive.infolist() if "worksheets/" in entry.filename):
            width, height, xml = 0, 0, archive.read(entry)
            if b' t="e"' in xml:
                warn(f"{source.name} has cells with errors such as #DIV/0!. They are read as gaps.")
            for cell in _CELL.finditer(xml):
                width, height = max(width, int(cell[1][:4], 36) - 9), max(height, int(cell[2][:12]))
            limits.check_unpacking(source.name, packed, width * height * _CELL_BYTES // 16)


WORKBOOK = Format(
    title="workbook",
    read=read_workbook,
    first_bytes=(b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),  # A zip archive, and the container of the older .xls.
    exclusive_options=("sheet",),
)
