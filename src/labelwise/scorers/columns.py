"""Which columns a tree may split on."""

import numpy as np

from labelwise.features.encoder import Features
from labelwise.runtime.arrays import Array


def splitting_columns(features: Features, most_terms: int) -> Array:
    """Every plain column, and the commonest terms."""
    if not features.has_terms:
        return np.arange(features.matrix.shape[1])
    counts = np.bincount(features.matrix.indices, minlength=features.matrix.shape[1])[features.n_plain :]
    n_terms = np.clip(np.count_nonzero(counts), 1, most_terms)
    commonest = np.argsort(-counts, kind="stable")[:n_terms]
    return np.concatenate([np.arange(features.n_plain), np.sort(commonest) + features.n_plain])
