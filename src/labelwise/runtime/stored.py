"""The classes that a model file can hold, by the name that stands for each there.

These names, and the classes' field names, are the file format. A release that adds a kind or a field raises the format
version, so that an earlier one asks to be upgraded. A new field's default is what the older files mean.
"""

from collections.abc import Callable
from typing import TypeVar

Class = TypeVar("Class", bound=type)

KINDS: dict[str, type] = {}
"""Those of the modules imported so far. Reading a file builds nothing else."""


def stored(kind: str) -> Callable[[Class], Class]:
    """Let model files hold this dataclass or estimator, under the name `kind`."""

    def register(cls: Class) -> Class:
        KINDS[kind] = cls
        return cls

    return register
