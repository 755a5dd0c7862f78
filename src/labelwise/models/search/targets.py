"""How the search tries a scorer of targets: move from its out-of-fold means toward the point that the loss asks for."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from labelwise.decisions.centres import Centre, overall_centre
from labelwise.decisions.offsets import best_offsets, known_means
from labelwise.losses.base import Loss
from labelwise.models.search.choosing import Attempt, Judge
from labelwise.models.search.pick import CAUTION, pick, tallies
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.scorers.base import Trial
from labelwise.scorers.spread.fitting import LearnedSpread, learned_spread
from labelwise.scorers.spread.model import Spread
from labelwise.scorers.training import Training

_SHARES = (0.25, 0.5, 0.75, 1.0)
"""How much of the way from the mean to the centre of similar rows' targets is tried."""
_STRETCH_SCALE = 1 / 8
_KEPT_ERRORS = 1000


def asked_level(loss: Loss) -> float | None:
    """The level of the quantile that has the least loss; None if the loss is not known to ask for a quantile."""
    if loss.traits.opaque or loss.traits.power != 1:
        return None
    return 0.5 if loss.traits.level is None else loss.traits.level


@dataclass(frozen=True, kw_only=True)
class TargetAttempt(Attempt):
    errors: Array
    """On a sample of the rows, the out-of-fold predictions less the truth, standardised. Rows x targets."""
    shifted: Centre | None
    """The rule that only shifts this trial's means, whether or not it is `rule`; None if the means stay as they are."""
    spread: Spread | None = None
    """The spread around this trial's means, if it was learned to try a rule."""


@dataclass
class TargetJudge(Judge[TargetAttempt]):
    training: Training
    loss: Loss
    in_loss_units: Callable[[Array], Array]
    """Turns the scorers' standardised values into those that the loss is measured in."""
    rule_caution: float = 0

    @property
    def blends_robustly(self) -> bool:
        return self.loss.traits.power != 2

    def try_every_rule(self, trial: Trial) -> list[TargetAttempt]:
        """The plain means, the shifted means, each row's own quantile, and steps toward similar rows' targets."""
        progress.step("Comparing the candidates")
        means = self._means(trial)
        shifted = self._fitted_to_loss(means) if self.loss.traits.opaque else self._shifted_by_errors(trial)
        attempts = [self._attempt(trial, self._plain, means, shifted)]
        if shifted is None:
            return attempts
        attempts.append(self._attempt(trial, shifted, shifted.decide(Scores(means)), shifted))
        start = shifted if self.loss.traits.opaque or shifted.level is not None else self._plain
        given = means
        spread = None
        if asked_level(self.loss) is not None and not self.training.has_few_rows:
            spread, quantiles = self._learned_spread(trial)
            from_spread = replace(self._plain, from_spread=True)
            attempts.append(self._attempt(trial, from_spread, quantiles[: len(means)], shifted))
            if min(attempts, key=lambda attempt: attempt.risk(self.loss)).rule is from_spread:
                start = from_spread
                given = quantiles[: len(means)]
        if trial.scores.weights is not None:
            points = self.training.outputs.values()
            local_centres = shifted.local_centres(trial.scores.weights, points)
            for share in _SHARES:
                rule = replace(start, share=share, points=points)
                attempts.append(self._attempt(trial, rule, rule.toward(given, local_centres), shifted))
        return [replace(attempt, spread=spread) for attempt in attempts]

    def try_as_rival(self, trial: Trial, leader: TargetAttempt) -> TargetAttempt:
        """The trial's shifted means. Fitting a shift to a user's function is slow, so then the leader's is used."""
        shifted = leader.shifted if self.loss.traits.opaque else self._shifted_by_errors(trial)
        rule = shifted or self._plain
        return self._attempt(trial, rule, rule.decide(Scores(self._means(trial))), shifted)

    def spread_of(self, attempt: TargetAttempt) -> Spread:
        """The spread around the means of this attempt's scorer."""
        return attempt.spread or self._learned_spread(attempt.trial).spread

    def _learned_spread(self, trial: Trial) -> LearnedSpread:
        return learned_spread(self.training, self._floored(trial.scores.values), asked_level(self.loss))

    @property
    def _plain(self) -> Centre:
        """The rule that answers with the means."""
        return Centre(self.loss.traits.power, shift=np.zeros(self.training.n_outputs), level=self.loss.traits.level)

    @property
    def _truth(self) -> Array:
        return self.training.truth[: self.training.n_compared]

    def _means(self, trial: Trial) -> Array:
        return trial.scores.values[: self.training.n_compared]

    def _floored(self, values: Array) -> Array:
        return values if self.training.floors is None else np.maximum(values, self.training.floors)

    def _tallies(self, predictions: Array) -> Array:
        return tallies(self.loss, self.in_loss_units(self._truth), self.in_loss_units(self._floored(predictions)))

    def _attempt(self, trial: Trial, rule: Centre, predictions: Array, shifted: Centre | None) -> TargetAttempt:
        errors = self._floored(predictions[:_KEPT_ERRORS]) - self._truth[:_KEPT_ERRORS]
        return TargetAttempt(trial=trial, rule=rule, tallies=self._tallies(predictions), errors=errors, shifted=shifted)

    def _shifted_by_errors(self, trial: Trial) -> Centre | None:
        """The rule that adds the errors' centre, such as their median.

        None for the squared error. None on few rows too, unless the loss asks for a quantile of its own.
        """
        traits = self.loss.traits
        if traits.power == 2 or (self.training.has_few_rows and traits.level is None):
            return None
        errors = self.training.truth - trial.scores.values
        return replace(self._plain, shift=overall_centre(errors, traits.power, traits.level))

    def _fitted_to_loss(self, means: Array) -> Centre:
        """The shift of the means that a loss of any shape favours, and a stretch too if that clearly helps."""
        truth = self.in_loss_units(self._truth)
        errors = self._truth - means
        error_sizes = known_means(np.abs(errors))
        no_stretch = np.zeros(self.training.n_outputs)

        def risk(shift: Array, stretch: Array) -> float:
            return self.loss.risk(truth, self.in_loss_units(self._floored(means * (1 + stretch) + shift)))

        shift = best_offsets(lambda shift: risk(shift, no_stretch), start=overall_centre(errors, 1), scales=error_sizes)
        # The quantile of the errors that the shift stands at is the one to ask of similar rows too.
        levels = (errors <= shift).sum(0) / np.maximum((~np.isnan(errors)).sum(0), 1)
        stretch_scales = np.full(len(shift), _STRETCH_SCALE)
        stretch = best_offsets(lambda stretch: risk(shift, stretch), start=no_stretch, scales=stretch_scales)
        shift_when_stretched = best_offsets(lambda shift: risk(shift, stretch), start=shift, scales=error_sizes)
        rules = [Centre(1, shift, levels=levels), Centre(1, shift_when_stretched, levels=levels, stretch=stretch)]
        return rules[pick(self.loss, [self._tallies(rule.decide(Scores(means))) for rule in rules], CAUTION)]
