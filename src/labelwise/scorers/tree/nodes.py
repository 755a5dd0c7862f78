"""Train the children of one node: a linear classifier for each, under the squared hinge, `LANES` in one pass."""

from typing import NamedTuple

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import bit_count, kernel
from labelwise.scorers.solver.dual import SparseRows
from labelwise.scorers.solver.lanes import (
    LANES,
    aligned_zeros,
    lanes_over,
    larger,
    load,
    lowest_bit,
    prefetch,
    shuffle,
    store,
)

_TOL = 0.2
"""Training stops when the dual variables move, in one pass, by less than this share of their first move."""
_MOST_PASSES = 30
_COMMON_SHARE = 0.5
"""A feature in over this share of a node's rows keeps all its weights, as in dense rows many small ones add up."""
_LEAST_COMMON_ROWS = 20
_LEAST_WEIGHT = 0.1
"""Smaller weights are dropped."""
_CONSTANT_FEATURE = 0.3
"""The value of the feature whose weight is the intercept. At 1 it would drown the rest of a row, and slow training."""
_NEVER = -3.0
"""The margin of a child that no row has."""


class NodeWeights(NamedTuple):
    """The weights that were kept, one entry for each. Those of one feature are together."""

    features: Array
    children: Array
    weights: Array
    biases: Array
    """One for each child."""


class NodeTrainer:
    """Trains nodes on some of the rows of one matrix. It holds working memory, so each thread needs its own."""

    def __init__(self, X: SparseRows, row_weights: Array, C: float, usual_length: float, state: Array) -> None:
        """C and this module's constants are for rows of length 1, and are scaled to the `usual_length` of these.

        `state` is that of `shuffle`.
        """
        self.X = X
        self.usual_length = usual_length
        self.costs = (C / self.usual_length**2 * row_weights).astype(np.float32)
        self.state = state
        self._numbers = np.zeros(X.n_features, np.int32)
        self._weights = aligned_zeros(0)

    def train(self, rows: Array, on: tuple[Array, Array], unknown: tuple[Array, Array], n_children: int) -> NodeWeights:
        """`on` and `unknown` give cells as positions in `rows` and as children. A cell in both is on."""
        X = self.X
        indptr, indices, values, features, counts = _gathered(X.indptr, X.indices, X.values, rows, self._numbers)
        is_common = counts > max(_COMMON_SHARE * len(rows), _LEAST_COMMON_ROWS)
        floors = np.where(is_common, 0, _LEAST_WEIGHT / self.usual_length).astype(np.float32)
        is_trained = np.bincount(on[1], minlength=n_children) > 0
        biases = np.full(n_children, _NEVER, np.float32)
        costs = self.costs[rows]
        constant = _CONSTANT_FEATURE * self.usual_length
        blocks = []
        for first in range(0, n_children, LANES):
            children = first + np.flatnonzero(is_trained[first : first + LANES])
            signs = aligned_zeros(len(rows))
            signs[:, children - first] = -1
            _mark(signs, *unknown, first, 0)
            _mark(signs, *on, first, 1)
            W = self._zero_weights(len(features) + 1)
            duals = aligned_zeros(len(rows))
            _descend(indptr, indices, values, constant, costs, signs, duals, W, self.state)
            biases[children] = W[-1, children - first]
            blocks.append(_taken(W, floors, first))
        positions, children, weights = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
        if len(blocks) > 1:
            order = np.argsort(positions, kind="stable")
            positions, children, weights = positions[order], children[order], weights[order]
        return NodeWeights(features[positions], children, weights, biases)

    def _zero_weights(self, n_rows: int) -> Array:
        """`_taken` leaves zeros behind, so the memory serves again. Fresh pages would cost as much as a pass."""
        if len(self._weights) < n_rows:
            self._weights = aligned_zeros(min(2 * n_rows, self.X.n_features + 1))
        return self._weights[:n_rows]


