"""Gradient boosting as a scorer of the search. The folds' boosters are kept, and averaged."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.packing import most_that_fit, stored_bytes
from labelwise.runtime.parallel import run_tasks
from labelwise.scorers.base import Cost, Method, Trial
from labelwise.scorers.boosting.growing import Grower, Grown, Objective
from labelwise.scorers.boosting.inputs import Inputs
from labelwise.scorers.boosting.scorer import BoostingScorer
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

_FOR_LABELS = {"objective": "binary", "metric": "binary_logloss", "min_data_in_leaf": 10, "lambda_l2": 1}
_COARSE = {"objective": "l2", "metric": "l2", "min_data_in_leaf": 20}
_FINE = _COARSE | {"min_data_in_leaf": 10, "lambda_l2": 10}
_TWEEDIE = _FINE | {"objective": "tweedie", "tweedie_variance_power": 1.3}


class Boosting(Method):
    """A booster for each output. A fold's scores stop at the round that the other folds, if any, found best."""

    name = "boosting"

    def applies(self, training: Training) -> bool:
        """On few rows, and on labels of texts alone, the other scorers do as well for less."""
        is_table = training.features.n_plain > 0 or not training.has_labels
        return is_table and training.n_given >= _LEAST_ROWS

    def inputs(self, training: Training) -> Inputs:
        return Inputs.of(training.features, with_codes=False)

    def objectives(self, training: Training) -> list[Objective]:
        """One for each output."""
        objective = Objective(_FOR_LABELS, "logit") if training.has_labels else Objective(_COARSE, from_a_line=True)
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
        grower = Grower(
            X=X,
            code_columns=plan.inputs.code_columns,
            line_columns=plan.inputs.number_columns(training.features),
            weights=training.row_weights,
            folds=training.folds,
            held_out_folds=_held_out_folds(training),
            settings=plan.settings,
            most_rounds=plan.n_rounds,
            seed=training.seed,
        )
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

    def objectives(self, training: Training) -> list[Objective]:
        if training.has_labels:
            return super().objectives(training)
        floors = np.full(training.n_outputs, -np.inf) if training.floors is None else training.floors
        return [
            Objective(_TWEEDIE, "log", float(floor)) if np.isfinite(floor) and _is_skewed(y) else Objective(_FINE)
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
        "learning_rate": float(np.clip(25 / affordable_rounds, 0.12, 0.25)),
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


def _held_out_scores(training: Training, X: Matrix, plan: _Plan, grown: Sequence[Grown], most_rounds: int) -> Scores:
    values = np.empty(training.truth.shape, np.float32)
    for number, fold in enumerate(_held_out_folds(training)):
        in_fold = training.folds[training.judged] == fold
        outputs = tuple(output.of_fold(number, min(output.rounds_by_fold[number], most_rounds)) for output in grown)
        values[in_fold] = BoostingScorer(plan.inputs, outputs).values(X[training.judged[in_fold]])
    return Scores(values)


def _within(
    name: str, training: Training, X: Matrix, plan: _Plan, grown: Sequence[Grown], n_bytes: float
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
