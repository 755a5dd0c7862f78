from itertools import product

import numpy as np
import pytest

from labelwise.decisions import tuning
from labelwise.decisions.constants import best_constant
from labelwise.decisions.expected import LeastExpectedLoss
from labelwise.decisions.label_sets import rows_by_set, seen_sets
from labelwise.decisions.rules import Threshold, TopK
from labelwise.losses.names import as_loss
from labelwise.outputs.labels import as_labels
from labelwise.outputs.matrices import ranked
from labelwise.outputs.scores import Scores

SETS = np.array(list(product([False, True], repeat=5)))
P = np.random.default_rng(0).beta(0.7, 1.5, (60, 5))


def expected_losses(loss, chances):
    """Rows x all 32 answers, by brute force."""
    return chances @ loss.per_row(SETS.repeat(32, 0), np.tile(SETS, (32, 1))).reshape(32, 32)


def regret(loss, chances, chosen):
    losses = expected_losses(loss, chances)
    return losses[np.arange(len(chosen)), chosen @ 2 ** np.arange(4, -1, -1)] - losses.min(1)


def independent(P):
    return np.where(SETS, P[:, None], 1 - P[:, None]).prod(2)


def test_simple_rules():
    scores = Scores(np.array([[0.1, 0.3, 0.2], [0.9, 0.6, 0.1]]))
    assert Threshold(np.array([0.5])).decide(scores).tolist() == [[0, 0, 0], [1, 1, 0]]
    assert Threshold(np.array([0.5]), at_least_one=True).decide(scores).tolist() == [[0, 1, 0], [1, 1, 0]]
    assert Threshold(np.array([0.95, 0.5, 0.15])).decide(scores).tolist() == [[0, 0, 1], [0, 1, 0]]
    assert TopK(2).decide(scores).tolist() == [[0, 1, 1], [1, 1, 0]]


@pytest.mark.parametrize("count", [1, 7, 50])
def test_ranking_equals_a_stable_sort(count):
    values = np.random.default_rng(0).integers(-5, 5, (20, 40)) / 4
    np.testing.assert_array_equal(ranked(values, count), np.argsort(-values, axis=1, kind="stable")[:, :count])


@pytest.mark.parametrize("name", ["hamming", "subset", "f1", "f2", "jaccard"])
def test_least_expected_loss_is_exact_for_independent_labels(name):
    loss = as_loss(name)
    assert regret(loss, independent(P), LeastExpectedLoss(loss, 5).decide(Scores(P))).max() < 1e-5


def test_sampling_comes_close_for_a_users_function():
    loss = as_loss(lambda truth, chosen: np.sqrt((truth != chosen).mean(1)))
    assert regret(loss, independent(P), LeastExpectedLoss(loss, 5).decide(Scores(P))).mean() < 0.005


@pytest.mark.parametrize("loss", [as_loss("subset"), as_loss(lambda truth, chosen: (truth != chosen).any(1))])
def test_the_joint_rule_finds_the_mode_that_the_marginals_hide(loss):
    Y = np.array([[1, 1]] * 40 + [[0, 1]] * 30 + [[0, 0]] * 30)
    seen = seen_sets(as_labels(Y))
    scores = Scores(Y.mean(0, keepdims=True))
    assert LeastExpectedLoss(loss, 2).decide(scores).tolist() == [[False, True]]
    assert LeastExpectedLoss(loss, 2, seen, 1.0).decide(scores).tolist() == [[True, True]]


@pytest.mark.parametrize("name", ["subset", "f1", "jaccard"])
def test_the_joint_rule_minimises_the_loss_under_the_weights_on_label_sets(name):
    seen = seen_sets(as_labels(SETS))
    chances = np.random.default_rng(1).dirichlet(np.full(32, 0.1), 60)
    chosen = LeastExpectedLoss(as_loss(name), 5, seen, 1.0).decide(
        Scores(chances @ SETS, chances @ rows_by_set(as_labels(SETS)))
    )
    assert regret(as_loss(name), chances, chosen).mean() < 0.002


def test_more_than_64_labels_are_handled():
    many = np.hstack([np.full((60, 200), 1e-6), P])
    chosen = LeastExpectedLoss(as_loss("f1"), 205).decide(Scores(many))
    assert not chosen[:, :200].any()
    assert regret(as_loss("f1"), independent(P), chosen[:, 200:]).max() < 1e-3


def test_tuning_finds_the_thresholds_that_theory_gives():
    rng = np.random.default_rng(0)
    chances = rng.random((20_000, 2))
    evidence = tuning.Evidence(Scores(chances), rng.random(chances.shape) < chances, np.ones(chances.shape, bool))
    assert tuning.one_threshold(as_loss("costs:4,1"), evidence).levels == pytest.approx([0.2], abs=0.04)
    per_label = as_loss(lambda t, c: ((t > c) @ [4, 1] + (c > t) @ [1, 4]) / 8)
    assert tuning.label_thresholds(per_label, evidence).levels == pytest.approx([0.2, 0.8], abs=0.05)
    # For uniform probabilities the level t solves t = (1 - t^2) / (3 - 2t).
    assert tuning.expected_f1_thresholds(evidence).levels == pytest.approx([(3 - 5**0.5) / 2] * 2, abs=0.01)


@pytest.mark.parametrize("name", ["hamming", "subset", "f1", "micro_f1"])
def test_best_constant_is_the_best_of_all_sets(name):
    Y, loss = np.random.default_rng(0).random((300, 5)) < [0.6, 0.4, 0.3, 0.1, 0.05], as_loss(name)
    answer = best_constant(loss, as_labels(Y), seen_sets(as_labels(Y)))
    assert loss.risk(Y, np.tile(answer, (300, 1))) == min(loss.risk(Y, np.tile(option, (300, 1))) for option in SETS)
