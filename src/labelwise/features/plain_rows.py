"""A few rows, read with no table. Building one takes ten times as long as answering a row does.

Only cells that are plainly written are read here. Any other sends all the rows through a table, which reads every
spelling, and has the errors and the warnings.
"""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from labelwise.features.schema import Schema
from labelwise.features.tokeniser import WHITE_SPACE, is_read_alike, plain_name_of
from labelwise.outputs.mentions import is_gap
from labelwise.outputs.printed import LIST_SEPARATORS
from labelwise.runtime.arrays import Array
from labelwise.tables.cells import WHOLE
from labelwise.tables.columns import Column
from labelwise.tables.formats.json_values import Numeral
from labelwise.tables.inputs import TEXT_COLUMN

MOST_PLAIN_ROWS = 100
"""For more, a table is faster."""
_LARGEST_WHOLE = 2**53
_NUMERAL = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,30})?(e[-+]?[0-9]{1,2})?")
_SPELT_NUMBERS = {"true": 1.0, "false": 0.0, "": math.nan}
_LONGEST_TEXT = 20_000
"""Polars is faster on a longer one, and lets other threads run meanwhile."""
_ISO_DATE = re.compile(r"(19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}([T ]([01][0-9]|2[0-3])(:[0-5][0-9]){2})?")
_LISTED_NAME = re.compile(r"[\w ./&+#-]*")
"""A name with nothing in it that could separate, quote or enclose others."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class _NotPlainError(Exception):
    """A cell has to be read through a table."""


@dataclass(frozen=True)
class PlainRows:
    numbers: Array
    """As `Schema.numbers` gives them."""
    cells: Mapping[str, Sequence[Any]]
    """For each other column, by name: a trimmed text, a category's plain name, or a list of plain names."""
    source: str = "X"
    """What messages call the rows."""

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, row: int) -> str:
        return f"{self.source}, row {row}"


def plain_rows(X: Any, schema: Schema) -> PlainRows | None:
    """The rows of a short list of texts or dictionaries, or of a short frame or array; None unless they are plain."""
    if type(X) is np.ndarray:
        return _from_array(X, schema)
    records = _records(X, schema) if schema.columns else None
    if not records:
        return None
    try:
        numbers = [_numbers(record, schema) for record in records]
        cells = {
            column.name: [_READERS[column.kind](record[column.name], column) for record in records]
            for column in schema.worded
        }
    except (_NotPlainError, KeyError):
        return None
    for row, values in enumerate(numbers):
        if not any(column[row] for column in cells.values()) and all(map(math.isnan, values)):
            return None  # An empty row gets a warning.
    return PlainRows(np.array(numbers), cells)


def _from_array(X: Array, schema: Schema) -> PlainRows | None:
    fits = X.ndim == 2 and 0 < len(X) <= MOST_PLAIN_ROWS and not schema.worded and X.shape[1] == schema.n_numbers
    if not fits or X.dtype not in (np.float64, np.float32) or np.isinf(X).any() or np.isnan(X).all(1).any():
        return None
    return PlainRows(X, {})


def _records(X: Any, schema: Schema) -> Sequence[Mapping[Any, Any]] | None:
    """A dictionary for each row, if `X` is short and of a form that has them."""
    is_pandas = type(X).__name__ == "DataFrame" and type(X).__module__.partition(".")[0] == "pandas"
    if not (is_pandas or isinstance(X, list | tuple | pl.DataFrame)) or len(X) > MOST_PLAIN_ROWS:
        return None
    if is_pandas:
        names = list(X.columns)
        rows = X.to_numpy(object).tolist() if len(set(names)) == len(names) else []
        return [dict(zip(names, row, strict=True)) for row in rows]
    if isinstance(X, pl.DataFrame):
        return list(X.iter_rows(named=True))
    if all(type(row) is dict for row in X):
        return list(X)
    (first, *others) = schema.columns
    if all(type(row) is str for row in X) and not others and (first.kind == "text" or first.name == TEXT_COLUMN):
        return [{first.name: text} for text in X]
    return None


def _numbers(record: Mapping[str, Any], schema: Schema) -> list[float]:
    values = [_READERS[column.kind](record[column.name], column) for column in schema.numeric]
    for column in schema.vectors:
        vector = _unprinted(record[column.name], column)
        if type(vector) is not list or len(vector) != column.width or not set(map(type, vector)) <= {int, float}:
            raise _NotPlainError
        values += [_number(item, column) for item in vector]
    return values


def _number(cell: Any, column: Column) -> float:
    if isinstance(cell, float) and not math.isinf(cell):
        return cell
    if type(cell) in (int, bool, np.int64, np.int32) and -_LARGEST_WHOLE < cell < _LARGEST_WHOLE:
        return float(cell)
    if isinstance(cell, str) and column.spelling != "," and _NUMERAL.fullmatch(cell):
        return float(cell)
    if isinstance(cell, str) and cell in _SPELT_NUMBERS:
        return _SPELT_NUMBERS[cell]
    if is_gap(cell):
        return math.nan
    raise _NotPlainError


def _seconds(cell: Any, column: Column) -> float:
    if type(cell) is str and _ISO_DATE.fullmatch(cell):
        try:
            cell = datetime.fromisoformat(cell)
        except ValueError:
            raise _NotPlainError from None
    if type(cell) is date:
        cell = datetime(cell.year, cell.month, cell.day)
    if isinstance(cell, datetime) and cell == cell and cell.microsecond == 0:  # pandas' gap is a datetime too.
        return ((cell if cell.tzinfo else cell.replace(tzinfo=UTC)) - _EPOCH) / timedelta(seconds=1)
    if is_gap(cell):
        return math.nan
    raise _NotPlainError


def _text(cell: Any, column: Column) -> str:
    if type(cell) in (str, Numeral) and len(cell) <= _LONGEST_TEXT and is_read_alike(cell):
        return str.strip(cell, WHITE_SPACE)
    if is_gap(cell):
        return ""
    raise _NotPlainError


def _category(cell: Any, column: Column) -> str:
    if type(cell) in (int, float) and abs(cell) < _LARGEST_WHOLE and cell == int(cell):
        return str(int(cell))
    return str(cell).lower() if type(cell) is bool else plain_name_of(_text(cell, column))


def _names(cell: Any, column: Column) -> list[str]:
    cell = _unprinted(cell, column)
    if type(cell) is list and all(type(name) is str for name in cell):
        names = cell
    elif type(cell) is str and column.separator in LIST_SEPARATORS:
        names = cell.split(column.separator)
    elif is_gap(cell):
        return []
    else:
        raise _NotPlainError
    if not all(map(_LISTED_NAME.fullmatch, names)):
        raise _NotPlainError
    trimmed = (_text(name, column) for name in names)
    return [plain_name_of(name) for name in trimmed if name]


def _unprinted(cell: Any, column: Column) -> Any:
    """The list that a cell spells in JSON, or else the cell."""
    if type(cell) is str and cell.startswith("[") and column.whole_names == () and column.separator != WHOLE:
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


_READERS: dict[str, Callable[[Any, Column], Any]] = {
    "number": _number,
    "date": _seconds,
    "text": _text,
    "category": _category,
    "list": _names,
}
