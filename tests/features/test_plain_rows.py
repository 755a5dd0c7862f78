"""A few rows skip the table, and must come out just as the table's do."""

import sys
import unicodedata
import warnings
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import labelwise as lw
from labelwise.features import tokeniser
from labelwise.features.encoder import Encoder
from labelwise.features.plain_rows import plain_rows
from labelwise.features.schema import Schema
from labelwise.runtime.parts import Whole
from labelwise.tables.inputs import as_table

TRAINING = {
    "text": ["the café is open today, really!", "we pay $5 for the refund today", "東京 is far from the café"] * 9,
    "plan": ["Team", "3", "a b"] * 9,
    "tags": ["web;app", "api", "c++;web"] * 9,
    "amount": [1.5, None, 30.0] * 9,
    "day": ["2024-01-31", "2024-03-01", None] * 9,
    "vector": ["[0.5, 1]", "[2, 3.5]", "[1, 1]"] * 9,
}
ROW = {"text": "open today", "plan": "team", "tags": ["web"], "amount": 2.0, "day": "2024-02-01", "vector": [1, 2.5]}
WORDS = st.sampled_from(
    ["the", "Café", "CAFE\u0301", "refunded", "$5", "東京", "!", " ", "\n", "\x1c", "ΟΔΟΣ", "ﬁ", ","]
)
NAMES = st.sampled_from(["web", " APP", "c++", "", "api.", "3.0", "a  b", "a,b", "[x]", "TEAM", "yes", "\u00a03", "é"])
GAPS = st.sampled_from([None, float("nan"), ""])
CELLS = {
    "text": st.lists(WORDS).map("".join) | st.text() | GAPS,
    "plan": NAMES | st.text(max_size=4) | st.sampled_from([3, 3.0, 3.5, 0, -0.0, True, 1e20]) | GAPS,
    "tags": st.lists(NAMES) | st.lists(NAMES).map(";".join) | st.sampled_from(['["web", "x"]', "[]", "[1]"]) | GAPS,
    "amount": st.floats() | st.integers() | st.from_regex(r"-?[0-9]{1,4}([.,][0-9]{1,20})?(e-?[0-9])?", fullmatch=True),
    "day": st.dates()
    | st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1), timezones=st.sampled_from([None, UTC])).map(
        lambda moment: moment.replace(microsecond=0)
    )
    | st.from_regex(r"20[0-9]{2}-[01][0-9]-[0-3][0-9]([T ][0-2][0-9]:[0-6][0-9]:[0-6][0-9])?", fullmatch=True)
    | GAPS,
    "vector": st.lists(st.floats(-9, 9), min_size=2, max_size=3) | st.sampled_from(["[1, 2e3]", "[1, true]", None]),
}


@pytest.fixture(scope="module")
def encoder():
    table = as_table(pl.DataFrame(TRAINING))
    schema = Schema.fit(table)
    assert [column.kind for column in schema.columns] == ["text", "category", "list", "number", "date", "vector"]
    return Encoder.fit(Whole(table), schema)


def assert_alike(encoder, X, plain):
    with warnings.catch_warnings(action="ignore"):
        quick, slow = (encoder.transform(rows).matrix for rows in (plain, as_table(X)))
    assert np.array_equal(quick.toarray(), slow.toarray())


@pytest.mark.parametrize("column", CELLS)
@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_any_cell_is_read_as_a_table_reads_it_or_is_left_to_one(encoder, column, data):
    rows = [ROW | {column: data.draw(CELLS[column])}]
    if (plain := plain_rows(rows, encoder.schema)) is not None:
        assert_alike(encoder, rows, plain)


@pytest.mark.parametrize("form", [list, pl.DataFrame, pd.DataFrame])
def test_everyday_rows_need_no_table(encoder, form):
    rows = [ROW | {"day": date(2024, 2, 1), "vector": [1.0, 2.0]}] * 2
    rows[1] = rows[1] | {"text": "It’s the café 😀", "amount": None, "plan": "Gold.", "tags": []}  # noqa: RUF001
    plain = plain_rows(form(rows), encoder.schema)
    assert len(plain) == 2
    assert_alike(encoder, form(rows), plain)


def test_every_character_that_counts_as_read_alike_is():
    characters = [chr(code) for code in range(sys.maxunicode + 1) if unicodedata.category(chr(code))[:2] != "Co"]
    texts = [f"a{character}b {character}." for character in characters if tokeniser.is_read_alike(character)]
    assert len(texts) > 100_000
    frame = pl.DataFrame({"text": texts})
    words = frame.select(tokeniser.words_of_each(pl.col("text"), tokeniser.LATEST_TOKENISER))["text"].to_list()
    assert [text for text, found in zip(texts, words, strict=True) if tokeniser.words_of(text, 2) != found] == []
    names = frame.select(tokeniser.plain_name(pl.col("text")))["text"].to_list()
    assert [text for text, name in zip(texts, names, strict=True) if tokeniser.plain_name_of(text) != name] == []


def test_one_row_still_gets_its_warnings_and_errors():
    model = lw.MultitargetRegressor(effort="fast").fit(pl.DataFrame({"size": np.arange(50.0)}), np.arange(50.0))
    with pytest.warns(lw.errors.LabelwiseWarning, match='row 0 .* far outside the training range, in "size"'):
        model.predict([{"size": 1e4}])
    with pytest.warns(lw.errors.LabelwiseWarning, match="nothing in the row"):
        model.predict([{"size": None}])
    with pytest.raises(lw.errors.InputError, match="infinite"):
        model.predict([{"size": float("inf")}])
    with pytest.raises(lw.errors.InputError, match='no column "size"'):
        model.predict([{"length": 3}])
    with pytest.raises(lw.errors.InputError, match=r"one dictionary.*\[row\]"):
        model.predict({"size": 3})
