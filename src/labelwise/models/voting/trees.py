"""A short cut for the commonest voter. A tree's own `predict` spends most of its time shaping the answer."""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from labelwise.runtime.arrays import Array
from labelwise.scorers.wrapped import Constant


def plain_rows(estimator: Any, X: Any) -> Array | None:
    """`X` as a tree would convert it, if this is a plain tree and the rows need no further check."""
    if type(estimator) not in (DecisionTreeClassifier, ExtraTreeClassifier) or type(X) is not np.ndarray:
        return None
    if X.ndim != 2 or X.dtype.kind not in "biuf" or not np.abs(X).max(initial=0) < 1e38:
        return None
    return np.ascontiguousarray(X, np.float32)


def counts_no_rows(estimator: Any) -> bool:
    """Whether this is a plain tree with no setting that counts rows, so that a weight of 2 does what a repeat would."""
    if type(estimator) not in (DecisionTreeClassifier, ExtraTreeClassifier):
        return False
    return (estimator.min_samples_leaf, estimator.min_samples_split, estimator.class_weight) == (1, 2, None)


def node_choices(voter: Any, classes: Array) -> Array:
    """Each node's answer, as a position in `classes`."""
    tree = _tree_in(voter)
    positions = np.searchsorted(classes, tree.classes_)
    return np.asarray(positions[tree.tree_.value[:, 0].argmax(1)], np.int32)


def choices(voter: Any, by_node: Array, rows: Array) -> Array:
    """Each row's answer: the entry of `by_node` for the leaf that it reaches."""
    return np.asarray(by_node[_tree_in(voter).tree_.apply(rows)])


def _tree_in(voter: Any) -> Any:
    """A tree that saw only one class is wrapped, and has one node."""
    return voter.fitted if isinstance(voter, Constant) else voter
