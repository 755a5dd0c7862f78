"""The best answer that ignores the features. It is found by search, on a sample of the rows."""

from collections.abc import Iterable

import numpy as np

from labelwise.decisions.centres import overall_centre
from labelwise.decisions.label_sets import SeenSets
from labelwise.decisions.offsets import best_offsets, known_means
from labelwise.losses.base import Loss
from labelwise.outputs.labels import Labels
from labelwise.runtime.arrays import Array

_SAMPLED_CELLS = 500_000
_SAMPLED_ROWS = 5000
_SIZES_TRIED = 40
_SETS_TRIED = 10
_FLIPS_TRIED = 32
_CLASSES_TRIED = 200


def best_constant(loss: Loss, labels: Labels, seen: SeenSets | None) -> Array:
    """The one label set of least loss, as a boolean per label.

    It starts from the best of the commonest sets and of the commonest labels in any number. Then each of the commonest
    labels is added or dropped if that helps.
    """
    n_labels = labels.n_labels
    stride = max(1, len(labels) * n_labels // _SAMPLED_CELLS)
    sample = labels.rows(slice(None, None, stride))
    truth = sample.positive.toarray()
    known = ~sample.unknown.toarray()
    rates = labels.support / np.maximum(labels.n_known, 1)
    rank = np.argsort(np.argsort(-rates, kind="stable"))  # The commonest label has rank 0.

    def best_of(options: Iterable[Array]) -> Array:
        return min(options, key=lambda option: loss.risk(truth, option & known))

    if labels.classes is not None:
        return best_of(rank == place for place in range(min(n_labels, _CLASSES_TRIED)))
    sizes = np.unique([0, *np.geomspace(1, n_labels, _SIZES_TRIED).round()])
    options = [rank < size for size in sizes]
    if seen is not None:
        options += list(seen.members[:_SETS_TRIED].toarray())
    if loss.traits.additive:
        options.append(rates > loss.thresholds(n_labels))
    best = best_of([*options, rates > 0.5])
    for place in range(min(n_labels, _FLIPS_TRIED)):
        flipped = best ^ (rank == place)
        best = best_of([best, flipped])
    return best


def best_values(loss: Loss, truth: Array) -> Array:
    """The one value per real target of least loss. `truth` is in the units that `loss` takes, with NaN if not known."""
    if loss.traits.power == 2:
        return known_means(truth)
    sample = truth[:: 1 + len(truth) // _SAMPLED_ROWS]
    centre = overall_centre(sample, loss.traits.power)
    if not loss.traits.opaque:
        return centre
    sample = sample[:: 1 + sample.size // _SAMPLED_CELLS]

    def risk(values: Array) -> float:
        return loss.risk(sample, np.tile(values, (len(sample), 1)))

    return best_offsets(risk, start=centre, scales=known_means(np.abs(sample - centre)))
