"""On a population of twenty kinds of row, each with known chances, so that any rule's true figures are exact."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import labelwise as lw
from labelwise.assess.answers import label_answers
from labelwise.assess.guarantees.examination import Examination
from labelwise.assess.guarantees.levels import level_table
from labelwise.assess.guarantees.retesting import promise_terms, retests
from labelwise.errors import GuaranteeError, InputError

CHANCES = np.random.default_rng(0).beta(0.25, 0.35, size=(20, 3))
CHANCES[:4] = 0.01
SETS = np.array(list(product([False, True], repeat=3)))
MASS = np.where(SETS, CHANCES[:, None], 1 - CHANCES[:, None]).prod(2) / 20
KINDS = np.arange(20)[:, None]


class Oracle:
    """Its scores are the true chances, blurred."""

    scores = (CHANCES + np.random.default_rng(1).normal(scale=0.1, size=CHANCES.shape)).clip(0.001, 0.999)

    def predict_proba(self, X):
        return self.scores[X[:, 0]]

    def predict(self, X):
        return (self.predict_proba(X) > 0.5).astype(int)


def sample(n, rng):
    X = rng.integers(20, size=(n, 1))
    return X, (rng.random((n, 3)) < CHANCES[X[:, 0]]).astype(int)


def true_figures(model):
    chosen = model.predict(KINDS)[:, None] > 0
    hits, said, there, wrong = (chosen & SETS).sum(2), chosen.sum(2), SETS.sum(1), (chosen != SETS).mean(2)
    answered = ~model.needs_review(KINDS)[:, None]

    def ratio(parts, wholes):
        return (MASS * parts).sum() / max((MASS * wholes).sum(), 1e-300)

    return {
        "recall": ratio(hits / np.maximum(there, 1), there > 0),
        "precision": ratio(hits / np.maximum(said, 1), said > 0),
        "pooled_recall": ratio(hits, there),
        "pooled_precision": ratio(hits, said),
        "recall[0]": ratio(chosen[..., 0] & SETS[:, 0], SETS[:, 0]),
        "precision[1]": ratio(chosen[..., 1] & SETS[:, 1], chosen[..., 1]),
        "hamming": ratio(wrong * answered, answered),
    }


def simulate(demand, n, runs, delta):
    """How many runs gave a model, and how many of those broke their promise."""
    rng, given, broken = np.random.default_rng(0), 0, 0
    for _ in range(runs):
        try:
            model = lw.guarantee(Oracle(), *sample(n, rng), **demand, delta=delta)
        except GuaranteeError:
            continue
        truth, claims = (
            true_figures(model),
            (re.fullmatch(r"(.*)([<>])=(.*)", each.demand).groups() for each in model.promises_),
        )
        given, broken = (
            given + 1,
            broken + any((truth[name] < float(level)) == (side == ">") for name, side, level in claims),
        )
    return given, broken


DEMANDS = [
    *({"demand": text} for text in ("recall>=0.93", "precision>=0.88", "pooled_recall>=0.9", "pooled_precision>=0.88")),
    *(
        {"demand": text}
        for text in ("recall[0]>=0.9", "precision[1]>=0.85", "hamming<=0.12", "recall>=0.85, precision>=0.75")
    ),
    {"max_loss": 0.09},
]


@pytest.mark.parametrize("demand", DEMANDS, ids=str)
def test_a_guarantee_is_broken_no_more_often_than_delta(demand):
    given, broken = simulate(demand, 100, 100, 0.2)
    assert broken <= 20
    assert given + simulate(demand, 1500, 5, 0.2)[0] > 0


@pytest.mark.parametrize(
    "demand", [{"demand": "precision>=0.85"}, {"demand": "pooled_precision>=0.85"}, {"max_loss": 0.09}], ids=str
)
def test_refusing_is_no_way_out(demand):
    assert simulate(demand, 2000, 20, 0.05) in ((20, 0), (20, 1))


def test_a_refusal_gives_a_level_that_passes_and_the_rows_it_would_take():
    X, Y = sample(20, np.random.default_rng(0))
    with pytest.raises(GuaranteeError, match="at best recall>=") as refusal:
        lw.guarantee(Oracle(), X, Y, "recall>=0.99")
    for from_table in (False, True):
        assert lw.guarantee(Oracle(), X, Y, f"recall>={refusal.value.best_levels[0]}", from_table=from_table).promises_
    assert lw.guarantee(
        Oracle(), *sample(refusal.value.rows_needed, np.random.default_rng(1)), "recall>=0.99"
    ).promises_


def table_of(X, Y, wanted, delta):
    """`wanted` is a demand, or a number for max_loss."""
    examination = Examination.of(Oracle(), X, Y, groups=None, reviewing=not isinstance(wanted, str), delta=delta)
    return examination, level_table(examination.test, examination.demands(wanted))


def test_a_user_who_takes_a_false_line_whenever_three_tables_have_one_is_wrong_no_more_often_than_delta():
    rng, broken, n_lines = np.random.default_rng(0), 0, 0
    for _ in range(40):
        X, Y = sample(400, rng)
        false = []
        for wanted in ("recall[0]>=0.5", "precision[1]>=0.5", 0.5):
            examination, lines = table_of(X, Y, wanted, 0.3)
            for line in lines:
                (demand,) = line.demands
                true = true_figures(examination._wrapped(examination.test, [demand], line.cut))
                false.append(demand.level(true[re.split("[<>]", str(demand))[0]]) > demand.allowed)
        broken += any(false)
        n_lines += len(false)
    assert broken <= 12
    assert n_lines > 40 * 6


@pytest.mark.parametrize("demand", [*DEMANDS, {"demand": "recall[0]>=0.9, recall[2]>=0.9, precision>=0.5"}], ids=str)
def test_every_line_of_a_table_is_granted_and_from_the_table_by_the_rule_that_it_shows(demand):
    X, Y = sample(500, np.random.default_rng(0))
    _, lines = table_of(X, Y, *demand.values(), 0.05)
    assert lines
    for line in lines:
        taken = (
            {"max_loss": line.demands[0].allowed} if "max_loss" in demand else {"demand": list(map(str, line.demands))}
        )
        assert lw.guarantee(Oracle(), X, Y, **taken).promises_
        assert replace(lw.guarantee(Oracle(), X, Y, **taken, from_table=True).cut_, least_candidate=None) == line.cut


def test_a_level_stricter_than_any_line_is_not_granted_from_the_table():
    X, Y = sample(500, np.random.default_rng(0))
    _, (strictest, *_) = table_of(X, Y, "recall>=0.5", 0.05)
    demand = f"recall>={1.002 - strictest.demands[0].allowed}"
    assert lw.guarantee(Oracle(), X, Y, demand).promises_
    with pytest.raises(GuaranteeError, match="from their table"):
        lw.guarantee(Oracle(), X, Y, demand, from_table=True)


def test_training_guarantee_and_certifying_rows_must_differ_and_a_loose_demand_changes_nothing(logistic_rows, tmp_path):
    train, testing, new = (logistic_rows(n=500, seed=seed)[:2] for seed in range(3))
    model = lw.MultilabelClassifier(effort="fast").fit(*train)
    with pytest.raises(InputError, match="has not seen"):
        lw.guarantee(model, *train, "recall>=0.9")
    np.testing.assert_array_equal(lw.guarantee(model, *testing, "recall>=0.3").predict(new[0]), model.predict(new[0]))
    lw.save(strict := lw.guarantee(model, *testing, ["recall>=0.9", "recall[2]>=97%"]), tmp_path / "m.lw")
    np.testing.assert_array_equal(lw.load(tmp_path / "m.lw").predict(new[0]), strict.predict(new[0]))
    assert lw.certify(strict, *new).upper is not None
    with pytest.warns(lw.errors.LabelwiseWarning):
        assert lw.certify(strict, *testing).upper is None


def test_review_works_on_the_shares_of_a_vote():
    X, y = load_digits(return_X_y=True)
    vote = lw.MajorityVote(DecisionTreeClassifier(), max_voters=25).fit(X[::4], y[::4])
    model = lw.guarantee(vote, X[1::2], y[1::2], max_loss=0.03)
    answered = ~model.needs_review(X[2::4])
    assert 0.6 < answered.mean() < 1
    assert (model.predict(X[2::4]) != y[2::4])[answered].mean() < 0.03 < 1 - vote.score(X[2::4], y[2::4])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("recall<=0.9", "worse"),
        ("recal>=0.9", '"recall"'),
        ("recall>=1", "between"),
        ("recall[9]>=0.5", "no label"),
        ("high", "cannot be read"),
    ],
)
def test_a_bad_demand_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        lw.guarantee(Oracle(), *sample(50, np.random.default_rng(0)), text)


def test_the_command_line_guarantees_and_marks_rows_for_review(cli, tickets, tmp_path):
    options = "--labels", "tags", "--effort", "fast", "--out", tmp_path / "m.lw"
    fit = cli.json("fit", tickets, *options, "--guarantee", "recall>=0.8", "--max-loss", 0.27)
    assert [each["demand"] for each in fit["guarantees"]] == ["recall>=0.8", "f1<=0.27"]
    assert fit["training_rows"] + sum(each["n"] for each in fit["guarantees"]) + fit["certificate"]["n"] <= 1500
    kinds, coins = np.random.default_rng(0).integers(3, size=1500), np.random.default_rng(1).integers(2, size=1500)
    rows = [f"k{kind},{'ab'[coin if kind == 2 else kind]}\n" for kind, coin in zip(kinds, coins, strict=True)]
    (tossed := tmp_path / "tossed.csv").write_text("kind,tags\n" + "".join(rows))
    assert cli.json("fit", tossed, *options, "--max-loss", 0.05)["review"]["answered"] > 0.5
    marked = cli.json("predict", tmp_path / "m.lw", tossed)
    assert marked["review"] == list(map(bool, marked["candidates"])) == (kinds == 2).tolist()
    assert "would take" in cli.error("fit", tickets, *options, "--guarantee", "recall>=0.999")


def test_a_promise_that_a_later_one_voids_is_dropped():
    rng, model = np.random.default_rng(0), Oracle()
    steps = [{"demand": "recall>=0.9"}, {"max_loss": 0.2}, {"max_loss": 0.3}, {"demand": "precision>=0.8"}]
    kept = []
    for step in steps:
        model = lw.guarantee(model, *sample(800, rng), **step)
        kept.append([each.demand for each in model.promises_])
    assert kept[2:] == [["recall>=0.9", "hamming<=0.3"], ["precision>=0.8"]]


def test_a_guarantee_still_knows_the_rows_and_groups_that_trained_the_model(logistic_rows):
    (X, Y, _), (X_new, Y_new, _), groups = logistic_rows(), logistic_rows(seed=1), np.arange(400) // 4
    pipeline = make_pipeline(StandardScaler(), lw.MultilabelLogistic()).fit(X, Y)
    few = lw.MultilabelLogistic().fit(X[:, :4] > 0, Y)
    for model, view in ((pipeline, lambda rows: rows), (few, lambda rows: rows[:, :4] > 0)):
        with pytest.warns(lw.errors.LabelwiseWarning):
            assert lw.certify(lw.guarantee(model, view(X_new), Y_new, "recall>=0.8"), view(X), Y).upper is None
    grouped = lw.MultilabelClassifier(effort="fast").fit(X, Y, groups=groups)
    assert "groups also trained" in lw.certify(grouped, X_new, Y_new, groups=groups).reason
    assert lw.certify(grouped, X_new, Y_new, groups=groups + 100).upper is not None


class Sure:
    """It knows the labels a and b, and gives both to every row."""

    label_names_ = ("a", "b")

    def predict(self, X):
        return np.ones((len(X), 2), int)

    predict_proba = predict


@pytest.mark.parametrize(("demand", "true"), [("recall", 0.9 + 0.1 / 6), ("pooled_recall", 2 / 3), ("micro_f1", 0.8)])
def test_every_label_that_the_model_never_saw_counts_as_missed(demand, true):
    Y = [{"a", "b", *(map(str, range(10)) if row % 10 == 0 else ())} for row in range(4000)]
    X = np.arange(4000)[:, None]
    with pytest.raises(GuaranteeError):
        lw.guarantee(Sure(), X, Y, f"{demand}>={true + 0.005:.3f}")
    (promise,) = lw.guarantee(Sure(), X, Y, f"{demand}>={true - 0.1:.3f}").promises_
    assert promise.observed == pytest.approx(true, abs=0.02)
    assert ("up to 10 labels that the model never saw" in str(promise)) == (demand != "recall")


def test_a_guarantee_holds_on_sorted_rows():
    rng, broken = np.random.default_rng(0), 0
    for _ in range(100):
        X, Y = sample(300, rng)
        order = np.argsort((Oracle().predict(X) != Y).sum(1), kind="stable")
        with suppress(GuaranteeError):
            broken += (
                true_figures(lw.guarantee(Oracle(), X[order], Y[order], "precision>=0.85", delta=0.2))["precision"]
                < 0.85
            )
    assert broken <= 20


@pytest.mark.parametrize("metric", ["recall", "pooled_precision", "recall[0]", "hamming"])
def test_a_promise_is_refuted_when_it_is_false_and_seldom_when_it_just_holds(metric):
    rng = np.random.default_rng(0)
    model = lw.guarantee(Oracle(), *sample(500, rng), "recall>=0.5")
    true, (side, stricter) = true_figures(model)[metric], ("<=", -0.06) if metric == "hamming" else (">=", 0.07)

    def refuted(level, n):
        model.promises_ = (replace(model.promises_[0], demand=f"{metric}{side}{level:.9f}"),)
        return retests(model, [promise_terms(model, label_answers(model, *sample(n, rng)))], None, 0.1)[0].refuted

    assert sum(refuted(true, 200) for _ in range(300)) <= 45
    assert refuted(true + stricter, 1000)


def test_a_promise_on_a_model_that_keeps_no_rows_says_that_they_were_not_checked():
    (promise,) = lw.guarantee(Oracle(), *sample(500, np.random.default_rng(0)), "recall>=0.5").promises_
    assert "not checked that these rows are new to the Oracle" in str(promise)


def test_a_promise_is_tested_again_on_the_labels_that_it_covers():
    def tagged(seed, extra):
        X = np.random.default_rng(seed).normal(size=(400, 1))
        return X, [{"high" if x > 0 else "low", *extra} for x in X[:, 0]]

    model = lw.guarantee(lw.MultilabelLogistic().fit(*tagged(0, ())), *tagged(1, ()), "pooled_recall>=0.8")
    (retest,) = retests(model, [promise_terms(model, label_answers(model, *tagged(2, ["new"])))], None, 0.05)
    assert "over the labels that the model has seen" in str(model.promises_[0])
    assert (retest.met, retest.refuted) == (True, False)
    assert retest.with_all_labels == pytest.approx(retest.observed / 2)


def many_labels(n, rng):
    """Thirty labels, of which a row has about five, or else seldom any. Its features are their chances."""
    P = rng.beta(0.3, 1.5, size=(n, 30)) * rng.choice([0.1, 1], size=(n, 1))
    return P, (rng.random(P.shape) < P).astype(int)


class ReadsItsChances:
    def predict_proba(self, X):
        return X

    def predict(self, X):
        return (X > 0.5).astype(int)


def test_candidates_hold_the_stated_share_of_the_true_labels_of_new_rows_and_little_more():
    rng, recalls = np.random.default_rng(0), []
    X, Y = many_labels(2000, rng)
    for _ in range(10):
        model = lw.guarantee(ReadsItsChances(), *many_labels(600, rng), max_loss=0.06)
        marked = np.flatnonzero(model.needs_review(X) & Y.any(1))
        offered = model.predict_candidates(X[marked])
        found = [Y[row, list(map(int, names))].sum() / Y[row].sum() for row, names in zip(marked, offered, strict=True)]
        recalls.append(np.mean(found))
    estimate = model.promises_[0].candidates
    assert 0.895 < np.mean(recalls) < 0.92
    assert (estimate.recall, estimate.complete, estimate.size) == pytest.approx(
        (recalls[-1], np.mean(np.equal(found, 1)), np.mean(list(map(len, offered)))), rel=0.2
    )
    assert "no promise" in str(estimate)


def test_confidence_is_lowest_on_the_rows_for_review_and_orders_them_by_their_loss():
    rng = np.random.default_rng(0)
    model = lw.guarantee(ReadsItsChances(), *many_labels(600, rng), max_loss=0.06)
    X, Y = many_labels(3000, rng)
    confidence, marked, losses = model.confidence(X), model.needs_review(X), (model.predict(X) != Y).mean(1)
    np.testing.assert_array_equal(np.concatenate([each.confidence for each in model._predictions(X)]), confidence)
    assert confidence[marked].max() < confidence[~marked].min()
    for rows in np.array_split(np.argsort(confidence), 3):
        assert 1 - confidence[rows].mean() == pytest.approx(losses[rows].mean(), abs=0.01)
