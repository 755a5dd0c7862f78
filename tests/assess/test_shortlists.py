"""Certificates and guarantees on shortlists and rankings. Samples are of one population, whose figures are exact."""

import tracemalloc
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import RidgeClassifier
from sklearn.tree import DecisionTreeClassifier

import labelwise as lw
from labelwise.assess.answers import label_answers
from labelwise.assess.caps import SizeCap
from labelwise.assess.constants import constant_losses, truth_of
from labelwise.assess.guarantees.model import Cut
from labelwise.assess.guarantees.retesting import promise_terms, retests
from labelwise.assess.measuring import measure
from labelwise.assess.metrics import RANKING_LOSSES, usual_losses
from labelwise.assess.worst_case import at_best
from labelwise.decisions.candidates import candidate_labels, review_candidates
from labelwise.errors import GuaranteeError, InputError
from labelwise.losses.names import as_loss
from labelwise.models.estimator import LabelEstimator
from labelwise.runtime.arrays import with_width

RNG = np.random.default_rng(0)
CHANCES = RNG.beta(0.25, 0.9, (3000, 12))
TRUTH = RNG.random(CHANCES.shape) < CHANCES
SCORES = CHANCES * (RNG.random(CHANCES.shape) < 0.8)  # The search misses a fifth of the labels, however likely.
ROWS = np.arange(len(TRUTH))[:, None]


class Lookup(LabelEstimator):
    """A row's one feature is its number in a matrix of scores."""

    def __init__(self, scores, loss="f1"):
        self.scores = scores
        self.loss = loss
        self.fit([[-1], [-2]], np.ones((2, scores.shape[1])))

    def fit(self, X, y):
        self._training_data(X, y)
        self.loss_ = as_loss(self.loss)
        return self

    @property
    def _shortlists(self):
        return sparse.issparse(self.scores)

    def _predict(self, table):
        return self._from_probabilities(lambda: self.scores[self.schema_.numbers(table)[:, 0].astype(int)])


SHORTLISTED = Lookup(sparse.csr_array(SCORES))


def samples(count, size):
    for rows in np.random.default_rng(1).integers(len(TRUTH), size=(count, size)):
        yield ROWS[rows], TRUTH[rows]


def with_gaps(n_rows):
    return np.where(np.random.default_rng(2).random((n_rows, 12)) < 0.25, np.nan, TRUTH[:n_rows])


@pytest.mark.parametrize("loss", ["f1", "micro_f1", "precision@3", "recall@3", "ndcg@3"])
def test_a_certificate_fails_no_more_often_than_delta(loss):
    answer = SHORTLISTED.scores if "@" in loss else SHORTLISTED.scores > 0.5
    risk = as_loss(loss).risk(sparse.csr_array(TRUTH), answer)
    uppers = np.array([lw.certify(SHORTLISTED, *each, loss=loss, delta=0.2).upper for each in samples(50, 200)])
    assert np.mean(uppers < risk) <= 0.2
    assert uppers.mean() < risk + 0.08


def true_figure(model, name):
    chosen = model.predict(ROWS) > 0
    if name == "f1":
        return 1 - as_loss("f1")(TRUTH, chosen)[~model.needs_review(ROWS)].mean()
    totals = (TRUTH if name == "recall" else chosen).sum(1)
    return np.mean((chosen & TRUTH).sum(1)[totals > 0] / totals[totals > 0])


@pytest.mark.parametrize(
    ("demand", "name", "least"),
    [
        ({"demand": "recall>=0.7"}, "recall", 0.7),
        ({"demand": "precision>=0.8"}, "precision", 0.8),
        ({"max_loss": 0.4}, "f1", 0.6),
    ],
)
def test_a_guarantee_fails_no_more_often_than_delta(demand, name, least):
    figures = []
    for sample in samples(10, 400):
        with suppress(GuaranteeError):
            figures.append(true_figure(lw.guarantee(SHORTLISTED, *sample, **demand, delta=0.2), name))
    assert len(figures) >= 8
    assert np.sum(np.less(figures, least)) <= 0.2 * 10
    assert np.mean(figures) < least + 0.06


