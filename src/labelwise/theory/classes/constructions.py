"""Two classes that are easy to learn, but on which ERM, and votes of several ERMs, do badly.

ERM (empirical risk minimisation) picks a hypothesis that fits the training rows. In both classes there is one
hypothesis for each of certain sets of points. It gives some points the label "*", and others a label that names its
set. So a single row with such a name reveals the hypothesis, while rows with "*" leave ERM to guess.

The graph dimension governs the rows that the worst ERM needs, and the DS (Daniely-Shalev-Shwartz) dimension those that
the best learner needs. The classes are from Asilis, Høgsgaard and Velegkas, Understanding Aggregations of Proper
Learners in Multiclass Classification.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations
from math import comb
from numbers import Integral
from typing import Any

import numpy as np

from labelwise.errors import InputError, wrong_type
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.theory.arguments import check_limit
from labelwise.theory.classes.base import MOST_LABELINGS, HypothesisClass, Labelings, point_numbers
from labelwise.theory.classes.finite import FiniteClass
from labelwise.theory.distributions import Distribution

STAR = "*"
"""The label that many hypotheses share, and so the one that says little about which is true."""
ELSEWHERE = "$"
"""A hypothesis's label for the points outside its block, the range of points that its set is chosen from."""
_SHARED_LABELS = np.array([ELSEWHERE, STAR], object)


def set_label(points: Iterable[int]) -> str:
    """The label that names a set, such as "{1 4 5}"."""
    return "{" + " ".join(map(str, sorted(points))) + "}"


def _is_in(points: Array, block: range) -> Array:
    return np.asarray((points >= block.start) & (points < block.stop))


@dataclass(frozen=True)
class SetHypothesis:
    """The hypothesis that gives `inside` to the members, `outside` to the rest of `block`, and "$" beyond it."""

    members: tuple[int, ...]
    inside: str
    outside: str
    block: range

    def __call__(self, X: Array) -> Array:
        points = X[:, 0]
        labels: Array = np.array([ELSEWHERE, self.outside], object)[_is_in(points, self.block).astype(int)]
        labels[np.isin(points, self.members)] = self.inside
        return labels


class SetClass(HypothesisClass):
    """A class on the points 0 to `n_points` - 1, with a hypothesis for each of certain sets of them."""

    n_points: int

    def hypothesis(self, members: Iterable[int]) -> SetHypothesis | None:
        """The hypothesis of a set of points, or None if the class has none for it.

        Parameters
        ----------
        members : iterable of int
            The set's points.
        """
        try:
            points = tuple(sorted(set(members)))
            return self._hypothesis_of(points)
        except TypeError:
            raise wrong_type("members", members, "a list of the numbers of points") from None

    def named(self, y: Array) -> SetHypothesis | None:
        """The hypothesis of the set that the first label other than "*" and "$" names, or None.

        Parameters
        ----------
        y : ndarray of shape (n_rows,)
            The labels, as `own_labels` returns them.
        """
        labels = np.asarray(y, object)
        names = labels[(labels != STAR) & (labels != ELSEWHERE)]
        if len(names) == 0:
            return None
        members = str(names[0]).strip("{}").split()
        return self.hypothesis(map(int, members)) if all(member.isdecimal() for member in members) else None

    def consistent(self, X: Array, y: Array, rng: np.random.Generator | None = None) -> SetHypothesis | None:
        # A hypothesis that gives the points exactly these labels, or None if there is none.
        hypothesis = self.named(y) or self.hypothesis(self._guessed_set(X, y, rng))
        if hypothesis is None or (hypothesis(X) != y).any():
            return None
        return hypothesis

    def labelings(self, X: Any, most: int = MOST_LABELINGS) -> Labelings:
        # Every way in which the class can label the points; more than `most` are refused.
        # Each set has a label of its own, so a search could skip nothing, and every hypothesis is listed.
        check_limit("most", most)
        limit = max(most, MOST_LABELINGS)
        if self._has_more_hypotheses_than(limit):
            raise InputError(
                f"The class has over {limit:,} hypotheses, which are too many to list. "
                "Use a smaller class; or, for a cover, raise max_cover."
            )
        points = self.points(X)
        table = FiniteClass([hypothesis(points) for hypothesis in self._all_hypotheses()])
        return table.labelings(np.arange(len(points)), most)

    def labels_at(self, point: Array) -> Sequence[str]:
        # Every label that some hypothesis gives the point.
        return list(self.labelings(point).table[:, 0])

    def points(self, X: Any) -> Array:
        # The points' numbers, checked, as one column.
        return point_numbers(X, self.n_points)

    def _has_more_hypotheses_than(self, limit: float) -> bool:
        """It stops counting there, as the full count may have millions of digits."""
        counts = accumulate(comb(len(block), size) for size, block in self._sizes_and_blocks())
        return any(count > limit for count in counts)

    def _spelling_at(self, X: Array) -> Array:
        return np.array([STAR], object)

    def _all_hypotheses(self) -> Iterator[SetHypothesis]:
        """Every hypothesis of the class, one by one."""
        for size, block in self._sizes_and_blocks():
            for members in combinations(block, size):
                hypothesis = self._hypothesis_of(members)
                assert hypothesis is not None
                yield hypothesis

    @abstractmethod
    def _hypothesis_of(self, members: tuple[int, ...]) -> SetHypothesis | None:
        """The hypothesis of these sorted, distinct points, if they have one."""

    @abstractmethod
    def _guessed_set(self, X: Array, y: Array, rng: np.random.Generator | None) -> list[int]:
        """The set whose hypothesis to try on a sample in which no label names one."""

    @abstractmethod
    def _sizes_and_blocks(self) -> list[tuple[int, range]]:
        """The sets that have a hypothesis, as pairs of a size and a block: every set of that size within that block."""


