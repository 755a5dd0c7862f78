import numpy as np
import pytest

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning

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
