"""The best answer that ignores the features, in cases where only one part of its search can find it."""

import numpy as np
import pytest

from labelwise.decisions.constants import best_constant, best_values
from labelwise.decisions.label_sets import seen_sets
from labelwise.decisions.offsets import best_offsets, known_means
from labelwise.losses import Costs
from labelwise.losses.names import as_loss, as_target_loss
from labelwise.outputs.labels import as_labels


def rows_with(counts, n_rows=100):
    """Rows x labels, in which label k has the first `counts[k]` rows."""
    return (np.arange(n_rows)[:, None] < counts).astype(float)


def distance_from(best):
    """A loss whose best answer is `best`, whatever the truth."""
    return as_loss(lambda truth, chosen: (chosen != best).mean(1))


def only_right_at(best):
    """The same, but no other answer shows the way there."""
    return as_loss(lambda truth, chosen: (chosen != best).any(1))


def test_with_one_class_per_row_it_is_the_commonest_class_however_many_there_are():
    labels = as_labels(np.concatenate([np.arange(300), [280] * 5]))
    assert np.flatnonzero(best_constant(as_loss("error"), labels, None)).tolist() == [280]


def test_it_can_be_the_commonest_few_labels():
    best = np.array([False, True, False, True, True, False])
    labels = as_labels(rows_with([3, 40, 1, 20, 30, 2]))
    assert best_constant(only_right_at(best), labels, None).tolist() == best.tolist()


def test_it_can_be_a_common_set_of_rare_labels():
    rng = np.random.default_rng(0)
    Y = np.hstack([rng.random((100, 10)) < 0.6, np.zeros((100, 3))])
    Y[:10] = [0] * 10 + [1] * 3
    labels = as_labels(Y)
    assert best_constant(as_loss("subset"), labels, seen_sets(labels)).tolist() == Y[0].tolist()


def test_each_label_is_added_or_dropped_if_that_helps():
    best = np.array([False, True, True, True, False, False, False, True])
    labels = as_labels(rows_with([45, 40, 35, 30, 25, 20, 15, 10]))
    assert best_constant(distance_from(best), labels, None).tolist() == best.tolist()


def test_a_priced_label_is_chosen_from_its_own_break_even_rate_among_the_rows_that_know_it():
    rng = np.random.default_rng(0)
    Y = rows_with(rng.integers(11, 40, 80))
    Y[50:, ::2] = np.nan
    loss = Costs(miss=rng.uniform(1, 6, 80).tolist(), false_alarm=1)
    expected = np.nanmean(Y, axis=0) > loss.thresholds(80)
    assert best_constant(loss, as_labels(Y), None).tolist() == expected.tolist()


def test_it_can_be_every_label_that_most_rows_have():
    counts = np.where(np.arange(300) < 177, 60, 40)  # No other size that is tried is 177.
    assert best_constant(only_right_at(counts > 50), as_labels(rows_with(counts)), None).sum() == 177


def under_twice_as_costly(truth, predicted):
    return np.maximum(2 * (truth - predicted), predicted - truth).mean(1) / 1e5


@pytest.mark.parametrize(("loss", "level"), [("l1", 1 / 2), (under_twice_as_costly, 2 / 3)])
def test_the_best_values_are_the_quantiles_that_the_loss_asks_for(loss, level):
    truth = np.random.default_rng(0).exponential(size=(601, 2)) * [1, 100] + [1000, 0]
    found = best_values(as_target_loss(loss), truth)
    assert (truth <= found).mean(0) == pytest.approx([level, level], abs=0.01)


def test_the_best_values_for_the_squared_error_are_the_known_means():
    truth = np.array([[1, np.nan], [2, np.nan], [9, np.nan], [np.nan, np.nan]])
    assert best_values(as_loss("l2"), truth).tolist() == known_means(truth).tolist() == [4, 0]


def test_offsets_are_found_for_each_target_on_its_own_scale():
    best = np.array([-30.3, 0.0517])
    scales = np.array([10, 0.01])
    found = best_offsets(lambda offsets: np.abs((offsets - best) / scales).sum(), start=np.zeros(2), scales=scales)
    np.testing.assert_allclose(found / scales, best / scales, atol=0.01)


def test_offsets_stay_where_no_move_helps():
    assert best_offsets(lambda offsets: 1, start=np.array([3.0, 4.0]), scales=np.ones(2)).tolist() == [3, 4]
