"""What users do today, for labels and for targets. Each peer is run at several settings, and keeps its best."""

import tempfile
import warnings

import numpy as np
from lightgbm import LGBMClassifier
from napkinxc.models import PLT
from scipy import sparse
from sets import LABEL_LOSSES, TARGET_LOSSES, as_numbers, risk
from sklearn import ensemble
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC

PACKAGES = ("scikit-learn", "lightgbm", "napkinxc")
CAREFUL = "tuned logistic"
_THRESHOLDS = (0.5, 0.4, 0.3, 0.2)
_MOST_ROWS_FOR_SLOW_PEERS = 2000
_MOST_CELLS_FOR_L1 = 2_000_000


def peer_losses(X, Y, X_test, Y_test, real):
    """By peer and loss, the least test loss of any of its settings. Picking on the test rows favours the peers."""
    losses, answers = (TARGET_LOSSES, _target_answers) if real else (LABEL_LOSSES, _label_answers)
    found = {}
    with warnings.catch_warnings(action="ignore"):
        if not real:
            found[CAREFUL] = {
                loss: risk(loss, Y_test, chosen) for loss, chosen in careful(X, Y, X_test, losses).items()
            }
        for peer, predicted in answers(X, Y, X_test):
            least = found.setdefault(peer, dict.fromkeys(losses, np.inf))
            for loss in losses:
                least[loss] = min(least[loss], risk(loss, Y_test, predicted))
    return found


def careful(X, Y, X_test, losses):
    """By loss, the answers of logistic regression whose C and threshold were chosen on a fifth of the rows."""
    X, X_test = _scaled(X, X_test)
    order = np.random.default_rng(0).permutation(len(Y))
    held, rest = order[: len(Y) // 5], order[len(Y) // 5 :]

    def probabilities(C, training, rows):
        with warnings.catch_warnings(action="ignore"):
            return OneVsRestClassifier(_logistic(X, C)).fit(X[training], Y[training]).predict_proba(rows)

    tried = {C: probabilities(C, rest, X[held]) for C in _grid(X)}
    on_test, answers = {}, {}
    for loss in losses:
        settings = [(C, level) for C in tried for level in np.linspace(0.05, 0.6, 12)]
        C, level = settings[np.argmin([risk(loss, Y[held], tried[C] > level) for C, level in settings])]
        if C not in on_test:
            on_test[C] = probabilities(C, order, X_test)
        answers[loss] = on_test[C] > level
    return answers


def _scaled(X, X_test):
    X, X_test = as_numbers(X), as_numbers(X_test)
    if sparse.issparse(X) and (X.data != X.data.round()).any():  # These are no counts, and are weighted already.
        return X, X_test
    scaler = (TfidfTransformer() if sparse.issparse(X) else StandardScaler()).fit(X)
    return scaler.transform(X), scaler.transform(X_test)


def _grid(X):
    return (1, 3, 10) if sparse.issparse(X) else (0.01, 0.1, 1)


def _logistic(X, C):
    """On sparse rows of unit length, liblinear's dual solver reaches the same objective in half the time."""
    settings = {"dual": True, "tol": 0.1} if sparse.issparse(X) else {}
    return LogisticRegression(C=C, solver="liblinear", random_state=0, **settings)


def _label_answers(X, Y, X_test):
    if Y.size <= _MOST_CELLS_FOR_L1:
        for C in (0.3, 1):
            sparse_svm = OneVsRestClassifier(LinearSVC(penalty="l1", C=C, random_state=0))
            yield "L1 LinearSVC", sparse_svm.fit(as_numbers(X), Y).predict(as_numbers(X_test))
    X, X_test = _scaled(X, X_test)
    for C in _grid(X)[:2] if not sparse.issparse(X) else (0.3, 1):
        yield "LinearSVC", OneVsRestClassifier(LinearSVC(C=C, random_state=0)).fit(X, Y).predict(X_test)
    for C in _grid(X)[1:]:
        yield "chain", _chained(_logistic(X, C), X, Y, X_test)
    yield from _from_label_tree(X, Y, X_test)
    if len(Y) <= _MOST_ROWS_FOR_SLOW_PEERS:
        yield from _from_slow_peers(X, Y, X_test)


def _chained(estimator, X, Y, X_test):
    varying = np.ptp(Y, axis=0) > 0
    chosen = np.zeros((X_test.shape[0], Y.shape[1]))
    chosen[:, varying] = ClassifierChain(estimator).fit(X, Y[:, varying]).predict(X_test)
    return chosen


def _from_label_tree(X, Y, X_test):
    with tempfile.TemporaryDirectory() as scratch:
        tree = PLT(scratch, threads=1, seed=1)
        tree.fit(sparse.csr_matrix(X, dtype=np.float32), [np.flatnonzero(row).tolist() for row in Y])
        for level in (0.5, 0.35, 0.25, 0.15):
            found = tree.predict(sparse.csr_matrix(X_test, dtype=np.float32), threshold=level)
            yield "napkinXC", np.array([np.isin(np.arange(Y.shape[1]), row) for row in found])


def _from_slow_peers(X, Y, X_test):
    forests = {"random forest": ensemble.RandomForestRegressor, "extra trees": ensemble.ExtraTreesRegressor}
    scores = {
        name: forest(300, max_features="sqrt", random_state=0).fit(X, Y).predict(X_test)
        for name, forest in forests.items()
    }
    scores["LightGBM"] = OneVsRestClassifier(LGBMClassifier(verbose=-1, n_jobs=1)).fit(X, Y).predict_proba(X_test)
    yield from ((name, scores[name] > level) for name in scores for level in _THRESHOLDS)
    sets, which = np.unique(Y, axis=0, return_inverse=True)
    for C in (1, 3, 10):
        yield "label powerset", sets[SVC(C=C).fit(X, which).predict(X_test)]


def _target_answers(X, Y, X_test):
    """`Y` is standardised."""
    X, X_test = _scaled(X, X_test)
    peers = [
        ("ridge", RidgeCV(np.logspace(-3, 4, 15))),
        ("random forest", ensemble.RandomForestRegressor(300, random_state=0)),
        ("extra trees", ensemble.ExtraTreesRegressor(300, random_state=0)),
        ("boosting", MultiOutputRegressor(ensemble.HistGradientBoostingRegressor(random_state=0))),
        *(
            ("SVR", MultiOutputRegressor(SVR(C=C, gamma=width / X.shape[1])))
            for C in (1, 3, 10, 30)
            for width in (0.1, 0.3, 1)
        ),
        ("SVR", MultiOutputRegressor(GridSearchCV(SVR(), {"C": [0.3, 3, 30]}, cv=3))),
    ]
    for name, peer in peers:
        yield name, peer.fit(X, Y).predict(X_test)
