"""Boosted trees as flat arrays, which a model file holds, and the kernel that runs them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from labelwise.errors import require
from labelwise.runtime.arrays import Array, are_runs, rounded_down
from labelwise.runtime.compiling import kernel
from labelwise.runtime.stored import stored

NUMBER, NUMBER_OR_ZERO, CATEGORY = range(3)
"""The kinds of split. To the second, a zero is a gap as NaN is."""
_ZERO = float(np.float32(1e-35))
"""LightGBM takes a value that is no larger than this for 0."""
_BLOCK = 256
"""The rows that go down a tree together."""
_LEAST_BLOCK = 16
"""Fewer rows than this each follow their own path."""


@stored("scorer.boosted_trees")
@dataclass(frozen=True, kw_only=True)
class BoostedTrees:
    """A sum of trees. Each has a run of the splits' arrays, and a run of `leaves` that is longer by one."""

    n_features: int
    split_starts: Array
    features: Array
    kinds: Array
    thresholds: Array
    """A number goes left if it is at most this."""
    gaps_go_left: Array
    children: Array
    """Splits x 2, left and right: the number of a later split of that tree, or the bitwise complement of a leaf's."""
    category_starts: Array
    """Each split's run of `categories`."""
    categories: Array
    """Those that go left. Any other goes right, and so does a gap."""
    leaves: Array

    def __post_init__(self) -> None:
        n_splits = len(self.features)
        n_trees = len(self.split_starts) - 1
        precision = np.float32 if self.leaves.dtype == np.float32 else np.float64
        for array, dtype, shape in (
            (self.split_starts, np.int64, (n_trees + 1,)),
            (self.features, np.int32, (n_splits,)),
            (self.kinds, np.uint8, (n_splits,)),
            (self.thresholds, precision, (n_splits,)),
            (self.gaps_go_left, np.bool_, (n_splits,)),
            (self.children, np.int32, (n_splits, 2)),
            (self.category_starts, np.int64, (n_splits + 1,)),
            (self.categories, np.int32, (len(self.categories),)),
            (self.leaves, precision, (n_splits + n_trees,)),
        ):
            require(array.dtype == dtype and array.shape == shape, "the arrays of boosted trees")
        require(are_runs(self.split_starts, n_splits), "a run of splits for each tree")
        require(are_runs(self.category_starts, len(self.categories)), "a run of categories for each split")
        require(((self.features >= 0) & (self.features < self.n_features)).all(), "a feature for each split")
        require((self.kinds <= CATEGORY).all(), "known kinds of split")
        require(np.isfinite(self.leaves).all(), "finite leaves")
        require(not np.isnan(self.thresholds).any(), "a number to split at")
        sizes = np.diff(self.split_starts)
        size = np.repeat(sizes, sizes)[:, None]
        number = (np.arange(n_splits) - np.repeat(self.split_starts[:-1], sizes))[:, None]
        are_later_splits = (self.children > number) & (self.children < size)
        are_leaves = (self.children < 0) & (~self.children <= size)
        require((are_later_splits | are_leaves).all(), "children that come later in the same tree")

    def only(self, start: int, stop: int) -> "BoostedTrees":
        """The sum of a run of the trees. Boosting may have ended before `stop`."""
        start, stop = np.minimum([start, stop], len(self.split_starts) - 1)
        first, last = self.split_starts[[start, stop]]
        category_starts = self.category_starts[first : last + 1]
        return replace(
            self,
            split_starts=self.split_starts[start : stop + 1] - first,
            features=self.features[first:last],
            kinds=self.kinds[first:last],
            thresholds=self.thresholds[first:last],
            gaps_go_left=self.gaps_go_left[first:last],
            children=self.children[first:last],
            category_starts=category_starts - category_starts[0],
            categories=self.categories[category_starts[0] : category_starts[-1]],
            leaves=self.leaves[first + start : last + stop],
        )

    def in_single_precision(self) -> "BoostedTrees":
        """Smaller trees, in which every row of float32 reaches the same leaves."""
        return replace(self, thresholds=rounded_down(self.thresholds), leaves=self.leaves.astype(np.float32))

    def margins(self, X: Array) -> Array:
        """The sum of each row's leaves, which for the objective "binary" is its log odds. `X` is rows x features."""
        require(X.ndim == 2 and X.shape[1] == self.n_features, "the features that the trees were trained on")
        X = np.ascontiguousarray(X, np.float32 if X.dtype == np.float32 else np.float64)
        thresholds = self._single_thresholds if X.dtype == np.float32 else self.thresholds.astype(np.float64)
        splits = self.features, self.kinds, thresholds, self.gaps_go_left, self.children
        margins = _margins_by_paths if len(X) < _LEAST_BLOCK else _margins
        return margins(X, self.split_starts, splits, (self.category_starts, self.categories), self.leaves)

    @cached_property
    def _single_thresholds(self) -> Array:
        return self.thresholds if self.thresholds.dtype == np.float32 else rounded_down(self.thresholds)


