"""How the search tries label trees."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelwise.losses.ranking import NdcgAt
from labelwise.outputs.matrices import without
from labelwise.runtime import progress
from labelwise.runtime.seeds import coins
from labelwise.scorers.base import Cost, Method, Trial
from labelwise.scorers.grid import search_grid
from labelwise.scorers.held_out import held_out_shortlists
from labelwise.scorers.second_stage.fitting import tried_second_stage
from labelwise.scorers.second_stage.scorer import TwoStages
from labelwise.scorers.training import NO_FOLD, Training
from labelwise.scorers.tree.ensemble import LabelTrees, grown_trees, matrix_for_trees
from labelwise.scorers.tree.growing import TreeRows, grown, shape_of

_LEAST_LABELS = 1000
"""With fewer, scoring every label is affordable, and the blend of the other scorers is at hand."""
_CS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
_TUNING_LOSS = NdcgAt(5)
_TUNING_ROWS = 100_000
_SCORED_TUNING_ROWS = 5000
_AFFORDABLE_PAIRS = 60_000_000
"""What the trees may see between them at the effort "balanced", in pairs of a row's feature and one of its labels."""
_BYTES_A_PAIR = 10


class LabelTreeMethod(Method):
    """The baseline for very many labels. Above the effort "fast" a second stage is tried too."""

    name = "label tree"
    baseline = True
    tried_when_fast = True
    shortlists = True

    def applies(self, training: Training) -> bool:
        return training.has_labels and training.n_outputs > _LEAST_LABELS

    def cost(self, training: Training) -> Cost:
        return Cost(n_bytes=_BYTES_A_PAIR * _n_pairs(training) * _n_trees(training))

    def trials(self, training: Training) -> list[Trial]:
        places = training.places
        assert places is not None
        rows = TreeRows.of(matrix_for_trees(training.features), training.labels)
        C = _best_C(training, rows)
        n_trees = _n_trees(training)

        def fit(rows: TreeRows, meter: progress.Meter) -> LabelTrees:
            trees = grown_trees(rows, C=C, n_trees=n_trees, seed=training.seed, n_jobs=training.n_jobs, meter=meter)
            return LabelTrees(trees, places)

        n_folds = len(np.unique(training.folds[training.judged]))
        trying = progress.Meter("Trying the label tree", n_trees * n_folds)
        scores = held_out_shortlists(training, lambda fold: fit(rows.reweighted(fold.trains), trying))

        def finish() -> LabelTrees:
            return fit(rows, progress.Meter("Training the label tree on all rows", n_trees))

        settings = f"C={C:g}" + (f", {n_trees} trees" if n_trees > 1 else "")
        alone = Trial(name="label tree", settings=settings, scores=scores, finish=finish)
        second = tried_second_stage(training, rows, scores) if training.work and not training.has_few_rows else None
        if second is None:
            return [alone]
        both = Trial(
            name="reranked label tree",
            settings=settings,
            scores=second.scores,
            finish=lambda: TwoStages(finish(), second.finish()),
        )
        return [both, replace(alone, runner_up=True)]


def _best_C(training: Training, rows: TreeRows) -> float:
    """The C under which one tree, trained on a sample of the other folds, best ranks some rows of the first."""
    fold_of_judged = training.folds[training.judged]
    fold = fold_of_judged.min()
    scored = training.judged[fold_of_judged == fold][:_SCORED_TUNING_ROWS]
    features = training.features.rows(scored)
    labels = training.labels.rows(scored)
    is_sampled = coins(training.seed, "tuning rows").random(len(training)) < _TUNING_ROWS / training.n_given
    sample = rows.reweighted((is_sampled & (training.folds != fold)) | (training.folds == NO_FOLD))
    progress.step("Clustering the labels")
    shape = shape_of(sample, training.seed)

    def error_at(C: float) -> float:
        meter = progress.Meter(f"Trying the label tree, C = {C:g}", 1)
        tree = grown(sample, shape, C=C, seed=training.seed, n_jobs=training.n_jobs, meter=meter)
        scores = LabelTrees((tree,), _TUNING_LOSS.k).scores(features)
        return _TUNING_LOSS.risk(labels.positive, without(scores.spread(scores.values), labels.unknown))

    def errors_at(Cs: Sequence[float]) -> list[float]:
        return [error_at(C) for C in Cs]

    return 1.0 if training.has_few_rows else search_grid(_CS, (0.5, 1.0), errors_at)[0]


def _n_pairs(training: Training) -> float:
    """How many pairs of a feature and a label of one row there are. A tree's time and size grow with it."""
    return float(training.features.matrix.size / len(training) * max(training.labels.positive.nnz, 1))


def _n_trees(training: Training) -> int:
    most = 5 if training.work > 1 else 3
    return int(np.clip(training.work * _AFFORDABLE_PAIRS // max(_n_pairs(training), 1), 1, most))
