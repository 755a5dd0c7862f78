"""Copies of training rows flatter a model. At delta = 0.1 a correct bound fails at most 45 times in 300."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

import labelwise as lw
from labelwise.errors import LabelwiseWarning
from labelwise.features import sketch

pytestmark = pytest.mark.filterwarnings("ignore::labelwise.errors.LabelwiseWarning")
RUNS, DELTA, ALLOWED = 300, 0.1, 45


def silent(X):
    """A model of ours that has seen `X` and always says 0, so that a row's loss is its label."""
    return lw.PerLabel(DummyClassifier()).fit(X, np.zeros((len(X), 1)))


def texts(n, seed, words=5):
    letters = np.random.default_rng(seed).choice(list("abcdefghijklmnopqrstuvwxyzß"), (n, words, 6))
    return [" ".join(map("".join, row)) for row in letters]


@pytest.mark.parametrize(
    "edit",
    [
        str,
        str.upper,
        "RE: {}".format,
        "Fwd: AW[2]: [External] {}".format,
        "> {}!".format,
        lambda t: t.replace(" ", "\t "),
    ],
)
@pytest.mark.parametrize("times", [1, 2, 7])
def test_near_copies_of_the_training_rows_get_no_bound(edit, times):
    seen = texts(200, 0)
    model = silent(seen * times)
    some = [edit(text) for text in seen[:40]]
    assert lw.certify(model, some, np.zeros((40, 1))).upper is None
    fresh = lw.certify(model, [edit(text) for text in texts(40, 1)], np.zeros((40, 1)))
    assert (fresh.upper is None, fresh.new_rows, fresh.notes) == (False, None, ())


def test_all_the_training_rows_in_another_order_get_no_bound_however_often_they_repeat():
    X = np.random.default_rng(0).normal(size=(100, 2)).repeat(20, 0)
    assert lw.certify(silent(X), X[::-1], np.zeros((2000, 1))).upper is None


@pytest.mark.parametrize(
    ("words", "column", "copy"), [(1, "size", False), (2, "size", True), (5, "sent", True), (20, "size", True)]
)
def test_replies_with_another_date_or_number_are_copies_unless_their_text_is_a_word(words, column, copy):
    seen = pd.DataFrame({"text": texts(60, 0, words), "sent": pd.Timestamp("2024-01-01"), "size": 1.5})
    replies = seen.assign(
        text="Re: " + seen.text, **{column: seen[column] + (pd.Timedelta("1D") if column == "sent" else 1)}
    )
    assert lw.certify(silent(seen), replies, np.zeros((60, 1))).copy_share == copy


@pytest.mark.parametrize(("loss_on_known_texts", "told"), [(0.5, False), (0.0, True)], ids=["stock phrases", "replies"])
def test_texts_that_recur_with_other_numbers_are_told_of_when_they_flatter_the_model(loss_on_known_texts, told):
    rng = np.random.default_rng(0)
    drawn = pd.DataFrame({"text": rng.choice(texts(600, 0), 900), "size": rng.normal(size=900)})
    seen, held = drawn[:600], drawn[600:]
    known = held.text.isin(seen.text).to_numpy()
    Y = rng.random((300, 1)) < np.where(known, loss_on_known_texts, 0.5)[:, None]
    certificate = lw.certify(silent(seen), held, Y)
    assert certificate.upper is not None
    assert certificate.copy_share == pytest.approx(told * known.mean())
    assert (certificate.new_rows is not None and certificate.new_rows.upper > 0.5) == told


def test_rows_with_a_large_offset_are_not_taken_for_copies():
    X = 1.7e12 + np.random.default_rng(0).normal(size=(400, 1))
    assert lw.certify(silent(X[:200]), X[200:], np.zeros((200, 1))).copy_share < 0.1


def test_new_rows_is_the_certificate_of_the_rows_that_are_no_copies_and_leads_when_copies_are_common():
    seen, fresh = texts(300, 0), texts(50, 1)
    Y = np.arange(150)[:, None] >= 130
    with pytest.warns(LabelwiseWarning):
        certificate = lw.certify(silent(seen), seen[:100] + fresh, Y)
    alone = lw.certify(silent(seen), fresh, Y[100:])
    assert (certificate.new_rows.risk, certificate.new_rows.upper, certificate.new_rows.n) == (0.4, alone.upper, 50)
    assert "no near copy" in certificate.verdicts()[0]
    assert "67%" in certificate.finding()


