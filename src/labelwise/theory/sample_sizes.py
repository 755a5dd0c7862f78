"""How many training rows the theorems ask for.

A predictor's risk is its expected loss, and its excess risk is how far that lies above the risk of the best hypothesis
in a class. Each function gives enough rows for an excess risk of at most `epsilon`, with probability 1 - `delta`.

Raman, Subedi and Tewari (A Characterization of Multilabel Learnability) build one learner from another, and state its
rows in terms of the other's sample complexity: a function `rows(epsilon, delta)` that says how many that learner needs.
`finite_class` and `vc_class` give proven ones for ERM (empirical risk minimisation), which picks the hypothesis with
the least loss on the training rows.

As in the paper, Hamming and Lp losses are *sums* over the labels here, though elsewhere in labelwise they are means.
For an excess of e in the mean over K labels, ask for K * e.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, comb, e, log, log2
from typing import TypeAlias

from labelwise.errors import check_type
from labelwise.runtime.checks import check_at_least, check_count, check_flag, check_positive

__all__ = ["cover", "finite_class", "linf_cover", "per_label", "regression_restriction", "sauer", "vc_class"]

Complexity: TypeAlias = Callable[[float, float], int]
"""`rows(epsilon, delta)`: the rows that a learner needs."""


@dataclass(frozen=True)
class CoverSizes:
    """The rows for a learner that fits a set of candidates, its cover, and then selects one of them."""

    n_cover: int
    """The first rows, on which the cover is built."""
    n_select: int
    """The further rows that pick from it."""
    alpha: float | None = None
    """For real values, the width of the cells that they are rounded down to."""


def finite_class(size: int, *, realizable: bool = False) -> Complexity:
    """The rows that ERM needs over finitely many hypotheses, under a loss from 0 to 1, by a union bound.

    Parameters
    ----------
    size : int
        The number of hypotheses.
    realizable : bool
        Whether some hypothesis makes no error at all. Far fewer rows are then enough.

    Returns
    -------
    callable
        `rows(epsilon, delta)`, the rows that bring the risk within `epsilon` of the best with probability 1 - `delta`.

    Examples
    --------
    >>> from labelwise.theory import sample_sizes
    >>> rows = sample_sizes.finite_class(100)
    >>> rows(0.1, 0.05)
    1659
    """
    check_at_least("size", size, 1)
    check_flag("realizable", realizable)

    def rows(epsilon: float, delta: float) -> int:
        _check_goal(epsilon, delta)
        if realizable:
            return ceil(log(size / delta) / epsilon)
        return ceil(2 * log(2 * size / delta) / epsilon**2)

    return rows


def vc_class(dimension: int, *, realizable: bool = False) -> Complexity:
    """The rows that ERM needs over a binary class, by the bound of Vapnik and Chervonenkis.

    Parameters
    ----------
    dimension : int
        The class's VC dimension: the most points that it can label in every possible way.
    realizable : bool
        Whether some hypothesis makes no error at all. The bound is then that of Blumer and others (1989).

    Returns
    -------
    callable
        `rows(epsilon, delta)`, the rows that bring the error within `epsilon` of the best with probability 1 - `delta`.

    Examples
    --------
    >>> from labelwise.theory import sample_sizes
    >>> rows = sample_sizes.vc_class(2, realizable=True)
    >>> rows(0.1, 0.05)
    1124
    """
    check_at_least("dimension", dimension, 0)
    check_flag("realizable", realizable)

    def rows(epsilon: float, delta: float) -> int:
        _check_goal(epsilon, delta)
        if realizable:
            return ceil(max(4 * log2(2 / delta), 8 * dimension * log2(13 / min(epsilon, 1))) / epsilon)
        return _agnostic_vc_rows(dimension, epsilon, delta)

    return rows


def sauer(n_points: int, dimension: int, n_values: int = 2) -> int:
    """The most ways in which a class of this dimension can label some points, by Sauer's lemma.

    Parameters
    ----------
    n_points : int
        The number of points.
    dimension : int
        The class's VC dimension, or its `natarajan_dimension` if it has more than two labels.
    n_values : int
        The number of distinct labels.

    Examples
    --------
    >>> from labelwise.theory import sample_sizes
    >>> sample_sizes.sauer(10, dimension=2)
    56
    """
    check_count("n_points", n_points, least=0)
    check_count("dimension", dimension, least=0)
    check_count("n_values", n_values)
    return sum(comb(n_points, size) * comb(n_values, 2) ** size for size in range(dimension + 1))


def per_label(rows: Complexity, epsilon: float, delta: float, n_labels: int) -> int:
    """The rows that `PerLabel`, with a learner for each label, needs under Hamming or Lp loss.

    These are Algorithms 1 and 7 of Raman, Subedi and Tewari. The reverse needs no formula: `Restriction`, which learns
    one label with a learner of all, takes just the rows that this learner does.

    Parameters
    ----------
    rows : callable
        `rows(epsilon, delta)` for the learner of the hardest label, with noise allowed.
    epsilon : float
        The excess risk allowed, in the *sum* of the labels' losses.
    delta : float
        The chance allowed that the excess is larger.
    n_labels : int
        The number of labels or targets.

    Examples
    --------
    >>> from labelwise.theory import sample_sizes
    >>> sample_sizes.per_label(sample_sizes.finite_class(100), epsilon=0.3, delta=0.05, n_labels=3)
    1879
    """
    _check_learner(rows)
    _check_goal(epsilon, delta)
    _check_whole("n_labels", n_labels)
    return rows(epsilon / n_labels, delta / n_labels)


def cover(
    rows: Complexity, size: Callable[[int], int], epsilon: float, delta: float, *, c: float = 1, largest: float = 1
) -> CoverSizes:
    """The rows that `CoverAndSelect` needs for labels (Algorithm 3 of Raman, Subedi and Tewari).

    Parameters
    ----------
    rows : callable
        `rows(epsilon, delta)` for the learner, on data with no noise.
    size : callable
        `size(m)` is at least the number of ways in which the class can label m points; see `sauer`.
    epsilon : float
        The excess risk allowed.
    delta : float
        The chance allowed that the excess is larger.
    c : float
        The factor by which the loss breaks the triangle inequality, as `loss_constants` gives it.
    largest : float
        The loss's largest value.

    Returns
    -------
    CoverSizes
        `n_cover` rows build the candidates, and `n_select` more pick among them.

    Examples
    --------
    >>> from labelwise.theory import sample_sizes
    >>> rows = sample_sizes.finite_class(100, realizable=True)
    >>> sample_sizes.cover(rows, lambda m: 100, epsilon=0.1, delta=0.05)
    CoverSizes(n_cover=166, n_select=7190, alpha=None)
    """
    _check_learner(rows)
    _check_goal(epsilon, delta)
    check_positive("c", c)
    check_positive("largest", largest)
    n_cover = rows(epsilon / (2 * c), delta / 2)
    n_select = _selecting_rows(_cover_size(size, n_cover), epsilon, delta, largest_loss=largest)
    return CoverSizes(n_cover, n_select)


def regression_restriction(
    rows: Complexity, size: Callable[[int], int], epsilon: float, delta: float, n_labels: int, *, p: float = 1
) -> CoverSizes:
    """The rows and the `alpha` that `RegressionRestriction` needs (Algorithm 8 of Raman, Subedi and Tewari).

    Parameters
    ----------
    rows : callable
        `rows(epsilon, delta)` for the learner of all the targets, with noise allowed.
    size : callable
        `size(m)` is at least the number of ways in which the class can fill the other targets of m points, once they
        are rounded.
    epsilon : float
        The excess risk allowed.
    delta : float
        The chance allowed that the excess is larger.
    n_labels : int
        The number of targets, each from 0 to 1.
    p : float
        The power of the error in the loss.

    Returns
    -------
    CoverSizes
        `n_cover` rows build the candidates, `n_select` more pick among them, and `alpha` is the width to round to.

    Examples
    --------
    >>> from labelwise.theory import sample_sizes
    >>> rows = sample_sizes.finite_class(100)
    >>> sample_sizes.regression_restriction(rows, lambda m: 100, epsilon=0.2, delta=0.05, n_labels=2)
    CoverSizes(n_cover=7190, n_select=1798, alpha=0.025)
    """
    _check_learner(rows)
    _check_goal(epsilon, delta)
    _check_whole("n_labels", n_labels)
    check_positive("p", p)
    n_cover = rows(epsilon / 4, delta / 2)
    n_select = _selecting_rows(_cover_size(size, n_cover), epsilon, delta)
    return CoverSizes(n_cover, n_select, alpha=(epsilon / (4 * n_labels)) ** (1 / p))


def linf_cover(rows: Complexity, size: Callable[[int], int], epsilon: float, delta: float, n_labels: int) -> CoverSizes:
    """The rows and the `alpha` that `CoverAndSelect` needs under linf loss (Algorithm 9 of Raman, Subedi and Tewari).

    Parameters
    ----------
    rows : callable
        `rows(epsilon, delta)` for the learner of the hardest target, under absolute loss and with noise allowed.
    size : callable
        `size(m)` is at least the number of ways in which the class can label m points, once its values are rounded.
    epsilon : float
        The excess risk allowed.
    delta : float
        The chance allowed that the excess is larger.
    n_labels : int
        The number of targets, each from 0 to 1.

    Returns
    -------
    CoverSizes
        `n_cover` rows build the candidates, `n_select` more pick among them, and `alpha` is the width to round to.

    Examples
    --------
    >>> from labelwise.theory import sample_sizes
    >>> rows = sample_sizes.finite_class(100)
    >>> sample_sizes.linf_cover(rows, lambda m: 100, epsilon=0.2, delta=0.05, n_labels=2)
    CoverSizes(n_cover=123909, n_select=1798, alpha=0.0125)
    """
    _check_learner(rows)
    _check_goal(epsilon, delta)
    _check_whole("n_labels", n_labels)
    alpha = epsilon / (8 * n_labels)
    n_cover = rows(alpha, delta / (2 * n_labels))
    n_select = _selecting_rows(_cover_size(size, n_cover), epsilon, delta)
    return CoverSizes(n_cover, n_select, alpha)


def _agnostic_vc_rows(dimension: int, epsilon: float, delta: float) -> int:
    """The rows that ERM needs on noisy data, over a binary class of VC dimension d.

    That is the least n with 4 (2 e n / d)^d exp(-n (epsilon / 2)^2 / 8) <= delta. Solved for the n in the exponent,
    this is a step that rises to the answer when it is repeated.
    """
    n_rows = max(dimension, 1)
    while True:
        log_labelings = dimension * log(2 * e * n_rows / dimension) if dimension else 0
        needed = ceil(32 * (log_labelings + log(4 / delta)) / epsilon**2)
        if needed <= n_rows:
            return n_rows
        n_rows = needed


def _selecting_rows(n_candidates: int, epsilon: float, delta: float, *, largest_loss: float = 1) -> int:
    """Enough rows to pick a candidate within epsilon / 2 of the best, by Hoeffding's inequality and a union bound."""
    # Two logarithms, as there may be more candidates than a float can hold.
    return ceil(8 * largest_loss**2 * (log(4 * n_candidates) - log(delta)) / epsilon**2)


def _cover_size(size: Callable[[int], int], n_points: int) -> int:
    """The user's bound on the number of candidates that `n_points` points give."""
    check_type("size", size, Callable, "a function from a number of points to the number of their labelings")
    return size(n_points)


def _check_learner(rows: Complexity) -> None:
    """Refuse a sample complexity that is no function."""
    check_type("rows", rows, Callable, "a function rows(epsilon, delta), such as finite_class(100)")


def _check_goal(epsilon: float, delta: float) -> None:
    """Refuse an excess risk that is not positive, or a chance of failure that is not between 0 and 1."""
    check_positive("epsilon", epsilon)
    check_positive("delta", delta, below=1)


def _check_whole(argument: str, count: float) -> None:
    """Refuse all but a count. In a formula it may be written as a float, such as 1e6."""
    is_whole_float = isinstance(count, float) and count.is_integer()
    check_count(argument, int(count) if is_whole_float else count)
