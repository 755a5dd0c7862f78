"""A row alone gets, to the last bit, what it gets in a batch."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import labelwise as lw
from labelwise.scorers import kernel
from labelwise.tables.table import Table


def assert_rows_match_the_batch(monkeypatch, X, *methods):
    batches = [np.asarray(method(X)) for method in methods]
    monkeypatch.setattr(Table, "__init__", lambda *_, **__: pytest.fail("a table was built"))
    for method, batch in zip(methods, batches, strict=True):
        for row in range(0, len(X), 4):
            assert np.array_equal(method(X[row : row + 1]), batch[row : row + 1])


@pytest.mark.parametrize("loss", ["f1", "subset"])
@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_tickets(monkeypatch, tickets, effort, loss):
    data = pl.read_csv(tickets)
    X = data.drop("id", "tags")
    model = lw.MultilabelClassifier(loss, effort=effort).fit(X[:550], lw.read(tickets, labels="tags").Y[:550])
    assert_rows_match_the_batch(monkeypatch, X[600:750].to_dicts(), model.predict, model.predict_proba)


def test_labels_on_a_dense_matrix_with_landmarks(monkeypatch, logistic_rows):
    monkeypatch.setattr(kernel, "_OPERATIONS", 1e7)
    X, Y, _ = logistic_rows(750, k=7)
    model = lw.MultilabelClassifier("subset").fit(X[:600], Y[:600] ^ (X[:600, :1] * X[:600, 1:2] > 0))
    assert_rows_match_the_batch(monkeypatch, X[600:], model.predict, model.predict_proba)


@pytest.mark.parametrize(("loss", "effort"), [("l2", "balanced"), ("mae", "balanced"), ("l2", "fast")])
def test_targets_with_their_intervals(monkeypatch, loss, effort):
    rng = np.random.default_rng(0)
    X = pl.DataFrame(rng.normal(size=(900, 9))).with_columns(town=pl.Series(rng.choice(list("abcdefghijkl"), 900)))
    Y = np.column_stack([np.sin(2 * X[:, 0]) + (X["town"] < "d"), np.exp(X[:, 1])]) + rng.random((900, 2))
    model = lw.MultitargetRegressor(loss, effort=effort).fit(X[:550], Y[:550])
    covered = lw.guarantee(model, X[550:750], Y[550:750], "coverage>=0.8")
    assert_rows_match_the_batch(monkeypatch, X[750:], model.predict, lambda rows: covered.predict_interval(rows).upper)


@pytest.mark.parametrize("outputs", [{"labels": "tags"}, {"targets": "amount"}], ids=["labels", "targets"])
def test_predict_imports_nothing_that_only_training_needs(tmp_path, tickets, outputs):
    rows = pl.read_csv(tickets).drop_nulls("amount").head(700)
    rows.write_csv(tmp_path / "rows.csv")
    lw.fit(rows, **outputs, out=tmp_path / "model.lw")
    command = [sys.executable, "-m", "labelwise", "predict", "model.lw", "rows.csv"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)  # Compiling does import more.
    command.insert(1, "-Ximporttime")
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "labelwise.scorers.linear" in imported
    assert not imported & {"sklearn", "lightgbm", "matplotlib", "joblib", "pandas", "scipy.stats", "scipy.optimize"}
