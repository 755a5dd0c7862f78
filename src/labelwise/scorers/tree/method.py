"""How the search tries label trees."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from typing import cast

import numpy as np

from labelwise.features.encoder import Features
from labelwise.losses.ranking import NdcgAt
from labelwise.outputs.labels import MANY_LABELS
from labelwise.outputs.matrices import without
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.packing import stored_bytes
from labelwise.runtime.parts import Parts
from labelwise.runtime.seeds import coins
from labelwise.scorers.base import Cost, Method, Trial
from labelwise.scorers.grid import search_grid
from labelwise.scorers.held_out import Fold, held_out_shortlists
from labelwise.scorers.second_stage.fitting import tried_second_stage
from labelwise.scorers.second_stage.scorer import TwoStages
from labelwise.scorers.training import NO_FOLD, Judged, Training, WeightedPart
from labelwise.scorers.tree.ensemble import LabelTrees, grown_trees, matrix_for_trees
from labelwise.scorers.tree.growing import TreeRows, grown, shape_of
from labelwise.scorers.tree.partitioned import grown_on_parts, sample_of

_CS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
_TUNING_LOSS = NdcgAt(5)
_PRICE_OF_DOUBLING = 0.001
"""A larger C keeps more weights, so each doubling must gain this much."""
_TUNING_ROWS = 100_000
_TUNING_ENTRIES = 5_000_000
"""The sample's non-zeros, where the rows are partitioned."""
_SCORED_TUNING_ROWS = 5000
_AFFORDABLE_PAIRS = 60_000_000
"""What the trees may see between them at the effort "balanced", in pairs of a row's feature and one of its labels."""
_BYTES_A_PAIR = 10
_MOST_FOR_SECOND_STAGE = 0.75
"""Of the room that `max_size` leaves."""
_SECOND_STAGE_SLACK = 1.02
"""It is trained again for the pruned trees, and may come out a little larger."""


class LabelTreeMethod(Method):
    """The baseline for very many labels. Above the effort "fast" a second stage is tried too."""

    name = "label tree"
    baseline = True
    tried_when_fast = True
    shortlists = True

    def applies(self, training: Training) -> bool:
        return training.has_labels and training.n_outputs > MANY_LABELS

    def cost(self, training: Training) -> Cost:
        return Cost(n_bytes=_BYTES_A_PAIR * _n_pairs(training) * _n_trees(training))

    def trials(self, training: Training) -> list[Trial]:
        search = _TreeSearch(training)
        alone = search.alone(share=1)
        both = search.reranked(alone) if training.work and not training.has_few_rows else None
        if both is None:
            return [replace(alone, within=search.alone_within)]
        return [
            replace(both, within=lambda n_bytes: search.reranked_within(n_bytes, both)),
            replace(alone, within=search.alone_within, runner_up=True),
        ]


class _TreeSearch:
    """The trees of one search, at their best C. Those on all rows are grown once, when they are first needed."""

    def __init__(self, training: Training) -> None:
        self.training = training
        self.rows = TreeRows.of(matrix_for_trees(training.features), training.labels, training.weights)
        self.C = self._tuned_C()
        self.n_trees = _n_trees(training)

    @cached_property
    def on_all_rows(self) -> LabelTrees:
        return self._grown(self.rows, progress.Meter("Training the label tree on all rows", self.n_trees))

    def alone(self, share: float) -> Trial:
        """The trees with this share of their weights."""
        training = self.training
        n_folds = len(np.unique(training.folds[training.judged]))
        meter = progress.Meter("Trying the label tree", self.n_trees * n_folds)

        def fit_without(fold: Fold) -> LabelTrees:
            return self._grown(self.rows.reweighted(fold.trains), meter).pruned(share)

        return Trial(
            name="label tree",
            settings=_settings(self.C, self.n_trees, share),
            scores=held_out_shortlists(training, fit_without),
            finish=cache(lambda: self.on_all_rows.pruned(share)),
        )

    def reranked(self, alone: Trial) -> Trial | None:
        """That trial with a second stage; None if its shortlists hold too little to learn one from."""
        second = tried_second_stage(self.training, self.rows, alone.scores)
        if second is None:
            return None
        finish = cache(lambda: TwoStages(cast(LabelTrees, alone.finish()), second.finish()))
        return Trial(name="reranked label tree", settings=alone.settings, scores=second.scores, finish=finish)

    def alone_within(self, n_bytes: float) -> Trial | None:
        share = self.on_all_rows.share_within(n_bytes)
        return self.alone(share) if share else None

    def reranked_within(self, n_bytes: float, whole: Trial) -> Trial | None:
        """Only the trees are pruned. The second stage is dropped where it would leave them too little room."""
        second_bytes = _SECOND_STAGE_SLACK * stored_bytes(cast(TwoStages, whole.finish()).second)
        if second_bytes > _MOST_FOR_SECOND_STAGE * n_bytes:
            return self.alone_within(n_bytes)
        alone = self.alone_within(n_bytes - second_bytes)
        if alone is None:
            return self.alone_within(n_bytes)
        return self.reranked(alone) or alone

    def _grown(self, rows: TreeRows, meter: progress.Meter) -> LabelTrees:
        training = self.training
        assert training.places is not None
        trees = grown_trees(
            rows, C=self.C, n_trees=self.n_trees, seed=training.seed, n_jobs=training.n_jobs, meter=meter
        )
        return LabelTrees(trees, training.places)

    def _tuned_C(self) -> float:
        """It is trained on a sample of the other folds, and judged on some rows of the first."""
        training = self.training
        fold_of_judged = training.folds[training.judged]
        fold = fold_of_judged.min()
        scored = training.judged[fold_of_judged == fold][:_SCORED_TUNING_ROWS]
        features = training.features.rows(scored)
        labels = training.labels.rows(scored)
        is_sampled = coins(training.seed, "tuning rows").random(len(training)) < _TUNING_ROWS / training.n_given
        sample = self.rows.reweighted((is_sampled & (training.folds != fold)) | (training.folds == NO_FOLD))
        return _best_C(training, sample, lambda score: Judged(score(features), labels))


