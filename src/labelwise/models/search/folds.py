"""Seeded folds of the training rows, and the plain random draw of the certifying rows."""

import numpy as np

from labelwise.outputs.labels import Labels
from labelwise.runtime.arrays import Array
from labelwise.runtime.seeds import coins

N_FOLDS = 5


def label_strata(labels: Labels) -> Array:
    """Each row's rarest label, as a rank; rows with no label come last."""
    rank = np.argsort(np.argsort(labels.support, kind="stable"))
    positive, strata = labels.positive, np.full(len(labels), labels.n_labels)
    filled = np.flatnonzero(np.diff(positive.indptr))
    if len(filled):
        strata[filled] = np.minimum.reduceat(rank[positive.indices], positive.indptr[filled])
    return strata


def make_folds(strata: Array, groups: Array | None, seed: int) -> Array:
    """Each row's fold. Every stratum is dealt out evenly; with `groups`, whole groups are dealt instead."""
    rng = coins(seed, "folds")
    if groups is not None and groups.max() > 0:
        return np.asarray(rng.permutation(groups.max() + 1)[groups] % N_FOLDS)
    folds = np.empty(len(strata), np.int64)
    folds[np.lexsort((rng.random(len(strata)), strata))] = np.arange(len(strata)) % N_FOLDS
    return folds


def judged_rows(folds: Array, enough: int, seed: int) -> Array:
    """The rows of the first few folds that together have `enough`, in random order, and at most twice that many."""
    last = np.searchsorted(np.cumsum(np.bincount(folds)), enough)
    return coins(seed, "judged order").permutation(np.flatnonzero(folds <= last))[: 2 * enough]


def held_out_units(n_units: int, share: float, seed: int) -> Array:
    """Which rows or groups certify. Stratifying by label would break their independence."""
    count = min(max(1, round(share * n_units)), n_units - 1)
    return np.asarray(coins(seed, "held out").permutation(n_units) < count)
