"""What the start of a LIBSVM row holds: labels in any spelling, or a target."""

import pytest

import labelwise as lw
from labelwise.errors import LabelwiseWarning
from labelwise.tables.formats.detect import read_chunks, read_table
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.layout import Roles, find_layout


@pytest.mark.parametrize("one", ["1.0", "+1", "1.", "01", "1.000000e+00"])
def test_every_spelling_of_a_whole_number_is_one_label(one, write):
    data = lw.read(write("rows", f"{one},-1.0 1:5\n1 2:7\n-1 1:9\n"))
    assert dict(zip(data.label_names, data.Y.T.tolist(), strict=True)) == {"1": [1, 1, 0], "-1": [1, 0, 1]}


def test_words_and_long_numbers_stay_as_typed(write):
    names = {"inf", "red", "12345678901234567", "12345678901234568"}
    assert set(lw.read(write("a.svm", ",".join(names) + " 1:5\n")).label_names) == names


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rows", "are_numbers"),
    [
        ("3 1:5\n-2.5e-1 1:7\n4 1:9\n", [False, True, True]),
        ("0.5 1:5\nnan 1:7\n 1:9\n", [True, True, True]),
        ("1.0 1:5\n2.0 1:7\n", [False, False]),
    ],
)
def test_a_fraction_shows_a_target_from_its_row_on(rows, are_numbers, write):
    tables = read_chunks(write("rows", rows), ReadOptions(chunk_rows=1))
    assert [table.kinds.get("labels") == "number" for table in tables] == are_numbers


@pytest.mark.parametrize("rows", ["1.1,1.10 1:5\n", "1.1 1:5\nred 1:7\n"])
def test_fractions_among_labels_are_names_with_a_warning(rows, write):
    with pytest.warns(LabelwiseWarning, match="read as names"):
        table = read_table(write("a.svm", rows), ReadOptions())
    assert not table.kinds
    assert table.frame["labels"].explode().n_unique() == 2


def test_one_space_is_a_row_with_nothing_and_more_spaces_are_a_blank_line(write):
    assert lw.read(write("a.svm", "1 1:5\r\n \r\n   \r\n1 1:7\r\n")).Y.tolist() == [[1], [0], [1]]


def test_a_real_number_is_a_target_also_in_a_later_file_of_whole_ones(write, cli, tmp_path):
    path = write("a.svm", "".join(f"{at / 2} 1:{at}\n" for at in range(60)))
    assert lw.read(path).Y[:3].tolist() == [[0], [0.5], [1]]
    cli("fit", path, "--effort", "fast", "--out", tmp_path / "m.lw")
    assert cli.json("evaluate", tmp_path / "m.lw", write("b.svm", "3 1:6\n4 1:8\n"))["rows"] == 2
    assert lw.read(tmp_path / "b.svm", targets="labels").Y.tolist() == [[3], [4]]


def test_a_model_that_knows_a_label_as_plus_one_finds_it(write):
    table = read_table(write("a.svm", "+1 1:5\n-1 1:7\n"), ReadOptions())
    assert set(find_layout(table, Roles()).labels(table, known=("+1", "-1")).names) == {"+1", "-1"}
