"""Try scorers with ways to move from the mean, on out-of-fold scores, and keep the best pair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from labelwise.decisions.centres import Centre, centres, overall_centre
from labelwise.decisions.offsets import best_offsets, known_means
from labelwise.losses.base import FunctionLoss, Loss
from labelwise.models.search.pick import CAUTION, Candidate, pick, tallies
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.scorers.base import FEW_ROWS, Training, Trial
from labelwise.scorers.blend import blended

_SHARES = (0.25, 0.5, 0.75, 1.0)
_STRETCH_SCALE = 1 / 8


@dataclass(frozen=True)
class Choice:
    trial: Trial
    rule: Centre
    predictions: Array
    """Out of fold, for the compared rows."""
    candidates: list[Candidate]


def choose(training: Training, loss: Loss, trials: Sequence[Trial], in_units: Callable[[Array], Array]) -> Choice:
    """`in_units` turns the scorers' standard values into those that the loss is measured in."""
    progress.step("Comparing the candidates")
    power, truth = loss.traits.power, training.truth[: training.n_compared]
    if len(trials) > 1:
        trials = [blended(training, trials, robust=power != 2), *trials]

    def judged(predictions: Array) -> Array:
        return tallies(loss, in_units(truth), in_units(predictions))

    fitted = None
    if isinstance(loss, FunctionLoss):
        fitted = _fitted_to(loss, truth, trials[0].scores.values[: training.n_compared], in_units)
    ways = _ways(training, trials[0], power, fitted)
    parts = [judged(predictions) for _, predictions in ways]
    rule, predictions = ways[best := pick(loss, parts, 0)]
    others = [(trial, *_ways(training, trial, power, fitted, local=False)[-1]) for trial in trials[1:]]
    rivals = [(trials[0], rule, predictions), *others]
    rival_parts = [parts[best], *(judged(each) for _, _, each in others)]
    winner = rivals[pick(loss, rival_parts, CAUTION)]
    tried = [*((trials[0], *way) for way in ways), *others]
    candidates = [
        Candidate(trial.name, own.describe(), loss.risk_of(tally.sum(0)), own is winner[1])
        for (trial, own, _), tally in zip(tried, [*parts, *rival_parts[1:]], strict=True)
    ]
    return Choice(*winner, candidates)


def _ways(
    training: Training, trial: Trial, power: float, fitted: Centre | None, local: bool = True
) -> list[tuple[Centre, Array]]:
    """Rules with their predictions. `fitted` takes the place of the shift by the errors' centre."""
    means = trial.scores.values[: training.n_compared]
    plain = Centre(power, np.zeros(training.n_outputs))
    if power == 2 or (len(training) < FEW_ROWS and fitted is None):
        return [(plain, means)]
    # Each trial needs a rule of its own, as the winner is told by its rule's identity.
    shifted = replace(fitted) if fitted else Centre(power, overall_centre(training.truth - trial.scores.values, power))
    ways = [(plain, means), (shifted, shifted.decide(Scores(means)))]
    if local and trial.scores.weights is not None:
        points = training.outputs.values()
        near = centres(trial.scores.weights, points, power, shifted.levels)
        rules = (replace(fitted or plain, share=share, points=points) for share in _SHARES)
        ways += [(rule, rule.toward(means, near)) for rule in rules]
    return ways


def _fitted_to(loss: Loss, truth: Array, means: Array, in_units: Callable[[Array], Array]) -> Centre:
    """The shift of the means that a loss of any shape favours, and a stretch too if that clearly helps."""
    errors, actual = truth - means, in_units(truth)
    sizes = known_means(np.abs(errors))

    def risk(shift: Array, stretch: Array | float) -> float:
        return loss.risk(actual, in_units(means * (1 + stretch) + shift))

    shift = best_offsets(lambda shift: risk(shift, 0), overall_centre(errors, 1), sizes)
    levels = (errors <= shift).sum(0) / np.maximum((~np.isnan(errors)).sum(0), 1)
    stretch = best_offsets(lambda stretch: risk(shift, stretch), 0 * shift, np.full(len(shift), _STRETCH_SCALE))
    shift_when_stretched = best_offsets(lambda shift: risk(shift, stretch), shift, sizes)
    rules = Centre(1, shift, levels=levels), Centre(1, shift_when_stretched, levels=levels, stretch=stretch)
    return rules[pick(loss, [tallies(loss, actual, in_units(rule.decide(Scores(means)))) for rule in rules], CAUTION)]
