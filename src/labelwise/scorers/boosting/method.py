"""Gradient boosting as a scorer of the search. The folds' boosters are kept, and averaged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.packing import most_that_fit, stored_bytes
from labelwise.runtime.parallel import run_tasks
from labelwise.scorers.base import Cost, Method, Trial
from labelwise.scorers.boosting.fitting import binned, boosted
from labelwise.scorers.boosting.inputs import Inputs
from labelwise.scorers.boosting.scorer import BoostedOutput, BoostingScorer
from labelwise.scorers.boosting.stopping import Run, Split
from labelwise.scorers.training import Training

_LEAST_ROWS = 500
_MOST_TRIED = 30
"""The columns that one tree may split on, unless that is under a tenth of them."""
_OPERATIONS = 1.5e9
_ROWS_PAID_FOR = 15_000
"""The default effort may spend `_OPERATIONS`, and more in proportion on more rows than this."""
_SPLITS = 250_000
"""How many splits all the trees may have at the default effort. Each takes about 11 bytes of a model file."""
_LEAST_ROUNDS = 60
_MOST_ROUNDS = 1500
_SKEWED = 1.0
_LEAST_ROWS_OF_A_KIND = 3
"""A label needs this many rows that have it, and as many that lack it, in each split. Or else it gets its rate."""

_FOR_LABELS = {"objective": "binary", "metric": "binary_logloss", "min_data_in_leaf": 10, "lambda_l2": 1}
_COARSE = {"objective": "l2", "metric": "l2", "min_data_in_leaf": 20}
_FINE = _COARSE | {"min_data_in_leaf": 10, "lambda_l2": 10}
_TWEEDIE = _FINE | {"objective": "tweedie", "tweedie_variance_power": 1.3}


class _Objective(NamedTuple):
    """How one output's mean is learned."""

    settings: dict[str, Any]
    link: str = "identity"
    offset: float = 0.0
    """The trees learn the output less this."""


class Boosting(Method):
    """A booster for each output. A fold's scores stop at the round that the other folds, if any, found best."""

    name = "boosting"

    def applies(self, training: Training) -> bool:
        """On few rows, and on labels of texts alone, the other scorers do as well for less."""
        is_table = training.features.n_plain > 0 or not training.has_labels
        return is_table and training.n_given >= _LEAST_ROWS

    def inputs(self, training: Training) -> Inputs:
        return Inputs.of(training.features, with_codes=False)

    def objectives(self, training: Training) -> list[_Objective]:
        """One for each output."""
        objective = _Objective(_FOR_LABELS, "logit") if training.has_labels else _Objective(_COARSE)
        return [objective] * training.n_outputs

    def cost(self, training: Training) -> Cost:
        plan = _plan(training, self.inputs(training))
        return Cost(
            work=training.work * _LEAST_ROUNDS / plan.affordable_rounds,
            why_costly="there are too many outputs and columns for this effort",
            n_bytes=len(training) * (12 * plan.inputs.width(training.features) + 200),
        )

    def trials(self, training: Training) -> list[Trial]:
        plan = _plan(training, self.inputs(training))
        X = plan.inputs.read(training.features)
        grower = _Grower(X, training.row_weights, training.folds, _held_out_folds(training), plan, training.seed)
        progress.step(f"Trying {self.name}")
        tasks = zip(training.outputs.values().T, self.objectives(training), strict=True)
        grown = run_tasks(grower.grow, tasks, training.n_jobs)

        def finish() -> BoostingScorer:
            if len(grower.held_out_folds) > 1:
                return BoostingScorer(plan.inputs, tuple(output.averaged() for output in grown))
            outputs = run_tasks(grower.with_all_rows, ((output,) for output in grown), training.n_jobs)
            return BoostingScorer(plan.inputs, tuple(outputs))

        scores = _held_out_scores(training, X, plan, grown, _MOST_ROUNDS)
        within = partial(_within, self.name, training, X, plan, grown)
        return [Trial(name=self.name, scores=scores, finish=finish, within=within)]


