"""Votes of the bad ERMs on AHV's two classes, counted directly.

Each figure takes millions of fits, too many for estimators. The tests hold these counts to those of `MajorityVote`.
A voter is known by its set of points, and voters with equal sets give the same wrong label.
"""

import numpy as np

from labelwise.models.voting.splits import Split
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import bit_count, kernel

LEARNERS = ("one ERM", "three", "hanneke", "bagging")
_SAMPLES_PER_SPLIT = 100


def membership(learner: str, n: int, seed: int) -> Array:
    """Rows x voters: whether the voter sees the row."""
    split = Split.of((lambda n, _: [range(n)]) if learner == "one ERM" else learner, n, seed)
    seen = np.zeros((n, len(split)), bool)
    for voter in range(len(split)):
        seen[split.rows(voter), voter] = True
    return seen


def splits(learner: str, n: int, runs: int, rng: np.random.Generator) -> list[tuple[Array, int]]:
    """Each split with the number of samples to run it on. Only bagging is random, and is drawn anew now and then."""
    step = _SAMPLES_PER_SPLIT if learner == "bagging" else runs
    return [(membership(learner, n, int(rng.integers(2**31))), min(step, runs - at)) for at in range(0, runs, step)]


def cantor_errors(samples: Array, seen: Array, n_points: int, d: int) -> Array:
    """Samples x (plurality, half, list): the exact error under the hard distribution."""
    padded = np.zeros((len(seen), -(-seen.shape[1] // 64) * 64), bool)
    padded[:, : seen.shape[1]] = seen
    words = np.packbits(padded, axis=1, bitorder="little").view(np.uint64)
    return _cantor(samples.astype(np.int64), words, seen.shape[1], n_points, d, _tags(n_points)) / n_points


def hard_errors(samples: Array, seen: Array, s: int, seed: int) -> Array:
    """The plurality error on each sample. By symmetry, the hard distribution is on the points 0 to s - 1."""
    return _hard(samples.astype(np.int64), np.ascontiguousarray(seen.T), s, _tags(s * s), seed) / s


def _tags(n_points: int) -> Array:
    """A set is named by the sum of its points' random tags."""
    return np.random.default_rng(0).integers(2**50, size=n_points)


@kernel
def _twins(names: Array) -> Array:
    """For each voter, how many have its name."""
    table, slots = np.zeros(4 * len(names), np.int64), np.zeros(len(names), np.int64)
    counts = np.zeros(len(table), np.int64)
    for voter in range(len(names)):
        slot = names[voter] % len(table)
        while counts[slot] and table[slot] != names[voter]:
            slot = (slot + 1) % len(table)
        table[slot], counts[slot], slots[voter] = names[voter], counts[slot] + 1, slot
    for voter in range(len(names)):
        slots[voter] = counts[slots[voter]]
    return slots


@kernel
def _cantor(samples: Array, words: Array, n_voters: int, n_points: int, d: int, tags: Array) -> Array:
    errors, seen = np.zeros((len(samples), 3)), np.zeros((n_points, words.shape[1]), np.uint64)
    sets, sizes, names = np.zeros((n_voters, d), np.int64), np.zeros(n_voters, np.int64), np.zeros(n_voters, np.int64)
    wrong, rival, hungry = (
        np.zeros(n_points, np.int64),
        np.zeros(n_points, np.int64),
        np.zeros(words.shape[1], np.uint64),
    )
    one = np.uint64(1)
    for run in range(len(samples)):
        seen[:], sizes[:], names[:], wrong[:], rival[:] = 0, 0, 0, 0, 0
        for row in range(samples.shape[1]):
            for word in range(words.shape[1]):
                seen[samples[run, row], word] |= words[row, word]
        for voter in range(n_voters):
            hungry[voter // 64] |= one << np.uint64(voter % 64)
        for point in range(n_points):
            for word in range(words.shape[1]):
                taking = hungry[word] & ~seen[point, word]
                while taking:
                    lowest = taking & (~taking + one)
                    voter, taking = 64 * word + bit_count(lowest - one), taking ^ lowest
                    sets[voter, sizes[voter]], names[voter] = point, names[voter] + tags[point]
                    sizes[voter], wrong[point] = sizes[voter] + 1, wrong[point] + 1
                    if sizes[voter] == d:
                        hungry[word] ^= lowest
        twins = _twins(names)
        for voter in range(n_voters):
            for point in sets[voter, : sizes[voter]]:
                rival[point] = max(rival[point], twins[voter])
        for point in range(n_points):
            errors[run, 0] += rival[point] >= n_voters - wrong[point]
            errors[run, 1] += 2 * wrong[point] >= n_voters
            errors[run, 2] += wrong[point] == n_voters
    return errors


@kernel
def _hard(samples: Array, seen: Array, s: int, tags: Array, seed: int) -> Array:
    np.random.seed(seed)  # noqa: NPY002  (in a kernel this is Numba's own generator)
    errors, marks, stamp = np.zeros(len(samples)), np.zeros(s * s, np.int64), 0
    names, right = np.zeros(len(seen), np.int64), np.zeros((len(seen), s), np.bool_)
    for run in range(len(samples)):
        for voter in range(len(seen)):
            stamp, size, names[voter], row = stamp + 1, 0, 0, 0
            while size < s:
                while row < seen.shape[1] and not seen[voter, row]:
                    row += 1
                point = samples[run, row] if row < seen.shape[1] else np.random.randint(0, s * s)  # noqa: NPY002
                row += 1
                if marks[point] != stamp:
                    marks[point], size, names[voter] = stamp, size + 1, names[voter] + tags[point]
            for point in range(s):
                right[voter, point] = marks[point] == stamp
        twins = _twins(names)
        for point in range(s):
            stars, rival = 0, 0
            for voter in range(len(seen)):
                stars, rival = stars + right[voter, point], max(rival, 0 if right[voter, point] else twins[voter])
            errors[run] += rival >= stars
    return errors
