"""Put labels whose rows are alike under one node: spherical k-means on the labels' centroids, with a cap on size."""

import math

import numpy as np
from scipy import sparse

from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.compiling import kernel
from labelwise.scorers.solver.dual import SparseRows
from labelwise.scorers.solver.lanes import LANES, aligned_zeros, load, shuffle, store

_MOST_TERMS = 200
"""A centroid keeps about this many of its largest entries. The others cost time, and are mostly noise."""
_MOST_ROWS = 200
"""A centroid is the mean of at most about this many of its label's rows."""
_ROUNDS = 4
_SLACK = 2
"""A cluster may be this many times as large as an even share."""


def centroids(X: SparseRows, rows_by_label: Matrix) -> Matrix:
    """Labels x features, CSR: the direction of each label's rows. `rows_by_label`, CSR, holds the rows' weights."""
    label_starts = rows_by_label.indptr.astype(np.int64)
    label_rows = rows_by_label.indices.astype(np.int64)
    row_weights = rows_by_label.data.astype(np.float32)
    starts, features, values = _centroids(
        X.indptr, X.indices, X.values, X.n_features, label_starts, label_rows, row_weights
    )
    return sparse.csr_array((values, features, starts), (rows_by_label.shape[0], X.n_features))


def clusters(points: Matrix, count: int, state: Array) -> list[Array]:
    """The numbers of the rows of `points` in each of about `count` clusters. `state` is that of `shuffle`."""
    if count <= LANES:
        return _k_means(points, count, state)
    n_points = points.shape[0]
    found = []
    for part in _k_means(points, math.ceil(math.sqrt(count)), state):
        share = max(round(count * len(part) / n_points), 1)
        found += [part[cluster] for cluster in _k_means(points[part], min(share, LANES), state)]
    return found


def _k_means(points: Matrix, count: int, state: Array) -> list[Array]:
    n_points = points.shape[0]
    capacity = math.ceil(_SLACK * n_points / count)
    features, n_features = _renumbered(points.indices.astype(np.int32, copy=False), points.shape[1])
    sums = aligned_zeros(n_features + 1)
    homes = _assign(points.indptr.astype(np.int64), features, points.data, sums, count, capacity, state)
    sizes = np.bincount(homes)
    return np.split(np.argsort(homes, kind="stable"), np.cumsum(sizes[sizes > 0])[:-1])


@kernel
def _renumbered(features: Array, n_features: int) -> tuple[Array, int]:
    """The features numbered from 0 as they first occur, and how many there are."""
    numbers = np.zeros(n_features, np.int32)
    renumbered = np.empty(len(features), np.int32)
    count = 0
    for entry, feature in enumerate(features):
        count += numbers[feature] == 0
        numbers[feature] = numbers[feature] or count
        renumbered[entry] = numbers[feature] - 1
    return renumbered, count


@kernel
def _centroids(
    indptr: Array,
    indices: Array,
    values: Array,
    n_features: int,
    label_starts: Array,
    label_rows: Array,
    row_weights: Array,
) -> tuple[Array, Array, Array]:
    n_labels = len(label_starts) - 1
    room = 0
    for label in range(n_labels):
        rows = label_rows[label_starts[label] : label_starts[label + 1]]
        room += min((indptr[rows + 1] - indptr[rows]).sum(), _MOST_TERMS)
    starts = np.zeros(n_labels + 1, np.int64)
    kept_features = np.empty(room, np.int32)
    kept_values = np.empty(room, np.float32)
    sums = np.zeros(n_features, np.float32)
    last_label = np.full(n_features, -1, np.int32)
    touched = np.empty(n_features + 1, np.int32)
    n_kept = 0
    for label in range(n_labels):
        rows = label_rows[label_starts[label] : label_starts[label + 1]]
        n_touched = 0
        for at in range(0, len(rows), 1 + len(rows) // _MOST_ROWS):
            row = rows[at]
            weight = row_weights[label_starts[label] + at]
            for entry in range(indptr[row], indptr[row + 1]):
                feature = indices[entry]
                touched[n_touched] = feature
                n_touched += last_label[feature] != label
                last_label[feature] = label
                sums[feature] += weight * values[entry]
        features = touched[:n_touched]
        least = _least_kept(sums, features)
        first = n_kept
        for feature in features:
            if abs(sums[feature]) >= least and n_kept - first < _MOST_TERMS:
                kept_features[n_kept] = feature
                kept_values[n_kept] = sums[feature]
                n_kept += 1
            sums[feature] = 0
        kept_values[first:n_kept] /= max(np.sqrt(np.square(kept_values[first:n_kept]).sum()), 1e-30)
        starts[label + 1] = n_kept
    return starts, kept_features[:n_kept], kept_values[:n_kept]


@kernel
def _least_kept(sums: Array, features: Array) -> float:
    """A size that somewhat under `_MOST_TERMS` of these features' sums reach. It is judged from a sample of them."""
    if len(features) <= _MOST_TERMS:
        return 0.0
    sample = np.abs(sums[features[:: 1 + len(features) // 256]])
    place = len(sample) - 1 - int(0.8 * len(sample) * _MOST_TERMS / len(features))
    return float(np.partition(sample, place)[place])


@kernel
def _assign(
    indptr: Array, indices: Array, values: Array, sums: Array, count: int, capacity: int, state: Array
) -> Array:
    """Each point's cluster, by Hartigan's method: a point leaves its cluster, and joins the one that it adds most to.

    The aim is the total length of the clusters' `sums`, which are features x `LANES`. Points have length 1 or 0.
    """
    order = np.arange(len(indptr) - 1)
    homes = np.full(len(order), -1)
    sizes = np.zeros(count, np.int64)
    squared_lengths = np.zeros(count)
    products = np.zeros((1, LANES), np.float32)
    for _ in range(_ROUNDS):
        shuffle(order, state)
        for point in order:
            entries = range(np.uint64(indptr[point]), np.uint64(indptr[point + 1]))
            total = load(sums, len(sums) - 1)  # The last row stays 0.
            square = 0.0
            for entry in entries:
                total = total + values[entry] * load(sums, indices[entry])
                square += values[entry] * values[entry]
            store(products, 0, total)
            old_home = homes[point]
            if old_home >= 0:
                products[0, old_home] -= square
                squared_lengths[old_home] = max(squared_lengths[old_home] - 2 * products[0, old_home] - square, 0)
                sizes[old_home] -= 1
            home = -1
            best_gain = -np.inf
            for cluster in range(count):
                before = squared_lengths[cluster]
                after = max(before + 2 * products[0, cluster] + square, 0)
                gain = np.sqrt(after) - np.sqrt(before) - 1e-9 * sizes[cluster]  # A tie goes to the smaller.
                if sizes[cluster] < capacity and (home < 0 or gain > best_gain):
                    home = cluster
                    best_gain = gain
            homes[point] = home
            sizes[home] += 1
            squared_lengths[home] = max(squared_lengths[home] + 2 * products[0, home] + square, 0)
            if home != old_home:
                for entry in entries:
                    sums[indices[entry], home] += values[entry]
                    if old_home >= 0:
                        sums[indices[entry], old_home] -= values[entry]
    return homes
