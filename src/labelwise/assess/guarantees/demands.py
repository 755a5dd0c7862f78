"""What a user may demand. Each demand says that a ratio of two means over rows is at most some level."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.caps import Cap
from labelwise.assess.measuring import measure
from labelwise.bounds.terms import Terms
from labelwise.errors import InputError, quoted, suggestion
from labelwise.losses.base import Loss
from labelwise.losses.label_sets import outcome_counts
from labelwise.losses.names import as_label_loss
from labelwise.losses.traits import Pooling

_DEMAND = re.compile(
    r"""
    \s* (?P<pooled> (?:pooled|micro) [ _-] (?=(?:recall|precision)(?!@)) )?
    (?P<metric> costs:[\d.]+,[\d.]+ | [\w.]+ (?:@\d+)? )
    \s* (?: [\[(] (?P<label>.+?) [\])] | : (?P<bare>[^<>]+?) )?   # recall[urgent], recall(urgent) or recall:urgent
    \s* (?P<side>[<>]) =?
    \s* (?P<level> \d*\.?\d+ (?:e-\d+)? ) (?P<percent>%?)
    \s* (?: , | ; | and\b | $ )                                   # Another demand may follow.
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SCORES = re.compile(r"(micro_|hierarchical_)?f[\d.]+|jaccard|\w+@\d+")
"""The losses whose names also stand for a score, which is 1 minus the loss."""
_RATES = ("recall", "precision")
COVERAGES = ("coverage", "joint_coverage")
_FORM = 'Write it as "recall>=0.9", "pooled_precision>=0.8", "recall[LABEL]>=0.9", "hamming<=0.05" or "loss<=0.2".'


@dataclass(frozen=True)
class Demand:
    metric: str
    """recall, precision, or the name of a loss."""
    allowed: float
    """The most loss, or the most shortfall from 1."""
    as_score: bool
    """Whether the user wrote a least score, and not a most loss."""
    pooled: bool = False
    """Whether recall or precision is over all cells together, and not a mean over rows."""
    label: str | None = None
    """The one label that it is on, if it is not on all."""
    loss: Loss | None = None
    """None for recall and precision."""

    def level(self, shortfall: float) -> float:
        """A loss or a shortfall on the user's scale: as a score, if they wrote one."""
        return round(1 - shortfall if self.as_score else shortfall, 10)

    def __str__(self) -> str:
        prefix = "pooled_" if self.pooled else ""
        suffix = "" if self.label is None else f"[{self.label}]"
        side = ">=" if self.as_score else "<="
        return f"{prefix}{self.metric}{suffix}{side}{self.level(self.allowed):.10g}"

    @property
    def is_mean(self) -> bool:
        """Whether each row adds at most 1 to the figure's denominator, as it does unless labels are pooled."""
        if self.label is not None:
            return True
        return not self.pooled if self.loss is None else self.loss.traits.by_row

    @property
    def needs_cap(self) -> bool:
        """Whether its bound needs a cap on a row's true labels. Those that are missed cannot lower precision."""
        return not self.is_mean and self.metric != "precision"

    @property
    def is_on_ranking(self) -> bool:
        """Whether it is on the order of the scores, which no threshold changes."""
        return self.loss is not None and self.loss.traits.ranks > 0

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

    def terms(self, answers: LabelAnswers, most_chosen: int, cap: Cap) -> Terms:
        """The loss, or the shortfall from 1, on these rows. An unknown label takes its worst value.

        The rule that gave the answers never chooses more than `most_chosen` labels for a row. `cap` counts only if
        the demand needs one, and must hold every row.
        """
        on_one_label = self.label is not None
        if self.label is not None:
            answers = answers.of_label(self.label)
        if self.loss is not None:
            terms = replace(measure(answers, self.loss), cap=cap).terms()
            return replace(terms, zero_one=True) if on_one_label else terms
        hits, false_alarms, misses = outcome_counts(answers.worst_truth(), answers.chosen, 1)
        errors = false_alarms if self.metric == "precision" else misses + answers.outside
        totals = hits + errors
        if self.is_mean:
            return Terms(errors / np.maximum(totals, 1), (totals > 0) * 1.0, zero_one=on_one_label)
        if self.needs_cap:
            return cap.terms(errors, totals, len(answers.names))
        return Terms(errors, totals, largest=most_chosen)


def as_demands(given: Any, model_loss: Loss, names: Iterable[str] | None) -> list[Demand]:
    """Read a text, a pair (loss, most), or a list of those.

    The word "loss" stands for `model_loss`. A label that a demand names must be among `names`, unless that is None.
    """
    if isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], Real):
        loss, most = given
        return [_checked(_on_loss(as_label_loss(loss), float(most), as_score=False), str(given), names)]
    if isinstance(given, list | tuple) and given:
        return [demand for each in given for demand in as_demands(each, model_loss, names)]
    return [_checked(_from_match(match, model_loss), given, names) for match in demand_matches(given, _FORM)]


def demand_matches(given: Any, form: str) -> list[re.Match[str]]:
    """A match for each demand in a text. `form` is the sentence that says how to write one."""
    matches = []
    position = 0
    while isinstance(given, str) and (match := _DEMAND.match(given, position)):
        matches.append(match)
        position = match.end()
    if not matches or given[position:].strip():
        raise InputError(f"The demand {quoted(given)} cannot be read. {form}")
    return matches


def stated_level(match: re.Match[str]) -> float:
    return float(match["level"]) / (100 if match["percent"] else 1)


def level_error(text: str) -> InputError:
    return InputError(f"The level in {quoted(text)} must be between 0 and 1. No finite sample can show 0 or 1 itself.")


def _from_match(match: re.Match[str], model_loss: Loss) -> Demand:
    metric = match["metric"].lower()
    at_least = match["side"] == ">"
    level = stated_level(match)
    allowed = round(1 - level if at_least else level, 10)
    if metric in COVERAGES:
        raise InputError(f"{metric} is for the intervals of real values (--targets), and not for labels. {_FORM}")
    if metric in _RATES:
        demand = Demand(metric, allowed, as_score=True, pooled=bool(match["pooled"]))
        asks_for_worse = not at_least
    elif "@" not in metric and (close := suggestion(metric, _RATES)):
        raise InputError(f"There is no demand on {quoted(metric)}.{close}")
    else:
        demand = _on_loss(model_loss if metric == "loss" else as_label_loss(metric), allowed, as_score=at_least)
        asks_for_worse = at_least and not _SCORES.fullmatch(metric)
    if asks_for_worse:
        raise InputError(f"The demand {quoted(match.string)} asks for a worse model. {_FORM}")
    return replace(demand, label=match["label"] or match["bare"])


def _on_loss(loss: Loss, allowed: float, *, as_score: bool) -> Demand:
    if loss.traits.pooling is Pooling.MEAN_OVER_LABELS:
        raise InputError(f"{loss.name} is no mean over rows, so nothing can be guaranteed of it. Use f1 or micro_f1.")
    return Demand(loss.name, allowed, as_score, loss=loss)


def _checked(demand: Demand, text: str, names: Iterable[str] | None) -> Demand:
    if not 0 < demand.allowed < 1:
        raise level_error(text)
    if demand.label is not None and demand.metric not in (*_RATES, "hamming"):
        raise InputError(f"In {quoted(text)}: for one label, demand recall, precision or hamming (its error rate).")
    if demand.label is not None and names is not None and demand.label not in names:
        raise InputError(f"The model has no label {quoted(demand.label)}.{suggestion(demand.label, names)}")
    return demand
