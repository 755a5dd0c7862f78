"""The experiments count errors without fitting estimators. Here those counts are held to the real learners'."""

from itertools import combinations, product

import numpy as np
import pytest

import labelwise as lw
from labelwise.losses.names import as_loss
from labelwise.theory import ERM, Distribution, FiniteClass, HardClass, Thresholds
from labelwise.theory.classes.finite import as_finite
from labelwise.theory.experiments import aggregation, dual_helly, infinite_labels, multilabel, one_inclusion
from labelwise.theory.experiments.occupancy import chances_of_distinct


def test_one_inclusion_keeps_its_leave_one_out_bound_at_full_size(cli, tmp_path):
    found = cli.json("reproduce", "one-inclusion", "--out", tmp_path / "plot.png")
    assert found["agrees"]
    assert ["Cantor", "d = 4", 4096, 4097, 1, 1] in found["rows"]
    assert ["hard", "s = 1,024", 768, 769, 1, 1] in found["rows"]


def test_a_learner_with_more_leave_one_out_mistakes_does_not_agree(monkeypatch):
    class Guessing(one_inclusion.OneInclusion):
        def predict(self, X):
            return ERM(self.hypotheses).fit(self.points_, self.labels_).predict(X)

    monkeypatch.setattr(one_inclusion, "_CANTOR_ROWS", (8,))
    monkeypatch.setattr(one_inclusion, "_HARD_SET_SIZES", (4,))
    monkeypatch.setattr(one_inclusion, "OneInclusion", Guessing)
    assert not one_inclusion.run(runs=None, seed=0).agrees


def test_the_chances_of_distinct_points_are_those_of_all_samples():
    counts = np.bincount([len(set(sample)) for sample in product(range(4), repeat=5)])
    assert chances_of_distinct(5, 4) == pytest.approx(counts / 4**5)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_no_k_hypotheses_beat_the_formula_and_the_simulated_ones_meet_it(k):
    set_size, n_rows = 3, 2
    hypotheses = HardClass(set_size)
    points = np.arange(hypotheses.n_points)
    is_member = as_finite(hypotheses).table == "*"
    # At best, a function that is pieced together says "*" wherever one of its hypotheses does.
    stars = np.unique([is_member[list(rows)].any(axis=0) for rows in combinations(range(len(is_member)), k)], axis=0)
    least = simulated = 0
    for sample in product(points, repeat=n_rows):
        possible_sets = is_member[is_member[:, sample].all(axis=1)]
        chance_of_point = possible_sets.sum(axis=0) / set_size ** (n_rows + 1) / len(is_member)
        least += (~stars @ chance_of_point).min()
        (starred,) = aggregation.is_starred(points, np.unique(sample), np.array([k * set_size]))
        assert (stars == starred).all(axis=1).any()
        simulated += ~starred @ chance_of_point
    assert least == pytest.approx(aggregation.least_error(set_size, n_rows, k), abs=1e-12)
    assert simulated == pytest.approx(least, abs=1e-12)


def test_the_errors_on_singletons_and_thresholds_are_erms():
    rng = np.random.default_rng(0)
    points = np.arange(6)
    singletons = np.eye(6, dtype=int)
    all_ones = Distribution(points, [1] * 6)
    for true_point in 5 * points.tolist():
        others = Distribution(np.delete(points, true_point), [0] * 5)
        X, y = others.sample(8, rng)
        error = others.risk(ERM(FiniteClass(singletons)).fit(X, y).predict)
        assert dual_helly.error_on_singletons(X[:, 0], true_point, 6) == pytest.approx(error)
        X, y = all_ones.sample(2, rng)
        assert dual_helly.error_on_thresholds(X, 6) == pytest.approx(all_ones.risk(ERM(Thresholds()).fit(X, y).predict))


@pytest.mark.parametrize("loss", ["hamming", "f1", "subset"])
def test_the_risks_of_many_thresholds_are_per_labels(loss):
    step = multilabel._POINTS_PER_STEP
    points = np.arange(4 * step)
    uniform = Distribution(points, (points[:, None] >= step * np.arange(1, 4)).astype(int))
    for seed in range(10):
        X, Y = uniform.sample(4, seed)
        expected = uniform.risk(lw.PerLabel(ERM(Thresholds())).fit(X, Y).predict, loss)
        assert multilabel.risk(as_loss(loss), X[:, 0], 3) == pytest.approx(expected)


@pytest.mark.parametrize("loss", ["hamming", "f1", "subset"])
def test_the_theorems_count_uses_the_losss_own_constant(loss):
    one_label = lw.theory.sample_sizes.vc_class(1, realizable=True)
    epsilon = multilabel._EPSILON / lw.theory.loss_constants(loss, 4).b
    expected = lw.theory.sample_sizes.per_label(one_label, epsilon, multilabel._DELTA, 4)
    assert multilabel._promised_rows(as_loss(loss), 4, 1) == pytest.approx(expected, abs=1)


def test_the_rows_until_each_of_many_labels_is_right_are_per_labels():
    rng = np.random.default_rng(0)
    truth = np.array([1, 0, 1, 1, 0])
    uniform = Distribution(np.arange(5), np.diag(truth))
    learner = lw.PerLabel([ERM(FiniteClass([[0] * 5, spike])) for spike in np.eye(5, dtype=int)])
    X, Y = uniform.sample(6, rng)
    rows = infinite_labels.rows_until_right(X[:, 0], truth)
    for n_rows in range(1, 7):
        assert uniform.risk(learner.fit(X[:n_rows], Y[:n_rows]).predict, "subset") == pytest.approx(
            np.mean(rows > n_rows)
        )
