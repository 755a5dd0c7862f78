"""Whether scores know anything about a label, and which features they go with."""

from typing import Any

import numpy as np
from scipy import sparse, special, stats

from labelwise.errors import InputError
from labelwise.features.encoder import Encoder
from labelwise.features.schema import Schema
from labelwise.runtime.arrays import Array, dense, row_chunks, with_values
from labelwise.runtime.parts import Whole
from labelwise.tables.inputs import as_table

_TILTS = np.geomspace(0.02, 2000, 30)
_ROWS, _FEATURES, _LEAST_ROWS = 3000, 5, 4


def signal_p_value(truth: Array, scores: Array) -> float:
    """The chance that rows drawn at random would rank as well as those of the rarer side do, or a bound on it.

    The bound is Chernoff's, which holds for draws without replacement (Hoeffding). A normal approximation would not
    hold far in the tail with few examples or tied scores, and that is just where a correction for many labels looks.
    """
    rare, sign = (truth, 1) if 2 * truth.sum() <= len(truth) else (~truth, -1)
    if not rare.any():
        return 1.0
    ranks = stats.rankdata(sign * scores) / len(scores)
    logs = special.logsumexp(_TILTS[:, None] * ranks, axis=1) - np.log(len(ranks))
    return float(np.exp(min((rare.sum() * logs - _TILTS * ranks[rare].sum()).min(), 0)))


def holm(p_values: Array, delta: float) -> Array:
    """Which tests reject, so that the chance of any false rejection is at most `delta`."""
    order, rejected = np.argsort(p_values), np.zeros(len(p_values), bool)
    rejected[order] = np.logical_and.accumulate(p_values[order] <= delta / np.arange(len(order), 0, -1))
    return rejected


def strongest_features(model: Any, X: Any, scores: Array) -> list[tuple[str, ...]]:
    """Per output, the features most correlated with its scores. That needs nothing of the model's insides."""
    try:
        table = as_table(X).rows(slice(_ROWS))
        encoder = getattr(model, "encoder_", None) or Encoder.fit(Whole(table), Schema.fit(table))
    except InputError:  # Another library's model may take rows of any form.
        return [()] * scores.shape[1]
    features, scores = encoder.transform(encoder.schema.matched(table)), scores[:_ROWS] - scores[:_ROWS].mean(0)
    common = np.flatnonzero((features.presence != 0).sum(0) >= _LEAST_ROWS)
    Z, names, found = features.presence[:, common].astype(float), encoder.feature_names, []
    squares = (with_values(Z, Z.data**2) if sparse.issparse(Z) else Z**2).sum(0) - Z.sum(0) ** 2 / len(table)
    for own in row_chunks(scores.shape[1], len(common)):
        strengths = dense(Z.T @ scores[:, own]) / np.sqrt(np.maximum(squares, 1e-9))[:, None]
        for strength in strengths.T:
            # A low measurement can be a strong sign; the absence of a word seldom is.
            sizes = np.where(common < features.n_plain, np.abs(strength), strength)
            best = [at for at in np.argsort(-sizes, kind="stable")[: 3 * _FEATURES].tolist() if sizes[at] > 1e-9]
            shown = (names[common[at]] + " (low)" * bool(strength[at] < 0) for at in best)
            found.append(tuple(name for name in shown if not name.endswith("*"))[:_FEATURES])
    return found
