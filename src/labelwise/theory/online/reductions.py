"""From online learners of one label to a learner of all of them, and back.

A learner's regret is its total loss on a stream, less that of the best hypothesis of its class. These are Algorithms 4
and 5 of Raman, Subedi and Tewari, A Characterization of Multilabel Learnability.
"""

from collections.abc import Hashable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from labelwise.errors import InputError
from labelwise.losses.base import Loss
from labelwise.online.inputs import UNKNOWN, label_vector
from labelwise.online.weights import Exp4IX
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count, check_positive, implements
from labelwise.runtime.seeds import RandomState, as_seed, coins
from labelwise.theory.arguments import check_label
from labelwise.theory.costs import is_hamming
from labelwise.theory.online.abilities import HasLoss, HasMaster, HasRegretBound, checked_learner


class PerLabelOnline:
    """An online learner of label vectors, made of one binary learner for each label.

    Its regret in wrong labels is at most the sum of theirs. This is Algorithm 4 of Raman, Subedi and Tewari, A
    Characterization of Multilabel Learnability.

    Parameters
    ----------
    learners : learner or list of learners
        One for each label, or one to be copied. A learner is any object with `predict_one(x)` and `learn_one(x, y)`.
    n_labels : int, optional
        The number of copies, if one learner is given.

    Examples
    --------
    >>> from labelwise.online import PerLabelOnline, StandardOptimal
    >>> from labelwise.theory import Constants
    >>> learner = PerLabelOnline(StandardOptimal(Constants([0, 1])), n_labels=3)
    >>> learner.learn_one(0, [1, 0, 1])
    >>> learner.predict_one(0), learner.mistake_bound
    (array([1, 0, 1]), 3.0)
    """

    def __init__(self, learners: Any, *, n_labels: int | None = None) -> None:
        if not isinstance(learners, Sequence):
            original = checked_learner(learners)
            check_count("n_labels", n_labels)
            assert n_labels is not None
            learners = [deepcopy(original) for _ in range(n_labels)]
        if len(learners) == 0:
            raise InputError("learners is empty. Give a learner for each label.")
        self.learners: list[Any] = [checked_learner(learner) for learner in learners]

    @property
    def n_labels(self) -> int:
        """The number of learners."""
        return len(self.learners)

    @property
    def mistake_bound(self) -> float:
        """The sum of the learners' mistake bounds, if each has one."""
        return float(sum(learner.mistake_bound for learner in self.learners))

    @property
    def state(self) -> Hashable:
        """The learners' states together, if each has one."""
        return tuple(learner.state for learner in self.learners)

    @property
    def realizable(self) -> bool:
        """Whether every learner still has a hypothesis that fits all that it has seen, if each can tell."""
        return all(learner.realizable for learner in self.learners)

    def regret_bound(self, *delta: float) -> float:
        """The most by which its number of wrong labels can exceed the best hypothesis's: the learners' bounds summed.

        Parameters
        ----------
        *delta : float
            Optionally, the chance allowed that the bound fails. Each learner gets an equal share of it.
        """
        for chance in delta:
            check_positive("delta", chance, below=1)
        shares = [chance / self.n_labels for chance in delta]
        return float(sum(_with_regret_bound(learner).regret_bound(*shares) for learner in self.learners))

    def predict_one(self, x: Any) -> Array:
        """A 0 or 1 from each learner. One that has no answer yet, and gives None, counts as 0.

        Parameters
        ----------
        x : object
            One row, in any form that the learners take.
        """
        answers = (learner.predict_one(x) for learner in self.learners)
        return np.array([answer is not None and answer > 0 for answer in answers], np.int64)

    def learn_one(self, x: Any, y: Any) -> None:
        """Show each learner its own label.

        Parameters
        ----------
        x : object
            One row, in any form that the learners take.
        y : array-like of shape (n_labels,)
            0 or 1 for each label. A label that is not known is NaN, and is skipped.
        """
        for learner, label in zip(self.learners, label_vector(y, self.n_labels).tolist(), strict=True):
            if label != UNKNOWN:
                learner.learn_one(x, label)


