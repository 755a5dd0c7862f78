"""The class of constant functions, and the class that puts other classes side by side to give label vectors."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from labelwise.errors import InputError, check_type, wrong_type
from labelwise.losses.base import RowLoss
from labelwise.outputs.spellings import common_spelling, is_binary, label_array, label_keys, spelt_like
from labelwise.runtime.arrays import Array
from labelwise.tables.inputs import count_rows
from labelwise.theory.arguments import checked_coordinates, checked_labels
from labelwise.theory.classes.base import Hypothesis, HypothesisClass, check_class
from labelwise.theory.classes.finite import FiniteClass
from labelwise.theory.costs import is_mean_over_outputs


class Constants(FiniteClass):
    """The constant functions: one for each label, which it gives to every point. The points may be anything.

    Parameters
    ----------
    labels : iterable
        Hashable values, real numbers, or vectors of numbers.

    Examples
    --------
    >>> from labelwise.theory import ERM, Constants
    >>> ERM(Constants(["no", "yes"])).fit([[3], [5], [8]], ["yes", "no", "yes"]).predict([[5]]).tolist()
    ['yes']
    """

    def __init__(self, labels: Iterable[Any] = (0, 1)) -> None:
        super().__init__(checked_labels("labels", labels)[:, None])

    def points(self, X: Any) -> Array:
        # Every point becomes the number 0, as the table has a single column, which stands for them all.
        try:
            return np.zeros((count_rows(X), 1), np.int64)
        except (TypeError, IndexError):
            raise wrong_type("X", X, "a list of points") from None

    def restrict(self, label: int | Sequence[int]) -> "Constants":
        # The constants made of one coordinate of each label vector, or of several.
        return Constants(super().restrict(label).table[:, 0])

    def discretise(self, alpha: float) -> "Constants":
        # The constants with floor(value / alpha) in place of each value.
        return Constants(super().discretise(alpha).table[:, 0])


@dataclass(frozen=True)
class Stacked:
    """One hypothesis of a `Product`. `parts[k]` is a hypothesis of `classes[k]`, and gives coordinate k."""

    parts: tuple[Hypothesis, ...]
    classes: tuple[HypothesisClass, ...]

    def __call__(self, X: Array) -> Array:
        columns = [part(factor.points(X)) for part, factor in zip(self.parts, self.classes, strict=True)]
        return np.column_stack(_in_one_spelling(columns, self.classes, X))


class _Coordinate(NamedTuple):
    """One coordinate of a product: its class, with a sample's points and labels in the form that this class takes."""

    factor: HypothesisClass
    points: Array
    labels: Array


