"""Logistic regression along a path of C."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.stored import stored
from labelwise.scorers.base import FEW_ROWS, Training, Trial, walk
from labelwise.scorers.solver.problem import Problem, label_blocks, solve_block

CS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10000.0)
_TOL, _PASSES = 3e-3, 60
"""Sampling noise is far larger than what a closer solution would change."""


@stored("scorer.logistic")
@dataclass(frozen=True)
class LogisticScorer:
    weights: Array
    """(features + 1) x labels; the last row holds the intercepts."""

    def __post_init__(self) -> None:
        require(self.weights.ndim == 2 and np.isfinite(self.weights).all(), "a finite matrix of weights")

    def scores(self, features: Features) -> Scores:
        return Scores(_probabilities(features.matrix, self.weights))


def logistic_path(training: Training) -> list[Trial]:
    """Trials for the best C and its two neighbours, best first."""
    assert isinstance(training.outputs, Labels)
    problem = Problem(training.features.matrix, np.ones(len(training)), tol=_TOL, max_iter=_PASSES, seed=training.seed)
    blocks = label_blocks(training.outputs)
    scores: dict[float, Array] = {}

    def errors_at(Cs: Sequence[float]) -> list[float]:
        progress.step(f"Trying logistic regression, C = {', '.join(f'{C:g}' for C in Cs)}")
        scores.update(zip(Cs, _out_of_fold(training, problem, blocks, Cs), strict=True))
        return [training.squared_error(scores[C]) for C in Cs]

    tried = walk(CS, (1.0, 3.0, 10.0) if len(training) >= FEW_ROWS else (100.0,), errors_at)
    return [
        Trial(f"logistic (C={C:g})", Scores(scores[C]), partial(_finish, problem, blocks, C, training.n_jobs))
        for C in tried
        if abs(CS.index(C) - CS.index(tried[0])) <= 1
    ]


def _out_of_fold(training: Training, problem: Problem, blocks: list[Labels], Cs: Sequence[float]) -> Array:
    """Cs x judged rows x labels."""
    scores = np.empty((len(Cs), len(training.judged), training.n_outputs), np.float32)
    folds = list(training.held_out.items())
    # As many folds at once as keeps the threads busy; each may hold its own copy of the rows.
    together = max(1, 8 // len(blocks))
    for batch in (folds[start : start + together] for start in range(0, len(folds), together)):
        parts = [
            (problem.reweighted((training.folds != fold) * 1.0), problem.X[training.judged[at]]) for fold, at in batch
        ]
        tasks = ((others, block, Cs, held_out) for others, held_out in parts for block in blocks)
        results = iter(run_tasks(_held_out_scores, tasks, training.n_jobs))
        for _, at in batch:
            scores[:, at] = np.concatenate([next(results) for _ in blocks], axis=2)
    return scores


def _held_out_scores(problem: Problem, block: Labels, Cs: Sequence[float], held_out: Matrix) -> Array:
    return np.array([_probabilities(held_out, solution.weights) for solution in problem.path(block, Cs)])


def _finish(problem: Problem, blocks: list[Labels], C: float, n_jobs: int | None) -> LogisticScorer:
    paths = run_tasks(solve_block, ((problem, block, [C]) for block in blocks), n_jobs)
    return LogisticScorer(np.hstack([path[0].weights for path in paths], dtype=np.float32))


def _probabilities(X: Matrix, weights: Array) -> Array:
    return np.asarray(special.expit(X @ weights[:-1] + weights[-1]))
