"""The one form in which rows travel, whether they came from a file, a frame, an array or a list of texts."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from numbers import Integral
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array, issparse, vstack

from labelwise.errors import InputError, check_type, listed, quoted, suggestion
from labelwise.runtime.arrays import Array, Matrix, dense
from labelwise.tables.formats.options import Limits

SPARSE_COLUMN = "features"


@dataclass(frozen=True)
class Indexed:
    """The vectors of a sparse file. The matrix's columns are the indices as written."""

    matrix: Matrix
    base: int
    """What this file alone seems to count from."""


@dataclass(frozen=True)
class Table:
    """Columns of numbers may sit together in `block`, dense or sparse. A column of vectors may be in `sparse`.

    All others are in `frame`.
    """

    n_rows: int
    frame: pl.DataFrame = field(default_factory=pl.DataFrame)
    block: Matrix | None = None
    block_names: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """Every column, in the source's order. Empty for a bare matrix, whose columns go by position."""
    source: str = "X"
    lines: Array | None = None
    """The line of the file on which each row starts."""
    kinds: Mapping[str, str] = field(default_factory=dict)
    """The kinds of column that the format or the user has stated."""
    label_columns: tuple[str, ...] = ()
    """The columns that the format itself calls labels."""
    guesses: Mapping[str, str] = field(default_factory=dict)
    """How the file was read, for `inspect`."""
    header: bool = True
    sparse: Mapping[str, Indexed] = field(default_factory=dict)
    declared_labels: tuple[str, ...] = ()
    format: str | None = None
    decimal: str | None = None
    """The decimal mark that the file as a whole shows."""
    stated_decimal: str | None = None
    stated_dates: str | None = None
    limits: Limits = field(default_factory=Limits)
    row_numbers: Array | None = None
    """Where each row stood in the source, if rows have been taken from it."""

    def __len__(self) -> int:
        return self.n_rows

    def rows(self, which: Array | slice) -> Self:
        taken = np.arange(*which.indices(self.n_rows)) if isinstance(which, slice) else np.asarray(which)
        return replace(
            self,
            n_rows=len(taken),
            row_numbers=taken if self.row_numbers is None else self.row_numbers[which],
            frame=self.frame[which] if self.frame.width else self.frame,
            block=None if self.block is None else self.block[which],
            lines=None if self.lines is None else self.lines[which],
            sparse={name: replace(own, matrix=own.matrix[which]) for name, own in self.sparse.items()},
        )

    def select(self, names: Sequence[str]) -> Self:
        in_block = tuple(name for name in names if name in self.block_positions)
        frame = pl.DataFrame(
            [self.frame[name] for name in names if name not in self.block_positions and name not in self.sparse]
        )
        vectors = {name: own for name, own in self.sparse.items() if name in names}
        block = self.numbers(in_block) if in_block else None
        return replace(
            self, frame=frame, block=block, block_names=in_block, names=tuple(names), label_columns=(), sparse=vectors
        )

    def renamed(self, names: Sequence[str]) -> Self:
        new = dict(zip(self.names, names, strict=True))
        frame = self.frame.rename({name: new[name] for name in self.frame.columns})
        kinds = {new[name]: kind for name, kind in self.kinds.items() if name in new}
        block_names = tuple(new[name] for name in self.block_names)
        return replace(self, frame=frame, block_names=block_names, names=tuple(names), kinds=kinds)

    @staticmethod
    def stacked(tables: Sequence["Table"]) -> "Table":
        """The rows of several tables. The last has every column, as a reader only ever finds more."""
        last = tables[-1]
        if len(tables) == 1:
            return last
        if any(own.block_names != last.block_names for own in tables):
            frames = [pl.DataFrame([own.column(name) for name in own.names]) for own in tables]
            return Table.stacked(
                [
                    replace(own, frame=frame, block=None, block_names=())
                    for own, frame in zip(tables, frames, strict=True)
                ]
            )
        blocks, lines = (
            [own.block for own in tables if own.block is not None],
            [own.lines for own in tables if own.lines is not None],
        )
        block = (
            None
            if not blocks
            else vstack(list(map(csr_array, blocks)), "csr")
            if any(map(issparse, blocks))
            else np.vstack(blocks)
        )
        vectors = {}
        for name in last.sparse:
            parts = [own.sparse[name].matrix for own in tables]
            width = max(part.shape[1] for part in parts)
            widened = [
                csr_array((part.data, part.indices, part.indptr), shape=(part.shape[0], width)) for part in parts
            ]
            vectors[name] = Indexed(vstack(widened, "csr"), min(own.sparse[name].base for own in tables))
        frame = pl.concat([own.frame for own in tables], how="diagonal_relaxed", rechunk=True)
        numbered = (
            np.concatenate(lines) if len(lines) == len(tables) and len({own.source for own in tables}) == 1 else None
        )
        n_rows = sum(map(len, tables))
        return replace(last, n_rows=n_rows, frame=frame, block=block, lines=numbered, sparse=vectors, row_numbers=None)

    def numbers(self, names: Sequence[str]) -> Matrix:
        """Columns of the block."""
        assert self.block is not None
        if tuple(names) == self.block_names:
            return self.block
        return self.block[:, [self.block_positions[name] for name in names]]

    def column(self, name: str) -> pl.Series:
        if name in self.sparse:
            raise InputError(f"{self.source}: {quoted(name)} holds the sparse features, and can be nothing else.")
        if name in self.block_positions:
            return pl.Series(name, dense(self.numbers([name]))[:, 0], nan_to_null=True)
        return self.frame[name]

    def place(self, row: int) -> str:
        if self.lines is not None:
            return f"{self.source}, line {self.lines[row]}"
        return f"{self.source}, row {row if self.row_numbers is None else self.row_numbers[row]}"

    def bad_cell(self, column: pl.Series, wrong: pl.Series | Array, complaint: str) -> InputError:
        """An error about the first cell that `wrong` marks."""
        row = int(np.asarray(wrong).argmax())
        return InputError(f"{self.place(row)}: column {quoted(column.name)} holds {quoted(column[row])}, {complaint}")

    def find(self, name: str) -> str | None:
        """The column of that name, whatever its case and spacing."""
        return name if name in self._exact else self._loose.get(loosely(name))

    def require(self, name: str, purpose: str) -> str:
        if (found := self.find(name)) is None:
            by_position = (name.isdigit() or len(self.names) == 1) and self.header and self.format in ("csv", "xlsx")
            hint = suggestion(name, self.names) or " If its first row is data, use --no-header." * by_position
            raise InputError(
                f"{self.source} has no column {quoted(name)} {purpose}.{hint} Its columns are {listed(self.names, 12)}."
            )
        return found

    def match(self, wanted: str | int | Sequence[str | int], option: str) -> list[str]:
        """The columns meant by a name, a comma list, a glob or `first:last`."""
        check_type(option, wanted, Integral | Iterable, "the name or position of a column, or a list of them")
        if isinstance(wanted, Iterable) and not isinstance(wanted, str):
            return list(dict.fromkeys(name for part in wanted for name in self.match(part, option)))
        text, purpose = str(wanted), f"for {option}"
        if found := self.find(text):
            return [found]
        if "," in text:
            return self.match([part.strip() for part in text.split(",") if part.strip()], option)
        if text.count(":") == 1:
            first, last = (end.strip() for end in text.split(":"))
            start = self.names.index(self.require(first, purpose)) if first else 0
            stop = self.names.index(self.require(last, purpose)) if last else len(self.names) - 1
            if start > stop:
                raise InputError(f"{option} {text}: {quoted(last)} comes before {quoted(first)}. Swap them.")
            return list(self.names[start : stop + 1])
        globbed = [name for name in self.names if fnmatchcase(name.casefold(), text.casefold())]
        nested = [name for name in self.names if name.casefold().startswith(f"{text.casefold()}.")]
        return globbed or nested or [self.require(text, purpose)]

    @cached_property
    def block_positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.block_names)}

    @cached_property
    def _exact(self) -> frozenset[str]:
        return frozenset(self.names)

    @cached_property
    def _loose(self) -> dict[str, str | None]:
        """Two columns that differ only in case or spacing must be named exactly."""
        loose: dict[str, str | None] = {}
        for name in self.names:
            loose[loosely(name)] = None if loosely(name) in loose else name
        return loose


def loosely(name: str) -> str:
    return re.sub(r"[\s_\ufeff]+", "", unicodedata.normalize("NFKC", name)).casefold()
