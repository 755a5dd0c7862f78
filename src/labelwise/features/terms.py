"""Categories, lists and texts as counts of terms."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.errors import require
from labelwise.features.plain_rows import PlainRows
from labelwise.features.tokeniser import (
    LATEST_TOKENISER,
    STEM_LETTERS,
    check_tokeniser,
    plain_name,
    words_of,
    words_of_each,
)
from labelwise.runtime.arrays import (
    Array,
    Matrix,
    one_below_another,
    row_chunks,
    unchecked_csr,
    with_values,
)
from labelwise.runtime.compiling import kernel
from labelwise.runtime.parts import Pieces
from labelwise.runtime.stored import stored
from labelwise.tables import cells
from labelwise.tables.columns import Column
from labelwise.tables.table import Table

_STEM_MARK = "*"
_FLAG_SPELLINGS = (("yes", "true", "1"), ("no", "false", "0"))
_MOST_TERMS = 200_000
_CHUNK_BYTES = 8_000_000
_FEW_ROWS = 50
"""A term must occur in two rows to be kept, unless there are fewer rows than this."""


@stored("table.vocabulary", renamed={"rarity": "idf"})
@dataclass(frozen=True)
class Vocabulary:
    """The terms of one column that become features, the commonest first."""

    column: Column
    terms: tuple[str, ...]
    idf: Array
    """Each term's inverse document frequency."""
    tokeniser: int = 2
    """The version that cuts its texts into words. Files of format 1 name none, and were all made with this one."""

    def __post_init__(self) -> None:
        require(self.idf.shape == (len(self.terms),), "one weight per term")
        require(len(set(self.terms)) == len(self.terms), "distinct terms")
        check_tokeniser(self.tokeniser)

    @classmethod
    def fit(cls, column: Column, tables: Pieces[Table], *, with_lone_words: bool = False) -> "Vocabulary":
        """`with_lone_words` also keeps a text's words that are in only one row, though not such pairs of words."""

        def count_rows_per_term(table: Table) -> tuple[int, pl.DataFrame]:
            terms = _terms_by_chunk(column, table, LATEST_TOKENISER)
            return len(table), _added_up(found.unique().group_by("term").len() for _, found in terms)

        sizes, partial_counts = zip(*tables.each(count_rows_per_term), strict=True)
        n_rows = sum(sizes)
        counts = _added_up(partial_counts)
        is_kept = pl.col("len") >= (1 if n_rows < _FEW_ROWS else 2)
        if with_lone_words and column.kind == "text":
            is_kept |= ~pl.col("term").str.contains(" ", literal=True)
        counts = counts.filter(is_kept)
        kept = counts.sort("len", "term", descending=[True, False]).head(_MOST_TERMS)
        idf = inverse_frequency(kept["len"].to_numpy(), n_rows)
        return cls(column, tuple(kept["term"]), idf, LATEST_TOKENISER)

    def transform(self, rows: Table | PlainRows) -> Matrix:
        """One-hot for a category; TF-IDF of unit length for a list or a text. An unseen term is left out."""
        if isinstance(rows, PlainRows):
            return self._weighted(self._counts_in_cells(rows.cells[self.column.name]))
        chunks = _terms_by_chunk(self.column, rows, self.tokeniser)
        return one_below_another([self._weighted(self._counts(*chunk)) for chunk in chunks])

    def _weighted(self, counts: Matrix) -> Matrix:
        return counts if self.column.kind == "category" else unit_rows(weighted_counts(counts, self.idf))

    def _counts(self, n_rows: int, terms: pl.DataFrame) -> Matrix:
        found = terms.join(self._positions, on="term")
        entries = (np.ones(len(found), np.float32), (found["row"].to_numpy(), found["position"].to_numpy()))
        return sparse.csr_array(entries, shape=(n_rows, len(self.terms)))

    def _counts_in_cells(self, plain_cells: Sequence[Any]) -> Matrix:
        position_of = self._position_by_term.get
        positions: list[int] = []
        counts: list[int] = []
        starts = [0]
        for cell in plain_cells:
            terms = _terms_of(self.column, cell, self.tokeniser)
            previous = None
            for position in sorted([position for term in terms if (position := position_of(term)) is not None]):
                if position == previous:
                    counts[-1] += 1
                else:
                    positions.append(position)
                    counts.append(1)
                previous = position
            starts.append(len(positions))
        arrays = np.array(counts, np.float32), np.array(positions, np.int32), np.array(starts, np.int32)
        return unchecked_csr(*arrays, width=len(self.terms))

    @cached_property
    def _position_by_term(self) -> dict[str, int]:
        """Each term that it reads, with the position of its feature."""
        return positions_of_terms(self.column, self.terms)

    @cached_property
    def _positions(self) -> pl.DataFrame:
        """The same as a `term` and a `position`."""
        positions = self._position_by_term
        return pl.DataFrame(
            [list(positions), list(positions.values())], {"term": pl.String, "position": pl.Int32}, orient="col"
        )


