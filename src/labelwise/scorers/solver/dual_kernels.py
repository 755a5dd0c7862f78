"""The passes over the rows of dual coordinate ascent, for `LANES` labels at a time.

A row of the weights W (features + 1 x LANES) or of the dual state P (rows x LANES) is one machine vector.
"""

from typing import Any

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel
from labelwise.scorers.solver.lanes import (
    LANES,
    floor_log2_of_ratio,
    larger,
    load,
    prefetch,
    smaller,
    store,
    times_power_of_two,
    zero_where_nan,
)


@kernel
def sigmoid(z: Any) -> Any:
    """exp(-z) is a Taylor polynomial at -z/32, squared five times; the result is good to about 1e-6."""
    t = smaller(larger(z, -24.0), 16.0) * (-1 / 32)
    e = 1.0 + t * (1.0 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720))))))
    for _ in range(5):
        e = e * e
    return 1.0 / (1.0 + e)


@kernel
def log(x: Any) -> Any:
    """Split off a power of two, then sum the series of 2 artanh((m - 1) / (m + 1))."""
    power = floor_log2_of_ratio(x, 0.70710678)
    m = times_power_of_two(x, 0.0 - power)
    t = (m - 1.0) / (m + 1.0)
    u = t * t
    return power * 0.69314718 + t * (2.0 + u * (2 / 3 + u * (2 / 5 + u * (2 / 7))))


@kernel
def ascend(
    indptr: Array, indices: Array, values: Array, lengths: Array, costs: Array, order: Array, P: Array, W: Array
) -> float:
    """Visit the rows in `order`, moving each p toward sigmoid(w . x) while keeping W = sum_i cost_i (y_i - p_i) x_i.

    `lengths` are the rows' squared lengths, with the intercept's 1. A NaN in P is an unknown label, and moves
    nothing. Returns an estimate of the duality gap during the pass.
    """
    n = len(order)
    intercept_row = len(W) - 1
    bias = load(W, intercept_row)
    gap = bias * 0.0  # A vector of zeros.
    for t in range(n):
        # The order is random, so the processor cannot guess which memory comes next.
        far = order[min(t + 8, n - 1)]
        near = order[min(t + 3, n - 1)]
        prefetch(indptr, far)
        prefetch(lengths, far)
        prefetch(costs, far)
        prefetch(P, near * LANES)
        prefetch(P, near * LANES + 16)
        for at in range(indptr[near], indptr[near + 1] + 15, 16):
            prefetch(indices, at)
            prefetch(values, at)

        i = order[t]
        start = np.uint64(indptr[i])
        stop = np.uint64(indptr[i + 1])
        z = bias
        for entry in range(start, stop):
            z = z + values[entry] * load(W, indices[entry])
        p = load(P, i)
        goal = sigmoid(z)
        # The sigmoid is steepest at the point between p and its goal that is nearest 1/2; this step cannot overshoot.
        steepest = smaller(larger(smaller(p, goal), 0.5), larger(p, goal))
        slope = steepest * (1.0 - steepest) + 1e-12
        distance = zero_where_nan(goal - p, p)
        step = zero_where_nan(distance / (1.0 + lengths[i] * costs[i] * slope), p)
        store(P, i, p + step)
        gap = gap + zero_where_nan(costs[i] * distance * distance / slope, p)
        change = step * -costs[i]
        bias = bias + change
        for entry in range(start, stop):
            store(W, indices[entry], load(W, indices[entry]) + values[entry] * change)
    store(W, intercept_row, bias)
    lanes = np.empty((1, LANES), np.float32)
    store(lanes, 0, gap)
    return float(lanes.sum()) / 2


@kernel
def measure(
    indptr: Array, indices: Array, values: Array, costs: Array, rows: Array, P: Array, W: Array
) -> tuple[float, float]:
    """The duality gap, sum_i cost_i KL(p_i, sigmoid(w . x_i)), and the dual objective, both summed over labels."""
    gap = dual = 0.0
    sums = np.empty((2, LANES), np.float32)
    bias = load(W, len(W) - 1)
    for first in range(0, len(rows), 256):  # Short float32 sums, added up in float64.
        divergence = entropy = bias * 0.0
        for i in rows[first : first + 256]:
            z = bias
            for entry in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
                z = z + values[entry] * load(W, indices[entry])
            p = load(P, i)
            goal = sigmoid(z)
            # The floors keep the logarithms finite.
            yes = larger(p, 1e-12)
            no = larger(1.0 - p, 1e-12)
            minus_entropy = yes * log(yes) + no * log(no)
            row_divergence = minus_entropy - yes * log(goal) - no * log(larger(1.0 - goal, 1e-7))
            divergence = divergence + zero_where_nan(costs[i] * row_divergence, p)
            entropy = entropy - zero_where_nan(costs[i] * minus_entropy, p)
        store(sums, 0, divergence)
        store(sums, 1, entropy)
        for k in range(LANES):
            gap += sums[0, k]
            dual += sums[1, k]
    for w in W.reshape(-1):
        dual -= 0.5 * w * w
    return gap, dual
