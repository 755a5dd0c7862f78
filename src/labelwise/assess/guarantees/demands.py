"""What a user may demand. Each demand says that a ratio of two means over rows is at most some level."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.measuring import UnseenCap, measure
from labelwise.errors import InputError, quoted, suggestion
from labelwise.losses.base import Loss
from labelwise.losses.label_sets import outcome_counts
from labelwise.losses.names import as_label_loss
from labelwise.losses.pooled import MacroF1
from labelwise.runtime.arrays import Array

_DEMAND = re.compile(
    r"\s*(?P<pooled>(?:pooled|micro)[ _-](?=recall|precision))?(?P<metric>costs:[\d.]+,[\d.]+|[\w.]+)\s*"
    r"(?:[\[(](?P<label>.+?)[\])]|:(?P<bare>[^<>]+?))?\s*(?P<side>[<>])=?\s*(?P<level>\d*\.?\d+(?:e-\d+)?)(?P<percent>%?)"
    r"\s*(?:,|;|and\b|$)",
    re.IGNORECASE,
)
_RATES = ("recall", "precision")
_FORM = 'Write it as "recall>=0.9", "pooled_precision>=0.8", "recall[LABEL]>=0.9", "hamming<=0.05" or "loss<=0.2".'


@dataclass(frozen=True)
class Terms:
    """Per row. The demand is on the sum of the parts over the sum of the wholes."""

    parts: Array
    wholes: Array
    largest: float = 1.0
    """No part can be larger, in any row that could be drawn."""
    zero_one: bool = False
    unseen_cap: UnseenCap | None = None
    """For a pooled figure that counts labels which the model never saw."""


@dataclass(frozen=True)
class Demand:
    metric: str
    """recall, precision, or the name of a loss."""
    allowed: float
    """The most loss, or the most shortfall from 1."""
    as_score: bool
    pooled: bool = False
    label: str | None = None
    loss: Loss | None = None

    def level(self, allowed: float) -> float:
        return round(1 - allowed if self.as_score else allowed, 10)

    def __str__(self) -> str:
        name = "pooled_" * self.pooled + self.metric + ("" if self.label is None else f"[{self.label}]")
        return f"{name}{'>=' if self.as_score else '<='}{self.level(self.allowed):.10g}"

    def in_words(self) -> str:
        if self.label is not None:
            subject = f"the {'error rate' if self.loss else self.metric} of {quoted(self.label)}"
        elif self.loss is not None:
            subject = f"the {self.metric} {'score' if self.as_score else 'loss'}"
        else:
            subject = f"the pooled {self.metric}" if self.pooled else f"the mean {self.metric} per row"
        return f"{subject} is at {'least' if self.as_score else 'most'} {self.level(self.allowed):.10g}"

    def rows_left_out(self) -> tuple[str, ...]:
        """The clause on the rows for which a mean per row has no value."""
        if self.label is not None or self.loss is not None or self.pooled:
            return ()
        return (f"leaving out rows with no {'true' if self.metric == 'recall' else 'predicted'} label",)

    def terms(self, answers: LabelAnswers, most_chosen: int) -> Terms:
        """An unknown label takes its worst value. The rule never chooses more than `most_chosen` labels."""
        if self.label is not None:
            own = [answers.names.index(self.label)]
            truth, chosen, unknown = (each[:, own] for each in (answers.truth, answers.chosen, answers.unknown))
            answers = LabelAnswers(truth, chosen, unknown, np.zeros(len(truth), int), (self.label,), False)
        single = self.label is not None
        if self.loss is not None:
            found = measure(answers, self.loss)
            if found.wholes is not None:
                cap = found.unseen_cap
                return Terms(found.values, found.wholes, found.n_outputs + cap.most, unseen_cap=cap)
            return Terms(found.values, np.ones(len(answers)), 1, single or getattr(self.loss, "zero_one", False))
        hits, false_alarms, misses = outcome_counts(answers.worst_truth(), answers.chosen, 1)
        errors = false_alarms if self.metric == "precision" else misses + answers.outside
        if self.pooled and not single:
            if self.metric == "precision":
                return Terms(errors, hits + errors, most_chosen)
            cap = UnseenCap.of(answers)
            return Terms(errors, hits + errors, len(answers.names) + cap.most, unseen_cap=cap)
        return Terms(errors / np.maximum(hits + errors, 1), (hits + errors > 0) * 1.0, 1, single)

    def relaxed(self, by: float) -> "Demand":
        return replace(self, allowed=min(round(self.allowed + by, 10), 1))


def as_demands(given: Any, own_loss: Loss, names: Iterable[str] | None) -> list[Demand]:
    """From a text, a pair (loss, most), or a list of those. With `names` of None, labels are not checked."""
    if isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], Real):
        return [_checked(_on_loss(as_label_loss(given[0]), float(given[1]), False), str(given), names)]
    if isinstance(given, list | tuple) and given:
        return [demand for each in given for demand in as_demands(each, own_loss, names)]
    demands, at = list[Demand](), 0
    while isinstance(given, str) and (match := _DEMAND.match(given, at)):
        metric, at, at_least = match["metric"].lower(), match.end(), match["side"] == ">"
        level = float(match["level"]) / (100 if match["percent"] else 1)
        allowed = round(1 - level if at_least else level, 10)
        if metric in _RATES:
            demand = Demand(metric, allowed, True, bool(match["pooled"]))
        elif close := suggestion(metric, _RATES):
            raise InputError(f"There is no demand on {quoted(metric)}.{close}")
        else:
            demand = _on_loss(own_loss if metric == "loss" else as_label_loss(metric), allowed, at_least)
        if at_least != (metric in _RATES) and not (at_least and re.fullmatch(r"(micro_)?f[\d.]+|jaccard", metric)):
            raise InputError(f"The demand {quoted(given)} asks for a worse model. {_FORM}")
        demands.append(_checked(replace(demand, label=match["label"] or match["bare"]), given, names))
    if not demands or given[at:].strip():
        raise InputError(f"The demand {quoted(given)} cannot be read. {_FORM}")
    return demands


def _on_loss(loss: Loss, allowed: float, as_score: bool) -> Demand:
    if isinstance(loss, MacroF1):
        raise InputError("macro_f1 is no mean over rows, so nothing can be guaranteed of it. Use f1 or micro_f1.")
    return Demand(loss.name, allowed, as_score, loss=loss)


def _checked(demand: Demand, text: str, names: Iterable[str] | None) -> Demand:
    if not 0 < demand.allowed < 1:
        raise InputError(
            f"The level in {quoted(text)} must be between 0 and 1. No finite sample can show 0 or 1 itself."
        )
    if demand.label is not None and demand.metric not in (*_RATES, "hamming"):
        raise InputError(f"In {quoted(text)}: for one label, demand recall, precision or hamming (its error rate).")
    if demand.label is not None and names is not None and demand.label not in names:
        raise InputError(f"The model has no label {quoted(demand.label)}.{suggestion(demand.label, names)}")
    return demand
