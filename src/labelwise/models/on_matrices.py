"""What the estimators share that take a matrix as it is."""

import copy
from abc import ABC
from typing import Any

import numpy as np
from scipy import sparse

from labelwise.errors import InputError, listed, warn
from labelwise.features.measurements import need_scaling
from labelwise.models.estimator import LabelEstimator
from labelwise.outputs.labels import Labels
from labelwise.runtime.arrays import Matrix
from labelwise.runtime.parts import Parts
from labelwise.scorers.training import WeightedPart
from labelwise.tables.table import Table


class MatrixEstimator(LabelEstimator, ABC):
    """A classifier that takes `X` as it is, and so needs numbers with no gaps."""

    def _numbers(self, table: Table) -> Matrix:
        """The table as a matrix. Columns of words, and gaps, are refused."""
        if self.schema_.worded:
            names = listed([column.name for column in self.schema_.worded])
            raise InputError(f"{type(self).__name__} takes only numbers, unlike {names}. Use MultilabelClassifier.")
        matrix = self.schema_.numbers(table)
        if np.isnan(matrix.data if sparse.issparse(matrix) else matrix).any():
            raise InputError(
                f"{table.source} has gaps (NaN). Fill them, or use MultilabelClassifier, which takes them."
            )
        return matrix

    def _warn_of_poor_scales(self, matrix: Matrix) -> None:
        if sparse.issparse(matrix):
            return
        poor_columns = np.flatnonzero(need_scaling(matrix))
        if len(poor_columns):
            names = listed(self.schema_.number_names(poor_columns), 4)
            warn(
                f"{type(self).__name__} takes X as it is, and an offset or a stray value drowns what varies in "
                f"{names}. Centre the column and mend such values, or use MultilabelClassifier."
            )

    def _weighted_parts(self, X: Any, y: Any, sample_weight: Any) -> Parts[WeightedPart]:
        """The partitions of Dask data as matrices. It also remembers their labels, columns and rows."""
        parts = self._training_parts(X, y, sample_weight=sample_weight)
        reader = copy.copy(self)  # It goes to the workers, and must not change as this model is fitted.

        def as_numbers(part: tuple[Any, Labels]) -> WeightedPart:
            rows, labels = part
            return reader._numbers(reader._table(rows)), labels, np.ones(len(labels))

        return parts.map(as_numbers)
