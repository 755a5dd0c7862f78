"""The votes on some rows, and who wins them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from labelwise.outputs.spellings import label_array
from labelwise.runtime.arrays import Array, Matrix, canonical, dense, entry_rows


@dataclass(frozen=True)
class Ballots:
    """For each row, how many voters gave each answer."""

    options: Matrix
    """The answers that were given: classes, or label vectors, which may be CSR. A tie goes to the earliest."""
    counts: Matrix
    """Rows x options, CSR."""
    n_voters: int

    @classmethod
    def of_classes(cls, votes: Iterable[Array], classes: Array) -> "Ballots":
        """Count each voter's class for each row. A voter may give a class that `classes` lacks; those come last."""
        choices = []
        others: dict[object, int] = {}
        for vote in votes:
            positions = _positions_among(classes, vote)
            strange = np.flatnonzero(classes[positions] != vote)
            positions[strange] = [
                others.setdefault(label, len(classes) + len(others)) for label in vote[strange].tolist()
            ]
            choices.append(positions.astype(np.int32))
        options = label_array([*classes.tolist(), *others]) if others else classes
        return cls.counted(options, np.array(choices))

    @classmethod
    def of_vectors(cls, votes: Iterable[Array], n_labels: int) -> "Ballots":
        """Count each voter's label vector for each row. The vectors are packed into bytes, to be compared whole."""
        packed = np.array([np.packbits(vote, axis=1) for vote in votes])
        n_voters, n_rows, n_bytes = packed.shape
        distinct, choices = np.unique(packed.view(f"V{n_bytes}").ravel(), return_inverse=True)
        options = np.unpackbits(distinct.view(np.uint8).reshape(len(distinct), -1), axis=1, count=n_labels)
        return cls.counted(options.astype(np.int64), choices.reshape(n_voters, n_rows))

    @classmethod
    def of_sparse_vectors(cls, votes: list[Matrix]) -> "Ballots":
        """As `of_vectors`, for votes in CSR with no stored zero. The options come in the same order."""
        stacked = canonical(sparse.vstack(votes, "csr"), np.int64)
        negated = (-stacked.indices).tolist()  # A vector with a 1 in an earlier column then sorts later.
        keys = np.fromiter((tuple(negated[start:stop]) for start, stop in pairwise(stacked.indptr.tolist())), object)
        _, firsts, choices = np.unique(keys, return_index=True, return_inverse=True)
        return cls.counted(stacked[firsts], choices.reshape(len(votes), -1))

    @classmethod
    def counted(cls, options: Matrix, choices: Array) -> "Ballots":
        """`choices` is voters x rows, and holds positions in `options`."""
        n_voters, n_rows = choices.shape
        ones = np.ones(choices.size, np.int32)
        columns = np.sort(choices.T, axis=1).ravel()
        row_starts = np.arange(n_rows + 1) * n_voters
        counts = sparse.csr_array((ones, columns, row_starts), shape=(n_rows, options.shape[0]))
        counts.sum_duplicates()
        return cls(options, counts, n_voters)

    @cached_property
    def top(self) -> Array:
        """Each row's largest count."""
        return np.maximum.reduceat(self.counts.data, self.counts.indptr[:-1])

    @cached_property
    def by_label(self) -> Matrix:
        """Where the options are label vectors: rows x labels, how many voters chose each label."""
        return self.counts @ self.options

    def winners(self) -> Matrix:
        """Each row's most voted option."""
        leading = np.where(self._leading, self.counts.indices, self.options.shape[0])
        return self.options[np.minimum.reduceat(leading, self.counts.indptr[:-1])]

    def undecided(self, vote: str) -> Array:
        """Per row, whether a "half" vote lacks a majority, or a "plurality" vote is tied."""
        if vote == "half":
            return 2 * self.top <= self.n_voters
        return np.asarray(np.add.reduceat(self._leading.astype(int), self.counts.indptr[:-1]) > 1)

    def lists(self) -> list[Array]:
        """Per row, every answer that some voter gave, the most voted first."""
        order = np.lexsort((-self.counts.data, entry_rows(self.counts)))
        return np.split(dense(self.options[self.counts.indices[order]]), self.counts.indptr[1:-1])

    @cached_property
    def _leading(self) -> Array:
        """For each stored count, whether it is the largest of its row."""
        return np.asarray(self.counts.data == self.top[entry_rows(self.counts)])


def _positions_among(classes: Array, vote: Array) -> Array:
    """Each answer's position among the sorted classes. An answer that is not among them gets any position."""
    comparable = (vote.dtype.kind in "biuf") == (classes.dtype.kind in "biuf")
    if not comparable:
        return np.zeros(len(vote), np.int64)
    return np.minimum(np.searchsorted(classes, vote), len(classes) - 1)
