"""The DS (Daniely-Shalev-Shwartz) dimension: the most points on which a class has a pseudo-cube.

A finite class of hypotheses is a table of labels, with a row for each hypothesis and a column for each point. A pattern
is the labels that a row gives some points. A pseudo-cube is a set of patterns in which each has, for every point, a
neighbour that differs from it at that point alone. To find the largest, keep deleting the patterns that lack a
neighbour: that is peeling.

The compiled kernels never build a pattern. They number the rows so that rows with equal labels on some points share a
number, their group. Labels are integers below `n_values`, so with the label at one more point, `group * n_values +
label` is a key to the longer pattern. `counts` is scratch space with a place for every key, and each kernel leaves it
all zero. `steps_left` is an array of one integer, the budget, which they count down in place.
"""

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel
from labelwise.theory.classes.base import HypothesisClass
from labelwise.theory.classes.finite import as_finite
from labelwise.theory.dimensions.budgets import BUDGET, largest_witness
from labelwise.theory.dimensions.proofs.lookup import by_proof
from labelwise.theory.dimensions.results import Dimension, Shattered

_STEPS_TO_PEEL_A_ROW = 10
_STEPS_TO_REGROUP_A_ROW = 6
"""What the budget is charged each time that a kernel handles one row."""


def ds_dimension(H: HypothesisClass, *, budget: float | None = BUDGET) -> Dimension:
    """The Daniely-Shalev-Shwartz dimension: the most points on which the class has a pseudo-cube.

    A pseudo-cube is a set of labelings in which each has, for every point, a neighbour that differs from it at that
    point alone. A class with any number of labels can be learned if and only if this dimension is finite.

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
    >>> from labelwise.theory import FiniteClass, ds_dimension
    >>> hexagon = FiniteClass([[0, 1], [2, 1], [2, 3], [4, 3], [4, 5], [0, 5]])
    >>> ds_dimension(hexagon).value
    2
    """
    if (proven := by_proof(H, "ds", ds_dimension, budget)) is not None:
        return proven
    H = as_finite(H)
    # Points x rows, with each point's labels numbered from 0, so that there are few keys.
    columns = np.array([np.unique(column, return_inverse=True)[1] for column in H.codes[H.distinct_rows].T], np.int64)
    n_values = int(columns.max()) + 1

    def search(size: int, steps_left: Array) -> Shattered | None:
        """`size` points with a pseudo-cube, and a row for each of its patterns; or None if none are found."""
        points = np.zeros(size, np.int64)
        rows = _search(columns, n_values, points, steps_left)
        if len(rows) == 0:
            return None
        return Shattered(tuple(points.tolist()), tuple(H.distinct_rows[rows].tolist()))

    return largest_witness("ds", H, search, empty_witness=Shattered(), budget=budget)


@kernel
def _search(columns: Array, n_values: int, chosen: Array, steps_left: Array) -> Array:
    """Fill `chosen` with points that have a pseudo-cube, and return a row for each of its patterns; none if it fails.

    `columns` is points x rows of labels. The search adds one point at a time, depth first. Leaving a point out of a
    pseudo-cube leaves a pseudo-cube, so only the rows that survive peeling are carried on to the next point.
    """
    size = len(chosen)
    n_points, n_rows = columns.shape
    # With k points chosen, the rows left are survivors[k, : n_survivors[k]].
    survivors = np.zeros((size + 1, n_rows), np.int64)
    n_survivors = np.zeros(size + 1, np.int64)
    # Their groups by all the k points are groups[k, k], and by all but the j-th, groups[k, j].
    groups = np.zeros((size + 1, size + 1, n_rows), np.int64)
    counts = np.zeros(n_rows * n_values, np.int32)
    cube = np.zeros(n_rows, np.int64)
    for row in range(n_rows):
        survivors[0, row] = row
    n_survivors[0] = n_rows

    depth = 0
    chosen[0] = -1
    while depth >= 0 and steps_left[0] >= 0:
        chosen[depth] += 1
        if n_points - chosen[depth] < size - depth:  # Too few points are left.
            depth -= 1
            continue
        labels = columns[chosen[depth]]
        rows = survivors[depth, : n_survivors[depth]]
        n_patterns = _peel(groups[depth], depth, rows, labels, n_values, counts, cube, steps_left)
        if n_patterns == 0:
            continue
        below = depth + 1
        if below == size:
            return cube[:n_patterns]

        by_all = groups[depth, depth]
        n_kept = _rows_like(cube[:n_patterns], rows, by_all, labels, n_values, counts, survivors[below])
        if n_kept < 1 << size:  # A pseudo-cube on k points has at least 2^k patterns.
            continue
        kept = survivors[below, :n_kept]
        for left_out in range(depth):
            _regroup(kept, groups[depth, left_out], labels, n_values, counts, groups[below, left_out])
        for row in kept:
            groups[below, depth, row] = by_all[row]  # All but the new point are all the old ones.
        _regroup(kept, by_all, labels, n_values, counts, groups[below, below])
        steps_left[0] -= _STEPS_TO_REGROUP_A_ROW * n_kept * (depth + 2)
        n_survivors[below] = n_kept
        chosen[below] = chosen[depth]
        depth = below
    return cube[:0]


