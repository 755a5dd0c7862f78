"""Checks of the numbers that users give as arguments."""

import math
from numbers import Integral, Real

from labelwise.errors import InputError


def check_positive(argument: str, value: object, *, below: float = math.inf, hint: str = "") -> None:
    """Refuse all but a number above 0 and under `below`. The error names `argument`, and ends with `hint`."""
    if isinstance(value, Real) and 0 < float(value) < below:
        return
    limit = "" if below == math.inf else f" under {below:g}"
    raise InputError(f"{argument} is {value!r}. Give a positive number{limit}. {hint}".rstrip())


def check_count(argument: str, value: object, *, least: int = 1) -> None:
    """Refuse all but a whole number of `least` or more."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{argument} is {value!r}. Give a whole number, {least} or more.")
