"""From what the user wrote to a loss object."""

import re
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, TypeAlias

from labelwise.errors import InputError, quoted, suggestion
from labelwise.losses.base import FunctionLoss, Loss, RowLoss
from labelwise.losses.label_sets import Costs, ErrorRate, FBeta
from labelwise.losses.ranking import BY_MEASURE
from labelwise.losses.real import Lp, Quantile
from labelwise.losses.traits import Reads

LossLike: TypeAlias = str | Loss | Callable[[Any, Any], Any]

_PLAIN_LOSSES = (
    "label_sets:Hamming",
    "label_sets:Subset",
    "label_sets:Jaccard",
    "label_sets:ErrorRate",
    "hierarchical:HierarchicalF1",
    "pooled:MicroF1",
    "pooled:MacroF1",
    "real:Linf",
    "real:MeanAbsoluteError",
    "real:RootMeanSquaredError",
)
"""The losses that take no settings, as module:class within this package. A new one needs only its line here."""
_LOSSES: list[Loss] = [FBeta(1), *(resolve_name(f"{__package__}.{place}")() for place in _PLAIN_LOSSES), Lp(1), Lp(2)]
_NAMED = {loss.name: loss for loss in _LOSSES}
_NUMBER = r"(\d+\.?\d*|\.\d+)"


def as_loss(loss: LossLike) -> Loss:
    if isinstance(loss, Loss):
        return loss
    if isinstance(loss, str):
        return _by_name(loss)
    if callable(loss) and not isinstance(loss, type):
        return FunctionLoss(getattr(loss, "__name__", type(loss).__name__), loss)
    raise InputError(f"loss is {loss!r}. Give a name such as 'f1', an object of labelwise.losses, or a function.")


def as_label_loss(loss: LossLike) -> Loss:
    found = as_loss(loss)
    if found.traits.reads is Reads.VALUES:
        raise InputError(
            f"The loss {found.name} is for real-valued targets (--targets, or MultitargetRegressor). "
            "For labels use f1, hamming or subset."
        )
    return found


def as_target_loss(loss: LossLike) -> RowLoss:
    found = as_loss(loss)
    if found.traits.reads is Reads.LABELS:
        raise InputError(
            f"The loss {found.name} is for labels. For real-valued targets use rmse, mae, quantile:Q, l1, l2 or linf."
        )
    return row_loss(found)


def row_loss(loss: LossLike | None) -> RowLoss:
    """A loss that has a value for each row. None stands for the error rate."""
    found = ErrorRate() if loss is None else as_loss(loss)
    if not isinstance(found, RowLoss):
        raise InputError(f"{found.name} pools all rows, and this learner needs a loss for each. Use f1 or hamming.")
    return found


def choice_loss(loss: LossLike | None) -> RowLoss:
    """A `row_loss` for a learner that is judged by what it chooses, and not by its scores."""
    found = row_loss(loss)
    if found.traits.ranks:
        raise InputError(
            f"The loss {found.name} judges a ranking, and here an answer is a set of labels. "
            "Use f1 or hamming; or, for a ranking, fit or MultilabelClassifier."
        )
    if found.traits.counts_ancestors:
        raise InputError(
            f"The loss {found.name} needs a hierarchy, and this learner takes none. "
            "Use f1 or hamming; or, for a hierarchy, fit or MultilabelClassifier."
        )
    return found


def _by_name(name: str) -> Loss:
    key = name.strip().lower().replace("-", "_")
    if key in _NAMED:
        return _NAMED[key]
    if match := re.fullmatch(f"f{_NUMBER}", key):
        return FBeta(float(match[1]))
    if match := re.fullmatch(f"l{_NUMBER}", key):
        return Lp(float(match[1]))
    if key.startswith("quantile"):
        return _quantile(name)
    if match := re.fullmatch(f"costs:{_NUMBER}, *{_NUMBER}", key):
        return Costs(float(match[1]), float(match[2]))
    if match := re.fullmatch(rf"({'|'.join(BY_MEASURE)}) *@ *(\d+)", key):
        return BY_MEASURE[match[1]](int(match[2]))
    raise InputError(
        f"There is no loss named {quoted(name)}.{suggestion(key, _NAMED)} The names are {', '.join(_NAMED)}, "
        "fBETA (such as f2), lP (such as l1.5), quantile:Q (such as quantile:0.9), "
        "costs:MISS,FALSE_ALARM (such as costs:5,1), and precision@K, recall@K and ndcg@K (such as precision@5)."
    )


def _quantile(name: str) -> Quantile:
    given = [level.strip() for level in name.partition(":")[2].split(",")]
    try:
        levels = list(map(float, given))
    except ValueError:
        raise InputError(f"The loss {quoted(name)} needs a level between 0 and 1, as in quantile:0.9.") from None
    if len(levels) == 1:
        return Quantile(levels[0])
    if not all(0 < level < 1 for level in levels):
        raise InputError(f"The loss {quoted(name)} takes one level, with a decimal point, as in quantile:0.9.")
    raise InputError(
        f"The loss {quoted(name)} names several quantiles, and a model is trained for one loss. Train for one of them, "
        f"or for mae, and then get them all from predict --quantiles {','.join(given)}."
    )
