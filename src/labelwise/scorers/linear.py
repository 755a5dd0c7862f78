"""Logistic regression along a path of C, on rows in memory or on partitions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import special

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.products import Factor
from labelwise.runtime.stored import stored
from labelwise.scorers.base import Cost, Method, Trial
from labelwise.scorers.grid import search_grid
from labelwise.scorers.held_out import Fold, Job, held_out_scores
from labelwise.scorers.solver.partitioned import PartitionedProblem
from labelwise.scorers.solver.problem import Problem, label_blocks, solve_block
from labelwise.scorers.training import Judged, Training, squared_error

CS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10000.0)
_TOL = 3e-3
"""Sampling noise is far larger than what a closer solution would change."""
_PASSES = 60
_JOBS_AT_ONCE = 8
"""Enough to keep the threads busy."""

_PARTITIONED_TRYING_TOL = 1e-2
_PARTITIONED_FINAL_TOL = 1e-4
_PARTITIONED_PASSES = 300


@stored("scorer.logistic")
@dataclass(frozen=True)
class LogisticScorer:
    weights: Array
    """(features + 1) x labels; the last row holds the intercepts."""

    def __post_init__(self) -> None:
        require(self.weights.ndim == 2 and np.isfinite(self.weights).all(), "a finite matrix of weights")

    def scores(self, features: Features) -> Scores:
        return Scores(np.asarray(special.expit(self._slopes.applied_to(features.matrix) + self.weights[-1])))

    @cached_property
    def _slopes(self) -> Factor:
        return Factor(self.weights[:-1])


class Logistic(Method):
    """The baseline for labels. Its trials are the best C, and then that C's neighbours as runners-up."""

    name = "logistic regression"
    baseline = True
    tried_when_fast = True

    def applies(self, training: Training) -> bool:
        return training.has_labels

    def cost(self, training: Training) -> Cost:
        return _cost(training, training.features.matrix.shape[1])

    def trials(self, training: Training) -> list[Trial]:
        row_weights = training.row_weights
        problem = Problem(training.features.matrix, row_weights, tol=_TOL, max_iter=_PASSES, seed=training.seed)
        blocks = label_blocks(training.labels)
        folds_at_once = max(1, _JOBS_AT_ONCE // len(blocks))
        scores: dict[float, Array] = {}

        def errors_at(Cs: Sequence[float]) -> list[float]:
            def jobs_for(fold: Fold) -> list[Job[LogisticScorer]]:
                without_fold = problem.reweighted(row_weights * fold.trains)
                return [partial(_scorers_along, without_fold, block, Cs) for block in blocks]

            progress.step(f"Trying logistic regression, C = {', '.join(f'{C:g}' for C in Cs)}")
            held_out = held_out_scores(training, jobs_for, n_settings=len(Cs), folds_at_once=folds_at_once)
            scores.update(zip(Cs, held_out.scores, strict=True))
            return [squared_error(scores[C], training.truth) for C in Cs]

        first = (100.0,) if training.has_few_rows else (1.0, 3.0, 10.0)
        tried = search_grid(CS, first, errors_at)
        best = tried[0]
        return [
            Trial(
                name="logistic",
                settings=f"C={C:g}",
                scores=Scores(scores[C]),
                finish=partial(_train, problem, blocks, C, training.n_jobs),
                runner_up=best != C,
            )
            for C in tried
            if abs(CS.index(C) - CS.index(best)) <= 1
        ]


def _cost(training: Training, n_features: int) -> Cost:
    """It holds a weight for every feature and label, and a score for every row and label."""
    n_weights = n_features * training.n_outputs
    return Cost(n_weights=n_weights, n_bytes=4 * (n_weights + len(training) * training.n_outputs))


def _scorers_along(problem: Problem, block: Labels, Cs: Sequence[float]) -> Iterator[LogisticScorer]:
    """A scorer of one block of labels for each C. Each is trained only when it is asked for."""
    return (LogisticScorer(solution.weights) for solution in problem.path(block, Cs))


def _train(problem: Problem, blocks: list[Labels], C: float, n_jobs: int | None) -> LogisticScorer:
    paths = run_tasks(solve_block, ((problem, block, [C]) for block in blocks), n_jobs)
    return LogisticScorer(np.hstack([solution.weights for (solution,) in paths], dtype=np.float32))


class PartitionedLogistic(Method):
    """The baseline for labels on partitions. Each pass over the rows is dear, so each C starts from the last."""

    name = "logistic regression"
    baseline = True
    tried_when_fast = True
    on_partitions = True

    def applies(self, training: Training) -> bool:
        return training.has_labels

    def cost(self, training: Training) -> Cost:
        assert training.partitions is not None
        return _cost(training, training.partitions.n_features)

    def trials(self, training: Training) -> list[Trial]:
        partitions = training.partitions
        assert partitions is not None
        n_labels = training.n_outputs
        problem = PartitionedProblem(
            partitions.without_held_out, n_labels, tol=_PARTITIONED_TRYING_TOL, max_iter=_PARTITIONED_PASSES
        )
        scorers: dict[float, LogisticScorer] = {}
        judged: dict[float, Judged] = {}

        def error_at(C: float) -> float:
            scorers[C] = LogisticScorer(problem.solve(C).weights.astype(np.float32))
            judged[C] = partitions.score_held_out(scorers[C].scores)
            return squared_error(judged[C].scores.values, judged[C].labels.values())

        best = search_grid(CS, (1.0, 3.0), lambda Cs: [error_at(C) for C in Cs])[0]
        start = scorers[best].weights

        def finish() -> LogisticScorer:
            whole = PartitionedProblem(
                partitions.all_rows, n_labels, tol=_PARTITIONED_FINAL_TOL, max_iter=_PARTITIONED_PASSES
            )
            whole.W[:] = start
            return LogisticScorer(whole.solve(best).weights.astype(np.float32))

        scores, labels = judged[best]
        return [Trial(name="logistic", settings=f"C={best:g}", scores=scores, labels=labels, finish=finish)]