class FineBoosting(Boosting):
    """A second booster, which errs on other rows: it splits on sets of levels, and for targets has smaller leaves.

    A skewed target that is never negative, such as a count or a price, gets Tweedie's objective: effects then multiply,
    and noise may grow with the mean. Unlike a fit to logarithms, it still estimates the mean.
    """

    name = "fine boosting"

    def applies(self, training: Training) -> bool:
        """For labels, only the codes set it apart from the first."""
        return super().applies(training) and (not training.has_labels or len(self.inputs(training).coded) > 0)

    def inputs(self, training: Training) -> Inputs:
        return Inputs.of(training.features, with_codes=True)

    def objectives(self, training: Training) -> list[_Objective]:
        if training.has_labels:
            return super().objectives(training)
        floors = np.full(training.n_outputs, -np.inf) if training.floors is None else training.floors
        return [
            _Objective(_TWEEDIE, "log", float(floor)) if np.isfinite(floor) and _is_skewed(y) else _Objective(_FINE)
            for y, floor in zip(training.outputs.values().T, floors, strict=True)
        ]


class _Plan(NamedTuple):
    inputs: Inputs
    settings: dict[str, Any]
    """LightGBM's, but for the objective."""
    affordable_rounds: float

    @property
    def n_rounds(self) -> int:
        return int(min(self.affordable_rounds, _MOST_ROUNDS))


def _plan(training: Training, inputs: Inputs) -> _Plan:
    """Trees sized to the rows. The fewer rounds the effort pays for, the longer their steps."""
    n_rows = len(training)
    width = inputs.width(training.features)
    column_share = float(np.clip(_MOST_TRIED / width, 0.1, 0.7)) if width > 3 else 1.0
    n_leaves = int(np.clip(n_rows / 100, 8, 31))
    n_bins = int(np.clip(n_rows / 20, 31, 255))
    n_boosters = training.n_outputs * max(len(_held_out_folds(training)), 2)
    operations_per_tree = width * column_share * (n_rows + n_leaves * n_bins)
    affordable_trees = min(_OPERATIONS * max(n_rows / _ROWS_PAID_FOR, 1) / operations_per_tree, _SPLITS / n_leaves)
    affordable_rounds = training.work * affordable_trees / n_boosters
    settings = {
        "learning_rate": float(np.clip(25 / affordable_rounds, 0.1, 0.25)),
        "num_leaves": n_leaves,
        "max_bin": n_bins,
        "feature_fraction": column_share,
        "bagging_fraction": 0.8,
        "bagging_freq": 1,
        "min_data_per_group": 30,
        "cat_smooth": 3,
    }
    return _Plan(inputs, settings, affordable_rounds)


def _held_out_folds(training: Training) -> list[int]:
    return list(np.unique(training.folds[training.judged]).tolist())


def _is_skewed(values: Array) -> bool:
    deviations = values - np.nanmean(values)
    return bool(np.nanmean(deviations**3) > _SKEWED * np.nanmean(deviations**2) ** 1.5)


@dataclass(frozen=True)
class _Grown:
    """One output's boosters."""

    y: Array
    objective: _Objective | None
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
        outputs = [self.of_fold(fold, self.best_rounds) for fold in range(len(self.by_fold))]
        members = tuple(member for output in outputs for member in output.members)
        return BoostedOutput(members, outputs[0].link, float(np.mean([output.offset for output in outputs])))


