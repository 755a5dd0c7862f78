"""Which decision rules are worth trying under a loss."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from labelwise.arrays import Array
from labelwise.decisions import tuning
from labelwise.decisions.expected import LeastExpectedLoss
from labelwise.decisions.label_sets import SeenSets
from labelwise.decisions.rules import Rule, Threshold
from labelwise.decisions.tuning import Evidence
from labelwise.labels import Labels
from labelwise.losses.base import Loss, RowLoss
from labelwise.losses.label_sets import Costs, Hamming, Subset
from labelwise.losses.pooled import MacroF1, MicroF1

_MOST_LABELS_TUNED_SINGLY = 32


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


def best_constant(loss: Loss, labels: Labels, seen: SeenSets | None) -> Array:
    """The best answer that ignores the features, among the commonest sets and the commonest labels in any number."""
    some = labels.rows(slice(None, None, max(1, len(labels) * labels.n_labels // 500_000)))
    truth, known = some.positive.toarray(), ~some.unknown.toarray()
    rank = np.argsort(np.argsort(-labels.support / np.maximum(labels.n_known, 1), kind="stable"))
    sizes = (
        np.unique(np.geomspace(1, labels.n_labels, 40).round())
        if labels.n_labels > 40
        else range(1, labels.n_labels + 1)
    )
    options = [] if labels.classes is not None else [rank < size for size in (0, *sizes)]
    options += [] if seen is None else list(seen.members[:10].toarray())
    return np.asarray(min(options, key=lambda option: loss.risk(truth, option & known)))
