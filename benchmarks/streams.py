"""OnlineClassifier's loss over the best of River's and Vowpal Wabbit's, and its speed beside theirs.

The peers' losses go to results/streams.json, and --no-peers reads them from there. --develop runs on the training
rows alone, shuffled, and prints the bare losses.
"""

import sys

import numpy as np
from online_peers import PACKAGES, as_dictionaries, as_line, stream_peer_losses
from results import best_of, record, recorded
from river import linear_model, multioutput
from scipy import sparse
from sets import as_numbers, geometric_mean, labelled, timed
from vowpalwabbit import Workspace

import labelwise as lw
from labelwise.losses.names import as_loss

LOSSES = ("hamming", "subset", "f1")
SETS = ("emotions", "scene", "yeast", "enron", "medical", "bibtex")


def stream(name, develop=False):
    X, Y, X_test, Y_test = labelled(name)
    if not develop:
        X, Y = (sparse.vstack if sparse.issparse(X) else np.vstack)([X, X_test]), np.vstack([Y, Y_test])
    order = np.random.default_rng(0).permutation(len(Y)) if name == "scene" or develop else np.arange(len(Y))
    order = order[:2000] if name == "bibtex" else order
    return as_numbers(X)[order], Y[order]


def losses(X, Y):
    return [as_loss(loss)(Y, lw.online.progressive(lw.online.OnlineClassifier(loss), X, Y)).mean() for loss in LOSSES]


def speeds(name):
    """Every learner's rows are put in its own form beforehand."""
    X, Y = stream(name)
    rows = as_dictionaries(X)
    lines = list(map(as_line, rows))
    told = [f"{','.join(map(str, np.flatnonzero(y)))} {line}" for y, line in zip(Y, lines, strict=True)]

    def one_by_one(model, xs, ys):
        for x, y in zip(xs, ys, strict=True):
            model.predict_one(x)
            model.learn_one(x, y)

    def wabbit():
        model = Workspace(f"--multilabel_oaa {Y.shape[1]} --quiet")
        for line, labelled_line in zip(lines, told, strict=True):
            model.predict(line)
            model.learn(labelled_line)

    arrays, named = list(X), [dict(enumerate(y)) for y in (Y > 0).tolist()]
    runs = {
        "River": lambda: one_by_one(multioutput.PerOutputClassifier(linear_model.LogisticRegression()), rows, named),
        "Vowpal Wabbit": wabbit,
        "one by one": lambda: one_by_one(lw.online.OnlineClassifier(), arrays, Y),
        "from dictionaries": lambda: one_by_one(lw.online.OnlineClassifier(), rows, named),
        "progressive": lambda: lw.online.progressive(lw.online.OnlineClassifier(), X, Y),
    }
    print(
        f"{name}, rows a second: " + ", ".join(f"{who} {len(Y) / timed(run, 5)[1]:,.0f}" for who, run in runs.items())
    )


if __name__ == "__main__":
    develop, ratios = "--develop" in sys.argv, []
    for name in SETS:
        X, Y = stream(name, develop)
        if not develop and "--no-peers" not in sys.argv:
            record("streams", name, stream_peer_losses(X, Y, LOSSES), PACKAGES)
        best = [1 if develop else best_of(recorded("streams")[name], loss)[1] for loss in LOSSES]
        ratios.append(np.array(losses(X, Y)) / best)
        print(f"{name:10}" + "  ".join(f"{loss} {ratio:.4g}" for loss, ratio in zip(LOSSES, ratios[-1], strict=True)))
    print(f"geometric mean {geometric_mean(ratios):.4f}, the worst {np.max(ratios):.3f}")
    for name in () if develop else ("yeast", "enron"):
        speeds(name)
