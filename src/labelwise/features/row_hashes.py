"""One hash per row, the same whether it came dense or sparse, from a file or from a frame.

Model files hold these hashes, so nothing here may ever change what it gives.
"""

import hashlib
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.features.schema import Schema
from labelwise.features.tokeniser import plain_name
from labelwise.runtime.arrays import Array, Matrix, canonical, row_chunks, with_values
from labelwise.tables import cells
from labelwise.tables.columns import Column
from labelwise.tables.table import Table

_REPLY_MARKS = r"^(?:[\s>]*(?:\pL{1,4}\s?(?:\[\d+\])?:|\[[^\]]{1,20}\]))+"
"""Such as RE:, Fwd:, AW[2]: and [External], in any number."""
_SPACING_AND_PUNCTUATION = r"[\s>\p{P}\p{C}]+"

# Lengths of a row's texts, in characters. A reply has another date than the message that it quotes, and perhaps
# another sender. But short texts recur by chance, so the shorter they are, the more columns must agree too.
_TEXT_TELLS_FROM = 10
"""A shorter text says nothing by itself, so the row's other columns go into its key."""
_DATES_IGNORED_FROM = 20
"""From this length, rows that differ only in their dates are near copies."""
_TEXT_ALONE_FROM = 80
"""From this length, rows with the same texts are near copies whatever their other columns hold."""

_WHOLE_IN_FLOAT32 = 2**24
"""Past this, float32 cannot tell one whole number from the next."""
_KEY_BITS = np.uint64(40)
"""How many of a near hash's 64 bits stand for the row's texts."""
_DETAIL_BITS = np.uint64(24)
"""How many stand for its other columns, the details."""


def near_hashes(table: Table, schema: Schema) -> Array:
    """A hash for each row, equal for near copies: rows that differ only in case, spacing, punctuation or an "RE:".

    The upper bits are the key, which stands for the row's texts. The lower bits stand for its other columns.
    """
    keys = np.zeros(len(table), np.uint64)
    details = np.zeros(len(table), np.uint64)
    lengths = np.zeros(len(table), np.int64)
    for column in (column for column in schema.worded if column.kind == "text"):
        text = _bare_text(column.raw(table))
        keys = _mixed(keys) + text_hashes(text)
        lengths += text.str.len_chars().to_numpy()
    short = lengths < _DATES_IGNORED_FROM
    if short.any():
        details[short] = _hashes_without_texts(table, schema)[short]
    middling = ~short & (lengths < _TEXT_ALONE_FROM)
    if middling.any():
        undated = tuple(column for column in schema.columns if column.kind != "date")
        details[middling] = _hashes_without_texts(table, Schema(len(undated), undated))[middling]
    wordless = lengths < _TEXT_TELLS_FROM
    keys[wordless] = _mixed(keys[wordless]) + details[wordless]
    details[wordless] = 0
    return (keys_of(_mixed(keys)) << _DETAIL_BITS) | (_mixed(details) >> _KEY_BITS)


def keys_of(hashes: Array) -> Array:
    """The part of each near hash that stands for the row's texts."""
    return hashes >> _DETAIL_BITS


def exact_hashes(table: Table, schema: Schema) -> Array:
    """The hashes that model files of format 1 hold, in which texts are equal only letter for letter."""
    hashes = _number_hashes(schema.numbers(table), _float32_bits)
    for column in schema.worded:
        if column.kind == "list":
            text = column.lists(table).list.sort().list.join("\0")
        else:
            text = cells.as_text(column.raw(table))
        hashes = _mixed(hashes) + text_hashes(text.fill_null(""))
    return _mixed(hashes)


def text_hashes(texts: Iterable[str]) -> Array:
    """64 bits for each text. Polars' hash is faster, but may change from one version to the next."""
    return np.frombuffer(b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts), "<u8")


def _hashes_without_texts(table: Table, schema: Schema) -> Array:
    """A hash for each row, of its numbers, categories and lists."""
    hashes = _number_hashes(schema.numbers(table), _near_bits)
    for column in (column for column in schema.worded if column.kind != "text"):
        hashes = _mixed(hashes) + text_hashes(_plain_names(column, table))
    return hashes


def _bare_text(column: pl.Series) -> pl.Series:
    """The texts without their case, spacing, punctuation and marks of a reply."""
    text = cells.as_text(column).fill_null("").str.normalize("NFKC")
    folded = text.str.to_uppercase().str.to_lowercase()  # By way of upper case, so that ß is ss.
    return folded.str.replace(_REPLY_MARKS, "").str.replace_all(_SPACING_AND_PUNCTUATION, "")


def _plain_names(column: Column, table: Table) -> pl.Series:
    """A category's name, or a list's names in order, in one spelling."""
    if column.kind == "list":
        return column.lists(table).list.eval(plain_name(pl.element())).list.sort().list.join("\0")
    return cells.as_text(column.raw(table)).to_frame().select(plain_name(pl.first())).to_series().fill_null("")


def _number_hashes(matrix: Matrix, bits_of: Callable[[Array], Array]) -> Array:
    """A hash for each row of a matrix. `bits_of` turns values into 64-bit words.

    It is a sum of those words times fixed random numbers. A zero adds nothing, so dense and sparse rows agree.
    """
    multipliers = _mixed(np.arange(1, matrix.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    matrix = canonical(matrix) if sparse.issparse(matrix) else matrix
    width = matrix.nnz // matrix.shape[0] if sparse.issparse(matrix) else matrix.shape[1]
    parts = []
    for rows in row_chunks(matrix.shape[0], width, 1_000_000):
        part = matrix[rows]
        bits = with_values(part, bits_of(part.data)) if sparse.issparse(part) else bits_of(part)
        parts.append(bits @ multipliers)
    return np.concatenate(parts)


def _near_bits(values: Array) -> Array:
    """A 64-bit word for each value, alike for values that agree in about seven digits.

    A large value, such as a time stamp, must agree in all its digits, as its first seven seldom change.
    """
    bits = _float32_bits(values)
    large = np.abs(values) > _WHOLE_IN_FLOAT32
    bits[large] = _mixed(values[large].astype(np.float64).view(np.uint64))
    return bits


def _float32_bits(values: Array) -> Array:
    """The bits of each value as a float32, alike for all zeros and for all NaNs."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32) + np.float32(0)  # Adding 0 turns -0.0 into 0.0.
    single[np.isnan(single)] = np.nan
    bits = single.view(np.uint32)
    return (bits ^ (bits >> 17)).astype(np.uint64)


def _mixed(x: Array) -> Array:
    """Scramble 64-bit words, so that every bit of the result depends on every bit of `x`."""
    x = (x ^ (x >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray(x ^ (x >> np.uint64(32)))
