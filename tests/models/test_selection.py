import numpy as np
import pytest

from labelwise.losses.names import as_loss
from labelwise.models.search.folds import held_out_units, judged_rows, label_strata, make_folds
from labelwise.models.search.pick import pick, tallies
from labelwise.outputs.labels import as_labels


def test_a_label_with_five_rows_is_in_every_fold_and_the_seed_decides():
    Y = np.random.default_rng(0).random((200, 3)) < [0.5, 0.2, 0]
    Y[:5, 2] = True
    first, again, other = (make_folds(label_strata(as_labels(Y)), None, seed) for seed in (0, 0, 1))
    assert sorted(first[:5]) == [0, 1, 2, 3, 4]
    assert np.bincount(first).tolist() == [40] * 5
    assert first.tolist() == again.tolist() != other.tolist()
    assert set(first[judged_rows(first, 70, 0)]) == {0, 1}


def test_a_group_stays_in_one_fold():
    groups = np.arange(100) // 7
    folds = make_folds(np.zeros(100), groups, 0)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)


def test_caution_keeps_the_favourite_against_luck_but_not_against_a_better_rival():
    rng, loss, truth = np.random.default_rng(0), as_loss("hamming"), np.zeros((200, 1), bool)

    def winners(rival_error, caution):
        return np.mean(
            [
                pick(loss, [tallies(loss, truth, rng.random((200, 1)) < e) for e in (0.3, rival_error)], caution)
                for _ in range(100)
            ]
        )

    assert winners(0.3, 0) > 0.35
    assert winners(0.3, 1.5) < 0.15
    assert winners(0.1, 1.5) > 0.95


def test_the_caution_is_in_standard_errors_of_the_paired_difference():
    favourite, rival = np.random.default_rng(0).random((2, 20)) * [[1], [0.5]]
    gains = favourite - rival
    score = gains.mean() / (gains.std(ddof=1) / np.sqrt(20))
    candidates = [np.column_stack([losses, np.ones(20)]) for losses in (favourite, rival)]
    assert [pick(as_loss("hamming"), candidates, factor * score) for factor in (0.99, 1.01)] == [1, 0]


@pytest.mark.parametrize(("n_units", "share", "count"), [(100, 0.2, 20), (3, 0.01, 1), (3, 0.99, 2)])
def test_the_share_asked_for_is_held_out_and_neither_side_is_empty(n_units, share, count):
    assert held_out_units(n_units, share, 0).sum() == count
