"""The whole `fit` on a CSV of many columns, against pandas' reading and the bare estimator's fit on its array.

Usage: python benchmarks/wide.py [columns [rows]]. It also runs ten times the rows, which takes about 4 GB of memory.
Times are CPU seconds on one thread.
"""

import os

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1")

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import labelwise as lw

LABELS = ["label_a", "label_b", "label_c"]


def write_table(path, n_rows, n_columns):
    """Measurements to four decimals, of which a few tell each label."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)).round(4)
    signals = X[:, : 5 * len(LABELS)].reshape(n_rows, len(LABELS), 5).sum(axis=2)
    Y = (signals + rng.normal(size=signals.shape) > 0).astype(int)
    measurements = pl.DataFrame(X, schema=[f"gene_{column}" for column in range(n_columns)], orient="row")
    measurements.hstack(pl.DataFrame(Y, schema=LABELS, orient="row")).write_csv(path)


def cpu_seconds(work):
    """The result, and the CPU time that it took."""
    start = time.process_time()
    result = work()
    return result, time.process_time() - start


def peer_seconds(path):
    """Those of pandas' reading, and those of the bare fit."""
    frame, reading = cpu_seconds(lambda: pd.read_csv(path))
    X, Y = frame.drop(columns=LABELS).to_numpy(), frame[LABELS].to_numpy()
    _, fitting = cpu_seconds(lambda: lw.MultilabelClassifier("f1", effort="fast", n_jobs=1).fit(X, Y))
    return reading, fitting


def whole_fit(path):
    return lw.fit(path, labels=LABELS, effort="fast", jobs=1)


def measure(path, n_rows, n_columns):
    """Print the times for a table of this shape, and return those of our whole fit and of the peer."""
    write_table(path, n_rows, n_columns)
    reading, fitting = peer_seconds(path)
    model, ours = cpu_seconds(lambda: whole_fit(path))
    model_file = path.with_suffix(".lw")
    lw.save(model, model_file)
    _, loading = cpu_seconds(lambda: lw.load(model_file))
    print(
        f"{n_rows:,} rows x {n_columns:,} columns: lw.fit {ours:.1f} s; read_csv {reading:.1f} s + bare fit "
        f"{fitting:.1f} s; ratio {ours / (reading + fitting):.2f}. "
        f"The model has {model_file.stat().st_size / 1e6:.1f} MB, and loads in {loading:.1f} s.",
        flush=True,
    )
    return ours, reading + fitting


def main(n_columns=20_000, n_rows=300):
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "wide.csv"
        write_table(path, n_rows, min(n_columns, 1000))  # Imports and compiling are not to be timed.
        peer_seconds(path)
        whole_fit(path)
        ours, peer = measure(path, n_rows, n_columns)
        ours_on_more, peer_on_more = measure(path, 10 * n_rows, n_columns)
    print(f"Ten times the rows take {ours_on_more / ours:.1f} times the time; for the peer, {peer_on_more / peer:.1f}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
