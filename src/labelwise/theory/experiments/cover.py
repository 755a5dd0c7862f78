"""The cover of pairs of thresholds: the pruned search finds what full enumeration finds, with far fewer queries."""

from itertools import product
from typing import Any

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.theory import ERM, FiniteClass, HypothesisClass, Product, Thresholds
from labelwise.theory.experiments.result import Result
from labelwise.theory.reductions.cover import fit_cover

_POINTS = np.array([3, 6, 1, 4, 7, 2, 5, 0])
_PREDICTED = {2: (16, 20, 9, 6), 4: (256, 120, 25, 15), 8: (65_536, 816, 81, 45)}


def threshold_pairs(nested: bool = False) -> FiniteClass:
    """The two labels [x >= a] and [x >= b] on the points 0 to 7; if `nested`, only for a <= b."""
    x = np.arange(8)
    return FiniteClass([np.column_stack([x >= a, x >= b]) * 1 for a in range(9) for b in range(a * nested, 9)])


def run(runs: int | None, seed: int) -> Result:
    rows, agrees = [], True
    for m, predicted in _PREDICTED.items():
        H, X = threshold_pairs(), _POINTS[:m, None]
        pruned = Product([Thresholds(), Thresholds()]).labelings(X)
        realisable = {row.tobytes() for row in H.table[:, X[:, 0]]}
        every = np.array(list(product(H.labels, repeat=m)))
        same = _cover(H, X, pruned.table) == _cover(H, X, np.array([y for y in every if y.tobytes() in realisable]))
        nested = HypothesisClass.labelings(threshold_pairs(nested=True), X).table
        measured = (len(every), pruned.queries, len(_cover(H, X, pruned.table)), len(nested))
        rows.append([m, *(figure for pair in zip(measured, predicted, strict=True) for figure in pair)])
        agrees &= same and measured == predicted

    def draw(figure: Any) -> None:
        axis = figure.subplots()
        for at, name in enumerate(("full enumeration", "pruned queries", "cover", "cover if a <= b")):
            axis.semilogy(list(_PREDICTED), [row[1 + 2 * at] for row in rows], marker="osd^"[at], label=name)
        axis.set(xlabel="unlabelled points", ylabel="labelings")
        axis.legend()

    columns = ["m", *(name for own in ("enumerated", "queries", "cover", "if a <= b") for name in (own, "predicted"))]
    return Result("The cover of pairs of thresholds", columns, rows, agrees, "The counts are exact.", draw)


def _cover(H: FiniteClass, X: Array, labelings: Array) -> set[int]:
    return {each.hypothesis_.index for each in fit_cover(ERM(H), X, labelings, 0, None)}
