"""A model with rows that are fit to test it, from which come its table of levels and its guarantees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labelwise.assess.answers import batch_loss, label_answers
from labelwise.assess.guarantees.candidates import sized_candidates
from labelwise.assess.guarantees.demands import Demand, as_demands
from labelwise.assess.guarantees.draws import draws_of, unfit_rows_error, warn_of_copies
from labelwise.assess.guarantees.levels import level_table, nearest_line
from labelwise.assess.guarantees.model import Cut, GuaranteedModel
from labelwise.assess.guarantees.refusal import refusal
from labelwise.assess.guarantees.rule_test import RuleTest
from labelwise.assess.guarantees.scored import Scored
from labelwise.assess.measuring import WITH_ANCESTORS
from labelwise.assess.provenance import Provenance, Vetting
from labelwise.assess.weighting import alike_scope
from labelwise.errors import InputError
from labelwise.models.classifier import MultilabelClassifier
from labelwise.models.contract import Predictor
from labelwise.models.foreign import no_probabilities_error, unwrapped

_LEAST_PLANNING_ROWS = 20


@dataclass(frozen=True, kw_only=True)
class Examination:
    model: Predictor
    X: Any
    Y: Any
    groups: Any
    test: RuleTest
    vetting: Vetting
    scope: tuple[str, ...]
    """The clauses that qualify any promise on these rows."""

    @classmethod
    def of(
        cls, model: Predictor, X: Any, Y: Any, *, groups: Any, reviewing: bool, delta: float, scope: Sequence[str] = ()
    ) -> "Examination":
        """Score the rows, and refuse them unless they are independent draws for the model.

        `reviewing` asks for rules that mark rows for review. `scope` has the clauses that only the caller knows of.
        """
        scorer, rows = unwrapped(_without_voided_rules(model, reviewing), X)
        scored = _scored(scorer, rows, Y)
        vetting = _vetted(model, X, groups)
        if reviewing and not scored.loss.traits.by_row:
            name = scored.loss.name
            raise InputError(f"max_loss needs a loss for each row, and {name} pools them. Train for f1 or subset.")
        codes, draws_scope = draws_of(vetting.overlap, groups, len(scored))
        if scored.answers.with_ancestors:
            scope = (*scope, WITH_ANCESTORS)
        scope = (*scope, *alike_scope([model], None))
        planning = _out_of_fold(scorer, scored)
        test = RuleTest(rows=scored, codes=codes, planning=planning, reviewing=reviewing, delta=delta)
        return cls(model=model, X=X, Y=Y, groups=groups, test=test, vetting=vetting, scope=(*draws_scope, *scope))

    def demands(self, given: Any) -> list[Demand]:
        """Read what the user asked for: the most loss if rows are to be reviewed, and otherwise any demands."""
        scored = self.test.rows
        demands = as_demands((scored.loss, given) if self.test.reviewing else given, scored.loss, scored.answers.names)
        if scored.answers.single_class and any(each.loss is None for each in demands):
            raise InputError(
                "With one class per row there is no threshold to move. Use max_loss, or train on label sets."
            )
        if scored.answers.with_ancestors and any(each.label is not None for each in demands):
            raise InputError(
                "A threshold for one label could choose it without its ancestors, which this model's answers must "
                "have. Make the demand of all labels, or train without with_ancestors and hierarchical_f1."
            )
        return demands

    def guaranteed(self, demands: Sequence[Demand], *, from_table: bool) -> GuaranteedModel:
        """The model under the best rule that passes; with `from_table`, the best of those in the table of levels."""
        warn_of_copies(self.vetting)
        if from_table:
            test = self.test.with_planning_rows
            line = nearest_line(level_table(self.test, demands), demands)
            cut = line.cut if line is not None and line.shortfall(demands) == 0 else None
        else:
            test = self.test.planned_for(demands)
            cut = test.best_rule(demands)
        if cut is None:
            raise refusal(self.test, demands, from_table=from_table)
        return self._wrapped(test, demands, cut)

    def _wrapped(self, test: RuleTest, demands: Sequence[Demand], cut: Cut) -> GuaranteedModel:
        """The model under a rule that passed `test`."""
        scored = self.test.rows
        promises = [test.promise(each, cut, self.scope, self.vetting.notes) for each in demands]
        if cut.most_doubt is not None and (sized := sized_candidates(scored, cut.most_doubt)):
            least, estimate = sized
            cut = replace(cut, least_candidate=least)
            promises = [replace(promise, candidates=estimate) for promise in promises]
        guaranteed = GuaranteedModel(_without_voided_rules(self.model, test.reviewing))
        guaranteed._remember_test(self.model, self.X, self.Y, scored.answers, self.groups)
        guaranteed._remember_rule(cut, scored.loss, promises)
        return guaranteed


def _without_voided_rules(model: Predictor, reviewing: bool) -> Predictor:
    """The model without the guarantees that a new one voids. New thresholds void all; a review voids another."""
    while isinstance(model, GuaranteedModel) and (model.reviews or not reviewing):
        model = model.estimator
    return model


def _scored(model: Predictor, X: Any, Y: Any) -> Scored:
    answers = label_answers(model, X, Y, with_scores=True)
    if answers.probabilities is None:
        raise no_probabilities_error(model)
    return Scored(answers, batch_loss(model, answers))


def _vetted(model: Predictor, X: Any, groups: Any) -> Vetting:
    """What is known of these rows. It raises an error if they are not independent draws for the model."""
    provenance = Provenance.of(model)
    vetting = provenance.vet([provenance.hashes(X)], groups)
    if vetting.obstacle is not None:
        raise unfit_rows_error(vetting.obstacle)
    return vetting


def _out_of_fold(model: Predictor, like: Scored) -> Scored | None:
    """The training rows that the model kept with their out-of-fold scores, which can plan a test at no cost in rows."""
    if not isinstance(model, MultilabelClassifier) or model.out_of_fold_.truth.shape[0] < _LEAST_PLANNING_ROWS:
        return None
    kept = model.out_of_fold_
    answers = replace(
        like.answers,
        truth=kept.truth,
        chosen=kept.chosen,
        unknown=kept.unknown,
        outside=np.zeros(kept.truth.shape[0], int),
        probabilities=kept.probabilities.astype(float),
        rankings={},
        unseen=None,
        needs_review=None,
    )
    return Scored(answers, like.loss)
