"""VC, Natarajan, graph and fat-shattering dimensions, which are one search.

A split is a point with two disjoint sets of rows. Splits on d different points shatter them if each of the 2^d ways
to take one side of each leaves a row. The dimensions differ only in which splits they allow.
"""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from labelwise.errors import InputError, listed
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import bit_count, kernel
from labelwise.theory.classes.finite import FiniteClass, as_finite
from labelwise.theory.dimensions.results import BUDGET, Dimension, Shattered, largest

ROUNDING = 1e-12
"""Values this close to the edge of a margin count as on it: 0.1 + 0.2 is not 0.3 in binary."""
_CALL = 20_000
"""Steps charged for preparing one search."""


def vc_dimension(H: FiniteClass, *, budget: float | None = BUDGET) -> Dimension:
    """The most points on which a binary class shows every pattern.

    >>> vc_dimension(FiniteClass([[0, 0, 0], [1, 0, 0], [0, 0, 1], [1, 1, 1]])).witness.points
    (0, 2)
    """
    H = as_finite(H)
    if len(H.labels) > 2:
        raise InputError(
            f"The VC dimension is for binary classes, and this one has {len(H.labels)} labels ({listed(H.labels, 4)}). "
            "Use natarajan_dimension, graph_dimension or ds_dimension, or restrict the class to one label."
        )
    return replace(natarajan_dimension(H, budget=budget), name="vc")


def natarajan_dimension(H: FiniteClass, *, budget: float | None = BUDGET) -> Dimension:
    """The most points, each with two labels, on which the class shows every choice between them."""
    H = as_finite(H)
    codes = H.codes[H.distinct_rows]

    def search(d: int, account: Array) -> Shattered | None:
        sets, splits, labels = [], [], list[int]()
        for point, column in enumerate(codes.T):
            common = np.flatnonzero(np.bincount(column) >= 2 ** (d - 1))[: 2 if d == 1 else None]
            first, second = np.array(np.triu_indices(len(common), 1)) + len(labels)
            splits.append(np.column_stack([np.full(len(first), point), first, second]))
            sets.append(_bits(column == common[:, None]))
            labels += common.tolist()
        return _witness(
            H, np.vstack(sets), np.vstack(splits), d, account, lambda _, *own: tuple(H.labels[labels[at]] for at in own)
        )

    return _largest("natarajan", H, search, budget)


def graph_dimension(H: FiniteClass, *, budget: float | None = BUDGET) -> Dimension:
    """The most points, with a pivot labeling, such that for every subset some row agrees with it just there."""
    H = as_finite(H)
    codes, n = H.codes[H.distinct_rows], H.n_points
    splits, start = np.column_stack([np.arange(n), np.arange(n), n + np.arange(n)]), 0

    def around(pivot: Array, d: int, account: Array) -> Shattered | None:
        agree = (codes == pivot).T
        account -= codes.size
        return _witness(H, _bits(np.vstack([agree, ~agree])), splits, d, account, lambda at, *_: H.labels[pivot[at]])

    def search(d: int, account: Array) -> Shattered | None:
        nonlocal start
        # A pivot that failed for a smaller d fails for this one. With two labels every pivot gives the same splits.
        for row in range(start, len(codes) if len(H.labels) > 2 else 1):
            if (found := around(codes[row], d, account)) is not None:
                start = row
            if found is not None or account[0] < 0:
                return found
        return None

    return _largest("graph", H, search, budget)


