"""A pruned search finds the same cover as trying every sequence of labels does, with far fewer queries.

A labeling gives each of some points a label. The cover of those points is the set of hypotheses that ERM (empirical
risk minimisation) picks, over all the labelings that the class can give them. Algorithm 3 of Raman, Subedi and Tewari,
A Characterization of Multilabel Learnability, selects its answer from such a cover.

The pruned search labels one more point at a time. Each query asks whether some hypothesis gives the labels so far, and
if none does, they are not extended. The class here has two labels, each with a threshold of its own, a and b.
"""

from functools import partial
from itertools import combinations_with_replacement, product
from typing import Any, NamedTuple

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.theory import ERM, FiniteClass, HypothesisClass, Product, Thresholds
from labelwise.theory.experiments.result import MARKERS, Result


class Counts(NamedTuple):
    """The work and the outcome of the two searches, on one set of points."""

    enumerated: int
    """The number of all sequences of labels for the points."""
    queries: int
    """The number of partial labelings that the pruned search asks about."""
    cover: int
    """The number of hypotheses in the cover."""
    nested_cover: int
    """The size of the cover if the first threshold may not be above the second."""


_POINTS = np.array([3, 6, 1, 4, 7, 2, 5, 0])
"""Each search is on the first few of these."""
_PREDICTED = {
    2: Counts(enumerated=16, queries=20, cover=9, nested_cover=6),
    4: Counts(enumerated=256, queries=120, cover=25, nested_cover=15),
    8: Counts(enumerated=65_536, queries=816, cover=81, nested_cover=45),
}
"""By the number of points, m. A threshold can label m points in m + 1 ways, and every count follows from that."""


def threshold_pairs(nested: bool = False) -> FiniteClass:
    """The class that gives each point x from 0 to 7 the labels x >= a and x >= b; if `nested`, only with a <= b."""
    x = np.arange(8)
    levels = range(9)
    pairs = combinations_with_replacement(levels, 2) if nested else product(levels, repeat=2)
    return FiniteClass([np.column_stack([x >= a, x >= b]).astype(int) for a, b in pairs])


def run(runs: int | None, seed: int) -> Result:
    """Run both searches on 2, 4 and 8 points. Nothing here is random, so neither argument is used."""
    hypotheses = threshold_pairs()
    measured = {}
    covers_agree = True
    for n_points in _PREDICTED:
        X = _POINTS[:n_points, None]
        pruned = Product([Thresholds(), Thresholds()]).labelings(X)
        cover = _cover(hypotheses, X, pruned.table)

        enumerated = np.array(list(product(hypotheses.labels, repeat=n_points)))
        realisable = {labeling.tobytes() for labeling in hypotheses.table[:, X[:, 0]]}
        covers_agree &= cover == _cover(hypotheses, X, [y for y in enumerated if y.tobytes() in realisable])

        # A class that is a table would just list its distinct rows, so the base class's pruned search is called.
        nested = HypothesisClass.labelings(threshold_pairs(nested=True), X)
        measured[n_points] = Counts(len(enumerated), pruned.queries, len(cover), len(nested.table))
    return Result(
        title="The cover of pairs of thresholds",
        columns=["m", *_interleaved(("enumerated", "queries", "cover", "if a <= b"), ("predicted",) * 4)],
        rows=[[n_points, *_interleaved(measured[n_points], predicted)] for n_points, predicted in _PREDICTED.items()],
        agrees=covers_agree and measured == _PREDICTED,
        remark="The counts are exact. m is the number of points, and a and b are the two thresholds.",
        draw=partial(_draw, measured),
    )


def _cover(hypotheses: FiniteClass, X: Array, labelings: Array | list[Array]) -> set[int]:
    """The hypotheses that ERM picks for these labelings of `X`, as the numbers of their rows in the class's table."""
    return {ERM(hypotheses).fit(X, y).hypothesis_.index for y in labelings}  # type: ignore[attr-defined]


def _interleaved(first: tuple[Any, ...], second: tuple[Any, ...]) -> list[Any]:
    """The items of both in turn: first[0], second[0], first[1], and so on."""
    return [item for pair in zip(first, second, strict=True) for item in pair]


def _draw(measured: dict[int, Counts], figure: Any) -> None:
    """Plot each of the four counts against the number of points."""
    axis = figure.subplots()
    for at, name in enumerate(("full enumeration", "pruned queries", "cover", "cover if a <= b")):
        axis.semilogy(list(measured), [counts[at] for counts in measured.values()], marker=MARKERS[at], label=name)
    axis.set(xlabel="unlabelled points", ylabel="count")
    axis.legend()
