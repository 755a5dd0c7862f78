"""How many of the first 300 suspects are slips that were planted, for audit and for its peers.

A tenth of each set's positive labels are removed, and as many are added. The peers rank by the out-of-fold
probabilities of scikit-learn's logistic regression, one for each label. Its C is chosen for each row of the table by
the peers' own result, which favours them.
"""

import sys
import warnings

import numpy as np
from cleanlab.multilabel_classification.filter import find_multilabel_issues_per_class
from cleanlab.multilabel_classification.rank import get_label_quality_scores_per_class
from scipy import sparse
from sets import as_numbers, folder, labelled
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler, normalize

import labelwise as lw

SETS = ("projects", "goemotions", "enron", "bibtex", "yeast", "scene")
NOISES = ("at random", "by frequency", "swapped")
FIRST = 300
STRENGTHS = (0.1, 1, 10)


def rows_of(name):
    """What audit is given, what the peers are given, and the published labels. Of goemotions, the dev rows."""
    if name in ("projects", "goemotions"):
        file, column = ("train.csv.gz", "tags") if name == "projects" else ("dev.tsv.gz", "1")
        data = lw.read(folder() / name / file, labels=column)
        texts = data.X["title"] + " " + data.X["description"] if name == "projects" else data.X["0"]
        words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        return data.X, words.fit_transform(texts), np.asarray(data.Y) == 1
    X, Y, _, _ = labelled(name)
    numbers = as_numbers(X)
    return X, normalize(numbers) if sparse.issparse(numbers) else StandardScaler().fit_transform(numbers), Y == 1


def with_slips(truth, noise, seed=0):
    """Labels are added to any cell alike, or in proportion to their frequency, or on the row that lost one."""
    rng = np.random.default_rng(seed)
    given = truth.copy()
    removed = rng.choice(np.flatnonzero(truth), truth.sum() // 10, replace=False)
    given.flat[removed] = False
    weights = ~truth * (1 if noise == "at random" else truth.mean(0))
    if noise == "swapped":
        for row in removed // truth.shape[1]:
            given[row, rng.choice(truth.shape[1], p=weights[row] / weights[row].sum())] = True
    else:
        given.flat[rng.choice(truth.size, len(removed), replace=False, p=weights.ravel() / weights.sum())] = True
    return given


def peers_orders(X, given, strength):
    """The flat positions of the cells, the most suspect first: by the logistic model alone, and by cleanlab."""
    model = OneVsRestClassifier(LogisticRegression(C=strength, solver="liblinear"))
    folds = KFold(5, shuffle=True, random_state=0)
    probabilities = cross_val_predict(model, X, given.astype(int), cv=folds, method="predict_proba")
    by_distance = np.argsort(-np.abs(given - probabilities).ravel())
    lists = [np.flatnonzero(row).tolist() for row in given]
    quality = get_label_quality_scores_per_class(lists, probabilities)
    flagged = find_multilabel_issues_per_class(lists, probabilities, n_jobs=1)
    return by_distance, np.lexsort((quality.ravel(), ~flagged.ravel()))


def main(names):
    warnings.simplefilter("ignore")
    print(f"| set | labels added | audit | logistic | cleanlab |\n|{'---|' * 5}")
    for name in names:
        X, peers_X, truth = rows_of(name)
        for noise in NOISES:
            given = with_slips(truth, noise)
            slipped = given != truth
            ours = sum(slipped[each.row, int(each.label)] for each in lw.audit(X, given, top=FIRST, n_jobs=-1))
            orders = [peers_orders(peers_X, given, strength) for strength in STRENGTHS]
            logistic, cleanlab = slipped.ravel()[np.array(orders)[:, :, :FIRST]].sum(2).max(0)
            print(f"| {name} | {noise} | {ours} | {logistic} | {cleanlab} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or SETS)