def test_a_recall_beyond_the_shortlist_is_refused_with_how_much_that_holds():
    reach = (TRUTH & (SCORES > 0)).sum() / TRUTH.sum()
    with pytest.raises(GuaranteeError, match=rf"shortlist cannot reach pooled_recall>=0.9.* gives {str(reach)[:5]} on"):
        lw.guarantee(SHORTLISTED, ROWS, TRUTH, "pooled_recall>=0.9")


@pytest.mark.parametrize("cut", [Cut(-1), Cut(0.3), Cut(0.1, most=2), Cut(named=((1, -1), (4, 0.9)))], ids=str)
def test_a_cut_chooses_as_on_arrays_but_never_beyond_the_shortlist(cut):
    (of_shortlist,) = SHORTLISTED._predictions(ROWS)
    (of_array,) = Lookup(SCORES)._predictions(ROWS)
    np.testing.assert_array_equal(cut.decide(of_shortlist).toarray(), cut.decide(of_array) & (SCORES > 0))


def test_candidates_are_as_on_arrays():
    (of_shortlist,) = SHORTLISTED._predictions(ROWS)
    (of_array,) = Lookup(SCORES)._predictions(ROWS)
    names = SHORTLISTED.label_names_
    assert review_candidates(of_shortlist, names) == review_candidates(of_array, names)
    offered = candidate_labels(of_shortlist.scores, of_shortlist.decision, 0)
    np.testing.assert_array_equal(offered.toarray(), SCORES > 0)


