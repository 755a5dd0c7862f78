"""Labels as languages, databases and labelling tools write them, through files, streams and Python alike."""

import csv
import io
import json
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning
from labelwise.outputs.labels import as_labels
from labelwise.outputs.printed import printed_value
from labelwise.tables.dataset import reading_of
from labelwise.workflow.inspecting import inspect_file

NAMES = ["fee", "lock", "post"]
SETS = [["fee", "post"], ["lock"], ["fee"], ["fee", "lock", "post"], ["post"], ["lock", "post"], []]
VECTORS = [[int(name in row) for name in NAMES] for row in SETS]
TEXTS = [f"the words of row {word} go here" for word in "abcdefg"]

pytestmark = pytest.mark.filterwarnings("error::labelwise.errors.LabelwiseWarning")


def as_csv(cells, header=("text", "tags")):
    file = io.StringIO()
    rows = [[TEXTS[k % 7], *([cell] if isinstance(cell, str) else cell)] for k, cell in enumerate(cells)]
    csv.writer(file).writerows([header, *rows])
    return io.StringIO(file.getvalue())


def as_jsonl(rows):
    return io.StringIO(
        "".join(json.dumps({"text": text, **row}) + "\n" for text, row in zip(TEXTS, rows, strict=False))
    )


def sets_of(data):
    return [[name for name, value in zip(data.label_names, row, strict=True) if value == 1] for row in data.Y]


def each(template, mark=", ", around="{}"):
    return lambda row: around.replace("{}", mark.join(template.replace("@", str(item)) for item in row), 1)


def studio_result(row):
    note = {"from_name": "note", "type": "textarea", "value": {"text": ["looks fine"]}}
    return [{"from_name": "tags", "type": "choices", "value": {"choices": row}}, note]


PRINTED_LISTS = {
    "python": repr,
    "tuple": lambda row: repr(tuple(row)),
    "frozenset": lambda row: repr(frozenset(row)),
    "numpy str": lambda row: str(np.array(row)),
    "numpy repr": lambda row: repr(np.array(row, object)),
    "numpy scalars": lambda row: repr(list(np.array(row))),
    "pandas index": lambda row: repr(pd.Index(row, dtype=object)),
    "bytes": lambda row: repr([name.encode() for name in row]),
    "r": lambda row: {0: "character(0)", 1: "".join(row)}.get(len(row)) or each('"@"', around="c({})")(row),
    "scala": each("@", around="WrappedArray({})"),
    "java": each("@", around="[{}]"),
    "go": each("@", " ", "[{}]"),
    "f sharp": each("@", "; ", "[{}]"),
    "ruby": each(":@", around="[{}]"),
    "julia": each('"@"', around="Any[{}]"),
    "clojure": each('"@"', " ", "#{{}}"),
    "sql": each("'@'", around="ARRAY[{}]"),
    "postgres": each("@", ",", "{{}}"),
    "angle tags": each("<@>", ""),
    "annif": each("<@>", " "),
    "hashes": each("@", "#"),
    "quoted": each('"@"'),
    "objects with a name": lambda row: json.dumps([{"id": 7, "name": name} for name in row]),
    "doccano": lambda row: json.dumps([{"id": 1, "label": name, "user": 1} for name in row]),
    "only those on": lambda row: repr(dict.fromkeys(row, True)),
    "on and off": lambda row: repr({name: int(name in row) for name in NAMES}),
    "pairs with numbers": lambda row: repr([(name, int(name in row)) for name in NAMES]),
    "scored": lambda row: json.dumps([[name, 0.97] for name in row]),
    "spans": lambda row: json.dumps([[0, 5, name] for name in row]),
    "applies": lambda row: json.dumps([{"name": name, "is_active": name in row} for name in NAMES]),
    "pairs": lambda row: repr([(name, name in row) for name in NAMES]),
    "java map": lambda row: "{" + ", ".join(f"{name}={str(name in row).lower()}" for name in NAMES) + "}",
    "spark map": lambda row: "{" + ", ".join(f"{name} -> {int(name in row)}" for name in NAMES) + "}",
    "ruby hash": lambda row: "{" + ", ".join(f'"{name}"=>{int(name in row)}' for name in NAMES) + "}",
    "spacy": lambda row: json.dumps([{"label": name, "value": float(name in row)} for name in NAMES]),
    "label studio": lambda row: "".join(row) if len(row) < 2 else json.dumps({"choices": row}),
    "label studio in full": lambda row: json.dumps([{"id": 3, "result": studio_result(row)}]),
}

