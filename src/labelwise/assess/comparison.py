"""What `labelwise.compare` returns, and the sentences that state it."""

from dataclasses import dataclass

from labelwise.errors import confidence
from labelwise.runtime.figures import figure, figure_above, figure_below


@dataclass(frozen=True)
class Standing:
    """How one of the two models fares on the rows. These are estimates, with no bound."""

    loss: float
    precision: float | None
    recall: float | None
    """Like the precision, a mean over the rows that have one. None for classes and targets."""
    automated: float
    """The share of the rows that it does not mark for review."""


@dataclass(frozen=True)
class LabelChange:
    """One label's or target's error under each model."""

    label: str
    rows: int
    """How many rows have the label, or a value for the target."""
    a: float
    b: float


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Two models on the same rows. A `difference` below 0 favours the first."""

    loss: str
    difference: float
    """The first model's loss less the second's."""
    lower: float | None = None
    upper: float | None = None
    """With probability 1 - `delta`, the true difference is from `lower` to this. Both are None if nothing is proven."""
    delta: float
    n: int
    """The number of independent draws: rows, or groups."""
    reason: str | None = None
    """Why there is no interval."""
    remedy: str | None = None
    scope: tuple[str, ...] = ()
    """The clauses that qualify the figures."""
    notes: tuple[str, ...] = ()
    a: Standing | None = None
    b: Standing | None = None
    labels: tuple[LabelChange, ...] = ()
    """From the label on which the second model gains most to that on which it loses most."""
    label_measure: str = "1 - F1"
    """What the errors in `labels` are."""
    new_rows: "Comparison | None" = None
    """If some rows are near copies of training rows: the comparison on those that are new to both models."""

    def finding(self, a: str = "a", b: str = "b") -> str:
        """The sentence on the difference that was seen. `a` and `b` are what it calls the models."""
        seen = (
            f"The {self.loss} loss of {a} less that of {b} is {figure(self.difference, signed=True)} (n = {self.n:,})"
        )
        return ", ".join([seen, *self.scope]) + "."

    def sentence(self, a: str = "a", b: str = "b") -> str:
        """Which model is better, if the rows can tell."""
        if self.lower is None or self.upper is None:
            return f"No interval is given: {self.reason}."
        lower = figure_below(self.lower, signed=True)
        upper = figure_above(self.upper, signed=True)
        interval = f"with {confidence(self.delta)} the true difference is from {lower} to {upper}"
        if self.lower <= 0 <= self.upper:
            return f"These rows cannot tell which is better: {interval}."
        return f"The better model is {a if self.upper < 0 else b}: {interval}."

    def sentences(self, a: str = "a", b: str = "b") -> list[str]:
        """All that is stated, in order."""
        on_new_rows = [] if self.new_rows is None else [self.new_rows.finding(a, b), self.new_rows.sentence(a, b)]
        return [self.finding(a, b), self.sentence(a, b), *filter(None, [self.remedy]), *on_new_rows, *self.notes]

    def __str__(self) -> str:
        return " ".join(self.sentences())
