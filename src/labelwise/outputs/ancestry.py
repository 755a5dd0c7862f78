"""A hierarchy applied to matrices of rows x labels: add each row's ancestors, or raise their probabilities.

Each row walks up from its labels. No table of all pairs of a node and an ancestor is made, as that of a deep chain
would be quadratic.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.outputs.hierarchy import Hierarchy
from labelwise.outputs.labels import Labels, natural_order
from labelwise.outputs.matrices import NO_LABEL, in_form_of, top_entries
from labelwise.outputs.scores import Scores, Shortlist
from labelwise.runtime.arrays import Array, Matrix, canonical, entry_rows, row_chunks, with_values
from labelwise.runtime.compiling import kernel
from labelwise.runtime.stored import stored

_SHORTLISTS_AT_A_TIME = 500
_HIGHEST_PROBABILITY = np.nextafter(np.float32(1), np.float32(0))


class _Graph(NamedTuple):
    """The labels and their ancestors, and no other node. Every parent comes before its children."""

    names: tuple[str, ...]
    parents: Matrix
    node_of_label: Array
    label_of_node: Array
    """`NO_LABEL` for an ancestor that is none."""


@stored("ancestry")
@dataclass(frozen=True)
class Ancestry:
    """A hierarchy, and the names of the columns that it is applied to. A label that it lacks stands alone."""

    hierarchy: Hierarchy
    labels: tuple[str, ...]

    def __post_init__(self) -> None:
        require(isinstance(self.hierarchy, Hierarchy), "a hierarchy")
        require(len(set(self.labels)) == len(self.labels), "labels with distinct names")

    @property
    def other_ancestors(self) -> list[str]:
        """The labels' ancestors that are no labels themselves."""
        graph = self._graph
        return sorted((graph.names[k] for k in np.flatnonzero(graph.label_of_node == NO_LABEL)), key=natural_order)

    def nodes_of(self, marks: Matrix) -> Matrix:
        """From boolean rows x labels, each row's labels and all their ancestors: boolean CSR, in columns of its own."""
        require(marks.shape[1] == len(self.labels), "one column for each label of the hierarchy")
        graph = self._graph
        marked = canonical(sparse.csr_array(marks) != 0)
        starts = _moved(marked, graph.node_of_label, len(graph.names))
        return _with_ancestors(starts, graph.parents)

    def closed(self, marks: Matrix) -> Matrix:
        """Boolean rows x labels in either form, with every label on that is an ancestor of one that is."""
        return in_form_of(marks, _moved(self.nodes_of(marks), self._graph.label_of_node, len(self.labels)))

    def raised(self, scores: Scores) -> Scores:
        """The probabilities, with each label's raised to just above those of all the labels below it.

        "Just above" puts a parent first in any ranking. A shortlist keeps its length: ancestors that it lacks take the
        places of its least likely labels.
        """
        require(scores.n_outputs == len(self.labels), "one probability for each label of the hierarchy")
        if not self._relates_labels or len(scores) == 0:
            return scores
        unweighted = replace(scores, weights=None)
        if scores.shortlist is None:
            chunks = row_chunks(len(scores), len(self._graph.names))
            parts = [self._raised_in_full(unweighted.rows(rows)) for rows in chunks]
        else:
            chunks = row_chunks(len(scores), 1, _SHORTLISTS_AT_A_TIME)
            parts = [self._raised_on_shortlist(unweighted.rows(rows), scores.shortlist) for rows in chunks]
        return replace(Scores.stacked(parts), weights=scores.weights)

    def _raised_in_full(self, scores: Scores) -> Scores:
        graph = self._graph
        n_nodes = len(graph.names)
        values = np.zeros((len(scores), n_nodes), np.float32)
        values[:, graph.node_of_label] = scores.values
        row_starts = np.arange(len(scores) + 1) * n_nodes
        nodes = np.tile(np.arange(n_nodes), len(scores))
        _raise_parents(row_starts, nodes, values.reshape(-1), *_pattern(graph.parents))
        return Scores(values[:, graph.node_of_label])

    def _raised_on_shortlist(self, scores: Scores, shortlist: Shortlist) -> Scores:
        graph = self._graph
        probabilities = scores.spread(np.maximum(scores.values, np.finfo(np.float32).tiny))  # A 0 would lose its place.
        given = _moved(probabilities, graph.node_of_label, len(graph.names))
        reached = _with_ancestors(given, graph.parents)
        values = np.asarray(given[entry_rows(reached), reached.indices], np.float32)
        _raise_parents(*_pattern(reached), values, *_pattern(graph.parents))
        of_labels = with_values(reached, values * (graph.label_of_node[reached.indices] != NO_LABEL))
        of_labels.eliminate_zeros()
        # A tie goes to the earlier node, so no label is kept without its ancestors.
        nodes, kept = top_entries(of_labels, scores.values.shape[1])
        return Scores(kept, shortlist=replace(shortlist, labels=graph.label_of_node[nodes]))

    @cached_property
    def _relates_labels(self) -> bool:
        """Whether any label is an ancestor of another."""
        return bool((self._graph.label_of_node[self._graph.parents.indices] != NO_LABEL).any())

    @cached_property
    def _graph(self) -> _Graph:
        hierarchy = self.hierarchy
        placed = np.array([hierarchy.positions[name] for name in self.labels if name in hierarchy.positions], np.int64)
        one_row = sparse.csr_array((np.ones(len(placed), bool), placed, [0, len(placed)]), (1, len(hierarchy.names)))
        kept = _with_ancestors(one_row, hierarchy.parents).indices
        loose = [name for name in self.labels if name not in hierarchy.positions]
        names = (*(hierarchy.names[k] for k in kept.tolist()), *loose)
        parents = hierarchy.parents[kept][:, kept]
        parents.resize(len(names), len(names))
        positions = {name: k for k, name in enumerate(names)}
        node_of_label = np.array([positions[name] for name in self.labels], np.int64)
        label_of_node = np.full(len(names), NO_LABEL)
        label_of_node[node_of_label] = np.arange(len(self.labels))
        return _Graph(names, parents, node_of_label, label_of_node)


