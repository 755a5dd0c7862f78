"""AHV's two constructions. In both, a hypothesis belongs to a set of points A, and one of its labels names A."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb
from numbers import Integral
from typing import Any

import numpy as np

from labelwise.errors import InputError
from labelwise.runtime.arrays import Array
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.theory.classes.base import MOST_LABELINGS, HypothesisClass, Labelings, point_numbers, refuse_over
from labelwise.theory.classes.finite import FiniteClass
from labelwise.theory.distributions import Distribution

STAR, ELSEWHERE = "*", "$"


def set_label(points: Iterable[int]) -> str:
    return "{" + " ".join(map(str, sorted(points))) + "}"


@dataclass(frozen=True)
class SetHypothesis:
    members: tuple[int, ...]
    inside: str
    outside: str
    block: range

    def __call__(self, X: Array) -> Array:
        labels = np.full(len(X), ELSEWHERE, object)
        labels[(X[:, 0] >= self.block.start) & (X[:, 0] < self.block.stop)] = self.outside
        labels[np.isin(X[:, 0], self.members)] = self.inside
        return labels


class SetClass(HypothesisClass):
    n_points: int

    @abstractmethod
    def hypothesis(self, members: Iterable[int]) -> SetHypothesis | None:
        """The hypothesis of this set, if it has one."""

    @abstractmethod
    def _unnamed(self, X: Array, y: Array, rng: np.random.Generator | None) -> Iterable[int]:
        """The set to choose when no label names one."""

    @abstractmethod
    def _sets(self) -> list[tuple[range, int]]:
        """The hypotheses' sets are all those of one of these sizes, within its range of points."""

    def labelings(self, X: Any, most: int = MOST_LABELINGS) -> Labelings:
        """Each set has its own label, so there is nothing to prune: every hypothesis is listed."""
        refuse_over(sum(comb(len(block), size) for block, size in self._sets()), max(most, MOST_LABELINGS), "up to ")
        points = self.points(X)
        members = (self.hypothesis(own) for block, size in self._sets() for own in combinations(block, size))
        table = FiniteClass([each(points) for each in members if each is not None])
        return table.labelings(np.arange(len(points)), most)

    def labels_at(self, point: Array) -> Sequence[str]:
        return list(self.labelings(point).table[:, 0])

    def points(self, X: Any) -> Array:
        return point_numbers(X, self.n_points)

    def named(self, y: Array) -> SetHypothesis | None:
        """The hypothesis that one of these labels names."""
        name = next((label for label in y if label not in (STAR, ELSEWHERE)), None)
        members = str(name).strip("{}").split()
        return self.hypothesis(map(int, members)) if all(each.isdecimal() for each in members) else None

    def consistent(self, X: Array, y: Array, rng: np.random.Generator | None = None) -> SetHypothesis | None:
        found = self.named(y) or self.hypothesis(self._unnamed(X, y, rng))
        return found if found is not None and (found(X) == y).all() else None


class CantorClass(SetClass):
    """For each set A of at most `d` points, the label of A inside it and "*" outside. Graph dimension d, DS 1.

    Its ERM is the bad one of AHV's Theorem 3.10: having seen only "*", it takes the d smallest unseen points.
    """

    def __init__(self, n_points: int, d: int) -> None:
        _check_sizes(n_points=n_points, d=d)
        self.n_points, self.d = n_points, d

    def hypothesis(self, members: Iterable[int]) -> SetHypothesis | None:
        own = tuple(sorted(set(members)))
        sound = len(own) <= self.d and all(0 <= point < self.n_points for point in own)
        return SetHypothesis(own, set_label(own), STAR, range(self.n_points)) if sound else None

    def _sets(self) -> list[tuple[range, int]]:
        return [(range(self.n_points), size) for size in range(self.d + 1)]

    def hard_distribution(self) -> Distribution:
        """Uniform, with every label "*"."""
        return Distribution(np.arange(self.n_points), [STAR] * self.n_points)

    def _unnamed(self, X: Array, y: Array, rng: np.random.Generator | None) -> list[int]:
        unseen = np.setdiff1d(np.arange(min(self.n_points, len(X) + self.d)), X[:, 0])
        return [int(point) for point in unseen[: self.d]]


class HardClass(SetClass):
    """AHV's Theorem 4.4: one block of s * s points for each size s. Graph dimension max(s), DS 1.

    For each set A of s points in a block, the label is "*" inside A, the label of A in the rest of the block, and
    "$" in the other blocks. Its ERM completes the points seen with "*" to a set drawn uniformly at random.
    """

    def __init__(self, *sizes: int) -> None:
        for size in sizes or [0]:
            _check_sizes(size=size)
        ends = np.cumsum(np.square(sizes)).tolist()
        self.blocks = [(size, range(end - size * size, end)) for size, end in zip(sizes, ends, strict=True)]
        self.n_points = ends[-1]

    def hypothesis(self, members: Iterable[int]) -> SetHypothesis | None:
        own = tuple(sorted(set(members)))
        blocks = [block for size, block in self.blocks if len(own) == size and own[0] in block and own[-1] in block]
        return SetHypothesis(own, STAR, set_label(own), blocks[0]) if blocks else None

    def _sets(self) -> list[tuple[range, int]]:
        return [(block, size) for size, block in self.blocks]

    def hard_distribution(self, random_state: RandomState = None, *, block: int = -1) -> Distribution:
        """Uniform on a random set of the block, with every label "*"."""
        size, points = self.blocks[block]
        drawn = np.random.default_rng(as_seed(random_state)).choice(len(points), size, replace=False)
        return Distribution(points.start + np.sort(drawn), [STAR] * size)

    def _unnamed(self, X: Array, y: Array, rng: np.random.Generator | None) -> list[int]:
        seen, others = set(X[y == STAR, 0].tolist()), X[y != STAR, 0].tolist()
        for size, block in self.blocks:
            if all(point in block for point in seen) and not any(point in block for point in others):
                drawn = range(size) if rng is None else rng.choice(len(block), size, replace=False).tolist()
                fresh = [block[at] for at in drawn if block[at] not in seen]
                return [*seen, *fresh[: max(size - len(seen), 0)]]
        return []


def _check_sizes(**sizes: int) -> None:
    for name, size in sizes.items():
        if not isinstance(size, Integral) or size < 1:
            raise InputError(f"{name} is {size!r}. Give a whole number, 1 or more.")
