"""One small model of every kind. They are built through the public interface, so that any release can build them."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC

import labelwise as lw

ROWS = Path(__file__).parent / "rows"
EMBEDDING = "Xenova/all-MiniLM-L6-v2"
FIRST_TICKETS = "".join((ROWS / "tickets.csv").read_text().splitlines(keepends=True)[:61])

COMMANDS = {
    "classifier": "fit --labels tags",
    "dense": "fit --labels tags --features amount,plan --loss costs:2,1",
    "regressor": "fit --targets amount --ignore message,tags --loss l1",
    "vote": "fit --classes plan --ignore tags --effort fast --vote three",
    "guaranteed": "fit --labels tags --effort fast --guarantee recall>=0.5 --loss micro_f1",
    "grouped": "fit --labels tags --effort fast --loss jaccard --group products --min-support 9",
    "refitted": "fit --labels tags --effort fast --loss macro_f1 --refit",
    "covered": "fit --targets amount --ignore message,tags --effort fast --guarantee coverage>=0.5",
    "stream": "stream --labels tags",
    "bandit": "stream --labels tags --feedback bandit --label-names billing,login,refund",
    "searching_bandit": "stream --labels tags --feedback bandit --label-names billing,login,refund --loss subset",
}
"""Each is run on `FIRST_TICKETS`."""

_NUMBERS = pl.read_csv(ROWS / "numbers.csv").to_numpy()
X, NEW_X = _NUMBERS[:80], _NUMBERS[-6:]
TEXTS = [f"{start} {thing}" for thing in ("bread", "soup", "rice", "golf", "judo", "rugby") for start in "abcdefg"]
NEW_TEXTS = ["a pizza", "b tennis"]
POINTS = np.arange(40)[:, None] % 3


def labels_of(rows):
    return np.column_stack([rows[:, 0] > 0, rows[:, 1] * rows[:, 2] > 0, np.abs(rows[:, 0]) > 1]).astype(int)


def classes_of(rows):
    return np.array(["low", "middle", "high"])[np.digitize(rows[:, 0], [-0.5, 0.5])]


def targets_of(rows):
    return np.column_stack([rows[:, 0] > 0, 5 * (rows[:, 1] > 0), rows[:, 2] > 0.5]).astype(float)


def any_missed(Y_true, Y_pred):
    return 0.7 * (Y_true > Y_pred).any(axis=1) + 0.3 * (Y_true < Y_pred).mean(axis=1)


def on_labels(model):
    return model.fit(X, labels_of(X))


def on_classes(model):
    return model.fit(X, classes_of(X))


def on_targets(model):
    return model.fit(X, targets_of(X))


def on_points(model, outputs):
    return model.fit(POINTS, np.asarray(outputs)[POINTS[:, 0]])


def fast(loss):
    return lw.MultilabelClassifier(loss, effort="fast")


def guaranteed(model):
    return lw.guarantee(model, _NUMBERS[80:200], labels_of(_NUMBERS[80:200]), "recall>=0.6")


def reviewing():
    model, rows = guaranteed(on_labels(fast("hamming"))), _NUMBERS[200:-6]
    return lw.guarantee(model, rows, labels_of(rows), max_loss=0.45)


def with_a_constant_label():
    return lw.PerLabel(LogisticRegression()).fit(X, labels_of(X) * [1, 1, 0])


def on_a_kernel():
    Y = labels_of(X).astype(float)
    Y[:5, 0] = np.nan
    return lw.PerLabel(SVC(kernel="precomputed")).fit(X @ X.T, Y)


def spread(rows):
    """Wide and sparse."""
    return sparse.csr_array(np.repeat(rows, 30, axis=1) > np.tile(np.linspace(0.8, 2, 30), 3), dtype=float)


def embedding():
    tags = [{"food"}] * 21 + [{"sport"}] * 21
    model = lw.MultilabelClassifier(effort="fast", embed=EMBEDDING)
    return model.fit(TEXTS, tags, groups=np.arange(len(TEXTS)) // 7)


def reranked():
    """Over a thousand labels, nearly all with only a description. Its `max_size` rules out a score for each."""
    things = ("bread", "soup", "rice", "golf", "judo", "rugby")
    descriptions = {f"L{k}": things[k] if k < len(things) else "other" for k in range(1001)}
    texts = [f"{text} {end}" for text in TEXTS for end in ("for you", "for me")]
    tags = [{f"L{row // 14}"} for row in range(len(texts))]
    return lw.MultilabelClassifier("precision@2", descriptions=descriptions, max_size=0.3).fit(texts, tags)


def boosted_quantile():
    """With rows enough for boosting, and for trees in the spread."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(600, X.shape[1]))
    amounts = np.exp(rows[:, 0] > 0.5) * (1 + 5 * (rows[:, 1] > 1)) * rng.gamma(20, size=len(rows))
    return lw.MultitargetRegressor("quantile:0.9", max_size=0.15).fit(rows, amounts)


def pairs():
    return lw.theory.FiniteClass([[[0, 0], [0, 1], [1, 1]], [[1, 0], [1, 1], [0, 0]], [[0, 0], [0, 0], [1, 1]]])


def steps():
    return lw.theory.FiniteClass([[0, 0, 0], [0, 0, 1], [0, 1, 1], [1, 1, 1]])


def regression_restriction():
    heights = lw.theory.FiniteClass([[[0.0, 1.0]] * 3, [[0.5, 0.25]] * 3])
    return on_points(lw.RegressionRestriction(lw.theory.ERM(heights, loss="l1"), heights, alpha=0.25), [0.5] * 3)


def improper_rule():
    hypotheses = lw.theory.HardClass(3)
    points, labels = hypotheses.hard_distribution(random_state=0).sample(10, random_state=0)
    return lw.theory.ImproperRule(hypotheses).fit(points, labels)


