"""What keeps one row from adding any amount to a pooled figure. A bound needs such a limit, and widens with it."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from labelwise.assess.answers import LabelAnswers
from labelwise.bounds.terms import Terms
from labelwise.errors import counted
from labelwise.outputs.matrices import row_counts
from labelwise.runtime.arrays import Array, Matrix

_LEAST_SIZE_CAP = 16


@dataclass(frozen=True)
class UnseenCap:
    """A pooled figure has a bound only if no row can have endless labels that the model never saw.

    So it counts as many a row as the rows at hand have at most. As they pick that number, each gets a share of delta.
    """

    most: int = 0
    possible: bool = False
    """Whether the truth came in a form that can name such labels."""

    @classmethod
    def of(cls, answers: LabelAnswers) -> "UnseenCap":
        return cls(int(answers.outside.max(initial=0)), answers.listed)

    def terms(self, errors: Array, denominators: Array, n_labels: int) -> Terms:
        """For a pooled figure in which a row has at most one error for each label, seen or not."""
        share = 0.9 if self.most == 0 else 0.1 / (self.most * (self.most + 1))  # Over all caps these add up to 1.
        return Terms(errors, denominators, largest=n_labels + self.most, share_of_delta=share)

    def most_hits(self, n_labels: int) -> int:
        """No row that counts has more."""
        return n_labels

    def scope(self) -> tuple[str, ...]:
        """The clause that tells the reader of this cap, if one is needed."""
        if self.most:
            return (f"counting in each row up to {counted(self.most, 'label')} that the model never saw",)
        return ("over the labels that the model has seen",) if self.possible else ()


@dataclass(frozen=True)
class SizeCap:
    """Among very many labels, a bound that allows for a row with all of them wrong says nothing.

    So the figure is on the rows with at most so many labels. The cap is doubled until it holds every row at hand, and
    as they pick it, each cap gets a share of delta.
    """

    most: int
    counts_chosen: bool
    """Whether a row's size takes in its chosen labels, and not only its true ones."""

    @classmethod
    def of(cls, answers: LabelAnswers, chosen: Matrix | None) -> "SizeCap":
        """`chosen` has every label that a rule might choose; None if the figure reads only the true labels."""
        largest = row_sizes(answers, chosen).max(initial=0)
        most = _LEAST_SIZE_CAP
        while most < largest:
            most *= 2
        return cls(most, counts_chosen=chosen is not None)

    def holds(self, answers: LabelAnswers) -> Array:
        """Whether each row is within the cap."""
        return row_sizes(answers, answers.chosen if self.counts_chosen else None) <= self.most

    def terms(self, errors: Array, denominators: Array, n_labels: int) -> Terms:
        """For a pooled figure in which a row has at most one error for each label that its size counts."""
        place = (self.most // _LEAST_SIZE_CAP).bit_length()
        share = 1 / (place * (place + 1))  # Over all caps these add up to 1.
        return Terms(errors, denominators, largest=self.most, share_of_delta=share)

    def most_hits(self, n_labels: int) -> int:
        """No row that counts has more."""
        return self.most

    def scope(self) -> tuple[str, ...]:
        """The clause that tells the reader of this cap."""
        kind = "labels that are true or chosen" if self.counts_chosen else "true labels"
        return (f"on rows with at most {self.most:,} {kind}",)


Cap: TypeAlias = UnseenCap | SizeCap


def cap_for(answers: LabelAnswers) -> Cap:
    """The cap for a pooled loss of these very answers. Its kind depends on the model, and never on the rows."""
    return SizeCap.of(answers, answers.chosen) if answers.shortlisted else UnseenCap.of(answers)


def row_sizes(answers: LabelAnswers, chosen: Matrix | None) -> Array:
    """How many labels of each row may be true, or are among `chosen`."""
    marks = answers.truth + answers.unknown
    return np.asarray(row_counts(marks if chosen is None else marks + chosen) + answers.outside)
