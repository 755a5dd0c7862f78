"""PECOS XR-Linear at its defaults, on one thread. `many_labels.py` runs this in an environment of its own.

It reads X, Y and X_test from the folder that it is given, and writes its suggestions and its figures there.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from pecos.xmc import Indexer, LabelEmbeddingFactory
from pecos.xmc.xlinear.model import XLinearModel
from scipy import sparse

folder = Path(sys.argv[1])
X, Y, X_test = (sparse.load_npz(folder / f"{name}.npz") for name in ("X", "Y", "X_test"))

start = time.process_time()
clusters = Indexer.gen(LabelEmbeddingFactory.create(Y, X, method="pifa", threads=1), threads=1)
model = XLinearModel.train(X, Y, C=clusters, threads=1)
training = time.process_time() - start

model.save(str(folder / "model"))
model = XLinearModel.load(str(folder / "model"), is_predict_only=True)  # Its fastest form.
start = time.process_time()
scores = model.predict(X_test, only_topk=5, threads=1)
predicting = time.process_time() - start

best_first = np.argsort(-scores.data.reshape(-1, 5), axis=1)
np.save(folder / "top.npy", np.take_along_axis(scores.indices.reshape(-1, 5), best_first, axis=1))
(folder / "seconds.json").write_text(json.dumps([training, predicting]))
