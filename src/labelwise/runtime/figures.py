"""Losses as text. One may be 0.00002, 0.25 or 123,457 dollars."""

import json
import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from typing import Any

_WRITTEN_OUT = (1e-4, 1e12)
"""Sizes outside this range get an exponent."""
_USUAL_DECIMALS = 4
_LEAST_DIGITS = 3
_MOST_DIGITS = 6


def figure(value: float, *, signed: bool = False) -> str:
    """The value with four decimals; a small one gets more, and a large one fewer. `signed` writes a plus too."""
    return _as_text(value, ROUND_HALF_EVEN, signed)


def figure_above(value: float, *, signed: bool = False) -> str:
    """A `figure` for an upper bound. To round it down would make its sentence false."""
    return _as_text(value, ROUND_CEILING, signed)


def figure_below(value: float, *, signed: bool = False) -> str:
    """A `figure` for a lower bound."""
    return _as_text(value, ROUND_FLOOR, signed)


def setting(value: float) -> str:
    """A level that was chosen, such as a clip, with no zeros to fill it up."""
    digits, mark, exponent = figure(value).partition("e")
    return (digits.rstrip("0").rstrip(".") if "." in digits else digits) + mark + exponent


def _as_text(value: float, rounding: str, signed: bool) -> str:
    sign = "+" if signed else ""
    if not math.isfinite(value):
        return f"{value:{sign}}"
    number = Decimal(f"{value:.15g}")  # Further digits are noise, which must not be rounded up.
    exponent = number.adjusted()
    smallest, largest = _WRITTEN_OUT
    if value != 0 and not smallest <= abs(value) < largest:
        rounded = number.quantize(Decimal(1).scaleb(exponent - 3), rounding)
        return f"{float(rounded):{sign}.3e}"
    decimals = max(_USUAL_DECIMALS, _LEAST_DIGITS - 1 - exponent)
    decimals = max(min(decimals, _MOST_DIGITS - 1 - exponent), 0)
    return f"{number.quantize(Decimal(1).scaleb(-decimals), rounding):{sign},f}"


def as_json(value: Any) -> str:
    """A figure that overflowed is null, as JSON has no infinity."""
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))
