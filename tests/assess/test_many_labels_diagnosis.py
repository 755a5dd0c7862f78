import tracemalloc
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy import sparse, special, stats

import labelwise as lw
from labelwise.assess.blame import blame_for_ranking
from labelwise.assess.rank_test import signal_p_values
from labelwise.losses.names import as_loss
from labelwise.models.estimator import LabelEstimator
from labelwise.outputs.labels import from_indicators
from labelwise.runtime.arrays import dense


class Lookup(LabelEstimator):
    """It gives row number x the scores `P[x]`, and is a model of shortlists if those are CSR."""

    def __init__(self, P, loss="f1", descriptions=None):
        self.P = P
        self.loss = loss
        self.descriptions = descriptions

    def fit(self, X, y):
        self._training_data(X, y)
        self.loss_ = as_loss(self.loss)
        return self

    @property
    def _shortlists(self):
        return sparse.issparse(self.P)

    @property
    def _descriptions(self):
        return self.descriptions or {}

    def _predict(self, table):
        return self._from_probabilities(lambda: self.P[self.schema_.numbers(table)[:, 0].astype(int)])


def diagnosed(P, Y, training=None, **settings):
    training = Y if training is None else training
    n_training = training.shape[0] if hasattr(training, "shape") else len(training)
    model = Lookup(P, **settings).fit(-1.0 - np.arange(n_training)[:, None], training)
    return lw.diagnose(model, np.arange(P.shape[0], dtype=float)[:, None], Y)


def shortlists(n_rows=300, n_labels=20, seed=0):
    """Scores that are mostly absent and often tied, and labels with gaps. Some labels are on in most rows."""
    rng = np.random.default_rng(seed)
    P = rng.integers(1, 10, (n_rows, n_labels)) / 10 * (rng.random((n_rows, n_labels)) < 0.5)
    Y = (rng.random(P.shape) < P * rng.random(n_labels) + np.geomspace(0.001, 0.8, n_labels)) * 1.0
    Y[rng.random(P.shape) < 0.05] = np.nan
    return P, Y


@pytest.mark.parametrize("loss", ["f1", "costs:5,1", "macro_f1", "ndcg@2"])
def test_shortlists_are_diagnosed_as_the_same_scores_in_an_array_are(loss):
    P, Y = shortlists()
    short, full = diagnosed(sparse.csr_array(P), Y, loss=loss), diagnosed(P, Y, loss=loss)
    for found, expected in zip(short, full, strict=True):
        assert replace(found, loss_share=pytest.approx(found.loss_share)) == expected
    assert {record.verdict for record in short} >= {"learned", "too few examples"}
    assert short.confusions == full.confusions
    np.testing.assert_allclose(short.curves.coverage[-1], full.curves.coverage[-1])
    np.testing.assert_allclose(short.curves.calibration, full.curves.calibration[1:])  # That bin has only zeros.
    assert {(each.given, each.predicted) for each in short.suspects} == {(0, 0.9)}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_p_values_are_chernoffs_bound_on_the_known_rows(form, monkeypatch):
    monkeypatch.setattr("labelwise.assess.rank_test._BLOCK_CELLS", 1000)
    P, Y = shortlists()
    P[:, :8] *= -1
    P[:, 9] += 1
    tilts = np.geomspace(0.02, 2000, 30)
    expected = []
    for scores, truth in zip(P.T, Y.T, strict=True):
        known = ~np.isnan(truth)
        rare, sign = (truth[known] == 1, 1) if truth[known].mean() <= 0.5 else (truth[known] == 0, -1)
        ranks = stats.rankdata(sign * scores[known]) / known.sum()
        log_moments = special.logsumexp(tilts[:, None] * ranks, axis=1) - np.log(known.sum())
        expected.append(min((rare.sum() * log_moments - tilts * ranks[rare].sum()).min(), 0))
    found = signal_p_values(form(Y == 1), form(P), form(np.isnan(Y)))
    np.testing.assert_allclose(np.log(found), expected, atol=1e-8)


def test_a_ranking_blames_only_true_labels_that_stand_too_low():
    def blame(loss, true, ranking):
        truth = sparse.csr_array(np.isin(range(5), true)[None])
        return blame_for_ranking(as_loss(loss), truth, np.array([ranking])).tolist()

    assert blame("precision@3", [0], [0, 1, 2]) == [0] * 5  # No ranking could fill the three places.
    assert blame("recall@1", [0, 1], [0]) == [0] * 5
    assert blame("precision@3", [0, 4], [1, 0, 2]) == pytest.approx([0, 0, 0, 0, 1 / 3])
    assert blame("recall@2", [3, 4], [0, -1]) == [0, 0, 0, 0.5, 0.5]
    assert blame("ndcg@3", [0], [1, 2, 0]) == [0.5, 0, 0, 0, 0]
    assert np.flatnonzero(blame("ndcg@3", [0, 1, 4], [0, 1, 2])).tolist() == [4]


def test_bands_pool_labels_by_their_training_rows_and_count_what_is_out_of_reach():
    training = [{"a", "b", "c"}, {"a", "b"}, {"a"}]
    P = sparse.csr_array([[0.9, 0.8, 0], [0.2, 0.7, 0], [0.9, 0, 0.1]])
    truth = [{"a", "c"}, {"a", "b", "new"}, {"a", "c", "new"}]
    found = diagnosed(P, truth, training, loss="hamming").by_support
    common, rare = (tuple(asdict(band).values()) for band in found.bands)
    assert common == pytest.approx((3, 3, 1, 3 / 8, 1 / 4, 1, 2 / 3, 1))
    assert rare == pytest.approx((1, 2, 2, 3 / 8, 3 / 4, 1 / 2, 1 / 3, 2 / 3))
    assert (found.by_training_rows, found.n_lacking, found.lacking_share, found.reach) == (True, 1, 2 / 8, 5 / 8)
    assert diagnosed(dense(P), truth, training).by_support.reach is None


def test_very_many_labels_take_no_array_of_rows_by_labels_and_show_briefly():
    n_rows, n_labels = 20_000, 5000
    P = sparse.random_array((n_rows, n_labels), density=1 / n_labels, format="csr", rng=0)
    Y = from_indicators(P > 0.3)
    tracemalloc.start()
    diagnosis = diagnosed(P, Y, descriptions=dict.fromkeys(Y.names, "<b>text"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < n_rows * n_labels / 2
    assert len(diagnosis) == n_labels
    html = diagnosis._repr_html_()
    assert html.count("&lt;b&gt;text") == 20
    assert "training rows" in html
    assert len(html) + len(repr(diagnosis)) < 15_000
