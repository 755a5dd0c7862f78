"""How likely each given label is to be wrong. This is a heuristic: nothing about it is proven.

A label belongs on a row with a probability that is logistic in some cues. The labeller then slips: they drop a share
of the labels that belong, and add some that do not. Both parts are fitted to the given labels, and Bayes' rule says
which of those are slips. Each label has a slope of its own, and one that is not learned at all accuses no row firmly.

The given labels cannot show what kind of slips there are, so the answers of four such models are averaged. Two read
the row's other labels, which reveals a lone slip but hides a swap of one label for another. Two let common labels be
added more often than rare ones.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from labelwise.assess.label_cues import Evidence, feature_cues, log_odds, other_label_cues
from labelwise.runtime.arrays import Array
from labelwise.scorers.calibration import informative_cells

_USUAL_SLIPS = -2.5
"""The log odds toward which each rate of slips is drawn: about 4%, as no rate may pass a half."""
_LABEL_PULL = 10.0
"""How strongly each label's own slope and intercept are drawn toward those that all labels share."""
_CLEAR_STANDARD_ERRORS = 2.5
_STEPS = 150
_BLOCK_CELLS = 8_000_000
_BLOCK_LABELS = 1000


class Judgement(NamedTuple):
    """Both are rows x labels."""

    probabilities: Array
    """That the label belongs on the row, judged without its own given value."""
    suspicion: Array
    """That its given value is wrong; NaN where none is given."""


def label_blocks(support: Array, n_rows: int) -> list[Array]:
    """The labels' numbers, in blocks that are small enough to judge. The commonest labels are together."""
    width = min(_BLOCK_LABELS, max(1, _BLOCK_CELLS // n_rows))
    commonest_first = np.argsort(-support, kind="stable")
    return [np.sort(block) for block in np.array_split(commonest_first, math.ceil(len(support) / width))]


def judge(evidence: Evidence, seed: int, more_cues: tuple[Array, ...] = ()) -> Judgement:
    """`more_cues` may be read by all four models."""
    plain = [*feature_cues(evidence), *more_cues]
    rows_are_alike = len(np.unique(evidence.labels_per_row)) == 1  # Then the other labels would give this one away.
    cue_sets = [plain] if rows_are_alike else [plain, [*plain, *other_label_cues(evidence)]]
    rates = evidence.base_rates
    evenly = np.full(len(rates), rates.mean())
    cells, weights = informative_cells(evidence.probabilities, evidence.given, seed)
    models = [(cues, adding) for cues in cue_sets for adding in (evenly, rates)]
    total = np.zeros((2, *evidence.given.shape), np.float32)
    for cues, adding in models:
        model = _SlipModel(cues, np.column_stack([evenly, adding]))
        total += model.judgement(model.fitted(evidence.given, cells, weights), evidence.given)
    probabilities, suspicion = total / len(models)
    firmness = (suspicion - 0.5).clip(0)
    return Judgement(probabilities, suspicion - firmness * (1 - _trust(evidence, probabilities)))


def _trust(evidence: Evidence, probabilities: Array) -> Array:
    """For each label, how much of a suspicion above a half stands: half of it, up to all if it is clearly learned.

    A rare label that is not learned looks just like slips made at random, though each of its rows may be right.
    """
    logits = log_odds(probabilities)
    off = evidence.given == 0
    n_on = np.maximum(evidence.on.sum(0), 1)
    n_off = np.maximum(off.sum(0), 1)
    gap = logits.sum(0, where=evidence.on) / n_on - logits.sum(0, where=off) / n_off
    standard_error = (logits.std(0) + 1e-6) * np.sqrt(1 / n_on + 1 / n_off)
    return np.asarray((1 + special.ndtr(gap / standard_error - _CLEAR_STANDARD_ERRORS)) / 2)


class _Parameters(NamedTuple):
    coefficients: Array
    slopes: Array
    intercepts: Array
    """Each label's own, to be added to the shared ones."""
    slips: Array
    """As log odds: the rate of each way of adding a label, and last that of dropping one."""

    @property
    def rates(self) -> Array:
        return np.asarray(special.expit(self.slips) / 2)

    @property
    def adding_rates(self) -> Array:
        return self.rates[:-1]

    @property
    def drop_rate(self) -> float:
        return float(self.rates[-1])


@dataclass(frozen=True)
class _SlipModel:
    cues: list[Array]
    adding: Array
    """Labels x ways of adding one: how readily each way adds each label."""

    def judgement(self, parameters: _Parameters, given: Array) -> Judgement:
        logits = parameters.slopes * self._lift + parameters.intercepts
        for coefficient, cue in zip(parameters.coefficients, self.cues, strict=True):
            logits += coefficient * cue
        belongs = special.expit(logits.clip(-30, 30))
        add_rates = self.adding @ parameters.adding_rates
        added = add_rates * (1 - belongs)
        dropped = parameters.drop_rate * belongs
        given_on = belongs - dropped + added
        slipped = given * added / given_on + (1 - given) * dropped / (1 - given_on)
        return Judgement(belongs, slipped)

    def fitted(self, given: Array, cells: Array, weights: Array) -> _Parameters:
        """The likeliest parameters for a weighted sample of the cells, by their flat positions."""
        rows, labels = np.divmod(cells, given.shape[1])
        design = np.column_stack([np.broadcast_to(cue, given.shape)[rows, labels] for cue in self.cues]).astype(float)
        lift = self._lift[rows, labels]
        adding = self.adding[labels]
        on = given[rows, labels] == 1

        n_labels = given.shape[1]
        sizes = [len(self.cues), n_labels, n_labels, self.adding.shape[1] + 1]
        start = np.repeat([0, 0, 0, _USUAL_SLIPS], sizes)
        start[0] = 1  # At first the features' probability is taken as it is.
        pulls = np.repeat([1, _LABEL_PULL, _LABEL_PULL, 1], sizes)

        def unpacked(flat: Array) -> _Parameters:
            return _Parameters(*np.split(flat, np.cumsum(sizes[:-1])))

        def value_and_gradient(flat: Array) -> tuple[float, Array]:
            at = unpacked(flat)
            belongs = special.expit(design @ at.coefficients + at.slopes[labels] * lift + at.intercepts[labels])
            add_rates = adding @ at.adding_rates
            given_on = (belongs * (1 - at.drop_rate) + add_rates * (1 - belongs)).clip(1e-9, 1 - 1e-9)
            by_given = weights * (given_on - on) / (given_on * (1 - given_on))
            by_logit = by_given * (1 - at.drop_rate - add_rates) * belongs * (1 - belongs)
            by_rate = np.append(by_given * (1 - belongs) @ adding, -by_given @ belongs)
            gradient = _Parameters(
                coefficients=by_logit @ design,
                slopes=np.bincount(labels, by_logit * lift, n_labels),
                intercepts=np.bincount(labels, by_logit, n_labels),
                slips=by_rate * at.rates * (1 - 2 * at.rates),
            )
            change = flat - start
            value = pulls @ change**2 / 2 - weights @ np.log(np.where(on, given_on, 1 - given_on))
            return value, np.concatenate(gradient) + pulls * change

        found = optimize.minimize(value_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS})
        return unpacked(found.x)

    @property
    def _lift(self) -> Array:
        """How far the features move each label's log odds. A label's own slope scales this."""
        by_features, by_label, *_ = self.cues
        return np.asarray(by_features - by_label)