PRINTED_VECTORS = {
    "numpy floats": lambda row: str(np.array(row, float)),
    "numpy bools": lambda row: str(np.array(row, bool)),
    "numpy repr": lambda row: repr(np.array(row, np.int8)),
    "numpy scalars": lambda row: repr(list(np.array(row, np.float32))),
    "numpy bool scalars": lambda row: repr(list(np.array(row, bool))),
    "a matrix of one row": lambda row: str(np.array([row])),
    "savetxt": lambda row: " ".join(f"{value:.18e}" for value in row),
    "tuple": lambda row: repr(tuple(row)),
    "strings": lambda row: repr(list(map(str, row))),
    "torch": each("@.", around="tensor([{}], device='cuda:0')"),
    "tensorflow": each("@", " ", "tf.Tensor([{}], shape=(3,), dtype=int32)"),
    "r": each("@L", around="c({})"),
    "tensors": each("tensor(@)", around="[{}]"),
    "pyspark": lambda row: f"SparseVector(3, {dict.fromkeys(np.flatnonzero(row).tolist(), 1.0)})",
    "matlab": each("@", ";", "[{}]"),
    "postgres": lambda row: "{" + ",".join("ft"[value] for value in row) + "}",
    "spark": lambda row: f"(3,{np.flatnonzero(row).tolist()},{[1.0] * sum(row)})",
}


@pytest.mark.parametrize("form", PRINTED_LISTS)
def test_a_printed_list_gives_the_labels_that_were_printed(form):
    data = lw.read(as_csv(map(PRINTED_LISTS[form], SETS)), labels="tags")
    assert (data.label_names, data.Y.tolist()) == (NAMES, VECTORS)


@pytest.mark.parametrize("form", PRINTED_VECTORS)
def test_a_printed_vector_gives_labels_by_position(form):
    data = lw.read(as_csv(map(PRINTED_VECTORS[form], VECTORS)), labels="tags")
    assert (data.label_names, data.Y.tolist()) == (["0", "1", "2"], VECTORS)


@pytest.mark.parametrize("form", ["r", "go", "angle tags", "hashes", "label studio", "spacy"])
def test_each_row_of_a_later_file_is_read_as_it_was_in_training(form, tmp_path):
    cells = list(map(PRINTED_LISTS[form], SETS))
    with warnings.catch_warnings(action="ignore"):
        model = lw.fit(as_csv(cells * 3), labels="tags", effort="fast", holdout=0)
    for cell, expected in zip(cells, VECTORS, strict=True):
        table = inspect_file(as_csv([cell]), *reading_of({"header": True})).table
        labels, outside = model.layout_.labels(table, NAMES).aligned(NAMES)
        assert (labels.values().tolist(), outside.sum()) == ([expected], 0)


@pytest.mark.parametrize("form", ["python", "numpy str", "doccano", "on and off", "label studio", "spacy"])
def test_python_takes_the_same_cells_as_text_or_as_values(form):
    cells = list(map(PRINTED_LISTS[form], SETS[:-1]))
    assert as_labels(pd.Series(cells)).values().tolist() == VECTORS[:-1]
    values = [printed_value(cell, allow_words=False) or [cell] for cell in cells]
    assert as_labels(values).values().tolist() == VECTORS[:-1]
    frame = pd.DataFrame({"text": TEXTS[:-1], "tags": values})
    assert lw.read(frame, labels="tags").Y.tolist() == VECTORS[:-1]


@pytest.mark.parametrize("y", [{"choices": ["fee", "post"]}, "['fee' 'post']", [{"label": "fee"}, {"label": "post"}]])
def test_a_stream_learner_takes_the_same_values(y):
    model = lw.online.OnlineClassifier()
    model.learn_one({"size": 1.0}, y)
    assert model.label_names_ == ["fee", "post"]


def test_vectors_of_strings_are_vectors_but_a_lone_digit_is_a_name():
    assert as_labels([["1", "0", "1"], ["0", "1", "0"]]).values().tolist() == [[1, 0, 1], [0, 1, 0]]
    assert as_labels([["1"], ["0"]]).values().tolist() == [[0, 1], [1, 0]]


def test_a_gap_among_lists_is_a_row_that_is_not_known():
    with pytest.warns(LabelwiseWarning, match="gap in 2 rows"):
        labels = as_labels(pd.Series([["a"], None, [], np.nan]))
    np.testing.assert_equal(labels.values().ravel(), [1, np.nan, 0, np.nan])


@pytest.mark.parametrize("gap", ["#N/A", "#REF!", "nan", "NULL"])
def test_an_error_or_a_printed_gap_among_lists_is_not_known(gap):
    with pytest.warns(LabelwiseWarning, match="no label is known"):
        data = lw.read(as_csv([*map(repr, SETS), gap]), labels="tags")
    assert data.label_names == NAMES
    assert np.isnan(data.Y[-1]).all()