@kernel
def _gathered(
    indptr: Array, indices: Array, values: Array, rows: Array, numbers: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """Some rows as CSR over only their own features; then those features, and how many of the rows have each.

    `numbers` is working memory, with a 0 for every feature before and after.
    """
    size = (indptr[rows + 1] - indptr[rows]).sum()
    starts = np.zeros(len(rows) + 1, np.int64)
    positions = np.empty(size, np.int32)
    entries = np.empty(size, np.float32)
    features = np.empty(min(size, len(numbers)) + 1, np.int32)
    counts = np.zeros(len(features), np.int32)
    n_features = 0
    filled = 0
    for at, row in enumerate(rows):
        coming = indptr[rows[min(at + 4, len(rows) - 1)]]
        prefetch(indices, coming)
        prefetch(values, coming)
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            feature = np.uint32(indices[entry])
            is_new = numbers[feature] == 0
            features[n_features] = feature
            n_features += is_new
            number = numbers[feature] + is_new * n_features
            numbers[feature] = number
            counts[np.uint32(number - 1)] += 1
            positions[filled] = number - 1
            entries[filled] = values[entry]
            filled += 1
        starts[at + 1] = filled
    numbers[features[:n_features]] = 0
    return starts, positions, entries, features[:n_features], counts[:n_features]


@kernel
def _mark(signs: Array, rows: Array, children: Array, first: int, sign: int) -> None:
    """Set those of the cells whose children are in the block that starts at `first`."""
    for cell, child in enumerate(children):
        if first <= child < first + LANES:
            signs[rows[cell], child - first] = sign


@kernel
def _descend(
    indptr: Array,
    indices: Array,
    values: Array,
    constant: float,
    costs: Array,
    signs: Array,
    duals: Array,
    W: Array,
    state: Array,
) -> None:
    """Dual coordinate descent (Hsieh and others, 2008) on 0.5 |w|^2 + sum_i cost_i max(0, 1 - sign_i w . x_i)^2.

    A sign of 0 leaves that row out for that lane. The last row of `W` takes the intercepts, for a feature that
    is `constant` in every row.
    """
    n_rows = len(signs)
    order = np.arange(n_rows)
    bias = load(W, len(W) - 1)
    movement = np.empty((1, LANES), np.float32)
    first_movement = 0.0
    for number in range(_MOST_PASSES):
        shuffle(order, state)
        moved = bias * 0.0
        for at in range(n_rows):
            # The order is random, so the processor cannot guess which memory comes next.
            far = order[min(at + 6, n_rows - 1)]
            near = order[min(at + 3, n_rows - 1)]
            prefetch(indptr, far)
            prefetch(costs, far)
            for half in (0, LANES // 2):
                prefetch(signs, near * LANES + half)
                prefetch(duals, near * LANES + half)
            for entry in range(indptr[near], indptr[near + 1] + 15, 16):
                prefetch(indices, entry)
                prefetch(values, entry)

            row = order[at]
            entries = range(np.uint64(indptr[row]), np.uint64(indptr[row + 1]))
            margin = bias
            squared_length = np.float32(constant * constant)
            for entry in entries:
                margin = margin + values[entry] * load(W, indices[entry])
                squared_length += values[entry] * values[entry]
            sign = load(signs, row)
            dual = load(duals, row)
            softness = np.float32(0.5) / costs[row]
            slope = sign * (margin - sign) + softness * dual
            step = larger(dual - slope * (np.float32(1) / (squared_length + softness)), 0.0) - dual
            store(duals, row, dual + step)
            moved = moved + step * step
            change = step * sign
            bias = bias + change * (constant * constant)
            for entry in entries:
                store(W, indices[entry], load(W, indices[entry]) + values[entry] * change)
        store(movement, 0, moved)
        if number == 0:
            first_movement = movement.sum()
        if movement.sum() <= _TOL**2 * first_movement:
            break
    store(W, len(W) - 1, bias)


@kernel
def _taken(W: Array, floors: Array, first_child: int) -> tuple[Array, Array, Array]:
    """The weights that are larger than their feature's floor, as features, children and values. `W` is left at 0."""
    masks = np.empty(len(floors), np.int64)
    count = 0
    for feature, floor in enumerate(floors):
        weights = load(W, feature)
        masks[feature] = lanes_over(larger(weights, 0.0 - weights), floor)
        count += bit_count(masks[feature])
    features = np.empty(count, np.int32)
    children = np.empty(count, np.uint8)
    values = np.empty(count, np.float32)
    filled = 0
    for feature, mask in enumerate(masks):
        while mask:
            lane = lowest_bit(mask)
            features[filled] = feature
            children[filled] = first_child + lane
            values[filled] = W[feature, lane]
            filled += 1
            mask &= mask - 1
    W[:] = 0
    return features, children, values
