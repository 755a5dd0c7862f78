"""Labels pooled by how many rows have them, for models with too many labels to read one by one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelwise.errors import counted, percent
from labelwise.losses.pooled import f1_by_label
from labelwise.runtime.arrays import Array

_STARTS = np.array([0, *(first * 10**power for power in range(12) for first in (1, 3))])
"""The least support of each band: 0, 1, 3, 10, 30 and so on."""


class Counts(NamedTuple):
    """Each has one entry per label."""

    hits: Array
    false_alarms: Array
    misses: Array

    @property
    def support(self) -> Array:
        return np.asarray(self.hits + self.misses)

    @property
    def f1(self) -> Array:
        return f1_by_label(self.hits, self.false_alarms, self.misses)


@dataclass(frozen=True)
class Band:
    """The labels whose number of rows is from `least` to `most`. Its figures are pooled over them, with no bound."""

    least: int
    most: int
    n_labels: int
    truth_share: float
    """Its part of all the true labels of the rows, those that the model lacks included."""
    loss_share: float
    precision: float | None
    recall: float | None
    reach: float | None
    """The share of its true labels that are on their row's shortlist; None if the model scores every label."""

    @property
    def span(self) -> str:
        return f"{self.least:,}" if self.least == self.most else f"{self.least:,} to {self.most:,}"


@dataclass(frozen=True)
class Bands:
    bands: tuple[Band, ...]
    """Those that have any label, the commonest labels first."""
    by_training_rows: bool
    """Whether a label's band is set by its training rows. If the model has no count of those, these rows set it."""
    n_lacking: int
    """How many labels these rows have that the model lacks. They are in no band, and are always missed."""
    lacking_share: float
    """Their part of all the true labels of the rows."""
    reach: float | None
    """The share of all true labels that are on their row's shortlist; None if the model scores every label."""

    @property
    def heading(self) -> str:
        """What the bands' spans count."""
        return "training rows" if self.by_training_rows else "rows here"

    def sentences(self) -> list[str]:
        """What keeps true labels out of the model's reach."""
        sentences = []
        if self.reach is not None:
            sentences.append(
                f"The shortlists hold {percent(self.reach)} of these rows' true labels; "
                "no threshold can find the others."
            )
        if self.n_lacking:
            sentences.append(
                f"The model lacks {counted(self.n_lacking, 'label')} that these rows have, which is "
                f"{percent(self.lacking_share)} of their true labels. Such a label is always missed, is in no band, "
                "and is left out of the shares of the loss."
            )
        return sentences


def bands_of(
    counts: Counts,
    loss_shares: Array,
    *,
    training_counts: Array | None,
    reached: Array | None,
    n_lacking: int,
    n_outside: int,
) -> Bands:
    """`reached` counts, for each label, its true rows that have it on their shortlist.

    The `n_lacking` labels that the model lacks are true `n_outside` times in all.
    """
    n_true = int(counts.support.sum()) + n_outside
    sizes = counts.support if training_counts is None else training_counts
    numbers = np.searchsorted(_STARTS, sizes, side="right") - 1
    bands = []
    for number in np.unique(numbers)[::-1]:
        members = numbers == number
        hits, false_alarms, misses = (int(count[members].sum()) for count in counts)
        band = Band(
            least=int(sizes[members].min()),
            most=int(sizes[members].max()),
            n_labels=int(members.sum()),
            truth_share=(hits + misses) / max(n_true, 1),
            loss_share=float(loss_shares[members].sum()),
            precision=share(hits, hits + false_alarms),
            recall=share(hits, hits + misses),
            reach=None if reached is None else share(reached[members].sum(), hits + misses),
        )
        bands.append(band)
    return Bands(
        bands=tuple(bands),
        by_training_rows=training_counts is not None,
        n_lacking=n_lacking,
        lacking_share=n_outside / max(n_true, 1),
        reach=None if reached is None else share(reached.sum(), n_true),
    )


def share(part: int, whole: int) -> float | None:
    return float(part / whole) if whole else None
