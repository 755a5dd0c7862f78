"""The order in which rules are tested: from the one likeliest to pass, step by step toward the one of least loss.

It is fixed before the testing rows are seen, so it can cost power but never validity.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from labelwise.assess.guarantees.demands import Demand
from labelwise.assess.guarantees.model import Cut
from labelwise.assess.guarantees.scored import Scored

_LEVELS = np.concatenate(
    [
        [-1, 0],
        special.expit(np.linspace(-12, -6, 20, endpoint=False)),
        special.expit(np.arange(-6, 6, 0.05)),
        special.expit(np.linspace(6, 14, 20)),
    ]
)
"""The thresholds worth trying, rising. They are evenly spread in log odds, and denser in the middle."""
_REVIEW_STEPS = 100
_MEASURED_EVERY = 4
"""Of so many thresholds one is measured on the planning rows, and the others are taken to lie between."""


class _Step(NamedTuple):
    cut: Cut
    safety: float


def recall_sequence(demands: Sequence[Demand]) -> list[Cut] | None:
    """Rising thresholds, if all demands are on overall recall. That only falls as they rise, so no rows are needed."""
    if any(demand.metric != "recall" or demand.label is not None for demand in demands):
        return None
    return [*(Cut(float(level)) for level in _LEVELS[_LEVELS <= 0.5]), Cut()]


def review_sequence(planning: Scored, demand: Demand) -> list[Cut]:
    """Rules that send ever fewer rows to review, from the safest to one that sends none."""
    cuts = review_cuts(planning)
    safest = int(np.argmax([planning.safety([demand], cut) for cut in cuts]))
    return cuts[safest:]


def review_cuts(planning: Scored) -> list[Cut]:
    """Rules that send ever fewer rows to review, from nearly all to none."""
    doubts = np.unique(np.quantile(planning.doubts, np.linspace(0, 1, _REVIEW_STEPS)))
    return [Cut(most_doubt=float(most)) for most in (*doubts, 1e9)]


def sparse_thresholds(planning: Scored, demand: Demand) -> list[Cut]:
    """A rule for each of the few thresholds that are measured; none if each row has one class."""
    return [] if planning.answers.single_class else _thresholds(planning, [demand], demand.label)[::_MEASURED_EVERY]


def planned_sequence(planning: Scored, demands: Sequence[Demand]) -> list[Cut]:
    """Rules for any demands, ending with the model's own.

    One threshold serves the demands on all labels, and one serves each named label. Each has a path from its safest
    level to its cheapest, and each step of the sequence moves the threshold whose next level is safest.
    """
    labels = dict.fromkeys(demand.label for demand in demands)
    paths = {label: _path(planning, [each for each in demands if each.label == label], label) for label in labels}
    cuts = []
    while True:
        overall = paths[None][0].cut if None in paths else Cut()
        named = tuple(pair for path in paths.values() for pair in path[0].cut.named)
        cuts.append(replace(overall, named=named))
        movable = [path for path in paths.values() if len(path) > 1]
        if not movable:
            return cuts if cuts[-1] == Cut() else [*cuts, Cut()]
        max(movable, key=lambda path: path[1].safety).pop(0)


def _path(planning: Scored, demands: Sequence[Demand], label: str | None) -> list[_Step]:
    """The levels of one threshold, from the safest to that of least loss; or the model's own rule, if that is safer."""
    unchanged = [_Step(Cut(), 0)]
    if planning.answers.single_class:
        return unchanged
    cuts = _thresholds(planning, demands, label)
    measured = np.arange(0, len(cuts), _MEASURED_EVERY)
    measured_safety = np.maximum([planning.safety(demands, cuts[at]) for at in measured], -1e9)
    safety = np.interp(range(len(cuts)), measured, measured_safety)
    safest = int(safety.argmax())
    cheapest = int(measured[np.argmin([planning.risk(cuts[at]) for at in measured])])
    # The model's own rule has no limit on a row's false alarms, and among very many labels no test passes without one.
    needs_limit = planning.answers.shortlisted and cuts[0].most is not None
    if planning.safety(demands, Cut()) >= safety[safest] and not needs_limit:
        return unchanged
    direction = 1 if safest <= cheapest else -1
    return [_Step(cuts[at], float(safety[at])) for at in range(safest, cheapest + direction, direction)]


def _thresholds(planning: Scored, demands: Sequence[Demand], label: str | None) -> list[Cut]:
    """A rule for each level: for one label, or for all if `label` is None."""
    if label is not None:
        column = planning.answers.names.index(label)
        return [Cut(named=((column, float(level)),)) for level in _LEVELS]
    most = None
    if any(demand.pooled and demand.metric == "precision" for demand in demands):
        most = int(planning.answers.truth.sum(1).max(initial=1))  # The bound widens with the most errors in a row.
    return [Cut(float(level), most) for level in _LEVELS]
