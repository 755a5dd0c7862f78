"""Learning row by row, from full labels or from a score alone.

`OnlineClassifier` and `BanditClassifier` are for real streams, and `progressive` runs a learner over one. The rest
are the algorithms of Raman, Subedi and Tewari's paper on multi-output learning, exactly as they are proved there.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labelwise.online.bandit import BanditClassifier
from labelwise.online.classifier import OnlineClassifier
from labelwise.online.decision import Decision
from labelwise.online.progressive_validation import progressive
from labelwise.online.weights import Exp4IX, ExponentialWeights

if TYPE_CHECKING:
    from labelwise.theory.online.agnostic import AgnosticOnline
    from labelwise.theory.online.reductions import OnlineRestriction, PerLabelOnline
    from labelwise.theory.online.standard_optimal import StandardOptimal

__all__ = [
    "AgnosticOnline",
    "BanditClassifier",
    "Decision",
    "Exp4IX",
    "ExponentialWeights",
    "OnlineClassifier",
    "OnlineRestriction",
    "PerLabelOnline",
    "StandardOptimal",
    "progressive",
]

_IN_THEORY = {
    "AgnosticOnline": "agnostic",
    "OnlineRestriction": "reductions",
    "PerLabelOnline": "reductions",
    "StandardOptimal": "standard_optimal",
}
"""The exact learners are offered here too. They are imported on first use, as a real stream needs none of them."""


def __getattr__(name: str) -> Any:
    if name in _IN_THEORY:
        return getattr(import_module(f"labelwise.theory.online.{_IN_THEORY[name]}"), name)
    raise AttributeError(f"module 'labelwise.online' has no attribute {name!r}")
