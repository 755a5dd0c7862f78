import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning

ROWS = [{"x": 5, "labels": ["a", "b"]}, {"x": 7, "labels": ["b"]}]
ARFF = "@relation 'r: -C -1'\n@attribute d date 'dd/MM/yyyy'\n@attribute s string\n@attribute y {0,1}\n@data\n"


def parquet(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data", content)
    return file.getvalue()


@pytest.fixture(scope="module")
def samples(workbook):
    texts = {
        "csv": 'x,labels\n5,"a,b"\n7,b\n',
        "json": json.dumps(ROWS, indent=1),
        "jsonl": "\n".join(map(json.dumps, ROWS)),
        "arff": "@relation 'r: -C 2'\n@attribute a {0,1}\n@attribute b {0,1}\n@attribute x real\n@data\n1,1,5\n0,1,7",
        "libsvm": "0,1 1:5\n1 1:7\n",
        "fasttext": "__label__a __label__b five\nseven __label__b\n",
    }
    binary = {"xlsx": workbook(Data=[["x", "labels"], [5, "a,b"], [7, "b"]]), "parquet": parquet(pl.DataFrame(ROWS))}
    return {form: text.encode() for form, text in texts.items()} | binary


@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet", "json", "jsonl", "arff", "libsvm", "fasttext"])
def test_each_format_is_known_by_content_packed_or_piped(form, samples, write, cli):
    labels = None if form == "arff" else "labels"
    for pack in (bytes, gzip.compress, bz2.compress, lzma.compress, zipped):
        np.testing.assert_array_equal(lw.read(write("data", pack(samples[form])), labels).Y, [[1, 1], [0, 1]])
        shown = cli("inspect", "-", "--json", *["--labels", labels] * bool(labels), input=pack(samples[form]))
        assert list(json.loads(shown.stdout)["labels"].values()) == [1, 2]


def test_a_sheet_is_chosen_by_name_or_by_its_label_column(write, workbook):
    first, second = [["day", "tags"], [date(2024, 1, 2), 1.5]], [["x", "tags"], [1 / 3, "a\nb"]]
    path = write("a.xlsx", workbook(Notes=[["Read me"]], Old=first, New=second))
    with pytest.warns(LabelwiseWarning, match='"Old" is read; see --sheet'):
        data = lw.read(path, "tags")
    assert (data.X.rows(), data.label_names) == ([(datetime(2024, 1, 2),)], ["1.5"])
    data = lw.read(path, "tags", sheet="new")
    assert (data.X.rows(), data.label_names) == ([(1 / 3,)], ["a", "b"])
    with pytest.raises(InputError, match='Did you mean "New"'):
        lw.read(path, "tags", sheet="Neww")


def test_parquet_keeps_its_types(write):
    frame = pl.DataFrame({"took": [timedelta(1), None], "user": [{"age": 3}] * 2, "tags": [["a,b"], []]})
    data = lw.read(write("a.parquet", parquet(frame)), "tags")
    assert (data.X.to_dicts()[0], data.label_names) == ({"took": 86400, "user.age": 3}, ["a,b"])


def test_a_json_list_of_zeros_and_ones_is_indicators(write):
    assert lw.read(write("a.jsonl", '{"text": "a", "label": [0,1,1]}'), "label").Y.tolist() == [[0, 1, 1]]


def test_json_keys_match_whatever_their_case_and_a_missing_one_is_a_gap(write):
    with pytest.warns(LabelwiseWarning, match='"X" is read as "x"'):
        data = lw.read(write("a.jsonl", '{"x": 5, "tags": "a"}\n{"X": 7, "tags": "b"}\n{"tags": []}'), "tags")
    assert data.X.rows() == [(5,), (7,), (None,)]


@pytest.mark.parametrize("row", ["01/02/2024,'a b',1", "01/02/2024\ta b\t1", "01/02/2024  'a b' 1"])
def test_arff_dates_follow_their_declared_form_whatever_separates_the_values(row, write):
    assert lw.read(write("a.arff", ARFF + row)).X.rows() == [(datetime(2024, 2, 1), "a b")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"a.b": 1, "a": {"b": 2}}\n{}', 'line 1: an object has the key "a.b" twice'),
        ("a.json", '[{"x": 1},\n{"x": 2}', "line 2: this is not JSON"),
        ("a.txt", "__label__a x\n__label__a__label__b y", "line 2: a label has no name, or runs into the next"),
        ("a.svm", "1 1:1\n1 2:1 2:3", 'line 2: "2:3" repeats an index'),
        ("a.svm", "3 4 2\n1 1:1\n", "declares 3 rows on line 1, but has 1"),
        ("a.arff", ARFF + "02/13/2024,a,1", "line 6: .* no date of its declared form"),
        ("a.csv", "^x$,y\n1,2\n", "Rename the column"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(name, content, message, write):
    with pytest.raises(InputError, match=message):
        lw.read(write(name, content))


def test_an_empty_cell_in_a_sheet_of_one_column_is_a_row(write, workbook):
    path = write("a.xlsx", workbook(Data=[[], ["text"], ["a late bill"], [], ["a lost card"]]))
    assert lw.read(path).X["text"].to_list() == ["a late bill", "", "a lost card"]
