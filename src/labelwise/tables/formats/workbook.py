"""One sheet of an Excel workbook."""

from collections.abc import Iterator
from itertools import dropwhile
from typing import Any

import fastexcel
import polars as pl

from labelwise.errors import InputError, listed, quoted, suggestion, warn
from labelwise.tables.formats.chunks import Chunks
from labelwise.tables.formats.declaration import Format
from labelwise.tables.formats.grid import read_grid
from labelwise.tables.formats.headers import NOT_KNOWN
from labelwise.tables.formats.source import Source
from labelwise.tables.formats.workbook_xml import checked_workbook
from labelwise.tables.formats.zipped import UNPACKING_ERRORS
from labelwise.tables.numerals import decimal_mark, with_plain_point
from labelwise.tables.table import loosely

_TOP_ROWS = 40
"""So many rows of each sheet are searched for the expected columns."""
_LONGEST_NUMBER = 100
"""Longer cells are not searched for a decimal mark, as the search makes several copies of them."""
_DAMAGE = (*UNPACKING_ERRORS, fastexcel.FastExcelError, RuntimeError, pl.exceptions.PanicException)
"""What the libraries raise for a file that is not a sound workbook."""


def read_workbook(source: Source) -> Chunks:
    content = source.whole()
    try:
        book = fastexcel.read_excel(checked_workbook(content, source))
        name = _sheet_name(book, source)
        columns = _columns(book, name, decimal_comma=source.options.decimal_mark == ",")
    except _DAMAGE as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{source.name} is damaged, or no workbook ({cause}). Save it again as .xlsx, with no password."
        ) from None
    rows = pl.DataFrame(columns).fill_null("").iter_rows(buffer_size=64)
    records: Iterator[tuple[int, list[str]]] = enumerate(map(_cells, rows), 1)
    if len(columns) == 1:  # An empty cell among texts is a row, but not one above them.
        records = dropwhile(_is_empty, records)
    return read_grid(source, records, {"format": WORKBOOK.title, "sheet": name}, decimal=".")


def _cells(row: tuple[str, ...]) -> list[str]:
    """The row's cells. A row of nothing but errors, as formulas leave below the data, is empty."""
    return [""] * len(row) if NOT_KNOWN in row and set(row) <= {NOT_KNOWN, ""} else list(row)


def _is_empty(record: tuple[int, list[str]]) -> bool:
    _, cells = record
    return not "".join(cells).strip()


def _columns(book: Any, sheet: str, decimal_comma: bool) -> list[pl.Series]:
    """The sheet's columns as text. `decimal_comma` says that the user has stated that mark."""

    def read(kind: str) -> Any:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()

    # As text a number keeps only nine decimals, and as a number a date or a name is lost: so both are read.
    columns = [_exact_text(text, exact) for text, exact in zip(read("string"), read("float"), strict=True)]
    if not decimal_comma and not any(map(_has_decimal_commas, columns)):
        return columns
    # Some numbers were typed as text with decimal commas, so a true number's point must not seem to group thousands.
    # A third reading finds the true numbers: as a boolean, a cell of text is null.
    return [
        column.zip_with(as_boolean.is_null(), column.map_elements(with_plain_point, pl.String))
        for column, as_boolean in zip(columns, read("boolean"), strict=True)
    ]


def _has_decimal_commas(column: pl.Series) -> bool:
    return decimal_mark(column.filter(column.str.len_bytes() <= _LONGEST_NUMBER)) == ","


def _exact_text(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """One column from its readings as text and as numbers: the text, with every digit, and no time on a plain date."""
    is_rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    text = text.cast(pl.String)
    is_midnight = text.str.contains(r"^\d{4}-\d\d-\d\d 00:00:00$").fill_null(False)
    text = text.str.head(len("2024-01-31")).zip_with(is_midnight, text)
    return numbers.cast(pl.String).zip_with(is_rounded, text)


def _sheet_name(book: Any, source: Source) -> str:
    """The sheet that the user named; or else the first that has the expected columns, or the first with any cells."""
    if source.options.sheet is not None:
        return _named_sheet(source.options.sheet, book.sheet_names, source.name)
    tops = [book.load_sheet(name, header_row=None, n_rows=_TOP_ROWS, dtypes="string") for name in book.sheet_names]
    filled = [sheet for sheet in tops if sheet.width and sheet.visible == "visible"]
    if not filled:
        raise InputError(f"{source.name} has no rows on any sheet. Give a workbook with data in it.")
    fitting = [sheet for sheet in filled if _has_names(sheet, source.options.names)]
    chosen = str((fitting or filled)[0].name)
    if len(filled) > 1:
        names = listed([sheet.name for sheet in filled])
        warn(f"{source.name} has the sheets {names}. {quoted(chosen)} is read; see --sheet.")
    return chosen


def _named_sheet(wanted: str, names: list[str], source: str) -> str:
    """The workbook's spelling of the sheet that the user named, whatever its case and spacing."""
    for name in names:
        if loosely(name) == loosely(wanted):
            return name
    raise InputError(f"{source} has no sheet {quoted(wanted)}.{suggestion(wanted, names)} It has {listed(names)}.")


def _has_names(sheet: Any, names: tuple[str, ...]) -> bool:
    """Whether each of the names is in some cell of the sheet."""
    cells = {loosely(cell or "") for row in sheet.to_polars().iter_rows() for cell in row}
    return cells.issuperset(map(loosely, names))


WORKBOOK = Format(
    title="workbook",
    read=read_workbook,
    first_bytes=(b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),  # A zip archive, and the container of the older .xls.
    exclusive_options=("sheet",),
)
