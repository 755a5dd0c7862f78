"""What the estimators that wrap another library's learner share. The learner gets `X` as the user gave it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from sklearn.base import is_regressor
from sklearn.utils import ClassifierTags, RegressorTags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from labelwise.errors import require
from labelwise.features.schema import warn_of_empty_rows
from labelwise.features.sketch import RowSketch
from labelwise.losses.real import Lp
from labelwise.models.estimator import LabelEstimator, TableEstimator, TargetEstimator
from labelwise.outputs.targets import Targets, as_targets
from labelwise.runtime.arrays import Array, row_chunks
from labelwise.tables.columns import Column
from labelwise.tables.inputs import as_table, take_rows
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table

_WHOLE_ROW = Column("(row)", "category")
"""Stands for rows that only the learner can read, such as dictionaries and lists of tokens."""


class Wrapper(TableEstimator):
    _least_rows = 1

    def _learner(self) -> Any:
        return self.estimator

    def _learners(self) -> list[Any]:
        return [self._learner()]

    def _takes_points(self) -> bool:
        return any(name.endswith("hypotheses") for name in self.get_params()) or hasattr(self._learner(), "hypotheses")

    def _as_table(self, X: Any) -> Table:
        """Only to remember the columns and rows. A learner over a class may also take one number per row."""
        if _are_records(X):
            return _as_whole_rows(X)
        if isinstance(X, list | tuple | range) and len(X) and np.isscalar(X[0]) and not isinstance(X[0], str):
            X = np.asarray(X)
        if isinstance(X, np.ndarray) and X.ndim == 1 and X.dtype.kind in "iuf" and self._takes_points():
            return as_table(X[:, None])
        if (
            isinstance(X, np.ndarray)
            and X.ndim == 2
            and (X.dtype.kind == "U" or any(isinstance(v, str) for v in X[:1].flat))
        ):
            return as_table(pl.DataFrame(X.astype(str), schema=list(map(str, range(X.shape[1]))), orient="row"))
        return as_table(X)

    def _table(self, X: Any) -> Table:
        check_is_fitted(self)
        return _as_whole_rows(X) if self.schema_.columns == (_WHOLE_ROW,) else super()._table(X)

    def _chunks(self, X: Any, width: int = 0) -> Iterator[Any]:
        """Pieces of `X`, with a frame's columns in the order of training."""
        table, frame = self._table(X), nw.from_native(X, eager_only=True, pass_through=True)
        warn_of_empty_rows(table, self.schema_.empty_rows(table))
        if isinstance(frame, nw.DataFrame) and self.schema_.columns and table.names == tuple(map(str, frame.columns)):
            names = [table.require(own.name, "though the model was trained with it") for own in self.schema_.columns]
            X = frame[:, [table.names.index(name) for name in names]].to_native()
        for rows in row_chunks(len(table), max(width, len(self.label_names_))):
            yield X if rows == slice(0, len(table)) else take_rows(X, np.arange(rows.start, rows.stop))

    def _check_parts(self) -> None:
        require(isinstance(self.seen_, RowSketch) and isinstance(self.layout_, Layout | None), "a sketch and a layout")
        if _reads_tables(self):
            TableEstimator._check_parts(self)

    def __sklearn_tags__(self) -> Any:
        tags, learner = super().__sklearn_tags__(), self._learner()
        if hasattr(learner, "__sklearn_tags__"):
            own = get_tags(learner).input_tags
            tags.input_tags.sparse, tags.input_tags.allow_nan = own.sparse, own.allow_nan
            tags.input_tags.pairwise = own.pairwise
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
        return hasattr(self._learner(), "__sklearn_tags__") and bool(is_regressor(self._learner()))

    def predict(self, X: Any) -> Array:
        return (TargetEstimator if self._gives_values else LabelEstimator).predict(self, X)

    @available_if(lambda self: not self._gives_values)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        return super().predict_proba(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return (TargetEstimator if self._gives_values else LabelEstimator).score(self, X, y, sample_weight)

    def _training_targets(self, X: Any, y: Any) -> Targets:
        """With no out-of-fold errors at hand, a certificate's clip comes from those of the mean."""
        targets = as_targets(y)
        self._training_table(X, y, len(targets))
        means, self.units_ = self._remember_targets(targets)
        self.loss_, self.errors_ = Lp(2), targets.matrix[:: 1 + len(targets) // 1000] - means
        return targets

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self._gives_values:
            tags.estimator_type, tags.classifier_tags, tags.regressor_tags = "regressor", None, RegressorTags()
        else:
            tags.estimator_type, tags.regressor_tags = "classifier", None
            tags.classifier_tags, tags.target_tags.multi_output = ClassifierTags(multi_label=True), False
        return tags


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
