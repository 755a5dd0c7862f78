"""What a scorer is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from labelwise.features.encoder import Features
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.outputs.targets import Targets
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.memory import memory_limit

FEW_ROWS = 20
"""With fewer rows than this the folds say next to nothing, so nothing is tuned."""
_WORTHWHILE = 1e-3
"""A walk ends where one more step gains less than this share of the error."""


class Scorer(Protocol):
    def scores(self, features: Features) -> Scores: ...


class LeftOut(Exception):
    """A scorer declines work that is too large. The message says why."""


@dataclass(frozen=True)
class Training:
    features: Features
    outputs: Labels | Targets
    folds: Array
    """Each row's fold."""
    judged: Array
    """The rows that get out-of-fold scores, in random order."""
    n_compared: int
    """Decision rules are compared on this many of the judged rows, and only these get out-of-fold weights."""
    sets: Matrix | None
    """Rows x distinct answers, 0/1 CSR; None if the loss has no use for joint decisions."""
    groups: Array | None
    """Each row's group, if rows come in groups. Leaving one row out is then no test."""
    work: float
    """How much a scorer may spend, as a multiple of the default."""
    seed: int
    n_jobs: int | None

    def __len__(self) -> int:
        return len(self.folds)

    @property
    def n_outputs(self) -> int:
        return len(self.outputs.names)

    @cached_property
    def truth(self) -> Array:
        """The judged rows' outputs, with NaN where not known."""
        return self.outputs.rows(self.judged).values()

    @cached_property
    def held_out(self) -> dict[int, Array]:
        """For each fold that has any, the positions of its rows among the judged."""
        folds = self.folds[self.judged]
        return {int(fold): np.flatnonzero(folds == fold) for fold in np.unique(folds)}

    def squared_error(self, scores: Array) -> float:
        """A proper score, which favours no loss and is far less noisy than any of them."""
        errors = scores - self.truth
        return float(np.square(errors, out=errors).sum(where=~np.isnan(errors), dtype=float)) / errors.size


@dataclass(frozen=True)
class Trial:
    """A scorer that has been tried, but perhaps not yet trained on all rows."""

    name: str
    scores: Scores
    """For the judged rows, each from a model that did not see the row's own outputs."""
    finish: Callable[[], Scorer]

    @property
    def family(self) -> str:
        """The name without its settings."""
        return self.name.partition(" (")[0]


def walk(
    grid: Sequence[float], first: Sequence[float], errors_at: Callable[[Sequence[float]], Sequence[float]]
) -> list[float]:
    """The settings tried, best first. The search starts from `first` and grows along `grid` while an end is best."""
    errors = dict(zip(first, errors_at(first), strict=True))
    while len(errors) > 1:
        tried, best = sorted(errors), min(errors, key=errors.__getitem__)
        inner, step = (tried[1], -1) if best == tried[0] else (tried[-2], 1)
        further = grid.index(best) + step
        gaining = best in (tried[0], tried[-1]) and errors[best] < (1 - _WORTHWHILE) * errors[inner]
        if not gaining or not 0 <= further < len(grid):
            break
        errors[grid[further]] = errors_at([grid[further]])[0]
    return sorted(errors, key=errors.__getitem__)


def require_memory(n_bytes: float) -> None:
    if n_bytes > (limit := memory_limit()) / 2:
        raise LeftOut(f"it needs about {n_bytes / 2**30:.1f} GB, over half of this machine's {limit / 2**30:.1f} GB")
