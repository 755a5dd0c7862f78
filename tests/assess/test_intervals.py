import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import labelwise as lw
from labelwise.assess.guarantees.coverage import Coverage, IntervalAnswers, coverage_retests
from labelwise.assess.guarantees.coverage_demands import as_coverage_demands
from labelwise.assess.guarantees.stretching import CoverageTest
from labelwise.errors import GuaranteeError, InputError, ModelFileError
from labelwise.losses.names import as_target_loss
from labelwise.models.estimator import TargetEstimator
from labelwise.models.promise import Promise
from labelwise.outputs.prediction import Prediction
from labelwise.outputs.targets import as_targets

UNITS = np.array([1, 1000])
GRID = (np.arange(100)[:, None] + 0.5) / 100


def scales(X):
    return (0.1 + X) * UNITS


def skewed_rows(n, seed):
    """Two independent log-normal targets, whose spread grows elevenfold with the feature."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, 1))
    return X, scales(X) * np.exp(rng.normal(size=(n, 2)))


def true_coverage(model):
    """For each point of the grid and each target, the chance that the interval holds the value."""
    lower, upper = np.log(np.maximum(model.predict_interval(GRID) / scales(GRID), 1e-300))
    return special.ndtr(upper) - special.ndtr(lower)


class Told(TargetEstimator):
    """A regressor that is told its quantiles, as a function of the levels and the feature."""

    def __init__(self, quantiles, point=0.5, loss="l2", floor=0.0):
        self.quantiles, self.point, self.loss, self.floor = quantiles, point, loss, floor

    def fit(self, X, y):
        targets = as_targets(y)
        self._training_table(X, y, len(targets))
        means, self.units_ = self._remember_targets(targets)
        self.errors_, self.loss_ = means - targets.matrix, as_target_loss(self.loss)
        self.floors_ = np.full(len(means), self.floor)
        return self

    def _predict(self, table):
        X = np.asarray(table.block)
        return Prediction.of_values(
            self.quantiles(self.point, X), lambda levels: self.quantiles(levels[:, None, None], X)
        )


def log_normal(sigma):
    return lambda levels, X: scales(X) * np.exp(sigma * special.ndtri(levels))


def told(sigma=1.0, **settings):
    return Told(log_normal(sigma), **settings).fit(*skewed_rows(50, 10_000))


@pytest.mark.parametrize("demand", ["coverage>=0.8", "joint_coverage>=0.8"])
def test_the_promise_fails_about_as_often_as_delta_under_skewed_uneven_noise_and_poor_quantiles(demand):
    model, delta, n_runs = told(sigma=0.5), 0.4, 150
    failures = 0
    for seed in range(n_runs):
        chances = true_coverage(lw.guarantee(model, *skewed_rows(400, seed), demand, delta=delta))
        failures += (chances.prod(1).mean() if "joint" in demand else chances.mean(0).min()) < 0.8
    assert stats.binom.ppf(0.01, n_runs, 0.8 * delta) <= failures <= stats.binom.ppf(0.95, n_runs, delta)


@pytest.mark.parametrize(("n", "level", "n_targets"), [(29, 0.9, 1), (500, 0.9, 1), (500, 0.9, 4), (77, 0.5, 2)])
def test_the_stretch_is_the_lowest_order_statistic_that_the_binomial_allows(n, level, n_targets):
    needed = np.random.default_rng(0).exponential(size=(n, n_targets))
    rank = min(rank for rank in range(1, n + 1) if stats.beta.cdf(level, rank, n + 1 - rank) <= 0.05 / n_targets)
    test = CoverageTest(as_coverage_demands(f"coverage>={level}"), "abcd"[:n_targets], 0.05)
    assert test.stretches(needed, None) == pytest.approx(np.sort(needed, axis=0)[rank - 1], rel=1e-5)


def test_demands_of_two_kinds_share_delta_and_a_weaker_one_of_a_kind_is_free():
    needed = np.random.default_rng(0).exponential(size=(2000, 2))

    def stretches(demands, delta):
        return CoverageTest(as_coverage_demands(demands), "ab", delta).stretches(needed, None)

    assert np.array_equal(stretches("coverage>=0.9, coverage>=0.5", 0.3), stretches("coverage>=0.9", 0.3))
    for level in (0.7, 0.9):
        apart = np.maximum(stretches("coverage>=0.9", 0.2), stretches(f"joint_coverage>={level}", 0.1))
        assert np.array_equal(stretches(["coverage>=0.9", f"joint_coverage>={level}"], 0.3), apart)


def test_the_promise_holds_for_rows_that_move_together_in_groups_only_if_it_is_told_of_them():
    rng, codes = np.random.default_rng(0), np.arange(600) // 10
    test = CoverageTest(as_coverage_demands("coverage>=0.8"), "a", 0.1)
    runs = [np.abs(0.96 * rng.normal(size=60)[codes] + 0.28 * rng.normal(size=600))[:, None] for _ in range(100)]
    enough = special.ndtri(0.9)
    assert sum(test.stretches(needed, codes)[0] < enough for needed in runs) <= 10
    assert sum(test.stretches(needed, None)[0] < enough for needed in runs) > 20


def test_the_width_follows_the_row_and_beats_equal_tails_on_skewed_noise():
    model = lw.guarantee(told(), *skewed_rows(20_000, 0), "coverage>=0.9")
    assert true_coverage(model) == pytest.approx(0.905, abs=0.01)
    lower, upper = model.predict_interval(GRID)
    equal_tails = scales(GRID) * 2 * np.sinh(special.ndtri(0.95))
    assert (upper - lower < 0.85 * equal_tails).all()


@pytest.mark.parametrize("floor", [0, -np.inf])
def test_the_stretch_that_a_value_needs_is_the_least_whose_interval_holds_it(floor):
    X, Y = skewed_rows(200, 0)
    model = Told(lambda levels, X: np.maximum(log_normal(1)(levels, X) - UNITS / 2, floor), 0.7, floor=floor).fit(X, Y)
    X, Y = skewed_rows(300, 1)
    rule = lw.guarantee(model, X, Y, "coverage>=0.8").rule_
    (prediction,) = model._predictions(X)
    values = np.round(Y / UNITS - 1) * UNITS
    needed = rule.stretches_needed(prediction, values)
    assert np.array_equal(np.isinf(needed), values < floor)
    for stretch in (0, 0.3, 1.01, 7, 1e9):
        interval = replace(rule, stretches=np.full(2, stretch)).interval(prediction)
        assert np.array_equal(interval.holds(values), needed <= stretch)


def test_counts_that_tie_are_covered_even_where_the_model_expects_only_zeros():
    rng = np.random.default_rng(0)
    X = rng.random((6000, 1))
    y = rng.poisson(0.3, 6000) * 0.1
    model = Told(lambda levels, X: 0 * X * levels).fit(X[:50], y[:50])
    lower, upper = lw.guarantee(model, X[50:], y[50:], "coverage>=0.9").predict_interval(GRID)
    assert lower.shape == (100,)
    assert (lower == 0).all()
    assert (upper >= 0.1).all()
    assert upper == pytest.approx(0.1, rel=1e-4)


def test_values_below_the_floor_count_as_misses_and_too_many_are_refused():
    X, Y = skewed_rows(4000, 0)
    Y[:200, 0] = -1e-9
    lower, upper = lw.guarantee(told(), X, Y, "coverage>=0.9").predict_interval(X)
    assert lower.min() == 0
    assert 0.9 < ((lower <= Y) & (upper >= Y))[:, 0].mean() < 0.915
    with pytest.raises(GuaranteeError, match='negative values of "0" in 200 rows'):
        lw.guarantee(told(), X, Y, "coverage>=0.95")


@pytest.mark.parametrize(("loss", "is_held"), [("l2", True), ("quantile:0.999", False)])
def test_an_interval_holds_the_prediction_unless_that_is_off_centre_on_purpose(loss, is_held):
    model = lw.guarantee(told(point=0.999, loss=loss), *skewed_rows(500, 0), "coverage>=0.5")
    assert (model.predict_interval(GRID).holds(model.predict(GRID)) == is_held).all()


def test_unknown_targets_are_left_out_and_the_promise_says_so():
    X, Y = skewed_rows(1000, 0)
    Y[300:, 0] = np.nan
    each, joint = (lw.guarantee(told(), X, Y, demand) for demand in ("coverage>=0.9", "joint_coverage>=0.9"))
    assert "among the rows in which the target is known" in str(each.promises_[0])
    assert "among the rows in which every target is known" in str(joint.promises_[0])
    assert (each.promises_[0].n, joint.promises_[0].n) == (1000, 300)  # More rows leave a smaller margin.
    assert each.rule_.stretches[0] == lw.guarantee(told(), X[:300], Y[:300], "coverage>=0.9").rule_.stretches[0]
    Y[:300, 1] = np.nan
    with pytest.raises(GuaranteeError, match="a value for every target"):
        lw.guarantee(told(), X, Y, "joint_coverage>=0.9")


@pytest.mark.parametrize(("demand", "rows_needed"), [("coverage>=0.9", 36), ("joint_coverage>=99%", 299)])
def test_too_few_rows_get_the_very_number_that_it_takes(demand, rows_needed):
    rows = skewed_rows(rows_needed - 1, 0)
    with pytest.raises(GuaranteeError, match=f"It would take {rows_needed} rows") as refusal:
        lw.guarantee(told(), *rows, demand)
    assert refusal.value.rows_needed == rows_needed
    assert lw.guarantee(told(), *skewed_rows(rows_needed, 0), demand).promises_[0].observed == 1
    assert lw.guarantee(told(), *rows, f"{demand.partition('=')[0]}={refusal.value.best_levels[0]}").promises_


def test_another_librarys_regressor_gets_one_width_for_each_target_in_its_own_units():
    model = LinearRegression().fit(*skewed_rows(500, 1))
    covered = lw.guarantee(model, *skewed_rows(3000, 0), "joint_coverage>=0.9")
    assert "one width for all rows" in str(covered.promises_[0])
    assert "not checked that these rows are new to the LinearRegression" in str(covered.promises_[0])
    assert covered.promises_[0].n == 2400  # The others found how the units compare.
    lower, upper = covered.predict_interval(GRID)
    widths = (upper - lower) / UNITS
    assert np.ptp(widths, axis=0) == pytest.approx(0, abs=1e-9)
    assert widths[0, 1] == pytest.approx(widths[0, 0], rel=0.2)
    assert 0.9 < true_coverage(covered).prod(1).mean() < 0.92
    assert np.array_equal(covered.predict(GRID), model.predict(GRID))


def test_a_pipeline_keeps_the_quantiles_the_names_and_the_record_of_its_regressor():
    X, Y = skewed_rows(600, 0)
    Y = pd.DataFrame(Y, columns=["a", "b"])
    model = make_pipeline(StandardScaler(), lw.MultitargetRegressor(effort="fast")).fit(X[:200], Y[:200])
    covered = lw.guarantee(model, X[200:], Y[200:][["b", "a"]], "coverage>=0.9")
    bare = lw.guarantee(model[-1], model[0].transform(X[200:]), Y[200:], "coverage>=0.9")
    assert covered.promises_ == bare.promises_
    assert np.array_equal(covered.predict_interval(GRID), bare.predict_interval(model[0].transform(GRID)))
    for tested, rows in ((model, slice(200)), (covered, slice(200)), (covered, slice(200, None))):
        with pytest.raises(InputError, match="trained the model, or chose its rule"):
            lw.guarantee(tested, X[rows], Y[rows], "coverage>=0.9")


def test_a_model_file_keeps_the_intervals_and_a_new_demand_replaces_them():
    X, Y = skewed_rows(900, 0)
    groups = np.arange(900) // 3
    model = lw.MultitargetRegressor(effort="fast").fit(X[:300], Y[:300, 0], groups=groups[:300])
    with pytest.raises(InputError, match="came in groups"):
        lw.guarantee(model, X[300:600], Y[300:600, 0], "coverage>=0.9")
    covered = lw.guarantee(model, X[300:600], Y[300:600, 0], "coverage>=0.9", groups=groups[300:600])
    assert ("weighing groups alike" in str(covered.promises_[0]), covered.promises_[0].n) == (True, 100)
    file = io.BytesIO()
    lw.save(covered, file)
    assert np.array_equal(lw.load(io.BytesIO(file.getvalue())).predict_interval(GRID), covered.predict_interval(GRID))
    again = lw.guarantee(covered, X[600:], Y[600:, 0], "coverage>=0.5", groups=groups[600:])
    assert ([promise.demand for promise in again.promises_], again.estimator) == (["coverage>=0.5"], model)
    with pytest.raises(ModelFileError, match="finite stretches"):
        replace(covered.rule_, stretches=np.array([np.nan]))


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"demand": "coverage>=1"}, "between 0 and 1"),
        ({"demand": "coverage<=0.9"}, "worse intervals"),
        ({"demand": "covrage>=0.9"}, 'Did you mean "coverage"'),
        ({"demand": "coverage>=0.9, recall>=0.9"}, 'no demand on "recall"'),
        ({"demand": "coverage[a]>=0.9"}, "one level goes for all"),
        ({"demand": 0.9}, "cannot be read"),
        ({"max_loss": 0.1}, "is for labels"),
        ({"demand": "coverage>=0.9", "from_table": True}, "no table of levels"),
    ],
)
def test_a_request_that_is_not_for_coverage_is_refused(request_, message):
    with pytest.raises(InputError, match=message):
        lw.guarantee(told(), *skewed_rows(100, 0), **request_)


def test_a_classifier_gets_no_intervals():
    X, Y = skewed_rows(100, 0)
    with pytest.raises(InputError, match="predicts labels"):
        lw.guarantee(LogisticRegression().fit(X, Y[:, 0] > 1), X, Y[:, 0] > 1, "coverage>=0.9")


def test_a_promise_that_just_holds_is_seldom_refuted_and_one_that_fails_for_one_target_is():
    rng, promises = np.random.default_rng(0), [Promise("coverage>=0.9", "", 0.05, 1, 0.9)]

    def refutations(miss_rates):
        draws = (rng.random((200, 400, 3)) < miss_rates) * 1.0
        return sum(coverage_retests(promises, misses, None, 0.1)[0].refuted for misses in draws)

    assert 5 <= refutations([0.1, 0.1, 0.1]) <= 25
    assert refutations([0, 0, 0.2]) > 195


def test_coverage_and_width_are_measured_by_size_on_the_rows_that_know_each_target():
    predicted = np.repeat([[3.0, 1], [1, 1]], 40, axis=0)
    truth = predicted + np.where(np.arange(80) < 10, 9, 1)[:, None]
    truth[5:, 1] = np.nan
    found = Coverage.of(IntervalAnswers(truth, predicted, 0 * predicted, 2 * predicted), "ab")
    first, second = found.targets
    assert (first.rows, first.coverage, first.width, second.rows, second.coverage) == (80, 70 / 80, 4, 5, 0)
    assert [(size.lowest, size.rows, size.coverage, size.width) for size in first.by_size] == [
        (1, 40, 1, 2),
        (3, 40, 0.75, 6),
    ]
    assert found.joint == 0
