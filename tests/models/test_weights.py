"""Row weights in the batch estimators, and on their way through scikit-learn."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning
from labelwise.losses.names import as_target_loss
from labelwise.models.search import shortlists
from tests.scorers.test_tree import topics

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 4))
Y = (X[:, :2] + RNG.normal(size=(120, 2)) > 0).astype(int)
COPIES = RNG.integers(4, size=120)
REPEATED = np.repeat(np.arange(120), COPIES)
COUNTED = COPIES > 0


def fast(loss="hamming", **settings):
    return lw.MultilabelClassifier(loss, effort="fast", **settings)


def vote(learner):
    return lw.MajorityVote(learner, max_voters=3)


def exact():
    return LogisticRegression(solver="newton-cholesky", tol=1e-10)


CLASSIFIERS = [fast(), lw.MultilabelLogistic(), lw.LabelTree(), lw.PerLabel(GaussianNB()), vote(GaussianNB())]
each_classifier = pytest.mark.parametrize("model", CLASSIFIERS, ids=lambda model: type(model).__name__)


@each_classifier
def test_a_row_of_weight_zero_is_no_row(model):
    junk = np.where(COUNTED[:, None], X, 5.0)
    weighted = clone(model).fit(junk, Y, COPIES)
    without = clone(model).fit(X[COUNTED], Y[COUNTED], COPIES[COUNTED])
    np.testing.assert_allclose(weighted.predict_proba(X), without.predict_proba(X), atol=1e-4)
    assert weighted.label_counts_.tolist() == Y[COUNTED].sum(0).tolist()
    assert weighted.seen_.counts.sum() == COUNTED.sum()


@each_classifier
def test_the_largest_weight_is_kept_as_given_until_the_next_fit(model):
    model = clone(model).fit(X, Y, 2.5 * COPIES)
    assert model.largest_weight_ == 7.5
    assert model.fit(X, Y).largest_weight_ is None


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1, -2, 1], "row 2: the weight is -2. Give a finite"),
        ([1, None, 1, 1], "row 1: the weight is missing"),
        (pl.Series([1, 1, 1, None]), "row 3: the weight is missing"),
        (pd.Series([1, pd.NA, 1, 1], dtype=object), "row 1: the weight is missing"),
        ([np.inf, 1, 1, 1], "row 0: the weight is inf"),
        ([1, 1, "heavy", 1], 'row 2: the weight is "heavy"'),
        ([0, 0, 0, 0], "zero in every row"),
        ([1, 1, 1], "one weight for each of the 4 rows"),
        (da.ones(4), "Dask collection, but X is not"),
    ],
)
def test_a_bad_weight_is_refused_with_its_row(weights, message):
    for model in CLASSIFIERS:
        with pytest.raises(InputError, match=message):
            clone(model).fit(X[:4], Y[:4], weights)


@pytest.mark.parametrize("model", [fast(), lw.MultilabelLogistic(), lw.LabelTree(), vote(fast())])
def test_partitions_refuse_weights(model):
    with pytest.raises(InputError, match="no sample_weight"):
        model.fit(da.from_array(X, chunks=(60, -1)), da.from_array(Y, chunks=(60, -1)), COPIES)


@pytest.mark.parametrize(
    "learner",
    [exact(), make_pipeline(StandardScaler(), exact()), GridSearchCV(GaussianNB(), {"var_smoothing": [0]}, cv=2)],
    ids=["plain", "pipeline", "search"],
)
def test_per_label_learns_from_weights_as_from_copies_also_with_unknown_labels(learner):
    gapped = np.where(np.arange(240).reshape(120, 2) % 7 == 0, np.nan, Y)
    weighted = lw.PerLabel(learner).fit(X, gapped, COPIES)
    copied = lw.PerLabel(learner).fit(X[REPEATED], gapped[REPEATED])
    np.testing.assert_allclose(weighted.predict_proba(X), copied.predict_proba(X), atol=1e-7)


def test_targets_are_scaled_by_weights_as_by_copies():
    targets = np.column_stack([X[:, 0] ** 3, np.where(X[:, 1] > 1, np.nan, 50 * X[:, 2] ** 2), np.ones(120)])
    weighted = lw.PerLabel(Ridge()).fit(X, targets, COPIES)
    copied = lw.PerLabel(Ridge()).fit(X[REPEATED], targets[REPEATED])
    assert weighted.score(X, targets) == pytest.approx(copied.score(X, targets))


def test_a_loss_in_the_users_units_is_scored_in_them():
    targets = X[:, :2] * [100, 1] + X[:, 2:] ** 2
    model = lw.PerLabel(Ridge()).fit(X, targets)
    model.loss_ = as_target_loss("mae")
    assert -model.score(X, targets) == pytest.approx(np.abs(model.predict(X) - targets).mean())


@pytest.mark.parametrize(
    "learner", [lw.MultilabelLogistic(tol=1e-12), lw.PerLabel(exact())], ids=["merged", "repeated"]
)
def test_a_voter_gets_the_weights_of_its_own_rows(learner):
    model = vote(learner).fit(X, Y, COPIES)
    for voter, rows in zip(model.estimators_, model.subsets_, strict=True):
        assert len(rows) == COUNTED.sum()
        assert COPIES[rows].all()
        copies = np.repeat(rows, COPIES[rows])
        expected = clone(learner).fit(X[copies], Y[copies]).predict_proba(X)
        np.testing.assert_allclose(voter.predict_proba(X), expected, atol=1e-4)


def test_a_weighted_vote_comes_back_from_its_file(tmp_path):
    model = vote(fast("f1")).fit(X, Y, COPIES)
    lw.save(model, tmp_path / "vote.lw")
    loaded = lw.load(tmp_path / "vote.lw")
    assert loaded.largest_weight_ == 3
    np.testing.assert_array_equal(loaded.subsets_, model.subsets_)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("wrap", [lw.PerLabel, vote, lambda learner: fast(estimators=[learner])])
@pytest.mark.parametrize("learner", [KNeighborsClassifier(), make_pipeline(StandardScaler(), KNeighborsClassifier())])
def test_a_learner_that_takes_no_weights_is_refused_by_name(wrap, learner):
    with pytest.raises(InputError, match=f"{type(learner).__name__} takes no sample_weight"):
        wrap(learner).fit(X, Y, COPIES)


@each_classifier
@pytest.mark.parametrize("routing", [False, True])
def test_weights_pass_through_a_pipeline_a_search_and_cross_validation(model, routing):
    folds = KFold(2)
    with config_context(enable_metadata_routing=routing):
        step = clone(model)
        if routing:
            step.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        pipeline = make_pipeline(step)
        name = pipeline.steps[0][0]
        given = {"sample_weight" if routing else f"{name}__sample_weight": COPIES}
        found = cross_validate(pipeline, X, Y, cv=folds, params=given, return_estimator=True, error_score="raise")
        search = GridSearchCV(step, {"n_jobs": [1]}, cv=folds, error_score="raise").fit(X, Y, sample_weight=COPIES)
    train, test = next(folds.split(X))
    by_hand = clone(model).fit(X[train], Y[train], COPIES[train])
    np.testing.assert_allclose(found["estimator"][0].predict_proba(X), by_hand.predict_proba(X))
    assert found["test_score"][0] == by_hand.score(X[test], Y[test], COPIES[test] if routing else None)
    np.testing.assert_allclose(search.predict_proba(X), clone(model).fit(X, Y, COPIES).predict_proba(X))


def test_with_routing_a_wrapper_asks_for_the_weights_that_its_learner_asks_for():
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        learner = make_pipeline(scaler, OneVsRestClassifier(exact().set_fit_request(sample_weight=True)))
        routed = make_pipeline(lw.PerLabel(learner, n_jobs=2)).fit(X, Y, sample_weight=COPIES)
        with pytest.raises(ValueError, match=r"PerLabel\.set_fit_request"):
            make_pipeline(lw.PerLabel(exact())).fit(X, Y, sample_weight=COPIES)
    scaled = StandardScaler().fit_transform(X[COUNTED])
    expected = lw.PerLabel(exact()).fit(scaled, Y[COUNTED], COPIES[COUNTED]).predict_proba(scaled)
    np.testing.assert_allclose(routed.predict_proba(X[COUNTED]), expected, atol=1e-7)


@pytest.mark.parametrize("estimators", [None, [GaussianNB()]])
def test_probabilities_constant_and_reported_loss_follow_the_weights(estimators):
    rng = np.random.default_rng(1)
    noise = rng.normal(size=(600, 2))
    on = rng.random(600) < 0.3
    weights = np.where(on, 7, 1)
    model = fast("subset", estimators=estimators).fit(noise, np.column_stack([on, on]), weights)
    share = np.average(on, weights=weights)
    assert model.predict_proba(noise).mean() == pytest.approx(share, abs=0.03)
    assert model.constant_.all()
    assert all(candidate.loss == pytest.approx(1 - share, abs=0.03) for candidate in model.candidates_)


def test_a_label_tree_learns_from_weights_nearly_as_from_copies():
    rows, labels = topics(400, 30)
    copies = np.random.default_rng(0).choice([1, 6], size=400)
    repeated = np.repeat(np.arange(400), copies)
    copied = lw.LabelTree().fit(rows[repeated], labels[repeated]).predict_proba(rows)
    weighted = lw.LabelTree().fit(rows, labels, copies).predict_proba(rows)
    plain = lw.LabelTree().fit(rows, labels).predict_proba(rows)
    assert np.abs(weighted - copied).mean() < 0.5 * np.abs(plain - copied).mean()


def test_a_model_of_shortlists_is_trained_and_judged_by_weight(monkeypatch):
    monkeypatch.setattr(shortlists, "_MOST_WEIGHTS", 10)
    words = np.tile(np.arange(550), 4)
    is_heavy = np.arange(2200) < 1100
    texts = [f"the w{word}" for word in words]
    model = fast("error").fit(texts, 2 * words + is_heavy, np.where(is_heavy, 9, 1))
    assert model.shortlist_ == 50
    assert np.mean(model.predict(texts[:550]) == 2 * words[:550] + 1) > 0.95
    assert model.candidates_[0].loss < 0.3


@pytest.mark.filterwarnings("ignore::labelwise.errors.LabelwiseWarning")
def test_descriptions_are_learned_beside_weighted_rows():
    texts = ["refund my card", "cannot log in"] * 15
    model = fast(descriptions={"parcel": "parcel is late"}).fit(texts, [{"billing"}, {"login"}] * 15, [1e6, 2e6] * 15)
    assert model.predict_top(["parcel is late"], 1).labels.tolist() == [["parcel"]]


def test_weights_that_a_few_rows_carry_get_a_warning():
    with pytest.warns(LabelwiseWarning, match="120 training rows are worth about 1 row "):
        fast().fit(X, Y, np.where(np.arange(120) == 5, 1e4, 1))
