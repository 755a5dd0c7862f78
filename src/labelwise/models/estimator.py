"""What our batch estimators share: the forms of `X` and `Y` that they take, and the shapes that they return."""

from abc import ABC
from dataclasses import replace
from functools import partial, reduce
from typing import Any, cast

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from labelwise.errors import InputError, listed, quoted, require, warn
from labelwise.features.groups import group_hashes
from labelwise.features.measurements import Measurements
from labelwise.features.schema import Schema
from labelwise.features.sketch import RowSketch
from labelwise.losses.label_sets import ErrorRate, Hamming
from labelwise.models.conventions import AnswersByName, BinaryClasses, ScoredModel
from labelwise.models.top import Top, check_full_size, top_of
from labelwise.models.trained import TableModel
from labelwise.outputs.labels import Labels, NamedColumns, NamedSparseColumns, names_per_row
from labelwise.outputs.misreadings import warn_of_odd_names
from labelwise.outputs.targets import Targets, as_targets
from labelwise.runtime.arrays import Array, Matrix, dense
from labelwise.runtime.parts import Parts, Whole
from labelwise.tables.inputs import check_lengths, checked_weights, warn_of_other_index
from labelwise.tables.partitions import as_dask_array, is_partitioned, paired, with_common_labels, without_empty
from labelwise.tables.table import Table

_STRAY_TARGET = 1000
"""A target this many widths outside the range of the others is hardly a heavy tail."""


