"""Match texts with the labels' names, in terms that come from the names themselves.

A name is a label's description, or the start of a long one.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.errors import require
from labelwise.features.terms import inverse_frequency, unit_rows, weighted_counts
from labelwise.features.tokeniser import LATEST_TOKENISER, STEM_LETTERS, check_tokeniser, words_of_each
from labelwise.outputs.matrices import row_shares
from labelwise.runtime.arrays import Array, Matrix, with_values
from labelwise.runtime.stored import stored
from labelwise.scorers.second_stage.products import cell_products, compact, largest_entries, largest_products

_NAME_LETTERS = 300
_GRAM_LETTERS = 4
_MOST_POSTINGS = 200
"""A term leads to at most this many names, those in which it weighs most. A common term would lead to nearly all."""
_EARLY_WORDS = 10
"""A word with this many before it counts half as early as the first."""


def _stem(word: str) -> list[str]:
    return [word[:STEM_LETTERS]]


def _grams(word: str) -> list[str]:
    """The word's runs of a few letters. They match the parts of compounds, and kindred words of other languages."""
    marked = f"<{word}>"
    return [marked[start : start + _GRAM_LETTERS] for start in range(max(len(marked) - _GRAM_LETTERS, 0) + 1)]


_TERMS_OF_WORD: dict[str, Callable[[str], list[str]]] = {"stems": _stem, "grams": _grams}


class Words(NamedTuple):
    """Some texts, cut into words. Both matrices are CSR, texts x `distinct`."""

    distinct: list[str]
    counts: Matrix
    earliness: Matrix
    """The same counts, with a word counting for less the later it comes. A text's subject tends to come first."""

    @classmethod
    def of(cls, texts: pl.Series, tokeniser: int) -> "Words":
        lists = pl.select(words_of_each(pl.lit(texts.fill_null("")), tokeniser)).to_series()
        lengths = lists.list.len().to_numpy().astype(np.int64)
        words = lists.explode().drop_nulls()
        rows = np.repeat(np.arange(len(texts)), lengths)
        positions = np.arange(len(words)) - (np.cumsum(lengths) - lengths)[rows]
        distinct = words.unique().sort()
        columns = words.cast(pl.Enum(distinct)).to_physical().to_numpy()

        def summed(values: Array) -> Matrix:
            return sparse.csr_array((values.astype(np.float32), (rows, columns)), (len(texts), len(distinct)))

        return cls(distinct.to_list(), summed(np.ones(len(words))), summed(1 / (1 + positions / _EARLY_WORDS)))


class Terms(NamedTuple):
    """Some texts in the terms of a `NameIndex`. Each is CSR, texts x terms."""

    presence: Matrix
    tf_idf: Matrix
    earliness: Matrix


@stored("scorer.name_index")
@dataclass(frozen=True)
class NameIndex:
    """The names in one kind of term."""

    kind: str
    """A key of `_TERMS_OF_WORD`."""
    terms: tuple[str, ...]
    idf: Array
    members: Matrix
    """Labels x terms, boolean CSR."""

    def __post_init__(self) -> None:
        require(self.kind in _TERMS_OF_WORD, "a known kind of term")
        require(sparse.issparse(self.members) and self.members.shape[1] == len(self.terms), "the terms of each name")
        require(self.idf.shape == (len(self.terms),) and (self.idf > 0).all(), "a positive weight for each term")

    @classmethod
    def fit(cls, kind: str, names: Words, sample: Words) -> "NameIndex":
        """A term weighs by how rare it is among the names and a `sample` of texts."""
        terms = tuple(sorted({term for word in names.distinct for term in _TERMS_OF_WORD[kind](word)}))
        positions = {term: at for at, term in enumerate(terms)}
        both = [words.counts @ _terms_by_word(kind, words, positions) for words in (names, sample)]
        frequencies = np.bincount(np.concatenate([counts.indices for counts in both]), minlength=len(terms))
        idf = inverse_frequency(frequencies, sum(counts.shape[0] for counts in both))
        return cls(kind, terms, idf, compact(both[0].astype(bool)))

    def terms_of(self, words: Words) -> Terms:
        terms_by_word = _terms_by_word(self.kind, words, self._positions)
        counts = compact(words.counts @ terms_by_word)
        return Terms(
            presence=with_values(counts, np.ones(counts.nnz, np.float32)),
            tf_idf=unit_rows(weighted_counts(counts, self.idf)),
            earliness=(words.earliness @ terms_by_word).minimum(1),
        )

    def nearest(self, vectors: Matrix, count: int) -> Matrix:
        """Texts x labels, CSR: about the `count` names nearest to each text's vector, stored with the nearest first."""
        return largest_products(vectors, self._postings, count)

    def cosines(self, texts: Terms, labels: Array) -> Array:
        """The cosine between each text and the name of each of its labels."""
        return cell_products(texts.tf_idf, self._directions, labels)

    def means(self, values: Matrix, labels: Array) -> Array:
        """For each text and each of its labels, the mean of the text's `values` over the name's terms, by their idf."""
        return cell_products(values, self._shares, labels)

    def __getstate__(self) -> dict[str, object]:
        """What is cached is several times as large as the index, and quick to build again."""
        return vars(replace(self))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {term: at for at, term in enumerate(self.terms)}

    @cached_property
    def _directions(self) -> Matrix:
        return unit_rows(with_values(self.members, self.idf[self.members.indices]))

    @cached_property
    def _shares(self) -> Matrix:
        return row_shares(self._directions)

    @cached_property
    def _postings(self) -> Matrix:
        return largest_entries(self._directions.T.tocsr(), _MOST_POSTINGS)


@stored("scorer.names")
@dataclass(frozen=True)
class Names:
    """The labels' names in both kinds of term. A label with no name has no term."""

    stems: NameIndex
    grams: NameIndex
    tokeniser: int

    def __post_init__(self) -> None:
        require(isinstance(self.stems, NameIndex) and isinstance(self.grams, NameIndex), "two indexes of names")
        require(self.stems.members.shape[0] == self.grams.members.shape[0], "indexes of the same names")
        check_tokeniser(self.tokeniser)

    @classmethod
    def fit(cls, names: pl.Series, sample: pl.Series) -> "Names":
        """`names` has a text or a null for each label, and `sample` has the texts of some rows."""
        name_words = Words.of(names.str.head(_NAME_LETTERS), LATEST_TOKENISER)
        sample_words = Words.of(sample, LATEST_TOKENISER)
        return cls(
            stems=NameIndex.fit("stems", name_words, sample_words),
            grams=NameIndex.fit("grams", name_words, sample_words),
            tokeniser=LATEST_TOKENISER,
        )


def _terms_by_word(kind: str, words: Words, positions: Mapping[str, int]) -> Matrix:
    """The distinct words x the terms that have `positions`, as CSR."""
    terms_of = _TERMS_OF_WORD[kind]
    found = [[positions[term] for term in terms_of(word) if term in positions] for word in words.distinct]
    columns = np.fromiter(chain.from_iterable(found), np.int32)
    starts = np.cumsum([0, *map(len, found)])
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(found), len(positions)))
