"""From the judgement on each label to the suspects, with the near copies that dispute them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from labelwise.assess.label_cues import Evidence
from labelwise.assess.suspects import SuspectLabel
from labelwise.assess.suspicion import judge
from labelwise.runtime.arrays import Array

_MOST_NAMED_COPIES = 10


@dataclass(frozen=True)
class Copies:
    """The sets of rows that are near copies of each other. A row with no copy is a set of one."""

    codes: Array
    """For each row, the number of its set."""
    members: Any
    """Sets x rows, as a CSR matrix of ones."""

    @classmethod
    def of(cls, hashes: Array) -> "Copies":
        codes = np.unique_inverse(hashes).inverse_indices
        return cls(codes, sparse.csr_array((np.ones(len(codes), np.float32), (codes, np.arange(len(codes))))))

    @property
    def exist(self) -> bool:
        return bool(self.members.shape[0] < len(self.codes))

    @property
    def fold_groups(self) -> Array | None:
        """A copy must not vouch for its twin's slip. But where most rows recur, they are separate draws."""
        return self.codes if self.exist and self.members.shape[0] > len(self.codes) / 2 else None

    def rows_like(self, row: int) -> Array:
        code = self.codes[row]
        return np.asarray(self.members.indices[self.members.indptr[code] : self.members.indptr[code + 1]])

    def among_others(self, values: Array) -> Array:
        """For each row, the sum of the `values` of its copies. Both are rows x labels."""
        return np.asarray((self.members @ values.astype(np.float32))[self.codes] - values)


class Ranking:
    """The suspects among one block of labels."""

    def __init__(self, names: Sequence[str], evidence: Evidence, copies: Copies, seed: int) -> None:
        self.names = names
        self.given = evidence.given
        self.copies = copies
        copies_on = copies.among_others(evidence.on)
        copies_off = copies.among_others(evidence.given == 0)
        self.is_disputed = np.where(evidence.on, copies_off, copies_on * (evidence.given == 0)) > 0
        n_copies = copies_on + copies_off
        surprise_of_copies = (copies_on - n_copies * evidence.probabilities) / (n_copies + 1)
        self.probabilities, suspicion = judge(evidence, seed, (surprise_of_copies,) if copies.exist else ())
        self.suspicion = np.nan_to_num(suspicion, nan=-1)

    def most_suspect(self, count: int) -> list[SuspectLabel]:
        suspicion = self.suspicion.ravel()
        cells = np.argpartition(-suspicion, min(count, len(suspicion)) - 1)[:count]
        return [self._suspect(*divmod(cell, len(self.names))) for cell in cells.tolist() if suspicion[cell] >= 0]

    def disputed_by_copies(self) -> list[SuspectLabel]:
        """For each set of copies and each label on which they disagree, the most suspect of the rows."""
        rows, labels = np.nonzero(self.is_disputed)
        order = np.argsort(-self.suspicion[rows, labels], kind="stable")
        disputes = (self.copies.codes[rows] * len(self.names) + labels)[order]
        chosen = order[np.unique(disputes, return_index=True)[1]]
        return list(map(self._suspect, rows[chosen].tolist(), labels[chosen].tolist()))

    def _suspect(self, row: int, label: int) -> SuspectLabel:
        given = int(self.given[row, label])
        twins = self.copies.rows_like(row)
        opposed = twins[self.given[twins, label] == 1 - given]
        return SuspectLabel(
            row=row,
            label=self.names[label],
            given=given,
            probability=float(self.probabilities[row, label]),
            suspicion=float(self.suspicion[row, label]),
            copies=tuple(opposed[:_MOST_NAMED_COPIES].tolist()),
        )
