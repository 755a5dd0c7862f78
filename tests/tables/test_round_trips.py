"""Whatever is written in a format is read back the same."""

import csv
import io
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import labelwise as lw

pytestmark = pytest.mark.filterwarnings("ignore::labelwise.errors.LabelwiseWarning")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=25)
NAMES = ["007", "NA", "a b", "café", "x'y"]
numbers = st.floats(-1e12, 1e12).map(lambda number: float(f"{number:.12g}"))
texts = st.text("ab 1,;|\t\n\"'\\%{}?é語", max_size=12).map(str.strip)
tables = st.lists(
    st.tuples(st.none() | numbers, texts, st.sets(st.sampled_from(NAMES)).map(sorted)), min_size=1, max_size=6
)


def records(rows):
    return [{"x": x, "text": text, "tags": tags} for x, text, tags in rows]


def grid(rows):
    return [["x", "text", "tags"], *([x, text, json.dumps(tags)] for x, text, tags in rows)]


def delimited(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(grid(rows))
    return text.getvalue()


def parquet(rows):
    schema = {"x": pl.Float64, "text": pl.String, "tags": pl.List(pl.String)}
    pl.DataFrame(records(rows), schema).write_parquet(file := io.BytesIO())
    return file.getvalue()


def arff(rows):
    def quote(text):
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"

    lines = [f"{'?' if x is None else x},{quote(text)},{quote(json.dumps(tags))}" for x, text, tags in rows]
    return "\n".join(
        ["@relation r", "@attribute x real", "@attribute text string", "@attribute tags string", "@data", *lines]
    )


WRITERS = {
    "comma": lambda rows: delimited(rows, ",").encode(),
    "semicolon": lambda rows: delimited(rows, ";").encode("utf-8-sig"),
    "tab": lambda rows: delimited(rows, "\t").encode("utf-16"),
    "pipe": lambda rows: delimited(rows, "|").encode(),
    "json": lambda rows: json.dumps(records(rows), indent=1).encode(),
    "jsonl": lambda rows: "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in records(rows)).encode(),
    "parquet": parquet,
    "arff": lambda rows: arff(rows).encode(),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("round") / "data"

    def content(written, *labels, **options):
        path.write_bytes(written)
        data = lw.read(path, *labels, **options)
        return data.X, [sorted(data.label_names[at] for at in np.flatnonzero(row)) for row in np.asarray(data.Y)]

    return content


@pytest.mark.parametrize("form", [*WRITERS, "xlsx"])
@seeded
@given(rows=tables)
def test_a_table_reads_back(form, read, workbook, rows):
    written = workbook(Data=grid(rows)) if form == "xlsx" else WRITERS[form](rows)
    X, sets = read(written, "tags", kinds={"text": "text"})
    assert [(*row, tags) for row, tags in zip(X.rows(), sets, strict=True)] == rows


@seeded
@given(
    rows=st.lists(
        st.tuples(st.sets(st.sampled_from("012")).map(sorted), st.tuples(*[st.just(0.0) | numbers] * 3)), min_size=1
    ),
    sized=st.booleans(),
)
def test_libsvm_reads_back(read, rows, sized):
    lines = [
        ",".join(tags) + " " + " ".join(f"{at}:{x}" for at, x in enumerate(row, 1 - sized) if x) + "\n"
        for tags, row in rows
    ]
    X, sets = read((f"{len(rows)} 3 3\n" * sized + "".join(lines)).encode(), format="libsvm")
    assert sets == [tags for tags, _ in rows]
    np.testing.assert_array_equal(np.pad(X.toarray(), [(0, 0), (0, 3 - X.shape[1])]), [row for _, row in rows])


@seeded
@given(
    rows=st.lists(st.tuples(texts, st.sets(st.sampled_from(["007", "NA", "é"]), min_size=1).map(sorted)), min_size=1)
)
def test_fasttext_reads_back(read, rows):
    lines = [" ".join([*(f"__label__{tag}" for tag in tags), *text.split()]) for text, tags in rows]
    X, sets = read("\n".join(lines).encode())
    assert (X["text"].to_list(), sets) == ([" ".join(text.split()) for text, _ in rows], [tags for _, tags in rows])