@pytest.mark.parametrize("name", ["precision@3", "recall@3", "ndcg@3", "ndcg@9"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_unknown_labels_take_their_very_worst_or_best_values_under_a_ranking(form, name):
    loss = as_loss(name)
    Y = with_gaps(30)
    answers = label_answers(Lookup(form(SCORES)), ROWS[:30], Y, judged_by=[loss])
    extremes = []
    for row, truth in enumerate(Y):
        truths = np.array(list(product(*([0, 1] if np.isnan(cell) else [cell] for cell in truth))))
        values = loss(form(truths), form(SCORES[[row] * len(truths)]))
        extremes.append((values.min(), values.max()))
    least, most = np.transpose(extremes)
    assert measure(answers, loss).values == pytest.approx(most)
    assert measure(at_best(answers, loss), loss).values == pytest.approx(least)


@pytest.mark.parametrize("loss", ["f1", "macro_f1", "costs:3,1", lambda truth, chosen: (truth == chosen).mean(1) ** 2])
def test_with_unknown_labels_a_comparison_and_a_constant_are_as_on_arrays(loss):
    Y = with_gaps(40)
    found = []
    for model in (SHORTLISTED, Lookup(SCORES)):
        comparison = lw.compare(model, Lookup(CHANCES), ROWS[:40], Y, loss)
        constants = constant_losses([as_loss(loss)], [truth_of(label_answers(model, ROWS[:200], TRUTH[:200]))])
        found.append([comparison.a.loss, comparison.lower, comparison.upper, *constants.values()])
    assert found[0] == pytest.approx(found[1])


def test_rankings_are_compared_though_the_sets_are_equal_and_the_labels_in_another_order():
    timid = Lookup(sparse.csr_array(SCORES[:, ::-1] / 2), "ndcg@3")
    timid.label_names_.reverse()
    Y = [set(map(str, np.flatnonzero(row))) for row in TRUTH]
    comparison = lw.compare(timid, Lookup(CHANCES / 2), ROWS, Y)
    losses = as_loss("ndcg@3")
    assert comparison.difference == pytest.approx(np.mean(losses(TRUTH, SCORES) - losses(TRUTH, CHANCES)), abs=1e-3)
    assert 0 < comparison.lower < comparison.difference < comparison.upper < comparison.difference + 0.02


@pytest.mark.parametrize("name", ["precision@2", "recall@2", "ndcg@2"])
def test_the_best_constant_ranking_is_the_best_of_all(name):
    # The commonest label comes only with many others, so it is not the best for every loss.
    Y = np.repeat(
        [[1, 1, 1, 1, 0, 0], [1, 1, 0, 1, 0, 0], [0, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 1]], [3, 2, 4, 3], axis=0
    )
    loss = as_loss(name)
    least = min(
        loss(Y, np.tile(2 * first + second, (len(Y), 1))).mean() for first, second in product(np.eye(6), np.eye(6))
    )
    answers = label_answers(Lookup(SCORES[:, :6]), ROWS[: len(Y)], Y)
    assert constant_losses([loss], [truth_of(answers)]) == {name: pytest.approx(least)}


def test_a_certificate_is_on_the_ranking_that_predict_top_shows():
    X = np.random.default_rng(3).normal(size=(600, 12)) + 3 * TRUTH[:600]
    Y = np.tile(TRUTH[:600], 6) & (np.random.default_rng(4).random((600, 72)) < 0.9)
    tree = lw.LabelTree(beam=1).fit(X[:300], Y[:300])
    with_ties_and_zeros = lw.PerLabel(DecisionTreeClassifier(max_depth=1)).fit(X[:300], Y[:300])
    for model, k in product((tree, with_ties_and_zeros), (2, 60)):  # The tree's shortlist has 50.
        hits = np.take_along_axis(Y[300:], model.predict_top(X[300:], k).indices, axis=1)
        assert lw.certify(model, X[300:], Y[300:], loss=f"precision@{k}").risk == pytest.approx(1 - hits.mean())


def test_a_foreign_model_is_ranked_by_its_probabilities_and_never_by_a_class_that_it_lacks():
    X = [[0], [0], [0], [1]]
    model = DecisionTreeClassifier().fit(X, ["b", "b", "c", "d"])
    assert lw.certify(model, [[0], [0]], ["c", "a"], loss="recall@3").risk == 0.5
    with pytest.raises(InputError, match="needs a score for each label"):
        lw.certify(RidgeClassifier().fit(X, ["b", "b", "c", "d"]), X, ["b"] * 4, loss="recall@3")


def test_a_model_of_rankings_can_be_reviewed_and_its_promise_tested_again():
    model = lw.guarantee(Lookup(SHORTLISTED.scores, "precision@2"), ROWS, TRUTH, max_loss=0.3)
    assert 0.3 < model.promises_[0].answered < 0.95
    for truth, refuted in ((TRUTH, False), (TRUTH[::-1], True), (np.full(TRUTH.shape, np.nan), False)):
        (retest,) = retests(model, [promise_terms(model, label_answers(model, ROWS, truth))], None, 0.05)
        assert retest.refuted == refuted


def test_candidates_are_not_widened_for_labels_beyond_the_shortlist_but_those_count_as_missed():
    estimate = lw.guarantee(SHORTLISTED, ROWS, TRUTH, max_loss=0.4).promises_[0].candidates
    assert estimate.size < (SCORES > 0).sum(1).mean() / 2
    assert estimate.recall < 0.8


def test_a_row_with_only_unseen_labels_is_no_reason_for_an_empty_constant():
    answers = label_answers(SHORTLISTED, ROWS[:3], [{"0"}, {"new"}, {"new"}])
    assert constant_losses([as_loss("f1")], [truth_of(answers)]) == {"f1": pytest.approx(2 / 3)}


def test_a_demand_can_be_on_a_ranking():
    (promise,) = lw.guarantee(SHORTLISTED, ROWS[:500], TRUTH[:500], "recall@5>=0.6").promises_
    assert promise.sentence == "the recall@5 score is at least 0.6"


def test_thresholds_for_a_model_of_rankings_are_priced_by_f1():
    demand = "recall[1]>=0.5"
    ranker = lw.guarantee(Lookup(SHORTLISTED.scores, "ndcg@3"), ROWS[:1000], TRUTH[:1000], demand)
    assert ranker.cut_ == lw.guarantee(SHORTLISTED, ROWS[:1000], TRUTH[:1000], demand).cut_


def test_the_caps_share_delta_and_each_holds_every_row():
    shares = [SizeCap(16 * 2**power, True).terms(np.ones(1), np.ones(1), 1).share_of_delta for power in range(50)]
    assert 0.97 < sum(shares) <= 1
    wide = Lookup(with_width(SHORTLISTED.scores, 40))
    answers = label_answers(wide, ROWS[:1], [[1] * 10 + [np.nan] * 6 + [0] * 24])
    assert SizeCap.of(answers, None).most == 16
    assert SizeCap.of(replace(answers, outside=np.array([1])), None).most == 32


def test_a_pooled_promise_is_tested_again_on_the_rows_that_it_covers():
    wide = Lookup(with_width(SHORTLISTED.scores, 40))
    Y = np.pad(TRUTH, ((0, 0), (0, 28)))
    model = lw.guarantee(wide, ROWS, Y, "pooled_recall>=0.7")
    assert model.promises_[0].sentence.endswith("on rows with at most 16 true labels")
    Y[::10] = True
    (retest,) = retests(model, [promise_terms(model, label_answers(model, ROWS, Y))], None, 0.05)
    assert not retest.refuted
    assert retest.with_all_rows < 0.5 < retest.observed


def test_among_very_many_labels_bounds_stay_useful_and_nothing_is_written_out():
    n_labels = 30_000
    model = Lookup(with_width(SHORTLISTED.scores, n_labels))
    Y = with_width(sparse.csr_array(TRUTH), n_labels)
    tracemalloc.start()
    certificate = lw.certify(model, ROWS, Y, loss="micro_f1")
    answers = label_answers(model, ROWS, Y, judged_by=RANKING_LOSSES)
    constant_losses([*usual_losses(answers), *RANKING_LOSSES], [truth_of(answers)])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(ROWS) * n_labels / 3
    assert certificate.upper < certificate.risk + 0.02
    assert certificate.scope == ("on rows with at most 16 labels that are true or chosen",)


def test_pooled_precision_gets_a_rule_with_a_limit_though_the_models_own_rule_looks_safest():
    n_labels = 30_000
    model = Lookup(with_width(sparse.csr_array(np.where(TRUTH, 0.9, 0.1)), n_labels))
    Y = with_width(sparse.csr_array(TRUTH[:400]), n_labels)
    assert lw.guarantee(model, ROWS[:400], Y, "pooled_precision>=0.6").cut_.most is not None


def test_a_fit_on_a_shortlist_plans_its_guarantee_out_of_fold_and_shows_losses_of_rankings(cli, write, monkeypatch):
    monkeypatch.setattr("labelwise.models.search.shortlists._MOST_BYTES_FOR_EVERY_LABEL", 0)
    monkeypatch.setattr("labelwise.scorers.tree.method.MANY_LABELS", 0)
    tags = np.random.default_rng(5).integers(100, size=(1000, 2))
    lines = [f"about w{first} and w{second} no{row},t{first}|t{second}" for row, (first, second) in enumerate(tags)]
    data = write("rows.csv", "\n".join(["text,tags", *lines]))
    found = cli.json("fit", data, "--labels", "tags", "--effort", "fast", "--guarantee", "pooled_recall>=0.5")
    assert found["guarantees"][0]["most_labels"] == 16
    assert found["guarantees"][0]["retest"]["met"]
    for loss in RANKING_LOSSES:
        assert found["losses"][loss.name] < found["constant_losses"][loss.name]
