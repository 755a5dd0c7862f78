"""The dimensions of a `Product` of binary classes on real features. Each of those classes is a factor."""

from math import prod
from typing import cast

import numpy as np

from labelwise.errors import InputError
from labelwise.outputs.spellings import all_vectors, label_keys
from labelwise.runtime.arrays import Array
from labelwise.theory.classes.boxes import Intervals, Rectangles, Thresholds
from labelwise.theory.classes.combined import Product
from labelwise.theory.dimensions.proofs import binary
from labelwise.theory.dimensions.proofs.binary import ON_FEATURES, OnFeatures
from labelwise.theory.dimensions.proofs.claims import Claim, HellyClaim
from labelwise.theory.dimensions.results import Excerpt, Unrealisable, shown_size
from labelwise.theory.sample_sizes import sauer

_LABEL_FURTHER_UP = {Thresholds: 1, Intervals: 0, Rectangles: 0}
"""These can shatter some points while all points far below them get 0, and all far above them get this label."""
_SPACING = 10
"""The distance between the points of one factor and those of the next, in every feature."""


def has_proofs(H: Product) -> bool:
    return all(type(factor) in ON_FEATURES for factor in H.classes)


def claim(H: Product, name: str) -> Claim:
    """What is proven of the dimension `name`. It may be only a range."""
    factors = cast(tuple[OnFeatures, ...], H.classes)
    if name == "littlestone":
        halving = binary.halving_claim(max(binary.n_features_if_known(factor) or 1 for factor in factors))
        table = _in_coordinate(0, halving.excerpt.table, len(factors))
        return halving._replace(excerpt=Excerpt(halving.excerpt.points, table))

    width = _n_features(factors)
    sizes = [binary.shattering(factor).size for factor in factors]
    side_by_side = {at: sizes[at] for at, factor in enumerate(factors) if type(factor) in _LABEL_FURTHER_UP}
    hardest_alone = {int(np.argmax(sizes)): max(sizes)}
    shares = max(side_by_side, hardest_alone, key=lambda shares: sum(shares.values()))
    lower = sum(shares.values())
    excerpt = _excerpt(factors, shares, width)
    if name == "natarajan":
        proof = "Each point's two vectors differ in some coordinate, whose class shatters all the points that use it."
        return Claim(lower, sum(sizes), proof, excerpt)
    proof = "It takes 2^d labelings of d points, and Sauer's lemma limits those of each coordinate."
    return Claim(lower, _most_points_with_enough_labelings(sizes), proof, excerpt)


def helly_claim(H: Product) -> HellyClaim:
    """The dual Helly number, which is the largest of any factor."""
    factors = cast(tuple[OnFeatures, ...], H.classes)
    width = _n_features(factors)
    samples = [binary.helly_claim(factor, width).sample for factor in factors]
    coordinate = int(np.argmax([len(sample.points) for sample in samples]))
    largest = samples[coordinate]
    vectors = _in_coordinate(coordinate, np.array(largest.labels), len(factors))
    proof = "A sample is unrealisable just if one coordinate is, so the number is the largest of any coordinate."
    return HellyClaim(Unrealisable(largest.points, tuple(label_keys(vectors))), proof)


def _n_features(factors: tuple[OnFeatures, ...]) -> int:
    """The fewest features that suit every factor. If no number does, they are refused."""
    width = max(map(binary.n_features, factors))
    for factor in factors:
        if not isinstance(factor, Thresholds | Intervals) and factor.n_features != width:
            raise InputError(f"The product has {factor!r}, but another class needs {width} features. Match them.")
    return width


def _excerpt(factors: tuple[OnFeatures, ...], shares: dict[int, int], width: int) -> Excerpt:
    """Points on which the product makes every choice between two vectors. `shares` has each coordinate's number."""
    n_points = shown_size(sum(shares.values()))
    choices = all_vectors(n_points)
    points = np.zeros((n_points, width))
    table = np.zeros((len(choices), n_points, len(factors)), np.int64)
    start = 0
    for coordinate, size in shares.items():
        stop = min(start + size, n_points)
        if start == stop:
            break
        factor = factors[coordinate]
        points[start:stop] = binary.shattered_points(factor, stop - start, width) + _SPACING * start
        table[:, start:stop, coordinate] = choices[:, start:stop]
        table[:, stop:, coordinate] = _LABEL_FURTHER_UP.get(type(factor), 0)
        start = stop
    return Excerpt(points, table)


def _in_coordinate(coordinate: int, labels: Array, n_labels: int) -> Array:
    """Vectors with these labels in one coordinate. The others are 0, which each of the classes can give everywhere."""
    vectors = np.zeros((*labels.shape, n_labels), np.int64)
    vectors[..., coordinate] = labels
    return vectors


def _most_points_with_enough_labelings(sizes: list[int]) -> int:
    """The largest d for which classes of these VC dimensions may together have 2^d labelings of d points."""
    # Past the largest size each further point multiplies the count by less, so the first d that fails ends the search.
    n_points = max(sizes)
    while prod(sauer(n_points + 1, size) for size in sizes) >= 2 ** (n_points + 1):
        n_points += 1
    return n_points
