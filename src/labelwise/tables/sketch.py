"""A sketch of the rows that a model saw, so that a certificate is not given on them."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from labelwise.arrays import Array, Matrix, canonical, row_chunks, with_values
from labelwise.errors import require
from labelwise.tables import cells
from labelwise.tables.encoding.schema import Schema
from labelwise.tables.table import Table

_MOST_HASHES = 50_000
_CHANCE = 1e-4
"""Overlap counts as reuse when independent rows would show as much with less than this probability."""


@dataclass(frozen=True)
class Overlap:
    n_rows: int
    """How many of the new rows equal a row that the model saw; an estimate if the sketch is partial."""
    reused: bool


@dataclass(frozen=True)
class RowSketch:
    """The smallest distinct hashes of the rows' features, and how often each occurred.

    Equal rows have equal hashes, so the sketch is a fair sample of the distinct rows, whole up to 50,000.
    """

    hashes: Array
    counts: Array
    digest: str
    """Of all the hashes in order. Where few distinct rows are possible, only this can show reuse."""

    def __post_init__(self) -> None:
        require(self.hashes.dtype == np.uint64 and self.hashes.ndim == 1 and len(self.hashes), "a list of hashes")
        require(self.counts.shape == self.hashes.shape and (self.counts > 0).all(), "one count per hash")

    @classmethod
    def of(cls, hashes: Array) -> "RowSketch":
        distinct, counts = np.unique(hashes, return_counts=True)
        return cls(distinct[:_MOST_HASHES].copy(), counts[:_MOST_HASHES].copy(), _digest(hashes))

    @classmethod
    def joined(cls, parts: Sequence["RowSketch"]) -> "RowSketch":
        distinct, back = np.unique(np.concatenate([part.hashes for part in parts]), return_inverse=True)
        counts = np.bincount(back, np.concatenate([part.counts for part in parts])).astype(np.int64)
        return cls(distinct[:_MOST_HASHES], counts[:_MOST_HASHES], " ".join(part.digest for part in parts))

    def overlap(self, hashes: Array) -> Overlap:
        """Independent draws repeat too, but then a pair of equal rows is as likely to lie anywhere.

        Reuse shows as too many pairs with one row on each side.
        """
        covered = hashes if len(self.hashes) < _MOST_HASHES else hashes[hashes <= self.hashes[-1]]
        shared, n_seen, n_new = int(np.isin(covered, self.hashes).sum()), int(self.counts.sum()), len(covered)
        pooled, counts = np.unique(np.concatenate([self.hashes.repeat(self.counts), covered]), return_counts=True)
        pairs = pooled[counts == 2]
        across = int((np.isin(pairs, self.hashes) & np.isin(pairs, covered)).sum())
        expected = 2 * n_seen * n_new / max((n_seen + n_new) * (n_seen + n_new - 1), 1)
        chance = special.bdtrc(across - 1, len(pairs), expected) if across else 1.0
        surprise = -float(self.counts @ np.log(self.counts / n_seen))
        reused = bool(chance < _CHANCE) or (_digest(hashes) in self.digest and surprise > -np.log(_CHANCE))
        return Overlap(round(shared * len(hashes) / max(len(covered), 1)), reused)


def row_hashes(table: Table, schema: Schema) -> Array:
    """One hash per row, the same whether it came dense or sparse, from a file or from a frame."""
    hashes = _number_hashes(schema.numbers(table))
    for column in schema.worded:
        listed = column.kind == "list"
        text = column.lists(table).list.sort().list.join("\0") if listed else cells.as_text(column.raw(table))
        hashes = _mixed(hashes) + text_hashes(text.fill_null(""))
    return _mixed(hashes)


def text_hashes(texts: Iterable[str]) -> Array:
    """Polars' own hash is faster, but may change from one version to the next."""
    return np.frombuffer(b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts), "<u8")


def _number_hashes(matrix: Matrix) -> Array:
    """A random linear function of the values' bits, to which a zero adds nothing."""
    multipliers = _mixed(np.arange(1, matrix.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    matrix = canonical(matrix) if sparse.issparse(matrix) else matrix
    width = matrix.nnz // matrix.shape[0] if sparse.issparse(matrix) else matrix.shape[1]
    parts = []
    for rows in row_chunks(matrix.shape[0], width, 1_000_000):
        part = matrix[rows]
        bits = with_values(part, _bits(part.data)) if sparse.issparse(part) else _bits(part)
        parts.append(bits @ multipliers)
    return np.concatenate(parts)


def _bits(values: Array) -> Array:
    with np.errstate(over="ignore"):
        single = values.astype(np.float32) + np.float32(0)  # Adding 0 turns -0.0 into 0.0.
    single[np.isnan(single)] = np.nan
    bits = single.view(np.uint32)
    return (bits ^ (bits >> 17)).astype(np.uint64)


def _mixed(x: Array) -> Array:
    x = (x ^ (x >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray(x ^ (x >> np.uint64(32)))


def _digest(hashes: Array) -> str:
    return hashlib.blake2b(hashes.astype("<u8").tobytes(), digest_size=16).hexdigest()
