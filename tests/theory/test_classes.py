from itertools import product

import numpy as np
import pytest

import labelwise as lw
from labelwise import theory
from labelwise.errors import InputError, LabelwiseWarning
from labelwise.theory import ERM, FiniteClass, sample_sizes

X = np.random.default_rng(0).normal(size=(7, 2))
LEVELS = [np.append(column, np.inf) for column in X.T]
"""For each feature, every threshold that could matter on the points `X`."""
ANGLES = np.linspace(0, 2 * np.pi, 3000)
LITERAL = {
    theory.Thresholds(): [X[:, 0] >= a for a in LEVELS[0]],
    theory.Stumps(): [(X[:, j] >= a) ^ flip for j in (0, 1) for a in LEVELS[j] for flip in (False, True)],
    theory.Intervals(): [(X[:, 0] >= a) & (X[:, 0] <= b) for a, b in product(LEVELS[0], repeat=2)],
    theory.Rectangles(): [
        (((a, c) <= X) & ((b, d) >= X)).all(1) for a, b, c, d in product(LEVELS[0], LEVELS[0], LEVELS[1], LEVELS[1])
    ],
    theory.Halfspaces(): [
        heights >= level
        for heights in np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]) @ X.T
        for level in [*heights, np.inf]
    ],
}
"""For each class, every labeling that it gives `X`, worked out from its definition. Many repeat."""


def distinct(table):
    """The table's rows, as a set of tuples."""
    return {tuple(map(int, np.ravel(row))) for row in table}


@pytest.mark.parametrize("hypotheses", LITERAL, ids=lambda hypotheses: type(hypotheses).__name__)
def test_an_implicit_class_has_its_literal_labelings_and_their_least_loss(hypotheses):
    literal = distinct(LITERAL[hypotheses])
    assert distinct(hypotheses.labelings(X).table) == literal
    assert hypotheses.n_labelings(X) in (None, len(literal))
    rng = np.random.default_rng(0)
    table = np.array(list(literal))
    for _ in range(15):
        rows = np.append(np.arange(7), rng.integers(7, size=6))  # Some points repeat, perhaps with other labels.
        y = rng.integers(2, size=13)
        erm_mistakes = (ERM(hypotheses).fit(X[rows], y).predict(X[rows]) != y).sum()
        assert erm_mistakes == (table[:, rows] != y).sum(axis=1).min()


def test_erm_over_halfspaces_warns_when_its_budget_runs_out():
    rng = np.random.default_rng(0)
    with pytest.warns(LabelwiseWarning, match="may not be the best"):
        ERM(theory.Halfspaces(max_nodes=1)).fit(rng.normal(size=(60, 3)), rng.integers(2, size=60))


@pytest.mark.parametrize("loss", ["hamming", "subset", "f1"])
def test_an_implicit_product_has_the_least_loss_of_its_table(loss):
    hypotheses = theory.Product([theory.Thresholds(), theory.Intervals(1)])
    Y = np.random.default_rng(1).integers(2, size=(7, 2))
    table = FiniteClass(LITERAL[theory.Thresholds()]).product(FiniteClass(theory.Intervals(1).labelings(X).table))
    points = np.arange(7)
    assert ERM(hypotheses, loss=loss).fit(X, Y).score(X, Y) == pytest.approx(
        ERM(table, loss=loss).fit(points, Y).score(points, Y)
    )


@pytest.mark.parametrize(
    ("hypotheses", "n_hypotheses", "graph_dimension"),
    [(theory.CantorClass(5, 3), 26, 3), (theory.HardClass(3), 84, 3), (theory.HardClass(1, 2), 7, 2)],
)
def test_the_constructions_have_ds_dimension_one(hypotheses, n_hypotheses, graph_dimension):
    table = FiniteClass(hypotheses.labelings(np.arange(hypotheses.n_points)).table)
    assert len(table) == n_hypotheses
    assert theory.graph_dimension(table).value == graph_dimension
    assert theory.ds_dimension(table).value == 1


