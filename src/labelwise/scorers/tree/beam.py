"""The kernels that find a row's likeliest labels in a tree."""

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel
from labelwise.scorers.solver.lanes import prefetch

_FEATURE, _FIRST, _STOP = range(3)
"""The columns of a hash table: a feature, and the run of its weights among those of the node."""
_EMPTY = -1
_LEAST_SCORE = 1e-30
_GREATEST_SCORE = 1 - 1e-7
_WORST_MARGIN = -10.0
MOST_CHILDREN = 256
"""A child's position in its node takes one byte."""


@kernel
def _slot(feature: int, n_slots: int) -> int:
    """Where a feature's search starts: Knuth's multiplicative hash, scaled to the table."""
    return ((feature * 2654435761) & 0xFFFFFFFF) * n_slots >> 32


@kernel
def hash_tables(weight_starts: Array, features: Array) -> tuple[Array, Array]:
    """For each node, a table with open addressing from a feature to its weights: their starts, and all their slots."""
    n_nodes = len(weight_starts) - 1
    table_starts = np.zeros(n_nodes + 1, np.int64)
    for node in range(n_nodes):
        run = features[weight_starts[node] : weight_starts[node + 1]]
        table_starts[node + 1] = table_starts[node] + 2 * (run[1:] != run[:-1]).sum() + 2
    slots = np.zeros((table_starts[-1], 3), np.int32)
    slots[:, _FEATURE] = _EMPTY
    for node in range(n_nodes):
        run = features[weight_starts[node] : weight_starts[node + 1]]
        table = slots[table_starts[node] : table_starts[node + 1]]
        slot = 0
        for at, feature in enumerate(run):
            if at == 0 or feature != run[at - 1]:
                slot = _slot(feature, len(table))
                while table[slot, _FEATURE] != _EMPTY:
                    slot = slot + 1 if slot + 1 < len(table) else 0
                table[slot, _FEATURE] = feature
                table[slot, _FIRST] = at
            table[slot, _STOP] = at + 1
    return table_starts, slots


@kernel
def _add_products(
    features: Array, values: Array, weights: tuple[Array, ...], node: int, found: Array, sums: Array
) -> None:
    """Add to each child's sum the product of its weights with one row, in steps. `found` is working memory.

    Nearly every read misses the cache, so each stage asks for all the memory that the next will need.
    """
    table_starts, slots, weight_starts, children, steps, _ = weights
    first_slot = table_starts[node]
    n_slots = table_starts[node + 1] - first_slot
    first_weight = weight_starts[node]
    for feature in features:
        prefetch(slots, 3 * (first_slot + _slot(feature, n_slots)))
    n_found = 0
    for entry, feature in enumerate(features):
        slot = _slot(feature, n_slots)
        while slots[first_slot + slot, _FEATURE] != _EMPTY and slots[first_slot + slot, _FEATURE] != feature:
            slot = slot + 1 if slot + 1 < n_slots else 0
        first = first_weight + slots[first_slot + slot, _FIRST]
        prefetch(children, first)
        prefetch(steps, first)
        found[n_found, 0] = entry
        found[n_found, 1] = first
        found[n_found, 2] = first_weight + slots[first_slot + slot, _STOP]
        n_found += slots[first_slot + slot, _FEATURE] == feature
    for at in range(n_found):
        value = values[found[at, 0]]
        for weight in range(np.uint64(found[at, 1]), np.uint64(found[at, 2])):
            sums[children[weight]] += value * np.float32(steps[weight])


@kernel
def _insert(items: Array, costs: Array, item: int, cost: np.float32) -> None:
    """Put an item in a list that is sorted by cost, in place of the last."""
    place = len(items) - 1
    while place and cost < costs[place - 1]:
        items[place] = items[place - 1]
        costs[place] = costs[place - 1]
        place -= 1
    items[place] = item
    costs[place] = cost


@kernel
def _cost(margin: float) -> float:
    """What a step to a child with this margin costs. The second term only tells apart margins that are over 1."""
    margin = margin if margin > _WORST_MARGIN else _WORST_MARGIN  # Also NaN, from products that overflow.
    return max(1 - margin, 0) ** 4 + 0.05 * max(1.5 - margin, 0) ** 2


@kernel
def search(
    rows: tuple[Array, ...], children: tuple[Array, ...], weights: tuple[Array, ...], count: int, beam: int
) -> tuple[Array, Array]:
    """Rows x `count` labels, the best first, and their scores. The tuples are as `Tree.top` makes them.

    A label's cost is the sum of those along its path, and its score is exp(-cost).
    """
    indptr, indices, values = rows
    n_rows = len(indptr) - 1
    labels = np.zeros((n_rows, count), np.int64)
    costs = np.full((n_rows, count), np.inf, np.float32)
    for row in range(n_rows):
        entries = slice(indptr[row], indptr[row + 1])
        width = beam
        while costs[row, -1] == np.inf:
            costs[row] = np.inf
            _descend(indices[entries], values[entries], children, weights, width, labels[row], costs[row])
            width *= 2
    return labels, np.exp(-costs).clip(np.float32(_LEAST_SCORE), np.float32(_GREATEST_SCORE))


@kernel
def _descend(
    features: Array,
    values: Array,
    children: tuple[Array, ...],
    weights: tuple[Array, ...],
    width: int,
    labels: Array,
    label_costs: Array,
) -> None:
    """Fill `labels` and their costs for one row, keeping the `width` cheapest nodes of each level.

    Costs only grow along a path, so a node that is dearer than the last of the labels is passed over.
    """
    child_starts, targets, biases = children
    step_sizes = weights[-1]
    sums = np.empty(MOST_CHILDREN, np.float32)
    found = np.empty((len(features) + 1, 3), np.int64)
    nodes = np.zeros(1, np.int64)
    costs = np.zeros(1, np.float32)
    while costs[0] < label_costs[-1]:
        next_nodes = np.zeros(width, np.int64)
        next_costs = np.full(width, np.inf, np.float32)
        for at, node in enumerate(nodes):
            if costs[at] >= label_costs[-1]:
                break
            first = child_starts[node]
            sums[:] = 0
            _add_products(features, values, weights, int(node), found, sums)
            for child in range(child_starts[node + 1] - first):
                cost = costs[at] + np.float32(_cost(biases[first + child] + step_sizes[node] * sums[child]))
                target = targets[first + child]
                if target < 0 and cost < label_costs[-1]:
                    _insert(labels, label_costs, ~target, cost)
                elif target >= 0 and cost < next_costs[-1]:
                    _insert(next_nodes, next_costs, target, cost)
        nodes = next_nodes
        costs = next_costs
