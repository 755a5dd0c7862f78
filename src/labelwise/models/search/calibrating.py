"""Calibrate the judged rows' scores of every label, with no cue that knows a row's own labels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array
from labelwise.scorers.calibration import Calibration, as_probabilities
from labelwise.scorers.correction import fitted_correction
from labelwise.scorers.training import N_FOLDS, Training

_LEAST_ROWS_TO_CORRECT = 50


class Calibrated(NamedTuple):
    calibration: Calibration
    """For new rows."""
    probabilities: Scores
    """Of the judged rows."""


def calibrated(
    training: Training, scores: Array, held_out: Labels | None = None, *, corrected: bool = True
) -> Calibrated:
    """`scores` are out of fold. On partitions, `held_out` has the labels that go with them.

    A judged row gets the base rates of the other folds. Were its own labels in them, a rate above what the score
    suggests would give a rare label away, and the calibration would learn to turn the scores upside down.
    """
    if held_out is None:
        truth = training.truth
        rates = _rates_without_each_fold(training.labels, training.row_weights, training.folds)
        judged_rates = rates[training.folds[training.judged]]
    else:
        truth = held_out.values()
        folds = np.arange(len(held_out)) % N_FOLDS
        judged_rates = _rates_without_each_fold(held_out, np.ones(len(held_out)), folds)[folds]
    base_rates = training.labels.base_rates(training.weights)
    calibration = Calibration.fit(scores, truth, base_rates, training.seed, judged_rates)
    logits = calibration.logits(Scores(scores), judged_rates)
    if corrected and len(truth) >= _LEAST_ROWS_TO_CORRECT:
        correction, logits = fitted_correction(logits, truth, training.seed)
        calibration = replace(calibration, correction=correction)
    return Calibrated(calibration, Scores(as_probabilities(logits)))


def _rates_without_each_fold(labels: Labels, weights: Array, folds: Array) -> Array:
    """Folds x labels."""
    return np.array([labels.base_rates(weights * (folds != fold)) for fold in range(folds.max() + 1)], np.float32)
