"""Which scorers are tried, given the data's shape and the effort. The clock has no say, so that runs repeat."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from labelwise.errors import check_choice, warn
from labelwise.features.encoder import Features
from labelwise.features.groups import group_codes
from labelwise.losses.base import FunctionLoss, Loss
from labelwise.models.search.folds import judged_rows, label_strata, make_folds
from labelwise.outputs.labels import Labels
from labelwise.outputs.targets import Targets
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.parallel import cluster_client, run_tasks
from labelwise.scorers.base import FEW_ROWS, LeftOut, Training, Trial
from labelwise.scorers.blend import OnEmbedding
from labelwise.scorers.forest import forest_trials, separate_forest_trials
from labelwise.scorers.kernel import kernel_trials
from labelwise.scorers.keywords import keyword_trials
from labelwise.scorers.linear import logistic_path
from labelwise.scorers.ridge import ridge_trials
from labelwise.scorers.warping import warped_trials
from labelwise.scorers.wrapped import wrapped_trials

_JUDGED_CELLS = 20_000_000
Method = Callable[[Training], list[Trial]]


@dataclass(frozen=True)
class Effort:
    judged_rows: int
    work: float
    """0 for linear scorers only."""

    @classmethod
    def named(cls, name: str) -> "Effort":
        check_choice("effort", name, list(_EFFORTS))
        return _EFFORTS[name]


_EFFORTS = {"fast": Effort(2500, 0), "balanced": Effort(20_000, 1), "best": Effort(100_000, 6)}


def prepare(
    features: Features,
    outputs: Labels | Targets,
    loss: Loss,
    sets: Matrix | None,
    groups: Any,
    effort: Effort,
    seed: int,
    n_jobs: int | None,
) -> Training:
    n_rows, n_outputs = len(outputs), len(outputs.names)
    codes: Array | None = None if groups is None else group_codes(groups, n_rows)
    codes = codes if codes is not None and codes.max() > 0 else None
    folds = make_folds(label_strata(outputs) if isinstance(outputs, Labels) else np.zeros(n_rows), codes, seed)
    judged = judged_rows(folds, min(effort.judged_rows, max(_JUDGED_CELLS // n_outputs, 500)), seed)
    # A user's own function is by far the slowest to try.
    own = isinstance(loss, FunctionLoss)
    compared = min(1500, 200_000 // n_outputs) if own else min(4000, 2_000_000 // (n_outputs + 500))
    compared = min(len(judged), int(max(compared, 200) * max(effort.work, 1) ** 0.5))
    return Training(features, outputs, folds, judged, compared, sets, codes, effort.work, seed, n_jobs)


def try_scorers(training: Training, estimators: Sequence[Any]) -> tuple[list[Trial], list[str]]:
    """The trials, linear ones first, and a note on each scorer that was left out or failed."""
    labelled = isinstance(training.outputs, Labels)
    trials, notes = (logistic_path if labelled else ridge_trials)(training), list[str]()
    if labelled and (training.work or estimators or training.features.embedded is not None):
        trials = trials[:1]  # Its neighbours on the path add nothing to a blend.
    methods = dict(enumerate(_methods(training, estimators)))
    # A kernel is one piece of work. On one machine BLAS keeps the cores busy; on a cluster each goes to a worker.
    whole = [at for at, (name, _) in methods.items() if "kernel" in name and cluster_client() is not None]
    done = dict(
        zip(whole, run_tasks(_attempt, ((training, *methods[at]) for at in whole), training.n_jobs), strict=True)
    )
    for at, (name, method) in methods.items():
        found, note, failed = done[at] if at in done else _attempt(training, name, method)
        trials, notes = trials + found, notes + [note] * bool(note)
        if failed:
            warn(note)
    return trials, notes


def _attempt(training: Training, name: str, method: Method) -> tuple[list[Trial], str, bool]:
    """The trials, or else a note and whether it tells of a failure."""
    try:
        if len(training) < FEW_ROWS or (training.groups is not None and training.groups.max() < 4):
            raise LeftOut(f"it takes {FEW_ROWS} rows, in five groups or more, to compare scorers")
        found = method(training)
        if not all(np.isfinite(trial.scores.values).all() for trial in found):
            raise ArithmeticError("its scores are not all finite")
    except LeftOut as reason:
        return [], f"The {name} was left out: {reason}.", False
    except Exception as error:  # A user's estimator can raise anything.
        return [], f"The {name} failed, and the rest went on: {type(error).__name__}: {error}", True
    return found, "", False


def _methods(training: Training, estimators: Sequence[Any]) -> Iterator[tuple[str, Method]]:
    features, labelled = training.features, isinstance(training.outputs, Labels)
    gaussian = partial(kernel_trials, manhattan=False)
    if training.work:
        wide = sparse.issparse(features.matrix)
        if not wide:
            yield "Laplace kernel", partial(kernel_trials, manhattan=True)
            yield "rank kernel", warped_trials
        if wide or not labelled or training.work > 1:
            yield "Gaussian kernel", gaussian
        yield "forest", forest_trials
        if not labelled and training.n_outputs > 1:
            yield "forest per target", separate_forest_trials
        if labelled and features.has_terms:
            yield "sparse linear scorer", keyword_trials
    if features.embedded is not None:
        yield "linear scorer on embeddings", partial(_on_embedding, logistic_path if labelled else ridge_trials)
        if training.work:
            yield "kernel on embeddings", partial(_on_embedding, gaussian)
    for estimator in estimators:
        yield f"estimator {type(estimator).__name__}", partial(wrapped_trials, estimator=estimator)


def _on_embedding(method: Method, training: Training) -> list[Trial]:
    assert training.features.embedded is not None
    trial = method(replace(training, features=training.features.embedded))[0]

    return [Trial(f"embedded {trial.name}", trial.scores, lambda: OnEmbedding(trial.finish()))]
