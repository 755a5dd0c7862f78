"""Each tuned rule beside a search over all its settings, on scores that need tuning and a truth with gaps."""

import re

import numpy as np
import pytest

from labelwise.decisions import tuning
from labelwise.decisions.classes import CheapestClass, PricedClass
from labelwise.decisions.expected import LeastExpectedLoss
from labelwise.decisions.label_sets import seen_sets
from labelwise.decisions.recipes import class_recipes, decides_jointly, recipes
from labelwise.decisions.rules import Threshold, TopK
from labelwise.losses import Costs
from labelwise.losses.names import as_loss
from labelwise.outputs.labels import as_labels
from labelwise.outputs.scores import Scores

RNG = np.random.default_rng(0)
CHANCES = RNG.beta(0.8, 1.5, (3000, 4))
KNOWN = RNG.random(CHANCES.shape) < 0.7
TRUTH = (RNG.random(CHANCES.shape) < CHANCES) & KNOWN
SKEWED = tuning.Evidence(Scores(CHANCES ** [0.4, 1, 2.5, 1]), TRUTH, KNOWN)
LEVELS = np.linspace(0.01, 0.95, 95)


def risk(loss, rule, evidence=SKEWED):
    return loss.risk(evidence.truth, rule.decide(evidence.scores) & evidence.known)


