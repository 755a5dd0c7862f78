"""The DS dimension, by peeling."""

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel
from labelwise.theory.classes.finite import FiniteClass, as_finite
from labelwise.theory.dimensions.results import BUDGET, Dimension, Shattered, largest


def ds_dimension(H: FiniteClass, *, budget: float | None = BUDGET) -> Dimension:
    """The most points with a pseudo-cube: patterns that each have, for every point, a neighbour differing just there.

    >>> ds_dimension(FiniteClass([[0, 1], [2, 1], [2, 3], [4, 3], [4, 5], [0, 5]])).value
    2
    """
    H = as_finite(H)
    columns = np.array([np.unique(own, return_inverse=True)[1] for own in H.codes[H.distinct_rows].T], np.int64)

    def search(d: int, account: Array) -> Shattered | None:
        chosen = np.zeros(d, np.int64)
        rows = _search(columns, int(columns.max()) + 1, chosen, account)
        return Shattered(tuple(chosen.tolist()), tuple(H.distinct_rows[rows].tolist())) if len(rows) else None

    return largest("ds", search, Shattered(), min(H.n_points, columns.shape[1].bit_length() - 1), budget)


@kernel
def _search(columns: Array, n_values: int, chosen: Array, account: Array) -> Array:
    """Depth first over sets of points. A pseudo-cube projects to one, so only rows that survive are carried down.

    At depth k, `groups[k, j]` numbers the rows by their labels at all chosen points but the j-th, and `groups[k, k]`
    by their labels at all of them.
    """
    d, (n_points, n_rows) = len(chosen), columns.shape
    groups, rows = np.zeros((d + 1, d + 1, n_rows), np.int64), np.zeros((d + 1, n_rows), np.int64)
    sizes, marks, alive = np.zeros(d + 1, np.int64), np.zeros(n_rows * n_values, np.int32), np.zeros(n_rows, np.int64)
    for row in range(n_rows):
        rows[0, row] = row
    sizes[0], chosen[0], depth = n_rows, -1, 0
    while depth >= 0 and account[0] >= 0:
        chosen[depth] += 1
        if chosen[depth] > n_points - (d - depth):
            depth -= 1
            continue
        labels, own, above = columns[chosen[depth]], rows[depth, : sizes[depth]], groups[depth]
        count = _peel(above, labels, own, depth, n_values, marks, alive, account)
        if count == 0:
            continue
        if depth + 1 == d:
            return alive[:count]
        for row in alive[:count]:
            marks[above[depth, row] * n_values + labels[row]] = 1
        size = 0
        for row in own:
            rows[depth + 1, size] = row
            size += marks[above[depth, row] * n_values + labels[row]]
            groups[depth + 1, depth, row] = above[depth, row]
        for row in alive[:count]:
            marks[above[depth, row] * n_values + labels[row]] = 0
        if size < 1 << d:
            continue
        for j in range(depth + 1):
            _refine(above[j], labels, rows[depth + 1, :size], n_values, marks, groups[depth + 1, j + (j == depth)])
        account[0] -= 6 * size * (depth + 2)
        sizes[depth + 1], chosen[depth + 1], depth = size, chosen[depth], depth + 1
    return alive[:0]


@kernel
def _peel(
    groups: Array, labels: Array, rows: Array, depth: int, n_values: int, marks: Array, alive: Array, account: Array
) -> int:
    """Put one row of each pattern of the largest pseudo-cube in `alive`, and count them. `marks` is left all zero."""
    count = 0
    for row in rows:
        key = groups[depth, row] * n_values + labels[row]
        alive[count] = row
        count += 1 - marks[key]
        marks[key] = 1
    for row in alive[:count]:
        marks[groups[depth, row] * n_values + labels[row]] = 0
    direction, settled, steps = depth, 0, len(rows)
    while count and settled <= depth:
        own, step, before = groups[direction], np.int64(direction != depth), count
        for at in range(before):
            marks[own[alive[at]] * n_values + step * labels[alive[at]]] += 1
        count = 0
        for at in range(before):  # The dropped rows stay in the list, past `count`, so that their marks can be cleared.
            row = alive[at]
            alive[at], alive[count] = alive[count], row
            count += marks[own[row] * n_values + step * labels[row]] > 1
        for at in range(before):
            marks[own[alive[at]] * n_values + step * labels[alive[at]]] = 0
        settled, direction, steps = settled + 1 if count == before else 1, (direction + 1) % (depth + 1), steps + before
    account[0] -= 10 * steps
    return count


@kernel
def _refine(groups: Array, labels: Array, rows: Array, n_values: int, marks: Array, out: Array) -> None:
    """Number the rows from 0 by their group and label together."""
    count = 0
    for row in rows:
        key = groups[row] * n_values + labels[row]
        if marks[key] == 0:
            count += 1
            marks[key] = count
        out[row] = marks[key] - 1
    for row in rows:
        marks[groups[row] * n_values + labels[row]] = 0
