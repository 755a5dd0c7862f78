"""A probability for every label of every row, each from scorers that were trained without that row."""

from dataclasses import replace
from typing import Any

import numpy as np

from labelwise.features.encoder import Features
from labelwise.losses.label_sets import Hamming
from labelwise.models.search.calibrating import calibrated
from labelwise.models.search.folds import in_folds
from labelwise.models.search.options import SearchOptions
from labelwise.models.search.roster import try_scorers
from labelwise.outputs.labels import Labels
from labelwise.runtime.arrays import Array
from labelwise.runtime.seeds import coins
from labelwise.scorers.blend import blended


def out_of_fold_probabilities(features: Features, labels: Labels, options: SearchOptions, groups: Any) -> Array:
    """Rows x labels, from the blend of the scorers that the search would try. Nothing is trained on all rows."""
    order = coins(options.seed, "judged order").permutation(len(labels))
    training = replace(in_folds(features, labels, Hamming(), options, groups=groups), judged=order)
    trials = [trial for trial in try_scorers(training, options.estimators).trials if not trial.runner_up]
    scores = (blended(training, trials, robust=False) if len(trials) > 1 else trials[0]).scores.values
    # The audit fits each label's own slope, and allows for slips as it does so.
    return calibrated(training, scores, corrected=False).probabilities.values[np.argsort(order)]
