import io

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import labelwise as lw
from labelwise.errors import InputError
from labelwise.models.search import shortlists
from labelwise.runtime.packing import stored_bytes
from tests.scorers.test_tree import precision, topics

X, Y = topics(5000, 1100)
NEW_X, NEW_Y = topics(400, 1100, seed=1)


@pytest.fixture
def dear_baseline(monkeypatch):
    monkeypatch.setattr(shortlists, "_MOST_WEIGHTS", 10_000)


def fast(loss="precision@2", **settings):
    return lw.MultilabelClassifier(loss, effort="fast", **settings)


def saved(model):
    file = io.BytesIO()
    lw.save(model, file)
    return file.getvalue()


def test_the_default_shortlists_only_where_labels_are_many_and_dear(dear_baseline):
    model = fast("recall@40").fit(X, Y)
    assert model.shortlist_ == 80
    assert (np.count_nonzero(model.predict_proba(NEW_X), axis=1) == 80).all()
    with pytest.raises(InputError, match="shortlist of only 80"):
        model.predict_top(NEW_X, 81)
    assert fast().fit(*topics(300, 70)).shortlist_ is None


def test_probabilities_on_the_shortlist_are_calibrated(dear_baseline):
    rows, truth = topics(3000, 1100, seed=2)
    top = fast().fit(*topics(10_000, 1100)).predict_top(rows, 50)
    hits = truth[np.arange(3000)[:, None], top.indices].toarray()
    bins = np.digitize(top.probabilities, [0.02, 0.5])
    for number in range(3):
        assert hits[bins == number].mean() == pytest.approx(top.probabilities[bins == number].mean(), abs=0.07)


def test_with_rare_classes_the_loss_and_the_probabilities_out_of_fold_hold_on_new_rows(dear_baseline):
    rng = np.random.default_rng(0)
    classes = rng.integers(2500, size=4000)
    texts = [f"the w{name}x{rng.integers(2)} of w{rng.integers(50)}" for name in classes]
    model = fast("error").fit(texts[:2500], classes[:2500])
    accuracy = model.score(texts[2500:], classes[2500:])
    assert model.shortlist_ == 50
    assert accuracy > 0.3
    assert 1 - model.candidates_[0].loss == pytest.approx(accuracy, abs=0.08)
    assert model.predict_top(texts[2500:], 1).probabilities.mean() == pytest.approx(accuracy, abs=0.08)


def test_max_size_holds_and_its_cost_is_that_seen_on_new_rows(dear_baseline):
    whole = fast(max_size=1000).fit(X, Y)
    assert not whole.notes_
    limit = len(saved(whole)) - 0.7 * stored_bytes(whole.scorer_)
    pruned = fast(max_size=limit / 1e6).fit(X, Y)
    assert 0.9 * limit < len(saved(pruned)) <= limit
    (chosen,) = (candidate for candidate in pruned.candidates_ if candidate.chosen)
    (note,) = pruned.notes_
    assert f"from {whole.candidates_[0].loss:.4f} to {chosen.loss:.4f}" in note
    assert chosen.loss > whole.candidates_[0].loss
    assert -lw.load(io.BytesIO(saved(pruned))).score(NEW_X, NEW_Y) == pytest.approx(chosen.loss, abs=0.08)


def test_a_size_that_cannot_be_met_is_not_passed_over():
    with pytest.raises(InputError, match=r"max_size=0\.01 is too small"):
        fast(max_size=0.01).fit(X, Y)
    with pytest.raises(InputError, match="max_size is -1"):
        fast(max_size=-1).fit(X, Y)


def test_a_hierarchy_that_was_given_as_a_set_is_saved():
    model = fast("f1", hierarchy={("a", "b"), ("a", "c")}).fit([[0], [1]], [{"a", "b"}, {"a", "c"}])
    assert sorted(lw.load(io.BytesIO(saved(model))).hierarchy) == [("a", "b"), ("a", "c")]


def test_the_default_grows_a_tree_on_partitions(dear_baseline):
    def texts(rows):
        return [" ".join(f"word{at} and" for at in row) for row in rows.tolil().rows]

    frame = pd.DataFrame({"text": texts(X), "labels": [str([f"L{k}" for k in row]) for row in Y.tolil().rows]})
    parts = dd.from_pandas(frame, npartitions=2)
    model = fast().fit(parts[["text"]], parts["labels"])
    assert model.shortlist_ == 50
    suggested = model.predict_top(pd.DataFrame({"text": texts(NEW_X)}), 1).labels
    assert precision(np.array([[int(name[1:])] for (name,) in suggested]), NEW_Y) > 0.8
