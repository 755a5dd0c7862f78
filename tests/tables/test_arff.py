import numpy as np
import pytest

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning
from labelwise.tables.formats.detect import read_table
from labelwise.tables.formats.options import ReadOptions

HEADER = """% a comment
@RELATION 'demo: -C 2'
@attribute 'it\\'s on' {0,1}
@ATTRIBUTE\tflipped\t{1,0}  % the first value is 1
@attribute size NUMERIC
@attribute colour {red, 'dark, blue'}
@data
"""


@pytest.mark.parametrize(
    "rows",
    [
        "1,1,2.5,red\n?, 0, ?, 'dark, blue' % so it ends\n0,1,0,red\n",
        "{0 1, 2 2.5}\n{0 ?,1 0,2 ?,3 'dark, blue'}\n{}\n",
        '{0 1,2\t2.5}, {1}\n\n?,0,?,"dark, blue"\n0,1,0,red,{1}\n',
    ],
)
def test_dense_sparse_and_mixed_rows_agree(rows, write):
    data = lw.read(write("demo.arff", HEADER + rows))
    assert data.label_names == ["it's on", "flipped"]
    np.testing.assert_array_equal(data.Y, [[1, 1], [np.nan, 0], [0, 1]])
    assert data.X.rows() == [(2.5, "red"), (None, "dark, blue"), (0, "red")]


def test_mulans_labels_come_in_column_order_and_outrank_a_stale_meka_count(write):
    write("demo.xml", '<labels xmlns="urn:x"><label name="c"><label name="a"/></label></labels>')
    declarations = "@attribute a {0,1}\n@attribute b real\n@attribute c {0,1}\n@data\n1,7,0\n"
    data = lw.read(write("demo-train.arff", "@relation 'r: -C 1'\n" + declarations))
    assert (data.label_names, data.X.tolist(), data.Y.tolist()) == (["a", "c"], [[7]], [[1, 0]])
    assert lw.read(write("other.arff", "@relation 'r: -C -1'\n" + declarations)).label_names == ["c"]


def test_row_weights_are_not_dropped_in_silence(write):
    with pytest.warns(LabelwiseWarning, match="line 8: rows have weights"):
        lw.read(write("demo.arff", HEADER + "1,1,2,red,{3}\n"))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,1,2", "3 values, but 4 attributes"),
        ("1,1,big,red", '"size" holds "big"'),
        ("1,1,inf,red", "finite number"),
        ("1,2,2,red", '"flipped" holds "2"'),
        ("1,1,2,green", '"colour" holds "green"'),
        ("{9 1}", "from 0 to 3"),
        ("{2 1,2 3}", "given twice"),
        ("{2 1", "closing brace"),
    ],
)
def test_bad_rows_are_refused_by_line(row, message, write):
    with pytest.raises(InputError, match=f"demo.arff, line 9: .*{message}"):
        lw.read(write("demo.arff", f"{HEADER}1,1,2,red\n{row}\n"))


PLAIN = "@attribute a {0,1}\n@attribute b {0,1}\n@attribute x real\n@data\n1,0,7\n"


@pytest.mark.parametrize(("options", "labels"), [("-c 2", ["a", "b"]), ("-c 2 -C 1", ["a"]), ("-S 3 -c 1", ["a"])])
def test_mekas_count_may_be_in_lower_case(options, labels, write):
    assert lw.read(write("a.arff", f"@relation 'r: {options}'\n{PLAIN}")).label_names == labels


@pytest.mark.parametrize("values", ["{0 1}", "{ '0'\t'1' }", "{0,1,}"])
@pytest.mark.parametrize("rows", ["1,7,\n0,8 ,\n", "{0 1,1 7,}\n0,8\n"])
def test_values_may_be_declared_with_spaces_and_end_in_a_comma(values, rows, write):
    data = lw.read(write("a.arff", f"@relation 'r: -C 1'\n@attribute a {values}\n@attribute x real\n@data\n{rows}"))
    assert data.Y.tolist() == [[1], [0]]
    assert data.X.sum(axis=1).tolist() == [7, 8]


@pytest.mark.parametrize("row", ["NaN,1,nan,NaN", "{0 NaN,2 NaN,3 nan}"])
def test_nan_is_a_gap(row, write):
    data = lw.read(write("demo.arff", f"{HEADER}1,1,2,red\n{row}\n"))
    np.testing.assert_array_equal(data.Y, [[1, 1], [np.nan, 1]])
    assert data.X.rows() == [(2, "red"), (None, None)]


def test_nan_is_a_value_of_a_string_and_where_it_is_declared(write):
    content = "@relation r\n@attribute s string\n@attribute bread {nan,roti}\n@data\nNaN,nan\n"
    assert read_table(write("a.arff", content), ReadOptions()).frame.rows() == [("NaN", "nan")]


@pytest.mark.parametrize(
    ("written", "meant"),
    [(r"caf\351", "café"), (r"\0451\47", "%1'"), (r"\\101", r"\101"), (r"\u00e9\ud83d\ude00", "é\U0001f600")],
)
def test_escapes_are_read_as_java_writes_them(written, meant, write):
    content = f"@relation r\n@attribute '{written}' string\n@data\n'{written}'\n"
    assert read_table(write("a.arff", content), ReadOptions()).frame.to_dicts() == [{meant: meant}]


@pytest.mark.filterwarnings("error")
def test_xml_about_something_else_is_passed_over(write):
    write("demo-train.xml", "<form><label>Name</label></form>")
    path = write("demo-train.arff", f"@relation 'r: -C 2'\n{PLAIN}")
    assert lw.read(path).label_names == ["a", "b"]
    write("demo.xml", '<labels><label name="b"/></labels>')
    assert lw.read(path).label_names == ["b"]


@pytest.mark.parametrize("xml", ['<labels><label name="owl"/></labels>', "<notes>", ""])
def test_xml_that_names_no_attribute_gives_way_to_mekas_count_and_is_else_refused(xml, write):
    write("demo.xml", xml)
    with pytest.warns(LabelwiseWarning, match="demo.xml names no attribute of .* those of -C 2"):
        assert lw.read(write("demo.arff", f"@relation 'r: -C 2'\n{PLAIN}")).label_names == ["a", "b"]
    with pytest.raises(InputError, match=r"demo\.xml .* move it and use --labels"):
        lw.read(write("demo.arff", f"@relation r\n{PLAIN}"))
