"""The default models' test loss over the best peer's, and their slowest fit beside all the peers', on one thread.

    python accuracy.py [--effort LEVEL] [--develop] [--no-peers] [SET ...]

The peers' losses go to results/accuracy.json, and --no-peers reads them from there. --develop splits the training
rows again, leaves the test rows alone, and records nothing.
"""

import argparse
import resource

import numpy as np
import sets
from peers import PACKAGES, peer_losses
from results import best_of, record, recorded
from threadpoolctl import threadpool_limits

import labelwise as lw

SYNTHETIC = {"half_empty": sets.half_empty, "heavy_tails": sets.heavy_tails}


def run(name, options):
    real = name in sets.TARGET_SETS or name == "heavy_tails"
    split = SYNTHETIC[name]() if name in SYNTHETIC else (sets.real_valued if real else sets.labelled)(name)
    X, Y, X_test, Y_test = sets.thirds(*split[:2]) if options.develop else split
    if real:
        Y, Y_test = ((part - Y.mean(0)) / Y.std(0) for part in (Y, Y_test))
    losses = sets.TARGET_LOSSES if real else sets.LABEL_LOSSES

    if options.no_peers and not options.develop:
        peers, peer_seconds = recorded("accuracy")[name], np.nan
    else:
        peers, peer_seconds = sets.timed(lambda: peer_losses(X, Y, X_test, Y_test, real))
        if not options.develop:
            record("accuracy", name, peers, PACKAGES)

    make = lw.MultitargetRegressor if real else lw.MultilabelClassifier
    ratios, cells, slowest = [], [], 0
    for loss in losses:
        model, seconds = sets.timed(lambda loss=loss: make(loss, effort=options.effort).fit(X, Y))
        peer, theirs = best_of(peers, loss)
        ratios.append(sets.risk(loss, Y_test, model.predict(X_test)) / theirs)
        cells.append(f"{loss} {ratios[-1]:.3f} ({peer})")
        slowest = max(slowest, seconds)
    print(f"{name:12}{'  '.join(cells)}  slowest fit {slowest:.1f} s, peers {peer_seconds:.1f} s", flush=True)
    return ratios


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", default=[*sets.LABEL_SETS, *sets.TARGET_SETS, *SYNTHETIC])
    parser.add_argument("--effort", default="balanced")
    parser.add_argument("--develop", action="store_true")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    with threadpool_limits(1):
        lw.MultilabelClassifier().fit(*sets.labelled("medical")[:2])  # Load the compiled kernels.
        results = {name: run(name, options) for name in options.names}
    for title, names in (("labels", sets.LABEL_SETS), ("targets without enb", set(sets.TARGET_SETS) - {"enb"})):
        if cells := [ratio for name in names for ratio in results.get(name, [])]:
            mean, share = sets.geometric_mean(cells), np.mean(np.array(cells) <= 1)
            print(f"{title}: geometric mean {mean:.4f}; {share:.0%} of cells at or under 1; the worst {max(cells):.3f}")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")
