"""The scorers that the search knows, and which of them it tries. The clock has no say, so that runs repeat."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from labelwise.errors import warn
from labelwise.runtime.memory import memory_limit
from labelwise.runtime.parallel import cluster_client, run_tasks
from labelwise.scorers.base import Cost, Method, Trial
from labelwise.scorers.blend import usefulness
from labelwise.scorers.training import FEW_ROWS, N_FOLDS, Training
from labelwise.scorers.users_estimator import UsersEstimator

_ROSTER = (
    "linear:Logistic",
    "linear:PartitionedLogistic",
    "tree.method:LabelTreeMethod",
    "tree.method:PartitionedLabelTree",
    "ridge:Ridge",
    "boosting.method:Boosting",
    "boosting.method:FineBoosting",
    "kernel:LaplaceKernel",
    "warping:RankKernel",
    "kernel:GaussianKernel",
    "forest:Forest",
    "forest:ForestPerTarget",
    "keywords:Keywords",
    "embedded:LinearOnEmbeddings",
    "embedded:KernelOnEmbeddings",
)
"""Each `Method`, as module:class within `labelwise.scorers`. A new one needs only its line here."""
_METHODS: list[Method] = [resolve_name(f"labelwise.scorers.{place}")() for place in _ROSTER]

_WORK_AFTER_SMALL_TRIALS = 0.6
"""The share of the work for each scorer that goes on from its small trial, if at most two do."""

_PARTITIONS_NOTE = (
    "On partitioned data only the linear scorer is tried. For the others, vote over shards: MajorityVote, or --vote."
)
_PARTITIONED_SHORTLISTS_NOTE = "On partitioned data one label tree is trained, with no second stage."


class Tried(NamedTuple):
    trials: list[Trial]
    """The baseline's come first."""
    notes: list[str]
    """One on each scorer that was left out or failed."""


class _Outcome(NamedTuple):
    """What came of one method: its trials, or else a note on why there are none."""

    trials: Sequence[Trial] = ()
    note: str | None = None
    failed: bool = False


def try_scorers(training: Training, estimators: Sequence[Any]) -> Tried:
    """Try every method that applies: those of the roster, and then one for each of the user's `estimators`."""
    methods = [method for method in (*_METHODS, *map(UsersEstimator, estimators)) if _applies(method, training)]
    others = [method for method in methods if not method.baseline]
    trials = [trial for method in methods if method.baseline for trial in method.trials(training)]
    if others:
        trials = [trial for trial in trials if not trial.runner_up]
    notes = []
    if training.partitions is not None and training.work:
        notes.append(_PARTITIONS_NOTE if training.places is None else _PARTITIONED_SHORTLISTS_NOTE)
    doubtful = [method for method in others if method.small_work and training.is_large_table]
    outcomes = list(_outcomes([method for method in others if method not in doubtful], training))
    if doubtful:
        sure = [*trials, *(outcome.trials[0] for outcome in outcomes if outcome.trials)]
        outcomes += _after_small_trials(doubtful, training, sure)
    for outcome in outcomes:
        trials += outcome.trials
        if outcome.note is not None:
            notes.append(outcome.note)
            if outcome.failed:
                warn(outcome.note)
    return Tried([replace(trial, finish=cache(trial.finish)) for trial in trials], notes)


def _after_small_trials(methods: Sequence[Method], training: Training, sure: Sequence[Trial]) -> list[_Outcome]:
    """Try each method with little work. Those that add to a blend of the `sure` trials are then tried in earnest."""
    outcomes = {
        method: _outcome(method, replace(training, work=training.work * (method.small_work or 1), sets=None))
        for method in methods
    }
    tried = [method for method in methods if outcomes[method].trials]
    by_use = usefulness(training, sure, [outcomes[method].trials[0] for method in tried])
    n_useful = by_use.n_useful
    if training.has_labels and training.sets is not None:
        n_useful = max(n_useful, 1)  # The rules that decide labels jointly need a scorer that weighs training rows.
    useful = [tried[at] for at in sorted(by_use.order[:n_useful])]
    for method in tried:
        outcomes[method] = _Outcome(note=f"The {method.name} was left out: in a small trial it added too little.")
    shared = replace(training, work=training.work * _WORK_AFTER_SMALL_TRIALS * 2 / max(len(useful), 2))
    outcomes.update(zip(useful, _outcomes(useful, shared), strict=True))
    return list(outcomes.values())


def baseline_cost(training: Training) -> Cost | None:
    """What the baseline for this training would take; None if there is no such baseline."""
    return next((method.cost(training) for method in _METHODS if method.baseline and _applies(method, training)), None)


def _applies(method: Method, training: Training) -> bool:
    if method.on_partitions != (training.partitions is not None):
        return False
    if method.shortlists != (training.places is not None):
        return False
    if training.work == 0 and not method.tried_when_fast:
        return False
    return method.applies(training)


def _outcomes(methods: Sequence[Method], training: Training) -> Iterator[_Outcome]:
    """Each method's outcome, in order. On a cluster, those that are a single task first run side by side on workers."""
    sent = [method for method in methods if method.single_task] if cluster_client() is not None else []
    from_workers = iter(run_tasks(_outcome, ((method, training) for method in sent), training.n_jobs))
    for method in methods:
        yield next(from_workers) if method in sent else _outcome(method, training)


def _outcome(method: Method, training: Training) -> _Outcome:
    try:
        reason = _reason_to_leave_out(method, training)
        if reason is not None:
            return _Outcome(note=f"The {method.name} was left out: {reason}.")
        trials = method.trials(training)
        if not all(np.isfinite(trial.scores.values).all() for trial in trials):
            raise ArithmeticError("its scores are not all finite")
    except Exception as error:  # A user's estimator can raise anything.
        note = f"The {method.name} failed, and the rest went on: {type(error).__name__}: {error}"
        return _Outcome(note=note, failed=True)
    return _Outcome(trials)


def _reason_to_leave_out(method: Method, training: Training) -> str | None:
    has_few_groups = training.groups is not None and training.groups.max() + 1 < N_FOLDS
    if training.has_few_rows or has_few_groups:
        return f"it takes {FEW_ROWS} rows, in five groups or more, to compare scorers"
    cost = method.cost(training)
    if cost.work > training.work:
        return cost.why_costly
    memory = memory_limit()
    if cost.n_bytes > memory / 2:
        return f"it needs about {cost.n_bytes / 2**30:.1f} GB, over half of this machine's {memory / 2**30:.1f} GB"
    return None
