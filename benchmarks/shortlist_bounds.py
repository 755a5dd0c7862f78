"""How often certificates and guarantees fail at delta = 0.1, for a label tree whose beam misses true labels.

The source is one large population of generated rows, and each sample is drawn from it with replacement. So every true
figure is a mean over that population, which is computed here without the library's losses.
"""

import warnings
from functools import cache

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

import labelwise as lw
from labelwise.errors import GuaranteeError
from labelwise.losses.names import as_loss

DELTA = 0.1
N_LABELS = 2000
N_WORDS = 3000
SHORTLIST = 50
SAMPLE = 400
CERTIFICATES = 400
GUARANTEES = 100


def generated(n_rows, rng):
    """Each row has one to four labels, some of the words of each, a few of noise, and at times another row's words."""
    shares = 1 / np.arange(10, 10 + N_LABELS)
    rows = np.repeat(np.arange(n_rows), rng.integers(1, 5, n_rows))
    labels = rng.choice(N_LABELS, len(rows), p=shares / shares.sum())
    Y = sparse.csr_array((np.ones(len(rows)), (rows, labels)), (n_rows, N_LABELS)) > 0
    decoys = Y[rng.permutation(n_rows)] * (rng.random((n_rows, 1)) < 0.4)
    X = sparse.csr_array(Y + decoys) @ sparse.random_array(
        (N_LABELS, N_WORDS), density=8 / N_WORDS, rng=rng, format="csr"
    )
    X.data *= rng.random(X.nnz) < 0.7
    return normalize(X + sparse.random_array(X.shape, density=5 / N_WORDS, rng=rng)).tocsr(), Y


def f1_losses(n_hits, n_chosen):
    return 1 - 2 * n_hits / (n_chosen + n_true)


def true_losses():
    chosen = top.probabilities > 0.5
    n_hits = (is_true & chosen).sum(1)
    hits = np.take_along_axis(Y.toarray(), model.predict_top(X, 5).indices, axis=1)
    discounts = 1 / np.log2(np.arange(2, 7))
    return {
        "f1": f1_losses(n_hits, chosen.sum(1)).mean(),
        "micro_f1": 1 - 2 * n_hits.sum() / (chosen.sum() + n_true.sum()),
        "precision@5": 1 - hits.mean(),
        "recall@5": 1 - np.mean(hits.sum(1) / n_true),
        "ndcg@5": 1 - np.mean(hits @ discounts / np.cumsum(discounts)[n_true - 1]),
    }


@cache
def true_rates(level, most):
    chosen = top.probabilities > (0.5 if level is None else level)
    chosen[:, most or SHORTLIST :] = False
    n_hits = (is_true & chosen).sum(1)
    n_chosen = chosen.sum(1)
    return {
        "recall": np.mean(n_hits / n_true),
        "pooled_recall": n_hits.sum() / n_true.sum(),
        "precision": np.mean(n_hits[n_chosen > 0] / n_chosen[n_chosen > 0]),
        "pooled_precision": n_hits.sum() / n_chosen.sum(),
    }


def samples(count):
    for rows in rng.integers(len(n_true), size=(count, SAMPLE)):
        yield X[rows], Y[rows]


def guaranteed_models(**demand):
    for sample in samples(GUARANTEES):
        try:
            yield lw.guarantee(model, *sample, **demand, delta=DELTA)
        except GuaranteeError:
            continue


def report(demand, figures, is_broken):
    given = f"given {len(figures):4} of {GUARANTEES}"
    print(f"{demand:24}{given}  fails {np.sum(is_broken):4}  mean true figure {np.mean(figures):.3f}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    X, Y = generated(40_000, rng)
    model = lw.LabelTree(beam=1).fit(X[:20_000], Y[:20_000])
    model.loss_ = as_loss("f1")  # The loss that max_loss is on.
    X, Y = X[20_000:], Y[20_000:]
    n_true = Y.sum(1)
    top = model.predict_top(X, SHORTLIST)
    is_true = np.take_along_axis(Y.toarray(), top.indices, axis=1)
    reach = true_rates(0, None)["recall"]
    print(f"The shortlist holds a mean of {reach:.3f} of a row's true labels. Each sample has {SAMPLE} rows.")

    for loss, risk in true_losses().items():
        uppers = np.array([lw.certify(model, *each, loss=loss, delta=DELTA).upper for each in samples(CERTIFICATES)])
        fails = f"fails {np.sum(uppers < risk):4} of {CERTIFICATES}"
        print(f"{loss:24}true loss {risk:.3f}  {fails}  mean margin {uppers.mean() - risk:.3f}", flush=True)

    within_reach = round(0.8 * reach, 2)
    beyond_reach = round(reach + 0.005, 3)
    precision = round(true_rates(None, None)["precision"], 2)  # About that of the tree's own rule.
    for rate, level in (
        ("recall", within_reach),
        ("recall", beyond_reach),
        ("pooled_recall", round(0.7 * reach, 2)),
        ("precision", precision),
        ("pooled_precision", round(0.85 * precision, 2)),
    ):
        demand = f"{rate}>={level}"
        figures = [true_rates(each.cut_.level, each.cut_.most)[rate] for each in guaranteed_models(demand=demand)]
        report(demand, figures, np.less(figures, level))

    chosen = top.probabilities > 0.5
    losses = f1_losses((is_true & chosen).sum(1), chosen.sum(1))
    level = round(0.95 * losses.mean(), 2)
    reviewing = list(guaranteed_models(max_loss=level))
    doubts = 1 - reviewing[0].confidence(X)
    figures = [losses[doubts <= each.cut_.most_doubt].mean() for each in reviewing]
    report(f"max_loss={level}", figures, np.greater(figures, level))
