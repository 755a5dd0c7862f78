"""The dimensions of the binary classes on real features.

With two labels the VC, Natarajan, graph and DS dimensions are one number. Points are said to be shattered if the class
labels them in every possible way.
"""

from math import comb, inf
from typing import NamedTuple, TypeAlias

import numpy as np

from labelwise.errors import InputError
from labelwise.outputs.spellings import all_vectors, label_keys
from labelwise.runtime.arrays import Array
from labelwise.theory.classes.boxes import Intervals, Rectangles, Stumps, Thresholds
from labelwise.theory.classes.halfspaces import Halfspaces
from labelwise.theory.dimensions.proofs.claims import Claim, HellyClaim
from labelwise.theory.dimensions.proofs.stumps import shattered_by_stumps
from labelwise.theory.dimensions.results import Excerpt, Unrealisable, shown_size

OnFeatures: TypeAlias = Thresholds | Intervals | Stumps | Rectangles | Halfspaces
ON_FEATURES = (Thresholds, Intervals, Stumps, Rectangles, Halfspaces)


class Shattering(NamedTuple):
    """A class's VC dimension."""

    size: int
    proof: str


def claim(H: OnFeatures, name: str) -> Claim:
    """What is proven of the dimension `name`."""
    if name == "littlestone":
        return halving_claim(n_features_if_known(H) or 1)
    size, proof = shattering(H)
    points = shattered_points(H, shown_size(size), n_features(H))
    return Claim(size, size, proof, Excerpt(points, all_vectors(len(points))))


def halving_claim(width: int) -> Claim:
    """That the Littlestone dimension is infinite, for any class that has all thresholds along the diagonal."""
    n_points = 2 ** shown_size(inf) - 1
    thresholds = np.arange(n_points) >= np.arange(n_points + 1)[:, None]
    proof = "The class has every threshold along a line, and an interval of thresholds can be halved without end."
    return Claim(inf, inf, proof, Excerpt(_on_the_diagonal(n_points, width), thresholds.astype(int)))


def shattering(H: OnFeatures) -> Shattering:
    """The VC dimension, with the reason why it is no larger."""
    width = n_features(H)
    match H:
        case Thresholds():
            return Shattering(1, "Of two points, no threshold gives 1 to the lower and 0 to the higher.")
        case Intervals():
            return Shattering(2, "Of three points, no interval holds the outer two without the middle one.")
        case Rectangles():
            return Shattering(2 * width, "A box around the outermost point on each side holds any further point.")
        case Halfspaces():
            proof = "By Radon's theorem, any d + 2 points in d dimensions have two parts whose convex hulls meet."
            return Shattering(width + 1, proof)
    size = 2
    while comb(size + 1, (size + 1) // 2) <= 2 * width:
        size += 1
    return Shattering(size, "Each half of the points must be cut off by a stump, and a feature cuts off two at most.")


def shattered_points(H: OnFeatures, count: int, width: int) -> Array:
    """`count` points with `width` features that the class shatters. `count` is at most its VC dimension."""
    match H:
        case Rectangles():
            directions = np.eye(count, width)
            return np.stack([directions, -directions], axis=1).reshape(-1, width)[:count]
        case Halfspaces():
            return np.eye(count, width, k=-1)  # The origin, and a step from it along each axis.
        case Stumps():
            return shattered_by_stumps(count, width)
    return _on_the_diagonal(count, width)


def helly_claim(H: OnFeatures, width: int | None = None) -> HellyClaim:
    """The dual Helly number. The sample's points have `width` features, or else as few as the class reads."""
    width = width or n_features(H)
    match H:
        case Thresholds():
            proof = "If no threshold fits, some 1 lies at or below some 0, and those two rows are enough."
            return _helly_claim(_on_the_diagonal(2, width), [1, 0], proof)
        case Intervals() | Rectangles(n_features=1):
            proof = "If no interval fits, some 0 lies between two 1s, and those three rows are enough."
            return _helly_claim(_on_the_diagonal(3, width), [1, 0, 1], proof)
        case Rectangles():
            corners = 1 - 2 * np.eye(width)
            proof = "If no box fits, some 0 lies in the box around the 1s. Of three or more 1s, a feature needs one."
            return _zero_among_ones(corners, np.zeros(width), proof)
        case Halfspaces():
            corners = (width + 1) * np.eye(width + 1, width, k=-1)
            proof = "By Kirchberger's theorem, rows in d dimensions can be separated if every d + 2 of them can."
            return _zero_among_ones(corners, np.ones(width), proof)
    raise InputError(
        "labelwise has no proof of the dual Helly number of Stumps. "
        "Search on some points: FiniteClass(H.labelings(points).table)."
    )


def n_features(H: OnFeatures) -> int:
    """The fewest features that the class's points can have. A class that reads them all must have been told."""
    width = n_features_if_known(H)
    if width is None:
        name = type(H).__name__
        raise InputError(f"The answer for {name} depends on the number of features. Give it: {name}(n_features=2).")
    return width


def n_features_if_known(H: OnFeatures) -> int | None:
    """As `n_features`, but None where that refuses."""
    return H.feature + 1 if isinstance(H, Thresholds | Intervals) else H.n_features


def _on_the_diagonal(count: int, width: int) -> Array:
    """The points whose features are all 0, all 1, and so on."""
    return np.arange(count, dtype=float)[:, None].repeat(width, axis=1)


def _zero_among_ones(corners: Array, inner_point: Array, proof: str) -> HellyClaim:
    """The claim for the sample that gives 1 to each of the corners, and 0 to a point that they enclose."""
    labels = [1 for _ in corners]
    return _helly_claim(np.vstack([corners, inner_point]), [*labels, 0], proof)


def _helly_claim(points: Array, labels: list[int], proof: str) -> HellyClaim:
    return HellyClaim(Unrealisable(tuple(label_keys(points)), tuple(labels)), proof)
