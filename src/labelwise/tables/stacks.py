"""The cells of many columns, end to end in one series.

A query of Polars has a fixed cost, which dwarfs the work on a few hundred cells. One query on a stack serves all its
columns, so that a wide table costs what its cells cost.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl

from labelwise.runtime.arrays import Array, row_chunks

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
_STACK_CELLS = 500_000


@dataclass(frozen=True)
class Stack:
    """Columns of one type, each after the other. A mask has a boolean for each cell, where null counts as false."""

    cells: pl.Series
    sizes: Array
    """How many cells each column has."""

    @classmethod
    def of(cls, columns: Sequence[pl.Series]) -> "Stack":
        return cls(pl.concat(columns, rechunk=True), np.array([len(column) for column in columns]))

    def count(self, mask: pl.Series | Array) -> Array:
        """For each column, how many of its cells the mask marks."""
        marks = mask.fill_null(False).to_numpy() if isinstance(mask, pl.Series) else mask
        n_marked_before_ends = np.searchsorted(np.flatnonzero(marks), np.cumsum(self.sizes))
        return np.diff(n_marked_before_ends, prepend=0)

    def share(self, mask: pl.Series) -> Array:
        """For each column, the share of its cells that the mask marks; 0 if it has none."""
        return np.asarray(self.count(mask) / np.maximum(self.sizes, 1))

    def filter(self, mask: pl.Series) -> "Stack":
        """The same columns, with only the cells that the mask marks."""
        return Stack(self.cells.filter(mask), self.count(mask))

    def columns(self, chosen: Array) -> "Stack":
        """The columns for which `chosen` is true."""
        if chosen.all():
            return self
        return Stack(self.cells.filter(np.repeat(chosen, self.sizes)), self.sizes[chosen])

    def grouped(self, keys: Sequence[Key]) -> Iterator[tuple[Key, Array, "Stack"]]:
        """Given a key for each column: each distinct key, a boolean for each column that has it, and those columns."""
        codes = {key: code for code, key in enumerate(dict.fromkeys(keys))}
        column_codes = np.array([codes[key] for key in keys])
        for key, code in codes.items():
            chosen = column_codes == code
            yield key, chosen, self.columns(chosen)

    def __iter__(self) -> Iterator[pl.Series]:
        """Each column's cells."""
        starts = np.cumsum(self.sizes) - self.sizes
        return map(self.cells.slice, starts.tolist(), self.sizes.tolist())


def in_batches(columns: Sequence[Item], n_rows: int) -> Iterator[Sequence[Item]]:
    """Columns of `n_rows` cells each, few enough at a time that their stack takes little memory."""
    if columns:
        yield from (columns[batch] for batch in row_chunks(len(columns), n_rows, _STACK_CELLS))
