"""Grow a tree on rows that no one machine holds.

The root is clustered and trained here, on a sample. Each row then goes to the branches that have its labels, and each
branch is clustered and trained by one worker.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse

from labelwise.outputs.labels import Labels
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix, one_below_another
from labelwise.runtime.parts import Parts
from labelwise.runtime.seeds import coins, derived_seed
from labelwise.scorers.training import WeightedPart
from labelwise.scorers.tree.clustering import centroids, clusters
from labelwise.scorers.tree.growing import Shape, TreeRows, fan_out, root_alone, shuffling_state, subtree
from labelwise.scorers.tree.nodes import NodeWeights
from labelwise.scorers.tree.tree import Node, Tree

_SAMPLED_ENTRIES = 50_000_000
"""The sample has about this many non-zeros at most, which take 400 MB."""


def grown_on_parts(parts: Parts[WeightedPart], *, C: float, seed: int) -> Tree:
    """A tree over the labels that the partitions share."""
    progress.step("Training the root of the label tree")
    X, labels, weights = sample_of(parts, _SAMPLED_ENTRIES, seed)
    sample = TreeRows.of(X, labels, weights)
    sampled_labels = np.flatnonzero(np.diff(sample.positive.indptr))
    if len(sampled_labels) == 0:
        sampled_labels = np.arange(labels.n_labels)
    points = centroids(sample.X, sample.positive[sampled_labels])
    groups = clusters(points, fan_out(labels.n_labels), shuffling_state(seed, "root clusters"))
    root = root_alone(sample, Shape.over([Shape(sampled_labels[group], ()) for group in groups]), C=C, seed=seed)

    branch_of_label = np.full(labels.n_labels, -1)
    for branch, group in enumerate(groups):
        branch_of_label[sampled_labels[group]] = branch
    unplaced = np.flatnonzero(branch_of_label < 0)
    if len(unplaced):
        branch_of_label[unplaced] = _likeliest_branches(parts, root, unplaced, n_features=X.shape[1])

    progress.step(f"Training {len(groups)} subtrees on the workers")
    members = [np.flatnonzero(branch_of_label == branch) for branch in range(len(groups))]
    by_branch = parts.regrouped(partial(_dealt, members), len(members), _joined)
    subtrees = by_branch.each(partial(_trained, C, derived_seed(seed, "subtrees")))
    branches = [node.renumbered(numbers) for node, numbers in zip(subtrees, members, strict=True)]
    return Tree.of(Node(root, branches, labels=None), n_features=X.shape[1])


def sample_of(parts: Parts[WeightedPart], n_entries: int, seed: int) -> WeightedPart:
    """Random rows with about so many non-zeros, or all if they have fewer, brought to this machine."""
    share = n_entries / max(sum(parts.each(_n_entries)), 1)
    return _joined(*parts.numbered(partial(_sampled, share, seed)).each(lambda part: part))


def _n_entries(part: WeightedPart) -> int:
    X, _, _ = part
    return int(X.size)


def _sampled(share: float, seed: int, part: WeightedPart, number: int) -> WeightedPart:
    X, labels, weights = part
    rows = np.flatnonzero(coins(seed, "root rows", number).random(len(labels)) < share)
    return X[rows], labels.rows(rows), weights[rows]


def _likeliest_branches(parts: Parts[WeightedPart], root: NodeWeights, labels: Array, n_features: int) -> Array:
    """For labels that the sample lacks, the branch to which the root sends most of their rows."""
    n_branches = len(root.biases)
    router = Tree.of(Node(root, (), labels=np.arange(n_branches)), n_features)
    (votes,) = parts.total(partial(_votes, router, labels))
    has_votes = votes.sum(1) > 0
    return np.where(has_votes, votes.argmax(1), labels % n_branches)


def _votes(router: Tree, labels: Array, part: WeightedPart) -> tuple[Matrix]:
    """These labels x the branches: the weight of the rows that have the one and are sent to the other."""
    X, given, weights = part
    positive = given.positive[:, labels]
    rows = np.flatnonzero(np.diff(positive.indptr))
    branches = router.top(sparse.csr_array(X[rows]), count=1, beam=1).indices[:, 0]
    sent = sparse.csr_array((weights[rows], (rows, branches)), (len(given), router.n_labels))
    return (sparse.csr_array(positive.T @ sent),)


def _dealt(members: Sequence[Array], part: WeightedPart, _: int) -> list[WeightedPart]:
    """For each branch, the rows that have one of its labels, with only those labels."""
    X, labels, weights = part
    rows_by_label = labels.positive.T.tocsr()
    shares = []
    for branch_labels in members:
        rows = np.unique(rows_by_label[branch_labels].indices)
        shares.append((X[rows], labels.rows(rows).columns(branch_labels), weights[rows]))
    return shares


def _joined(*shares: WeightedPart) -> WeightedPart:
    matrices, labels, weights = zip(*shares, strict=True)
    return one_below_another(list(matrices)), Labels.stacked(labels), np.concatenate(weights)


def _trained(C: float, seed: int, part: WeightedPart) -> Node:
    return subtree(TreeRows.of(*part), C=C, seed=seed)
