"""Constants, and products of other classes, with no table."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod
from numbers import Integral
from typing import Any

import numpy as np

from labelwise.errors import InputError
from labelwise.losses.base import RowLoss
from labelwise.losses.label_sets import Hamming
from labelwise.losses.real import Lp
from labelwise.outputs.spellings import label_array, spelt_like
from labelwise.runtime.arrays import Array
from labelwise.tables.inputs import count_rows
from labelwise.theory.classes.base import Hypothesis, HypothesisClass, check_class
from labelwise.theory.classes.finite import FiniteClass


class Constants(FiniteClass):
    """One constant function per label, on any points. With two labels this is AHV's Example 4.2."""

    def __init__(self, labels: Iterable[Any] = (0, 1)) -> None:
        super().__init__(label_array(labels)[:, None])

    def points(self, X: Any) -> Array:
        return np.zeros((count_rows(X), 1), np.int64)

    def restrict(self, label: int | Sequence[int]) -> "Constants":
        return Constants(super().restrict(label).table[:, 0])

    def discretise(self, alpha: float) -> "Constants":
        return Constants(super().discretise(alpha).table[:, 0])


@dataclass(frozen=True)
class Stacked:
    parts: tuple[Hypothesis, ...]
    classes: tuple[HypothesisClass, ...]

    def __call__(self, X: Array) -> Array:
        return np.column_stack([part(own.points(X)) for part, own in zip(self.parts, self.classes, strict=True)])


class Product(HypothesisClass):
    """Label vectors whose k-th coordinate is any hypothesis of the k-th class."""

    def __init__(self, classes: Sequence[HypothesisClass]) -> None:
        self.classes = tuple(classes)
        for each in self.classes or [None]:
            check_class(each)
            if isinstance(each, Product) or (isinstance(each, FiniteClass) and each.table.ndim == 3):
                raise InputError("Each class in a Product gives one coordinate. For tables of vectors use product().")

    def labels_at(self, point: Array) -> Sequence[Any]:
        return list(itertools.product(*(each.labels_at(each.points(point[None])[0]) for each in self.classes)))

    def consistent(self, X: Array, y: Array, rng: np.random.Generator | None = None) -> Stacked | None:
        parts = [each.consistent(points, own, rng) for each, points, own in self._coordinates(X, y)]
        found = tuple(part for part in parts if part is not None)
        return Stacked(found, self.classes) if len(found) == len(parts) else None

    def least_loss(self, X: Array, y: Array, loss: RowLoss, rng: np.random.Generator | None = None) -> Hypothesis:
        if not isinstance(loss, Hamming | Lp):
            return super().least_loss(X, y, loss, rng)
        parts = tuple(each.least_loss(points, own, loss, rng) for each, points, own in self._coordinates(X, y))
        return Stacked(parts, self.classes)

    def n_labelings(self, distinct: Array) -> int | None:
        counts = [each.n_labelings(each.points(distinct)) for each in self.classes]
        return None if None in counts else prod(count or 1 for count in counts)

    def restrict(self, label: int | Sequence[int]) -> HypothesisClass:
        if not all(0 <= k < len(self.classes) for k in np.ravel(label)):
            raise InputError(f"label is {label!r}. Give a coordinate from 0 to {len(self.classes) - 1}.")
        return (
            self.classes[int(label)]
            if isinstance(label, Integral)
            else Product([self.classes[k] for k in np.ravel(label)])
        )

    def discretise(self, alpha: float) -> "Product":
        return Product([each.discretise(alpha) for each in self.classes])

    @property
    def _spelling(self) -> Array:
        return np.concatenate([each._spelling for each in self.classes])

    def _coordinates(self, X: Array, y: Array) -> list[tuple[HypothesisClass, Array, Array]]:
        if y.shape != (len(X), len(self.classes)):
            raise InputError(f"The labels have shape {y.shape}. Give {len(self.classes)} numbers for each point.")
        return [
            (each, each.points(X), spelt_like(own, each._spelling)) for each, own in zip(self.classes, y.T, strict=True)
        ]
