"""Expected losses of candidate label sets, for losses that depend only on counts.

Each row looks only at its 64 likeliest labels, so a set is one machine word: bit j stands for the row's label of
rank j. `table[size, hits, misses]` is the loss of choosing `size` labels.
"""

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import bit_count, kernel

_NEGLIGIBLE = 1e-6
_TILTS = 8
_LEAST_RATIO = 0.135
_MOST_RATIO = 7.4
"""One tilt moves a label's log odds by at most about 2."""
_ONE = np.uint64(1)


@kernel
def as_masks(order: Array, likely: Array, indptr: Array, indices: Array, n_labels: int) -> Array:
    """Each row's `likely` sets, given as rows of a CSR matrix, as words over the labels in its `order`."""
    masks = np.zeros(likely.shape, np.uint64)
    label_bits = np.zeros(n_labels, np.uint64)
    for row in range(len(order)):
        for rank in range(order.shape[1]):
            label_bits[order[row, rank]] = _ONE << np.uint64(rank)
        for at in range(likely.shape[1]):
            for entry in range(indptr[likely[row, at]], indptr[likely[row, at] + 1]):
                masks[row, at] |= label_bits[indices[entry]]
        for rank in range(order.shape[1]):
            label_bits[order[row, rank]] = 0
    return masks


@kernel
def tilted(log_weights: Array, masks: Array, P: Array) -> Array:
    """Weights on each row's sets, tilted from `log_weights` until each label's total is close to its probability.

    The scorers' weights say which labels go together; the calibrated probabilities `P`, in rank order, say how often
    each occurs. A tilt multiplies a set's weight by one factor for each of its labels.
    """
    n_rows, n_sets = log_weights.shape
    n_ranks = P.shape[1]
    weights = np.empty((n_rows, n_sets))
    totals = np.empty(n_ranks)
    tried_weights = np.empty(n_sets)
    tried_totals = np.empty(n_ranks)
    factors = np.ones(n_ranks)
    starts = np.zeros(n_sets + 1, np.int64)
    members = np.empty(n_sets * n_ranks + 1, np.int64)
    for row in range(n_rows):
        _list_members(masks[row], starts, members)
        for at in range(n_sets):
            weights[row, at] = np.exp(log_weights[row, at] - log_weights[row, 0])
        step = 0.5
        least_error = np.inf
        factors[:] = 1
        for _ in range(_TILTS):
            _tilt(weights[row], factors, starts, members, tried_weights, tried_totals)
            error = 0.0
            for rank in range(n_ranks):
                error += (tried_totals[rank] - P[row, rank]) ** 2
            if error < least_error:
                least_error = error
                for at in range(n_sets):
                    weights[row, at] = tried_weights[at]
                for rank in range(n_ranks):
                    totals[rank] = tried_totals[rank]
            else:
                step /= 3  # Where many labels go together a fixed step overshoots, and the weights run away.
            for rank in range(n_ranks):
                wanted = P[row, rank]
                odds_ratio = (wanted + 1e-5) * (1.00001 - totals[rank]) / ((1.00001 - wanted) * (totals[rank] + 1e-5))
                factors[rank] = min(max(odds_ratio, _LEAST_RATIO), _MOST_RATIO) ** step
    return weights


@kernel
def _list_members(masks: Array, starts: Array, members: Array) -> None:
    """Fill `starts` and `members` so that `members[starts[k] : starts[k + 1]]` are the set bits of `masks[k]`."""
    for at in range(len(masks)):
        end = starts[at]
        word = masks[at]
        rank = 0
        while word:
            members[end] = rank  # With no branch: the next rank overwrites this one unless its bit is set.
            end += np.int64(word & _ONE)
            word >>= _ONE
            rank += 1
        starts[at + 1] = end


@kernel
def _tilt(weights: Array, factors: Array, starts: Array, members: Array, new_weights: Array, totals: Array) -> None:
    """Fill `new_weights` with the sets' tilted weights, which add up to 1, and `totals` with their sum per label."""
    for at in range(len(weights)):
        new_weights[at] = weights[at]
        for entry in range(starts[at], starts[at + 1]):
            new_weights[at] *= factors[members[entry]]
    total_weight = new_weights.sum()
    totals[:] = 0
    for at in range(len(weights)):
        new_weights[at] /= total_weight
        for entry in range(starts[at], starts[at + 1]):
            totals[members[entry]] += new_weights[at]


@kernel
def joint_risks(options: Array, truths: Array, truth_sizes: Array, weights: Array, table: Array) -> Array:
    """Rows x options: the expected loss if the truth is one of the row's `truths`, with the chances `weights`.

    `truth_sizes` also count the labels outside the row's 64, which are always missed.
    """
    risks = np.zeros(options.shape)
    most_misses = table.shape[2] - 1
    for row in range(len(options)):
        for option in range(options.shape[1]):
            size = bit_count(options[row, option])
            for truth in range(truths.shape[1]):
                hits = bit_count(options[row, option] & truths[row, truth])
                misses = min(max(truth_sizes[row, truth] - hits, 0), most_misses)
                risks[row, option] += weights[row, truth] * table[size, hits, misses]
    return risks


@kernel
def add_label(chances: Array, length: int, p: float) -> int:
    """Update the distribution of a count for one more independent label, which is true with probability `p`.

    `chances[k]` is the chance of the count k, for k under `length`. Returns the new length.
    """
    if length < len(chances):
        chances[length] = 0
        length += 1
    for count in range(length - 1, 0, -1):
        chances[count] += (chances[count - 1] - chances[count]) * p
    chances[0] *= 1 - p
    last_is_negligible = length > 1 and chances[length - 1] < _NEGLIGIBLE * chances[length - 2]
    return length - 1 if last_is_negligible else length


@kernel
def _fill_poisson(chances: Array, mean: float) -> int:
    """Write the Poisson distribution into `chances`, until the rest is negligible. Returns how many were written."""
    chances[0] = np.exp(-mean)
    length = 1
    while length < len(chances) and (length < mean or chances[length - 1] > _NEGLIGIBLE):
        chances[length] = chances[length - 1] * mean / length
        length += 1
    return length


@kernel
def independent_risks(options: Array, P: Array, tail_means: Array, table: Array) -> Array:
    """Rows x options: the expected loss if labels are independent, with the probabilities `P` in rank order.

    The number of true labels outside a row's 64 is taken to be Poisson, with the mean `tail_means`.
    """
    risks = np.zeros(options.shape)
    tail_chances = np.zeros(table.shape[2])
    miss_chances = np.zeros(table.shape[2])
    hit_chances = np.zeros(P.shape[1] + 1)
    for row in range(len(options)):
        tail_length = _fill_poisson(tail_chances, tail_means[row])
        for option in range(options.shape[1]):
            if option > 0 and options[row, option] == options[row, option - 1]:
                risks[row, option] = risks[row, option - 1]
                continue
            hit_chances[0] = 1.0
            hit_length = 1
            for count in range(tail_length):
                miss_chances[count] = tail_chances[count]
            miss_length = tail_length
            for rank in range(P.shape[1] - 1, -1, -1):
                if (options[row, option] >> np.uint64(rank)) & _ONE:
                    hit_length = add_label(hit_chances, hit_length, P[row, rank])
                else:
                    miss_length = add_label(miss_chances, miss_length, P[row, rank])
            size = bit_count(options[row, option])
            for hits in range(hit_length):
                risk_given_hits = 0.0
                for misses in range(miss_length):
                    risk_given_hits += miss_chances[misses] * table[size, hits, misses]
                risks[row, option] += hit_chances[hits] * risk_given_hits
    return risks
