"""A model with another decision rule, and the promises that come with it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from labelwise.assess.beliefs import chosen_by, doubt, probabilities_of
from labelwise.decisions.rules import ranked
from labelwise.errors import InputError, require
from labelwise.models.estimator import LabelEstimator
from labelwise.models.promise import Promise
from labelwise.models.wrapping import Wrapper
from labelwise.outputs.prediction import Prediction
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored

_CANDIDATES, _WORTH_A_LOOK = 5, 0.05


@stored("rule.cut")
@dataclass(frozen=True)
class Cut:
    """Changes to a model's own answers."""

    level: float | None = None
    """A threshold in place of its rule."""
    most: int | None = None
    """At most this many labels a row pass that threshold. It bounds how wrong one row can be."""
    named: tuple[tuple[int, float], ...] = ()
    """Labels with their own thresholds."""
    most_doubt: float | None = None
    """A row with more goes to review."""

    def decide(self, P: Array, own: Array) -> Array:
        chosen = own.copy() if self.level is None else self.level < P
        if self.level is not None and self.most is not None and (full := chosen.sum(1) > self.most).any():
            chosen[full] = False
            chosen[np.flatnonzero(full)[:, None], ranked(P[full], self.most)] = True
        for label, level in self.named:
            chosen[:, label] = P[:, label] > level
        return chosen


@stored("model.guaranteed")
class GuaranteedModel(Wrapper, LabelEstimator):
    """What `guarantee` returns. It keeps the scores of `estimator`, and `promises_` says what it meets."""

    cut_: Cut
    promises_: tuple[Promise, ...]

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> None:
        raise InputError("Training again would void the guarantee. Fit the model inside, then call guarantee anew.")

    @property
    def reviews(self) -> bool:
        """Whether it marks rows for review. Its last promise is then on the others."""
        return self.cut_.most_doubt is not None

    def needs_review(self, X: Any) -> Array:
        """Per row. All are False unless the guarantee had a `max_loss`."""
        most = np.inf if self.cut_.most_doubt is None else self.cut_.most_doubt
        doubts = [doubt(self.loss_, self._probabilities(rows), self._chosen_in(rows)) for rows in self._chunks(X)]
        return np.asarray(np.concatenate(doubts) > most)

    def predict_candidates(self, X: Any) -> list[list[str]]:
        """Per row, the labels that a reviewer should consider, the likeliest first."""
        P = self.predict_proba(X)
        wanted = self._decisions(X) | (
            np.maximum(np.sort(P)[:, -min(_CANDIDATES, P.shape[1])], _WORTH_A_LOOK)[:, None] <= P
        )
        wanted[np.arange(len(P)), P.argmax(1)] = True
        orders = (np.flatnonzero(own)[np.argsort(-p[own], kind="stable")] for own, p in zip(wanted, P, strict=True))
        return [[self.label_names_[label] for label in order.tolist()] for order in orders]

    def _predict(self, X: Any) -> Prediction:
        return self._from_probabilities(lambda: self._probabilities(X), lambda: self._chosen_in(X))

    def _probabilities(self, X: Any) -> Array:
        return probabilities_of(self.estimator, X, self.label_names_)

    def _chosen_in(self, X: Any) -> Array:
        P = self._probabilities(X)
        return self.cut_.decide(
            P, P > 1 if self.cut_.level is not None else chosen_by(self.estimator, X, self.label_names_)
        )

    def _check_parts(self) -> None:
        require(isinstance(self.cut_, Cut), "a decision rule")
        require(all(0 <= label < len(self.label_names_) for label, _ in self.cut_.named), "thresholds for its labels")
        super()._check_parts()
