"""The one-inclusion graph predictor, by maximum flow.

A pattern is the labels that one hypothesis gives some points, and the patterns are the graph's vertices. An edge is a
group of all the patterns that agree except at one point. So if that point is the one to predict, and the others are the
training points, an edge is the patterns that fit the sample.

Orienting the graph gives each edge to one of its patterns, its owner, whose label is then predicted. A pattern's
out-degree is the number of its edges that others own: the leave-one-out mistakes that are made if it is the truth.
"""

from bisect import bisect_left
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from labelwise.errors import InputError
from labelwise.outputs.spellings import label_array, label_keys
from labelwise.runtime.arrays import Array
from labelwise.theory.arguments import rows_with_weight
from labelwise.theory.classes.base import HypothesisClass, check_class
from labelwise.theory.classes.finite import FiniteClass


class OneInclusion(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The one-inclusion graph predictor: the learner with the fewest leave-one-out mistakes in the worst case.

    It needs a sample with no noise, one that some hypothesis labels exactly. To label a new point, it lists the ways in
    which the class can label that point with the training points, and picks among those that fit the sample so that
    no hypothesis could cause many mistakes. That takes maximum flows for each new point, so it is for small classes.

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

    seen_: dict[Hashable, Hashable]
    """The label of each training point. A point is the tuple of its features."""

    def __init__(self, hypotheses: HypothesisClass) -> None:
        self.hypotheses = hypotheses

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Remember the sample. The work is done when predicting.

        Parameters
        ----------
        X : array-like of shape (n_rows,) or (n_rows, n_features)
            The points.
        y : array-like of shape (n_rows,) or (n_rows, n_labels)
            The labels that some hypothesis gives them.
        sample_weight : array-like of shape (n_rows,), optional
            A row of weight 0 is left out. Any other counts in full, as a copy of a row tells this learner nothing.
        """
        check_class(self.hypotheses)
        points = self.hypotheses.points(X)
        points, labels = rows_with_weight(sample_weight, points, self.hypotheses.own_labels(points, y))
        if self.hypotheses.consistent(points, labels) is None:
            raise InputError("No hypothesis gives the sample these labels, and this predictor needs one. Use ERM.")
        self.seen_ = dict(zip(label_keys(points), label_keys(labels), strict=True))
        return self

    def predict(self, X: Any) -> Array:
        """A label for each point. A point of the sample gets the label that it had there.

        Parameters
        ----------
        X : array-like of shape (n_rows,) or (n_rows, n_features)
            The points.
        """
        check_is_fitted(self)
        queries = label_keys(self.hypotheses.points(X))
        answers = self.seen_ | {query: self._answer(query) for query in set(queries) if query not in self.seen_}
        return label_array([answers[query] for query in queries])

    def out_degree(self, X: Any) -> int:
        """The most leave-one-out mistakes that any hypothesis can cause on these points.

        Parameters
        ----------
        X : array-like of shape (n_points,) or (n_points, n_features)
            The points.
        """
        check_class(self.hypotheses)
        projected = self._projected(np.unique(self.hypotheses.points(X), axis=0))
        return orient(np.unique(projected.codes, axis=0)).out_degree

    def _answer(self, query: Any) -> Any:
        """The label for a point that is not in the sample: that of the owner of the edge that fits the sample."""
        # Points and patterns are sorted, because the orientation must not know which point is the query.
        points: list[Any] = sorted([*self.seen_, query])
        query_column = points.index(query)
        projected = self._projected(np.array(points))
        patterns = np.unique(projected.codes, axis=0)
        orientation = orient(patterns)

        seen_codes = [projected.positions[self.seen_[point]] for point in points if point != query]
        fits_sample = (np.delete(patterns, query_column, axis=1) == seen_codes).all(axis=1)
        edge = orientation.edges[fits_sample.argmax(), query_column]
        owner = orientation.owners[edge]
        return projected.labels[patterns[owner, query_column]]

    def _projected(self, points: Array) -> FiniteClass:
        """The class on these points alone: a table with a row for each pattern, and a column for each point."""
        return FiniteClass(self.hypotheses.labelings(points).table)


@dataclass(frozen=True)
class Orientation:
    """A graph's edges, each given to one of its patterns."""

    out_degree: int
    """The largest out-degree of any pattern."""
    edges: Array
    """Patterns x points: the number of the edge that joins the pattern to those that differ at that point alone."""
    owners: Array
    """For each edge, the number of the pattern that it is given to."""


def orient(patterns: Array) -> Orientation:
    """An orientation whose largest out-degree is least. `patterns` has distinct rows, with integers for labels."""
    n_patterns, n_points = patterns.shape
    network = _Network(_edges_of(patterns))

    def is_feasible(out_degree: int) -> bool:
        """Whether some orientation has no larger out-degree than this."""
        # Counting edges of one member, every pattern lies in one edge per point. It must own all but `out_degree`.
        to_own = n_points - out_degree
        return bool(network.flow(to_own).flow_value == n_patterns * to_own)

    least = bisect_left(range(n_points), True, key=is_feasible)
    return Orientation(least, network.edges, network.owners(to_own=n_points - least))


def _edges_of(patterns: Array) -> Array:
    """Patterns x points: edge numbers, from 0. Patterns share one at a point if they agree at all other points."""
    edges = np.empty(patterns.shape, np.int64)
    n_edges = 0
    for point in range(patterns.shape[1]):
        distinct, group = np.unique(np.delete(patterns, point, axis=1), axis=0, return_inverse=True)
        edges[:, point] = n_edges + group.ravel()
        n_edges += len(distinct)
    return edges


class _Network:
    """A flow network that hands out the edges: source -> each edge -> each of its patterns -> sink.

    A unit of flow from an edge to a pattern gives it the edge. The nodes are numbered in this order: the edges, the
    patterns, the source, the sink. Arc i leads from the node `tails[i]` to the node `heads[i]`.
    """

    def __init__(self, edges: Array) -> None:
        self.edges = edges
        self.n_edges = int(edges.max()) + 1
        n_patterns, n_points = edges.shape
        self.source = self.n_edges + n_patterns
        self.sink = self.source + 1
        edge_nodes = np.arange(self.n_edges)
        pattern_nodes = self.n_edges + np.arange(n_patterns)
        tails = [np.full(self.n_edges, self.source), edges.ravel(), pattern_nodes]
        heads = [edge_nodes, pattern_nodes.repeat(n_points), np.full(n_patterns, self.sink)]
        self.tails = np.concatenate(tails).astype(np.int32)
        self.heads = np.concatenate(heads).astype(np.int32)

    def flow(self, to_own: int) -> Any:
        """SciPy's maximum flow, if each pattern may take `to_own` edges."""
        capacities = np.where(self.heads == self.sink, to_own, 1).astype(np.int32)
        n_nodes = self.sink + 1
        graph = sparse.csr_array((capacities, (self.tails, self.heads)), shape=(n_nodes, n_nodes))
        return maximum_flow(graph, self.source, self.sink)

    def owners(self, to_own: int) -> Array:
        """The pattern that the flow gives each edge to. An edge that it leaves over goes to its first pattern."""
        _, first_cells = np.unique(self.edges, return_index=True)
        owners, _ = np.unravel_index(first_cells, self.edges.shape)
        edges_to_patterns = sparse.csr_array(self.flow(to_own).flow)[: self.n_edges, self.n_edges : self.source]
        given_edges, takers = (edges_to_patterns > 0).nonzero()
        owners[given_edges] = takers
        return owners