def test_an_object_that_spells_out_what_is_off_says_nothing_of_what_it_omits():
    labels = as_labels([{"a": 1, "b": 0}, {"c": 1}, {"a": None, "b": 0, "c": 0}])
    np.testing.assert_equal(labels.values(), [[1, 0, np.nan], [0, 0, 1], [np.nan, 0, 0]])
    np.testing.assert_equal(labels.aligned(["b", "new"])[0].values()[:2], [[0, np.nan], [0, 0]])


@pytest.mark.parametrize(
    ("cells", "advice"),
    [
        (["[1 0 ... 0 1]", "[0 1 ... 1 1]"], "cut short"),
        (["['a' 'b']", "['a' ... 'z']"], r"line 3.*cut short"),
        (["{'a': 1, 'b': 0}", "{'a': 0.4, 'b': 1}"], r'line 3.*"a" is "0.4".*--targets'),
        (['[{"label": "a", "value": 0.4}]'] * 2, "--targets"),
        (["[0.0, 1.0, 1.0]", "[0.2, 0.7, 0.1]"], r"line 3.*--targets"),
    ],
)
def test_a_cell_that_does_not_say_which_labels_are_on_is_refused(cells, advice):
    with pytest.raises(InputError, match=advice):
        lw.read(as_csv(cells), labels="tags")


def test_shares_of_votes_are_sent_to_targets():
    with pytest.raises(InputError, match=r"line 3.*--targets"):
        lw.read(as_csv([["1", "0"], ["0.5", "1"]], ("text", "a", "b")), labels="a,b")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (['"Food, drink",Art', "Art", '"Food, drink"'], [["Art", "Food, drink"], ["Art"], ["Food, drink"]]),
        (["'80s,'90s", "'80s", "Workers' pay,'90s"], [["'80s", "'90s"], ["'80s"], ["'90s", "Workers' pay"]]),
        (['{a,"b, c",NULL}', "{a}"], [["a", "b, c"], ["a"]]),
        (["{lang:en,lang:fr}", "{lang:en}"], [["lang:en", "lang:fr"], ["lang:en"]]),
        (["[None, Drama (TV)]", "[NA]"], [["Drama (TV)", "None"], ["NA"]]),
        (["<b>,<i>", "<b>", "<i>", "<b>", "<i>,css"], [["<b>", "<i>"], ["<b>"], ["<i>"], ["<b>"], ["<i>", "css"]]),
        (["c(1),c(2)", "c(1)", "c(2)"], [["c(1)", "c(2)"], ["c(1)"], ["c(2)"]]),
        (["c(1, 3)", "2:4", "c(1, 4)"], [["1", "3"], ["2", "3", "4"], ["1", "4"]]),
        (["C#,F#", "C#", "[WIP]", "F#"], [["C#", "F#"], ["C#"], ["[WIP]"], ["F#"]]),
        (['{"choices": ["a", "b"]}', "c, d", "a"], [["a", "b"], ["c, d"], ["a"]]),
        (['[{"taxonomy": [["Pets", "Cats"], ["Art"]]}]'], [["Art", "Pets/Cats"]]),
    ],
)
def test_marks_that_belong_to_a_name_stay_in_it(cells, expected):
    assert sets_of(lw.read(as_csv(cells), labels="tags")) == expected


def test_a_name_in_each_of_several_columns():
    cells = [[*row, "", "", ""][:3] for row in SETS]
    assert lw.read(as_csv(cells, ("text", "tag1", "tag2", "tag3")), labels="tag*").Y.tolist() == VECTORS
    padded = [[*row, "NA", "NA", "NA"][:3] for row in SETS]
    with pytest.warns(LabelwiseWarning, match='"NA" is read as an empty cell'):
        assert lw.read(as_csv(padded, ("text", "tag1", "tag2", "tag3")), labels="tag*").Y.tolist() == VECTORS


def test_answers_in_words_are_not_taken_for_names():
    cells = [["present" if on else "absent" for on in row] for row in VECTORS]
    with pytest.raises(InputError, match="takes 0/1"):
        lw.read(as_csv(cells, ("text", *NAMES)), labels=NAMES)


@pytest.mark.parametrize("wanted", ["a:c, d", "a,b: x,c, d", "a, b: x:c, d"])
def test_a_range_or_a_list_may_name_columns_that_hold_commas_and_colons(wanted):
    data = lw.read(as_csv(VECTORS, ("text", "a", "b: x", "c, d")), labels=wanted)
    assert data.label_names == ["a", "b: x", "c, d"]


