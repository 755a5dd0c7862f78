"""A cell of names is split in the same way whatever rows come with it."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import labelwise as lw
from labelwise.tables.columns import infer_column
from labelwise.tables.inputs import as_table
from labelwise.tables.layout import Layout

TRAINING = ["R;D", "in|out", "[WIP]", "ann", *["ann,bob", "bob,cy"] * 15] * 4


def table(cells):
    return as_table(pl.DataFrame([pl.Series("names", cells, pl.String)]))


def test_a_list_is_read_alone_as_in_its_frame():
    expected = {
        "ann,bob": ["ann", "bob"],
        "R;D": ["R;D"],
        "IN|OUT": ["IN|OUT"],
        "[WIP]": ["[WIP]"],
        "R;D,cy": ["R;D", "cy"],
        "ann;cy": ["ann", "cy"],
        "ann\r\ncy": ["ann", "cy"],
        "[ann]": ["ann"],
        None: [],
    }
    column = infer_column(table(TRAINING), "names")
    assert column.lists(table(list(expected))).to_list() == list(expected.values())
    assert [column.lists(table([cell]))[0].to_list() for cell in expected] == list(expected.values())


def test_a_column_stored_without_its_names_guesses_from_all_cells():
    column = replace(infer_column(table(TRAINING), "names"), whole_names=None)
    assert column.lists(table(["R;D"])).to_list() == [["R", "D"]]
    assert column.lists(table(["R;D", "a,b"])).to_list() == [["R;D"], ["a", "b"]]


@pytest.mark.filterwarnings("ignore::labelwise.errors.LabelwiseWarning")
def test_a_saved_model_answers_a_row_alone_as_in_its_frame(tmp_path):
    X = pl.DataFrame({"names": TRAINING})
    Y = np.array([[cell == "R;D", cell == "in|out"] for cell in TRAINING], int)
    lw.save(lw.MultilabelClassifier(effort="fast").fit(X, Y), tmp_path / "m.lw")
    model = lw.load(tmp_path / "m.lw")
    alone = np.concatenate([model.predict_proba(X[row : row + 1]) for row in range(6)])
    np.testing.assert_allclose(alone, model.predict_proba(X[:6]), atol=1e-6)


def test_labels_are_read_alone_as_in_their_file():
    expected = {"a,b": {"a", "b"}, "a;b": {"a", "b"}, "r;d": {"R;D"}, "a|new": {"a", "new"}, "x|y": {"x|y"}}
    layout = Layout(("names",), "list", (), label_separator=",")

    def read(cells):
        labels = layout.labels(table(cells), ["a", "b", "R;D"])
        return [{labels.names[at] for at in np.flatnonzero(row)} for row in labels.values()]

    with pytest.warns(lw.errors.LabelwiseWarning, match="r;d = R;D"):
        assert read(list(expected)) == [read([cell])[0] for cell in expected] == list(expected.values())


def test_a_doubt_about_spaces_quotes_the_first_cell_that_has_one(write):
    rows = "".join(f"{number % 3},new place{number % 20}\n" for number in range(60))
    for _ in range(3):
        with pytest.warns(lw.errors.LabelwiseWarning, match='"new place0" is one label'):
            lw.read(write("a.csv", "x,tags\n" + rows), "tags")
