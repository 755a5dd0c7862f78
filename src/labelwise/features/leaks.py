"""Features that give an output away. They make a model look perfect until the day that it is used."""

import numpy as np
from scipy import sparse

from labelwise.errors import quoted, warn
from labelwise.features.encoder import Encoder, Features
from labelwise.outputs.labels import Labels
from labelwise.outputs.targets import Targets
from labelwise.runtime.arrays import Array, dense, with_values
from labelwise.runtime.seeds import coins

_ROWS, _CELLS, _LEAST_ROWS = 3000, 5_000_000, 10
_LABEL_LIKENESS, _TARGET_LIKENESS = 0.98, 0.99999


def warn_of_leaks(encoder: Encoder, features: Features, outputs: Labels | Targets) -> None:
    """Look, in a sample of the rows, for a feature that is nearly a copy of an output or of its opposite."""
    rows = coins(0, "leaks").permutation(len(features))[:_ROWS]
    X, sample = features.rows(rows).presence, outputs.rows(rows)
    # A label on a handful of rows matches some word by chance.
    common = np.flatnonzero(np.asarray((X != 0).sum(0)).ravel() >= _LEAST_ROWS)
    X, n, found = X[:, common].astype(float), len(rows), []
    means = np.asarray(X.sum(0)).ravel() / n
    spreads = np.sqrt(
        np.maximum(
            np.asarray((with_values(X, X.data**2) if sparse.issparse(X) else X**2).sum(0)).ravel() / n - means**2, 0
        )
    )
    for own in np.array_split(np.arange(len(sample.names)), 1 + len(common) * len(sample.names) // _CELLS):
        Y = sample.filled[:, own].astype(float)
        centres = np.asarray(Y.sum(0)).ravel() / n
        sizes = np.sqrt(np.maximum(np.asarray((Y * Y).sum(0)).ravel() / n - centres**2, 0))
        likeness = np.abs(dense(X.T @ Y) / n - np.outer(means, centres)) / np.maximum(np.outer(spreads, sizes), 1e-6)
        if isinstance(sample, Labels):
            likeness[:, np.minimum(centres, 1 - centres) * n < _LEAST_ROWS] = 0
        alike: Array = likeness > (_LABEL_LIKENESS if isinstance(sample, Labels) else _TARGET_LIKENESS)
        found += [(common[likeness[:, k].argmax()], own[k]) for k in np.flatnonzero(alike.any(0))]
    if found:
        names = encoder.feature_names
        pairs = ", ".join(f"{quoted(names[at])} for {quoted(sample.names[k])}" for at, k in found[:3])
        more = f" and {len(found) - 3} more" * (len(found) > 3)
        warn(
            f"A feature all but gives an output away: {pairs}{more}. If new rows will lack it, leave it out (--ignore)."
        )
