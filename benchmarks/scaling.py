"""Time and peak memory as the rows grow: 50 non-zeros a row, 100,000 features, 100 labels. One process per run."""

import resource
import subprocess
import sys

import numpy as np
from scipy import sparse
from sets import timed

import labelwise as lw

MODELS = {"solver": lambda: lw.MultilabelLogistic(), "fast": lambda: lw.MultilabelClassifier(effort="fast")}


def generate(n_rows):
    rng = np.random.default_rng(0)
    columns = rng.integers(2000, size=(n_rows, 50), dtype=np.int32) + np.arange(0, 100_000, 2000, dtype=np.int32)
    starts = np.arange(0, 50 * n_rows + 1, 50, dtype=np.int32)
    X = sparse.csr_array((np.full(columns.size, 50**-0.5), columns.ravel(), starts), shape=(n_rows, 100_000))
    weights = rng.normal(scale=3, size=(100_000, 100))
    parts = (X[start : start + 10_000] @ weights for start in range(0, n_rows, 10_000))
    return X, sparse.vstack([sparse.csr_array(z + rng.logistic(size=z.shape) > 7) for z in parts])


def measure(model, n_rows):
    MODELS[model]().fit(*generate(300))
    X, Y = generate(n_rows)
    print(timed(lambda: MODELS[model]().fit(X, Y))[1], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)


if __name__ == "__main__" and len(sys.argv) == 3:
    measure(sys.argv[1], int(sys.argv[2]))
elif __name__ == "__main__":
    for model in MODELS:
        runs = [subprocess.check_output([sys.executable, __file__, model, str(n)]) for n in (100_000, 1_000_000)]
        (small, small_gb), (large, large_gb) = (map(float, run.split()) for run in runs)
        print(
            f"{model}: 100,000 rows {small:.1f} s, {small_gb:.2f} GB; a million {large:.1f} s, {large_gb:.2f} GB; "
            f"{large / small:.1f}x the time, {large_gb / small_gb:.1f}x the memory (the process's peak, data included)"
        )
