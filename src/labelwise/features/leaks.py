"""Features that give an output away. They make a model look perfect until the day that it is used."""

import numpy as np
from scipy import sparse

from labelwise.errors import quoted, warn
from labelwise.features.encoder import Encoder, Features
from labelwise.features.measurements import Measurements
from labelwise.outputs.labels import Labels
from labelwise.outputs.targets import Targets
from labelwise.runtime.arrays import Array, Matrix, dense, with_values
from labelwise.runtime.parts import Whole
from labelwise.runtime.seeds import coins

_SAMPLE_ROWS = 3000
_MOST_CORRELATIONS = 5_000_000
"""So many pairs of a feature and an output are compared at a time."""
_MOST_NAMED = 3
_LEAST_ROWS = 10
"""A feature or a label on fewer rows than this is passed over, as it could match another by chance."""
_LABEL_CORRELATION = 0.98
"""A feature whose correlation with a label is above this gives it away."""
_TARGET_CORRELATION = 0.99999
"""The same for a target, which honest features often explain very well."""
_LEAST_SPREAD = 1e-6
"""If the product of two standard deviations is less, one column is constant but for rounding errors."""


def warn_of_leaks(encoder: Encoder, features: Features, outputs: Labels | Targets) -> None:
    """Look, in a sample of the rows, for a feature that is nearly a copy of an output or of its opposite."""
    rows = coins(0, "leaks").permutation(len(features))[:_SAMPLE_ROWS]
    sample = outputs.rows(rows)
    if isinstance(sample, Labels):
        sample = sample.columns(np.flatnonzero(sample.support >= _LEAST_ROWS))
    leaks = _leaks(features.rows(rows).presence, sample)
    if not leaks:
        return
    names = encoder.feature_names
    named = leaks[:_MOST_NAMED]
    pairs = ", ".join(f"{quoted(names[feature])} for {quoted(sample.names[output])}" for feature, output in named)
    more = f" and {len(leaks) - len(named)} more" if len(leaks) > len(named) else ""
    warn(f"A feature all but gives an output away: {pairs}{more}. If new rows will lack it, leave it out (--ignore).")


def _leaks(X: Matrix, outputs: Labels | Targets) -> list[tuple[int, int]]:
    """The positions (feature, output) for each output whose best feature is almost perfectly correlated with it."""
    are_labels = isinstance(outputs, Labels)
    values = outputs.filled if are_labels else _standardised(outputs.values())
    threshold = _LABEL_CORRELATION if are_labels else _TARGET_CORRELATION
    common = np.flatnonzero(_column_sums(X != 0) >= _LEAST_ROWS)
    X = X[:, common].astype(float)
    n_outputs = len(outputs.names)
    n_batches = 1 + len(common) * n_outputs // _MOST_CORRELATIONS
    leaks = []
    for batch in np.array_split(np.arange(n_outputs), n_batches):
        Y = values[:, batch].astype(float)
        unknown = outputs.unknown[:, batch].astype(float)
        correlations = _correlations(X, Y, unknown)
        if are_labels:
            n_on = _column_sums(Y)
            n_off = len(outputs) - _column_sums(unknown) - n_on
            correlations[:, np.minimum(n_on, n_off) < _LEAST_ROWS] = 0
        for output in np.flatnonzero((correlations > threshold).any(axis=0)):
            best_feature = common[correlations[:, output].argmax()]
            leaks.append((int(best_feature), int(batch[output])))
    return leaks


def _standardised(targets: Array) -> Array:
    """Each column with a mean of 0 and a standard deviation of 1, whatever its unit. A gap becomes 0."""
    n_targets = targets.shape[1]
    return Measurements.fit(Whole(targets), np.arange(n_targets)).transform(targets)[:, :n_targets]


def _correlations(X: Matrix, Y: Matrix, unknown: Matrix) -> Array:
    """Features x outputs: the absolute correlation over the rows in which the output is known.

    `unknown` is sparse, with a 1 for each gap in `Y`, which holds 0 there. A feature that is 0 in all but a few of the
    known rows gets 0.
    """
    n_known = X.shape[0] - _column_sums(unknown)
    # With no gaps a feature's moments are the same for every output, and are worked out only once.
    n_counted = np.maximum(n_known, 1) if unknown.nnz else X.shape[0]
    x_means = _sums_over_known_rows(X, unknown) / n_counted
    x_variances = _sums_over_known_rows(_squared(X), unknown) / n_counted - x_means**2
    y_means = _column_sums(Y) / n_counted
    y_variances = _column_sums(_squared(Y)) / n_counted - y_means**2
    covariances = dense(X.T @ Y) / n_counted - x_means * y_means
    spreads = np.sqrt(np.maximum(x_variances, 0)) * np.sqrt(np.maximum(y_variances, 0))
    is_common = _sums_over_known_rows(X != 0, unknown) >= _LEAST_ROWS
    return np.asarray(np.abs(covariances) / np.maximum(spreads, _LEAST_SPREAD) * is_common)


def _sums_over_known_rows(X: Matrix, unknown: Matrix) -> Array:
    """Features x outputs: each feature's sum over the rows where the output is known. One column, if all are known."""
    totals = _column_sums(X)[:, None]
    return np.asarray(totals - dense(X.T @ unknown)) if unknown.nnz else totals


def _squared(matrix: Matrix) -> Matrix:
    return with_values(matrix, matrix.data**2) if sparse.issparse(matrix) else matrix**2


def _column_sums(matrix: Matrix) -> Array:
    return np.asarray(matrix.sum(axis=0)).ravel()
