"""Features that give an output away. They make a model look perfect until the day that it is used."""

import numpy as np
from scipy import sparse

from labelwise.errors import quoted, warn
from labelwise.features.encoder import Encoder, Features
from labelwise.outputs.labels import Labels
from labelwise.outputs.targets import Targets
from labelwise.runtime.arrays import Array, Matrix, dense, with_values
from labelwise.runtime.seeds import coins

_SAMPLE_ROWS = 3000
_MOST_CORRELATIONS = 5_000_000
"""So many are computed at a time."""
_LEAST_ROWS = 10
"""A label on fewer rows than this would match some word by chance."""
_LABEL_CORRELATION = 0.98
_TARGET_CORRELATION = 0.99999


def warn_of_leaks(encoder: Encoder, features: Features, outputs: Labels | Targets) -> None:
    """Look, in a sample of the rows, for a feature that is nearly a copy of an output or of its opposite."""
    rows = coins(0, "leaks").permutation(len(features))[:_SAMPLE_ROWS]
    leaks = _leaks(features.rows(rows).presence, outputs.rows(rows))
    if not leaks:
        return
    names = encoder.feature_names
    pairs = ", ".join(f"{quoted(names[feature])} for {quoted(outputs.names[output])}" for feature, output in leaks[:3])
    more = f" and {len(leaks) - 3} more" if len(leaks) > 3 else ""
    warn(f"A feature all but gives an output away: {pairs}{more}. If new rows will lack it, leave it out (--ignore).")


def _leaks(X: Matrix, outputs: Labels | Targets) -> list[tuple[int, int]]:
    """The positions (feature, output) for each output whose best feature is almost perfectly correlated with it."""
    n_rows = len(outputs)
    n_outputs = len(outputs.names)
    common = np.flatnonzero(_column_sums(X != 0) >= _LEAST_ROWS)
    X = X[:, common].astype(float)
    x_means, x_spreads = _means_and_spreads(X)
    least = _LABEL_CORRELATION if isinstance(outputs, Labels) else _TARGET_CORRELATION
    leaks = []
    for batch in np.array_split(np.arange(n_outputs), 1 + len(common) * n_outputs // _MOST_CORRELATIONS):
        Y = outputs.filled[:, batch].astype(float)
        y_means, y_spreads = _means_and_spreads(Y)
        covariances = dense(X.T @ Y) / n_rows - np.outer(x_means, y_means)
        correlations = np.abs(covariances) / np.maximum(np.outer(x_spreads, y_spreads), 1e-6)
        if isinstance(outputs, Labels):
            n_rarer_value = np.minimum(y_means, 1 - y_means) * n_rows
            correlations[:, n_rarer_value < _LEAST_ROWS] = 0
        for k in np.flatnonzero((correlations > least).any(axis=0)):
            leaks.append((int(common[correlations[:, k].argmax()]), int(batch[k])))
    return leaks


def _means_and_spreads(matrix: Matrix) -> tuple[Array, Array]:
    """The mean and the standard deviation of each column."""
    squares = with_values(matrix, matrix.data**2) if sparse.issparse(matrix) else matrix**2
    means = _column_sums(matrix) / matrix.shape[0]
    variances = _column_sums(squares) / matrix.shape[0] - means**2
    return means, np.sqrt(np.maximum(variances, 0))


def _column_sums(matrix: Matrix) -> Array:
    return np.asarray(matrix.sum(axis=0)).ravel()
