"""A trained tree as flat arrays, which a model file holds, and the search for a row's likeliest labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from labelwise.errors import require
from labelwise.outputs.matrices import Ranked
from labelwise.runtime.arrays import Array, Matrix, are_runs
from labelwise.runtime.stored import stored
from labelwise.scorers.tree.beam import MOST_CHILDREN, hash_tables, search
from labelwise.scorers.tree.nodes import NodeWeights

_LARGEST_STEP = np.iinfo(np.int16).max


class Node(NamedTuple):
    """A trained node. Its children are its `branches` or, if it is a leaf, its `labels`."""

    weights: NodeWeights
    branches: Sequence["Node"]
    labels: Array | None

    def renumbered(self, numbers: Array) -> "Node":
        """The same subtree with `numbers[k]` in place of each label k."""
        branches = [branch.renumbered(numbers) for branch in self.branches]
        return Node(self.weights, branches, None if self.labels is None else numbers[self.labels])


@stored("scorer.tree")
@dataclass(frozen=True)
class Tree:
    """Node 0 is the root. Each node has a run of the children's arrays, and a run of the weights' arrays."""

    n_features: int
    child_starts: Array
    targets: Array
    """For each child: the number of a later node, or the bitwise complement of a label's."""
    biases: Array
    weight_starts: Array
    features: Array
    """For each weight. Within a node, the weights of one feature are together."""
    children: Array
    """For each weight, the position of its child among those of its node."""
    steps: Array
    """Each weight, as a whole multiple of its node's `step_sizes`."""
    step_sizes: Array

    def __post_init__(self) -> None:
        types = (np.int64, np.int32, np.float32, np.int64, np.int32, np.uint8, np.int16, np.float32)
        arrays: tuple[Array, ...] = (self.child_starts, self.targets, self.biases, self.weight_starts)
        arrays += (self.features, self.children, self.steps, self.step_sizes)
        require(
            [(array.ndim, array.dtype) for array in arrays] == [(1, np.dtype(kind)) for kind in types],
            "a tree's arrays",
        )
        n_nodes = len(self.step_sizes)
        require(len(self.child_starts) == len(self.weight_starts) == n_nodes + 1 > 1, "one node or more")
        require(are_runs(self.child_starts, len(self.targets)), "a run of children for each node")
        require(are_runs(self.weight_starts, len(self.features)), "a run of weights for each node")
        require(len(self.features) == len(self.children) == len(self.steps), "a feature and a child for each weight")
        require(len(self.biases) == len(self.targets), "a bias for each child")
        require(np.isfinite(self.biases).all() and np.isfinite(self.step_sizes).all(), "finite weights")
        require(self.features.min(initial=0) >= 0, "numbers of features")
        are_nodes = self.targets >= 0
        require(np.array_equal(self.targets[are_nodes], np.arange(1, n_nodes)), "one parent for each node")
        parents = np.repeat(np.arange(n_nodes), np.diff(self.child_starts))
        require((parents < self.targets)[are_nodes].all(), "parents before their children")
        require(np.array_equal(np.sort(~self.targets[~are_nodes]), np.arange(self.n_labels)), "a place for each label")
        require(np.diff(self.child_starts).max() <= MOST_CHILDREN, f"at most {MOST_CHILDREN} children a node")

    @classmethod
    def of(cls, root: Node, n_features: int) -> "Tree":
        nodes = [root]
        targets = []
        for node in nodes:  # The list grows, so the nodes are numbered level by level.
            targets.append(len(nodes) + np.arange(len(node.branches)) if node.labels is None else ~node.labels)
            nodes += node.branches
        parts = [node.weights for node in nodes]
        step_sizes = np.array([np.abs(part.weights).max(initial=1e-20) / _LARGEST_STEP for part in parts], np.float32)
        steps = [np.rint(part.weights / size).astype(np.int16) for part, size in zip(parts, step_sizes, strict=True)]
        return cls(
            n_features=n_features,
            child_starts=np.cumsum([0, *map(len, targets)], dtype=np.int64),
            targets=np.concatenate(targets).astype(np.int32),
            biases=np.concatenate([part.biases for part in parts]),
            weight_starts=np.cumsum([0, *map(len, steps)], dtype=np.int64),
            features=np.concatenate([part.features for part in parts]),
            children=np.concatenate([part.children for part in parts]),
            steps=np.concatenate(steps),
            step_sizes=step_sizes,
        )

    @property
    def n_labels(self) -> int:
        return len(self.targets) - len(self.step_sizes) + 1

    def top(self, X: Matrix, count: int, beam: int) -> Ranked:
        """Each row's `count` likeliest labels, of those under the `beam` likeliest nodes of each level.

        `X` is CSR with checked indices. The beam widens for a row if it finds fewer labels than that.
        """
        require(X.shape[1] == self.n_features, "the features that the tree was trained on")
        rows = X.indptr.astype(np.int64), X.indices.astype(np.int32, copy=False), X.data.astype(np.float32, copy=False)
        children = self.child_starts, self.targets, self.biases
        weights = *self._tables, self.weight_starts, self.children, self.steps, self.step_sizes
        n_nodes = len(self.step_sizes)
        return Ranked(*search(rows, children, weights, int(min(count, self.n_labels)), int(min(beam, n_nodes))))

    def pruned(self, share: float) -> "Tree":
        """The tree with about this share of its weights, the largest."""
        n_dropped = len(self.steps) - int(share * len(self.steps))
        if n_dropped <= 0:
            return self
        sizes = np.abs(self.steps) * np.repeat(self.step_sizes, np.diff(self.weight_starts))
        kept = np.flatnonzero(sizes > np.partition(sizes, n_dropped - 1)[n_dropped - 1])
        return replace(
            self,
            weight_starts=np.searchsorted(kept, self.weight_starts).astype(np.int64),
            features=self.features[kept],
            children=self.children[kept],
            steps=self.steps[kept],
        )

    def __getstate__(self) -> dict[str, object]:
        """The hash tables are several times as large as the tree, and quick to build again."""
        return {name: part for name, part in vars(self).items() if name != "_tables"}

    @cached_property
    def _tables(self) -> tuple[Array, Array]:
        return hash_tables(self.weight_starts, self.features)
