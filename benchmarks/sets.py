"""The public data sets, from the folder in LABELWISE_DATA, split as the peers' figures were."""

import os
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

import labelwise as lw
from labelwise.losses.names import as_loss

LABEL_SETS = ("emotions", "scene", "yeast", "medical", "enron", "flags", "bibtex", "delicious", "goemotions")
LABEL_LOSSES = ("hamming", "subset", "f1", "micro_f1", "macro_f1")
TARGET_SETS = {"enb": 2, "jura": 3, "wq": 14, "atp1d": 6, "edm": 2}
"""Each set's last columns, this many, are its targets."""
TARGET_LOSSES = ("l1", "l2", "linf")
LARGER_TABLES = {
    "households": (["inc", "food", "house", "utili"], ["", "newid", "inc.a", "inclass"]),
    "air": (["max_PM2.5", "max_NO2", "max_O3", "max_PM10", "max_CO", "max_SO2"], []),
    "births": (["pregnancy_duration", "birthweight"], []),
    "house": (["price", "lat"], ["id", "date"]),
    "bike": (["casual", "registered"], ["instant", "dteday", "cnt"]),
}
"""Each table's targets, and the columns that are left out."""


def folder():
    return Path(os.environ.get("LABELWISE_DATA") or sys.exit("Set LABELWISE_DATA to the folder of data sets."))


def labelled(name):
    """X, Y, X_test, Y_test. goemotions is TF-IDF of words and word pairs, which is what the peers were given."""
    if name == "goemotions":
        train, test = (lw.read(folder() / name / f"{part}.tsv.gz", labels="1") for part in ("train", "test"))
        words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        return words.fit_transform(train.X["0"]), np.asarray(train.Y), words.transform(test.X["0"]), np.asarray(test.Y)
    train, test = (lw.read(next((folder() / name).glob(f"{name}-{part}.arff*"))) for part in ("train", "test"))
    return train.X, np.asarray(train.Y), test.X, np.asarray(test.Y)


def first_goemotions():
    """Its first 10,000 training texts, their labels, and the next 5,000 texts."""
    rows = lw.read(folder() / "goemotions" / "train.tsv.gz", labels="1")
    texts = rows.X["0"].to_list()
    return texts[:10_000], np.asarray(rows.Y)[:10_000], texts[10_000:15_000]


def real_valued(name, seed=0):
    columns = lw.read(next((folder() / name).glob("*.arff*"))).X
    return thirds(columns[:, : -TARGET_SETS[name]], columns[:, -TARGET_SETS[name] :], seed)


def larger_table(name):
    """X, Y, X_test, Y_test. Every column is taken for a number, as the peers were given it."""
    targets, left_out = LARGER_TABLES[name]
    table = pl.read_csv(next((folder() / name).glob("*.csv.gz")), infer_schema=False, null_values="NA").drop(left_out)
    numbers = table.cast(pl.Float64)
    return thirds(numbers.drop(targets).to_numpy(), numbers.select(targets).to_numpy())


def half_empty(seed=0):
    """Synthetic. Half the rows have no label; the features are skewed, and most say nothing."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(900, 60))
    active = Z[:, 0] + Z[:, 1] * Z[:, 2] / 2 + rng.normal(scale=0.5, size=900) > -0.3
    odds = Z[:, 3:13] @ rng.normal(scale=0.7, size=(10, 12)) - np.linspace(1.5, 4, 12)
    return thirds(np.exp(Z / 2), ((odds + rng.logistic(size=odds.shape) > 0) & active[:, None]).astype(np.int64))


def heavy_tails(seed=0):
    """Synthetic. Targets nearly linear in features that grow with one size, and noise that grows with it too."""
    rng = np.random.default_rng(seed)
    size = rng.lognormal(size=(600, 1))
    X = size * rng.lognormal(sigma=0.4, size=(600, 40))
    weights = rng.exponential(size=(40, 6)) * (rng.random((40, 6)) < 0.2)
    return thirds(X, X @ weights + np.sqrt(X[:, :6]) + np.sqrt(size) * rng.standard_t(3, size=(600, 6)))


def thirds(X, Y, seed=0):
    """Two thirds of the rows train and one tests: for a set with no split, or to develop on training rows alone."""
    order = np.random.default_rng(seed).permutation(len(Y))
    train, test = order[: 2 * len(Y) // 3], order[2 * len(Y) // 3 :]
    return X[train], Y[train], X[test], Y[test]


def as_numbers(X):
    """For the peers, which take no frames."""
    if isinstance(X, pl.DataFrame):
        return X.with_columns(pl.col(pl.Categorical).cast(pl.String)).cast(pl.Float64).to_numpy()
    return sparse.csr_matrix(X) if sparse.issparse(X) else X


def risk(loss, truth, predicted):
    if loss in TARGET_LOSSES:
        return as_loss(loss).risk(truth, predicted)
    return as_loss(loss).risk(truth == 1, predicted == 1)


def timed(work, repeats=1):
    """The result, and the least of the seconds that it took."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))
