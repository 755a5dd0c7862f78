"""Checks of the numbers and objects that users give as arguments."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import TypeGuard, TypeVar

import numpy as np

from labelwise.errors import InputError, check_type

Interface = TypeVar("Interface")


def check_positive(argument: str, value: object, *, below: float = math.inf, hint: str = "") -> None:
    """Refuse all but a number above 0 and under `below`. The error names `argument`, and ends with `hint`."""
    number = _unwrapped(value)
    if isinstance(number, Real) and 0 < float(number) < below:
        return
    limit = "" if below == math.inf else f" under {below:g}"
    raise InputError(f"{argument} is {value!r}. Give a positive number{limit}. {hint}".rstrip())


def check_count(argument: str, value: object, *, least: int = 1) -> None:
    """Refuse all but a whole number of `least` or more."""
    number = _unwrapped(value)
    if not isinstance(number, Integral) or int(number) < least:
        raise InputError(f"{argument} is {value!r}. Give a whole number, {least} or more.")


def check_at_least(argument: str, value: object, least: int, *, may_be_infinite: bool = False) -> None:
    """Refuse all but a number of `least` or more. Unlike a count, it need not be whole."""
    number = _unwrapped(value)
    is_in_range = isinstance(number, Real) and number >= least  # type: ignore[operator]
    if not is_in_range or (number == math.inf and not may_be_infinite):
        raise InputError(f"{argument} is {value!r}. Give a number, {least} or more.")


def check_flag(argument: str, value: object) -> None:
    """Refuse all but True or False, or a number or None that stands for one. The text "no" would count as true."""
    check_type(argument, _unwrapped(value), Real | np.bool_ | None, "True or False")


def implements(value: object, protocol: Callable[..., Interface]) -> TypeGuard[Interface]:
    """Whether a user's object has every public member of the `typing.Protocol`.

    From Python 3.12 on, `isinstance` would miss the members that a wrapper hands on through `__getattr__`.
    """
    return all(hasattr(value, name) for name in vars(protocol) if not name.startswith("_"))


def _unwrapped(value: object) -> object:
    """The number in an array of no dimensions. Any other value stays as it is."""
    return value.item() if isinstance(value, np.ndarray) and value.ndim == 0 else value
