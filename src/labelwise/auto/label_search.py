"""Try scorers with decision rules on out-of-fold scores, and keep the best pair."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelwise.arrays import Array
from labelwise.decisions.recipes import Recipe
from labelwise.decisions.rules import Belief, Rule
from labelwise.decisions.tuning import Evidence
from labelwise.losses.base import FunctionLoss, Loss
from labelwise.runtime import progress
from labelwise.scorers.base import Training, Trial
from labelwise.scorers.calibration import Calibration
from labelwise.selection.pick import Candidate, pick, tallies

_CAUTION = 1.5
_FEW_ROWS = 20


@dataclass(frozen=True)
class Choice:
    trial: Trial
    calibration: Calibration
    rule: Rule
    candidates: list[Candidate]


@dataclass(frozen=True)
class _Attempt:
    trial: Trial
    calibration: Calibration
    recipe: Recipe
    rule: Rule
    tallies: Array


def choose(training: Training, loss: Loss, trials: Sequence[Trial], recipes: Sequence[Recipe]) -> Choice:
    """Try every rule on the first scorer, then the best rule on the other scorers.

    The first scorer with the first rule is the favourite, which another pair must clearly beat.
    """
    if len(training.truth) < _FEW_ROWS:
        trials, recipes = trials[:1], recipes[:1]
    attempts = _attempts(training, loss, trials[0], recipes)
    leader = attempts[pick(loss, [attempt.tallies for attempt in attempts], _CAUTION)]
    rivals = [leader, *(_attempts(training, loss, trial, [leader.recipe])[0] for trial in trials[1:])]
    winner = rivals[pick(loss, [attempt.tallies for attempt in rivals], _CAUTION)]
    candidates = [
        Candidate(each.trial.name, each.rule.describe(), loss.risk_of(each.tallies.sum(0)), each is winner)
        for each in (*attempts, *rivals[1:])
    ]
    return Choice(winner.trial, winner.calibration, winner.rule, candidates)


def _attempts(training: Training, loss: Loss, trial: Trial, recipes: Sequence[Recipe]) -> list[_Attempt]:
    progress.step(f"Trying decision rules for {trial.name}")
    labels, truth = training.outputs, training.truth
    calibration = Calibration.fit(trial.scores, truth, (labels.support + 0.5) / (labels.n_known + 1), training.seed)
    everything = Evidence(Belief(calibration(trial.scores)), truth == 1, ~np.isnan(truth))
    evidence, attempts = everything.rows(_compared_rows(training, loss)), []
    for recipe in recipes:
        rule = recipe.make(evidence if recipe.tuned else everything)
        chosen = _cross_fitted(recipe, evidence) if recipe.tuned else rule.decide(evidence.belief)
        attempts.append(
            _Attempt(trial, calibration, recipe, rule, tallies(loss, evidence.truth, chosen & evidence.known))
        )
    return attempts


def _compared_rows(training: Training, loss: Loss) -> Array:
    """A random part of the judged rows, where all would take long. A user's own function is the slowest to try."""
    n_rows, n_labels = training.truth.shape
    most = (
        min(1500, 200_000 // n_labels) if isinstance(loss, FunctionLoss) else min(4000, 2_000_000 // (n_labels + 500))
    )
    return np.random.default_rng(training.seed).permutation(n_rows)[: max(most, 200)]


def _cross_fitted(recipe: Recipe, evidence: Evidence) -> Array:
    """Each half of the rows is decided by a rule tuned on the other, or a rule with more settings would always win."""
    chosen, halves = np.empty(evidence.truth.shape, bool), (slice(len(evidence) // 2), slice(len(evidence) // 2, None))
    for own, other in (halves, halves[::-1]):
        chosen[own] = recipe.make(evidence.rows(other)).decide(evidence.belief.rows(own))
    return chosen
