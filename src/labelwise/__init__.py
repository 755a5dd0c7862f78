"""Models for many outputs per row, trained for your loss, with a finite-sample bound on their error.

The names in `__all__` are the public interface. Each is imported on first use, so that the command line
starts without NumPy or scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labelwise.moved import keep_old_names_importable

if TYPE_CHECKING:
    from labelwise import errors, losses, online, plots, theory
    from labelwise.assess.auditing import audit
    from labelwise.assess.certifying import certify
    from labelwise.assess.comparing import compare
    from labelwise.assess.diagnosis import diagnose
    from labelwise.assess.drift.testing import drift
    from labelwise.assess.explaining.explanations import explain
    from labelwise.assess.guarantees.testing import guarantee
    from labelwise.models.classifier import MultilabelClassifier
    from labelwise.models.label_tree import LabelTree
    from labelwise.models.logistic import MultilabelLogistic
    from labelwise.models.per_label import PerLabel
    from labelwise.models.regressor import MultitargetRegressor
    from labelwise.models.voting.majority import MajorityVote
    from labelwise.store.archive import load, save
    from labelwise.tables.dataset import read
    from labelwise.theory.reductions.cover import CoverAndSelect
    from labelwise.theory.reductions.restriction import RegressionRestriction, Restriction
    from labelwise.workflow.main_job import fit

__version__ = "0.1.0"
__all__ = [
    "CoverAndSelect",
    "LabelTree",
    "MajorityVote",
    "MultilabelClassifier",
    "MultilabelLogistic",
    "MultitargetRegressor",
    "PerLabel",
    "RegressionRestriction",
    "Restriction",
    "audit",
    "certify",
    "compare",
    "diagnose",
    "drift",
    "errors",
    "explain",
    "fit",
    "guarantee",
    "load",
    "losses",
    "online",
    "plots",
    "read",
    "save",
    "theory",
]

_HOMES = {
    "MajorityVote": "models.voting.majority",
    "CoverAndSelect": "theory.reductions.cover",
    "PerLabel": "models.per_label",
    "RegressionRestriction": "theory.reductions.restriction",
    "Restriction": "theory.reductions.restriction",
    "MultilabelClassifier": "models.classifier",
    "LabelTree": "models.label_tree",
    "MultilabelLogistic": "models.logistic",
    "MultitargetRegressor": "models.regressor",
    "audit": "assess.auditing",
    "certify": "assess.certifying",
    "compare": "assess.comparing",
    "diagnose": "assess.diagnosis",
    "drift": "assess.drift.testing",
    "explain": "assess.explaining.explanations",
    "fit": "workflow.main_job",
    "guarantee": "assess.guarantees.testing",
    "load": "store.archive",
    "read": "tables.dataset",
    "save": "store.archive",
}

keep_old_names_importable()


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"labelwise.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"labelwise.{name}")
    raise AttributeError(f"module 'labelwise' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
