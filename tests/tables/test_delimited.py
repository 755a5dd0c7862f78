import bz2
import gzip
import lzma

import numpy as np
import polars as pl
import pytest

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning

CLEAN = 'size,note,tags\n1.5,"café, with a\nline break","b,a"\n,plain,\n3,"say ""hi""",b\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN + "\n,,\n",
        CLEAN.replace("b,a", "b | a|b"),
        CLEAN.replace("b,a", "b\r\na"),
        CLEAN.replace("b,a", "['b', 'a']").replace(",b\n", ',"[""b""]"\n'),
        'size\tnote\t Tags\n1.5\t"café, with a\nline break"\tb,a\n\tplain\t\n3\t"say ""hi"""\tb\n',
        *(pack(CLEAN.encode()) for pack in (gzip.compress, bz2.compress, lzma.compress)),
    ],
    ids=range(12),
)
def test_each_form_reads_as_the_clean_file(content, write):
    data = lw.read(write("data.csv", content), labels="tags")
    assert data.X.rows() == [(1.5, "café, with a\nline break"), (None, "plain"), (3, 'say "hi"')]
    assert (data.label_names, data.Y.tolist()) == (["a", "b"], [[1, 1], [0, 0], [0, 1]])


@pytest.mark.parametrize("labels", ["is_a,is_b", "is_*", "is_a:is_b", ["IS A", "is_b"]])
def test_indicator_columns_are_chosen_by_list_glob_or_range(labels, write):
    data = lw.read(write("data.csv", "x,is_a,is_b\n1,yes,0\n2,FALSE,\n3,-1,1.0\n"), labels=labels)
    np.testing.assert_array_equal(data.Y, [[1, 0], [0, np.nan], [0, 1]])
    assert data.X.columns == ["x"]


def test_a_file_with_no_header_names_its_columns_by_position(write):
    data = lw.read(write("data.tsv", "so good\t1,2\nnot good\t2\nfine\t10\n"), labels="1")
    assert (data.X["0"].to_list(), data.label_names) == (["so good", "not good", "fine"], ["1", "2", "10"])


def test_labels_are_names_kept_as_typed(write):
    assert lw.read(write("data.csv", "x,tags\n1,007;NA\n2,1.0;null\n"), labels="tags").label_names == [
        "007",
        "1.0",
        "NA",
        "null",
    ]


def test_case_is_merged_with_a_note_unless_kept(write):
    path = write("data.csv", "x,tags\n1,IT\n2,it\n3,IT\n")
    with pytest.warns(LabelwiseWarning, match="it = IT"):
        assert lw.read(path, labels="tags").label_names == ["IT"]
    assert lw.read(path, labels="tags", keep_case=True).label_names == ["IT", "it"]


def test_column_kinds_are_found_and_can_be_overridden(tickets):
    kinds = {"message": pl.String, "plan": pl.Categorical, "products": pl.List(pl.String), "amount": pl.Float64}
    assert dict(lw.read(tickets, labels="tags").X.schema) == kinds
    assert lw.read(tickets, labels="tags", kinds={"products": "category"}).X.schema["products"] == pl.Categorical


@pytest.mark.parametrize(
    ("content", "labels", "message"),
    [
        ("", "tags", "has no rows"),
        ("x,tags\n", "tags", "has no rows"),
        ("x,tags\n1,a\n", "tag", 'no column "tag" for --labels. Did you mean "tags"'),
        ('x,tags\n1,"a\nb"\n2\n', "tags", "line 4: the row has 1 cell, but the first has 2"),
        ("x,tags\n1,a\n2,a,b\n", "tags", "line 3: the row has 3 cells"),
        ('x,tags\n1,"a\n2,b\n', "tags", "line 2: the row cannot be read"),
        ("x,x,tags\n1,2,a\n", "tags", '2 columns are named "x"'),
        ("x,tags\n1,a\ninf,b\n", "tags", 'line 3: column "x" holds "inf", which is infinite'),
        ("x,tags\n" + "1,a\n" * 20 + "1O,b\n", "tags", 'line 22: column "x" holds "1O"'),
        ("x,a,b\n1,0,1\n2,1,maybe\n", "a,b", 'line 3: column "b" holds "maybe"'),
        (gzip.compress(CLEAN.encode())[:-12], "tags", "cut short"),
    ],
    ids=range(11),
)
def test_bad_files_are_refused_by_place(content, labels, message, write):
    with pytest.raises(InputError, match=f"data.csv.*{message}"):
        lw.read(write("data.csv", content), labels=labels)


def test_a_missing_file_gets_the_near_name(write):
    with pytest.raises(InputError, match=r'Did you mean "tickets\.csv"'):
        lw.read(write("tickets.csv", CLEAN).with_name("tikets.csv"), labels="tags")


@pytest.mark.parametrize("separator", ",;\t")
def test_a_short_table_in_a_code_fence_is_read_without_it(separator, write):
    path = write("a.csv", "```csv\nx,y,tags\n5,1,a\n7,2,b\n9,3,a\n```\n".replace(",", separator))
    with pytest.warns(LabelwiseWarning, match="a title|a footer"):
        assert lw.read(path, "tags").X.rows() == [(5, 1), (7, 2), (9, 3)]
