"""Which rows are held out: seeded folds of the training rows, and the plain random draw of the certifying rows."""

from typing import Any

import numpy as np

from labelwise.features.encoder import Features
from labelwise.features.groups import group_codes
from labelwise.losses.base import Loss
from labelwise.models.search.options import Effort, SearchOptions
from labelwise.outputs.labels import Labels
from labelwise.outputs.targets import Targets
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.seeds import coins
from labelwise.scorers.training import N_FOLDS, Training, is_large_table

_JUDGED_CELLS = 20_000_000
"""About how many rows x outputs get out-of-fold scores at most. Every trial holds that many."""
_MOST_COPIES = 2
"""How often a weighted row stands among the judged rows at most, on average."""


def in_folds(
    features: Features,
    outputs: Labels | Targets,
    loss: Loss,
    options: SearchOptions,
    *,
    groups: Any = None,
    sets: Matrix | None = None,
    weights: Array | None = None,
    floors: Array | None = None,
) -> Training:
    """Deal the rows into folds, and choose those that judge the scorers. With very many rows, one fold is enough."""
    n_rows = len(outputs)
    n_outputs = len(outputs.names)
    codes = None if groups is None else group_codes(groups, n_rows)
    if codes is not None and codes.max() == 0:
        codes = None  # A lone group cannot be held out.
    strata = label_strata(outputs) if isinstance(outputs, Labels) else np.zeros(n_rows)
    folds = make_folds(strata, codes, options.seed)
    enough = min(_rows_to_judge(features, outputs, options.effort), max(_JUDGED_CELLS // n_outputs, 500))
    judged = judged_rows(folds, enough, options.seed, weights)
    return Training(
        features=features,
        outputs=outputs,
        groups=codes,
        weights=None if weights is None else weights / weights.mean(),
        floors=floors,
        work=options.effort.work,
        seed=options.seed,
        n_jobs=options.n_jobs,
        folds=folds,
        judged=judged,
        n_compared=min(len(judged), _rows_to_compare_rules(loss, n_outputs, options.effort.work)),
        sets=sets,
    )


def _rows_to_judge(features: Features, outputs: Labels | Targets, effort: Effort) -> int:
    """On a large table fewer are enough, and every fold costs a booster. A label says less of a row than a value."""
    if not effort.work or not is_large_table(features):
        return effort.judged_rows
    return effort.judged_rows // (2 if isinstance(outputs, Labels) else 5)


def _rows_to_compare_rules(loss: Loss, n_outputs: int, work: float) -> int:
    """On how many rows the effort can try every decision rule. A user's own function is by far the slowest to try."""
    affordable = min(1500, 200_000 // n_outputs) if loss.traits.opaque else min(4000, 2_000_000 // (n_outputs + 500))
    return int(max(affordable, 200) * max(work, 1) ** 0.5)


def label_strata(labels: Labels) -> Array:
    """Each row's rarest label, as a rank; rows with no label come last."""
    rank = np.argsort(np.argsort(labels.support, kind="stable"))
    positive = labels.positive
    strata = np.full(len(labels), labels.n_labels)
    labelled_rows = np.flatnonzero(np.diff(positive.indptr))
    if len(labelled_rows):
        strata[labelled_rows] = np.minimum.reduceat(rank[positive.indices], positive.indptr[labelled_rows])
    return strata


def make_folds(strata: Array, groups: Array | None, seed: int) -> Array:
    """Each row's fold. Every stratum is dealt out evenly; with `groups`, whole groups are dealt instead."""
    rng = coins(seed, "folds")
    if groups is not None:
        return np.asarray(rng.permutation(groups.max() + 1)[groups] % N_FOLDS)
    shuffled_within_strata = np.lexsort((rng.random(len(strata)), strata))
    folds = np.empty(len(strata), np.int64)
    folds[shuffled_within_strata] = np.arange(len(strata)) % N_FOLDS
    return folds


def judged_rows(folds: Array, enough: int, seed: int, weights: Array | None = None) -> Array:
    """The rows of the first few folds that together have `enough`, in random order, and at most twice that many.

    With `weights`, rows are repeated or left out to match them. A row's copies stand together.
    """
    last_fold = np.searchsorted(np.cumsum(np.bincount(folds)), enough)
    rows = coins(seed, "judged order").permutation(np.flatnonzero(folds <= last_fold))
    return (rows if weights is None else np.repeat(rows, _copies(weights[rows])))[: 2 * enough]


def _copies(weights: Array) -> Array:
    """Whole numbers in proportion to the weights, but for a rounding that evens out from each to the next."""
    unit = max(weights.min(), weights.mean() / _MOST_COPIES)
    return np.diff(np.round(np.cumsum(weights / unit)), prepend=0).astype(np.int64)


def held_out_units(n_units: int, share: float, seed: int) -> Array:
    """For each row or group, whether it certifies. Stratifying by label would break their independence."""
    count = min(max(1, round(share * n_units)), n_units - 1)
    return np.asarray(coins(seed, "held out").permutation(n_units) < count)
