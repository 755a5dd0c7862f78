"""Parquet. Its columns keep their types; a struct gives columns such as user.age."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from labelwise.errors import InputError
from labelwise.tables.formats.chunks import Chunks
from labelwise.tables.formats.source import Source
from labelwise.tables.table import Table


def read_parquet(source: Source) -> Chunks:
    content = source.whole()
    size = len(content) if isinstance(content, bytes) else content.stat().st_size
    with _refusing_damage(source):
        lazy = pl.scan_parquet(
            io.BytesIO(content) if isinstance(content, bytes) else content.resolve(),
            glob=False,
            hive_partitioning=False,
        )
        n_rows, width = lazy.select(pl.len()).collect().item(), len(lazy.collect_schema())
    source.options.limits.check_unpacking(source.name, size, n_rows * width)
    step = source.options.chunk_rows or max(n_rows, 1)
    # Each slice costs a page or more, so several chunks are cut from one.
    for start in range(0, n_rows, 20 * step):
        with _refusing_damage(source):
            frame = _flattened(lazy.slice(start, 20 * step).collect()).drop("__index_level_0__", strict=False)
        for part in frame.iter_slices(step):
            yield Table(
                len(part),
                part,
                names=tuple(part.columns),
                source=source.name,
                guesses={"format": "Parquet"},
                decimal=".",
            )


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    while structs := [name for name, kind in frame.schema.items() if isinstance(kind, pl.Struct)]:
        frame = frame.with_columns(
            pl.Series(own).struct.rename_fields([f"{name}.{each}" for each in own.struct.fields])
            for name in structs
            for own in [frame[name]]
        ).unnest(structs)
    return frame


@contextmanager
def _refusing_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{source.name} is damaged, or is not Parquet ({error}). Copy or write it again.") from None
