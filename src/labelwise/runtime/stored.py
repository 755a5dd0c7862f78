"""The classes that a model file can hold, by the name that stands for each there.

These names, and the classes' field names, are the file format. A release that adds or renames a kind or a field raises
the format version, so that an earlier one asks to be upgraded. A new field's default is what the older files mean.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

KINDS: dict[str, type] = {}
"""The stored classes of the modules imported so far, by kind. Reading a model file builds no other class."""
_RENAMED: dict[type, Mapping[str, str]] = {}
"""For each class with renamed fields, today's name for each earlier one."""


def stored(kind: str, *, renamed: Mapping[str, str] | None = None) -> Callable[[Class], Class]:
    """Let model files hold this dataclass or estimator, under the name `kind`.

    `renamed` leads from each name that a field had in an earlier format to its name today. It applies to pickles too.
    """

    def register(cls: Class) -> Class:
        KINDS[kind] = cls
        if renamed:
            _RENAMED[cls] = renamed
            _rename_when_unpickling(cls)
        return cls

    return register


def kind_of(cls: type) -> str | None:
    """The name that stands for exactly this class, or None for a class that is not stored as a part."""
    return next((kind for kind, registered in KINDS.items() if registered is cls), None)


def is_state(name: str) -> bool:
    """Whether an estimator's attribute of this name was learned by `fit`, and so is stored."""
    return name.endswith("_") and not name.startswith("_")


def with_current_names(cls: type, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `cls` that any release stored, under the names that they have today."""
    renamed = _RENAMED.get(cls, {})
    return {renamed.get(name, name): value for name, value in fields.items()}


def _rename_when_unpickling(cls: Any) -> None:
    """Give the class a `__setstate__` that renames the fields of an old pickle before it sets them."""
    set_state = getattr(cls, "__setstate__", _fill_attributes)
    cls.__setstate__ = lambda part, state: set_state(part, with_current_names(cls, state))


def _fill_attributes(part: object, state: Mapping[str, Any]) -> None:
    """What pickle does for a class with no `__setstate__`. It works on frozen dataclasses too."""
    vars(part).update(state)
