"""A seeded mutation fuzzer for the readers and the model loader: `python tests/fuzz.py TARGET SECONDS [SEED]`.

Anything but a result or a LabelwiseError is a fault. Each distinct one is printed once, and its input is kept.
"""

import gzip
import io
import json
import random
import resource
import shutil
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
from polars.exceptions import PanicException

import labelwise as lw
from labelwise.errors import LabelwiseError
from labelwise.store.archive import checksum

MEMORY = 3 << 30
ROWS = [
    {"id": 1, "text": 'a "late", bill', "price": "1,200.50", "day": "2024-01-31", "v": [0.5, 1], "tags": ["a", "b"]},
    {"id": 2, "text": "café\nopen", "price": "$3", "day": "13/02/2024 10:00", "v": [2, 3.5], "tags": []},
    {"id": 3, "text": "", "price": None, "day": None, "v": None, "tags": ["B"], "user": {"age": 3, "ok": True}},
]
ARFF = "% note\n@relation 'r: -C 2'\n@attribute a {0,1}\n@attribute b {1,0}\n@attribute 'x y' numeric\n"
SAMPLES = {
    "csv": [
        'id,text,price,day,cast,tags\n1,"a ""b"", c","1,200.5",2024-01-31,x|y,"a,b"\n2,"l\nm",$3,13/02/2024,y,\n'
        "3,café,12%,1 May 2024,x|y,B\n",
        "Title\n\nn;kg;v;tags\n1,5;3 kg;[1, 2.5];[0,1,1]\n2.000,5;4 kg;[3, 4];[1,0,0]\nTotal;7;;\n",
        "text\tok\ttags\nhello there\tyes\t['a', 'b']\nbye\tno\t{a,c}\n\tNA\t[]\n",
        "x,tags.a,tags.b\r\n0.5,1,x\r\n-1e3,0,\r\n,,x\r\n",
    ],
    "json": [
        json.dumps(ROWS, indent=1),
        "\n".join(map(json.dumps, ROWS)),
        json.dumps({"data": ROWS}),
        '{"x": {"0": 1, "1": 2}, "tags": {"0": [0, 1], "1": [1, 1]}}',
        '{"columns": ["x", "tags"], "data": [[1, "a|b"], [2.5, [{"name": "a"}]]]}',
    ],
    "arff": [
        ARFF + "@data\n0,1,2.5\n1,?,-3 % why\n0,0,?,{2}\n",
        ARFF + "@attribute s string\n@attribute c {u,'v w'}\n@attribute d date 'yyyy-MM-dd'\n@data\n"
        "{0 1,3 'it\\'s',4 'v w'}\n{}\n1,0,2,\"a,b\",u,2024-01-31\n",
    ],
    "libsvm": ["1,3 4:0.5 9:1\n 2:1\n2\n0 qid:3 1:-1e3 # note\n", "3 5 4\n0,3 0:1 4:2\n\n1 2:0.5\n"],
    "fasttext": ["__label__a __label__b late bill\nsome __label__A text\n__label__c\nno label, café\n"],
}
TOKENS = [
    *(bytes([each]) for each in b"\0\t\n\r \"'\\,;:|[]{}()%#?*^$-.019e\xff\xc3"),
    *b"nan inf 1e999 -1 null true [] {} 2147483648 99999999999999999999999 \\ud800 \xef\xbb\xbf \xff\xfe".split(),
    *b"__label__ @data sep= tags ^.*$ 9999-99-99 \xd9\xa3 \xe2\x80\xa8 \xc2\xb2".split(),
]
VALUES = [None, True, -1, 0, 1, 2, 2**31, 10**30, 0.5, -1e308, float("nan"), "", "text", "*", [], [0], {}]


def mutated(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 3, 6])):
        start = rng.randrange(len(content) + 1)
        other, size = rng.randrange(len(content) + 1), rng.choice([1, 1, 2, 5, 30])
        insert = rng.choice([b"", rng.choice(TOKENS), rng.choice(TOKENS), rng.randbytes(1), content[other:][:size]])
        content[start : start + rng.choice([0, len(insert), size])] = insert * rng.choice([1] * 20 + [3, 300])
    return bytes(content[: rng.randrange(len(content) + 1)] if rng.random() < 0.05 else content)


def reader_trials(target, path, rng):
    labels = "tags" if target in ("csv", "json") else None
    while True:
        content = mutated(rng.choice(SAMPLES[target]).encode(), rng)
        path.write_bytes(mutated(gzip.compress(content, mtime=0), rng) if rng.random() < 0.02 else content)
        options = rng.choice([{}, {}, {"format": target}, {"format": target}, {"empty_unknown": True}])
        yield lambda options=options: lw.read(path, labels, **options)


