"""A model's promises, tested again on later rows. A promise stands unless the rows clearly refute it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.guarantees.demands import Demand, as_demands
from labelwise.bounds.terms import Terms
from labelwise.errors import InputError
from labelwise.models.contract import Model
from labelwise.models.promise import Promise
from labelwise.runtime.arrays import Array


@dataclass(frozen=True)
class Retest:
    """How one promise fares on later rows."""

    demand: str
    observed: float | None
    """Its value on the later rows; None if they give it none."""
    met: bool
    refuted: bool
    """Whether they miss it by more than chance explains."""
    with_all_labels: float | None = None
    """Its value when every label that the model never saw counts, if the promise leaves some of them out."""

    def sentence(self) -> str:
        if self.with_all_labels is None:
            return self._verdict()
        return f"{self._verdict()} Counting every label that the model never saw, it is {self.with_all_labels:.4f}."

    def _verdict(self) -> str:
        if self.observed is None:
            return f"The promise {self.demand} cannot be tested on these rows."
        if self.refuted:
            return (
                f"These rows refute the promise {self.demand}: here it is {self.observed:.4f}, which chance does not "
                "explain. Do not rely on it for rows like these."
            )
        verdict = "meets the promise" if self.met else "falls short of the promise, but by no more than chance explains"
        return f"On these rows it is {self.observed:.4f}, which {verdict}."


class PromiseTerms(NamedTuple):
    """A promise's figure on some rows."""

    as_promised: Terms
    with_all_labels: Terms
    """It differs only where the promise counts just so many labels a row that the model never saw."""


def promise_terms(model: Model, answers: LabelAnswers) -> list[PromiseTerms | None]:
    """The figure of each of the model's promises on these rows; None for one whose loss is not at hand.

    An unknown label is taken to be answered rightly, so that it cannot refute a promise.
    """
    hopeful = replace(answers, truth=answers.best_truth(), unknown=np.zeros_like(answers.unknown))
    found = [_terms_of(model, promise, hopeful) for promise in model.promises_]
    if answers.needs_review is not None and found[-1] is not None:  # The last promise is on the unmarked rows.
        found[-1] = PromiseTerms(*(terms.only(~answers.needs_review) for terms in found[-1]))
    return found


def retests(
    model: Model, pieces: Sequence[list[PromiseTerms | None]], codes: Array | None, delta: float
) -> tuple[Retest, ...]:
    """Judge each promise by the `promise_terms` of all pieces of the rows. `codes` numbers each row's group, if any.

    The chance of refuting any promise that holds is at most `delta`.
    """
    return tuple(
        _retest(model, promise, [each for each in found if each is not None], codes, delta / len(model.promises_))
        for promise, *found in zip(model.promises_, *pieces, strict=True)
    )


def _terms_of(model: Model, promise: Promise, answers: LabelAnswers) -> PromiseTerms | None:
    demand = _demand(model, promise)
    if demand is None:
        return None
    with_all_labels = demand.terms(answers, len(answers.names))
    if promise.most_unseen is None:
        return PromiseTerms(with_all_labels, with_all_labels)
    capped = replace(answers, outside=np.minimum(answers.outside, promise.most_unseen))
    return PromiseTerms(demand.terms(capped, len(answers.names)), with_all_labels)


def _retest(model: Model, promise: Promise, pieces: list[PromiseTerms], codes: Array | None, delta: float) -> Retest:
    demand = _demand(model, promise)
    if demand is None or not any(piece.as_promised.denominators.any() for piece in pieces):
        return Retest(promise.demand, None, met=False, refuted=False)
    shortfall = _joined([piece.as_promised for piece in pieces]).by_group(codes)
    # The promise is refuted if the credit, which is 1 minus the shortfall, is shown to be too low.
    most_credit = 1 if demand.is_mean else 2 * len(model.label_names_)  # Micro-F1 counts a hit twice.
    credit = Terms(shortfall.denominators - shortfall.numerators, shortfall.denominators, largest=most_credit)
    with_all_labels = _joined([piece.with_all_labels for piece in pieces]).by_group(codes)
    leaves_labels_out = not np.array_equal(with_all_labels.denominators, shortfall.denominators)
    return Retest(
        promise.demand,
        demand.level(shortfall.observed),
        met=shortfall.observed <= demand.allowed,
        refuted=credit.is_at_most(1 - demand.allowed, delta),
        with_all_labels=demand.level(with_all_labels.observed) if leaves_labels_out else None,
    )


def _joined(pieces: Sequence[Terms]) -> Terms:
    return Terms(
        np.concatenate([piece.numerators for piece in pieces], dtype=float),
        np.concatenate([piece.denominators for piece in pieces], dtype=float),
    )


def _demand(model: Model, promise: Promise) -> Demand | None:
    """The demand behind a promise, read back from its text; None if its loss is not at hand."""
    if promise.needs_function:
        return None
    name, _, level = promise.demand.rpartition("<=")
    given = (model.loss_, float(level)) if name == model.loss_.name else promise.demand
    try:
        return as_demands(given, model.loss_, model.label_names_)[0]
    except InputError:  # The text does not hold costs per label, nor a function.
        return None
