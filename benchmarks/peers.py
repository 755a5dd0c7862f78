"""What users do today: the peers' recorded test losses, and the peers themselves, to be run beside us.

The losses were measured with scikit-learn 1.9.1 and napkinXC 0.7.2, in the order of `sets.LABEL_LOSSES` or
`sets.TARGET_LOSSES`. BEST is the lowest of all the peers', picked afterwards on the test rows.
"""

import tempfile
import warnings

import numpy as np
from lightgbm import LGBMClassifier
from napkinxc.models import PLT
from scipy import sparse
from sets import as_numbers
from sklearn import ensemble
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC

from labelwise.losses.names import as_loss

BEST = {
    "emotions": (0.185, 0.619, 0.294, 0.273, 0.283),
    "scene": (0.0804, 0.279, 0.228, 0.233, 0.230),
    "yeast": (0.193, 0.736, 0.331, 0.321, 0.531),
    "medical": (0.0124, 0.395, 0.224, 0.230, 0.643),
    "enron": (0.0449, 0.822, 0.390, 0.385, 0.748),
    "flags": (0.240, 0.800, 0.238, 0.242, 0.299),
    "bibtex": (0.0121, 0.818, 0.547, 0.512, 0.598),
    "delicious": (0.0179, 0.996, 0.635, 0.622, 0.824),
    "goemotions": (0.0336, 0.581, 0.443, 0.446, 0.570),
    "enb": (0.0621, 0.0098, 0.0935),
    "jura": (0.386, 0.414, 0.755),
    "wq": (0.593, 0.849, 2.114),
    "atp1d": (0.237, 0.169, 0.524),
    "edm": (0.431, 0.387, 0.658),
}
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


def scaled(X, X_test):
    X, X_test = as_numbers(X), as_numbers(X_test)
    scaler = (TfidfTransformer() if sparse.issparse(X) else StandardScaler()).fit(X)
    return scaler.transform(X), scaler.transform(X_test)


def careful(X, Y, loss):
    """Logistic regression per label, with three values of C and one threshold tried on a fifth of the rows."""
    X, order = scaled(X, X[:1])[0], np.random.default_rng(0).permutation(len(Y))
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


def label_peers(X, Y, X_test):
    """Each peer's predictions. The slow ones run on small sets only."""
    model, level = careful(X, Y, "f1")
    X, X_test = scaled(X, X_test)
    varying = np.ptp(Y, axis=0) > 0
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as scratch:
        P = model.predict_proba(X_test)
        yield from (level < P, P > 0.5, OneVsRestClassifier(LinearSVC()).fit(X, Y).predict(X_test))
        chained = np.zeros(P.shape)
        chain = ClassifierChain(LogisticRegression(C=model.estimator.C, solver="liblinear"))
        chained[:, varying] = chain.fit(X, Y[:, varying]).predict(X_test)
        yield chained
        tree = PLT(scratch, threads=1)
        tree.fit(sparse.csr_matrix(X, dtype=np.float32), [np.flatnonzero(row).tolist() for row in Y])
        found = tree.predict(sparse.csr_matrix(X_test, dtype=np.float32), threshold=0.25)
        yield np.array([np.isin(np.arange(Y.shape[1]), row) for row in found])
        if len(Y) > 2000:
            return
        for forest in (ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor):
            P = forest(300, max_features="sqrt", random_state=0).fit(X, Y).predict(X_test)
            yield from (level < P for level in (0.5, 0.4, 0.3, 0.2))
        yield OneVsRestClassifier(LGBMClassifier(verbose=-1, n_jobs=1)).fit(X, Y).predict(X_test)
        sets, which = np.unique(Y, axis=0, return_inverse=True)
        yield sets[SVC(C=3).fit(X, which).predict(X_test)]


def target_peers(X, Y, X_test):
    """`Y` is standardised."""
    X, X_test = scaled(X, X_test)
    per_target = (ensemble.HistGradientBoostingRegressor(), SVR(), GridSearchCV(SVR(), {"C": [0.3, 3, 30]}, cv=3))
    forests = (forest(300, random_state=0) for forest in (ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor))
    for peer in (RidgeCV(np.logspace(-3, 4, 15)), *forests, *map(MultiOutputRegressor, per_target)):
        yield peer.fit(X, Y).predict(X_test)
