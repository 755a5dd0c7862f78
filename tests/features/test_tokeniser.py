"""Batch models and streams cut a text into the same words, and a stored model keeps the words that it learned."""

import gzip
import pickle
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import labelwise as lw
from labelwise.errors import ModelFileError
from labelwise.features import terms, tokeniser
from labelwise.features.tokeniser import LATEST_TOKENISER, words_of, words_of_each
from labelwise.online import BanditClassifier, OnlineClassifier
from labelwise.online.hashing import term_buckets
from labelwise.tables.inputs import TEXT_COLUMN
from tests.released import samples

RELEASE = Path(__file__).parents[1] / "released" / "format-1"
HINDI = "मेरा खाता बंद है"
WORDS = {
    HINDI: HINDI.split(),
    "வணக்கம் உலகம்": ["வணக்கம்", "உலகம்"],
    "Cafe\u0301 \uff21\uff11, ΟΔΟΣ": ["café", "a1", "οδος"],
    "退款ok": ["退", "款", "ok"],
    "paid $5/month?! 🙂": ["paid", "$", "5", "month", "?", "!", "🙂"],
    "": [],
}
RELEASED_BUCKETS = [
    257340, 672785, 839775, 327000, 87458, 394274, 887824, 754143, 550158, 26875, 350592, 369198, 960688, 733828,
    926751, 714784, 619935, 721862, 196013, 275584, 409908, 1033477, 717869,
]  # fmt: skip
"""What the code of format 1 made of `HINDI`."""


def buckets_of(model, text):
    """The features that a stream learner makes of a text."""
    if isinstance(model, BanditClassifier):
        return model.choose(text).features[0].tolist()
    return model._row(text).buckets.tolist()


def test_a_text_has_the_same_words_alone_as_in_a_column():
    column = pl.DataFrame({"text": list(WORDS)}).select(words_of_each(pl.col("text"), LATEST_TOKENISER))
    assert column["text"].to_list() == list(WORDS.values())
    assert [words_of(text, LATEST_TOKENISER) for text in WORDS] == list(WORDS.values())


@pytest.mark.parametrize("model", [OnlineClassifier(), BanditClassifier(2)], ids=["full", "bandit"])
def test_a_new_stream_keeps_four_hindi_words_as_four_also_once_saved(model, tmp_path):
    words = HINDI.split()
    pairs = [" ".join(words[at : at + 2]) for at in range(3)]
    expected = set(term_buckets(TEXT_COLUMN, [*words, *pairs], LATEST_TOKENISER))  # A list's names are not cut.
    assert set(buckets_of(model, HINDI)) == expected
    lw.save(model, tmp_path / "model.lw")
    for copy in (lw.load(tmp_path / "model.lw"), pickle.loads(pickle.dumps(model))):
        assert set(buckets_of(copy, HINDI)) == expected


def test_the_command_learns_four_words_and_three_pairs_from_four_hindi_words(cli, write, tmp_path):
    rows = write("rows.csv", "text,tags\n" + f"{HINDI},a\n" * 5)
    cli("stream", rows, "--labels", "tags", "--checkpoint", tmp_path / "state.lw")
    assert np.count_nonzero(lw.load(tmp_path / "state.lw").linear_.slot_of) == 4 + 3


@pytest.mark.parametrize("name", ["online.lw", "online.pickle.gz", "stream.lw", "bandit.lw"])
def test_a_released_stream_keeps_its_features_also_once_saved_again(name, tmp_path):
    path = RELEASE / name
    model = lw.load(path) if path.suffix == ".lw" else pickle.loads(gzip.decompress(path.read_bytes()))
    assert buckets_of(model, HINDI) == RELEASED_BUCKETS
    lw.save(model, tmp_path / "again.lw")
    assert buckets_of(lw.load(tmp_path / "again.lw"), HINDI) == RELEASED_BUCKETS


def test_a_released_stream_takes_no_short_text_as_a_whole():
    assert len(buckets_of(lw.load(RELEASE / "stream.lw"), "yes, now")) == len(["yes", "now", "yes now"])


@pytest.mark.parametrize("name", ["stream", "bandit"])
def test_a_released_checkpoint_resumes_with_its_own_words(name, cli, write):
    state = write("state.lw", (RELEASE / f"{name}.lw").read_bytes())
    rows = write("rows.csv", samples.FIRST_TICKETS + f"T9999,{HINDI},team,web,5,billing\n")
    command, *options = samples.COMMANDS[name].split()
    cli(command, rows, *options, "--checkpoint", state, "--resume")
    assert lw.load(state).linear_.slot_of[term_buckets("message", HINDI, tokeniser=1)].all()


def test_a_released_stream_that_is_fitted_anew_takes_the_latest_tokeniser():
    model = lw.load(RELEASE / "stream.lw").fit([HINDI], [{"a"}])
    assert buckets_of(model, HINDI) == buckets_of(OnlineClassifier(), HINDI)


def test_a_stream_tells_apart_categories_that_differ_only_in_a_sign():
    groups = ["A+", "A-", "<5", ">5"]
    model = OnlineClassifier().fit(30 * [{"group": group} for group in groups], 30 * [{group} for group in groups])
    assert model.predict_labels([{"group": group} for group in groups]) == [[group] for group in groups]


def test_a_file_that_names_an_unknown_tokeniser_is_refused(tmp_path):
    model = OnlineClassifier().fit([HINDI], [{"a"}])
    model.tokeniser_ = LATEST_TOKENISER + 1
    lw.save(model, tmp_path / "model.lw")
    with pytest.raises(ModelFileError, match="tokeniser"):
        lw.load(tmp_path / "model.lw")


@pytest.mark.filterwarnings("ignore:A feature all but gives")
def test_a_batch_model_keeps_its_words_when_a_later_tokeniser_comes(tmp_path, monkeypatch):
    texts = 15 * ["card declined", "cannot log in"]
    model = lw.MultilabelClassifier(effort="fast").fit(texts, 15 * [{"billing"}, {"login"}])
    lw.save(model, tmp_path / "model.lw")
    released_rows = samples.rows_for("classifier")
    before = model.predict_proba(texts), lw.load(RELEASE / "classifier.lw").predict_proba(released_rows)

    monkeypatch.setitem(tokeniser._PATTERNS, LATEST_TOKENISER + 1, re.compile(r"\w"))
    monkeypatch.setattr(terms, "LATEST_TOKENISER", LATEST_TOKENISER + 1)
    np.testing.assert_array_equal(lw.load(tmp_path / "model.lw").predict_proba(texts), before[0])
    np.testing.assert_array_equal(lw.load(RELEASE / "classifier.lw").predict_proba(released_rows), before[1])
