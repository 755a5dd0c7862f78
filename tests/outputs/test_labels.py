import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from labelwise.errors import InputError
from labelwise.outputs.labels import NamedColumns, as_labels

Y = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0]])


@pytest.mark.parametrize(
    "form",
    [
        Y.tolist(),
        Y.astype(bool),
        Y.astype(np.int8),
        Y.astype(np.float16),
        2 * Y - 1,
        sparse.coo_matrix(Y),
        sparse.csc_array(Y.astype(bool)),
        pd.DataFrame(Y, columns=list("abc")),
        pl.DataFrame(Y.astype(bool), schema=list("abc"), orient="row"),
        [{"a", "c"}, set(), {"b"}],
        [["c", "a", "a"], [], ["b"]],
        pd.Series([{"a", "c"}, set(), {"b"}]),
        pl.Series([["a", "c"], [], ["b"]]),
    ],
)
def test_every_form_gives_the_same_matrix(form):
    assert as_labels(form).values().tolist() == Y.tolist()


def test_nan_and_null_mean_not_known():
    for form in ([[1, np.nan], [0, 1]], pl.DataFrame({"a": [1, 0], "b": [None, 1]})):
        np.testing.assert_array_equal(as_labels(form).values(), [[1, np.nan], [0, 1]])


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (pd.DataFrame({"a": [0, 1], "urgent": [1, 2]}), 'column "urgent" holds 2.0 in row 1'),
        ([[0, np.inf]], 'column "1" holds inf'),
        (["a,b", "a"], "list of sets"),
        ([{"a"}, 3], "row 1"),
        ([[0, 1, 1], [0, 1]], "different lengths"),
        ([0.5, 1.5], "continuous"),
    ],
)
def test_bad_labels_are_refused_by_place(bad, message):
    with pytest.raises(InputError, match=message):
        as_labels(bad)


def test_labels_are_lined_up_by_name_and_unseen_ones_are_counted():
    aligned, outside = as_labels([{"b", "new"}, {"a"}]).aligned(["c", "b", "a"])
    assert aligned.values().tolist() == [[0, 1, 0], [0, 0, 1]]
    assert outside.tolist() == [1, 0]


def test_names_survive_a_choice_of_rows_and_nothing_else():
    named = NamedColumns.of(Y, "abc")
    for kept in (named[1:], named[[2, 0]], named[[0], ...], pickle.loads(pickle.dumps(named))):
        assert as_labels(kept).names == ("a", "b", "c")
    for dropped in (named[:, ::-1], named.T, 1 - named):
        assert as_labels(dropped).form == "array"