def after_one_round(learner, truth):
    learner.predict_one(2)
    learner.learn_one(2, truth)
    return learner


def bandit():
    model = lw.online.BanditClassifier(3, max_features=64)
    for row, truth in zip(X[:20], labels_of(X), strict=False):
        decision = model.choose(row)
        model.observe(decision, float(np.mean(decision.labels != truth)))
    return model


_MODELS = {
    "own_loss": lambda: on_labels(fast(any_missed)),
    "own_estimator": lambda: on_labels(lw.MultilabelClassifier("hamming", effort="fast", estimators=[SVC()])),
    "sparse": lambda: fast("subset").fit(spread(X), labels_of(X)),
    "embedding": embedding,
    "reviewing": reviewing,
    "priced_classes": lambda: on_classes(fast("costs:3,1")),
    "own_class_loss": lambda: on_classes(fast(any_missed)),
    "targets": lambda: on_targets(lw.MultitargetRegressor("linf")),
    "logistic": lambda: on_labels(lw.MultilabelLogistic()),
    "per_label": with_a_constant_label,
    "per_target": lambda: on_targets(lw.PerLabel(Ridge())),
    "half_vote": lambda: on_classes(lw.MajorityVote(LogisticRegression(), vote="half", max_voters=3)),
    "online": lambda: on_labels(lw.online.OnlineClassifier(max_features=64, start=on_labels(fast("f1")))),
    "restriction": lambda: lw.Restriction(lw.MultilabelLogistic(), n_labels=2).fit(X, labels_of(X)[:, 0]),
    "regression_restriction": regression_restriction,
    "cover": lambda: on_points(lw.CoverAndSelect(lw.theory.ERM(steps()), steps()), [0, 1, 1]),
}
"""Each is saved and pickled."""

_ADDED_IN = {
    2: {
        "kernel": on_a_kernel,
        "boosted_quantile": boosted_quantile,
        "mae": lambda: on_targets(lw.MultitargetRegressor("mae", effort="fast")),
        "rmse": lambda: on_targets(lw.MultitargetRegressor("rmse", effort="fast")),
        "weighted_vote": lambda: lw.MajorityVote(fast("f1"), max_voters=3).fit(X, labels_of(X), np.arange(len(X)) % 3),
        "label_tree": lambda: on_labels(lw.LabelTree(n_trees=2)),
        "reranked": reranked,
        "recall_at": lambda: on_labels(fast("recall@2")),
        "ndcg_at": lambda: on_labels(fast("ndcg@2")),
        "hierarchy": lambda: on_labels(fast("hierarchical_f1").set_params(hierarchy=[("top", 0), (0, 1), ("top", 2)])),
    }
}

PICKLED_ONLY = {
    "chooser": bandit,
    "erm": lambda: on_points(lw.theory.ERM(lw.theory.Thresholds()), [0, 1, 1]),
    "one_inclusion": lambda: lw.theory.OneInclusion(steps()).fit([[0], [1]], [0, 1]),
    "improper_rule": improper_rule,
    "standard_optimal": lambda: after_one_round(lw.online.StandardOptimal(steps()), 0),
    "agnostic": lambda: after_one_round(lw.online.AgnosticOnline(lw.online.StandardOptimal(steps()), 10), 1),
    "per_label_online": lambda: after_one_round(
        lw.online.PerLabelOnline([lw.online.StandardOptimal(steps()) for _ in range(2)]), [0, 1]
    ),
    "online_restriction": lambda: after_one_round(
        lw.online.OnlineRestriction(lw.online.AgnosticOnline(lw.online.StandardOptimal(pairs()), 10), n_labels=2), 1
    ),
}

_TRUSTED = [
    "labelwise.theory.classes.finite.FiniteClass",
    "labelwise.theory.classes.finite.Row",
    "labelwise.theory.learners.ERM",
]
"""A file names these types by their modules, as a pickle does."""


def results():
    """What the public functions return, other than models. A user may have pickled any of them."""
    labelled = NEW_X, labels_of(NEW_X)
    classifier = on_labels(lw.MultilabelLogistic())
    regressor = on_targets(lw.MultitargetRegressor(effort="fast"))
    return {
        "certificate": lw.certify(classifier, *labelled),
        "diagnosis": lw.diagnose(classifier, *labelled),
        "diagnosis of targets": lw.diagnose(regressor, NEW_X, targets_of(NEW_X)),
        "data set": lw.read(ROWS / "numbers.csv"),
        "decision": bandit().choose(NEW_X[0]),
        "shattered": lw.theory.vc_dimension(steps()),
        "tree": lw.theory.littlestone_dimension(steps()),
        "loss constants": lw.theory.loss_constants("f1", 2),
    }


def models(version):
    added = (samples for first, samples in _ADDED_IN.items() if first <= version)
    return _MODELS | {name: build for samples in added for name, build in samples.items()}


def rows_for(name):
    """The rows that a sample is asked about."""
    if name in COMMANDS:
        return pl.read_csv(ROWS / "new_tickets.csv").drop("id")
    if name in ("regression_restriction", "cover", "erm", "one_inclusion", "improper_rule"):
        return POINTS[:3]
    if name in ("standard_optimal", "agnostic", "per_label_online", "online_restriction"):
        return [1]
    return {
        "sparse": spread(NEW_X),
        "embedding": NEW_TEXTS,
        "reranked": ["a soup", "judo for us"],
        "kernel": NEW_X @ X.T,
    }.get(name, NEW_X)


def load(path):
    """With what a file cannot hold: the function, the trust in its types, and the way to the embedding model."""
    return lw.load(path, loss=any_missed, trusted=_TRUSTED, embed=EMBEDDING)
