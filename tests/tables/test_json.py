"""What a JSON file may hold, and that it is read a value at a time."""

import io
import json
import sys
from operator import length_hint
from types import SimpleNamespace

import numpy as np
import pytest

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning
from labelwise.tables.formats import source
from labelwise.tables.formats.detect import read_chunks, read_table
from labelwise.tables.formats.options import Limits, ReadOptions

CELLS = {
    "1.10": "1.10",
    "1e3": "1e3",
    "NaN": None,
    '"NaN"': "NaN",
    '[{"a":NaN,"é":[[true],"\\""]}]': '[{"a": null, "\\u00e9": [[true], "\\""]}]',
    "-Infinity": "-Infinity",
    "9" * 5000: "9" * 5000,
    "false": "false",
    "null": None,
    "[1.50, null]": "[1.50, null]",
    '"a\tb ], {"': "a\tb ], {",
    '"\\ud83d\\ude00 \\udc00"': "\U0001f600 ?",
}
ROWS = [f'{{"x": {value}}}' for value in CELLS]


@pytest.mark.parametrize("block_bytes", [1, 7, 1 << 16])
@pytest.mark.parametrize(
    "text",
    ["[" + ",\n".join(ROWS) + "]", "[" + ",\n".join(ROWS) + ",]", "\n".join(ROWS)],
    ids=["list", "last comma", "one after another"],
)
def test_values_stay_as_typed_and_keep_their_lines_wherever_a_block_ends(text, block_bytes, write, monkeypatch):
    monkeypatch.setattr(source, "_HEAD_BYTES", 1)
    monkeypatch.setattr(source, "_BLOCK_BYTES", block_bytes)
    table = read_table(write("a", text), ReadOptions("json"))
    assert table.frame["x"].to_list() == list(CELLS.values())
    assert table.lines.tolist() == list(range(1, len(CELLS) + 1))


@pytest.mark.parametrize(
    "document",
    [
        {"count": 2, "data": [{"x": 5, "y": "a"}, {"x": 7, "y": "b"}]},
        {"columns": ["x", "y"], "data": [[5, "a"], [7, "b"]]},
        {"x": [5, 7], "y": ["a", "b"]},
        {"x": {"0": 5, "1": 7}, "y": {"0": "a", "1": "b"}},
        {"first": {"x": 5, "y": "a"}, "second": {"x": 7, "y": "b"}},
    ],
    ids=["under a key", "split", "lists", "columns", "index"],
)
def test_rows_are_found_within_one_object(document, write):
    table = read_table(write("a.json", json.dumps(document)), ReadOptions())
    assert table.frame.select("x", "y").rows() == [("5", "a"), ("7", "b")]


def test_a_fault_is_named_by_its_line_and_not_by_its_rows(write):
    with pytest.raises(InputError, match="line 4: this is not JSON"):
        read_table(write("a.json", '[{"x": 1},\n{"x": 2,\n"y": 3,\n"z" 4}]'), ReadOptions())


def test_the_first_chunk_of_a_list_comes_before_the_rest_is_read(monkeypatch):
    blocks = iter([b"[", *[b'{"x": "some words"},' * 3000] * 200, b"]"])
    stream = SimpleNamespace(read1=lambda size: next(blocks, b""), fileno=io.BytesIO().fileno)
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=stream))
    assert len(next(read_chunks("-", ReadOptions(chunk_rows=100)))) == 100
    assert length_hint(blocks) > 150


def test_an_object_that_holds_all_rows_may_be_longer_than_a_row_in_a_list(write):
    document = json.dumps({"data": [{"x": "a" * 1000}] * 3000})
    options = ReadOptions(limits=Limits(line=500_000))
    assert len(read_table(write("a.json", document), options)) == 3000
    with pytest.raises(InputError, match=r"line 1: one value has .* --limit line=N"):
        read_table(write("a.json", f"[{document}]"), options)


def test_nan_among_lists_of_labels_is_a_row_that_is_not_labelled(write):
    path = write("a.jsonl", '{"x": 5, "tags": ["a", NaN]}\n{"x": 7, "tags": NaN}\n{"x": 9, "tags": ["b"]}')
    with pytest.warns(LabelwiseWarning, match="known"):
        data = lw.read(path, "tags")
    assert data.label_names == ["a", "b"]
    np.testing.assert_array_equal(data.Y, [[1, 0], [np.nan, np.nan], [0, 1]])
