"""Extremely randomised trees, each grown on part of the rows. A new row weighs the training rows in its leaves."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelwise.features.encoder import Features
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix, dense, projected, rounded_down, row_chunks
from labelwise.runtime.packing import most_that_fit, stored_bytes
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.seeds import coins
from labelwise.runtime.stored import stored
from labelwise.scorers.base import Cost, Method, Scorer, Trial
from labelwise.scorers.columns import splitting_columns
from labelwise.scorers.forest_trees import PackedTrees
from labelwise.scorers.forest_trees import Trees as Trees  # Older pickles look for it here.
from labelwise.scorers.training import Training

_TREES_PER_DEAL = 5
"""This many trees share one deal of the rows, in which each row is left out of exactly one of them."""
_LEAST_TREES = 50
_MOST_TREES = 300
_MOST_SEPARATE = 20
"""With more targets than this, they get no forests of their own."""
_MOST_TERMS = 1500
_MOST_TRIED = 150
_SPLIT_OUTPUTS = 12
"""More outputs than this are projected to this many, for choosing the splits."""
_OPERATIONS = 5e9
"""What the default effort may spend on growing the trees."""
_LEAF_ROWS = 1.5e6
_LEAF_ROWS_OF_A_LARGE_TABLE = 1e6
"""How many rows all the leaves may list at the default effort. They are the bulk of a model file."""


@stored("scorer.forest")
@dataclass(frozen=True)
class ForestScorer:
    columns: Array
    trees: PackedTrees | Trees
    filled: Matrix
    """The training rows' outputs, with 0 where `unknown` says that they are not known."""
    unknown: Matrix
    sets: Matrix | None
    """Training rows x distinct answers, if the scores are to have weights on those."""

    def scores(self, features: Features) -> Scores:
        return self.scores_from(features.presence[:, self.columns], voting=None)

    def scores_from(self, X: Matrix, voting: Array | None) -> Scores:
        """`X` has only the forest's `columns`. `voting`, rows x trees, says which trees count for each row."""
        values = []
        set_weights = []
        for rows in row_chunks(X.shape[0], max(X.shape[1], 4 * self.trees.n_trees)):
            weights = self.trees.weights(dense(X[rows]), None if voting is None else voting[rows])
            known_weight = np.maximum(weights.sum(1)[:, None] - dense(weights @ self.unknown), 0)
            # A sliver of the overall mean answers where no row in the leaves knows the output.
            values.append((dense(weights @ self.filled) + 1e-9 * self._means) / (known_weight + 1e-9))
            if self.sets is not None:
                set_weights.append(weights @ self.sets)
        return Scores(np.concatenate(values), sparse.vstack(set_weights, format="csr") if set_weights else None)

    @cached_property
    def _means(self) -> Array:
        return np.asarray(self.filled.sum(0) / np.maximum(self.filled.shape[0] - self.unknown.sum(0), 1))


@stored("scorer.side_by_side")
@dataclass(frozen=True)
class SideBySide:
    """One scorer for each output."""

    scorers: tuple[Scorer, ...]

    def scores(self, features: Features) -> Scores:
        return Scores(np.hstack([scorer.scores(features).values for scorer in self.scorers]))


