"""Write Parquet a chunk at a time. Polars cannot add to a file, so the rows wait on disk and are joined at the end."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import polars as pl

_PART_BYTES = 1 << 24
_PART_CHUNKS = 1000
"""Chunks are held in memory until they are so large, or so many."""


@contextmanager
def parquet_writer(file: BinaryIO, scratch: Path) -> Iterator[Callable[[pl.DataFrame], None]]:
    """A function that takes each chunk. All reach `file` when the block ends. `scratch` is an empty folder."""
    parts = _Parts(scratch)
    yield parts.add
    parts.join(file)


class _Parts:
    """The rows so far: the earlier ones in files, and the latest in memory."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.paths: list[Path] = []
        self.held: list[pl.DataFrame] = []
        self.n_held_bytes = 0.0
        self.n_rows = 0

    def add(self, chunk: pl.DataFrame) -> None:
        self.held.append(chunk)
        self.n_held_bytes += chunk.estimated_size()
        self.n_rows += len(chunk)
        if self.n_held_bytes >= _PART_BYTES or len(self.held) >= _PART_CHUNKS:
            self._put_on_disk()

    def join(self, file: BinaryIO) -> None:
        if self.held or not self.paths:
            self._put_on_disk()
        rows = pl.scan_parquet(self.paths, glob=False, hive_partitioning=False)
        with _as_system_error():
            rows.sink_parquet(file, row_group_size=self.n_rows // len(self.paths) + 1)

    def _put_on_disk(self) -> None:
        self.paths.append(self.folder / f"{len(self.paths)}.parquet")
        with _as_system_error():
            pl.concat(self.held or [pl.DataFrame()], rechunk=True).write_parquet(self.paths[-1], compression="lz4")
        self.held = []
        self.n_held_bytes = 0


@contextmanager
def _as_system_error() -> Iterator[None]:
    """Polars reports a full disk as an error of its own."""
    try:
        yield
    except pl.exceptions.ComputeError as error:
        raise OSError(str(error)) from error