def positions_of_terms(column: Column, terms: Sequence[str]) -> dict[str, int]:
    """Each term's position. In a category, any spelling of yes or no stands for the one that is among the terms.

    A later file with only yes and no, and never the maybe of training, is read as numbers.
    """
    positions = {term: at for at, term in enumerate(terms)}
    for spellings in _FLAG_SPELLINGS if column.kind == "category" else ():
        known = [positions[term] for term in spellings if term in positions]
        if known:
            positions = dict.fromkeys(spellings, known[0]) | positions
    return positions


def _terms_by_chunk(column: Column, table: Table, tokeniser: int) -> Iterator[tuple[int, pl.DataFrame]]:
    """The number of rows and the `term_rows` of each chunk. All at once would take fifty times the texts' size."""
    bytes_per_row = int(column.raw(table).estimated_size()) // max(len(table), 1)
    for rows in row_chunks(len(table), bytes_per_row, _CHUNK_BYTES):
        chunk = table if rows == slice(0, len(table)) else table.rows(rows)
        yield len(chunk), term_rows(column, chunk, tokeniser)


def _added_up(counts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The sum of these counts by `term`."""
    first, *others = counts
    return pl.concat([first, *others]).group_by("term").sum() if others else first


def term_rows(column: Column, table: Table, tokeniser: int) -> pl.DataFrame:
    """One row for each occurrence of a term: the table's `row`, and the `term`.

    A category is one term, and so is each name in a list. A text's terms are its words, word pairs and stems.
    """
    term = pl.col("term")
    if column.kind == "category":
        return _numbered(cells.as_text(column.raw(table))).with_columns(plain_name(term).fill_null(""))
    if column.kind == "list":
        return _exploded(_numbered(column.lists(table))).with_columns(plain_name(term))
    words = word_rows(column, table, tokeniser)
    pairs = words.with_columns(term + " " + term.shift(-1)).filter(pl.col("row") == pl.col("row").shift(-1))
    stems = words.filter(term.str.len_chars() >= STEM_LETTERS).with_columns(term.str.head(STEM_LETTERS) + _STEM_MARK)
    return pl.concat([words, pairs, stems])


def word_rows(column: Column, table: Table, tokeniser: int) -> pl.DataFrame:
    """As `term_rows`, with only a text's words."""
    texts = _numbered(cells.as_text(column.raw(table)))
    return _exploded(texts.with_columns(words_of_each(pl.col("term"), tokeniser)))


def _numbered(values: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"row": np.arange(len(values), dtype=np.int32), "term": values})


def _exploded(frame: pl.DataFrame) -> pl.DataFrame:
    """A row for each item of the lists in the column `term`, and none for an empty list."""
    return frame.filter(pl.col("term").list.len() > 0).explode("term")


def _terms_of(column: Column, cell: Any, tokeniser: int) -> list[str]:
    """As `term_rows`, for one cell of `PlainRows`."""
    if column.kind != "text":
        return list(cell) if column.kind == "list" else [cell]
    words = words_of(cell, tokeniser)
    pairs = map(" ".join, pairwise(words))
    return [*words, *pairs, *filter(None, map(stem_of, words))]


def stem_of(word: str) -> str | None:
    """The term for all words that begin as this one does; None for a short one."""
    return word[:STEM_LETTERS] + _STEM_MARK if len(word) >= STEM_LETTERS else None


def inverse_frequency(rows_with_term: Array, n_rows: int) -> Array:
    """Each term's smoothed inverse document frequency, as scikit-learn defines it."""
    return np.asarray(1 + np.log((1 + n_rows) / (1 + rows_with_term)), np.float32)


def weighted_counts(counts: Matrix, idf: Array) -> Matrix:
    """TF-IDF from counts of terms. A repeat adds less than the first occurrence."""
    damped = np.minimum(counts.data, 1) + np.log(np.maximum(counts.data, 1))
    return with_values(counts, (damped * idf.take(counts.indices)).astype(np.float32, copy=False))


def unit_rows(rows: Matrix) -> Matrix:
    """The sparse rows, each scaled to length 1. A row of zeros stays as it is."""
    return with_values(rows, _unit_values(rows.data, rows.indptr.astype(np.int64)))


@kernel
def _unit_values(values: Array, starts: Array) -> Array:
    scaled = np.empty_like(values)
    for row in range(len(starts) - 1):
        squares = 0.0
        for at in range(starts[row], starts[row + 1]):
            squares += values[at] ** 2
        length = max(np.sqrt(squares), 1e-12)
        for at in range(starts[row], starts[row + 1]):
            scaled[at] = values[at] / length
    return scaled