@dataclass(frozen=True)
class _Grower:
    X: Matrix
    weights: Array
    folds: Array
    held_out_folds: list[int]
    plan: _Plan
    seed: int

    def grow(self, y: Array, objective: _Objective) -> _Grown:
        """`y` has NaN where it is not known."""
        known = ~np.isnan(y)
        splits = [
            Split(np.flatnonzero(known & (self.folds != fold)), np.flatnonzero(known & (self.folds == fold)))
            for fold in self.held_out_folds
        ]
        if not all(len(split.held_out) and _varies(y[split.trains]) for split in splits):
            means = [BoostedOutput((), offset=self._mean(y, split.trains)) for split in splits]
            return _Grown(y, None, means, [0] * len(splits), 0)

        rows, parameters = binned(
            self._rows,
            _learnt(y, objective),
            self._settings(objective),
            seed=self.seed,
            weights=self.weights,
            categories=self.plan.inputs.code_columns,
        )
        run = Run(rows, parameters, splits, self.weights)
        run.grow(self.plan.n_rounds)
        return _Grown(
            y,
            objective,
            by_fold=[BoostedOutput((trees,), objective.link, objective.offset) for trees in run.trees()],
            rounds_by_fold=[run.best_rounds(without=fold) for fold in range(len(splits))],
            best_rounds=run.best_rounds(),
        )

    def with_all_rows(self, grown: _Grown) -> BoostedOutput:
        """The mean of the folds' boosters and of one more, which is trained on every row."""
        output = grown.averaged()
        known = np.flatnonzero(~np.isnan(grown.y))
        if grown.objective is None:
            return replace(output, offset=self._mean(grown.y, known))
        trees = boosted(
            self._rows[known],
            _learnt(grown.y, grown.objective)[known],
            self._settings(grown.objective),
            n_rounds=grown.best_rounds,
            seed=self.seed,
            weights=self.weights[known],
            categories=self.plan.inputs.code_columns,
        )
        return replace(output, members=(*output.members, trees.in_single_precision()))

    @property
    def _rows(self) -> Matrix:
        """The rows in a form that LightGBM takes."""
        return sparse.csr_matrix(self.X) if sparse.issparse(self.X) else self.X

    def _settings(self, objective: _Objective) -> dict[str, Any]:
        return self.plan.settings | objective.settings

    def _mean(self, y: Array, rows: Array) -> float:
        return float(np.average(y[rows], weights=self.weights[rows])) if len(rows) else 0.0


def _varies(values: Array) -> bool:
    _, counts = np.unique(values, return_counts=True)
    return bool(len(values) - counts.max(initial=0) >= _LEAST_ROWS_OF_A_KIND)


def _learnt(y: Array, objective: _Objective) -> Array:
    """What the trees are fitted to. An unknown value's row is in no split, so any number will do for it."""
    values = np.nan_to_num(y - objective.offset)
    return values.clip(0) if objective.link == "log" else values


def _held_out_scores(training: Training, X: Matrix, plan: _Plan, grown: Sequence[_Grown], most_rounds: int) -> Scores:
    values = np.empty(training.truth.shape, np.float32)
    for number, fold in enumerate(_held_out_folds(training)):
        in_fold = training.folds[training.judged] == fold
        outputs = tuple(output.of_fold(number, min(output.rounds_by_fold[number], most_rounds)) for output in grown)
        values[in_fold] = BoostingScorer(plan.inputs, outputs).values(X[training.judged[in_fold]])
    return Scores(values)


def _within(
    name: str, training: Training, X: Matrix, plan: _Plan, grown: Sequence[_Grown], n_bytes: float
) -> Trial | None:
    """One fold's boosters alone, with as many rounds as fit."""

    def scorer_of(n_rounds: int) -> BoostingScorer:
        outputs = tuple(output.of_fold(0, min(output.best_rounds, n_rounds)) for output in grown)
        return BoostingScorer(plan.inputs, outputs)

    most_rounds = max(output.best_rounds for output in grown)
    n_rounds = most_that_fit(most_rounds, lambda n_rounds: stored_bytes(scorer_of(n_rounds)), n_bytes)
    if not n_rounds:
        return None
    scores = _held_out_scores(training, X, plan, grown, n_rounds)
    return Trial(name=name, settings=f"{n_rounds} rounds", scores=scores, finish=partial(scorer_of, n_rounds))
