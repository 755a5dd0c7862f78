"""Turn any `random_state` into one integer, from which every use of randomness derives a stream of its own.

Users draw their data from `default_rng(0)` and leave our seed at 0. A learner on that same stream would draw the very
numbers that made the data, and every proof assumes that the two are independent.
"""

from numbers import Integral
from typing import TypeAlias
from zlib import crc32

import numpy as np

from labelwise.errors import InputError

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def as_seed(random_state: RandomState) -> int:
    """An integer as it is; otherwise one drawn from the generator, or from fresh entropy for None."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    if not isinstance(random_state, Integral) or not 0 <= random_state < 2**32:
        raise InputError(f"random_state is {random_state!r}. Give a whole number from 0 to 2**32 - 1, or None.")
    return int(random_state)


def coins(seed: int, purpose: str, *numbers: int) -> np.random.Generator:
    """A random generator for one named purpose, independent of all others. `numbers` tell apart its tasks."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(crc32(purpose.encode()), *numbers)))


def derived_seed(seed: int, purpose: str) -> int:
    """A seed for another library's generator, which would otherwise repeat the user's `RandomState(seed)`."""
    return int(coins(seed, purpose).integers(2**31 - 1))
