"""Sets as bits, so that a kernel can intersect and count 64 members at a time."""

import math

import numpy as np

from labelwise.runtime.arrays import Array


def packed(is_member: Array) -> Array:
    """The sets as bits: sets x 64-bit words, from sets x possible members of booleans.

    Member i is bit i % 64 of word i // 64.
    """
    n_sets, n_members = is_member.shape
    padded = np.zeros((n_sets, 64 * math.ceil(n_members / 64)), bool)
    padded[:, :n_members] = is_member
    return np.packbits(padded, axis=1, bitorder="little").view(np.uint64)


def first_members(sets: Array) -> Array:
    """The lowest member of each set, given the sets as `packed` returns them."""
    return np.asarray(np.unpackbits(sets.view(np.uint8), axis=1, bitorder="little").argmax(axis=1))
