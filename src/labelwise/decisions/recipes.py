"""Which decision rules are worth trying under a loss."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from labelwise.decisions import tuning
from labelwise.decisions.classes import CheapestClass, PricedClass
from labelwise.decisions.expected import LeastExpectedLoss
from labelwise.decisions.label_sets import SeenSets
from labelwise.decisions.rules import Rule, Threshold, TopK
from labelwise.decisions.tuning import Evidence
from labelwise.errors import warn
from labelwise.losses.base import FunctionLoss, Loss, RowLoss
from labelwise.losses.label_sets import Costs, Hamming, Subset
from labelwise.losses.pooled import MacroF1, MicroF1

_MOST_LABELS_TUNED_SINGLY = 32
_MOST_CLASSES_IN_PAIRS = 1000


@dataclass(frozen=True)
class Recipe:
    make: Callable[[Evidence], Rule]
    tuned: bool = False
    """Whether it looks at the truth, and so must be judged on other rows than it was made from."""

    @classmethod
    def fixed(cls, rule: Rule) -> "Recipe":
        return cls(lambda _: rule)


def decides_jointly(loss: Loss) -> bool:
    """Whether it matters under this loss which labels go together."""
    return isinstance(loss, RowLoss) and not isinstance(loss, Hamming | Costs)


def recipes(loss: Loss, n_labels: int, seen: SeenSets | None) -> list[Recipe]:
    """The first is what theory advises for calibrated probabilities. The others are there in case they are not."""
    tuned = [Recipe(partial(tuning.one_threshold, loss, at_least_one), True) for at_least_one in (False, True)]
    if isinstance(loss, MacroF1):
        return [Recipe(tuning.expected_f1_thresholds), Recipe(tuning.observed_f1_thresholds, True), tuned[0]]
    if isinstance(loss, RowLoss) and 1 < n_labels <= _MOST_LABELS_TUNED_SINGLY:
        tuned.append(Recipe(partial(tuning.label_thresholds, loss), True))
    if isinstance(loss, Hamming | Costs):
        miss, false_alarm = loss.prices(n_labels) if isinstance(loss, Costs) else (np.ones(1), np.ones(1))
        return [Recipe.fixed(Threshold((false_alarm + 1e-12) / (miss + false_alarm + 1e-12))), *tuned]
    tuned.append(Recipe(partial(tuning.top_k, loss), True))
    if isinstance(loss, MicroF1):
        return [Recipe(tuning.expected_micro_f1_threshold), *tuned]
    if not isinstance(loss, RowLoss):
        return tuned
    rules = [LeastExpectedLoss(loss, n_labels)]
    if seen is not None:
        joint = [LeastExpectedLoss(loss, n_labels, seen, share) for share in (0.5, 1.0)]
        rules = [*(joint[::-1] if isinstance(loss, Subset) else joint), *rules]
    return [*map(Recipe.fixed, rules), *tuned]


def class_recipes(loss: Loss, n_classes: int) -> list[Recipe]:
    """The same where each row has one class. Under most losses every wrong class costs the same."""
    likeliest = Recipe.fixed(TopK(1))
    if isinstance(loss, MacroF1):
        return [Recipe(lambda evidence: PricedClass.for_macro_f1(evidence.belief)), likeliest]
    if isinstance(loss, Costs):
        miss, false_alarm = loss.prices(n_classes)
        return [Recipe.fixed(PricedClass(miss + false_alarm, false_alarm)), likeliest]
    if isinstance(loss, FunctionLoss):
        if n_classes <= _MOST_CLASSES_IN_PAIRS:
            return [Recipe.fixed(CheapestClass.under(loss, n_classes)), likeliest]
        warn(f"With over {_MOST_CLASSES_IN_PAIRS:,} classes, each row gets its likeliest, whatever {loss.name} says.")
    return [likeliest]
