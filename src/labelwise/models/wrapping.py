"""What the estimators that wrap another library's learner share. The learner gets `X` as the user gave it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from labelwise.errors import InputError
from labelwise.features.schema import warn_of_empty_rows
from labelwise.losses.real import Lp
from labelwise.models.estimator import LabelEstimator, TableEstimator, TargetEstimator
from labelwise.models.foreign import is_regression, tags_of
from labelwise.models.top import CELLS_FOR_A_SHORTLIST, Top
from labelwise.models.weighting import positive_weights
from labelwise.outputs.labels import Labels, from_classes
from labelwise.outputs.targets import Targets, as_targets
from labelwise.runtime.arrays import Array, row_chunks
from labelwise.scorers.handed_weights import WEIGHT, requests_weights
from labelwise.tables.columns import Column, typed_frame
from labelwise.tables.inputs import TEXT_COLUMN, as_table, take_rows
from labelwise.tables.table import Table

_WHOLE_ROW = Column("(row)", "category")
"""Stands for rows that only the learner can read, such as dictionaries and lists of tokens."""


class Wrapper(TableEstimator):
    """An estimator around a learner, or a list of learners, of any library."""

    _least_rows = 1

    def _learner(self) -> Any:
        """The learner, or the first of several."""
        return self.estimator

    def _learners(self) -> list[Any]:
        return [self._learner()]

    def get_metadata_routing(self) -> Any:
        """What it asks of scikit-learn's metadata routing. By default it wants weights if its learner does."""
        request = super().get_metadata_routing()
        if request.fit.requests.get(WEIGHT, False) is None and any(map(requests_weights, self._learners())):
            request.fit.add_request(param=WEIGHT, alias=True)
        return request

    def _takes_points(self) -> bool:
        """Whether it learns over a class of `labelwise.theory`, whose rows may be single numbers."""
        return any(name.endswith("hypotheses") for name in self.get_params()) or hasattr(self._learner(), "hypotheses")

    def _as_labels(self, y: Any) -> Labels:
        """To a class of hypotheses any text is one label, even one such as "{1 4}" that looks like a list."""
        is_sequence = isinstance(y, list | tuple | np.ndarray) and getattr(y, "ndim", 1) == 1
        if is_sequence and len(y) > 0 and all(isinstance(label, str) for label in y) and self._takes_points():
            return from_classes(np.array(y, object), declared=True)
        return super()._as_labels(y)

    def _as_table(self, X: Any) -> Table:
        """A table only to remember the columns and rows by. The learner never sees it."""
        if _are_records(X):
            return _as_whole_rows(X)
        if _is_list_of_numbers(X):
            X = np.asarray(X)
        if not isinstance(X, np.ndarray):
            return as_table(X)
        if X.ndim == 1 and X.dtype.kind in "iuf" and self._takes_points():
            return as_table(X[:, None])
        if X.ndim == 2 and (X.dtype.kind == "U" or any(isinstance(cell, str) for cell in X[:1].flat)):
            names = [str(column) for column in range(X.shape[1])]
            return as_table(pl.DataFrame(X.astype(str), schema=names, orient="row"))
        return as_table(X)

    def _table(self, X: Any) -> Table:
        check_is_fitted(self)
        if self.schema_.columns != (_WHOLE_ROW,):
            return super()._table(X)
        return self._readable(X) if isinstance(X, Table) else _as_whole_rows(X)

    def _readable(self, X: Any) -> Table:
        check_is_fitted(self)
        if self.schema_.columns == (_WHOLE_ROW,):
            raise InputError("Only this model's own learner can read its rows. Call its predict from Python.")
        return self._table(X)

    def _as_a_learner_reads(self, table: Table) -> Any:
        """A file's rows in the form that training's had: a matrix, a list of texts or a frame."""
        schema = self.schema_
        if not schema.columns or table.sparse or not table.names:
            return schema.numbers(table)
        frame = typed_frame(table, schema.columns)
        return frame[TEXT_COLUMN].to_list() if schema.worded and frame.columns == [TEXT_COLUMN] else frame

    def _chunks(self, X: Any) -> Iterator[Any]:
        """Pieces of `X`, in the user's own form, so small that the work on one takes a fixed amount of memory."""
        table = self._table(X)
        warn_of_empty_rows(table, self.schema_.empty_rows(table))
        if isinstance(X, Table) and not _reads_tables(self):
            X = self._as_a_learner_reads(table)
        X = self._in_training_order(X, table)
        for rows in row_chunks(len(table), self._cells_per_row()):
            yield X if rows == slice(0, len(table)) else take_rows(X, np.arange(rows.start, rows.stop))

    def _cells_per_row(self) -> int:
        """The number of array cells that the work on one row takes."""
        return CELLS_FOR_A_SHORTLIST if self._shortlists else len(self.label_names_)

    def _in_training_order(self, X: Any, table: Table) -> Any:
        """A frame with just the columns of training, in their order. Any other `X` stays as it is."""
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        is_frame = isinstance(frame, nw.DataFrame) and table.names == tuple(map(str, frame.columns))
        if not is_frame or not self.schema_.columns:
            return X
        names = [table.require(column.name, "though the model was trained with it") for column in self.schema_.columns]
        return frame[:, [table.names.index(name) for name in names]].to_native()

    def _check_parts(self) -> None:
        self._check_origin()
        if _reads_tables(self):
            TableEstimator._check_parts(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        learner_tags = tags_of(self._learner())
        if learner_tags is not None:
            tags.input_tags.sparse = learner_tags.input_tags.sparse
            tags.input_tags.allow_nan = learner_tags.input_tags.allow_nan
            tags.input_tags.pairwise = learner_tags.input_tags.pairwise
        return tags


def _reads_tables(learner: Any) -> bool:
    """Whether it is ours all the way down. Another library's learner cannot read our blank row."""
    if isinstance(learner, Wrapper):
        return all(map(_reads_tables, learner._learners()))
    return isinstance(learner, TableEstimator)


class Reduction(Wrapper, LabelEstimator, TargetEstimator):
    """A classifier or a regressor, as its learner is."""

    @property
    def _gives_values(self) -> bool:
        return is_regression(self._learner())

    def predict(self, X: Any) -> Array:
        return (TargetEstimator if self._gives_values else LabelEstimator).predict(self, X)

    @available_if(lambda self: not self._gives_values)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        return super().predict_proba(X)

    @available_if(lambda self: not self._gives_values)  # type: ignore[untyped-decorator]
    def predict_top(self, X: Any, k: int = 5) -> Top:
        return super().predict_top(X, k)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return (TargetEstimator if self._gives_values else LabelEstimator).score(self, X, y, sample_weight)

    def _training_targets(self, X: Any, y: Any, sample_weight: Any = None) -> Targets:
        """With no out-of-fold errors at hand, a certificate's clip comes from those of the mean."""
        targets = as_targets(y)
        self._training_table(X, y, len(targets), sample_weight)
        rows, weights = positive_weights(sample_weight, len(targets))
        counted = targets.rows(rows)
        means, self.units_ = self._remember_targets(counted, None if sample_weight is None else weights)
        self.loss_ = Lp(2)
        sample = counted.matrix[:: 1 + len(counted) // 1000]
        self.errors_ = means - sample
        return targets

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self._gives_values:
            tags.estimator_type = "regressor"
            tags.classifier_tags = None
            tags.regressor_tags = RegressorTags()
        else:
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(multi_label=True)
            tags.regressor_tags = None
            tags.target_tags.multi_output = False
        return tags


def _is_list_of_numbers(X: Any) -> bool:
    return isinstance(X, list | tuple | range) and len(X) > 0 and np.isscalar(X[0]) and not isinstance(X[0], str)


def _are_records(X: Any) -> bool:
    """Whether the rows are dictionaries, sets, or lists that make no matrix of numbers."""
    series = nw.from_native(X, series_only=True, pass_through=True)
    rows = series.to_list() if isinstance(series, nw.Series) else X
    if isinstance(rows, np.ndarray) and rows.ndim == 1 and rows.dtype == object:
        rows = rows.tolist()
    if not isinstance(rows, list | tuple) or not rows:
        return False
    if isinstance(rows[0], Mapping | set | frozenset):
        return True
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return False
    try:
        np.asarray(rows, float)
    except (TypeError, ValueError):
        return True
    return isinstance(X, np.ndarray)  # scikit-learn takes no array of lists for a matrix.


def _as_whole_rows(X: Any) -> Table:
    """Each row as one name, so that its copies can be known."""

    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {str(key): plain(item) for key, item in value.items()}
        if isinstance(value, set | frozenset):
            return sorted(map(str, value))
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else value

    texts = [json.dumps(plain(row), sort_keys=True, default=str) for row in X]
    frame = pl.DataFrame([pl.Series(_WHOLE_ROW.name, texts, pl.String)])
    return Table(len(texts), frame, names=(_WHOLE_ROW.name,), kinds={_WHOLE_ROW.name: _WHOLE_ROW.kind})
