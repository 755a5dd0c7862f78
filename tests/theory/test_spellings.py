"""Binary labels may be written 0/1 or -1/+1, by a class and by its user, and no answer depends on which."""

from itertools import product

import numpy as np
import pytest

import labelwise as lw
from labelwise import online, theory
from labelwise.theory import ERM, FiniteClass, HypothesisClass, Product, Thresholds

STEPS = np.array([[0, 0, 0], [0, 0, 1], [0, 1, 1], [1, 1, 1]])
POINTS = [[0], [1], [2]]
NOISY = [[0], [1], [2], [2], [1], [0], [2], [1]], [0, 1, 1, 1, 1, 0, 0, 1]


def zero_one(labels):
    return np.asarray(labels)


def signs(labels):
    return 2 * np.asarray(labels) - 1


each_pair = pytest.mark.parametrize(("ours", "theirs"), list(product([zero_one, signs], repeat=2)))
"""How the class writes its labels, and how its user does."""


class OwnSteps(HypothesisClass):
    """A user's class, which compares labels just as it writes them."""

    n_points = 3

    def __init__(self, table):
        self.rows = table

    def labels_at(self, point):
        return np.unique(self.rows).tolist()

    def consistent(self, X, y, rng=None):
        hypotheses = (lambda points, row=row: row[points[:, 0].astype(int)] for row in self.rows)
        return next((hypothesis for hypothesis in hypotheses if (hypothesis(X) == y).all()), None)


each_kind = pytest.mark.parametrize("kind", [FiniteClass, OwnSteps])


@each_pair
@each_kind
def test_a_class_realises_the_same_samples(kind, ours, theirs):
    H = kind(ours(STEPS))
    assert H.realises(POINTS, theirs([0, 1, 1]))
    assert not H.realises(POINTS, theirs([1, 0, 1]))


@each_kind
def test_three_labels_are_not_taken_for_two(kind):
    H = kind(np.array([[-1, 1, 0]]))
    assert H.realises([0, 1], [-1, 1])
    assert not H.realises([0, 1], [0, 1])


@each_pair
@each_kind
@pytest.mark.parametrize("learner", [ERM, theory.OneInclusion])
def test_a_learner_answers_in_its_users_spelling(learner, kind, ours, theirs):
    model = learner(kind(ours(STEPS))).fit([1, 2], theirs([0, 1]))
    assert model.predict(POINTS).tolist() == theirs([0, 0, 1]).tolist()
    assert model.score(POINTS, theirs([0, 0, 1])) == (0 if learner is ERM else 1)


@each_pair
@each_kind
def test_the_properness_number_is_the_same(kind, ours, theirs):
    H = kind(ours(STEPS))
    found = theory.properness_number(H, theirs([1, 0, 1]))
    assert found.value == 2
    assert theory.verify(H, found)
    assert theory.properness_number(theory.Constants(ours([0, 1])), theirs([0, 1])).value == 2
    assert theory.learner_properness_number(H, ERM(FiniteClass(theirs(STEPS))), 2).value == 1


@each_kind
@pytest.mark.parametrize("name", ["vc", "natarajan", "graph", "ds", "littlestone"])
def test_the_dimensions_are_the_same(name, kind):
    search = getattr(theory, f"{name}_dimension")
    found = search(kind(signs(STEPS)))
    assert found.value == search(kind(STEPS)).value
    assert theory.verify(kind(signs(STEPS)), found)


@each_pair
def test_tables_that_are_combined_stay_binary(ours, theirs):
    left = FiniteClass(ours(STEPS))
    right = FiniteClass(theirs(STEPS))
    assert theory.vc_dimension(left.beside(right)).value == 2
    assert left.product(right).table.tolist() == left.product(left).table.tolist()


@each_pair
@pytest.mark.parametrize("loss", ["hamming", "subset", "f1"])
def test_a_product_learns_the_same(loss, ours, theirs):
    X, y = NOISY
    Y = np.column_stack([y, y[::-1]])
    expected = ERM(Product([FiniteClass(STEPS), Thresholds()]), loss=loss).fit(X, Y).predict(POINTS)
    H = Product([FiniteClass(ours(STEPS)), Thresholds()])
    assert ERM(H, loss=loss).fit(X, theirs(Y)).predict(POINTS).tolist() == theirs(expected).tolist()
    assert set(H.labelings(POINTS).table.ravel()) == set(ours([0, 1]))


@each_pair
def test_a_risk_is_the_same(ours, theirs):
    distribution = theory.Distribution([0, 1], theirs([[0, 1], [1, 1]]))
    assert distribution.risk(lambda X: ours([[0, 1], [0, 1]]), "hamming") == 0.25


@each_pair
def test_the_wrappers_learn_the_same(ours, theirs):
    X, y = NOISY
    H = FiniteClass(ours(STEPS))
    for wrapper in (lw.CoverAndSelect(ERM(H), H, n_cover=3), lw.MajorityVote(ERM(H), "hanneke")):
        assert wrapper.fit(X, theirs(y)).predict(POINTS).tolist() == theirs([0, 1, 1]).tolist()
    of_one_label = lw.Restriction(ERM(H.product(H)), n_labels=2).fit(X, theirs(y))
    assert of_one_label.predict(POINTS).tolist() == theirs([0, 1, 1]).tolist()


@each_pair
@pytest.mark.parametrize("listed", [False, True])
def test_the_online_learners_learn_the_same(listed, ours, theirs):
    def chances(of_class, of_user):
        labels = of_user([0, 1]) if listed else "all"
        learner = online.AgnosticOnline(online.StandardOptimal(FiniteClass(of_class(STEPS))), 9, labels=labels)
        for (x,), y in zip(*NOISY, strict=True):
            learner.learn_one(x, of_user(y).item())
        return learner.distribution(1)

    assert chances(ours, theirs) == pytest.approx(chances(zero_one, zero_one))
