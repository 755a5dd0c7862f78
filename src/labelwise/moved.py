"""Where classes went that an earlier release kept in another module.

A pickle names each class by its module, and so does skops. For them, an old module's name still imports, and hands on
the classes of its successor. No other code uses these names.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_SUCCESSORS = {
    "labelwise.assess.certificate": "labelwise.models.certificate",
    "labelwise.auto.classifier": "labelwise.models.classifier",
    "labelwise.auto.label_search": "labelwise.models.search.labels",
    "labelwise.auto.regressor": "labelwise.models.regressor",
    "labelwise.labels": "labelwise.outputs.labels",
    "labelwise.online.exact.agnostic": "labelwise.theory.online.agnostic",
    "labelwise.online.exact.experts": "labelwise.theory.online.experts",
    "labelwise.online.exact.reductions": "labelwise.theory.online.reductions",
    "labelwise.online.exact.standard_optimal": "labelwise.theory.online.standard_optimal",
    "labelwise.online.fused": "labelwise.online.mixture",
    "labelwise.reductions.cover": "labelwise.theory.reductions.cover",
    "labelwise.reductions.per_label": "labelwise.models.per_label",
    "labelwise.reductions.restriction": "labelwise.theory.reductions.restriction",
    "labelwise.scorers.logistic": "labelwise.models.logistic",
    "labelwise.selection.pick": "labelwise.models.search.pick",
    "labelwise.tables.encoding.embedding": "labelwise.features.embedding",
    "labelwise.tables.encoding.encoder": "labelwise.features.encoder",
    "labelwise.tables.encoding.numbers": "labelwise.features.numbers",
    "labelwise.tables.encoding.schema": "labelwise.features.schema",
    "labelwise.tables.encoding.terms": "labelwise.features.terms",
    "labelwise.tables.sketch": "labelwise.features.sketch",
    "labelwise.targets": "labelwise.outputs.targets",
    "labelwise.voting.majority": "labelwise.models.voting.majority",
    "labelwise.voting.splits": "labelwise.models.voting.splits",
}


def current_name(name: str) -> str:
    """The dotted name that a class has today, given any that it has had."""
    module, _, class_name = name.rpartition(".")
    return f"{_SUCCESSORS[module]}.{class_name}" if module in _SUCCESSORS else name


class _OldModules:
    """A finder and loader for the import system. It is asked last, so only for modules that have no file."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_package = any(old.startswith(f"{name}.") for old in _SUCCESSORS)
        if name in _SUCCESSORS or is_package:
            return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """None asks for a plain, empty module."""

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in _SUCCESSORS:
            successor = import_module(_SUCCESSORS[module.__name__])
            vars(module).update({name: value for name, value in vars(successor).items() if isinstance(value, type)})


def keep_old_names_importable() -> None:
    sys.meta_path.append(_OldModules())
