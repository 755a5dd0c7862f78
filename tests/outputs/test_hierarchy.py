import itertools

import numpy as np
import pytest
from scipy import sparse

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.worst_case import worst_losses
from labelwise.errors import InputError, LabelwiseWarning, ModelFileError
from labelwise.losses.hierarchical import HierarchicalF1
from labelwise.outputs.ancestry import Ancestry, with_ancestors
from labelwise.outputs.hierarchy import Hierarchy, as_links, checked_hierarchy
from labelwise.outputs.labels import as_labels, from_indicators, from_sets, names_per_row
from labelwise.outputs.scores import Scores, Shortlist

SEEDS = range(4)
ANIMALS = [("animal", "bird"), ("animal", "fish"), ("bird", "owl"), ("bird", "wren")]


class Graph:
    """A random graph with no cycle. Its labels are some of its nodes in any order, and one that it lacks."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        nodes = [f"n{k}" for k in self.rng.permutation(14)]
        self.pairs = [pair for pair in itertools.combinations(nodes, 2) if self.rng.random() < 0.15]
        self.rng.shuffle(self.pairs)
        self.labels = (*self.rng.permutation(nodes)[:9].tolist(), "loose")
        self.hierarchy = Hierarchy.of(as_links(self.pairs))
        self.ancestry = Ancestry(self.hierarchy, self.labels)

    def closure(self, names):
        parents = {parent for parent, child in self.pairs if child in names}
        return set(names) if parents <= set(names) else self.closure({*names, *parents})

    def marks(self, share=0.2):
        return self.rng.random((30, len(self.labels))) < share

    def sets(self, marks):
        return [set(row) for row in names_per_row(marks, self.labels)]

    def loss(self, truth, chosen):
        truth, chosen = self.closure(truth), self.closure(chosen)
        return len(truth ^ chosen) / max(len(truth) + len(chosen), 1)

    def largest_below(self, P):
        is_above = np.array([[upper in self.closure([lower]) for upper in self.labels] for lower in self.labels])
        return (P[:, :, None] * is_above).max(1)


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_gain_exactly_their_ancestors_and_unknown_labels_pass_their_doubt_up(seed):
    graph = Graph(seed)
    on = graph.marks()
    unknown = graph.marks(0.1) & ~on
    closed = with_ancestors(from_indicators(np.where(unknown, np.nan, on), graph.labels), graph.hierarchy)
    assert closed.names[: len(graph.labels)] == graph.labels
    assert set(closed.names) == graph.closure(graph.labels)
    sure = list(map(graph.closure, graph.sets(on)))
    assert list(map(set, names_per_row(closed.positive, closed.names))) == sure
    doubtful = [graph.closure(row) - known for row, known in zip(graph.sets(unknown), sure, strict=True)]
    assert list(map(set, names_per_row(closed.unknown, closed.names))) == doubtful


@pytest.mark.parametrize("seed", SEEDS)
def test_a_probability_rises_to_the_largest_below_it_and_a_parent_ranks_first(seed):
    graph = Graph(seed)
    P = graph.rng.random((30, len(graph.labels)), np.float32)
    raised = graph.ancestry.raised(Scores(P)).values
    np.testing.assert_allclose(raised, graph.largest_below(P), rtol=1e-5)
    for lower, upper in itertools.permutations(range(len(graph.labels)), 2):
        if graph.labels[upper] in graph.closure([graph.labels[lower]]):
            assert (raised[:, upper] > raised[:, lower]).all()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("are_tied", [False, True])
def test_a_shortlist_keeps_its_length_and_gains_the_ancestors_of_its_labels(seed, are_tied):
    graph = Graph(seed)
    places = np.argsort(graph.rng.random((30, len(graph.labels))))[:, :3]
    values = np.ones(places.shape, np.float32) if are_tied else graph.rng.random(places.shape, np.float32)
    given = Scores(values, shortlist=Shortlist(places, len(graph.labels)))
    raised = graph.ancestry.raised(given)
    expected = graph.largest_below(given.spread(values).toarray())
    np.testing.assert_allclose(raised.values, raised.cells_of(expected), rtol=1e-5)
    np.testing.assert_allclose(np.sort(raised.values), np.sort(expected)[:, -3:], rtol=1e-5)
    for kept in graph.sets(raised.spread(raised.values > 0)):
        assert len(kept) == 3
        assert graph.closure(kept) & set(graph.labels) == kept


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_hierarchical_f1_is_the_f1_of_the_closed_sets(seed, form):
    graph = Graph(seed)
    truth, chosen = graph.marks(), graph.marks()
    expected = list(map(graph.loss, graph.sets(truth), graph.sets(chosen)))
    np.testing.assert_allclose(HierarchicalF1(graph.ancestry)(form(truth), form(chosen)), expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_value_of_the_unknown_labels_makes_a_row_worse_than_it_is_counted(seed):
    graph = Graph(seed)
    truth, chosen = graph.marks(), graph.marks()
    unknown = graph.marks(0.1) & ~truth
    strangers = sorted({*graph.hierarchy.names, "stranger"} - set(graph.labels))
    unseen = [{name for name in strangers if graph.rng.random() < 0.15} for _ in truth]
    answers = LabelAnswers(
        truth=truth,
        chosen=chosen,
        unknown=unknown,
        outside=np.array(list(map(len, unseen))),
        names=graph.labels,
        single_class=False,
        ancestry=graph.ancestry,
        unseen=from_sets(unseen),
    )
    counted = worst_losses(HierarchicalF1(), answers)
    for row, (on, answer, gaps) in enumerate(zip(*map(graph.sets, (truth, chosen, unknown)), strict=True)):
        fillings = (added for size in range(len(gaps) + 1) for added in itertools.combinations(gaps, size))
        worst = max(graph.loss({*on, *unseen[row], *added}, answer) for added in fillings)
        assert counted[row] >= worst - 1e-12
        assert gaps or counted[row] == pytest.approx(worst)


def test_a_deep_chain_takes_no_table_of_all_its_ancestors():
    depth = 20_000
    hierarchy = Hierarchy.of(as_links([(k, k + 1) for k in range(depth)]))
    closed = with_ancestors(as_labels([{str(depth)}, {"2"}]), hierarchy)
    assert closed.positive.sum(1).tolist() == [depth + 1, 3]
    leaf = Scores(np.array([[0.9, 0.1]], np.float32), shortlist=Shortlist(np.array([[1, 0]]), depth + 1))
    top = Ancestry(hierarchy, closed.names).raised(leaf).shortlist.labels[0]
    assert [closed.names[k] for k in top] == ["0", "1"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([*ANIMALS, ("owl", "animal"), ("fish", "cod")], r'hierarchy\[4\]: "owl".*"animal", "bird", "owl"\.'),
        ([("owl", "owl")], r"hierarchy\[0\].*cycle"),
        ([("bird", "owl"), "ab"], r"hierarchy\[1\].*\(parent, child\)"),
        ([("bird", None)], r"hierarchy\[0\]"),
        ({"owl": "bird"}, "list of pairs"),
        ("tree.tsv", "For a file, use labelwise.fit"),
        ([], "no pairs"),
        ([("plant", "oak")], r'hierarchy\[0\]: "oak" is no label'),
    ],
)
def test_a_faulty_hierarchy_is_refused_at_its_place(given, message):
    with pytest.raises(InputError, match=message):
        checked_hierarchy(as_links(given), ["owl"], (), labels_are_fixed=False)


def test_an_id_is_unknown_only_where_a_full_list_lacks_it():
    def check(described=(), labels=("owl", "fish"), fixed=False):
        return checked_hierarchy(as_links(ANIMALS), labels, described, labels_are_fixed=fixed)

    assert set(check().pairs()) == set(ANIMALS)
    check(described=["owl"])
    check(described=["owl", "fish", "wren"])
    check(labels=["owl", "fish", "wren"], fixed=True)
    for arguments in ({"fixed": True}, {"described": ["owl", "fish"]}):
        with pytest.raises(InputError, match=r'hierarchy\[3\]: the id "wren"'):
            check(**arguments)
    with pytest.raises(InputError, match=r'hierarchy\[0\]: the id "animal"'):
        check(described=["owl", "fish", "wren", "bird"])
    with pytest.warns(LabelwiseWarning, match='hierarchy lacks.*"oak"'):
        check(labels=["owl", "oak"])


def test_a_stored_hierarchy_with_a_cycle_is_refused():
    with pytest.raises(ModelFileError, match="parents before"):
        Hierarchy(("a", "b"), sparse.csr_array(np.array([[False, True], [True, False]])))
