"""The dual Helly number: the largest sample that no hypothesis fits, though one does once any example is left out.

A finite class of hypotheses is a table of labels, with a row for each hypothesis and a column for each point. An
example is a point with a label, and it rules out the rows that give the point another label. The search is for examples
that rule out every row, each of them being the only one to rule out some row. That row is called its own.

Sets of rows are bits in 64-bit words. `steps_left` is an array of one integer, the budget, which is counted down in
place.
"""

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import bit_count, kernel
from labelwise.theory.bits import packed
from labelwise.theory.classes.base import HypothesisClass
from labelwise.theory.classes.finite import FiniteClass, as_finite
from labelwise.theory.dimensions.budgets import BUDGET, largest_size, steps_in
from labelwise.theory.dimensions.proofs.lookup import helly_by_proof
from labelwise.theory.dimensions.results import Dimension, Unrealisable

_NAME = "dual_helly"


def dual_helly_number(H: HypothesisClass, *, budget: float | None = BUDGET) -> Dimension:
    """The size of the largest sample that no hypothesis fits, though every proper part of it is fitted by one.

    So whenever rows contradict the class, some so many of them already do. For a binary class, under mild conditions,
    a learner that keeps to the class can have an error that falls as 1 / n just when this number is finite. Asilis,
    Høgsgaard and Velegkas ask what takes its place with more labels.

    A sample may have any of the class's labels, and may give one point two. So the number is at least 2 if there are
    two hypotheses. It is 0 if every sample is fitted, as when the class has a single label.

    Parameters
    ----------
    H : HypothesisClass or array-like
        The class, or its labels as hypotheses x points. It must be built in, or else have finitely many points.
    budget : float or None
        The steps that the search may take, by default some tens of seconds' worth. None sets no limit.

    Returns
    -------
    Dimension
        Its `value` is the answer, and its `witness` is such a sample, which `verify` can check. If the budget ran out,
        `value` is None, and the answer is proven to lie from `lower` to `upper`.

    Examples
    --------
    >>> from labelwise.theory import FiniteClass, Thresholds, dual_helly_number
    >>> singletons = FiniteClass([[1, 0, 0], [0, 1, 0], [0, 0, 1]])
    >>> found = dual_helly_number(singletons)
    >>> found.value, found.witness.points, found.witness.labels
    (3, (0, 1, 2), (0, 0, 0))
    >>> dual_helly_number(Thresholds()).value
    2
    """
    steps_in(budget)
    if (claim := helly_by_proof(H)) is not None:
        size = len(claim.sample.points)
        return Dimension(_NAME, size, size, claim.sample, proof=claim.proof)
    table = as_finite(H)
    codes = table.codes[table.distinct_rows]
    witness = _small_witness(table, codes)
    lower = len(witness.points)
    # Each example has a row of its own. Three or more are on distinct points, as two on one rule out every row.
    upper = max(min(codes.shape), lower) if len(codes) > 1 else lower

    def search(size: int, steps_left: Array) -> tuple[int, Unrealisable] | None:
        found = _witness_of_at_least(size, table, codes, steps_left)
        return None if found is None else (len(found.points), found)

    return largest_size(_NAME, search, lower=lower, upper=upper, witness=witness, budget=budget)


def _small_witness(table: FiniteClass, codes: Array) -> Unrealisable:
    """Two labels that one point can have; or for a single row, a label that it does not give a point, if any."""
    if len(codes) > 1:
        point = int((codes[0] != codes[1]).argmax())
        return Unrealisable((point, point), tuple(table.labels[code] for code in codes[:2, point]))
    other_labels = [label for code, label in enumerate(table.labels) if code != codes[0, 0]]
    return Unrealisable((0,), (other_labels[0],)) if other_labels else Unrealisable((), ())


def _witness_of_at_least(size: int, table: FiniteClass, codes: Array, steps_left: Array) -> Unrealisable | None:
    """A witness of `size` examples or more, or None if there is none or the steps run out. `size` is at least 3."""
    steps_left -= codes.size
    examples = []
    row_sets = []
    for point, column in enumerate(codes.T):
        common = np.flatnonzero(np.bincount(column) >= size - 1)  # An example is fitted by all the others' own rows.
        examples += [(point, int(code)) for code in common]
        row_sets.append(packed(column == common[:, None]))
    points = np.array([point for point, _ in examples], np.int64)
    every_row = packed(np.ones((1, len(codes)), bool))[0]
    chosen = np.zeros(min(codes.shape) + 1, np.int64)
    n_chosen = _search(points, np.vstack(row_sets), every_row, size, chosen, steps_left)
    if n_chosen == 0:
        return None
    sample = [examples[example] for example in sorted(chosen[:n_chosen])]
    return Unrealisable(tuple(point for point, _ in sample), tuple(table.labels[code] for _, code in sample))


