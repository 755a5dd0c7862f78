"""JSON and JSON Lines: how their files are known, and where in a file the rows are."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from labelwise.errors import InputError, listed, quoted
from labelwise.tables.formats.chunks import Chunks
from labelwise.tables.formats.declaration import Format
from labelwise.tables.formats.headers import header_names, names_all, names_without_header
from labelwise.tables.formats.json_tables import NO_LINE, Record, tables_of_objects
from labelwise.tables.formats.json_values import list_items, top_level_values, values_by_line
from labelwise.tables.formats.source import Source
from labelwise.tables.table import Table, loosely

_LINES_SUFFIXES = (".jsonl", ".ndjson")
_SUFFIXES = (".json", *_LINES_SUFFIXES)
_OBJECT_OPENS = re.compile(r'\s*(\[\s*)?\{\s*["}]')
"""The start of an object, or of a list of objects."""
_LIST_OF_LISTS_OPENS = re.compile(r'\s*\[\s*\[\s*(["\d\[{-]|null|true|false|NaN)')
_TWO_OBJECT_LINES = re.compile(r"\s*\{[^\r\n]*\}[ \t,]*[\r\n]\s*\{")
_ONE_OBJECT_LINE = re.compile(r"\s*\{[^\r\n]*\}\s*?[\r\n]")
_UNFINISHED_OBJECT_LINE = re.compile(r"\s*\{[^\r\n]*")


def read_json_lines(source: Source) -> Chunks:
    return tables_of_objects(source, values_by_line(source), JSON_LINES.title)


def read_json(source: Source) -> Chunks:
    """The file's chunks. A list of objects, or one after another, is read an object at a time; any other, whole."""
    is_list = source.head.lstrip().startswith("[")
    values = list_items(source) if is_list else top_level_values(source)
    first_two = list(islice(values, 2))
    if is_list and first_two and isinstance(first_two[0][1], list):
        return _tables_of_lists(source, chain(first_two, values))
    if is_list or len(first_two) != 1:
        return tables_of_objects(source, chain(first_two, values), JSON.title)
    _, document = first_two[0]
    return tables_of_objects(source, ((NO_LINE, row) for row in _rows_within(document, source)), JSON.title)


def _tables_of_lists(source: Source, records: Iterator[Record]) -> Chunks:
    """The chunks for rows that are lists of values, as in [[1, "a"], [2, "b"]].

    pandas writes no header there, so the first row is one only if it has the expected names, or the user says so.
    """
    options = source.options
    line, first_row = next(records)
    cells = [str(cell) for cell in first_row]
    header = options.header is not False and (names_all(cells, options.names) if options.names else options.header)
    if header and cells:
        names = header_names([cells], f"{source.name}, line {line}")
        guess = f"line {line}"
    else:
        names, guess = names_without_header(len(cells), options.names, source.name)
        records = chain([(line, first_row)], records)
    objects = ((line, _named(row, names, f"{source.name}, line {line}")) for line, row in records)
    for chunk in tables_of_objects(source, objects, JSON.title):
        if isinstance(chunk, Table):
            chunk = replace(chunk, header=bool(header), guesses={**chunk.guesses, "header": guess})
        yield chunk


def _named(row: Any, names: tuple[str, ...], place: str) -> dict[str, Any] | InputError:
    """A list of values as an object with these keys, or why it cannot be one."""
    if isinstance(row, list) and len(row) == len(names):
        return dict(zip(names, row, strict=True))
    return InputError(f"{place}: {quoted(row)} is unlike the first row. Give every row a list of {len(names)} values.")


def _rows_within(document: Any, source: Source) -> list[Any]:
    """The rows of a file that is one value: those under one key, those of a layout of pandas, or the value itself."""
    if not isinstance(document, dict) or not document:
        return [document]
    if _is_split_layout(document):
        return _rows_of_split_layout(document, source)

    keys_name_columns = not set(map(loosely, source.options.names)).isdisjoint(map(loosely, document))
    keys_with_rows = [key for key, value in document.items() if _is_list_of_objects(value)]
    if keys_with_rows and not keys_name_columns:  # {"data": [{"x": 1}, {"x": 2}]}
        if len(keys_with_rows) > 1:
            raise InputError(
                f"{source.name} has several lists of rows: {listed(keys_with_rows)}. "
                "Put the one to read in its own file."
            )
        return list(document[keys_with_rows[0]])

    values = list(document.values())
    if all(isinstance(value, list) for value in values) and len(set(map(len, values))) == 1:  # {"x": [1, 2]}
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if not all(isinstance(value, dict) for value in values):
        return [document]
    inner_keys = dict.fromkeys(key for value in values for key in value)
    if keys_name_columns or all(key.isdigit() for key in inner_keys):  # {"x": {"0": 1, "1": 2}}
        return [{name: column.get(key) for name, column in document.items()} for key in inner_keys]
    return [{"key": key, **row} for key, row in document.items()]  # {"first": {"x": 1}, "second": {"x": 2}}


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], dict)


def _is_split_layout(document: dict[str, Any]) -> bool:
    """Whether it is like {"columns": ["x", "y"], "data": [[1, 2], [3, 4]]}."""
    names = document.get("columns")
    rows = document.get("data")
    if not isinstance(names, list) or not isinstance(rows, list):
        return False
    return all(isinstance(row, list) and len(row) == len(names) for row in rows)


def _rows_of_split_layout(document: dict[str, Any], source: Source) -> list[dict[str, Any]]:
    names = [str(name) for name in document["columns"]]
    if len(set(names)) < len(names):
        raise InputError(f"{source.name} names a column twice, among {listed(names)}. Give each its own name.")
    return [dict(zip(names, row, strict=True)) for row in document["data"]]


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
    """Whether the file starts with an object or a list of objects, and is not JSON Lines."""
    return bool(_OBJECT_OPENS.match(source.head)) and not _has_an_object_a_line(source)


def _is_a_list_of_lists(source: Source) -> bool:
    return bool(_LIST_OF_LISTS_OPENS.match(source.head))


JSON_LINES = Format(title="JSON Lines", read=read_json_lines, is_certain=_has_an_object_a_line)
# A file that is named as JSON Lines, but has no object a line, is read as JSON.
JSON = Format(
    title="JSON", read=read_json, is_certain=_is_other_json, suffixes=_SUFFIXES, is_likely=_is_a_list_of_lists
)
