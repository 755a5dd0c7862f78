"""The errors of votes of ERMs on `CantorClass` and `HardClass`, counted without fitting any estimator.

An ERM (empirical risk minimiser) picks a hypothesis that fits its training rows. In a vote, the rows of one sample are
split among voters, and each voter is an ERM on its share. A figure would take millions of fits, so the kernels here
work out what each voter would pick. The tests hold their counts to those of `MajorityVote`.

In both classes a hypothesis is given by a set of points, and the true label is always "*". A voter of the Cantor class
is wrong on its set, and one of the hard class is wrong off its set. Where it is wrong, it gives a label that names its
set. So voters with equal sets, here called allies, cast the same wrong votes. To compare sets quickly, each point has a
random integer, its tag, and a set's fingerprint is the sum of its points' tags.
"""

from typing import NamedTuple

import numpy as np

from labelwise.models.voting.splits import Split
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import bit_count, kernel
from labelwise.theory.bits import packed

VOTES = ("three", "hanneke", "bagging")
"""The ways to split the rows among voters, as `MajorityVote` names them.

They are three disjoint parts, Hanneke's overlapping subsets, and bootstrap samples.
"""
ONE_ERM = "one ERM"
"""No vote: a single ERM on all the rows."""
LEARNERS = (ONE_ERM, *VOTES)
N_RULES = 3
PLURALITY, HALF, LIST = range(N_RULES)
"""The rules for when a vote is right: the truth has the most votes, more than half of them, or at least one."""
_SAMPLES_PER_SPLIT = 100
"""Bagging's split is random, and is drawn anew after this many samples."""


class SplitRuns(NamedTuple):
    """One split of the rows among voters, and how often to use it."""

    is_seen_by: Array
    """Rows x voters: whether the voter trains on the row."""
    n_runs: int
    """The number of samples, each a whole training set, to run this split on."""


def membership(learner: str, n_rows: int, seed: int) -> Array:
    """Rows x voters: whether the voter trains on the row, for one of `LEARNERS`."""
    if learner == ONE_ERM:
        return np.ones((n_rows, 1), bool)
    split = Split.of(learner, n_rows, seed)
    is_seen_by = np.zeros((n_rows, len(split)), bool)
    for voter in range(len(split)):
        is_seen_by[split.rows(voter), voter] = True
    return is_seen_by


def draw_splits(learner: str, n_rows: int, runs: int, rng: np.random.Generator) -> list[SplitRuns]:
    """The splits that one of `LEARNERS` uses on `runs` samples in all. Only bagging has more than one."""
    per_split = _SAMPLES_PER_SPLIT if learner == "bagging" else runs
    return [
        SplitRuns(membership(learner, n_rows, seed=int(rng.integers(2**31))), n_runs=min(per_split, runs - done))
        for done in range(0, runs, per_split)
    ]


def cantor_errors(samples: Array, is_seen_by: Array, n_points: int, set_size: int) -> Array:
    """Samples x rules: the vote's exact error on `CantorClass(n_points, set_size)`, with all points equally likely.

    `samples` is samples x rows, and holds each row's point. `is_seen_by` is rows x voters. Each voter's set is the
    `set_size` smallest points that it did not see. The columns are `PLURALITY`, `HALF` and `LIST`.
    """
    n_voters = is_seen_by.shape[1]
    tags = _tags(n_points)
    return _cantor_wrong_points(samples.astype(np.int64), packed(is_seen_by), n_voters, set_size, tags) / n_points


def hard_errors(samples: Array, is_seen_by: Array, set_size: int, seed: int) -> Array:
    """For each sample, the plurality vote's exact error on `HardClass(set_size)`.

    `samples` is samples x rows, and holds each row's point. `is_seen_by` is rows x voters. Each voter's set is the
    points that it saw, filled up with random ones. The rows come from the true set, which by symmetry can be taken to
    be the points 0 to `set_size` - 1.
    """
    rows_of_voter = np.ascontiguousarray(is_seen_by.T)
    tags = _tags(set_size * set_size)
    return _hard_wrong_points(samples.astype(np.int64), rows_of_voter, set_size, tags, seed) / set_size


