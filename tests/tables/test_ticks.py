import io

import numpy as np
import pytest

import labelwise as lw
from labelwise.tables.formats.detect import read_table
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.layout import Roles, find_layout


def table(text):
    return read_table(io.StringIO(text), ReadOptions(header=True))


@pytest.mark.parametrize(
    ("labels", "training", "later", "expected"),
    [
        ("a,b", "x,\n2,,x", ",", [0, 0]),
        ("a,b", "x,\n2,,", ",", [0, 0]),
        ("a", "x,\n2,,", ",", [0]),
        ("a,b", "x,1\n2,,0", ",", [0, np.nan]),
        ("a,b", "1,0\n2,0,1", ",", [np.nan, np.nan]),
        ("a,b", "x,\n2,,x", "?,1", [np.nan, 1]),
    ],
)
def test_a_blank_in_a_ticked_column_is_off_in_later_rows_with_no_tick(labels, training, later, expected):
    layout = find_layout(table(f"size,a,b\n1,{training}\n"), Roles(labels=labels))
    np.testing.assert_array_equal(layout.labels(table(f"size,A,B\n3,{later}\n")).values(), [expected])


def test_a_saved_model_is_evaluated_on_a_file_with_no_tick(cli, write, tmp_path):
    rows = "".join(f"{at % 9},{'x' * (at % 9 > 5)},{'x' * (at % 9 == 4)}\n" for at in range(90))
    model = tmp_path / "model.lw"
    cli("fit", write("train.csv", "size,a,b\n" + rows), "--labels", "a,b", "--effort", "fast", "--out", model)
    found = cli.json("evaluate", model, write("later.csv", "size,a,b\n0.5,,\n1.5,,\n"))
    assert found["constant_losses"]["hamming"] == 0


def test_a_column_of_question_marks_beside_ticks_stays_unknown(write):
    labels = lw.read(write("a.csv", "s,a,b\n1,x,?\n2,,?\n3,,?\n"), "a,b").Y
    assert np.array_equal(labels, [[1, np.nan], [0, np.nan], [0, np.nan]], equal_nan=True)


@pytest.mark.parametrize("other", ["?", "\u2713"])
def test_among_ticks_it_is_the_other_mark_that_is_refused(other, write):
    with pytest.raises(
        lw.errors.InputError, match=f'line 4: column "a" holds "[{other}]", among cells ticked with "x"'
    ):
        lw.read(write("a.csv", f"s,a,b\n1,x,1\n2,x,0\n3,{other},1\n4,,0\n"), "a,b")
