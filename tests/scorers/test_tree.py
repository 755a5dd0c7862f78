import io
import pickle
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning
from labelwise.models import top
from labelwise.outputs.labels import from_indicators
from labelwise.runtime import progress
from labelwise.runtime.parts import Parts, later
from labelwise.scorers.solver.dual import SparseRows
from labelwise.scorers.tree import growing, nodes, partitioned
from labelwise.scorers.tree.clustering import centroids, clusters


def topics(n_rows, n_labels, seed=0):
    """Label k has the word k, and shares the word of its topic with nine others. A row has two labels."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_labels, size=(n_rows, 2))
    words = np.hstack([labels, n_labels + labels // 10, rng.integers(2 * n_labels, size=(n_rows, 2))])

    def marked(columns, width):
        rows = np.repeat(np.arange(n_rows), columns.shape[1])
        return sparse.csr_array((np.ones(columns.size), (rows, columns.ravel())), (n_rows, width)).sign()

    return sparse.csr_array(normalize(marked(words, 2 * n_labels))), marked(labels, n_labels)


X, Y = topics(6000, 600)
NEW_X, NEW_Y = topics(300, 600, seed=1)


@pytest.fixture(scope="module")
def model():
    return lw.LabelTree().fit(X, Y)


def precision(indices, truth=NEW_Y):
    return truth[np.arange(len(indices))[:, None], indices[:, :1]].mean()


def every_score(tree, rows):
    """Rows x labels, by walking the whole tree with dense weights."""
    scores = np.zeros((rows.shape[0], tree.n_labels))
    cost_of_node = {0: np.zeros(rows.shape[0])}
    for node, (first, stop) in enumerate(pairwise(tree.child_starts)):
        run = slice(*tree.weight_starts[node : node + 2])
        W = np.zeros((tree.n_features, stop - first))
        W[tree.features[run], tree.children[run]] = tree.steps[run] * tree.step_sizes[node]
        margins = rows @ W + tree.biases[first:stop]
        costs = cost_of_node[node][:, None] + (1 - margins).clip(0) ** 4 + 0.05 * (1.5 - margins).clip(0) ** 2
        for target, cost in zip(tree.targets[first:stop], costs.T, strict=True):
            if target < 0:
                scores[:, ~target] = np.exp(-cost)
            else:
                cost_of_node[target] = cost
    return scores


def test_a_node_reaches_liblinears_weights_with_row_weights_and_unknown_labels(monkeypatch):
    monkeypatch.setattr(nodes, "_LEAST_WEIGHT", 0)
    monkeypatch.setattr(nodes, "_descend", converged(nodes._descend))
    rng = np.random.default_rng(0)
    rows = sparse.csr_array(normalize(sparse.random_array((200, 30), density=0.2, rng=rng) + sparse.eye_array(200, 30)))
    on = rows @ rng.normal(size=(30, 40)) + rng.normal(scale=0.3, size=(200, 40)) > 0.3
    unknown = ~on & (rng.random(on.shape) < 0.2)
    weights = rng.uniform(0.5, 3, 200)
    trainer = nodes.NodeTrainer(SparseRows.of(rows), weights, 2.0, 1.0, np.ones(1, np.uint64))
    found = trainer.train(np.arange(200), on.nonzero(), unknown.nonzero(), 40)
    W = sparse.coo_array((found.weights, (found.features, found.children)), (30, 40)).toarray()
    for child in (0, 31, 39):
        known = ~unknown[:, child]
        peer = LinearSVC(C=2, intercept_scaling=0.3, tol=1e-8, dual=False)
        peer.fit(rows.toarray()[known], on[known, child], weights[known])
        np.testing.assert_allclose([*W[:, child], found.biases[child]], [*peer.coef_[0], *peer.intercept_], atol=0.01)


def converged(descend):
    """The solver, started again from where it stopped until it no longer moves."""
    return lambda *arguments: [descend(*arguments) for _ in range(40)]


def test_a_centroid_is_the_direction_of_its_labels_rows():
    found = centroids(SparseRows.of(X), Y.T.tocsr())
    np.testing.assert_allclose(found.toarray(), normalize(Y.T @ X).toarray(), atol=1e-5)


def test_a_long_centroid_keeps_its_largest_entries():
    row = sparse.csr_array(np.random.default_rng(0).random((1, 5000)))
    found = centroids(SparseRows.of(row), sparse.csr_array([[1]]))
    assert 100 < found.nnz <= 200
    assert row.toarray()[0, found.indices].min() > 0.93


@pytest.mark.parametrize("count", [6, 40])
def test_clusters_hold_every_label_once_and_keep_topics_together(count):
    found = clusters(centroids(SparseRows.of(X), Y.T.tocsr()), count, np.ones(1, np.uint64))
    assert sorted(np.concatenate(found)) == list(range(600))
    assert abs(len(found) - count) <= count / 5
    pieces_of_topics = sum(len(np.unique(cluster // 10)) for cluster in found)
    assert pieces_of_topics < 2 * 60


def test_a_wide_beam_finds_what_scoring_every_label_finds(monkeypatch):
    monkeypatch.setattr(growing, "_LARGEST_FAN_OUT", 4)
    monkeypatch.setattr(growing, "_FAN_OUT", 3)
    (tree,) = lw.LabelTree().fit(X, Y).scorer_.trees
    assert (tree.targets[tree.child_starts[1] :] >= 0).any(), "it has three levels"
    expected = every_score(tree, NEW_X)
    labels, scores = tree.top(NEW_X, 7, beam=100)
    np.testing.assert_allclose(scores, np.sort(expected)[:, :-8:-1], rtol=1e-3)
    np.testing.assert_allclose(scores, np.take_along_axis(expected, labels, 1), rtol=1e-3)


def test_a_narrow_beam_widens_until_it_has_enough_labels():
    found = lw.LabelTree(beam=1).fit(X, Y).predict_top(NEW_X[:5], 1000)
    assert (np.sort(found.indices) == np.arange(600)).all()


def test_it_finds_the_labels_and_all_its_views_agree(model):
    found = model.predict_top(NEW_X, 3)
    assert precision(found.indices) > 0.9
    assert (found.labels == found.indices.astype(str)).all()
    P = model.predict_proba(NEW_X)
    np.testing.assert_allclose(found.probabilities, np.sort(P)[:, :-4:-1])
    np.testing.assert_array_equal(model.predict(NEW_X), P > 0.5)


def test_several_trees_differ_and_are_averaged():
    scorer = lw.LabelTree(n_trees=2, beam=100).fit(X, Y).scorer_
    first, second = (every_score(tree, NEW_X) for tree in scorer.trees)
    assert not np.allclose(first, second, atol=0.01)
    np.testing.assert_allclose(scorer.top(NEW_X, 1).values[:, 0], (first + second).max(1) / 2, atol=1e-3)


def test_the_scale_of_the_rows_their_form_and_the_threads_change_nothing(model):
    other = lw.LabelTree(n_jobs=2).fit(X.toarray() * 64, Y)
    expected = model.predict_top(NEW_X, 2).probabilities
    np.testing.assert_allclose(other.predict_top(NEW_X.toarray() * 64, 2).probabilities, expected, atol=1e-3)


def test_one_stray_row_does_no_harm_and_extreme_lengths_are_refused():
    stray = X.copy()
    stray.data[: stray.indptr[1]] *= 1e6
    assert precision(lw.LabelTree().fit(stray, Y).predict_top(NEW_X).indices) > 0.9
    for scale in (1e-25, 1e25):
        with pytest.raises(InputError, match="Scale them"):
            lw.LabelTree().fit(X * scale, Y)


def test_rows_of_weight_zero_are_left_out(model):
    noisy = lw.LabelTree().fit(sparse.vstack([X, X]), sparse.vstack([Y, Y[::-1]]), np.repeat([1, 0], 6000))
    np.testing.assert_allclose(noisy.predict_proba(NEW_X), model.predict_proba(NEW_X), atol=1e-5)


def test_an_unknown_label_is_not_taken_for_absent(model):
    hidden = Y.copy()
    hidden.data[np.random.default_rng(0).random(Y.nnz) < 0.5] = np.nan
    absent = hidden.copy()
    absent.data = np.nan_to_num(absent.data)
    recall, recall_if_absent = ((lw.LabelTree().fit(X, each).predict(NEW_X) * NEW_Y).sum() for each in (hidden, absent))
    assert recall > 1.3 * recall_if_absent


def test_pruning_keeps_the_largest_weights(model):
    (tree,) = model.scorer_.trees
    half = tree.pruned(0.5)

    def sizes(tree):
        return np.sort(np.abs(tree.steps) * np.repeat(tree.step_sizes, np.diff(tree.weight_starts)))

    assert 0.45 < len(half.steps) / len(tree.steps) <= 0.5
    np.testing.assert_array_equal(sizes(half), sizes(tree)[-len(half.steps) :])
    assert precision(half.top(NEW_X, 1, 10).indices) > 0.85


@pytest.mark.parametrize(("entries", "least"), [(10**9, 0.95), (2500, 0.9)])
def test_subtrees_on_partitions_find_the_labels_also_if_the_sample_lacks_some(monkeypatch, entries, least):
    monkeypatch.setattr(partitioned, "_SAMPLED_ENTRIES", entries)
    pieces = [(X[rows], from_indicators(Y[rows]), np.ones(2000)) for rows in np.split(np.arange(6000), 3)]
    tree = partitioned.grown_on_parts(Parts([later(pieces.__getitem__, at) for at in range(3)]), C=1, seed=0)
    assert precision(tree.top(NEW_X, 1, 10).indices) > least
    branches = np.split(~tree.targets, tree.child_starts[1:-1])[1:]
    assert sum(len(np.unique(labels // 10)) for labels in branches) < 3.2 * 60, "a topic's labels stay together"


@pytest.mark.parametrize(
    "damage",
    [
        lambda tree: {"targets": np.where(tree.targets == 1, 0, tree.targets)},
        lambda tree: {"targets": np.where(tree.targets == -1, -9999, tree.targets)},
        lambda tree: {"weight_starts": tree.weight_starts + 1},
        lambda tree: {"children": tree.children.astype(np.int32)},
        lambda tree: {"steps": tree.steps[1:]},
        lambda tree: {"biases": tree.biases * np.nan},
    ],
)
def test_a_damaged_tree_is_refused_before_any_kernel_reads_it(model, damage):
    (tree,) = model.scorer_.trees
    with pytest.raises(ValueError, match="expected"):
        replace(tree, **damage(tree))


def test_a_file_and_a_pickle_give_the_same_answers(model):
    expected = model.predict_proba(NEW_X)
    file = io.BytesIO()
    lw.save(model, file)
    for copy in (lw.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(NEW_X), expected)


def test_a_large_array_of_every_label_is_announced_and_one_that_cannot_fit_is_refused(model, monkeypatch):
    monkeypatch.setattr(top, "_LARGE_BYTES", 1000)
    with pytest.warns(LabelwiseWarning, match="300 rows x 600 labels.*predict_top"):
        model.predict_proba(NEW_X)
    monkeypatch.setattr(top, "memory_limit", lambda: 1000)
    with pytest.raises(InputError, match="predict_top"):
        model.predict_proba(NEW_X)


def test_training_reports_its_share_and_then_the_time_left(monkeypatch):
    class Listener:
        texts = []  # noqa: RUF012
        step = notice = texts.append

    monkeypatch.setattr(progress, "_SECONDS_TO_JUDGE", -1)
    with progress.listening(Listener()):
        lw.LabelTree(n_trees=2).fit(X, Y)
    assert "Training the label tree: 50%, about" in " ".join(Listener.texts)
    assert Listener.texts[-1].startswith("Training the label tree: 100%")
