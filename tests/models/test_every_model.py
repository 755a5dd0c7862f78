"""Every kind of model, found by discovery, goes through the same checks."""

import copy
import inspect
import io
import pickle
from functools import cache

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier

import labelwise as lw
from labelwise.assess.guarantees.model import GuaranteedModel
from labelwise.errors import InputError
from labelwise.models.contract import Model
from labelwise.outputs.prediction import gathered
from labelwise.runtime.arrays import dense
from labelwise.runtime.stored import is_state
from labelwise.store.kinds import all_kinds

pytestmark = pytest.mark.filterwarnings("ignore::labelwise.errors.LabelwiseWarning")

RNG = np.random.default_rng(0)
X, TESTING, NEW = RNG.normal(size=(120, 3)), RNG.normal(size=(400, 3)), RNG.normal(size=(30, 3))
POINTS = np.arange(40)[:, None] % 4
LEVELS = lw.theory.FiniteClass(np.array([[0.1, 0.3, 0.5, 0.7], [0.9, 0.6, 0.3, 0.1]]))


def labels_of(rows):
    return (rows[:, :2] + 0.3 * np.sin(50 * rows[:, 2:]) > 0) * 1


def classes_of(rows):
    return np.array(["a", "b", "c"])[rows.argmax(1)]


def targets_of(rows):
    return rows[:, :2] * [3, -200] + np.sin(50 * rows[:, 2:])


def guaranteed(inner, **request):
    return lambda rows, Y: lw.guarantee(inner.fit(rows, Y), TESTING, labels_of(TESTING), **request)


def covered(rows, Y):
    return lw.guarantee(lw.PerLabel(Ridge()).fit(rows, Y), TESTING, targets_of(TESTING), "joint_coverage>=0.8")


def cover():
    return lw.CoverAndSelect(lw.theory.ERM(lw.theory.Thresholds()), lw.theory.Thresholds(), n_cover=10)


# By name: what makes a fitted model from rows and outputs, then its training rows, its outputs, and new rows.
SAMPLES = {
    "classifier": (lambda: lw.MultilabelClassifier(effort="fast").fit, X, labels_of, NEW),
    "classifier of classes": (lambda: lw.MultilabelClassifier(effort="fast").fit, X, classes_of, NEW),
    "regressor": (lambda: lw.MultitargetRegressor("l1", effort="fast").fit, X, targets_of, NEW),
    "logistic": (lambda: lw.MultilabelLogistic().fit, X, labels_of, NEW),
    "label tree": (lambda: lw.LabelTree().fit, X, labels_of, NEW),
    "per label": (lambda: lw.PerLabel(LogisticRegression()).fit, X, labels_of, NEW),
    "per target": (lambda: lw.PerLabel(Ridge()).fit, X, targets_of, NEW),
    "vote": (lambda: lw.MajorityVote(lw.MultilabelLogistic(), max_voters=5).fit, X, labels_of, NEW),
    "vote of trees": (lambda: lw.MajorityVote(DecisionTreeClassifier(), max_voters=5).fit, X, classes_of, NEW),
    "online": (lambda: lw.online.OnlineClassifier().fit, X, labels_of, NEW),
    "guaranteed": (lambda: guaranteed(lw.MultilabelLogistic(), demand="recall>=0.9"), X, labels_of, NEW),
    "reviewing": (lambda: guaranteed(lw.MultilabelClassifier(effort="fast"), max_loss=0.1), X, labels_of, NEW),
    "covered": (lambda: covered, X, targets_of, NEW),
    "cover": (lambda: cover().fit, X[:, :1], lambda rows: (rows[:, 0] > 0) * 1, NEW[:, :1]),
    "restriction": (
        lambda: lw.Restriction(LogisticRegression(), n_labels=2).fit,
        X,
        lambda rows: labels_of(rows)[:, 0] * 1.0,
        NEW,
    ),
    "regression restriction": (
        lambda: lw.RegressionRestriction(Ridge(), LEVELS, n_cover=4).fit,
        POINTS,
        lambda rows: 0.1 + 0.2 * rows[:, 0],
        POINTS[:9],
    ),
}
NEEDS_TRUST = {"vote of trees": ["sklearn.tree._tree.Tree"], "cover": ["labelwise.theory.classes.boxes.Box"]}
each_model = pytest.mark.parametrize("name", SAMPLES)


def trained(name):
    make, rows, outputs_of, _ = SAMPLES[name]
    return make()(rows.copy(), outputs_of(rows))


fitted = cache(trained)


def new_rows(name):
    return SAMPLES[name][-1].copy()


def prediction(model, rows):
    return gathered(model._predictions(rows), with_scores=True)[:3]


def assert_same(found, expected):
    for part, expected_part in zip(found, expected, strict=True):
        assert (part is None) == (expected_part is None)
        if part is not None:
            np.testing.assert_allclose(dense(part) * 1.0, dense(expected_part) * 1.0, rtol=1e-4, atol=1e-6)


