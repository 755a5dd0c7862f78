"""The part of a batch model that answers. `models/estimator.py` adds training, and what scikit-learn expects.

Nothing here imports scikit-learn, which takes longer than all the rest of `labelwise predict`.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

from labelwise.decisions.rules import Rule
from labelwise.errors import require
from labelwise.features.encoder import Encoder
from labelwise.features.plain_rows import PlainRows, plain_rows
from labelwise.features.reference import Reference
from labelwise.features.schema import Schema, warn_of_empty_rows
from labelwise.features.sketch import RowSketch
from labelwise.models.contract import Model
from labelwise.outputs.prediction import Prediction
from labelwise.runtime.arrays import Array, dense, row_chunks
from labelwise.scorers.base import Scorer
from labelwise.tables.inputs import as_table
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table


class TableModel(Model):
    """A model that remembers which columns and which rows it was trained on."""

    schema_: Schema
    seen_: RowSketch
    groups_: Array | None = None
    """Hashes of the groups that trained it, if it was given any."""
    encoder_: Encoder | None = None
    """What turns its columns into features, if it does that itself."""
    reference_: Reference | None = None
    """What `drift` compares new rows with."""

    @property
    def n_features_in_(self) -> int:
        return self.schema_.n_numbers + len(self.schema_.worded)

    @abstractmethod
    def _predict(self, rows: Any) -> Prediction:
        """The prediction for one of the `_chunks`."""

    def _predictions(self, X: Any) -> Iterator[Prediction]:
        return map(self._predict, self._chunks(X))

    def predict(self, X: Any) -> Array:
        return dense(self._decisions(X))

    def _as_table(self, X: Any) -> Table:
        return as_table(X)

    def _table(self, X: Any) -> Table:
        """New rows, with their columns matched to those of training."""
        return self.schema_.matched(self._as_table(X), type(self).__name__)

    def _readable(self, X: Any) -> Table:
        """As `_table`, for a caller that reads the cells and has the model answer for changed ones."""
        return self._table(X)

    def _remember_reference(self, reference: Reference | None) -> None:
        self.reference_ = reference

    def _chunks(self, X: Any) -> Iterator[Any]:
        """New rows, few enough at a time that the work on them takes little memory."""
        table = self._table(X)
        warn_of_empty_rows(table, self.schema_.empty_rows(table))
        cells_per_row = max(0 if self._shortlists else len(self.label_names_), table.frame_bytes_per_row // 2, 1000)
        for rows in row_chunks(len(table), cells_per_row):
            yield table if rows == slice(0, len(table)) else table.rows(rows)

    def _check_parts(self) -> None:
        """Predict for one blank row, which shows whether the parts read from a file fit together."""
        answer = self.predict(self.schema_.blank_row())
        require(answer.shape in ((1,), (1, len(self.label_names_))), "one answer per label")
        self._check_origin()

    def _check_origin(self) -> None:
        require(isinstance(self.seen_, RowSketch) and isinstance(self.layout_, Layout | None), "a sketch and a layout")
        largest = self.largest_weight_
        require(largest is None or (isinstance(largest, float) and 0 < largest < math.inf), "a positive largest weight")
        require(isinstance(self.reference_, Reference | None), "a reference")
        if self.reference_ is not None:
            self.reference_.check(self.schema_, len(self.label_names_))


class SearchedModel(TableModel):
    """What a search leaves: an encoder, a scorer and a decision rule."""

    encoder_: Encoder
    scorer_: Scorer
    rule_: Rule

    def __init__(self, **settings: Any) -> None:
        """The `settings` are those of the estimator that was saved."""
        vars(self).update(settings)

    def _plain_rows(self, X: Any) -> PlainRows | None:
        if isinstance(X, PlainRows):
            return X
        return plain_rows(X, self.schema_) if "encoder_" in vars(self) else None

    def _chunks(self, X: Any) -> Iterator[Table | PlainRows]:
        rows = self._plain_rows(X)
        return super()._chunks(X) if rows is None else iter([rows])
