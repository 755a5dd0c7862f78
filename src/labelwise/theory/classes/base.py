"""The few questions that every class answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from labelwise.errors import InputError
from labelwise.losses.base import RowLoss
from labelwise.outputs.spellings import label_array, spelt_like
from labelwise.runtime.arrays import Array, dense
from labelwise.theory.costs import costs

Hypothesis: TypeAlias = Callable[[Array], Array]
"""From checked points to their labels."""
MOST_LABELINGS = 100_000


@dataclass(frozen=True)
class Labelings:
    table: Array
    """Labelings x points, or labelings x points x K."""
    queries: int
    """How many times the search asked whether a labeling is realisable."""


class HypothesisClass(ABC):
    """To define your own, give `labels_at` and `consistent`; the rest follows by search. A class never changes."""

    @abstractmethod
    def labels_at(self, point: Array) -> Sequence[Any]:
        """At least every label that some hypothesis gives this point."""

    @abstractmethod
    def consistent(self, X: Array, y: Array, rng: np.random.Generator | None = None) -> Hypothesis | None:
        """A hypothesis that gives the points exactly these labels, or None if there is none."""

    def points(self, X: Any) -> Array:
        """`X` checked, as rows x features."""
        try:
            values = dense(X).astype(float)
        except (TypeError, ValueError):
            values = np.array(np.nan)
        if values.ndim not in (1, 2) or not np.isfinite(values).all():
            raise InputError("The points must be finite numbers: one per point, or one row of features per point.")
        return values[:, None] if values.ndim == 1 else values

    def own_labels(self, X: Array, y: Any) -> Array:
        """`y` checked, with binary labels spelt as this class spells them."""
        labels = label_array(y)
        if len(labels) != len(X):
            raise InputError(f"There are {len(X):,} points but {len(labels):,} labels. Give one label per point.")
        if labels.dtype.kind == "f" and np.isnan(labels).any():
            raise InputError("A label is NaN. A class is asked only about known labels; leave those rows out.")
        return spelt_like(labels, self._spelling) if len(X) else labels

    def realises(self, X: Any, y: Any) -> bool:
        """Whether some hypothesis gives the points these labels."""
        points = self.points(X)
        return self.consistent(points, self.own_labels(points, y)) is not None

    def least_loss(self, X: Array, y: Array, loss: RowLoss, rng: np.random.Generator | None = None) -> Hypothesis:
        """Empirical risk minimisation. Unless a class knows better, every labeling of the points is tried."""
        if (found := self.consistent(X, y, rng)) is None:
            table = self.labelings(X).table
            found = self.consistent(X, table[least_row(table, y, loss)], rng)
        assert found is not None
        return found

    def labelings(self, X: Any, most: int = MOST_LABELINGS) -> Labelings:
        """Every labeling that the class gives the points, by a search that drops each unrealisable prefix.

        A prefix of a realisable labeling is realisable, so none is lost.
        """
        points = self.points(X)
        _, first, back = np.unique(points, axis=0, return_index=True, return_inverse=True)
        distinct = points[np.sort(first)]
        refuse_over(self.n_labelings(distinct), most)
        prefixes: list[list[Any]] = [[]]
        queries = 0
        for depth, point in enumerate(distinct, 1):
            tried = [[*prefix, label] for prefix in prefixes for label in self.labels_at(point)]
            queries += len(tried)
            prefixes = [each for each in tried if self.consistent(distinct[:depth], label_array(each)) is not None]
            refuse_over(len(prefixes), most, "at least ")
        table = label_array([label for prefix in prefixes for label in prefix])
        table = table.reshape(len(prefixes), len(distinct), *table.shape[1:])
        return Labelings(table[:, np.argsort(np.argsort(first))[back.ravel()]], queries)

    def n_labelings(self, distinct: Array) -> int | None:
        """How many labelings these distinct points have, where that is known without a search."""
        return None

    def discretise(self, alpha: float) -> "HypothesisClass":
        """The class of integer cells `floor(f / alpha)`."""
        raise InputError(f"{type(self).__name__} has no real values to discretise. Leave alpha out, or give a table.")

    def restrict(self, label: int | Sequence[int]) -> "HypothesisClass":
        """One coordinate of the label vectors, or several."""
        raise InputError(f"{type(self).__name__} has no label vectors to restrict. Give a table or a Product.")

    @property
    def _spelling(self) -> Array:
        """Some of the class's labels, which show whether it writes "off" as 0 or as -1."""
        return np.array([0, 1])

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # scikit-learn's clone would copy a table for every voter.


def least_row(table: Array, y: Array, loss: RowLoss) -> int:
    """The labeling of least loss against `y`; the first on a tie."""
    step, totals = max(1, 1_000_000 // max(y.size, 1)), []
    for part in (table[start : start + step] for start in range(0, len(table), step)):
        truth = np.tile(y, (len(part),) + (1,) * (y.ndim - 1))
        totals.append(costs(loss, truth, part.reshape(-1, *part.shape[2:])).reshape(len(part), -1).sum(1))
    return int(np.concatenate(totals).round(9).argmin())


def refuse_over(size: int | None, most: int, qualifier: str = "") -> None:
    if size is not None and size > most:
        raise InputError(
            f"The class gives these points {qualifier}{size:,} labelings, over the limit of {most:,}. "
            "Use fewer points (n_cover), or raise the limit (max_cover)."
        )


def point_numbers(X: Any, n_points: int) -> Array:
    """For a class whose points are 0 to `n_points` - 1."""
    values = dense(X)
    values = values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values
    if values.ndim != 1 or values.dtype.kind not in "iuf":
        raise InputError(f"X has shape {values.shape}. Give one number per row: its point, from 0 to {n_points - 1}.")
    if (wrong := ~((values >= 0) & (values < n_points) & (values == np.round(values)))).any():
        raise InputError(f"X, row {wrong.argmax()}: {values[wrong][0]} is no point. They go from 0 to {n_points - 1}.")
    return values.astype(np.int64)[:, None]


def check_class(hypotheses: Any) -> None:
    if not isinstance(hypotheses, HypothesisClass):
        raise InputError(f"hypotheses is a {type(hypotheses).__name__}. Give a class, such as FiniteClass(table).")
