"""What scikit-learn's and pandas' users expect, beyond the generic checks."""

import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import labelwise as lw
from labelwise.errors import LabelwiseWarning

X = np.random.default_rng(0).normal(size=(120, 3))
Y = (X > 0).astype(int)
CLASSIFIERS = [
    lw.MultilabelClassifier(effort="fast"),
    lw.MultilabelLogistic(),
    lw.PerLabel(LogisticRegression()),
    lw.MajorityVote(DecisionTreeClassifier(), max_voters=9, per_label=True),
    lw.online.OnlineClassifier(),
]
each_classifier = pytest.mark.parametrize("model", CLASSIFIERS, ids=lambda model: type(model).__name__)


@each_classifier
def test_cross_val_predict_gives_each_rows_probabilities(model):
    P = cross_val_predict(model, X, Y, method="predict_proba", cv=2)
    np.testing.assert_array_equal(P[:60], sklearn.clone(model).fit(X[60:], Y[60:]).predict_proba(X[:60]))


@each_classifier
def test_cross_val_predict_keeps_each_label_in_its_column_when_a_fold_lacks_one(model):
    sets = [{"m"} if row[0] > 0 else set() for row in X]
    sets[0], sets[-1] = {"a"}, {"z"}
    answers = cross_val_predict(model, X, sets, cv=KFold(2))
    assert answers.shape == (120, 3)
    assert (answers[:, 1] == Y[:, 0]).mean() > 0.85
    assert answers[:60, 0].sum() == answers[60:, 2].sum() == 0


@pytest.mark.parametrize("model", [*CLASSIFIERS, lw.MultitargetRegressor(effort="fast"), lw.PerLabel(Ridge())], ids=str)
def test_a_pipeline_scores_under_metadata_routing(model):
    pipeline = make_pipeline(StandardScaler(), sklearn.clone(model)).fit(X, Y)
    plain = pipeline.score(X, Y)
    with sklearn.config_context(enable_metadata_routing=True):
        assert pipeline.score(X, Y) == plain


@pytest.mark.parametrize("loss", ["f1", "micro_f1", "macro_f1"])
def test_a_weight_in_score_counts_as_repeats(loss):
    model, counts = lw.MultilabelClassifier(loss, effort="fast").fit(X, Y), np.arange(120) % 4
    noisy = np.roll(Y, 1, axis=0)
    repeated = model.score(X.repeat(counts, 0), noisy.repeat(counts, 0))
    assert model.score(X, noisy, sample_weight=counts / 1000) == pytest.approx(repeated)


def test_a_search_over_the_loss_is_warned_of_unless_it_has_one_measure():
    model, losses = lw.MultilabelClassifier(effort="fast"), {"loss": ["f1", "hamming"]}
    with pytest.warns(LabelwiseWarning, match="cannot be compared"):
        GridSearchCV(model, losses, cv=2).fit(X, Y)
    with warnings.catch_warnings(action="error", category=LabelwiseWarning):
        GridSearchCV(model, losses, cv=2, scoring="f1_micro", error_score="raise").fit(X, Y)
        GridSearchCV(model, {"random_state": [0, 1]}, cv=2, error_score="raise").fit(X, Y)


@pytest.mark.parametrize("wrap", [lw.PerLabel, lambda learner: lw.MajorityVote(learner, max_voters=3)])
def test_a_precomputed_kernel_gives_what_the_learners_own_kernel_gives(wrap, tmp_path):
    gapped = np.where(np.arange(360).reshape(120, 3) % 11 == 0, np.nan, Y)
    for labels in (Y, gapped):
        given = cross_val_predict(wrap(SVC(kernel="precomputed")), X @ X.T, labels, cv=KFold(2))
        np.testing.assert_array_equal(given, cross_val_predict(wrap(SVC(kernel="linear")), X, labels, cv=KFold(2)))
    lw.save(model := wrap(SVC(kernel="precomputed")).fit(X @ X.T, gapped), tmp_path / "m.lw")
    np.testing.assert_array_equal(lw.load(tmp_path / "m.lw").predict(X @ X.T), model.predict(X @ X.T))


@pytest.mark.parametrize("wrap", [lw.PerLabel, lambda learner: lw.MajorityVote(learner, max_voters=5)])
@pytest.mark.parametrize(
    ("reader", "rows"),
    [
        (DictVectorizer(), [dict(zip("pqr", row, strict=True)) for row in np.sign(X) + X / 9]),
        (CountVectorizer(analyzer=list), [[f"id{at}", *map(str, np.flatnonzero(row))] for at, row in enumerate(Y)]),
    ],
    ids=["dictionaries", "tokens"],
)
def test_a_wrapper_hands_on_rows_that_only_its_learner_reads(wrap, reader, rows):
    model = wrap(make_pipeline(reader, LogisticRegression())).fit(rows[:80], Y[:80])
    assert lw.certify(model, rows[80:], Y[80:]).risk == 0
    with pytest.warns(LabelwiseWarning, match="among the training rows"):
        assert lw.certify(model, rows[:40], Y[:40]).upper is None


@pytest.mark.parametrize(
    "learner",
    [
        DecisionTreeClassifier(min_samples_leaf=5, random_state=0),
        DecisionTreeClassifier(random_state=0),
        SVC(),
        KNeighborsClassifier(),
    ],
    ids=str,
)
def test_a_bagged_voter_is_the_learner_on_its_bag(learner):
    y = np.random.default_rng(1).integers(2, size=120)
    vote = lw.MajorityVote(learner, max_voters=3).fit(X, y)
    for voter, bag in zip(vote.estimators_, vote.subsets_, strict=True):
        np.testing.assert_array_equal(voter.predict(X), sklearn.clone(learner).fit(X[bag], y[bag]).predict(X))


@pytest.mark.parametrize("model", [*CLASSIFIERS, lw.MultitargetRegressor(effort="fast")], ids=str)
def test_frames_with_different_indexes_are_warned_of(model):
    frame, labels = pd.DataFrame(X), pd.DataFrame(Y)
    with warnings.catch_warnings(action="error", category=LabelwiseWarning):
        model = sklearn.clone(model).fit(frame[59::-1], labels[59::-1])
    for call in (model.score, lambda *rows: lw.certify(model, *rows), model.fit):
        with pytest.warns(LabelwiseWarning, match="different indexes"):
            call(frame[60:], labels[:59:-1])
