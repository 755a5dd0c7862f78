"""Grow a tree: cluster the labels from the top down, and train each node on the rows that have a label under it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelwise.errors import InputError
from labelwise.outputs.labels import Labels
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix, entry_rows, squared_lengths, with_values
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.seeds import coins
from labelwise.runtime.weighted import weighted_median
from labelwise.scorers.solver.dual import SparseRows
from labelwise.scorers.solver.lanes import LANES
from labelwise.scorers.tree.beam import MOST_CHILDREN
from labelwise.scorers.tree.clustering import centroids, clusters
from labelwise.scorers.tree.nodes import NodeTrainer, NodeWeights
from labelwise.scorers.tree.tree import Node, Tree

_LEAF_SIZE = 110
"""The mean number of labels in a leaf. Larger leaves are more accurate, as each label meets more rivals' rows."""
_FAN_OUT = 30
_LARGEST_FAN_OUT = 200
_EXTREME_LENGTH = 1e12
_TASKS = 32
"""The subtrees under the root are dealt into at most this many tasks."""


class Shape(NamedTuple):
    """A node before it is trained."""

    labels: Array
    """All those under it, a branch after another."""
    branches: Sequence["Shape"]
    """Empty for a leaf, whose children are its labels."""

    @classmethod
    def over(cls, branches: Sequence["Shape"]) -> "Shape":
        return cls(np.concatenate([branch.labels for branch in branches]), branches)

    @property
    def child_of_label(self) -> Array:
        if not self.branches:
            return np.arange(len(self.labels))
        return np.repeat(np.arange(len(self.branches)), [len(branch.labels) for branch in self.branches])


@dataclass(frozen=True)
class TreeRows:
    """The training rows, in the form that trees are grown from."""

    X: SparseRows
    positive: Matrix
    """Labels x rows, CSR, with no row of weight 0."""
    unknown: Matrix
    """The same for the labels that are not known."""
    weights: Array
    usual_length: float
    """That of a middling row."""

    @classmethod
    def of(cls, X: Matrix, labels: Labels, weights: Array | None = None) -> "TreeRows":
        """`X` must have checked indices."""
        usual_length = _usual_length(X, np.ones(len(labels)) if weights is None else weights)
        rows = cls(
            X=SparseRows.of(sparse.csr_array(X)),
            positive=labels.positive.T.tocsr(),
            unknown=labels.unknown.T.tocsr(),
            weights=np.ones(len(labels)),
            usual_length=usual_length,
        )
        return rows if weights is None else rows.reweighted(weights)

    @property
    def weighted_positive(self) -> Matrix:
        """`positive`, with each row's weight in place of a mark."""
        return with_values(self.positive, self.weights[self.positive.indices].astype(np.float32))

    def reweighted(self, weights: Array) -> "TreeRows":
        """The same rows with their weights multiplied by these."""
        weights = self.weights * weights
        positive = self.positive.copy()
        positive.data &= weights[positive.indices] > 0
        positive.eliminate_zeros()
        return replace(self, positive=positive, weights=weights)


def _usual_length(X: Matrix, weights: Array) -> float:
    """The median, so that a few stray rows change nothing. Lengths that float32 could not square are refused."""
    lengths = np.sqrt(squared_lengths(X.astype(float, copy=False)))
    counted = (weights > 0) & (lengths > 0)
    usual = weighted_median(lengths[counted], weights[counted]) if counted.any() else 1.0
    longest = lengths.max(initial=0)
    if usual < 1 / _EXTREME_LENGTH or longest > _EXTREME_LENGTH:
        raise InputError(
            f"X's rows have a usual length of {usual:.3g}, and the longest {longest:.3g}. That is too extreme for a "
            "label tree. Scale them to a length of about 1."
        )
    return usual


def shape_of(rows: TreeRows, seed: int) -> Shape:
    """The clusters of the labels."""
    points = centroids(rows.X, rows.weighted_positive)
    return _clustered(points, np.arange(points.shape[0]), shuffling_state(seed, "label clusters"))


