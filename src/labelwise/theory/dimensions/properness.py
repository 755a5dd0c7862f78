"""The properness number: how many hypotheses of a class must be pieced together to make a given function.

A learner is called proper if it always returns one hypothesis of its class. A finite class of hypotheses is a table of
labels, with a row for each hypothesis and a column for each point. The rows that agree with the function must cover all
the columns, so this is a set cover problem.
"""

import math
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import islice, product
from typing import Any

import numpy as np

from labelwise.errors import InputError, counted
from labelwise.outputs.spellings import label_array, label_keys, spelt_like
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count
from labelwise.scorers.wrapped import check_estimator, fit_or_constant
from labelwise.theory.arguments import checked_labels
from labelwise.theory.classes.base import MOST_LABELINGS, HypothesisClass
from labelwise.theory.classes.combined import Constants
from labelwise.theory.classes.constructions import CantorClass, HardClass
from labelwise.theory.classes.finite import NO_CODE, FiniteClass, as_finite
from labelwise.theory.dimensions.budgets import BUDGET, steps_in
from labelwise.theory.dimensions.proofs.lookup import has_many_sets
from labelwise.theory.dimensions.proofs.sets import fewest_hypotheses
from labelwise.theory.dimensions.results import Cover, Dimension
from labelwise.theory.dimensions.set_cover import MOST_NODES, least_cover

_STEPS_PER_NODE = 1_000_000
"""What one node of the integer program's search is charged to the budget."""
_STEPS_PER_FIT = 1_000_000
"""What one fit of a learner is charged."""


