"""A forest's trees: in the form that rows go down, and in the far smaller one that a model file holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.runtime.arrays import Array, Matrix, entry_rows, with_values
from labelwise.runtime.compiling import kernel
from labelwise.runtime.stored import stored


@stored("scorer.trees")
@dataclass(frozen=True)
class Trees:
    """All trees' nodes in one list. A row goes left where its value is at most the threshold."""

    roots: Array
    features: Array
    """Each node's column; -1 for a leaf."""
    thresholds: Array
    children: Array
    """Nodes x 2: the left and the right child."""
    members: Matrix
    """Nodes x training rows, CSR: the rows that each leaf was grown from, each with its weight or with True."""

    def __post_init__(self) -> None:
        n_nodes = len(self.features)
        numbers = self.roots, self.features, self.children
        require(all(array.dtype == np.int32 for array in numbers), "32-bit node numbers")
        require(self.features.shape == self.thresholds.shape == self.members.shape[:1], "one entry per node")
        require(self.children.shape == (n_nodes, 2) and self.thresholds.dtype == np.float32, "two children per node")
        require(self.roots.ndim == 1 and ((self.roots >= 0) & (self.roots < n_nodes)).all(), "roots among the nodes")
        comes_later = (self.children > np.arange(n_nodes)[:, None]) & (self.children < n_nodes)
        require(comes_later[self.features >= 0].all(), "children that come after their parents")

    @property
    def n_trees(self) -> int:
        return len(self.roots)

    def weights(self, X: Array, voting: Array | None = None) -> Matrix:
        """Rows x training rows, each summing to 1. `voting`, rows x trees, says which trees count for each row."""
        require(X.ndim == 2 and self._last_feature < X.shape[1], "trees that split on the model's features")
        leaves = _leaves(np.ascontiguousarray(X, np.float32), self.roots, self.features, self.thresholds, self.children)
        voting = np.ones(leaves.shape, bool) if voting is None else voting
        n_voting = voting.sum(1)
        votes = np.repeat(1 / np.maximum(n_voting, 1), n_voting)
        row_starts = np.append(0, n_voting.cumsum())
        rows_by_leaf = sparse.csr_array((votes, leaves[voting], row_starts), shape=(len(X), len(self.features)))
        return rows_by_leaf @ self._shares

    @cached_property
    def _last_feature(self) -> int:
        return int(self.features.max())

    @cached_property
    def _shares(self) -> Matrix:
        """Nodes x training rows: each leaf's weight of 1, divided among its rows by theirs."""
        members = self.members.astype(float)
        return with_values(members, members.data / members.sum(1)[entry_rows(members)])


@stored("scorer.packed_trees")
@dataclass(frozen=True, kw_only=True)
class PackedTrees:
    """The nodes of one tree after another, each split followed by its left branch and then by its right one."""

    features: Array
    """Each node's column; -1 for a leaf."""
    thresholds: Array
    """One for each split."""
    leaf_sizes: Array
    members: Array
    """For one leaf after another, the training rows that it was grown from."""
    row_weights: Array
    """One for each training row."""

    def __post_init__(self) -> None:
        numbers = self.features, self.leaf_sizes, self.members
        require(
            all(array.dtype.kind in "iu" and array.ndim == 1 and len(array) for array in numbers), "lists of numbers"
        )
        n_leaves = np.count_nonzero(self.features < 0)
        require(self.thresholds.shape == (len(self.features) - n_leaves,), "a threshold for each split")
        require(len(self.leaf_sizes) == n_leaves and self.leaf_sizes.min() > 0, "rows in each leaf")
        require(self.leaf_sizes.sum() == len(self.members), "as many members as the leaves hold")
        require(self.members.min() >= 0 and self.members.max() < len(self.row_weights), "members among the rows")
        require(self.row_weights.ndim == 1 and (self.row_weights > 0).all(), "positive weights")

    @classmethod
    def joined(cls, parts: Sequence["PackedTrees"]) -> "PackedTrees":
        """The trees of several parts that were grown from the same training rows."""
        return cls(
            features=_narrowed(np.concatenate([part.features for part in parts])),
            thresholds=np.concatenate([part.thresholds for part in parts]),
            leaf_sizes=_narrowed(np.concatenate([part.leaf_sizes for part in parts])),
            members=_narrowed(np.concatenate([part.members for part in parts])),
            row_weights=parts[0].row_weights,
        )

    @property
    def n_trees(self) -> int:
        """Each tree has one more leaf than it has splits."""
        return len(self.leaf_sizes) - len(self.thresholds)

    def weights(self, X: Array, voting: Array | None = None) -> Matrix:
        """As `Trees.weights`."""
        return self._unpacked.weights(X, voting)

    @cached_property
    def _unpacked(self) -> Trees:
        is_split = self.features >= 0
        children, is_root = _children(is_split)
        thresholds = np.zeros(len(is_split), np.float32)
        thresholds[is_split] = self.thresholds
        sizes = np.zeros(len(is_split), np.int64)
        sizes[~is_split] = self.leaf_sizes
        members = self.row_weights[self.members], self.members.astype(np.int32), np.append(0, sizes.cumsum())
        return Trees(
            roots=np.flatnonzero(is_root).astype(np.int32),
            features=self.features.astype(np.int32),
            thresholds=thresholds,
            children=children,
            members=sparse.csr_array(members, shape=(len(is_split), len(self.row_weights))),
        )


def _narrowed(numbers: Array) -> Array:
    """Whole numbers from -1 up, in the smallest type that holds them."""
    return numbers.astype(np.min_scalar_type(-int(numbers.max()) - 2))


@kernel
def _children(is_split: Array) -> tuple[Array, Array]:
    """Nodes x 2: each node's children, or -1. And whether each node is a root."""
    children = np.full((len(is_split), 2), -1, np.int32)
    is_root = np.zeros(len(is_split), np.bool_)
    lacking_right = np.empty(len(is_split), np.int32)
    n_lacking = 0
    for node in range(len(is_split)):
        if node > 0 and is_split[node - 1]:
            children[node - 1, 0] = node
        elif n_lacking > 0:
            n_lacking -= 1
            children[lacking_right[n_lacking], 1] = node
        else:
            is_root[node] = True
        if is_split[node]:
            lacking_right[n_lacking] = node
            n_lacking += 1
    return children, is_root


@kernel
def _leaves(X: Array, roots: Array, features: Array, thresholds: Array, children: Array) -> Array:
    """Rows x trees: the leaf that each row reaches."""
    leaves = np.empty((len(X), len(roots)), np.int32)
    for tree in range(len(roots)):
        for row in range(len(X)):
            node = roots[tree]
            while features[node] >= 0:
                node = children[node, int(X[row, features[node]] > thresholds[node])]
            leaves[row, tree] = node
    return leaves
