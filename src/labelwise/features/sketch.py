"""A sketch of the rows that a model saw, so that its error is not measured on those same rows.

The sketch holds a hash for each distinct row. Near copies, which differ only in such things as case and punctuation,
have one hash. A hash's key is the part that stands for the row's texts alone.
"""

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
"""The size of a sketch in a model file of format 1."""
_CHANCE = 1e-4
"""A pattern of repeats is no accident when independent rows would show it with less than this probability."""
_MANY_DISTINCT = 30
"""So many distinct rows, each exactly as frequent as in training, are the training rows again."""


@dataclass(frozen=True)
class Overlap:
    """How some rows compare with those that a model saw: each is a copy, an echo or new.

    If the training rows were too many for the sketch to hold, some rows are none of the three, as it cannot tell.
    """

    hashes: Array
    """Per row, its hash."""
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
        """The overlap if rows are compared by their texts alone."""
        copies = self.copies | self.echoes
        return replace(self, hashes=keys_of(self.hashes), copies=copies, echoes=np.zeros_like(copies))

    def draws(self) -> Array:
        """For each row, a number from 0 that says which independent observation it belongs to.

        Equal rows share a number, unless they are copies of a training row: each of those has a number to itself.
        """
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
    """A checksum of all the rows' hashes in their order; or several, if sketches were joined.

    Where few distinct rows are possible, any new rows are copies, and only the same order can show reuse.
    """
    near: bool = False
    """Whether near copies have equal hashes. In model files of format 1 only exact copies have."""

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
        """The sketch of hashes that may repeat. `counts` says how many rows each stands for."""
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
        """The sketch with the table's rows added."""
        return self.joined(self._of_rows(self.hashes_of(table, schema), self.near))

    def hashes_of(self, table: Table, schema: Schema) -> Array:
        """The hash of each row, of the kind that this sketch holds."""
        return near_hashes(table, schema) if self.near else exact_hashes(table, schema)

    def holds(self, table: Table, schema: Schema) -> Array:
        """Whether each row is a copy of one in the sketch."""
        hashes = self.hashes_of(table, schema)
        return np.asarray(self.hashes[np.searchsorted(self.hashes[:-1], hashes)] == hashes)

    def overlap(self, hashes: Array) -> Overlap:
        """Which of the rows with these hashes are copies of the sketch's rows, and whether chance explains that.

        Independent rows may be equal too, but then each is as likely to fall among the training rows as any other row.
        So reuse shows as too many sets of equal rows with members on both sides, and repetition as too many that lie
        wholly among the new rows.
        """
        has_every_row = len(self.hashes) < _capacity(self.near)
        # A full sketch has only the smallest hashes, and cannot tell of larger ones.
        covered = np.ones(len(hashes), bool) if has_every_row else hashes <= self.hashes[-1]
        sets = _CopySets(self.hashes, self.counts, hashes[covered])
        copies = np.zeros(len(hashes), bool)
        copies[covered] = sets.shared_rows
        overlap = Overlap(
            hashes=hashes,
            copies=copies,
            echoes=np.zeros_like(copies),
            new=covered & ~copies,
            reused=sets.too_often_shared() or self._are_the_training_rows(hashes, sets.distinct, sets.counts),
            repeated=sets.too_often_new(),
        )
        return self._with_echoes(overlap, covered) if self.near else overlap

    def _with_echoes(self, overlap: Overlap, covered: Array) -> Overlap:
        """The overlap with its echoes marked: rows that seemed new, but have a training row's texts.

        `covered` marks the rows of which the sketch can tell. More echoes than chance explains are counted as copies.
        """
        keys, starts = np.unique(keys_of(self.hashes), return_index=True)
        rows_per_key = np.add.reduceat(self.counts, starts)
        sets = _CopySets(keys, rows_per_key, keys_of(overlap.hashes[covered]))
        echoes = np.zeros_like(covered)
        echoes[covered] = sets.shared_rows & overlap.new[covered]
        overlap = replace(overlap, echoes=echoes, new=overlap.new & ~echoes)
        if echoes.any() and sets.too_often_shared():
            return replace(overlap.with_echoes_as_copies(), reused=True)
        return overlap

    def _are_the_training_rows(self, hashes: Array, distinct: Array, counts: Array) -> bool:
        """Whether the rows with these `hashes` are all the training rows again. `distinct` and `counts` tally them.

        This finds reuse where rows repeat so much that any new ones would be copies too.
        """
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
        """Each size from 2 up that some set has, and how many sets have it."""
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
        """Whether sets of some sort are more than chance explains. `found_sizes` has the size of each that was found.

        `chances` has, for each of `self.sizes`, the chance that a set of that size is of this sort. There is a binomial
        test for each size. Their levels fall with the size, so that they add up to at most twice `_CHANCE`.
        """
        found = np.bincount(np.searchsorted(self.sizes, found_sizes[found_sizes > 1]), minlength=len(self.sizes))
        tails = special.bdtrc(found - 1, self.n_sets, chances.clip(0, 1))
        levels = _CHANCE * 2 / (self.sizes * (self.sizes - 1.0))
        return bool((tails < levels).any())


def _capacity(near: bool) -> int:
    """How many hashes a sketch keeps."""
    return _MOST_NEAR_HASHES if near else _MOST_EXACT_HASHES


def _digest(hashes: Array) -> str:
    return hashlib.blake2b(hashes.astype("<u8").tobytes(), digest_size=16).hexdigest()
