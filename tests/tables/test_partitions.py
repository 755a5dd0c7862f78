"""Dask data with no cluster."""

import itertools
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import labelwise as lw
from labelwise.features.encoder import Features
from labelwise.models.search.partitioned import _held_out, _marked
from labelwise.outputs.labels import as_labels
from labelwise.tables.partitions import paired

WITH_NO_CLUSTER = """
import dask.dataframe, pandas, labelwise
rows = dask.dataframe.from_pandas(pandas.DataFrame({"x": [-2.0, 1, -1, 2]}), npartitions=2)
print(labelwise.MultilabelLogistic().fit(rows, rows > 0).predict(pandas.DataFrame({"x": [3.0]})))
"""
COMPUTATIONS = itertools.count()


def rows(seed=0):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(600, 2)), columns=["p", "q"])
    return frame.assign(a=(frame.p > 0) * 1, b=(frame.q > 0) * 1, key=np.arange(600) * 7 % 20)


def in_a_new_order(part):
    order = np.random.default_rng(next(COMPUTATIONS)).permutation(len(part))
    return part.iloc[order] if isinstance(part, pd.DataFrame) else part[order]


def restless(frame):
    """Partitions whose rows come in another order at every computation."""
    return dd.from_pandas(frame, npartitions=3).map_partitions(in_a_new_order, meta=frame[:0])


@pytest.mark.parametrize(
    "rearranged",
    [
        lambda parts: parts.shuffle("key"),
        lambda parts: parts.set_index("key"),
        lambda parts: parts.merge(dd.from_pandas(pd.DataFrame({"key": range(20)}), npartitions=3), on="key"),
        lambda parts: parts.shuffle("key").sample(frac=0.5, random_state=0),
    ],
    ids=["shuffle", "set_index", "merge", "sample"],
)
def test_x_and_y_share_the_work_that_rearranges_them(rearranged):
    parts = rearranged(restless(rows()))
    for X, Y in paired(parts[["p", "q"]], parts[["a", "b"]]).each(lambda part: part):
        np.testing.assert_array_equal(X > 0, Y)


def test_slices_of_one_array_are_computed_together():
    whole = da.from_array(rows().to_numpy(), (200, 5)).map_blocks(in_a_new_order, dtype=float)
    for X, Y in paired(whole[:, :2], whole[:, 2:4]).each(lambda part: part):
        np.testing.assert_array_equal(X > 0, Y)


def test_fit_and_certify_do_not_need_two_computations_to_agree():
    training, held_out = restless(rows()), restless(rows(seed=1))
    model = lw.MultilabelClassifier(effort="fast").fit(training[["p", "q"]], training[["a", "b"]])
    assert min(candidate.loss for candidate in model.candidates_) < 0.1
    assert lw.certify(model, held_out[["p", "q"]], held_out[["a", "b"]]).risk < 0.1


def test_the_same_rows_are_held_out_in_whatever_order_they_come():
    def held_out(frame):
        part = Features(frame[["p", "q"]].to_numpy(), 2), as_labels(frame[["a", "b"]])
        return sorted(_held_out(_marked(0.2, 0, part, 0))[0].matrix[:, 0])

    assert len(held_out(rows())) == 120
    assert held_out(rows()) == held_out(rows()[::-1])


def test_a_frame_trains_in_a_process_that_has_not_imported_distributed():
    done = subprocess.run([sys.executable, "-c", WITH_NO_CLUSTER], capture_output=True, text=True)
    assert done.stdout == "[[1]]\n", done.stderr


def test_partitions_with_other_indexes_get_a_warning():
    frame = rows()
    X = dd.from_pandas(frame[["p", "q"]], npartitions=3)
    with pytest.warns(lw.errors.LabelwiseWarning, match="different indexes"):
        lw.MultilabelLogistic().fit(X, restless(frame[["a", "b"]]))
