"""Partitioned training on a local cluster of one-thread worker processes."""

import logging

import dask
import dask.array as da
import numpy as np
from distributed import Client
from scipy import sparse
from sets import labelled, timed
from solver import objective

import labelwise as lw

LIMIT_MB, PARTS, ROWS, COLUMNS, LABELS = 800, 125, 25_000, 100, 8


def cluster(n_workers, **options):
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    return Client(n_workers=n_workers, threads_per_worker=1, **local, **options)


def goemotions():
    X, Y, X_test, Y_test = labelled("goemotions")
    parts = (
        da.from_array(sparse.csr_matrix(X), (-(-len(Y) // 8), -1), asarray=False),
        da.from_array(Y, (-(-len(Y) // 8), -1)),
    )
    local = lw.MultilabelLogistic(tol=1e-6).fit(X, Y)
    with cluster(2):
        spread, seconds = timed(lambda: lw.MultilabelLogistic().fit(*parts))
        values = [objective(X, Y, model.coef_, model.intercept_) for model in (spread, local)]
        print(f"goemotions, 8 partitions: objective {values[0] / values[1] - 1:+.1e} of the local one, {seconds:.0f} s")
        for name, model, data in (
            ("one machine", lw.MultilabelClassifier(effort="fast"), (X, Y)),
            ("summed gradients", lw.MultilabelClassifier(effort="fast"), parts),
            ("a vote of 8 shards", lw.MajorityVote(lw.MultilabelClassifier(effort="fast")), parts),
        ):
            print(f"  f1 loss, {name}: {-model.fit(*data).score(X_test, Y_test):.4f}", flush=True)


def part(number):
    rng, weights = np.random.default_rng(number), np.random.default_rng(0).normal(scale=0.2, size=(COLUMNS, LABELS))
    X = rng.normal(size=(ROWS, COLUMNS))
    return X, (X @ weights + rng.logistic(size=(ROWS, LABELS)) > 1).astype(np.int8)


def larger_than_memory(n_workers):
    pairs = [dask.delayed(part)(number) for number in range(1, PARTS + 1)]
    X = da.concatenate([da.from_delayed(pair[0], (ROWS, COLUMNS), float) for pair in pairs])
    Y = da.concatenate([da.from_delayed(pair[1], (ROWS, LABELS), np.int8) for pair in pairs])
    with cluster(n_workers, memory_limit=f"{LIMIT_MB} MB"):
        model, seconds = timed(lambda: lw.MultilabelLogistic().fit(X, Y))
    size = f"{X.nbytes / 1e9:.1f} GB, {X.nbytes / 1e6 / LIMIT_MB:.1f}x a worker's limit"
    print(f"{size}, {n_workers} worker(s): {seconds:.0f} s, {model.n_iter_} passes", flush=True)


if __name__ == "__main__":
    goemotions()
    for n_workers in (1, 2):
        larger_than_memory(n_workers)
