"""What a scorer is, and what it declares so that the search can try it.

Each kind of scorer has two classes. Its `Scorer` is the trained thing, which a model file holds. Its `Method` says when
it applies and what it costs, and trains it. `models/search/roster.py` lists the methods.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from labelwise.features.encoder import Features
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.scorers.training import Training


class Scorer(Protocol):
    def scores(self, features: Features) -> Scores: ...


@dataclass(frozen=True, kw_only=True)
class Cost:
    """What a method would take. The search leaves it out, with a note, if the effort or the memory is too small."""

    work: float = 0.0
    """The least effort that it needs: 1 is all that "balanced" allows one scorer. 0 if it shrinks to fit any effort."""
    n_bytes: float = 0.0
    """The memory that it holds at its peak, beside the training rows."""
    n_weights: int = 0
    """For a baseline, how many weights it learns. With too many, the search turns to shortlists."""
    why_costly: str = "there are too many rows for this effort"
    """The reason that the note gives if `work` is too much."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    """A scorer that has been tried on held-out rows, but perhaps not yet trained on all rows."""

    name: str
    settings: str = ""
    """What was tuned, such as "C=3". Like the name, it is only shown."""
    scores: Scores
    """For the judged rows, each from a model that did not see the row's own outputs."""
    finish: Callable[[], Scorer]
    """Trains it on all rows."""
    runner_up: bool = False
    """Whether it is only another setting of its method's first trial, and so adds nothing to a blend."""
    labels: Labels | None = None
    """On partitions, the labels that go with `scores`. Another pass may have given other rows to `Training`."""
    within: Callable[[float], "Trial | None"] | None = None
    """If it can be pruned: tries it again, cut to take so many bytes of a model file. None if it cannot be."""

    @property
    def title(self) -> str:
        return f"{self.name} ({self.settings})" if self.settings else self.name

    def pruned(self, n_bytes: float) -> "Trial | None":
        return None if self.within is None else self.within(n_bytes)

    def wrapped(self, wrap: Callable[[Scorer], Scorer], n_bytes: float = 0) -> "Trial":
        """This trial, whose scorer is put into another once it is trained or pruned. The wrapping takes `n_bytes`."""

        def within(room: float) -> Trial | None:
            pruned = self.pruned(room - n_bytes)
            return None if pruned is None else pruned.wrapped(wrap, n_bytes)

        return replace(self, finish=lambda: wrap(self.finish()), within=None if self.within is None else within)


class Method(ABC):
    """How one kind of scorer is trained and tried. `RefittedMethod` is the short way to write one."""

    name: str
    """What a note calls it, as in "The forest was left out"."""
    baseline = False
    """Whether the search counts on it: it is tried on any number of rows, whatever it costs, and must not fail."""
    tried_when_fast = False
    """Whether the effort "fast" tries it too."""
    on_partitions = False
    """Whether it trains on `Training.partitions`, and not on rows in memory."""
    shortlists = False
    """Whether its scores are for a shortlist of `Training.places` labels a row, and not for every output."""
    small_work: float | None = None
    """A share of the work that is enough to show whether it helps. On a large table it is first tried with that."""
    single_task = False
    """Whether it spreads no tasks of its own. On a cluster all of it then goes to one worker."""

    @abstractmethod
    def applies(self, training: Training) -> bool:
        """Whether it suits this kind of features and outputs. If not, it is passed over with no note."""

    @abstractmethod
    def cost(self, training: Training) -> Cost:
        """An estimate from the data's shape alone. The clock has no say, so that runs repeat."""

    @abstractmethod
    def trials(self, training: Training) -> list[Trial]:
        """One trial or more, the main one first.

        Their scores come from `held_out.held_out_scores`, unless the method has a shortcut that is as honest, such as
        a formula for leaving a row out.
        """
