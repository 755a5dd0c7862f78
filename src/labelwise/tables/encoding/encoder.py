"""All of a table's columns as one matrix whose rows have a length of about 1.

Each text column, each list column and the sparse block is a group of unit length. Measurements and categories
together make one more. A linear model's penalty and a kernel's distance then treat the groups alike.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labelwise.arrays import Array, Matrix, dense, side_by_side
from labelwise.errors import require
from labelwise.tables.encoding.numbers import Measurements, SparseBlock, split_columns
from labelwise.tables.encoding.schema import Schema
from labelwise.tables.encoding.terms import Vocabulary
from labelwise.tables.table import Table

_DENSE_LEVELS = 256
_LEAST_SHARING = 4
"""Beside a text, a lone measurement weighs as one of this many, not as much as the whole text."""


@dataclass(frozen=True)
class Features:
    matrix: Matrix
    """float32; CSR if any group is sparse."""

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def rows(self, which: Array | slice) -> Self:
        return type(self)(self.matrix[which])


@dataclass(frozen=True)
class Encoder:
    schema: Schema
    measurements: Measurements
    sparse_block: SparseBlock | None
    vocabularies: tuple[Vocabulary, ...]

    def __post_init__(self) -> None:
        thin = [] if self.sparse_block is None else [self.sparse_block.positions]
        positions = np.sort(np.concatenate([self.measurements.positions, *thin]))
        covered = len(positions) == self.schema.n_numbers and np.array_equal(positions, np.arange(len(positions)))
        require(covered, "each column of numbers to be scaled once")

    @classmethod
    def fit(cls, table: Table, schema: Schema) -> "Encoder":
        numbers = schema.numbers(table)
        measured, thin = split_columns(numbers)
        return cls(
            schema,
            Measurements.fit(numbers, measured),
            SparseBlock.fit(numbers, thin, as_terms=True) if len(thin) else None,
            tuple(Vocabulary.fit(column, table) for column in schema.worded),
        )

    def transform(self, table: Table) -> Features:
        numbers = self.schema.numbers(table)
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
        return Features(matrix if length == 1 else matrix * np.float32(1 / length))

    @property
    def feature_names(self) -> list[str]:
        """What each column of the matrix stands for."""
        numbers = [column.name for column in self.schema.numeric] or [f"x{at}" for at in range(self.schema.n_numbers)]
        measured = self.measurements.positions
        names = [numbers[at] for at in measured] + [
            f"{numbers[at]} is missing" for at in measured[self.measurements.gapped]
        ]
        for categories in (True, False):
            if not categories and self.sparse_block is not None:
                names += [numbers[at] for at in self.sparse_block.positions]
            own = [each for each in self.vocabularies if (each.column.kind == "category") == categories]
            names += [f"{each.column.name}: {term}" for each in own for term in each.terms]
        return names or ["constant"]