def saved_models(path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3))
    Y = (X + rng.normal(size=X.shape) > 0).astype(int)
    words = [" ".join(row) for row in rng.choice(["late", "bill", "card", "lost", "new", "fee"], (60, 6))]
    frame = pl.DataFrame({"n": X[:, 0], "kind": ["a", "b", "c"] * 20, "cast": ["u|v", "v"] * 30, "text": words})
    for model, rows, outputs in [
        (lw.MultilabelLogistic(), X, Y),
        (lw.MultilabelClassifier(loss="f1", effort="fast"), frame, Y),
        (lw.MultilabelClassifier(), X, Y),
        (lw.MultitargetRegressor(), X, X**2),
        (lw.MajorityVote(lw.MultilabelLogistic()), X, Y),
        (lw.online.OnlineClassifier(), X, Y),
    ]:
        lw.save(model.fit(rows, outputs), path)
        yield path.read_bytes(), rows[:5]


def slots(tree):
    for key in tree if isinstance(tree, dict) else range(min(len(tree), 6)) if isinstance(tree, list) else ():
        yield tree, key
        yield from slots(tree[key])


def changed_array(array, rng):
    if array.ndim == 0 or array.size == 0 or array.dtype.kind not in "biuf":
        return np.zeros(2)
    poked = array.copy()
    poked.flat[rng.randrange(array.size)] = np.array(rng.choice([-1, 0, 7, 2**31 - 1, 1e300, np.nan])).astype(
        array.dtype
    )
    reshaped = [array[:-1], array[:0], array[..., :-1], array[None], array.T, array[::-1], np.concatenate([array] * 2)]
    return rng.choice([poked] * 7 + reshaped + [array.astype(rng.choice(["f2", "f8", "i1", "i8", "?", "U3"]))] * 3)


def forged(content, rng):
    """The model with one value or array changed, and a checksum to match."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        arrays = [np.load(io.BytesIO(archive.read(f"arrays/{at}.npy"))) for at in range(manifest["arrays"])]
        members = [archive.read(f"estimators/{at}.skops") for at in range(manifest["estimators"])]
    if arrays and rng.random() < 0.5:
        at = rng.randrange(len(arrays))
        arrays[at] = changed_array(arrays[at], rng)
    else:
        (parent, key), (donor, its_key) = rng.choices(list(slots(manifest["model"])), k=2)
        parent[key] = json.loads(json.dumps(rng.choice([*VALUES, *[donor[its_key]] * 5])))
        if rng.random() < 0.1:
            del parent[key]
    manifest["checksum"], file = checksum(manifest["model"], arrays, members), io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        for at, array in enumerate(arrays):
            with archive.open(f"arrays/{at}.npy", "w") as member:
                np.save(member, array)
        for at, member in enumerate(members):
            archive.writestr(f"estimators/{at}.skops", member)
    return file.getvalue()


def model_trials(path, rng):
    models = list(saved_models(path))
    while True:
        content, rows = rng.choice(models)
        path.write_bytes((mutated if rng.random() < 0.2 else forged)(content, rng))
        yield lambda rows=rows: lw.load(path).predict(rows)


def main(target, seconds, seed="0"):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    warnings.simplefilter("ignore")
    rng, path = random.Random(int(seed)), Path(tempfile.mkdtemp(prefix=f"fuzz-{target}-")) / "input"
    print(f"If the process dies, its last input is {path}", flush=True)
    trials = model_trials(path, rng) if target == "model" else reader_trials(target, path, rng)
    faults, tried, refused, end = set(), 0, 0, None
    for trial in trials:
        end, tried = end or time.monotonic() + float(seconds), tried + 1
        try:
            trial()
        except LabelwiseError:
            refused += 1
        except (Exception, PanicException) as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if "labelwise" in Path(frame.filename).parts] or frames
            if (fault := f"{type(error).__name__} at {ours[-1].filename}:{ours[-1].lineno}") not in faults:
                faults.add(fault)
                print(f"{fault}: {str(error)[:200]!r} ({shutil.copy(path, f'{path}-{tried}')})", flush=True)
        if time.monotonic() > end:
            break
    print(f"{target}: {tried:,} inputs, {refused:,} refused, {len(faults)} distinct faults")
    return bool(faults)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or sys.argv[1] not in (*SAMPLES, "model"):
        sys.exit(f"Usage: python tests/fuzz.py {{{','.join(SAMPLES)},model}} SECONDS [SEED]")
    sys.exit(main(*sys.argv[1:]))
