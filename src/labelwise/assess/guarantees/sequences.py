"""The order in which rules are tested. It is fixed before the testing rows are seen, so it can cost power but
never validity: from the rule likeliest to pass, step by step toward the one of least loss."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.beliefs import doubt
from labelwise.assess.guarantees.demands import Demand, Terms
from labelwise.assess.guarantees.model import Cut
from labelwise.assess.measuring import measure
from labelwise.losses.base import Loss
from labelwise.runtime.arrays import Array

_LEVELS = np.concatenate(
    [
        [-1, 0],
        special.expit(np.linspace(-12, -6, 20, endpoint=False)),
        special.expit(np.arange(-6, 6, 0.05)),
        special.expit(np.linspace(6, 14, 20)),
    ]
)
_STEPS = 100


@dataclass(frozen=True)
class Scored:
    """Rows with a model's own answers and its probabilities."""

    answers: LabelAnswers
    P: Array
    loss: Loss

    def __len__(self) -> int:
        return len(self.P)

    def rows(self, which: Array) -> "Scored":
        return Scored(self.answers.part(which, self.P.shape[1]), self.P[which], self.loss)

    def under(self, cut: Cut) -> LabelAnswers:
        return replace(self.answers, chosen=cut.decide(self.P, self.answers.chosen))

    def terms(self, demand: Demand, cut: Cut) -> Terms:
        capped = cut.level is not None and cut.most is not None
        terms = demand.terms(self.under(cut), (cut.most or 0) + len(cut.named) if capped else self.P.shape[1])
        if cut.most_doubt is None:
            return terms
        answered = self.doubts <= cut.most_doubt
        return replace(terms, parts=terms.parts * answered, wholes=terms.wholes * answered)

    @cached_property
    def doubts(self) -> Array:
        return doubt(self.loss, self.P, self.answers.chosen)

    def safety(self, demands: Sequence[Demand], cut: Cut) -> float:
        """By how many standard errors the rule meets the hardest of the demands on these rows."""
        margins = []
        for demand in demands:
            if (key := (demand.metric, demand.pooled, demand.label, id(demand.loss), cut)) not in self._figures:
                terms = self.terms(demand, cut)
                self._figures[key] = terms.parts.sum(), terms.wholes.sum(), np.square(terms.wholes, dtype=float).sum()
            (parts, wholes, squares), allowed = self._figures[key], demand.allowed
            spread = math.sqrt(allowed * (1 - allowed) * squares)
            margins.append((allowed * wholes - parts) / spread if spread else -np.inf)
        return float(min(margins))

    def risk(self, cut: Cut) -> float:
        if cut not in self._figures:
            self._figures[cut] = self.loss.risk_of(measure(self.under(cut), self.loss).tally)
        return float(self._figures[cut])

    @cached_property
    def _figures(self) -> dict[object, Any]:
        """A refusal plans again for each level that it tries."""
        return {}


def recall_sequence(demands: Sequence[Demand]) -> list[Cut] | None:
    """Recall only falls as a threshold rises, so demands on it alone need no rows to order them."""
    if any(demand.metric != "recall" or demand.label is not None for demand in demands):
        return None
    return [*(Cut(float(level)) for level in _LEVELS[_LEVELS <= 0.5]), Cut()]


def review_sequence(planning: Scored, demand: Demand) -> list[Cut]:
    cuts = [
        Cut(most_doubt=float(most))
        for most in (*np.unique(np.quantile(planning.doubts, np.linspace(0, 1, _STEPS))), 1e9)
    ]
    return cuts[int(np.argmax([planning.safety([demand], cut) for cut in cuts])) :]


def planned_sequence(planning: Scored, demands: Sequence[Demand]) -> list[Cut]:
    """One threshold serves the demands on all labels, and one each named label. Each step moves the safest of them."""
    labels = list(dict.fromkeys(demand.label for demand in demands))
    paths = [_path(planning, [demand for demand in demands if demand.label == label], label) for label in labels]
    at, cuts = [0] * len(paths), []
    while True:
        own = [path[step][0] for path, step in zip(paths, at, strict=True)]
        overall = own[labels.index(None)] if None in labels else Cut()
        cuts.append(replace(overall, named=tuple(pair for cut in own for pair in cut.named)))
        if not (movable := [k for k, path in enumerate(paths) if at[k] + 1 < len(path)]):
            return [*cuts, Cut()] if cuts[-1] != Cut() else cuts
        at[max(movable, key=lambda k: paths[k][at[k] + 1][1])] += 1


def _path(planning: Scored, demands: Sequence[Demand], label: str | None) -> list[tuple[Cut, float]]:
    if planning.answers.single_class:
        return [(Cut(), 0)]
    if label is not None:
        column = planning.answers.names.index(label)
        cuts = [Cut(named=((column, float(level)),)) for level in _LEVELS]
    else:
        capped = any(demand.pooled and demand.metric == "precision" for demand in demands)
        cuts = [
            Cut(float(level), int(planning.answers.truth.sum(1).max(initial=1)) if capped else None)
            for level in _LEVELS
        ]
    # Every fourth rule is measured, and the others are taken to lie between.
    some = np.arange(0, len(cuts), 4)
    safety = np.interp(range(len(cuts)), some, np.maximum([planning.safety(demands, cuts[at]) for at in some], -1e9))
    losses = [planning.risk(cuts[at]) for at in some]
    first, last = int(safety.argmax()), int(some[np.argmin(losses)])
    if planning.safety(demands, Cut()) >= safety[first]:
        return [(Cut(), 0)]
    steps = range(first, last + 1) if first <= last else range(first, last - 1, -1)
    return [(cuts[at], float(safety[at])) for at in steps]
