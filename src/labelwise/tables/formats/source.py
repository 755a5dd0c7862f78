"""From a path to bytes and lines of text: standard input, compression, encoding and their limits.

A reading is live if `options.live` is set: rows are wanted as they arrive, and a bad line does not end it.
"""

import bz2
import codecs
import gzip
import io
import lzma
import re
import select
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any, TypeAlias

from labelwise.errors import InputError
from labelwise.runtime.files import PathLike, content_of, is_path, name_of, open_for_reading
from labelwise.tables.formats.encodings import guess_encoding, known_encoding
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.formats.zipped import UNPACKING_ERRORS, ZIP_STARTS, lone_file

_HEAD_BYTES = 1 << 20
"""So much of a file's start is read ahead, to guess its format and encoding from."""
_BLOCK_BYTES = 1 << 16
_UNPACKERS: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh[1-9](1AY|\x17rE)": bz2.open, rb"\xfd7zXZ": lzma.open}
"""The function that opens a compressed file, by the pattern of its first bytes."""
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")

Line: TypeAlias = tuple[int, str | InputError]
"""A line's number, and its text or why it could not be read."""


class LongLineError(InputError):
    """A line is longer than `limits.line`. It may never end, so this is reported before any more is read."""


class Source:
    """An open file, unpacked if it is compressed.

    `start` and `head` may be looked at freely. The whole content can be read only once: by `whole`, `texts`, `lines`
    or `filled_lines`.
    """

    def __init__(self, name: str, path: Path | None, stream: Any, options: ReadOptions) -> None:
        self.name = name
        self.path = path
        self.options = options
        self._n_held_rows = 0
        self._stream = stream
        self._may_block = options.live and not (path and path.is_file())
        """Whether a read may have to wait for a writer, while rows are wanted as they arrive."""
        self._is_packed = False
        self._content_name = name
        """The file's name; or for a zip file, that of the file in it."""
        self._zip_bytes: int | None = None
        """The size of the zip file, if the content comes out of one."""
        self._waiting_lines: deque[Line] = deque()
        self._blocks = self._read_blocks(stream)
        self.start = self._read_start()
        """The first bytes, unpacked."""
        if self.start.startswith(ZIP_STARTS):
            self._unzip()
        for pattern, unpack in _UNPACKERS.items():
            if re.match(pattern, self.start):
                self._start_anew(self._unpacked(unpack, chain([self.start], self._blocks)))
                break

    @property
    def suffix(self) -> str:
        """The name's suffix in lower case, without that of any compression: ".csv" for rows.CSV.gz."""
        return unpacked_name(Path(self._content_name)).suffix.lower()

    @cached_property
    def encoding(self) -> str:
        """The encoding that the user gave, or else a guess from the first bytes."""
        if self.options.encoding:
            return known_encoding(self.options.encoding)
        return guess_encoding(self.start, self.name, self.goes_on)

    @cached_property
    def start_text(self) -> str:
        """The first bytes as text, which may end in the middle of a line."""
        return self.start.decode(self.encoding, errors="ignore").lstrip("\ufeff")

    @property
    def goes_on(self) -> bool:
        """Whether there may be more than `start`."""
        return self._may_block or len(self.start) >= _HEAD_BYTES

    @cached_property
    def head(self) -> str:
        """The start of the text, in whole lines, from which the format is guessed."""
        text = self.start_text
        last_line_end = max(text.rfind("\n"), text.rfind("\r"))
        return text[: last_line_end + 1] if self.goes_on and last_line_end >= 0 else text

    def whole(self) -> Path | bytes:
        """For a library that must seek: the file's path if it is a plain file, or else its bytes."""
        if self.path is not None and self.path.is_file() and not self._is_packed:
            return self.path
        return b"".join(chain([self.start], self._blocks))

    def texts(self) -> Iterator[str]:
        """The text in blocks, which may end anywhere in a line. A byte order mark is left out."""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        at_start = True
        try:
            for block in chain([self.start], self._blocks, [b""]):
                text = decoder.decode(block, final=not block)
                yield text.lstrip("\ufeff") if at_start else text
                at_start = at_start and not text
        except UnicodeError:
            raise InputError(
                f"{self.name} is not {self.encoding} throughout. If it is text, name its encoding with --encoding, "
                "such as cp1252."
            ) from None

    def lines(self) -> Iterator[Line]:
        """The numbered lines, with their ends. An overlong one raises an error, which a live reading yields instead."""
        for lines in self._lines_by_block():
            self._waiting_lines.extend(lines)
            while self._waiting_lines:
                number, line = self._waiting_lines.popleft()
                if isinstance(line, InputError) and not self.options.live:
                    raise line
                yield number, line

    def filled_lines(self) -> Iterator[Line]:
        """The lines that are not blank."""
        return ((number, line) for number, line in self.lines() if isinstance(line, InputError) or line.strip())

    def _lines_by_block(self) -> Iterator[list[Line]]:
        """For each block of text, the lines that end in it, or that pass the limit in it."""
        limit = self.options.limits.line
        number = 1
        pieces: list[str] = []  # Of the line that has not ended yet. Past the limit, no more are kept.
        length = 0  # Of that line so far.
        for text in self._texts_with_whole_line_ends():
            lines: list[Line] = []
            for piece in io.StringIO(text, newline=""):
                ends_line = piece[-1] in "\r\n"
                if ends_line and length == 0 and len(piece) <= limit:  # A shortcut for nearly every line.
                    lines.append((number, piece))
                    number += 1
                    continue
                was_within_limit = length <= limit
                length += len(piece)
                if length <= limit:
                    pieces.append(piece)
                elif was_within_limit:
                    lines.append((number, self._long_line_error(number, length)))
                    pieces = []
                if ends_line:
                    if pieces:
                        lines.append((number, "".join(pieces)))
                    number += 1
                    pieces = []
                    length = 0
            yield lines
        if pieces:
            yield [(number, "".join(pieces))]

    def _texts_with_whole_line_ends(self) -> Iterator[str]:
        """As `texts`, but no block ends between the two halves of "\\r\\n": a last "\\r" waits for the next block."""
        carried = ""
        for block in self.texts():
            text = carried + block
            carried = "\r" if text.endswith("\r") else ""
            yield text.removesuffix("\r")
        yield carried

    def _long_line_error(self, number: int, length: int) -> LongLineError:
        finding = f"{self.name}, line {number}: the line has {length:,} characters or more"
        return LongLineError(str(self.options.limits.passed("line", finding)))

    def hold_rows(self, n_rows: int) -> None:
        """Note that a reader has read so many rows ahead, which it can pass on without waiting for more input."""
        self._n_held_rows = n_rows

    def release_row(self) -> None:
        """Note that a row has been passed on. Those read ahead go first."""
        self._n_held_rows = max(self._n_held_rows - 1, 0)

    def would_wait(self) -> bool:
        """Whether asking for another row would mean waiting for whoever writes to the pipe."""
        has_rows_at_hand = self._n_held_rows > 0 or len(self._waiting_lines) > 0
        return self._may_block and not has_rows_at_hand and not self._has_bytes_ready()

    def _has_bytes_ready(self) -> bool:
        try:
            return bool(select.select([self._stream], [], [], 0)[0])
        except (OSError, ValueError):  # Not every stream can be asked.
            return True

    def _unzip(self) -> None:
        """Go on with the one file that this zip file holds. A workbook is a zip file too, and stays as it is."""
        content = self.whole()
        file = io.BytesIO(content) if isinstance(content, bytes) else self._stream
        size = file.seek(0, io.SEEK_END)
        zipped = lone_file(file, size, self.name, self.options.limits)
        if zipped is None:
            file.seek(len(self.start))
            self._blocks = self._read_blocks(file)
        else:
            self._content_name = zipped.name
            self._zip_bytes = size
            self._start_anew(self._read_blocks(zipped.stream))

    def _start_anew(self, unpacked: Iterator[bytes]) -> None:
        """Take these blocks for the content, in place of the compressed ones."""
        self._blocks = unpacked
        self._may_block = False
        self._is_packed = True
        self.start = self._read_start()

    def _read_start(self) -> bytes:
        """Enough bytes to guess from. A writer that has paused after two lines is not waited for."""
        start = b""
        for block in self._blocks:
            start += block
            if len(start) >= _HEAD_BYTES:
                break
            if self._may_block and start.count(b"\n") >= 2 and not self._has_bytes_ready():
                break
        return start

    def _read_blocks(self, stream: Any) -> Iterator[bytes]:
        try:
            yield from iter(lambda: stream.read1(_BLOCK_BYTES), b"")
        except UNPACKING_ERRORS as error:
            raise InputError(f"{self.name} is damaged or cut short ({error}). Copy or compress it again.") from None

    def _unpacked(self, unpack: Any, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """The unpacked content of the compressed `blocks`. `unpack` is a function such as `gzip.open`.

        A small file can unpack to enough to fill the memory, so one that grows over `limits.unpacking` times is
        refused, once it is also large. While it is past that ratio but still small, its blocks are held back: a refusal
        then comes before the work of parsing them.
        """
        limits = self.options.limits
        packed = _BlockStream(blocks)
        n_unpacked = 0
        held_back: deque[bytes] = deque()
        for block in self._read_blocks(unpack(packed)):
            n_unpacked += len(block)
            n_packed = min(packed.n_read, self._zip_bytes or packed.n_read)
            limits.check_unpacking(self.name, n_packed, n_unpacked)
            held_back.append(block)
            while held_back and n_unpacked <= limits.unpacking * n_packed:
                yield held_back.popleft()
        yield from held_back


class _BlockStream(io.RawIOBase):
    """Blocks as a stream again. A pipe cannot seek back to the bytes that showed it to be compressed."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.blocks = blocks
        self.current = io.BytesIO()
        self.n_read = 0
        """How many bytes have been given out."""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # An unpacker that read far ahead would make `n_read` too large, and the file seem to grow less than it does.
        buffer = memoryview(buffer)[:8192]
        size = self.current.readinto(buffer)
        if size < len(buffer):
            self.current = io.BytesIO(next(self.blocks, b""))
            size += self.current.readinto(buffer[size:])
        self.n_read += size
        return size


@contextmanager
def open_source(path: PathLike | IO[Any], options: ReadOptions) -> Iterator[Source]:
    """The source for a path, for the user's open file, or for "-", which is standard input."""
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
        content = content.encode(errors="replace")
        options = replace(options, encoding="utf-8")
    return Source(name_of(file), None, io.BytesIO(content), options)


def unpacked_name(path: Path) -> Path:
    """The path without a last suffix such as .gz."""
    return path.with_suffix("") if path.suffix.lower() in _PACKED_SUFFIXES else path
