"""The diagnosis of a regressor: each target's part in the loss, and its gain over a constant."""

import math

import numpy as np

from labelwise.assess.answers import TargetAnswers
from labelwise.assess.findings import Diagnosis, Record
from labelwise.assess.verdicts import shares_of_total, suspects, verdicts
from labelwise.losses.base import Loss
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
    errors = np.nan_to_num(np.abs(truth - answers.chosen))
    only_largest_counts = math.isinf(loss.traits.power)
    power = 1 if only_largest_counts else loss.traits.power

    # Only shares are taken, so any common unit will do. This one keeps the powers from overflowing.
    units = answers.units * max((errors / answers.units).max(), 1)
    costs = (errors / units) ** power
    blame = costs * (costs == costs.max(1, keepdims=True)) if only_largest_counts else costs
    shares = shares_of_total(blame.sum(0))

    medians = _medians(truth, known)
    constant = np.nansum(truth, axis=0) / np.maximum(n_known, 1) if power == 2 else medians
    cost_of_constant = np.nansum((np.abs(truth - constant) / units) ** power, axis=0)
    gains = 1 - costs.sum(0) / np.maximum(cost_of_constant, 1e-300)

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
        suspects=suspects(costs, truth, answers.chosen, answers.names),
    )


def _medians(truth: Array, known: Array) -> Array:
    """Each target's median; 0 for one that no row knows."""
    return np.array(
        [np.median(values[rows]) if rows.any() else 0 for values, rows in zip(truth.T, known.T, strict=True)]
    )


def _upper_half(truth: Array, medians: Array) -> Array:
    """Whether each value is in the upper half of its target. Values at the median join the smaller side."""
    above = truth > medians
    below = truth < medians
    return np.where(above.sum(0) >= below.sum(0), above, truth >= medians)
