"""The cover of pairs of thresholds: the pruned search finds what full enumeration finds, with far fewer queries.

A cover is the set of hypotheses that ERM gives over all the labelings of some unlabelled points.
"""

from functools import partial
from itertools import combinations_with_replacement, product
from typing import Any, NamedTuple

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.theory import ERM, FiniteClass, HypothesisClass, Product, Thresholds
from labelwise.theory.experiments.result import MARKERS, Result


class Counts(NamedTuple):
    enumerated: int
    """All sequences of labels for the points."""
    queries: int
    """Those that the pruned search asks about."""
    cover: int
    nested_cover: int
    """The size of the cover if the first threshold may not be above the second."""


_POINTS = np.array([3, 6, 1, 4, 7, 2, 5, 0])
_PREDICTED = {2: Counts(16, 20, 9, 6), 4: Counts(256, 120, 25, 15), 8: Counts(65_536, 816, 81, 45)}
"""By the number of points."""


def threshold_pairs(nested: bool = False) -> FiniteClass:
    """The two labels [x >= a] and [x >= b] on the points 0 to 7; if `nested`, only for a <= b."""
    x = np.arange(8)
    levels = range(9)
    pairs = combinations_with_replacement(levels, 2) if nested else product(levels, repeat=2)
    return FiniteClass([np.column_stack([x >= a, x >= b]).astype(int) for a, b in pairs])


def run(runs: int | None, seed: int) -> Result:
    """Nothing here is random, so neither argument is used."""
    H = threshold_pairs()
    measured = {}
    covers_agree = True
    for n_points in _PREDICTED:
        X = _POINTS[:n_points, None]
        pruned = Product([Thresholds(), Thresholds()]).labelings(X)
        cover = _cover(H, X, pruned.table)

        enumerated = np.array(list(product(H.labels, repeat=n_points)))
        realisable = {labeling.tobytes() for labeling in H.table[:, X[:, 0]]}
        covers_agree &= cover == _cover(H, X, [y for y in enumerated if y.tobytes() in realisable])

        # The general search, which a table would skip.
        nested = HypothesisClass.labelings(threshold_pairs(nested=True), X)
        measured[n_points] = Counts(len(enumerated), pruned.queries, len(cover), len(nested.table))
    return Result(
        title="The cover of pairs of thresholds",
        columns=["m", *_interleaved(("enumerated", "queries", "cover", "if a <= b"), ("predicted",) * 4)],
        rows=[[n_points, *_interleaved(measured[n_points], predicted)] for n_points, predicted in _PREDICTED.items()],
        agrees=covers_agree and measured == _PREDICTED,
        remark="The counts are exact.",
        draw=partial(_draw, measured),
    )


def _cover(H: FiniteClass, X: Array, labelings: Array | list[Array]) -> set[int]:
    """The rows of the table that ERM picks for these labelings."""
    return {ERM(H).fit(X, y).hypothesis_.index for y in labelings}  # type: ignore[attr-defined]


def _interleaved(first: tuple[Any, ...], second: tuple[Any, ...]) -> list[Any]:
    return [item for pair in zip(first, second, strict=True) for item in pair]


def _draw(measured: dict[int, Counts], figure: Any) -> None:
    axis = figure.subplots()
    for at, name in enumerate(("full enumeration", "pruned queries", "cover", "cover if a <= b")):
        axis.semilogy(list(measured), [counts[at] for counts in measured.values()], marker=MARKERS[at], label=name)
    axis.set(xlabel="unlabelled points", ylabel="labelings")
    axis.legend()
