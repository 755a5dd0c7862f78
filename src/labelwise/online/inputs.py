"""Rows of any form as hashed features, and one row's labels as a vector."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from itertools import pairwise
from typing import Any
from zlib import crc32

import numpy as np
from scipy import sparse

from labelwise.errors import InputError, quoted
from labelwise.features.schema import Schema
from labelwise.features.terms import STEM_LETTERS
from labelwise.runtime.arrays import Array, canonical, dense
from labelwise.tables import cells
from labelwise.tables.inputs import TEXT_COLUMN, FromOne, as_table
from labelwise.tables.table import Table

BUCKETS = 1 << 20
UNKNOWN = -1
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+|[^\w\s.,;:|'\"()\[\]-]")
_LISTS = (list, tuple, set, frozenset, np.ndarray)
_TEXTUAL = frozenset({str, np.str_, np.ndarray})
"""NumPy would turn these into numbers if it could, and "3" is a name."""
Row = tuple[Array, Array]
"""Buckets (int64) and their values (float64)."""


@dataclass(frozen=True)
class Rows:
    starts: Array
    buckets: Array
    values: Array

    def __len__(self) -> int:
        return len(self.starts) - 1

    def row(self, at: int) -> Row:
        own = slice(self.starts[at], self.starts[at + 1])
        return self.buckets[own], self.values[own]

    def part(self, start: int, stop: int) -> "Rows":
        own = slice(self.starts[start], self.starts[stop])
        return Rows(self.starts[start : stop + 1] - self.starts[start], self.buckets[own], self.values[own])

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Rows":
        buckets, values = zip(*rows, (np.zeros(0, np.int64), np.zeros(0)), strict=True)
        return cls(np.cumsum([0, *map(len, buckets[:-1])]), np.concatenate(buckets), np.concatenate(values))


def as_row(x: Any) -> Row:
    """From an array, a sparse row, a text, or a dictionary of numbers, texts and lists of names."""
    if type(x) is not np.ndarray:
        if isinstance(x, Mapping):
            return _from_mapping(x)
        if isinstance(x, str):
            return _from_mapping({TEXT_COLUMN: x})
        if sparse.issparse(x) and (x.ndim == 1 or x.shape[0] == 1):
            own = x if x.format == "csr" else x.reshape(1, -1).tocsr()
            return own.indices.astype(np.int64) + isinstance(x, FromOne), own.data.astype(float)
        if hasattr(x, "to_dict") and getattr(x, "ndim", 0) == 1:
            return _from_mapping(x.to_dict())
    try:
        values = np.ascontiguousarray(x, float)
    except (TypeError, ValueError):
        values = np.zeros((0, 0))
    if values.ndim != 1 and (values.ndim != 2 or len(values) != 1):
        raise InputError("x must be one row: numbers, a sparse row, a text or a dictionary. For many use partial_fit.")
    return _positions(values.size), values.ravel()


def as_rows(X: Any, schema_for: Callable[[Table], Schema], numbered: bool = False) -> Rows:
    """`schema_for` says how to read a table's columns. With `numbered`, pandas' column 3 is an array's column 3."""
    if isinstance(X, list | tuple) and (len(X) == 0 or isinstance(X[0], Mapping | str)):
        return Rows.of([as_row("" if x is None else x) for x in X])
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf":
        return _from_matrix(X, _positions(X.shape[1]))
    table = as_table(X)
    if table.sparse:  # The indices as written, however many there come to be.
        matrix = next(iter(table.sparse.values())).matrix
        return Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data.astype(float))
    schema = schema_for(table)
    numbers = schema.numbers(table)
    names = tuple(schema.number_names(np.arange(schema.n_numbers))) if schema.columns else ()
    keys = {str(key): key for key in getattr(X, "columns", ())} if numbered else {}
    buckets = _buckets(tuple(keys.get(name, name) for name in names))
    rows = _from_matrix(numbers, buckets if schema.columns else _positions(numbers.shape[1]))
    return _with_words(rows, table, schema) if schema.worded else rows


