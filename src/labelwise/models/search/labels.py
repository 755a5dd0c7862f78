"""Try scorers with decision rules on out-of-fold scores, and keep the best pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from labelwise.decisions.recipes import Recipe
from labelwise.decisions.rules import Rule
from labelwise.decisions.tuning import Evidence
from labelwise.losses.base import Loss
from labelwise.models.search.pick import CAUTION, Candidate, pick, tallies
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, dense
from labelwise.runtime.stored import stored
from labelwise.scorers.base import FEW_ROWS, Training, Trial
from labelwise.scorers.blend import blended
from labelwise.scorers.calibration import Calibration

_KEPT_CELLS = 300_000


@stored("out_of_fold")
@dataclass(frozen=True)
class OutOfFold:
    """The winner on a sample of the training rows, from which a guarantee plans its tests. Each is rows x labels."""

    probabilities: Array
    chosen: Array
    truth: Array
    unknown: Array


@dataclass(frozen=True)
class Choice:
    trial: Trial
    calibration: Calibration
    rule: Rule
    candidates: list[Candidate]
    out_of_fold: OutOfFold


@dataclass(frozen=True)
class _Attempt:
    trial: Trial
    calibration: Calibration
    recipe: Recipe
    rule: Rule
    tallies: Array
    out_of_fold: OutOfFold


def choose(training: Training, loss: Loss, trials: Sequence[Trial], recipes: Sequence[Recipe]) -> Choice:
    """Try every rule on the blend, then the best rule on each scorer alone.

    The blend with the first rule is the favourite, which another pair must clearly beat. Where all the scorers are
    steps of one linear path, the best of them takes the blend's place.
    """
    if len(training) < FEW_ROWS:
        trials, recipes = trials[:1], recipes[:1]
    if len({trial.family for trial in trials}) > 1:
        trials = [blended(training, trials), *trials]
    attempts = _attempts(training, loss, trials[0], recipes)
    leader = attempts[pick(loss, [attempt.tallies for attempt in attempts], CAUTION)]
    rivals = [leader, *(_attempts(training, loss, trial, [leader.recipe])[0] for trial in trials[1:])]
    winner = rivals[pick(loss, [attempt.tallies for attempt in rivals], CAUTION)]
    candidates = [
        Candidate(each.trial.name, each.rule.describe(), loss.risk_of(each.tallies.sum(0)), each is winner)
        for each in (*attempts, *rivals[1:])
    ]
    return Choice(winner.trial, winner.calibration, winner.rule, candidates, winner.out_of_fold)


def _attempts(training: Training, loss: Loss, trial: Trial, recipes: Sequence[Recipe]) -> list[_Attempt]:
    progress.step(f"Trying decision rules for {trial.name}")
    labels, truth, scores = training.outputs, training.truth, trial.scores
    assert isinstance(labels, Labels)
    calibration = Calibration.fit(scores.values, truth, (labels.support + 0.5) / (labels.n_known + 1), training.seed)
    everything = Evidence(Scores(calibration(scores.values)), truth == 1, ~np.isnan(truth))
    evidence, attempts = everything.rows(slice(training.n_compared)), []
    if scores.weights is not None:
        evidence = replace(evidence, scores=Scores(evidence.scores.values, dense(scores.weights)))
    for recipe in recipes:
        rule = recipe.make(evidence if recipe.tuned else everything)
        chosen = _cross_fitted(recipe, evidence) if recipe.tuned else rule.decide(evidence.scores)
        parts = evidence.scores.values, chosen, evidence.truth, ~evidence.known
        kept = OutOfFold(*(part[: max(_KEPT_CELLS // labels.n_labels, 300)].copy() for part in parts))
        attempts.append(
            _Attempt(trial, calibration, recipe, rule, tallies(loss, evidence.truth, chosen & evidence.known), kept)
        )
    return attempts


def _cross_fitted(recipe: Recipe, evidence: Evidence) -> Array:
    """Each half of the rows is decided by a rule tuned on the other, or a rule with more settings would always win."""
    chosen, halves = np.empty(evidence.truth.shape, bool), (slice(len(evidence) // 2), slice(len(evidence) // 2, None))
    for own, other in (halves, halves[::-1]):
        chosen[own] = recipe.make(evidence.rows(other)).decide(evidence.scores.rows(own))
    return chosen
