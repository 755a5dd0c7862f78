"""The search for a dimension of a class, within a budget of steps.

Each dimension is the largest size of some witness: points and hypotheses with a certain property. Steps are counted,
and not seconds, so that an answer is the same on every machine. `steps_left` is always an array of one integer, which a
compiled kernel can count down in place. A search gives up once it is negative.
"""

from collections.abc import Callable
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from labelwise.errors import InputError
from labelwise.runtime.arrays import Array
from labelwise.theory.classes.finite import FiniteClass
from labelwise.theory.dimensions.results import Dimension

BUDGET = 20_000_000_000
"""Steps, each about one operation on a machine word: some tens of seconds."""
_UNLIMITED = 2**62
_RESERVE_DIVISOR = 5
"""One step in this many is kept for lowering the upper bound."""

Search: TypeAlias = Callable[[int, Array], Any]
"""`search(size, steps_left)` gives a witness of that size, or None. With steps left, None proves there is none."""
SizedSearch: TypeAlias = Callable[[int, Array], tuple[int, Any] | None]
"""The same, but the witness may be larger than was asked for, and comes after its size."""


def steps_in(budget: float | None) -> int:
    """A user's budget, checked, as a number of steps."""
    if budget is None:
        return _UNLIMITED
    if not isinstance(budget, Real) or not budget >= 0:
        raise InputError(f"budget is {budget!r}. Give a number of steps, or None for no limit.")
    return int(min(budget, _UNLIMITED))


def countdown(steps: int = _UNLIMITED) -> Array:
    """A new `steps_left` that starts at `steps`."""
    return np.array([steps], np.int64)


def largest_witness(
    name: str, hypotheses: FiniteClass, search: Search, *, empty_witness: Any, budget: float | None
) -> Dimension:
    """As `largest_size`, for a dimension whose witness of size d takes d points and 2^d distinct hypotheses.

    `empty_witness` is the witness of size 0.
    """

    def sized_search(size: int, steps_left: Array) -> tuple[int, Any] | None:
        found = search(size, steps_left)
        return None if found is None else (size, found)

    upper = min(hypotheses.n_points, len(hypotheses.distinct_rows).bit_length() - 1)
    return largest_size(name, sized_search, lower=0, upper=upper, witness=empty_witness, budget=budget)


def largest_size(
    name: str, search: SizedSearch, *, lower: int, upper: int, witness: Any, budget: float | None
) -> Dimension:
    """The dimension `name`: the largest size at which `search` finds a witness, or a range if the budget runs out.

    It is known to lie from `lower`, which `witness` shows, to `upper`. Most of the budget goes on ever larger
    witnesses, which raise the lower bound. If it runs out, the rest goes on ruling out sizes from the top down, which
    is quick for sizes far above the truth.
    """
    steps = steps_in(budget)
    reserve = steps // _RESERVE_DIVISOR

    steps_left = countdown(steps - reserve)
    while lower < upper and steps_left[0] >= 0:
        found = search(lower + 1, steps_left)
        if found is not None:
            lower, witness = found
        elif steps_left[0] >= 0:
            upper = lower

    steps_left = countdown(reserve)
    while lower < upper and steps_left[0] >= 0:
        found = search(upper, steps_left)
        if found is not None:
            lower, witness = found
        elif steps_left[0] >= 0:
            upper -= 1
    return Dimension(name, lower, upper, witness)
