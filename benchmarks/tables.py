"""The default on five larger tables, beside LightGBM and CatBoost: l2, CPU seconds and file size, on one thread.

    python tables.py [--develop] [--quantiles] [TABLE ...]

--develop splits the training rows again, and leaves the test rows alone. --quantiles compares models trained for mae
and for two quantiles with LightGBM under the same objectives, in place of all that.
"""

import argparse
import io
import time

import lightgbm
import numpy as np
import sets
from catboost import CatBoostRegressor
from threadpoolctl import threadpool_limits

import labelwise as lw
from labelwise.losses.names import as_loss

OBJECTIVES = {
    "quantile:0.1": {"objective": "quantile", "alpha": 0.1},
    "mae": {"objective": "l1"},
    "quantile:0.9": {"objective": "quantile", "alpha": 0.9},
}


def lightgbm_for(X, y, **objective):
    """Stopped early on a tenth of the rows, which are in random order."""
    tenth = len(y) // 10
    settings = {"learning_rate": 0.05, "feature_fraction": 0.7, "bagging_fraction": 0.8, "bagging_freq": 1}
    return lightgbm.train(
        settings | objective | {"num_threads": 1, "verbosity": -1},
        lightgbm.Dataset(X[tenth:], y[tenth:]),
        3000,
        valid_sets=[lightgbm.Dataset(X[:tenth], y[:tenth])],
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
    )


def catboost_for(X, y):
    return CatBoostRegressor(thread_count=1, verbose=False, allow_writing_files=False).fit(X, y)


def with_cpu_seconds(work):
    start = time.process_time()
    return work(), time.process_time() - start


def in_deviations(name, develop):
    """The table, with each target divided by its standard deviation. Its zero stays where it is."""
    split = sets.larger_table(name)
    X, Y, X_test, Y_test = sets.thirds(*split[:2]) if develop else split
    return X, Y / Y.std(0), X_test, Y_test / Y.std(0)


def under_l2(name, X, Y, X_test, Y_test):
    """Our loss over the better booster's, and the seconds of ours and of CatBoost."""
    losses, seconds = {}, {}
    for peer, fit in (("LightGBM", lightgbm_for), ("CatBoost", catboost_for)):
        models, seconds[peer] = with_cpu_seconds(lambda fit=fit: [fit(X, y) for y in Y.T])
        losses[peer] = sets.risk("l2", Y_test, np.column_stack([model.predict(X_test) for model in models]))
    model, our_seconds = with_cpu_seconds(lambda: lw.MultitargetRegressor().fit(X, Y))
    ours = sets.risk("l2", Y_test, model.predict(X_test))
    lw.save(model, file := io.BytesIO())
    ratio = ours / min(losses.values())
    peers = ", ".join(f"{peer} {losses[peer]:.4f} ({seconds[peer]:.1f} s)" for peer in losses)
    size = len(file.getvalue()) / 1e6
    print(f"{name:12}{peers}, ours {ours:.4f} ({our_seconds:.1f} s, {size:.1f} MB): {ratio:.3f}", flush=True)
    return ratio, our_seconds, seconds["CatBoost"]


def under_quantiles(name, X, Y, X_test, Y_test):
    cells = []
    for loss, objective in OBJECTIVES.items():
        theirs = np.column_stack([lightgbm_for(X, y, **objective).predict(X_test) for y in Y.T])
        ours = lw.MultitargetRegressor(loss).fit(X, Y).predict(X_test)
        cells.append(f"{loss} {as_loss(loss).risk(Y_test, ours) / as_loss(loss).risk(Y_test, theirs):.3f}")
    print(f"{name:12}{'  '.join(cells)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", default=list(sets.LARGER_TABLES))
    parser.add_argument("--develop", action="store_true")
    parser.add_argument("--quantiles", action="store_true")
    options = parser.parse_args()
    with threadpool_limits(1):
        lw.MultitargetRegressor().fit(*sets.real_valued("enb")[:2])  # Load the compiled kernels.
        run = under_quantiles if options.quantiles else under_l2
        results = [run(name, *in_deviations(name, options.develop)) for name in options.names]
    if not options.quantiles:
        ratios, ours, catboosts = zip(*results, strict=True)
        print(f"geometric mean {sets.geometric_mean(ratios):.3f}, the worst {max(ratios):.3f}")
        print(f"{sum(ours) / sum(catboosts):.2f} times CatBoost's time")
