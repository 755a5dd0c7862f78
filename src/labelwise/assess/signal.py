"""Whether scores know anything about a label, and which features they go with."""

from typing import Any

import numpy as np
from scipy import sparse, special, stats

from labelwise.errors import InputError
from labelwise.features.encoder import Encoder
from labelwise.features.schema import Schema
from labelwise.models.contract import Predictor
from labelwise.models.estimator import TableEstimator
from labelwise.runtime.arrays import Array, Matrix, dense, row_chunks, with_values
from labelwise.runtime.parts import Whole
from labelwise.tables.inputs import as_table
from labelwise.tables.table import Table

_TILTS = np.geomspace(0.02, 2000, 30)
_SAMPLE_ROWS = 3000
_SHOWN_FEATURES = 5
_LEAST_ROWS = 4
"""A feature that fewer rows have is not shown."""


def signal_p_value(truth: Array, scores: Array) -> float:
    """The chance that rows drawn at random would rank as well as those of the rarer side do, or a bound on it.

    The bound is Chernoff's, which holds for draws without replacement (Hoeffding). A normal approximation would not
    hold far in the tail with few examples or tied scores, and that is just where a correction for many labels looks.
    """
    rare, sign = (truth, 1) if 2 * truth.sum() <= len(truth) else (~truth, -1)
    if not rare.any():
        return 1.0
    ranks = stats.rankdata(sign * scores) / len(scores)
    log_moments = special.logsumexp(_TILTS[:, None] * ranks, axis=1) - np.log(len(ranks))
    log_bounds = rare.sum() * log_moments - _TILTS * ranks[rare].sum()
    return float(np.exp(min(log_bounds.min(), 0)))


def holm(p_values: Array, delta: float) -> Array:
    """Which tests reject, so that the chance of any false rejection is at most `delta`."""
    order = np.argsort(p_values)
    levels = delta / np.arange(len(order), 0, -1)
    rejected = np.zeros(len(order), bool)
    rejected[order] = np.logical_and.accumulate(p_values[order] <= levels)
    return rejected


def strongest_features(model: Predictor, X: Any, scores: Array) -> list[tuple[str, ...]]:
    """Per output, the features most correlated with its scores. That needs nothing of the model's insides."""
    n_outputs = scores.shape[1]
    try:
        table = as_table(X).rows(slice(_SAMPLE_ROWS))
        encoder = _encoder_for(model, table)
    except InputError:  # Another library's model may take rows of any form.
        return [()] * n_outputs
    features = encoder.transform(encoder.schema.matched(table))
    centred = scores[:_SAMPLE_ROWS] - scores[:_SAMPLE_ROWS].mean(0)
    common = np.flatnonzero((features.presence != 0).sum(0) >= _LEAST_ROWS)
    presence = features.presence[:, common].astype(float)
    all_names = encoder.feature_names
    names = [all_names[feature] for feature in common.tolist()]
    is_measurement = common < features.n_plain
    spreads = _spreads(presence)
    found = []
    for outputs in row_chunks(n_outputs, len(common)):
        strengths = dense(presence.T @ centred[:, outputs]) / spreads[:, None]
        found += [_strongest(strength, names, is_measurement) for strength in strengths.T]
    return found


def _encoder_for(model: Predictor, table: Table) -> Encoder:
    """The model's encoder, or else one fitted to these rows."""
    if isinstance(model, TableEstimator) and model.encoder_ is not None:
        return model.encoder_
    return Encoder.fit(Whole(table), Schema.fit(table))


def _spreads(matrix: Matrix) -> Array:
    """The length of each column, once its mean is taken off."""
    squares = with_values(matrix, matrix.data**2) if sparse.issparse(matrix) else matrix**2
    variation = squares.sum(0) - matrix.sum(0) ** 2 / matrix.shape[0]
    return np.asarray(np.sqrt(np.maximum(variation, 1e-9)))


def _strongest(strengths: Array, names: list[str], is_measurement: Array) -> tuple[str, ...]:
    """The names of the few features of greatest strength, without pieces of words, whose names end in a star."""
    # A low measurement can be a strong sign; the absence of a word seldom is.
    sizes = np.where(is_measurement, np.abs(strengths), strengths)
    best = [at for at in np.argsort(-sizes, kind="stable")[: 3 * _SHOWN_FEATURES].tolist() if sizes[at] > 1e-9]
    shown = [f"{names[at]} (low)" if strengths[at] < 0 else names[at] for at in best]
    return tuple(name for name in shown if not name.endswith("*"))[:_SHOWN_FEATURES]