def properness_number(H: HypothesisClass, f: Any, *, budget: float | None = BUDGET) -> Dimension:
    """The fewest hypotheses such that at every point one of them agrees with `f`. It is infinite if none do.

    It says how far a function is from the class: it is 1 just for a member, and at most k for a vote of k members.
    This is Definition 4.1 of Asilis, Høgsgaard and Velegkas, Understanding Aggregations of Proper Learners in
    Multiclass Classification.

    Parameters
    ----------
    H : HypothesisClass or array-like
        The class, or its labels as hypotheses x points. It must have finitely many points. A `CantorClass` or a
        `HardClass` may be of any size.
    f : array-like of shape (n_points,) or (n_points, n_labels)
        The function, as its label for each point. Binary labels may be 0/1 or -1/+1.
    budget : float or None
        The steps that the search may take, by default some tens of seconds' worth. None sets no limit.

    Returns
    -------
    Dimension
        Its `value` is the answer, and its `witness` can be checked by `verify`. If the budget ran out, `value` is
        None, and the answer is proven to lie from `lower` to `upper`.

    Examples
    --------
    >>> from labelwise.theory import FiniteClass, properness_number
    >>> found = properness_number(FiniteClass([[1, 1, 0], [0, 0, 0], [0, 1, 1]]), [1, 1, 1])
    >>> found.value, found.witness.rows
    (2, (0, 2))
    """
    labels = checked_labels("f", f)
    max_nodes = min(steps_in(budget) // _STEPS_PER_NODE, MOST_NODES)
    if isinstance(H, CantorClass | HardClass) and has_many_sets(H, more_than=MOST_LABELINGS):
        return _of_sets(H, labels)
    H = table_for(H, len(labels))
    _check_every_point(labels, H.n_points)
    function = tuple(label_keys(spelt_like(labels, H._spelling)))
    agrees = H.codes == [H.positions.get(label, NO_CODE) for label in function]
    if not agrees.any(axis=0).all():
        return Dimension("properness", math.inf, math.inf, Cover(function, rows=None))
    lower, rows = least_cover(agrees, max_nodes)
    return Dimension("properness", lower, len(rows), Cover(function, tuple(rows)))


def learner_properness_number(
    H: FiniteClass, learner: Any, max_size: int, *, budget: float | None = BUDGET
) -> Dimension:
    """How far from the class a learner strays: the largest `properness_number` of any function that it learns.

    The learner is fitted on every sample of at most `max_size` examples that some hypothesis labels exactly. It may
    refuse shorter ones, as a vote does those that it cannot split: it then learns no function from them.
    Definition 4.3 of Asilis, Høgsgaard and Velegkas (Understanding Aggregations of Proper Learners in Multiclass
    Classification) allows samples of any length, so this is a lower bound on their number.

    Parameters
    ----------
    H : FiniteClass or array-like
        The class, or its labels as hypotheses x points. Any other class on finitely many points is listed first.
    learner : estimator
        Any scikit-learn estimator. Its `X` is one column, with the numbers of the points.
    max_size : int
        The length of the longest samples to try.
    budget : float or None
        The steps that the search may take, by default some tens of seconds' worth. None sets no limit.

    Returns
    -------
    Dimension
        Its `value` is the answer, and its `witness` can be checked by `verify`. If the budget ran out, `value` is
        None, and the answer is proven to lie from `lower` to `upper`.

    Examples
    --------
    >>> from labelwise.theory import ERM, HardClass, ImproperRule, learner_properness_number
    >>> H = HardClass(2)
    >>> [learner_properness_number(H, learner, max_size=1).value for learner in (ERM(H), ImproperRule(H))]
    [1, 2]
    """
    H = as_finite(H)
    check_estimator(learner, "learner")
    check_count("max_size", max_size)
    max_fits = max(steps_in(budget) // _STEPS_PER_FIT, 1)
    samples = _realisable_samples(H, max_size)
    worst = Dimension("properness", lower=0, upper=0, witness=None)
    upper = 0.0
    seen: set[tuple[Hashable, ...]] = set()
    for X, y in islice(samples, max_fits):
        try:
            function = _learned_function(H, learner, X, y)
        except ValueError as refusal:
            if len(y) < max_size:
                continue
            raise InputError(
                f"The learner says: {refusal} That was on {counted(max_size, 'row')}. If it needs more, raise max_size."
            ) from refusal
        key = tuple(label_keys(function))
        if key in seen:
            continue
        seen.add(key)
        found = properness_number(H, function, budget=budget)
        upper = max(upper, found.upper)
        if found.lower > worst.lower:
            sample = tuple(zip(X[:, 0].tolist(), label_keys(y), strict=True))
            worst = replace(found, witness=replace(found.witness, sample=sample))
    if not seen:
        raise InputError("The budget ran out among samples that the learner refuses as too short. Raise budget.")
    tried_all = next(samples, None) is None
    return replace(worst, name="learner_properness", upper=upper if tried_all else math.inf)


def _of_sets(H: CantorClass | HardClass, labels: Array) -> Dimension:
    """The properness number for a class that is too large to list."""
    _check_every_point(labels, H.n_points)
    function = tuple(label_keys(labels))
    chosen = fewest_hypotheses(H, np.fromiter(function, object))
    if chosen is None:
        return Dimension("properness", math.inf, math.inf, Cover(function, rows=None, sets=()))
    witness = Cover(function, rows=tuple(range(len(chosen))), sets=tuple(hypothesis.members for hypothesis in chosen))
    proof = 'Each name needs its own hypothesis, and the "*" and "$" that those leave need as many more as were taken.'
    return Dimension("properness", len(chosen), len(chosen), witness, proof=proof)


def _check_every_point(labels: Array, n_points: int) -> None:
    if len(labels) != n_points:
        raise InputError(f"f has {len(labels)} labels, but the class has {n_points} points. Give one for each.")


def table_for(hypotheses: HypothesisClass, n_points: int) -> FiniteClass:
    """The class as a table. `Constants` suit any number of points, so they get `n_points` columns."""
    return hypotheses.project(np.arange(n_points)) if isinstance(hypotheses, Constants) else as_finite(hypotheses)


def _realisable_samples(hypotheses: FiniteClass, max_size: int) -> Iterator[tuple[Array, Array]]:
    """Every sample `X, y` of at most `max_size` rows that some hypothesis labels exactly, the shortest first."""
    for size in range(1, max_size + 1):
        for points in product(range(hypotheses.n_points), repeat=size):
            for y in hypotheses.labelings(points).table:
                yield np.array(points)[:, None], y


def _learned_function(hypotheses: FiniteClass, learner: Any, X: Array, y: Array) -> Array:
    """The learner's label for each of the class's points, once fitted on `X, y`. "Off" is written as the class does."""
    fitted = fit_or_constant(learner, X, y, seed=0)
    every_point = np.arange(hypotheses.n_points)[:, None]
    return spelt_like(label_array(fitted.predict(every_point)), hypotheses._spelling)
