"""A certificate on weighted rows is for the weighted loss, and says so."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import labelwise as lw
from labelwise.assess.answers import answers_of
from labelwise.assess.constants import constant_losses, truth_of
from labelwise.assess.weighting import Weighting
from labelwise.errors import InputError
from labelwise.losses.names import as_loss

CAP = 50
WEIGHTS = np.array([0.0, 1.0, 20.0, 500.0])
CHANCES = np.array([0.1, 0.83, 0.06, 0.01])
ERROR_RATES = np.array([1.0, 0.05, 0.5, 0.9])
"""For four kinds of row. The heavy ones are rare and mostly wrong, and the heaviest are over the cap."""
MASSES = CHANCES * np.minimum(WEIGHTS, CAP)
TRUE_RISK = MASSES @ ERROR_RATES / MASSES.sum()


class Echo:
    def predict(self, X):
        return X


class Zeros:
    def predict(self, X):
        return np.zeros_like(X)


def uneven_rows(rng, n_rows):
    """Whether each row is wrong, and its weight."""
    kinds = rng.choice(4, n_rows, p=CHANCES)
    return (rng.random(n_rows) < ERROR_RATES[kinds])[:, None] * 1, WEIGHTS[kinds]


@pytest.mark.parametrize(
    ("loss", "options", "true_risk"),
    [
        ("subset", {}, TRUE_RISK),
        ("micro_f1", {}, TRUE_RISK / (2 - TRUE_RISK)),
        ("rmse", {"clip": 1.5}, TRUE_RISK**0.5),
    ],
)
@pytest.mark.parametrize("group_size", [1, 4])
def test_the_bound_fails_no_more_often_than_delta_where_heavy_rows_are_the_wrong_ones(
    loss, options, true_risk, group_size
):
    rng = np.random.default_rng(0)
    groups = None if group_size == 1 else np.arange(150).repeat(group_size)
    uppers = []
    for _ in range(80):
        wrong, weights = (each.repeat(group_size, 0) for each in uneven_rows(rng, 150))
        weighting = {"sample_weight": weights, "max_weight": CAP}
        chosen = np.ones_like(wrong)
        uppers.append(
            lw.certify(Echo(), chosen, 1 - wrong, loss=loss, delta=0.2, groups=groups, **weighting, **options).upper
        )
    assert np.mean(np.array(uppers) < true_risk) <= 0.2
    assert np.median(uppers) < true_risk + 0.25


def test_the_bound_allows_for_a_heavy_row_that_was_not_drawn():
    """With chance 0.37 none of 100 rows is of a kind that has 1% of the rows, half the weight, and every error."""
    zeros = np.zeros((100, 1))
    assert lw.certify(Echo(), zeros, zeros, loss="subset", sample_weight=np.ones(100), max_weight=99).upper > 0.5


def test_the_interval_of_a_comparison_misses_no_more_often_than_delta():
    rng = np.random.default_rng(0)
    found = []
    for _ in range(60):
        wrong, weights = uneven_rows(rng, 500)
        found.append(lw.compare(Echo(), Zeros(), wrong, 0 * wrong, delta=0.2, sample_weight=weights, max_weight=CAP))
    assert np.mean([each.lower <= TRUE_RISK <= each.upper for each in found]) >= 0.8
    assert np.mean([each.difference for each in found]) == pytest.approx(TRUE_RISK, abs=0.03)
    assert found[0].scope == ("with the rows' weights counted up to 50",)


@pytest.mark.parametrize("loss", ["f1", "subset", "micro_f1", "macro_f1", "mae", "rmse", "quantile:0.8"])
def test_a_weight_of_two_is_measured_as_a_copy(loss):
    rng = np.random.default_rng(0)
    chosen, Y = (rng.random((2, 60, 3)) < 0.4) * 1.0
    Y[:3, 0] = np.nan
    weights = rng.integers(0, 4, 60)
    copies = chosen.repeat(weights, 0), Y.repeat(weights, 0)
    options = {"loss": loss} | ({} if "f1" in loss or loss == "subset" else {"clip": 0.7})
    weighting = {"sample_weight": weights / 1000, "max_weight": 0.003}
    assert lw.certify(Echo(), chosen, Y, **options, **weighting).risk == pytest.approx(
        lw.certify(Echo(), *copies, **options).risk
    )
    weighted = lw.compare(Echo(), Zeros(), chosen, Y, **options, **weighting)
    copied = lw.compare(Echo(), Zeros(), *copies, **options)
    assert (weighted.difference, weighted.a.loss, weighted.a.recall) == pytest.approx(
        (copied.difference, copied.a.loss, copied.a.recall)
    )


@pytest.mark.parametrize("name", ["hamming", "micro_f1", "macro_f1", "precision@1", "mae", "rmse"])
def test_the_best_constant_is_that_of_the_weighted_rows(name):
    loss = as_loss(name)
    Y = np.array([[1, 0, 0]] * 20 + [[0, 1, 1]] * 3 + [[0, 1, 0]] * 2)
    weights = np.where(Y[:, 1], 10, 1)
    plain, copied = (
        truth_of(answers_of(Echo(), each, each, as_loss("l1") if name in ("mae", "rmse") else None))
        for each in (Y, Y.repeat(weights, 0))
    )
    expected = constant_losses([loss], [copied])
    assert constant_losses([loss], [plain], Weighting(weights * 1.0, None)) == pytest.approx(expected)


def test_a_certificate_says_what_was_weighted_and_what_was_cut_off():
    Y = [[1]] + [[0]] * 9
    certificate = lw.certify(Echo(), np.zeros((10, 1)), Y, sample_weight=[90] + [1] * 9, max_weight=9)
    assert (certificate.risk, certificate.weighted, certificate.method) == (pytest.approx(0.5), True, "betting-ratio")
    assert certificate.sentence().endswith("with the rows' weights counted up to 9.")
    assert "lowered the weight of 1 row; the largest is 90" in str(certificate)
    assert "as much as 4 rows" in str(certificate)


@pytest.mark.parametrize("options", [{"loss": "hamming"}, {"loss": "mae", "clip": 2}, {"loss": "mae"}])
def test_weights_with_no_cap_give_the_weighted_loss_and_no_bound(options):
    rows = np.zeros((2, 1)), [[1], [0]]
    certificate = lw.certify(Echo(), *rows, sample_weight=[3, 1], **options)
    assert (certificate.risk, certificate.upper) == (0.75, None)
    assert "max_weight" in certificate.remedy
    comparison = lw.compare(Echo(), Zeros(), *rows, sample_weight=[3, 1], **options)
    assert (comparison.a.loss, comparison.upper, comparison.scope) == (0.75, None, ("with the rows' weights",))


@pytest.fixture
def weighted_model(logistic_rows):
    X, Y, _ = logistic_rows()
    model = lw.MultilabelLogistic().fit(X[:200], Y[:200])
    model.largest_weight_ = 7.0
    return model, X, Y


def test_the_cap_is_the_largest_training_weight_through_any_wrapper(weighted_model):
    model, X, Y = weighted_model
    guaranteed = lw.guarantee(model, X[200:300], Y[200:300], "recall>=0.3")
    for each in (model, make_pipeline(model), guaranteed):
        assert lw.certify(each, X[300:], Y[300:], sample_weight=np.ones(100)).scope[-1].endswith("up to 7")
        assert lw.certify(each, X[300:], Y[300:]).scope == ("without the rows' weights",)


@pytest.mark.filterwarnings("ignore::labelwise.errors.LabelwiseWarning")
def test_the_bound_on_new_rows_is_weighted_too(weighted_model):
    model, X, Y = weighted_model
    weights = np.random.default_rng(0).uniform(0, 9, 400)
    on_new_rows = lw.certify(model, X, Y, sample_weight=weights).new_rows
    alone = lw.certify(model, X[200:], Y[200:], sample_weight=weights[200:])
    assert (on_new_rows.risk, on_new_rows.upper) == pytest.approx((alone.risk, alone.upper))
    assert on_new_rows.scope[0] == alone.scope[0]
    assert lw.certify(model, X, Y, sample_weight=np.arange(400) < 200).new_rows is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": [1, -1]}, "sample_weight"),
        ({"sample_weight": [1]}, "each of the 2 rows"),
        ({"max_weight": 3}, "these rows have none"),
        ({"sample_weight": [1, 1], "max_weight": 0}, "max_weight.* is 0"),
    ],
)
def test_bad_weights_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        lw.certify(Echo(), np.zeros((2, 1)), [[1], [0]], **options)
