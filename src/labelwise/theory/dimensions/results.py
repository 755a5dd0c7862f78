"""A dimension, and the kinds of witness that show it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Shattered:
    """Points, and the table's rows that show them to be shattered."""

    points: tuple[int, ...] = ()
    rows: tuple[int, ...] = (0,)
    anchors: tuple[Any, ...] = ()
    """Per point: its two labels (VC, Natarajan), its pivot label (graph) or its level (fat). Nothing for DS."""


@dataclass(frozen=True)
class Tree:
    """A mistake tree. A leaf is the number of a row that gives every label on the path to it."""

    point: int
    branches: tuple[tuple[Hashable, "Tree | int"], ...]
    """Two labels for the point, each with what lies below it."""


@dataclass(frozen=True)
class Cover:
    """Rows such that at every point one of them agrees with `function`."""

    function: tuple[Hashable, ...]
    rows: tuple[int, ...] | None
    """None if at some point no row agrees."""
    sample: tuple[tuple[int, Hashable], ...] | None = None
    """For a learner: the examples from which it made `function`."""


@dataclass(frozen=True)
class Dimension:
    """The true value is proven to lie from `lower` to `upper`. They differ only if the budget ran out."""

    name: str
    lower: float
    upper: float
    witness: Any
    """A `Shattered` or a `Tree` that shows `lower`; or, for a properness number, a `Cover` that shows `upper`."""
    gamma: float | None = None
    """The margin of a fat-shattering dimension."""

    @property
    def value(self) -> float | None:
        """The dimension, or None if the budget ran out before it was settled."""
        return self.lower if self.lower == self.upper else None

    def __str__(self) -> str:
        return f"{self.lower}" if self.value is not None else f"{self.lower} to {self.upper}"
