"""Losses where some true labels are not known. Leaving those out would make the loss look smaller than it is."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from labelwise.assess.answers import LabelAnswers
from labelwise.losses.base import Loss, RowLoss
from labelwise.losses.hierarchical import ON_CLOSED_SETS, ancestry_of, under_hierarchy
from labelwise.losses.ranking import RankingLoss, by_ranks
from labelwise.outputs.ancestry import Ancestry
from labelwise.outputs.matrices import cells_at, in_form_of, placed, row_counts, with_columns
from labelwise.outputs.spellings import all_vectors
from labelwise.runtime.arrays import Array, side_by_side, with_width

_MOST_TRIED = 8
"""A row with more unknown labels than this gets the largest loss there is."""


def worst_losses(loss: RowLoss, answers: LabelAnswers) -> Array:
    """Each row's largest loss over all values of its unknown labels."""
    if (ranking_loss := by_ranks(loss)) is not None:
        return _worst_of_ranking(ranking_loss, answers)
    if loss.traits.counts_ancestors:
        return _worst_with_ancestors(ancestry_of(under_hierarchy(loss, answers.ancestry)), answers)
    values = loss.with_outside(answers.worst_truth(), answers.chosen, answers.outside)
    if loss.traits.monotone:
        return values
    n_unknown = row_counts(answers.unknown)
    values[n_unknown > _MOST_TRIED] = 1
    for row in np.flatnonzero((n_unknown > 0) & (n_unknown <= _MOST_TRIED)):
        _, gaps = answers.unknown[[row]].nonzero()
        fillings = all_vectors(len(gaps))
        copies = np.full(len(fillings), row)
        truths = with_columns(answers.truth[copies], gaps, fillings)
        values[row] = max(values[row], loss.per_row(truths, answers.chosen[copies]).max())
    return values


def at_best(answers: LabelAnswers, loss: Loss | None) -> LabelAnswers:
    """The answers with every unknown label settled in their favour.

    For a loss of rankings no other truth has a lower loss. Otherwise each label is taken to be answered rightly.
    """
    ranking_loss = None if loss is None else by_ranks(loss)
    if ranking_loss is None:
        return answers.with_truth(answers.best_truth())
    # A true label beyond the ranking never helps, and one in it helps most in the highest place.
    ranking = answers.ranking(ranking_loss.k)
    hits = cells_at(answers.truth, ranking)
    n_true = row_counts(answers.truth) + answers.outside
    least = np.full(len(answers), np.inf)
    best = np.zeros_like(hits)
    for added in _first_few(cells_at(answers.unknown, ranking)):
        values = ranking_loss.from_hits(hits | added, n_true + added.sum(1))
        best[values < least] = added[values < least]
        least = np.minimum(least, values)
    return answers.with_truth(answers.truth + in_form_of(answers.truth, placed(ranking, best, len(answers.names))))


def _worst_of_ranking(loss: RankingLoss, answers: LabelAnswers) -> Array:
    """A true label beyond the ranking never helps. One in it may help or harm, and helps least in the lowest place."""
    ranking = answers.ranking(loss.k)
    hits = cells_at(answers.truth, ranking)
    gaps = cells_at(answers.unknown, ranking)
    n_true = row_counts(answers.truth) + answers.outside + row_counts(answers.unknown) - gaps.sum(1)
    most = np.zeros(len(answers))
    for added in _first_few(gaps[:, ::-1]):
        most = np.maximum(most, loss.from_hits(hits | added[:, ::-1], n_true + added.sum(1)))
    return most


def _worst_with_ancestors(ancestry: Ancestry, answers: LabelAnswers) -> Array:
    """No truth is worse than the sure nodes, with every node that an unknown label may bring and the answer lacks.

    A label that the model never saw is missed, but its ancestors may have been chosen. So it gets a column.
    """
    names = answers.names
    truth = sparse.csr_array(answers.truth)
    outside = answers.outside
    if answers.unseen is not None:
        names = (*names, *answers.unseen.names)
        truth = side_by_side([truth, answers.unseen.positive])
        outside = np.zeros_like(outside)
    if names != ancestry.labels:
        ancestry = Ancestry(ancestry.hierarchy, names)
    chosen = ancestry.nodes_of(with_width(sparse.csr_array(answers.chosen), len(names)))
    possible = ancestry.nodes_of(with_width(sparse.csr_array(answers.unknown), len(names)))
    return ON_CLOSED_SETS.with_outside(ancestry.nodes_of(truth) + (possible > chosen), chosen, outside)


def _first_few(marks: Array) -> Iterator[Array]:
    """Each row's first 0 marks, then its first 1, and so on until all are taken."""
    counts = np.cumsum(marks, axis=1)
    return (marks & (counts <= count) for count in range(counts.max(initial=0) + 1))
