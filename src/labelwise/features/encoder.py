"""All of a table's columns as one matrix whose rows have a length of about 1.

Each text column, each list column and the block of mostly-zero numbers is a group of features with a length of 1,
called a bag. Measurements (the other numbers, and dates) and categories together make one more group. A linear model's
penalty and a kernel's distance then treat the groups alike.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.errors import InputError, listed, require, warn
from labelwise.features.embedding import Embedder
from labelwise.features.measurements import Measurements
from labelwise.features.numbers import SparseBlock, split_columns
from labelwise.features.plain_rows import PlainRows
from labelwise.features.schema import Schema
from labelwise.features.terms import Vocabulary, unit_rows
from labelwise.features.texts import text_table, with_words_of
from labelwise.outputs.labels import MANY_LABELS
from labelwise.runtime.arrays import Array, Matrix, dense, one_below_another, scaled, side_by_side, with_values
from labelwise.runtime.parts import Pieces
from labelwise.runtime.stored import stored
from labelwise.tables import cells
from labelwise.tables.columns import Column
from labelwise.tables.table import Table

_DENSE_LEVELS = 256
"""Categories with up to this many levels in all stay dense, if nothing else is sparse."""
_WEIGHT_BESIDE_EMBEDDING = 0.5
"""What a standardised measurement is multiplied by, where it stands beside a text's vector of length 1."""
_LEAST_COLUMNS_BESIDE_BAGS = 4
"""Measurements and categories share one group's length as if there were at least this many of them.

Otherwise a lone measurement would weigh as much as a whole text.
"""


class _Margin(NamedTuple):
    """A distance outside a column's training range, in widths of that range."""

    for_dates: float
    for_numbers: float

    def per_column(self, are_dates: Array) -> Array:
        return np.where(are_dates, self.for_dates, self.for_numbers)


_WARN_BEYOND = _Margin(for_dates=1.0, for_numbers=3.0)
"""A value further out gets a warning."""
_FOLLOW_TREND_UP_TO = _Margin(for_dates=1.0, for_numbers=10.0)
"""For targets, a value is taken as it is this far out. A further one is moved to the end of the range."""
_GAP_BEYOND_FOR_TARGETS = _Margin(for_dates=100.0, for_numbers=100.0)
"""A value further out is likely a code for "missing", such as 999999, and is taken for a gap."""
_GAP_BEYOND_FOR_LABELS = _Margin(for_dates=1.0, for_numbers=100.0)
"""A date becomes a gap much sooner, as the labels of the last training days are no guide to those of years later."""


class Source(NamedTuple):
    """Where a feature comes from."""

    column: str
    term: str | None = None
    position: int | None = None
    """For a number, its position in the matrix that `Schema.numbers` gives."""
    marks_gaps: bool = False

    @property
    def title(self) -> str:
        if self.marks_gaps:
            return f"{self.column} is missing"
        return self.column if self.term is None else f"{self.column}: {self.term}"


@dataclass(frozen=True)
class Features:
    """Encoded rows, as the scorers take them."""

    matrix: Matrix
    """float32; CSR if any group is sparse."""
    n_plain: int
    """How many of the leading columns are measurements and categories. The rest are terms, such as words."""
    embedded: "Features | None" = None
    """The same rows with their texts embedded, if the user asked for it."""
    texts: pl.Series | None = None
    """Each row's text columns as one text, if the labels have descriptions to match it with."""
    categories: tuple[tuple[int, int], ...] = ()
    """Where the columns of each category's levels start and stop."""

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def rows(self, which: Array | slice) -> "Features":
        return replace(
            self,
            matrix=self.matrix[which],
            embedded=None if self.embedded is None else self.embedded.rows(which),
            texts=None if self.texts is None else self.texts[which],
        )

    def above(self, other: "Features") -> "Features":
        """These rows and then the other's, which are from the same encoder."""
        return replace(
            self,
            matrix=one_below_another([self.matrix, other.matrix]),
            embedded=None if self.embedded is None or other.embedded is None else self.embedded.above(other.embedded),
            texts=None if self.texts is None or other.texts is None else pl.concat([self.texts, other.texts]),
        )

    @property
    def has_terms(self) -> bool:
        return bool(self.n_plain < self.matrix.shape[1])

    @cached_property
    def presence(self) -> Matrix:
        """The matrix with each term as 1 or 0, so that a keyword says the same in a long text as in a short one."""
        X = self.matrix
        if not self.has_terms:
            return X
        return with_values(X, np.where(X.indices < self.n_plain, X.data, np.sign(X.data)))


