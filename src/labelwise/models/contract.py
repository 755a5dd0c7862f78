"""What every model of ours can do, whether it is plain, voted, guaranteed or online.

The members with a leading underscore are for the rest of this package, and are no part of the public interface.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from labelwise.features.encoder import Source
from labelwise.features.plain_rows import PlainRows
from labelwise.features.schema import Schema
from labelwise.losses.base import Loss
from labelwise.models.certificate import Certificate
from labelwise.models.promise import Promise
from labelwise.models.search.pick import Candidate
from labelwise.outputs.ancestry import Ancestry, as_closed_truth
from labelwise.outputs.labels import Labels, as_labels
from labelwise.outputs.prediction import Once, Prediction, as_shares, likeliest
from labelwise.runtime.arrays import Array, Matrix, one_below_another
from labelwise.runtime.stored import is_state
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table


class Predictor(Protocol):
    """A fitted model of any library."""

    def predict(self, X: Any, /) -> Any: ...


class LinearForm(NamedTuple):
    """A model whose scores rise with a sum: a constant, and each feature times a weight."""

    features: Callable[[Table], Matrix]
    sources: Sequence[Source]
    weights: Array
    """Features x outputs."""
    units: str
    """Of the sum, such as "in log odds"."""
    floors: Array | None = None
    """A score at its floor is not the sum."""

    def gives(self, scores: Array) -> bool:
        """Whether the sums are what gave a row these scores."""
        return self.floors is None or bool((scores > self.floors).all())


class StoredModel(ABC):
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

    def _is_fitted(self) -> bool:
        return any(map(is_state, vars(self)))

    @abstractmethod
    def _check_parts(self) -> None:
        """Raise an error unless the parts that were read from a file fit together."""


class Model(StoredModel):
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

    def _plain_rows(self, X: Any) -> PlainRows | None:
        """The rows in a form that `_predictions` answers with no table, if they are few and plain and it has one."""
        return None

    @property
    def _scoring_model(self) -> "Model":
        """The model of ours whose scores it gives unchanged: itself, or the one inside a guarantee."""
        return self

    @property
    def _linear_form(self) -> LinearForm | None:
        """If its scores come from a plain sum, that sum."""
        return None

    @property
    def _takes_gaps(self) -> bool:
        """Whether a number may be missing."""
        return True

    @property
    def _changes_labels(self) -> bool:
        """Whether a guarantee chooses its labels, so that any others would void its promises."""
        return False

    @property
    def _marks_for_review(self) -> bool:
        return False

    @property
    def _interval_notes(self) -> Sequence[str]:
        """If it gives intervals: what is promised of them, or why nothing is."""
        return ()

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

    def _as_labels(self, y: Any) -> Labels:
        """A user's labels, as this model reads them."""
        return as_labels(y)

    def _truth(self, y: Any) -> Labels:
        """The labels that its answers are judged by, for those that the user gave."""
        given = self._as_labels(y)
        if self._ancestry is None or not self._adds_ancestors or given.classes is not None:
            return given
        return as_closed_truth(given, self._ancestry.hierarchy, self.label_names_)

    def _from_probabilities(
        self, probabilities: Callable[[], Matrix], decision: Callable[[], Matrix] | None = None
    ) -> Prediction:
        """With no `decision`, it chooses the labels that are likelier than not, or the likeliest class."""
        found = Once(probabilities)
        if self.single_classes_ is None:
            return Prediction(
                scores=lambda: found().astype(float, copy=False), decision=decision or (lambda: found() > 0.5)
            )
        return Prediction(scores=lambda: as_shares(found()), decision=decision or (lambda: likeliest(found())))

    def _decisions(self, X: Any) -> Matrix:
        return one_below_another([prediction.decision for prediction in self._predictions(X)])

    def _scores(self, X: Any) -> Matrix:
        return one_below_another([prediction.scores for prediction in self._predictions(X)])

    def _remember_certificate(self, certificate: Certificate | None) -> None:
        self.certificate_ = certificate
