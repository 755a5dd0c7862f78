"""The test that a decision rule must pass.

A rule is a `Cut`: other thresholds for the model, or a level of doubt above which a row goes to a person.

Rules are tested in a fixed order, each at level delta, until one fails. To return a rule that misses a demand, the
first such rule in the order must have passed its test, which has chance at most delta. A rule passes only if every
demand does, so several demands share one delta at no cost.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from zlib import crc32

import numpy as np
from scipy import sparse

from labelwise.assess.guarantees.demands import Demand
from labelwise.assess.guarantees.model import Cut
from labelwise.assess.guarantees.scored import Scored
from labelwise.assess.guarantees.sequences import planned_sequence, recall_sequence, review_sequence
from labelwise.features.groups import group_codes
from labelwise.models.promise import Promise
from labelwise.models.search.folds import held_out_units
from labelwise.runtime.arrays import Array, Matrix

_PLANNING_SHARE = 0.25


@dataclass(frozen=True, kw_only=True)
class RuleTest:
    rows: Scored
    """The rows that test the rules."""
    codes: Array | None
    """The number of each of those rows' group, if they are not independent draws one by one."""
    planning: Scored | None
    """Other rows, which put the rules in order."""
    reviewing: bool
    """Whether the rules mark rows for review, and leave the answers as they are."""
    delta: float

    def planned_for(self, demands: Sequence[Demand]) -> "RuleTest":
        """The test with planning rows, unless these demands need none."""
        return self.with_planning_rows if recall_sequence(demands) is None else self

    @cached_property
    def with_planning_rows(self) -> "RuleTest":
        """The test itself if it has such rows; or else the test on three quarters of its rows, planned on the rest."""
        if self.planning is not None:
            return self
        units = np.arange(len(self.rows)) if self.codes is None else self.codes
        # One fixed seed would cut every sorted sample at the same places. The probabilities are left out of the seed,
        # as their last digits differ between processors.
        seed = crc32(_as_bytes(self.rows.answers.chosen) + _as_bytes(self.rows.answers.truth))
        aside = held_out_units(int(units.max()) + 1, _PLANNING_SHARE, seed)[units]
        rest = self.rows.rows(~aside)
        codes = None if self.codes is None else group_codes(self.codes[~aside], len(rest))
        return replace(self, rows=rest, codes=codes, planning=self.rows.rows(aside))

    def sequence(self, demands: Sequence[Demand]) -> list[Cut]:
        """The rules in the order in which they are tested, the safest first."""
        if self.planning is None or len(self.planning) == 0:
            # Demands on recall have an order that needs no rows. For others, only the model as it is can be tested.
            unchanged = Cut()
            return recall_sequence(demands) or [unchanged]
        if self.reviewing:
            (max_loss,) = demands
            return review_sequence(self.planning, max_loss)
        return planned_sequence(self.planning, demands)

    def passes(self, demands: Sequence[Demand], cut: Cut) -> bool:
        """Whether the rows show, at level delta, that this rule meets every demand."""
        return all(
            self.rows.terms(demand, cut).by_group(self.codes).is_at_most(demand.allowed, self.delta)
            for demand in demands
        )

    def best_rule(self, demands: Sequence[Demand]) -> Cut | None:
        """The last rule to pass before one fails; None if the first fails."""
        passed = list(takewhile(lambda cut: self.passes(demands, cut), self.sequence(demands)))
        return passed[-1] if passed else None

    def promise(self, demand: Demand, cut: Cut, scope: tuple[str, ...], notes: tuple[str, ...]) -> Promise:
        """What can be said of a rule that passed. `scope` has the clauses that qualify every promise on these rows."""
        by_row = self.rows.terms(demand, cut)
        terms = by_row.by_group(self.codes)
        claim = demand.in_words()
        answered = 1.0
        if cut.most_doubt is not None:
            claim += " on the rows that need no review"
            answered = by_row.counted_share
        # A pooled figure counts only so many labels a row, and its sentence must say so.
        cap = self.rows.cap(demand)
        cap_clauses = cap.scope() if demand.needs_cap else ()
        most = cap.most if cap_clauses else None
        # A model file holds no code, so only the function that the model was trained for is given again on loading.
        is_on_a_function = demand.loss is not None and demand.loss.traits.opaque
        is_on_another_function = is_on_a_function and demand.loss != self.rows.loss
        return Promise(
            demand=str(demand),
            sentence=", ".join([claim, *demand.rows_left_out(), *cap_clauses, *scope]),
            delta=self.delta,
            n=len(terms),
            observed=demand.level(terms.observed),
            answered=answered,
            needs_function=is_on_another_function,
            most_unseen=None if self.rows.answers.shortlisted else most,
            most_labels=most if self.rows.answers.shortlisted else None,
            notes=notes,
        )


def _as_bytes(marks: Matrix) -> bytes:
    """Which cells are true, as bytes that depend on nothing else."""
    return bytes((np.array(marks.nonzero(), np.int64) if sparse.issparse(marks) else marks).tobytes())
