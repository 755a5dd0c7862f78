"""What a search for a dimension returns, with the kinds of witness that prove its answer.

A finite class of hypotheses is a table of labels, with a row for each hypothesis and a column for each point. A witness
names both by their numbers there, from 0.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from math import inf
from typing import Any

from labelwise.runtime.arrays import Array

_MOST_SHOWN = 10
_SHOWN_OF_INFINITE = 5


def shown_size(dimension: float) -> int:
    """The size of the witness that comes with a proven dimension. One of size d takes 2^d hypotheses."""
    return _SHOWN_OF_INFINITE if dimension == inf else int(min(dimension, _MOST_SHOWN))


@dataclass(frozen=True)
class Shattered:
    """Points on which the class is as free as a dimension asks, with the hypotheses that show it.

    For most dimensions each point has two sides, such as two labels. The points are shattered if, for every choice of a
    side at each, some hypothesis takes just those sides. For the DS (Daniely-Shalev-Shwartz) dimension, each of the
    hypotheses must have, for every point, another that differs from it there and at no other of the points.
    """

    points: tuple[int, ...] = ()
    """The table's columns that are shattered. Their number is the dimension shown."""
    rows: tuple[int, ...] = (0,)
    """The table's rows that shatter them. The default is for no points, which any single row shatters."""
    anchors: tuple[Any, ...] = ()
    """For each point, what sets its two sides. It is empty for the DS dimension.

    - VC and Natarajan dimension: a pair of labels, one for each side.
    - Graph dimension: one label, the pivot. The sides are that label, and any other.
    - Fat-shattering dimension: a level. The sides are the values at least the margin below it, and above it.
    """


@dataclass(frozen=True)
class Tree:
    """A mistake tree: a plan that makes any online learner err once at each level.

    Show the learner `point`, and follow the branch with a label that it did not predict. A leaf is the number of a row
    of the table that gives every label on the path to it, so the labels shown were those of a hypothesis.
    """

    point: int
    branches: tuple[tuple[Hashable, "Tree | int"], ...]
    """Two pairs, each of a label for the point and the tree or leaf that lies below it."""


@dataclass(frozen=True)
class Cover:
    """Hypotheses that can be pieced together into a function: at every point, one of them agrees with it.

    The fewest that can is the function's properness number, which is 1 just for a member of the class.
    """

    function: tuple[Hashable, ...]
    """The function, as its label for each point."""
    rows: tuple[int, ...] | None
    """The hypotheses, as rows of the table. None if at some point no hypothesis has the function's label."""
    sample: tuple[tuple[int, Hashable], ...] | None = None
    """If a learner made the function, the pairs of a point and a label that it was trained on."""
    sets: tuple[tuple[int, ...], ...] | None = None
    """For a `CantorClass` or a `HardClass` too large to list, each hypothesis's set. `rows` then numbers these."""


@dataclass(frozen=True)
class Unrealisable:
    """A sample that no hypothesis fits, though one does once any of its examples is left out."""

    points: tuple[Any, ...]
    """Each example's point: a column of the table, or for a class on real features a tuple of them."""
    labels: tuple[Hashable, ...]


@dataclass(frozen=True, eq=False)
class Excerpt:
    """The labels that some hypotheses of a class give some points."""

    points: Array
    table: Array
    """Hypotheses x points, with one more axis if the labels are vectors."""


@dataclass(frozen=True)
class Dimension:
    """A dimension or a properness number of a class, as far as the search could settle it.

    The true value is proven to lie from `lower` to `upper`. They differ only if the search's budget of steps ran out,
    or if no more is proven of a `Product`.
    """

    name: str
    """Which number it is, such as "vc" or "littlestone"."""
    lower: float
    upper: float
    witness: Any
    """A `Shattered`, a `Tree` or an `Unrealisable` that proves `lower`; or a `Cover` that proves `upper`."""
    gamma: float | None = None
    """The margin of a fat-shattering dimension."""
    proof: str | None = None
    """For a built-in class, why the side that the witness does not show holds. None if that rests on a search."""
    excerpt: Excerpt | None = field(default=None, compare=False, repr=False)
    """If it is not None, the witness's rows and points are positions in this part of the class."""

    @property
    def value(self) -> float | None:
        """The dimension, or None if the budget ran out before it was settled."""
        return self.lower if self.lower == self.upper else None

    def __str__(self) -> str:
        return f"{self.lower}" if self.value is not None else f"{self.lower} to {self.upper}"
