import tracemalloc
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import labelwise as lw
from labelwise.errors import InputError
from labelwise.models.voting.splits import Split
from labelwise.theory import ERM, CantorClass, FiniteClass, HardClass
from labelwise.theory.experiments import voters


def lists(kind, n, **options):
    split = Split.of(kind, n, 0, **options)
    return [split.rows(voter).tolist() for voter in range(len(split))]


def one_row_each(n, rng):
    return [[row] for row in range(n)]


def test_the_splits_are_the_papers():
    assert [(len(own), {len(rows) for rows in own}) for own in [lists("hanneke", 64)]] == [(27, {43})]
    pairs = product(combinations((1, 2, 3), 2), combinations((4, 5, 6), 2))
    assert sorted(lists("hanneke", 7)) == [[0, *low, *high] for low, high in pairs]
    assert lists("three", 11) == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
    bags = lists("bagging", 1000)
    assert (len(bags), len(lists("bagging", 1000, rho=0.02)[0])) == (191, 20)
    assert np.mean([len(set(bag)) for bag in bags]) == pytest.approx(632, abs=3)
    assert all(rows in lists("hanneke", 64) for rows in lists("hanneke", 64, most=5))


@pytest.mark.parametrize("split", ["bagging", "hanneke", "three"])
def test_the_data_never_changes_the_lists(split, logistic_rows):
    fits = [
        lw.MajorityVote(DummyClassifier(), split).fit(X, Y[:, 0])
        for X, Y, _ in (logistic_rows(20, seed=s) for s in (0, 1))
    ]
    np.testing.assert_array_equal(*(fit.subsets_ for fit in fits))


@pytest.mark.parametrize(("vote", "answer"), [("plurality", 0), ("half", None)])
def test_votes_on_0_0_1_2(vote, answer):
    model = lw.MajorityVote(LogisticRegression(), one_row_each, vote=vote).fit(np.zeros((4, 1)), [0, 0, 1, 2])
    assert (model.predict([[0]]), model.predict_or_abstain([[0]]), model.predict_list([[0]])) == (
        [0],
        [answer],
        [[0, 1, 2]],
    )
    assert model.predict_proba([[0]]).tolist() == [[0.5, 0.25, 0.25]]


def test_label_vectors_are_voted_whole_or_per_label():
    Y = [[1, 1]] * 3 + [[0, 1]] * 2 + [[0, 0]] * 2
    whole, by_label = (
        lw.MajorityVote(DecisionTreeClassifier(), one_row_each, per_label=p).fit(np.zeros((7, 1)), Y)
        for p in (False, True)
    )
    assert (whole.predict([[0]]).tolist(), by_label.predict([[0]]).tolist()) == ([[1, 1]], [[0, 1]])
    assert whole.predict_list([[0]]) == [[[1, 1], [0, 0], [0, 1]]]


def test_the_vote_is_that_of_its_voters_and_survives_a_file(tmp_path):
    X, y = load_digits(return_X_y=True)
    names = np.array(list("abcdefghij"), object)[y]
    model = lw.MajorityVote(DecisionTreeClassifier(), max_voters=10).fit(X[:600], names[:600])
    counts = [Counter(row) for row in zip(*(voter.predict(X[600:]) for voter in model.estimators_), strict=True)]
    assert model.predict(X[600:]).tolist() == [max(sorted(own), key=own.get) for own in counts]
    assert model.abstains(X[600:]).tolist() == [list(own.values()).count(max(own.values())) > 1 for own in counts]
    lw.save(model, tmp_path / "vote.lw")
    loaded = lw.load(tmp_path / "vote.lw", trusted=["sklearn.tree._tree.Tree"])
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_memory_does_not_grow_with_voters_times_rows(monkeypatch):
    monkeypatch.setattr("labelwise.runtime.arrays.row_chunks.__defaults__", (20_000,))
    model, X = (
        lw.MajorityVote(ERM(FiniteClass([[0], [1]])), max_voters=50).fit([0] * 9, [0, 1, 1] * 3),
        np.zeros(40_000),
    )
    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * 40_000


@pytest.mark.parametrize("split", ["hanneke", "three"])
def test_the_half_vote_errs_just_where_the_vote_on_the_graph_class_fails(split):
    rng = np.random.default_rng(0)
    for _ in range(10):
        H, X, points = FiniteClass(rng.integers(3, size=(40, 8))), rng.integers(8, size=6), np.arange(8)
        truth = H.codes[rng.integers(40)]
        vote = lw.MajorityVote(ERM(H), split, vote="half").fit(X, truth[X])
        binary = lw.MajorityVote(ERM(H.graph_class()), split).fit(3 * X + truth[X], np.ones(6, int))
        shares = np.mean([voter.predict(3 * points + truth) for voter in binary.estimators_], axis=0)
        assert (np.array(vote.predict_or_abstain(points)) != truth).tolist() == (shares <= 0.5).tolist()


@pytest.mark.parametrize("split", ["three", "hanneke", "bagging"])
def test_the_experiments_count_what_the_estimator_does_on_the_cantor_class(split):
    for sample in np.random.default_rng(0).integers(12, size=(3, 16)):
        model, points = lw.MajorityVote(ERM(CantorClass(12, 3)), split).fit(sample, ["*"] * 16), np.arange(12)
        plurality = np.mean([answer != "*" for answer in model.predict_or_abstain(points)])
        half = np.mean([answer != "*" for answer in model.set_params(vote="half").predict_or_abstain(points)])
        listed = np.mean(["*" not in own for own in model.predict_list(points)])
        assert voters.cantor_errors(sample[None], voters.membership(split, 16, 0), 12, 3)[0] == pytest.approx(
            [plurality, half, listed]
        )
        assert plurality >= listed >= len(set(range(3)) - set(sample)) / 12


def test_the_experiments_count_what_the_estimator_does_on_the_hard_class():
    samples, vote = np.random.default_rng(0).integers(3, size=(150, 3)), lw.MajorityVote(ERM(HardClass(3)), "three")
    answers = [
        vote.set_params(random_state=3 * at).fit(own, ["*"] * 3).predict_or_abstain(range(3))
        for at, own in enumerate(samples)
    ]
    counted = voters.hard_errors(samples.repeat(30, 0), voters.membership("three", 3, 0), 3, 0)
    assert np.mean(np.array(answers) != "*") == pytest.approx(counted.mean(), abs=0.07)


def test_a_splitter_that_gives_no_row_numbers_is_refused():
    with pytest.raises(InputError, match="row numbers from 0 to 3"):
        lw.MajorityVote(DummyClassifier(), lambda n, rng: [[n]]).fit(np.zeros((4, 1)), [0, 1, 0, 1])


@pytest.mark.parametrize("vote", [[], ["--vote"], ["--vote", "three"]])
def test_the_command_line_predicts_exactly_one_class(vote, cli, write, tmp_path):
    sizes = np.sort(np.random.default_rng(0).uniform(size=200))
    data = write(
        "rows.csv", "size,kind\n" + "".join(f'{x},"{"large, heavy" if x > 0.5 else "small"}"\n' for x in sizes)
    )
    fit = cli.json(
        "fit", data, "--classes", "kind", *vote, "--effort", "fast", "--voters", 3, "--out", tmp_path / "m.lw"
    )
    assert (fit["certificate"]["loss"], fit["certificate"]["method"]) == ("error", "clopper-pearson")
    assert fit["certificate"]["upper"] < 0.2
    new = write("new.csv", "size\n0.1\n0.9\n")
    assert cli.json("predict", tmp_path / "m.lw", new)["predictions"] == [["small"], ["large, heavy"]]