@pytest.mark.parametrize("loss", ["hamming", "subset"])
def test_the_bound_on_new_rows_holds_among_copies_and_repeats(loss):
    rng = np.random.default_rng(0)
    seen = rng.normal(size=(200, 1))
    model, fails = silent(seen), 0
    for _ in range(RUNS):
        X = np.vstack([seen[:100], rng.normal(size=(30, 1)).repeat(5, 0)])
        Y = np.append(np.zeros(100), (rng.random(30) < 0.4).repeat(5))[:, None]
        fails += lw.certify(model, X, Y, loss=loss, delta=DELTA).new_rows.upper < 0.4
    assert fails <= ALLOWED


def test_the_plain_bound_holds_when_each_row_is_given_ten_times():
    rng = np.random.default_rng(0)
    model = silent(rng.normal(size=(500, 1)))
    samples = ((rng.normal(size=(30, 1)).repeat(10, 0), (rng.random((30, 1)) < 0.4).repeat(10, 0)) for _ in range(RUNS))
    certificates = [lw.certify(model, X, Y, loss="subset", delta=DELTA) for X, Y in samples]
    assert sum(certificate.upper < 0.4 for certificate in certificates) <= ALLOWED
    assert {certificate.n for certificate in certificates} == {30}


def test_rows_that_repeat_by_chance_keep_both_bounds_and_both_hold():
    rng = np.random.default_rng(0)
    chances = 1 / np.arange(1, 2001) / (1 / np.arange(1, 2001)).sum()
    wrong = rng.random(2000) < np.linspace(0, 0.8, 2000)
    fails, refusals = np.zeros(2), 0
    for _ in range(RUNS):
        seen, held = rng.choice(2000, 400, p=chances), rng.choice(2000, 200, p=chances)
        new = ~np.isin(np.arange(2000), seen)
        certificate = lw.certify(silent(seen[:, None]), held[:, None], wrong[held, None], delta=DELTA)
        refusals += certificate.upper is None
        fails[0] += (certificate.upper or 1) < chances @ wrong
        fails[1] += certificate.new_rows.upper < np.average(wrong[new], weights=chances[new])
    assert (fails <= ALLOWED).all()
    assert refusals <= 1


def test_past_the_sketchs_size_a_sample_of_the_rows_stands_for_all(monkeypatch):
    monkeypatch.setattr(sketch, "_MOST_NEAR_HASHES", 500)
    X = np.random.default_rng(0).normal(size=(3000, 1))
    model = silent(X[:2000])
    certificate = lw.certify(model, X[1000:], np.arange(2000)[:, None] >= 1000)
    assert (len(model.seen_.hashes), certificate.upper, certificate.new_rows.risk) == (500, None, 1)
    assert certificate.copy_share == pytest.approx(0.5, abs=0.1)


def test_a_file_of_copies_gets_its_bound_on_new_rows_in_every_output(cli, write, tmp_path):
    labels = np.random.default_rng(0).choice(list("abcd"), 300)
    lines = [
        f"{prefix}{text},{label}\n"
        for prefix in ("", "RE: ")
        for text, label in zip(texts(300, 0), labels, strict=True)
    ]
    command = "fit", write("twice.csv", "text,tags\n" + "".join(lines)), "--labels", "tags", "--effort", "fast"
    fit = cli.json(*command, "--out", tmp_path / "m.lw", "--report", tmp_path / "r.html")
    stored = lw.load(tmp_path / "m.lw").certificate_.new_rows
    assert fit["certificate"]["new_rows"]["upper"] == stored.upper > 0.6
    assert stored.sentence() in cli(*command).stdout
    assert stored.sentence() in (tmp_path / "r.html").read_text()
    assert "near copy" in cli.json(*command, "--guarantee", "recall>=0.5")["guarantees"][0]["sentence"]


def test_a_file_in_which_no_held_out_text_is_new_gets_no_bound(cli, write):
    lines = [f"{text},{'ab'[at % 2]}\n" for at, text in enumerate(texts(100, 0))] * 12
    fit = cli.json("fit", write("dozen.csv", "text,tags\n" + "".join(lines)), "--labels", "tags", "--effort", "fast")
    assert (fit["certificate"]["risk"], fit["certificate"]["upper"]) == (0, None)
