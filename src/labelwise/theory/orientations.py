"""The one-inclusion graph of some patterns, and its best orientation, by maximum flow.

A pattern is the labels that one hypothesis gives some points, and the patterns are the graph's vertices. An edge is a
group of all the patterns that agree except at one point. So if that point is the one to predict, and the others are the
training points, an edge is the patterns that fit the sample.

Orienting the graph gives each edge to one of its patterns, its owner, whose label is then predicted. A pattern's
out-degree is the number of its edges that others own: the leave-one-out mistakes that are made if it is the truth.

Everywhere here, `patterns` has sorted, distinct rows, with integers for labels.
"""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, maximum_flow

from labelwise.runtime.arrays import Array


@dataclass(frozen=True)
class Orientation:
    """A graph's edges, each given to one of its patterns."""

    out_degree: int
    """The largest out-degree of any pattern."""
    edges: Array
    """Patterns x points: the number of the edge that joins the pattern to those that differ at that point alone."""
    owners: Array
    """For each edge, the number of the pattern that it is given to."""


def owner_of_edge(patterns: Array, member: int, point: int) -> int:
    """The pattern that owns the edge of the pattern `member` at this point.

    Only the patterns that edges connect with `member` are oriented. Whichever of them is asked about, those are the
    same, and so is their orientation.
    """
    edges = _edges_of(patterns)
    connected = _connected_with(member, edges)
    _, renumbered = np.unique(edges[connected], return_inverse=True)
    orientation = _orient_edges(renumbered.reshape(len(connected), -1))
    edge = orientation.edges[np.searchsorted(connected, member), point]
    return int(connected[orientation.owners[edge]])


def orient(patterns: Array) -> Orientation:
    """An orientation whose largest out-degree is least."""
    return _orient_edges(_edges_of(patterns))


def _orient_edges(edges: Array) -> Orientation:
    """As `orient`, given patterns x points of edge numbers, from 0 and with none skipped."""
    n_patterns, n_points = edges.shape
    network = _Network(edges)

    def is_feasible(out_degree: int) -> bool:
        """Whether some orientation has no larger out-degree than this."""
        # Counting edges of one member, every pattern lies in one edge per point. It must own all but `out_degree`.
        to_own = n_points - out_degree
        return bool(network.flow(to_own).flow_value == n_patterns * to_own)

    least = bisect_left(range(n_points), True, key=is_feasible)
    return Orientation(least, network.edges, network.owners(to_own=n_points - least))


def _edges_of(patterns: Array) -> Array:
    """Patterns x points: edge numbers, from 0. Patterns share one at a point if they agree at all other points."""
    n_patterns, n_points = patterns.shape
    # Column j ranks the patterns by their labels after the point j.
    ranks_after = np.zeros(patterns.shape, np.int64)
    for point in range(n_points - 1, 0, -1):
        ranks_after[:, point - 1] = _ranks(patterns[:, point], ranks_after[:, point])

    edges = np.empty(patterns.shape, np.int64)
    ranks_before = np.zeros(n_patterns, np.int64)
    n_edges = 0
    for point in range(n_points):
        edges[:, point] = n_edges + _ranks(ranks_before, ranks_after[:, point])
        n_edges = edges[:, point].max() + 1
        ranks_before = _ranks(ranks_before, patterns[:, point])
    return edges


def _ranks(first: Array, second: Array) -> Array:
    """Each pair's position among the sorted, distinct pairs of these two arrays of whole numbers."""
    keys = first.astype(np.int64) * (second.max() + 1) + second
    return np.unique(keys, return_inverse=True)[1]


def _connected_with(pattern: int, edges: Array) -> Array:
    """The numbers of the patterns that a path of edges leads to from this one, itself included, in order."""
    n_patterns, n_points = edges.shape
    n_nodes = n_patterns + int(edges.max()) + 1
    memberships = (np.arange(n_patterns).repeat(n_points), n_patterns + edges.ravel())
    graph = sparse.coo_array((np.ones(edges.size, bool), memberships), shape=(n_nodes, n_nodes))
    _, components = connected_components(graph, directed=False)
    return np.flatnonzero(components[:n_patterns] == components[pattern])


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
