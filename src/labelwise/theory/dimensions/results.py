"""A dimension, its witness, and the search for the largest one under a budget."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from labelwise.errors import InputError
from labelwise.runtime.arrays import Array

BUDGET = 20_000_000_000
"""Steps, each about one operation on a machine word: some tens of seconds."""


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
    """It shows `lower`; for a properness number, `upper`."""
    gamma: float | None = None

    @property
    def value(self) -> float | None:
        return self.lower if self.lower == self.upper else None

    def __str__(self) -> str:
        return f"{self.lower}" if self.value is not None else f"{self.lower} to {self.upper}"


def new_account(budget: float | None) -> Array:
    """The steps left, in a form that a kernel can count down."""
    if budget is not None and (not isinstance(budget, Real) or not budget >= 0):
        raise InputError(f"budget is {budget!r}. Give a number of steps, or None for no limit.")
    return np.array([2**62 if budget is None else int(min(budget, 2**62))], np.int64)


def largest(
    name: str, search: Callable[[int, Array], Any], empty: Any, ceiling: int, budget: float | None
) -> Dimension:
    """`search(d, account)` gives a witness of size d or None, and its None is a proof unless the account is overdrawn.

    Most of the budget raises the lower bound. If that stalls, the rest lowers the upper one, which is easy far from
    the truth.
    """
    account = new_account(budget)
    reserve = account // 5
    account -= reserve
    lower, upper, witness = 0, ceiling, empty
    while lower < upper and account[0] >= 0:
        if (found := search(lower + 1, account)) is not None:
            lower, witness = lower + 1, found
        elif account[0] >= 0:
            upper = lower
    while lower < upper and reserve[0] >= 0:
        if (found := search(upper, reserve)) is not None:
            lower, witness = upper, found
        elif reserve[0] >= 0:
            upper -= 1
    return Dimension(name, lower, upper, witness)
