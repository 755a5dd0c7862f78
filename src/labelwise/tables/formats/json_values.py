"""The values in JSON text, one at a time, each with the line on which it starts.

The standard library parses them. A streaming parser such as ijson would refuse the NaN that Python writes, respell
numbers that may be labels, and not tell the line of a row or of a fault.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from labelwise.errors import InputError, quoted
from labelwise.tables.formats.source import Source

_NO_SEPARATOR = re.compile(r"[^\s,]|\Z")
"""The next character that is no space or comma, or else the end."""
_LONGEST_TOKEN = 12
"""A fault this near the end of the text at hand may be only the first half of a word such as -Infinity."""
_LINES_PER_DOCUMENT = 16
"""An object that may hold all the rows can be this many times as long as the limit on a line."""


class Numeral(str):
    """A number kept as it was typed, since it may be a label or an id."""

    __slots__ = ()


class RepeatedKeyError(ValueError):
    """An object has one key twice."""


def dict_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """As `dict(pairs)`, but a key that comes twice is an error."""
    found = dict(pairs)
    if len(found) < len(pairs):
        [(repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise RepeatedKeyError(f"an object has the key {quoted(repeated)} twice")
    return found


DECODER = json.JSONDecoder(
    parse_int=Numeral, parse_float=Numeral, parse_constant=Numeral, object_pairs_hook=dict_without_repeats, strict=False
)


def values_by_line(source: Source) -> Iterator[tuple[int, Any]]:
    """The value on each line that is not blank. For a line that has none, the InputError that says why."""
    for number, line in source.filled_lines():
        yield number, line if isinstance(line, InputError) else _value_or_error(source, number, line)


def _value_or_error(source: Source, number: int, line: str) -> Any:
    try:
        return DECODER.decode(line.strip().lstrip("\ufeff").removesuffix(","))
    except (ValueError, RecursionError) as error:
        return _unreadable(source, number, error)


def list_items(source: Source) -> Iterator[tuple[int, Any]]:
    """The items of the list with which the text starts, and then any values that follow the list."""
    cursor = _Cursor(source)
    cursor.take("[")
    while not cursor.take("]"):
        yield cursor.take_value(longest=source.options.limits.line)
    yield from _remaining_values(cursor)


def top_level_values(source: Source) -> Iterator[tuple[int, Any]]:
    """The values that follow one another in the text, whatever lines they are on."""
    return _remaining_values(_Cursor(source))


def _remaining_values(cursor: "_Cursor") -> Iterator[tuple[int, Any]]:
    while cursor.peek():
        yield cursor.take_value(longest=_LINES_PER_DOCUMENT * cursor.source.options.limits.line)


class _Cursor:
    """A place in the source's text. It holds little more of the text than the value that it is at."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._blocks = source.texts()
        self._has_read_all = False
        self._text = ""
        self._position = 0
        self._line = 1

    def peek(self) -> str:
        """Move past spaces and commas, and return the character there; or "" at the end of the file."""
        while True:
            found = _NO_SEPARATOR.search(self._text, self._position)
            assert found is not None
            self._move_to(found.start())
            if found[0] or self._has_read_all:
                return found[0]
            self._read_more()

    def take(self, character: str) -> bool:
        """Move past this character if it comes next, and say whether it did."""
        if self.peek() != character:
            return False
        self._position += 1
        return True

    def take_value(self, longest: int) -> tuple[int, Any]:
        """Move past the next value, and return its line and the value. It may have about `longest` characters."""
        self.peek()
        line = self._line
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                if self._has_read_all or not _may_be_cut_short(error):
                    self._move_to(error.pos)
                    raise _unreadable(self.source, self._line, error) from None
                self._check_length(longest, last_token_start=error.pos)
                self._read_more()
            except (RepeatedKeyError, RecursionError) as error:
                raise _unreadable(self.source, line, error) from None
            else:
                self._move_to(end)
                return line, value

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> None:
        """Drop the text that is passed, and read at least as much again as is left.

        An unfinished value is parsed anew after each reading, so doubling keeps the total time linear.
        """
        parts = [self._text[self._position :]]
        wanted = len(parts[0])
        for block in self._blocks:
            parts.append(block)
            wanted -= len(block)
            if wanted < 0:
                break
        else:
            self._has_read_all = True
        self._text = "".join(parts)
        self._position = 0

    def _check_length(self, longest: int, last_token_start: int) -> None:
        """Refuse an unfinished value that is too long, or in which one string is longer than a line may be."""
        limits = self.source.options.limits
        length = len(self._text) - self._position
        if length > longest or len(self._text) - last_token_start > limits.line:
            finding = f"{self.source.name}, line {self._line}: one value has {length:,} characters or more"
            raise limits.passed("line", finding) from None


def _may_be_cut_short(error: json.JSONDecodeError) -> bool:
    """Whether more text could mend the fault."""
    return error.pos > len(error.doc) - _LONGEST_TOKEN or "Unterminated" in error.msg


def _unreadable(source: Source, line: int, error: Exception) -> InputError:
    """Our error for one of the decoder's."""
    if isinstance(error, RecursionError):
        return source.options.limits.passed("depth", f"{source.name}, line {line}: the JSON is hundreds of levels deep")
    cause = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else error
    return InputError(
        f"{source.name}, line {line}: this is not JSON ({cause}). Check that the file is complete, with double "
        "quotes, no comments or code fence, and no comma before a closing brace."
    )
