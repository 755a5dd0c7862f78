"""Which of the label sets seen in training are likely for a row, and how likely.

Each row looks only at its 64 likeliest labels, so a set is one machine word: bit j stands for the row's label of
rank j.
"""

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import bit_count, kernel

_PRIOR_SHARE = np.float32(0.05)
"""How much of the sets' frequencies is added to a scorer's weights, so that no set is ruled out."""
_LEAST_CHANCE = np.float32(1e-30)
"""A set of rows with next to no weight must not round to a chance of 0."""
_STEP_FROM_FREQUENCIES = np.float32(0.7)
_STEP_FROM_WEIGHTS = np.float32(0.4)
_LARGEST_FIRST_TILT = 3
_LEAST_PROBABILITY = np.float32(1e-5)
_TILTS = 8
_LEAST_RATIO = 0.135
_MOST_RATIO = 7.4
"""One tilt moves a label's log odds by at most about 2."""
_ONE = np.uint64(1)


@kernel
def likeliest_sets(
    P: Array, weights: Array, frequencies: Array, entries: tuple[Array, Array], count: int
) -> tuple[Array, Array]:
    """The numbers of each row's `count` likeliest sets, in rising order, and their log weights up to a constant.

    `weights` is rows x sets, or has no rows. `entries` has the set and the label of each member of a set.
    """
    entry_sets, entry_labels = entries
    numbers = np.empty((len(P), count), np.int64)
    chosen_log_weights = np.empty((len(P), count))
    chances = frequencies.copy()
    log_chances = np.empty(len(frequencies), np.float32)
    log_weights = np.empty(len(frequencies), np.float32)
    rates = np.empty(P.shape[1], np.float32)
    tilts = np.empty(P.shape[1], np.float32)
    step = _STEP_FROM_WEIGHTS if len(weights) else _STEP_FROM_FREQUENCIES
    for row in range(len(P)):
        if len(weights):
            _mix(weights[row], frequencies, chances)
        if len(weights) or row == 0:
            rates[:] = 0
            for entry in range(len(entry_sets)):
                rates[entry_labels[entry]] += chances[entry_sets[entry]]
            for at in range(len(chances)):
                log_chances[at] = np.log(max(chances[at], _LEAST_CHANCE))
        for label in range(len(tilts)):
            tilt = np.log(_odds(P[row, label]) / _odds(rates[label]))
            tilts[label] = step * min(max(tilt, -_LARGEST_FIRST_TILT), _LARGEST_FIRST_TILT)
        for at in range(len(log_weights)):
            log_weights[at] = log_chances[at]
        for entry in range(len(entry_sets)):
            log_weights[entry_sets[entry]] += tilts[entry_labels[entry]]
        _find_largest(log_weights, numbers[row])
        for at in range(count):
            chosen_log_weights[row, at] = log_weights[numbers[row, at]]
    return numbers, chosen_log_weights


@kernel
def _mix(weights: Array, frequencies: Array, chances: Array) -> None:
    """Fill `chances` from a scorer's weights, with a little of the frequencies."""
    total = np.float32(0)
    for at in range(len(chances)):
        chances[at] = (weights[at] if weights[at] > 0 else np.float32(0)) + _PRIOR_SHARE * frequencies[at]
        total += chances[at]
    for at in range(len(chances)):
        chances[at] /= total


@kernel
def _odds(probability: np.float32) -> np.float32:
    bounded = np.minimum(np.maximum(probability, _LEAST_PROBABILITY), np.float32(1) - _LEAST_PROBABILITY)
    return np.float32(bounded / (np.float32(1) - bounded))


