"""Expected losses of candidate label sets, for losses that depend only on counts.

Each row looks only at its 64 likeliest labels, so a set is one machine word: bit j stands for the row's label of
rank j. `table[size, hits, misses]` is the loss of choosing `size` labels.
"""

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import bit_count, kernel

_NEGLIGIBLE = 1e-6
_TILTS = 8
_ONE = np.uint64(1)


@kernel
def as_masks(order: Array, likely: Array, indptr: Array, indices: Array, n_labels: int) -> Array:
    """Each row's `likely` sets, given as rows of a CSR matrix, as words over that row's ranked labels."""
    masks, bits = np.zeros(likely.shape, np.uint64), np.zeros(n_labels, np.uint64)
    for row in range(len(order)):
        for rank in range(order.shape[1]):
            bits[order[row, rank]] = _ONE << np.uint64(rank)
        for at in range(likely.shape[1]):
            for entry in range(indptr[likely[row, at]], indptr[likely[row, at] + 1]):
                masks[row, at] |= bits[indices[entry]]
        for rank in range(order.shape[1]):
            bits[order[row, rank]] = 0
    return masks


@kernel
def tilted(logs: Array, masks: Array, P: Array) -> Array:
    """Weights on each row's sets, tilted from `logs` until each ranked label's total is close to its probability.

    The scorers' weights say which labels go together; the calibrated probabilities say how often each occurs.
    """
    n_sets, n_ranks = logs.shape[1], P.shape[1]
    weights, tried = np.empty(logs.shape), np.empty(n_sets)
    totals, moved, factors = np.empty(n_ranks), np.empty(n_ranks), np.ones(n_ranks)
    starts, members = np.zeros(n_sets + 1, np.int64), np.empty(n_sets * n_ranks + 1, np.int64)
    for row in range(len(logs)):
        for at in range(n_sets):
            end, word, rank = starts[at], masks[row, at], 0
            while word:
                members[end] = rank
                end, word, rank = end + np.int64(word & _ONE), word >> _ONE, rank + 1
            starts[at + 1], weights[row, at] = end, np.exp(logs[row, at] - logs[row, 0])
        step, least = 0.5, np.inf
        factors[:] = 1
        for _ in range(_TILTS):
            for at in range(n_sets):
                tried[at] = weights[row, at]
                for entry in range(starts[at], starts[at + 1]):
                    tried[at] *= factors[members[entry]]
            moved[:], total, error = 0, tried.sum(), 0.0
            for at in range(n_sets):
                tried[at] /= total
                for entry in range(starts[at], starts[at + 1]):
                    moved[members[entry]] += tried[at]
            for rank in range(n_ranks):
                error += (moved[rank] - P[row, rank]) ** 2
            # Where many labels go together a fixed step overshoots, and the weights run away.
            if error < least:
                least = error
                for at in range(n_sets):
                    weights[row, at] = tried[at]
                for rank in range(n_ranks):
                    totals[rank] = moved[rank]
            else:
                step /= 3
            for rank in range(n_ranks):
                p, now = P[row, rank], totals[rank]
                odds = (p + 1e-5) * (1.00001 - now) / ((1.00001 - p) * (now + 1e-5))
                factors[rank] = min(max(odds, 0.135), 7.4) ** step
    return weights


@kernel
def joint_risks(options: Array, masks: Array, sizes: Array, weights: Array, table: Array) -> Array:
    """Under weights on a few sets, whose full `sizes` include labels outside the row's 64."""
    risks, most = np.zeros(options.shape), table.shape[2] - 1
    for row in range(len(options)):
        for at in range(options.shape[1]):
            size = bit_count(options[row, at])
            for other in range(masks.shape[1]):
                hits = bit_count(options[row, at] & masks[row, other])
                risks[row, at] += weights[row, other] * table[size, hits, min(max(sizes[row, other] - hits, 0), most)]
    return risks


@kernel
def add_label(counts: Array, length: int, p: float) -> int:
    """Update the distribution of a count, held in its first `length` places, for one more independent label."""
    if length < len(counts):
        counts[length] = 0
        length += 1
    for count in range(length - 1, 0, -1):
        counts[count] += (counts[count - 1] - counts[count]) * p
    counts[0] *= 1 - p
    return length - 1 if length > 1 and counts[length - 1] < _NEGLIGIBLE * counts[length - 2] else length


@kernel
def independent_risks(options: Array, P: Array, tails: Array, table: Array) -> Array:
    """Labels independent. `P` is in rank order; the count of true labels beyond it is Poisson with mean `tails`."""
    risks, room = np.zeros(options.shape), table.shape[2]
    tail, hits, misses = np.zeros(room), np.zeros(P.shape[1] + 1), np.zeros(room)
    for row in range(len(options)):
        tail[0], n_tail = np.exp(-tails[row]), 1
        while n_tail < room and (n_tail < tails[row] or tail[n_tail - 1] > _NEGLIGIBLE):
            tail[n_tail] = tail[n_tail - 1] * tails[row] / n_tail
            n_tail += 1
        for at in range(options.shape[1]):
            if at and options[row, at] == options[row, at - 1]:
                risks[row, at] = risks[row, at - 1]
                continue
            hits[0], n_hits, n_misses = 1.0, 1, n_tail
            for count in range(n_tail):
                misses[count] = tail[count]
            for rank in range(P.shape[1] - 1, -1, -1):
                if (options[row, at] >> np.uint64(rank)) & _ONE:
                    n_hits = add_label(hits, n_hits, P[row, rank])
                else:
                    n_misses = add_label(misses, n_misses, P[row, rank])
            size = bit_count(options[row, at])
            for hit in range(n_hits):
                total = 0.0
                for miss in range(n_misses):
                    total += misses[miss] * table[size, hit, miss]
                risks[row, at] += hits[hit] * total
    return risks
