"""Extremely randomised trees, each grown on part of the rows. A new row weighs the training rows in its leaves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.tree import ExtraTreeRegressor

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix, dense, entry_rows, projected, row_chunks, with_values
from labelwise.runtime.compiling import kernel
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.seeds import coins
from labelwise.runtime.stored import stored
from labelwise.scorers.base import Cost, Method, Scorer, Trial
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
"""How many rows all the leaves may list at the default effort. They are the bulk of a model file."""


@stored("scorer.trees")
@dataclass(frozen=True)
class Trees:
    """All trees' nodes in one list. A row goes left where its value is at most the threshold."""

    roots: Array
    features: Array
    """Each node's column; -1 for a leaf."""
    thresholds: Array
    children: Array
    """Nodes x 2: the left and the right child."""
    members: Matrix
    """Nodes x training rows, boolean CSR: the rows that each leaf was grown from."""

    def __post_init__(self) -> None:
        n_nodes = len(self.features)
        numbers = self.roots, self.features, self.children
        require(all(array.dtype == np.int32 for array in numbers), "32-bit node numbers")
        require(self.features.shape == self.thresholds.shape == self.members.shape[:1], "one entry per node")
        require(self.children.shape == (n_nodes, 2) and self.thresholds.dtype == np.float32, "two children per node")
        require(self.roots.ndim == 1 and ((self.roots >= 0) & (self.roots < n_nodes)).all(), "roots among the nodes")
        comes_later = (self.children > np.arange(n_nodes)[:, None]) & (self.children < n_nodes)
        require(comes_later[self.features >= 0].all(), "children that come after their parents")

    @classmethod
    def joined(cls, parts: list["Trees"]) -> "Trees":
        offsets = np.cumsum([0, *(len(part.features) for part in parts[:-1])]).tolist()
        return cls(
            roots=np.concatenate([part.roots + offset for part, offset in zip(parts, offsets, strict=True)]),
            features=np.concatenate([part.features for part in parts]),
            thresholds=np.concatenate([part.thresholds for part in parts]),
            children=np.concatenate([part.children + offset for part, offset in zip(parts, offsets, strict=True)]),
            members=sparse.vstack([part.members for part in parts], format="csr"),
        )

    def weights(self, X: Array, voting: Array | None = None) -> Matrix:
        """Rows x training rows, each summing to 1. `voting`, rows x trees, says which trees count for each row."""
        require(X.ndim == 2 and self.features.max() < X.shape[1], "trees that split on the model's features")
        leaves = _leaves(np.ascontiguousarray(X, np.float32), self.roots, self.features, self.thresholds, self.children)
        voting = np.ones(leaves.shape, bool) if voting is None else voting
        n_voting = voting.sum(1)
        votes = np.repeat(1 / np.maximum(n_voting, 1), n_voting)
        row_starts = np.append(0, n_voting.cumsum())
        rows_by_leaf = sparse.csr_array((votes, leaves[voting], row_starts), shape=(len(X), len(self.features)))
        return rows_by_leaf @ self._shares

    @cached_property
    def _shares(self) -> Matrix:
        """Nodes x training rows: each leaf's weight of 1, divided evenly among its rows."""
        return with_values(self.members, 1 / np.diff(self.members.indptr)[entry_rows(self.members)])


@stored("scorer.forest")
@dataclass(frozen=True)
class ForestScorer:
    columns: Array
    trees: Trees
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
        for rows in row_chunks(X.shape[0], max(X.shape[1], 4 * len(self.trees.roots))):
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
        grower = _Grower(X, outputs.filled, outputs.unknown, bag_size=plan.bag_size, n_tried=plan.n_tried)
        tasks = ((deal, rng.integers(2**31)) for deal in deals)
        trees = Trees.joined(run_tasks(grower.grow_deal, tasks, training.n_jobs))
        scorer = ForestScorer(plan.columns, trees, outputs.filled, outputs.unknown, training.sets)

        out_of_bag = np.hstack([deal[training.judged, None] == np.arange(_TREES_PER_DEAL) for deal in deals])
        judged = scorer.scores_from(X[training.judged], voting=out_of_bag)
        weights = None if judged.weights is None else judged.weights[: training.n_compared]
        scores = Scores(judged.values.astype(np.float32), weights)
        return [Trial(name=self.name, settings=f"{plan.n_trees} trees", scores=scores, finish=lambda: scorer)]


class ForestPerTarget(Method):
    """A small forest for each target, for targets that depend on different columns."""

    name = "forest per target"

    def applies(self, training: Training) -> bool:
        return not training.has_labels and training.n_outputs > 1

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
    return replace(training, outputs=training.outputs.columns(np.array([target])), sets=None)


