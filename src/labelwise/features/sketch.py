"""A sketch of the rows that a model saw, so that a certificate is not given on them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from labelwise.errors import require
from labelwise.features.row_hashes import exact_hashes, keys_of, near_hashes
from labelwise.features.schema import Schema
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored
from labelwise.tables.table import Table

_MOST_NEAR_HASHES, _MOST_EXACT_HASHES = 2_000_000, 50_000
_CHANCE = 1e-4
"""A pattern of repeats is no accident when independent rows would show it with less than this probability."""
_MANY_DISTINCT = 30


@dataclass(frozen=True)
class Overlap:
    """How some rows stand to those that a model saw. Past the sketch's size, a row may be neither a copy nor new."""

    hashes: Array
    copies: Array
    """Per row, whether it has a near copy among the training rows."""
    echoes: Array
    """Per row, whether it has a training row's text, and differs in other columns: a copy, or a stock phrase."""
    new: Array
    """Per row, whether it is known to be neither."""
    reused: bool
    """Whether more are copies than chance explains."""
    repeated: bool
    """Whether the new rows repeat each other more than chance explains."""

    @property
    def copy_share(self) -> float:
        return float(self.copies.sum() / max((self.copies | self.echoes | self.new).sum(), 1))

    @property
    def n_copies(self) -> int:
        """An estimate if the sketch is partial."""
        return round(self.copy_share * len(self.copies))

    def with_echoes_as_copies(self) -> "Overlap":
        copies = self.copies | self.echoes
        return replace(self, hashes=keys_of(self.hashes), copies=copies, echoes=np.zeros_like(copies))

    def draws(self) -> Array:
        """A number for each row, shared by the repeats of one new row."""
        _, first, which = np.unique(self.hashes, return_index=True, return_inverse=True)
        return np.unique(np.where(self.copies, np.arange(len(which)), first[which]), return_inverse=True)[1]

    @classmethod
    def with_any(cls, overlaps: Sequence["Overlap"]) -> "Overlap":
        """The overlap with the training rows of several models together."""
        copies = np.any([overlap.copies for overlap in overlaps], axis=0)
        return cls(
            hashes=overlaps[0].hashes,
            copies=copies,
            echoes=np.any([overlap.echoes for overlap in overlaps], axis=0) & ~copies,
            new=np.all([overlap.new for overlap in overlaps], axis=0),
            reused=any(overlap.reused for overlap in overlaps),
            repeated=any(overlap.repeated for overlap in overlaps),
        )


@stored("table.sketch")
@dataclass(frozen=True)
class RowSketch:
    """The smallest distinct hashes of the rows' features, and how often each occurred.

    Near copies have equal hashes, so the sketch is a fair sample of the distinct rows, and whole up to its size.
    """

    hashes: Array
    counts: Array
    digest: str
    """Of all the hashes in order. Where few distinct rows are possible, only this can show reuse."""
    near: bool = False
    """False in format 1, which knows only exact copies."""

    def __post_init__(self) -> None:
        require(self.hashes.dtype == np.uint64 and self.hashes.ndim == 1 and len(self.hashes), "a list of hashes")
        require(self.counts.shape == self.hashes.shape and (self.counts > 0).all(), "one count per hash")

    @classmethod
    def of(cls, table: Table, schema: Schema) -> "RowSketch":
        return cls._of_rows(near_hashes(table, schema), near=True)

    @classmethod
    def _of_rows(cls, hashes: Array, near: bool) -> "RowSketch":
        return cls._counted(hashes, np.ones(len(hashes)), _digest(hashes), near)

    @classmethod
    def _counted(cls, hashes: Array, counts: Array, digest: str, near: bool) -> "RowSketch":
        distinct, which = np.unique(hashes, return_inverse=True)
        totals = np.bincount(which, counts)[: _size(near)].astype(np.int64)
        return cls(distinct[: _size(near)].copy(), totals, digest, near)

    def joined(self, other: "RowSketch") -> "RowSketch":
        hashes = np.concatenate([self.hashes, other.hashes])
        counts = np.concatenate([self.counts, other.counts])
        return self._counted(hashes, counts, f"{self.digest} {other.digest}", self.near)

    def with_rows(self, table: Table, schema: Schema) -> "RowSketch":
        return self.joined(self._of_rows(self.hashes_of(table, schema), self.near))

    def hashes_of(self, table: Table, schema: Schema) -> Array:
        return near_hashes(table, schema) if self.near else exact_hashes(table, schema)

    def overlap(self, hashes: Array) -> Overlap:
        """Independent draws repeat too, but then the rows of a set of copies are as likely to lie anywhere.

        Reuse shows as too many sets with rows on both sides, and repetition as too many among the new rows alone.
        """
        whole = len(self.hashes) < _size(self.near)
        covered = np.full(len(hashes), whole) | (hashes <= self.hashes[-1])
        sets = _CopySets(self.hashes, self.counts, hashes[covered])
        copies = np.zeros(len(hashes), bool)
        copies[covered] = sets.shared_rows
        reused = sets.too_often_shared() or self._has_just_these(hashes, sets.distinct, sets.counts)
        overlap = Overlap(hashes, copies, np.zeros_like(copies), covered & ~copies, reused, sets.too_often_new())
        return self._with_echoes(overlap, covered) if self.near else overlap

    def _with_echoes(self, overlap: Overlap, covered: Array) -> Overlap:
        keys, firsts = np.unique(keys_of(self.hashes), return_index=True)
        sets = _CopySets(keys, np.add.reduceat(self.counts, firsts), keys_of(overlap.hashes[covered]))
        echoes = np.zeros_like(covered)
        echoes[covered] = sets.shared_rows & overlap.new[covered]
        overlap = replace(overlap, echoes=echoes, new=overlap.new & ~echoes)
        if echoes.any() and sets.too_often_shared():
            return replace(overlap.with_echoes_as_copies(), reused=True)
        return overlap

    def _has_just_these(self, hashes: Array, distinct: Array, counts: Array) -> bool:
        """Whether these are all the training rows again, where rows repeat too much for the other test to tell."""
        same_rows = np.array_equal(distinct, self.hashes) and np.array_equal(counts, self.counts)
        if len(distinct) >= _MANY_DISTINCT and same_rows:
            return True
        log_chance_of_order = self.counts @ np.log(self.counts / self.counts.sum())
        return _digest(hashes) in self.digest and bool(log_chance_of_order < np.log(_CHANCE))


