"""What every class of hypotheses can be asked, and the searches that answer most of it.

A hypothesis is a function from points to labels. A labeling gives each of some points a label, and is realisable if
some hypothesis of the class gives just those labels.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self, TypeAlias

import numpy as np

from labelwise.errors import InputError, check_type
from labelwise.losses.base import RowLoss
from labelwise.outputs.spellings import is_binary, label_array, spelt_like
from labelwise.runtime.arrays import Array, dense, row_chunks
from labelwise.theory.arguments import check_limit, checked_labels
from labelwise.theory.costs import costs

Hypothesis: TypeAlias = Callable[[Array], Array]
"""From points, as rows x features, to their labels."""
MOST_LABELINGS = 100_000
"""The usual limit on the labelings that are listed."""
_CELLS_PER_CHUNK = 1_000_000
_DECIMALS = 9
"""Losses are compared to this many decimals, so that rounding errors break no tie."""


@dataclass(frozen=True)
class Labelings:
    """All the ways in which a class can label some points."""

    table: Array
    """The labels, as labelings x points, with one more axis if they are vectors."""
    queries: int
    """How many times the search asked whether a labeling is realisable."""


class HypothesisClass(ABC):
    """The base of every hypothesis class: a set of functions from points to labels, among which a learner chooses.

    A labeling gives each of some points a label. It is realisable if some hypothesis gives just those labels.

    To define a class, give `labels_at` and `consistent`; the rest follows by search. If its points are the numbers
    from 0 to `n_points` - 1, give it that attribute too, and its dimensions can be found. A class must never change.

    Examples
    --------
    The functions that are 1 at a single number, or nowhere:

    >>> from labelwise.theory import ERM, HypothesisClass
    >>> class Spikes(HypothesisClass):
    ...     def labels_at(self, point):
    ...         return [0, 1]
    ...
    ...     def consistent(self, X, y, rng=None):
    ...         spike = X[y == 1, 0].max(initial=float("-inf"))
    ...         hypothesis = lambda points: (points[:, 0] == spike).astype(int)
    ...         return hypothesis if (hypothesis(X) == y).all() else None
    >>> len(Spikes().labelings([1, 2, 3]).table)
    4
    >>> ERM(Spikes()).fit([1, 2, 2, 3], [1, 1, 1, 0]).predict([1, 2, 3])
    array([0, 1, 0])
    """

    @abstractmethod
    def labels_at(self, point: Array) -> Sequence[Any]:
        """Every label that some hypothesis gives this point, and perhaps more.

        Parameters
        ----------
        point : ndarray of shape (n_features,)
            One row of what `points` returns.
        """

    @abstractmethod
    def consistent(self, X: Array, y: Array, rng: np.random.Generator | None = None) -> Hypothesis | None:
        """A hypothesis that gives the points exactly these labels, or None if there is none.

        Searches call this in their inner loop, so it checks no argument. `realises` does.

        Parameters
        ----------
        X : ndarray of shape (n_rows, n_features)
            The points, as `points` returns them.
        y : ndarray of shape (n_rows,) or (n_rows, n_labels)
            The labels, as `own_labels` returns them.
        rng : numpy.random.Generator, optional
            For a class that picks at random among the hypotheses that fit.
        """

    def points(self, X: Any) -> Array:
        """The points, checked, as rows x features.

        Parameters
        ----------
        X : array-like of shape (n_rows,) or (n_rows, n_features)
            The points as a user gives them.
        """
        refusal = "The points must be finite numbers: one per point, or one row of features per point."
        try:
            values = dense(X).astype(float)
        except (TypeError, ValueError):
            raise InputError(refusal) from None
        if values.ndim not in (1, 2) or not np.isfinite(values).all():
            raise InputError(refusal)
        return values[:, None] if values.ndim == 1 else values

    def own_labels(self, X: Array, y: Any) -> Array:
        """The labels, checked. Binary ones write "off" as this class does, as 0 or as -1.

        Parameters
        ----------
        X : ndarray of shape (n_rows, n_features)
            The points, as `points` returns them.
        y : array-like of shape (n_rows,) or (n_rows, n_labels)
            Their labels as a user gives them.
        """
        labels = checked_labels("y", y)
        check_one_label_each(X, labels)
        if labels.dtype.kind == "f" and np.isnan(labels).any():
            raise InputError("A label is NaN. A class is asked only about known labels; leave those rows out.")
        return spelt_like(labels, self._spelling_at(X)) if len(X) and is_binary(labels) else labels

    def realises(self, X: Any, y: Any) -> bool:
        """Whether some hypothesis gives the points exactly these labels.

        Parameters
        ----------
        X : array-like of shape (n_rows,) or (n_rows, n_features)
            The points.
        y : array-like of shape (n_rows,) or (n_rows, n_labels)
            Their labels. Binary ones may be 0/1 or -1/+1.
        """
        points = self.points(X)
        return self.consistent(points, self.own_labels(points, y)) is not None

    def least_loss(self, X: Array, y: Array, loss: RowLoss, rng: np.random.Generator | None = None) -> Hypothesis:
        """A hypothesis of least loss on these rows. Unless a class knows better, every labeling is tried.

        It checks no argument. The estimator `ERM` (empirical risk minimisation) does, and then calls this.

        Parameters
        ----------
        X : ndarray of shape (n_rows, n_features)
            The points, as `points` returns them.
        y : ndarray of shape (n_rows,) or (n_rows, n_labels)
            The labels, as `own_labels` returns them.
        loss : loss
            An object of `labelwise.losses` that has a value for each row.
        rng : numpy.random.Generator, optional
            For a class that breaks ties at random.
        """
        hypothesis = self.consistent(X, y, rng)
        if hypothesis is None:
            table = self.labelings(X).table
            hypothesis = self.consistent(X, table[best_labeling(table, y, loss)], rng)
        assert hypothesis is not None
        return hypothesis

    def labelings(self, X: Any, most: int = MOST_LABELINGS) -> Labelings:
        """Every way in which the class can label the points.

        Parameters
        ----------
        X : array-like of shape (n_points,) or (n_points, n_features)
            The points, which may repeat.
        most : int
            More labelings than this raise an error, before they fill the memory.

        Returns
        -------
        Labelings
            `table` has a row for each labeling, and `queries` counts the calls of `consistent` that found them.
        """
        check_limit("most", most)
        distinct, positions = _distinct_in_order(self.points(X))
        n_known = self.n_labelings(distinct)
        if n_known is not None:
            refuse_over(n_known, most)
        # Label one more point at a time. Every prefix of a realisable labeling is realisable, so none is lost.
        prefixes: list[list[Any]] = [[]]
        queries = 0
        for length, point in enumerate(distinct, 1):
            extended = [[*prefix, label] for prefix in prefixes for label in self.labels_at(point)]
            so_far = distinct[:length]
            prefixes = [prefix for prefix in extended if self.consistent(so_far, label_array(prefix)) is not None]
            queries += len(extended)
            refuse_over(len(prefixes), most, "at least ")
        cells = label_array([label for prefix in prefixes for label in prefix])
        table = cells.reshape(len(prefixes), len(distinct), *cells.shape[1:])
        return Labelings(table[:, positions], queries)

    def n_labelings(self, distinct: Array) -> int | None:
        """In how many ways the class can label these points, or None if only a search could tell.

        Parameters
        ----------
        distinct : ndarray of shape (n_points, n_features)
            Points that do not repeat, as `points` returns them.
        """
        return None

    def shared_labelings(self, distinct: Array) -> Array | None:
        """The labelings of these points that have no private label, or None if the class declares no such labels.

        A label is private if one hypothesis alone ever gives it. A class with many of them should give this method:
        `OneInclusion` then lists no other labelings, and keeps its bound.

        Parameters
        ----------
        distinct : ndarray of shape (n_points, n_features)
            Points that do not repeat, as `points` returns them.

        Returns
        -------
        ndarray of shape (n_labelings, n_points), or None
            It has one more axis if the labels are vectors, and may have no rows.
        """
        return None

    def discretise(self, alpha: float) -> "HypothesisClass":
        """For a class of real values: the class that gives the integer `floor(value / alpha)` in place of each.

        Parameters
        ----------
        alpha : float
            The width of the cells that the values fall into.
        """
        raise InputError(f"{type(self).__name__} has no real values to discretise. Leave alpha out, or give a table.")

    def restrict(self, label: int | Sequence[int]) -> "HypothesisClass":
        """For a class of label vectors: the class of one of their coordinates, or of several.

        Parameters
        ----------
        label : int or sequence of int
            The coordinates to keep, from 0. A number gives single labels, and a sequence gives vectors.
        """
        raise InputError(f"{type(self).__name__} has no label vectors to restrict. Give a table or a Product.")

    def _has_neighbouring_labelings(self, distinct: Array) -> bool | None:
        """Whether two labelings of these points differ at just one of them, or None if only a search could tell."""
        return None

    def _spelling_at(self, X: Array) -> Array:
        """Some of the class's labels for these points, which show whether it writes "off" as 0 or as -1."""
        # Three labels of a point are enough to tell a class that is not binary.
        return label_array(label for point in X for label in islice(self.labels_at(point), 3))

    def __deepcopy__(self, memo: Any) -> Self:
        """The class itself, as it never changes. Otherwise scikit-learn's `clone` would copy its table each time."""
        return self