class _Plan(NamedTuple):
    columns: Array
    """The columns that the trees may split on."""
    n_tried: int
    """How many of them each split tries."""
    n_trees: int
    bag_size: int
    """The most rows that one tree is grown from."""
    least_work: float


def _plan(training: Training, share: float) -> _Plan:
    """The largest forest that `share` of the effort pays for. Where the fewest trees cost too much, bags shrink."""
    has_terms = training.features.has_terms
    columns = _usable_columns(training.features)
    n_tried = int(np.clip(len(columns) * (0.3 if training.has_labels else 1), 1, _MOST_TRIED))
    full_bag = len(training) * (_TREES_PER_DEAL - 1) // _TREES_PER_DEAL + 1
    # Splits on rare terms peel off few rows, so those trees grow deep.
    depth = np.log2(full_bag + 1) * (3 if has_terms else 1)
    operations_per_row = depth * n_tried * (2 + min(training.n_outputs, _SPLIT_OUTPUTS) / 2)
    rows_per_work = min(_OPERATIONS / operations_per_row, _LEAF_ROWS)
    affordable_rows = rows_per_work * training.work * share

    least_trees = max(_LEAST_TREES * share, 6 * _TREES_PER_DEAL)
    most_trees = max(least_trees, _MOST_TREES * share * training.work**0.5)
    n_trees = int(np.clip(affordable_rows / full_bag, least_trees, most_trees))
    n_trees -= n_trees % _TREES_PER_DEAL
    bag_size = len(training) if affordable_rows >= n_trees * full_bag else int(affordable_rows / n_trees)
    # A small bag has too few rows of each term, so on text the bags must be full.
    least_work = least_trees * full_bag / (rows_per_work * share) if has_terms else 0.0
    return _Plan(columns=columns, n_tried=n_tried, n_trees=n_trees, bag_size=bag_size, least_work=least_work)


def _usable_columns(features: Features) -> Array:
    """Every plain column, and the commonest terms."""
    if not features.has_terms:
        return np.arange(features.matrix.shape[1])
    counts = np.bincount(features.matrix.indices, minlength=features.matrix.shape[1])[features.n_plain :]
    n_terms = np.clip(np.count_nonzero(counts), 1, _MOST_TERMS)
    commonest = np.argsort(-counts, kind="stable")[:n_terms]
    return np.concatenate([np.arange(features.n_plain), np.sort(commonest) + features.n_plain])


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
    bag_size: int
    n_tried: int

    def grow_deal(self, deal: Array, seed: int) -> Trees:
        """Five trees. The one with the number k is grown from rows for which `deal` is not k."""
        rng = coins(seed, "trees")
        trees = []
        for number in range(_TREES_PER_DEAL):
            bag = np.sort(rng.permutation(np.flatnonzero(deal != number))[: self.bag_size])
            trees.append(self._grow(bag, rng))
        return Trees.joined(trees)

    def _grow(self, bag: Array, rng: np.random.Generator) -> Trees:
        X = dense(self.X[bag])
        Y = self.filled[bag]
        gaps = self.unknown[bag]
        if gaps.nnz:  # Only the splits see the mean in place of an unknown output.
            Y = Y + gaps * (Y.sum(0) / np.maximum(len(bag) - gaps.sum(0), 1))
        Y = projected(Y, _SPLIT_OUTPUTS, rng)
        grown = ExtraTreeRegressor(max_features=self.n_tried, random_state=rng.integers(2**31)).fit(X, Y)
        nodes = grown.tree_
        leaf_and_row = grown.apply(X).astype(np.int32), bag.astype(np.int32)
        members = sparse.csr_array((np.ones(len(bag), bool), leaf_and_row), shape=(nodes.node_count, self.X.shape[0]))
        return Trees(
            roots=np.zeros(1, np.int32),
            features=np.where(nodes.children_left < 0, -1, nodes.feature).astype(np.int32),
            thresholds=_rounded_down(nodes.threshold),
            children=np.column_stack([nodes.children_left, nodes.children_right]).astype(np.int32),
            members=members,
        )


def _rounded_down(thresholds: Array) -> Array:
    """In float32. Rounding down sends every float32 value the way that the float64 threshold did."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)


@kernel
def _leaves(X: Array, roots: Array, features: Array, thresholds: Array, children: Array) -> Array:
    """Rows x trees: the leaf that each row reaches."""
    leaves = np.empty((len(X), len(roots)), np.int32)
    for tree in range(len(roots)):
        for row in range(len(X)):
            node = roots[tree]
            while features[node] >= 0:
                node = children[node, int(X[row, features[node]] > thresholds[node])]
            leaves[row, tree] = node
    return leaves
