"""A model with another decision rule, and the promises that come with it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.guarantees.wrapper import GuaranteeWrapper
from labelwise.decisions.candidates import candidate_labels, review_candidates
from labelwise.decisions.doubt import doubt
from labelwise.errors import require
from labelwise.losses.base import Loss
from labelwise.models.contract import Model, Predictor
from labelwise.models.estimator import LabelEstimator
from labelwise.models.foreign import Foreign, label_predictions, unwrapped
from labelwise.models.promise import Promise
from labelwise.outputs.ancestry import Ancestry
from labelwise.outputs.labels import as_labels, class_name
from labelwise.outputs.matrices import (
    row_counts,
    scored_where,
    top_entries,
    with_columns,
    with_rows,
)
from labelwise.outputs.prediction import Once, Prediction, Review
from labelwise.runtime.arrays import Array, Matrix, dense
from labelwise.runtime.stored import stored


@stored("rule.cut")
@dataclass(frozen=True)
class Cut:
    """Changes to a model's own answers."""

    level: float | None = None
    """A threshold in place of its rule."""
    most: int | None = None
    """At most this many labels a row pass that threshold. It bounds how wrong one row can be."""
    named: tuple[tuple[int, float], ...] = ()
    """The positions of labels that have thresholds of their own, with those thresholds."""
    most_doubt: float | None = None
    """A row with more goes to review."""
    least_candidate: float | None = None
    """The least probability of a label that a reviewer is offered. With None, the few likeliest are."""

    def decide(self, prediction: Prediction) -> Matrix:
        """Rows x labels: the labels to choose in place of those of `prediction`."""
        chosen = prediction.decision if self.level is None else self._likely_labels(prediction.scores, self.level)
        if not self.named:
            return chosen
        columns, levels = map(np.array, zip(*self.named, strict=True))
        scores = prediction.scores[:, columns]
        is_scored = dense(_above(scores, -1))
        return with_columns(chosen, columns, is_scored & (dense(scores) > levels))

    def _likely_labels(self, P: Matrix, level: float) -> Matrix:
        chosen = _above(P, level)
        if self.most is None:
            return chosen
        crowded = np.flatnonzero(row_counts(chosen) > self.most)
        return with_rows(chosen, crowded, top_entries(P[crowded], self.most).indices) if len(crowded) else chosen


EVERY_SCORED_LABEL = Cut(level=-1)
"""The boldest rule there is. On a shortlist it still misses the true labels beyond it."""


def _above(P: Matrix, level: float) -> Matrix:
    """However low the level is, no label beyond the shortlist is above it."""
    return scored_where(P, lambda probabilities: probabilities > level)


@stored("model.guaranteed")
class GuaranteedModel(GuaranteeWrapper, LabelEstimator):
    """What `guarantee` returns: the scores of another model, under a decision rule that was tested.

    Attributes
    ----------
    estimator : fitted model
        The model that gives the scores.
    promises_ : tuple of Promise
        What it meets. Print one to read it as a sentence.
    """

    cut_: Cut

    @property
    def reviews(self) -> bool:
        """Whether it marks rows for review. Its last promise is then on the others."""
        return self.cut_.most_doubt is not None

    @property
    def _changes_labels(self) -> bool:
        return True

    @property
    def _marks_for_review(self) -> bool:
        return self.reviews

    @property
    def _shortlists(self) -> bool:
        inner, _ = unwrapped(self.estimator, None)
        return isinstance(inner, Model) and inner._shortlists

    @property
    def _descriptions(self) -> Mapping[str, str]:
        return self.estimator._descriptions if isinstance(self.estimator, Model) else {}

    @property
    def _ancestry(self) -> Ancestry | None:
        return self.estimator._ancestry if isinstance(self.estimator, Model) else None

    @property
    def _adds_ancestors(self) -> bool:
        return isinstance(self.estimator, Model) and self.estimator._adds_ancestors

    def needs_review(self, X: Any) -> Array:
        """Whether a person should look at each row. All are False unless the guarantee had a `max_loss`."""
        marks = [
            np.zeros(prediction.scores.shape[0], bool) if prediction.needs_review is None else prediction.needs_review
            for prediction in self._predictions(X)
        ]
        return np.concatenate(marks)

    def confidence(self, X: Any) -> Array:
        """Per row, about 1 minus the loss to expect of its answer. It orders rows for review, and is no promise."""
        return np.concatenate([_confidence(self._doubts(prediction)) for prediction in self._predictions(X)])

    def predict_candidates(self, X: Any) -> list[list[str]]:
        """Per row, the labels that a reviewer should consider, the likeliest first."""
        return [
            candidates
            for prediction in self._predictions(X)
            for candidates in review_candidates(prediction, self.label_names_)
        ]

    def _predictions(self, X: Any) -> Iterator[Prediction]:
        for rows in self._inner_chunks(X):
            yield from map(self._predict, label_predictions(self.estimator, rows, self.label_names_))

    def _predict(self, inner: Prediction) -> Prediction:
        """The prediction that takes the place of the inner model's."""
        decision = Once(lambda: self.cut_.decide(inner))
        answers = Prediction(scores=lambda: inner.scores, decision=decision)
        most_doubt = self.cut_.most_doubt
        if most_doubt is None:
            return answers
        doubts = Once(lambda: self._doubts(answers))
        review = Review(
            needed=lambda: doubts() > most_doubt,
            confidence=lambda: _confidence(doubts()),
            candidates=lambda: candidate_labels(inner.scores, decision(), self.cut_.least_candidate),
        )
        return Prediction(scores=lambda: inner.scores, decision=decision, review=review)

    def _doubts(self, prediction: Prediction) -> Array:
        return doubt(self.loss_, prediction.scores, prediction.decision)

    def _remember_rule(self, cut: Cut, loss: Loss, promises: Sequence[Promise]) -> None:
        """Take on the rule that passed its test. The promises of a guarantee inside still hold."""
        self.cut_ = cut
        self.loss_ = loss
        earlier = self.estimator.promises_ if isinstance(self.estimator, GuaranteedModel) else ()
        self.promises_ = (*earlier, *promises)

    def _remember_test(self, tested: Predictor, X: Any, Y: Any, answers: LabelAnswers, groups: Any) -> None:
        """Remember the rows that chose the rule, and the form that `tested` gives its labels."""
        self._remember_rows(tested, X, Y, len(answers), groups)
        self.label_names_ = list(answers.names)
        if isinstance(tested, LabelEstimator):
            self.single_classes_ = tested.single_classes_
            self.from_sets_ = tested.from_sets_
        else:
            self.single_classes_ = _classes_as_given(Foreign(tested), Y, answers.names)

    def _check_parts(self) -> None:
        require(isinstance(self.cut_, Cut), "a decision rule")
        require(all(0 <= label < len(self.label_names_) for label, _ in self.cut_.named), "thresholds for its labels")
        super()._check_parts()


def without_guarantees(model: Predictor) -> Predictor:
    """The model that gives the scores, inside any number of guarantees."""
    while isinstance(model, GuaranteeWrapper):
        model = model.estimator
    return model


def _confidence(doubts: Array) -> Array:
    return np.asarray(np.clip(1 - doubts, 0, 1))


def _classes_as_given(model: Foreign, Y: Any, names: Sequence[str]) -> Array | None:
    """The classes behind `names`, in the type that the model or `Y` has them; None if rows have sets of labels."""
    given = as_labels(Y).classes
    if given is None:
        return None
    known = () if model.classes is None else model.classes
    by_name = {class_name(each): each for each in (*known, *given)}
    return np.array([by_name.get(name, name) for name in names])
