"""River and Vowpal Wabbit on streams, at several settings each. A peer keeps its best, picked afterwards."""

import numpy as np
from river import linear_model, multioutput, optim, preprocessing
from scipy import sparse
from sets import risk
from vowpalwabbit import Workspace

from labelwise.losses.names import as_loss

PACKAGES = ("river", "vowpalwabbit")
_THRESHOLDS = (0.5, 0.4, 0.3, 0.2)
_EXPLORATIONS = [
    "--epsilon 0.1",
    *(
        f"--cb_force_legacy --cb_type dm --epsilon {share} --learning_rate {rate}"
        for share in (0.05, 0.1, 0.2, 0.3)
        for rate in (0.5, 1.5, 4)
    ),
]
MOST_BANDIT_LABELS = 8
"""Vowpal Wabbit needs an action for every set of labels."""


def as_dictionaries(X):
    return [dict(zip(row.indices.tolist(), row.data.tolist(), strict=True)) for row in sparse.csr_matrix(X)]


def as_line(row):
    return "| " + " ".join(f"{at}:{value:g}" for at, value in row.items())


def stream_peer_losses(X, Y, losses):
    """By peer and loss. Each row is predicted, and then learned."""
    plain = as_dictionaries(X)
    answers = {"River": [], "Vowpal Wabbit": []}
    for rows in (plain, list(_standardised(plain))):
        for wrapper in (multioutput.PerOutputClassifier, multioutput.ClassifierChain):
            for optimizer in (optim.SGD(0.01), optim.AdaGrad(0.1)):
                P = _river_probabilities(wrapper(linear_model.LogisticRegression(optimizer)), rows, Y)
                answers["River"] += [level < P for level in _THRESHOLDS]
        for options in ("", "--loss_function logistic"):
            answers["Vowpal Wabbit"].append(_wabbit_answers(options, rows, Y))
    return {
        peer: {loss: min(risk(loss, Y, chosen) for chosen in found) for loss in losses}
        for peer, found in answers.items()
    }


def bandit_peer_losses(X, Y, loss, seeds):
    """Vowpal Wabbit's loss in each round, over the seeds, at the best of the settings that lead on the first."""
    n_labels = Y.shape[1]
    sets = (np.arange(2**n_labels)[:, None] >> np.arange(n_labels)) & 1 > 0
    costs = np.column_stack([as_loss(loss).per_row(Y > 0, np.tile(chosen, (len(Y), 1))) for chosen in sets])
    lines = list(map(as_line, as_dictionaries(X)))
    leaders = sorted(_EXPLORATIONS, key=lambda way: np.mean(_explored(way, lines, costs, seeds[0])))[:4]
    runs = [np.mean([_explored(way, lines, costs, seed) for seed in seeds], axis=0) for way in leaders]
    return min(runs, key=np.mean)


def best_constant_loss(Y, loss):
    """Among the sets that occur, the empty one, and each label's majority."""
    candidates = [*np.unique(Y, axis=0), np.zeros(Y.shape[1]), Y.mean(0) > 0.5]
    return min(risk(loss, Y, np.tile(chosen, (len(Y), 1))) for chosen in candidates)


def _standardised(rows):
    scaler = preprocessing.StandardScaler()
    for row in rows:
        scaler.learn_one(row)
        yield scaler.transform_one(row)


def _river_probabilities(model, rows, Y):
    P, names = np.zeros(Y.shape), [f"label {at}" for at in range(Y.shape[1])]
    for at, (row, truth) in enumerate(zip(rows, (Y > 0).tolist(), strict=True)):
        found = model.predict_proba_one(row)
        P[at] = [found[name][True] if name in found else 0 for name in names]
        model.learn_one(row, dict(zip(names, truth, strict=True)))
    return P


def _wabbit_answers(options, rows, Y):
    model, chosen = Workspace(f"--multilabel_oaa {Y.shape[1]} --quiet {options}"), np.zeros(Y.shape, bool)
    for at, line in enumerate(map(as_line, rows)):
        chosen[at, model.predict(line)] = True
        model.learn(f"{','.join(map(str, np.flatnonzero(Y[at])))} {line}")
    return chosen


def _explored(way, lines, costs, seed):
    """`costs` is rounds x actions. The learner is told one of each round's, less 1, as it does better on rewards."""
    model = Workspace(f"--cb_explore {costs.shape[1]} {way} --quiet --random_seed {seed}")
    rng, paid = np.random.default_rng([seed, 1]), []
    for line, prices in zip(lines, costs, strict=True):
        chances = np.array(model.predict(line))
        action = rng.choice(len(chances), p=chances / chances.sum())
        paid.append(prices[action])
        model.learn(f"{action + 1}:{prices[action] - 1}:{chances[action]} {line}")
    return paid
