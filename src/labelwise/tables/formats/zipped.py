"""What a zip file holds: one file of rows, a workbook, or a model that was given in the place of rows."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, NamedTuple

from labelwise.errors import InputError, listed
from labelwise.tables.formats.options import Limits

ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
"""The first bytes of a zip file, and of an empty one."""
UNPACKING_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError)
"""What the standard library raises for compressed bytes that are damaged."""
_WORKBOOK_PART = re.compile(r"\[Content_Types\]\.xml|xl/.*|META-INF/manifest\.xml")
"""A name by which Excel's or OpenDocument's files are known."""
_CLUTTER = re.compile(r"(.*/)?(__MACOSX/.*|\._[^/]*|\.DS_Store|Thumbs\.db|desktop\.ini)")
"""What macOS and Windows add to a folder."""
_MODEL_MANIFEST = "manifest.json"
_MODEL_MANIFEST_START = b'{"format": "labelwise"'


class ZippedFile(NamedTuple):
    name: str
    """Without its folders."""
    stream: IO[bytes]
    """Its content, unpacked as it is read."""


def lone_file(file: IO[bytes], packed: int, source: str, limits: Limits) -> ZippedFile | None:
    """The one file in a zip file of `packed` bytes; or None if the zip file is a workbook. Any other is refused."""
    with _refusing_damage(source):
        archive = zipfile.ZipFile(file)
        if any(map(_WORKBOOK_PART.fullmatch, archive.namelist())):
            return None
        is_model = _is_model(archive)
    if is_model:
        raise InputError(f"{source} is a labelwise model file, not data. Give a file of rows in its place.")
    entry = _lone_entry(archive, source)
    limits.check_unpacking(source, packed, entry.file_size)  # No more than the declared size is ever given out.
    with _refusing_damage(source):
        return ZippedFile(PurePosixPath(entry.filename).name, archive.open(entry.filename))


def _is_model(archive: zipfile.ZipFile) -> bool:
    if _MODEL_MANIFEST not in archive.namelist():
        return False
    with archive.open(_MODEL_MANIFEST) as manifest:
        return manifest.read(len(_MODEL_MANIFEST_START)) == _MODEL_MANIFEST_START


def _lone_entry(archive: zipfile.ZipFile, source: str) -> zipfile.ZipInfo:
    """The archive's only file, apart from folders and clutter."""
    names = [name for name in archive.namelist() if not name.endswith("/") and not _CLUTTER.fullmatch(name)]
    if not names:
        raise InputError(f"{source} is a zip file with no file in it. Zip the file of rows again.")
    if len(names) > 1:
        raise InputError(f"{source} holds {len(names):,} files: {listed(names)}. Unzip it, and give the one to read.")
    return archive.getinfo(names[0])


@contextmanager
def _refusing_damage(source: str) -> Iterator[None]:
    try:
        yield
    except (*UNPACKING_ERRORS, ValueError, RuntimeError) as error:  # The last is for a password or an unknown method.
        raise InputError(
            f"{source} is damaged, or cannot be unzipped ({error}). Copy or save it again, with no password."
        ) from None