class CantorClass(SetClass):
    """An easy class on which one ERM, and any vote of ERMs, can be made to need many rows.

    For each set A of at most `d` points there is a hypothesis. It gives the points of A a label that names A, such as
    "{1 4}", and gives all others "*". The class has DS dimension 1, and so is easy to learn, but graph dimension `d`.

    Its ERM is the worst there is: having seen only "*", it takes A to be the `d` smallest points that it has not seen.
    This is Theorem 3.10 of Asilis, Høgsgaard and Velegkas, Understanding Aggregations of Proper Learners in Multiclass
    Classification.

    Parameters
    ----------
    n_points : int
        The points are 0 to `n_points` - 1. No table is built, so there may be millions.
    d : int
        The size of the largest sets.

    Examples
    --------
    >>> from labelwise.theory import ERM, CantorClass
    >>> ERM(CantorClass(5, d=2)).fit([0, 2], ["*", "*"]).predict([0, 1, 2, 3, 4]).tolist()
    ['*', '{1 3}', '*', '{1 3}', '*']
    """

    def __init__(self, n_points: int, d: int) -> None:
        check_count("n_points", n_points)
        check_count("d", d)
        self.n_points = n_points
        self.d = d

    def hard_distribution(self, random_state: RandomState = None) -> Distribution:
        """The distribution on which ERM does badly: uniform on all points, with every label "*".

        Parameters
        ----------
        random_state : int, numpy.random.Generator or None
            It is not used, as nothing is drawn. It lets this class stand in for a `HardClass`.
        """
        return Distribution(np.arange(self.n_points), [STAR] * self.n_points)

    def shared_labelings(self, distinct: Array) -> Array:
        # The labelings with no label that names a set: only that of the empty set.
        return np.full((1, len(distinct)), STAR, object)

    def _has_neighbouring_labelings(self, distinct: Array) -> bool:
        """The empty set's labeling differs at one point from that of any single point."""
        return len(distinct) > 0

    def _hypothesis_of(self, members: tuple[int, ...]) -> SetHypothesis | None:
        """The hypothesis that names the set on its members, and is "*" elsewhere; None for over `d` points."""
        if not all(0 <= point < self.n_points for point in members) or len(members) > self.d:
            return None
        return SetHypothesis(members, inside=set_label(members), outside=STAR, block=range(self.n_points))

    def _guessed_set(self, X: Array, y: Array, rng: np.random.Generator | None) -> list[int]:
        """The `d` smallest points that are not in the sample."""
        is_unseen = np.ones(min(self.n_points, len(X) + self.d), bool)  # At most len(X) of these were seen.
        seen = X[:, 0]
        is_unseen[seen[seen < len(is_unseen)]] = False
        return [int(point) for point in np.flatnonzero(is_unseen)[: self.d]]

    def _sizes_and_blocks(self) -> list[tuple[int, range]]:
        """Every size up to `d`, each with all the points as its block."""
        return [(size, range(self.n_points)) for size in range(min(self.d, self.n_points) + 1)]


