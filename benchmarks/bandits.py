"""BanditClassifier's mean loss over 10,000 rounds and the last 2,000, over five seeds, beside its peers' figures."""

import numpy as np
from sets import labelled, timed

import labelwise as lw
from labelwise.losses.names import as_loss

PEERS = {  # The best constant answer, and Vowpal Wabbit over all rounds.
    "emotions": {"hamming": (0.310, 0.366), "f1": (0.577, 0.470), "subset": (0.868, 0.739)},
    "scene": {"hamming": (0.179, 0.338), "f1": (0.730, 0.548), "subset": (0.831, 0.523)},
    "yeast": {"hamming": (0.231, None), "f1": (0.421, None), "subset": (0.900, None)},
}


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


if __name__ == "__main__":
    for name, cells in PEERS.items():
        X, Y, X_test, Y_test = labelled(name)
        for loss, (constant, wabbit) in cells.items():
            drawn = rounds(np.vstack([X, X_test]), np.vstack([Y, Y_test]))
            own = np.mean([replay(*drawn, loss, random_state=seed) for seed in range(5)], axis=0)
            print(f"{name:9}{loss:8}{own.mean():.3f} / {own[-2000:].mean():.3f}  constant {constant}  VW {wabbit}")
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(1000, 100)), rng.random((1000, 100)) < 0.05
    print(
        "a round with 100 labels: "
        + ", ".join(f"{loss} {timed(lambda loss=loss: replay(X, Y, loss))[1]:.2f} ms" for loss in PEERS["yeast"])
    )