def test_objects_that_json_has_taken_apart_are_labels_and_never_features():
    for cell in (lambda row: row[0] if len(row) == 1 else {"choices": row}, lambda row: dict.fromkeys(row, True)):
        data = lw.read(as_jsonl({"tags": cell(row)} for row in SETS[:-1]), labels="tags")
        assert (data.X.columns, data.label_names, data.Y.tolist()) == (["text"], NAMES, VECTORS[:-1])


def test_a_struct_of_lists_in_a_frame_is_read():
    frame = pl.DataFrame({"text": TEXTS, "tags": [[{"label": name} for name in row] for row in SETS]})
    assert lw.read(frame, labels="tags").Y.tolist() == VECTORS


def test_label_studios_annotations_are_put_to_a_vote_and_its_bookkeeping_is_left_out():
    def annotation(row, **marks):
        return {"result": studio_result(row), **marks}

    annotations = [
        [annotation(["a", "b"]), annotation(["a"]), annotation(["a", "c"])],
        [annotation(["a", "b"]), annotation(["b"])],
        [annotation(["a"]), annotation(["c"], ground_truth=True)],
        [annotation([], was_cancelled=True)],
        [],
    ]
    tasks = [
        {"id": k, "data": {"text": TEXTS[k]}, "annotations": each, "total_annotations": len(each)}
        for k, each in enumerate(annotations)
    ]
    with pytest.warns(LabelwiseWarning) as warned:
        data = lw.read(io.StringIO(json.dumps(tasks)), labels="annotations")
    assert data.X.columns == ["data.text"]
    assert data.label_names == ["a", "b", "c"]
    np.testing.assert_equal(np.array(data.Y), [[1, 0, 0], [np.nan, 1, 0], [0, 0, 1], [np.nan] * 3, [np.nan] * 3])
    assert any("disagree (2 such rows" in str(warning.message) for warning in warned)


def test_a_row_that_prodigy_marks_as_ignored_is_not_known():
    rows = [{"accept": row, "answer": "accept" if row else "ignore", "_task_hash": len(row)} for row in SETS]
    with pytest.warns(LabelwiseWarning):
        data = lw.read(as_jsonl(rows), labels="accept")
    assert data.X.columns == ["text"]
    np.testing.assert_equal(np.array(data.Y), [*VECTORS[:-1], [np.nan] * 3])


def test_prodigys_questions_about_one_label_say_nothing_of_the_others():
    answers = [("a", "accept"), ("a", "reject"), ("b", "accept")]
    rows = [{"label": label, "answer": answer, "_task_hash": 1} for label, answer in answers]
    with pytest.warns(LabelwiseWarning):
        data = lw.read(as_jsonl(rows), labels="label")
    np.testing.assert_equal(np.array(data.Y), [[1, np.nan], [0, np.nan], [np.nan, 1]])


def test_a_table_that_only_has_prodigys_words_is_no_export():
    rows = [{"tags": row, "answer": "reject", "accept": "no"} for row in SETS]
    assert lw.read(as_jsonl(rows), labels="tags").Y.tolist() == VECTORS


def test_in_label_studios_table_a_bare_cell_is_one_name_and_a_missing_key_is_no_label():
    tags = [{"tags": "Food, drink"}, {"tags": "Art"}, {}, {}]
    marks = [{"id": k // 2, "annotator": 1, "annotation_id": number} for k, number in enumerate([5, 6, 7, None])]
    with pytest.warns(LabelwiseWarning):
        data = lw.read(as_jsonl(map(dict.__or__, tags, marks)), labels="tags")
    assert (data.X.columns, data.label_names) == (["text"], ["Art", "Food, drink"])
    np.testing.assert_equal(np.array(data.Y), [[0, 1], [1, 0], [0, 0], [np.nan] * 2])


def test_label_studios_controls_are_never_merged_by_their_answers():
    def task(**answers):
        return [{"result": [{"from_name": name, "value": {"choices": [answer]}} for name, answer in answers.items()]}]

    labels = as_labels([task(urgent="Yes", spam="No"), task(urgent="No", spam="Yes")])
    assert (labels.names, labels.values().tolist()) == (("spam", "urgent"), [[0, 1], [1, 0]])
    with pytest.raises(InputError, match='two controls have the choice "Low"'):
        as_labels([task(risk="Low", cost="Low")])


def test_in_python_a_tuple_is_one_label():
    assert as_labels([[("floor", 1), ("size", "L")], []]).names == ("('floor', 1)", "('size', 'L')")


def test_rows_may_be_dictionaries_and_a_missing_key_is_a_gap():
    rows = [{"size": k % 2, "colour": "red"} if k % 3 else {"size": np.float32(k % 2)} for k in range(30)]
    with warnings.catch_warnings(action="ignore"):
        model = lw.MultilabelClassifier(effort="fast").fit(rows, [{"odd"} if k % 2 else {"even"} for k in range(30)])
    assert model.predict_labels([{"colour": "red", "size": 1}, {"size": 0}]) == [["odd"], ["even"]]
    assert '"zzz"' in str(lw.certify(model, [{"colour": "blue", "size": 0.9}], [{"odd", "zzz"}]))


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.text(st.characters(exclude_categories=["Cs"]), max_size=6), max_size=4))
def test_whatever_python_and_numpy_print_for_names_reads_back(names):
    assert printed_value(repr(names), allow_words=False) == names
    assert printed_value(str(np.array(names, object)), allow_words=False) == names


