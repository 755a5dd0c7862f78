"""What every model of ours can do, whether it is plain, voted, guaranteed or online.

The members with a leading underscore are for the rest of this package, and are no part of the public interface.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from sklearn.base import BaseEstimator

from labelwise.features.schema import Schema
from labelwise.losses.base import Loss
from labelwise.models.certificate import Certificate
from labelwise.models.conventions import ScoredByLoss
from labelwise.models.promise import Promise
from labelwise.models.search.pick import Candidate
from labelwise.outputs.ancestry import Ancestry, as_closed_truth
from labelwise.outputs.labels import Labels, as_labels
from labelwise.outputs.matrices import in_form_of, without
from labelwise.outputs.prediction import Prediction
from labelwise.runtime.arrays import Array, Matrix, one_below_another
from labelwise.tables.inputs import check_lengths, checked_weights, warn_of_other_index
from labelwise.tables.layout import Layout


class Predictor(Protocol):
    """A fitted model of any library."""

    def predict(self, X: Any, /) -> Any: ...


class StoredModel(BaseEstimator, ABC):  # type: ignore[misc]
    """What a model file holds: a `Model`, or a bandit, which answers only round by round."""

    label_names_: list[str]
    """The names of its labels, classes or targets, in the order of its answers' columns."""
    loss_: Loss
    """The loss that it was trained for, which `score` and `certify` measure by default."""
    schema_: Schema | None = None
    """The kinds of its feature columns, if it knows them."""
    layout_: Layout | None = None
    """How its training file was read, if it was trained from one."""

    def _remember_layout(self, layout: Layout | None) -> None:
        self.layout_ = layout

    @abstractmethod
    def _check_parts(self) -> None:
        """Raise an error unless the parts that were read from a file fit together."""


class Model(StoredModel, ScoredByLoss):
    """A model has one way to answer, `_predictions`. Its public methods, and every command, are views of that."""

    single_classes_: Array | None = None
    """The classes as the user spelt them, if each row has exactly one."""
    certificate_: Certificate | None = None
    """The certificate that `labelwise.fit` gave this very model, if any."""
    largest_weight_: float | None = None
    """The largest weight of a training row, if it was given weights. A certificate cuts later weights off there."""
    promises_: tuple[Promise, ...] = ()
    """What `guarantee` has promised of it."""
    candidates_: Sequence[Candidate] = ()
    """What its search tried, if it had one."""
    notes_: Sequence[str] = ()
    """What its search left out, and why."""

    @abstractmethod
    def _predictions(self, X: Any) -> Iterator[Prediction]:
        """A prediction for each chunk of the rows, in order. The scorers run at most once on each."""

    @abstractmethod
    def predict(self, X: Any) -> Array: ...

    @property
    def _gives_values(self) -> bool:
        """Whether its outputs are real targets, and not labels."""
        return False

    @property
    def _shortlists(self) -> bool:
        """Whether it scores only a shortlist of labels for each row. Its predictions' matrices are then CSR."""
        return False

    @property
    def _descriptions(self) -> Mapping[str, str]:
        """By a label's name, the text that the user gave for it, to be shown beside it."""
        return {}

    @property
    def _ancestry(self) -> Ancestry | None:
        """The hierarchy of its labels, if it has one."""
        return None

    @property
    def _adds_ancestors(self) -> bool:
        """Whether its answers have their labels' ancestors, so that the truth must be given them too."""
        return False

    def _truth(self, y: Any) -> Labels:
        """The labels that its answers are judged by, for those that the user gave."""
        given = as_labels(y)
        if self._ancestry is None or not self._adds_ancestors or given.classes is not None:
            return given
        return as_closed_truth(given, self._ancestry.hierarchy, self.label_names_)

    def _decisions(self, X: Any) -> Matrix:
        return one_below_another([prediction.decision for prediction in self._predictions(X)])

    def _scores(self, X: Any) -> Matrix:
        return one_below_another([prediction.scores for prediction in self._predictions(X)])

    def _score_labels(self, X: Any, y: Any, sample_weight: Any) -> float:
        """Minus the model's loss, with unknown labels left out; or accuracy, where each row has one class."""
        warn_of_other_index(X, y)
        reads_ranking = self.loss_.traits.ranks and self.single_classes_ is None
        answer = self._scores(X) if reads_ranking else self._decisions(X)
        given = self._truth(y)
        check_lengths(answer.shape[0], len(given))
        labels, outside = given.aligned(self.label_names_)
        truth = in_form_of(answer, labels.positive)
        weights = checked_weights(sample_weight, len(given))
        if self.single_classes_ is not None:
            return float(np.average((answer * truth).sum(1) > 0, weights=weights))
        self._warn_if_scales_differ()
        unknown = in_form_of(answer, labels.unknown)
        return -self.loss_.weighted_risk(truth, without(answer, unknown), outside, weights)

    def _remember_certificate(self, certificate: Certificate | None) -> None:
        self.certificate_ = certificate