def test_every_kind_of_model_is_sampled():
    assert {type(fitted(name)) for name in SAMPLES} == {cls for cls in all_kinds().values() if issubclass(cls, Model)}


@each_model
def test_all_that_a_model_stores_is_declared_by_its_class(name):
    model = fitted(name)
    declared = {part for cls in type(model).__mro__ for part in (*vars(cls), *inspect.get_annotations(cls))}
    assert set(filter(is_state, vars(model))) - declared == set()


@each_model
def test_the_public_answers_are_views_of_the_one_prediction(name):
    model, rows = fitted(name), new_rows(name)
    decision, scores, needs_review = prediction(model, rows)
    decision, scores = dense(decision), dense(scores)
    assert decision.shape == scores.shape == (len(rows), len(model.label_names_))
    if model.single_classes_ is None:
        assert np.array_equal(np.reshape(model.predict(rows), decision.shape), decision)
    else:
        assert np.array_equal(model.predict(rows), model.single_classes_[decision.argmax(1)])
        assert scores.sum(1) == pytest.approx(1)
    if hasattr(model, "predict_proba"):
        assert np.array_equal(model.predict_proba(rows), scores)
    if needs_review is not None:
        assert np.array_equal(model.needs_review(rows), needs_review)


@each_model
def test_a_batch_equals_its_rows_one_by_one(name):
    model, rows = fitted(name), new_rows(name)
    singly = (each for at in range(len(rows)) for each in model._predictions(rows[at : at + 1]))
    assert_same(gathered(singly, with_scores=True)[:3], prediction(model, rows))


@each_model
def test_predicting_changes_neither_the_rows_nor_later_answers(name):
    model, rows = trained(name), new_rows(name)
    first = copy.deepcopy(prediction(model, rows))
    for part in prediction(model, rows)[:2]:
        part[:] = 0  # What a caller does to its answers must not reach the model.
    assert np.array_equal(rows, new_rows(name))
    assert_same(prediction(model, rows), first)


@each_model
def test_a_model_keeps_no_view_of_its_training_rows(name):
    make, rows, outputs_of, new = SAMPLES[name]
    given_rows, given_outputs = rows.copy(), outputs_of(rows)
    model = make()(given_rows, given_outputs)
    assert np.array_equal(given_rows, rows)
    assert np.array_equal(given_outputs, outputs_of(rows))
    given_rows[:], given_outputs[:] = given_rows[0], given_outputs[0]
    assert_same(prediction(model, new), prediction(fitted(name), new))  # The seed repeats, too.


@each_model
def test_a_pickle_and_a_model_file_answer_alike(name):
    model, rows = fitted(name), new_rows(name)
    file = io.BytesIO()
    lw.save(model, file)
    trusted = [lw.theory.ERM, lw.theory.Thresholds, lw.theory.FiniteClass, *NEEDS_TRUST.get(name, ())]
    for twin in (pickle.loads(pickle.dumps(model)), lw.load(io.BytesIO(file.getvalue()), trusted=trusted)):
        assert_same(prediction(twin, rows), prediction(model, rows))
        assert twin.promises_ == model.promises_


@each_model
def test_every_model_can_be_certified_and_diagnosed_for_what_it_predicts(name):
    model, rows = fitted(name), new_rows(name)
    assert lw.certify(model, rows, model.predict(rows)).risk == pytest.approx(0, abs=1e-9)
    assert len(lw.diagnose(model, rows, model.predict(rows))) == len(model.label_names_)


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "online"])  # A stream may gain columns.
def test_rows_of_another_width_are_refused(name):
    rows = new_rows(name)
    with pytest.raises(InputError, match="features"):
        fitted(name).predict(np.hstack([rows, rows]))


@pytest.fixture
def scorer_runs(monkeypatch):
    """A list that gains the number of rows each time that a classifier encodes some and scores them."""
    runs, predict = [], lw.MultilabelClassifier._predict
    monkeypatch.setattr(
        lw.MultilabelClassifier, "_predict", lambda self, table: runs.append(len(table)) or predict(self, table)
    )
    return runs


def test_a_command_runs_the_scorers_once_under_a_guarantee_and_review(cli, tickets, tmp_path, scorer_runs):
    path = tmp_path / "model.lw"
    lw.fit(tickets, labels="tags", effort="fast", guarantee="recall>=0.7", max_loss=0.3, out=path)
    model = lw.load(path)
    assert isinstance(model.estimator, GuaranteedModel)
    for command, options in (("predict", ["--scores"]), ("evaluate", [])):
        scorer_runs.clear()
        found = cli.json(command, path, tickets, *options)
        assert "review" in found
        answering, *for_drift = (n_rows for n_rows in scorer_runs if n_rows > 1)  # Loading tries a blank row.
        assert answering == found["rows"]
        assert len(for_drift) == (command == "predict")
