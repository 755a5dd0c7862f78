"""What a booster reads of the features."""

from dataclasses import dataclass

import numpy as np

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.runtime.arrays import Array, Matrix, side_by_side
from labelwise.runtime.stored import stored
from labelwise.scorers.columns import splitting_columns

_MOST_TERMS = 300
_MOST_LEVELS_APART = 8
"""A category with more levels than this is worth a code."""


@stored("scorer.boosting_inputs")
@dataclass(frozen=True)
class Inputs:
    """A code for each of some categories, and then some columns as they are.

    A split on a code sends any set of levels left. One on a level's own column peels off only that level.
    """

    coded: Array
    """Categories x 2: where the columns of each start and stop."""
    columns: Array

    def __post_init__(self) -> None:
        require(self.coded.ndim == 2 and self.coded.shape[1] == 2 and self.columns.ndim == 1, "lists of columns")

    @classmethod
    def of(cls, features: Features, *, with_codes: bool) -> "Inputs":
        columns = splitting_columns(features, _MOST_TERMS)
        coded = [
            (start, stop) for start, stop in features.categories if with_codes and stop - start > _MOST_LEVELS_APART
        ]
        for start, stop in coded:
            columns = columns[(columns < start) | (columns >= stop)]
        return cls(np.array(coded, np.int64).reshape(-1, 2), columns)

    @property
    def code_columns(self) -> range:
        return range(len(self.coded))

    def number_columns(self, features: Features) -> Array:
        """The positions, among what it reads, of the columns that stand for no category."""
        is_level = np.zeros(features.matrix.shape[1], bool)
        for start, stop in features.categories:
            is_level[start:stop] = True
        return len(self.coded) + np.flatnonzero(~is_level[self.columns])

    def width(self, features: Features) -> int:
        """How many columns it reads, with all the levels of a category as one."""
        return len(features.categories) + len(self.number_columns(features))

    def read(self, features: Features) -> Matrix:
        """A level that training did not have gets the code 0."""
        X = features.presence
        codes = [
            (X[:, start:stop] != 0) @ np.arange(1, stop - start + 1, dtype=np.float32) for start, stop in self.coded
        ]
        return side_by_side([*(code[:, None] for code in codes), X[:, self.columns]]) if codes else X[:, self.columns]
