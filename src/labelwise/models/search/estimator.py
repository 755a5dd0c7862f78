"""The steps that `MultilabelClassifier` and `MultitargetRegressor` share: encode, hold rows out, search, train."""

from abc import ABC
from collections.abc import Sequence
from typing import Any

from labelwise.decisions.rules import Rule
from labelwise.errors import warn
from labelwise.features.categories import warn_of_distinct_categories
from labelwise.features.encoder import Encoder
from labelwise.features.leaks import warn_of_leaks
from labelwise.losses.base import Loss
from labelwise.models.estimator import TableEstimator
from labelwise.models.search.choosing import AnyAttempt, Judge, choose
from labelwise.models.search.described import why_only_shown, with_description_rows
from labelwise.models.search.folds import in_folds
from labelwise.models.search.options import Effort, SearchOptions
from labelwise.models.search.roster import try_scorers
from labelwise.outputs.labels import Labels
from labelwise.outputs.misreadings import warn_of_constant_labels, warn_of_unmatched_descriptions
from labelwise.outputs.scores import Scores
from labelwise.outputs.targets import Targets
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.parts import Whole
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.scorers.base import Scorer
from labelwise.scorers.training import Training
from labelwise.scorers.users_estimator import check_estimators
from labelwise.tables.table import Table


class SearchingEstimator(TableEstimator, ABC):
    """An estimator whose `fit` searches for the scorer and the decision rule of least out-of-fold loss."""

    effort: str
    estimators: Sequence[Any] | None
    embed: str | None
    n_jobs: int | None
    random_state: RandomState

    encoder_: Encoder
    scorer_: Scorer
    rule_: Rule
    constant_: Array
    """The best answer that ignores the features."""

    def _search_options(self) -> SearchOptions:
        return SearchOptions(
            effort=Effort.named(self.effort),
            estimators=check_estimators(self.estimators),
            seed=as_seed(self.random_state),
            n_jobs=self.n_jobs,
        )

    def _encoded_in_folds(
        self,
        table: Table,
        outputs: Labels | Targets,
        loss: Loss,
        options: SearchOptions,
        *,
        groups: Any,
        sets: Matrix | None,
        weights: Array | None = None,
        floors: Array | None = None,
    ) -> Training:
        """Fit the encoder, and deal the encoded rows into folds. The keywords are as in `Training`."""
        progress.step("Encoding the columns")
        n_labels = outputs.n_labels if isinstance(outputs, Labels) else 0
        encoder = Encoder.fit(Whole(table), self.schema_, self.embed, for_targets=self._gives_values, n_labels=n_labels)
        self.encoder_ = encoder.for_descriptions(options.descriptions.values(), len(table))
        features = self.encoder_.transform(table)
        warn_of_leaks(self.encoder_, features, outputs)
        warn_of_distinct_categories(table, self.schema_)
        if isinstance(outputs, Labels):
            warn_of_constant_labels(outputs)
            warn_of_unmatched_descriptions(outputs, options.descriptions)
        return in_folds(features, outputs, loss, options, groups=groups, sets=sets, weights=weights, floors=floors)

    def _search(self, judge: Judge[AnyAttempt], options: SearchOptions) -> AnyAttempt:
        """Try the scorers and the rules, and keep the winning pair, with its scorer trained on all rows."""
        training = judge.training
        self.notes_ = []
        if options.descriptions:
            if note := why_only_shown(training, self.encoder_):
                warn(note)
                self.notes_.append(note)
            else:
                training = with_description_rows(training, self.encoder_, options.descriptions, self._ancestry)
        trials, notes = try_scorers(training, options.estimators)
        self.notes_ += notes
        winner, self.candidates_ = choose(judge, trials)
        progress.step(f"Training {winner.trial.title} on all rows")
        self.scorer_ = winner.trial.finish()
        self.rule_ = winner.rule
        return winner

    def _raw_scores(self, table: Table) -> Scores:
        """What the scorer says of new rows, before any calibration."""
        return self.scorer_.scores(self.encoder_.transform(table))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
