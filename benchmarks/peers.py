"""What users do today: the peers' test losses, and the "careful" recipe itself, to be timed in the same run.

The losses were measured with scikit-learn 1.9.1 and napkinXC 0.7.2, in the order of `sets.LABEL_LOSSES`.
"""

import warnings

import numpy as np
from scipy import sparse
from sets import as_numbers
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler

from labelwise.losses.names import as_loss

CAREFUL = {
    "emotions": (0.213, 0.748, 0.329, 0.308, 0.313),
    "scene": (0.0992, 0.475, 0.289, 0.297, 0.283),
    "yeast": (0.199, 0.831, 0.355, 0.345, 0.531),
    "medical": (0.0129, 0.417, 0.257, 0.239, 0.643),
    "enron": (0.0449, 0.864, 0.390, 0.385, 0.748),
    "flags": (0.259, 0.923, 0.274, 0.259, 0.341),
    "bibtex": (0.0123, 0.818, 0.547, 0.512, 0.608),
    "delicious": (0.0179, 0.997, 0.635, 0.622, 0.825),
    "goemotions": (0.0336, 0.585, 0.443, 0.446, 0.578),
}


def scaled(X):
    X = as_numbers(X)
    return (TfidfTransformer() if sparse.issparse(X) else StandardScaler()).fit_transform(X)


def careful(X, Y, loss):
    """Logistic regression per label, with three values of C and one threshold tried on a fifth of the rows."""
    X, order = scaled(X), np.random.default_rng(0).permutation(len(Y))
    held, rest = order[: len(Y) // 5], order[len(Y) // 5 :]

    def fitted(C, rows):
        with warnings.catch_warnings(action="ignore"):
            return OneVsRestClassifier(LogisticRegression(C=C, solver="liblinear")).fit(X[rows], Y[rows])

    trials = []
    for C in (1, 3, 10) if sparse.issparse(X) else (0.01, 0.1, 1):
        P = fitted(C, rest).predict_proba(X[held])
        trials += [(as_loss(loss).risk(Y[held] == 1, level < P), C, level) for level in np.linspace(0.05, 0.6, 12)]
    _, C, level = min(trials)
    return fitted(C, order), level
