"""The one loop over the folds. A method says how to train on some rows; only this loop reads the held-out ones."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from labelwise.features.encoder import Features
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.runtime.parallel import run_tasks
from labelwise.scorers.base import Method, Scorer, Trial
from labelwise.scorers.training import Training, TrainingRows

Trained = TypeVar("Trained", bound=Scorer)
Job: TypeAlias = Callable[[], Iterable[Trained]]
"""Trains a scorer for each of the settings that are being tried, for all the outputs or for a block of them."""


class Fold(NamedTuple):
    number: int
    trains: Array
    """For each training row, whether it may be trained on while this fold is held out."""


@dataclass(frozen=True)
class HeldOut(Generic[Trained]):
    scores: Array
    """Settings x judged rows x outputs."""
    scorers: dict[int, list[Trained]]
    """By the fold's number, what its jobs trained, if that was asked for."""


def held_out_scores(
    training: Training,
    jobs_for: Callable[[Fold], Sequence[Job[Trained]]],
    *,
    n_settings: int = 1,
    folds_at_once: int = 1,
    keep_scorers: bool = False,
) -> HeldOut[Trained]:
    """Score each judged row by scorers that were trained without its fold.

    `jobs_for` gives a fold's jobs: one, or one per block of outputs, in the outputs' order. The jobs of
    `folds_at_once` folds run in parallel, and each of those folds may hold a copy of the rows.
    """
    fold_of_judged = training.folds[training.judged]
    numbers = np.unique(fold_of_judged).tolist()
    scores = np.empty((n_settings, *training.truth.shape), training.truth.dtype)
    scorers: dict[int, list[Trained]] = {number: [] for number in numbers}

    def score_folds(batch: list[int]) -> None:
        """What the jobs hold is freed when this returns."""
        tasks = []
        fold_of_task = []
        for number in batch:
            held_out = training.features.rows(training.judged[fold_of_judged == number])
            for job in jobs_for(Fold(number, trains=training.folds != number)):
                tasks.append((job, held_out, keep_scorers))
                fold_of_task.append(number)
        # A lone job runs right here, from where it can spread tasks of its own.
        results = [_run_job(*tasks[0])] if len(tasks) == 1 else run_tasks(_run_job, tasks, training.n_jobs)
        blocks: dict[int, list[Array]] = {number: [] for number in batch}
        for number, (block, kept) in zip(fold_of_task, results, strict=True):
            blocks[number].append(block)
            scorers[number] += kept
        for number in batch:
            scores[:, fold_of_judged == number] = np.concatenate(blocks[number], axis=2)

    for start in range(0, len(numbers), folds_at_once):
        score_folds(numbers[start : start + folds_at_once])
    return HeldOut(scores, scorers)


def held_out_shortlists(training: Training, fit_without: Callable[[Fold], Scorer]) -> Scores:
    """Each judged row's shortlist, from a scorer that was trained without its fold. One scorer is held at a time."""
    fold_of_judged = training.folds[training.judged]
    parts = []
    for number in np.unique(fold_of_judged).tolist():
        held_out = training.features.rows(training.judged[fold_of_judged == number])
        parts.append(fit_without(Fold(number, trains=training.folds != number)).scores(held_out))
    by_fold = np.argsort(fold_of_judged, kind="stable")
    return Scores.stacked(parts).rows(np.argsort(by_fold))


def _run_job(job: Job[Trained], held_out: Features, keep_scorers: bool) -> tuple[Array, list[Trained]]:
    """The job's scores, settings x held-out rows x its outputs, and the scorers that are kept."""
    scores = []
    kept = []
    for scorer in job():
        scores.append(scorer.scores(held_out).values)
        if keep_scorers:
            kept.append(scorer)
    return np.array(scores), kept


class RefittedMethod(Method):
    """A method with nothing to tune. It only says how to `fit`, which is called for each fold and then on all rows."""

    @abstractmethod
    def fit(self, rows: TrainingRows) -> Scorer:
        """Train on these rows. They are a copy, so another library may write to them."""

    @property
    def candidate_name(self) -> str:
        """What `candidates_` calls it."""
        return self.name

    def trials(self, training: Training) -> list[Trial]:
        def fit_without(fold: Fold) -> list[Scorer]:
            progress.step(f"Trying {self.candidate_name}, fold {fold.number + 1}")
            return [self.fit(training.only(np.flatnonzero(fold.trains)))]

        def finish() -> Scorer:
            return self.fit(training.only(np.arange(len(training))))

        (scores,) = held_out_scores(training, lambda fold: [partial(fit_without, fold)]).scores
        return [Trial(name=self.candidate_name, scores=Scores(scores), finish=finish)]
