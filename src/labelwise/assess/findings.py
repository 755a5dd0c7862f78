"""What a diagnosis holds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, overload

from labelwise.assess.bands import Bands
from labelwise.assess.curves import Curves
from labelwise.errors import counted
from labelwise.models.certificate import html_table

LEARNED = "learned"
TOO_FEW = "too few examples"
NO_SIGNAL = "no signal found"
MOST_LISTED = 300
"""The report lists only so many labels, those with the largest shares of the loss."""
_MANY_LABELS = 100
_SHOWN_OF_MANY = 20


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
    description: str | None = None
    """The label's text, if the model was given one."""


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


@dataclass(frozen=True, repr=False)
class Diagnosis(Sequence[Record]):
    """One record per label, in the model's order."""

    records: tuple[Record, ...]
    loss: str
    gain_measure: str
    confusions: tuple[Confusion, ...]
    suspects: tuple[Suspect, ...]
    curves: Curves | None = field(default=None, compare=False)
    by_support: Bands | None = None
    """The labels, pooled by their number of rows. None for targets."""
    of_ranking: bool = False
    """Whether the loss is one of rankings. The shares are then of the part that the best ranking would avoid."""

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

    @property
    def has_many_labels(self) -> bool:
        """Whether they are too many to read one by one, so that views of it lead with the bands."""
        return len(self) > _MANY_LABELS

    @property
    def shared_loss(self) -> str:
        """What the records' shares are of, in words."""
        return "avoidable loss" if self.of_ranking else "loss"

    def __repr__(self) -> str:
        records = f"<{counted(len(self), 'record')}>" if self.has_many_labels else repr(self.records)
        return (
            f"Diagnosis(records={records}, loss={self.loss!r}, gain_measure={self.gain_measure!r}, "
            f"confusions={self.confusions!r}, suspects={self.suspects!r})"
        )

    def _repr_html_(self) -> str:
        if not self.has_many_labels:
            return _records_table(self.worst_first())
        shown = f"The {_SHOWN_OF_MANY} largest shares of the {self.shared_loss}, of {len(self):,}."
        caption = f"<p>{shown} worst_first() gives all.</p>"
        bands = "" if self.by_support is None else _bands_table(self.by_support)
        return bands + caption + _records_table(self.worst_first()[:_SHOWN_OF_MANY])


def _records_table(records: Sequence[Record]) -> str:
    return _table([{"label": record.label, "description": record.description} | asdict(record) for record in records])


def _bands_table(bands: Bands) -> str:
    unshown = {"least": None, "most": None}
    table = _table([{bands.heading: band.span} | asdict(band) | unshown for band in bands.bands])
    return f"<p>{' '.join(['The labels, by their number of rows.', *bands.sentences()])}</p>{table}"


def _table(rows: list[dict[str, Any]]) -> str:
    """A column that no row has a value for is left out."""
    names = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    return html_table(names, [[row[name] for name in names] for row in rows])
