"""The VC, Natarajan, graph and fat-shattering dimensions.

A finite class of hypotheses is a table of labels, with a row for each hypothesis and a column for each point. A split
is a point with two disjoint sets of rows, its sides. Each of these dimensions is the most points with splits such that,
for every choice of one side at each point, some row is on all the chosen sides. Those points are then said to be
shattered. The dimensions differ only in which splits they allow, so they share one search.

A label goes by its code, which is its position in the class's `labels`.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from labelwise.errors import InputError, listed
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_positive
from labelwise.theory.bits import packed
from labelwise.theory.classes.base import HypothesisClass
from labelwise.theory.classes.finite import FiniteClass, as_finite
from labelwise.theory.dimensions.budgets import BUDGET, largest_witness
from labelwise.theory.dimensions.proofs.lookup import by_proof, check_binary
from labelwise.theory.dimensions.results import Dimension, Shattered
from labelwise.theory.dimensions.splits import Splits, shattered_points

ROUNDING = 1e-12
"""Values this close to the edge of a margin count as on it: 0.1 + 0.2 is not 0.3 in binary."""
_FOR_MORE_LABELS = (
    "Use natarajan_dimension, graph_dimension or ds_dimension, or restrict label vectors to one coordinate."
)
_MARGIN_TOO_WIDE = "The values are 0 and 1, which are less than twice the margin apart."


def vc_dimension(H: HypothesisClass, *, budget: float | None = BUDGET) -> Dimension:
    """The Vapnik-Chervonenkis dimension: the most points that a binary class can label in every possible way.

    The number of training rows that it takes to learn the class grows in proportion to it.

    Parameters
    ----------
    H : HypothesisClass or array-like
        The class, or its labels as hypotheses x points. It must be built in, or else have finitely many points.
    budget : float or None
        The steps that the search may take, by default some tens of seconds' worth. None sets no limit.

    Returns
    -------
    Dimension
        Its `value` is the answer, and its `witness` can be checked by `verify`. If the budget ran out, `value` is
        None, and the answer is proven to lie from `lower` to `upper`. A built-in class's comes with a `proof`.

    Examples
    --------
    >>> from labelwise.theory import FiniteClass, vc_dimension
    >>> found = vc_dimension(FiniteClass([[0, 0, 0], [1, 0, 0], [0, 0, 1], [1, 1, 1]]))
    >>> found.value, found.witness.points
    (2, (0, 2))
    """
    check_binary(H, "The VC dimension", _FOR_MORE_LABELS)
    if (proven := by_proof(H, "vc", vc_dimension, budget)) is not None:
        return proven
    H = as_finite(H)
    if len(H.labels) > 2:
        raise InputError(
            f"The VC dimension is for binary classes, and this one has {len(H.labels)} labels ({listed(H.labels, 4)}). "
            + _FOR_MORE_LABELS
        )
    return replace(natarajan_dimension(H, budget=budget), name="vc")


def natarajan_dimension(H: HypothesisClass, *, budget: float | None = BUDGET) -> Dimension:
    """The most points, each with two labels of its own, on which the class makes every choice between those labels.

    It extends the VC dimension to more than two labels, and bounds from below the training rows that any learner needs.

    Parameters
    ----------
    H : HypothesisClass or array-like
        The class, or its labels as hypotheses x points. It must be built in, or else have finitely many points.
    budget : float or None
        The steps that the search may take, by default some tens of seconds' worth. None sets no limit.

    Returns
    -------
    Dimension
        Its `value` is the answer, and its `witness` can be checked by `verify`. If the budget ran out, `value` is
        None, and the answer is proven to lie from `lower` to `upper`. A built-in class's comes with a `proof`.

    Examples
    --------
    >>> from labelwise.theory import FiniteClass, natarajan_dimension
    >>> found = natarajan_dimension(FiniteClass([["a", "b"], ["a", "c"], ["b", "b"], ["b", "c"]]))
    >>> found.value, found.witness.anchors
    (2, (('a', 'b'), ('b', 'c')))
    """
    if (proven := by_proof(H, "natarajan", natarajan_dimension, budget)) is not None:
        return proven
    H = as_finite(H)

    def search(size: int, steps_left: Array) -> Shattered | None:
        return shattered_points(H, _splits_by_two_labels(H, size), size, steps_left)

    return largest_witness("natarajan", H, search, empty_witness=Shattered(), budget=budget)


def graph_dimension(H: HypothesisClass, *, budget: float | None = BUDGET) -> Dimension:
    """The most points on which the hypotheses show every pattern of right and wrong, for some choice of true labels.

    Those labels are called the pivots. This extends the VC dimension to more than two labels. It governs the training
    rows needed by the worst learner that picks a hypothesis of least training error.

    Parameters
    ----------
    H : HypothesisClass or array-like
        The class, or its labels as hypotheses x points. It must be built in, or else have finitely many points.
    budget : float or None
        The steps that the search may take, by default some tens of seconds' worth. None sets no limit.

    Returns
    -------
    Dimension
        Its `value` is the answer, and its `witness` can be checked by `verify`. If the budget ran out, `value` is
        None, and the answer is proven to lie from `lower` to `upper`. A built-in class's comes with a `proof`.

    Examples
    --------
    >>> from labelwise.theory import FiniteClass, graph_dimension
    >>> found = graph_dimension(FiniteClass([["*", "*"], ["a", "*"], ["*", "b"], ["c", "c"]]))
    >>> found.value, found.witness.anchors
    (2, ('*', '*'))
    """
    if (proven := by_proof(H, "graph", graph_dimension, budget)) is not None:
        return proven
    H = as_finite(H)
    codes = H.codes[H.distinct_rows]
    # In a witness, some row agrees with all the pivots, so only the table's rows need be tried as pivots.
    # With two labels, any pivots give the same splits.
    n_pivots = len(codes) if len(H.labels) > 2 else 1
    first_pivot = 0

    def search(size: int, steps_left: Array) -> Shattered | None:
        """`size` shattered points, with each row in turn tried as the pivots; or None if none are found."""
        nonlocal first_pivot
        for pivot in range(first_pivot, n_pivots):
            steps_left -= codes.size
            witness = shattered_points(H, _splits_by_agreement(H, codes, codes[pivot]), size, steps_left)
            if witness is not None:
                first_pivot = pivot  # The pivots that failed for this size would fail for a larger one.
                return witness
            if steps_left[0] < 0:
                break
        return None

    return largest_witness("graph", H, search, empty_witness=Shattered(), budget=budget)


def fat_shattering_dimension(H: HypothesisClass, gamma: float, *, budget: float | None = BUDGET) -> Dimension:
    """The most points, each with a level, at which hypotheses can be `gamma` above or below in every combination.

    It extends the VC dimension to real values. A class can be learned if and only if this is finite for every `gamma`.

    Parameters
    ----------
    H : HypothesisClass or array-like
        The class, or its table, with one real value per point. It must be built in, or else have finitely many points.
    gamma : float
        The margin by which a value must clear its level.
    budget : float or None
        The steps that the search may take, by default some tens of seconds' worth. None sets no limit.

    Returns
    -------
    Dimension
        Its `value` is the answer, and its `witness` can be checked by `verify`. If the budget ran out, `value` is
        None, and the answer is proven to lie from `lower` to `upper`. A built-in class's comes with a `proof`.

    Examples
    --------
    >>> from labelwise.theory import FiniteClass, fat_shattering_dimension
    >>> H = FiniteClass([[0.0, 0.0], [0.0, 0.2], [1.0, 0.0], [1.0, 0.2]])
    >>> [fat_shattering_dimension(H, gamma).value for gamma in (0.1, 0.5, 0.6)]
    [2, 1, 0]
    """
    check_positive("gamma", gamma, hint="It is the margin.")
    check_binary(H, "The fat-shattering dimension", "It needs one real value per point.")
    in_a_table = partial(fat_shattering_dimension, gamma=gamma)
    if (proven := by_proof(H, "fat_shattering", in_a_table, budget)) is not None:
        return proven if proven.witness.points else replace(proven, lower=0, upper=0, proof=_MARGIN_TOO_WIDE)
    H = as_finite(H)
    if H.table.ndim != 2 or H.table.dtype == object:
        raise InputError("Fat-shattering needs one real value per point. Give numbers, or one coordinate of vectors.")
    splits = _splits_by_level(H, gamma)

    def search(size: int, steps_left: Array) -> Shattered | None:
        return shattered_points(H, splits, size, steps_left)

    return replace(largest_witness("fat_shattering", H, search, empty_witness=Shattered(), budget=budget), gamma=gamma)


def _splits_by_two_labels(hypotheses: FiniteClass, size: int) -> Splits:
    """The Natarajan dimension's splits. For each point and two labels: the rows with one, and those with the other.

    A label is left out if too few rows have it for a witness of `size` points.
    """
    points = []
    pairs = []
    row_sets = []
    code_of_set: list[int] = []
    for point, column in enumerate(hypotheses.codes[hypotheses.distinct_rows].T):
        common = np.flatnonzero(np.bincount(column) >= 2 ** (size - 1))
        if size == 1:  # Any two labels shatter one point, and there may be very many pairs.
            common = common[:2]
        pairs_here = len(code_of_set) + np.column_stack(np.triu_indices(len(common), 1))
        pairs.append(pairs_here)
        points.append(np.full(len(pairs_here), point))
        row_sets.append(packed(column == common[:, None]))
        code_of_set += common.tolist()
    sides = np.vstack(pairs)
    return Splits(
        points=np.concatenate(points),
        sides=sides,
        row_sets=np.vstack(row_sets),
        anchor=lambda split: tuple(hypotheses.labels[code_of_set[side]] for side in sides[split]),
    )


def _splits_by_agreement(hypotheses: FiniteClass, codes: Array, pivot: Array) -> Splits:
    """The graph dimension's splits. For each point: the rows of `codes` that agree with `pivot`, and the rest."""
    agrees = (codes == pivot).T
    points = np.arange(hypotheses.n_points)
    return Splits(
        points=points,
        sides=np.column_stack([points, hypotheses.n_points + points]),
        row_sets=packed(np.vstack([agrees, ~agrees])),
        anchor=lambda point: hypotheses.labels[pivot[point]],
    )


def _splits_by_level(hypotheses: FiniteClass, gamma: float) -> Splits:
    """The fat-shattering splits. For each point and level: the rows at least `gamma` below it, and those above it."""
    points: list[int] = []
    levels: list[float] = []
    row_sets = []
    for point, column in enumerate(hypotheses.table[hypotheses.distinct_rows].astype(float).T):
        # A level can be lowered until it is `gamma` above a value, so only those levels need be tried.
        low_edges = np.unique(column)[:, None]
        above = (column - low_edges >= 2 * gamma - ROUNDING) & (column > low_edges)
        # Of the levels with the same rows above them, the highest has the most below.
        kept = np.diff(above.sum(axis=1), append=0) < 0
        below = column <= low_edges[kept]
        below_and_above_in_turn = np.stack([below, above[kept]], axis=1).reshape(-1, len(column))
        row_sets.append(packed(below_and_above_in_turn))
        points += [point] * len(below)
        levels += (low_edges[kept, 0] + gamma).tolist()
    return Splits(
        points=np.array(points),
        sides=np.arange(2 * len(points)).reshape(-1, 2),
        row_sets=np.vstack(row_sets),
        anchor=lambda split: levels[split],
    )
