"""effort="fast" beside a carefully tuned logistic regression: our test loss over its, and the times on one thread.

Its losses are those that accuracy.py has recorded.
"""

import sys

from peers import CAREFUL, careful
from results import recorded
from sets import LABEL_LOSSES, LABEL_SETS, geometric_mean, labelled, risk, timed
from threadpoolctl import threadpool_limits

import labelwise as lw

TIMED = ("bibtex", "delicious", "goemotions")


def run(name):
    X, Y, X_test, Y_test = labelled(name)
    ratios, seconds = [], []
    for loss, theirs in recorded("accuracy")[name][CAREFUL].items():
        model, took = timed(lambda loss=loss: lw.MultilabelClassifier(loss, effort="fast").fit(X, Y))
        ratios.append(risk(loss, Y_test, model.predict(X_test)) / theirs)
        seconds.append(took)
    line = f"{name:11}" + "".join(f"{ratio:9.3f}" for ratio in ratios) + f"{max(seconds):9.2f}"
    if name in TIMED:
        peer = timed(lambda: careful(X, Y, X_test[:1], ["f1"]))[1]
        line += f"{peer:9.1f}{max(seconds) / peer:9.3f}"
    print(line)
    return ratios


if __name__ == "__main__":
    print(f"{'':11}" + "".join(f"{title:>9}" for title in (*LABEL_LOSSES, "slowest", "careful", "share")))
    with threadpool_limits(1):
        lw.MultilabelClassifier(effort="fast").fit(*labelled("medical")[:2])  # Load the compiled kernels.
        ratios = [ratio for name in sys.argv[1:] or LABEL_SETS for ratio in run(name)]
    print(f"geometric mean {geometric_mean(ratios):.3f}")
