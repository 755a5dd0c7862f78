"""Losses of rankings, against their definitions."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import ndcg_score

import labelwise as lw
from labelwise.errors import InputError
from labelwise.losses.names import as_loss
from labelwise.outputs.matrices import top_entries

RNG = np.random.default_rng(0)
TRUTH = RNG.random((60, 7)) < 0.3
SCORES = RNG.integers(4, size=TRUTH.shape) / 4  # With ties, and with zeros.


def by_definition(measure, k, ranking, true_labels):
    places = [place for place, label in enumerate(ranking[:k]) if label in true_labels]
    if measure == "precision":
        return 1 - len(places) / k
    if not true_labels:
        return 0
    if measure == "recall":
        return 1 - len(places) / len(true_labels)
    ideal = sum(1 / np.log2(place + 2) for place in range(min(k, len(true_labels))))
    return 1 - sum(1 / np.log2(place + 2) for place in places) / ideal


@pytest.mark.parametrize("k", [1, 3, 20])
@pytest.mark.parametrize("measure", ["precision", "recall", "ndcg"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_array_ranks_every_label_and_a_shortlist_only_those_that_it_has(form, measure, k):
    expected = []
    for truth, scores in zip(TRUTH, SCORES, strict=True):
        ranking = [label for label in np.argsort(-scores, kind="stable") if scores[label] or form is np.asarray]
        expected.append(by_definition(measure, k, ranking, set(np.flatnonzero(truth))))
    assert as_loss(f"{measure}@{k}")(form(TRUTH), form(SCORES)) == pytest.approx(expected)


def test_ndcg_is_that_of_scikit_learn_on_rows_with_a_label():
    truth = TRUTH[TRUTH.any(1)]
    scores = np.random.default_rng(1).normal(size=truth.shape)
    assert 1 - as_loss("ndcg@3")(truth, scores).mean() == pytest.approx(ndcg_score(truth, scores, k=3))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_scores_that_differ_only_in_double_precision_are_ranked_rightly(form):
    scores = np.array([[1e-80, 1e-60, 1e-70], [1 - 1e-10, 1 - 1e-11, 1 - 1e-12]])
    assert top_entries(form(scores), 2).indices.tolist() == [[1, 2], [2, 1]]


def test_scores_must_be_finite():
    with pytest.raises(InputError, match="finite score"):
        as_loss("ndcg@3")([[1, 0]], [[np.nan, 1]])


@pytest.mark.parametrize(
    "use",
    [
        lambda loss: lw.online.OnlineClassifier(loss=loss).partial_fit([[1.0]], [{"a"}]),
        lambda loss: lw.online.BanditClassifier(n_labels=2, loss=loss).choose("text"),
        lambda loss: lw.theory.loss_constants(loss, 2),
    ],
)
def test_a_learner_that_only_chooses_refuses_a_loss_of_rankings(use):
    with pytest.raises(InputError, match="precision@1 judges a ranking"):
        use("precision@1")
