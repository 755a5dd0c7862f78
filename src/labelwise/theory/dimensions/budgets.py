"""The search for the largest witness, within a budget of steps.

Steps are counted, and not seconds, so that an answer is the same on every machine. `steps_left` is always an array of
one integer, which a kernel can count down in place. A search gives up once it is negative.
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

Search: TypeAlias = Callable[[int, Array], Any]
"""`search(d, steps_left)` gives a witness of size d, or None. Its None proves that there is none, if steps are left."""


def steps_in(budget: float | None) -> int:
    """A user's budget, checked, as a number of steps."""
    if budget is None:
        return _UNLIMITED
    if not isinstance(budget, Real) or not budget >= 0:
        raise InputError(f"budget is {budget!r}. Give a number of steps, or None for no limit.")
    return int(min(budget, _UNLIMITED))


def countdown(steps: int = _UNLIMITED) -> Array:
    """A new `steps_left`."""
    return np.array([steps], np.int64)


def largest(name: str, H: FiniteClass, search: Search, *, empty_witness: Any, budget: float | None) -> Dimension:
    """The largest d for which `search` finds a witness in `H`, or the range that the budget narrows it to.

    Most of the budget raises the lower bound. If that stalls, the rest lowers the upper one, which is easy far from
    the truth.
    """
    lower = 0
    witness = empty_witness
    upper = min(H.n_points, len(H.distinct_rows).bit_length() - 1)  # A witness of size d takes 2^d distinct rows.
    steps = steps_in(budget)
    reserve = steps // 5

    steps_left = countdown(steps - reserve)
    while lower < upper and steps_left[0] >= 0:
        found = search(lower + 1, steps_left)
        if found is not None:
            lower += 1
            witness = found
        elif steps_left[0] >= 0:
            upper = lower

    steps_left = countdown(reserve)
    while lower < upper and steps_left[0] >= 0:
        found = search(upper, steps_left)
        if found is not None:
            lower = upper
            witness = found
        elif steps_left[0] >= 0:
            upper -= 1
    return Dimension(name, lower, upper, witness)
