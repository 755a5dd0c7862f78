"""From a path to bytes and lines of text: standard input, compression, encoding and their limits."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import select
import sys
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any, TypeAlias

from labelwise.errors import InputError, quoted
from labelwise.runtime.files import PathLike, content_of, is_path, name_of, open_for_reading
from labelwise.tables.formats.options import ReadOptions

_HEAD_BYTES, _BLOCK_BYTES = 1 << 20, 1 << 16
_UNPACKERS: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh[1-9](1AY|\x17rE)": bz2.open, rb"\xfd7zXZ": lzma.open}
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz")

Line: TypeAlias = tuple[int, str | InputError]
"""A line's number, and its text or why it could not be read."""


class LongLineError(InputError):
    """A line is over the limit. It may never end, so this is reported before any more is read."""


class Source:
    def __init__(self, name: str, path: Path | None, stream: Any, options: ReadOptions) -> None:
        self.name, self.path, self.options, self._stream = name, path, options, stream
        self._live, self._packed = options.live and not (path and path.is_file()), False
        self.held = 0
        """Rows that a reader has taken to look at, and not yet passed on."""
        self._waiting: deque[Line] = deque()
        self._blocks = self._read(stream)
        self.start = self._start()
        """The first bytes, unpacked."""
        if unpack := next((own for mark, own in _UNPACKERS.items() if re.match(mark, self.start)), None):
            self._blocks = self._unpacked(unpack, chain([self.start], self._blocks))
            self._live, self._packed = False, True
            self.start = self._start()

    @property
    def suffix(self) -> str:
        return unpacked_name(Path(self.name)).suffix.lower()

    @cached_property
    def encoding(self) -> str:
        return _checked(self.options.encoding) if self.options.encoding else _guess_encoding(self.start, self.name)

    @cached_property
    def start_text(self) -> str:
        return self.start.decode(self.encoding, errors="ignore").lstrip("\ufeff")

    @property
    def goes_on(self) -> bool:
        """Whether there may be more than `start`."""
        return self._live or len(self.start) >= _HEAD_BYTES

    @cached_property
    def head(self) -> str:
        """The start of the text, in whole lines, from which the format is guessed."""
        text = self.start_text
        return (self.goes_on and text[: max(text.rfind("\n"), text.rfind("\r")) + 1]) or text

    def whole(self) -> Path | bytes:
        """For a library that must seek: the file's path if it is a plain file, or else its bytes."""
        plain = self.path is not None and self.path.is_file() and not self._packed
        return self.path if self.path is not None and plain else b"".join(chain([self.start], self._blocks))

    def texts(self) -> Iterator[str]:
        decoder, first = codecs.getincrementaldecoder(self.encoding)(), True
        try:
            for block in chain([self.start], self._blocks, [b""]):
                text = decoder.decode(block, final=not block)
                yield text.lstrip("\ufeff") if first else text
                first = first and not text
        except UnicodeError:
            raise InputError(
                f"{self.name} is not {self.encoding} throughout. Name its encoding with --encoding, such as cp1252."
            ) from None

    def lines(self) -> Iterator[Line]:
        """The lines, with their line ends. A live reading reports an overlong one in its place, and goes on."""
        for lines in self._lines_by_block():
            self._waiting.extend(lines)
            while self._waiting:
                line = self._waiting.popleft()
                if isinstance(line[1], InputError) and not self.options.live:
                    raise line[1]
                yield line

    def filled_lines(self) -> Iterator[Line]:
        """The lines that are not blank."""
        return ((number, line) for number, line in self.lines() if isinstance(line, InputError) or line.strip())

    def _lines_by_block(self) -> Iterator[list[Line]]:
        limit = self.options.limits.line
        number, length = 1, 0
        pieces: list[str] = []  # Of the line that has not ended yet. Past the limit, no more are kept.
        for text in self._texts_with_whole_line_ends():
            lines: list[Line] = []
            for piece in io.StringIO(text, newline=""):
                ended = piece[-1] in "\r\n"
                if ended and not length and len(piece) <= limit:
                    lines.append((number, piece))
                    number += 1
                    continue
                if length + len(piece) <= limit:
                    pieces.append(piece)
                elif length <= limit:
                    lines.append((number, self._long_line(number, length + len(piece))))
                    pieces = []
                length += len(piece)
                if ended:
                    if pieces:
                        lines.append((number, "".join(pieces)))
                    number, length, pieces = number + 1, 0, []
            yield lines
        if pieces:
            yield [(number, "".join(pieces))]

    def _texts_with_whole_line_ends(self) -> Iterator[str]:
        """A block's last carriage return may be the first half of a line end, so it waits for the next block."""
        held = ""
        for block in self.texts():
            text = held + block
            held = "\r" if text.endswith("\r") else ""
            yield text.removesuffix("\r")
        yield held

    def _long_line(self, number: int, length: int) -> LongLineError:
        finding = f"{self.name}, line {number}: the line has {length:,} characters or more"
        return LongLineError(str(self.options.limits.passed("line", finding)))

    def idle(self) -> bool:
        """Whether asking for another line would mean waiting for a writer."""
        return self._live and self.held <= 0 and not self._waiting and not self._ready()

    def _ready(self) -> bool:
        try:
            return bool(select.select([self._stream], [], [], 0)[0])
        except (OSError, ValueError):  # Not every stream can be asked.
            return True

    def _start(self) -> bytes:
        start = b""
        for block in self._blocks:
            start += block
            if len(start) >= _HEAD_BYTES or (self._live and start.count(b"\n") >= 2 and not self._ready()):
                break
        return start

    def _read(self, stream: Any) -> Iterator[bytes]:
        try:
            yield from iter(lambda: stream.read1(_BLOCK_BYTES), b"")
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{self.name} is damaged or cut short ({error}). Copy or compress it again.") from None

    def _unpacked(self, unpack: Any, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Blocks that unpack too well are held back, so that the refusal comes before the work of parsing them."""
        packed, unpacked, held, limits = _Joined(blocks), 0, deque[bytes](), self.options.limits
        for block in self._read(unpack(packed)):
            unpacked += len(block)
            limits.check_unpacking(self.name, packed.count, unpacked)
            held.append(block)
            while held and unpacked <= limits.unpacking * packed.count:
                yield held.popleft()
        yield from held


class _Joined(io.RawIOBase):
    """Blocks as a stream again. A pipe cannot seek back to the bytes that showed it to be compressed."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.blocks, self.current, self.count = blocks, io.BytesIO(), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        buffer = memoryview(buffer)[:8192]  # What an unpacker reads ahead would count toward the limit's allowance.
        size = self.current.readinto(buffer)
        if size < len(buffer):
            self.current = io.BytesIO(next(self.blocks, b""))
            size += self.current.readinto(buffer[size:])
        self.count += size
        return size


@contextmanager
def open_source(path: PathLike | IO[Any], options: ReadOptions) -> Iterator[Source]:
    if not is_path(path):
        yield _from_open_file(path, options)
    elif str(path) == "-":
        yield Source("standard input", None, sys.stdin.buffer, options)
    else:
        with open_for_reading(path) as file:
            yield Source(str(path), Path(path), file, options)


def _from_open_file(file: object, options: ReadOptions) -> Source:
    content = content_of(file, "The data")
    if isinstance(content, str):
        content, options = content.encode(errors="replace"), replace(options, encoding="utf-8")
    return Source(name_of(file), None, io.BytesIO(content), options)


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _PACKED_SUFFIXES else path


def _checked(encoding: str) -> str:
    try:
        b"text".decode(encoding, errors="ignore")
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {quoted(encoding)}. Try utf-8, utf-16 or cp1252.") from None
    return encoding


def _guess_encoding(head: bytes, name: str) -> str:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        return "utf-32" if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)) else "utf-16"
    if head.count(0) <= len(head) // 20:
        try:
            codecs.getincrementaldecoder("utf-8")().decode(head)
        except UnicodeDecodeError:
            return "cp1252"
        return "utf-8"
    from charset_normalizer import from_bytes

    if best := from_bytes(head[: min(len(head), 1 << 14) // 4 * 4], cp_isolation=["utf_16_le", "utf_16_be"]).best():
        return best.encoding.replace("_", "-")
    raise InputError(f"{name} does not look like text. If it is, name its encoding with --encoding.")
