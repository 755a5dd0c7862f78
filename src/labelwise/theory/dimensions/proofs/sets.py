"""The dimensions of `CantorClass` and `HardClass`, and the fewest of their hypotheses that make a function.

All rests on one fact: a label that names a set is given by that set's hypothesis alone.
"""

from collections.abc import Iterable
from itertools import compress

import numpy as np

from labelwise.outputs.spellings import all_vectors
from labelwise.runtime.arrays import Array
from labelwise.theory.classes.constructions import ELSEWHERE, STAR, CantorClass, HardClass, SetHypothesis, set_label
from labelwise.theory.dimensions.proofs.claims import Claim, HellyClaim
from labelwise.theory.dimensions.results import Excerpt, Unrealisable, shown_size

_MOST_CELLS_SHOWN_WHOLE = 10_000
_PROOFS = {
    "graph": 'With a name or "$" as a pivot only one point is shattered, and with "*" no more than a set holds.',
    "ds": (
        'A pattern with a name has no neighbour at any other point, and no two points have both ("*", "*") and '
        '("*", "$"). So no two points have a pseudo-cube.'
    ),
    "natarajan": "It is at most the DS dimension, whose proof gives 1.",
    "littlestone": 'A name leaves one hypothesis. So only "*" and "$" can both lead on, and after "*" no "$" can.',
}


def claim(H: CantorClass | HardClass, name: str) -> Claim:
    """What is proven of the dimension `name`, for a class of two hypotheses or more."""
    size, block = _largest_sets(H)
    if name == "graph" and size > 1:
        value = size
        points = list(block[: shown_size(size)])
        sets = [_set_starred_at(H, list(compress(points, 1 - bits)), points) for bits in all_vectors(len(points))]
    elif name == "littlestone" and (deeper := _tree_across_blocks(H)) is not None:
        value = 2
        points, sets = deeper
    else:
        value = 1
        points = [block[0]]
        sets = _two_sets_that_differ_at(H, block[0])
    if not H._has_more_hypotheses_than(_MOST_CELLS_SHOWN_WHOLE // H.n_points):
        every_point = np.arange(H.n_points)
        return Claim(value, value, _PROOFS[name], Excerpt(every_point, H.labelings(every_point).table))
    return Claim(value, value, _PROOFS[name], _excerpt(H, points, sets))


def helly_claim(H: CantorClass | HardClass) -> HellyClaim:
    """The dual Helly number, for a class of two hypotheses or more."""
    if isinstance(H, CantorClass):
        proof = 'Rows that all have "*" are realisable, and a name conflicts with one other row or with none.'
        return HellyClaim(Unrealisable((0, 0), (STAR, set_label([0]))), proof)
    proof = 'Any conflict is between two rows, or is a "*" more than a set holds, or a "$" in every block.'
    size, block = _largest_sets(H)
    if size > 1 and size + 1 >= len(H.blocks):
        return HellyClaim(Unrealisable(tuple(block[: size + 1]), (STAR,) * (size + 1)), proof)
    first_points = tuple(block[0] for _, block in H.blocks)
    return HellyClaim(Unrealisable(first_points, (ELSEWHERE,) * len(first_points)), proof)


def fewest_hypotheses(H: CantorClass | HardClass, function: Array) -> list[SetHypothesis] | None:
    """The fewest hypotheses such that at every point one agrees with `function`, or None if the whole class fails to.

    Each name forces its hypothesis. The "*" that those leave take a further one for each set's worth in a block. A "$"
    is left only if all so far are of its block, and then any of another block will do.
    """
    every_point = np.arange(H.n_points)[:, None]
    is_star = function == STAR
    is_name = ~is_star & (function != ELSEWHERE)
    is_open = np.ones(H.n_points, bool)
    chosen = []
    for wanted in (is_name, is_star, function == ELSEWHERE):
        while len(open_points := np.flatnonzero(is_open & wanted)):
            together = _starred_together(H, open_points) if wanted is is_star else open_points[:1]
            hypothesis = H.consistent(every_point[together], function[together])
            if hypothesis is None:
                return None
            chosen.append(hypothesis)
            is_open[is_open] = hypothesis(every_point[is_open]) != function[is_open]
    return chosen


def _starred_together(H: CantorClass | HardClass, points: Array) -> Array:
    """As many of these sorted points, from the first on, as one hypothesis can give "*"."""
    if isinstance(H, CantorClass):
        return points
    size, block = next((size, block) for size, block in H.blocks if int(points[0]) in block)
    return points[points < block.stop][:size]


def _largest_sets(H: CantorClass | HardClass) -> tuple[int, range]:
    """The size of the largest sets, and the block that they are chosen from."""
    if isinstance(H, CantorClass):
        return min(H.d, H.n_points), range(H.n_points)
    return max(H.blocks, key=lambda sized: sized[0])


def _set_starred_at(H: CantorClass | HardClass, starred: list[int], points: list[int]) -> list[int]:
    """A set whose hypothesis gives "*" to just these of `points`, which are the first of the largest block."""
    if isinstance(H, CantorClass):
        return sorted(set(points) - set(starred))
    size, block = _largest_sets(H)
    return starred + list(block[len(points) :][: size - len(starred)])


def _two_sets_that_differ_at(H: CantorClass | HardClass, point: int) -> list[list[int]]:
    """Two sets whose hypotheses give different labels to this point, the first of the largest block."""
    size, _ = _largest_sets(H)
    if isinstance(H, HardClass) and size == 1:
        return [list(block) for _, block in H.blocks[:2]]
    return [_set_starred_at(H, starred, [point]) for starred in ([point], [])]


def _tree_across_blocks(H: CantorClass | HardClass) -> tuple[list[int], list[list[int]]] | None:
    """The points and sets of a mistake tree of depth 2, or None if there is none.

    Its root is a point whose labels "*" and "$" each leave two hypotheses.
    """
    size, block = _largest_sets(H)
    if isinstance(H, CantorClass) or size == 1:
        return None
    outside = [list(other[shift:][:its_size]) for its_size, other in H.blocks if other != block for shift in (0, 1)]
    outside = [members for members in outside if members][:2]
    if len(outside) < 2:
        return None
    inside = [list(block[:size]), [block[0], *block[2 : size + 1]]]
    return [block[0], block[1], outside[0][0]], inside + outside


def _excerpt(H: CantorClass | HardClass, points: list[int], sets: Iterable[list[int]]) -> Excerpt:
    """The labels that the hypotheses of these sets give these points."""
    rows = []
    for members in sets:
        hypothesis = H.hypothesis(members)
        assert hypothesis is not None
        rows.append(hypothesis(H.points(points)))
    return Excerpt(np.array(points), np.array(rows))
