"""RST's Algorithms 4 and 5: between online learners of one label and of all of them."""

from collections.abc import Hashable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from labelwise.errors import InputError
from labelwise.online.inputs import label_vector
from labelwise.online.weights import Exp4IX
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count
from labelwise.runtime.seeds import RandomState, as_seed, coins
from labelwise.theory.reductions.restriction import check_label


class PerLabelOnline:
    """Binary learners side by side: a list of them, or `n_labels` copies of one. An unknown label (NaN) is skipped."""

    def __init__(self, learners: Any, *, n_labels: int | None = None) -> None:
        if not isinstance(learners, Sequence):
            check_count("n_labels", n_labels)
            learners = [deepcopy(learners) for _ in range(n_labels or 0)]
        self.learners = [check_online(each) for each in learners]

    @property
    def n_labels(self) -> int:
        return len(self.learners)

    @property
    def mistake_bound(self) -> float:
        return float(sum(each.mistake_bound for each in self.learners))

    @property
    def state(self) -> Hashable:
        return tuple(each.state for each in self.learners)

    @property
    def realizable(self) -> bool:
        return all(each.realizable for each in self.learners)

    def regret_bound(self, *delta: float) -> float:
        """On the number of wrong labels: the sum of the learners' bounds, each at its share of any `delta`."""
        return float(sum(each.regret_bound(*(own / self.n_labels for own in delta)) for each in self.learners))

    def predict_one(self, x: Any) -> Array:
        return np.array([(each.predict_one(x) or 0) > 0 for each in self.learners], np.int64)

    def learn_one(self, x: Any, y: Any) -> None:
        for learner, label in zip(self.learners, label_vector(y, self.n_labels).tolist(), strict=True):
            if label >= 0:
                learner.learn_one(x, label)


class OnlineRestriction:
    """One label from a Hamming learner of `n_labels`. The others are fair coins, tossed after it has predicted."""

    randomized = True

    def __init__(self, learner: Any, *, n_labels: int, label: int = 0, random_state: RandomState = 0) -> None:
        check_label(label, n_labels)
        self.learner, self.n_labels, self.label = check_online(learner), n_labels, label
        self.rng = coins(as_seed(random_state), "online padding")

    def regret_bound(self) -> float:
        """On the expected number of mistakes. The learner's own bound is on a mean over the labels."""
        loss, master = getattr(self.learner, "loss", None), getattr(self.learner, "master", None)
        if getattr(loss, "name", "hamming") != "hamming" or isinstance(master, Exp4IX):
            raise InputError("The bound carries over only from a learner of Hamming loss with full feedback.")
        if isinstance(self.learner, PerLabelOnline):  # Its bound is on the number of wrong labels already.
            return self.learner.regret_bound()
        return float(self.n_labels * self.learner.regret_bound())

    def predict_one(self, x: Any) -> int:
        answer = self.learner.predict_one(x)
        return int(len(answer) > self.label and answer[self.label] > 0)

    def learn_one(self, x: Any, y: Any) -> None:
        if (own := label_vector([y], 1)[0]) >= 0:
            padded = self.rng.integers(2, size=self.n_labels)
            padded[self.label] = own
            self.learner.learn_one(x, padded)


def check_online(learner: Any) -> Any:
    if isinstance(learner, type) or not (hasattr(learner, "predict_one") and hasattr(learner, "learn_one")):
        raise InputError(f"The learner is {learner!r}. Give an object with predict_one(x) and learn_one(x, y).")
    return learner
