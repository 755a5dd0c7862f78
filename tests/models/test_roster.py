import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.tree import DecisionTreeClassifier

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning, ModelFileError

EMBEDDING = "Xenova/all-MiniLM-L6-v2"


def rings(n, seed=0):
    X = np.random.default_rng(seed).normal(size=(n, 3))
    return X, np.column_stack([(X**2).sum(1) > 2.4, X[:, 0] * X[:, 1] > 0]).astype(int)


def tried(model):
    return {candidate.scorer.partition(" (")[0] for candidate in model.candidates_}


class Broken(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        raise RuntimeError("out of order")

    def predict(self, X):
        raise NotImplementedError


class OwnTree(DecisionTreeClassifier):
    pass


def test_the_default_learns_what_a_linear_model_cannot():
    fast, default = (lw.MultilabelClassifier("hamming", effort=e).fit(*rings(300)) for e in ("fast", "balanced"))
    assert tried(fast) == {"logistic"}
    assert tried(default) > {"logistic", "Laplace kernel", "forest"}
    assert -default.score(*rings(1000, 1)) < 0.1 < 0.4 < -fast.score(*rings(1000, 1))


def test_probabilities_are_calibrated(logistic_rows):
    X, _, truth = logistic_rows(n=5000, seed=1)
    P = lw.MultilabelClassifier().fit(*logistic_rows(n=800)[:2]).predict_proba(X)
    bins = (P * 5).astype(int)
    assert max(abs(P[bins == each].mean() - truth[bins == each].mean()) for each in range(5)) < 0.04


def test_f1_can_choose_the_empty_set():
    X, Y = rings(400)
    Y[X[:, 2] > 0] = 0
    assert lw.MultilabelClassifier("f1").fit(X[:300], Y[:300]).predict(X[300:][X[300:, 2] > 0.3]).mean() < 0.05


def test_a_label_that_hangs_on_a_keyword_goes_to_the_sparse_scorer():
    rng = np.random.default_rng(0)
    words = [rng.integers(400, size=rng.integers(10, 120)) for _ in range(700)]
    texts, Y = [" ".join(f"w{w}" for w in row) for row in words], np.array([np.isin([0, 1, 2], row) for row in words])
    fast, default = (lw.MultilabelClassifier(effort=e).fit(texts[:300], Y[:300]) for e in ("fast", "balanced"))
    assert -default.score(texts[300:], Y[300:]) < 0.01 < -fast.score(texts[300:], Y[300:])


def test_a_failing_scorer_is_reported_and_the_rest_go_on():
    model = lw.MultilabelClassifier(effort="fast", estimators=[Broken(), QuadraticDiscriminantAnalysis()])
    with pytest.warns(LabelwiseWarning, match="Broken failed.*out of order"):
        model.fit(*rings(200))
    assert "out of order" in model.notes_[0]
    assert -model.score(*rings(300, 1)) < 0.25


def test_work_that_would_not_fit_in_memory_is_left_out(monkeypatch):
    monkeypatch.setattr("labelwise.models.search.roster.memory_limit", lambda: 1000)
    model = lw.MultilabelClassifier().fit(*rings(100))
    assert tried(model) == {"logistic"}
    assert [" GB" in note for note in model.notes_] == [True] * 3


def test_a_users_estimator_loads_only_if_its_types_are_trusted(tmp_path):
    X, Y = rings(200)
    model = lw.MultilabelClassifier(effort="fast", estimators=[OwnTree(max_depth=5)]).fit(X, Y)
    lw.save(model, tmp_path / "m.lw")
    with pytest.raises(ModelFileError, match=r"not trusted.*OwnTree"):
        lw.load(tmp_path / "m.lw")
    loaded = lw.load(tmp_path / "m.lw", trusted=[OwnTree, "sklearn.tree._tree.Tree"])
    np.testing.assert_array_equal(loaded.predict_proba(-X), model.predict_proba(-X))


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    pytest.importorskip("onnxruntime")
    food, sport = ["bread", "soup", "pasta", "cheese", "rice", "cake"], ["tennis", "golf", "rugby", "hockey", "judo"]
    forms = ["I like {}", "{} is great", "we talked about {}", "no more {} today"]
    texts = [form.format(word) for word in food + sport for form in forms]
    tags = [{"food" if word in food else "sport"} for word in food + sport for _ in forms]
    try:
        model = lw.MultilabelClassifier(embed=EMBEDDING).fit(texts, tags, groups=np.arange(len(texts)) // 4)
    except InputError as error:
        pytest.skip(f"the embedding model cannot be fetched: {error}")
    lw.save(model, path := tmp_path_factory.mktemp("embedded") / "m.lw")
    return path


def test_embeddings_carry_over_to_unseen_words(embedded):
    assert lw.load(embedded).predict_labels(["I like pizza", "I like basketball"]) == [["food"], ["sport"]]


def test_a_model_file_downloads_nothing_unasked(embedded, tmp_path, monkeypatch):
    from labelwise.features.embedding import _from_hub

    folder = _from_hub(EMBEDDING, None, download=True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(ModelFileError, match="nothing is downloaded unasked"):
        lw.load(embedded).predict(["pizza"])
    assert lw.load(embedded, embed=folder).predict_labels(["I like pizza"]) == [["food"]]