class Forest(Method):
    """One forest for all outputs. In place of folds, a row is scored by the trees that were grown without it."""

    name = "forest"
    small_work = 0.2

    def __init__(self, share: float = 1) -> None:
        self.share = share
        """This forest's part of the trees and of the work."""

    def applies(self, training: Training) -> bool:
        return True

    def cost(self, training: Training) -> Cost:
        plan = _plan(training, self.share)
        return Cost(
            work=plan.least_work,
            why_costly="there are too many rows of text for this effort",
            n_bytes=4 * plan.bag_size * (2 * len(plan.columns) * _TREES_PER_DEAL + 30 * plan.n_trees),
        )

    def trials(self, training: Training) -> list[Trial]:
        plan = _plan(training, self.share)
        progress.step(f"Growing {plan.n_trees} trees")
        outputs = training.outputs
        X = training.features.presence[:, plan.columns]
        rng = coins(training.seed, "forest")
        deals = [_deal(training, rng) for _ in range(plan.n_trees // _TREES_PER_DEAL)]
        row_weights = np.ones(len(training), np.int8) if training.weights is None else training.weights
        grower = _Grower(X, outputs.filled, outputs.unknown, row_weights, plan)
        grown = run_tasks(grower.grow_deal, ((deal, rng.integers(2**31)) for deal in deals), training.n_jobs)

        def scorer_of(n_deals: int) -> ForestScorer:
            trees = PackedTrees.joined(grown[:n_deals])
            return ForestScorer(plan.columns, trees, outputs.filled, outputs.unknown, training.sets)

        def trial_of(n_deals: int) -> Trial:
            voting = np.hstack([deal[training.judged, None] == np.arange(_TREES_PER_DEAL) for deal in deals[:n_deals]])
            judged = scorer_of(n_deals).scores_from(X[training.judged], voting)
            weights = None if judged.weights is None else judged.weights[: training.n_compared]
            return Trial(
                name=self.name,
                settings=f"{n_deals * _TREES_PER_DEAL} trees",
                scores=Scores(judged.values.astype(np.float32), weights),
                finish=partial(scorer_of, n_deals),
            )

        def within(n_bytes: float) -> Trial | None:
            n_deals = most_that_fit(len(deals), lambda n_deals: stored_bytes(scorer_of(n_deals)), n_bytes)
            return trial_of(n_deals) if n_deals else None

        return [replace(trial_of(len(deals)), within=within)]


class ForestPerTarget(Method):
    """A small forest for each target, for targets that depend on different columns."""

    name = "forest per target"

    def applies(self, training: Training) -> bool:
        """On a large table, boosting has trees for each target."""
        return not training.has_labels and training.n_outputs > 1 and not training.is_large_table

    def cost(self, training: Training) -> Cost:
        if training.n_outputs > _MOST_SEPARATE:
            return Cost(work=np.inf, why_costly=f"there are more than {_MOST_SEPARATE} targets")
        # The forests are grown one after the other, and each counts its work against its own share.
        return Forest(share=1 / training.n_outputs).cost(_one_target(training, 0))

    def trials(self, training: Training) -> list[Trial]:
        forest = Forest(share=1 / training.n_outputs)
        trials = [forest.trials(_one_target(training, target))[0] for target in range(training.n_outputs)]
        return [
            Trial(
                name=self.name,
                scores=Scores(np.hstack([trial.scores.values for trial in trials])),
                finish=lambda: SideBySide(tuple(trial.finish() for trial in trials)),
            )
        ]


def _one_target(training: Training, target: int) -> Training:
    floors = None if training.floors is None else training.floors[[target]]
    return replace(training, outputs=training.outputs.columns(np.array([target])), floors=floors, sets=None)


class _Plan(NamedTuple):
    columns: Array
    """The columns that the trees may split on."""
    n_tried: int
    """How many of them each split tries."""
    n_trees: int
    bag_size: int
    """The most rows that one tree is grown from."""
    precision: type[np.floating]
    """That of the thresholds. On a large table they are half of the file, and being random they need few digits."""
    least_work: float


def _plan(training: Training, share: float) -> _Plan:
    """The largest forest that `share` of the effort pays for. Where the fewest trees cost too much, bags shrink."""
    has_terms = training.features.has_terms
    columns = splitting_columns(training.features, _MOST_TERMS)
    n_tried = int(np.clip(len(columns) * (0.3 if training.has_labels else 1), 1, _MOST_TRIED))
    full_bag = len(training) * (_TREES_PER_DEAL - 1) // _TREES_PER_DEAL + 1
    # Splits on rare terms peel off few rows, so those trees grow deep.
    depth = np.log2(full_bag + 1) * (3 if has_terms else 1)
    operations_per_row = depth * n_tried * (2 + min(training.n_outputs, _SPLIT_OUTPUTS) / 2)
    leaf_rows = _LEAF_ROWS_OF_A_LARGE_TABLE if training.is_large_table else _LEAF_ROWS
    rows_per_work = min(_OPERATIONS / operations_per_row, leaf_rows)
    affordable_rows = rows_per_work * training.work * share

    least_trees = max(_LEAST_TREES * share, 6 * _TREES_PER_DEAL)
    most_trees = max(least_trees, _MOST_TREES * share * training.work**0.5)
    n_trees = int(np.clip(affordable_rows / full_bag, least_trees, most_trees))
    n_trees -= n_trees % _TREES_PER_DEAL
    bag_size = len(training) if affordable_rows >= n_trees * full_bag else int(affordable_rows / n_trees)
    # A small bag has too few rows of each term, so on text the bags must be full.
    least_work = least_trees * full_bag / (rows_per_work * share) if has_terms else 0.0
    return _Plan(
        columns=columns,
        n_tried=n_tried,
        n_trees=n_trees,
        bag_size=bag_size,
        precision=np.float16 if training.is_large_table else np.float32,
        least_work=least_work,
    )


def _deal(training: Training, rng: np.random.Generator) -> Array:
    """For each row, the one tree of the next five that must not see it. A group's rows go together."""
    units = np.arange(len(training)) if training.groups is None else training.groups
    tree_of_unit = rng.permutation(units.max() + 1) % _TREES_PER_DEAL
    return np.asarray(tree_of_unit.astype(np.int8)[units])


@dataclass(frozen=True)
class _Grower:
    X: Matrix
    filled: Matrix
    """The outputs, with 0 where `unknown` says that they are not known."""
    unknown: Matrix
    row_weights: Array
    plan: _Plan

    def grow_deal(self, deal: Array, seed: int) -> PackedTrees:
        """Five trees. The one with the number k is grown from rows for which `deal` is not k."""
        rng = coins(seed, "trees")
        trees = []
        for number in range(_TREES_PER_DEAL):
            bag = np.sort(rng.permutation(np.flatnonzero(deal != number))[: self.plan.bag_size])
            trees.append(self._grow(bag, rng))
        return PackedTrees.joined(trees)

    def _grow(self, bag: Array, rng: np.random.Generator) -> PackedTrees:
        X = dense(self.X[bag])
        Y = self.filled[bag]
        gaps = self.unknown[bag]
        if gaps.nnz:  # Only the splits see the mean in place of an unknown output.
            Y = Y + gaps * (Y.sum(0) / np.maximum(len(bag) - gaps.sum(0), 1))
        Y = projected(Y, _SPLIT_OUTPUTS, rng)
        from sklearn.tree import ExtraTreeRegressor  # Predicting does without it.

        tree = ExtraTreeRegressor(max_features=self.plan.n_tried, random_state=rng.integers(2**31))
        nodes = tree.fit(X, Y, sample_weight=self.row_weights[bag]).tree_  # It numbers its nodes depth first.
        is_split = nodes.children_left >= 0
        leaves = tree.apply(X)
        return PackedTrees(
            features=np.where(is_split, nodes.feature, -1),
            thresholds=rounded_down(nodes.threshold[is_split], self.plan.precision),
            leaf_sizes=np.bincount(leaves, minlength=len(is_split))[~is_split],
            members=bag[np.argsort(leaves, kind="stable")],
            row_weights=self.row_weights,
        )
