"""Grow one output's boosters: one without each held-out fold, and perhaps one on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from labelwise.runtime.arrays import Array, Matrix
from labelwise.scorers.boosting.fitting import binned, boosted
from labelwise.scorers.boosting.scorer import BoostedOutput
from labelwise.scorers.boosting.stopping import Run, Split

_LEAST_ROWS_THAT_DIFFER = 3
"""In each split, so many rows must differ from the commonest value. Or else the output gets its mean."""


class Objective(NamedTuple):
    """How one output's mean is learned."""

    settings: dict[str, Any]
    link: str = "identity"
    offset: float = 0.0
    """The trees learn the output less this."""
    from_a_line: bool = False
    """Whether they learn what a ridge regression leaves. Steps follow a trend badly, and not at all past its end."""


@dataclass(frozen=True)
class Grown:
    y: Array
    objective: Objective | None
    """None if there was nothing to learn."""
    by_fold: list[BoostedOutput]
    """With all the rounds that were run."""
    rounds_by_fold: list[int]
    """For each fold, the best number of rounds on the others."""
    best_rounds: int

    def of_fold(self, fold: int, n_rounds: int) -> BoostedOutput:
        output = self.by_fold[fold]
        return replace(output, members=tuple(member.only(0, n_rounds) for member in output.members))

    def averaged(self) -> BoostedOutput:
        return _mean_of([self.of_fold(fold, self.best_rounds) for fold in range(len(self.by_fold))])


@dataclass(frozen=True, kw_only=True)
class Grower:
    X: Matrix
    code_columns: Sequence[int]
    line_columns: Array
    """Those that a line may read. On a category's many levels it would learn noise, for the trees to undo."""
    weights: Array
    folds: Array
    held_out_folds: list[int]
    settings: dict[str, Any]
    """LightGBM's, but for those of the objective."""
    most_rounds: int
    seed: int

    def grow(self, y: Array, objective: Objective) -> Grown:
        """`y` has NaN where it is not known."""
        known = ~np.isnan(y)
        trains = [np.flatnonzero(known & (self.folds != fold)) for fold in self.held_out_folds]
        held_out = [np.flatnonzero(known & (self.folds == fold)) for fold in self.held_out_folds]
        if not all(map(len, held_out)) or not all(_varies(y[rows]) for rows in trains):
            return Grown(y, None, [self._constant(y, rows) for rows in trains], [0] * len(trains), 0)

        starts = [self._start(y, objective, rows) for rows in trains]
        splits = list(map(Split, trains, held_out, (self._left_by(start, y) for start in starts)))
        settings = self.settings | objective.settings
        rows, parameters = binned(
            self._rows, splits[0].y, settings, seed=self.seed, weights=self.weights, categories=self.code_columns
        )
        run = Run(rows, parameters, splits, self.weights)
        run.grow(self.most_rounds)
        return Grown(
            y,
            objective,
            by_fold=[replace(start, members=(trees,)) for start, trees in zip(starts, run.trees(), strict=True)],
            rounds_by_fold=[run.best_rounds(without=fold) for fold in range(len(splits))],
            best_rounds=run.best_rounds(),
        )

    def with_all_rows(self, grown: Grown) -> BoostedOutput:
        """The mean of a lone fold's booster and of one that is trained on every row."""
        known = np.flatnonzero(~np.isnan(grown.y))
        if grown.objective is None:
            return self._constant(grown.y, known)
        start = self._start(grown.y, grown.objective, known)
        trees = boosted(
            self._rows[known],
            self._left_by(start, grown.y)[known],
            self.settings | grown.objective.settings,
            n_rounds=grown.best_rounds,
            seed=self.seed,
            weights=self.weights[known],
            categories=self.code_columns,
        )
        return _mean_of([grown.averaged(), replace(start, members=(trees.in_single_precision(),))])

    @property
    def _rows(self) -> Matrix:
        """The rows in a form that LightGBM takes."""
        return sparse.csr_matrix(self.X) if sparse.issparse(self.X) else self.X

    def _constant(self, y: Array, rows: Array) -> BoostedOutput:
        return BoostedOutput((), offset=float(np.average(y[rows], weights=self.weights[rows])) if len(rows) else 0.0)

    def _start(self, y: Array, objective: Objective, rows: Array) -> BoostedOutput:
        """The output before it has any trees."""
        if not objective.from_a_line or not len(self.line_columns):
            return BoostedOutput((), objective.link, objective.offset)
        line = Ridge(solver="lsqr").fit(
            self._rows[rows][:, self.line_columns], y[rows], sample_weight=self.weights[rows]
        )
        slopes = np.zeros(self.X.shape[1], np.float32)
        slopes[self.line_columns] = line.coef_
        return BoostedOutput((), offset=float(line.intercept_), slopes=slopes)

    def _left_by(self, start: BoostedOutput, y: Array) -> Array:
        """What the trees are fitted to. An unknown value's row is in no split, so any number will do for it."""
        values = np.nan_to_num(y - start.before_trees(self.X))
        return values.clip(0) if start.link == "log" else values


def _mean_of(outputs: Sequence[BoostedOutput]) -> BoostedOutput:
    """They must be of one objective, and have equally many members."""
    slopes = [output.slopes for output in outputs if output.slopes is not None]
    return BoostedOutput(
        members=tuple(member for output in outputs for member in output.members),
        link=outputs[0].link,
        offset=float(np.mean([output.offset for output in outputs])),
        slopes=np.mean(slopes, axis=0) if slopes else None,
    )


def _varies(values: Array) -> bool:
    _, counts = np.unique(values, return_counts=True)
    return bool(len(values) - counts.max(initial=0) >= _LEAST_ROWS_THAT_DIFFER)
