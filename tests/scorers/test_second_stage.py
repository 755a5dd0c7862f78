import pickle
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score

import labelwise as lw
from labelwise.errors import LabelwiseError
from labelwise.features.encoder import Features
from labelwise.features.tokeniser import LATEST_TOKENISER
from labelwise.models.search import shortlists
from labelwise.outputs.labels import from_indicators
from labelwise.outputs.scores import Scores, Shortlist
from labelwise.scorers.second_stage import fitting, names
from labelwise.scorers.second_stage.facts import LabelFacts, Mentions, NameHabits
from labelwise.scorers.second_stage.names import Names, Words
from labelwise.scorers.second_stage.products import cell_products, largest_entries, largest_products
from labelwise.scorers.second_stage.scorer import TwoStages
from labelwise.scorers.solver.dual import SparseRows
from labelwise.scorers.training import Training
from labelwise.scorers.tree import method
from labelwise.scorers.tree.growing import TreeRows

WORDS = ["".join(letters) for letters in np.random.default_rng(0).choice(list("abcdefghijklmnop"), (400, 7))]
DESCRIPTIONS = {f"L{k}": word for k, word in enumerate(WORDS)}


def random_matrix(shape, seed):
    rng = np.random.default_rng(seed)
    return sparse.csr_array(rng.normal(size=shape) * (rng.random(shape) < 0.3), dtype=np.float32)


def largest(dense, count):
    return np.where((dense > 0) & (dense >= np.sort(dense)[:, [-count]]), dense, 0)


def test_the_kept_cells_of_products_are_those_of_the_dense_product():
    rows = random_matrix((40, 12), 0)
    vectors = random_matrix((30, 12), 1)
    product = (rows @ vectors.T).toarray()
    chosen = np.random.default_rng(2).integers(30, size=(40, 5))
    np.testing.assert_allclose(cell_products(rows, vectors, chosen), np.take_along_axis(product, chosen, 1), atol=1e-5)
    np.testing.assert_allclose(largest_products(rows, vectors.T.tocsr(), 4).toarray(), largest(product, 4), atol=1e-5)
    np.testing.assert_array_equal(largest_entries(rows, 2).toarray(), largest(rows.toarray(), 2))


def test_cosines_to_names_are_scikit_learns():
    given = ["river boat", "boat", "sea", "red river"]
    texts = ["a boat, a Boat on the river", "the red sea", "", "nothing"]
    index = Names.fit(pl.Series(given), pl.Series(texts)).stems
    peer = TfidfVectorizer(vocabulary=["river", "boat", "sea", "red"], sublinear_tf=True).fit(given + texts)
    found = index.cosines(index.terms_of(Words.of(pl.Series(texts), LATEST_TOKENISER)), np.tile(np.arange(4), (4, 1)))
    np.testing.assert_allclose(found, (peer.transform(texts) @ peer.transform(given).T).toarray(), atol=1e-6)


def test_a_name_is_found_inside_a_compound_and_a_common_term_leads_to_few_names(monkeypatch):
    monkeypatch.setattr(names, "_MOST_POSTINGS", 3)
    given = pl.Series([None, "Schiff", "history", *(f"history of {word}" for word in WORDS[:20])])
    index = Names.fit(given, given).grams
    terms = index.terms_of(Words.of(pl.Series(["Dampfschifffahrt", "history", None]), LATEST_TOKENISER))
    nearest = index.nearest(terms.tf_idf, 20)
    assert nearest.indices[nearest.indptr[:2]].tolist() == [1, 2]
    assert np.diff(nearest.indptr).tolist() == [1, 3, 0]


def test_a_names_habits_count_the_chosen_rows_in_which_its_label_is_known():
    texts = pl.Series(["red sea", "red sea", "the sea", "red sea", "red sea", "sky"])
    labels = from_indicators(np.array([[1, 0], [0, 0], [0, 0], [np.nan, 0], [1, 1], [1, 1]]))
    mentions = Mentions.of(Names.fit(pl.Series(["red sea", "sky"]), texts), texts, labels)
    habits = NameHabits.of(mentions, labels, np.array([1, 1, 1, 1, 0, 1]))
    assert habits.n_mentions.tolist() == [2, 1]
    assert habits.precision == pytest.approx([1.2 / 3, 1.2 / 2])
    assert habits.recall == pytest.approx([1.3 / 3, 1.3 / 2])


def test_facts_are_the_labels_mean_directions_and_how_often_they_meet():
    X = random_matrix((50, 12), 0)
    Y = np.random.default_rng(1).random((50, 6)) < 0.3
    facts = LabelFacts.of(SparseRows.of(X), sparse.csr_array(Y.T))
    sums = Y.T @ X.toarray()
    np.testing.assert_allclose(facts.centroids.toarray(), sums / np.linalg.norm(sums, axis=1)[:, None], atol=1e-5)
    meetings = Y.T.astype(int) @ Y * (1 - np.eye(6))
    np.testing.assert_allclose(facts.companions.toarray(), meetings / (Y.sum(0)[:, None] + 2), atol=1e-6)


