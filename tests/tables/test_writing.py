import bz2
import csv
import gzip
import io
import json
import lzma
import os

import polars as pl
import pytest

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning
from labelwise.tables import written_parquet
from labelwise.tables.writing import table_format, table_writer

ROWS = pl.DataFrame(
    {
        "id": ["007", "=1+1", 'two\nlines,\t"é"\u2028', "a\rb"],
        "labels": [["a", "b"], [], ["c,d", "a"], ["b"]],
        "score": [0.1, -2.5e-9, None, 3.0],
        "sure": [True, False, None, True],
        "line": [1, 2, 3, 4],
    }
)
UNPACKERS = {"": bytes, ".gz": gzip.decompress, ".bz2": bz2.decompress, ".xz": lzma.decompress}


def written(path, chunks=(ROWS[:0], ROWS[:1], ROWS[:0], ROWS[1:]), **options):
    with table_writer(path, **options) as write:
        for chunk in chunks:
            write(chunk)
    return path.read_bytes()


@pytest.mark.parametrize("packing", UNPACKERS)
@pytest.mark.parametrize("suffix", [".json", ".jsonl", ".ndjson"])
def test_json_holds_lists_numbers_and_booleans_and_text_as_it_is(suffix, packing, tmp_path):
    content = UNPACKERS[packing](written(tmp_path / f"rows{suffix}{packing}"))
    rows = json.loads(content) if suffix == ".json" else list(map(json.loads, content.splitlines()))
    assert json.dumps(rows) == json.dumps(ROWS.to_dicts())


@pytest.mark.parametrize("packing", UNPACKERS)
@pytest.mark.parametrize(("suffix", "delimiter"), [(".csv", ","), (".tsv", "\t"), (".txt", ","), ("", ",")])
def test_delimited_text_has_one_header_and_no_formula(suffix, delimiter, packing, tmp_path):
    text = UNPACKERS[packing](written(tmp_path / f"rows{suffix}{packing}".upper())).decode()
    assert list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)) == [
        ROWS.columns,
        ["007", "a,b", "0.1", "yes", "1"],
        ["'=1+1", "", "-2.5e-09", "no", "2"],
        [ROWS["id"][2], '["c,d", "a"]', "", "", "3"],
        ["a\rb", "b", "3.0", "yes", "4"],
    ]


def test_parquet_keeps_types_and_order_and_its_rows_wait_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(written_parquet, "_PART_BYTES", 1)
    chunks = [ROWS.with_columns(pl.col("line") + 4 * at) for at in range(12)]
    with table_writer(tmp_path / "rows.parquet") as write:
        for chunk in chunks:
            write(chunk)
        assert len(list(tmp_path.glob(".*/*.parquet"))) == 12
    assert pl.read_parquet(tmp_path / "rows.parquet").equals(pl.concat(chunks))
    assert os.listdir(tmp_path) == ["rows.parquet"]


@pytest.mark.parametrize("name", ["r.csv", "r.TSV", "r.json", "r.jsonl", "r.Parquet", "r.tsv.bz2", "r.json.xz", "r.gz"])
def test_what_is_written_reads_back(name, tmp_path):
    rows = pl.DataFrame({"size": [0.5, 1.5, 2.5], "labels": [["a", "b"], [], ["b"]]})
    written(tmp_path / name, [rows[:1], rows[1:]])
    assert lw.read(tmp_path / name, labels="labels").Y.tolist() == [[1, 1], [0, 0], [0, 1]]


def test_a_table_with_no_rows_is_valid(tmp_path):
    assert written(tmp_path / "r.csv", [ROWS[:0]]) == b"id,labels,score,sure,line\n"
    assert json.loads(written(tmp_path / "r.json", [ROWS[:0]])) == []
    assert gzip.decompress(written(tmp_path / "r.jsonl.gz", [])) == b""
    assert pl.read_parquet(written(tmp_path / "r.parquet", [ROWS[:0]])).schema == ROWS.schema


@pytest.mark.parametrize("name", ["r.csv", "r.json.gz", "r.parquet"])
def test_a_failure_leaves_the_earlier_file_and_nothing_else(name, write, tmp_path):
    def chunks():
        yield ROWS
        raise InputError("a bad row")

    old = write(name, "as it was")
    with pytest.raises(InputError, match="a bad row"):
        written(old, chunks())
    assert (old.read_text(), os.listdir(tmp_path)) == ("as it was", [name])


def test_a_column_with_the_name_of_another_is_numbered(tmp_path):
    columns = [pl.Series(name, [at]) for at, name in enumerate(["a", "a", "a_2"])]
    with pytest.warns(LabelwiseWarning, match='written as "a_3"'):
        assert json.loads(written(tmp_path / "r.jsonl", [columns])) == {"a": 0, "a_3": 1, "a_2": 2}


@pytest.mark.parametrize("name", ["r.xlsx", "r.ZIP", "r.arff.gz", "r.csv.zst", "r.tar.gz", "r.parquet.gz"])
def test_a_name_that_promises_another_format_is_refused(name):
    with pytest.raises(InputError, match=f"--table is {name}, but"):
        table_format(name, "--table")
