"""The default models' test loss over the best peer's, and their slowest fit beside all the peers', on one thread.

    python accuracy.py [--effort LEVEL] [--develop] [--no-peers] [SET ...]

--develop splits the training rows again and leaves the test rows alone; the best peer is then that of this run.
"""

import argparse
import resource

import numpy as np
import sets
from peers import BEST, label_peers, target_peers
from threadpoolctl import threadpool_limits

import labelwise as lw
from labelwise.losses.names import as_loss

SYNTHETIC = {"half_empty": sets.half_empty, "heavy_tails": sets.heavy_tails}


def run(name, options):
    real = name in sets.TARGET_SETS or name == "heavy_tails"
    split = SYNTHETIC[name]() if name in SYNTHETIC else (sets.real_valued if real else sets.labelled)(name)
    X, Y, X_test, Y_test = sets.thirds(*split[:2]) if options.develop else split
    if real:
        Y, Y_test = ((part - Y.mean(0)) / Y.std(0) for part in (Y, Y_test))
    losses = sets.TARGET_LOSSES if real else sets.LABEL_LOSSES

    def risk(loss, predicted):
        return as_loss(loss).risk(Y_test, predicted) if real else as_loss(loss).risk(Y_test == 1, predicted == 1)

    best, peer_seconds = None if options.develop else BEST.get(name), np.nan
    if best is None or not options.no_peers:
        answers, peer_seconds = sets.timed(lambda: list((target_peers if real else label_peers)(X, Y, X_test)))
        best = best or [min(risk(loss, each) for each in answers) for loss in losses]
    make, ratios, slowest = lw.MultitargetRegressor if real else lw.MultilabelClassifier, [], 0
    for loss, theirs in zip(losses, best, strict=True):
        model, seconds = sets.timed(lambda loss=loss: make(loss, effort=options.effort).fit(X, Y))
        ratios, slowest = [*ratios, risk(loss, model.predict(X_test)) / theirs], max(slowest, seconds)
    cells = "  ".join(f"{loss} {ratio:.3f}" for loss, ratio in zip(losses, ratios, strict=True))
    print(f"{name:12}{cells}  slowest fit {slowest:.1f} s, peers {peer_seconds:.1f} s", flush=True)
    return ratios


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", default=[*BEST, *SYNTHETIC])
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