def with_ancestors(labels: Labels, hierarchy: Hierarchy) -> Labels:
    """The rows with all their labels' ancestors. Those that had no column get one, after the others.

    An ancestor is on if a label below it is. Failing that, it is not known if such a label is not.
    """
    widened = labels.with_names(Ancestry(hierarchy, labels.names).other_ancestors)
    ancestry = Ancestry(hierarchy, widened.names)
    positive = ancestry.closed(widened.positive)
    return replace(widened, positive=positive, unknown=canonical(ancestry.closed(widened.unknown) > positive))


def as_closed_truth(given: Labels, hierarchy: Hierarchy, model_names: Sequence[str]) -> Labels:
    """`with_ancestors`, for the truth that a model is judged by. Columns with no names are the model's first labels."""
    first_names = model_names[: given.n_labels]
    if given.matches_by_position(first_names):
        named, _ = given.aligned(first_names)
        given = replace(named, form="columns")
    return with_ancestors(given, hierarchy)


def _moved(matrix: Matrix, new_columns: Array, width: int) -> Matrix:
    """A CSR matrix with each column in a new place, or left out where that is `NO_LABEL`."""
    columns = new_columns[matrix.indices]
    kept = columns != NO_LABEL
    row_starts = np.append(0, np.cumsum(kept))[matrix.indptr]
    return canonical(sparse.csr_array((matrix.data[kept], columns[kept], row_starts), (matrix.shape[0], width)))


def _pattern(matrix: Matrix) -> tuple[Array, Array]:
    """A CSR matrix's row pointers and columns, in the one type that the kernels are compiled for."""
    return matrix.indptr.astype(np.int64, copy=False), matrix.indices.astype(np.int64, copy=False)


def _with_ancestors(starts: Matrix, parents: Matrix) -> Matrix:
    """Boolean CSR, rows x nodes: the nodes that each row of `starts` stores, and all their ancestors."""
    row_starts, nodes = _walk_up(*_pattern(starts), *_pattern(parents))
    reached = sparse.csr_array((np.ones(len(nodes), bool), nodes, row_starts), starts.shape)
    reached.sort_indices()
    return reached


@kernel
def _walk_up(row_starts: Array, nodes: Array, parent_starts: Array, parents: Array) -> tuple[Array, Array]:
    """The CSR pattern of each row's distinct `nodes` and their ancestors, in no order within a row."""
    n_nodes = len(parent_starts) - 1
    last_row_at = np.full(n_nodes, -1)
    found_starts = np.zeros(len(row_starts), np.int64)
    found = np.empty(len(nodes) + n_nodes, np.int64)
    n_found = 0
    for row in range(len(row_starts) - 1):
        if n_found + n_nodes > len(found):
            found = np.concatenate((found, np.empty_like(found)))
        for node in nodes[row_starts[row] : row_starts[row + 1]]:
            last_row_at[node] = row
            found[n_found] = node
            n_found += 1
        visited = found_starts[row]
        while visited < n_found:
            node = found[visited]
            visited += 1
            for parent in parents[parent_starts[node] : parent_starts[node + 1]]:
                if last_row_at[parent] != row:
                    last_row_at[parent] = row
                    found[n_found] = parent
                    n_found += 1
        found_starts[row + 1] = n_found
    return found_starts, found[:n_found].copy()


@kernel
def _raise_parents(row_starts: Array, nodes: Array, values: Array, parent_starts: Array, parents: Array) -> None:
    """Raise `values` in place. Each row's `nodes` must ascend, and take in all their ancestors."""
    entry_of = np.zeros(len(parent_starts) - 1, np.int64)
    for row in range(len(row_starts) - 1):
        for entry in range(row_starts[row], row_starts[row + 1]):
            entry_of[nodes[entry]] = entry
        for entry in range(row_starts[row + 1] - 1, row_starts[row] - 1, -1):
            node = nodes[entry]
            just_above = max(np.nextafter(values[entry], _HIGHEST_PROBABILITY), values[entry])
            for parent in parents[parent_starts[node] : parent_starts[node + 1]]:
                values[entry_of[parent]] = max(values[entry_of[parent]], just_above)
