"""Import a package that only one of our extras installs."""

from importlib import import_module
from typing import Any

from labelwise.errors import MissingExtraError


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """The module; or an error that says that `purpose` needs the extra, and how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'{purpose} needs the {extra} extra ({error}). In your clone of labelwise, run: pip install ".[{extra}]"'
        ) from None
