import json
import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import train_test_split

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning
from labelwise.outputs import labels
from labelwise.tables import dataset, label_separators, layout
from labelwise.tables.formats import options

SOME_UNLABELLED = "".join(
    json.dumps({"x": at % 3 + at / 1000, "tags": [f"t{at % 3}"] if at % 4 else None}) + "\n" for at in range(80)
)


def test_a_file_may_have_more_labels_than_a_stream(write, cli):
    path = write("a.svm", "2 2 60000\n0 0:1\n59999 1:1\n")
    assert lw.read(path).Y.shape == (2, 60_000)
    assert "over the limit of 50,000" in cli.error("stream", path)


def test_labels_that_only_a_sample_has_once_are_not_taken_for_ids(write, monkeypatch):
    monkeypatch.setattr(label_separators, "_SAMPLE_CELLS", 60)
    path = write("a.csv", "x,tags\n" + "".join(f"{at % 7},t{at // 4}\n" for at in range(240)))
    assert len(lw.read(path, "tags").label_names) == 60


@pytest.mark.parametrize("outputs", [{"classes": "y"}, {"labels": "y", "label_separator": "|"}])
def test_very_many_names_that_never_recur_are_refused_unless_the_user_insists(outputs, write, monkeypatch):
    monkeypatch.setattr(options, "_MOST_UNDOUBTED_LABELS", 10)
    path = write("a.csv", "x,y\n" + "".join(f"{at % 7},t{at}\n" for at in range(30)))
    with pytest.raises(InputError, match=r'a\.csv: column "y" looks like free text or an id.*--limit labels=N'):
        lw.read(path, **outputs)
    assert len(lw.read(path, **outputs, limits={"labels": 30}).label_names) == 30


@pytest.mark.filterwarnings("ignore:.*no label is known")
def test_a_sparse_y_keeps_its_names_and_its_gaps_through_a_split(write, monkeypatch):
    path = write("a.jsonl", SOME_UNLABELLED)
    in_full = lw.read(path, "tags")
    monkeypatch.setattr(dataset, "_DENSE_CELLS", 10)
    data = lw.read(path, "tags")
    assert sparse.issparse(data.Y)
    np.testing.assert_array_equal(data.Y.toarray(), in_full.Y)
    X, _, Y, _ = train_test_split(data.X, pickle.loads(pickle.dumps(data.Y)), random_state=0)
    assert lw.MultilabelClassifier(effort="fast").fit(X, Y).label_names_ == ["t0", "t1", "t2"]
    assert data.Y[:, ::-1].names is None


@pytest.mark.filterwarnings("ignore:.*is missing or null")
def test_unlabelled_rows_that_would_fill_the_memory_are_left_out_and_the_bound_says_so(write, monkeypatch):
    monkeypatch.setattr(layout, "MANY_UNKNOWN_CELLS", 10)
    monkeypatch.setattr(labels, "memory_limit", lambda: 10)
    path = write("a.jsonl", SOME_UNLABELLED)
    with pytest.warns(LabelwiseWarning, match="No label is known in 20 rows"):
        model = lw.fit(path, labels="tags", effort="fast")
    assert model.certificate_.n == 12
    assert "only the rows that have been labelled" in str(model.certificate_)
    with pytest.raises(InputError, match=r"not known in full in 20 rows.*Leave those rows out"):
        lw.read(path, "tags")


@pytest.mark.filterwarnings("ignore:.*is missing or null")
def test_unlabelled_rows_that_take_much_memory_are_warned_of(write, monkeypatch):
    monkeypatch.setattr(labels, "MANY_UNKNOWN_CELLS", 10)
    with pytest.warns(LabelwiseWarning, match="not known in full in 20 rows"):
        lw.read(write("a.jsonl", SOME_UNLABELLED), "tags")
