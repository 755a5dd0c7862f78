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

_MOST_NEAR_HASHES = 2_000_000
_MOST_EXACT_HASHES = 50_000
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
        """The share of copies among the rows of which the sketch can tell."""
        return float(self.copies.sum() / max((self.copies | self.echoes | self.new).sum(), 1))

    @property
    def n_copies(self) -> int:
        """How many rows are copies; an estimate if the sketch is partial."""
        return round(self.copy_share * len(self.copies))

    def with_echoes_as_copies(self) -> "Overlap":
        copies = self.copies | self.echoes
        return replace(self, hashes=keys_of(self.hashes), copies=copies, echoes=np.zeros_like(copies))

    def draws(self) -> Array:
        """A number from 0 for each independent draw: the repeats of one new row share theirs, and a copy does not."""
        _, first_rows, hash_of_row = np.unique(self.hashes, return_index=True, return_inverse=True)
        standing_for = np.where(self.copies, np.arange(len(self.hashes)), first_rows[hash_of_row])
        return np.unique_inverse(standing_for).inverse_indices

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
        """The sketch of hashes that may repeat, each of which stands for so many rows."""
        distinct, which = np.unique(hashes, return_inverse=True)
        kept = slice(_capacity(near))
        totals = np.bincount(which, weights=counts).astype(np.int64)
        return cls(distinct[kept].copy(), totals[kept].copy(), digest, near)

    def joined(self, other: "RowSketch") -> "RowSketch":
        """The sketch of both sketches' rows."""
        hashes = np.concatenate([self.hashes, other.hashes])
        counts = np.concatenate([self.counts, other.counts])
        return self._counted(hashes, counts, f"{self.digest} {other.digest}", self.near)

    def with_rows(self, table: Table, schema: Schema) -> "RowSketch":
        return self.joined(self._of_rows(self.hashes_of(table, schema), self.near))

    def hashes_of(self, table: Table, schema: Schema) -> Array:
        """The hash of each row, of the kind that this sketch holds."""
        return near_hashes(table, schema) if self.near else exact_hashes(table, schema)

    def overlap(self, hashes: Array) -> Overlap:
        """How the rows with these hashes stand to the sketch's rows.

        Independent draws repeat too, but then the rows of a set of copies are as likely to lie anywhere. Reuse shows
        as too many sets with rows on both sides, and repetition as too many among the new rows alone.
        """
        has_every_row = len(self.hashes) < _capacity(self.near)
        covered = np.ones(len(hashes), bool) if has_every_row else hashes <= self.hashes[-1]
        sets = _CopySets(self.hashes, self.counts, hashes[covered])
        copies = np.zeros(len(hashes), bool)
        copies[covered] = sets.shared_rows
        overlap = Overlap(
            hashes=hashes,
            copies=copies,
            echoes=np.zeros_like(copies),
            new=covered & ~copies,
            reused=sets.too_often_shared() or self._has_just_these(hashes, sets.distinct, sets.counts),
            repeated=sets.too_often_new(),
        )
        return self._with_echoes(overlap, covered) if self.near else overlap

    def _with_echoes(self, overlap: Overlap, covered: Array) -> Overlap:
        """Compare the `covered` rows by their texts alone. More echoes than chance explains are counted as copies."""
        keys, starts = np.unique(keys_of(self.hashes), return_index=True)
        rows_per_key = np.add.reduceat(self.counts, starts)
        sets = _CopySets(keys, rows_per_key, keys_of(overlap.hashes[covered]))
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
        """For each of the other rows, whether a training row equals it."""

        pooled = training_counts.astype(np.int64)
        pooled[places[shared]] += self.counts[shared]
        self.shared_sizes = pooled[places[shared]]
        """The size of each set that has rows on both sides."""
        self.new_sizes = self.counts[~shared]
        """The size of each set that has no training row."""
        all_sizes = np.concatenate([pooled, self.new_sizes])
        self.sizes, self.n_sets = np.unique(all_sizes[all_sizes > 1], return_counts=True)
        self.n_rows = int(all_sizes.sum())
        self.n_training = int(training_counts.sum())

    def too_often_shared(self) -> bool:
        """Whether more sets have rows on both sides than a random split would give."""
        one_sided = self._chance_within(self.n_training) + self._chance_within(self.n_rows - self.n_training)
        return self._too_many(self.shared_sizes, 1 - one_sided)

    def too_often_new(self) -> bool:
        """Whether more sets lie wholly among the other rows than a random split would give."""
        return self._too_many(self.new_sizes, self._chance_within(self.n_rows - self.n_training))

    def _chance_within(self, n_side: int) -> Array:
        """For each size, the chance that so many rows drawn at random all lie on a side of `n_side` rows."""
        fitting = np.minimum(self.sizes, n_side)
        log_ways_within = special.gammaln(n_side + 1) - special.gammaln(n_side - fitting + 1)
        log_ways = special.gammaln(self.n_rows + 1) - special.gammaln(self.n_rows - fitting + 1)
        return np.where(self.sizes <= n_side, np.exp(log_ways_within - log_ways), 0)

    def _too_many(self, found_sizes: Array, chances: Array) -> bool:
        """Whether the sets found are too many, if a set of each size is one of them with the chance given for it.

        There is a binomial test for each size. Their levels fall with the size, so that they add up.
        """
        found = np.bincount(np.searchsorted(self.sizes, found_sizes[found_sizes > 1]), minlength=len(self.sizes))
        tails = special.bdtrc(found - 1, self.n_sets, chances.clip(0, 1))
        return bool((tails < _CHANCE * 2 / (self.sizes * (self.sizes - 1.0))).any())


def _capacity(near: bool) -> int:
    """How many hashes a sketch keeps."""
    return _MOST_NEAR_HASHES if near else _MOST_EXACT_HASHES


def _digest(hashes: Array) -> str:
    return hashlib.blake2b(hashes.astype("<u8").tobytes(), digest_size=16).hexdigest()
