import csv
import io
from datetime import datetime

import numpy as np
import pytest

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning


@pytest.fixture
def column(write):
    """A file in which `name` holds the cells, beside a column that only fills the rows."""

    def file(name, cells):
        text, other = io.StringIO(), "x" if name == "tags" else "tags"
        csv.writer(text).writerows([[other, name], *([at + 7, cell] for at, cell in enumerate(cells))])
        return write("a.csv", text.getvalue())

    return file


def label_sets(data):
    return [[name for name, on in zip(data.label_names, row, strict=True) if on == 1] for row in data.Y]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "$3", "12%", "(4)", "n/a", ""], [1234.5, 3, 0.12, -4, None, None]),
        (["1.234,5", "3,5 €", "1 200"], [1234.5, 3.5, 1200]),
        (["USD 5", "7.5 EUR"], [5, 7.5]),
        (["5 mg", "7 mg", "6"], [5, 7, 6]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, values, column):
    assert lw.read(column("x", cells), "tags").X["x"].to_list() == values


@pytest.mark.parametrize(
    "cell",
    [
        "2024-02-13",
        "2024/02/13",
        "13/2/24",
        "2/13/2024",
        "13.02.24",
        "13-Feb-24",
        "Feb 13, 2024",
        "2024-02-13T01:00+01:00",
    ],
)
def test_dates_are_read_as_people_write_them(cell, column):
    assert lw.read(column("x", [cell]), "tags").X["x"].to_list() == [datetime(2024, 2, 13)]


def test_a_date_that_reads_both_ways_is_not_guessed(column):
    with pytest.raises(InputError, match=r"line 2.*--dates"):
        lw.read(column("x", ["01/02/2024"]), "tags")
    assert lw.read(column("x", ["01/02/2024"]), "tags", dates="mdy").X["x"][0] == datetime(2024, 1, 2)


def test_other_columns_show_that_a_point_groups_thousands_but_labels_do_not(write):
    assert lw.read(write("a.tsv", "x\ty\ttags\n3.194\t1,5\ta\n"), "tags").X.row(0) == (3194, 1.5)
    with pytest.warns(LabelwiseWarning, match="3.194 is read with a decimal point"):
        assert lw.read(write("a.csv", "x;tags\n3.194;1,5\n"), "tags").X.row(0) == (3.194,)


def test_a_true_number_keeps_its_point_among_decimal_commas(write, workbook):
    book = write("a.xlsx", workbook(Data=[["x", "y", "z", "w", "tags"], [2.125, "2.125", "1,5", "0,5", "a"]]))
    assert lw.read(book, "tags").X.row(0) == (2.125, 2125, 1.5, 0.5)
    lines = write("a.jsonl", '{"x": 2.125, "y": "2.125", "tags": "a"}')
    assert lw.read(lines, "tags", decimal="comma").X.row(0) == (2.125, 2125)


@pytest.mark.parametrize(
    ("cells", "options", "sets"),
    [
        (["billing\nrefund", "billing"], {}, [["billing", "refund"], ["billing"]]),
        (["a, b|c", "c|c"], {}, [["a, b", "c"], ["c"]]),
        (["a b", "a", "b"], {}, [["a", "b"], ["a"], ["b"]]),
        (["1 3", "2"], {}, [["1", "3"], ["2"]]),
        (["a b", "c"], {"label_separator": "space"}, [["a", "b"], ["c"]]),
        (["a,b", "c"], {"label_separator": "none"}, [["a,b"], ["c"]]),
        (["[WIP]", "a,b"], {}, [["[WIP]"], ["a", "b"]]),
        (["[bug], [ui]", "[bug]"], {}, [["[bug]", "[ui]"], ["[bug]"]]),
        (["[a, b]", "['c']", "[]"], {}, [["a", "b"], ["c"], []]),
        (["[0,1,1]", "[1,0,0]"], {}, [["1", "2"], ["0"]]),
        (["[0,1]", "[1]"], {}, [["0", "1"], ["1"]]),
    ],
)
def test_a_cell_is_split_as_its_column_shows(cells, options, sets, column):
    assert label_sets(lw.read(column("tags", cells), "tags", **options)) == sets


def test_lists_of_ids_are_not_decimal_commas(write):
    rows = "".join(f"{ids}\ta\n" for ids in ["1,2", "3", "2", "3,1", "1", "2,3", "1,2,3"])
    assert lw.read(write("a.tsv", "x\ttags\n" + rows), "tags").X["x"][0].to_list() == ["1", "2"]


def test_a_vector_of_the_wrong_length_is_refused_by_line(column):
    with pytest.raises(InputError, match=r"line 3.*takes 3 values"):
        lw.read(column("tags", ["[0,1,1]", "[1,0]", "[1,0,0]"]), "tags")


def test_label_columns_may_be_named_by_numbers(write):
    data = lw.read(write("a.csv", "text,0,1,2\nhi,0,1,1\nbye,1,0,0\n"), "0:2")
    assert (data.X.columns, data.Y.tolist()) == (["text"], [[0, 1, 1], [1, 0, 0]])


def test_a_stray_full_stop_is_pointed_out(column):
    with pytest.warns(LabelwiseWarning, match='"login." beside "login"'):
        lw.read(column("tags", ["login", "login."]), "tags")


def test_an_empty_cell_has_no_labels_unless_it_is_said_to_be_unknown(column):
    np.testing.assert_array_equal(lw.read(column("tags", ["a", ""]), "tags").Y, [[1], [0]])
    np.testing.assert_array_equal(lw.read(column("tags", ["a", ""]), "tags", empty_unknown=True).Y, [[1], [np.nan]])


def test_gathered_rows_hold_names_and_obey_the_label_options(write):
    path = write("a.csv", "id,x,tags\n1,u,0\n1,u,1\n2,v,1\n2,v,0\n")
    assert label_sets(lw.read(path, "tags", gather="id")) == [["0", "1"]] * 2
    path = write("a.csv", "id,x,tags\n1,u,a|c\n2,v,\n1,u,b\n")
    data = lw.read(path, "tags", gather="id", label_separator="|", empty_unknown=True)
    np.testing.assert_array_equal(data.Y, [[1, 1, 1], [np.nan] * 3])


def test_a_line_of_spaces_is_no_row(write):
    assert lw.read(write("a.csv", "x,tags\n5,a\n  \n7,b\n"), "tags").X["x"].to_list() == [5, 7]


@pytest.mark.parametrize("cells", [("0,123", "-0,456", "1,500"), ("0.123", "-0.456", "1.500")])
def test_a_mark_after_a_lone_zero_starts_the_decimals(write, cells, recwarn):
    path = write("rows.csv", "share;size\n" + "".join(f"{cell};7\n" for cell in cells))
    assert lw.read(path).X["share"].to_list() == [0.123, -0.456, 1.5]
    assert not recwarn
