"""The checks that every estimator must pass. Estimators are found by discovery."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import labelwise as lw
from labelwise.errors import InputError

CLASSES = [
    found for name in lw.__all__ if isinstance(found := getattr(lw, name), type) and issubclass(found, BaseEstimator)
]


OVER_A_CLASS = (lw.CoverAndSelect, lw.RegressionRestriction, lw.Restriction)
"""Their labels are bound to a class or to one coordinate, so arbitrary data do not suit them."""
LEARNERS = {lw.PerLabel: [LogisticRegression()], lw.MajorityVote: [LogisticRegression()]}
CLASSES = [cls for cls in CLASSES if cls not in OVER_A_CLASS]
IN_FOLDS = "Its search deals a row's repeats into different folds, and a weighted row into one."
UNLIKE_REPEATS = {
    lw.LabelTree: "A weight and a repeat agree only at the optimum.",
    lw.MultilabelClassifier: IN_FOLDS,
    lw.MultitargetRegressor: IN_FOLDS,
    lw.MajorityVote: "Its bags are drawn by row number, so even the check's shuffle of the rows changes the vote.",
}


def expected_failures(model):
    reason = UNLIKE_REPEATS.get(type(model))
    checks = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
    return {} if reason is None else dict.fromkeys(checks, reason)


def instance(cls, **settings):
    model, settings = cls(*map(clone, LEARNERS.get(cls, []))), settings | {"max_voters": 5}
    return model.set_params(**{name: value for name, value in settings.items() if name in model.get_params()})


@parametrize_with_checks(
    [
        *(instance(cls, effort="fast", tol=1e-16) for cls in CLASSES),
        lw.PerLabel(Ridge()),
        lw.Restriction(LogisticRegression(), n_labels=2),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_accepts_the_estimator(estimator, check):
    check(estimator)


@pytest.fixture(params=CLASSES, scope="module")
def fitted(request, logistic_rows):
    X, Y, P = logistic_rows(n=120)
    model = instance(request.param)
    Y = Y if is_classifier(model) else P
    return model.fit(X, Y), X, Y


def test_fitting_and_predicting_change_no_input_and_predicting_changes_no_model(fitted):
    model, X, Y = fitted
    X, Y = X.copy(), Y.copy()
    X.flags.writeable = Y.flags.writeable = False
    model = clone(model).fit(X, Y)
    first = model.predict(X)
    model.predict(-X)
    np.testing.assert_array_equal(model.predict(X), first)


def test_a_batch_equals_its_rows_one_by_one(fitted):
    model, X, _ = fitted
    np.testing.assert_allclose(
        np.vstack([model.predict(X[[row]]) for row in range(15)]), model.predict(X[:15]), atol=1e-5
    )


def test_a_seed_repeats_whatever_the_threads(fitted):
    model, X, Y = fitted
    wide = np.tile(Y, 10)
    one, two = (clone(model).set_params(n_jobs=n).fit(X, wide) for n in (1, 2))
    method = "predict_proba" if is_classifier(model) else "predict"
    np.testing.assert_array_equal(getattr(one, method)(X), getattr(two, method)(X))


def test_pickle_and_model_file_predict_as_before(fitted, tmp_path):
    model, X, _ = fitted
    lw.save(model, tmp_path / "model.lw")
    for copy in (pickle.loads(pickle.dumps(model)), lw.load(tmp_path / "model.lw")):
        np.testing.assert_array_equal(copy.predict(-X), model.predict(-X))


def test_named_columns_are_matched_by_name(fitted):
    model, X, Y = fitted
    frame = pd.DataFrame(X, columns=list("abcdef"))
    model = clone(model).fit(frame, Y)
    np.testing.assert_array_equal(model.predict(frame.iloc[:, ::-1].assign(extra="x")), model.predict(frame))
    with pytest.raises(InputError, match='no column "c"'):
        model.predict(frame.drop(columns="c"))


def test_it_works_in_a_pipeline_inside_a_search(fitted):
    model, X, Y = fitted
    pipeline = make_pipeline(StandardScaler(), instance(type(model), effort="fast"))
    scoring = "f1_micro" if is_classifier(model) else "r2"
    search = GridSearchCV(
        pipeline, {"standardscaler__with_mean": [True, False]}, cv=2, scoring=scoring, error_score="raise"
    )
    assert search.fit(X, Y).best_score_ > 0.5


def test_bad_rows_are_refused(fitted):
    model, X, Y = fitted
    infinite = X.copy()
    infinite[3, 2] = np.inf
    for rows, outputs, message in [
        (X[:-1], Y, "X has 119 rows, but Y has 120"),
        *[(X[:1], Y[:1], "single row")] * (type(model) not in LEARNERS),  # A wrapper leaves that to its learner.
        (X[:0], Y[:0], "0 sample"),
        (infinite, Y, "row 3: column 2 is infinite"),
        (sparse.csr_array(infinite), Y, "row 3: column 2 is infinite"),
    ]:
        with pytest.raises(InputError, match=message):
            clone(model).fit(rows, outputs)


@pytest.mark.parametrize("cls", [cls for cls in CLASSES if is_classifier(instance(cls))])
def test_odd_label_matrices_just_work(cls, logistic_rows):
    X, Y, _ = logistic_rows(n=120)
    one = instance(cls).fit(X, Y[:, :1])
    assert one.predict(X).shape == one.predict_proba(X).shape == (120, 1)

    constant = instance(cls).fit(X, np.column_stack([Y, np.zeros(120), np.ones(120)]))
    assert constant.predict(X)[:, -2:].tolist() == [[0, 1]] * 120
    assert [classes.tolist() for classes in constant.classes_] == [[0, 1]] * 6

    wide = np.tile(Y, 35)
    narrow, usual = (instance(cls, effort="fast").fit(X, wide.astype(kind)) for kind in (np.int8, np.int64))
    np.testing.assert_array_equal(narrow.predict_proba(X), usual.predict_proba(X))
