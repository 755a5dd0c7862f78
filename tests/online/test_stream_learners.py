import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import labelwise as lw
from labelwise.bounds.sequence import RunningLoss
from labelwise.errors import InputError
from labelwise.losses.names import as_loss
from labelwise.online import BanditClassifier, Decision, OnlineClassifier, progressive
from labelwise.online.posterior import label_posterior
from labelwise.online.rule_losses import rule_losses
from labelwise.online.rules import rule_thresholds
from labelwise.online.seen_labels import SeenLabels


def one_by_one(model, xs, ys):
    answers = []
    for x, y in zip(xs, ys, strict=True):
        answers.append(model.predict_one(x))
        model.learn_one(x, y)
    return np.array([np.pad(answer, (0, len(model.label_names_) - len(answer))) for answer in answers])


def worst_label(Y_true, Y_pred):
    return (Y_true != Y_pred).max(1)


@pytest.mark.parametrize("loss", ["hamming", "subset", "f1", lw.losses.Costs(3, 1), worst_label])
def test_a_batch_equals_its_rows_in_any_form(loss, logistic_rows):
    X, Y, _ = logistic_rows(n=200)
    X, Y = X.clip(-0.5) + 0.5, np.where(np.arange(200)[:, None] % 17 == 3, np.nan, Y)
    expected = progressive(OnlineClassifier(loss), X, Y)
    for rows in (X, sparse.csr_matrix(X), [dict(enumerate(x)) for x in X]):
        np.testing.assert_array_equal(one_by_one(OnlineClassifier(loss), rows, Y), expected)


def test_texts_frames_and_new_labels_do_too(tickets):
    data = lw.read(tickets, labels="tags")
    frame, sets = (
        data.X[:300],
        [{name for name, on in zip(data.label_names, row, strict=True) if on} for row in data.Y[:300]],
    )
    for X, rows in ((frame, frame.to_dicts()), (frame["message"].to_list(),) * 2):
        batch, single = OnlineClassifier(), OnlineClassifier()
        np.testing.assert_array_equal(progressive(batch, X, sets), one_by_one(single, rows, sets))
        assert batch.label_names_ == single.label_names_ != data.label_names
        assert batch.score(X, sets) > -0.2


@pytest.mark.parametrize("loss", ["hamming", "subset", "f1", "f2", "jaccard", "costs:3,1"])
def test_the_kernels_losses_are_the_librarys(loss, logistic_rows):
    X, Y, _ = logistic_rows(n=60)
    model = OnlineClassifier(loss).fit(X, Y)
    mixture = model.mixture_
    seen = SeenLabels(*mixture.labels, mixture.sets, mixture.set_counts)
    rules = slice(None if loss == "subset" else -1)  # The common sets are tried under no other loss.
    for x, truth in zip(X[:20], Y[:20].astype(np.int8), strict=True):
        P = model.predict_proba_one(x).astype(np.float32)
        by_kernel = rule_losses(model._kernel_loss, P, rule_thresholds(P), seen, truth)
        by_calling = model._rule_losses(model._row(x), truth, np.zeros(0, np.float32))
        np.testing.assert_allclose(by_kernel[rules], by_calling[rules], atol=1e-6)


def test_a_function_is_not_asked_for_the_loss_of_a_row_before_any_label():
    model = OnlineClassifier(worst_label).fit(["hello", *9 * ["card"]], [set(), *9 * [{"billing"}]])
    assert model.predict_labels(["card"]) == [["billing"]]


def test_it_scales_its_inputs_and_nears_the_best_loss(logistic_rows):
    X, Y, P = logistic_rows(n=3000)
    for rows in (X, X * np.logspace(-6, 6, 6) + 1e8 * np.logspace(-6, 6, 6)):
        assert (progressive(OnlineClassifier("hamming"), rows, Y) != Y)[1000:].mean() < ((P > 0.5) != Y)[
            1000:
        ].mean() + 0.01


def test_it_recovers_from_a_drift(logistic_rows):
    X, Y, P = logistic_rows(n=32_000)
    X[30_000:] *= -1
    assert (progressive(OnlineClassifier("hamming"), X, Y) != Y)[-1000:].mean() < ((P > 0.5) != Y).mean() + 0.03


def test_memory_stays_bounded_as_new_words_keep_coming():
    model, sizes = OnlineClassifier(max_features=200), []
    for start in (0, 1000):
        model.partial_fit([f"w{at} v{at}" for at in range(start, start + 1000)], [{"a"}] * 1000)
        sizes.append(len(pickle.dumps(model)))
    assert sizes[0] == sizes[1]


