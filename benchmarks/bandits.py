"""BanditClassifier's mean loss over 10,000 rounds and the last 2,000, beside Vowpal Wabbit's, over five seeds each.

Ours is run from nothing, and with the labels of 100 earlier rows as its candidates.

The peers' losses go to results/bandits.json, and --no-peers reads them from there.
"""

import sys

import numpy as np
from online_peers import MOST_BANDIT_LABELS, bandit_peer_losses, best_constant_loss
from results import record, recorded
from sets import labelled, timed

import labelwise as lw
from labelwise.losses.names import as_loss

SETS, LOSSES, SEEDS = ("emotions", "scene", "yeast"), ("hamming", "f1", "subset"), range(5)


def replay(X, Y, loss, **options):
    bandit, cost, losses = lw.online.BanditClassifier(Y.shape[1], loss, **options), as_loss(loss), []
    for x, y in zip(X, Y > 0, strict=True):
        decision = bandit.choose(x)
        losses.append(cost.per_row(y[None], decision.labels[None] > 0)[0])
        bandit.observe(decision, losses[-1])
    return np.array(losses)


def rounds(X, Y, seed=0):
    drawn = np.random.default_rng(seed).integers(len(Y), size=10_000)
    return ((X - X.mean(0)) / X.std(0))[drawn], Y[drawn]


def earlier_labels(Y, seed):
    """The labels of 100 rows from the same source as the rounds."""
    return Y[np.random.default_rng(seed).integers(len(Y), size=100)]


def summary(losses):
    return {"all rounds": losses.mean(), "last 2,000": losses[-2000:].mean()}


def peer_figures(X, Y, loss):
    figures = {"best constant": best_constant_loss(Y, loss)}
    if Y.shape[1] <= MOST_BANDIT_LABELS:
        figures["Vowpal Wabbit"] = summary(bandit_peer_losses(X, Y, loss, SEEDS))
    return figures


if __name__ == "__main__":
    for name in SETS:
        X, Y, X_test, Y_test = labelled(name)
        X, Y = rounds(np.vstack([X, X_test]), np.vstack([Y, Y_test]))
        if "--no-peers" not in sys.argv:
            record("bandits", name, {loss: peer_figures(X, Y, loss) for loss in LOSSES}, ["vowpalwabbit"])
        for loss, peers in recorded("bandits")[name].items():
            ours = summary(np.mean([replay(X, Y, loss, random_state=seed) for seed in SEEDS], axis=0))
            informed = [replay(X, Y, loss, random_state=seed, candidates=earlier_labels(Y, seed)) for seed in SEEDS]
            figures = ["{:.3f} / {:.3f}".format(*each.values()) for each in (ours, summary(np.mean(informed, axis=0)))]
            print(f"{name:9}{loss:8}{figures[0]}, with candidates {figures[1]}", peers, flush=True)
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(1000, 100)), rng.random((1000, 100)) < 0.05
    print(
        "a round with 100 labels: "
        + ", ".join(f"{loss} {timed(lambda loss=loss: replay(X, Y, loss))[1]:.2f} ms" for loss in LOSSES)
    )
