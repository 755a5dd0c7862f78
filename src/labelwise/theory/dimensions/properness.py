"""How many hypotheses must be pieced together to make a function: set cover, by integer programming."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from typing import Any

import numpy as np
from scipy import optimize, sparse

from labelwise.errors import InputError
from labelwise.outputs.spellings import label_array, label_keys, spelt_like
from labelwise.runtime.arrays import Array
from labelwise.scorers.wrapped import fit_or_constant
from labelwise.theory.classes.combined import Constants
from labelwise.theory.classes.finite import FiniteClass, as_finite
from labelwise.theory.dimensions.results import BUDGET, Cover, Dimension, new_account

_NODE, _FIT = 1_000_000, 1_000_000
"""Steps charged for one node of the integer program, and for one fit of a learner."""


def properness_number(H: FiniteClass, f: Any, *, budget: float | None = BUDGET) -> Dimension:
    """The fewest hypotheses such that at every point one agrees with `f`, a label per point. Infinite if none do.

    >>> properness_number(FiniteClass([[1, 1, 0], [0, 1, 1]]), [1, 1, 1]).value
    2
    """
    function = label_array(f)
    H = table_for(H, len(function))
    if len(function) != H.n_points:
        raise InputError(f"f has {len(function)} labels, but the class has {H.n_points} points. Give one for each.")
    keys = tuple(label_keys(function))
    agree = H.codes == [H.positions.get(key, -1) for key in keys]
    if not agree.any(0).all():
        return Dimension("properness", math.inf, math.inf, Cover(keys, None))
    rows, nodes = _greedy(agree), int(new_account(budget)[0] // _NODE)
    lower = math.ceil(H.n_points / agree.sum(1).max())
    if lower < len(rows) and nodes:
        # The solver's presolve drops the dominated sets.
        distinct = np.unique(agree, axis=0, return_index=True)[1]
        covered = optimize.LinearConstraint(sparse.csr_array(agree[distinct].T.astype(float)), lb=1)
        ones, options = np.ones(len(distinct)), {"node_limit": min(nodes, 2**31 - 1), "mip_rel_gap": 0}
        found = optimize.milp(ones, integrality=ones, bounds=(0, 1), constraints=covered, options=options)
        if found.x is not None:
            rows = min(rows, sorted(distinct[found.x > 0.5].tolist()), key=len)
            lower = max(lower, math.ceil(found.mip_dual_bound - 1e-6))
    return Dimension("properness", lower, len(rows), Cover(keys, tuple(rows)))


def learner_properness_number(
    H: FiniteClass, learner: Any, max_size: int, *, budget: float | None = BUDGET
) -> Dimension:
    """The largest properness number of what `learner` makes of any realisable sample of at most `max_size` examples.

    AHV's Definition 4.3 is the limit as `max_size` grows, so this is a lower bound on it.
    """
    H = as_finite(H)
    if max_size < 1:
        raise InputError(f"max_size is {max_size!r}. Give the longest sample to try, 1 or more.")
    samples, points = _samples(H, max_size), np.arange(H.n_points)[:, None]
    worst, upper, seen = Dimension("properness", 0, 0, None), 0.0, set()
    for X, y in islice(samples, max(int(new_account(budget)[0] // _FIT), 1)):
        function = spelt_like(label_array(fit_or_constant(learner, X, y, 0).predict(points)), H._spelling)
        if (key := tuple(label_keys(function))) not in seen:
            seen.add(key)
            found = properness_number(H, function, budget=budget)
            upper = max(upper, found.upper)
            if found.lower > worst.lower:
                sample = tuple(zip(X[:, 0].tolist(), label_keys(y), strict=True))
                worst = replace(found, witness=replace(found.witness, sample=sample))
    return replace(worst, name="learner_properness", upper=upper if next(samples, None) is None else math.inf)


def table_for(H: FiniteClass, n_points: int) -> FiniteClass:
    """Constants are defined on any number of points."""
    return H.project(np.arange(n_points)) if isinstance(H, Constants) else as_finite(H)


def _samples(H: FiniteClass, max_size: int) -> Iterator[tuple[Array, Array]]:
    for size in range(1, max_size + 1):
        for X in product(range(H.n_points), repeat=size):
            for y in H.labelings(X).table:
                yield np.array(X)[:, None], y


def _greedy(agree: Array) -> list[int]:
    rows, left = [], np.ones(agree.shape[1], bool)
    while left.any():
        rows.append(int(agree[:, left].sum(1).argmax()))
        left &= ~agree[rows[-1]]
    return rows
