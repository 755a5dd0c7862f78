"""The Littlestone dimension: the depth of a class's deepest mistake tree, by a recursion on sets of its rows.

A finite class of hypotheses is a table of labels, with a row for each hypothesis and a column for each point. A mistake
tree has a point at each node, and two different labels for it on the node's two branches. For every path from the root
to a leaf, some row gives all its points those labels.
"""

from typing import NamedTuple

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.theory.classes.base import HypothesisClass
from labelwise.theory.classes.finite import FiniteClass, as_finite
from labelwise.theory.dimensions.budgets import BUDGET, countdown, largest_witness
from labelwise.theory.dimensions.proofs.lookup import by_proof
from labelwise.theory.dimensions.results import Dimension, Tree

_STEPS_PER_SET = 100
"""What one operation on a set of rows costs in Python."""


def littlestone_dimension(H: HypothesisClass, *, budget: float | None = BUDGET) -> Dimension:
    """The most mistakes that can be forced on any online learner by a stream that some hypothesis labels exactly.

    The witness is a complete tree of that depth. Each node has a point, and two labels that it may turn out to have,
    so that whatever a learner predicts may be wrong. `labelwise.online.StandardOptimal` makes no more mistakes.

    Parameters
    ----------
    H : HypothesisClass or array-like
        The class, or its labels as hypotheses x points. It must be built in, or else have finitely many points.
    budget : float or None
        The steps that the search may take, by default some tens of seconds' worth. None sets no limit.

    Returns
    -------
    Dimension
        Its `value` is the answer, and its `witness` can be checked by `verify`. If the budget ran out, `value` is
        None, and the answer is proven to lie from `lower` to `upper`. A built-in class's comes with a `proof`.

    Examples
    --------
    >>> from labelwise.theory import FiniteClass, littlestone_dimension
    >>> thresholds = FiniteClass([[0, 0, 0], [0, 0, 1], [0, 1, 1], [1, 1, 1]])
    >>> found = littlestone_dimension(thresholds)
    >>> found.value, found.witness.point
    (2, 1)
    """
    if (proven := by_proof(H, "littlestone", littlestone_dimension, budget)) is not None:
        return proven
    H = as_finite(H)
    spaces = VersionSpaces(H)

    def search(depth: int, steps_left: Array) -> Tree | int | None:
        return spaces.tree(spaces.everything, depth, steps_left)

    return largest_witness("littlestone", H, search, empty_witness=0, budget=budget)


class _Root(NamedTuple):
    """The top node of a mistake tree."""

    point: int
    codes: list[int]
    """The labels on its two branches, by their positions in the class's `labels`."""


class VersionSpaces:
    """Finds the mistake trees of sets of a class's rows, and remembers what it has found.

    The rows that fit all the labels seen so far are called a version space. Here such a set is an integer, with one bit
    for each distinct row. A label goes by its code, which is its position in the class's `labels`.
    """

    def __init__(self, H: FiniteClass) -> None:
        codes = H.codes[H.distinct_rows]
        self.H = H
        self.everything = (1 << len(codes)) - 1
        """The set of all the rows."""
        self.rows_with = [{int(code): _as_integer(column == code) for code in np.unique(column)} for column in codes.T]
        """By point and then by label code, the rows that give the point that label."""
        self._bounds: dict[int, tuple[int, int]] = {}
        """By set of rows, the least and the most that its dimension can be, from the searches so far."""

    def dimension(self, rows: int) -> int:
        """The depth of the deepest mistake tree of these rows; -1 for no rows."""
        if not rows:
            return -1
        unlimited = countdown()
        depth = 0
        while self._has_tree(rows, depth + 1, unlimited):
            depth += 1
        return depth

    def tree(self, rows: int, depth: int, steps_left: Array) -> Tree | int | None:
        """A mistake tree of this depth for the rows, or None if there is none or the steps run out.

        A tree of depth 0 is a leaf: the number of one of the rows in the table. `steps_left` is counted down in place.
        """
        if depth == 0:
            lowest_bit = rows & -rows
            return int(self.H.distinct_rows[lowest_bit.bit_length() - 1])
        root = self._root(rows, depth, steps_left)
        if root is None:
            return None
        point, codes = root
        branches = []
        for code in codes:
            # Finding the root has shown that this subtree exists, so writing it out is not charged.
            subtree = self.tree(rows & self.rows_with[point][code], depth - 1, countdown())
            assert subtree is not None
            branches.append((self.H.labels[code], subtree))
        return Tree(point, tuple(branches))

    def _has_tree(self, rows: int, depth: int, steps_left: Array) -> bool:
        """Whether the rows have a mistake tree of this depth. It is also False if the steps run out."""
        n_rows = rows.bit_count()
        if n_rows < 1 << depth:  # Each leaf needs a row of its own.
            return False
        if depth <= 1:  # Any two distinct rows differ somewhere.
            return True
        lower, upper = self._bounds.get(rows, (1, n_rows))
        if lower < depth <= upper:
            if self._root(rows, depth, steps_left) is not None:
                lower = depth
            elif steps_left[0] >= 0:
                upper = depth - 1
            self._bounds[rows] = lower, upper
        return depth <= lower

    def _root(self, rows: int, depth: int, steps_left: Array) -> _Root | None:
        """The root of a tree of this depth: a point with two labels that each leave the rows a tree one less deep.

        It is None if there is none, or if the steps run out.
        """
        rows_needed = 1 << (depth - 1)
        for point, rows_with_label in enumerate(self.rows_with):
            steps_left[0] -= _STEPS_PER_SET * len(rows_with_label)
            if steps_left[0] < 0:
                return None
            # The rarest labels come first, as they fail soonest.
            sizes = sorted(((rows & labelled).bit_count(), code) for code, labelled in rows_with_label.items())
            candidates = [code for size, code in sizes if size >= rows_needed]
            deep_enough: list[int] = []
            for n_tried, code in enumerate(candidates):
                n_untried = len(candidates) - n_tried
                if len(deep_enough) + n_untried < 2:
                    break
                if self._has_tree(rows & rows_with_label[code], depth - 1, steps_left):
                    deep_enough.append(code)
                    if len(deep_enough) == 2:
                        return _Root(point, sorted(deep_enough))
        return None


def _as_integer(is_member: Array) -> int:
    """The integer whose bit i is `is_member[i]`."""
    return int.from_bytes(np.packbits(is_member, bitorder="little").tobytes(), "little")