@kernel
def _peel(
    groups: Array, depth: int, rows: Array, labels: Array, n_values: int, counts: Array, cube: Array, steps_left: Array
) -> int:
    """Put in `cube` a row for each pattern of the largest pseudo-cube among `rows`, and count them.

    The points are `depth` old ones and a new one with these `labels`. `groups[depth]` is by all the old points, and
    `groups[j]` by all of them but the j-th.
    """
    n_patterns = 0
    for row in rows:
        key = groups[depth, row] * n_values + labels[row]
        cube[n_patterns] = row  # It is overwritten if its pattern is not new. That is faster than a branch.
        n_patterns += 1 - counts[key]
        counts[key] = 1
    for row in cube[:n_patterns]:
        counts[groups[depth, row] * n_values + labels[row]] = 0
    rows_read = len(rows)

    # Take the points in turn, the new one first, until every pattern has a neighbour at each.
    point = depth
    n_settled = 0
    while n_patterns > 0 and n_settled <= depth:
        # Neighbours at `point` share a key by all other points. So at the new point, its labels must not count.
        by_others = groups[point]
        label_weight = np.int64(point != depth)
        n_before = n_patterns
        for at in range(n_before):
            counts[by_others[cube[at]] * n_values + label_weight * labels[cube[at]]] += 1
        n_patterns = 0
        for at in range(n_before):  # The deleted rows move to the back, so that their counts can be cleared.
            row = cube[at]
            cube[at], cube[n_patterns] = cube[n_patterns], row
            has_neighbour = counts[by_others[row] * n_values + label_weight * labels[row]] > 1
            n_patterns += has_neighbour
        for at in range(n_before):
            counts[by_others[cube[at]] * n_values + label_weight * labels[cube[at]]] = 0
        n_settled = n_settled + 1 if n_patterns == n_before else 1
        point = (point + 1) % (depth + 1)
        rows_read += n_before
    steps_left[0] -= _STEPS_TO_PEEL_A_ROW * rows_read
    return n_patterns


@kernel
def _rows_like(cube: Array, rows: Array, groups: Array, labels: Array, n_values: int, counts: Array, out: Array) -> int:
    """Copy to `out` the `rows` that have the group and the label of some row in `cube`, and count them."""
    for row in cube:
        counts[groups[row] * n_values + labels[row]] = 1
    n_kept = 0
    for row in rows:
        out[n_kept] = row  # It is overwritten if it is not kept.
        n_kept += counts[groups[row] * n_values + labels[row]]
    for row in cube:
        counts[groups[row] * n_values + labels[row]] = 0
    return n_kept


@kernel
def _regroup(rows: Array, groups: Array, labels: Array, n_values: int, counts: Array, out: Array) -> None:
    """Write to `out` each row's new group, by its old group and its label together."""
    n_groups = 0
    for row in rows:
        key = groups[row] * n_values + labels[row]
        if counts[key] == 0:
            n_groups += 1
            counts[key] = n_groups
        out[row] = counts[key] - 1
    for row in rows:
        counts[groups[row] * n_values + labels[row]] = 0
