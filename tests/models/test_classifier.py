import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import labelwise as lw
from labelwise.decisions.expected import LeastExpectedLoss
from labelwise.losses.names import as_loss
from labelwise.outputs.scores import Scores


def fast(loss="f1"):
    return lw.MultilabelClassifier(loss, effort="fast")


def one_miss_ruins_it(truth, chosen):
    return np.where((truth > chosen).any(1), 1, (chosen > truth).mean(1))


@pytest.mark.parametrize("loss", ["hamming", "subset", "f1", "jaccard", lw.losses.Costs(5, 1), one_miss_ruins_it])
def test_the_loss_is_near_that_of_the_true_probabilities(loss, logistic_rows):
    model = fast(loss).fit(*logistic_rows(n=1500)[:2])
    X, Y, P = logistic_rows(n=2000, seed=1)
    best = as_loss(loss).risk(Y == 1, LeastExpectedLoss(as_loss(loss), 4).decide(Scores(P)))
    assert -model.score(X, Y) < 1.05 * best
    assert np.abs(model.predict_proba(X) - P).mean() < 0.03


@pytest.mark.parametrize(("signal", "holds"), [(0, lambda C: C < 1), (50, lambda C: C > 10)])
def test_the_path_of_c_extends_itself_at_either_end(signal, holds):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 20))
    model = fast().fit(X, signal * X[:, :3] + rng.normal(size=(300, 3)) > 0)
    (chosen,) = (candidate for candidate in model.candidates_ if candidate.chosen)
    assert holds(float(chosen.scorer.partition("C=")[2].rstrip(")")))


def test_unknown_labels_are_left_out_and_not_read_as_absent(logistic_rows):
    X, Y, P = logistic_rows(n=2000)
    hidden = np.where(np.random.default_rng(5).random(Y.shape) < 0.5, np.nan, Y)
    assert np.abs(fast().fit(X, hidden).predict_proba(X) - P).mean() < 0.04


def test_dense_and_sparse_forms_of_a_matrix_give_one_model():
    rng = np.random.default_rng(0)
    X = rng.poisson(0.1, (200, 100)).astype(float)
    one, other = (fast().fit(form, X[:, :3] > 0).predict_proba(form) for form in (X, sparse.csr_matrix(X)))
    np.testing.assert_allclose(one, other, atol=1e-6)


def test_every_kind_of_column_is_learned_from_beside_a_huge_number():
    rng, n = np.random.default_rng(0), 400
    Y = rng.random((n, 5)) < 0.4
    frame = pd.DataFrame(
        {
            "text": [f"the {'red' if on else 'blue'} item number {rng.integers(30)} came by post" for on in Y[:, 0]],
            "category": np.where(Y[:, 1], "north", "south"),
            "list": [["ann", "bo"] if on else ["bo"] for on in Y[:, 2]],
            "date": pd.to_datetime(np.where(Y[:, 3], "2020-01-01", "2024-06-01")),
            "gappy": np.where(Y[:, 4], np.nan, rng.normal(size=n)),
            "huge": rng.normal(size=n) * 1e12,
        }
    )
    assert (fast("hamming").fit(frame[:300], Y[:300]).predict(frame[300:]) == Y[300:]).all()


def test_an_empty_text_and_unseen_words_get_a_prediction():
    model = fast().fit(["good film", "bad film", "good plot", "bad plot"] * 8, [{"up"}, {"down"}] * 16)
    assert model.predict_labels(["so good"]) == [["up"]]
    assert model.predict(["", "zzz", None]).shape == (3, 2)


def test_one_class_per_row_follows_scikit_learn(logistic_rows):
    X, _, P = logistic_rows()
    y = np.array(["w", "x", "y", "z"])[P.argmax(1)]
    model = fast().fit(X, y)
    assert model.classes_.tolist() == ["w", "x", "y", "z"]
    assert model.score(X, y) == (model.predict(X) == y).mean() > 0.9
    assert model.predict_proba(X).sum(1) == pytest.approx(1)


def test_groups_keep_twins_from_flattering_the_out_of_fold_loss():
    rng = np.random.default_rng(0)
    X, Y, groups = rng.normal(size=(40, 60)).repeat(5, 0), (rng.random((40, 3)) < 0.5).repeat(5, 0), np.arange(200) // 5
    plain, grouped = (fast("hamming").fit(X, Y, groups=given).candidates_[0].loss for given in (None, groups))
    assert plain < 0.05
    assert grouped > 0.3