def test_a_row_gets_its_likeliest_label_only_if_it_has_none():
    scores = Scores(np.array([[0.1, 0.3, 0.2], [0.6, 0.7, 0.1]]))
    assert Threshold(np.array([0.5, 0.8, 0.5]), True).decide(scores).tolist() == [[0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize("name", ["f1", "subset", "costs:4,1", "micro_f1"])
def test_one_threshold_and_top_k_are_the_best_of_their_kind(name):
    loss = as_loss(name)
    best_level = min(risk(loss, Threshold(np.array([level]))) for level in LEVELS)
    assert risk(loss, tuning.one_threshold(loss, SKEWED)) < best_level + 0.005
    assert tuning.top_k(loss, SKEWED) == min(map(TopK, range(1, 5)), key=lambda rule: risk(loss, rule))


@pytest.mark.parametrize("name", ["f1", "subset"])
def test_each_labels_threshold_is_the_best_given_the_others(name):
    loss, levels = as_loss(name), tuning.one_threshold(as_loss(name), SKEWED).levels.repeat(4)
    for label in range(4):
        options = [np.where(np.arange(4) == label, level, levels) for level in (levels[label], *tuning._LEVELS)]
        levels = min(options, key=lambda option: risk(loss, Threshold(option)))
    assert risk(loss, tuning.label_thresholds(loss, SKEWED)) == pytest.approx(risk(loss, Threshold(levels)))


def test_observed_thresholds_mend_scores_that_are_off():
    loss, off = as_loss("macro_f1"), tuning.Evidence(Scores(CHANCES ** [0.3, 0.3, 0.4, 0.5]), TRUTH, KNOWN)
    least = np.mean(
        [
            min(loss.risk(TRUTH[:, [at]], (off.scores.values > level)[:, [at]] & KNOWN[:, [at]]) for level in LEVELS)
            for at in range(4)
        ]
    )
    assert risk(loss, tuning.observed_f1_thresholds(off), off) < least + 0.02
    assert risk(loss, tuning.expected_f1_thresholds(off), off) > least + 0.03


@pytest.mark.parametrize(
    ("name", "first", "n_rules", "joint"),
    [
        ("hamming", Threshold, 4, False),
        ("costs:2,1", Threshold, 4, False),
        ("f1", LeastExpectedLoss, 7, True),
        ("subset", LeastExpectedLoss, 7, True),
        ("micro_f1", Threshold, 4, False),
        ("macro_f1", Threshold, 3, False),
    ],
)
def test_the_first_rule_for_a_loss_is_theorys_and_needs_no_truth(name, first, n_rules, joint):
    found = recipes(as_loss(name), 4, seen_sets(as_labels(TRUTH)))
    blind = tuning.Evidence(SKEWED.scores, None, None)
    assert (type(found[0].make(blind)), len(found), decides_jointly(as_loss(name))) == (first, n_rules, joint)
    assert all(recipe.make(blind) for recipe in found if not recipe.tuned)


@pytest.mark.parametrize("kind", [PricedClass, CheapestClass])
def test_one_class_has_the_least_expected_cost(kind):
    costs, answers = Costs(miss=[9, 1, 2, 4], false_alarm=[1, 3, 1, 2]), np.eye(4, dtype=bool)
    loss = costs if kind is PricedClass else as_loss(lambda truth, chosen: costs(truth, chosen))
    table = np.array([costs(np.tile(truth, (4, 1)), answers) for truth in answers])
    rule = class_recipes(loss, 4)[0].make(None)
    assert type(rule) is kind
    np.testing.assert_array_equal(rule.decide(Scores(CHANCES)), answers[(CHANCES @ table).argmin(1)])


def test_classes_priced_for_macro_f1_do_as_well_as_any_prices_tried():
    def expected_score(rule):
        chosen = rule.decide(scores)
        return np.mean(2 * (P * chosen).sum(0) / (chosen.sum(0) + P.sum(0)))

    rng = np.random.default_rng(1)
    P = rng.dirichlet([4, 1, 0.3], 2000)
    scores = Scores(P)
    tried = [PricedClass(np.exp(rng.normal(size=3)), rng.random(3) / 3) for _ in range(500)]
    assert expected_score(PricedClass.for_macro_f1(scores)) > max(map(expected_score, tried)) - 0.001


def test_each_rule_that_is_tried_has_its_own_description():
    found = [recipe.make(SKEWED).describe() for recipe in recipes(as_loss("f1"), 4, seen_sets(as_labels(TRUTH)))]
    assert [re.sub(r"\d[\d.]*", "N", words) for words in found] == [
        "least expected loss (partly joint)",
        "least expected loss (joint)",
        "least expected loss (independent)",
        "probability over N",
        "probability over N, at least one label",
        "a threshold per label",
        "the N likeliest labels",
    ]
    assert TopK(1).describe() == "the likeliest label"


def sure_evidence(truth):
    return tuning.Evidence(Scores(np.where(truth, 0.999, 0.001)), truth, np.ones(truth.shape, bool))


def test_among_equally_good_thresholds_a_half_is_taken():
    assert tuning.one_threshold(as_loss("f1"), sure_evidence(TRUTH)).levels == pytest.approx([0.5])


@pytest.mark.parametrize(("n_true", "k"), [(10, 10), (90, 64)])
def test_top_k_reaches_as_many_labels_as_rows_have_up_to_its_limit(n_true, k):
    truth = np.tile(np.arange(100) < n_true, (5, 1))
    assert tuning.top_k(as_loss("f1"), sure_evidence(truth)) == TopK(k)


@pytest.mark.parametrize(("support", "trust"), [(50, 1 / 2), (450, 9 / 10)])
def test_a_labels_threshold_moves_toward_its_observed_best_by_its_support(support, trust):
    """The positives score 0.9 and as many negatives 0.5, which 1.25 times the expected threshold just leaves out."""
    P = np.repeat([0.9, 0.5], support)[:, None]
    evidence = tuning.Evidence(Scores(P), truth=P > 0.5, known=P > 0)
    expected = tuning.expected_f1_thresholds(evidence).levels
    assert tuning.observed_f1_thresholds(evidence).levels == pytest.approx(expected * 1.25**trust)


def test_unknown_cells_do_not_raise_a_labels_threshold():
    P = np.repeat([0.9, 0.5, 0.5], [100, 100, 5000])[:, None]
    known = np.arange(len(P))[:, None] < 200
    evidence = tuning.Evidence(Scores(P), truth=known, known=known)
    assert tuning.observed_f1_thresholds(evidence).levels == tuning.expected_f1_thresholds(evidence).levels
