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

from labelwise.errors import BadRowError, InputError, check_type, listed, quoted, suggestion
from labelwise.outputs.hierarchy import Hierarchy
from labelwise.runtime.arrays import Array, Matrix, dense, one_below_another, with_width
from labelwise.tables.formats.options import Limits

SPARSE_COLUMN = "features"
"""The name of the one column that holds all the features of a LIBSVM file."""


@dataclass(frozen=True)
class Indexed:
    """The vectors of a sparse file. The matrix's columns are the indices as written."""

    matrix: Matrix
    base: int
    """The index of the first feature, 0 or 1, as far as this file shows. Another file of the same data may differ."""

    @staticmethod
    def stacked(parts: Sequence["Indexed"]) -> "Indexed":
        """The rows of several parts, as wide as the widest."""
        matrices = [part.matrix for part in parts]
        width = max(matrix.shape[1] for matrix in matrices)
        widened = [with_width(matrix, width) for matrix in matrices]
        return Indexed(one_below_another(widened), min(part.base for part in parts))


@dataclass(frozen=True)
class Table:
    """Rows with named columns, and what is known of their source.

    Each column is in one of three places. Columns of numbers may sit together in the matrix `block`, dense or sparse. A
    column of sparse vectors is in `sparse`. All others are in `frame`.
    """

    n_rows: int
    frame: pl.DataFrame = field(default_factory=pl.DataFrame)
    block: Matrix | None = None
    block_names: tuple[str, ...] = ()
    """The names of the block's columns, in order."""
    names: tuple[str, ...] = ()
    """Every column, in the source's order. Empty for a bare matrix, whose columns go by position."""
    source: str = "X"
    """What messages call the table, such as its file's name."""
    lines: Array | None = None
    """The line of the file on which each row starts."""
    kinds: Mapping[str, str] = field(default_factory=dict)
    """The kinds of column that the format or the user has stated."""
    label_columns: tuple[str, ...] = ()
    """The columns that the format itself calls labels."""
    guesses: Mapping[str, str] = field(default_factory=dict)
    """What the reader found out about the file, such as {"separator": "comma"}. `inspect` shows it."""
    header: bool = True
    """False if the source did not name its columns."""
    sparse: Mapping[str, Indexed] = field(default_factory=dict)
    declared_labels: tuple[str, ...] = ()
    """Labels that the file says there are, whether or not a row has them."""
    format: str | None = None
    """The file's format as `--format` names it, or "frame"."""
    decimal: str | None = None
    """The decimal mark that the file as a whole shows."""
    stated_decimal: str | None = None
    """The decimal mark that the user gave."""
    stated_dates: str | None = None
    """The order of day and month that the user gave: "dmy" or "mdy"."""
    limits: Limits = field(default_factory=Limits)
    row_numbers: Array | None = None
    """Where each row stood in the source, if rows have been taken from it."""
    hierarchy: Hierarchy | None = None
    """Of the labels in `label_columns`, if the file declares one."""

    def __len__(self) -> int:
        return self.n_rows

    def rows(self, which: Array | slice) -> Self:
        """A table of the rows at these positions. Its messages still name their places in the source."""
        taken = np.arange(*which.indices(self.n_rows)) if isinstance(which, slice) else np.asarray(which)
        return replace(
            self,
            n_rows=len(taken),
            row_numbers=taken if self.row_numbers is None else self.row_numbers[which],
            frame=self.frame[which] if self.frame.width else self.frame,
            block=None if self.block is None else self.block[which],
            lines=None if self.lines is None else self.lines[which],
            sparse={name: replace(vectors, matrix=vectors.matrix[which]) for name, vectors in self.sparse.items()},
        )

    def select(self, names: Sequence[str]) -> Self:
        """A table of just these columns, in this order."""
        in_block = tuple(name for name in names if name in self.block_positions)
        in_frame = [name for name in names if name not in self.block_positions and name not in self.sparse]
        return replace(
            self,
            names=tuple(names),
            frame=pl.DataFrame([self.column(name) for name in in_frame]),
            block=self.numbers(in_block) if in_block else None,
            block_names=in_block,
            sparse={name: vectors for name, vectors in self.sparse.items() if name in names},
            label_columns=(),
        )

    def renamed(self, names: Sequence[str]) -> Self:
        """The table with a new name for each of its columns, in order."""
        if tuple(names) == self.names:
            return self
        new_names = dict(zip(self.names, names, strict=True))
        return replace(
            self,
            names=tuple(names),
            frame=self.frame.rename({name: new_names[name] for name in self.frame.columns}),
            block_names=tuple(new_names[name] for name in self.block_names),
            kinds={new_names[name]: kind for name, kind in self.kinds.items() if name in new_names},
        )

    @staticmethod
    def stacked(tables: Sequence["Table"]) -> "Table":
        """The rows of several tables. The last must have every column, as the last chunk of a file does."""
        last = tables[-1]
        if len(tables) == 1:
            return last
        if any(table.block_names != last.block_names for table in tables):
            return Table.stacked([table._without_block() for table in tables])
        blocks = [table.block for table in tables if table.block is not None]
        lines = [table.lines for table in tables if table.lines is not None]
        are_lines_of_one_file = len(lines) == len(tables) and all(table.source == last.source for table in tables)
        return replace(
            last,
            n_rows=sum(map(len, tables)),
            frame=pl.concat([table.frame for table in tables], how="diagonal_relaxed", rechunk=True),
            block=one_below_another(blocks) if blocks else None,
            sparse={name: Indexed.stacked([table.sparse[name] for table in tables]) for name in last.sparse},
            lines=np.concatenate(lines) if are_lines_of_one_file else None,
            row_numbers=None,
        )

    def _without_block(self) -> Self:
        """The same columns, all of them in the frame."""
        frame = pl.DataFrame([self.column(name) for name in self.names])
        return replace(self, frame=frame, block=None, block_names=())

    def numbers(self, names: Sequence[str]) -> Matrix:
        """These columns as a matrix. All of them must be in the block."""
        assert self.block is not None
        if tuple(names) == self.block_names:
            return self.block
        return self.block[:, [self.block_positions[name] for name in names]]

    def column(self, name: str) -> pl.Series:
        """The column of exactly this name, from the frame or the block."""
        if name in self.sparse:
            raise InputError(f"{self.source}: {quoted(name)} holds the sparse features, and can be nothing else.")
        if name in self.block_positions:
            return pl.Series(name, dense(self.numbers([name]))[:, 0], nan_to_null=True)
        return self.frame.get_column(name)

    def hierarchy_of(self, outputs: Sequence[str]) -> Hierarchy | None:
        """The file's hierarchy, if these columns are among the labels that it is about."""
        return self.hierarchy if outputs and set(outputs) <= set(self.label_columns) else None

    @property
    def frame_bytes_per_row(self) -> int:
        return int(self.frame.estimated_size()) // max(len(self), 1)

    def place(self, row: int) -> str:
        """Where a row is, for a message: its line in the file, or else its position."""
        if self.lines is not None:
            return f"{self.source}, line {self.lines[row]}"
        return f"{self.source}, row {self._source_row(row)}"

    def _source_row(self, row: int) -> int:
        return int(row if self.row_numbers is None else self.row_numbers[row])

    def bad_cell(self, column: pl.Series, wrong: pl.Series | Array, complaint: str) -> InputError:
        """An error with the line, column and value of the first cell that `wrong` marks, ending in `complaint`."""
        row = int(np.asarray(wrong).argmax())
        message = f"{self.place(row)}: column {quoted(column.name)} holds {quoted(column[row])}, {complaint}"
        return BadRowError.at(self._source_row(row), column.name, message)

    def find(self, name: str) -> str | None:
        """The table's spelling of a column's name, whatever its case and spacing; None if it has no such column."""
        return name if name in self._name_set else self._by_loose_name.get(loosely(name))

    def require(self, name: str, purpose: str) -> str:
        """As `find`, but a missing column is an error. `purpose`, such as "for --id", says there why it is wanted."""
        found = self.find(name)
        if found is not None:
            return found
        hint = suggestion(name, self.names)
        first_row_was_taken_as_header = self.header and "header" in self.guesses
        if not hint and first_row_was_taken_as_header and (name.isdigit() or len(self.names) == 1):
            hint = " If its first row is data, use --no-header."
        raise InputError(
            f"{self.source} has no column {quoted(name)} {purpose}.{hint} Its columns are {listed(self.names, 12)}."
        )

    def match(self, wanted: str | int | Sequence[str | int], option: str) -> list[str]:
        """The columns meant by a name, a comma list, a glob or `first:last`, which the user gave as `option`.

        The name of a nested object, such as "user", means all its columns, such as "user.age".
        """
        check_type(option, wanted, Integral | Iterable, "the name or position of a column, or a list of them")
        if isinstance(wanted, Iterable) and not isinstance(wanted, str):
            return list(dict.fromkeys(name for part in wanted for name in self.match(part, option)))
        text = str(wanted)
        if found := self.find(text):
            return [found]
        if ends := self._ends(text):
            return self._span(*ends, option)
        if "," in text:
            return self.match(self._parts(text), option)
        if text.count(":") == 1:
            first, last = text.split(":")
            return self._span(first.strip(), last.strip(), option)
        globbed = [name for name in self.names if fnmatchcase(name.casefold(), text.casefold())]
        nested = [name for name in self.names if name.casefold().startswith(f"{text.casefold()}.")]
        return globbed or nested or [self.require(text, f"for {option}")]

    def _ends(self, text: str) -> tuple[str, str] | None:
        """The two columns of `first:last`, whatever commas and colons their own names hold; or None."""
        for colon in re.finditer(":", text):
            first = text[: colon.start()].strip()
            last = text[colon.end() :].strip()
            if all(not end or self.find(end) for end in (first, last)):
                return first, last
        return None

    def _parts(self, text: str) -> list[str]:
        """The parts of a comma list. A comma within a column's name does not end one."""
        pieces = text.split(",")
        most_pieces = 1 + 2 * max((name.count(",") for name in self.names), default=0)
        parts = []
        while pieces:
            runs = (",".join(pieces[:size]) for size in range(most_pieces, 1, -1))
            part = next((run for run in runs if self.find(run) or self._ends(run)), pieces[0])
            parts.append(part.strip())
            del pieces[: 1 + part.count(",")]
        return [part for part in parts if part]

    def _span(self, first: str, last: str, option: str) -> list[str]:
        """The columns from `first` to `last`, both included. Either may be empty."""
        start = self.names.index(self.require(first, f"for {option}")) if first else 0
        stop = self.names.index(self.require(last, f"for {option}")) if last else len(self.names) - 1
        if start > stop:
            raise InputError(f"{option} {first}:{last}: {quoted(last)} comes before {quoted(first)}. Swap them.")
        return list(self.names[start : stop + 1])

    @cached_property
    def block_positions(self) -> dict[str, int]:
        """The position in the block of each of its columns, by name."""
        return {name: position for position, name in enumerate(self.block_names)}

    @cached_property
    def _name_set(self) -> frozenset[str]:
        return frozenset(self.names)

    @cached_property
    def _by_loose_name(self) -> dict[str, str | None]:
        """Each column's name by its form without case and spacing; None where two columns share that form."""
        loose: dict[str, str | None] = {}
        for name in self.names:
            loose[loosely(name)] = None if loosely(name) in loose else name
        return loose


def loosely(name: str) -> str:
    """A name without its case, spaces and underscores, for comparing it with others."""
    return re.sub(r"[\s_\ufeff]+", "", unicodedata.normalize("NFKC", name)).casefold()
