"""Votes of the bad ERMs on `CantorClass` and `HardClass`, counted directly.

Each figure takes millions of fits, too many for estimators. The tests hold these counts to those of `MajorityVote`.

The truth is always "*". Each voter picks a set of points, and wherever it is wrong it gives the label that names that
set. So voters with equal sets, here called allies, vote together. A set is known by its fingerprint: the sum of a
random tag for each of its points.
"""

from typing import NamedTuple

import numpy as np

from labelwise.models.voting.splits import Split
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import bit_count, kernel
from labelwise.theory.bits import packed

VOTES = ("three", "hanneke", "bagging")
"""The ways to split the rows among voters, as `MajorityVote` names them."""
ONE_ERM = "one ERM"
LEARNERS = (ONE_ERM, *VOTES)
PLURALITY, HALF, LIST = range(3)
"""The columns of `cantor_errors`. The truth must have the most votes, more than half of them, or just one."""
_SAMPLES_PER_SPLIT = 100


class SplitRuns(NamedTuple):
    sees: Array
    """Rows x voters: whether the voter sees the row."""
    n_samples: int
    """How many samples to run this split on."""


def membership(learner: str, n: int, seed: int) -> Array:
    """Rows x voters: whether the voter sees the row."""
    if learner == ONE_ERM:
        return np.ones((n, 1), bool)
    split = Split.of(learner, n, seed)
    sees = np.zeros((n, len(split)), bool)
    for voter in range(len(split)):
        sees[split.rows(voter), voter] = True
    return sees


def splits(learner: str, n: int, runs: int, rng: np.random.Generator) -> list[SplitRuns]:
    """The splits of `n` rows for `runs` samples in all. Only bagging is random, and is drawn anew now and then."""
    per_split = _SAMPLES_PER_SPLIT if learner == "bagging" else runs
    return [
        SplitRuns(membership(learner, n, seed=int(rng.integers(2**31))), n_samples=min(per_split, runs - done))
        for done in range(0, runs, per_split)
    ]


def cantor_errors(samples: Array, sees: Array, n_points: int, d: int) -> Array:
    """Samples x (plurality, half, list): each vote's exact error on `CantorClass(n_points, d)`.

    `samples` is samples x rows of points, and `sees` is rows x voters.
    """
    n_voters = sees.shape[1]
    return _cantor_wrong_points(samples.astype(np.int64), packed(sees), n_voters, d, _tags(n_points)) / n_points


def hard_errors(samples: Array, sees: Array, s: int, seed: int) -> Array:
    """For each sample, the plurality vote's exact error on `HardClass(s)`.

    `samples` is samples x rows of points, and `sees` is rows x voters. By symmetry, the hard distribution can be taken
    to be on the points 0 to s - 1.
    """
    return _hard_wrong_points(samples.astype(np.int64), np.ascontiguousarray(sees.T), s, _tags(s * s), seed) / s


def _tags(n_points: int) -> Array:
    return np.random.default_rng(0).integers(2**50, size=n_points)


@kernel
def _count_allies(fingerprints: Array) -> Array:
    """For each voter, how many have its fingerprint, itself included. A hash table is faster here than sorting."""
    n_voters = len(fingerprints)
    n_slots = 4 * n_voters
    keys = np.zeros(n_slots, np.int64)
    counts = np.zeros(n_slots, np.int64)
    slots = np.zeros(n_voters, np.int64)
    for voter in range(n_voters):
        slot = fingerprints[voter] % n_slots
        while counts[slot] > 0 and keys[slot] != fingerprints[voter]:
            slot = (slot + 1) % n_slots
        keys[slot] = fingerprints[voter]
        counts[slot] += 1
        slots[voter] = slot
    return counts[slots]


