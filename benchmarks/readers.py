"""The readers against liac-arff and scikit-learn, and their growth with a file's length. Needs Linux."""

import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import arff
import numpy as np
from sets import folder, timed
from sklearn.datasets import load_svmlight_file

import labelwise as lw

MEASURED = """
import sys, time
import labelwise as lw
from labelwise.cli.app import app

def megabytes(key):
    return int(next(line for line in open("/proc/self/status") if line.startswith(key)).split()[1]) / 1024

def work(path):
    if len(sys.argv) == 3:
        return lw.read(path, None if path.endswith((".arff", ".svm")) else "tags")
    app(["predict", sys.argv[3], path, "--out", path + ".out"], standalone_mode=False)

work(sys.argv[1])
before, start = megabytes("VmRSS"), time.perf_counter()
work(sys.argv[2])
print(time.perf_counter() - start, megabytes("VmHWM") - before, megabytes("VmHWM"))
"""


def against_peers(scratch):
    def liac(path, layout):
        with open(path) as file:
            return arff.load(file, return_type=layout)

    for name, peer, load in [
        ("delicious/delicious-train.arff", "liac-arff", lambda path: liac(path, arff.LOD)),
        ("scene/scene-train.arff", "liac-arff", lambda path: liac(path, arff.DENSE)),
        ("yeast-libsvm/yeast_train.svm", "scikit-learn", lambda path: load_svmlight_file(path, multilabel=True)),
    ]:
        path = scratch / Path(name).name
        path.write_bytes(gzip.decompress((folder() / f"{name}.gz").read_bytes()))
        ours, theirs = (timed(lambda read=read, path=path: read(path), 5)[1] for read in (lw.read, load))
        print(f"{path.name:22} {ours:.3f} s; {peer} {theirs:.3f} s; {theirs / ours:.1f} times as fast", flush=True)


def synthetic(scratch, suffix, thousands):
    """A thousand rows of 20 numbers and a label, repeated."""
    rows, names = np.random.default_rng(0).normal(size=(1000, 20)).round(5).tolist(), [f"x{at}" for at in range(20)]
    declared = "".join(f"@attribute {name} real\n" for name in names)
    head = {
        "csv": ",".join(["tags", *names]) + "\n",
        "arff": f"@relation 'r: -C 1'\n@attribute y {{0,1}}\n{declared}@data\n",
    }

    def line(label, row):
        if suffix == "jsonl":
            return json.dumps({"tags": [label], **dict(zip(names, row, strict=True))})
        if suffix == "svm":
            return " ".join([label, *(f"{at}:{x}" for at, x in enumerate(row, 1))])
        return ",".join([label, *map(str, row)])

    path = scratch / f"{thousands}.{suffix}"
    path.write_text(head.get(suffix, "") + "".join(line(str(int(row[0] > 0)), row) + "\n" for row in rows) * thousands)
    return path


def measured(*paths):
    """Seconds, megabytes taken and peak megabytes, in a fresh process that has read a small file first."""
    done = subprocess.run([sys.executable, "-c", MEASURED, *paths], capture_output=True, text=True, check=True)
    return tuple(map(float, done.stdout.split()))


def growth(scratch):
    for suffix in ("csv", "jsonl", "arff", "svm"):
        small, short, long = (synthetic(scratch, suffix, thousands) for thousands in (1, 15, 150))
        figures = ("{:.2f} s, {:.0f} MB".format(*measured(small, path)) for path in (short, long))
        print(f"{suffix:6} 15,000 and 150,000 rows:", "; ".join(figures), flush=True)


def predicting(scratch):
    small = synthetic(scratch, "csv", 1)
    data = lw.read(small, "tags")
    lw.save(lw.MultilabelLogistic().fit(data.X, data.Y), scratch / "model.lw")
    for thousands in (60, 600):
        seconds, _, peak = measured(small, synthetic(scratch, "csv", thousands), scratch / "model.lw")
        print(f"predict {thousands},000 rows: {seconds:.1f} s, peak {peak:.0f} MB")


def predicting_long_texts(scratch):
    words = np.random.default_rng(0).integers(5000, size=(100, 3600))
    lines = "".join(f"{'ab'[row[0] % 2]},{' '.join(f'w{word}' for word in row)}\n" for row in words)
    small, large = scratch / "few.csv", scratch / "many.csv"
    small.write_text("tags,text\n" + lines)
    large.write_text("tags,text\n" + lines * 200)
    data = lw.read(small, "tags")
    lw.save(lw.MultilabelClassifier(effort="fast").fit(data.X, data.Y), scratch / "model.lw")
    seconds, _, peak = measured(small, large, scratch / "model.lw")
    print(f"predict 20,000 texts of {len(lines) / 1e5:.0f} KB: {seconds:.1f} s, peak {peak:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (against_peers, growth, predicting, predicting_long_texts):
            part(Path(scratch))
