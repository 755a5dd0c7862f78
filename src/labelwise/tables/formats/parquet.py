"""Parquet. Its columns keep their types, but for those that `parquet_types.py` makes plain."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl

from labelwise.errors import InputError
from labelwise.runtime.arrays import Array
from labelwise.tables.formats.chunks import CHUNK_BYTES, Chunks
from labelwise.tables.formats.declaration import Format
from labelwise.tables.formats.parquet_types import with_plain_types
from labelwise.tables.formats.source import Source
from labelwise.tables.table import Table

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
"""Where pandas and Dask write a frame's index. It is read only for a model that was trained with it."""

# A slice is the rows that are read from the file at once. It is then cut into chunks.
_FIRST_SLICE_ROWS = 256
_SLICE_BYTES = 2 * CHUNK_BYTES
"""How much text a slice should hold."""
_MOST_TEXT_ROWS = 4096
"""A slice with texts has no more rows than this, as long texts may follow short ones."""
_CHUNKS_PER_PLAIN_SLICE = 20
"""The length of a slice with no texts."""


def read_parquet(source: Source) -> Chunks:
    content = source.whole()
    size = len(content) if isinstance(content, bytes) else content.stat().st_size
    with _refusing_damage(source):
        file = io.BytesIO(content) if isinstance(content, bytes) else content.resolve()
        lazy = pl.scan_parquet(file, glob=False, hive_partitioning=False)
        n_rows = lazy.select(pl.len()).collect().item()
        schema = lazy.collect_schema()
    options = source.options
    n_cells = n_rows * len(schema)
    options.limits.check_unpacking(source.name, size, unpacked=n_cells)  # A cell is counted as one byte.
    indexes = [name for name in schema if _UNNAMED_INDEX.fullmatch(name) and name not in options.names]
    lazy = lazy.drop(indexes)
    if options.chunk_rows is None:
        frames: Iterable[pl.DataFrame] = [_rows(source, lazy, 0, n_rows)] if n_rows else []
    else:
        frames = _chunked(source, lazy, n_rows, options.chunk_rows)
    for frame in frames:
        guesses = {"format": PARQUET.title}
        yield Table(len(frame), frame, names=tuple(frame.columns), source=source.name, guesses=guesses, decimal=".")


def _chunked(source: Source, lazy: pl.LazyFrame, n_rows: int, chunk_rows: int) -> Iterator[pl.DataFrame]:
    """The rows in chunks. Reading a slice of the file costs a page or more, so several chunks are cut from each.

    The size of its texts is not known until a slice is read, so each takes its length from the one before.
    """
    start = 0
    length = _FIRST_SLICE_ROWS
    while start < n_rows:
        frame = _rows(source, lazy, start, length)
        start += length
        sizes = _row_bytes(frame)
        yield from _cut(frame, sizes, chunk_rows)
        length = _slice_length(sizes) if sizes.any() else _CHUNKS_PER_PLAIN_SLICE * chunk_rows


def _slice_length(sizes: Array) -> int:
    """How many rows the next slice should have, if they are like rows of these sizes in bytes."""
    return int(np.clip(_SLICE_BYTES // sizes.mean(), 1, _MOST_TEXT_ROWS))


def _rows(source: Source, lazy: pl.LazyFrame, start: int, length: int) -> pl.DataFrame:
    """`length` rows from `start`, read now, with plain types."""
    with _refusing_damage(source):
        return with_plain_types(lazy.slice(start, length).collect())


def _row_bytes(frame: pl.DataFrame) -> Array:
    """Each row's bytes of text, plus 1 for each cell that could hold any. A list counts as its column's average."""
    sizes = np.zeros(len(frame))
    for column in frame:
        if column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Binary):
            values = column if column.dtype == pl.Binary else column.cast(pl.String).cast(pl.Binary)
            sizes += 1 + values.bin.size().fill_null(0).to_numpy()
        elif column.dtype.is_nested():
            sizes += 1 + column.estimated_size() / len(column)
    return sizes


def _cut(frame: pl.DataFrame, sizes: Array, chunk_rows: int) -> Iterator[pl.DataFrame]:
    """The frame in chunks of at most `chunk_rows` rows and about `CHUNK_BYTES`. `sizes` has each row's bytes."""
    totals = np.concatenate([[0], np.cumsum(sizes)])
    start = 0
    while start < len(frame):
        full_at = int(np.searchsorted(totals, totals[start] + CHUNK_BYTES))
        stop = min(full_at, start + chunk_rows)
        yield frame[start:stop]
        start = stop


@contextmanager
def _refusing_damage(source: Source) -> Iterator[None]:
    """Inside this, Polars' errors become ours, which says that the file is damaged."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{source.name} is damaged, or is not Parquet ({error}). Copy or write it again.") from None


PARQUET = Format(title="Parquet", read=read_parquet, first_bytes=(b"PAR1",))
