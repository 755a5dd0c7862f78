"""Extremely randomised trees, each grown on part of the rows. A new row weighs the training rows in its leaves."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.tree import ExtraTreeRegressor

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix, dense, entry_rows, projected, row_chunks, with_values
from labelwise.runtime.compiling import kernel
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.seeds import coins
from labelwise.runtime.stored import stored
from labelwise.scorers.base import LeftOut, Scorer, Training, Trial, require_memory

_PARTS = 5
_MOST_TREES, _LEAST_TREES, _MOST_SEPARATE = 300, 50, 20
_MOST_TERMS, _MOST_TRIED, _SPLIT_OUTPUTS = 1500, 150, 12
_OPERATIONS, _LEAF_ROWS = 5e9, 1.5e6
"""What the default effort may spend on growing the trees, and how many rows their leaves may list in all."""


@stored("scorer.trees")
@dataclass(frozen=True)
class Trees:
    """All trees' nodes in one list. A row goes left where its value is at most the threshold."""

    roots: Array
    features: Array
    """Each node's column; -1 for a leaf."""
    thresholds: Array
    children: Array
    members: Matrix
    """Nodes x training rows, boolean CSR: the rows that each leaf was grown from."""

    def __post_init__(self) -> None:
        n_nodes, inner = len(self.features), self.features >= 0
        require(all(a.dtype == np.int32 for a in (self.roots, self.features, self.children)), "32-bit node numbers")
        require(self.features.shape == self.thresholds.shape == self.members.shape[:1], "one entry per node")
        require(self.children.shape == (n_nodes, 2) and self.thresholds.dtype == np.float32, "two children per node")
        require(self.roots.ndim == 1 and ((self.roots >= 0) & (self.roots < n_nodes)).all(), "roots among the nodes")
        later = (self.children > np.arange(n_nodes)[:, None]) & (self.children < n_nodes)
        require(later[inner].all(), "children that come after their parents")

    @classmethod
    def joined(cls, parts: list["Trees"]) -> "Trees":
        offsets = np.cumsum([0, *(len(part.features) for part in parts[:-1])]).tolist()
        return cls(
            np.concatenate([part.roots + offset for part, offset in zip(parts, offsets, strict=True)]),
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.thresholds for part in parts]),
            np.concatenate([part.children + offset for part, offset in zip(parts, offsets, strict=True)]),
            sparse.vstack([part.members for part in parts], format="csr"),
        )

    def weights(self, X: Array, voting: Array | None = None) -> Matrix:
        """Rows x training rows, each summing to 1. `voting`, rows x trees, says which trees count for each row."""
        require(X.ndim == 2 and self.features.max() < X.shape[1], "trees that split on the model's features")
        leaves = _leaves(np.ascontiguousarray(X, np.float32), self.roots, self.features, self.thresholds, self.children)
        voting = np.ones(leaves.shape, bool) if voting is None else voting
        counts = voting.sum(1)
        entries = (np.repeat(1 / np.maximum(counts, 1), counts), leaves[voting], np.append(0, counts.cumsum()))
        return sparse.csr_array(entries, shape=(len(X), len(self.features))) @ self._shares

    @cached_property
    def _shares(self) -> Matrix:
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

    def scores(self, features: Features) -> Scores:
        return self.scores_from(features.presence[:, self.columns], None)

    def scores_from(self, X: Matrix, voting: Array | None) -> Scores:
        values, weights = [], []
        for rows in row_chunks(X.shape[0], max(X.shape[1], 4 * len(self.trees.roots))):
            shares = self.trees.weights(dense(X[rows]), None if voting is None else voting[rows])
            # A sliver of the overall mean answers where no row in the leaves knows the output.
            known = shares.sum(1)[:, None] - dense(shares @ self.unknown)
            values.append((dense(shares @ self.filled) + 1e-9 * self._means) / (np.maximum(known, 0) + 1e-9))
            if self.sets is not None:
                weights.append(shares @ self.sets)
        return Scores(np.concatenate(values), sparse.vstack(weights, format="csr") if weights else None)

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


def separate_forest_trials(training: Training) -> list[Trial]:
    """A small forest for each target, for targets that depend on different columns."""
    n = training.n_outputs
    if n > _MOST_SEPARATE:
        raise LeftOut(f"there are more than {_MOST_SEPARATE} targets")
    parts = (replace(training, outputs=training.outputs.columns(np.array([k])), sets=None) for k in range(n))
    trials = [forest_trials(part, share=1 / n)[0] for part in parts]
    scores = Scores(np.hstack([trial.scores.values for trial in trials]))
    return [Trial("forest per target", scores, lambda: SideBySide(tuple(trial.finish() for trial in trials)))]


