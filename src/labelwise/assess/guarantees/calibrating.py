"""Give a regressor intervals: check the rows, stretch its ranges until they meet the demands, and word the promises."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any
from zlib import crc32

import numpy as np

from labelwise.assess.answers import TargetAnswers, answers_of, batch_loss
from labelwise.assess.guarantees.coverage import least_covered
from labelwise.assess.guarantees.coverage_demands import CoverageDemand
from labelwise.assess.guarantees.covered import CoveredModel, value_predictions
from labelwise.assess.guarantees.draws import (
    SEEN_ROWS,
    SeenRowsError,
    draws_of,
    unfit_rows_error,
    warn_of_copies,
)
from labelwise.assess.guarantees.interval_rule import IntervalRule
from labelwise.assess.guarantees.model import without_guarantees
from labelwise.assess.guarantees.stretching import CoverageTest
from labelwise.assess.provenance import Provenance, Vetting
from labelwise.assess.weighting import alike_scope
from labelwise.errors import GuaranteeError, InputError, counted, listed, warn
from labelwise.features.groups import group_codes
from labelwise.losses.base import Loss
from labelwise.losses.real import Lp
from labelwise.models.contract import Model, Predictor
from labelwise.models.foreign import tags_of, unwrapped
from labelwise.models.promise import Promise
from labelwise.models.search.folds import held_out_units
from labelwise.outputs.prediction import Prediction
from labelwise.runtime.arrays import Array

_ONE_WIDTH = "The model estimates no quantiles, so a target's interval has one width for all rows."
_LEAST_MISS_RATE = 0.01
"""Quantiles further out rest on too few training rows. A stricter demand is met by stretching."""
_LEAST_REACH = 0.01
"""As a share of the usual error."""
_PLANNING_SHARE = 0.2


@dataclass(frozen=True)
class _Rows:
    """The rows that calibrate."""

    kept: Array
    """For each of the rows given, whether it is one of them."""
    codes: Array | None
    """The number of each one's group, if they are not independent draws one by one."""


def covered(
    model: Predictor,
    X: Any,
    Y: Any,
    demands: Sequence[CoverageDemand],
    *,
    delta: float,
    groups: Any,
    set_aside_by_us: bool = False,
) -> CoveredModel:
    """The model with intervals that meet the demands, in place of any that it had.

    `set_aside_by_us` says that we split these rows from the training rows, so that they cannot have been reused.
    """
    predictor = without_guarantees(model)
    inner, _ = unwrapped(predictor, None)
    answers = _answers(predictor, X, Y)
    vetting = _vetted(model, X, groups, set_aside_by_us)
    codes, scope = draws_of(vetting.overlap, groups, len(answers))
    loss = batch_loss(inner, answers)
    predictions = list(value_predictions(predictor, X, answers.names))

    rule, rows = _planned(inner, predictions[0], answers, codes, demands, loss)
    test = CoverageTest(demands, answers.names, delta)
    test.check_enough(answers.truth[rows.kept], rows.codes, len(answers))
    needed = _stretches_needed(rule, predictions, answers.truth)[rows.kept]
    stretches = test.stretches(needed, rows.codes)
    if not np.isfinite(stretches).all():
        raise _out_of_reach(test, answers.truth < rule.floors)

    result = CoveredModel(predictor)
    result._remember_rows(model, X, Y, len(answers), groups)
    result._remember_outputs(inner, Y, answers, loss)
    if isinstance(model, Model):
        result._remember_certificate(model.certificate_)  # The predictions are the same.
    result.rule_ = replace(rule, stretches=stretches)
    result.demands_ = tuple(map(str, demands))
    notes = (*([_ONE_WIDTH] if rule.miss_rate is None else []), *vetting.notes)
    if vetting.obstacle is None:
        warn_of_copies(vetting)
        misses = np.where(np.isnan(needed), np.nan, needed > stretches)
        scope = (*scope, *alike_scope([model], None))
        result.promises_ = tuple(_promise(test, demand, misses, rows.codes, scope, notes) for demand in demands)
    else:
        aim = f"The intervals were calibrated on {counted(len(needed), 'row')} to aim at {', '.join(result.demands_)}"
        result.caveats_ = (f"{aim}. Nothing is promised: {vetting.obstacle.reason}.", *notes)
        if not set_aside_by_us:
            warn(result.caveats_[0])
    return result


def _answers(model: Predictor, X: Any, Y: Any) -> TargetAnswers:
    inner, _ = unwrapped(model, None)
    tags = tags_of(inner)
    is_classifier = tags is not None and tags.estimator_type == "classifier"
    if is_classifier or (isinstance(inner, Model) and not inner._gives_values):
        raise InputError(
            'Coverage is for the intervals of real values, and this model predicts labels. Demand "recall>=0.9", say.'
        )
    answers = answers_of(model, X, Y, Lp(2))
    assert isinstance(answers, TargetAnswers)
    return answers


