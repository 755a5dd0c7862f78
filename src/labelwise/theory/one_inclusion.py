"""The one-inclusion graph predictor, by maximum flow."""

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
from labelwise.theory.classes.base import HypothesisClass, check_class
from labelwise.theory.classes.finite import FiniteClass


@dataclass(frozen=True)
class Orientation:
    k: int
    """The least possible largest out-degree."""
    edges: Array
    """Patterns x points: the edge that holds each pattern in each direction."""
    owners: Array
    """The pattern that each edge is given to."""


def orient(patterns: Array) -> Orientation:
    """`patterns` are distinct rows of label codes. An edge is all the patterns that agree except at one point."""
    n, width = patterns.shape
    groups = [np.unique(np.delete(patterns, at, 1), axis=0, return_inverse=True)[1].ravel() for at in range(width)]
    edges = np.column_stack(groups) + np.cumsum([0, *(own.max() + 1 for own in groups[:-1])])
    n_edges, members = int(edges.max()) + 1, np.arange(n).repeat(width)
    # Nodes: the edges, the patterns, the source, the sink. Every pattern lies in `width` edges, lone ones included.
    source, sink = n_edges + n, n_edges + n + 1
    tails = np.concatenate([np.full(n_edges, source), edges.ravel(), n_edges + np.arange(n)]).astype(np.int32)
    heads = np.concatenate([np.arange(n_edges), n_edges + members, np.full(n, sink)]).astype(np.int32)

    def flow(k: int) -> Any:
        capacities = np.append(np.ones(n_edges + edges.size), np.full(n, width - k)).astype(np.int32)
        return maximum_flow(sparse.csr_array((capacities, (tails, heads)), shape=(sink + 1,) * 2), source, sink)

    low, high = 0, width
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if flow(middle).flow_value == n * (width - middle) else (middle + 1, high)
    owners = np.empty(n_edges, np.int64)
    owners[edges.ravel()[::-1]] = members[::-1]  # An edge that the flow leaves over goes to its first member.
    given, to = (sparse.csr_array(flow(low).flow)[:n_edges, n_edges:source] > 0).nonzero()
    owners[given] = to
    return Orientation(low, edges, owners)


class OneInclusion(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """For realisable samples. Its expected error after n examples is at most k / (n + 1).

    k is the worst `out_degree` over sets of n + 1 points; for a binary class it is at most the VC dimension.
    """

    def __init__(self, hypotheses: HypothesisClass) -> None:
        self.hypotheses = hypotheses

    def fit(self, X: Any, y: Any) -> Self:
        check_class(self.hypotheses)
        points = self.hypotheses.points(X)
        labels = self.hypotheses.own_labels(points, y)
        if self.hypotheses.consistent(points, labels) is None:
            raise InputError("No hypothesis gives the sample these labels, and this predictor needs one. Use ERM.")
        self.seen_ = dict(zip(label_keys(points), label_keys(labels), strict=True))
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        queries = label_keys(self.hypotheses.points(X))
        answers = {query: self.seen_[query] if query in self.seen_ else self._answer(query) for query in set(queries)}
        return label_array([answers[query] for query in queries])

    def out_degree(self, X: Any) -> int:
        """The most leave-one-out mistakes that any hypothesis can cause on these points."""
        return orient(self._projection(np.unique(self.hypotheses.points(X), axis=0))[1]).k

    def _answer(self, query: Any) -> Any:
        # Sorted points and patterns, because the orientation must not know which point is the query.
        points: list[Any] = [*self.seen_, query]
        points.sort()
        (projected, patterns), at = self._projection(np.array(points)), points.index(query)
        wanted = [projected.positions[self.seen_[point]] for point in points if point != query]
        member = (np.delete(patterns, at, 1) == wanted).all(1).argmax()
        orientation = orient(patterns)
        return projected.labels[patterns[orientation.owners[orientation.edges[member, at]], at]]

    def _projection(self, points: Array) -> tuple[FiniteClass, Array]:
        projected = FiniteClass(self.hypotheses.labelings(points).table)
        return projected, np.unique(projected.codes, axis=0)
