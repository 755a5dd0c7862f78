"""What `labelwise.audit` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

from labelwise.errors import counted, quoted

UNFIT_TO_CERTIFY = (
    "A model chose these rows, so they are unfit to certify on. Nor should you correct only the held-out labels that a "
    "model disputes: that flatters it. Certify on a random sample that was labelled without its help."
)


@dataclass(frozen=True)
class SuspectLabel:
    """A label that may be missing from a row, or wrongly on it."""

    row: int
    """Its position, from 0."""
    label: str
    given: int
    """1 if the row has the label, and 0 if it lacks it."""
    probability: float
    """That the label belongs on the row, by a model that saw neither the row nor this value."""
    suspicion: float
    """An estimate of the chance that `given` is wrong."""
    copies: tuple[int, ...] = ()
    """Up to ten near copies of the row that say the opposite of this label."""

    @property
    def problem(self) -> str:
        return "wrong" if self.given else "missing"


@dataclass(frozen=True)
class Audit(Sequence[SuspectLabel]):
    """The suspects, the likeliest to be wrong first."""

    suspects: tuple[SuspectLabel, ...]
    disagreeing_copies: tuple[tuple[int, ...], ...]
    """Each set of rows that are near copies of each other, and whose labels differ."""

    @overload
    def __getitem__(self, at: int) -> SuspectLabel: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[SuspectLabel]: ...
    def __getitem__(self, at: int | slice) -> SuspectLabel | Sequence[SuspectLabel]:
        return self.suspects[at]

    def __len__(self) -> int:
        return len(self.suspects)

    def __repr__(self) -> str:
        return f"Audit({counted(len(self), 'suspect')}, {counted(len(self.disagreeing_copies), 'set')} of copies)"

    def __str__(self) -> str:
        lines = [f"Row {each.row}: {quoted(each.label)} may be {each.problem}." for each in self.suspects[:10]]
        return "\n".join([*lines, UNFIT_TO_CERTIFY])
