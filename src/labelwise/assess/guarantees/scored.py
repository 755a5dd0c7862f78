"""Labelled rows with a model's probabilities, on which any decision rule can be measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.caps import Cap, SizeCap, UnseenCap
from labelwise.assess.guarantees.demands import Demand
from labelwise.assess.guarantees.model import EVERY_SCORED_LABEL, Cut
from labelwise.assess.measuring import measure
from labelwise.bounds.terms import Terms
from labelwise.decisions.doubt import doubt
from labelwise.losses.base import Loss
from labelwise.losses.label_sets import FBeta
from labelwise.outputs.prediction import Prediction
from labelwise.runtime.arrays import Array, Matrix


class _Sums(NamedTuple):
    numerators: float
    denominators: float
    squared_denominators: float


@dataclass(frozen=True)
class Scored:
    answers: LabelAnswers
    """Under the model's own rule, and with its probabilities."""
    loss: Loss

    # A table plans again for each of its levels, and would measure the same rules many times.
    _sums: dict[object, _Sums] = field(default_factory=dict, init=False)
    _risks: dict[Cut, float] = field(default_factory=dict, init=False)
    _unchanged_terms: dict[object, Terms] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.answers)

    def rows(self, which: Array) -> "Scored":
        return Scored(self.answers.rows(which), self.loss)

    @property
    def probabilities(self) -> Matrix:
        return self.answers.probabilities

    @cached_property
    def doubts(self) -> Array:
        return doubt(self.loss, self.probabilities, self.answers.chosen)

    def cap(self, demand: Demand) -> Cap:
        """What limits one row's part in a pooled figure. It is the same for every rule, as they share one delta."""
        if not (self.answers.shortlisted and demand.needs_cap):
            return self._unseen_cap
        return self._cap_on_true_labels if demand.loss is None else self._cap_on_all_labels

    @cached_property
    def _unseen_cap(self) -> Cap:
        return UnseenCap.of(self.answers)

    @cached_property
    def _cap_on_true_labels(self) -> Cap:
        return SizeCap.of(self.answers, None)

    @cached_property
    def _cap_on_all_labels(self) -> Cap:
        return SizeCap.of(self.answers, self.answers.chosen + self._under(EVERY_SCORED_LABEL).chosen)

    def terms(self, demand: Demand, cut: Cut) -> Terms:
        """The figure that `demand` is on, under the rule `cut`. Rows that go to review have no part in it."""
        if demand.is_on_ranking or (cut.level is None and not cut.named):
            key = _kind(demand)
            if key not in self._unchanged_terms:
                self._unchanged_terms[key] = self._on_all_rows(demand, Cut())
            terms = self._unchanged_terms[key]
        else:
            terms = self._on_all_rows(demand, cut)
        return terms if cut.most_doubt is None else terms.only(self.doubts <= cut.most_doubt)

    def _on_all_rows(self, demand: Demand, cut: Cut) -> Terms:
        most_chosen = len(self.answers.names)
        if cut.level is not None and cut.most is not None:
            most_chosen = cut.most + len(cut.named)
        return demand.terms(self._under(cut), most_chosen, self.cap(demand))

    def safety(self, demands: Sequence[Demand], cut: Cut) -> float:
        """By how many standard errors the rule meets the hardest of the demands on these rows."""
        return min(self._margin(demand, cut) for demand in demands)

    def risk(self, cut: Cut) -> float:
        """What the rule `cut` costs on these rows, by the `pricing_loss`."""
        if cut not in self._risks:
            loss = pricing_loss(self.loss)
            self._risks[cut] = loss.risk_of(measure(self._under(cut), loss).tally)
        return self._risks[cut]

    @cached_property
    def plain_risk(self) -> float:
        """The model's loss on these rows, under its own rule."""
        return self.loss.risk_of(measure(self.answers, self.loss).tally)

    def _margin(self, demand: Demand, cut: Cut) -> float:
        key = _kind(demand), cut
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


def pricing_loss(model_loss: Loss) -> Loss:
    """The loss that tells what a threshold costs. None changes a ranking, so a loss of rankings gives way to F1."""
    return FBeta(1) if model_loss.traits.ranks else model_loss


def _kind(demand: Demand) -> object:
    """A key that demands share if they differ only in their level."""
    return demand.metric, demand.pooled, demand.label, id(demand.loss)
