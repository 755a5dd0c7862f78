"""`OnlineClassifier`, and running it over a labelled stream."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import narwhals as nw
import numpy as np
import polars as pl
from scipy import sparse, special
from sklearn.utils.validation import check_is_fitted

from labelwise.errors import InputError, require
from labelwise.features.schema import Schema
from labelwise.losses.base import RowLoss
from labelwise.losses.names import LossLike, as_label_loss, row_loss
from labelwise.models.contract import Model
from labelwise.models.conventions import AnswersByName, BinaryClasses
from labelwise.models.estimator import LabelEstimator
from labelwise.online import fused, kinds
from labelwise.online.inputs import UNKNOWN, Row, Rows, as_row, as_rows, bucket_of, label_vector
from labelwise.online.linear import Linear, are_usable, refuse_values
from labelwise.online.odd_rows import warn_of_far_values, warn_of_gap_rows
from labelwise.outputs.labels import Labels, as_labels, from_sets, names_per_row, position_names
from labelwise.outputs.prediction import Prediction
from labelwise.runtime.arrays import Array, row_chunks
from labelwise.runtime.checks import check_count
from labelwise.runtime.stored import stored
from labelwise.tables.inputs import as_table, check_lengths, checked_weights, warn_of_other_index
from labelwise.tables.table import Table

_NO_OFFSETS = np.zeros(0, np.float32)
_FLAGS = frozenset({bool, int, float, np.bool_, np.int64, np.float64})
_MOST_LABELS = 20_000


@stored("model.online")
class OnlineClassifier(Model):
    """Logistic regression per label, learned row by row, with nothing to scale or tune.

    Exponential weights mix a slow and a fast learning rate, and follow the decision rule that has done best under
    `loss`. A row is an array, a sparse row, a text, or a dictionary. Its labels are 0/1 (NaN if not known), a set of
    names, or a dictionary (one that it lacks is not known). Answers are 0/1 in the order of `label_names_`, to which
    new labels are added as they come. Past `max_features`, new features share weights, so memory stays bounded.
    `start` is a fitted batch model whose scores are taken as given, and corrected.

    >>> model = OnlineClassifier()
    >>> for text, tags in 5 * [("card declined", {"billing"}), ("cannot log in", {"login"})]:
    ...     model.learn_one(text, tags)
    >>> model.label_names_, model.predict_one("my card")
    (['billing', 'login'], array([1, 0]))
    """

    loss_: RowLoss
    schema_: Schema | None = None
    """How the columns of its stream's file were read, if the command line made this model."""
    reads_by_type_ = False
    """Whether a frame's strings are words, as a dictionary's are. In format 1 their kind was guessed."""

    def __init__(self, loss: LossLike = "f1", *, max_features: int = 1 << 17, start: Any = None) -> None:
        self.loss = loss
        self.max_features = max_features
        self.start = start

    def predict_one(self, x: Any) -> Array:
        return self._answer(self._row(x), self._offsets_of(x))[0]

    def predict_proba_one(self, x: Any) -> Array:
        return self._answer(self._row(x), self._offsets_of(x))[1].astype(float)

    def learn_one(self, x: Any, y: Any) -> None:
        row = self._row(x)
        linear, mixture, kind, prices = self._state
        if type(y) is dict and list(map(str, y)) == self.label_names_ and _FLAGS.issuperset(map(type, y.values())):
            y = np.fromiter(y.values(), float, len(y))
        plain = type(y) is np.ndarray and y.shape == prices.shape[1:] and y.dtype.char in "ld?" and self.start is None
        plain = plain and kind != fused.BY_CALLER and len(y) > 0
        if plain and fused.learn_plain(linear, mixture, *row, y, kind, prices):
            return
        self._learn(Rows(np.array([0, len(row[0])]), *row), *self._named(y), self._offsets_of(x)[None], False)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """The same as `learn_one` on each row in turn. `classes` is there for scikit-learn, and not needed."""
        progressive(self, X, y)
        return self

    def fit(self, X: Any, y: Any) -> Self:
        """Forget everything, then learn the rows in order."""
        for name in [name for name in vars(self) if name.endswith("_") or name == "_state"]:
            delattr(self, name)
        return self.partial_fit(X, y)

    def predict(self, X: Any) -> Array:
        return self._by_name(self._decisions(X).astype(np.int64))

    def predict_proba(self, X: Any) -> Array:
        return self._by_name(self._scores(X))

    def predict_labels(self, X: Any) -> list[list[str]]:
        return names_per_row(self.predict(X), self.label_names_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the loss, with unknown labels left out."""
        warn_of_other_index(X, y)
        self._warn_if_scales_differ()
        chosen, (labels, outside) = self.predict(X) > 0, as_labels(y).aligned(self.label_names_)
        weights = checked_weights(sample_weight, len(labels))
        return -self.loss_.weighted_risk(
            labels.positive.toarray(), chosen & ~labels.unknown.toarray(), outside, weights
        )

    @property
    def classes_(self) -> list[Array]:
        return BinaryClasses.of(len(self.label_names_))

    def _by_name(self, answers: Array) -> Array:
        by_position = tuple(self.label_names_) == position_names(len(self.label_names_))
        return answers if by_position else AnswersByName.of(answers, self.label_names_)

    def _row(self, x: Any) -> Row:
        return as_row(kinds.as_known(x, self.schema_) if self.schema_ and isinstance(x, Mapping) else x)

    def _rows(self, X: Any) -> Rows:
        self._begin()
        if self.schema_ and isinstance(X, list | tuple) and len(X) and isinstance(X[0], Mapping):
            return Rows.of([self._row(x) for x in X])
        by_type = self.reads_by_type_ and not isinstance(X, Table)  # Every cell of a file is a string.

        def has_learned_number(name: str) -> bool:
            return bool(self.linear_.slot_of[bucket_of(name)])

        def schema_for(table: Table) -> Schema:
            return kinds.schema_for(kinds.typed(table) if by_type else table, self.schema_, has_learned_number)

        return as_rows(X, schema_for, numbered=by_type and self.schema_ is None)

    @cached_property
    def _state(self) -> tuple[Any, Any, int, Array]:
        """The kernels' arguments, gathered anew whenever an array has been replaced."""
        self._begin()
        return self.linear_.arrays, self.mixture_.arrays, *fused.loss_terms(self.loss_, len(self.label_names_))

    def _begin(self) -> None:
        if hasattr(self, "linear_"):
            return
        check_count("max_features", self.max_features)
        self.loss_ = row_loss(as_label_loss(self.loss))
        self.reads_by_type_ = True
        if self.start is not None and not (isinstance(self.start, LabelEstimator) and hasattr(self.start, "seen_")):
            raise InputError("start must be a fitted MultilabelLogistic or MultilabelClassifier.")
        self.linear_, self.mixture_, self.label_names_ = (
            Linear.new(self.max_features),
            fused.Mixture.new(self.loss_),
            list[str](),
        )
        if self.start is not None:
            self._add_labels(self.start.label_names_)
            self.mixture_.labels[:] = [[1], [2]]

    def _add_labels(self, names: Sequence[str]) -> None:
        if (count := len(self.label_names_) + len(names)) > _MOST_LABELS:
            raise InputError(f"There are over {_MOST_LABELS:,} labels. Check that the labels are not free text.")
        fused.loss_terms(self.loss_, count)  # Costs per label may not suit that many.
        self.label_names_ = [*self.label_names_, *names]
        self.mixture_.widen(count)
        self.linear_.make_room(0, fused.N_RATES * count)
        self.__dict__.pop("_state", None)

    def _named(self, y: Any) -> tuple[Sequence[str] | None, Array]:
        """One row's label names, if it has any, and its values."""
        if isinstance(y, Mapping):
            return list(map(str, y)), label_vector(list(y.values()), None)[None] if y else np.zeros((1, 0), np.int8)
        if isinstance(y, set | frozenset) or (isinstance(y, list | tuple) and all(isinstance(name, str) for name in y)):
            own = from_sets([map(str, y)]).names
            names = [*self.label_names_, *(name for name in own if name not in self.label_names_)]
            return names, np.isin(names, own).astype(np.int8)[None]
        return None, label_vector(y, None)[None]

    def _learn(self, rows: Rows, names: Sequence[str] | None, values: Array, offsets: Array, checked: bool) -> Array:
        """Rows whose labels are `values`, under `names` or by position. It returns the answers made on the way."""
        if not checked and not are_usable(rows.values):
            raise refuse_values()
        known = self.label_names_
        if names is None and known and values.shape[1] != len(known):
            raise InputError(f"y has {values.shape[1]} values, but there are {len(known)} labels. Give one for each.")
        names = names if names is not None else known or position_names(values.shape[1])
        position = {name: at for at, name in enumerate(known)}
        if new := [name for name in names if name not in position]:
            position |= {name: len(known) + at for at, name in enumerate(new)}
            self._add_labels(new)
        truth = np.full((len(values), len(position)), UNKNOWN, np.int8)
        truth[:, [position[name] for name in names]] = values
        offsets = np.pad(offsets, ((0, 0), (0, len(position) - offsets.shape[1]))) if offsets.size else offsets[:1]
        chosen, done = np.zeros(truth.shape, np.int64), 0
        while done < len(truth):
            if self.linear_.make_room(int(rows.starts[done + 1] - rows.starts[done])):
                self.__dict__.pop("_state", None)
            linear, mixture, kind, prices = self._state
            own = offsets[done:] if offsets.size else offsets
            if kind == fused.BY_CALLER:
                losses = self._rule_losses(rows.row(done), own[0], truth[done])
                fused.learn(linear, mixture, *rows.row(done), own[0], truth[done], kind, prices, losses, chosen[done])
                done += 1
            else:
                batch = rows.starts[done:], rows.buckets, rows.values, own, truth[done:]
                done += fused.learn_rows(linear, mixture, *batch, kind, prices, chosen[done:])
        return chosen

    def _rule_losses(self, row: Row, offsets: Array, truth: Array) -> Array:
        choices = np.array([fused.answer(*self._state[:2], *row, offsets, rule)[0] for rule in range(fused.N_RULES)])
        return self.loss_.per_row(np.tile(truth == 1, (len(choices), 1)), (choices > 0) & (truth != UNKNOWN))

    def _answer(self, row: Row, offsets: Array) -> tuple[Array, Array]:
        if not are_usable(row[1]):
            raise refuse_values()
        linear, mixture, _, prices = self._state
        if 0 < len(offsets) < prices.shape[1]:
            offsets = np.pad(offsets, (0, prices.shape[1] - len(offsets)))
        return fused.answer(linear, mixture, *row, offsets, -1)

    def _predictions(self, X: Any) -> Iterator[Prediction]:
        if self.start is None:
            check_is_fitted(self)
        rows, offsets = self._rows(X), self._offsets(X)
        warn_of_far_values(self.linear_, rows, X)
        warn_of_gap_rows(rows, X)
        chosen = np.empty((len(rows), len(self.label_names_)), bool)
        probabilities = np.empty(chosen.shape)
        for at in range(len(rows)):
            chosen[at], probabilities[at] = self._answer(rows.row(at), offsets[at if offsets.size else 0])
        yield Prediction(scores=lambda: probabilities, decision=lambda: chosen)

    def _offsets_of(self, x: Any) -> Array:
        if self.start is None:
            return _NO_OFFSETS
        return np.asarray(self._offsets(x.reshape(1, -1) if sparse.issparse(x) else [x])[0])

    def _offsets(self, X: Any) -> Array:
        """The start's log odds, rounded so that a batch and its single rows give the same."""
        if self.start is None:
            return _NO_OFFSETS[None]
        self._begin()
        P = self.start.predict_proba(
            pl.DataFrame(X) if isinstance(X, list | tuple) and isinstance(X[0], Mapping) else X
        )
        return np.asarray(np.round(special.logit(P.clip(1e-4, 1 - 1e-4)) * 64) / 64, np.float32)

    def _check_parts(self) -> None:
        width = len(self.label_names_)
        require(isinstance(self.linear_, Linear) and isinstance(self.mixture_, fused.Mixture), "an online model")
        require(isinstance(self.loss_, RowLoss), "a loss")
        self.linear_.check()
        require(self.mixture_.sets.shape[1] == width <= self.linear_.weights.shape[2] // fused.N_RATES, "every label")
        require(self.start is None or len(self.start.label_names_) <= width, "the starting model's labels")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_state"}


def progressive(model: Any, X: Any, Y: Any) -> Array:
    """Rows x labels of predictions, each made before `model` learned its row. It takes any of our online learners."""
    if isinstance(model, OnlineClassifier):
        if isinstance(Y, list | tuple) and len(Y) and isinstance(Y[0], Mapping):
            return _one_by_one(model, X, Y)
        warn_of_other_index(X, Y)
        rows = model._rows(X)
        if model.reads_by_type_ and model.schema_ is None and nw.dependencies.is_into_dataframe(X):
            kinds.warn_of_numerals(as_table(X))
        answers = learn_stream(model, rows, as_labels(Y), model._offsets(X))
        warn_of_far_values(model.linear_, rows, X)
        return answers
    return _one_by_one(model, X, Y)


def learn_stream(model: OnlineClassifier, rows: Rows, labels: Labels, offsets: Array) -> Array:
    check_lengths(len(rows), len(labels))
    if not are_usable(rows.values):
        raise refuse_values()
    model._begin()
    parts = [
        model._learn(rows.part(own.start, own.stop), names, values, offsets[own] if offsets.size else offsets, True)
        for own, names, values in _stretches(labels, model.label_names_)
    ]
    return _stacked(parts, len(model.label_names_))


def _stretches(labels: Labels, known: list[str]) -> Iterator[tuple[slice, Sequence[str] | None, Array]]:
    """Runs of rows over one list of labels. Where labels are listed by name, each joins at its first row."""
    listed, names, births = labels.form in ("sets", "classes"), list(known), dict[int, list[str]]()
    if listed:
        by_label, old = labels.positive.tocsc(), set(known)
        for at in (at for at, name in enumerate(labels.names) if name not in old and labels.support[at]):
            births.setdefault(int(by_label.indices[by_label.indptr[at]]), []).append(labels.names[at])
    cuts = sorted({len(labels), *births, *(own.start for own in row_chunks(len(labels), labels.n_labels + len(known)))})
    for own in map(slice, cuts[:-1], cuts[1:]):
        names += births.get(own.start, [])
        part = labels if own == slice(0, len(labels)) else labels.rows(own)
        part = part.aligned(names)[0] if listed else part
        values = part.positive.toarray().view(np.int8)
        values[part.unknown.nonzero()] = UNKNOWN
        yield own, None if labels.form == "array" else part.names, values


def _one_by_one(model: Any, X: Any, Y: Any) -> Array:
    answers = []
    for x, y in zip(X, Y, strict=True):
        answers.append(np.atleast_1d(model.predict_one(x))[None])
        model.learn_one(x, y)
    return _stacked(answers, len(getattr(model, "label_names_", ())))


def _stacked(parts: list[Array], width: int) -> Array:
    """A label that was not yet known was not predicted."""
    width = max([width, *(part.shape[1] for part in parts)])
    padded = [part if part.shape[1] == width else np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in parts]
    return padded[0] if len(padded) == 1 else np.concatenate([np.zeros((0, width), np.int64), *padded])