@settings(max_examples=500, deadline=None, derandomize=True)
@given(st.text("[](){}<>'\",:=; ac1.\\", max_size=12))
def test_any_cell_is_read_or_refused_with_our_own_error(cell):
    with warnings.catch_warnings(action="ignore"), suppress(InputError):
        assert len(lw.read(pl.DataFrame({"x": [1, 2], "tags": [cell, "['b']"]}), labels="tags").Y) == 2


# The guard


def warnings_of(file, **reading):
    with warnings.catch_warnings(record=True, action="always") as warned:
        inspect_file(file, *reading_of(reading))
    return " ".join(str(warning.message) for warning in warned)


@pytest.mark.parametrize("mark", ["_", "/", " + ", "&", "::"])
def test_names_made_of_other_names_get_the_option_that_mends_them(mark):
    cells = [mark.join(row) for row in SETS]
    assert f"--label-separator {mark.strip()!r}" in warnings_of(as_csv(cells), labels="tags")
    assert lw.read(as_csv(cells), labels="tags", label_separator=mark.strip()).Y.tolist() == VECTORS


@pytest.mark.parametrize(
    ("cells", "seen"),
    [
        (["Food (hot, cold)", "Art"], '"Food (hot"'),
        (['a:1:{i:0;s:3:"fee";}', 'a:1:{i:0;s:4:"lock";}'], "stray brackets"),
        (['"fee"=>"1", "lock"=>"0"', '"fee"=>"0"'], "stray brackets"),
        (["fee,|lock", "fee|post", "lock"], '"fee," beside "fee"'),
        (["all,a", "all,b"] * 3, 'never off teach nothing, and flatter the loss: "all"'),
    ],
)
def test_the_guard_says_what_it_saw(cells, seen):
    assert seen in warnings_of(as_csv(cells), labels="tags")


def test_the_guard_also_sees_what_python_is_given():
    with pytest.warns(LabelwiseWarning, match="stray brackets"):
        lw.MultilabelLogistic().fit(np.eye(4), [set(repr(row).split(", ")) for row in SETS[:4]])


def test_ones_against_blanks_are_pointed_out():
    cells = [[str(value or "") for value in row] for row in VECTORS * 2]
    assert "write 0 there" in warnings_of(as_csv(cells, ("text", *NAMES)), labels=NAMES)


def test_a_category_that_never_repeats_is_pointed_out():
    frame = pl.DataFrame({"shape": [f"C(={'O' * k})" for k in range(14)], "tags": ["a", "b"] * 7})
    assert '--kind "shape=text"' in warnings_of(frame, labels="tags")


@pytest.mark.parametrize(
    "names",
    [
        ["c", "c++", "c#", ".net", "net", "asp.net", "node.js"],
        ["machine", "learning", "machine-learning", "deep-sea", "sci-fi"],
        ["Pets", "Pets/Cats", "Pets/Dogs", "Art", "Art/Oil"],
        ["FOOD#PRICE", "FOOD#TASTE", "DRINK#PRICE", "DRINK#TASTE"],
        [":)", ":(", '12"', "<5", ">10", "Drama (TV)"],
    ],
)
def test_honest_names_get_no_warning(names):
    assert warnings_of(as_csv(names * 2), labels="tags") == ""


def test_an_id_that_repeats_suggests_gathering_only_if_the_other_columns_repeat_with_it():
    long = pl.DataFrame({"PostId": [1, 1, 2], "size": [5, 5, 6], "tags": ["a", "b", "a"]})
    assert "--gather" in warnings_of(long, labels="tags")
    assert warnings_of(long.with_columns(size=pl.Series([4, 5, 6])), labels="tags") == ""