def best_labeling(table: Array, y: Array, loss: RowLoss) -> int:
    """The position of the labeling in `table`, one to a row, with the least loss against `y`; the first on a tie."""
    totals = []
    for rows in row_chunks(len(table), y.size, cells=_CELLS_PER_CHUNK):
        labelings = table[rows]
        # The labelings end to end, against as many copies of y.
        chosen = labelings.reshape(-1, *labelings.shape[2:])
        truth = np.broadcast_to(y, (len(labelings), *y.shape)).reshape(-1, *y.shape[1:])
        totals.append(costs(loss, truth, chosen).reshape(len(labelings), -1).sum(axis=1))
    return int(np.concatenate(totals).round(_DECIMALS).argmin())


def refuse_over(n_labelings: int, most: int, qualifier: str = "") -> None:
    """Refuse more than `most` labelings. In the message `qualifier`, such as "at least ", goes before their number."""
    if n_labelings > most:
        raise InputError(
            f"The class gives these points {qualifier}{n_labelings:,} labelings, over the limit of {most:,}. "
            "Use fewer points (n_cover), or raise the limit (max_cover)."
        )


def point_numbers(X: Any, n_points: int) -> Array:
    """`X` as one column of integers, for a class whose points are 0 to `n_points` - 1."""
    remedy = f"Give one number per row: its point, from 0 to {n_points - 1}."
    try:
        values = dense(X)
    except ValueError:
        raise InputError(f"The rows of X differ in length. {remedy}") from None
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1 or values.dtype.kind not in "iuf":
        raise InputError(f"X has shape {values.shape}. {remedy}")
    is_point = (values >= 0) & (values < n_points) & (values == np.round(values))
    if not is_point.all():
        row = is_point.argmin()
        raise InputError(f"X, row {row}: {values[row]} is no point. They go from 0 to {n_points - 1}.")
    return values.astype(np.int64)[:, None]


def check_class(hypotheses: Any, argument: str = "hypotheses") -> None:
    """Refuse all but a `HypothesisClass`. The error calls it `argument`."""
    check_type(argument, hypotheses, HypothesisClass, "a hypothesis class, such as FiniteClass(table)")


def check_one_label_each(points: Array, labels: Array) -> None:
    """Refuse labels that are not as many as the points."""
    if len(labels) != len(points):
        raise InputError(f"There are {len(points):,} points but {len(labels):,} labels. Give one label per point.")


def _distinct_in_order(points: Array) -> tuple[Array, Array]:
    """The distinct points in the order of their first rows, and each row's position among them."""
    _, first_rows, group_of_row = np.unique(points, axis=0, return_index=True, return_inverse=True)
    kept_rows = np.sort(first_rows)
    return points[kept_rows], np.searchsorted(kept_rows, first_rows[group_of_row.ravel()])
