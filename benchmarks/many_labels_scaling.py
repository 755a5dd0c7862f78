"""Time and peak memory of `labelwise fit`, from a file to a certified and saved model, on one thread.

It runs all of yso, and generated files in which the rows or the labels grow tenfold. Each run is its own process.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sets import folder

N_WORDS = 200_000
LABELS_A_TOPIC = 30
SHAPES = ((1_000_000, 300_000), (100_000, 300_000), (1_000_000, 30_000))


def generate(path, n_rows, n_labels):
    """A row has three labels of one topic, and 15 words: two of each label's five, three of the topic's, six common."""
    rng = np.random.default_rng(0)
    n_topics = n_labels // LABELS_A_TOPIC
    popularity = 1 / (np.arange(n_topics) + n_topics / 10)
    topics = rng.choice(n_topics, size=(n_rows, 1), p=popularity / popularity.sum())
    labels = topics * LABELS_A_TOPIC + rng.integers(LABELS_A_TOPIC, size=(n_rows, 3))
    words = np.hstack(
        [
            rng.integers(N_WORDS, size=(n_labels, 5))[labels.repeat(2, axis=1), rng.integers(5, size=(n_rows, 6))],
            rng.integers(N_WORDS, size=(n_topics, 20))[topics, rng.integers(20, size=(n_rows, 3))],
            rng.zipf(1.3, size=(n_rows, 6)) % N_WORDS,
        ]
    )

    def joined(numbers, prefix, separator):
        names = pl.Series(numbers).arr.to_list().list.unique(maintain_order=True)
        return names.list.eval(prefix + pl.element().cast(pl.String)).list.join(separator)

    pl.DataFrame({"text": joined(words, "w", " "), "labels": joined(labels, "l", "|")}).write_csv(path)


def measure(title, path, scratch, *options):
    """The seconds and the peak GB of one fit."""
    model = scratch / "model.lw"
    command = [sys.executable, "-m", "labelwise", "fit", path, "--labels", "labels", "--loss", "precision@5", *options]
    start = time.perf_counter()
    with (scratch / "result.json").open("w") as out:
        process = subprocess.Popen([*command, "--jobs", "1", "--out", model, "--json"], stdout=out)
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{title}: the fit failed.")
    peak = usage.ru_maxrss * 1024 / 1e9
    certificate = json.loads((scratch / "result.json").read_text())["certificate"]
    print(
        f"| {title} | {seconds:.0f} | {peak:.1f} | {model.stat().st_size / 1e6:.0f} "
        f"| {certificate['risk']:.4f}, at most {certificate['upper']:.4f} |",
        flush=True,
    )
    return np.array([seconds, peak])


if __name__ == "__main__":
    print("| rows | s | peak GB | file, MB | held-out precision@5 loss |")
    with tempfile.TemporaryDirectory() as place:
        scratch = Path(place)
        yso = folder() / "yso"
        measure("yso, with names", yso / "train.tsv.gz", scratch, "--descriptions", yso / "labels.tsv.gz")
        costs = []
        for n_rows, n_labels in SHAPES:
            generate(scratch / "rows.csv", n_rows, n_labels)
            costs.append(measure(f"{n_rows:,} rows, {n_labels:,} labels", scratch / "rows.csv", scratch))
        largest, *tenths = costs
        for grown, tenth in zip(("rows", "labels"), tenths, strict=True):
            print("Ten times the {} take {:.1f}x the time and {:.1f}x the memory.".format(grown, *largest / tenth))
