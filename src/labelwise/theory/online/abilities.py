"""What an online learner may declare of itself. A user's learner inherits from nothing, so `implements` tells."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol

from labelwise.errors import WrongTypeError
from labelwise.online.row_by_row import OnlineLearner
from labelwise.runtime.checks import implements


class HasMistakeBound(Protocol):
    """A learner that bounds its mistakes on streams with no noise."""

    @property
    def mistake_bound(self) -> float:
        """Its most mistakes on a stream that some hypothesis labels exactly."""


class HasRegretBound(Protocol):
    """A learner that bounds its loss on any stream, relative to the best hypothesis of its class."""

    def regret_bound(self, *delta: float) -> float:
        """The most by which its total loss can exceed the best hypothesis's; with probability 1 - `delta`, if given."""


class HasState(Protocol):
    """A learner whose copies can be compared, so that equal ones need be run only once."""

    @property
    def state(self) -> Hashable:
        """Two copies with equal states behave alike from then on."""


class KnowsIfRealizable(Protocol):
    """A learner that can tell when its stream has turned out to be noisy."""

    @property
    def realizable(self) -> bool:
        """Whether some hypothesis fits all that it has seen."""


class ListsLabels(Protocol):
    """A learner that says which answers it can give."""

    @property
    def labels(self) -> Sequence[Any]:
        """Every label, or label vector, that it can predict."""


class PredictsVectors(Protocol):
    """A learner whose answers are vectors of 0/1 labels."""

    @property
    def n_labels(self) -> int:
        """The length of the 0/1 vectors that it predicts."""


class SaysIfRandomized(Protocol):
    """A learner that says whether its answers are random."""

    @property
    def randomized(self) -> bool:
        """Whether it tosses coins."""


class HasLoss(Protocol):
    """A learner that says which loss it learns under."""

    @property
    def loss(self) -> Any:
        """The loss that its regret is counted in."""


class HasMaster(Protocol):
    """A learner that follows experts by their weights. The algorithm that keeps the weights is called its master."""

    @property
    def master(self) -> Any:
        """That algorithm: `ExponentialWeights` if it sees true labels, or `Exp4IX` if it sees only its own loss."""


def checked_learner(learner: object) -> OnlineLearner:
    """The learner itself, if it is an object with `predict_one` and `learn_one`. Anything else is refused."""
    if isinstance(learner, type) or not implements(learner, OnlineLearner):
        raise WrongTypeError(f"The learner is {learner!r}. Give an object with predict_one(x) and learn_one(x, y).")
    return learner
