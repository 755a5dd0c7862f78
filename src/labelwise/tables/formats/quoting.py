"""From lines of delimited text to rows of cells, in such a way that a stray quote swallows no row unnoticed.

A quote at the start of a cell takes in every line up to the next quote. If those lines look like rows, then either
the quoting is sound and the file can be read in two ways, which gets a warning; or it is not, and they are rows.

Quoting is sound if each quoted cell is closed just before a separator or a line end. The head is the file's start.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from labelwise.errors import InputError, warn
from labelwise.tables.formats.grid import Record
from labelwise.tables.formats.source import Source

_REMEDY = "A cell that starts with a quote must end with one, and any quote inside it must be doubled."
_MOSTLY = 0.8
"""Lines look like rows if more than this share have a row's width. One ragged row must not hide the others."""
_LIVE_LINES = 50
"""A stream does not wait for a closing quote beyond this many lines that look like rows."""
_MOST_WARNINGS = 10
_DIGITS = re.compile(r"\d+")


def split_rows(source: Source, separator: str) -> Iterator[Record]:
    """Every row with the line on which it starts. A blank line is a row of no cells."""
    return _Splitter(source, separator).rows()


class _Splitter:
    """Feeds lines to the standard parser, and keeps those of the current row, to read them anew if that fails."""

    def __init__(self, source: Source, separator: str) -> None:
        self.source = source
        self.separator = separator
        self.dialect: dict[str, Any] = {"delimiter": separator, "strict": True, "skipinitialspace": separator != " "}
        if separator == "\t" and self._head_has_no_quoting():  # Many tools write TSV with no quoting at all.
            self.dialect["quoting"] = csv.QUOTE_NONE
        mark = re.escape(separator)
        self.cell_pattern = re.compile(rf' *"(?P<quoted>(?:[^"]|"")*+)"(?={mark}|\Z)|(?P<bare>[^{mark}]*+)')
        """One cell: soundly quoted, or else bare up to the next separator."""
        self.lines = source.lines()
        self.taken: list[str] = []
        """The lines of the row that is being read."""
        self.last_number = 0
        """The number of the last line taken."""
        self.long_line: Record | None = None
        """An overlong line that stopped the parser, and is yet to be reported."""
        self.width = 0
        """The number of cells in the last row."""
        self.n_warnings = 0

    def rows(self) -> Iterator[Record]:
        """Every row with the line on which it starts, or with the reason why it cannot be read."""
        csv.field_size_limit(min(self.source.options.limits.line, 2**31 - 1))
        while True:  # An error or an overlong line ends a parser, and a new one takes over.
            try:
                yield from self._parsed_rows()
            except csv.Error as error:
                yield from self._rows_after(error)
                if self.taken:  # Its last line is to be read again.
                    continue
            else:
                if self.long_line is None:
                    return
            if self.long_line is not None:
                yield self.long_line
                self.long_line = None

    def _parsed_rows(self) -> Iterator[Record]:
        """The rows that one standard parser reads, until it fails or its lines end."""
        for cells in csv.reader(self._feed(), **self.dialect):
            if len(self.taken) == 1:
                yield self.last_number, cells
                self.width = len(cells) or self.width
            else:
                yield from self._rows_of_several_lines(cells)
            self.taken = []

    def _feed(self) -> Iterator[str]:
        """Lines for the parser, up to an overlong one. A line that is still `taken` is given again."""
        yield from self.taken[:1]
        if self.long_line is not None:
            return
        for number, line in self.lines:
            if isinstance(line, InputError):
                self.long_line = number, line
                return
            self.last_number = number
            self.taken.append(line)
            yield line
            if len(self.taken) == _LIVE_LINES and self.source.options.live and self._look_like_rows(self.width):
                raise csv.Error(f"a quote is still open after {_LIVE_LINES} lines")

    @property
    def _first_number(self) -> int:
        """The number of the first line taken."""
        return self.last_number - len(self.taken) + 1

    def _rows_of_several_lines(self, cells: list[str]) -> Iterator[Record]:
        """The one row of these `cells`, which the parser read from all the lines taken.

        But if it has the wrong width while those lines each have the right one, they are read as separate rows.
        """
        # A row of one cell above may have been a title, and says nothing of the table's width.
        if self.width not in (1, len(cells)) and self._look_like_rows(self.width):
            error = csv.Error(f"a quote takes in the rows down to line {self.last_number}")
            yield from self._rows_after(error, last_may_go_on=False)
            return
        if self.n_warnings < _MOST_WARNINGS and self._may_be_rows(cells):
            self.n_warnings += 1
            warn(
                f"{self.source.name}, line {self._first_number}: a quote opens a cell that ends on line "
                f"{self.last_number}, so these lines are read as one row, though each looks like a row. If they are "
                "rows, remove the stray quotes, or double them and put each of their cells in quotes."
            )
        yield self._first_number, cells
        self.width = len(cells)

    def _rows_after(self, error: csv.Error, last_may_go_on: bool = True) -> Iterator[Record]:
        """A record for each of the lines taken, which `error` has shown not to be one row. The first gets the error.

        With `last_may_go_on` the last line stays taken for the next parser, as it may open a sound cell. Lines of TSV
        that all have a row's width get no error: their quotes are read as plain characters.
        """
        first_number = self._first_number
        lines = self.taken
        self.taken = []
        widths = {len(self._as_typed(line)) for line in lines if line.strip()}
        # Only a tab is so rare inside a cell that a line with a row's number of them is certain to be a row.
        if self.separator == "\t" and widths == {self.width} and not _is_overlong_cell(error):
            for number, line in enumerate(lines, first_number):
                yield number, self._as_typed(line) if line.strip("\r\n") else []
            return
        if last_may_go_on and len(lines) > 1:
            self.taken = [lines.pop()]
        yield first_number, self._unreadable(first_number, error)
        for number, line in enumerate(lines[1:], first_number + 1):
            yield number, self._alone(number, line)

    def _alone(self, number: int, line: str) -> list[str] | InputError:
        """The cells of one line, or why it is no row by itself."""
        try:
            return next(csv.reader([line], **self.dialect))
        except csv.Error as error:
            return self._unreadable(number, error)

    def _unreadable(self, number: int, error: csv.Error) -> InputError:
        """Our error for the parser's, on the line of this number."""
        place = f"{self.source.name}, line {number}"
        if _is_overlong_cell(error):
            return self.source.options.limits.passed("line", f"{place}: a cell, or a quote that is not closed, goes on")
        return InputError(f"{place}: the row cannot be read ({error}). {_REMEDY}")

    def _as_typed(self, line: str) -> list[str]:
        """The cells of one line, if a quote that is not sound is a character like any other."""
        text = line.rstrip("\r\n")
        if '"' not in text:
            return text.split(self.separator)
        cells = []
        position = 0
        while position <= len(text):
            cell = self.cell_pattern.match(text, position)
            assert cell is not None  # A bare cell may be empty.
            cells.append(cell["bare"] if cell["quoted"] is None else cell["quoted"].replace('""', '"'))
            position = cell.end() + 1
        return cells

    def _look_like_rows(self, width: int) -> bool:
        """Whether most of the lines taken have `width` cells."""
        widths = Counter(len(self._as_typed(line)) for line in self.taken if line.strip())
        return widths[width] > _MOSTLY * widths.total()

    def _may_be_rows(self, cells: list[str]) -> bool:
        """Whether the lines taken, which the parser read as these cells, could as well be a row each."""
        return self._start_with_ids() or (self._look_like_rows(len(cells)) and not self._is_prose(cells))

    def _start_with_ids(self) -> bool:
        """Whether the first cells of the lines taken differ in their digits alone, as T17 and T18 do."""
        starts = [line.partition(self.separator) for line in self.taken if line.strip()]
        shapes = {_DIGITS.sub("0", first_cell) + separator for first_cell, separator, _ in starts}
        return len(starts) > 1 and len(shapes) == 1 and "0" in shapes.pop()

    def _is_prose(self, cells: list[str]) -> bool:
        """Whether a cell of several lines is prose, whose lines have a row's width only by chance.

        "Hello,\\nmy bill is late" looks like rows in a file of two columns.
        """
        text = "".join(cell for cell in cells if "\n" in cell or "\r" in cell)
        mark = re.escape(self.separator)
        if len(cells) > 1 and (self.separator.isspace() or re.search(rf"{mark}\S", text)):
            return False
        bare_head, n_quoted = self._head_without_quoted_cells
        if n_quoted > 1 and '"' not in bare_head:
            return True  # Whatever wrote this file knows how to quote.
        if len(cells) == 1:
            return False
        # Prose has a space or a line end after its commas. Rows may too, if they are spaced or end in an empty cell.
        spaced = f"{self.separator} "
        if spaced in text:
            return spaced not in bare_head
        return bool(cells[-1].strip())

    @cached_property
    def _head_without_quoted_cells(self) -> tuple[str, int]:
        """The head with its quoted cells taken out, and how many those were."""
        edge = re.escape(self.separator) + r"\r\n"
        return re.subn(rf'(?<![^{edge}])( *)"(?:[^"]|"")*+(?:"(?![^{edge}])|\Z)', r"\1", self.source.head)

    def _head_has_no_quoting(self) -> bool:
        """Whether the head's quotes are plain characters: they are not sound, yet every line has as many tabs."""
        head = self.source.head
        try:
            for _ in csv.reader(io.StringIO(head, newline=""), **self.dialect):
                pass
        except csv.Error as error:
            if self.source.goes_on and "unexpected end" in str(error):
                return False  # The head may end inside a sound cell.
            return len({line.count("\t") for line in head.split("\n") if line.strip()}) == 1
        return False


def _is_overlong_cell(error: csv.Error) -> bool:
    return "field limit" in str(error)
