"""What pandas' `to_json` writes, in each of its layouts."""

import json
from datetime import datetime

import pandas as pd
import pytest

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning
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


@pytest.mark.parametrize(("name", "indent"), [("a.json", None), ("a", None), ("a.txt", 2)])
def test_lists_of_values_have_columns_by_position(name, indent, write):
    data = lw.read(write(name, FRAME.to_json(orient="values", indent=indent)), 3)
    assert data.X.select("0", "1").to_dict(as_series=False) == {"0": DATES["born"], "1": DATES["paid"]}
    assert (data.label_names, data.Y.tolist()) == (["a", "b"], [[1, 1], [0, 1], [0, 0]])


def test_a_first_list_is_a_header_only_if_it_is_named_or_said_to_be(write):
    path = write("a.json", '[["text", "tags"], ["so late", "a"]]')
    assert read_table(path, ReadOptions()).frame.rows() == [("text", "tags"), ("so late", "a")]
    for options in (ReadOptions(names=("tags",)), ReadOptions(header=True)):
        assert read_table(path, options).frame.to_dicts() == [{"text": "so late", "tags": "a"}]


def test_lists_of_values_take_the_names_of_a_models_columns(write):
    with pytest.warns(LabelwiseWarning, match='taken to be "x", "y"'):
        table = read_table(write("a.json", "[[5, 7]]"), ReadOptions(header=True, names=("x", "y")))
    assert table.frame.to_dicts() == [{"x": "5", "y": "7"}]


@pytest.mark.parametrize("row", ["[1]", "[1, 2, 3]", '{"0": 1, "1": 2}'])
def test_a_row_unlike_the_first_list_is_refused_by_line(row, write):
    with pytest.raises(InputError, match=r"a\.json, line 2: .* a list of 2 values"):
        lw.read(write("a.json", f"[[5, 7],\n{row}]"))
