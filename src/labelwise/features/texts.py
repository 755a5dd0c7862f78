"""Texts that come from no table, such as the labels' descriptions, in the terms of a table's text column."""

from dataclasses import replace

import numpy as np
import polars as pl

from labelwise.features.terms import Vocabulary, inverse_frequency, term_rows
from labelwise.runtime.arrays import row_chunks
from labelwise.tables.columns import Column
from labelwise.tables.table import Table


def text_table(column: Column, texts: pl.Series) -> Table:
    """A table of only that column, with these texts as its cells."""
    return Table(len(texts), texts.to_frame(column.name), names=(column.name,))


def mean_bytes(texts: pl.Series) -> int:
    return int(texts.str.len_bytes().cast(pl.Int64).sum()) // max(len(texts), 1)


def with_words_of(vocabulary: Vocabulary, texts: pl.Series, n_rows: int) -> Vocabulary:
    """The vocabulary of `n_rows` rows, and after its terms the words and stems of `texts` that it lacks.

    Those weigh as a term does that is in one row. Pairs of words would be many, and add little.
    """
    words: set[str] = set()
    for rows in row_chunks(len(texts), mean_bytes(texts)):
        terms = term_rows(vocabulary.column, text_table(vocabulary.column, texts[rows]), vocabulary.tokeniser)["term"]
        words.update(terms.filter(~terms.str.contains(" ", literal=True)).unique())
    added = sorted(words.difference(vocabulary.terms))
    idf = np.append(vocabulary.idf, inverse_frequency(np.ones(len(added)), n_rows))
    return replace(vocabulary, terms=(*vocabulary.terms, *added), idf=idf)