def _tags(n_points: int) -> Array:
    """A random integer for each point, so large that two sets almost never have the same sum."""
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
def _cantor_wrong_points(samples: Array, voters_of_row: Array, n_voters: int, set_size: int, tags: Array) -> Array:
    """Samples x rules: the number of points that the vote gets wrong. A voter is wrong just on its set.

    `voters_of_row` has, for each row, the voters that train on it, as bits in 64-bit words.
    """
    n_points = len(tags)
    wrong_points = np.zeros((len(samples), N_RULES))
    for run, sample in enumerate(samples):
        sets, sizes = _smallest_unseen(sample, voters_of_row, n_voters, n_points, set_size)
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
def _smallest_unseen(
    sample: Array, voters_of_row: Array, n_voters: int, n_points: int, set_size: int
) -> tuple[Array, Array]:
    """Each voter's set: the `set_size` smallest points that are in none of its rows of the sample.

    It returns the sets, as voters x `set_size`, and each one's size, which is less if too few points are unseen. Sets
    of voters, such as each row of `voters_of_row`, are bits in 64-bit words.
    """
    n_words = voters_of_row.shape[1]
    one = np.uint64(1)
    saw_point = np.zeros((n_points, n_words), np.uint64)
    for row, point in enumerate(sample):
        for word in range(n_words):
            saw_point[point, word] |= voters_of_row[row, word]
    has_room = np.zeros(n_words, np.uint64)  # The voters whose sets are not yet full.
    for voter in range(n_voters):
        has_room[voter // 64] |= one << np.uint64(voter % 64)

    sets = np.zeros((n_voters, set_size), np.int64)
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
                if sizes[voter] == set_size:
                    has_room[word] ^= lowest_bit
    return sets, sizes


@kernel
def _hard_wrong_points(samples: Array, rows_of_voter: Array, set_size: int, tags: Array, seed: int) -> Array:
    """For each sample, the number of true points at which "*" lacks a plurality. A voter is right just on its set.

    The true points are 0 to `set_size` - 1. `rows_of_voter` is voters x rows, and says whether the voter trains on the
    row.
    """
    np.random.seed(seed)  # noqa: NPY002  (in a kernel this is Numba's own generator)
    n_voters = len(rows_of_voter)
    wrong_points = np.zeros(len(samples))
    fingerprints = np.zeros(n_voters, np.int64)
    is_right = np.zeros((n_voters, set_size), np.bool_)
    last_set = np.zeros(set_size * set_size, np.int64)  # For each point, the number of the last set to hold it.
    set_number = 0
    for run, sample in enumerate(samples):
        for voter in range(n_voters):
            set_number += 1
            fingerprints[voter] = _draw_set(sample, rows_of_voter[voter], set_size, tags, last_set, set_number)
            for point in range(set_size):
                is_right[voter, point] = last_set[point] == set_number
        allies = _count_allies(fingerprints)
        for point in range(set_size):
            right_votes = 0
            best_rival = 0  # The most votes for any one wrong label.
            for voter in range(n_voters):
                right_votes += is_right[voter, point]
                best_rival = max(best_rival, 0 if is_right[voter, point] else allies[voter])
            wrong_points[run] += right_votes <= best_rival
    return wrong_points


@kernel
def _draw_set(sample: Array, sees_row: Array, set_size: int, tags: Array, last_set: Array, set_number: int) -> int:
    """Make one voter's set, of the points that it saw and then random ones, and return its fingerprint.

    The members are marked with `set_number` in `last_set`, so that the marks of earlier sets need no clearing.
    """
    n_members = 0
    fingerprint = 0
    row = 0
    while n_members < set_size:
        while row < len(sample) and not sees_row[row]:
            row += 1
        point = sample[row] if row < len(sample) else np.random.randint(0, set_size * set_size)  # noqa: NPY002
        row += 1
        if last_set[point] != set_number:
            last_set[point] = set_number
            n_members += 1
            fingerprint += tags[point]
    return fingerprint
