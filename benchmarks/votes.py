"""Votes of decision trees beside scikit-learn's bagging of 27: test error, and seconds to fit and to predict."""

import numpy as np
from sets import folder, thirds, timed
from sklearn.datasets import load_digits
from sklearn.ensemble import BaggingClassifier
from sklearn.tree import DecisionTreeClassifier

import labelwise as lw

MODELS = {
    "one tree": DecisionTreeClassifier(random_state=0),
    "scikit-learn, 27": BaggingClassifier(DecisionTreeClassifier(), 27, random_state=0),
    "bagging, 27": lw.MajorityVote(DecisionTreeClassifier(), max_voters=27),
    "bagging": lw.MajorityVote(DecisionTreeClassifier(), n_jobs=-1),
    "hanneke, 243": lw.MajorityVote(DecisionTreeClassifier(), "hanneke", max_voters=243, n_jobs=-1),
    "three": lw.MajorityVote(DecisionTreeClassifier(), "three"),
}


def compare(title, X, y, X_test, y_test):
    for name, model in MODELS.items():
        repeats = 9 if name.endswith("27") else 1
        fit = timed(lambda model=model: model.fit(X, y), repeats)[1]
        predicted, predict = timed(lambda model=model: model.predict(X_test), 3 * repeats)
        print(f"{title:8}{name:18}error {np.mean(predicted != y_test):.3f}  fit {fit:.3f} s  predict {predict:.4f} s")


if __name__ == "__main__":
    letter = lw.read(folder() / "letter/letter.arff.gz", classes="class")
    compare("letter", *thirds(letter.X, letter.Y))
    compare("digits", *thirds(*load_digits(return_X_y=True)))