def test_it_starts_from_a_batch_model_and_survives_a_file(logistic_rows, tmp_path):
    batch, (X, Y, _) = lw.MultilabelLogistic().fit(*logistic_rows()[:2]), logistic_rows(n=100, seed=1)
    model = OnlineClassifier("hamming", start=batch)
    np.testing.assert_allclose(model.predict_proba(X), batch.predict_proba(X), atol=0.01)
    lw.save(model.partial_fit(X[:50], Y[:50]), tmp_path / "m.lw")
    np.testing.assert_array_equal(
        one_by_one(lw.load(tmp_path / "m.lw"), X[50:], Y[50:]), progressive(model, X[50:], Y[50:])
    )


def test_bad_rows_and_predictions_leave_the_model_unchanged(logistic_rows):
    X, Y, _ = logistic_rows(n=30)
    model = OnlineClassifier().fit(pd.DataFrame(X), Y)
    before = pickle.dumps(model)
    model.predict_one({"new": 1.0, "text": "unseen words"})
    for x, y in ((X[0] * np.inf, Y[0]), (X[0], Y[0] + 2), (X[0], Y[0, :2]), (X, Y[0])):
        with pytest.raises(InputError):
            model.learn_one(x, y)
    assert pickle.dumps(model) == before
    with pytest.raises(InputError, match="pools"):
        OnlineClassifier("macro_f1").learn_one(X[0], Y[0])


def test_the_confidence_sequence_holds_at_every_moment_under_drift():
    rng, means, failures = np.random.default_rng(0), np.repeat([0.05, 0.6, 0.2], 200), 0
    for _ in range(200):
        running, losses, held = RunningLoss(), rng.random(600) < means, True
        for start in range(0, 600, 30):
            running = running.after(losses[start : start + 30])
            low, high = running.interval(0.05)
            held &= low <= means[: running.n].mean() <= high
        failures += not held
    assert failures <= 10
    assert high - low < 0.16


@pytest.mark.parametrize("loss", ["hamming", "f1", "subset", "costs:3,1", worst_label])
def test_the_posterior_is_that_of_listing_every_label_set(loss):
    rng, truths = np.random.default_rng(0), np.array(list(product([False, True], repeat=5)))
    for _ in range(10):
        P, played = rng.random(5), rng.random(5) < 0.5
        losses = as_loss(loss).per_row(truths, np.tile(played, (32, 1)))
        seen = rng.choice(losses)
        weights = np.where(truths, P, 1 - P).prod(1) * np.isclose(losses, seen)
        np.testing.assert_allclose(
            label_posterior(as_loss(loss), P, played, seen, rng), weights @ truths / weights.sum(), atol=1e-12
        )


@pytest.mark.parametrize(("loss", "delay"), [("hamming", 1), ("f1", 50), ("subset", 1)])
def test_a_bandit_beats_the_best_constant_also_with_late_and_lost_feedback(loss, delay, logistic_rows):
    X, _, P = logistic_rows(n=2500)
    Y, cost, bandit, waiting, losses = P > 0.5, as_loss(loss), BanditClassifier(4, loss), [], []
    for x, y in zip(X, Y, strict=True):
        decision = bandit.choose(x)
        losses.append(cost([y], [decision.labels])[0])
        waiting += [(decision, losses[-1])] * (decision.id % 10 > 0)
        while len(waiting) >= delay and decision.id % delay == 0:
            bandit.observe(*waiting.pop())
    constant = min(cost(Y, np.tile(answer, (len(Y), 1))).mean() for answer in product((0, 1), repeat=4))
    assert np.mean(losses[-500:]) < 0.7 * constant


def test_a_decisions_probability_is_its_frequency():
    bandit = BanditClassifier(2, candidates=[[1, 1], [0, 1]])
    decisions = [bandit.choose([1.0]) for _ in range(3000)]
    stated = {tuple(each.labels): each.probability for each in decisions}
    assert sum(stated.values()) == pytest.approx(1)
    for labels, chance in stated.items():
        assert np.mean([tuple(each.labels) == labels for each in decisions]) == pytest.approx(chance, abs=0.03)


def test_a_decision_travels_and_is_observed_once_and_in_time(tmp_path):
    bandit = BanditClassifier(3, max_pending=2)
    old, kept, _ = (bandit.choose({"size": np.nan, "text": "hello"}) for _ in range(3))
    lw.save(bandit, tmp_path / "b.lw")
    elsewhere = lw.load(tmp_path / "b.lw")
    elsewhere.observe(Decision.from_json(kept.to_json()), 0)
    before = pickle.dumps(elsewhere)
    for decision, loss, message in (
        (kept, 0, "already"),
        (old, 0, "max_pending"),
        (_, 1.5, "0 to 1"),
        (_, np.nan, "0 to 1"),
    ):
        with pytest.raises(InputError, match=message):
            elsewhere.observe(decision, loss)
    assert pickle.dumps(elsewhere) == before
    bandit.observe(kept, 0)
    assert bandit.choose("hello").probability == elsewhere.choose("hello").probability
