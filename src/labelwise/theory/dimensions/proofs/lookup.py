"""From a class and the name of a dimension to its proven value, with a witness."""

from collections.abc import Callable
from dataclasses import replace
from math import inf
from typing import Any

from labelwise.errors import InputError
from labelwise.theory.classes.combined import Product
from labelwise.theory.classes.constructions import CantorClass, HardClass
from labelwise.theory.classes.finite import FiniteClass
from labelwise.theory.dimensions.budgets import steps_in
from labelwise.theory.dimensions.proofs import binary, products, sets
from labelwise.theory.dimensions.proofs.claims import Claim, HellyClaim
from labelwise.theory.dimensions.results import Dimension, shown_size

# A subclass may have other hypotheses than its base, so only these very types count.
_SET_CLASSES = (CantorClass, HardClass)


def by_proof(H: Any, name: str, search: Callable[[FiniteClass], Dimension], budget: float | None) -> Dimension | None:
    """The dimension `name` of a built-in class, or None for any other class. `search` finds the witness in a table."""
    steps_in(budget)
    claim = _claim(H, name)
    if claim is None:
        return None
    proof = claim.proof
    if shown_size(claim.lower) < claim.lower:
        limit = "No witness is infinite" if claim.lower == inf else "A full witness would be too large"
        proof += f" {limit}, so this one is of size {shown_size(claim.lower)}."
    found = search(FiniteClass(claim.excerpt.table))
    return replace(found, lower=claim.lower, upper=claim.upper, proof=proof, excerpt=claim.excerpt)


def helly_by_proof(H: Any) -> HellyClaim | None:
    """The dual Helly number of a built-in class, or None for any other class."""
    if type(H) in binary.ON_FEATURES:
        return binary.helly_claim(H)
    if has_many_sets(H, more_than=1):
        return sets.helly_claim(H)
    if _is_product_with_proofs(H):
        return products.helly_claim(H)
    return None


def is_proven_at_least(H: Any, name: str, size: float) -> bool:
    """Whether it is a built-in class whose dimension `name` is proven to be this large."""
    try:
        claim = _claim(H, name)
    except InputError:
        return False
    return claim is not None and claim.lower >= size


def check_binary(H: Any, dimension: str, remedy: str) -> None:
    """Refuse a built-in class that has more than two labels. The message calls the `dimension` by this name."""
    has_no_names = type(H) is HardClass and all(size == 1 for size, _ in H.blocks)
    if (has_many_sets(H, more_than=2) and not has_no_names) or (_is_product_with_proofs(H) and len(H.classes) > 1):
        raise InputError(f"{dimension} is not defined for the labels of this {type(H).__name__}. {remedy}")


def has_many_sets(H: Any, more_than: int) -> bool:
    """Whether it is a `CantorClass` or a `HardClass` with more hypotheses than this."""
    return type(H) in _SET_CLASSES and H._has_more_hypotheses_than(more_than)


def _claim(H: Any, name: str) -> Claim | None:
    if name in ("vc", "fat_shattering"):  # These are asked only of binary classes, and take the same proof.
        name = "natarajan"
    if type(H) in binary.ON_FEATURES:
        return binary.claim(H, name)
    if has_many_sets(H, more_than=1):
        return sets.claim(H, name)
    if _is_product_with_proofs(H):
        return products.claim(H, name)
    return None


def _is_product_with_proofs(H: Any) -> bool:
    return type(H) is Product and products.has_proofs(H)
