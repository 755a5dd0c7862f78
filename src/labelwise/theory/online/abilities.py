"""What an online learner must be able to do, and what more it may declare. A user's learner inherits from nothing."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol, runtime_checkable

from labelwise.errors import WrongTypeError


@runtime_checkable
class OnlineLearner(Protocol):
    def predict_one(self, x: Any, /) -> Any: ...

    def learn_one(self, x: Any, y: Any, /) -> Any: ...


@runtime_checkable
class HasMistakeBound(Protocol):
    @property
    def mistake_bound(self) -> float:
        """Its most mistakes on a stream that some hypothesis labels exactly."""


@runtime_checkable
class HasRegretBound(Protocol):
    def regret_bound(self, *delta: float) -> float:
        """The most by which its total loss can exceed that of the best hypothesis."""


@runtime_checkable
class HasState(Protocol):
    @property
    def state(self) -> Hashable:
        """Two copies with equal states behave alike from then on."""


@runtime_checkable
class KnowsIfRealizable(Protocol):
    @property
    def realizable(self) -> bool:
        """Whether some hypothesis fits all that it has seen."""


@runtime_checkable
class ListsLabels(Protocol):
    @property
    def labels(self) -> Sequence[Any]:
        """Every label, or label vector, that it can predict."""


@runtime_checkable
class PredictsVectors(Protocol):
    @property
    def n_labels(self) -> int:
        """The length of the 0/1 vectors that it predicts."""


@runtime_checkable
class SaysIfRandomized(Protocol):
    @property
    def randomized(self) -> bool:
        """Whether it tosses coins."""


@runtime_checkable
class HasLoss(Protocol):
    @property
    def loss(self) -> Any:
        """The loss that its regret is counted in."""


@runtime_checkable
class HasMaster(Protocol):
    @property
    def master(self) -> Any:
        """The exponential weights that it plays by, which show what feedback it gets."""


def checked_learner(learner: object) -> OnlineLearner:
    if isinstance(learner, type) or not isinstance(learner, OnlineLearner):
        raise WrongTypeError(f"The learner is {learner!r}. Give an object with predict_one(x) and learn_one(x, y).")
    return learner
