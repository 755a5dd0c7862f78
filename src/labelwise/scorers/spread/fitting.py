"""Learn the spread from a scorer's out-of-fold means, within what the effort allows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelwise.decisions.offsets import known_means
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.seeds import coins
from labelwise.scorers.spread.anchoring import Anchor, Growth, Plan, learned_anchors
from labelwise.scorers.spread.curves import Shape, Trend
from labelwise.scorers.spread.model import Anchors, Spread, TargetSpread, errors_at, positions_of
from labelwise.scorers.training import Training

_LEVELS = (0.1, 0.5, 0.9)
"""Of the anchors. A level that the loss asks for takes the place of the nearest."""
_OUTERMOST_LEVEL = 0.02
"""Too few rows lie beyond a rarer quantile for trees to learn it."""
_FOR_SCALE = Growth(n_rounds=50)
_FOR_ANCHOR = Growth(n_rounds=24)
_FOR_ASKED_ANCHOR = Growth(n_rounds=100, n_leaves=16, rate=0.1)
_LEAST_ROUNDS = 8
_LEAST_ROWS_PER_HALF = 120
"""With fewer distinct rows no trees are grown."""
_TARGETS_IN_FULL = 12
"""More targets than this share the rounds that this many would get."""
_JITTER = 0.25
"""The noise that is added to the means that are learned from, as a share of the median error's size.

A mean that leaves out just its own row is a little lower where that row's target is higher. Among rows with equal
features that gives the error away, and the spread would seem to be next to none.
"""


class LearnedSpread(NamedTuple):
    spread: Spread
    held_out: Array
    """Judged rows x targets: the quantile that was asked for, as the other half of them gives it; or else the mean."""


@dataclass(frozen=True, kw_only=True)
class _Rows:
    """Judged rows, with their out-of-fold means and errors for every target."""

    X: Matrix
    means: Array
    """With the jitter."""
    errors: Array
    """The truth less the mean; NaN where not known."""
    numbers: Array
    """Which training row each is."""
    halves: Array
    """0 or 1 for each row. Copies of a row, and the rows of a group, are in one half."""

    def only(self, which: Array) -> "_Rows":
        if which.all():
            return self
        return _Rows(
            X=self.X[which],
            means=self.means[which],
            errors=self.errors[which],
            numbers=self.numbers[which],
            halves=self.halves[which],
        )


def learned_spread(training: Training, means: Array, level: float | None = None) -> LearnedSpread:
    """The spread around `means`, which are out-of-fold, for the judged rows. A loss may ask for one `level`."""
    progress.step("Learning how the targets spread")
    errors = training.truth - means
    rows = _Rows(
        X=training.features.matrix[training.judged],
        means=_jittered(means, errors, training.seed),
        errors=errors,
        numbers=training.judged,
        halves=_halves(training),
    )
    plan = _plan(training, level)
    values = training.outputs.values()
    tasks = [(rows, target, plan, level, values[:, target]) for target in range(training.n_outputs)]
    grows_trees = plan is not None and len(rows.numbers) >= 2 * _LEAST_ROWS_PER_HALF
    results = run_tasks(_of_target, tasks, training.n_jobs) if grows_trees else [_of_target(*task) for task in tasks]
    spreads, held_out_errors = zip(*results, strict=True)
    return LearnedSpread(Spread(spreads), means + np.column_stack(held_out_errors))


def _jittered(means: Array, errors: Array, seed: int) -> Array:
    sizes = np.abs(errors)
    typical_sizes = np.nanmedian(np.where(np.isnan(sizes).all(0), 0, sizes), axis=0)
    return np.asarray(means + _JITTER * typical_sizes * coins(seed, "spread jitter").normal(size=means.shape))


def _halves(training: Training) -> Array:
    units = training.judged if training.groups is None else training.groups[training.judged]
    distinct, codes = np.unique(units, return_inverse=True)
    return np.asarray(coins(training.seed, "spread halves").permutation(len(distinct))[codes] % 2)


def _plan(training: Training, asked: float | None) -> Plan | None:
    """The trees to grow for each target; None if the targets are too many for any. "fast" grows only the scale's."""
    share = min(max(training.work, 1) * _TARGETS_IN_FULL / training.n_outputs, max(training.work, 1) ** 0.5)

    def afforded(growth: Growth) -> Growth:
        n_rounds = round(share * growth.n_rounds)
        return growth._replace(n_rounds=n_rounds if n_rounds >= _LEAST_ROUNDS else 0)

    anchors = [Anchor(level, afforded(_FOR_ANCHOR)) for level in _LEVELS]
    if asked is not None:
        nearest = np.abs(np.subtract(_LEVELS, asked)).argmin()
        anchors[nearest] = Anchor(min(max(asked, _OUTERMOST_LEVEL), 1 - _OUTERMOST_LEVEL), afforded(_FOR_ASKED_ANCHOR))
    if not training.work:
        anchors = [anchor._replace(growth=Growth(n_rounds=0)) for anchor in anchors]
    low, middle, high = anchors
    scale = afforded(_FOR_SCALE)
    return Plan(scale=scale, low=low, middle=middle, high=high, seed=training.seed) if scale.n_rounds else None


