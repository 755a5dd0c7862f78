"""The one-inclusion graph predictor. `orientations` has the graph itself, and explains its words.

A label is private if one hypothesis alone ever gives it, and is otherwise shared. A pattern with a private label at one
point has no neighbour at any other point, as the neighbour would have that label too. So it lies in at most one edge
with others, and its out-degree is at most 1 however the graph is oriented. No orientation of a graph with such an edge
does better than 1. So nothing is lost if the patterns with private labels are merged into their edges, and only the
others are oriented.
"""

from bisect import bisect_left
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from labelwise.errors import InputError
from labelwise.outputs.spellings import label_array, label_keys, spelt_like
from labelwise.runtime.arrays import Array
from labelwise.theory.arguments import checked_labels, rows_with_weight
from labelwise.theory.classes.base import Hypothesis, HypothesisClass, check_class
from labelwise.theory.classes.finite import FiniteClass
from labelwise.theory.orientations import orient, owner_of_edge


class OneInclusion(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The one-inclusion graph predictor: the learner with the fewest leave-one-out mistakes in the worst case.

    It needs a sample with no noise, one that some hypothesis labels exactly. To label a new point, it lists the ways in
    which the class can label that point with the training points, and picks among those that fit the sample so that
    no hypothesis could cause many mistakes. That takes maximum flows, so in general it is for small samples.

    Labelings that have a label of one hypothesis alone need not be listed, if the class has `shared_labelings`.
    `CantorClass` and `HardClass` do, and on them it takes thousands of rows.

    Its expected error after n examples is at most k / (n + 1), where k is the worst `out_degree` over sets of n + 1
    points. For a binary class, k is at most the VC dimension: the most points that it can label in every way.

    Parameters
    ----------
    hypotheses : HypothesisClass
        The class that labelled the sample.

    Examples
    --------
    >>> from labelwise.theory import OneInclusion, Thresholds
    >>> model = OneInclusion(Thresholds()).fit([1, 2, 5], [0, 0, 1])
    >>> model.predict([0, 6]), model.out_degree([0, 1, 2, 5, 6])
    (array([0, 1]), 1)
    """

    points_: Array
    """The distinct training points, sorted."""
    labels_: Array
    """Their labels, as the class writes them."""
    spelling_: Array | None = None
    """The distinct training labels, if they write "off" as 0 where the class has -1, or the reverse. Otherwise None."""

    def __init__(self, hypotheses: HypothesisClass) -> None:
        self.hypotheses = hypotheses

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Remember the sample. The work is done when predicting.

        Parameters
        ----------
        X : array-like of shape (n_rows,) or (n_rows, n_features)
            The points.
        y : array-like of shape (n_rows,) or (n_rows, n_labels)
            The labels that some hypothesis gives them. Binary ones may be 0/1 or -1/+1.
        sample_weight : array-like of shape (n_rows,), optional
            A row of weight 0 is left out. Any other counts in full, as a copy of a row tells this learner nothing.
        """
        check_class(self.hypotheses)
        points = self.hypotheses.points(X)
        given = checked_labels("y", y)
        respelt = self.hypotheses.own_labels(points, given)
        points, labels = rows_with_weight(sample_weight, points, respelt)
        if self.hypotheses.consistent(points, labels) is None:
            raise InputError("No hypothesis gives the sample these labels, and this predictor needs one. Use ERM.")
        rows = _first_rows_in_order(points)
        self.points_ = points[rows]
        self.labels_ = labels[rows]
        self.spelling_ = None if np.array_equal(respelt, given) else np.unique(given)
        return self

    def predict(self, X: Any) -> Array:
        """A label for each point. A point of the sample gets the label that it had there.

        Parameters
        ----------
        X : array-like of shape (n_rows,) or (n_rows, n_features)
            The points.
        """
        check_is_fitted(self)
        points = self.hypotheses.points(X)
        seen_points = self.points_ if len(self.points_) else points[:0]  # With no rows, any features will do.
        n_features = seen_points.shape[1]
        if points.shape[1] != n_features:
            raise InputError(f"X has {points.shape[1]} features, but the sample had {n_features}. Match them.")
        queries = label_keys(points)
        sample = _SortedSample(self.hypotheses, seen_points, self.labels_)
        answers = {query: sample.answer(query) for query in set(queries)}
        labels = label_array([answers[query] for query in queries])
        return labels if self.spelling_ is None else spelt_like(labels, self.spelling_)

    def out_degree(self, X: Any) -> int:
        """The most leave-one-out mistakes that any hypothesis can cause on these points.

        Parameters
        ----------
        X : array-like of shape (n_points,) or (n_points, n_features)
            The points.
        """
        check_class(self.hypotheses)
        points = np.unique(self.hypotheses.points(X), axis=0)
        shared = self.hypotheses.shared_labelings(points)
        if shared is None:
            return _least_out_degree(self.hypotheses.labelings(points).table)
        return _least_out_degree(shared) or self._out_degree_of_private_labels(points)

    @property
    def seen_(self) -> dict[Hashable, Hashable]:
        """The label of each training point. A point is the tuple of its features."""
        return dict(zip(label_keys(self.points_), label_keys(self.labels_), strict=True))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickles of the first release hold the sample as the dictionary `seen_`."""
        seen = state.pop("seen_", None)
        super().__setstate__(state)
        if seen is not None:
            points = sorted(seen)
            self.points_ = self.hypotheses.points(points)
            self.labels_ = label_array([seen[point] for point in points])

    def _out_degree_of_private_labels(self, points: Array) -> int:
        """1 if two labelings differ at one point alone, and else 0, given that no two with shared labels do."""
        has_neighbours = self.hypotheses._has_neighbouring_labelings(points)
        if has_neighbours is None:
            return _least_out_degree(self.hypotheses.labelings(points).table)
        return int(has_neighbours)


@dataclass(frozen=True)
class _SortedSample:
    """The distinct training points in order, with their labels. The orientation must not know which point is new."""

    hypotheses: HypothesisClass
    points: Array
    labels: Array

    def answer(self, query: Any) -> Hashable:
        """A point's label in the sample if it has one, and else that of the owner of the edge that fits the sample."""
        column = bisect_left(self.points, query, key=tuple)
        if column < len(self.points) and tuple(self.points[column]) == query:
            return label_keys(self.labels[[column]])[0]
        points = np.insert(self.points, column, query, axis=0)
        table = self.hypotheses.shared_labelings(points)
        if table is None:
            table = self.hypotheses.labelings(points).table
        in_edge = self._rows_that_fit(np.delete(table, column, axis=1))
        if len(in_edge) == 0:  # All its patterns have a private label, and any of them may own it.
            return label_keys(self._fitting_hypothesis(points[[column]]))[0]
        if len(in_edge) == 1:
            return label_keys(table[in_edge, column])[0]
        projected = FiniteClass(table)
        patterns, pattern_of_row = np.unique(projected.codes, axis=0, return_inverse=True)
        owner = owner_of_edge(patterns, member=pattern_of_row.ravel()[in_edge[0]], point=column)
        return projected.labels[int(patterns[owner, column])]

    def _rows_that_fit(self, table: Array) -> Array:
        """The numbers of the rows that give the sample's points their labels."""
        if len(self.points) == 0:
            return np.arange(len(table))
        labels = self.labels.reshape(table.shape[1:]) if table.dtype != object else _as_objects(self.labels)
        agrees = table == labels
        return np.flatnonzero(agrees.all(axis=tuple(range(1, agrees.ndim))))

    @cached_property
    def _fitting_hypothesis(self) -> Hypothesis:
        """A hypothesis that fits the sample. It depends on neither the order of the rows nor on chance."""
        hypothesis = self.hypotheses.consistent(self.points, self.labels)
        assert hypothesis is not None
        return hypothesis


def _first_rows_in_order(points: Array) -> Array:
    """One row for each distinct point, in the order of the points. It is far quicker than `np.unique` along an axis."""
    order = np.lexsort(points.T[::-1])
    is_new = np.ones(len(points), bool)
    is_new[1:] = (points[order[1:]] != points[order[:-1]]).any(axis=1)
    return order[is_new]


def _as_objects(labels: Array) -> Array:
    """The labels as a flat array of objects, with a tuple for each vector."""
    return labels if labels.dtype == object else np.fromiter(label_keys(labels), object)


def _least_out_degree(table: Array) -> int:
    """The largest out-degree in the best orientation of these labelings, which may be none."""
    if len(table) <= 1:
        return 0
    return orient(np.unique(FiniteClass(table).codes, axis=0)).out_degree