def label_vector(y: Any, n_labels: int | None) -> Array:
    """int8: 1, 0, or `UNKNOWN` for NaN."""
    try:
        values = np.asarray(dense(y), float).reshape(-1)
    except (TypeError, ValueError):
        values = np.array([np.inf])
    on, unknown = values == 1, np.isnan(values)
    if not (on | unknown | (values == 0) | (values == -1)).all() or len(values) == 0:
        raise InputError(f"y is {quoted(y)}. Give 0 or 1 for each label (NaN if it is not known), or a set of names.")
    if n_labels is not None and len(values) != n_labels:
        raise InputError(f"y has {len(values)} values, but there are {n_labels} labels. Give one for each.")
    return np.asarray(on.view(np.int8) - unknown.view(np.int8))


def _from_matrix(X: Any, buckets: Array) -> Rows:
    if not sparse.issparse(X):
        values = np.ascontiguousarray(X, float).ravel()
        return Rows(np.arange(len(X) + 1) * X.shape[1], np.tile(buckets, len(X)), values)
    X = canonical(X)
    return Rows(X.indptr.astype(np.int64), buckets[X.indices], X.data.astype(float))


def _with_words(numbers: Rows, table: Table, schema: Schema) -> Rows:
    columns = [
        (column.lists(table) if column.kind == "list" else cells.as_text(column.raw(table))).to_list()
        for column in schema.worded
    ]
    rows = []
    for at, row in enumerate(zip(*columns, strict=True)):
        found = [
            bucket for column, cell in zip(schema.worded, row, strict=True) for bucket in _terms(column.name, cell)
        ]
        rows.append(_joined(numbers.row(at), found))
    return Rows.of(rows)


def _from_mapping(x: Mapping[Any, Any]) -> Row:
    if not _TEXTUAL.intersection(map(type, x.values())):
        try:
            return _buckets(tuple(x)), np.fromiter(x.values(), float, len(x))
        except (TypeError, ValueError):
            pass
    worded = {name: value for name, value in x.items() if isinstance(value, (str, *_LISTS))}
    numbers = {name: _number(name, value) for name, value in x.items() if name not in worded}
    found = [bucket for name, value in worded.items() for bucket in _terms(name, value)]
    return _joined((_buckets(tuple(numbers)), np.array(list(numbers.values()), float)), found)


def _number(name: Any, value: Any) -> float:
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        return (moment - datetime(1970, 1, 1, tzinfo=moment.tzinfo)).total_seconds()
    try:
        return np.nan if value is None else float(value)
    except (TypeError, ValueError):
        raise InputError(
            f"x[{name!r}] is a {type(value).__name__}. Give a number, a text or a list of names."
        ) from None


def _joined(numbers: Row, terms: list[int]) -> Row:
    distinct = list(dict.fromkeys(terms))
    return np.concatenate([numbers[0], np.array(distinct, np.int64)]), np.append(numbers[1], np.ones(len(distinct)))


def _terms(name: Any, cell: Any) -> Iterable[int]:
    """A list's names; or a text's words, word pairs and stems. A category is a short text."""
    if isinstance(cell, str):
        words = _WORD.findall(unicodedata.normalize("NFKC", cell).lower())
        stems = (word[:STEM_LETTERS] + "*" for word in words if len(word) >= STEM_LETTERS)
        terms = [*words, *map(" ".join, pairwise(words)), *stems]
    else:
        terms = sorted(str(each).lower() for each in (() if cell is None else cell))
    start = crc32(f"{name}=".encode(errors="replace"))
    return (crc32(term.encode(errors="replace"), start) % BUCKETS for term in terms)


@lru_cache(maxsize=8)
def _positions(width: int) -> Array:
    return np.arange(width)


@lru_cache(maxsize=8)
def _buckets(names: tuple[Any, ...]) -> Array:
    return np.fromiter(map(bucket_of, names), np.int64, len(names))


@lru_cache(maxsize=1 << 16)
def bucket_of(name: Any) -> int:
    """A whole number stands for that column of an array. Python's own hash would change from run to run."""
    return int(name if isinstance(name, int | np.integer) else crc32(str(name).encode(errors="replace"))) % BUCKETS
