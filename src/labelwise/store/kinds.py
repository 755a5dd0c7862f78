"""Between the classes that a model file can hold and the names that stand for them there."""

from importlib import import_module

from labelwise.errors import require
from labelwise.models.trained_classifier import TrainedClassifier
from labelwise.models.trained_regressor import TrainedRegressor
from labelwise.runtime.stored import KINDS

FORMAT_VERSION = 2

_ANSWERING_CLASSES = {"model.classifier": TrainedClassifier, "model.regressor": TrainedRegressor}
"""The parts of these estimators that answer. They load without scikit-learn."""
_OUTERMOST_MODULES = (
    "scorers.linear",
    "scorers.ridge",
    "scorers.blend",
    "scorers.keywords",
    "scorers.warping",
    "scorers.forest",
    "scorers.boosting.scorer",
    "scorers.second_stage.scorer",
    "scorers.tree.ensemble",
    "decisions.ancestors",
    "models.classifier",
    "models.regressor",
    "models.label_tree",
    "assess.guarantees.model",
    "assess.guarantees.covered",
    "models.voting.majority",
    "online.bandit",
    "online.classifier",
    "online.history",
    "theory.reductions.restriction",
)
"""Between them they import every stored class. The commonest come first, so that most files need few of them."""


def class_of(kind: str) -> type:
    """The class that `kind` stands for. Modules are imported only until one has registered it."""
    for module in _OUTERMOST_MODULES:
        if kind in KINDS:
            break
        import_module(f"labelwise.{module}")
    require(kind in KINDS, f"a known kind of part, not {kind!r}")
    return KINDS[kind]


def answering_class_of(kind: str) -> type:
    """As `class_of`, but a class that only answers where there is one."""
    return _ANSWERING_CLASSES.get(kind) or class_of(kind)


def only_answers(kind: object) -> bool:
    return isinstance(kind, str) and kind in _ANSWERING_CLASSES


def all_kinds() -> dict[str, type]:
    for module in _OUTERMOST_MODULES:
        import_module(f"labelwise.{module}")
    return dict(KINDS)