def fat_shattering_dimension(H: FiniteClass, gamma: float, *, budget: float | None = BUDGET) -> Dimension:
    """The most points, each with a level, on which the class shows every pattern of `gamma` above or below."""
    H = as_finite(H)
    if H.table.ndim != 2 or H.table.dtype == object:
        raise InputError("Fat-shattering needs one real value per point. Restrict label vectors to one coordinate.")
    if not isinstance(gamma, Real) or not 0 < gamma < np.inf:
        raise InputError(f"gamma is {gamma!r}. Give the margin, a positive number.")
    values, sets, points, levels = H.table[H.distinct_rows].astype(float), [], list[int](), list[float]()
    for point, column in enumerate(values.T):
        tops = np.unique(column)[:, None]
        above = (column - tops >= 2 * gamma - ROUNDING) & (column > tops)
        # Of the levels with the same rows above them, the highest has the most below.
        kept = np.diff(above.sum(1), append=0) < 0
        sets.append(_bits(np.stack([column <= tops[kept], above[kept]], axis=1).reshape(-1, len(column))))
        points, levels = points + [point] * kept.sum(), levels + (tops[kept, 0] + gamma).tolist()
    splits = np.column_stack([points, np.arange(2 * len(points)).reshape(-1, 2)])

    def search(d: int, account: Array) -> Shattered | None:
        return _witness(H, np.vstack(sets), splits, d, account, lambda _, below, __: levels[below // 2])

    return replace(_largest("fat_shattering", H, search, budget), gamma=gamma)


def _largest(name: str, H: FiniteClass, search: Callable[[int, Array], Any], budget: float | None) -> Dimension:
    return largest(name, search, Shattered(), min(H.n_points, len(H.distinct_rows).bit_length() - 1), budget)


def _bits(marks: Array) -> Array:
    """Sets x rows of booleans, as sets x machine words."""
    padded = np.zeros((len(marks), -(-marks.shape[1] // 64) * 64), bool)
    padded[:, : marks.shape[1]] = marks
    return np.packbits(padded, axis=1, bitorder="little").view(np.uint64)


def _witness(
    H: FiniteClass, sets: Array, splits: Array, d: int, account: Array, anchor: Callable[..., Any]
) -> Shattered | None:
    """A split is its point and two positions in `sets`. The splits are in the order of their points."""
    account -= _CALL
    chosen, cells = np.zeros(d, np.int64), np.zeros((2 ** (d + 1), sets.shape[1]), np.uint64)
    if not _search(sets, splits.astype(np.int64), chosen, cells, account):
        return None
    rows = np.unpackbits(cells[2**d :].view(np.uint8), axis=1, bitorder="little").argmax(1)
    own = splits[chosen].astype(int).tolist()
    return Shattered(
        tuple(split[0] for split in own), tuple(H.distinct_rows[rows].tolist()), tuple(anchor(*split) for split in own)
    )


@kernel
def _search(sets: Array, splits: Array, chosen: Array, cells: Array, account: Array) -> bool:
    """Depth first. The cells at depth k are rows 2^k to 2^(k+1) of `cells`, and each needs 2^(d-k) rows in it.

    A split that cannot follow the first k chosen cannot follow more, so each depth filters the list of the one above.
    """
    d, n_words = len(chosen), sets.shape[1]
    lists, ends, nexts = np.empty((d + 1, len(splits)), np.int32), np.zeros(d + 1, np.int64), np.zeros(d + 1, np.int64)
    for at in range(len(splits)):
        lists[0, at] = at
    for word in range(n_words):
        cells[1, word] = ~np.uint64(0)
    ends[0], depth, entering = len(splits), 0, True
    while depth >= 0 and account[0] >= 0:
        if entering:
            count, need, steps = 0, 1 << (d - depth - 1), 0
            for at in range(nexts[depth], ends[depth]):
                split, fits = lists[depth, at], True
                if depth and splits[split, 0] == splits[chosen[depth - 1], 0]:
                    continue
                one, other = sets[splits[split, 1]], sets[splits[split, 2]]
                for cell in range(1 << depth, 2 << depth):
                    left, right, steps = 0, 0, steps + 2 * n_words + 4
                    for word in range(n_words):
                        left += bit_count(cells[cell, word] & one[word])
                        right += bit_count(cells[cell, word] & other[word])
                    if min(left, right) < need:
                        fits = False
                        break
                if fits:
                    lists[depth + 1, count] = split
                    count += 1
            ends[depth + 1], nexts[depth + 1], entering = count, 0, False
            account[0] -= steps
        if ends[depth + 1] - nexts[depth + 1] < d - depth:
            depth -= 1
            continue
        split = chosen[depth] = lists[depth + 1, nexts[depth + 1]]
        nexts[depth + 1] += 1
        for cell in range(1 << depth, 2 << depth):
            for word in range(n_words):
                cells[2 * cell, word] = cells[cell, word] & sets[splits[split, 1], word]
                cells[2 * cell + 1, word] = cells[cell, word] & sets[splits[split, 2], word]
        account[0] -= n_words << (depth + 1)
        depth, entering = depth + 1, True
        if depth == d:
            return True
    return False
