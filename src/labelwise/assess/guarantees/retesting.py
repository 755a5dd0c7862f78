"""A model's promises, tested again on later rows. A promise stands unless the rows clearly refute it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.caps import SizeCap, UnseenCap
from labelwise.assess.guarantees.demands import Demand, as_demands
from labelwise.assess.worst_case import at_best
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
    with_all_rows: float | None = None
    """Its value on all the rows, if the promise leaves out some for their number of labels."""

    def sentence(self) -> str:
        if self.with_all_rows is not None:
            return (
                f"{self._verdict()} Counting the rows with more labels than it covers, it is {self.with_all_rows:.4f}."
            )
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
    uncapped: Terms
    """It differs only where the promise has a cap on a row's labels."""


def promise_terms(model: Model, answers: LabelAnswers) -> list[PromiseTerms | None]:
    """The figure of each of the model's promises on these rows; None for one whose loss is not at hand.

    An unknown label is settled in the promise's favour, so that it cannot refute a promise.
    """
    found = [_terms_of(model, promise, answers) for promise in model.promises_]
    if answers.needs_review is not None and found[-1] is not None:  # The last promise is on the unmarked rows.
        found[-1] = PromiseTerms(*(terms.only(~answers.needs_review) for terms in found[-1]))
    return found


def retests(
    model: Model, pieces: Sequence[list[PromiseTerms | None]], codes: Array | None, delta: float
) -> tuple[Retest, ...]:
    """Judge each promise by the `promise_terms` of all pieces of the rows. `codes` numbers each row's group, if any.

    The chance of refuting any promise that holds is at most `delta`.
    """
    if model._gives_values:  # Promises on intervals are judged by `coverage_retests`.
        return ()
    return tuple(
        _retest(model, promise, [each for each in found if each is not None], codes, delta / len(model.promises_))
        for promise, *found in zip(model.promises_, *pieces, strict=True)
    )


def _terms_of(model: Model, promise: Promise, answers: LabelAnswers) -> PromiseTerms | None:
    demand = _demand(model, promise)
    if demand is None:
        return None
    hopeful = at_best(answers, demand.loss)
    n_labels = len(answers.names)
    uncapped = demand.terms(hopeful, n_labels, UnseenCap.of(hopeful))
    if promise.most_labels is not None:
        cap = SizeCap(promise.most_labels, counts_chosen=demand.loss is not None)
        # A row that its unknown labels might put over the cap is counted with no error, so that it cannot refute.
        is_in_doubt = ~cap.holds(answers)
        errors = uncapped.numerators * ~is_in_doubt
        credit = np.minimum(uncapped.denominators - uncapped.numerators, 2 * cap.most)
        may_be_held = cap.holds(answers.with_truth(answers.truth))
        return PromiseTerms(Terms(errors, errors + credit).only(may_be_held), uncapped)
    if promise.most_unseen is None:
        return PromiseTerms(uncapped, uncapped)
    capped = replace(hopeful, outside=np.minimum(answers.outside, promise.most_unseen))
    return PromiseTerms(demand.terms(capped, n_labels, UnseenCap.of(capped)), uncapped)


def _retest(model: Model, promise: Promise, pieces: list[PromiseTerms], codes: Array | None, delta: float) -> Retest:
    demand = _demand(model, promise)
    if demand is None or not any(piece.as_promised.denominators.any() for piece in pieces):
        return Retest(promise.demand, None, met=False, refuted=False)
    shortfall = _joined([piece.as_promised for piece in pieces]).by_group(codes)
    # The promise is refuted if the credit, which is 1 minus the shortfall, is shown to be too low.
    most_hits = promise.most_labels or len(model.label_names_)
    most_credit = 1 if demand.is_mean else 2 * most_hits  # Micro-F1 counts a hit twice.
    credit = Terms(shortfall.denominators - shortfall.numerators, shortfall.denominators, largest=most_credit)
    uncapped = _joined([piece.uncapped for piece in pieces]).by_group(codes)
    is_capped = not np.array_equal(uncapped.denominators, shortfall.denominators)
    without_cap = demand.level(uncapped.observed) if is_capped else None
    return Retest(
        promise.demand,
        demand.level(shortfall.observed),
        met=shortfall.observed <= demand.allowed,
        refuted=credit.is_at_most(1 - demand.allowed, delta),
        with_all_labels=without_cap if promise.most_labels is None else None,
        with_all_rows=None if promise.most_labels is None else without_cap,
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
