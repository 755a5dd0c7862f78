"""The part of `MultilabelClassifier` that answers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from labelwise.errors import require
from labelwise.features.plain_rows import PlainRows
from labelwise.models.search.labels import probabilities
from labelwise.models.trained import SearchedModel
from labelwise.outputs.ancestry import Ancestry
from labelwise.outputs.descriptions import as_descriptions
from labelwise.outputs.prediction import Prediction
from labelwise.runtime.arrays import Matrix
from labelwise.scorers.calibration import Calibration
from labelwise.tables.table import Table


class TrainedClassifier(SearchedModel):
    descriptions: Mapping[Any, str] | None = None
    ancestry_: Ancestry | None = None
    """The hierarchy, applied to `label_names_`."""
    adds_ancestors_: bool = False
    """Whether its rows and its answers are given their labels' ancestors."""
    shortlist_: int | None = None
    calibration_: Calibration
    """From the scorer's scores to probabilities."""

    @property
    def _shortlists(self) -> bool:
        return self.shortlist_ is not None

    @property
    def _descriptions(self) -> Mapping[str, str]:
        if self.descriptions is None:
            return {}
        given = as_descriptions(self.descriptions)
        return {name: given[name] for name in self.label_names_ if name in given}

    @property
    def _ancestry(self) -> Ancestry | None:
        return self.ancestry_

    @property
    def _adds_ancestors(self) -> bool:
        return self.adds_ancestors_

    def _check_parts(self) -> None:
        ancestry = self.ancestry_
        fits = ancestry is None or (isinstance(ancestry, Ancestry) and list(ancestry.labels) == self.label_names_)
        require(fits, "a hierarchy over the model's labels")
        super()._check_parts()

    def _predict(self, table: Table | PlainRows) -> Prediction:
        scores = probabilities(self.scorer_.scores(self.encoder_.transform(table)), self.calibration_, self.ancestry_)

        def decision() -> Matrix:
            return scores.spread(self.rule_.decide(scores))

        if self._shortlists and self.single_classes_ is not None:
            # The class may lie beyond the shortlist, so the probabilities on it add up to at most 1.
            totals = np.maximum(scores.values.sum(1, keepdims=True, dtype=float), 1)
            return Prediction(scores=lambda: scores.spread(scores.values / totals), decision=decision)
        return self._from_probabilities(lambda: scores.spread(scores.values), decision)
