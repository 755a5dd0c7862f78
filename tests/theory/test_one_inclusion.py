from itertools import combinations, product

import numpy as np
import pytest

from labelwise import theory
from labelwise.errors import InputError
from labelwise.theory import CantorClass, FiniteClass, HardClass, OneInclusion
from labelwise.theory.classes.finite import as_finite


def density(patterns):
    """The leave-one-out mistakes per pattern that no learner avoids: all but one of those that differ at one point."""
    n_patterns, n_points = patterns.shape
    n_edges = sum(len(np.unique(np.delete(patterns, point, axis=1), axis=0)) for point in range(n_points))
    return (n_patterns * n_points - n_edges) / n_patterns


def leave_one_out_mistakes(predictor, truth, points=None):
    """At how many points the predictor errs, when it is fitted on the true labels of all the others."""
    points = np.arange(len(truth)) if points is None else points
    answers = [predictor.fit(points[points != x], truth[points != x]).predict([x])[0] for x in points]
    return (answers != truth).sum()


def test_leave_one_out_mistakes_are_at_most_the_densest_subgraph():
    rng = np.random.default_rng(0)
    for _ in range(8):
        table = np.unique(rng.integers(rng.integers(2, 4), size=(9, 3)), axis=0)
        subsets = (np.array(rows) for size in range(1, len(table) + 1) for rows in combinations(table, size))
        unavoidable = int(np.ceil(max(map(density, subsets)) - 1e-9))
        predictor = OneInclusion(FiniteClass(table))
        worst = max(leave_one_out_mistakes(predictor, truth) for truth in table)
        assert worst == predictor.out_degree(np.arange(3)) == unavoidable


def test_each_component_is_oriented_as_well_as_it_can_be():
    cube = [[a, b, c, d] for a in "ab" for b in "ab" for c in "ab" for d in "ab"]
    path = [list("x" * count + "y" * (4 - count)) for count in range(5)]
    hypotheses = FiniteClass(cube + path)
    mistakes = [leave_one_out_mistakes(OneInclusion(hypotheses), truth) for truth in hypotheses.table]
    assert (max(mistakes[:16]), max(mistakes[16:])) == (2, 1)


def test_another_component_changes_no_answer():
    rng = np.random.default_rng(0)
    cube = 2 + np.array(list(product([0, 1], repeat=5)))
    for _ in range(5):
        table = rng.integers(2, size=(14, 5))
        alone, beside = OneInclusion(FiniteClass(table)), OneInclusion(FiniteClass(np.vstack([table, cube])))
        for truth in table:
            assert leave_one_out_mistakes(beside, truth) == leave_one_out_mistakes(alone, truth)


def test_the_answer_does_not_depend_on_the_order_of_the_rows_or_on_copies():
    rng = np.random.default_rng(0)
    table = rng.integers(3, size=(60, 5))
    predictor = OneInclusion(FiniteClass(table))
    for truth in table:
        answer = predictor.fit([0, 2, 4], truth[[0, 2, 4]]).predict([1, 3])
        assert predictor.fit([4, 0, 2, 4], truth[[4, 0, 2, 4]]).predict([3, 1]).tolist() == answer[::-1].tolist()


class Named(FiniteClass):
    """A user's class that declares its private labels: those of 2 and more."""

    def shared_labelings(self, distinct):
        table = self.labelings(distinct).table
        return table[(table < 2).all(axis=1)]


def with_private_labels(seed):
    rng = np.random.default_rng(seed)
    own_label = 2 + np.arange(20)[:, None]
    return Named(np.where(rng.random((20, 4)) < 0.3, own_label, rng.integers(2, size=(20, 4))))


@pytest.mark.parametrize(
    "hypotheses",
    [
        *(CantorClass(*sizes) for sizes in [(1, 1), (4, 2), (4, 4)]),
        *(HardClass(*sizes) for sizes in [(1,), (2,), (1, 1, 1), (1, 2), (1, 1, 2)]),
        *map(with_private_labels, range(4)),
    ],
)
def test_merging_private_labels_does_as_well_as_the_literal_graph(hypotheses):
    literal = FiniteClass(as_finite(hypotheses).table)
    for size in range(1, hypotheses.n_points + 1):
        for points in map(np.array, combinations(range(hypotheses.n_points), size)):
            least = OneInclusion(literal).out_degree(points)
            truths = literal.labelings(points).table
            assert max(leave_one_out_mistakes(OneInclusion(hypotheses), truth, points) for truth in truths) == least
            assert OneInclusion(hypotheses).out_degree(points) == least


@pytest.mark.parametrize("hypotheses", [CantorClass(5, 2), HardClass(3), HardClass(1, 2, 2)])
def test_the_shared_labelings_are_those_with_no_name(hypotheses):
    table = as_finite(hypotheses)
    rng = np.random.default_rng(0)
    for _ in range(100):
        points = np.unique(rng.integers(hypotheses.n_points, size=rng.integers(1, 8)))
        expected = [row for row in table.labelings(points).table.tolist() if set(row) <= {"*", "$"}]
        assert sorted(hypotheses.shared_labelings(points[:, None]).tolist()) == sorted(expected)


def test_on_classes_too_large_to_list_it_follows_a_name_and_else_answers_with_a_shared_label():
    cantor = OneInclusion(CantorClass(10**6, 4))
    assert cantor.fit([3, 7, 9], ["*"] * 3).predict([0, 1]).tolist() == ["*", "*"]
    assert cantor.fit([3, 7], ["*", "{0 7}"]).predict([0, 1]).tolist() == ["{0 7}", "*"]
    joined = OneInclusion(HardClass(30, 1000))
    assert joined.fit([900, 5000], ["*", "*"]).predict([0, 10**6]).tolist() == ["$", "*"]
    assert joined.out_degree(np.arange(500, 1500)) == 1


def test_points_with_other_features_are_refused():
    with pytest.raises(InputError, match="2 features, but the sample had 1"):
        OneInclusion(theory.Thresholds()).fit([1, 2], [0, 1]).predict([[1, 2]])
