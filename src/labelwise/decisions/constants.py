"""The best answer that ignores the features. It is found by search, on a sample of the rows."""

from collections.abc import Iterable

import numpy as np

from labelwise.decisions.centres import loss_power, overall_centre
from labelwise.decisions.label_sets import SeenSets
from labelwise.decisions.offsets import best_offsets, typical_sizes
from labelwise.losses.base import FunctionLoss, Loss
from labelwise.losses.label_sets import Costs
from labelwise.outputs.labels import Labels
from labelwise.runtime.arrays import Array

_CELLS, _ROWS = 500_000, 5000
_SIZES, _SETS, _FLIPS, _CLASSES = 40, 10, 32, 200


def best_constant(loss: Loss, labels: Labels, seen: SeenSets | None) -> Array:
    """The best of the commonest sets and of the commonest labels in any number, then mended label by label."""
    some = labels.rows(slice(None, None, max(1, len(labels) * labels.n_labels // _CELLS)))
    truth, known = some.positive.toarray(), ~some.unknown.toarray()
    rates = labels.support / np.maximum(labels.n_known, 1)
    rank = np.argsort(np.argsort(-rates, kind="stable"))

    def best_of(options: Iterable[Array]) -> Array:
        return min(options, key=lambda option: loss.risk(truth, option & known))

    if labels.classes is not None:
        return best_of(rank == place for place in range(min(labels.n_labels, _CLASSES)))
    sizes = np.unique([0, *np.geomspace(1, labels.n_labels, _SIZES).round()])
    options = [rank < size for size in sizes]
    if seen is not None:
        options += list(seen.members[:_SETS].toarray())
    if isinstance(loss, Costs):
        miss, false_alarm = loss.prices(labels.n_labels)
        options.append(rates * miss > (1 - rates) * false_alarm)
    best = best_of([*options, rates > 0.5])
    for place in range(min(labels.n_labels, _FLIPS)):
        best = best_of([best, best ^ (rank == place)])
    return best


def best_values(loss: Loss, truth: Array) -> Array:
    """The same for real targets, in the units in which `loss` takes them."""
    if loss_power(loss) == 2:
        known = ~np.isnan(truth)
        return np.asarray(truth.sum(0, where=known) / np.maximum(known.sum(0), 1))
    some = truth[:: 1 + len(truth) // _ROWS]
    centre = overall_centre(some, loss_power(loss))
    if not isinstance(loss, FunctionLoss):
        return centre
    some = some[:: 1 + some.size // _CELLS]
    return best_offsets(
        lambda values: loss.risk(some, np.tile(values, (len(some), 1))), centre, typical_sizes(some - centre)
    )
