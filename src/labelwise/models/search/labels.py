"""How the search tries a scorer of labels: calibrate its out-of-fold scores, and decide from them by each recipe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from labelwise.decisions.recipes import Recipe
from labelwise.decisions.tuning import Evidence
from labelwise.losses.base import Loss
from labelwise.models.search.calibrating import calibrated
from labelwise.models.search.choosing import Attempt, Judge
from labelwise.models.search.pick import CAUTION, tallies
from labelwise.outputs.ancestry import Ancestry
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.stored import stored
from labelwise.scorers.base import Trial
from labelwise.scorers.calibration import Calibration
from labelwise.scorers.training import Training

_KEPT_CELLS = 300_000
_LEAST_KEPT_ROWS = 300


@stored("out_of_fold")
@dataclass(frozen=True)
class OutOfFold:
    """The winner on a sample of the training rows, from which a guarantee plans its tests.

    Each is rows x labels, and CSR if the scores are for a shortlist.
    """

    probabilities: Matrix
    chosen: Matrix
    truth: Matrix
    unknown: Matrix


@dataclass(frozen=True, kw_only=True)
class LabelAttempt(Attempt):
    calibration: Calibration
    recipe: Recipe
    out_of_fold: OutOfFold


@dataclass
class LabelJudge(Judge[LabelAttempt]):
    training: Training
    loss: Loss
    recipes: Sequence[Recipe]
    """The first is what theory advises, so another must clearly beat it."""
    rule_caution: float = CAUTION
    ancestry: Ancestry | None = None

    def try_every_rule(self, trial: Trial) -> list[LabelAttempt]:
        return self._attempts(trial, self.recipes[:1] if self.training.has_few_rows else self.recipes)

    def try_as_rival(self, trial: Trial, leader: LabelAttempt) -> LabelAttempt:
        (attempt,) = self._attempts(trial, [leader.recipe])
        return attempt

    def _attempts(self, trial: Trial, recipes: Sequence[Recipe]) -> list[LabelAttempt]:
        progress.step(f"Trying decision rules for {trial.title}")
        calibration, judged = self._calibrated(trial)
        compared = judged.rows(slice(self.training.n_compared))
        compared = replace(compared, scores=replace(compared.scores, weights=trial.scores.weights))

        def attempt(recipe: Recipe) -> LabelAttempt:
            if recipe.tuned:
                rule = recipe.make(compared)
                chosen = _cross_fitted(recipe, compared, self._middle(len(compared)))
            else:
                rule = recipe.make(judged)
                chosen = rule.decide(compared.scores)
            return LabelAttempt(
                trial=trial,
                rule=rule,
                tallies=tallies(self.loss, compared.truth, compared.answer(self.loss, chosen)),
                calibration=calibration,
                recipe=recipe,
                out_of_fold=_sample_to_keep(compared, chosen),
            )

        return [attempt(recipe) for recipe in recipes]

    def _middle(self, n_compared: int) -> int:
        """Where the compared rows are cut in two. The copies of a weighted row stay on one side."""
        middle = n_compared // 2
        cuts = 1 + np.flatnonzero(np.diff(self.training.judged[:n_compared]))
        if self.training.weights is None or len(cuts) == 0:
            return middle
        return int(cuts[np.abs(cuts - middle).argmin()])

    def _calibrated(self, trial: Trial) -> tuple[Calibration, Evidence]:
        """The calibration of the trial's scores, and the probabilities that it gives the judged rows."""
        training = self.training
        scores = replace(trial.scores, weights=None)
        if scores.shortlist is not None:
            labels = training.labels.rows(training.judged) if trial.labels is None else trial.labels
            calibration = Calibration.fit_shortlist(scores, labels, training.seed)
            found = probabilities(scores, calibration, self.ancestry)
            return calibration, Evidence(found, labels.positive, ~found.cells_of(labels.unknown))
        truth = training.truth if trial.labels is None else trial.labels.values()
        calibration, found = calibrated(training, scores.values, trial.labels)
        found = _in_order(found, self.ancestry)
        return calibration, Evidence(found, truth=truth == 1, known=~np.isnan(truth))


def probabilities(scores: Scores, calibration: Calibration, ancestry: Ancestry | None) -> Scores:
    """From a scorer's scores to what the decision rules read, in the search and in the fitted model alike."""
    return _in_order(calibration.of(scores), ancestry)


def _in_order(found: Scores, ancestry: Ancestry | None) -> Scores:
    """The probabilities, with none above that of a label over it."""
    return found if ancestry is None else ancestry.raised(found)


def _cross_fitted(recipe: Recipe, evidence: Evidence, middle: int) -> Array:
    """Each half of the rows is decided by a rule tuned on the other, or a rule with more settings would always win."""
    first = evidence.rows(slice(middle))
    second = evidence.rows(slice(middle, None))
    return np.concatenate([recipe.make(second).decide(first.scores), recipe.make(first).decide(second.scores)])


def _sample_to_keep(evidence: Evidence, chosen: Array) -> OutOfFold:
    """Copies of the first rows, which come in random order. A view would keep all the rows in memory."""
    rows = slice(max(_KEPT_CELLS // chosen.shape[1], _LEAST_KEPT_ROWS))
    scores = replace(evidence.scores, weights=None).rows(rows)
    return OutOfFold(
        probabilities=scores.spread(scores.values.copy()),
        chosen=scores.spread(chosen[rows].copy()),
        truth=evidence.truth[rows].copy(),
        unknown=scores.spread(~evidence.known[rows]),
    )
