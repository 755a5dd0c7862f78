"""Labels predicted per row under one recall demand and the same scores: ours, and MAPIE's risk control (RCPS)."""

import numpy as np
from mapie.risk_control import MultiLabelClassificationController
from sets import labelled

import labelwise as lw


def mapie(P, Y, P_new, level, bound):
    control = MultiLabelClassificationController(
        lambda scores: scores, risk="recall", method="rcps", target_level=level, confidence_level=0.9, rcps_bound=bound
    )
    control.calibrate(P, Y)
    return control.predict(P_new)[:, :, 0]


def recall(chosen, Y):
    return np.mean((chosen * Y).sum(1) / Y.sum(1))


if __name__ == "__main__":
    for name in ("yeast", "scene", "bibtex"):
        X, Y, X_test, Y_test = labelled(name)
        model = lw.MultilabelClassifier(effort="fast").fit(X, Y)
        testing, new = np.array_split(np.random.default_rng(0).permutation(len(Y_test)), 2)
        P = model.predict_proba(X_test)
        for level in (0.8, 0.9):
            ours = lw.guarantee(model, X_test[testing], Y_test[testing], f"recall>={level}", delta=0.1).predict(
                X_test[new]
            )
            theirs = {
                bound: mapie(P[testing], Y_test[testing], P[new], level, bound) for bound in ("hoeffding", "bernstein")
            }
            cells = (
                f"{who} {chosen.sum(1).mean():.2f} (recall {recall(chosen, Y_test[new]):.3f})"
                for who, chosen in {"ours": ours, **theirs}.items()
            )
            print(f"{name:8}recall>={level}  " + "  ".join(cells))
