"""Points that decision stumps label in every way, with as few features as can do it.

A feature puts the points in an order, and a stump cuts off the first few or the last few. It can give 1 to either side,
so only sets of up to half the points need be cut off. Those sets fall into chains, each of which grows a point at a
time up to a half. One feature then serves two chains whose halves are disjoint: one from each end.
"""

from itertools import combinations

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.theory.dimensions.set_cover import MOST_NODES, least_cover

Half = tuple[int, ...]


def shattered_by_stumps(n_points: int, n_features: int) -> Array:
    """Points x features. There must be a feature for every two sets of `n_points // 2` points."""
    halves = list(combinations(range(n_points), n_points // 2))
    points = np.zeros((n_points, n_features))
    for feature, (low, high) in enumerate(_disjoint_pairs(halves)):
        points[_order_of_leaving(low, n_points), feature] = -1 - np.arange(len(low))
        points[_order_of_leaving(high, n_points), feature] = 1 + np.arange(len(high))
    return points


def _disjoint_pairs(halves: list[Half]) -> list[tuple[Half, Half]]:
    """The fewest pairs of disjoint halves that have every half among them."""
    pairs = [(low, high) for low, high in combinations(halves, 2) if not set(low) & set(high)]
    has_half = np.array([[half in pair for half in halves] for pair in pairs])
    return [pairs[row] for row in least_cover(has_half, MOST_NODES).rows]


def _order_of_leaving(half: Half, n_points: int) -> list[int]:
    """The half's points, in the order in which they leave it on the way down its chain.

    Write a member as ")" and any other point as "(". The members that close no bracket leave first, from the right.
    Every smaller set is then met below some half, as these are the symmetric chains of Greene and Kleitman.
    """
    unmatched = []
    matched = []
    n_open = 0
    for point in range(n_points):
        if point not in half:
            n_open += 1
        elif n_open > 0:
            n_open -= 1
            matched.append(point)
        else:
            unmatched.append(point)
    return unmatched[::-1] + matched
