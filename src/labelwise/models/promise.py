"""What a guarantee states of a model."""

from dataclasses import dataclass

from labelwise.errors import confidence, percent
from labelwise.runtime.stored import stored


@stored("promise")
@dataclass(frozen=True)
class Promise:
    """A demand that the model meets, with probability 1 - `delta` over the draw of the rows that tested it."""

    demand: str
    """In the form that `guarantee` takes, such as "recall>=0.9"."""
    sentence: str
    """The same in words, with the clauses that qualify it."""
    delta: float
    """The chance that the promise may be wrong."""
    n: int
    """The rows, or groups, that it was tested on."""
    observed: float
    """Its value on those rows, which flatters it a little as they chose the rule."""
    answered: float = 1.0
    """The share of those rows that need no review."""
    needs_function: bool = False
    """Whether it is on a function of the user's that the model does not hold."""
    most_unseen: int | None = None
    """For a pooled figure: how many labels that the model never saw it counts in one row, at most."""
    notes: tuple[str, ...] = ()
    """What could not be checked."""

    def __str__(self) -> str:
        share = f" Of the rows tested, {percent(self.answered)} need no review." if self.answered < 1 else ""
        return " ".join([f"With {confidence(self.delta)}, {self.sentence}.{share}", *self.notes])
