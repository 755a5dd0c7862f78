"""Intervals for a model on tables of rows: the rows to set aside, calibrating on them, and measuring on others."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from labelwise.assess.guarantees.calibrating import covered
from labelwise.assess.guarantees.coverage import Coverage, IntervalAnswers, coverage_retests, least_covered
from labelwise.assess.guarantees.coverage_demands import CoverageDemand, as_coverage_demands, strictest
from labelwise.assess.guarantees.covered import CoveredModel, with_intervals
from labelwise.assess.guarantees.stretching import CoverageTest, known_draws
from labelwise.assess.measuring import joined_arrays
from labelwise.errors import GuaranteeError, warn
from labelwise.features.groups import group_codes
from labelwise.models.contract import Model
from labelwise.outputs.targets import as_targets
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.runtime.parts import Pieces
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table
from labelwise.workflow.evaluating import Evaluation
from labelwise.workflow.later_files import features
from labelwise.workflow.splitting import group_names, split

_USUAL_SHARE = 0.15
"""The most that is set aside to make intervals narrower. More is set aside only if a demand cannot do without."""
_LARGEST_SHARE = 0.5
_SPARE_FOR_GAPS = 2
"""Where some targets are unknown, the number of rows that know them is a matter of chance."""


def calibrating_split(table: Table, layout: Layout, test: CoverageTest, seed: int) -> tuple[Table, Table]:
    """The rows that train, and those that calibrate: the latest, if the layout has a time.

    Too few are refused now, as that should not cost a training run to find.
    """
    training, calibrating = split(table, layout, _calibrating_share(table, layout, test, seed), seed)
    assert calibrating is not None
    try:
        test.check_enough(_truth(calibrating, layout), _codes(calibrating, layout), len(calibrating))
    except GuaranteeError as error:
        if error.rows_needed is not None:
            most = f"fit sets aside at most half of the {len(table):,} rows that are not held out."
            error.args = (f"{error} {most} Add rows, or lower the level.",)
        raise
    return training, calibrating


def _calibrating_share(table: Table, layout: Layout, test: CoverageTest, seed: int) -> float:
    # The gaps are counted in rows that train whatever the share is, so the calibrating rows do not choose their number.
    sample, _ = split(table, layout, _LARGEST_SHARE, seed)
    truth = _truth(sample, layout)
    codes = _codes(table, layout)
    n_draws = len(table) if codes is None else int(codes.max()) + 1
    shares = []
    for demand in strictest(test.demands):
        known_share = known_draws(demand, truth, None) / len(sample)
        if known_share == 0:
            return _LARGEST_SHARE
        least = test.least_draws(demand) * (1 if known_share == 1 else _SPARE_FOR_GAPS)
        n_known = n_draws * known_share
        shares += [least / n_known, min(test.plenty_of_draws(demand) / n_known, _USUAL_SHARE)]
    return min(max(shares), _LARGEST_SHARE)


def calibrated(
    model: Model,
    table: Table,
    layout: Layout,
    demands: Sequence[CoverageDemand],
    delta: float,
    *,
    set_aside_by_us: bool,
) -> CoveredModel:
    """The model with intervals that are calibrated on these rows."""
    progress.step(f"Calibrating intervals on {len(table):,} rows")
    return covered(
        model,
        features(table, layout),
        layout.read_outputs(table, model.label_names_),
        demands,
        delta=delta,
        groups=group_names(table, layout),
        set_aside_by_us=set_aside_by_us,
    )


def with_coverage(
    evaluation: Evaluation, model: Model, tables: Pieces[Table], layout: Layout
) -> tuple[Evaluation, Coverage | None]:
    """The evaluation with the promises on intervals tested again, and how the intervals fare on its rows.

    For a model with no intervals, it is the evaluation as it was, and None.
    """
    covered_model = with_intervals(model)
    if covered_model is None:
        return evaluation, None
    pieces = [piece for piece in tables.each(partial(_of_piece, covered_model, layout)) if piece is not None]
    answers = IntervalAnswers(*np.concatenate([answers for answers, _ in pieces], axis=1))
    groups = joined_arrays(groups for _, groups in pieces)
    codes = None if groups is None else group_codes(groups, len(groups))
    retests = coverage_retests(model.promises_, answers.misses, codes, evaluation.certificate.delta)
    for retest in retests:
        if retest.refuted:
            warn(retest.sentence())
    if not model.promises_:
        _warn_of_missed_aims(covered_model, answers.misses)
    return replace(evaluation, retests=retests), Coverage.of(answers, model.label_names_)


def interval_answers(model: CoveredModel, table: Table, layout: Layout) -> IntervalAnswers:
    chunks = [(each.decision, *each.interval) for each in model._predictions(features(table, layout)) if each.interval]
    truth = as_targets(layout.read_outputs(table)).aligned(model.label_names_)
    return IntervalAnswers(truth, *np.concatenate(chunks, axis=1))


def _of_piece(model: CoveredModel, layout: Layout, table: Table) -> tuple[IntervalAnswers, Array | None] | None:
    """The answers and the groups of one piece of the rows; None if it is empty."""
    return (interval_answers(model, table, layout), group_names(table, layout)) if len(table) else None


def _warn_of_missed_aims(model: CoveredModel, misses: Array) -> None:
    for demand in as_coverage_demands(model.demands_):
        least = least_covered(demand, misses, None)
        if least is not None and least.share < demand.level:
            subject = "it is" if demand.joint or misses.shape[1] == 1 else "the least covered target has"
            warn(f"The intervals aim at {demand}, but on these rows {subject} {least.share:.4f}.")


def _truth(table: Table, layout: Layout) -> Array:
    return as_targets(layout.read_outputs(table)).matrix


def _codes(table: Table, layout: Layout) -> Array | None:
    names = group_names(table, layout)
    return None if names is None else group_codes(names, len(table))
