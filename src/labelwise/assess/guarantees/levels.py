"""The table of the levels that some rows support, from which a user may take any line after seeing them all.

A few rules are fixed by the planning rows, whatever level is demanded. Each then gets a bound on the testing rows, at
its share of delta. By the union bound all hold together, so no way of choosing among them makes a promise less sure.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from labelwise.assess.guarantees.demands import Demand
from labelwise.assess.guarantees.model import Cut
from labelwise.assess.guarantees.rule_test import RuleTest
from labelwise.assess.guarantees.scored import Scored
from labelwise.assess.guarantees.sequences import review_cuts, sparse_thresholds
from labelwise.errors import percent

_TABLES = 3
"""So many tables may be shown side by side, and share delta: those of recall, of precision and of review."""
_LINES = 5
_ABOVE_THE_STRICTEST = 1.1
"""The last bit of strictness costs the most, so the first line stops short of it."""


@dataclass(frozen=True)
class Line:
    """A rule, the levels that it is shown to meet, and its price on the testing rows."""

    demands: tuple[Demand, ...]
    cut: Cut
    loss: float
    """The model's own loss, on the rows that need no review."""
    answered: float
    """The share of the rows that need no review."""
    price: float
    """What a user would keep low: the share that goes to review if the rule sends any, or else the `pricing_loss`."""

    def shortfall(self, demands: Sequence[Demand]) -> float:
        """By how much it misses the hardest of these demands; 0 if it meets them all."""
        return max(0, *(shown.allowed - wanted.allowed for shown, wanted in zip(self.demands, demands, strict=True)))

    def in_words(self, loss: str) -> str:
        """`loss` is the name of the `pricing_loss`."""
        levels = " with ".join(map(str, self.demands))
        if self.cut.most_doubt is None:
            return f"{levels} ({loss} loss {self.price:.3f})"
        return f"{levels} ({percent(self.answered)} of rows answered)"


def level_table(test: RuleTest, demands: Sequence[Demand]) -> list[Line]:
    """The lines for demands of these kinds, the dearest first. Their levels play no part."""
    planned = test.with_planning_rows
    cuts = _rules(planned, demands)
    n_bounds = _TABLES * len(cuts) * len(demands)
    lines = [_line(planned, demands, cut, test.delta / n_bounds) for cut in cuts]
    lines = [line for line in lines if all(demand.allowed < 1 for demand in line.demands)]
    # A user may well demand a line's level in the usual way, and should not then be refused.
    lines = [line for line in lines if _passes_the_usual_test(test, line)] or lines
    kept: list[Line] = []
    for line in sorted(lines, key=lambda line: (line.price, sum(each.allowed for each in line.demands))):
        if all(cheaper.shortfall(line.demands) > 0 for cheaper in kept):
            kept.append(line)
    return kept[::-1]


def nearest_line(lines: Sequence[Line], demands: Sequence[Demand]) -> Line | None:
    """The cheapest line that meets the demands, or else the one that misses them by least."""
    return min(lines, key=lambda line: (line.shortfall(demands), line.price), default=None)


def _passes_the_usual_test(test: RuleTest, line: Line) -> bool:
    usual = test.planned_for(line.demands)
    return usual.passes(line.demands, usual.sequence(line.demands)[0])


def _line(test: RuleTest, demands: Sequence[Demand], cut: Cut, delta: float) -> Line:
    by_row = [test.rows.terms(demand, cut) for demand in demands]
    bounds = [terms.by_group(test.codes).upper_bound(delta) for terms in by_row]
    shown = tuple(replace(demand, allowed=_rounded_up(bound)) for demand, bound in zip(demands, bounds, strict=True))
    if test.reviewing:
        (losses,) = by_row
        return Line(shown, cut, loss=losses.observed, answered=losses.counted_share, price=1 - losses.counted_share)
    price = test.rows.risk(cut)
    loss = test.rows.plain_risk if test.rows.loss.traits.ranks else price
    return Line(shown, cut, loss=loss, answered=1.0, price=price)


def _rounded_up(bound: float) -> float:
    """To three decimals, or to two digits if that takes more."""
    decimals = max(3, 1 - math.floor(math.log10(bound)))
    return float(math.ceil(bound * 10**decimals) / 10**decimals)


def _rules(test: RuleTest, demands: Sequence[Demand]) -> list[Cut]:
    """The rules of a table. Each named label has a threshold of its own, and all of them move together."""
    if test.planning is None or len(test.planning) == 0:
        return []
    ladders: dict[str | None, list[Cut]] = {}
    for demand in demands:
        ladders.setdefault(demand.label, []).extend(_ladder(test, test.planning, demand))
    overall = ladders.pop(None, [])
    rules = [
        replace(first, named=tuple(pair for cut in others for pair in cut.named))
        for first, *others in zip_longest(overall, *ladders.values(), fillvalue=Cut())
    ]
    return list(dict.fromkeys(rules))


def _ladder(test: RuleTest, planning: Scored, demand: Demand) -> list[Cut]:
    """A few rules, from about the strictest in reach to that of the model as it is."""
    cuts = review_cuts(planning) if test.reviewing else [*sparse_thresholds(planning, demand), Cut()]
    bounds = np.array([_expected_bound(test, planning, demand, cut) for cut in cuts])
    if test.reviewing:  # The lines are evenly spread in the share that is answered.
        return [cuts[round(at)] for at in np.linspace(bounds.argmin(), len(cuts) - 1, _LINES)]
    strictest = _ABOVE_THE_STRICTEST * bounds.min()
    risks = np.array([planning.risk(cut) for cut in cuts])
    # Even steps in the square root put the lines about equally many standard errors apart.
    levels = np.linspace(math.sqrt(strictest), math.sqrt(bounds[-1]), _LINES)[:-1] ** 2
    cheapest = [np.argmin(np.where(bounds <= level, risks, np.inf)) for level in levels if level < bounds[-1]]
    return [*(cuts[at] for at in cheapest), cuts[-1]]


def _expected_bound(test: RuleTest, planning: Scored, demand: Demand, cut: Cut) -> float:
    """About the bound that the rule will get, if the testing rows are like the planning rows."""
    terms = planning.terms(demand, cut)
    n_draws = len(test.rows) if test.codes is None else int(test.codes.max()) + 1
    mean_denominator = terms.denominators.mean()
    if mean_denominator == 0:
        return 1.0
    rate = terms.observed
    evidence_per_draw = math.log(_TABLES * _LINES / test.delta) / n_draws
    variance = np.var(terms.numerators - rate * terms.denominators)
    # As in Bernstein's inequality, one part of the margin is for the spread seen, and one for errors that were not.
    for_spread = math.sqrt(2 * variance * evidence_per_draw)
    for_the_unseen = terms.largest * (1 - rate) * evidence_per_draw
    return min(rate + math.hypot(for_spread, for_the_unseen) / float(mean_denominator), 1.0)
