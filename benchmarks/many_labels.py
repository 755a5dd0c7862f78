"""Label trees beside PECOS, napkinXC and omikuji, all on one thread. Times are CPU seconds.

    python many_labels.py tree       # the tree alone and every peer, on the same TF-IDF; records the peers' precision
    python many_labels.py default    # the default from raw text, with and without the labels' names

PECOS needs an older NumPy, so the first makes an environment for it in the folder `PECOS_ENV`, or a temporary one.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from results import record, recorded
from scipy import sparse
from sets import folder, geometric_mean
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer
from threadpoolctl import threadpool_limits

import labelwise as lw

SETS = ("tate", "tib", "yso")
TRAINING_ROWS = 100_000
TEST_ROWS = 10_000
PECOS = ("numpy==1.26.*", "scipy==1.13.*", "scikit-learn"), "libpecos==1.2.8"


class Run(NamedTuple):
    top: np.ndarray
    """Test rows x 5: positions of labels, the best first."""
    training: float
    predicting: float
    n_bytes: int


def table(name, part):
    return pl.read_csv(folder() / name / f"{part}.tsv.gz", separator="\t", quote_char=None, infer_schema=False)


def texts_and_labels(name, part, n_rows):
    rows = table(name, part).head(n_rows).fill_null("")
    return rows["text"].to_list(), [set(cell.split("|")) - {""} for cell in rows["labels"]]


def precisions(suggested, truth):
    """P@1 and P@5, in percent. A true label that training lacks can only be missed."""
    hits = np.array([[label in true for label in row] for row, true in zip(suggested, truth, strict=True)])
    return {"P@1": 100 * hits[:, 0].mean(), "P@5": 100 * hits.mean()}


def cpu_timed(work):
    start = time.process_time()
    result = work()
    return result, time.process_time() - start


@contextmanager
def silenced():
    """Drop all that compiled code prints."""
    kept = {stream: os.dup(stream) for stream in (1, 2)}
    with Path(os.devnull).open("w") as nowhere:
        for stream in kept:
            os.dup2(nowhere.fileno(), stream)
        try:
            yield
        finally:
            for stream, copy in kept.items():
                os.dup2(copy, stream)


def size_of(place):
    return sum(path.stat().st_size for path in Path(place).rglob("*") if path.is_file())


def label_tree(X, Y, X_test, scratch):
    lw.LabelTree().fit(X[:500], Y[:500]).predict_top(X[:5])  # Loads the compiled code.
    model, training = cpu_timed(lambda: lw.LabelTree().fit(X, Y))
    lw.save(model, scratch / "tree.lw")
    model = lw.load(scratch / "tree.lw")
    top, predicting = cpu_timed(lambda: model.predict_top(X_test, 5))
    return Run(top.indices, training, predicting, size_of(scratch))


def pecos(X, Y, X_test, scratch):
    environment = Path(os.environ.get("PECOS_ENV") or Path(tempfile.gettempdir()) / "labelwise-pecos")
    python = environment / "bin" / "python"
    if not python.exists():
        needs, package = PECOS
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *needs], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "--no-deps", package], check=True)  # No PyTorch.
    for name, matrix in {"X": X, "Y": Y, "X_test": X_test}.items():
        sparse.save_npz(scratch / name, matrix, compressed=False)
    script = Path(__file__).with_name("pecos_peer.py")
    subprocess.run([python, script, scratch], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    seconds = json.loads((scratch / "seconds.json").read_text())
    return Run(np.load(scratch / "top.npy"), *seconds, size_of(scratch / "model"))


def napkinxc(X, Y, X_test, scratch):
    from napkinxc.models import PLT

    model = PLT(str(scratch), threads=1, seed=0)
    _, training = cpu_timed(lambda: model.fit(X, Y.tolil().rows.tolist()))
    model.load()
    top, predicting = cpu_timed(lambda: model.predict(X_test, top_k=5))
    return Run(np.array(top), training, predicting, size_of(scratch))


def omikuji(X, Y, X_test, scratch):
    """Its default is three trees. Its training time includes reading a text file, which is all that it takes."""
    from omikuji import Model

    def pairs(row):
        return list(zip(row.indices.tolist(), row.data.tolist(), strict=True))

    lines = [f"{X.shape[0]} {X.shape[1]} {Y.shape[1]}"]
    for row, labels in zip(X, Y, strict=True):
        lines.append(" ".join([",".join(map(str, labels.indices)), *(f"{at}:{value:g}" for at, value in pairs(row))]))
    (scratch / "rows.txt").write_text("\n".join(lines) + "\n")
    with silenced():
        model, training = cpu_timed(lambda: Model.train_on_data(str(scratch / "rows.txt"), n_threads=1))
        model.save(str(scratch / "model"))
    rows = [pairs(row) for row in X_test]
    top, predicting = cpu_timed(lambda: [[label for label, _ in model.predict(row, top_k=5)] for row in rows])
    return Run(np.array(top), training, predicting, size_of(scratch / "model"))


PEERS = {"PECOS": pecos, "napkinXC": napkinxc, "omikuji": omikuji}


def compare_trees(name):
    texts, labels = texts_and_labels(name, "train", TRAINING_ROWS)
    test_texts, truth = texts_and_labels(name, "test", TEST_ROWS)
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True, dtype=np.float32)
    X = words.fit_transform(texts).sorted_indices()
    X_test = words.transform(test_texts).sorted_indices()
    columns = MultiLabelBinarizer(sparse_output=True)
    Y = sparse.csr_matrix(columns.fit_transform(labels), dtype=np.float32).sorted_indices()
    runs = {}
    figures = {}
    for who, run_one in ({"LabelTree": label_tree} | PEERS).items():
        with tempfile.TemporaryDirectory() as scratch:
            run = runs[who] = run_one(X, Y, X_test, Path(scratch))
        figures[who] = precisions(columns.classes_[run.top], truth)
        ours = runs["LabelTree"]
        print(
            f"| {name} | {who} | {figures[who]['P@1']:.1f} | {figures[who]['P@5']:.1f} "
            f"| {run.training:.1f} ({run.training / ours.training:.1f}x) "
            f"| {run.predicting / len(truth) * 1e6:.0f} ({run.predicting / ours.predicting:.1f}x) "
            f"| {run.n_bytes / 1e6:.0f} |",
            flush=True,
        )
    record("many_labels", name, {peer: figures[peer] for peer in PEERS}, ["napkinxc", "omikuji"])


def compare_default(name, descriptions):
    """The default's P@1 and P@5, each over the best peer's."""
    texts, labels = texts_and_labels(name, "train", TRAINING_ROWS)
    test_texts, truth = texts_and_labels(name, "test", TEST_ROWS)
    model = lw.MultilabelClassifier("precision@5", descriptions=descriptions)
    _, training = cpu_timed(lambda: model.fit(texts, labels))
    top, predicting = cpu_timed(lambda: model.predict_top(test_texts, 5))
    with tempfile.TemporaryDirectory() as scratch:
        lw.save(model, Path(scratch) / "default.lw")
        n_bytes = size_of(scratch)
    ours = precisions(top.labels, truth)
    best = {figure: max(peer[figure] for peer in recorded("many_labels")[name].values()) for figure in ours}
    cells = " | ".join(f"{ours[figure]:.1f} ({best[figure]:.1f})" for figure in ours)
    print(
        f"| {name} | {'yes' if descriptions else 'no'} | {cells} | {training:.0f} "
        f"| {predicting / len(truth) * 1e6:.0f} | {n_bytes / 1e6:.0f} |",
        flush=True,
    )
    return [ours[figure] / best[figure] for figure in ours]


if __name__ == "__main__":
    mode, *names = sys.argv[1:] or sys.exit(__doc__)
    with threadpool_limits(1):
        if mode == "tree":
            print("| set | who | P@1 | P@5 | training, s | µs a row | MB |")
            for name in names or SETS:
                compare_trees(name)
        else:
            print("| set | names | P@1 (best peer) | P@5 (best peer) | training, s | µs a row | MB |")
            for named in (False, True):
                ratios = [
                    compare_default(name, dict(table(name, "labels").drop_nulls().iter_rows()) if named else None)
                    for name in names or SETS
                ]
                print(f"Over the best peer, as a geometric mean: {geometric_mean(ratios):.3f}")
