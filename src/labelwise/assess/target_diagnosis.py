"""The diagnosis of a regressor: each target's part in the loss, and its gain over a constant."""

import math

import numpy as np

from labelwise.assess.answers import TargetAnswers
from labelwise.assess.findings import Diagnosis, Record
from labelwise.assess.verdicts import shares_of_total, suspects, verdicts
from labelwise.losses.base import Loss
from labelwise.losses.real import pinball
from labelwise.runtime.arrays import Array

_LEAST_GAIN = -1e6
"""A target that never varies has a constant with no loss, against which any error is infinitely worse."""


def diagnose_targets(
    answers: TargetAnswers, loss: Loss, *, features: list[tuple[str, ...]], independent: Array, delta: float
) -> Diagnosis:
    """A record for each target, with the rows whose values are likeliest to be wrong.

    `features` names those that go most with each target's predictions. The verdicts rest on the rows numbered in
    `independent`.
    """
    truth = answers.truth
    known = ~np.isnan(truth)
    n_known = known.sum(0)
    shortfalls = np.nan_to_num(truth - answers.chosen)
    errors = np.abs(shortfalls)
    level = loss.traits.level
    only_largest_counts = math.isinf(loss.traits.power)
    power = 1 if only_largest_counts else loss.traits.power

    # Only shares are taken, so any common unit will do. This one keeps the powers from overflowing.
    units = np.ones(len(answers.names)) if loss.traits.in_users_units else answers.units
    units = units * max((errors / units).max(), 1)
    costs = _costs(shortfalls / units, power, level)
    blame = costs * (costs == costs.max(1, keepdims=True)) if only_largest_counts else costs
    shares = shares_of_total(blame.sum(0))

    medians = _quantiles(truth, known, 0.5)
    if power == 2:
        constant = np.nansum(truth, axis=0) / np.maximum(n_known, 1)
    else:
        constant = medians if level is None else _quantiles(truth, known, level)
    cost_of_constant = np.nansum(_costs((truth - constant) / units, power, level), axis=0)
    gains = 1 - (costs.sum(0) / np.maximum(cost_of_constant, 1e-300)) ** (1 / loss.traits.root)

    is_high = _upper_half(truth, medians)
    found = verdicts(is_high[independent], answers.chosen[independent], ~known[independent], delta)
    records = tuple(
        Record(
            label=name,
            verdict=found[k].text,
            support=int(n_known[k]),
            loss_share=shares[k],
            gain=float(max(gains[k], _LEAST_GAIN)),
            p_value=found[k].p_value,
            features=features[k],
            error=float(errors[:, k].sum() / max(n_known[k], 1)),
        )
        for k, name in enumerate(answers.names)
    )
    return Diagnosis(
        records=records,
        loss=loss.name,
        gain_measure="share of the loss",
        confusions=(),
        suspects=suspects((errors / units) ** power, truth, answers.chosen, answers.names),
    )


def _costs(shortfalls: Array, power: float, level: float | None) -> Array:
    """What each cell costs, given the truth less the answer."""
    return np.abs(shortfalls) ** power if level is None else pinball(shortfalls, level)


def _quantiles(truth: Array, known: Array, level: float) -> Array:
    """For each target, a value of least pinball loss at this level; 0 for one that no row knows."""
    columns = [values[rows] for values, rows in zip(truth.T, known.T, strict=True)]
    return np.array([np.quantile(each, level, method="averaged_inverted_cdf") if len(each) else 0 for each in columns])


def _upper_half(truth: Array, medians: Array) -> Array:
    """Whether each value is in the upper half of its target. Values at the median join the smaller side."""
    above = truth > medians
    below = truth < medians
    return np.where(above.sum(0) >= below.sum(0), above, truth >= medians)
