"""Build the decision rules that a loss declares worth trying."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import assert_never

from labelwise.decisions import tuning
from labelwise.decisions.classes import CheapestClass, PricedClass
from labelwise.decisions.expected import LeastExpectedLoss
from labelwise.decisions.label_sets import SeenSets
from labelwise.decisions.rules import Rule, Threshold, TopK
from labelwise.decisions.tuning import Evidence
from labelwise.errors import warn
from labelwise.losses.base import Loss
from labelwise.losses.label_sets import by_counts
from labelwise.losses.names import row_loss
from labelwise.losses.traits import RuleKind

_MOST_LABELS_TUNED_SINGLY = 32
_MOST_CLASSES_IN_PAIRS = 1000
_JOINT_SHARES = {RuleKind.LEAST_EXPECTED_MIXED: 0.5, RuleKind.LEAST_EXPECTED_JOINT: 1.0}
_NEED_EVERY_LABEL = {
    *_JOINT_SHARES,
    RuleKind.LABEL_F1_THRESHOLDS,
    RuleKind.TUNED_LABEL_F1_THRESHOLDS,
    RuleKind.TUNED_LABEL_THRESHOLDS,
    RuleKind.LABEL_F1_CLASS,
}


@dataclass(frozen=True)
class Recipe:
    """A way to make a rule from out-of-fold probabilities."""

    make: Callable[[Evidence], Rule]
    tuned: bool = False
    """Whether it looks at the truth, and so must be judged on other rows than it was made from."""

    @classmethod
    def fixed(cls, rule: Rule) -> "Recipe":
        return cls(lambda _: rule)


def decides_jointly(loss: Loss) -> bool:
    """Whether it matters under this loss which labels go together."""
    return any(kind in _JOINT_SHARES for kind in loss.traits.rules)


def recipes(loss: Loss, n_labels: int, seen: SeenSets | None, *, on_shortlist: bool = False) -> list[Recipe]:
    """Those for label sets. The first is what theory advises for calibrated probabilities."""
    return _built(loss.traits.rules, loss, n_labels, seen, on_shortlist)


def class_recipes(loss: Loss, n_classes: int, *, on_shortlist: bool = False) -> list[Recipe]:
    """Those for one class per row. The first is what theory advises for calibrated probabilities."""
    return _built(loss.traits.class_rules, loss, n_classes, None, on_shortlist)


def _built(
    kinds: Sequence[RuleKind], loss: Loss, n_labels: int, seen: SeenSets | None, on_shortlist: bool
) -> list[Recipe]:
    if on_shortlist:
        kinds = [kind for kind in kinds if _works_on_a_shortlist(kind, loss)]
    built = (_recipe(kind, loss, n_labels, seen) for kind in kinds)
    return [recipe for recipe in built if recipe is not None]


def _works_on_a_shortlist(kind: RuleKind, loss: Loss) -> bool:
    if kind is RuleKind.LEAST_EXPECTED_INDEPENDENT:
        return by_counts(loss) is not None
    return kind not in _NEED_EVERY_LABEL


def _recipe(kind: RuleKind, loss: Loss, n_labels: int, seen: SeenSets | None) -> Recipe | None:
    """The recipe for one kind of rule, or None if the labels do not allow it."""
    match kind:
        case RuleKind.PRICED_THRESHOLD:
            return Recipe.fixed(Threshold(loss.thresholds(n_labels)))
        case RuleKind.LEAST_EXPECTED_INDEPENDENT:
            return Recipe.fixed(LeastExpectedLoss(row_loss(loss), n_labels))
        case RuleKind.LEAST_EXPECTED_MIXED | RuleKind.LEAST_EXPECTED_JOINT:
            if seen is None:
                return None
            return Recipe.fixed(LeastExpectedLoss(row_loss(loss), n_labels, seen, _JOINT_SHARES[kind]))
        case RuleKind.POOLED_F1_THRESHOLD:
            return Recipe(tuning.expected_micro_f1_threshold)
        case RuleKind.LABEL_F1_THRESHOLDS:
            return Recipe(tuning.expected_f1_thresholds)
        case RuleKind.TUNED_LABEL_F1_THRESHOLDS:
            return Recipe(tuning.observed_f1_thresholds, tuned=True)
        case RuleKind.TUNED_THRESHOLD:
            return Recipe(partial(tuning.one_threshold, loss), tuned=True)
        case RuleKind.TUNED_THRESHOLD_OR_LIKELIEST:
            return Recipe(partial(tuning.one_threshold, loss, at_least_one=True), tuned=True)
        case RuleKind.TUNED_LABEL_THRESHOLDS:
            if not 1 < n_labels <= _MOST_LABELS_TUNED_SINGLY:
                return None
            return Recipe(partial(tuning.label_thresholds, row_loss(loss)), tuned=True)
        case RuleKind.TUNED_TOP_K:
            return Recipe(partial(tuning.top_k, loss), tuned=True)
        case RuleKind.RANKS_READ:
            return Recipe.fixed(TopK(loss.traits.ranks))
        case RuleKind.LIKELIEST_CLASS:
            return Recipe.fixed(TopK(1))
        case RuleKind.PRICED_CLASS:
            miss, false_alarm = loss.prices(n_labels)
            return Recipe.fixed(PricedClass(gains=miss + false_alarm, prices=false_alarm))
        case RuleKind.CHEAPEST_CLASS:
            if n_labels > _MOST_CLASSES_IN_PAIRS:
                limit = f"{_MOST_CLASSES_IN_PAIRS:,}"
                warn(f"With over {limit} classes, each row gets its likeliest, whatever {loss.name} says.")
                return None
            return Recipe.fixed(CheapestClass.under(row_loss(loss), n_labels))
        case RuleKind.LABEL_F1_CLASS:
            return Recipe(lambda evidence: PricedClass.for_macro_f1(evidence.scores))
        case _:
            assert_never(kind)
