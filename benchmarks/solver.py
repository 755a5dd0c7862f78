"""MultilabelLogistic beside its peers at C = 1, on one thread, with input checks and stopping included.

Everyone gets the same number of repeats. The peers stop as early as they can while near the same objective.
"""

import tempfile
import warnings

import numpy as np
from napkinxc.models import BR
from sets import as_numbers, labelled, timed
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import labelwise as lw

REPEATS = 3


def objective(X, Y, coef, intercept):
    margins = (X @ coef.T + intercept) * (1 - 2 * Y)
    return (np.sum(coef**2) + np.sum(intercept**2)) / 2 + np.logaddexp(0, margins).sum()


def per_label(estimator, X, Y):
    with warnings.catch_warnings(action="ignore"):
        return timed(lambda: OneVsRestClassifier(estimator).fit(X, Y), REPEATS)


def napkin_seconds(X, Y):
    with tempfile.TemporaryDirectory() as scratch:
        sets = [np.flatnonzero(row).tolist() for row in Y]
        return timed(lambda: BR(scratch, liblinear_c=1, threads=1).fit(X.astype(np.float32), sets), REPEATS)[1]


def compare(name, X, Y, liblinear_settings, others):
    ours, seconds = timed(lambda: lw.MultilabelLogistic().fit(X, Y), REPEATS)
    theirs, liblinear = per_label(LogisticRegression(solver="liblinear", **liblinear_settings), X, Y)
    coef, intercept = (
        np.concatenate([getattr(e, part) for e in theirs.estimators_]) for part in ("coef_", "intercept_")
    )
    excess = objective(X, Y, ours.coef_, ours.intercept_) / objective(X, Y, coef, intercept) - 1
    speeds = ", ".join(f"{took / seconds:.1f}x {peer}" for peer, took in {"liblinear": liblinear, **others}.items())
    print(f"{name}: {seconds:.3f} s, objective {excess:+.1e} of liblinear's; {speeds}")


if __name__ == "__main__":
    with threadpool_limits(1):
        for name in ("bibtex", "goemotions", "delicious"):
            X, Y, _, _ = labelled(name)
            X = normalize(as_numbers(X))
            others = {"LinearSVC": per_label(LinearSVC(dual=True, tol=0.1), X, Y)[1], "napkinXC": napkin_seconds(X, Y)}
            compare(name, X, Y, {"dual": True, "tol": 0.1}, others)
        rounds = [[timed(lambda n=n: lw.MultilabelLogistic(n_jobs=n).fit(X, Y))[1] for n in (1, 2)] for _ in range(20)]
        one, two = np.min(rounds, axis=0)
        print(f"delicious: two threads are {one / two:.2f}x one")

        rng = np.random.default_rng(0)
        X = rng.normal(size=(50_000, 100))
        Y = (X @ rng.normal(scale=0.3, size=(100, 64)) + rng.logistic(size=(50_000, 64)) > 2).astype(np.int64)
        compare(
            "dense 50,000 x 100, 64 labels", X, Y, {"tol": 1e-3}, {"lbfgs": per_label(LogisticRegression(), X, Y)[1]}
        )