class TableEstimator(TableModel, ScoredModel):
    """A model that can be trained, as a scikit-learn estimator."""

    _least_rows = 2

    @property
    def feature_names_in_(self) -> Array:
        if not self.schema_.columns or self.schema_.vectors:
            raise AttributeError("feature_names_in_ exists only after a fit on named columns")
        return np.array([column.name for column in self.schema_.columns], dtype=object)

    @property
    def _takes_gaps(self) -> bool:
        return bool(self.__sklearn_tags__().input_tags.allow_nan)

    def _training_table(self, X: Any, y: Any, n_outputs: int, sample_weight: Any = None) -> Table:
        """Check the training rows, and remember their columns and a sketch of them. `n_outputs` counts `y`'s rows.

        Rows of weight 0 are not remembered, but they stay in the table.
        """
        table = self._as_table(X)
        warn_of_other_index(X, y)
        check_lengths(len(table), n_outputs)
        if len(table) < self._least_rows:
            raise InputError(f"{table.source} has only 1 sample (a single row) to train on. Give at least two rows.")
        weights = checked_weights(sample_weight, len(table))
        counted = table if weights.all() else table.rows(np.flatnonzero(weights))
        self.schema_ = Schema.fit(counted)
        self.seen_ = RowSketch.of(counted, self.schema_)
        self._forget_earlier_fit()
        self.largest_weight_ = None if sample_weight is None else float(weights.max())
        return table

    def _forget_earlier_fit(self) -> None:
        self.layout_ = None
        self.certificate_ = None
        self.groups_ = None
        self.reference_ = None
        self.largest_weight_ = None

    def _remember_groups(self, groups: Any) -> None:
        self.groups_ = None if groups is None else group_hashes(groups)

    def _table(self, X: Any) -> Table:
        check_is_fitted(self)
        return super()._table(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LabelEstimator(ClassifierMixin, TableEstimator, ABC):  # type: ignore[misc]
    """A classifier of label sets, or of one class per row if `y` was 1-D."""

    from_sets_ = False
    """Whether its labels are just those that the training rows named."""
    label_counts_: Array | None = None
    """How many training rows have each label. None after a fit on Dask data, and in older model files."""

    @property
    def classes_(self) -> Any:
        return BinaryClasses.of(len(self.label_names_)) if self.single_classes_ is None else self.single_classes_

    def predict(self, X: Any) -> Array:
        """Rows x labels of 0/1; or, after a fit on 1-D `y`, one class per row."""
        if is_partitioned(X):
            example = np.zeros((1, len(self.label_names_)), np.int64) if self.single_classes_ is None else self.classes_
            return cast(Array, as_dask_array(X, self.predict, example))
        chosen = self._decisions(X)
        if self.single_classes_ is None:
            return self._by_name(self._in_full(chosen.astype(np.int64), "predict", "predict_labels or predict_top"))
        return np.asarray(self.single_classes_[chosen.argmax(1)])

    def predict_proba(self, X: Any) -> Array:
        """Rows x labels. With one class per row, each row sums to 1; on a calibrated shortlist, to at most 1."""
        if is_partitioned(X):
            return cast(Array, as_dask_array(X, self.predict_proba, np.zeros((1, len(self.label_names_)))))
        probabilities = self._in_full(self._scores(X), "predict_proba", "predict_top")
        return self._by_name(probabilities) if self.single_classes_ is None else probabilities

    def predict_labels(self, X: Any) -> list[list[str]]:
        """The names of each row's predicted labels. For Dask data, a lazy array with such a list for each row."""
        if is_partitioned(X):
            lists = as_dask_array(X, lambda rows: np.fromiter(self.predict_labels(rows), object), np.empty(1, object))
            return cast(list[list[str]], lists)
        return names_per_row(self._decisions(X), self.label_names_)

    def predict_top(self, X: Any, k: int = 5) -> Top:
        """Each row's `k` likeliest labels, or all if there are fewer.

        The result's `labels` (their names), `indices` and `probabilities` are arrays of rows x k, the best first. For
        Dask data they are lazy; compute them in one call of `dask.compute`, and each partition is scored once.
        """
        check_is_fitted(self)
        return top_of(self, X, k)

    def _in_full(self, answers: Matrix, method: str, smaller: str) -> Array:
        """The answers as an array. Where that is large, it names the method that gives them in a `smaller` form."""
        if self._shortlists:
            check_full_size(method, answers.shape, smaller)
        return dense(answers)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the model's loss, with unknown labels left out; or accuracy, after a fit on 1-D `y`."""
        return self._score_labels(X, y, sample_weight)

    def _by_name(self, answers: Array) -> Array:
        """Answers that know their columns' names, if another fit might have had other columns."""
        return AnswersByName.of(answers, self.label_names_) if self.from_sets_ else answers

    def _training_data(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Table, Labels]:
        labels = self._as_labels(y)
        is_from_a_file = isinstance(y, Labels | NamedColumns | NamedSparseColumns)  # Checked as it was read.
        if labels.form == "sets" and not is_from_a_file:
            warn_of_odd_names(labels.names, one_per_row=labels.positive.nnz <= len(labels), place="Y", in_file=False)
        table = self._training_table(X, y, len(labels), sample_weight)
        weights = checked_weights(sample_weight, len(table))
        self._remember_labels(labels if weights.all() else labels.rows(np.flatnonzero(weights)))
        return table, labels

    def _training_parts(
        self, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None
    ) -> Parts[tuple[Any, Labels]]:
        """Pair the partitions of Dask data, and remember their labels, columns and rows.

        The first partition decides the columns' kinds.
        """
        if groups is not None or sample_weight is not None:
            raise InputError("Partitioned data takes no groups and no sample_weight. Leave them out.")
        parts, common = with_common_labels(without_empty(paired(X, y)))
        self._remember_labels(common)
        read = clone(self)._as_table  # An unfitted copy is cheap to send to the workers.
        schema: Schema = parts.first(lambda part: Schema.fit(read(part[0])))
        self.schema_ = schema
        sketches = parts.one_by_one(lambda part: RowSketch.of(schema.matched(read(part[0])), schema))
        self.seen_ = reduce(RowSketch.joined, sketches)
        self._forget_earlier_fit()
        kinds = {column.name: column.kind for column in schema.columns}
        return parts.map(partial(_with_kinds, kinds))

    def _remember_labels(self, labels: Labels) -> None:
        if labels.n_labels == 0:
            raise InputError("No training row has any label, so there is nothing to learn. Check the labels given.")
        self.label_names_ = list(labels.names)
        self.label_counts_ = labels.support.astype(np.int32) if len(labels) else None
        self.single_classes_ = labels.classes
        self.from_sets_ = labels.form == "sets"
        self.loss_ = Hamming() if labels.classes is None else ErrorRate()

    def _check_origin(self) -> None:
        super()._check_origin()
        counts = self.label_counts_
        if counts is not None:
            is_one_each = isinstance(counts, np.ndarray) and counts.shape == (len(self.label_names_),)
            require(is_one_each and counts.dtype.kind == "i" and (counts >= 0).all(), "a count for each label")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class TargetEstimator(RegressorMixin, TableEstimator, ABC):  # type: ignore[misc]
    """A regressor of one real-valued target or several. `label_names_` holds their names."""

    single_target_: bool
    units_: Array
    """What the named losses count as an error of 1, per target."""
    errors_: Array
    """A sample of out-of-fold errors, from which a certificate fixes its clip."""

    @property
    def _gives_values(self) -> bool:
        return True

    def predict(self, X: Any) -> Array:
        """Rows x targets, in your units; one value per row after a fit on 1-D `y`."""
        values: Array = self._decisions(X)
        return values[:, 0] if self.single_target_ else values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the model's loss, with unknown targets left out; or R², after a fit on 1-D `y` for no quantile."""
        warn_of_other_index(X, y)
        if self.single_target_ and self.loss_.traits.level is None:
            return float(r2_score(y, self.predict(X), sample_weight=sample_weight))
        self._warn_if_scales_differ()
        predicted = self._decisions(X)
        truth = as_targets(y).aligned(self.label_names_)
        check_lengths(len(predicted), len(truth))
        units = self.units_ if self.loss_.traits.standardised else 1
        weights = checked_weights(sample_weight, len(truth))
        return -self.loss_.weighted_risk(truth / units, predicted / units, np.zeros(len(truth)), weights)

    def _remember_targets(self, targets: Targets, weights: Array | None = None) -> tuple[Array, Array]:
        """Remember the targets' names, and give their means and standard deviations (1 if a target never varies)."""
        empty = [targets.names[k] for k in np.flatnonzero(np.isnan(targets.matrix).all(0))]
        if empty:
            raise InputError(f"No training row has a value for {listed(empty)}: all are NaN. Leave such targets out.")
        self.label_names_ = list(targets.names)
        self.single_target_ = targets.form == "single"
        measurements = Measurements.fit(Whole(targets.matrix), np.arange(len(targets.names)))
        if measurements.cores is not None:
            _warn_of_stray_targets(targets, measurements.cores)
        scales = np.where(measurements.scales > 0, measurements.scales, 1)
        if weights is None:
            return measurements.means, scales
        return targets.reweighted(measurements.means, scales, weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _with_kinds(kinds: dict[str, str], part: tuple[Any, Labels]) -> tuple[Any, Labels]:
    """A partition whose columns, if it is a table, are read as these kinds."""
    X, labels = part
    return (replace(X, kinds=kinds) if isinstance(X, Table) else X), labels


def _warn_of_stray_targets(targets: Targets, cores: Measurements) -> None:
    """`cores` measures the middle of each target's values, without its extremes."""
    rows, columns = np.nonzero(cores.far_outside(targets.matrix, np.array(_STRAY_TARGET)))
    if len(rows):
        target = cores.positions[columns[0]]
        warn(
            f"The target {quoted(targets.names[target])} holds {targets.matrix[rows[0], target]:.10g}, far from its "
            "other values, and that pulls every prediction. If it stands for a gap, leave the cell empty."
        )
