"""The parts of the rule of least expected loss, each beside a brute-force answer."""

from itertools import product

import numpy as np
import pytest
from scipy import sparse, stats

from labelwise.decisions.expected import LeastExpectedLoss
from labelwise.decisions.expected_kernels import independent_risks
from labelwise.decisions.label_sets import seen_sets
from labelwise.decisions.set_kernels import as_masks, tilted
from labelwise.losses.names import as_loss
from labelwise.outputs.labels import as_labels
from labelwise.outputs.scores import Scores

SETS = np.array(list(product([0, 1], repeat=3)))
MASKS = (SETS @ [1, 2, 4]).astype(np.uint64)[None]


def as_function(name):
    """The named loss as a user's function, of which nothing is known."""
    return as_loss(lambda truth, chosen: as_loss(name).per_row(truth, chosen))


def test_a_mask_has_a_bit_for_each_of_its_labels_that_the_row_ranks():
    members = sparse.csr_array([[1, 0, 1], [0, 1, 1]])
    order = np.array([[0, 2], [1, 0]])
    masks = as_masks(order, np.array([[0, 1], [0, 1]]), members.indptr.astype(int), members.indices.astype(int), 3)
    assert masks.tolist() == [[0b11, 0b10], [0b10, 0b01]]


@pytest.mark.parametrize("P", [[0.9, 0.5, 0.2], [0.97, 0.95, 0.01]])
def test_tilting_brings_each_labels_total_to_its_probability(P):
    (weights,) = tilted(np.zeros(MASKS.shape), MASKS, np.array([P]))
    np.testing.assert_allclose(weights @ SETS, P, atol=0.003)


@pytest.mark.parametrize("tail_mean", [0, 0.3, 6])
def test_independent_risks_are_exact_with_a_poisson_number_of_further_misses(tail_mean):
    P = np.array([0.9, 0.5, 0.2])
    table = np.random.default_rng(0).random((4, 4, 40))
    expected = np.zeros(len(SETS))
    for (position, answer), truth, n_further in product(enumerate(SETS), SETS, range(30)):
        chance = np.where(truth, P, 1 - P).prod() * stats.poisson.pmf(n_further, tail_mean)
        expected[position] += chance * table[answer.sum(), answer @ truth, (1 - answer) @ truth + n_further]
    (risks,) = independent_risks(MASKS, P[None], np.array([tail_mean], float), table)
    np.testing.assert_allclose(risks, expected, atol=1e-5)


def test_unlikely_labels_beyond_the_64th_count_toward_the_misses():
    """Alone, a label of probability 0.4 is best left out under F1. It is not if some other label is surely missed."""
    P = np.full((1, 3000), 1e-9)
    P[0, 0] = 0.4
    rule = LeastExpectedLoss(as_loss("f1"), 3000)
    assert not rule.decide(Scores(P)).any()
    assert rule.decide(Scores(np.maximum(P, 1e-3)))[0, 0]


@pytest.mark.parametrize("loss", [as_loss("subset"), as_function("subset")], ids=["named", "function"])
@pytest.mark.parametrize(("joint_share", "answer"), [(0.3, [0, 1]), (0.8, [1, 1])])
def test_the_mixture_weighs_seen_sets_and_independent_labels_by_its_share(loss, joint_share, answer):
    """Both labels have the chance 0.4 as a seen set and 0.28 if independent; the second alone has 0.3 and 0.42."""
    Y = np.array([[1, 1]] * 40 + [[0, 1]] * 30 + [[0, 0]] * 30)
    rule = LeastExpectedLoss(loss, 2, seen_sets(as_labels(Y)), joint_share)
    assert rule.decide(Scores(Y.mean(0, keepdims=True))).tolist() == [answer]


@pytest.mark.parametrize("n_likely", [2, 40])
def test_a_users_function_is_offered_both_short_and_long_lists_of_labels(n_likely):
    P = np.where(np.arange(40) < n_likely, 0.95, 0.1)[None]
    assert LeastExpectedLoss(as_function("hamming"), 40).decide(Scores(P)).sum() == n_likely


def test_the_draws_for_a_users_function_give_each_label_at_its_rate():
    P = np.array([[0.52, 0.485]])
    assert LeastExpectedLoss(as_function("hamming"), 2).decide(Scores(P)).tolist() == [[True, False]]


def test_a_users_function_weighs_many_sets_of_which_none_is_likely():
    Y = np.hstack([np.eye(30), np.ones((30, 1))])
    rule = LeastExpectedLoss(as_function("hamming"), 31, seen_sets(as_labels(Y)), joint_share=1.0)
    assert np.flatnonzero(rule.decide(Scores(Y.mean(0, keepdims=True)))).tolist() == [30]
