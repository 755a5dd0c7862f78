"""One label tree or several, as a scorer that gives each row a shortlist."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.matrices import Ranked, placed, top_entries
from labelwise.outputs.scores import Scores, Shortlist
from labelwise.runtime import progress
from labelwise.runtime.arrays import Matrix, side_by_side
from labelwise.runtime.packing import stored_bytes
from labelwise.runtime.seeds import derived_seed
from labelwise.runtime.stored import stored
from labelwise.scorers.tree.growing import TreeRows, grown, shape_of
from labelwise.scorers.tree.tree import Tree

BEAM = 10
_SIZING_STEPS = 12
_LEAST_SHARE = 0.001


@stored("scorer.label_trees")
@dataclass(frozen=True)
class LabelTrees:
    """A label's score is its mean over the trees, and counts as 0 in a tree that did not shortlist it."""

    trees: tuple[Tree, ...]
    places: int
    """The length of a row's shortlist."""
    beam: int = BEAM

    def __post_init__(self) -> None:
        require(all(isinstance(tree, Tree) for tree in self.trees), "trees")
        require(len({tree.n_labels for tree in self.trees}) == 1, "one tree or more, over the same labels")
        require(self.places >= 1 and self.beam >= 1, "a shortlist and a beam")

    @property
    def n_labels(self) -> int:
        return self.trees[0].n_labels

    def scores(self, features: Features) -> Scores:
        return self.shortlisted(matrix_for_trees(features))

    def shortlisted(self, X: Matrix) -> Scores:
        """Each row's shortlist, the best first. `X` must have checked indices."""
        labels, values = self.top(X, self.places)
        return Scores(values, shortlist=Shortlist(labels, self.n_labels))

    def top(self, X: Matrix, count: int) -> Ranked:
        """Each row's `count` likeliest labels, which may be more than its shortlist has."""
        X = sparse.csr_array(X)
        if len(self.trees) == 1:
            return self.trees[0].top(X, count, self.beam)
        found = (tree.top(X, max(count, self.places), self.beam) for tree in self.trees)
        first, *others = (placed(labels, values, self.n_labels) for labels, values in found)
        return top_entries(sum(others, start=first) * np.float32(1 / len(self.trees)), count)

    def pruned(self, share: float) -> "LabelTrees":
        """The scorer with about this share of its weights. Whole trees go first, as one is nearly as good as three."""
        trees_worth = share * len(self.trees)
        kept = self.trees[: max(round(trees_worth), 1)]
        return replace(self, trees=tuple(tree.pruned(trees_worth / len(kept)) for tree in kept))

    def share_within(self, n_bytes: float) -> float:
        """A share of the weights at which `pruned` takes just under so many bytes of a model file; 0 if none does."""
        share = 1.0
        for _ in range(_SIZING_STEPS):
            size = stored_bytes(self.pruned(share))
            if size <= n_bytes:
                return share
            share *= 0.98 * n_bytes / size
            if share < _LEAST_SHARE:
                break
        return 0.0


def grown_trees(
    rows: TreeRows, *, C: float, n_trees: int, seed: int, n_jobs: int | None, meter: progress.Meter
) -> tuple[Tree, ...]:
    """Trees that differ in their clusters. `meter` advances by 1 for each."""
    seeds = tree_seeds(seed, n_trees)
    return tuple(grown(rows, shape_of(rows, each), C=C, seed=each, n_jobs=n_jobs, meter=meter) for each in seeds)


def tree_seeds(seed: int, n_trees: int) -> list[int]:
    return [derived_seed(seed, f"tree {number}") for number in range(n_trees)]


def matrix_for_trees(features: Features) -> Matrix:
    """The features, with the texts' embeddings beside them if there are any."""
    return features.matrix if features.embedded is None else side_by_side([features.matrix, features.embedded.matrix])
