"""The bucket of each column and each term. The hash is CRC-32, as Python's own would change from run to run."""

from collections.abc import Hashable, Iterable
from functools import lru_cache
from itertools import pairwise
from zlib import crc32

import numpy as np

from labelwise.features.tokeniser import STEM_LETTERS, normalised, words_of
from labelwise.online.rows import BUCKETS
from labelwise.runtime.arrays import Array

_MOST_CATEGORY_WORDS = 4


@lru_cache(maxsize=1 << 16)
def column_bucket(name: Hashable) -> int:
    """The bucket of a column of numbers. A whole number stands for that column of an array."""
    if isinstance(name, int | np.integer):
        return int(name) % BUCKETS
    return crc32(str(name).encode(errors="replace")) % BUCKETS


@lru_cache(maxsize=8)
def column_buckets(names: tuple[Hashable, ...]) -> Array:
    return np.fromiter(map(column_bucket, names), np.int64, len(names))


@lru_cache(maxsize=8)
def array_buckets(n_columns: int) -> Array:
    """The buckets of columns that have no names."""
    return np.arange(n_columns)


def term_buckets(column: Hashable, cell: str | Iterable[object] | None, tokeniser: int) -> list[int]:
    """The buckets of the terms in a text, or of the names in a list. In another column they would get others."""
    if cell is None:
        return []
    terms = _text_terms(cell, tokeniser) if isinstance(cell, str) else sorted(str(name).lower() for name in cell)
    column_hash = crc32(f"{column}=".encode(errors="replace"))
    return [crc32(term.encode("utf-8", "replace"), column_hash) % BUCKETS for term in terms]


def _text_terms(text: str, tokeniser: int) -> list[str]:
    """The text's words, word pairs and stems."""
    words = words_of(text, tokeniser)
    stems = [word[:STEM_LETTERS] + "*" for word in words if len(word) >= STEM_LETTERS]
    terms = [*words, *map(" ".join, pairwise(words)), *stems]
    # A single row does not show whether a short text is a category, such as "A+" or "<5", whose signs matter. So it is
    # also a term as a whole if its words leave anything out. Version 1 took such signs for words.
    if tokeniser > 1 and len(words) <= _MOST_CATEGORY_WORDS:
        pieces = normalised(text).split()
        if "".join(pieces) != "".join(words):
            terms.append(" ".join(pieces))
    return terms
