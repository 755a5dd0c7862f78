"""The levels that some rows support, and the price of a guarantee, as the terminal, the JSON and the page give them."""

from dataclasses import dataclass

from labelwise.errors import confidence, counted, percent
from labelwise.runtime.command_line import shell_word

_HOLDS_BACK = 1.1
"""A guarantee holds a model back if it multiplies the loss by more than this."""


@dataclass(frozen=True, kw_only=True)
class Offer:
    """One line of the table."""

    demand: str
    """Such as "recall>=0.9". For a review it is on the rows that need none."""
    level: float
    reviews: bool
    """Whether it is for --max-loss, and not for --guarantee."""
    answered: float
    """The share of the rows that need no review."""
    loss: float
    """The model's loss on those rows."""
    command: str | None
    """What gives the model this guarantee; None if the rows are in no file."""

    @property
    def option(self) -> str:
        return f"--max-loss {self.level}" if self.reviews else f"--guarantee {shell_word(self.demand)}"


@dataclass(frozen=True, kw_only=True)
class Levels:
    offers: tuple[Offer, ...]
    loss: str
    rows: int
    delta: float
    scope: tuple[str, ...]
    """The clauses that qualify every level."""
    promised: tuple[str, ...]
    """The demands that the model meets already."""

    @property
    def title(self) -> str:
        return f"Levels that can be guaranteed on {counted(self.rows, 'row')}"

    @property
    def headings(self) -> list[str]:
        return ["option", "rows answered", f"{self.loss} loss on them"]

    def cells(self, offer: Offer) -> list[str]:
        return [offer.option, percent(offer.answered), f"{offer.loss:.4f}"]

    def notes(self) -> list[str]:
        """What holds of the table."""
        if not self.offers:
            return ["There are none. It takes more rows, or a better model."]
        claim = ", ".join([f"With {confidence(self.delta)} all these levels hold together", *self.scope])
        notes = [
            f"{claim}. So you may take any one line after seeing them all.",
            "Take it with --from-table: without that, the confidence is for a level that was fixed beforehand.",
            "The shares and the losses beside the levels are estimates.",
        ]
        if not all(offer.reviews for offer in self.offers):
            notes.append("Recall leaves out the rows with no true label, and precision those with no predicted one.")
        if self.promised:
            replaced = "--guarantee replaces all of it, and --max-loss only an earlier --max-loss"
            notes.append(f"The model already promises {', '.join(self.promised)}. {replaced}.")
        return notes


@dataclass(frozen=True, kw_only=True)
class Price:
    """A model's loss on the same rows with the thresholds of its guarantee, and with its own."""

    loss: str
    guaranteed: float
    plain: float

    @property
    def holds_back(self) -> bool:
        return self.guaranteed > _HOLDS_BACK * self.plain

    def sentence(self) -> str:
        figures = f"{self.loss} loss is {self.guaranteed:.4f} with the guarantee, and {self.plain:.4f} without it"
        if self.holds_back:
            return f"The guarantee holds the model back: on these rows the {figures}."
        return f"On these rows the {figures}."