class OnlineRestriction:
    """An online binary learner made from a learner of label vectors, by filling the other labels with fair coins.

    The coins are tossed after it has predicted, so the learner and every hypothesis get half of them wrong on average.
    Only the real label can set them apart, and so the learner's bound on its expected regret carries over. This is
    Algorithm 5 of Raman, Subedi and Tewari, A Characterization of Multilabel Learnability.

    Parameters
    ----------
    learner : learner
        An object with `predict_one(x)` and `learn_one(x, y)` that learns `n_labels` labels under Hamming loss.
    n_labels : int
        The length of its label vectors.
    label : int
        The position in them of the real label, from 0.
    random_state : int, numpy.random.Generator or None
        The seed of the coins.

    Examples
    --------
    >>> from labelwise.online import AgnosticOnline, OnlineRestriction, StandardOptimal
    >>> from labelwise.theory import Constants
    >>> of_two_labels = AgnosticOnline(StandardOptimal(Constants([(0, 0), (1, 1)])), horizon=200)
    >>> learner = OnlineRestriction(of_two_labels, n_labels=2, label=1)
    >>> for _ in range(100):
    ...     learner.learn_one(0, 1)
    >>> learner.predict_one(0)
    1
    """

    randomized = True

    def __init__(self, learner: Any, *, n_labels: int, label: int = 0, random_state: RandomState = 0) -> None:
        check_label(label, n_labels)
        self.learner = checked_learner(learner)
        self.n_labels = n_labels
        self.label = label
        self.rng = coins(as_seed(random_state), "online padding")

    def regret_bound(self) -> float:
        """The most by which its expected number of mistakes can exceed the best hypothesis's."""
        if _has_other_loss(self.learner) or _has_bandit_feedback(self.learner):
            raise InputError("The bound carries over only from a learner of Hamming loss with full feedback.")
        bound = _with_regret_bound(self.learner).regret_bound()
        if isinstance(self.learner, PerLabelOnline):  # Its bound is on the number of wrong labels already.
            return bound
        return float(self.n_labels * bound)  # Hamming loss is a mean over the labels.

    def predict_one(self, x: Any) -> int:
        """The 0 or 1 that the learner predicts at the position `label`.

        Parameters
        ----------
        x : object
            One row, in any form that the learner takes.
        """
        vector = self.learner.predict_one(x)
        if len(vector) <= self.label:  # A learner that finds its labels in the stream has none at first.
            return 0
        return int(vector[self.label] > 0)

    def learn_one(self, x: Any, y: Any) -> None:
        """Pad the label with coins, and show the vector to the learner.

        Parameters
        ----------
        x : object
            One row, in any form that the learner takes.
        y : int
            0 or 1. A label that is not known is NaN, and is skipped.
        """
        (label,) = label_vector([y], 1)
        if label == UNKNOWN:
            return
        padded = self.rng.integers(2, size=self.n_labels)
        padded[self.label] = label
        self.learner.learn_one(x, padded)


def _with_regret_bound(learner: object) -> HasRegretBound:
    """The learner itself, which is refused unless it has a `regret_bound`."""
    if not implements(learner, HasRegretBound):
        raise InputError(f"The learner, a {type(learner).__name__}, has no regret_bound. Wrap it in AgnosticOnline.")
    return learner


def _has_other_loss(learner: object) -> bool:
    """Whether the learner declares one of our losses, and that is not Hamming loss."""
    return implements(learner, HasLoss) and isinstance(learner.loss, Loss) and not is_hamming(learner.loss)


def _has_bandit_feedback(learner: object) -> bool:
    """Whether the learner is told only the loss of its own answers, and not the true labels."""
    return implements(learner, HasMaster) and isinstance(learner.master, Exp4IX)
