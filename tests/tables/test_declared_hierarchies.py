import numpy as np
import pytest

import labelwise as lw
from labelwise.errors import InputError

CLUS = "@RELATION r\n@ATTRIBUTE x numeric\n@ATTRIBUTE class hierarchical {}\n@DATA\n{}\n"
MULAN = (
    "@relation r\n@attribute x numeric\n@attribute b {0,1}\n@attribute a {0,1}\n@attribute c {0,1}\n@data\n1,1,0,0\n"
)
XML = '<labels xmlns="http://mulan.sourceforge.net/labels">\n<label name="a">\n{}\n</label>\n<label name="c"/></labels>'


def names_on(data):
    return [{name for name, value in zip(data.label_names, row, strict=True) if value == 1} for row in data.Y]


def test_a_graph_of_clus_gives_each_row_the_ancestors_by_every_path(write):
    data = lw.read(write("a.arff", CLUS.format("root/a,root/b,a/c,b/c,c/d,root/e", "1,c\n2,a@e\n3,root")))
    assert data.label_names == ["a", "b", "c", "d", "e"]
    assert names_on(data) == [{"a", "b", "c"}, {"a", "e"}, set()]
    assert sorted(data.hierarchy) == [("a", "c"), ("b", "c"), ("c", "d")]


def test_a_tree_of_clus_names_its_labels_by_their_full_paths(write):
    with pytest.warns(lw.errors.LabelwiseWarning, match="no label is known") as warned:
        data = lw.read(write("a.arff", CLUS.format("1/1,1/2,2/1", "1,1/2@2\n2,2/1\n3,?")))
    assert names_on(data) == [{"1", "1/2", "2"}, {"2", "2/1"}, set()]
    assert np.isnan(data.Y[2]).all()
    assert len(warned) == 1
    assert sorted(data.hierarchy) == [("1", "1/1"), ("1", "1/2"), ("2", "2/1")]


@pytest.mark.parametrize(
    ("declared", "rows", "message"),
    [
        ("root/a,a/b", "1,b\n2,a@z", r'a\.arff, line 6.*"z"'),
        ("root/a,a/b,b/a", "1,b", r"a\.arff, line 3.*cycle"),
        ("a//b", "1,a", r'a\.arff, line 3.*"a//b"'),
        ("", "1,a", r"a\.arff, line 3.*list full paths"),
    ],
)
def test_a_fault_in_a_file_of_clus_is_refused_with_its_line(declared, rows, message, write):
    with pytest.raises(InputError, match=message):
        lw.read(write("a.arff", CLUS.format(declared, rows)))


def test_the_nesting_of_mulan_is_handed_on_and_leaves_the_labels_as_they_are(write):
    write("a.xml", XML.format('<label name="b"/>'))
    data = lw.read(write("a.arff", MULAN))
    assert (data.label_names, data.Y.tolist(), data.hierarchy) == (["b", "a", "c"], [[1, 0, 0]], [("a", "b")])
    write("a.xml", XML.format(""))
    assert lw.read(write("a.arff", MULAN)).hierarchy is None


@pytest.mark.parametrize(
    ("inner", "fault"), [('<label name="a"/>', "line 3.*cycle"), ('<label name="z"/>', '"z".*line 3')]
)
def test_a_fault_in_the_xml_of_mulan_is_refused_with_its_line(inner, fault, write):
    write("a.xml", XML.format(inner))
    with pytest.raises(InputError, match=rf"a\.xml.*{fault}"):
        lw.read(write("a.arff", MULAN))
