import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning


class Echo:
    """Another library's model: it answers with its input."""

    def predict(self, X):
        return X


class NamedEcho(Echo):
    label_names_ = ("a", "b")


@pytest.mark.parametrize(
    ("loss", "method"),
    [("subset", "clopper-pearson"), ("hamming", "betting"), ("micro_f1", "betting-ratio"), ("macro_f1", "none")],
)
def test_the_declared_loss_picks_the_method_though_every_value_is_0_or_1(loss, method):
    Y = np.arange(50)[:, None] % 2
    certificate = lw.certify(Echo(), np.ones((50, 1)), Y, loss=loss)
    assert (certificate.method, certificate.n, certificate.delta) == (method, 50, 0.05)
    assert certificate.reason if method == "none" else certificate.risk < certificate.upper < 1


def test_grouped_rows_are_covered_only_when_the_groups_are_given():
    rng, groups, zeros = np.random.default_rng(0), np.arange(400) // 20, np.zeros((400, 1))
    samples = [(rng.random((20, 1)) < 0.3).repeat(20, 0) for _ in range(1000)]
    assert sum(lw.certify(Echo(), zeros, Y, loss="subset", groups=groups).upper < 0.3 for Y in samples) <= 73
    assert sum(lw.certify(Echo(), zeros, Y, loss="subset").upper < 0.3 for Y in samples[:200]) > 40


def test_with_groups_the_risk_is_the_mean_of_group_means():
    certificate = lw.certify(Echo(), np.zeros((4, 1)), [[1], [0], [0], [0]], groups=["a", "b", "b", "b"])
    assert (certificate.risk, certificate.n) == (0.5, 2)


@pytest.mark.parametrize("loss", ["hamming", "subset", "f1", "jaccard", "micro_f1", lambda t, c: 1 - (t != c).mean(1)])
def test_unknown_labels_never_make_the_loss_look_smaller(loss):
    rng = np.random.default_rng(0)
    chosen, Y = rng.random((2, 100, 4)) < 0.4
    hidden = rng.random(Y.shape) < 0.3
    worst = lw.certify(Echo(), chosen, np.where(hidden, np.nan, Y), loss=loss)
    for filling in (Y, chosen, ~chosen, 0, 1):
        assert worst.risk >= lw.certify(Echo(), chosen, np.where(hidden, filling, Y), loss=loss).risk - 1e-12
    assert "worst" in str(worst)


@pytest.mark.parametrize(("loss", "risk"), [("hamming", (0.5 + 1) / 2), ("subset", 1), ("f1", (1 / 3 + 3 / 5) / 2)])
def test_a_label_that_the_model_never_saw_counts_as_missed(loss, risk):
    certificate = lw.certify(NamedEcho(), [[1, 0], [1, 0]], [{"a", "x"}, {"a", "x", "y", "z"}], loss=loss)
    assert certificate.risk == pytest.approx(risk)


def test_another_librarys_single_class_model_is_certified_by_its_error_rate(logistic_rows):
    X, Y, _ = logistic_rows()
    model = LogisticRegression().fit(X[:200], Y[:200, 0])
    certificate = lw.certify(model, X[200:], Y[200:, 0])
    assert (certificate.loss, certificate.method) == ("error", "clopper-pearson")
    assert certificate.risk == pytest.approx(1 - model.score(X[200:], Y[200:, 0]))


@pytest.mark.parametrize(
    "make", [lw.MultilabelLogistic, lambda: make_pipeline(StandardScaler(), lw.MultilabelLogistic())]
)
@pytest.mark.parametrize("rows", [slice(200), slice(50, 20, -1), slice(180, 400)])
def test_no_bound_is_given_on_training_rows(make, rows, logistic_rows):
    X, Y, _ = logistic_rows()
    model = make().fit(X[:200], Y[:200])
    assert lw.certify(model, X[200:], Y[200:]).upper is not None
    with pytest.warns(LabelwiseWarning, match="among the training rows"):
        assert lw.certify(model, X[rows], Y[rows]).upper is None


@pytest.mark.parametrize("features", [3, 9])
def test_rows_that_repeat_by_chance_are_warned_of_kept_and_bounded(features):
    X = np.random.default_rng(0).integers(2, size=(600, features))
    model = lw.MultilabelLogistic().fit(X[:300], X[:300, :2])
    with pytest.warns(LabelwiseWarning, match="independent draws can repeat"):
        certificate = lw.certify(model, X[300:], X[300:, :2])
    assert (certificate.n, certificate.upper is None) == (300, False)
    with pytest.warns(LabelwiseWarning, match="no bound"):
        assert lw.certify(model, X[:300], X[:300, :2]).upper is None


@pytest.mark.parametrize(
    ("Y", "options", "message"),
    [
        ([[0, 1]] * 3, {"delta": 5}, "delta is 5"),
        ([[0, 1]] * 2, {}, "X has 3 rows, but Y has 2"),
        ([[0, 1, 1]] * 3, {}, "predicts 2 labels, but Y has 3"),
        ([[0, 1]] * 3, {"groups": [1, 2]}, "one group for each"),
    ],
)
def test_bad_arguments_are_refused(Y, options, message):
    with pytest.raises(InputError, match=message):
        lw.certify(Echo(), np.zeros((3, 2)), Y, **options)


def test_rows_sorted_by_their_loss_are_covered_too():
    class Silent:
        def predict(self, X):
            return np.zeros((len(X), 1))

    rng = np.random.default_rng(0)
    samples = ((rng.random((50, 1)), np.sort(rng.random((50, 1)) < 0.3, axis=0)[::side]) for side in (1, -1) * 500)
    assert sum(lw.certify(Silent(), X, Y).upper < 0.3 for X, Y in samples) <= 73


def test_whole_floats_and_integers_are_the_same_classes(logistic_rows):
    X, Y, _ = logistic_rows()
    assert lw.certify(lw.MultilabelLogistic().fit(X[:200], Y[:200, 0] * 1.0), X[200:], Y[200:, 0]).risk < 0.4
