"""What to tell a user whose rows cannot support a demand: the level that they can, and the rows that it would take."""

import math
from bisect import bisect_left
from collections.abc import Sequence

from labelwise.assess.guarantees.demands import Demand
from labelwise.assess.guarantees.model import Cut
from labelwise.assess.guarantees.rule_test import RuleTest
from labelwise.assess.planning import divergence
from labelwise.errors import GuaranteeError, confidence

_STEPS = 200
"""Levels are relaxed in steps of one over this."""
_SPARE = 1.5
"""A sample of just the size at which a test passes on average would fail half the time."""


def refusal(test: RuleTest, demands: Sequence[Demand], n_rows: int) -> GuaranteeError:
    """The error for demands that no rule passed. `n_rows` counts all that were given, the planning rows too."""
    supported = _supported(test, demands)
    rows_needed = _rows_needed(test, demands, n_rows)
    if any(demand.allowed >= 1 for demand in supported):
        levels = "no level"
    else:
        levels = f"at best {', '.join(map(str, supported))}"
    if rows_needed is None:
        remedy = "No rule meets it even on these rows, so it takes a better model."
    else:
        remedy = f"It would take about {rows_needed:,} rows."
    finding = f"{n_rows:,} rows cannot guarantee {', '.join(map(str, demands))} with {confidence(test.delta)}."
    error = GuaranteeError(f"{finding} They support {levels}. {remedy}")
    error.best_levels = tuple(demand.level(demand.allowed) for demand in supported)
    error.rows_needed = rows_needed
    return error


def _supported(test: RuleTest, demands: Sequence[Demand]) -> list[Demand]:
    """The demands, all relaxed by the least amount at which a rule passes."""

    def relaxed(steps: int) -> list[Demand]:
        return [demand.relaxed(steps / _STEPS) for demand in demands]

    def passes(steps: int) -> bool:
        easier = relaxed(steps)
        return test.passes(easier, test.sequence(easier)[0])

    return relaxed(bisect_left(range(_STEPS), True, lo=1, key=passes))


def _rows_needed(test: RuleTest, demands: Sequence[Demand], n_rows: int) -> int | None:
    """About how many rows the hardest demand would take; None if even the safest rule misses one on these."""
    safest = test.sequence(demands)[0]
    evidence = min(_evidence_per_row(test, demand, safest) for demand in demands)
    if evidence <= 0:
        return None
    tested_share = len(test.rows) / n_rows
    estimate = _SPARE * -math.log(test.delta) / evidence / tested_share
    return max(math.ceil(estimate), int(_SPARE * n_rows))


def _evidence_per_row(test: RuleTest, demand: Demand, cut: Cut) -> float:
    """About how much each row adds to the logarithm of the odds against the rule's missing the demand."""
    terms = test.rows.terms(demand, cut)
    if terms.observed >= demand.allowed:
        return 0.0
    most_that_a_bet_gains = 2 * (demand.allowed - terms.observed) / terms.largest
    return min(divergence(terms.observed, demand.allowed), most_that_a_bet_gains) * terms.counted_share