class HardClass(SetClass):
    """An easy class that no vote of few ERMs can learn, though `ImproperRule` does.

    For each size s there is a block of s * s points, and for each set A of s points in a block there is a hypothesis.
    It gives "*" to the points of A, a label that names A to the rest of the block, and "$" to the other blocks. The
    class has DS dimension 1, and its graph dimension is the largest s.

    Its ERM completes the points that it has seen with "*" to a set drawn uniformly at random. This is Theorem 4.4 of
    Asilis, Høgsgaard and Velegkas, Understanding Aggregations of Proper Learners in Multiclass Classification.

    Parameters
    ----------
    *sizes : int
        Each block's s. A block defeats votes of far fewer than s hypotheses.

    Examples
    --------
    >>> from labelwise.theory import ERM, HardClass
    >>> H = HardClass(30)
    >>> hard = H.hard_distribution(random_state=0)
    >>> X, y = hard.sample(10, random_state=0)
    >>> hard.risk(ERM(H, random_state=0).fit(X, y).predict) > 0.5
    True
    """

    def __init__(self, *sizes: int) -> None:
        if not sizes:
            raise InputError("There are no sizes. Give one for each block, as in HardClass(4, 16).")
        self.blocks: list[tuple[int, range]] = []
        """For each block, the size of its sets and the range of its points."""
        self.n_points = 0
        for size in sizes:
            check_count("size", size)
            block = range(self.n_points, self.n_points + int(size) ** 2)
            self.blocks.append((size, block))
            self.n_points = block.stop

    def hard_distribution(self, random_state: RandomState = None, *, block: int = -1) -> Distribution:
        """The distribution on which votes do badly: uniform on a random set of a block, with every label "*".

        Parameters
        ----------
        random_state : int, numpy.random.Generator or None
            It draws the set.
        block : int
            The block's position among the sizes. By default the last.
        """
        n_blocks = len(self.blocks)
        if not isinstance(block, Integral) or not -n_blocks <= block < n_blocks:
            raise InputError(f"block is {block!r}. Give the position of one of the sizes, from 0 to {n_blocks - 1}.")
        size, points = self.blocks[block]
        offsets = np.random.default_rng(as_seed(random_state)).choice(len(points), size, replace=False)
        return Distribution(points.start + np.sort(offsets), [STAR] * size)

    def shared_labelings(self, distinct: Array) -> Array:
        # The labelings with no label that names a set. The set must then hold all the points of its block.
        points = distinct[:, 0]
        labelings = []
        has_empty_block = False
        for size, block in self.blocks:
            is_inside = _is_in(points, block)
            if not is_inside.any():
                has_empty_block = True
            elif is_inside.sum() <= size:
                labelings.append(_SHARED_LABELS[is_inside.astype(int)])
        if has_empty_block:
            labelings.append(np.full(len(points), ELSEWHERE, object))
        return np.array(labelings, object).reshape(len(labelings), len(points))

    def _has_neighbouring_labelings(self, distinct: Array) -> bool:
        """Two labelings differ at one point alone if both give shared labels to all the others.

        Within a block that takes two sets around all its other points. Across blocks, the point must be the only one of
        its block, and some block must have none.
        """
        counts = [int(_is_in(distinct[:, 0], block).sum()) for _, block in self.blocks]
        is_within = any(size > 1 and 1 <= count <= size for (size, _), count in zip(self.blocks, counts, strict=True))
        return is_within or {0, 1} <= set(counts)

    def _hypothesis_of(self, members: tuple[int, ...]) -> SetHypothesis | None:
        """The hypothesis that is "*" on these sorted points. None unless they lie in one block, and are of its size."""
        for size, block in self.blocks:
            if len(members) == size and members[0] in block and members[-1] in block:
                return SetHypothesis(members, inside=STAR, outside=set_label(members), block=block)
        return None

    def _guessed_set(self, X: Array, y: Array, rng: np.random.Generator | None) -> list[int]:
        """The points seen with "*", filled up to a whole set in the first block that suits the sample; else empty."""
        starred = set(X[y == STAR, 0].tolist())
        others = X[y != STAR, 0].tolist()
        for size, block in self.blocks:
            if all(point in block for point in starred) and not any(point in block for point in others):
                offsets = range(size) if rng is None else rng.choice(len(block), size, replace=False).tolist()
                fillers = [block[offset] for offset in offsets if block[offset] not in starred]
                n_missing = max(size - len(starred), 0)
                return [*starred, *fillers[:n_missing]]
        return []

    def _sizes_and_blocks(self) -> list[tuple[int, range]]:
        return self.blocks
