"""The steps that `MultilabelClassifier` and `MultitargetRegressor` share: encode, hold rows out, search, train."""

from abc import ABC
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from labelwise.errors import warn
from labelwise.features.categories import warn_of_distinct_categories
from labelwise.features.encoder import Encoder
from labelwise.features.leaks import warn_of_leaks
from labelwise.features.reference import Reference
from labelwise.losses.base import Loss
from labelwise.models.estimator import TableEstimator
from labelwise.models.search.choosing import AnyAttempt, Judge, choose
from labelwise.models.search.described import why_only_shown, with_description_rows
from labelwise.models.search.folds import in_folds
from labelwise.models.search.options import Effort, SearchOptions
from labelwise.models.search.roster import try_scorers
from labelwise.models.search.sizing import KEPT_FREE, best_within, checked_bytes, note_of_cost, too_small
from labelwise.models.trained import SearchedModel
from labelwise.outputs.labels import Labels
from labelwise.outputs.misreadings import warn_of_constant_labels, warn_of_unmatched_descriptions
from labelwise.outputs.targets import Targets
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.packing import stored_bytes
from labelwise.runtime.parts import Whole
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.runtime.stored import is_state
from labelwise.scorers.base import Trial
from labelwise.scorers.training import Training
from labelwise.scorers.users_estimator import check_estimators
from labelwise.tables.table import Table

_SLACK = 1.02
_PRUNINGS = 3
"""A pruned model's other parts are made anew, and may come out larger. It is then cut again, so often at most."""


class SearchingEstimator(SearchedModel, TableEstimator, ABC):
    """An estimator whose `fit` searches for the scorer and the decision rule of least out-of-fold loss."""

    effort: str
    estimators: Sequence[Any] | None
    embed: str | None
    max_size: float | None = None
    """A default here lets a pickle from before this argument be cloned."""
    n_jobs: int | None
    random_state: RandomState

    constant_: Array
    """The best answer that ignores the features."""

    def _search_options(self) -> SearchOptions:
        return SearchOptions(
            effort=Effort.named(self.effort),
            estimators=check_estimators(self.estimators),
            max_bytes=checked_bytes(self.max_size, has_estimators=bool(self.estimators)),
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
        self.reference_ = Reference.of(table, self.schema_, groups)
        warn_of_leaks(self.encoder_, features, outputs)
        warn_of_distinct_categories(table, self.schema_)
        if isinstance(outputs, Labels):
            warn_of_constant_labels(outputs)
            warn_of_unmatched_descriptions(outputs, options.descriptions)
        return in_folds(features, outputs, loss, options, groups=groups, sets=sets, weights=weights, floors=floors)

    def _search(self, judge: Judge[AnyAttempt], options: SearchOptions) -> None:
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
        self._adopt(judge, winner)
        if options.max_bytes is not None:
            self._prune(judge, winner, trials[0], options.max_bytes)

    def _adopt(self, judge: Judge[Any], attempt: Any) -> None:
        """Keep the attempt's scorer and rule. A subclass keeps what else it needs of its own kind of attempt."""
        self.scorer_ = attempt.trial.finish()
        self.rule_ = attempt.rule

    def _prune(self, judge: Judge[AnyAttempt], winner: AnyAttempt, baseline: Trial, max_bytes: float) -> None:
        """If the model is too large, adopt the winner cut to fit, or else the baseline if that then does better."""
        whole_bytes = self._file_bytes()
        if whole_bytes <= max_bytes:
            return
        progress.step("Pruning the model")
        trials = [winner.trial] if winner.trial is baseline else [winner.trial, baseline]
        other_bytes = whole_bytes - stored_bytes(self.scorer_)
        room = max_bytes - _SLACK * other_bytes
        for _ in range(_PRUNINGS):
            attempt = best_within(judge, trials, room)
            if attempt is None:
                break
            self._adopt(judge, attempt)
            excess = self._file_bytes() - max_bytes
            if excess <= 0:
                note = note_of_cost(judge, winner, attempt, whole_bytes=whole_bytes, max_bytes=max_bytes)
                self.notes_ = [*self.notes_, note]
                unchosen = (replace(candidate, chosen=False) for candidate in self.candidates_)
                self.candidates_ = [*unchosen, attempt.as_candidate(judge.loss, chosen=True)]
                return
            room -= 2 * excess
        raise too_small(max_bytes, other_bytes)

    def _file_bytes(self) -> float:
        """About how large this model's file is."""
        parts = {name: part for name, part in vars(self).items() if is_state(name)}
        return KEPT_FREE + stored_bytes(parts | self.get_params(deep=False) | {"loss": None})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
