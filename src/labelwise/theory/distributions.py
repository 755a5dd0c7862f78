"""A distribution on finitely many labelled points, under which a predictor's expected loss is known exactly."""

from collections.abc import Callable
from typing import Any

import numpy as np

from labelwise.errors import InputError, check_type, wrong_type
from labelwise.losses.names import LossLike, choice_loss
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.theory.arguments import checked_labels
from labelwise.theory.costs import costs


class Distribution:
    """Finitely many labelled examples, each with its probability.

    Draw training rows from it, and then compute a model's risk, its expected loss, with no test set and no sampling
    error.

    Parameters
    ----------
    points : array-like of shape (n_examples,) or (n_examples, n_features)
        Each example's point. A point may recur with other labels, which is label noise.
    labels : array-like of shape (n_examples,) or (n_examples, n_labels)
        Each example's label, or label vector.
    probabilities : array-like of shape (n_examples,), optional
        Each example's chance. They sum to 1, and by default are equal.

    Examples
    --------
    >>> from labelwise.theory import ERM, Distribution, Thresholds
    >>> noisy = Distribution(points=[0, 1, 1], labels=[0, 1, 0], probabilities=[0.5, 0.4, 0.1])
    >>> X, y = noisy.sample(100, random_state=0)
    >>> noisy.risk(ERM(Thresholds()).fit(X, y).predict)
    0.1
    """

    def __init__(self, points: Any, labels: Any, probabilities: Any = None) -> None:
        self.points = _as_rows(points)
        self.labels = checked_labels("labels", labels)
        n_examples = len(self.points)
        if probabilities is None:
            probabilities = np.full(n_examples, 1 / n_examples)
        try:
            self.probabilities = np.asarray(probabilities, float)
        except (TypeError, ValueError):
            raise wrong_type("probabilities", probabilities, "one number for each point") from None
        if len(self.labels) != n_examples or self.probabilities.shape != (n_examples,):
            raise InputError(f"There are {n_examples} points. Give as many labels and probabilities.")
        if (self.probabilities < 0).any() or not np.isclose(self.probabilities.sum(), 1):
            raise InputError("The probabilities must not be negative, and must sum to 1. Divide them by their sum.")

    def sample(self, n: int, random_state: RandomState = None) -> tuple[Array, Array]:
        """Draw independent examples, and return their points `X` and labels `y`.

        Parameters
        ----------
        n : int
            How many to draw.
        random_state : int, numpy.random.Generator or None
            Give a number to draw the same examples every time.
        """
        if not isinstance(n, tuple | None):  # As in NumPy, it may also be a shape, or None for one bare example.
            check_count("n", n, least=0)
        rng = np.random.default_rng(as_seed(random_state))
        drawn = rng.choice(len(self.points), n, p=self.probabilities)
        return self.points[drawn], self.labels[drawn]

    def risk(self, predict: Callable[[Array], Any], loss: LossLike | None = None) -> float:
        """The exact expected loss of a predictor.

        Parameters
        ----------
        predict : callable
            From rows of points to their labels, such as a fitted model's `predict`.
        loss : str, loss or callable, optional
            By default the error rate.
        """
        check_type("predict", predict, Callable, "a function from points to labels, such as model.predict")
        answers = checked_labels("What predict returned", predict(self.points))
        if len(answers) != len(self.points):
            raise InputError(f"predict gave {len(answers)} labels for {len(self.points)} points. Give one for each.")
        return float(self.probabilities @ costs(choice_loss(loss), self.labels, answers))


def _as_rows(points: Any) -> Array:
    """The points as examples x features, with one column if they are single numbers."""
    try:
        return np.reshape(points, (len(points), -1))
    except (TypeError, ValueError):
        raise InputError("points must list at least one point: a number, or a row of features, for each.") from None
