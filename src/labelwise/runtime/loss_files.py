"""The user's own loss, given to a command as FILE.py:FUNCTION."""

import functools
import inspect
import os
import runpy
import traceback
from collections.abc import Callable
from typing import Any

from labelwise.errors import InputError, quoted, suggestion


def stated_loss(given: str) -> Any:
    """A loss's name as it is, or the function that FILE.py:NAME points to."""
    path = loss_file(given)
    if path is None:
        return given
    if not os.path.isfile(path):
        raise InputError(f"--loss: there is no file {path}. Write FILE.py:FUNCTION.")
    defined = _guarded(runpy.run_path, path)(path)
    functions = {name: value for name, value in defined.items() if callable(value)}
    name = given.rpartition(":")[2]
    if name not in functions:
        raise InputError(f"--loss: {path} defines no function {quoted(name)}.{suggestion(name, functions)}")
    return _guarded(functions[name], path) if inspect.isfunction(functions[name]) else functions[name]


def loss_file(loss: str) -> str | None:
    """The FILE.py of FILE.py:NAME; None for a loss's name."""
    path = loss.rpartition(":")[0]
    return path if path.endswith(".py") else None


def _guarded(function: Callable[..., Any], path: str) -> Callable[..., Any]:
    """The function, with any fault of the code in `path` turned into an error that names its line."""

    @functools.wraps(function)
    def guarded(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:  # The user's code can raise anything.
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
            place = f"{path}, line {lines[-1]}" if lines else path
            raise InputError(f"--loss: {place}: {type(error).__name__}: {error}. Mend that code.") from None

    return guarded