def test_the_bad_erm_errs_on_the_smallest_unseen_points():
    hypotheses = theory.CantorClass(10**6, 3)
    model = ERM(hypotheses).fit([0, 2, 3], ["*"] * 3)
    assert model.predict(np.arange(7)).tolist() == ["*", "{1 4 5}", "*", "*", "{1 4 5}", "{1 4 5}", "*"]
    assert ERM(hypotheses).fit([7], ["{7 9}"]).predict([9, 1]).tolist() == ["{7 9}", "*"]


def test_on_the_hard_class_erm_fails_and_the_improper_rule_does_not():
    hypotheses = theory.HardClass(2, 30)
    hard = hypotheses.hard_distribution(0)
    sample = hard.sample(10, 0)
    assert hard.risk(ERM(hypotheses, random_state=0).fit(*sample).predict) > 0.6
    assert hard.risk(theory.ImproperRule(hypotheses).fit(*sample).predict) == 0


def test_wrappers_take_a_sets_name_for_one_label_and_not_for_a_list():
    hypotheses = theory.CantorClass(4, 2)
    X = [1, 3, 1, 3, 0, 1]
    y = ["{1 3}", "{1 3}", "{1 3}", "{1 3}", "*", "{1 3}"]
    for wrapper in (lw.MajorityVote(ERM(hypotheses), "three"), lw.CoverAndSelect(ERM(hypotheses), hypotheses)):
        assert wrapper.fit(X, y).predict([0, 1]).tolist() == ["*", "{1 3}"]
        assert wrapper.score(X, y) == 1


def test_tables_take_any_labels_and_can_be_combined():
    hypotheses = FiniteClass([["a", 1, frozenset()], ["a", "1", frozenset()]])
    assert (hypotheses.realises([1], ["1"]), hypotheses.realises([1], [2]), len(hypotheses.project([0, 2]))) == (
        True,
        False,
        1,
    )
    assert FiniteClass([[0.3, 0.29]]).discretise(0.1).table.tolist() == [[3, 2]]
    signs = FiniteClass([[-1, 1], [1, 1]])
    assert signs.product(signs).restrict(1).table.tolist() == signs.table.tolist()
    assert theory.vc_dimension(signs.beside(signs)).value == 2
    assert ERM(signs).fit([0, 1], [0, 1]).predict([0]).tolist() == [0]
    with pytest.raises(InputError, match="no point"):
        ERM(signs).fit([2], [1])


def test_loss_constants_are_the_papers():
    subset = theory.loss_constants("subset", 3)
    assert (subset.a, subset.b, subset.c) == pytest.approx((1 / 3, 1, 1))
    with pytest.raises(InputError, match="identity of indiscernibles"):
        theory.loss_constants(lambda Y_true, Y_pred: (Y_true > Y_pred).mean(1), 3)


def test_sample_sizes_follow_the_theorems():
    def rows(epsilon, delta):
        """A made-up sample complexity, whose answer shows which arguments it was given."""
        return round(1 / (epsilon * delta))

    assert sample_sizes.per_label(rows, 0.1, 0.1, 3) == 900
    cover = sample_sizes.cover(rows, lambda m: 25, 0.1, 0.1, c=2, largest=2)
    assert (cover.n_cover, cover.n_select) == (800, int(np.ceil(3200 * np.log(1000))))
    assert sample_sizes.regression_restriction(rows, lambda m: 1, 0.2, 0.1, 5, p=2).alpha == pytest.approx(0.1)
    assert sample_sizes.linf_cover(rows, lambda m: 1, 0.16, 0.1, 2).n_cover == 4000
    n = sample_sizes.vc_class(3)(0.1, 0.05)
    assert [4 * (2 * np.e * m / 3) ** 3 * np.exp(-m * 0.01 / 32) <= 0.05 for m in (n - 1, n)] == [False, True]
    assert sample_sizes.sauer(7, 2) == theory.Intervals().n_labelings(X)
