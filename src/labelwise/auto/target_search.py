"""Try scorers with ways to move from the mean, on out-of-fold scores, and keep the best pair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from labelwise.arrays import Array
from labelwise.decisions.centres import Centre, centres, overall_centre
from labelwise.losses.base import Loss
from labelwise.losses.real import Linf, Lp
from labelwise.runtime import progress
from labelwise.scorers.base import FEW_ROWS, Training, Trial
from labelwise.scorers.blend import blended
from labelwise.selection.pick import CAUTION, Candidate, pick, tallies

_SHARES = (0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class Choice:
    trial: Trial
    rule: Centre
    predictions: Array
    """Out of fold, for the compared rows."""
    candidates: list[Candidate]


def loss_power(loss: Loss) -> float:
    """A user's own function is offered medians beside the mean."""
    return loss.p if isinstance(loss, Lp) else np.inf if isinstance(loss, Linf) else 1.0


def choose(training: Training, loss: Loss, trials: Sequence[Trial], in_units: Callable[[Array], Array]) -> Choice:
    """`in_units` turns the scorers' standard values into those that the loss is measured in."""
    progress.step("Comparing the candidates")
    power, truth = loss_power(loss), training.truth[: training.n_compared]
    if len(trials) > 1:
        trials = [blended(training, trials, robust=power != 2), *trials]

    def judged(predictions: Array) -> Array:
        return tallies(loss, in_units(truth), in_units(predictions))

    ways = _ways(training, trials[0], power)
    parts = [judged(predictions) for _, predictions in ways]
    rule, predictions = ways[best := pick(loss, parts, 0)]
    others = [(trial, *_ways(training, trial, power, local=False)[-1]) for trial in trials[1:]]
    rivals = [(trials[0], rule, predictions), *others]
    rival_parts = [parts[best], *(judged(each) for _, _, each in others)]
    winner = rivals[pick(loss, rival_parts, CAUTION)]
    tried = [*((trials[0], *way) for way in ways), *others]
    candidates = [
        Candidate(trial.name, own.describe(), loss.risk_of(tally.sum(0)), own is winner[1])
        for (trial, own, _), tally in zip(tried, [*parts, *rival_parts[1:]], strict=True)
    ]
    return Choice(*winner, candidates)


def _ways(training: Training, trial: Trial, power: float, local: bool = True) -> list[tuple[Centre, Array]]:
    means = trial.scores.values[: training.n_compared]
    ways = [(Centre(power, np.zeros(training.n_outputs)), means)]
    if power == 2 or len(training) < FEW_ROWS:
        return ways
    shifted = Centre(power, overall_centre(training.truth - trial.scores.values, power))
    ways.append((shifted, shifted.decide(means, None)))
    if local and trial.scores.weights is not None:
        points = training.outputs.values()
        near = centres(trial.scores.weights, points, power)
        rules = (replace(ways[0][0], share=share, points=points) for share in _SHARES)
        ways += [(rule, rule.toward(means, near)) for rule in rules]
    return ways
