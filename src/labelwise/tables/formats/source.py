"""From a path to lines of text: standard input, compression and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from labelwise.errors import InputError, quoted
from labelwise.runtime.files import PathLike, open_for_reading

_HEAD_BYTES = 1 << 20
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz")


@dataclass(frozen=True)
class Source:
    name: str
    path: Path | None
    encoding: str
    head: str
    """The start of the text, in whole lines, from which the format is guessed."""
    lines: Iterator[str]
    """All the text, with its line ends."""

    @property
    def unpacked_name(self) -> Path:
        path = Path(self.name)
        return path.with_suffix("") if path.suffix.lower() in _PACKED_SUFFIXES else path


class _Rewound(io.RawIOBase):
    """A stream whose first bytes were already read. A pipe cannot seek back to them."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self.head, self.rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.head.read(len(buffer)) or self.rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def open_source(path: PathLike, encoding: str | None) -> Iterator[Source]:
    piped = str(path) == "-"
    name = "standard input" if piped else str(path)
    with ExitStack() as stack:
        stream: BinaryIO = sys.stdin.buffer if piped else stack.enter_context(open_for_reading(path))
        with _unpacking(name):
            head = stream.read(_HEAD_BYTES)
            for mark, unpack in _UNPACKERS.items():
                if head.startswith(mark) or (mark.startswith(b"BZh") and head[:3] + head[4:7] == b"BZh1AY"):
                    stream = unpack(io.BufferedReader(_Rewound(head, stream)))
                    head = stream.read(_HEAD_BYTES)
                    break
        encoding = _checked(encoding) if encoding else _guess_encoding(head, name)
        start = head.decode(encoding, errors="ignore").removeprefix("\ufeff")
        if len(head) == _HEAD_BYTES:
            start = start[: max(start.rfind("\n"), start.rfind("\r")) + 1] or start
        text = io.TextIOWrapper(io.BufferedReader(_Rewound(head, stream), 1 << 16), encoding, newline="")
        yield Source(name, None if piped else Path(path), encoding, start, _lines(text, name))


def _lines(text: io.TextIOWrapper, name: str) -> Iterator[str]:
    with _unpacking(name):
        try:
            if first := text.readline().removeprefix("\ufeff"):
                yield first
            yield from text
        except UnicodeError:
            raise InputError(
                f"{name} is not {text.encoding} throughout. Name its encoding with --encoding, such as cp1252."
            ) from None


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{name} is damaged or cut short ({error}). Copy or compress it again.") from None


def _checked(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"There is no encoding {quoted(encoding)}. Try utf-8, utf-16 or cp1252.") from None
    return encoding


def _guess_encoding(head: bytes, name: str) -> str:
    if b"\0" not in head:
        try:
            codecs.getincrementaldecoder("utf-8")().decode(head, final=len(head) < _HEAD_BYTES)
        except UnicodeDecodeError:
            pass
        else:
            return "utf-8"
    from charset_normalizer import from_bytes

    wide = b"\0" in head or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not wide:
        return "cp1252"
    if best := from_bytes(
        head[: len(head) // 4 * 4], cp_isolation=["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
    ).best():
        return best.encoding.replace("_", "-")
    raise InputError(f"{name} does not look like text. If it is, name its encoding with --encoding.")
