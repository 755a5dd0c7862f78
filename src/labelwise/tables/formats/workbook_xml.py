"""What must be done to a workbook's XML before fastexcel reads it: a check of its size, and its cells with errors.

fastexcel reads #N/A as an empty cell, which among labels would mean "none". It refuses the whole sheet for an error
that it does not know, such as #SPILL!.
"""

import io
import re
import zipfile
from pathlib import Path

from labelwise.errors import warn
from labelwise.tables.formats.headers import NOT_KNOWN
from labelwise.tables.formats.source import Source

_CELL = re.compile(rb"""<(?:\w+:)?c [^>]*?\br=["'](?P<column>[A-Za-z]+)(?P<row>\d+)""")
"""The start of a cell in a sheet's XML, with its address, such as B7."""
_ERROR_TYPE = re.compile(rb"""t=["']e["']""")
_ERROR_CELL = re.compile(
    rb"""(?P<up_to_type> <(?:\w+:)?c \s [^<>]*? \b) t=["']e["']
    (?P<up_to_value> [^<>]*+ > \s*+
        (?: <(?:\w+:)?f \b [^<>]*+ > (?: [^<]*+ </(?:\w+:)?f> )? \s*+ )?  # A formula.
        <(?:\w+:)?v> )
    (?P<error> [^<]*+ )""",
    re.VERBOSE,
)
_AS_NOT_KNOWN = rb'\g<up_to_type>t="str"\g<up_to_value>' + NOT_KNOWN.encode()
_CELL_BYTES = 2
"""What each cell of a sheet's rectangle, filled or not, counts toward the limit on unpacking.

fastexcel takes 32 bytes for it. A sixteenth of that is counted, so that a sheet may be mostly empty.
"""


def checked_workbook(content: Path | bytes, source: Source) -> Path | bytes:
    """The workbook, with the text #N/A in each cell that held an error. One that would fill the memory is refused.

    One cell in the far corner would make fastexcel ask for hundreds of gigabytes.
    """
    if not source.start.startswith(b"PK"):  # The older .xls is no zip archive.
        return content
    limits = source.options.limits
    packed = len(content) if isinstance(content, bytes) else content.stat().st_size
    with zipfile.ZipFile(io.BytesIO(content) if isinstance(content, bytes) else content) as archive:
        limits.check_unpacking(source.name, packed, sum(entry.file_size for entry in archive.infolist()))
        errors = []
        for name in filter(_is_sheet, archive.namelist()):
            xml = archive.read(name)
            limits.check_unpacking(source.name, packed, _rectangle_cells(xml) * _CELL_BYTES)
            if _ERROR_TYPE.search(xml) and (cell := _ERROR_CELL.search(xml)):
                errors.append(_described(cell))
        if not errors:
            return content
        warn(f"{source.name} has cells with errors, such as {errors[0]}. They are read as {NOT_KNOWN}: not known.")
        return _without_errors(archive)


def _is_sheet(name: str) -> bool:
    return "worksheets/" in name


def _rectangle_cells(sheet_xml: bytes) -> int:
    """About how many cells lie between A1 and the sheet's last column and row; never fewer."""
    width = 0
    height = 0
    for cell in _CELL.finditer(sheet_xml):
        width = max(width, int(cell["column"][:4], 36) - 9)  # In base 36, A is 10. This overcounts past Z.
        height = max(height, int(cell["row"][:12]))
    return width * height


def _described(error_cell: re.Match[bytes]) -> str:
    """Such as "#REF! in B7". A cell need not give its address."""
    address = _CELL.match(error_cell[0])
    place = b" in " + address["column"] + address["row"] if address else b""
    return (error_cell["error"][:20] + place).decode(errors="replace")


def _without_errors(archive: zipfile.ZipFile) -> bytes:
    """A copy of the workbook in which each error is the text #N/A."""
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as written:
        for name in archive.namelist():
            part = archive.read(name)
            written.writestr(name, _ERROR_CELL.sub(_AS_NOT_KNOWN, part) if _is_sheet(name) else part)
    return copy.getvalue()
