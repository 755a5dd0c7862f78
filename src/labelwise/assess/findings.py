"""What a diagnosis holds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import overload

from labelwise.assess.curves import Curves
from labelwise.models.certificate import html_table

LEARNED = "learned"
TOO_FEW = "too few examples"
NO_SIGNAL = "no signal found"


@dataclass(frozen=True)
class Record:
    """One label or target. Each interval holds on its own, with probability 1 - delta."""

    label: str
    verdict: str
    """One of "learned", "too few examples" or "no signal found"."""
    support: int
    """The rows that have the label, or that know the target."""
    loss_share: float
    """Its part of the model's loss. The shares of all labels add up to 1."""
    gain: float
    """Over the best constant answer, in the diagnosis's `gain_measure`."""
    p_value: float
    """A bound on the chance that scores of pure noise would rank the rows as well."""
    features: tuple[str, ...] = ()
    """Those that go most with a high score. That is association, and not cause."""
    precision: float | None = None
    precision_interval: tuple[float, float] | None = None
    recall: float | None = None
    recall_interval: tuple[float, float] | None = None
    error: float | None = None
    """For a target: the mean size of its errors, in its own units."""


@dataclass(frozen=True)
class Confusion:
    """The number of rows in which one label was missed and another wrongly predicted."""

    missed: str
    predicted: str
    rows: int


@dataclass(frozen=True)
class Suspect:
    """A row whose given output the model most firmly disputes."""

    row: int
    label: str
    given: float
    predicted: float
    """The label's probability, or the target's value."""


@dataclass(frozen=True)
class Diagnosis(Sequence[Record]):
    """One record per label, in the model's order."""

    records: tuple[Record, ...]
    loss: str
    gain_measure: str
    confusions: tuple[Confusion, ...]
    suspects: tuple[Suspect, ...]
    curves: Curves | None = field(default=None, repr=False, compare=False)

    @overload
    def __getitem__(self, at: int) -> Record: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[Record]: ...
    def __getitem__(self, at: int | slice) -> Record | Sequence[Record]:
        return self.records[at]

    def __len__(self) -> int:
        return len(self.records)

    def worst_first(self) -> list[Record]:
        """The records, from the largest share of the loss to the smallest."""
        return sorted(self.records, key=lambda record: -record.loss_share)

    def _repr_html_(self) -> str:
        rows = [asdict(record) for record in self.worst_first()]
        names = [name for name in rows[0] if any(row[name] is not None for row in rows)]
        return html_table(names, [[row[name] for name in names] for row in rows])