class PartitionedLabelTree(LabelTreeMethod):
    """The baseline for very many labels on partitions: one tree, whose subtrees train on the workers."""

    on_partitions = True

    def cost(self, training: Training) -> Cost:
        return Cost()

    def trials(self, training: Training) -> list[Trial]:
        partitions = training.partitions
        places = training.places
        assert partitions is not None
        assert places is not None
        sample = TreeRows.of(*sample_of(partitions.without_held_out, _TUNING_ENTRIES, training.seed))
        C = _best_C(training, sample, partitions.score_held_out)

        def fit(parts: Parts[WeightedPart]) -> LabelTrees:
            return LabelTrees((grown_on_parts(parts, C=C, seed=training.seed),), places)

        without_held_out = fit(partitions.without_held_out)
        on_all_rows = cache(lambda: fit(partitions.all_rows))

        def trial(share: float) -> Trial:
            scores, labels = partitions.score_held_out(without_held_out.pruned(share).scores)
            return Trial(
                name="label tree",
                settings=_settings(C, 1, share),
                scores=scores,
                labels=labels,
                finish=cache(lambda: on_all_rows().pruned(share)),
                within=within,
            )

        def within(n_bytes: float) -> Trial | None:
            share = on_all_rows().share_within(n_bytes)
            return trial(share) if share else None

        return [trial(share=1)]


def _best_C(training: Training, sample: TreeRows, judged: Callable[[Callable[[Features], Scores]], Judged]) -> float:
    """The C under which one tree on the sample best ranks some other rows, which `judged` runs a scorer on."""
    if training.has_few_rows:
        return 1.0
    progress.step("Clustering the labels")
    shape = shape_of(sample, training.seed)

    def error_at(C: float) -> float:
        meter = progress.Meter(f"Trying the label tree, C = {C:g}", 1)
        tree = grown(sample, shape, C=C, seed=training.seed, n_jobs=training.n_jobs, meter=meter)
        scores, labels = judged(LabelTrees((tree,), _TUNING_LOSS.k).scores)
        risk = _TUNING_LOSS.risk(labels.positive, without(scores.spread(scores.values), labels.unknown))
        return risk + _PRICE_OF_DOUBLING * math.log2(C / _CS[0])

    return search_grid(_CS, (0.5, 1.0), lambda Cs: [error_at(C) for C in Cs])[0]


def _settings(C: float, n_trees: int, share: float) -> str:
    if share < 1:
        return f"C={C:g}, pruned"
    return f"C={C:g}" + (f", {n_trees} trees" if n_trees > 1 else "")


def _n_pairs(training: Training) -> float:
    """How many pairs of a feature and a label of one row there are. A tree's time and size grow with it."""
    return float(training.features.matrix.size / len(training) * max(training.labels.positive.nnz, 1))


def _n_trees(training: Training) -> int:
    most = 5 if training.work > 1 else 3
    return int(np.clip(training.work * _AFFORDABLE_PAIRS // max(_n_pairs(training), 1), 1, most))
