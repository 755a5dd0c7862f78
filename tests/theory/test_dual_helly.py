from dataclasses import replace

import numpy as np
import pytest

from labelwise.theory import FiniteClass, dual_helly_number, vc_dimension, verify
from labelwise.theory.dimensions.results import Unrealisable
from tests.theory.test_dimensions import BRUTE


def test_random_classes_agree_with_the_definition():
    rng = np.random.default_rng(0)
    values = set()
    for _ in range(400):
        n_values = rng.integers(1, 5)
        shares = rng.dirichlet(np.ones(n_values))  # Lopsided labels give the larger numbers.
        shape = rng.choice([1, 2, 3, 6, 12, 40, 90]), rng.integers(1, 8 if n_values == 2 else 6)
        table = rng.choice(n_values, size=shape, p=shares).tolist()
        found = dual_helly_number(table)
        assert found.value == BRUTE["dual_helly"](table)
        assert verify(table, found)
        values.add(found.value)
    assert values >= set(range(7))


@pytest.mark.parametrize("n_points", [2, 5, 300])
def test_singletons_have_vc_dimension_one_and_as_large_a_number_as_they_have_points(n_points):
    singletons = FiniteClass(np.eye(n_points, dtype=int))
    assert (vc_dimension(singletons).value, dual_helly_number(singletons).value) == (1, n_points)
    with_the_empty_set = FiniteClass(np.eye(n_points + 1, n_points, dtype=int))
    assert dual_helly_number(with_the_empty_set).value == 2


def test_under_a_budget_the_interval_holds_the_truth():
    table = np.random.default_rng(0).integers(2, size=(150, 12))
    truth = dual_helly_number(table).value
    found = [dual_helly_number(table, budget=10**power) for power in range(2, 8)]
    assert all(each.lower <= truth <= each.upper and verify(table, each) for each in found)
    assert found[0].value is None


@pytest.mark.parametrize(
    ("points", "labels"),
    [((0, 1), (0, 0)), ((0, 1, 2), (1, 1, 0)), ((0, 1, 9), (0, 0, 0)), ((0, 1, 2, 2), (0, 0, 0, 0))],
    ids=["realisable", "a part is unrealisable", "no such point", "a row twice"],
)
def test_a_false_witness_is_refused(points, labels):
    singletons = np.eye(3, dtype=int)
    found = dual_helly_number(singletons)
    assert not verify(singletons, replace(found, lower=len(points), witness=Unrealisable(points, labels)))
    assert not verify(singletons, replace(found, lower=4))


def test_the_command_gives_the_number_and_its_sample(cli, write):
    singletons = write("singletons.csv", "name,a,b,c\nf,1,0,0\ng,0,1,0\nh,0,0,1\n")
    found = cli.json("dimensions", singletons)
    assert (found["dual_helly"], found["witnesses"]["dual_helly"]) == (3, {"points": [0, 1, 2], "labels": [0, 0, 0]})
    printed = cli("dimensions", singletons).stdout
    assert "Dual Helly number: 3" in printed
    assert "a=0 b=0 c=0" in printed
