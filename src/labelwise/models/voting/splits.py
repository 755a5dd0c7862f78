"""Which rows each voter gets. A split knows the number of rows and a seed, and never sees the data."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import ceil, log
from numbers import Real
from typing import Any

import numpy as np

from labelwise.errors import InputError, check_choice, require
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count
from labelwise.runtime.seeds import coins
from labelwise.runtime.stored import stored

SPLITS = ("bagging", "hanneke", "three")
Splitter = Callable[[int, np.random.Generator], Iterable[Sequence[int]]]


@stored("vote.split")
@dataclass(frozen=True)
class Split:
    """A list of row numbers for each voter. Each is made when asked for, as together they can outgrow the data."""

    kind: str
    """One of `SPLITS`, or "given" for lists that the user's function made."""
    n_rows: int
    seed: int
    numbers: Array
    """Which of the kind's lists are used."""
    rho: float = 1.0
    """For bagging: the size of each list, as a share of the rows."""
    shuffle: bool = False
    given: tuple[Array, ...] = ()
    named_coins: bool = False
    """False in model files of format version 1, which drew their lists from other random streams."""
    counted: Array | None = None
    """If some rows have a weight of 0, the numbers of the `n_rows` others. Only these are split."""

    def __post_init__(self) -> None:
        require(self.counted is None or self.counted.shape == (self.n_rows,), "a number for each row that is split")

    @classmethod
    def of(
        cls,
        split: str | Splitter,
        n: int,
        seed: int,
        *,
        most: int | None = None,
        rho: float = 1.0,
        delta: float = 0.05,
        shuffle: bool = False,
    ) -> "Split":
        """The split of `n` rows that the arguments of `MajorityVote` ask for. `most` is its `max_voters`."""
        if most is not None:
            check_count("max_voters", most)
        if not (isinstance(rho, Real) and isinstance(delta, Real) and 0.02 <= rho <= 1 and 0 < delta < 1):
            raise InputError(f"rho is {rho!r} and delta {delta!r}. Give rho from 0.02 to 1, and delta between 0 and 1.")
        rng = coins(seed, "split")
        if callable(split):
            kind = "given"
            given = tuple(_checked(rows, n) for rows in split(n, rng))
            count = len(given)
        else:
            check_choice("split", split, SPLITS)
            kind = split
            given = ()
            count = {"bagging": ceil(18 * log(2 * n / delta)), "hanneke": 3 ** _depth(n), "three": 3}[split]
        if count == 0 or (kind == "three" and n < 3):
            raise InputError(f"The split gives a voter no rows, or has no voters, with {n} sample(s). Give more rows.")
        numbers = np.arange(count) if most is None or most >= count else np.sort(rng.choice(count, most, replace=False))
        return cls(kind, n, seed, numbers, rho=rho, shuffle=shuffle, given=given, named_coins=True)

    def __len__(self) -> int:
        return len(self.numbers)

    def rows(self, voter: int) -> Array:
        """The numbers of the rows that train this voter."""
        places = self._places(voter)
        return places if self.counted is None else self.counted[places]

    def _places(self, voter: int) -> Array:
        """The positions of the voter's rows among those that are split."""
        n = self.n_rows
        number = int(self.numbers[voter])
        if self.kind == "bagging":
            rng = coins(self.seed, "bag", number) if self.named_coins else np.random.default_rng([self.seed, 1, number])
            return rng.integers(n, size=ceil(self.rho * n - 1e-9))
        order = np.arange(n)
        if self.shuffle:
            rng = coins(self.seed, "shuffle") if self.named_coins else np.random.default_rng([self.seed, 2])
            order = rng.permutation(n)
        if self.kind == "hanneke":
            return hanneke_subset(order, number)
        if self.kind == "given":
            return np.asarray(order[self.given[number]])
        third = n // 3
        return order[number * third : (number + 1) * third]


def hanneke_subset(rows: Array, number: int) -> Array:
    """One list of Hanneke's recursive split.

    Each level cuts the rows into quarters, keeps two of the last three, and splits the first again. The digits of
    `number` in base 3 say which quarter each level leaves out.
    """
    if len(rows) <= 3:
        return rows
    rest, *quarters = np.split(rows, len(rows) - len(rows) // 4 * np.array([3, 2, 1]))
    left_out, below = divmod(number, 3 ** _depth(len(rest)))
    return np.concatenate([hanneke_subset(rest, below), *quarters[:left_out], *quarters[left_out + 1 :]])


def _depth(n: int) -> int:
    """The number of levels in Hanneke's split of `n` rows."""
    return 0 if n <= 3 else 1 + _depth(n - 3 * (n // 4))


def _checked(given: Any, n: int) -> Array:
    rows = np.asarray(given)
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or len(rows) == 0 or rows.min() < 0 or rows.max() >= n:
        raise InputError(f"split(n, rng) must give lists of row numbers from 0 to {n - 1}, none of them empty.")
    return rows
