"""A format takes one file, `markdown_format.py` here, and one line in `FORMATS`."""

import gzip

import pytest

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning
from labelwise.tables.formats import FORMATS

HEADER, RULE, ROWS = "| x | tags |\n", "|---|---|\n", "| 5 | a,b |\n| 7 | b |\n"


@pytest.fixture(autouse=True)
def _the_one_line(monkeypatch):
    monkeypatch.setitem(FORMATS, "markdown", "tests.tables.markdown_format:MARKDOWN")


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", HEADER + RULE + ROWS, {}),
        ("a.md", HEADER + ROWS, {}),
        ("a.MD.gz", gzip.compress((HEADER + ROWS).encode(), mtime=0), {}),
        ("a.txt", HEADER + ROWS, {"format": "markdown"}),
        ("a.txt", HEADER + ROWS, {"format": "md"}),
    ],
    ids=["content", "suffix", "packed", "name", "alias"],
)
def test_a_new_format_is_known_by_each_sign_that_it_declares(name, content, options, write):
    data = lw.read(write(name, content), "tags", **options)
    assert data.X.to_dicts() == [{"x": 5}, {"x": 7}]
    assert data.Y.tolist() == [[1, 1], [0, 1]]


def test_a_new_format_gets_the_shared_messages(write):
    with pytest.raises(InputError, match="line 5: the row has 1 cell"):
        lw.read(write("a.md", HEADER + RULE + ROWS + "| 9 |\n"), "tags")
    with pytest.raises(InputError, match='Did you mean "markdown"'):
        lw.read(write("a.md", HEADER + ROWS), format="markdwn")
    with pytest.warns(LabelwiseWarning, match="is no workbook, so --sheet does not apply"):
        lw.read(write("a.md", HEADER + ROWS), "tags", sheet="Data")


def test_the_commands_take_a_new_format(cli, write, tmp_path):
    path = write("a.md", HEADER + RULE + ROWS * 30)
    assert cli.json("inspect", path, "--labels", "tags")["reading"]["format"] == "Markdown"
    cli("fit", path, "--labels", "tags", "--effort", "fast", "--out", tmp_path / "m.lw")
    assert cli.json("predict", tmp_path / "m.lw", path)["predictions"][:2] == [["a", "b"], ["b"]]
    assert cli.json("stream", path, "--labels", "tags")["rows"] == 60
