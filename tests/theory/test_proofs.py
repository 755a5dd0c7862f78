"""The dimensions that built-in classes know by proof, against the search on tables."""

from dataclasses import replace
from math import inf

import numpy as np
import pytest

from labelwise import theory
from labelwise.errors import InputError
from labelwise.theory import (
    CantorClass,
    FiniteClass,
    Halfspaces,
    HardClass,
    Intervals,
    Product,
    Rectangles,
    Stumps,
    Thresholds,
    verify,
)
from labelwise.theory.classes.finite import as_finite
from labelwise.theory.dimensions import properness
from labelwise.theory.dimensions.proofs import sets

SHATTERING = [theory.natarajan_dimension, theory.graph_dimension, theory.ds_dimension]
EVERY = [*SHATTERING, theory.littlestone_dimension, theory.dual_helly_number]
SMALL_SET_CLASSES = [
    *(CantorClass(*sizes) for sizes in [(1, 1), (2, 5), (4, 1), (5, 2), (6, 4)]),
    *(HardClass(*sizes) for sizes in [(1,), (2,), (3,), (1, 1), (1, 1, 1), (1, 2), (2, 2), (1, 3, 1), (1, 1, 2, 1, 1)]),
]


def verified(dimension, H, **options):
    found = dimension(H, **options)
    assert verify(H, found)
    return found


def on_points(H, points):
    return FiniteClass(H.labelings(points).table)


@pytest.mark.parametrize("dimension", EVERY)
@pytest.mark.parametrize("H", SMALL_SET_CLASSES)
def test_the_classes_of_sets_know_what_the_search_finds(H, dimension, monkeypatch):
    searched = dimension(as_finite(H))
    assert searched.proof is None
    assert verified(dimension, H).value == searched.value
    monkeypatch.setattr(sets, "_MOST_CELLS_SHOWN_WHOLE", 0)  # The witness is then made as for a large class.
    assert verified(dimension, H).value == searched.value


@pytest.mark.parametrize(
    ("H", "values"),
    [(CantorClass(1000, 4), [1, 4, 1, 1, 2]), (HardClass(4, 64, 16), [1, 64, 1, 2, 65])],
    ids=["cantor", "hard"],
)
def test_classes_too_large_to_list_have_their_dimensions(H, values):
    found = [verified(dimension, H) for dimension in EVERY]
    assert [each.value for each in found] == values
    assert all(each.proof for each in found)


def test_a_witness_that_shows_less_than_the_value_says_so():
    assert "of size 10" in theory.graph_dimension(HardClass(11)).proof
    assert "of size" not in theory.graph_dimension(HardClass(10)).proof
    assert "of size 5" in theory.littlestone_dimension(Thresholds()).proof


@pytest.mark.parametrize(
    ("H", "n_features", "vc", "dual_helly"),
    [
        (Thresholds(1), 2, 1, 2),
        (Intervals(), 1, 2, 3),
        (Rectangles(n_features=1), 1, 2, 3),
        (Rectangles(n_features=2), 2, 4, 3),
        (Rectangles(n_features=3), 3, 6, 4),
        (Halfspaces(n_features=1), 1, 2, 3),
        (Halfspaces(n_features=2), 2, 3, 4),
        (Stumps(n_features=1), 1, 2, None),
        (Stumps(n_features=2), 2, 3, None),
        (Stumps(n_features=4), 4, 4, None),
    ],
    ids=repr,
)
def test_no_search_on_random_points_beats_a_binary_classs_proof(H, n_features, vc, dual_helly):
    rng = np.random.default_rng(0)
    tables = [on_points(H, rng.integers(6, size=(8, n_features))) for _ in range(3)]
    assert {verified(dimension, H).value for dimension in [theory.vc_dimension, *SHATTERING]} == {vc}
    assert max(theory.vc_dimension(table).value for table in tables) <= vc
    assert verified(theory.littlestone_dimension, H).value == inf
    assert [verified(theory.fat_shattering_dimension, H, gamma=gamma).value for gamma in (0.5, 0.6)] == [vc, 0]
    if dual_helly is not None:
        assert verified(theory.dual_helly_number, H).value == dual_helly
        assert max(theory.dual_helly_number(table).value for table in tables) <= dual_helly


@pytest.mark.parametrize(("n_features", "vc"), [(3, 4), (5, 5), (9, 5), (10, 6), (18, 7)])
def test_stumps_shatter_as_many_points_as_their_features_can_halve(n_features, vc):
    assert verified(theory.vc_dimension, Stumps(n_features=n_features)).value == vc


