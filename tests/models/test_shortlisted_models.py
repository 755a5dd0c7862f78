"""What takes a model either works with one that scores shortlists, or refuses it."""

import dask
import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

import labelwise as lw
from labelwise.errors import InputError, ModelFileError
from labelwise.models.voting.ballots import Ballots
from labelwise.online import OnlineClassifier
from labelwise.runtime.arrays import dense


@pytest.fixture(scope="module")
def rows(logistic_rows):
    return logistic_rows(n=120, k=70)[:2]


@pytest.fixture(scope="module")
def tree(rows):
    return lw.LabelTree().fit(*rows)


def test_dask_data_is_ranked_lazily_and_once(tree, rows, monkeypatch):
    X, _ = rows
    expected, names = tree.predict_top(X, 3), tree.predict_labels(X)
    sizes, predict = [], lw.LabelTree._predict
    monkeypatch.setattr(lw.LabelTree, "_predict", lambda self, table: sizes.append(len(table)) or predict(self, table))
    parts = da.from_array(X, chunks=((70, 0, 50), -1))
    top = tree.predict_top(parts, 3)
    assert sizes == []
    found = dask.compute(top.labels, top.indices, top.probabilities, scheduler="synchronous")
    assert sorted(sizes) == [50, 70]
    for array, wanted in zip(found, (expected.labels, expected.indices, expected.probabilities), strict=True):
        np.testing.assert_array_equal(array, wanted, strict=True)
    assert tree.predict_labels(parts).compute(scheduler="synchronous").tolist() == names


def test_wrappers_and_online_models_rank_by_their_probabilities(logistic_rows):
    X, Y, _ = logistic_rows(n=60)
    for model in (lw.PerLabel(LogisticRegression()), OnlineClassifier()):
        P = model.fit(X, Y).predict_proba(X)
        np.testing.assert_array_equal(model.predict_top(X, 2).indices, np.argsort(-P, kind="stable")[:, :2])
    assert not hasattr(lw.PerLabel(Ridge()), "predict_top")


def test_sparse_votes_are_counted_as_arrays_are():
    votes = np.random.default_rng(0).random((4, 200, 9)) < 0.1
    short = Ballots.of_sparse_vectors([sparse.csr_array(vote) for vote in votes])
    full = Ballots.of_vectors(votes, 9)
    np.testing.assert_array_equal(dense(short.options), full.options)
    np.testing.assert_array_equal(dense(short.winners()), full.winners())
    np.testing.assert_array_equal(dense(short.by_label), votes.sum(0))


@pytest.mark.parametrize("per_label", [False, True])
def test_trees_vote_on_their_shortlists(rows, per_label, tmp_path):
    X, Y = rows
    lw.save(lw.MajorityVote(lw.LabelTree(), max_voters=4, per_label=per_label).fit(X, Y), tmp_path / "vote.lw")
    vote = lw.load(tmp_path / "vote.lw")
    votes = np.array([voter.predict(X) for voter in vote.estimators_])
    full = Ballots.of_vectors(votes > 0, 70)
    expected = votes.sum(0) > 2 if per_label else full.winners()
    np.testing.assert_array_equal(vote.predict(X), expected)
    np.testing.assert_array_equal(vote._decisions(X).toarray(), expected)
    undecided = (votes.sum(0) == 2).any(1) if per_label else full.undecided("plurality")
    assert [answer is None for answer in vote.predict_or_abstain(X)] == undecided.tolist()
    mean = np.mean([voter.predict_proba(X) for voter in vote.estimators_], axis=0)
    np.testing.assert_allclose(vote.predict_proba(X), (votes.sum(0) + mean) / 5)


def test_trees_vote_on_classes(rows):
    X, _ = rows
    vote = lw.MajorityVote(lw.LabelTree(), max_voters=4).fit(X, 10 + X.argmax(1))
    votes = np.array([voter.predict(X) for voter in vote.estimators_])
    expected = [np.bincount(row).argmax() for row in votes.T]
    assert vote.predict(X).tolist() == expected
    assert vote.predict_labels(X) == [[str(each)] for each in expected]


@pytest.mark.parametrize("as_answer", [str, lambda name: {name}])
def test_a_vote_has_the_labels_that_only_a_description_names(rows, as_answer):
    X, _ = rows
    voter = lw.MultilabelClassifier(effort="fast", descriptions={"a": "named only"})
    vote = lw.MajorityVote(voter, "three").fit(X, [as_answer("c" if value > 0 else "b") for value in X[:, 0]])
    assert vote.label_names_ == ["b", "c", "a"]
    assert vote.label_counts_.tolist() == [(X[:, 0] <= 0).sum(), (X[:, 0] > 0).sum(), 0]
    assert vote.predict_labels(3 * np.eye(6)[:1]) == [["c"]]


def test_a_restriction_reads_one_label_of_a_tree(rows):
    X, _ = rows
    model = lw.Restriction(lw.LabelTree(), n_labels=3, label=1).fit(X, X[:, 0] > 0)
    assert model.score(X, X[:, 0] > 0) > 0.9


def test_a_stream_refuses_to_start_from_shortlists(tree, rows):
    with pytest.raises(InputError, match="start is a model that scores only a shortlist of its 70 labels"):
        OnlineClassifier(start=tree).fit(*rows)


def test_a_model_file_must_count_each_label(tree, tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "label_counts_", tree.label_counts_[1:])
    lw.save(tree, tmp_path / "tree.lw")
    with pytest.raises(ModelFileError, match="a count for each label"):
        lw.load(tmp_path / "tree.lw")
