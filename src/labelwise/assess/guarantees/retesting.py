"""A model's promises, tested again on later rows. Here the doubt is in the promise's favour."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.certifying import group_means
from labelwise.assess.guarantees.demands import Demand, as_demands
from labelwise.assess.guarantees.model import GuaranteedModel
from labelwise.bounds.betting import ratio_at_most
from labelwise.errors import InputError
from labelwise.losses.base import RowLoss
from labelwise.models.promise import Promise
from labelwise.runtime.arrays import Array


@dataclass(frozen=True)
class Retest:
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


def promise_terms(model: GuaranteedModel, answers: LabelAnswers, answered: Array | None) -> Array:
    """Promises x (as promised, with all labels) x (parts, wholes) x rows. `answered` rows need no review."""
    hopeful = replace(answers, truth=answers.best_truth(), unknown=np.zeros_like(answers.unknown))
    found = np.zeros((len(model.promises_), 2, 2, len(answers)))
    for at, promise in enumerate(model.promises_):
        if (demand := _demand(model, promise)) is None:
            continue
        terms = demand.terms(hopeful, len(answers.names))
        found[at, :] = terms.parts, terms.wholes
        if promise.most_unseen is not None:
            covered = replace(hopeful, outside=np.minimum(hopeful.outside, promise.most_unseen))
            terms = demand.terms(covered, len(answers.names))
            found[at, 0] = terms.parts, terms.wholes
    if answered is not None:
        found[-1] *= answered
    return found


def retests(model: GuaranteedModel, pieces: Sequence[Array], codes: Array | None, delta: float) -> tuple[Retest, ...]:
    """From the `promise_terms` of each piece. The chance of refuting any promise that holds is at most `delta`."""
    terms = np.concatenate(pieces, axis=-1)
    return tuple(
        _retest(model, promise, readings, codes, delta / len(terms))
        for promise, readings in zip(model.promises_, terms, strict=True)
    )


def _retest(model: GuaranteedModel, promise: Promise, readings: Array, codes: Array | None, delta: float) -> Retest:
    parts, wholes = (group_means(values, codes) for values in readings[0])
    demand = _demand(model, promise)
    if demand is None or wholes.sum() == 0:
        return Retest(promise.demand, None, met=False, refuted=False)
    shortfall = float(parts.sum() / wholes.sum())
    per_row = demand.label is not None or isinstance(demand.loss, RowLoss) or not (demand.pooled or demand.loss)
    most_credit = 1 if per_row else 2 * len(model.label_names_)  # Micro-F1 counts a hit twice.
    refuted = ratio_at_most(wholes - parts, wholes, most_credit, 1 - demand.allowed, delta)
    retest = Retest(promise.demand, demand.level(shortfall), met=shortfall <= demand.allowed, refuted=refuted)
    if np.array_equal(*readings):
        return retest
    all_parts, all_wholes = (group_means(values, codes).sum() for values in readings[1])
    return replace(retest, with_all_labels=demand.level(float(all_parts / all_wholes)))


def _demand(model: GuaranteedModel, promise: Promise) -> Demand | None:
    """The demand behind a promise, read back from its text; None if its loss is not at hand."""
    if promise.needs_function:
        return None
    name, _, level = promise.demand.rpartition("<=")
    given = (model.loss_, float(level)) if name == model.loss_.name else promise.demand
    try:
        return as_demands(given, model.loss_, model.label_names_)[0]
    except InputError:  # The text does not hold costs per label, nor a function.
        return None
