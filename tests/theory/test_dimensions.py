import json
import math
import runpy
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import labelwise as lw
from labelwise import theory
from labelwise.errors import InputError
from labelwise.theory import FiniteClass

CASES = json.loads((Path(__file__).parent / "dimensions.json").read_text())
"""Classes as tables, each with its known dimensions."""
BRUTE = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "brute_force.py")
"""Each dimension computed straight from its definition, by trying everything."""
NAMES = ("vc", "natarajan", "graph", "ds", "littlestone")


def dimension(name, hypotheses, **options):
    """The dimension of this name, once its witness has been verified."""
    found = getattr(theory, f"{name}_dimension")(hypotheses, **options)
    assert theory.verify(hypotheses, found)
    return found


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_known_classes_have_their_dimensions(case):
    wanted = {name: case[name] for name in NAMES if case[name] is not None}
    assert {name: dimension(name, FiniteClass(case["table"])).value for name in wanted} == wanted


@pytest.mark.parametrize("name", NAMES)
def test_random_classes_agree_with_the_definition(name):
    rng = np.random.default_rng(0)
    for _ in range(150):
        n_hypotheses = rng.integers(1, 20 if name == "littlestone" else 90)
        n_points = rng.integers(1, 6)
        n_values = 2 if name == "vc" else rng.integers(2, 6)
        table = rng.integers(n_values, size=(n_hypotheses, n_points)).tolist()
        assert dimension(name, FiniteClass(table)).value == BRUTE["DEFINITIONS"][name](table)


@pytest.mark.parametrize("gamma", [0.5, 1, 1.25])
def test_fat_shattering_agrees_with_the_definition(gamma):
    rng = np.random.default_rng(0)
    for _ in range(25):
        table = rng.integers(5, size=(rng.integers(1, 25), 3))
        expected = BRUTE["largest"](table.tolist(), BRUTE["fat"](gamma, np.arange(0.5, 4, 0.5)))
        assert dimension("fat_shattering", FiniteClass(table / 10), gamma=gamma / 10).value == expected


@pytest.mark.parametrize("name", NAMES)
def test_under_a_budget_the_interval_holds_the_truth(name):
    hypotheses = FiniteClass(np.random.default_rng(0).integers(2 if name == "vc" else 3, size=(150, 12)))
    truth = dimension(name, hypotheses).value
    found = [dimension(name, hypotheses, budget=10**power) for power in range(2, 8)]
    assert all(each.lower <= truth <= each.upper for each in found)
    assert found[0].value is None


@pytest.mark.parametrize("name", NAMES)
def test_a_false_witness_is_refused(name):
    table = np.random.default_rng(0).integers(2, size=(30, 6))
    found = dimension(name, FiniteClass(table))
    assert not theory.verify(FiniteClass(table), replace(found, lower=found.lower + 1))
    assert not theory.verify(FiniteClass(table[::-1]), found)


def test_the_graph_class_has_the_graph_dimension_as_its_vc_dimension():
    rng = np.random.default_rng(0)
    for hypotheses in (FiniteClass(rng.integers(3, size=(rng.integers(2, 40), 5))) for _ in range(30)):
        assert dimension("vc", hypotheses.graph_class()).value == dimension("graph", hypotheses).value


def test_the_properness_number_is_the_least_cover_and_greedy_is_only_a_bound():
    hypotheses = FiniteClass([[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1], [1, 1, 0, 1, 1, 0]])
    exact, greedy = (theory.properness_number(hypotheses, [1] * 6, budget=budget) for budget in (None, 0))
    assert (exact.value, greedy.lower, greedy.upper) == (2, 2, 3)
    rng = np.random.default_rng(0)
    for _ in range(40):
        table = rng.integers(3, size=(9, 8))
        function = rng.integers(3, size=8)
        subsets = (rows for size in range(1, 10) for rows in combinations(table == function, size))
        covering_sizes = (len(rows) for rows in subsets if np.any(rows, axis=0).all())
        found = theory.properness_number(FiniteClass(table), function)
        assert found.value == next(covering_sizes, math.inf)
        assert theory.verify(FiniteClass(table), found)


def test_two_constants_make_any_function():
    assert [theory.properness_number(theory.Constants(), f).value for f in ([1] * 9, [0, 1] * 9)] == [1, 2]


def test_erm_is_proper_and_the_improper_rule_needs_a_whole_partition():
    hypotheses = theory.HardClass(2)
    proper, improper = (
        theory.learner_properness_number(hypotheses, make(hypotheses), 2) for make in (theory.ERM, theory.ImproperRule)
    )
    assert (proper.value, improper.value) == (1, 2)
    assert theory.verify(hypotheses, improper)
    assert theory.properness_number(theory.HardClass(3), ["*"] * 9).value == 3


def test_a_vote_of_three_is_pieced_together_from_at_most_three_hypotheses():
    hypotheses = theory.HardClass(2)
    vote = lw.MajorityVote(theory.ERM(hypotheses), "three")
    found = theory.learner_properness_number(hypotheses, vote, 3)
    assert 2 <= found.value <= 3
    assert len(found.witness.sample) == 3
    assert theory.verify(hypotheses, found)
    with pytest.raises(InputError, match="raise max_size"):
        theory.learner_properness_number(hypotheses, vote, 2)
    with pytest.raises(InputError, match="Raise budget"):
        theory.learner_properness_number(hypotheses, vote, 3, budget=1)


def test_another_librarys_learner_may_also_need_some_rows():
    steps = FiniteClass([[0, 0, 0], [0, 0, 1], [0, 1, 1], [1, 1, 1]])
    assert theory.learner_properness_number(steps, KNeighborsClassifier(3), 3).value == 1


@pytest.mark.parametrize(
    ("table", "message"),
    [([], "empty"), ([[]], "empty"), ([[0, 1], [0]], "ragged"), ([[0, np.nan]], "no label"), ([[0, 1, 2]], "binary")],
)
def test_a_bad_table_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        lw.theory.vc_dimension(FiniteClass(table))


def test_the_command_reads_numbers_names_and_vectors(cli, write):
    hexagon = cli.json("dimensions", write("hexagon.csv", "0,1\n2,1\n2,3\n4,3\n4,5\n0,5\n"))
    assert [hexagon[name] for name in NAMES] == [None, 1, 2, 2, 2]
    named = write("named.csv", "name,left,right\nf,0|0,0|1\ng,1|0,0|1\nh,0|0,1|1\ni,1|0,1|1\n")
    assert [each["vc"] for each in cli.json("dimensions", named)["per_label"]] == [2, 0]
    assert "points left" in cli("dimensions", named).stdout
    assert cli.json("dimensions", write("real.csv", "0.1\n0.3\n"), "--gamma", 0.1)["fat_shattering"] == 1
    assert "line 2" in cli.error("dimensions", write("ragged.csv", "0,1\n0\n"))


def test_the_command_says_when_cells_may_not_be_what_was_meant(cli, write):
    assert "Put quotes around" in cli.error("dimensions", write("cut.csv", "[0, 1],[1, 1]\n[0, 0],[1, 0]\n"))
    assert "vectors and single" in cli.json("dimensions", write("mixed.csv", "0|1,1\n1|1,0\n"))["warnings"][0]
    assert "only in case" in cli.json("dimensions", write("cases.csv", "on,on\nOn,off\n"))["warnings"][0]