@stored("table.encoder")
@dataclass(frozen=True)
class Encoder:
    """What training found out about each column, by which any later rows become the same features."""

    schema: Schema
    measurements: Measurements
    sparse_block: SparseBlock | None
    """The columns of numbers that are mostly zero, if there are many such."""
    vocabularies: tuple[Vocabulary, ...]
    """The terms of each category, list and text column."""
    embedder: Embedder | None = None
    embedded_columns: tuple[Column, ...] = ()
    """The text columns, which are embedded as one text, the wordiest first."""
    keeps_texts: bool = False
    """Whether its features have `texts`."""

    def __post_init__(self) -> None:
        positions = self.measurements.positions
        if self.sparse_block is not None:
            positions = np.concatenate([positions, self.sparse_block.positions])
        require(positions.dtype.kind == "i" and positions.ndim == 1, "a list of positions")
        are_in_range = ((positions >= 0) & (positions < self.schema.n_numbers)).all()
        are_distinct = len(np.unique(positions)) == len(positions)
        require(are_in_range and are_distinct, "each column of numbers to be scaled at most once")

    @classmethod
    def fit(
        cls,
        tables: Pieces[Table],
        schema: Schema,
        embed: str | None = None,
        *,
        for_targets: bool = False,
        n_labels: int = 0,
    ) -> "Encoder":
        """Learn the scales and the terms of the training rows. `embed` names a sentence model for the texts.

        `for_targets` says that real values are to be predicted, not labels. A linear relation is then kept whole:
        counts are not weighted as words are, and a trend is followed some way past the training range.

        Among very many labels, a word that one row has may be all that is known of one. So `n_labels` decides whether
        such words are kept.
        """
        has_rare_labels = n_labels > MANY_LABELS
        embedded_columns = () if embed is None else _texts_to_embed(tables, schema)
        numbers = tables.map(schema.numbers)
        measured, mostly_zero = split_columns(numbers)
        are_dates = schema.are_dates(measured)
        if for_targets:
            reach = _FOLLOW_TREND_UP_TO.per_column(are_dates)
            limit = _GAP_BEYOND_FOR_TARGETS.per_column(are_dates)
        else:
            reach = None
            limit = _GAP_BEYOND_FOR_LABELS.per_column(are_dates)
        return cls(
            schema=schema,
            measurements=Measurements.fit(numbers, measured, reach=reach, limit=limit),
            sparse_block=SparseBlock.fit(numbers, mostly_zero, as_terms=not for_targets) if len(mostly_zero) else None,
            vocabularies=tuple(
                Vocabulary.fit(column, tables, with_lone_words=has_rare_labels) for column in schema.worded
            ),
            embedder=None if embed is None else Embedder.fetch(str(embed)),
            embedded_columns=embedded_columns,
        )

    def for_descriptions(self, descriptions: Collection[str], n_rows: int) -> "Encoder":
        """This encoder of `n_rows` rows, made to know the descriptions' words too, and to keep the rows' texts."""
        if not descriptions or not self.text_columns:
            return self
        texts = pl.Series(list(descriptions), dtype=pl.String)
        vocabularies = tuple(
            with_words_of(vocabulary, texts, n_rows) if vocabulary.column.kind == "text" else vocabulary
            for vocabulary in self.vocabularies
        )
        return replace(self, vocabularies=vocabularies, keeps_texts=True)

    def transform(self, table: Table | PlainRows) -> Features:
        """The rows' features, in this order: measurements, categories, the sparse block, and lists and texts."""
        numbers = table.numbers if isinstance(table, PlainRows) else self.schema.numbers(table)
        self._warn_of_far_values(table, numbers)
        categories = [vocabulary.transform(table) for vocabulary in self._category_vocabularies]
        bags = [vocabulary.transform(table) for vocabulary in self._bag_vocabularies]
        if self.sparse_block is not None:
            bags.insert(0, self.sparse_block.transform(numbers))
        if not bags and sum(block.shape[1] for block in categories) <= _DENSE_LEVELS:
            categories = [dense(block) for block in categories]

        # Measurements and categories share the length of one group.
        n_plain_columns = self.measurements.n_varying + len(categories)
        n_sharing = max(n_plain_columns, _LEAST_COLUMNS_BESIDE_BAGS if bags else 1)
        weight = np.float32(n_sharing**-0.5)
        measurements = self.measurements.transform(numbers) * weight
        categories = [scaled(block, weight) for block in categories]

        blocks = [block for block in (measurements, *categories, *bags) if block.shape[1]]
        matrix = side_by_side(blocks) if blocks else np.zeros((len(table), 1), np.float32)
        row_length = math.sqrt(max(len(bags) + n_plain_columns / n_sharing, 1))
        return Features(
            matrix=matrix if row_length == 1 else scaled(matrix, np.float32(1 / row_length)),
            n_plain=matrix.shape[1] - sum(bag.shape[1] for bag in bags),
            embedded=None if self.embedder is None else self._embedded(table, self.embedder, measurements),
            texts=_joined_texts(table, self.text_columns) if self.keeps_texts else None,
            categories=tuple(pairwise(accumulate(block.shape[1] for block in (measurements, *categories)))),
        )

    def transform_texts(self, texts: pl.Series) -> Features:
        """The features of rows that have one of these texts in every text column, and 0 for all else."""
        blank = self.transform(self.schema.blank_row())
        bags = [
            vocabulary.transform(text_table(vocabulary.column, texts))
            if vocabulary.column.kind == "text"
            else sparse.csr_array((len(texts), len(vocabulary.terms)), dtype=np.float32)
            for vocabulary in self._bag_vocabularies
        ]
        n_before = blank.matrix.shape[1] - sum(bag.shape[1] for bag in bags)
        matrix = side_by_side([sparse.csr_array((len(texts), n_before), dtype=np.float32), *bags])
        embedded = None
        if self.embedder is not None and blank.embedded is not None:
            vectors = self.embedder.embed(texts.to_list())
            n_measurements = blank.embedded.n_plain - vectors.shape[1]
            embedded = Features(np.pad(vectors, ((0, 0), (0, n_measurements))), blank.embedded.n_plain)
        return Features(unit_rows(matrix), blank.n_plain, embedded, texts if self.keeps_texts else None)

    @property
    def text_columns(self) -> list[Column]:
        return [column for column in self.schema.worded if column.kind == "text"]

    @cached_property
    def _category_vocabularies(self) -> list[Vocabulary]:
        return [vocabulary for vocabulary in self.vocabularies if vocabulary.column.kind == "category"]

    @cached_property
    def _bag_vocabularies(self) -> list[Vocabulary]:
        """The vocabularies of lists and texts, whose cells may hold many terms."""
        return [vocabulary for vocabulary in self.vocabularies if vocabulary.column.kind != "category"]

    @cached_property
    def _warning_widths(self) -> Array:
        return _WARN_BEYOND.per_column(self.schema.are_dates(self.measurements.positions))

    def _warn_of_far_values(self, table: Table | PlainRows, numbers: Matrix) -> None:
        positions = self.measurements.positions
        if len(positions) == 0:
            return
        far = self.measurements.far_outside(numbers, self._warning_widths)
        if far.any():
            names = self.schema.number_names(positions[far.any(axis=0)])
            first_row = int(far.any(axis=1).argmax())
            warn(
                f"{table.place(first_row)} is the first with a value far outside the training range, in "
                f"{listed(names, 4)}. Answers to such rows may be poor. Leave the cell empty if it stands for a gap, "
                "or train on rows like these."
            )

    def _embedded(self, table: Table | PlainRows, embedder: Embedder, measurements: Array) -> Features:
        """Each row's texts as one vector from the sentence model, with its measurements beside it."""
        vectors = embedder.embed(_joined_texts(table, self.embedded_columns).to_list())
        matrix = np.hstack([vectors, measurements * np.float32(_WEIGHT_BESIDE_EMBEDDING)])
        return Features(matrix, matrix.shape[1])

    @cached_property
    def sources(self) -> list[Source]:
        """What each column of the matrix stands for; none if it is only a constant."""
        measured = number_sources(self.schema, self.measurements.positions)
        marks = [measured[at]._replace(marks_gaps=True) for at in np.flatnonzero(self.measurements.gapped).tolist()]
        cores = self.measurements.cores  # Columns with stray values come again, without them.
        return [
            *measured,
            *marks,
            *(() if cores is None else number_sources(self.schema, cores.positions)),
            *_term_sources(self._category_vocabularies),
            *(() if self.sparse_block is None else number_sources(self.schema, self.sparse_block.positions)),
            *_term_sources(self._bag_vocabularies),
        ]

    @property
    def feature_names(self) -> list[str]:
        return [source.title for source in self.sources] or ["constant"]


