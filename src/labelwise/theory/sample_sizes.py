"""The sample sizes that the theorems give: enough for excess risk `epsilon` with probability 1 - `delta`.

RST states each in terms of a learner's own sample complexity, a function `rows(epsilon, delta)`. `finite_class` and
`vc_class` give proven ones for ERM. As in the paper, Hamming and Lp losses are *sums* over the labels here: for an
excess of e in our mean over K labels, ask for K * e.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, comb, e, log, log2
from numbers import Real
from typing import TypeAlias

from labelwise.errors import InputError

__all__ = ["cover", "finite_class", "linf_cover", "per_label", "regression_restriction", "sauer", "vc_class"]

Complexity: TypeAlias = Callable[[float, float], int]


@dataclass(frozen=True)
class CoverSizes:
    n_cover: int
    """The first rows, on which the cover is built."""
    n_select: int
    """The further rows that pick from it."""
    alpha: float | None = None


def finite_class(size: int, *, realizable: bool = False) -> Complexity:
    """ERM over `size` hypotheses and a loss in [0, 1], by a union bound."""

    def rows(epsilon: float, delta: float) -> int:
        _check(epsilon, delta)
        return ceil(log(size / delta) / epsilon if realizable else 2 * log(2 * size / delta) / epsilon**2)

    return rows


def vc_class(dimension: int, *, realizable: bool = False) -> Complexity:
    """ERM over a binary class: the bound of Blumer and others (1989), or that of Vapnik and Chervonenkis."""

    def rows(epsilon: float, delta: float) -> int:
        _check(epsilon, delta)
        if realizable:
            return ceil(max(4 * log2(2 / delta), 8 * dimension * log2(13 / min(epsilon, 1))) / epsilon)
        # The least n with 4 (2 e n / d)^d exp(-n (epsilon / 2)^2 / 8) <= delta. The iteration rises to it.
        n, d = max(dimension, 1), max(dimension, 1)
        while (needed := ceil(32 * (dimension * log(2 * e * n / d) + log(4 / delta)) / epsilon**2)) > n:
            n = needed
        return n

    return rows


def sauer(n_points: int, dimension: int, n_values: int = 2) -> int:
    """The most labelings of `n_points` by a class of this VC dimension, or Natarajan dimension with more values."""
    return sum(comb(n_points, size) * comb(n_values, 2) ** size for size in range(dimension + 1))


def per_label(rows: Complexity, epsilon: float, delta: float, n_labels: int) -> int:
    """Algorithms 1 and 7, from the hardest label's agnostic learner. Algorithm 2 needs just its learner's rows."""
    return rows(epsilon / n_labels, delta / n_labels)


def cover(
    rows: Complexity, size: Callable[[int], int], epsilon: float, delta: float, *, c: float = 1, largest: float = 1
) -> CoverSizes:
    """Algorithm 3, from a realizable learner. `size(m)` bounds the labelings of m points; see `loss_constants`."""
    n_cover = rows(epsilon / (2 * c), delta / 2)
    return CoverSizes(n_cover, _selecting(size(n_cover), epsilon, delta, largest))


def regression_restriction(
    rows: Complexity, size: Callable[[int], int], epsilon: float, delta: float, n_labels: int, *, p: float = 1
) -> CoverSizes:
    """Algorithm 8, from an agnostic learner of all the targets."""
    n_cover = rows(epsilon / 4, delta / 2)
    return CoverSizes(n_cover, _selecting(size(n_cover), epsilon, delta), (epsilon / (4 * n_labels)) ** (1 / p))


def linf_cover(rows: Complexity, size: Callable[[int], int], epsilon: float, delta: float, n_labels: int) -> CoverSizes:
    """Algorithm 9, from the hardest target's agnostic learner of absolute loss."""
    n_cover = rows(epsilon / (8 * n_labels), delta / (2 * n_labels))
    return CoverSizes(n_cover, _selecting(size(n_cover), epsilon, delta), epsilon / (8 * n_labels))


def _selecting(size: int, epsilon: float, delta: float, largest: float = 1) -> int:
    return ceil(8 * largest**2 * (log(4 * size) - log(delta)) / epsilon**2)


def _check(epsilon: float, delta: float) -> None:
    if not (isinstance(epsilon, Real) and isinstance(delta, Real) and epsilon > 0 and 0 < delta < 1):
        raise InputError(f"epsilon is {epsilon!r} and delta {delta!r}. Give a positive epsilon, and delta in (0, 1).")
