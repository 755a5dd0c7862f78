"""The trained booster: for each output, the mean of a few sums of trees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array, Matrix, dense, row_chunks, rows_of
from labelwise.runtime.products import Factor
from labelwise.runtime.stored import stored
from labelwise.scorers.boosting.inputs import Inputs
from labelwise.scorers.boosting.trees import BoostedTrees

_LARGEST_LOG = 30
_INVERSE_LINKS = {
    "identity": lambda margins: margins,
    "log": lambda margins: np.exp(np.minimum(margins, _LARGEST_LOG)),
    "logit": special.expit,
}


@stored("scorer.boosted_output")
@dataclass(frozen=True)
class BoostedOutput:
    members: tuple[BoostedTrees, ...]
    """Each was trained on other rows. With none, the score is what comes `before_trees`."""
    link: str = "identity"
    """What a member's sum stands for: the value, its "log" or its "logit"."""
    offset: float = 0.0
    slopes: Array | None = None
    """One for each column, if the trees add to a linear function."""

    def __post_init__(self) -> None:
        require(self.link in _INVERSE_LINKS and np.isfinite(self.offset), "a known link and a finite offset")
        require(self.slopes is None or (self.slopes.ndim == 1 and np.isfinite(self.slopes).all()), "finite slopes")

    def values(self, X: Array) -> Array:
        total = np.zeros(len(X))
        for member in self.members:
            total += _INVERSE_LINKS[self.link](member.margins(X))
        return np.asarray(self.before_trees(X) + total / max(len(self.members), 1))

    def before_trees(self, X: Matrix) -> Array | float:
        return self.offset if self.slopes is None else self._line.applied_to(X)[:, 0] + self.offset

    @cached_property
    def _line(self) -> Factor:
        assert self.slopes is not None
        return Factor(self.slopes[:, None])


@stored("scorer.boosting")
@dataclass(frozen=True)
class BoostingScorer:
    inputs: Inputs
    outputs: tuple[BoostedOutput, ...]

    def scores(self, features: Features) -> Scores:
        return Scores(self.values(self.inputs.read(features)))

    def values(self, X: Matrix) -> Array:
        """Rows x outputs. `X` is what the `inputs` read."""
        chunks = (dense(rows_of(X, rows)) for rows in row_chunks(X.shape[0], X.shape[1]))
        return np.concatenate([np.column_stack([output.values(chunk) for output in self.outputs]) for chunk in chunks])
