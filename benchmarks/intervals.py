"""The width and the coverage of 90% intervals on the larger tables: ours, beside conformalised LightGBM and MAPIE.

Targets are standardised. Half of the test rows calibrate and the others measure; each figure is a mean over the
targets and over several such halvings. Ours hold with 95% confidence, and the peers' only on average.

    python benchmarks/intervals.py [--effort fast] [SET ...]
"""

import argparse
import logging
import math
from typing import NamedTuple

import lightgbm
import numpy as np
from mapie.regression import ConformalizedQuantileRegressor, SplitConformalRegressor
from sets import LARGER_TABLES, larger_table

import labelwise as lw

LEVEL = 0.9
HALVINGS = 5
BASELINE = "conformalised quantile LightGBM"
OURS = {"ours": f"coverage>={LEVEL}", "ours, joint": f"joint_coverage>={LEVEL}"}


class Boosters(NamedTuple):
    """One target's models."""

    low: lightgbm.LGBMRegressor
    high: lightgbm.LGBMRegressor
    median: lightgbm.LGBMRegressor
    mean: lightgbm.LGBMRegressor


def booster(X, y, **objective):
    """LightGBM at a rate of 0.05, with 70% of the columns and 80% of the rows, stopped early on a tenth of the rows."""
    stop = len(y) // 10
    model = lightgbm.LGBMRegressor(
        n_estimators=3000,
        learning_rate=0.05,
        colsample_bytree=0.7,
        subsample=0.8,
        subsample_freq=1,
        n_jobs=1,
        random_state=0,
        verbose=-1,
        **objective,
    )
    stopping = lightgbm.early_stopping(50, verbose=False)
    return model.fit(X[stop:], y[stop:], eval_X=X[:stop], eval_y=y[:stop], callbacks=[stopping])


def boosters(X, y):
    quantiles = (booster(X, y, objective="quantile", alpha=level) for level in ((1 - LEVEL) / 2, (1 + LEVEL) / 2, 0.5))
    return Boosters(*quantiles, mean=booster(X, y))


def conformalised(models, X, y, X_new):
    """Both quantiles are moved out by one amount, as in Romano, Patterson and Candès's method."""
    shortfalls = np.maximum(models.low.predict(X) - y, y - models.high.predict(X))
    margin = np.sort(shortfalls)[math.ceil(LEVEL * (len(y) + 1)) - 1]
    return models.low.predict(X_new) - margin, models.high.predict(X_new) + margin


def mapie_of_quantiles(models, X, y, X_new):
    regressor = ConformalizedQuantileRegressor([models.low, models.high, models.median], LEVEL, prefit=True)
    return regressor.conformalize(X, y).predict_interval(X_new)[1][:, :, 0].T


def mapie_of_one_width(models, X, y, X_new):
    return SplitConformalRegressor(models.mean, LEVEL).conformalize(X, y).predict_interval(X_new)[1][:, :, 0].T


PEERS = {BASELINE: conformalised, "MAPIE, quantiles": mapie_of_quantiles, "MAPIE, one width": mapie_of_one_width}


def figures(lower, upper, Y):
    """The mean width, the mean coverage, that of the least covered target, and the joint coverage."""
    held = (lower <= Y) & (upper >= Y)
    return np.maximum(upper - lower, 0).mean(), held.mean(), held.mean(0).min(), held.all(1).mean()


def measured(name, effort):
    """By method, its `figures`."""
    X, Y, X_test, Y_test = larger_table(name)
    Y, Y_test = ((each - Y.mean(0)) / Y.std(0) for each in (Y, Y_test))
    model = lw.MultitargetRegressor(effort=effort, n_jobs=1).fit(X, Y)
    peers = [boosters(X, y) for y in Y.T]
    found = {method: [] for method in (*OURS, *PEERS)}
    for seed in range(HALVINGS):
        calibrating, new = np.array_split(np.random.default_rng(seed).permutation(len(Y_test)), 2)
        for method, demand in OURS.items():
            covered = lw.guarantee(model, X_test[calibrating], Y_test[calibrating], demand)
            found[method].append(figures(*covered.predict_interval(X_test[new]), Y_test[new]))
        for method, intervals in PEERS.items():
            pairs = zip(peers, Y_test[calibrating].T, strict=True)
            limits = [intervals(models, X_test[calibrating], y, X_test[new]) for models, y in pairs]
            found[method].append(figures(*np.stack(limits, axis=-1), Y_test[new]))
    return {method: np.mean(runs, axis=0) for method, runs in found.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(LARGER_TABLES))
    parser.add_argument("--effort", default="balanced")
    arguments = parser.parse_args()
    logging.disable(logging.INFO)  # MAPIE reports each time that two of its quantiles cross.
    ratios = {method: [] for method in (*OURS, *PEERS)}
    print(f"{'set':12}{'method':33}{'width':>7}{'ratio':>7}{'coverage':>10}{'least':>7}{'joint':>7}")
    for name in arguments.sets:
        by_method = measured(name, arguments.effort)
        for method, (width, coverage, least, joint) in by_method.items():
            ratio = width / by_method[BASELINE][0]
            ratios[method].append(ratio)
            print(f"{name:12}{method:33}{width:7.3f}{ratio:7.3f}{coverage:10.3f}{least:7.3f}{joint:7.3f}", flush=True)
    print(f"\nWidth over that of {BASELINE}:")
    for method, values in ratios.items():
        print(f"{method:33}geometric mean {np.exp(np.log(values).mean()):.3f}, at worst {max(values):.3f}")
