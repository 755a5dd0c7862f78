"""The Littlestone dimension, by a memoised recursion on sets of rows."""

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.theory.classes.finite import FiniteClass, as_finite
from labelwise.theory.dimensions.results import BUDGET, Dimension, Tree, largest, new_account

_STEPS = 100
"""What one operation on a set of rows costs in Python, in steps."""


class VersionSpaces:
    """Sets of a class's distinct rows, each an integer with one bit per row."""

    def __init__(self, H: FiniteClass) -> None:
        self.H, codes = H, H.codes[H.distinct_rows]
        self.everything = (1 << len(codes)) - 1
        self.rows_with = [{int(code): _as_integer(own == code) for code in np.unique(own)} for own in codes.T]
        """Per point, the rows that give it each label."""
        self._bounds: dict[int, tuple[int, int]] = {}

    def dimension(self, rows: int) -> int:
        """-1 for no rows."""
        depth, account = 0 if rows else -1, new_account(None)
        while rows and self._reaches(rows, depth + 1, account):
            depth += 1
        return depth

    def tree(self, rows: int, depth: int, account: Array) -> Tree | int | None:
        if depth == 0:
            return int(self.H.distinct_rows[(rows & -rows).bit_length() - 1])
        if (found := self._split(rows, depth, account)) is None:
            return None
        point, codes = found
        below = [self.tree(rows & self.rows_with[point][code], depth - 1, new_account(None)) for code in codes]
        return Tree(point, tuple((self.H.labels[code], each or 0) for code, each in zip(codes, below, strict=True)))

    def _reaches(self, rows: int, depth: int, account: Array) -> bool:
        size = rows.bit_count()
        if depth <= 1 or size < 1 << depth:  # Any two distinct rows differ somewhere.
            return size >= 1 << depth
        lower, upper = self._bounds.get(rows, (1, size))
        if lower < depth <= upper:
            if self._split(rows, depth, account) is not None:
                lower = depth
            elif account[0] >= 0:
                upper = depth - 1
            self._bounds[rows] = lower, upper
        return depth <= lower

    def _split(self, rows: int, depth: int, account: Array) -> tuple[int, list[int]] | None:
        """A point with two labels, each of which leaves a tree of one less depth."""
        for point, by_label in enumerate(self.rows_with):
            account[0] -= _STEPS * len(by_label)
            if account[0] < 0:
                return None
            parts = sorted(((rows & own).bit_count(), code) for code, own in by_label.items())
            large, deep = [code for size, code in parts if size >= 1 << (depth - 1)], list[int]()
            for at, code in enumerate(large):
                if len(deep) + len(large) - at >= 2 and self._reaches(rows & by_label[code], depth - 1, account):
                    deep.append(code)
                    if len(deep) == 2:
                        return point, sorted(deep)
        return None


def littlestone_dimension(H: FiniteClass, *, budget: float | None = BUDGET) -> Dimension:
    """The depth of the deepest complete mistake tree: the most mistakes that can be forced on any online learner."""
    spaces = VersionSpaces(as_finite(H))
    ceiling = min(spaces.H.n_points, spaces.everything.bit_count().bit_length() - 1)
    return largest("littlestone", lambda d, account: spaces.tree(spaces.everything, d, account), 0, ceiling, budget)


def _as_integer(marks: Array) -> int:
    return int.from_bytes(np.packbits(marks, bitorder="little").tobytes(), "little")