def fan_out(n_labels: int) -> int:
    """About how many branches a node over this many labels has."""
    count = n_labels / _LEAF_SIZE
    while count > _LARGEST_FAN_OUT:
        count /= _FAN_OUT
    return math.ceil(count)


def _clustered(points: Matrix, labels: Array, state: Array) -> Shape:
    """`points` has the centroids of these labels."""
    if len(labels) <= MOST_CHILDREN:
        return Shape(labels, ())
    parts = clusters(points, fan_out(len(labels)), state)
    return Shape.over([_clustered(points[part], labels[part], state) for part in parts])


def grown(rows: TreeRows, shape: Shape, *, C: float, seed: int, n_jobs: int | None, meter: progress.Meter) -> Tree:
    """Train every node. The root is one task, and the subtrees under it are the others. `meter` advances by 1."""
    work = max(_work(rows, shape), 1)

    def report(done: int) -> None:
        meter.advance(done / work)

    step = math.ceil(len(shape.branches) / _TASKS) or 1
    groups = [shape.branches[start : start + step] for start in range(0, len(shape.branches), step)]
    tasks = [
        (rows, group, C, shuffling_state(seed, "tree nodes", number), report, number == 0)
        for number, group in enumerate([[shape], *groups])
    ]
    (root,), *subtrees = run_tasks(_trained, tasks, n_jobs)
    branches = [node for group in subtrees for node in group]
    return Tree.of(root._replace(branches=branches), n_features=rows.X.n_features)


def subtree(rows: TreeRows, *, C: float, seed: int) -> Node:
    """Cluster and train all the labels of these rows, as a branch of a larger tree, in one task."""
    (node,) = _trained(rows, [shape_of(rows, seed)], C, shuffling_state(seed, "subtree"), lambda _: None, is_root=False)
    return node


def root_alone(rows: TreeRows, shape: Shape, *, C: float, seed: int) -> NodeWeights:
    """Train the top node of this shape, on all the rows."""
    (node,) = _trained(rows, [shape], C, shuffling_state(seed, "root"), lambda _: None, is_root=True)
    return node.weights


def _trained(
    rows: TreeRows, shapes: Sequence[Shape], C: float, state: Array, report: Callable[[int], None], is_root: bool
) -> list[Node]:
    """The root alone, or else these subtrees whole."""
    trainer = NodeTrainer(rows.X, rows.weights, C, rows.usual_length, state)
    position_of_row = np.full(len(rows.weights), -1)

    def trained(shape: Shape) -> Node:
        child_of_label = shape.child_of_label
        positive = rows.positive[shape.labels]
        members = np.flatnonzero(rows.weights) if is_root else np.unique(positive.indices).astype(np.int64)
        position_of_row[members] = np.arange(len(members))

        def cells(marks: Matrix) -> tuple[Array, Array]:
            positions = position_of_row[marks.indices]
            return positions[positions >= 0], child_of_label[entry_rows(marks)][positions >= 0]

        on = cells(positive)
        unknown = cells(rows.unknown[shape.labels]) if rows.unknown.nnz else (on[0][:0], on[1][:0])
        position_of_row[members] = -1
        weights = trainer.train(members, on, unknown, n_children=int(child_of_label[-1]) + 1)
        report(_node_work(rows, shape))
        branches = [] if is_root else [trained(branch) for branch in shape.branches]
        return Node(weights, branches, labels=None if shape.branches else shape.labels)

    return [trained(shape) for shape in shapes]


def _work(rows: TreeRows, shape: Shape) -> int:
    return _node_work(rows, shape) + sum(_work(rows, branch) for branch in shape.branches)


def _node_work(rows: TreeRows, shape: Shape) -> int:
    """How often the node's labels occur, times the blocks in which its children are trained."""
    occurrences = rows.positive.indptr[shape.labels + 1] - rows.positive.indptr[shape.labels]
    return int(occurrences.sum()) * math.ceil(len(shape.branches or shape.labels) / LANES)


def shuffling_state(seed: int, purpose: str, *numbers: int) -> Array:
    """A state for the kernel `shuffle`."""
    return coins(seed, purpose, *numbers).integers(2**63, size=1, dtype=np.uint64)
