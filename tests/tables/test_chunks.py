"""Files read a chunk at a time: where chunks end, rows of gaps, and overlong lines."""

import io
import json
import sys
import tracemalloc
from operator import length_hint
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from labelwise.errors import InputError, LabelwiseWarning
from labelwise.tables.columns import Column
from labelwise.tables.formats.chunks import BadRow
from labelwise.tables.formats.detect import read_chunks, read_rows, read_table
from labelwise.tables.formats.options import Limits, ReadOptions

ARFF = "@relation r\n@attribute text string\n@data\n"
LINE_FORMATS = {
    "csv": ("text,tags\n", "{},a\n"),
    "jsonl": ("", '{{"text": "{}"}}\n'),
    "arff": (ARFF, "'{}'\n"),
    "fasttext": ("", "__label__a {}\n"),
    "libsvm": ("", "1 1:1 # {}\n"),
}


def in_lines(form, texts):
    header, line = LINE_FORMATS[form]
    return header + "".join(map(line.format, texts))


def parquet(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


def pipe(monkeypatch, stream):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=stream))


@pytest.mark.parametrize("form", [*LINE_FORMATS, "json", "parquet", "xlsx"])
def test_a_chunk_ends_at_about_eight_megabytes(form, write, workbook):
    texts = ["short"] * 300 + [f"{at}{'語' * 10_000}" for at in range(600)]
    writers = {
        "json": lambda: json.dumps([{"text": text} for text in texts], ensure_ascii=False),
        "parquet": lambda: parquet(pl.DataFrame({"text": texts})),
        "xlsx": lambda: workbook(Data=[["text", "tags"], *([text, "a"] for text in texts)]),
    }
    path = write("data", writers[form]() if form in writers else in_lines(form, texts))
    tables = list(read_chunks(path, ReadOptions(form, chunk_rows=5000)))
    ends = np.cumsum([len(table) for table in tables])
    sizes = [part.sum() for part in np.split(np.array([len(text.encode()) for text in texts]), ends[:-1])]
    assert ends[-1] == len(texts)
    assert 7e6 < max(sizes) < 8.1e6
    assert form == "libsvm" or [text for table in tables for text in table.frame["text"]] == texts


@pytest.mark.parametrize(
    ("column", "doubtful", "telling"),
    [(Column("x", "date", spelling="dmy"), "01/02/2024", "01/22/2024"), (Column("x", "number"), "1,234", "1,5")],
    ids=["dates", "decimals"],
)
def test_a_column_is_spelt_one_way_in_every_chunk(column, doubtful, telling, write, monkeypatch):
    cells = [doubtful] * 250 + [telling] + [doubtful] * 249
    path = write("a.csv", "x,y\n" + "".join(f'"{cell}",a\n' for cell in cells))

    def in_chunks(path):
        return np.concatenate([column.numbers(table) for table in read_chunks(path, ReadOptions(chunk_rows=100))])

    whole = column.numbers(read_table(path, ReadOptions()))
    np.testing.assert_array_equal(in_chunks(path), whole)
    pipe(monkeypatch, io.BytesIO(path.read_bytes()))
    with pytest.warns(LabelwiseWarning) as seen:
        np.testing.assert_array_equal(in_chunks("-")[200:], whole[200:])
    assert "only later rows show" in str(seen[-1].message)


def xs(path, **options):
    tables = read_chunks(path, ReadOptions(names=("x", "y"), **options))
    return [cell or None for table in tables for cell in table.frame["x"]]


@pytest.mark.filterwarnings("ignore::labelwise.errors.LabelwiseWarning")
@pytest.mark.parametrize("chunk_rows", [1, 100])
@pytest.mark.parametrize(
    "content",
    [
        "x,y\n,\n1,1\n\n,\n2,2\n,\n\n",
        'x\ty\n\t\n1\t1\n""\t""\n \n2\t2\n\t\n',
        "x,y,z\n,\n1,1,1\n,,,\n2,2,2\n , ,\n",
        "Title,,\n,,\nx,y,z\n,,\n1,1,1\n,,\n2,2,2\n,,\nTotal,3,\n,,\n",
        ",\n1,1\n,\n2,2\n,\n",
        '{}\n{"x": 1, "y": 1}\n\n{"x": null, "y": null}\n{"x": 2, "y": 2}\n{}\n',
        '[{}, {"x": 1, "y": 1}, {}, {"x": 2, "y": 2}, {}]',
    ],
    ids=["csv", "tsv", "other widths", "title and footer", "no header", "jsonl", "json"],
)
def test_a_row_of_gaps_keeps_its_place(content, chunk_rows, write):
    assert xs(write("data", content), keep_gap_rows=True, chunk_rows=chunk_rows) == [None, "1", None, "2", None]


def test_rows_of_gaps_are_kept_only_when_asked_for(write, workbook):
    book = write("a.xlsx", workbook(Data=[[], ["x", "y"], [1, 1], [], [2, 2]]))
    for path in (book, write("a.csv", "x,y\n1,1\n,\n2,2\n")):
        assert xs(path, keep_gap_rows=True) == ["1", None, "2"]
        assert xs(path) == ["1", "2"]


def test_a_file_may_have_nothing_but_rows_of_gaps(write):
    assert xs(write("a.csv", "x,y\n" + ",\n" * 300), keep_gap_rows=True) == [None] * 300
    with pytest.warns(LabelwiseWarning, match="read as a gap"):
        assert xs(write("a.jsonl", "{}\n{}\n"), keep_gap_rows=True) == [None, None]


@pytest.mark.parametrize("form", LINE_FORMATS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("length", [2000, 1_200_000])
def test_a_live_reading_goes_on_after_an_overlong_line(form, line_end, length, write):
    path = write("data", in_lines(form, ["one", "a" * length, "two", "a" * length]).replace("\n", line_end))
    first = LINE_FORMATS[form][0].count("\n") + 1
    one, bad, two, last = read_rows(path, ReadOptions(live=True, chunk_rows=100, limits=Limits(line=1000)))
    assert (one.lines.tolist(), two.lines.tolist()) == ([first], [first + 2])
    assert f"line {first + 1}: the line has" in bad.message
    assert "--limit line=N" in last.message
    with pytest.raises(InputError, match=f"line {first + 1}: the line has"):
        read_table(path, ReadOptions(limits=Limits(line=1000)))


def test_an_overlong_line_is_reported_before_its_end_and_is_not_held(monkeypatch):
    blocks = iter([b"text,tags\none,a\ntwo,b\n", *[b"a" * 60_000] * 1000, b"\nthree,a\n"])
    pipe(monkeypatch, SimpleNamespace(read1=lambda size: next(blocks, b""), fileno=io.BytesIO().fileno))
    chunks = read_rows("-", ReadOptions(live=True, chunk_rows=100, limits=Limits(line=100_000)))
    assert "line 4" in next(chunk for chunk in chunks if isinstance(chunk, BadRow)).message
    assert length_hint(blocks) > 900
    tracemalloc.start()
    try:
        assert next(chunks).frame["text"].to_list() == ["three"]
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_stream_skips_an_overlong_line_only_when_told_to(cli, write):
    path = write("a.csv", in_lines("csv", ["one", "two", "a" * 500, "three"]))
    command = "stream", path, "--labels", "tags", "--limit", "line=100"
    assert "line 4" in cli.error(*command)
    result = cli.json(*command, "--skip-bad")
    assert (result["rows"], result["skipped"]) == (3, 1)