def tried_on_noise(truth):
    """Features, texts and shortlists that say nothing of the labels. Every row's shortlist has all of them."""
    rng = np.random.default_rng(5)
    n_rows, n_labels = truth.shape
    texts = pl.Series([" ".join(row) for row in rng.choice(WORDS[:n_labels], (n_rows, 4))])
    features = Features(abs(random_matrix((n_rows, 40), 3)), 0, texts=texts)
    training = Training(
        features=features,
        outputs=from_indicators(truth),
        groups=None,
        work=1,
        seed=0,
        n_jobs=None,
        folds=np.arange(n_rows) % 2,
        judged=rng.permutation(n_rows),
        n_compared=n_rows,
    )
    every_label = Shortlist(np.tile(np.arange(n_labels), (n_rows, 1)), n_labels)
    first = Scores(rng.uniform(0.1, 0.9, truth.shape).astype(np.float32), shortlist=every_label)
    tried = fitting.tried_second_stage(training, TreeRows.of(features.matrix, training.labels), first)
    return tried and tried.scores.spread(tried.scores.values).toarray()[np.argsort(training.judged)]


def test_held_out_scores_know_nothing_of_labels_that_are_noise():
    truth = np.random.default_rng(0).random((200, 40)) < 0.08
    assert roc_auc_score(truth.ravel(), tried_on_noise(truth).ravel()) < 0.54


@pytest.mark.parametrize("few_candidates", [0, 10**6])
def test_the_mean_score_is_the_rate_among_known_labels_however_they_are_sampled(monkeypatch, few_candidates):
    monkeypatch.setattr(fitting, "_FEW_CANDIDATES", few_candidates)
    monkeypatch.setitem(fitting._SETTINGS, "learning_rate", 0.01)
    rng = np.random.default_rng(0)
    truth = np.where(rng.random((200, 40)) < 0.6, np.nan, rng.random((200, 40)) < 0.3)
    assert tried_on_noise(truth).mean() == pytest.approx(0.3, abs=0.05)


def test_there_is_no_second_stage_with_too_few_true_labels_to_learn_from():
    assert tried_on_noise(np.eye(30, 40)) is None


def catalogue(n_rows, labels, seed):
    """A row has two labels, and their names with other endings, run together so that only their letters match."""
    pairs = np.random.default_rng(seed).choice(labels, (n_rows, 2))
    return [f"on the{WORDS[a]}{WORDS[b]}s" for a, b in pairs], [{f"L{a}", f"L{b}"} for a, b in pairs]


def fitted(**arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shortlists, "_MOST_BYTES_FOR_EVERY_LABEL", 0)
        patch.setattr(method, "MANY_LABELS", 0)
        patch.setattr(method, "_AFFORDABLE_PAIRS", 0)
        texts, tags = catalogue(300, np.arange(300), seed=0)
        return lw.MultilabelClassifier("precision@2", **arguments).fit(pl.DataFrame({"text": texts}), tags)


NEW_TEXTS, NEW_TAGS = catalogue(100, np.arange(300, 400), seed=1)


@pytest.fixture(scope="module")
def model():
    return fitted(descriptions=DESCRIPTIONS)


def test_labels_with_a_name_and_no_training_row_are_suggested(model):
    assert [(each.scorer.split(" (")[0], each.chosen) for each in model.candidates_] == [
        ("reranked label tree", True),
        ("label tree", False),
    ]
    assert model.score(NEW_TEXTS, NEW_TAGS) > -0.1


def test_shortlists_keep_their_width_and_have_distinct_labels_even_for_an_empty_text(model):
    with pytest.warns(lw.errors.LabelwiseWarning, match="empty"):
        top = model.predict_top([*NEW_TEXTS, ""], model.shortlist_)
    assert {len(set(row)) for row in top.indices} == {model.shortlist_}
    assert top.indices.min() >= 0


def test_it_runs_without_names_and_not_at_the_effort_fast():
    assert fitted().candidates_[0].scorer.startswith("reranked")
    assert not any("reranked" in each.scorer for each in fitted(effort="fast", descriptions=DESCRIPTIONS).candidates_)


def test_threads_pickles_and_batches_change_nothing(model):
    expected = model.predict_proba(NEW_TEXTS)
    np.testing.assert_array_equal(fitted(descriptions=DESCRIPTIONS, n_jobs=2).predict_proba(NEW_TEXTS), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(NEW_TEXTS), expected)
    np.testing.assert_allclose(model.predict_proba(NEW_TEXTS[3:4]), expected[3:4], rtol=1e-5)


def test_a_model_file_predicts_the_same_without_lightgbm(model, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    lw.save(model, tmp_path / "model.lw")
    loaded = lw.load(tmp_path / "model.lw")
    np.testing.assert_array_equal(loaded.predict_proba(NEW_TEXTS), model.predict_proba(NEW_TEXTS))


def test_parts_that_do_not_fit_together_are_refused(model):
    assert isinstance(model.scorer_, TwoStages)
    reader = model.scorer_.second.reader
    with pytest.raises(LabelwiseError, match="habits"):
        replace(reader, habits=None)
    with pytest.raises(LabelwiseError, match="centroid"):
        replace(reader.facts, centroids=reader.facts.centroids[:5])
    with pytest.raises(LabelwiseError, match="as wide"):
        cell_products(random_matrix((1, 3), 0), reader.facts.centroids, np.zeros((1, 1), int))
