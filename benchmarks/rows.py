"""One row, a batch and the whole `predict` command, on goemotions' first 10,000 texts.

    python rows.py [RELEASE]

"Bare" is scikit-learn's TfidfVectorizer.transform and one matrix product. Times are CPU time on one thread, the least
of several runs in turn. RELEASE is the folder `src` of an earlier release, whose `predict` is then timed too.
"""

import os

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1")

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import sets
from sklearn.feature_extraction.text import TfidfVectorizer

import labelwise as lw

EFFORTS = ("fast", "balanced")
RUNS = 7


def microseconds_a_row(answer, batches):
    start = time.process_time()
    for batch in batches:
        answer(batch)
    return 1e6 * (time.process_time() - start) / sum(map(len, batches))


def in_python(texts, Y, new):
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit(texts)
    weights = np.random.default_rng(0).normal(size=(len(words.vocabulary_), Y.shape[1]))
    answers = {"bare": lambda batch: words.transform(batch) @ weights}
    answers |= {effort: lw.MultilabelClassifier(effort=effort).fit(texts, Y).predict for effort in EFFORTS}
    for title, batches in (("one row", [[text] for text in new[:500]]), ("in a batch", [new])):
        runs = [[microseconds_a_row(answer, batches) for answer in answers.values()] for _ in range(RUNS)]
        bare, *ours = np.min(runs, axis=0)
        cells = (f"{effort} {took:.0f} ({took / bare:.2f})" for effort, took in zip(EFFORTS, ours, strict=True))
        print(f"{title}, µs a row: bare {bare:.0f}, {', '.join(cells)}", flush=True)


def predict_command(folder, effort, source):
    """Train, and give the function that predicts. `source` is where labelwise is, or None for the installed one."""
    environment = os.environ | ({"PYTHONPATH": os.path.abspath(source)} if source else {})
    model = "release.lw" if source else "model.lw"

    def run(*arguments):
        command = [sys.executable, "-m", "labelwise", *arguments]
        subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)

    run("fit", "train.csv", "--labels", "labels", "--effort", effort, "--holdout", "0", "--out", model)
    return lambda: run("predict", model, "five.csv")


def as_a_process(texts, Y, new, release):
    with tempfile.TemporaryDirectory() as folder:
        labels = [",".join(map(str, np.flatnonzero(row))) for row in Y]
        pl.DataFrame({"text": texts, "labels": labels}).write_csv(Path(folder, "train.csv"))
        pl.DataFrame({"text": new[:5]}).write_csv(Path(folder, "five.csv"))
        for effort in EFFORTS:
            commands = [predict_command(folder, effort, source) for source in dict.fromkeys([None, release])]
            ours, *theirs = np.min([[sets.timed(command)[1] for command in commands] for _ in range(RUNS)], axis=0)
            beside = f"; the release {theirs[0]:.2f} s ({ours / theirs[0]:.2f})" if theirs else ""
            print(f"predict on five rows, {effort}: {ours:.2f} s{beside}", flush=True)


if __name__ == "__main__":
    rows = sets.first_goemotions()
    in_python(*rows)
    as_a_process(*rows, release=sys.argv[1] if sys.argv[1:] else None)
