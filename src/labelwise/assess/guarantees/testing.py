"""`labelwise.guarantee`.

Rules are tested in a fixed order, each at level delta, until one fails. To return a rule that misses a demand, the
first such rule in the order must have passed its test, which has chance at most delta. A rule passes only if every
demand does, so several demands share one delta at no cost.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any
from zlib import crc32

import numpy as np
from scipy import special

from labelwise.assess.answers import LabelAnswers, check_model, label_answers, own_model
from labelwise.assess.beliefs import probabilities_of
from labelwise.assess.certifying import BY_GROUPS, copies_scope, group_means
from labelwise.assess.guarantees.demands import Demand, Terms, as_demands
from labelwise.assess.guarantees.model import Cut, GuaranteedModel
from labelwise.assess.guarantees.sequences import Scored, planned_sequence, recall_sequence, review_sequence
from labelwise.assess.measuring import usual_loss
from labelwise.assess.provenance import Provenance, Vetting
from labelwise.bounds.betting import ratio_at_most
from labelwise.bounds.binomial import clopper_pearson_upper
from labelwise.errors import GuaranteeError, InputError, confidence, warn
from labelwise.features.groups import group_codes
from labelwise.features.sketch import Overlap
from labelwise.losses.base import FunctionLoss, RowLoss
from labelwise.models.certificate import check_delta
from labelwise.models.estimator import LabelEstimator
from labelwise.models.promise import Promise
from labelwise.models.search.folds import held_out_units
from labelwise.outputs.labels import as_labels, class_name
from labelwise.runtime.arrays import Array

_PLANNING_SHARE = 0.25
_CARRIED = ("constant_", "candidates_", "notes_", "encoder_", "layout_")


def guarantee(
    model: Any,
    X: Any,
    Y: Any,
    demand: Any = None,
    *,
    max_loss: float | None = None,
    delta: float = 0.05,
    groups: Any = None,
) -> GuaranteedModel:
    """A new model that meets `demand` with probability 1 - `delta`, and otherwise has as little loss as it can.

    A demand is a text such as "recall>=0.9", "pooled_precision>=0.8", "recall[billing]>=0.95" or "hamming<=0.05";
    a pair (loss, most); or a list of those. With `max_loss` instead, the answers stay as they are, and `needs_review`
    marks as few rows as it can so that the loss on the rest is at most that.

    The rows must be independent draws that did not train the model; certify it on others again. If they cannot
    support the demand, a `GuaranteeError` gives the best level that they can, and about how many rows it would take.
    """
    check_delta(delta)
    check_model(model)
    if (demand is None) == (max_loss is None):
        raise InputError("Give either a demand or max_loss. For both, call guarantee twice, on different rows.")
    inner = model
    # A new threshold voids every earlier promise, and a new max_loss voids an earlier one.
    while isinstance(inner, GuaranteedModel) and (demand is not None or inner.reviews):
        inner = inner.estimator
    own, rows = own_model(inner, X)
    answers = label_answers(inner, X, Y) if own is None else label_answers(own, rows, Y)
    vetting = _vetted(model, X, groups)
    loss = own.loss_ if own is not None else usual_loss(answers)
    if max_loss is not None and not isinstance(loss, RowLoss):
        raise InputError(f"max_loss needs a loss for each row, and {loss.name} pools them. Train for f1 or subset.")
    demands = as_demands(demand if max_loss is None else (loss, max_loss), loss, answers.names)
    if answers.single_class and any(each.loss is None for each in demands):
        raise InputError("With one class per row there is no threshold to move. Use max_loss, or train on label sets.")
    scored = Scored(answers, probabilities_of(inner, X, answers.names), loss)
    codes = None if groups is None else group_codes(groups, len(scored))

    scope = _scope(vetting.overlap, grouped=groups is not None)
    if codes is None and vetting.overlap is not None and vetting.overlap.repeated:
        codes, scope = vetting.overlap.draws(), (*scope, "counting the repeats of a row as one")
    planning = _out_of_fold(own, scored)
    if planning is None and recall_sequence(demands) is None:
        units = np.arange(len(scored)) if codes is None else codes
        # One fixed seed would cut every sorted sample at the same places.
        seed = crc32(scored.P.tobytes() + answers.truth.tobytes())
        aside = held_out_units(int(units.max()) + 1, _PLANNING_SHARE, seed)[units]
        planning, scored = scored.rows(aside), scored.rows(~aside)
        codes = None if codes is None else group_codes(codes[~aside], len(scored))

    def sequence(asked: Sequence[Demand]) -> list[Cut]:
        if planning is None or len(planning) == 0:
            return recall_sequence(asked) or [Cut()]
        return planned_sequence(planning, asked) if max_loss is None else review_sequence(planning, asked[0])

    def passes(own: Sequence[Demand], cut: Cut) -> bool:
        return all(_shown(scored.terms(each, cut), codes, each.allowed, delta) for each in own)

    cuts = sequence(demands)
    if not (passed := list(takewhile(lambda cut: passes(demands, cut), cuts))):
        raise _refusal(demands, scored, cuts[0], delta, len(answers), lambda own: passes(own, sequence(own)[0]))
    promises = tuple(_promise(each, scored, passed[-1], delta, codes, scope, vetting.notes) for each in demands)
    new = _wrapped(model, inner, X, Y, answers, scored, passed[-1], promises)
    earlier = getattr(model if hasattr(model, "groups_") else own, "groups_", None)
    new._remember_groups(groups)
    if earlier is not None:
        new.groups_ = earlier if new.groups_ is None else np.union1d(earlier, new.groups_)
    return new


def _vetted(model: Any, X: Any, groups: Any) -> Vetting:
    provenance = Provenance.of(model)
    vetting = provenance.vet([provenance.hashes(X)], groups)
    if (obstacle := vetting.obstacle) is None:
        return vetting
    if obstacle.spares_new_rows:
        raise InputError(
            "These rows trained the model, or chose its rule. A guarantee needs rows that it has not seen."
        )
    remedy = "" if obstacle.remedy is None else " Give the groups of these rows, and none that trained the model."
    raise InputError(f"Nothing can be guaranteed: {obstacle.reason}.{remedy}")


def _scope(overlap: Overlap | None, grouped: bool) -> tuple[str, ...]:
    """The clauses that hold for every demand on these rows."""
    copies = () if overlap is None else copies_scope(overlap)
    if copies:
        warn(f"The guarantee is tested {copies[0]}. It may not hold on new rows; for that, remove the copies.")
    return (*copies, BY_GROUPS) if grouped else copies


def _out_of_fold(model: Any, like: Scored) -> Scored | None:
    if (kept := getattr(model, "out_of_fold_", None)) is None or len(kept.truth) < 20:
        return None
    outside = np.zeros(len(kept.truth), int)
    answers = replace(like.answers, truth=kept.truth, chosen=kept.chosen, unknown=kept.unknown, outside=outside)
    return Scored(answers, kept.probabilities.astype(float), like.loss)


def _shown(terms: Terms, groups: Array | None, allowed: float, delta: float) -> bool:
    """Rows that add nothing to either sum are dropped. The rest are still independent draws, of the same ratio."""
    parts, wholes = group_means(terms.parts, groups), group_means(terms.wholes, groups)
    parts, wholes = parts[wholes > 0], wholes[wholes > 0]
    if terms.unseen_cap is not None:
        delta *= terms.unseen_cap.share_of_delta
    if terms.zero_one and groups is None:
        return clopper_pearson_upper(round(parts.sum()), len(parts), delta) <= allowed
    return allowed >= 1 or (len(parts) > 0 and ratio_at_most(parts, wholes, terms.largest, allowed, delta))


def _observed(demand: Demand, scored: Scored, cut: Cut) -> tuple[float, float]:
    """The ratio on these rows, and the share of them that count toward it."""
    terms = scored.terms(demand, cut)
    return float(terms.parts.sum() / max(terms.wholes.sum(), 1e-300)), float(
        (terms.wholes > 0).sum() / max(len(scored), 1)
    )


def _promise(
    demand: Demand,
    scored: Scored,
    cut: Cut,
    delta: float,
    codes: Array | None,
    scope: tuple[str, ...],
    notes: tuple[str, ...],
) -> Promise:
    terms = scored.terms(demand, cut)
    parts, wholes = group_means(terms.parts, codes), group_means(terms.wholes, codes)
    claim, answered = demand.in_words(), 1.0
    if cut.most_doubt is not None:
        claim += " on the rows that need no review"
        answered = float((terms.wholes > 0).mean())
    unseen = () if terms.unseen_cap is None else terms.unseen_cap.scope()
    return Promise(
        demand=str(demand),
        sentence=", ".join([claim, *demand.rows_left_out(), *unseen, *scope]),
        delta=delta,
        n=len(parts),
        observed=demand.level(float(parts.sum() / max(wholes.sum(), 1e-300))),
        answered=answered,
        needs_function=isinstance(demand.loss, FunctionLoss) and demand.loss != scored.loss,
        most_unseen=terms.unseen_cap.most if terms.unseen_cap is not None and unseen else None,
        notes=notes,
    )


def _refusal(
    demands: Sequence[Demand], scored: Scored, safest: Cut, delta: float, n: int, passes: Callable[[list[Demand]], bool]
) -> GuaranteeError:
    low, high = 0, 200
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if passes([each.relaxed(middle / 200) for each in demands]) else (middle, high)
    best, needed = [each.relaxed(high / 200) for each in demands], []
    for each in demands:
        risk, counted = _observed(each, scored, safest)
        distance = special.rel_entr(risk, each.allowed) + special.rel_entr(1 - risk, 1 - each.allowed)
        rate = min(distance, (each.allowed - risk) / scored.terms(each, safest).largest * 2) * counted
        needed.append(-1.5 * math.log(delta) / rate * n / len(scored) if risk < each.allowed and rate > 0 else math.inf)
    rows = None if math.isinf(max(needed)) else max(math.ceil(max(needed)), 3 * n // 2)
    supported = "no level" if any(each.allowed >= 1 for each in best) else f"at best {', '.join(map(str, best))}"
    remedy = (
        "No rule meets it even on these rows, so it takes a better model."
        if rows is None
        else f"It would take about {rows:,} rows."
    )
    message = f"{n:,} rows cannot guarantee {', '.join(map(str, demands))} with {confidence(delta)}."
    error = GuaranteeError(f"{message} They support {supported}. {remedy}")
    error.best_levels, error.rows_needed = tuple(each.level(each.allowed) for each in best), rows
    return error


def _wrapped(
    model: Any,
    inner: Any,
    X: Any,
    Y: Any,
    answers: LabelAnswers,
    scored: Scored,
    cut: Cut,
    promises: tuple[Promise, ...],
) -> GuaranteedModel:
    new = GuaranteedModel(inner)
    if isinstance(model, LabelEstimator):
        new.schema_, new.layout_, new.certificate_ = model.schema_, None, None
        new.seen_ = model.seen_.with_rows(model._table(X), model.schema_)
        new.single_classes_, new.from_sets_ = model.single_classes_, model.from_sets_
        for name in (name for name in _CARRIED if hasattr(model, name)):
            setattr(new, name, getattr(model, name))
    else:
        new._training_table(X, Y, len(answers))
        new.single_classes_ = given = as_labels(Y).classes
        if given is not None:
            values = {class_name(each): each for each in (*getattr(model, "classes_", ()), *given)}
            new.single_classes_ = np.array([values.get(name, name) for name in answers.names])
    new.label_names_, new.loss_, new.cut_ = list(answers.names), scored.loss, cut
    new.promises_ = (*getattr(inner, "promises_", ()), *promises)
    return new
