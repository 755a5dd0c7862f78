"""The Standard Optimal Algorithm."""

import copy
from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from labelwise.outputs.spellings import label_array, label_keys, spelt_like
from labelwise.theory.classes.finite import FiniteClass, as_finite
from labelwise.theory.dimensions.littlestone import VersionSpaces


class StandardOptimal:
    """Predict the label that leaves the hypotheses of largest Littlestone dimension, so each mistake lowers it.

    On a sequence that no hypothesis fits, it runs out of hypotheses and then predicts the lowest label.

    >>> learner = StandardOptimal(FiniteClass([[0, 0, 0], [0, 0, 1], [0, 1, 1], [1, 1, 1]]))
    >>> learner.learn_one(1, 1)
    >>> learner.predict_one(2), learner.mistake_bound
    (1, 2)
    """

    def __init__(self, hypotheses: FiniteClass) -> None:
        self.hypotheses = as_finite(hypotheses)
        self._spaces, self._answers = VersionSpaces(self.hypotheses), dict[tuple[int, int], int]()
        self.state = self._spaces.everything
        """The hypotheses that fit all that it has seen."""

    @property
    def labels(self) -> list[Hashable]:
        return self.hypotheses.labels

    @property
    def mistake_bound(self) -> int:
        """On any sequence that some hypothesis fits."""
        return self._spaces.dimension(self._spaces.everything)

    @property
    def realizable(self) -> bool:
        return self.state != 0

    def predict_one(self, x: Any) -> Any:
        key = self.state, self._point(x)
        if key not in self._answers:
            depths = {
                code: self._spaces.dimension(self.state & rows) for code, rows in self._spaces.rows_with[key[1]].items()
            }
            self._answers[key] = max(depths, key=depths.__getitem__) if self.state else 0
        return self.labels[self._answers[key]]

    def learn_one(self, x: Any, y: Any) -> None:
        positions = self.hypotheses.positions
        if not isinstance(y, Hashable) or y not in positions:
            y = label_keys(spelt_like(label_array([y]), self.hypotheses._spelling))[0]
        self.state &= self._spaces.rows_with[self._point(x)].get(positions.get(y, -1), 0)

    def _point(self, x: Any) -> int:
        plain = type(x) is int and 0 <= x < self.hypotheses.n_points
        return int(x if plain else self.hypotheses.points(np.reshape(x, (1, -1)))[0, 0])

    def __deepcopy__(self, memo: Any) -> Self:
        return copy.copy(self)  # Only `state` is its own. The rest is shared, and saves each copy the same work.