def _of_target(
    judged: _Rows, target: int, plan: Plan | None, level: float | None, values: Array
) -> tuple[TargetSpread, Array]:
    """One target's spread, and each judged row's held-out quantile of its error, which is 0 without a `level`.

    `values` are the target's in all the training rows.
    """
    known = ~np.isnan(judged.errors[:, target])
    held_out = np.zeros(len(known))
    if not known.any():
        return _ignoring_the_row(values), held_out
    means = judged.means[known, target]
    errors = judged.errors[known, target]
    trend = Trend.fit(means, errors)
    parts: tuple[Anchors, ...] = ()
    anchors = _plain_anchors(len(errors))
    if plan is not None and errors.any() and _are_enough_for_trees(judged.numbers[known], judged.halves[known]):
        rows = judged.only(known)
        parts = learned_anchors(
            rows.X, rows.means, errors / trend.at(means), target=target, halves=rows.halves, plan=plan
        )
        for half, part in enumerate(parts):
            unseen = rows.halves != half
            anchors[:, unseen] = part.of(rows.X[unseen], rows.means[unseen])
    if level is not None:
        held_out[known] = _held_out_quantiles(means, errors, anchors, judged.halves[known], level)
    return TargetSpread(trend=trend, anchors=parts, shape=_shape(errors, anchors * trend.at(means))), held_out


def _are_enough_for_trees(numbers: Array, halves: Array) -> bool:
    return all(len(np.unique(numbers[halves == half])) >= _LEAST_ROWS_PER_HALF for half in (0, 1))


def _plain_anchors(n_rows: int) -> Array:
    return np.tile([[-1.0], [0.0], [1.0]], n_rows)


def _ignoring_the_row(values: Array) -> TargetSpread:
    """For a target that no judged row has: the spread of its values around their mean."""
    errors = (values - known_means(values))[~np.isnan(values)]
    return TargetSpread(trend=Trend(np.zeros(1), np.ones(1)), anchors=(), shape=Shape.fit(errors, np.ones(len(errors))))


def _shape(errors: Array, anchors: Array) -> Shape:
    """The distribution of the errors' positions.

    A row counts for less if its anchors are closer than most. Or else the rows where the target is constant would
    narrow the spread of all the others.
    """
    low, _, high = anchors
    widths = high - low
    if not widths.all():  # There is no error at all.
        return Shape.fit(np.zeros(1), np.ones(1))
    return Shape.fit(positions_of(errors, anchors), np.minimum(widths, widths.mean()))


def _held_out_quantiles(means: Array, errors: Array, anchors: Array, halves: Array, level: float) -> Array:
    """Each error's quantile, by the trend of the other half. `anchors` are from the other half too.

    One number is fitted on all the rows, the level's position, just as it is for the rule that shifts the means.
    """
    sizes = np.full(len(errors), np.abs(errors).mean())
    for trains in (halves == 0, halves == 1):
        if errors[trains].any():
            sizes[~trains] = Trend.fit(means[trains], errors[trains]).at(means[~trains])
    return errors_at(_shape(errors, anchors * sizes).quantiles(np.array([level])), anchors * sizes)
