"""The votes on some rows, and who wins them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from labelwise.outputs.spellings import label_array
from labelwise.runtime.arrays import Array, Matrix, entry_rows


@dataclass(frozen=True)
class Ballots:
    options: Array
    """The answers that were given: classes, or label vectors. A tie goes to the earliest."""
    counts: Matrix
    """Rows x options, CSR."""
    n_voters: int

    @classmethod
    def of_classes(cls, votes: Iterable[Array], classes: Array) -> "Ballots":
        """A hypothesis may answer with a class that the sample lacked. Those are listed after `classes`."""
        choices, others = [], dict[object, int]()
        for vote in votes:
            if (vote.dtype.kind in "biuf") == (classes.dtype.kind in "biuf"):
                own = np.minimum(np.searchsorted(classes, vote), len(classes) - 1)
            else:
                own = np.zeros(len(vote), np.int64)
            new = np.flatnonzero(classes[own] != vote)
            own[new] = [others.setdefault(label, len(classes) + len(others)) for label in vote[new].tolist()]
            choices.append(own.astype(np.int32))
        return cls.counted(label_array([*classes.tolist(), *others]) if others else classes, np.array(choices))

    @classmethod
    def of_vectors(cls, votes: Iterable[Array], n_labels: int) -> "Ballots":
        packed = np.array([np.packbits(vote, axis=1) for vote in votes])
        distinct, choices = np.unique(packed.view(f"V{packed.shape[2]}").ravel(), return_inverse=True)
        options = np.unpackbits(distinct.view(np.uint8).reshape(len(distinct), -1), axis=1, count=n_labels)
        return cls.counted(options.astype(np.int64), choices.reshape(packed.shape[:2]))

    @classmethod
    def counted(cls, options: Array, choices: Array) -> "Ballots":
        n_voters, n_rows = choices.shape
        entries = np.ones(choices.size, np.int32), np.sort(choices.T, axis=1).ravel(), np.arange(n_rows + 1) * n_voters
        counts = sparse.csr_array(entries, shape=(n_rows, len(options)))
        counts.sum_duplicates()
        return cls(options, counts, n_voters)

    @cached_property
    def top(self) -> Array:
        """Each row's largest count."""
        return np.maximum.reduceat(self.counts.data, self.counts.indptr[:-1])

    def winners(self) -> Array:
        leading = np.where(self._leading, self.counts.indices, len(self.options))
        return np.asarray(self.options[np.minimum.reduceat(leading, self.counts.indptr[:-1])])

    def undecided(self, vote: str) -> Array:
        if vote == "half":
            return 2 * self.top <= self.n_voters
        return np.asarray(np.add.reduceat(self._leading.astype(int), self.counts.indptr[:-1]) > 1)

    def lists(self) -> list[Array]:
        """Per row, every answer that some voter gave, the most voted first."""
        order = np.lexsort((-self.counts.data, entry_rows(self.counts)))
        return np.split(self.options[self.counts.indices[order]], self.counts.indptr[1:-1])

    @cached_property
    def _leading(self) -> Array:
        return np.asarray(self.counts.data == self.top[entry_rows(self.counts)])
