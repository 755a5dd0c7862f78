"""`OnlineClassifier`: learning label sets from a stream of labelled rows."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.utils.validation import check_is_fitted

from labelwise.errors import InputError, require
from labelwise.features.schema import Schema
from labelwise.losses.names import LossLike, as_label_loss, choice_loss
from labelwise.models.conventions import AnswersByName, BinaryClasses, ScoredModel
from labelwise.models.estimator import LabelEstimator
from labelwise.models.top import Top, top_of
from labelwise.online import kinds, rounds
from labelwise.online.hashing import column_bucket
from labelwise.online.inputs import UNKNOWN, as_row, as_rows, check_label_count
from labelwise.online.learner import StreamLearner
from labelwise.online.linear import Linear
from labelwise.online.mixture import N_RATES, Mixture
from labelwise.online.odd_rows import warn_of_far_values, warn_of_gap_rows
from labelwise.online.offsets import check_start, offsets_of_row, offsets_of_rows
from labelwise.online.row_by_row import answer_and_learn_each, stacked
from labelwise.online.row_weights import weight_of_row, weights_of_rows
from labelwise.online.rows import Row, Rows, check_usable, unusable_value_error
from labelwise.online.rule_losses import OTHER, KernelLoss, kernel_loss
from labelwise.online.rules import N_RULES
from labelwise.online.truth import Truth, in_stretches, truth_of_row
from labelwise.outputs.labels import Labels, as_labels, names_per_row, position_names
from labelwise.outputs.prediction import Prediction
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count
from labelwise.runtime.stored import stored
from labelwise.tables.inputs import (
    as_table,
    check_lengths,
    checked_weights,
    count_rows,
    is_list_of_dictionaries,
    warn_of_other_index,
)
from labelwise.tables.table import Table

_MOST_LABELS = 20_000
_FLAG_TYPES = frozenset({bool, int, float, np.bool_, np.int64, np.float64})
_FLAG_DTYPES = frozenset(map(np.dtype, (bool, np.int64, np.float64)))
"""Each dtype that reaches a kernel costs a compilation, so only these take the short way."""


@stored("model.online")
class OnlineClassifier(StreamLearner, ScoredModel):
    """Logistic regression per label, learned row by row, with nothing to scale or tune.

    It learns at a slow and a fast rate at once, and leans on whichever has lately predicted better. It also tries many
    rules for turning probabilities into labels, and follows the one that has done best under `loss`. New features and
    new labels may come with any row.

    Parameters
    ----------
    loss : str, loss object or function, default="f1"
        What its answers should minimise. It must have a value for each row, which micro_f1 and macro_f1 do not.
    max_features : int, default=131072
        Past this many, new features share weights, so memory stays bounded.
    start : fitted MultilabelClassifier or MultilabelLogistic, optional
        A batch model to go on from. Its scores are taken as given, and the stream learns corrections to them. One
        that scores only a shortlist of labels is refused.

    Attributes
    ----------
    label_names_ : list of str
        The labels so far, in the order of the answers. New ones are added at the end.

    Examples
    --------
    >>> from labelwise.online import OnlineClassifier
    >>> model = OnlineClassifier()
    >>> for text, tags in 5 * [("card declined", {"billing"}), ("cannot log in", {"login"})]:
    ...     model.learn_one(text, tags)
    >>> model.label_names_, model.predict_one("my card")
    (['billing', 'login'], array([1, 0]))
    """

    mixture_: Mixture
    reads_by_type_ = False
    """Whether a frame's strings are words, as a dictionary's are. In format 1 their kind was guessed."""

    def __init__(
        self, loss: LossLike = "f1", *, max_features: int = 1 << 17, start: LabelEstimator | None = None
    ) -> None:
        self.loss = loss
        self.max_features = max_features
        self.start = start

    def predict_one(self, x: Any) -> Array:
        """The labels of one row, as 0/1 in the order of `label_names_`.

        Parameters
        ----------
        x : array, sparse row, str or dict
            A dictionary may hold numbers, dates, texts and lists of names. NaN or None is a gap.
        """
        return self._choose(self._row(x), offsets_of_row(self.start, x), rounds.LEADING_RULE)

    def predict_proba_one(self, x: Any) -> Array:
        """The probability of each label for one row, in the order of `label_names_`.

        Parameters
        ----------
        x : array, sparse row, str or dict
            A dictionary may hold numbers, dates, texts and lists of names. NaN or None is a gap.
        """
        row = self._row(x)
        probabilities = rounds.estimate(self._state, row.buckets, row.values, offsets_of_row(self.start, x))
        if probabilities is None:
            raise unusable_value_error()
        return probabilities.astype(float)

    def learn_one(self, x: Any, y: Any, sample_weight: float = 1.0) -> None:
        """Learn from one row. A row that is refused teaches it nothing.

        Parameters
        ----------
        x : array, sparse row, str or dict
            A dictionary may hold numbers, dates, texts and lists of names. NaN or None is a gap.
        y : array, set of str, or dict
            0 or 1 for each label, with NaN if it is not known; or the names of the row's labels; or a dictionary from
            names to 0/1, where a label that it lacks is not known.
        sample_weight : float, default 1.0
            A weight of 2 learns the row twice, 0.5 takes half a step, and 0 learns nothing. It may be 1,000 at most.
        """
        is_plain = type(sample_weight) is float and sample_weight == 1 and self.start is None
        row = self._row(x)
        flags = self._as_flags(y) if is_plain else None
        if flags is not None and rounds.try_to_learn(self._state, row.buckets, row.values, flags):
            return
        truth = truth_of_row(y, self.label_names_)
        offsets = offsets_of_row(self.start, x)
        check_usable(row.values)
        weight = weight_of_row(sample_weight)
        if weight > 0:
            rows = Rows(np.array([0, len(row.values)]), row.buckets, row.values)
            self._learn(rows, self._over_all_labels(truth), offsets[None], np.array([weight]))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn the rows in order, with the same result as `learn_one` on each.

        Parameters
        ----------
        X : array, sparse matrix, data frame, or list of texts or dictionaries
            The rows.
        y : array, sparse matrix, data frame, or list of sets or dictionaries
            The labels of each row.
        classes : ignored
            It is there for scikit-learn.
        sample_weight : array of shape (n_rows,), optional
            How much each row counts, as in `learn_one`.
        """
        if sample_weight is None:
            self._answer_and_learn(X, y)
        else:
            self._learn_weighted(X, y, sample_weight)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget everything, then learn the rows in order.

        Parameters
        ----------
        X : array, sparse matrix, data frame, or list of texts or dictionaries
            The rows.
        y : array, sparse matrix, data frame, or list of sets or dictionaries
            The labels of each row.
        sample_weight : array of shape (n_rows,), optional
            How much each row counts, as in `learn_one`.
        """
        if sample_weight is not None:
            checked_weights(sample_weight, count_rows(X))  # Unlike one batch of many, they must not all be 0.
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self._drop_cached_state()
        return self.partial_fit(X, y, sample_weight=sample_weight)

    def predict(self, X: Any) -> Array:
        """Rows x labels of 0/1, in the order of `label_names_`. It learns nothing from the rows.

        Parameters
        ----------
        X : array, sparse matrix, data frame, or list of texts or dictionaries
            The rows.
        """
        return self._by_name(self._decisions(X).astype(np.int64))

    def predict_proba(self, X: Any) -> Array:
        """Rows x labels of probabilities, in the order of `label_names_`.

        Parameters
        ----------
        X : array, sparse matrix, data frame, or list of texts or dictionaries
            The rows.
        """
        return self._by_name(self._scores(X))

    def predict_labels(self, X: Any) -> list[list[str]]:
        """The names of each row's predicted labels.

        Parameters
        ----------
        X : array, sparse matrix, data frame, or list of texts or dictionaries
            The rows.
        """
        return names_per_row(self.predict(X), self.label_names_)

    def predict_top(self, X: Any, k: int = 5) -> Top:
        """Each row's likeliest labels: their `labels`, `indices` and `probabilities`, as rows x k, the best first.

        Parameters
        ----------
        X : array, sparse matrix, data frame, or list of texts or dictionaries
            The rows.
        k : int, default 5
            How many labels each row gets; all, if there are fewer.
        """
        return top_of(self, X, k)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the model's loss on these rows, with unknown labels left out.

        Parameters
        ----------
        X : array, sparse matrix, data frame, or list of texts or dictionaries
            The rows.
        y : array, sparse matrix, data frame, or list of sets
            The labels of each row.
        sample_weight : array of shape (n_rows,), optional
            How much each row counts.
        """
        return self._score_labels(X, y, sample_weight)

    @property
    def classes_(self) -> list[Array]:
        """The values 0 and 1 for each label, as scikit-learn asks of a classifier."""
        return BinaryClasses.of(len(self.label_names_))

    # Its parts

    def _make_parts(self) -> None:
        check_count("max_features", self.max_features)
        loss = choice_loss(as_label_loss(self.loss))
        check_start(self.start)
        if self.start is not None:  # Refuse costs for another number of labels before any part is set.
            loss.prices(len(self.start.label_names_))
        self.loss_ = loss
        self.reads_by_type_ = True
        self.label_names_ = []
        self.mixture_ = Mixture.new(loss)
        self.linear_ = Linear.new(self.max_features)
        if self.start is not None:
            self._add_labels(self.start.label_names_)
            self.mixture_.assume_labels_seen()

    def _add_labels(self, names: Sequence[str]) -> None:
        n_labels = len(self.label_names_) + len(names)
        if n_labels > _MOST_LABELS:
            raise InputError(
                f"There are over {_MOST_LABELS:,} labels. Check that the labels are not free text. If there are truly "
                "so many, train a batch model: MultilabelClassifier, or the command fit."
            )
        self.mixture_.widen(n_labels, self.loss_)
        self.linear_.make_room(n_outputs=N_RATES * n_labels)
        self.label_names_ = [*self.label_names_, *names]
        self._drop_cached_state()

    @cached_property
    def _kernel_loss(self) -> KernelLoss:
        return kernel_loss(self.loss_, len(self.label_names_))

    @cached_property
    def _state(self) -> rounds.PackedState:
        """Its arrays, as the kernels take them."""
        return rounds.packed_state(self.linear_, self.mixture_, self._kernel_loss)

    def _drop_cached_state(self) -> None:
        """Call this whenever an array has been replaced, or the kernels would go on with the old one."""
        self.__dict__.pop("_state", None)
        self.__dict__.pop("_kernel_loss", None)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out what is cached."""
        return {name: part for name, part in super().__getstate__().items() if name not in ("_state", "_kernel_loss")}

    def _check_parts(self) -> None:
        super()._check_parts()
        n_labels = len(self.label_names_)
        require(isinstance(self.mixture_, Mixture), "an online model")
        require(self.mixture_.n_labels == n_labels <= self.linear_.n_outputs // N_RATES, "every label")
        require(self.start is None or len(self.start.label_names_) <= n_labels, "the starting model's labels")

    # Reading what the user gives

    def _row(self, x: Any) -> Row:
        self._begin()
        if self.schema_ is not None and isinstance(x, Mapping):
            x = kinds.read_as_cells(x, self.schema_)
        return as_row(x, self.tokeniser_)

    def _rows(self, X: Any) -> Rows:
        self._begin()
        if is_list_of_dictionaries(X):
            return Rows.of([self._row("" if x is None else x) for x in X])
        by_type = self.reads_by_type_ and not isinstance(X, Table)  # Every cell of a file is a string.

        def has_learned_number(name: str) -> bool:
            return bool(self.linear_.slot_of[column_bucket(name)])

        def schema_for(table: Table) -> Schema:
            return kinds.schema_for(kinds.typed(table) if by_type else table, self.schema_, has_learned_number)

        return as_rows(X, schema_for, self.tokeniser_, numbered=by_type and self.schema_ is None)

    def _as_flags(self, y: Any) -> Array | None:
        """One row's labels as a vector in the model's order, if that takes next to no work."""
        if type(y) is np.ndarray:
            return y if y.ndim == 1 and y.dtype in _FLAG_DTYPES else None
        if type(y) is dict and list(map(str, y)) == self.label_names_ and _FLAG_TYPES.issuperset(map(type, y.values())):
            return np.fromiter(y.values(), float, len(y))
        return None

    def _over_all_labels(self, truth: Truth) -> Array:
        """Add the truth's new labels to the model, and return its values with a column for each of the model's."""
        names = truth.names
        if names is None:
            names = self.label_names_ or position_names(truth.values.shape[1])
            check_label_count(truth.values.shape[1], len(names))
        known = set(self.label_names_)
        new_names = [name for name in names if name not in known]
        if new_names:
            self._add_labels(new_names)
        column_of = {name: column for column, name in enumerate(self.label_names_)}
        values = np.full((len(truth.values), len(self.label_names_)), UNKNOWN, np.int8)
        values[:, [column_of[name] for name in names]] = truth.values
        return values

    # Answering

    def _choose(self, row: Row, offsets: Array, rule: int) -> Array:
        """The rule's 0/1 for each label."""
        chosen = rounds.choose(self._state, row.buckets, row.values, offsets, rule)
        if chosen is None:
            raise unusable_value_error()
        return chosen

    def _predictions(self, X: Any) -> Iterator[Prediction]:
        if self.start is None:
            check_is_fitted(self)
        rows = self._rows(X)
        offsets = offsets_of_rows(self.start, X, len(rows))
        warn_of_far_values(self.linear_, rows, X)
        warn_of_gap_rows(rows, X)
        check_usable(rows.values)
        chosen, probabilities = rounds.answer_rows(self._state, rows.starts, rows.buckets, rows.values, offsets)
        yield Prediction(scores=lambda: probabilities, decision=lambda: chosen)

    def _by_name(self, answers: Array) -> Array:
        """The answers, marked with their columns' names if the labels have real ones."""
        by_position = tuple(self.label_names_) == position_names(len(self.label_names_))
        return answers if by_position else AnswersByName.of(answers, self.label_names_)

    # Learning

    def _answer_and_learn(self, X: Any, Y: Any) -> Array:
        """Learn rows in any form that a user may give, and return the answers from just before each was learned."""
        if is_list_of_dictionaries(Y):
            answers = answer_and_learn_each(self, X, Y)
            return stacked(answers, len(self.label_names_))
        rows = self._rows_to_learn(X, Y)
        chosen = self._learn_labelled(rows, as_labels(Y), offsets_of_rows(self.start, X, len(rows)))
        warn_of_far_values(self.linear_, rows, X)
        return chosen

    def _learn_weighted(self, X: Any, Y: Any, sample_weight: Any) -> None:
        """Learn rows in any form that a user may give. One of weight 0 brings neither a feature nor a label."""
        if is_list_of_dictionaries(Y):
            check_lengths(count_rows(X), len(Y))
            for x, y, weight in zip(X, Y, weights_of_rows(sample_weight, len(Y)).tolist(), strict=True):
                self.learn_one(x, y, weight)
            return
        rows = self._rows_to_learn(X, Y)
        labels = as_labels(Y)
        check_lengths(len(rows), len(labels))
        weights = weights_of_rows(sample_weight, len(rows))
        offsets = offsets_of_rows(self.start, X, len(rows))
        kept = weights > 0
        counted = rows.only(kept)
        self._learn_labelled(counted, labels.rows(np.flatnonzero(kept)), offsets[kept], weights[kept])
        warn_of_far_values(self.linear_, counted, X)

    def _rows_to_learn(self, X: Any, Y: Any) -> Rows:
        warn_of_other_index(X, Y)
        rows = self._rows(X)
        if self.reads_by_type_ and self.schema_ is None and nw.dependencies.is_into_dataframe(X):
            kinds.warn_of_numerals(as_table(X))
        return rows

    def _learn_labelled(self, rows: Rows, labels: Labels, offsets: Array, weights: Array | None = None) -> Array:
        """Learn rows whose labels may be new, and return the answers from just before each was learned."""
        check_lengths(len(rows), len(labels))
        check_usable(rows.values)
        weights = np.ones(len(rows)) if weights is None else weights
        answers = []
        for stretch, truth in in_stretches(labels, self.label_names_):
            part = rows.part(stretch.start, stretch.stop)
            answers.append(self._learn(part, self._over_all_labels(truth), offsets[stretch], weights[stretch]))
        return stacked(answers, len(self.label_names_))

    def _learn(self, rows: Rows, truth: Array, offsets: Array, weights: Array) -> Array:
        """Learn usable rows, and return the answers from just before each. `truth` has a column for every label."""
        chosen = np.zeros(truth.shape, np.int64)
        weights_left = weights.copy()
        done = 0
        while done < len(truth):
            row = rows.row(done)
            if self.linear_.make_room(n_features=len(row.values)):
                self._drop_cached_state()
            if self._kernel_loss.form == OTHER:  # Python has to call the loss between one row and the next.
                stop = done + 1
                given_losses = self._rule_losses(row, truth[done], offsets[done])
            else:
                stop = len(truth)
                given_losses = np.empty(0)
            lesson = rounds.Lesson(
                starts=rows.starts[done : stop + 1],
                buckets=rows.buckets,
                values=rows.values,
                offsets=offsets[done:stop],
                truth=truth[done:stop],
                weights_left=weights_left[done:stop],
                given_losses=given_losses,
            )
            done += rounds.learn_rows(self._state, lesson, chosen[done:stop])
        return chosen

    def _rule_losses(self, row: Row, truth: Array, offsets: Array) -> Array:
        """What each rule would lose on this row, found by calling the loss. Unknown labels are left out."""
        if len(truth) == 0:  # No label has come yet, and a user's function need not take rows of none.
            return np.zeros(N_RULES)
        choices = np.array([self._choose(row, offsets, rule) for rule in range(N_RULES)])
        return self.loss_.per_row(np.tile(truth == 1, (N_RULES, 1)), (choices > 0) & (truth != UNKNOWN))
