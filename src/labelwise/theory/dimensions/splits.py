"""The one search behind the VC, Natarajan, graph and fat-shattering dimensions.

A finite class of hypotheses is a table of labels, with a row for each hypothesis and a column for each point. A split
is a point with two disjoint sets of rows, its sides. Splits on k different points shatter them if each of the 2^k ways
to take one side of every split leaves a row. The rows that one such way leaves are a cell.

Sets of rows are bits in 64-bit words. `steps_left` is an array of one integer, the budget, which is counted down in
place.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import bit_count, kernel
from labelwise.theory.bits import first_members
from labelwise.theory.classes.finite import FiniteClass
from labelwise.theory.dimensions.results import Shattered

_STEPS_TO_PREPARE = 20_000
"""What the budget is charged for setting up a search in Python."""


@dataclass(frozen=True)
class Splits:
    """The splits that a dimension allows, in the order of their points."""

    points: Array
    """Each split's point."""
    sides: Array
    """Splits x 2: the positions of its sides in `row_sets`."""
    row_sets: Array
    """Sets of the class's distinct rows, packed as bits."""
    anchor: Callable[[int], Any]
    """From a split's number to what a witness says of it, such as its two labels."""


def shattered_points(hypotheses: FiniteClass, splits: Splits, size: int, steps_left: Array) -> Shattered | None:
    """`size` points that the splits shatter, with a row of each cell. None if there are none, or the steps run out."""
    steps_left -= _STEPS_TO_PREPARE
    chosen = np.zeros(size, np.int64)
    cells = np.zeros((2 ** (size + 1), splits.row_sets.shape[1]), np.uint64)
    points = splits.points.astype(np.int64)
    sides = np.ascontiguousarray(splits.sides, np.int64)
    if not _search(points, sides, splits.row_sets, chosen, cells, steps_left):
        return None
    rows = hypotheses.distinct_rows[first_members(cells[2**size :])]
    return Shattered(
        points=tuple(points[chosen].tolist()),
        rows=tuple(rows.tolist()),
        anchors=tuple(splits.anchor(split) for split in chosen.tolist()),
    )


@kernel
def _search(points: Array, sides: Array, row_sets: Array, chosen: Array, cells: Array, steps_left: Array) -> bool:
    """Fill `chosen` with splits that shatter their points, depth first, and say whether that succeeded.

    `points`, `sides` and `row_sets` are the fields of `Splits`. `cells` is filled as a binary tree laid out as a heap:
    the cells of the first k chosen splits are `cells[2^k : 2^(k+1)]`.
    """
    size = len(chosen)
    n_words = row_sets.shape[1]
    # The splits still to try as the k-th are options[k + 1, tried[k + 1] : n_options[k + 1]]. Level 0 has them all.
    options = np.empty((size + 1, len(points)), np.int32)
    n_options = np.zeros(size + 1, np.int64)
    tried = np.zeros(size + 1, np.int64)
    for split in range(len(points)):
        options[0, split] = split
    n_options[0] = len(points)
    for word in range(n_words):
        cells[1, word] = ~np.uint64(0)

    depth = 0
    just_descended = True
    while depth >= 0 and steps_left[0] >= 0:
        level = depth + 1
        if just_descended:
            # A split that could not follow fewer chosen splits cannot follow more, so the level above has all that can.
            n_options[level] = _keep_usable(
                options[depth, tried[depth] : n_options[depth]],
                options[level],
                points=points,
                sides=sides,
                row_sets=row_sets,
                cells=cells[1 << depth : 2 << depth],
                last_point=points[chosen[depth - 1]] if depth > 0 else -1,
                rows_needed=1 << (size - level),
                steps_left=steps_left,
            )
            tried[level] = 0
            just_descended = False
        if n_options[level] - tried[level] < size - depth:
            depth -= 1
            continue

        split = options[level, tried[level]]
        tried[level] += 1
        chosen[depth] = split
        for cell in range(1 << depth, 2 << depth):
            for word in range(n_words):
                cells[2 * cell, word] = cells[cell, word] & row_sets[sides[split, 0], word]
                cells[2 * cell + 1, word] = cells[cell, word] & row_sets[sides[split, 1], word]
        steps_left[0] -= n_words << level
        depth += 1
        just_descended = True
        if depth == size:
            return True
    return False


@kernel
def _keep_usable(
    candidates: Array,
    usable: Array,
    points: Array,
    sides: Array,
    row_sets: Array,
    cells: Array,
    last_point: int,
    rows_needed: int,
    steps_left: Array,
) -> int:
    """Copy to `usable` the candidate splits that can be chosen next, and count them.

    Those are on another point than `last_point`, and leave at least `rows_needed` rows of every cell on each side.
    """
    n_words = row_sets.shape[1]
    n_usable = 0
    n_cells_read = 0
    for split in candidates:
        if points[split] == last_point:
            continue
        left_side = row_sets[sides[split, 0]]
        right_side = row_sets[sides[split, 1]]
        for cell in range(len(cells)):
            n_cells_read += 1
            n_left = n_right = 0
            for word in range(n_words):
                n_left += bit_count(cells[cell, word] & left_side[word])
                n_right += bit_count(cells[cell, word] & right_side[word])
            if min(n_left, n_right) < rows_needed:
                break
        else:
            usable[n_usable] = split
            n_usable += 1
    steps_left[0] -= n_cells_read * (2 * n_words + 4)
    return n_usable
