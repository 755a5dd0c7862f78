"""Under losses that no peer offers: the test loss of the model trained for it, over that of the Hamming model."""

import sys

import numpy as np
from sets import LABEL_SETS, labelled

import labelwise as lw


def any_miss(Y_true, Y_pred):
    """The first miss costs far more than the others, and each false alarm less than the one before."""
    misses, alarms = (Y_true > Y_pred).sum(1), (Y_true < Y_pred).sum(1)
    return 0.6 * (misses > 0) * (1 + misses / np.maximum(Y_true.sum(1), 1)) / 2 + 0.4 * alarms / (alarms + 3)


if __name__ == "__main__":
    for name in sys.argv[1:] or LABEL_SETS:
        X, Y, X_test, Y_test = labelled(name)
        plain, cells = lw.MultilabelClassifier("hamming", n_jobs=-1).fit(X, Y).predict(X_test), []
        for title, loss in (("a miss costs five", lw.losses.Costs(5, 1)), ("any_miss", any_miss)):
            for_the_loss = lw.MultilabelClassifier(loss, n_jobs=-1).fit(X, Y).predict(X_test)
            cells.append(f"{title} {loss(Y_test, for_the_loss).mean() / loss(Y_test, plain).mean():.3f}")
        print(f"{name:12}" + "  ".join(cells), flush=True)
