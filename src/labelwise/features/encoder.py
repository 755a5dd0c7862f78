"""All of a table's columns as one matrix whose rows have a length of about 1.

Each text column, each list column and the sparse block is a group of unit length. Measurements and categories
together make one more. A linear model's penalty and a kernel's distance then treat the groups alike.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelwise.errors import InputError, listed, require, warn
from labelwise.features.embedding import Embedder
from labelwise.features.measurements import Measurements
from labelwise.features.numbers import SparseBlock, split_columns
from labelwise.features.schema import Schema
from labelwise.features.terms import Vocabulary
from labelwise.runtime.arrays import Array, Matrix, dense, side_by_side, with_values
from labelwise.runtime.parts import Pieces
from labelwise.runtime.stored import stored
from labelwise.tables import cells
from labelwise.tables.columns import Column
from labelwise.tables.table import Table

_DENSE_LEVELS = 256
_BESIDE_EMBEDDING = 0.5
_LEAST_SHARING = 4
"""Beside a text, a lone measurement weighs as one of this many, not as much as the whole text."""
_FAR_DATE, _FAR_NUMBER = 1.0, 3.0
"""From how far outside its training range a value gets a warning, in widths of that range."""
_REACH_OF_NUMBERS, _SENTINEL = 10.0, 100.0
"""How far a linear trend in a number is followed, and from where a value is taken for a gap."""


@dataclass(frozen=True)
class Features:
    matrix: Matrix
    """float32; CSR if any group is sparse."""
    n_plain: int
    """The leading columns are measurements and categories. The rest are terms."""
    embedded: "Features | None" = None
    """The same rows with their texts embedded, if the user asked for it."""

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def rows(self, which: Array | slice) -> "Features":
        return Features(self.matrix[which], self.n_plain, None if self.embedded is None else self.embedded.rows(which))

    @property
    def has_terms(self) -> bool:
        return bool(self.n_plain < self.matrix.shape[1])

    @cached_property
    def presence(self) -> Matrix:
        """Each term as present or not, so that a keyword says the same in a long text as in a short one."""
        X = self.matrix
        return with_values(X, np.where(X.indices < self.n_plain, X.data, np.sign(X.data))) if self.has_terms else X


@stored("table.encoder")
@dataclass(frozen=True)
class Encoder:
    schema: Schema
    measurements: Measurements
    sparse_block: SparseBlock | None
    vocabularies: tuple[Vocabulary, ...]
    embedder: Embedder | None = None
    embedded_columns: tuple[Column, ...] = ()
    """The text columns, which are embedded as one text, the wordiest first."""

    def __post_init__(self) -> None:
        thin = [] if self.sparse_block is None else [self.sparse_block.positions]
        positions = np.sort(np.concatenate([self.measurements.positions, *thin]))
        sound = positions.dtype.kind == "i" and (np.diff([-1, *positions.tolist(), self.schema.n_numbers]) > 0).all()
        require(sound, "each column of numbers to be scaled at most once")

    @classmethod
    def fit(cls, tables: Pieces[Table], schema: Schema, embed: str | None = None, linear: bool = False) -> "Encoder":
        """`linear` keeps a linear relation whole: counts are not weighted as words are, and a trend is continued."""
        texts = [column for column in schema.worded if column.kind == "text" and embed is not None]
        if embed is not None and not texts:
            raise InputError("--embed needs a text column, and none was found. Name one with --kind COLUMN=text.")
        texts.sort(
            key=lambda column: -sum(tables.each(lambda table: cells.as_text(column.raw(table)).str.len_bytes().sum()))
        )
        numbers = tables.map(schema.numbers)
        measured, thin = split_columns(numbers)
        dates = schema.are_dates(measured)
        reach = np.where(dates, _FAR_DATE, _REACH_OF_NUMBERS) if linear else None
        # The labels of the last training days are no guide to those of years later. A target's last level is.
        limit = np.where(dates & (not linear), _FAR_DATE, _SENTINEL)
        return cls(
            schema,
            Measurements.fit(numbers, measured, reach, limit),
            SparseBlock.fit(numbers, thin, as_terms=not linear) if len(thin) else None,
            tuple(Vocabulary.fit(column, tables) for column in schema.worded),
            None if embed is None else Embedder.fetch(str(embed)),
            tuple(texts),
        )

    def transform(self, table: Table) -> Features:
        numbers = self.schema.numbers(table)
        self._warn_of_far_values(table, numbers)
        categories = [own.transform(table) for own in self.vocabularies if own.column.kind == "category"]
        bags = [own.transform(table) for own in self.vocabularies if own.column.kind != "category"]
        if self.sparse_block is not None:
            bags.insert(0, self.sparse_block.transform(numbers))
        if not bags and sum(block.shape[1] for block in categories) <= _DENSE_LEVELS:
            categories = [dense(block) for block in categories]
        n_plain = self.measurements.n_varying + len(categories)
        sharing = max(n_plain, _LEAST_SHARING if bags else 1)
        plain = [block * np.float32(sharing**-0.5) for block in (self.measurements.transform(numbers), *categories)]
        matrix = side_by_side(
            [block for block in (*plain, *bags) if block.shape[1]] or [np.zeros((len(table), 1), np.float32)]
        )
        length = np.sqrt(max(len(bags) + n_plain / sharing, 1))
        n_leading = matrix.shape[1] - sum(bag.shape[1] for bag in bags)
        embedded = None if self.embedder is None else self._embedded(table, self.embedder, plain[0])
        return Features(matrix if length == 1 else matrix * np.float32(1 / length), n_leading, embedded)

    def _warn_of_far_values(self, table: Table, numbers: Matrix) -> None:
        positions = self.measurements.positions
        far = self.measurements.far_outside(numbers, np.where(self.schema.are_dates(positions), _FAR_DATE, _FAR_NUMBER))
        if far.any():
            names = self.schema.number_names(positions[far.any(0)])
            warn(
                f"{table.place(int(far.any(1).argmax()))} is the first with a value far outside the training range, in "
                f"{listed(names, 4)}. Answers to such rows may be poor. Leave the cell empty if it stands for a gap, "
                "or train on rows like these."
            )

    def _embedded(self, table: Table, embedder: Embedder, measurements: Array) -> Features:
        columns = [cells.as_text(column.raw(table)).to_list() for column in self.embedded_columns]
        vectors = embedder.embed([" ".join(filter(None, row)) for row in zip(*columns, strict=True)])
        matrix = np.hstack([vectors, measurements * np.float32(_BESIDE_EMBEDDING)])
        return Features(matrix, matrix.shape[1])

    @property
    def feature_names(self) -> list[str]:
        """What each column of the matrix stands for."""
        names = self.schema.number_names(self.measurements.positions)
        names += [f"{names[at]} is missing" for at in np.flatnonzero(self.measurements.gapped).tolist()]
        if self.measurements.cores is not None:
            names += self.schema.number_names(self.measurements.cores.positions)
        for categories in (True, False):
            if not categories and self.sparse_block is not None:
                names += self.schema.number_names(self.sparse_block.positions)
            own = [each for each in self.vocabularies if (each.column.kind == "category") == categories]
            names += [f"{each.column.name}: {term}" for each in own for term in each.terms]
        return names or ["constant"]
