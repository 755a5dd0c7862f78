"""What pandas' `to_json` writes, in each of its layouts."""

import json
from datetime import datetime

import pandas as pd
import pytest

import labelwise as lw
from labelwise.tables.columns import Column
from labelwise.tables.formats import json_tables
from labelwise.tables.formats.detect import read_table
from labelwise.tables.formats.options import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore:The default formatting of datetime")

DATES = {
    "born": [datetime(1961, 5, 6), datetime(1970, 1, 2), None],
    "paid": [datetime(2024, 1, 2, 3, 4, 5), None, datetime(2023, 12, 31, 23, 59)],
    "created_at": [datetime(1999, 1, 2, 3, 4, 5, 250_000), datetime(2024, 1, 2), None],
}
FRAME = pd.DataFrame({**DATES, "tags": [["a", "b"], ["b"], []]})


@pytest.mark.parametrize(
    "layout",
    [{"orient": orient} for orient in ("columns", "index", "records", "split", "table")]
    + [{"orient": "records", "lines": True}],
    ids=str,
)
def test_dates_in_milliseconds_are_dates(layout, write):
    data = lw.read(write("a.json", FRAME.to_json(**layout)), "tags")
    assert data.X.to_dict(as_series=False) == DATES
    assert data.Y.tolist() == [[1, 1], [0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("barcode", [1704153600123, 2001234567893]),
        ("worth", [1704153600000, 35000000000]),
        ("time", [1704153600, 1704153700]),
        ("count", [0, 0]),
        ("paid", [1704153600000, 12.5, 1704153600000]),
    ],
)
def test_other_numbers_stay_numbers_whichever_batch_shows_it(name, values, write, monkeypatch):
    monkeypatch.setattr(json_tables, "_BATCH_ROWS", 1)
    assert lw.read(write("a.json", json.dumps([{name: value} for value in values]))).X[name].to_list() == values


def test_a_column_known_to_hold_dates_takes_milliseconds_in_any_format(write):
    for data in (write("a.csv", "day\n1704153600500\n"), pd.DataFrame({"day": [1704153600500]})):
        assert Column("day", "date").numbers(read_table(data, ReadOptions())).tolist() == [1704153600.5]
