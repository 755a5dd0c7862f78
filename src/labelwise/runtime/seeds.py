"""Turn any `random_state` into one integer, from which every task derives its own stream."""

from numbers import Integral
from typing import TypeAlias

import numpy as np

from labelwise.errors import InputError

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def as_seed(random_state: RandomState) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    if not isinstance(random_state, Integral) or not 0 <= random_state < 2**32:
        raise InputError(f"random_state is {random_state!r}. Give a whole number from 0 to 2**32 - 1, or None.")
    return int(random_state)