@pytest.mark.parametrize(
    ("factors", "natarajan"),
    [
        ([Thresholds()], (1, 1)),
        ([Thresholds(), Intervals(), Thresholds()], (4, 4)),
        ([Thresholds(1), Rectangles(n_features=2)], (5, 5)),
        ([Halfspaces(n_features=1), Thresholds()], (2, 3)),
    ],
)
def test_a_products_range_holds_what_the_search_finds(factors, natarajan):
    H = Product(factors)
    found = [verified(dimension, H) for dimension in EVERY]
    assert (found[0].lower, found[0].upper) == natarajan
    assert verified(theory.littlestone_dimension, Product([*factors, Stumps()])).value == inf
    n_features = found[0].excerpt.points.shape[1]
    table = on_points(H, np.random.default_rng(0).random((5, n_features)))
    assert all(dimension(table).value <= claim.upper for dimension, claim in zip(EVERY, found, strict=True))


def test_a_product_of_tables_is_searched():
    steps = FiniteClass([[0, 0, 0], [0, 0, 1], [0, 1, 1], [1, 1, 1]])
    for dimension in EVERY:
        assert verified(dimension, Product([steps, steps])).value == dimension(steps.product(steps)).value


def test_a_witness_is_checked_against_the_class_itself():
    found = theory.vc_dimension(Intervals())
    assert not verify(Thresholds(), found)
    assert not verify(Intervals(), replace(found, lower=3))
    assert not verify(CantorClass(1000, 3), theory.graph_dimension(CantorClass(1000, 4)))
    assert not verify(Intervals(), theory.dual_helly_number(Thresholds()))
    assert not verify(CantorClass(1000, 11), theory.graph_dimension(CantorClass(1000, 12)))
    assert not verify(on_points(Thresholds(), np.arange(31)), theory.littlestone_dimension(Thresholds()))


def test_a_witness_shows_only_its_own_kind_of_number():
    singletons = np.eye(5, dtype=int)
    assert not verify(singletons, replace(theory.dual_helly_number(singletons), name="vc"))
    assert not verify(singletons, replace(theory.properness_number(singletons, [1] * 5), name="vc"))
    assert not verify([[0, 0]], theory.dual_helly_number([[0, 1]]))


def test_blocks_of_one_point_make_a_binary_class():
    assert verified(theory.vc_dimension, HardClass(1, 1, 1)).value == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.vc_dimension(Halfspaces()), r"Halfspaces\(n_features=2\)"),
        (lambda: theory.vc_dimension(CantorClass(1000, 4)), "Use natarajan_dimension"),
        (lambda: theory.vc_dimension(Product([Thresholds()] * 2)), "restrict label vectors"),
        (lambda: theory.fat_shattering_dimension(HardClass(30), 0.1), "one real value"),
        (lambda: theory.dual_helly_number(Stumps(n_features=2)), "no proof"),
        (lambda: theory.graph_dimension(Product([Thresholds(3), Stumps(n_features=2)])), "needs 4 features"),
        (lambda: Stumps(n_features=2).realises([1, 2], [0, 1]), "n_features is 2"),
        (lambda: theory.graph_dimension(Product([CantorClass(3, 1)] * 2)), "FiniteClass.product"),
        (lambda: HardClass(3000).labelings([0]), "too many to list"),
    ],
)
def test_what_is_not_known_is_refused_with_a_remedy(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_subclass_does_not_inherit_the_proofs():
    class NoEmptySet(Thresholds):
        def consistent(self, X, y, rng=None):
            return super().consistent(X, y) if y.any() else None

    with pytest.raises(InputError, match="Choose some"):
        theory.vc_dimension(NoEmptySet())


@pytest.mark.parametrize("H", [CantorClass(5, 2), HardClass(3), HardClass(1, 2, 2), HardClass(1, 2)])
def test_the_properness_number_by_proof_is_the_least_cover(H, monkeypatch):
    monkeypatch.setattr(properness, "MOST_LABELINGS", 0)
    table = as_finite(H)
    rng = np.random.default_rng(0)
    for _ in range(60):
        members = rng.integers(len(table), size=rng.integers(1, 4))
        function = table.table[rng.choice(members, H.n_points), np.arange(H.n_points)]
        function[rng.random(H.n_points) < rng.choice([0, 0.5, 1])] = rng.choice(["*", "$"])
        found = verified(theory.properness_number, H, f=function)
        assert found.value == theory.properness_number(table, function).value
        assert found.value == inf or not verify(
            H, replace(found, witness=replace(found.witness, sets=found.witness.sets[1:]))
        )


def test_the_improper_rule_takes_a_hypothesis_for_each_set_of_a_partition():
    assert verified(theory.properness_number, HardClass(40), f=["*"] * 1600).value == 40