@kernel
def _search(points: Array, fitting: Array, every_row: Array, size: int, chosen: Array, steps_left: Array) -> int:
    """Fill `chosen` with at least `size` examples that make a witness, and count them; 0 if none are found.

    `points` has each example's point, and `fitting` the rows that fit it. The search takes a row that is still left,
    and tries in turn each example that rules it out. Below one of them, those still to be tried are not allowed, so no
    set of examples is met twice.
    """
    n_words = len(every_row)
    # With k examples chosen, left[k] is the rows that fit them all, and owned[k] those that fit all but one.
    left = np.zeros((len(chosen) + 1, n_words), np.uint64)
    owned = np.zeros((len(chosen) + 1, n_words), np.uint64)
    left[0] = every_row
    # The examples that may follow are allowed[: stop[k]]. Those from next_try[k] on are still to be tried.
    allowed = np.arange(len(points))
    next_try = np.zeros(len(chosen) + 1, np.int64)
    stop = np.zeros(len(chosen) + 1, np.int64)
    is_point_met = np.zeros(points.max() + 1 if len(points) else 0, np.bool_)
    stop[0] = len(points)
    next_try[0] = _move_ruling_out_to_the_end(allowed, fitting, left[0])

    depth = 0
    while depth >= 0 and steps_left[0] >= 0:
        if next_try[depth] == stop[depth]:
            depth -= 1
            continue
        earlier = allowed[: next_try[depth]]
        example = allowed[next_try[depth]]
        next_try[depth] += 1
        chosen[depth] = example
        below = depth + 1
        n_left = 0
        for word in range(n_words):
            fits = fitting[example, word]
            owned[below, word] = (owned[depth, word] & fits) | (left[depth, word] & ~fits)
            left[below, word] = left[depth, word] & fits
            n_left += bit_count(left[below, word])
        steps_left[0] -= 4 * n_words + 20
        if below + n_left < size:  # Each further example needs one of the rows left for its own.
            continue
        if n_left == 0:
            return below
        n_usable = _keep_usable(earlier, chosen[:below], fitting, left[below], owned[below], size - below, steps_left)
        if below + _count_points(points, earlier[:n_usable], is_point_met) < size:
            continue
        stop[below] = n_usable
        next_try[below] = _move_ruling_out_to_the_end(earlier[:n_usable], fitting, left[below])
        depth = below
    return 0


@kernel
def _keep_usable(
    examples: Array, chosen: Array, fitting: Array, left: Array, owned: Array, n_wanted: int, steps_left: Array
) -> int:
    """Move to the front the examples that can be among `n_wanted` more, and count them.

    Such an example rules out some row that is left, keeps one for each of the others to come, and leaves each chosen
    example a row of its own.
    """
    n_usable = 0
    n_words_read = 0
    for at, example in enumerate(examples):
        fits = fitting[example]
        n_kept = 0
        ruled_out = np.uint64(0)
        disowned = np.uint64(0)
        for word in range(len(left)):
            n_kept += bit_count(left[word] & fits[word])
            ruled_out |= left[word] & ~fits[word]
            disowned |= owned[word] & ~fits[word]
        n_words_read += len(left)
        is_usable = ruled_out != 0 and n_kept >= n_wanted - 1
        if is_usable and disowned != 0:
            for other in chosen[::-1]:  # The latest have the fewest rows of their own, and fail soonest.
                word = 0
                while word < len(left) and owned[word] & fits[word] & ~fitting[other, word] == 0:
                    word += 1
                n_words_read += word + 2
                if word == len(left):
                    is_usable = False
                    break
        if is_usable:
            examples[at] = examples[n_usable]
            examples[n_usable] = example
            n_usable += 1
    steps_left[0] -= 3 * n_words_read + 10 * len(examples)
    return n_usable


@kernel
def _count_points(points: Array, examples: Array, is_point_met: Array) -> int:
    """The number of distinct points among the examples. `is_point_met` is scratch space, and is left all False."""
    n_points = 0
    for example in examples:
        n_points += not is_point_met[points[example]]
        is_point_met[points[example]] = True
    for example in examples:
        is_point_met[points[example]] = False
    return n_points


@kernel
def _move_ruling_out_to_the_end(examples: Array, fitting: Array, left: Array) -> int:
    """Move to the end the examples that rule out the first of the rows `left`, and count the others."""
    word = 0
    while left[word] == 0:
        word += 1
    first_row = left[word] & (~left[word] + np.uint64(1))
    n_others = 0
    for at, example in enumerate(examples):
        if fitting[example, word] & first_row:
            examples[at] = examples[n_others]
            examples[n_others] = example
            n_others += 1
    return n_others
