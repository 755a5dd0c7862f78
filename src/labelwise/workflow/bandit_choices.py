"""A bandit as a model that can be scored on labelled rows."""

import copy
from dataclasses import dataclass

import numpy as np

from labelwise.features.schema import Schema
from labelwise.losses.base import Loss
from labelwise.online.bandit import BanditClassifier
from labelwise.online.inputs import as_rows
from labelwise.online.odd_rows import warn_of_far_values
from labelwise.outputs.labels import position_names
from labelwise.runtime.arrays import Array
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table


@dataclass(frozen=True)
class BanditChoices:
    """The choices that it would make next, exploring and all, if it were told no loss."""

    bandit: BanditClassifier
    label_names_: list[str]
    loss_: Loss
    layout_: Layout | None
    schema_: Schema | None

    @classmethod
    def of(cls, bandit: BanditClassifier) -> "BanditChoices":
        """Only a stream's checkpoint knows its labels' names and its file's columns."""
        state = vars(bandit)
        names = state.get("label_names_") or list(position_names(bandit.n_labels))
        return cls(bandit, names, bandit.loss_, state.get("layout_"), state.get("schema_"))

    def predict(self, X: Table) -> Array:
        rows = as_rows(X, lambda table: self.schema_ or Schema.fit(table))
        bandit = copy.deepcopy(self.bandit)  # Choosing counts the rounds.
        bandit._begin()
        warn_of_far_values(bandit.linear_, rows, X)
        return np.array([bandit._choose(rows.row(row)).labels for row in range(len(rows))])
