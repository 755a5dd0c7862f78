"""`MultilabelClassifier`: a model trained for the user's loss."""

from collections.abc import Sequence
from typing import Any, Self

from labelwise.decisions.constants import best_constant
from labelwise.decisions.label_sets import SeenSets
from labelwise.decisions.recipes import class_recipes, decides_jointly, recipes
from labelwise.errors import InputError
from labelwise.features.encoder import Encoder
from labelwise.features.leaks import warn_of_leaks
from labelwise.losses.base import Loss
from labelwise.losses.label_sets import ErrorRate, FBeta, Jaccard, Subset
from labelwise.losses.names import LossLike, as_label_loss
from labelwise.models.estimator import LabelEstimator
from labelwise.models.search.labels import choose
from labelwise.models.search.partitioned import NOTE, partitioned_trial
from labelwise.models.search.roster import Effort, prepare, try_scorers
from labelwise.outputs.labels import Labels
from labelwise.outputs.prediction import Prediction
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.cluster import shipment
from labelwise.runtime.parts import Whole
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.runtime.stored import stored
from labelwise.scorers.base import Training, Trial
from labelwise.scorers.wrapped import check_estimators
from labelwise.tables.inputs import as_table
from labelwise.tables.partitions import is_partitioned
from labelwise.tables.table import Table


@stored("model.classifier")
class MultilabelClassifier(LabelEstimator):
    """Blends scorers, tries decision rules, and keeps the pair of least out-of-fold `loss`.

    `loss` is a name, an object of `labelwise.losses`, or a function `loss(Y_true, Y_pred)` with one value in [0, 1]
    per row. `effort` is "fast" (linear only), "balanced" or "best". `estimators` adds scikit-learn estimators as
    scorers. `embed` names a sentence model for the text columns, on the Hugging Face hub or in a folder. After `fit`,
    `candidates_` lists what was tried, and `notes_` what was left out.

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
        estimators: Sequence[Any] | None = None,
        embed: str | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.loss = loss
        self.effort = effort
        self.estimators = estimators
        self.embed = embed
        self.n_jobs = n_jobs
        self.random_state = random_state

    @shipment()
    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """Rows with the same value in `groups` stay in one fold, so that the pick holds for new groups."""
        effort, estimators = Effort.named(self.effort), check_estimators(self.estimators)
        loss, seed = as_label_loss(self.loss), as_seed(self.random_state)
        if is_partitioned(X):
            training, trials = self._try_parts(X, y, groups, effort, seed)
        else:
            training, trials = self._try_table(X, y, groups, loss, effort, estimators, seed)
        labels = training.outputs
        assert isinstance(labels, Labels)
        if labels.classes is not None and isinstance(loss, FBeta | Jaccard | Subset):
            loss = ErrorRate()  # With one class per row they are all the same.
        seen, _ = SeenSets.of(labels) or (None, None)
        self.loss_, self.constant_ = loss, best_constant(loss, labels, seen)
        rules = recipes(loss, labels.n_labels, seen) if labels.classes is None else class_recipes(loss, labels.n_labels)
        choice = choose(training, loss, trials, rules)
        progress.step(f"Training {choice.trial.name} on all rows")
        self.scorer_, self.calibration_, self.rule_ = choice.trial.finish(), choice.calibration, choice.rule
        self.candidates_, self.out_of_fold_ = choice.candidates, choice.out_of_fold
        return self

    def _try_table(
        self, X: Any, y: Any, groups: Any, loss: Loss, effort: Effort, estimators: list[Any], seed: int
    ) -> tuple[Training, list[Trial]]:
        table, labels = self._training_data(X, y)
        progress.step("Encoding the columns")
        self.encoder_ = Encoder.fit(Whole(table), self.schema_, self.embed)
        _, sets = (labels.classes is None and decides_jointly(loss) and SeenSets.of(labels)) or (None, None)
        warn_of_leaks(self.encoder_, features := self.encoder_.transform(table), labels)
        training = prepare(features, labels, loss, sets, groups, effort, seed, self.n_jobs)
        self._remember_groups(groups)
        trials, self.notes_ = try_scorers(training, estimators)
        return training, trials

    def _try_parts(self, X: Any, y: Any, groups: Any, effort: Effort, seed: int) -> tuple[Training, list[Trial]]:
        if self.estimators or self.embed:
            raise InputError("Partitioned data takes neither estimators nor embed. Wrap this model in a MajorityVote.")
        parts, schema = self._training_parts(X, y, groups), self.schema_
        progress.step("Encoding the columns")
        tables = parts.map(lambda part: (schema.matched(as_table(part[0])), part[1]))
        self.encoder_ = encoder = Encoder.fit(tables.map(lambda part: part[0]), schema)
        self.notes_ = [NOTE] * bool(effort.work)
        encoded = tables.map(lambda part: (encoder.transform(part[0]), part[1]))
        training, trial = partitioned_trial(encoded, len(self.label_names_), effort.judged_rows, seed)
        return training, [trial]

    def _belief(self, table: Table) -> Scores:
        scores = self.scorer_.scores(self.encoder_.transform(table))
        return Scores(self.calibration_(scores.values), scores.weights)

    def _predict(self, table: Table) -> Prediction:
        belief = self._belief(table)
        return self._from_probabilities(lambda: belief.values, lambda: self.rule_.decide(belief))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