def _vetted(model: Predictor, X: Any, groups: Any, set_aside_by_us: bool) -> Vetting:
    """What is known of these rows. The only obstacle that it lets pass is an order in time, which no rows can mend."""
    provenance = Provenance.of(model)
    vetting = provenance.vet([provenance.hashes(X)], groups, drawn_at_random=set_aside_by_us)
    if vetting.obstacle is None:
        return vetting
    if vetting.obstacle.remedy is not None:
        raise unfit_rows_error(vetting.obstacle)
    if vetting.overlap is not None and vetting.overlap.reused and not set_aside_by_us:
        raise SeenRowsError(SEEN_ROWS)
    return vetting


def _planned(
    inner: Predictor,
    sample: Prediction,
    answers: TargetAnswers,
    codes: Array | None,
    demands: Sequence[CoverageDemand],
    loss: Loss,
) -> tuple[IntervalRule, _Rows]:
    """The rule before it is stretched, and the rows that may stretch it, as they had no part in making it."""
    n_targets = len(answers.names)
    rows = _Rows(np.ones(len(answers), bool), codes)
    miss_rate = None
    reach = np.ones(n_targets)
    if sample.quantiles(np.array([0.5])) is not None and answers.training_errors is not None:
        miss_rate = max(_LEAST_MISS_RATE, min(demand.miss_rate(n_targets) for demand in demands))
        reach = _LEAST_REACH * _usual_sizes(answers.training_errors)
    elif n_targets > 1 and any(demand.joint for demand in demands):
        # One stretch serves all the targets, and only their errors can tell how their units compare.
        rows = _without_planning_rows(answers.truth, codes)
        reach = _usual_sizes((answers.chosen - answers.truth)[~rows.kept])
    floors = vars(without_guarantees(inner)).get("floors_") if isinstance(inner, Model) else None
    rule = IntervalRule(
        miss_rate=miss_rate,
        least_reach=reach,
        floors=np.full(n_targets, -np.inf) if floors is None else floors,
        holds_prediction=loss.traits.level is None and not loss.traits.opaque,  # Or it may be off centre on purpose.
        stretches=np.ones(n_targets),
    )
    return rule, rows


def _without_planning_rows(truth: Array, codes: Array | None) -> _Rows:
    units = np.arange(len(truth)) if codes is None else codes
    seed = crc32(truth.tobytes())  # One fixed seed would cut every sorted sample at the same places.
    kept = ~held_out_units(int(units.max()) + 1, _PLANNING_SHARE, seed)[units]
    return _Rows(kept, None if codes is None else group_codes(codes[kept], int(kept.sum())))


def _usual_sizes(errors: Array) -> Array:
    """For each target, the median size of the errors that are not 0; or 1 if it has none."""
    sizes = (column[column > 1e-300] for column in np.abs(errors.astype(float)).T)
    return np.array([np.median(column) if len(column) else 1.0 for column in sizes])


def _stretches_needed(rule: IntervalRule, predictions: Sequence[Prediction], truth: Array) -> Array:
    stops = np.cumsum([len(prediction.decision) for prediction in predictions])
    chunks = zip(predictions, np.split(truth, stops[:-1]), strict=True)
    return np.concatenate([rule.stretches_needed(prediction, values) for prediction, values in chunks])


def _out_of_reach(test: CoverageTest, below_floor: Array) -> GuaranteeError:
    """The error for rows of which too many lie where no interval reaches."""
    finding = f"No intervals meet {', '.join(map(str, test.demands))} on these rows"
    if not below_floor.any():
        return GuaranteeError(f"{finding}: some values are too far from their predictions to compute with. Check them.")
    names = [name for name, rows in zip(test.names, below_floor.T, strict=True) if rows.any()]
    return GuaranteeError(
        f"{finding}. There are negative values of {listed(names)} in {counted(int(below_floor.any(1).sum()), 'row')}, "
        "and a target that was never negative in training gets no negative limit. Mend those values, or train on rows "
        "that have some."
    )


def _promise(
    test: CoverageTest,
    demand: CoverageDemand,
    misses: Array,
    codes: Array | None,
    scope: Sequence[str],
    notes: Sequence[str],
) -> Promise:
    least = least_covered(demand, misses, codes)
    assert least is not None
    left_out = [demand.rows_left_out()] if np.isnan(misses).any() else []
    return Promise(
        demand=str(demand),
        sentence=", ".join([demand.in_words(len(test.names)), *left_out, *scope]),
        delta=test.delta,
        n=least.n,
        observed=least.share,
        notes=(*_on_sharing(test, demand), *notes),
    )


def _on_sharing(test: CoverageTest, demand: CoverageDemand) -> Iterator[str]:
    if len(test.names) > 1 and not demand.joint:
        yield "The targets share delta, so that confidence is for all of them together."
        yield "Its figures are those of the least covered target."
