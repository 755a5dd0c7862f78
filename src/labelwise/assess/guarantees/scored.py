"""Labelled rows with a model's probabilities, on which any decision rule can be measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.guarantees.demands import Demand
from labelwise.assess.guarantees.model import Cut
from labelwise.assess.measuring import measure
from labelwise.bounds.terms import Terms
from labelwise.decisions.doubt import doubt
from labelwise.losses.base import Loss
from labelwise.outputs.prediction import Prediction
from labelwise.runtime.arrays import Array


class _Sums(NamedTuple):
    numerators: float
    denominators: float
    squared_denominators: float


@dataclass(frozen=True)
class Scored:
    answers: LabelAnswers
    """Under the model's own rule."""
    probabilities: Array
    loss: Loss

    # A table plans again for each of its levels, and would measure the same rules many times.
    _sums: dict[object, _Sums] = field(default_factory=dict, init=False)
    _risks: dict[Cut, float] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.answers)

    def rows(self, which: Array) -> "Scored":
        return Scored(self.answers.rows(which), self.probabilities[which], self.loss)

    @cached_property
    def doubts(self) -> Array:
        return doubt(self.loss, self.probabilities, self.answers.chosen)

    def terms(self, demand: Demand, cut: Cut) -> Terms:
        """The figure that `demand` is on, under the rule `cut`. Rows that go to review have no part in it."""
        most_chosen = len(self.answers.names)
        if cut.level is not None and cut.most is not None:
            most_chosen = cut.most + len(cut.named)
        terms = demand.terms(self._under(cut), most_chosen)
        return terms if cut.most_doubt is None else terms.only(self.doubts <= cut.most_doubt)

    def safety(self, demands: Sequence[Demand], cut: Cut) -> float:
        """By how many standard errors the rule meets the hardest of the demands on these rows."""
        return min(self._margin(demand, cut) for demand in demands)

    def risk(self, cut: Cut) -> float:
        """The model's loss on these rows, under the rule `cut`."""
        if cut not in self._risks:
            self._risks[cut] = self.loss.risk_of(measure(self._under(cut), self.loss).tally)
        return self._risks[cut]

    def _margin(self, demand: Demand, cut: Cut) -> float:
        key = demand.metric, demand.pooled, demand.label, id(demand.loss), cut
        if key not in self._sums:
            terms = self.terms(demand, cut)
            squares = np.square(terms.denominators, dtype=float)
            self._sums[key] = _Sums(terms.numerators.sum(), terms.denominators.sum(), squares.sum())
        sums = self._sums[key]
        standard_error = math.sqrt(demand.allowed * (1 - demand.allowed) * sums.squared_denominators)
        room = demand.allowed * sums.denominators - sums.numerators
        return float(room / standard_error) if standard_error else -math.inf

    def _under(self, cut: Cut) -> LabelAnswers:
        prediction = Prediction(scores=lambda: self.probabilities, decision=lambda: self.answers.chosen)
        return replace(self.answers, chosen=cut.decide(prediction))