@kernel
def _margins_by_paths(
    X: Array, split_starts: Array, splits: tuple[Array, ...], sets: tuple[Array, Array], leaves: Array
) -> Array:
    """As `_margins`, to the last bit, by following each row down each tree."""
    features, kinds, thresholds, gaps_go_left, children = splits
    category_starts, categories = sets
    margins = np.zeros(len(X))
    for tree in range(len(split_starts) - 1):
        first = split_starts[tree]
        for row in range(len(X)):
            node = 0 if split_starts[tree + 1] > first else ~0
            while node >= 0:
                split = np.uint64(first + node)
                value = X[row, np.uint32(features[split])]
                value = 0 if abs(value) <= _ZERO else value
                if kinds[split] == CATEGORY:
                    goes_left = (
                        np.trunc(value) in categories[category_starts[split] : category_starts[first + node + 1]]
                    )
                elif np.isnan(value) or (kinds[split] == NUMBER_OR_ZERO and value == 0):
                    goes_left = gaps_go_left[split]
                else:
                    goes_left = value <= thresholds[split]
                node = children[split, np.uint32(not goes_left)]
            margins[row] += leaves[np.uint64(first + tree + ~node)]
    return margins


@kernel
def _margins(
    X: Array, split_starts: Array, splits: tuple[Array, ...], sets: tuple[Array, Array], leaves: Array
) -> Array:
    """Each split in turn moves on those rows of a block that have reached it.

    That is more comparisons than following each row's path, but they vectorise, and no branch is guessed wrong.
    """
    features, kinds, thresholds, gaps_go_left, children = splits
    category_starts, categories = sets
    margins = np.zeros(len(X))
    columns = np.empty((X.shape[1], _BLOCK), X.dtype)
    for start in range(0, len(X), _BLOCK):
        n_rows = min(_BLOCK, len(X) - start)
        for row in range(n_rows):
            for column, value in enumerate(X[start + row]):
                columns[column, row] = 0 if abs(value) <= _ZERO else value
        nodes = np.empty(n_rows, np.int32)
        for tree in range(len(split_starts) - 1):
            first = split_starts[tree]
            nodes[:] = 0 if split_starts[tree + 1] > first else ~0
            for split in range(first, split_starts[tree + 1]):
                node = np.int32(split - first)
                feature = np.uint32(features[split])
                threshold = thresholds[split]
                left = children[split, 0]
                right = children[split, 1]
                if kinds[split] == NUMBER and gaps_go_left[split]:
                    for row in range(n_rows):
                        child = right if columns[feature, row] > threshold else left
                        nodes[row] = child if nodes[row] == node else nodes[row]
                elif kinds[split] == NUMBER:
                    for row in range(n_rows):
                        child = left if columns[feature, row] <= threshold else right
                        nodes[row] = child if nodes[row] == node else nodes[row]
                elif kinds[split] == NUMBER_OR_ZERO:
                    for row in range(n_rows):
                        value = columns[feature, row]
                        goes_left = value <= threshold if abs(value) > 0 else gaps_go_left[split]
                        if nodes[row] == node:
                            nodes[row] = left if goes_left else right
                else:
                    members = categories[category_starts[split] : category_starts[split + 1]]
                    for row in range(n_rows):
                        if nodes[row] == node:
                            nodes[row] = left if np.trunc(columns[feature, row]) in members else right
            for row in range(n_rows):
                margins[start + row] += leaves[np.uint64(first + tree + ~nodes[row])]
    return margins
