"""Expected losses of candidate label sets, for losses that depend only on counts.

Each row looks only at its 64 likeliest labels, so a set is one machine word: bit j stands for the row's label of
rank j. `table[size, hits, misses]` is the loss of choosing `size` labels.
"""

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import bit_count, kernel

_NEGLIGIBLE = 1e-6
_HOPELESS = 0.015
"""A label less likely than this is not offered, unless it is the row's likeliest."""
_ONE = np.uint64(1)


@kernel
def in_rank_order(P: Array, order: Array) -> tuple[Array, Array, Array]:
    """For each row: the probabilities in its `order`, the sum of its others, and the most labels worth offering."""
    ranked_P = np.empty(order.shape)
    tails = np.zeros(len(P))
    longest = np.empty(len(P), np.int64)
    for row in range(len(P)):
        total = 0.0
        for label in range(P.shape[1]):
            total += P[row, label]
        ranked_total = 0.0
        n_hopeful = 0
        for rank in range(order.shape[1]):
            ranked_P[row, rank] = P[row, order[row, rank]]
            ranked_total += ranked_P[row, rank]
            n_hopeful += ranked_P[row, rank] > _HOPELESS
        if order.shape[1] < P.shape[1]:
            tails[row] = max(total - ranked_total, 0)
        # No loss of ours gains from a label that is far less likely than all those before it together.
        longest[row] = min(max(n_hopeful, 1), max(3 * total + 4, 1))
    return ranked_P, tails, longest


@kernel
def every_prefix(longest: Array) -> Array:
    """Rows x options: the masks of a row's likeliest labels, in each number up to its `longest`, which then repeats."""
    most = 0
    for size in longest:  # With an array's own max, loading this kernel would import all of SciPy's linear algebra.
        most = max(most, size)
    masks = np.zeros((len(longest), most + 1), np.uint64)
    for row in range(len(longest)):
        for size in range(1, masks.shape[1]):
            masks[row, size] = masks[row, size - 1] << _ONE | _ONE if size <= longest[row] else masks[row, size - 1]
    return masks


@kernel
def as_marks(masks: Array, order: Array, width: int) -> Array:
    """Masks x `width` columns, boolean. `order` has, for each mask, the columns that its bits stand for."""
    chosen = np.zeros((len(masks), width), np.bool_)
    for row in range(len(masks)):
        for rank in range(order.shape[1]):
            chosen[row, order[row, rank]] = (masks[row] >> np.uint64(rank)) & _ONE
    return chosen


@kernel
def _first_like(options: Array, option: int) -> int:
    """The position of the first option that is the same set as this one."""
    first = 0
    while options[first] != options[option]:
        first += 1
    return first


@kernel
def joint_risks(options: Array, truths: Array, truth_sizes: Array, weights: Array, table: Array) -> Array:
    """Rows x options: the expected loss if the truth is one of the row's `truths`, with the chances `weights`.

    `truth_sizes` also count the labels outside the row's 64, which are always missed.
    """
    risks = np.empty(options.shape)
    most_misses = table.shape[2] - 1
    for row in range(len(options)):
        for option in range(options.shape[1]):
            first = _first_like(options[row], option)
            if first < option:
                risks[row, option] = risks[row, first]
                continue
            mask = options[row, option]
            size = bit_count(mask)
            risk = 0.0
            for truth in range(truths.shape[1]):
                hits = bit_count(mask & truths[row, truth])
                misses = min(max(truth_sizes[row, truth] - hits, 0), most_misses)
                risk += weights[row, truth] * table[size, np.uint64(hits), np.uint64(misses)]
            risks[row, option] = risk
    return risks


@kernel
def _add_label(chances: Array, length: int, p: float) -> int:
    """Update the distribution of a count for one more independent label, which is true with probability `p`.

    `chances[k]` is the chance of the count k, for k under `length`. Returns the new length.
    """
    one_fewer = 0.0
    for count in range(length):
        chance = chances[count]
        chances[count] = chance + (one_fewer - chance) * p
        one_fewer = chance
    if length == len(chances) or one_fewer * p < _NEGLIGIBLE * chances[length - 1]:
        return length
    chances[length] = one_fewer * p
    return length + 1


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
    n_ranks = P.shape[1]
    risks = np.zeros(options.shape)
    miss_chances = np.zeros(table.shape[2])
    hit_chances = np.zeros(n_ranks + 1)
    # For each rank, the distribution of the misses from there on if none of those is chosen. The options share it.
    later_chances = np.empty((n_ranks + 1, table.shape[2]))
    later_lengths = np.empty(n_ranks + 1, np.int64)
    for row in range(len(options)):
        length = _fill_poisson(miss_chances, tail_means[row])
        for rank in range(n_ranks, -1, -1):
            if rank < n_ranks:
                length = _add_label(miss_chances, length, P[row, rank])
            later_lengths[rank] = length
            for count in range(length):
                later_chances[rank, count] = miss_chances[count]
        for option in range(options.shape[1]):
            first = _first_like(options[row], option)
            if first < option:
                risks[row, option] = risks[row, first]
                continue
            mask = options[row, option]
            end = 0
            while end < n_ranks and mask >> np.uint64(end):
                end += 1
            hit_chances[0] = 1.0
            hit_length = 1
            miss_length = later_lengths[end]
            for count in range(miss_length):
                miss_chances[count] = later_chances[end, count]
            for rank in range(end - 1, -1, -1):
                if (mask >> np.uint64(rank)) & _ONE:
                    hit_length = _add_label(hit_chances, hit_length, P[row, rank])
                else:
                    miss_length = _add_label(miss_chances, miss_length, P[row, rank])
            size = bit_count(mask)
            risk = 0.0
            for hits in range(hit_length):
                for misses in range(miss_length):
                    risk += hit_chances[hits] * miss_chances[misses] * table[size, hits, misses]
            risks[row, option] = risk
    return risks
