"""How much a small set's figure owes to its split: the default's l2 over the best peer's, on eight other splits.

python splits.py [SET ...]
"""

import sys
import warnings

import numpy as np
import sets
from peers import peer_losses
from results import best_of
from threadpoolctl import threadpool_limits

import labelwise as lw

SEEDS = range(1, 9)


def ratio(name, seed):
    X, Y, X_test, Y_test = sets.real_valued(name, seed)
    Y, Y_test = ((part - Y.mean(0)) / Y.std(0) for part in (Y, Y_test))
    _, theirs = best_of(peer_losses(X, Y, X_test, Y_test, real=True), "l2")
    return sets.risk("l2", Y_test, lw.MultitargetRegressor().fit(X, Y).predict(X_test)) / theirs


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name in sys.argv[1:] or ("atp1d", "edm"):
            ratios = [ratio(name, seed) for seed in SEEDS]
            print(f"{name:8}geometric mean {sets.geometric_mean(ratios):.3f}; each {np.round(ratios, 2)}", flush=True)