def _joined_texts(table: Table | PlainRows, columns: Collection[Column]) -> pl.Series:
    """Each row's cells in these columns as one text."""
    if isinstance(table, PlainRows):
        rows = zip(*(table.cells[column.name] for column in columns), strict=True)
        return pl.Series([" ".join(filter(None, row)) for row in rows], dtype=pl.String)
    texts = [cells.as_text(column.raw(table)) for column in columns]
    return pl.select(pl.concat_str(texts, separator=" ", ignore_nulls=True)).to_series()


def number_sources(schema: Schema, positions: Array) -> list[Source]:
    names = schema.number_names(positions)
    return [Source(name, position=position) for name, position in zip(names, positions.tolist(), strict=True)]


def _term_sources(vocabularies: list[Vocabulary]) -> list[Source]:
    return [Source(vocabulary.column.name, term) for vocabulary in vocabularies for term in vocabulary.terms]


def _texts_to_embed(tables: Pieces[Table], schema: Schema) -> tuple[Column, ...]:
    """The text columns, the wordiest first."""
    texts = [column for column in schema.worded if column.kind == "text"]
    if not texts:
        raise InputError("--embed needs a text column, and none was found. Name one with --kind COLUMN=text.")

    def total_bytes(column: Column) -> float:
        return float(sum(tables.each(lambda table: cells.as_text(column.raw(table)).str.len_bytes().sum())))

    return tuple(sorted(texts, key=total_bytes, reverse=True))
