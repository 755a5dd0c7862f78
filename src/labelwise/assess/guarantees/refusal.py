"""What to tell a user whose rows cannot support a demand: the levels that they can, and the rows that it would take."""

import math
from collections.abc import Iterator, Sequence

from labelwise.assess.guarantees.demands import Demand
from labelwise.assess.guarantees.levels import level_table, nearest_line
from labelwise.assess.guarantees.model import EVERY_SCORED_LABEL, Cut
from labelwise.assess.guarantees.rule_test import RuleTest
from labelwise.assess.guarantees.scored import Scored, pricing_loss
from labelwise.assess.planning import divergence
from labelwise.errors import GuaranteeError, confidence, counted

_SPARE = 1.5
"""A sample of just the size at which a test passes on average would fail half the time."""


class RefusalError(GuaranteeError):
    """Demands that no rule passed."""

    finding = ""
    """The message up to its last sentence, which says how to take a level that is offered."""
    offers_a_level = False

    def advising(self, remedy: str) -> "RefusalError":
        """The same refusal, ending in this sentence."""
        error = RefusalError(f"{self.finding} {remedy}".strip())
        vars(error).update(vars(self))
        return error


def refusal(test: RuleTest, demands: Sequence[Demand], *, from_table: bool) -> RefusalError:
    """The error for demands that no rule passed; with `from_table`, no rule of the table of levels."""
    lines = level_table(test, demands)
    nearest = nearest_line(lines, demands)
    error = RefusalError()
    error.rows_needed = _rows_needed(test.planned_for(demands), demands, len(test.rows))
    wanted = ", ".join(map(str, demands)) + (" on the rows that need no review" if test.reviewing else "")
    choice = " for a level from their table" if from_table else ""
    sentences = [f"{counted(len(test.rows), 'row')} cannot guarantee {wanted} with {confidence(test.delta)}{choice}."]
    if error.rows_needed is None:
        sentences.append("Even the safest rule misses it on these rows, so it takes a better model.")
    else:
        sentences.append(f"It would take about {error.rows_needed:,} rows.")
    sentences += _reach_of_shortlist(test.rows, demands)
    if nearest is None:
        error.best_levels = tuple(demand.level(1) for demand in demands)
        error.finding = " ".join([*sentences, "Their table of levels is empty."])
        return error.advising("")

    loss = pricing_loss(test.rows.loss).name
    others = ", ".join(line.in_words(loss) for line in lines if line is not nearest)
    offer = f"Their table of levels has at best {nearest.in_words(loss)}"
    sentences.append(f"{offer}, and also {others}." if others else f"{offer}.")
    error.best_levels = tuple(demand.level(demand.allowed) for demand in nearest.demands)
    error.finding = " ".join(sentences)
    error.offers_a_level = True
    argument = "max_loss" if test.reviewing else "the demand"
    return error.advising(f"To take one, give it as {argument}, with from_table=True.")


def _reach_of_shortlist(rows: Scored, demands: Sequence[Demand]) -> Iterator[str]:
    """For each demand on recall that a shortlist holds back, the sentence that says how much it can reach."""
    if not rows.answers.shortlisted:
        return
    for demand in demands:
        if demand.metric != "recall":
            continue
        shortfall = rows.terms(demand, EVERY_SCORED_LABEL).observed
        if shortfall > 0:
            reach = math.floor((1 - shortfall) * 1e3) / 1e3
            verdict = f"cannot reach {demand}" if shortfall > demand.allowed else f"leaves less room for {demand}"
            yield (
                f"The model's shortlist {verdict}: a true label beyond it counts as missed, and choosing all of it "
                f"gives {reach:.3f} on these rows."
            )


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