@kernel
def _cantor_wrong_points(samples: Array, voters_of_row: Array, n_voters: int, d: int, tags: Array) -> Array:
    """Samples x kinds of vote: the number of points that it gets wrong. A voter is wrong just on its set."""
    n_points = len(tags)
    wrong_points = np.zeros((len(samples), 3))
    for run, sample in enumerate(samples):
        sets, sizes = _smallest_unseen(sample, voters_of_row, n_voters, n_points, d)
        fingerprints = np.zeros(n_voters, np.int64)
        for voter in range(n_voters):
            for at in range(sizes[voter]):
                fingerprints[voter] += tags[sets[voter, at]]
        allies = _count_allies(fingerprints)

        wrong_votes = np.zeros(n_points, np.int64)
        best_rival = np.zeros(n_points, np.int64)  # The most votes for any one wrong label.
        for voter in range(n_voters):
            for at in range(sizes[voter]):
                point = sets[voter, at]
                wrong_votes[point] += 1
                best_rival[point] = max(best_rival[point], allies[voter])
        for point in range(n_points):
            right_votes = n_voters - wrong_votes[point]
            wrong_points[run, PLURALITY] += right_votes <= best_rival[point]
            wrong_points[run, HALF] += 2 * right_votes <= n_voters
            wrong_points[run, LIST] += right_votes == 0
    return wrong_points


@kernel
def _smallest_unseen(sample: Array, voters_of_row: Array, n_voters: int, n_points: int, d: int) -> tuple[Array, Array]:
    """Each voter's `d` smallest unseen points, as voters x `d`, and how many it has. Sets of voters are packed bits."""
    n_words = voters_of_row.shape[1]
    one = np.uint64(1)
    saw_point = np.zeros((n_points, n_words), np.uint64)
    for row, point in enumerate(sample):
        for word in range(n_words):
            saw_point[point, word] |= voters_of_row[row, word]
    has_room = np.zeros(n_words, np.uint64)
    for voter in range(n_voters):
        has_room[voter // 64] |= one << np.uint64(voter % 64)

    sets = np.zeros((n_voters, d), np.int64)
    sizes = np.zeros(n_voters, np.int64)
    for point in range(n_points):
        for word in range(n_words):
            takers = has_room[word] & ~saw_point[point, word]
            while takers:
                lowest_bit = takers & (~takers + one)
                takers ^= lowest_bit
                voter = 64 * word + bit_count(lowest_bit - one)
                sets[voter, sizes[voter]] = point
                sizes[voter] += 1
                if sizes[voter] == d:
                    has_room[word] ^= lowest_bit
    return sets, sizes


@kernel
def _hard_wrong_points(samples: Array, rows_of_voter: Array, s: int, tags: Array, seed: int) -> Array:
    """For each sample, at how many of the points 0 to s - 1 "*" lacks a plurality. A voter is right on its set."""
    np.random.seed(seed)  # noqa: NPY002  (in a kernel this is Numba's own generator)
    n_voters = len(rows_of_voter)
    wrong_points = np.zeros(len(samples))
    fingerprints = np.zeros(n_voters, np.int64)
    is_right = np.zeros((n_voters, s), np.bool_)
    last_set = np.zeros(s * s, np.int64)
    set_number = 0
    for run, sample in enumerate(samples):
        for voter in range(n_voters):
            set_number += 1
            fingerprints[voter] = _draw_set(sample, rows_of_voter[voter], s, tags, last_set, set_number)
            for point in range(s):
                is_right[voter, point] = last_set[point] == set_number
        allies = _count_allies(fingerprints)
        for point in range(s):
            right_votes = 0
            best_rival = 0  # The most votes for any one wrong label.
            for voter in range(n_voters):
                right_votes += is_right[voter, point]
                best_rival = max(best_rival, 0 if is_right[voter, point] else allies[voter])
            wrong_points[run] += right_votes <= best_rival
    return wrong_points


@kernel
def _draw_set(sample: Array, sees_row: Array, s: int, tags: Array, last_set: Array, set_number: int) -> int:
    """Make one voter's set: the points that it saw, and random ones until there are `s`. Return its fingerprint.

    The members are marked with `set_number` in `last_set`, so that the marks of earlier sets need no clearing.
    """
    size = 0
    fingerprint = 0
    row = 0
    while size < s:
        while row < len(sample) and not sees_row[row]:
            row += 1
        point = sample[row] if row < len(sample) else np.random.randint(0, s * s)  # noqa: NPY002
        row += 1
        if last_set[point] != set_number:
            last_set[point] = set_number
            size += 1
            fingerprint += tags[point]
    return fingerprint
