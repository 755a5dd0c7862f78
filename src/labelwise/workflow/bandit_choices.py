"""A bandit as a model that can be scored on labelled rows."""

import copy
from collections.abc import Iterator
from typing import NoReturn

import numpy as np

from labelwise.errors import InputError
from labelwise.models.contract import Model
from labelwise.online.bandit import BanditClassifier
from labelwise.online.odd_rows import warn_of_far_values
from labelwise.outputs.prediction import Prediction
from labelwise.runtime.arrays import Array
from labelwise.tables.table import Table


class BanditChoices(Model):
    """The choices that a bandit would make next, exploring and all, if it were told no loss. It is left as it was."""

    def __init__(self, bandit: BanditClassifier) -> None:
        self.bandit = bandit
        self.label_names_ = bandit.label_names_
        self.loss_ = bandit.loss_
        self.layout_ = bandit.layout_
        self.schema_ = bandit.schema_

    def predict(self, X: Table) -> Array:
        """Rows x labels of 0/1, for the feature columns of a file."""
        bandit = copy.deepcopy(self.bandit)  # Choosing counts the rounds.
        rows = bandit._rows_of_file(X)
        warn_of_far_values(bandit.linear_, rows, X)
        return np.array([bandit._choose(rows.row(at)).labels for at in range(len(rows))])

    def _predictions(self, X: Table) -> Iterator[Prediction]:
        """A bandit gives no probabilities, so the scores are its choices, as 0 and 1."""
        chosen = self.predict(X) > 0
        yield Prediction(scores=lambda: chosen.astype(float), decision=lambda: chosen, top=_no_ranking)

    def _check_parts(self) -> None:
        self.bandit._check_parts()


def _no_ranking(k: int) -> NoReturn:
    raise InputError("A bandit chooses labels and does not rank them. Give a loss of label sets, such as f1.")
