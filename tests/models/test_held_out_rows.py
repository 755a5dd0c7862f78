"""Which rows the search holds out, in memory and on partitions."""

import dask
import numpy as np
import pytest
from scipy import sparse

from labelwise.features.encoder import Features
from labelwise.losses.names import as_loss
from labelwise.models.search.folds import in_folds, label_strata
from labelwise.models.search.options import Effort, SearchOptions
from labelwise.models.search.partitioned import with_held_out_part
from labelwise.models.search.roster import try_scorers
from labelwise.outputs.labels import as_labels
from labelwise.outputs.scores import Scores
from labelwise.outputs.targets import as_targets
from labelwise.runtime.parts import Parts


def folded(Y, *, loss="f1", effort="balanced", groups=None):
    features = Features(sparse.csr_array((Y.shape[0], 1)), 0)
    return in_folds(features, as_labels(Y), as_loss(loss), SearchOptions(effort=Effort.named(effort)), groups=groups)


def one_label_each(n_rows, n_labels):
    rows = np.arange(n_rows)
    return sparse.csr_array((np.ones(n_rows), (rows, rows % n_labels)))


def test_a_rows_stratum_is_its_rarest_label():
    assert label_strata(as_labels([[1, 1, 0], [1, 0, 0], [0, 0, 0], [1, 1, 1]])).tolist() == [1, 2, 3, 0]


def test_the_search_deals_each_label_evenly():
    training = folded(one_label_each(100, 20))
    assert all(sorted(training.folds[label::20]) == [0, 1, 2, 3, 4] for label in range(20))


def test_groups_are_held_out_whole_unless_there_is_only_one():
    Y = one_label_each(100, 2)
    grouped = folded(Y, groups=np.arange(100) // 10)
    assert np.bincount(grouped.folds[::10]).tolist() == [2] * 5
    assert grouped.folds.tolist() == grouped.folds[::10].repeat(10).tolist()
    assert folded(Y, groups=np.zeros(100)).folds.tolist() == folded(Y).folds.tolist()


def users_function(truth, chosen):
    return (truth != chosen).mean(1)


@pytest.mark.parametrize(
    ("n_rows", "n_labels", "options", "n_judged", "n_compared"),
    [
        (100, 2, {}, 100, 100),
        (30_000, 2, {"effort": "fast"}, 5000, 3984),
        (30_000, 2, {}, 24_000, 3984),
        (30_000, 2, {"effort": "best"}, 30_000, 9758),
        (30_000, 2, {"loss": users_function}, 24_000, 1500),
        (30_000, 400, {"loss": users_function}, 24_000, 500),
        (30_000, 20_000, {}, 2000, 200),
    ],
    ids=["small", "fast", "balanced", "best", "slow loss", "slow loss on many labels", "many labels"],
)
def test_the_effort_and_the_shape_limit_the_rows_that_judge(n_rows, n_labels, options, n_judged, n_compared):
    training = folded(one_label_each(n_rows, n_labels), **options)
    assert (len(set(training.judged)), training.n_compared) == (n_judged, n_compared)


@pytest.mark.parametrize(("n_rows", "n_folds"), [(2000, 5), (10_000, 2), (30_000, 1)])
def test_a_larger_table_holds_out_fewer_folds(n_rows, n_folds):
    features = Features(np.zeros((n_rows, 1)), 1)
    options = SearchOptions(effort=Effort.named("balanced"))
    training = in_folds(features, as_targets(np.zeros(n_rows)), as_loss("l2"), options)
    assert len(set(training.folds[training.judged])) == n_folds


def partitioned(orders, judged_rows):
    """Each partition has the rows with the numbers in its order. A row's feature is its number, and its label odd."""
    pieces = [(Features(order[:, None].astype(float), 1), as_labels(order[:, None] % 2)) for order in orders]
    parts = Parts([dask.delayed(lambda piece=piece: piece)() for piece in pieces])
    return with_held_out_part(parts, SearchOptions(effort=Effort(judged_rows=judged_rows, work=1)))


def weighted_rows(parts):
    return sorted(np.concatenate(parts.each(lambda part: part[0][part[2] == 1, 0])))


def held_out_rows(training):
    scores, labels = training.partitions.score_held_out(lambda features: Scores(features.matrix))
    return scores.values, labels.values()


@pytest.mark.parametrize(("judged_rows", "n_held_out"), [(1000, 40), (10, 10)])
def test_on_partitions_a_row_either_trains_or_judges_and_the_last_fit_has_them_all(judged_rows, n_held_out):
    training = partitioned([np.arange(100), np.arange(100, 200)], judged_rows)
    numbers, truth = held_out_rows(training)
    assert len(numbers) == training.n_compared == n_held_out
    assert truth.tolist() == training.truth.tolist() == (numbers % 2).tolist()
    assert sorted([*numbers[:, 0], *weighted_rows(training.partitions.without_held_out)]) == list(range(200))
    assert weighted_rows(training.partitions.all_rows) == list(range(200))


def test_a_partition_holds_out_the_same_rows_in_whatever_order_they_come():
    forward = held_out_rows(partitioned([np.arange(100)], 1000))
    backward = held_out_rows(partitioned([np.arange(100)[::-1]], 1000))
    assert forward[0].tolist() == backward[0].tolist()


def test_on_partitions_only_the_linear_scorer_is_tried_and_a_note_says_so():
    (trial,), (note,) = try_scorers(partitioned([np.arange(100)], 1000), [])
    assert trial.name == "logistic"
    assert "only the linear scorer" in note
