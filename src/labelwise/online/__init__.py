"""Learning row by row, from full labels or from a score alone.

`OnlineClassifier` and `BanditClassifier` are for real streams. The rest are RST's algorithms, exactly.
"""

from labelwise.online.bandit import BanditClassifier, Decision
from labelwise.online.classifier import OnlineClassifier, progressive
from labelwise.online.exact.agnostic import AgnosticOnline
from labelwise.online.exact.reductions import OnlineRestriction, PerLabelOnline
from labelwise.online.exact.standard_optimal import StandardOptimal
from labelwise.online.weights import Exp4IX, ExponentialWeights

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
