import polars as pl
import pytest

import labelwise as lw
from labelwise.errors import InputError

ROWS = "x,tags\n" + "".join(f"{at % 3}.{at},{('Owl', 'wren', 'cod')[at % 3]}\n" for at in range(60))
TREE = "parent\tchild\n\tanimal\nanimal\tbird\nBIRD\towl\nbird\t wren \nanimal\tcod\n"
NAMES = "ID,Name\nOWL,an owl\nwren,a wren\ncod,a cod\nbird,any bird\nanimal,any animal\nelk,an elk\n"


def fit(write, **options):
    return lw.fit(write("rows.csv", ROWS), labels="tags", effort="fast", holdout=0, **options)


def test_the_ids_of_both_files_are_spelt_as_the_rows_spell_them(write):
    model = fit(write, hierarchy=write("tree.tsv", TREE), descriptions=write("names.csv", NAMES), with_ancestors=True)
    assert model.label_names_ == ["Owl", "cod", "wren", "elk", "animal", "bird"]
    assert model.descriptions["Owl"] == "an owl"
    assert model.predict_labels(pl.DataFrame({"x": [0.2]})) == [["Owl", "animal", "bird"]]


def test_a_dictionary_and_pairs_are_matched_as_files_are(write):
    model = fit(write, hierarchy=[("bird", "owl"), ("bird", "WREN"), ("fish", "cod")], descriptions={"owl": "an owl"})
    assert model.descriptions == {"Owl": "an owl"}
    assert ("bird", "wren") in model.ancestry_.hierarchy.pairs()


def test_the_numerals_of_libsvm_match_in_any_spelling(write):
    rows = write("a.svm", "".join(f"{at % 2} {1 + at % 2}:1\n" for at in range(10)))
    assert lw.fit(rows, effort="fast", holdout=0, descriptions={"1.0": "one"}).descriptions == {"1": "one"}


def test_a_description_does_not_bring_back_a_rare_label(write):
    model = fit(write, descriptions=write("names.csv", NAMES), min_support=2)
    assert model.label_names_ == ["Owl", "cod", "wren"]


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("descriptions", NAMES + "owl,again\n", r'side\.csv, line 8: the id "owl" is described already.*line 2'),
        ("descriptions", "id,title\nowl,an owl\n", r'side\.csv has no column "name"'),
        ("descriptions", "id,name\nowl,an owl\n,a wren\n", r"side\.csv, line 3: the id is empty"),
        ("descriptions", "id,name\nowl,\n", r'side\.csv: column "name" is empty in every row'),
        ("descriptions", "id,name\noak,an oak\n", r'side\.csv, line 2: "oak" is no label'),
        ("hierarchy", TREE + "OWL\tanimal\n", r"side\.csv, line 7.*cycle"),
        ("hierarchy", TREE + "owl\t\n", r"side\.csv, line 7: the child is empty"),
        ("hierarchy", "broader,child\nbird,owl\n", r'side\.csv has no column "parent"'),
    ],
)
def test_a_fault_in_a_side_file_is_refused_with_its_place(option, content, message, write):
    with pytest.raises(InputError, match=message):
        fit(write, **{option: write("side.csv", content)})


def test_an_id_that_the_descriptions_lack_is_refused_with_its_line(write):
    with pytest.raises(InputError, match=r'tree\.tsv, line 7: the id "brid"'):
        fit(write, hierarchy=write("tree.tsv", TREE + "brid\telk\n"), descriptions=write("names.csv", NAMES))


@pytest.mark.parametrize(("option", "content"), [("descriptions", NAMES), ("hierarchy", TREE)])
def test_a_side_file_is_not_overwritten(option, content, write):
    path = write("side.csv", content)
    with pytest.raises(InputError, match=r"side\.csv"):
        fit(write, out=path, **{option: path})
    assert path.read_text() == content


def test_the_command_trains_and_evaluates_by_a_hierarchy(cli, write, tmp_path):
    options = "--labels", "tags", "--effort", "fast", "--out", tmp_path / "m.lw"
    shown = cli("fit", write("rows.csv", ROWS), *options, "--hierarchy", write("tree.tsv", TREE)).stdout
    assert "Hierarchy: 5 nodes; no ancestors are added" in shown
    later = write("later.csv", "x,tags\n0.111,wren\n2.111,cod\n")
    found = cli.json("evaluate", tmp_path / "m.lw", later, "--loss", "hierarchical_f1")
    assert found["certificate"]["risk"] == pytest.approx((1 / 3 + 0) / 2)


def test_a_declared_hierarchy_is_used_unasked(write):
    header = "@relation r\n@attribute x numeric\n@attribute class hierarchical a/b,c\n@data\n"
    rows = write("a.arff", header + "".join(f"{at % 2}.{at},{('a/b', 'c')[at % 2]}\n" for at in range(40)))
    assert lw.fit(rows, loss="hierarchical_f1", effort="fast").certificate_.loss == "hierarchical_f1"