@kernel
def _find_largest(values: Array, positions: Array) -> None:
    """Fill `positions` with those of the largest values, in rising order. Of equal values the earlier are taken.

    It halves its way to a level that so many reach. Counting has no branches, so this is far faster than sorting.
    """
    bits = values.view(np.int32)
    keys = np.empty(len(bits), np.int32)
    for at in range(len(keys)):  # A float is a sign and a magnitude.
        keys[at] = -(bits[at] & 0x7FFFFFFF) if bits[at] < 0 else bits[at]
    reached = -(2**31)
    not_reached = 2**31
    n_above = 0
    while not_reached - reached > 1 and n_above < len(positions):
        level = np.int32((reached + not_reached) // 2)
        n_reaching = np.int32(0)
        for at in range(len(keys)):
            n_reaching = np.int32(n_reaching + np.int32(keys[at] >= level))
        if n_reaching > len(positions):
            reached = int(level)
        else:
            not_reached = int(level)
            n_above = int(n_reaching)
    n_ties = len(positions) - n_above
    n_found = 0
    for at in range(len(keys)):
        if n_found == len(positions):
            break
        positions[n_found] = at  # With no branch: the next one overwrites it unless it is taken.
        is_tie = (keys[at] == reached) & (n_ties > 0)
        n_ties -= is_tie
        n_found += (keys[at] >= not_reached) | is_tie


@kernel
def as_masks(order: Array, likely: Array, indptr: Array, indices: Array, n_labels: int) -> Array:
    """Each row's `likely` sets, given as rows of a CSR matrix, as words over the labels in its `order`."""
    masks = np.empty(likely.shape, np.uint64)
    label_bits = np.zeros(n_labels, np.uint64)
    for row in range(len(order)):
        for rank in range(order.shape[1]):
            label_bits[order[row, rank]] = _ONE << np.uint64(rank)
        for at in range(likely.shape[1]):
            number = np.uint64(likely[row, at])
            mask = np.uint64(0)
            for entry in range(indptr[number], indptr[number + _ONE]):
                mask |= label_bits[indices[entry]]
            masks[row, at] = mask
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
    result = np.empty((n_rows, n_sets))
    weights, tried_weights = np.empty(n_sets), np.empty(n_sets)
    totals, tried_totals = np.empty(n_ranks), np.empty(n_ranks)
    factors = np.empty(n_ranks)
    entry_sets = np.empty(n_sets * n_ranks, np.uint16)
    entry_ranks = np.empty(n_sets * n_ranks, np.uint16)
    for row in range(n_rows):
        n_entries = _list_members(masks[row], entry_sets, entry_ranks)
        largest = -np.inf
        for at in range(n_sets):
            largest = max(largest, log_weights[row, at])
        for at in range(n_sets):
            weights[at] = np.exp(log_weights[row, at] - largest)
        step = 0.5
        least_error = np.inf
        factors[:] = 1
        for _ in range(_TILTS):
            for at in range(n_sets):
                tried_weights[at] = weights[at]
            for entry in range(n_entries):
                tried_weights[entry_sets[entry]] *= factors[entry_ranks[entry]]
            _scale_to_one(tried_weights)
            tried_totals[:] = 0
            for entry in range(n_entries):
                tried_totals[entry_ranks[entry]] += tried_weights[entry_sets[entry]]
            error = 0.0
            for rank in range(n_ranks):
                error += (tried_totals[rank] - P[row, rank]) ** 2
            if error < least_error:
                least_error = error
                weights, tried_weights = tried_weights, weights
                totals, tried_totals = tried_totals, totals
            else:
                step /= 3  # Where many labels go together a fixed step overshoots, and the weights run away.
            _fill_factors(P[row], totals, step, factors)
        for at in range(n_sets):
            result[row, at] = weights[at]
    return result


@kernel
def _list_members(masks: Array, entry_sets: Array, entry_ranks: Array) -> int:
    """Write the set and the rank of each bit that is set in the masks. Returns how many there are."""
    n_entries = 0
    for at in range(len(masks)):
        word = masks[at]
        while word:
            entry_sets[n_entries] = at
            entry_ranks[n_entries] = bit_count(~word & (word - _ONE))
            n_entries += 1
            word &= word - _ONE
    return n_entries


@kernel
def _scale_to_one(weights: Array) -> None:
    total = 0.0
    for at in range(len(weights)):
        total += weights[at]
    scale = 1 / total
    for at in range(len(weights)):
        weights[at] *= scale


@kernel
def _fill_factors(wanted: Array, totals: Array, step: float, factors: Array) -> None:
    """Each label's factor goes a `step` of the way, in log odds, from its total to the `wanted` probability."""
    for rank in range(len(factors)):
        ratio = (wanted[rank] + 1e-5) * (1.00001 - totals[rank]) / ((1.00001 - wanted[rank]) * (totals[rank] + 1e-5))
        ratio = ratio if ratio > _LEAST_RATIO else _LEAST_RATIO
        factors[rank] = np.sqrt(ratio if ratio < _MOST_RATIO else _MOST_RATIO)
    if step != 0.5:  # A root takes a tenth of the time of any other power.
        for rank in range(len(factors)):
            factors[rank] **= 2 * step


@kernel
def heaviest_masks(masks: Array, weights: Array, count: int) -> Array:
    """Rows x `count`: the masks of each row's heaviest sets."""
    heaviest = np.empty((len(masks), count), np.uint64)
    positions = np.empty(count, np.int64)
    rounded = np.empty(weights.shape[1], np.float32)
    for row in range(len(masks)):
        for at in range(len(rounded)):
            rounded[at] = weights[row, at]
        _find_largest(rounded, positions)
        for at in range(count):
            heaviest[row, at] = masks[row, positions[at]]
    return heaviest
