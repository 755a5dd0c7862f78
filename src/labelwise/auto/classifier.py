"""`MultilabelClassifier`: a model trained for the user's loss."""

from typing import Any, Self

from labelwise.arrays import Array
from labelwise.auto.label_search import choose
from labelwise.decisions.label_sets import SeenSets
from labelwise.decisions.recipes import Recipe, best_constant, recipes
from labelwise.decisions.rules import Belief, TopK
from labelwise.errors import check_choice
from labelwise.estimator import LabelEstimator
from labelwise.losses.label_sets import ErrorRate, FBeta, Jaccard, Subset
from labelwise.losses.names import LossLike, as_loss
from labelwise.runtime import progress
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.scorers.base import Training
from labelwise.scorers.linear import logistic_path
from labelwise.selection.folds import group_codes, judged_rows, label_strata, make_folds
from labelwise.tables.encoding.encoder import Encoder
from labelwise.tables.table import Table

_JUDGED_ROWS = {"fast": 2500, "balanced": 20_000, "best": 100_000}


class MultilabelClassifier(LabelEstimator):
    """Tries scorers and decision rules, keeps the pair of least out-of-fold `loss`, and refits it on all rows.

    `loss` is a name, an object of `labelwise.losses`, or a function `loss(Y_true, Y_pred)` with one value in [0, 1]
    per row. `effort` is "fast", "balanced" or "best". After `fit`, `candidates_` lists what was tried.

    >>> texts = ["refund my card", "card was declined", "cannot log in", "log in, then refund"]
    >>> tags = [{"billing", "refund"}, {"billing"}, {"login"}, {"login", "refund"}]
    >>> MultilabelClassifier(loss="f1").fit(texts, tags).predict_labels(["cannot log in today"])
    [['login']]
    """

    def __init__(
        self,
        loss: LossLike = "f1",
        *,
        effort: str = "balanced",
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.loss = loss
        self.effort = effort
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """Rows with the same value in `groups` stay in one fold, so that the pick holds for new groups."""
        check_choice("effort", self.effort, list(_JUDGED_ROWS))
        loss, seed = as_loss(self.loss), as_seed(self.random_state)
        table, labels = self._training_data(X, y)
        if labels.classes is not None and isinstance(loss, FBeta | Jaccard | Subset):
            loss = ErrorRate()  # With one class per row they are all the same.
        seen, _ = SeenSets.of(labels) or (None, None)
        self.loss_, self.constant_ = loss, best_constant(loss, labels, seen)

        progress.step("Encoding the columns")
        self.encoder_ = Encoder.fit(table, self.schema_)
        folds = make_folds(label_strata(labels), None if groups is None else group_codes(groups, len(labels)), seed)
        judged = judged_rows(folds, _JUDGED_ROWS[self.effort])
        training = Training(self.encoder_.transform(table), labels, folds, judged, seed, self.n_jobs)

        rules = recipes(loss, labels.n_labels, seen) if labels.classes is None else [Recipe.fixed(TopK(1))]
        choice = choose(training, loss, logistic_path(training), rules)
        progress.step(f"Training {choice.trial.name} on all rows")
        self.scorer_, self.calibration_, self.rule_ = choice.trial.finish(), choice.calibration, choice.rule
        self.candidates_ = choice.candidates
        return self

    def _probabilities(self, table: Table) -> Array:
        return self.calibration_(self.scorer_.scores(self.encoder_.transform(table)))

    def _decide(self, table: Table) -> Array:
        return self.rule_.decide(Belief(self._probabilities(table)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
