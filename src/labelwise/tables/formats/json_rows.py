"""JSON and JSON Lines. Each object is a row; a nested one gives columns such as user.age; a missing key is a gap."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from labelwise.errors import InputError, listed, quoted, warn
from labelwise.tables.formats.chunks import Chunks, chunks, text_bytes
from labelwise.tables.formats.declaration import Format
from labelwise.tables.formats.source import Source
from labelwise.tables.numerals import with_plain_point
from labelwise.tables.table import Table, loosely

Record = tuple[int, Any]
"""The line on which a row starts, and its object or why it could not be read."""
_BATCH_ROWS = 5000
_LINES_SUFFIXES = (".jsonl", ".ndjson")
_SUFFIXES = (".json", *_LINES_SUFFIXES)
_OBJECT_OPENS = re.compile(r'\s*(\[\s*)?\{\s*["}]')
"""The start of an object, or of a list of objects."""
_TWO_OBJECT_LINES = re.compile(r"\s*\{[^\r\n]*\}[ \t,]*[\r\n]\s*\{")
_ONE_OBJECT_LINE = re.compile(r"\s*\{[^\r\n]*\}\s*?[\r\n]")
_UNFINISHED_OBJECT_LINE = re.compile(r"\s*\{[^\r\n]*")
_NEXT = re.compile(r"[^\s,]")


class Numeral(str):
    """A number kept as it was typed, since it may be a label or an id."""

    __slots__ = ()


class _RepeatedKeyError(ValueError):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise _RepeatedKeyError(f"an object has the key {quoted(repeated)} twice")
    return found


_DECODER = json.JSONDecoder(
    parse_int=Numeral, parse_float=Numeral, parse_constant=Numeral, object_pairs_hook=_object, strict=False
)


def read_json_lines(source: Source) -> Chunks:
    records = ((number, _parsed(source, number, line)) for number, line in source.filled_lines())
    return _tables(source, records, "JSON Lines")


def read_json(source: Source) -> Chunks:
    """A list of objects, or one after another, is read an object at a time. Any other layout is read whole."""
    values = _values(source, in_list=source.head.lstrip().startswith("["))
    first, second = next(values, None), next(values, None)
    records: Iterator[Record] = (each for each in chain([first, second], values) if each is not None)
    if first is not None and second is None and not source.head.lstrip().startswith("["):
        records = ((0, row) for row in _rows_within(first[1], source))
    return _tables(source, records, "JSON")


def _tables(source: Source, records: Iterator[Record], form: str) -> Chunks:
    """A chunk may hold nothing but empty objects, so the first row that has keys lends them to the rows above it."""
    builder = _Builder(source, form)
    leading: list[Record] = []
    for record in records:
        leading.append(record)
        if record[1] != {}:
            break
    if len(leading) > 1 and source.options.chunk_rows:
        with suppress(InputError):  # It is raised again in the row's own place.
            builder(leading[-1:])
    source.held = len(leading)
    return chunks(source, chain(leading, records), builder, _value_bytes, _BATCH_ROWS)


def _value_bytes(value: Any) -> int:
    """About how much text a value holds. It may be nested too deeply for recursion."""
    size, values = 0, [value]
    while values:
        value = values.pop()
        if isinstance(value, str):
            size += text_bytes(value)
        elif isinstance(value, dict):
            values += value.values()
        elif isinstance(value, list):
            values += value
    return size


def _values(source: Source, in_list: bool) -> Iterator[Record]:
    texts, buffer, line, at, ended = source.texts(), "", 1, 0, False
    opened = not in_list
    while True:
        start = found.start() if (found := _NEXT.search(buffer, at)) else len(buffer)
        line, at = line + buffer.count("\n", at, start), start
        if at < len(buffer) and in_list and buffer[at] == "[]"[opened]:
            at, in_list, opened = at + 1, not opened, True
            continue
        try:
            value, end = _DECODER.raw_decode(buffer, at)
        except (ValueError, RecursionError) as error:
            if ended and at == len(buffer) and not in_list:
                return
            cut_short = isinstance(error, json.JSONDecodeError) and (
                error.pos > len(buffer) - 12 or "Unterminated" in error.msg
            )
            if ended or not cut_short:
                raise _unreadable(source, line + buffer.count("\n", at, getattr(error, "pos", at)), error) from None
            # A document that holds all the rows may be longer than a line; no string in it may.
            size, limit = len(buffer) - at, source.options.limits.line
            if size > limit * (1 if in_list else 16) or len(buffer) - getattr(error, "pos", 0) > limit:
                finding = f"{source.name}, line {line}: one value has {size:,} characters or more"
                raise source.options.limits.passed("line", finding) from None
            parts, at, ended = [buffer[at:]], 0, True
            for text in texts:  # Doubling keeps the retries linear in all.
                parts.append(text)
                if (size := size - len(text)) < 0:
                    ended = False
                    break
            buffer = "".join(parts)
            continue
        yield line, value
        line, at = line + buffer.count("\n", at, end), end


def _rows_within(document: Any, source: Source) -> list[Any]:
    """{"data": [rows]}; pandas' columns, index and split layouts; or else one row."""
    if not isinstance(document, dict) or not document:
        return [document]
    values = list(document.values())
    names, rows = document.get("columns"), document.get("data")
    if (
        isinstance(names, list)
        and isinstance(rows, list)
        and all(isinstance(row, list) and len(row) == len(names) for row in rows)
    ):
        if len(set(map(str, names))) < len(names):
            raise InputError(f"{source.name} names a column twice, among {listed(names)}. Give each its own name.")
        return [dict(zip(map(str, names), row, strict=True)) for row in rows]
    expected = set(map(loosely, source.options.names))
    tables = [key for key, own in document.items() if isinstance(own, list) and own and isinstance(own[0], dict)]
    if tables and not expected & set(map(loosely, document)):
        if len(tables) > 1:
            raise InputError(
                f"{source.name} has several lists of rows: {listed(tables)}. Put the one to read in its own file."
            )
        return list(document[tables[0]])
    if all(isinstance(own, list) for own in values) and len(set(map(len, values))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if all(isinstance(own, dict) for own in values):
        if all(key.isdigit() for own in values for key in own) or expected & set(map(loosely, document)):
            keys = dict.fromkeys(key for own in values for key in own)
            return [{name: own.get(key) for name, own in document.items()} for key in keys]
        return [{"key": key, **own} for key, own in document.items()]
    return [document]


def _parsed(source: Source, line: int, text: str | InputError) -> Any:
    """The line's value, or why it has none."""
    if isinstance(text, InputError):
        return text
    try:
        return _DECODER.decode(text.strip().lstrip("\ufeff").removesuffix(","))
    except (ValueError, RecursionError) as error:
        return _unreadable(source, line, error)


def _unreadable(source: Source, line: int, error: Exception) -> InputError:
    if isinstance(error, RecursionError):
        return source.options.limits.passed("depth", f"{source.name}, line {line}: the JSON is hundreds of levels deep")
    cause = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else error
    return InputError(
        f"{source.name}, line {line}: this is not JSON ({cause}). Check that the file is complete, with double "
        "quotes, no comments or code fence, and no comma before a closing brace."
    )


class _Builder:
    """It remembers the keys, so that a chunk in which one never occurs still has its column."""

    def __init__(self, source: Source, form: str) -> None:
        self.source, self.guesses = source, {"format": form, "encoding": source.encoding}
        self.names: dict[str, None] = {}
        self.usual: dict[str, str] = {}
        self.decimal_comma = source.options.decimal in (",", "comma")

    def __call__(self, batch: list[Record]) -> Table:
        rows = []
        for number, (line, record) in enumerate(batch):
            place = f"{self.source.name}, line {line}" if line else f"{self.source.name}, row {number}"
            if not isinstance(record, dict):
                raise InputError(f'{place}: a row must be an object, such as {{"text": ...}}, unlike {quoted(record)}.')
            try:
                rows.append(_object(self._flattened(record, "", place, 1)))
            except _RepeatedKeyError as error:
                raise InputError(
                    f"{place}: {error}, once spaces are trimmed and nesting is undone. Rename one."
                ) from None
        first = not self.names
        self._respell(rows)
        self.names |= dict.fromkeys(key for row in rows for key in row)
        if len(self.names) > 1000 and len(self.names) * len(rows) > 50 * sum(map(len, rows)):
            raise InputError(
                f"{self.source.name} has {len(self.names):,} keys, and few in each row. Give them as one list."
            )
        found, expected = set(map(loosely, self.names)), self.source.options.names
        absent = [name for name in expected if loosely(name) not in found]
        only_gaps = self.source.options.keep_gap_rows and not self.names
        if first and absent and (len(absent) < len(expected) or only_gaps):
            warn(f"{self.source.name}: no row so far has the key {listed(absent)}. It is read as a gap.")
            self.names |= dict.fromkeys(absent)
            self.usual |= {loosely(name): name for name in absent}
        # A null where others have an object is a gap in each of the object's columns, and no column of its own.
        parents = {name.rpartition(".")[0] for name in self.names}
        names = tuple(name for name in self.names if name not in parents or any(row.get(name) for row in rows))
        if not names:
            raise InputError(f"{self.source.name} has only empty objects. Give each row its keys.")
        frame = pl.DataFrame([pl.Series(name, [row.get(name) for row in rows], pl.String) for name in names])
        lines = np.array([line for line, _ in batch])
        return Table(
            len(rows),
            frame,
            names=names,
            source=self.source.name,
            lines=lines if lines.all() else None,
            guesses=self.guesses,
            decimal=".",
        )

    def _respell(self, rows: list[dict[str, str | None]]) -> None:
        """Keys that differ only in case or spacing are one column, unless a row has both."""
        for key in dict.fromkeys(key for row in rows for key in row if key not in self.names):
            usual = self.usual.setdefault(loosely(key), key)
            if usual != key and not any(usual in row and key in row for row in rows):
                warn(f"{self.source.name}: the key {quoted(key)} is read as {quoted(usual)}.")
                for row in (row for row in rows if key in row):
                    row[usual] = row.pop(key)

    def _flattened(self, record: dict[str, Any], prefix: str, place: str, depth: int) -> list[tuple[str, str | None]]:
        cells: list[tuple[str, str | None]] = []
        for key, value in record.items():
            name = _column_name(prefix, key)
            if type(value) is Numeral:
                cells.append((name, with_plain_point(value) if self.decimal_comma else value))
            elif isinstance(value, dict):
                cells += self._flattened(value, name + ".", place, self._deeper(depth, place))
            elif value is None:
                cells.append((name, None))
            else:
                cells.append((name, _clean(value if isinstance(value, str) else self._text(value, place, depth))))
        return cells

    def _text(self, value: Any, place: str, depth: int) -> str:
        if isinstance(value, list):
            deeper = self._deeper(depth, place)
            return "[" + ", ".join(self._text(item, place, deeper) for item in value) + "]"
        if isinstance(value, dict):
            deeper = self._deeper(depth, place)
            return (
                "{"
                + ", ".join(f"{json.dumps(key)}: {self._text(own, place, deeper)}" for key, own in value.items())
                + "}"
            )
        return str(value) if isinstance(value, Numeral) else json.dumps(value, ensure_ascii=False)

    def _deeper(self, depth: int, place: str) -> int:
        if depth >= min(self.source.options.limits.depth, 200):
            raise self.source.options.limits.passed("depth", f"{place}: the JSON is {depth + 1} levels deep or more")
        return depth + 1


@lru_cache(maxsize=4096)
def _column_name(prefix: str, key: str) -> str:
    return _clean(prefix + key.strip()) or "(no name)"


def _clean(text: str) -> str:
    """JSON can spell half of a character, which no table can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _has_an_object_a_line(source: Source) -> bool:
    """Whether the first two lines are objects. If the file is named as JSON Lines, the first is enough."""
    text = source.start_text  # The second line may be too long to end in the head.
    if _TWO_OBJECT_LINES.match(text):
        return source.suffix in _SUFFIXES or bool(_OBJECT_OPENS.match(source.head))
    if source.suffix not in _LINES_SUFFIXES:
        return False
    is_still_arriving = source.options.live and _UNFINISHED_OBJECT_LINE.fullmatch(text)
    return bool(is_still_arriving or _ONE_OBJECT_LINE.match(text))


def _is_other_json(source: Source) -> bool:
    return bool(_OBJECT_OPENS.match(source.head)) and not _has_an_object_a_line(source)


JSON_LINES = Format(title="JSON Lines", read=read_json_lines, is_certain=_has_an_object_a_line)
# A file that is named as JSON Lines, but has no object a line, is read as JSON.
JSON = Format(title="JSON", read=read_json, is_certain=_is_other_json, suffixes=_SUFFIXES)
