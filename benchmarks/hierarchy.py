"""seq-go, whose labels are terms of the Gene Ontology: the area under the pooled precision-recall curve.

    python benchmarks/hierarchy.py            # trains on train and valid, and judges on test
    python benchmarks/hierarchy.py --develop  # trains on train, and judges on valid

As in C-HMCNN's paper, the truth has its ancestors, and the root and the three top terms are left out.
"""

import argparse

import numpy as np
import polars as pl
from sets import folder
from sklearn.metrics import average_precision_score

import labelwise as lw

PUBLISHED = 0.446
"""C-HMCNN (Giunchiglia and Lukasiewicz, 2020) on test. It is not run here."""


def read(part):
    return lw.read(folder() / "seq-go" / f"{part}.arff.gz")


def n_breaks(answers, parents, children):
    """How often a row has a larger value for a child than for its parent."""
    return int((answers[:, children] > answers[:, parents]).sum())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--develop", action="store_true")
    parser.add_argument("--effort", default="balanced")
    arguments = parser.parse_args()
    *training, judged = map(read, ("train", "valid") if arguments.develop else ("train", "valid", "test"))
    names = judged.label_names
    assert all(part.label_names == names for part in training)

    X = pl.concat([part.X for part in training], how="vertical_relaxed")
    Y = pl.DataFrame(np.vstack([part.Y for part in training]), schema=names, orient="row")
    model = lw.MultilabelClassifier("hierarchical_f1", effort=arguments.effort, hierarchy=judged.hierarchy).fit(X, Y)
    probabilities = model.predict_proba(judged.X)

    positions = {name: k for k, name in enumerate(names)}
    parents, children = np.array([[positions[name] for name in link] for link in judged.hierarchy]).T
    below_the_top = np.unique(children)
    truth = np.asarray(judged.Y)[:, below_the_top]
    area = average_precision_score(truth, probabilities[:, below_the_top], average="micro")
    chosen = next(candidate for candidate in model.candidates_ if candidate.chosen)
    print(f"{len(X):,} training rows, {len(truth):,} judged, {len(below_the_top):,} terms: {chosen.scorer}")
    print(f"area under the pooled curve: {area:.3f}" + ("" if arguments.develop else f" (C-HMCNN: {PUBLISHED})"))
    print(f"hierarchical F1, with the top terms: {1 + model.score(judged.X, judged.Y):.3f}")
    print(f"probabilities that break the hierarchy: {n_breaks(probabilities, parents, children)}")
    print(f"answers that break the hierarchy: {n_breaks(model.predict(judged.X), parents, children)}")
