import numpy as np
import pytest
from scipy import special

from labelwise.decisions import label_sets, set_kernels
from labelwise.decisions.label_sets import rows_by_set, seen_sets
from labelwise.outputs.labels import as_labels
from labelwise.outputs.scores import Scores

Y = np.array([[0, 1], [1, 1], [1, np.nan], [0, 0], [1, 1], [0, 1], [1, 1]])


def test_the_sets_of_fully_known_rows_are_counted_and_the_commonest_is_first():
    seen = seen_sets(as_labels(Y))
    assert seen.members.toarray().tolist() == [[1, 1], [0, 1], [0, 0]]
    assert seen.counts.tolist() == [3, 2, 1]
    assert (rows_by_set(as_labels(Y)) @ [1, 2, 3]).tolist() == [2, 1, 0, 3, 1, 2, 1]


def test_only_the_commonest_sets_are_kept(monkeypatch):
    monkeypatch.setattr(label_sets, "_MOST_SETS", 2)
    assert seen_sets(as_labels(Y)).counts.tolist() == [3, 2]


def test_with_no_fully_known_row_there_are_no_sets():
    assert seen_sets(as_labels([[1, np.nan], [np.nan, 1]])) is None


@pytest.mark.parametrize("weights", [None, np.array([[1, 2, 5]]) / 8, np.array([[-1, 3, 0]])])
def test_the_sets_chances_are_tilted_one_step_toward_the_labels_probabilities(weights):
    seen = seen_sets(as_labels(Y))
    members = seen.members.toarray()
    chances = seen.counts / 6
    step = set_kernels._STEP_FROM_FREQUENCIES
    if weights is not None:
        chances = weights[0].clip(0) + set_kernels._PRIOR_SHARE * chances
        chances /= chances.sum()
        step = set_kernels._STEP_FROM_WEIGHTS
    tilts = np.array([1.0, -0.5])
    P = special.expit(special.logit(chances @ members) + tilts)
    expected = np.log(chances) + step * members @ tilts

    (numbers,), (log_weights,) = seen.likeliest(Scores(P[None], weights), 2)
    assert numbers.tolist() == sorted(np.argsort(-expected)[:2])
    np.testing.assert_allclose(log_weights, expected[numbers], atol=1e-4)


def test_a_label_that_is_certain_leaves_the_weights_finite():
    seen = seen_sets(as_labels([[1, 0], [1, 1]]))
    _, log_weights = seen.likeliest(Scores(np.array([[1.0, 0.0]])), 2)
    assert np.isfinite(log_weights).all()


def test_the_heaviest_sets_are_those_of_a_stable_sort_whatever_the_ties():
    rng = np.random.default_rng(0)
    weights = rng.choice([-2.5, -0.0, 0.0, 1e-30, 1.0, 3.0, np.inf], size=(300, 12))
    numbers = np.tile(np.arange(12, dtype=np.uint64), (300, 1))
    for count in (1, 5, 12):
        expected = np.sort(np.argsort(-weights, axis=1, kind="stable")[:, :count], axis=1)
        assert np.array_equal(set_kernels.heaviest_masks(numbers, weights, count), expected)