class Product(HypothesisClass):
    """The functions that give label vectors, with each coordinate from any hypothesis of its own class.

    Its hypotheses are never listed, so the classes may be infinite.

    Parameters
    ----------
    classes : sequence of HypothesisClass
        One class of single labels for each coordinate.

    Examples
    --------
    >>> from labelwise.theory import ERM, Intervals, Product, Thresholds
    >>> H = Product([Thresholds(), Intervals()])
    >>> ERM(H).fit([1, 2, 3], [[0, 0], [1, 1], [1, 0]]).predict([2, 4]).tolist()
    [[1, 1], [1, 0]]
    """

    def __init__(self, classes: Sequence[HypothesisClass]) -> None:
        check_type("classes", classes, Iterable, "a list of hypothesis classes, one for each coordinate")
        self.classes = tuple(classes)
        if not self.classes:
            raise InputError("classes is empty. Give a hypothesis class for each coordinate.")
        for coordinate, factor in enumerate(self.classes):
            check_class(factor, f"classes[{coordinate}]")
            is_table_of_vectors = isinstance(factor, FiniteClass) and factor.table.ndim == 3
            if is_table_of_vectors or isinstance(factor, Product):
                raise InputError("Each class in a Product gives one coordinate. For tables of vectors use product().")

    @cached_property
    def n_points(self) -> int:
        """If the points of every coordinate's class are numbered from 0, how many suit them all."""
        factors: list[Any] = [factor for factor in self.classes if not isinstance(factor, Constants)]
        return int(min((factor.n_points for factor in factors), default=1))

    def labels_at(self, point: Array) -> Sequence[Any]:
        # Every vector of labels that the coordinates' classes can give the point.
        choices = [factor.labels_at(factor.points(point[None])[0]) for factor in self.classes]
        respelt = _in_one_spelling([label_array(labels) for labels in choices], self.classes, point[None])
        return list(itertools.product(*map(label_keys, respelt)))

    def consistent(self, X: Array, y: Array, rng: np.random.Generator | None = None) -> Stacked | None:
        # A hypothesis that gives the points exactly these labels, or None if there is none.
        parts = [factor.consistent(points, labels, rng) for factor, points, labels in self._by_coordinate(X, y)]
        found = tuple(part for part in parts if part is not None)
        return Stacked(found, self.classes) if len(found) == len(parts) else None

    def least_loss(self, X: Array, y: Array, loss: RowLoss, rng: np.random.Generator | None = None) -> Hypothesis:
        # A hypothesis of least loss. Only if the loss is a mean over the coordinates can each be chosen alone.
        if not is_mean_over_outputs(loss):
            return super().least_loss(X, y, loss, rng)
        parts = [factor.least_loss(points, labels, loss, rng) for factor, points, labels in self._by_coordinate(X, y)]
        return Stacked(tuple(parts), self.classes)

    def n_labelings(self, distinct: Array) -> int | None:
        # In how many ways the class can label these points, or None if some coordinate's class cannot tell.
        counts = [factor.n_labelings(factor.points(distinct)) for factor in self.classes]
        known = [count for count in counts if count is not None]
        return prod(known) if len(known) == len(counts) else None

    def restrict(self, label: int | Sequence[int]) -> HypothesisClass:
        # The class of one coordinate, or the product of those of several.
        factors = [self.classes[coordinate] for coordinate in checked_coordinates(label, len(self.classes))]
        return factors[0] if isinstance(label, Integral) else Product(factors)

    def discretise(self, alpha: float) -> "Product":
        # The product with floor(value / alpha) in place of each value.
        return Product([factor.discretise(alpha) for factor in self.classes])

    def _spelling_at(self, X: Array) -> Array:
        return common_spelling(_spellings(self.classes, X))

    def _by_coordinate(self, X: Array, y: Array) -> list[_Coordinate]:
        """The sample as one problem for each coordinate."""
        if y.dtype == object and all(isinstance(label, tuple) and len(label) == len(self.classes) for label in y):
            raise InputError("A Product's labels are vectors of numbers. For other labels use FiniteClass.product.")
        if y.shape != (len(X), len(self.classes)):
            raise InputError(f"The labels have shape {y.shape}. Give {len(self.classes)} numbers for each point.")
        coordinates = []
        for factor, labels in zip(self.classes, y.T, strict=True):
            points = factor.points(X)
            coordinates.append(_Coordinate(factor, points, spelt_like(labels, factor._spelling_at(points))))
        return coordinates


def _spellings(classes: Sequence[HypothesisClass], X: Array) -> list[Array]:
    """For each class, some of its labels, which show whether it writes "off" as 0 or as -1."""
    return [factor._spelling_at(factor.points(X)) for factor in classes]


def _in_one_spelling(columns: list[Array], classes: Sequence[HypothesisClass], X: Array) -> list[Array]:
    """Each class's labels for `X`. If the classes are binary, but differ in how they write "off", one way is used."""
    spellings = _spellings(classes, X)
    if is_binary(np.concatenate([spelling.ravel() for spelling in spellings])):
        return columns
    common = common_spelling(spellings)
    return [spelt_like(labels, common) for labels in columns]
