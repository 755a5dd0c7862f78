"""What a guarantee states of a model."""

from dataclasses import dataclass

from labelwise.errors import confidence, counted, percent
from labelwise.runtime.stored import stored


@stored("promise.candidates")
@dataclass(frozen=True)
class CandidateEstimate:
    """How well the candidates serve a reviewer, on the rows that sized them. It is an estimate, and no promise."""

    recall: float
    """The mean share of a row's true labels that are among its candidates. Only labels that the model knows count."""
    complete: float
    """The share of the rows whose candidates hold all of those."""
    size: float
    """The mean number of candidates."""
    n: int
    """The number of rows: the most doubted of those with a true label."""

    def __str__(self) -> str:
        return (
            f"On the {counted(self.n, 'most doubted row')} with a label, the candidates for review ({self.size:.1f} a "
            f"row) hold a mean of {percent(self.recall)} of the true labels that the model knows, and all of them in "
            f"{percent(self.complete)} of rows. For new rows that is an estimate, and no promise."
        )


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
    candidates: CandidateEstimate | None = None
    """For a promise on the rows that need no review: what the others' candidates were seen to hold."""
    most_labels: int | None = None
    """For a pooled figure on a shortlist: it is on the rows with at most so many labels."""

    def __str__(self) -> str:
        share = f" Of the rows tested, {percent(self.answered)} need no review." if self.answered < 1 else ""
        return " ".join([f"With {confidence(self.delta)}, {self.sentence}.{share}", *self.notes])