def forest_trials(training: Training, share: float = 1) -> list[Trial]:
    """`share` is this forest's part of the trees and of the work."""
    features, outputs = training.features, training.outputs
    rng = coins(training.seed, "forest")
    columns = _usable_columns(features)
    X = features.presence[:, columns]
    tried = int(np.clip(len(columns) * (0.3 if isinstance(outputs, Labels) else 1), 1, _MOST_TRIED))
    n_trees, bag_size = _size(training, tried, share)
    require_memory(4 * bag_size * (2 * len(columns) * _PARTS + 30 * n_trees))

    progress.step(f"Growing {n_trees} trees")
    units = np.arange(len(training)) if training.groups is None else training.groups
    # Every five trees share a fresh deal of the rows into folds, so that each row is out of bag for one of them.
    deals = [(rng.permutation(units.max() + 1) % _PARTS).astype(np.int8)[units] for _ in range(n_trees // _PARTS)]
    tasks = ((X, outputs.filled, outputs.unknown, deal, bag_size, tried, rng.integers(2**31)) for deal in deals)
    trees = Trees.joined(run_tasks(_grow_five, tasks, training.n_jobs))
    scorer = ForestScorer(columns, trees, outputs.filled, outputs.unknown, training.sets)
    out_of_bag = np.hstack([deal[training.judged, None] == np.arange(_PARTS) for deal in deals])
    scores = scorer.scores_from(X[training.judged], out_of_bag)
    weights = None if scores.weights is None else scores.weights[: training.n_compared]
    return [Trial(f"forest ({n_trees} trees)", Scores(scores.values.astype(np.float32), weights), lambda: scorer)]


def _usable_columns(features: Features) -> Array:
    """Every plain column, and the commonest terms."""
    if not features.has_terms:
        return np.arange(features.matrix.shape[1])
    counts = np.bincount(features.matrix.indices, minlength=features.matrix.shape[1])[features.n_plain :]
    commonest = np.argsort(-counts, kind="stable")[: min(_MOST_TERMS, max(np.count_nonzero(counts), 1))]
    return np.concatenate([np.arange(features.n_plain), np.sort(commonest) + features.n_plain])


def _size(training: Training, tried: int, share: float) -> tuple[int, int]:
    """How many trees, on how many rows each. Splits on rare terms peel off few rows, so those trees grow deep."""
    rows, terms = len(training) * (_PARTS - 1) // _PARTS + 1, training.features.has_terms
    per_row = np.log2(rows + 1) * (3 if terms else 1) * tried * (2 + min(training.n_outputs, _SPLIT_OUTPUTS) / 2)
    affordable = min(_OPERATIONS / per_row, _LEAF_ROWS) * training.work * share
    least = max(_LEAST_TREES * share, 6 * _PARTS)
    if terms and affordable < least * rows:
        raise LeftOut("there are too many rows of text for this effort")
    n_trees = (
        int(np.clip(affordable / rows, least, max(least, _MOST_TREES * share * training.work**0.5))) // _PARTS * _PARTS
    )
    return n_trees, len(training) if affordable >= n_trees * rows else int(affordable / n_trees)


def _grow_five(X: Matrix, filled: Matrix, unknown: Matrix, deal: Array, bag_size: int, tried: int, seed: int) -> Trees:
    rng = coins(seed, "trees")
    trees = []
    for fold in range(_PARTS):
        bag = np.sort(rng.permutation(np.flatnonzero(deal != fold))[:bag_size])
        rows, Y, gaps = dense(X[bag]), filled[bag], unknown[bag]
        if gaps.nnz:  # Only the splits see the mean in place of an unknown output.
            Y = Y + gaps * (Y.sum(0) / np.maximum(len(bag) - gaps.sum(0), 1))
        Y = projected(Y, _SPLIT_OUTPUTS, rng)
        grown = ExtraTreeRegressor(max_features=tried, random_state=rng.integers(2**31)).fit(rows, Y)
        nodes, leaves = grown.tree_, grown.apply(rows)
        thresholds = nodes.threshold.astype(np.float32)
        thresholds = np.where(thresholds > nodes.threshold, np.nextafter(thresholds, -np.inf), thresholds)
        entries = (np.ones(len(bag), bool), (leaves.astype(np.int32), bag.astype(np.int32)))
        trees.append(
            Trees(
                np.zeros(1, np.int32),
                np.where(nodes.children_left < 0, -1, nodes.feature).astype(np.int32),
                thresholds,
                np.column_stack([nodes.children_left, nodes.children_right]).astype(np.int32),
                sparse.csr_array(entries, shape=(nodes.node_count, len(deal))),
            )
        )
    return Trees.joined(trees)


@kernel
def _leaves(X: Array, roots: Array, features: Array, thresholds: Array, children: Array) -> Array:
    leaves = np.empty((len(X), len(roots)), np.int32)
    for tree in range(len(roots)):
        for row in range(len(X)):
            node = roots[tree]
            while features[node] >= 0:
                node = children[node, int(X[row, features[node]] > thresholds[node])]
            leaves[row, tree] = node
    return leaves
