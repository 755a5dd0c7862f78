"""Hold out one part of partitioned rows, in place of folds. Only its labels and scores come back from the workers."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from labelwise.features.encoder import Features
from labelwise.models.search.folds import judged_rows
from labelwise.models.search.options import SearchOptions
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array
from labelwise.runtime.parts import Parts
from labelwise.runtime.seeds import coins
from labelwise.scorers.training import N_FOLDS, Judged, Partitions, Training, WeightedPart

_MOST_COMPARED = 2000
Part: TypeAlias = tuple[Features, Labels]
MarkedPart: TypeAlias = tuple[Features, Labels, Array]
"""A partition's features and labels, and whether each of its rows is held out."""


def with_held_out_part(parts: Parts[Part], options: SearchOptions) -> Training:
    """Hold out as many random rows as one fold would have, or as the effort judges if that is fewer."""
    share = min(1 / N_FOLDS, options.effort.judged_rows / sum(parts.each(_n_rows)))
    marked = parts.numbered(partial(_marked, share, options.seed))
    held_out = marked.map(_held_out).kept()
    labels = Labels.stacked(held_out.each(_labels))
    return Training(
        features=Features(np.zeros((len(labels), 0)), n_plain=0),
        outputs=labels,
        groups=None,
        work=options.effort.work,
        seed=options.seed,
        n_jobs=options.n_jobs,
        folds=np.zeros(len(labels), int),
        judged=_shuffled(len(labels), options.seed),
        n_compared=min(len(labels), _MOST_COMPARED),
        partitions=Partitions(
            n_features=held_out.first(_n_features),
            all_rows=parts.map(_with_equal_weights),
            without_held_out=marked.map(_with_held_out_unweighted),
            score_held_out=partial(_judged, held_out, options.seed),
        ),
    )


def _marked(share: float, seed: int, part: Part, number: int) -> MarkedPart:
    """The partition of this `number`, with a random `share` of its rows marked as held out.

    The rows are first put in an order that their content decides, so that every computation marks the same ones.
    """
    features, labels = part
    rng = coins(seed, "judged rows", number)
    matrices = features.matrix, labels.positive, labels.unknown
    order = np.argsort(sum(matrix @ rng.random(matrix.shape[1]) for matrix in matrices))
    n_held_out = max(1, round(share * len(labels)))
    return features.rows(order), labels.rows(order), rng.permutation(len(labels)) < n_held_out


def _judged(held_out: Parts[Part], seed: int, score: Callable[[Features], Scores]) -> Judged:
    """The held-out rows' scores and labels, shuffled. Both come from one pass, as the next may give other rows."""

    def score_part(part: Part) -> tuple[Scores, Labels]:
        features, labels = part
        return score(features), labels

    scored = held_out.each(score_part)
    scores = Scores.stacked([scores for scores, _ in scored])
    labels = Labels.stacked([labels for _, labels in scored])
    order = _shuffled(len(labels), seed)
    return Judged(scores.rows(order), labels.rows(order))


def _shuffled(n_rows: int, seed: int) -> Array:
    """All the held-out rows, in the order in which they judge."""
    return judged_rows(folds=np.zeros(n_rows, int), enough=n_rows, seed=seed)


def _n_rows(part: Part) -> int:
    return len(_labels(part))


def _n_features(part: Part) -> int:
    features, _ = part
    return int(features.matrix.shape[1])


def _labels(part: Part) -> Labels:
    _, labels = part
    return labels


def _held_out(part: MarkedPart) -> Part:
    features, labels, is_held_out = part
    rows = np.flatnonzero(is_held_out)
    return features.rows(rows), labels.rows(rows)


def _with_equal_weights(part: Part) -> WeightedPart:
    features, labels = part
    return features.matrix, labels, np.ones(len(labels))


def _with_held_out_unweighted(part: MarkedPart) -> WeightedPart:
    """The partition with a weight of 0 on its held-out rows, and of 1 on the rest."""
    features, labels, is_held_out = part
    return features.matrix, labels, np.where(is_held_out, 0.0, 1.0)