class _CopySets:
    """The sets of equal rows, among the training rows and some others together."""

    def __init__(self, training: Array, training_counts: Array, others: Array) -> None:
        """`training` has distinct hashes in order, and `others` a hash for each row."""
        self.distinct, which, self.counts = np.unique(others, return_inverse=True, return_counts=True)
        places = np.minimum(np.searchsorted(training, self.distinct), len(training) - 1)
        shared = training[places] == self.distinct
        self.shared_rows = shared[which]

        pooled = training_counts.astype(np.int64)
        pooled[places[shared]] += self.counts[shared]
        self.shared_sizes = pooled[places[shared]]
        self.new_sizes = self.counts[~shared]
        all_sizes = np.concatenate([pooled, self.new_sizes])
        self.sizes, self.n_sets = np.unique(all_sizes[all_sizes > 1], return_counts=True)
        self.n_rows = int(all_sizes.sum())
        self.n_training = int(training_counts.sum())

    def too_often_shared(self) -> bool:
        one_sided = self._chance_within(self.n_training) + self._chance_within(self.n_rows - self.n_training)
        return self._too_many(self.shared_sizes, 1 - one_sided)

    def too_often_new(self) -> bool:
        return self._too_many(self.new_sizes, self._chance_within(self.n_rows - self.n_training))

    def _chance_within(self, n_side: int) -> Array:
        """For each size, the chance that so many rows drawn at random all lie on a side of `n_side` rows."""
        fitting = np.minimum(self.sizes, n_side)
        ways_within = special.gammaln(n_side + 1) - special.gammaln(n_side - fitting + 1)
        ways = special.gammaln(self.n_rows + 1) - special.gammaln(self.n_rows - fitting + 1)
        return np.where(self.sizes <= n_side, np.exp(ways_within - ways), 0)

    def _too_many(self, found_sizes: Array, chances: Array) -> bool:
        """A binomial test for each size. The levels fall with the size, so that they add up."""
        found = np.bincount(np.searchsorted(self.sizes, found_sizes[found_sizes > 1]), minlength=len(self.sizes))
        tails = special.bdtrc(found - 1, self.n_sets, chances.clip(0, 1))
        return bool((tails < _CHANCE * 2 / (self.sizes * (self.sizes - 1.0))).any())


def _size(near: bool) -> int:
    return _MOST_NEAR_HASHES if near else _MOST_EXACT_HASHES


def _digest(hashes: Array) -> str:
    return hashlib.blake2b(hashes.astype("<u8").tobytes(), digest_size=16).hexdigest()
