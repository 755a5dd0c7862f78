"""The one type for what scorers give, and for what calibration and decision rules take."""

from dataclasses import dataclass

from labelwise.runtime.arrays import Array, Matrix


@dataclass(frozen=True)
class Scores:
    values: Array
    """Rows x outputs: an estimate of each label's probability, or of each target's mean."""
    weights: Matrix | None = None
    """Rows x the distinct answers seen in training: the weight that the scorer puts on the training rows of each.

    Those answers are label sets, or each training row's targets. None if the scorer does not weigh training rows.
    """

    def __len__(self) -> int:
        return len(self.values)

    def rows(self, which: Array | slice) -> "Scores":
        return Scores(self.values[which], None if self.weights is None else self.weights[which])
