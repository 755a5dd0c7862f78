"""Littlestone's Standard Optimal Algorithm, for a finite class of hypotheses.

The Littlestone dimension of some hypotheses is the most mistakes that a stream labelled by one of them can force on
every learner. Inside, a label goes by its code, which is its position in `labels`.
"""

import copy
from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from labelwise.errors import wrong_type
from labelwise.theory.classes.finite import NO_CODE, FiniteClass, as_finite, label_key_like
from labelwise.theory.dimensions.littlestone import VersionSpaces


class StandardOptimal:
    """The online learner with the fewest mistakes in the worst case, on streams that some hypothesis labels exactly.

    It keeps the hypotheses that fit all that it has seen, and predicts the label whose hypotheses have the largest
    Littlestone dimension. Each mistake then lowers that dimension, so it makes at most `mistake_bound`.

    On a noisy stream it runs out of hypotheses, and from then on predicts the lowest label. For such streams, wrap it
    in `AgnosticOnline`.

    Parameters
    ----------
    hypotheses : FiniteClass or array-like
        The class, or its table of labels, with a row for each hypothesis and a column for each point.

    Examples
    --------
    >>> from labelwise.online import StandardOptimal
    >>> from labelwise.theory import FiniteClass
    >>> learner = StandardOptimal(FiniteClass([[0, 0, 0], [0, 0, 1], [0, 1, 1], [1, 1, 1]]))
    >>> learner.learn_one(1, 1)
    >>> learner.predict_one(2), learner.mistake_bound
    (1, 2)
    """

    def __init__(self, hypotheses: FiniteClass) -> None:
        self.hypotheses = as_finite(hypotheses)
        self._spaces = VersionSpaces(self.hypotheses)
        self._answers: dict[tuple[int, int], int] = {}
        """The code of the label to predict, by state and point."""
        self.state = self._spaces.everything
        """The hypotheses that fit all that it has seen, one bit for each."""

    @property
    def labels(self) -> list[Hashable]:
        """The class's distinct labels."""
        return self.hypotheses.labels

    @property
    def mistake_bound(self) -> int:
        """Its most mistakes on any stream that some hypothesis fits, which is the class's Littlestone dimension."""
        return self._spaces.dimension(self._spaces.everything)

    @property
    def realizable(self) -> bool:
        """Whether some hypothesis fits all that it has seen."""
        return self.state != 0

    def predict_one(self, x: Any) -> Any:
        """The label that leaves the hypotheses of largest Littlestone dimension; the lowest on a tie.

        Parameters
        ----------
        x : int
            The point, as the number of its column in the table.
        """
        point = self._point(x)
        key = self.state, point
        if key not in self._answers:
            self._answers[key] = self._best_code(point)
        return self.labels[self._answers[key]]

    def learn_one(self, x: Any, y: Any) -> None:
        """Drop the hypotheses that give the point another label.

        Parameters
        ----------
        x : int
            The point, as the number of its column in the table.
        y : object
            Its true label, or label vector.
        """
        positions = self.hypotheses.positions
        if not isinstance(y, Hashable) or y not in positions:
            y = label_key_like(y, self.hypotheses._spelling)
        rows_with_label = self._spaces.rows_with[self._point(x)]
        self.state &= rows_with_label.get(positions.get(y, NO_CODE), 0)

    def _best_code(self, point: int) -> int:
        """The code of the label whose remaining hypotheses have the largest Littlestone dimension; 0 if none remain."""
        if not self.realizable:
            return 0
        rows_with_label = self._spaces.rows_with[point]
        return max(rows_with_label, key=lambda code: self._spaces.dimension(self.state & rows_with_label[code]))

    def _point(self, x: Any) -> int:
        """The number of the point's column, checked."""
        if type(x) is int and 0 <= x < self.hypotheses.n_points:  # The usual case needs no array.
            return x
        try:
            one_row = np.reshape(x, (1, -1))
        except ValueError:
            raise wrong_type("x", x, "one point") from None
        return int(self.hypotheses.points(one_row)[0, 0])

    def __deepcopy__(self, memo: Any) -> Self:
        """A copy with its own `state`. It shares the class and the answers worked out, which suit every copy."""
        return copy.copy(self)
