"""The best answer that ignores the features. It is found by search, on a sample of the rows."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy import sparse

from labelwise.decisions.centres import centres
from labelwise.decisions.label_sets import SeenSets
from labelwise.decisions.offsets import best_offsets
from labelwise.losses.base import Loss
from labelwise.losses.ranking import RankingLoss, by_ranks
from labelwise.outputs.labels import Labels
from labelwise.outputs.matrices import row_counts
from labelwise.runtime.arrays import Array
from labelwise.runtime.weighted import drawn_by_weight, weighted_means, weighted_sample

_SAMPLED_CELLS = 500_000
_SAMPLED_ROWS = 5000
_SPARSE_ROWS = 10_000
_SPARSE_CELLS_FOR_A_FUNCTION = 10_000_000
_SIZES_TRIED = 40
_SIZES_PAST_THE_BEST = 5
_SETS_TRIED = 10
_FLIPS_TRIED = 32
_CLASSES_TRIED = 200


def best_constant(
    loss: Loss,
    labels: Labels,
    seen: SeenSets | None,
    *,
    on_shortlist: bool = False,
    outside: Array | None = None,
    weights: Array | None = None,
) -> Array:
    """The one label set of least loss, as a boolean per label; or for a loss of rankings, a score per label.

    It starts from the best of the commonest sets and of the commonest labels in any number. Then each of the commonest
    labels is added or dropped if that helps. `on_shortlist` says that labels are too many to write out for each row.
    There, and for a ranking, the search counts the true labels `outside` the columns as well. `weights` say how much
    each row counts.
    """
    outside = np.zeros(len(labels), int) if outside is None else outside
    if (ranking_loss := by_ranks(loss)) is not None:
        return _constant_scores(ranking_loss, labels, outside, weights)
    n_labels = labels.n_labels
    if on_shortlist:
        risk = _risk_on_sparse_sample(loss, labels, outside, weights)
    else:
        risk = _risk_on_dense_sample(loss, labels, weights)
    support, n_known = labels.weighted_counts(weights)
    rates = support / np.where(n_known > 0, n_known, 1)
    rank = np.argsort(np.argsort(-rates, kind="stable"))  # The commonest label has rank 0.

    def best_of(options: Iterable[Array]) -> Array:
        return min(options, key=risk)

    if labels.classes is not None:
        return best_of(rank == place for place in range(min(n_labels, _CLASSES_TRIED)))
    sizes = np.unique([0, *np.geomspace(1, n_labels, _SIZES_TRIED).round()])
    options = [rank < size for size in sizes]
    if on_shortlist:
        options = [_best_before_the_rise(options, risk)]
    if seen is not None:
        options += list(seen.members[:_SETS_TRIED].toarray())
    if loss.traits.additive:
        options.append(rates > loss.thresholds(n_labels))
    best = best_of([*options, rates > 0.5])
    for place in range(min(n_labels, _FLIPS_TRIED)):
        flipped = best ^ (rank == place)
        best = best_of([best, flipped])
    return best


def _constant_scores(loss: RankingLoss, labels: Labels, outside: Array, weights: Array | None) -> Array:
    """The scores of the one ranking of least loss: what each label would gain over all the rows, in the first place.

    A hit gains its row's worth times its place's, so the order of these sums is the best there is.
    """
    n_true = row_counts(labels.positive) + outside
    hit = np.ones((len(labels), 1), bool)
    gains = loss.from_hits(~hit, n_true) - loss.from_hits(hit, n_true)
    return np.asarray((gains if weights is None else gains * weights) @ labels.positive)


def _risk_on_dense_sample(loss: Loss, labels: Labels, weights: Array | None) -> Callable[[Array], float]:
    """The function from a label set to its risk on some of the rows, with unknown labels left out."""
    stride = max(1, len(labels) * labels.n_labels // _SAMPLED_CELLS)
    rows, sample_weights = weighted_sample(weights, len(labels), stride)
    sample = labels.rows(rows)
    truth = sample.positive.toarray()
    known = ~sample.unknown.toarray()
    if weights is None:
        return lambda option: loss.risk(truth, option & known)
    return lambda option: loss.weighted_risk(truth, option & known, np.zeros(len(rows), int), sample_weights)


def _risk_on_sparse_sample(
    loss: Loss, labels: Labels, outside: Array, weights: Array | None
) -> Callable[[Array], float]:
    """The function from a label set to its risk on some of the rows, with unknown labels taken to be off."""
    n_rows = _SPARSE_CELLS_FOR_A_FUNCTION // labels.n_labels if loss.traits.opaque else _SPARSE_ROWS
    stride = 1 + len(labels) // max(n_rows, 1)
    rows = slice(None, None, stride) if weights is None else drawn_by_weight(weights, max(n_rows, 1))
    truth = labels.positive[rows]
    return lambda option: loss.risk_of(loss.constant_tally(truth, option, outside[rows]))


def _best_before_the_rise(growing: list[Array], risk: Callable[[Array], float]) -> Array:
    """The best of ever larger sets. Large ones are dear to try, so it stops once a few in a row were worse."""
    risks = []
    for option in growing:
        risks.append(risk(option))
        if min(risks[-_SIZES_PAST_THE_BEST:]) > min(risks):
            break
    return growing[int(np.argmin(risks))]


def best_values(loss: Loss, truth: Array, weights: Array | None = None) -> Array:
    """The one value per real target of least loss. `truth` is in the units that `loss` takes, with NaN if not known."""
    traits = loss.traits
    if traits.power == 2:
        return weighted_means(truth, np.ones(len(truth)) if weights is None else weights)
    rows, masses = weighted_sample(weights, len(truth), stride=1 + len(truth) // _SAMPLED_ROWS)
    levels = None if traits.level is None else np.full(truth.shape[1], traits.level)
    centre = np.nan_to_num(centres(sparse.csr_array(masses[None]), truth[rows], traits.power, levels)).ravel()
    if not traits.opaque:
        return centre
    stride = 1 + len(rows) * truth.shape[1] // _SAMPLED_CELLS
    fewer, masses = weighted_sample(None if weights is None else masses, len(rows), stride)
    sample = truth[rows[fewer]]

    def risk(values: Array) -> float:
        return loss.weighted_risk(sample, np.tile(values, (len(sample), 1)), np.zeros(len(sample), int), masses)

    return best_offsets(risk, start=centre, scales=weighted_means(np.abs(sample - centre), masses))
