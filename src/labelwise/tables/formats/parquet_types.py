"""Parquet's richer types as plain ones.

A struct gives columns such as user.age, a map gives JSON text, and a period of pandas gives the time at its start.
"""

import json
import re
from datetime import date

import numpy as np
import polars as pl

from labelwise.runtime.arrays import Array

_FREQUENCY = re.compile(r'"freq": ?"\d*(?P<unit>[A-Za-z]+)(?:-(?P<end>[A-Z]{3}))?"')
"""In a period's metadata: such as M, 15min or Q-MAR. The multiple does not change how periods are numbered."""
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3}
_NUMPY_UNITS = {"M": "M", "D": "D", "h": "h", "min": "m", "s": "s", "ms": "ms", "us": "us", "ns": "ns"}
_NUMPY_UNITS |= {"H": "h", "T": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}  # As pandas wrote them before 2.2.
_WEEK_ZERO = -10
"""The Monday that starts week 0 of those that end on a Sunday, in days from 1970."""


def with_plain_types(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame without structs, maps and extension types, at any depth of its structs."""
    while True:
        rich = [column for column in frame if isinstance(column.dtype, pl.Map | pl.BaseExtension)]
        frame = frame.with_columns(map(_plain, rich)) if rich else frame
        structs = [column for column in frame if isinstance(column.dtype, pl.Struct)]
        if not structs:
            return frame
        frame = frame.with_columns(map(_with_dotted_fields, structs)).unnest([column.name for column in structs])


def _with_dotted_fields(column: pl.Series) -> pl.Series:
    return column.struct.rename_fields([f"{column.name}.{field}" for field in column.struct.fields])


def _plain(column: pl.Series) -> pl.Series:
    """A map as JSON text, a period as its start, and any other extension type as what it stores."""
    dtype = column.dtype
    if isinstance(dtype, pl.Map):
        return pl.Series(column.name, map(_as_json, column.to_list()), pl.String)
    if not isinstance(dtype, pl.BaseExtension):
        return column
    stored = column.ext.storage()
    frequency = _FREQUENCY.search(dtype.ext_metadata() or "") if dtype.ext_name() == "pandas.period" else None
    if frequency is None:
        return stored
    starts = _period_starts(stored.fill_null(0).to_numpy(), frequency["unit"], frequency["end"])
    if starts is None:
        return stored
    return pl.Series(column.name, starts.astype("datetime64[ms]")).set(stored.is_null(), None)


def _as_json(entries: dict[object, object] | None) -> str | None:
    if entries is None:
        return None
    return json.dumps({str(key): value for key, value in entries.items()}, default=str, ensure_ascii=False)


def _period_starts(numbers: Array, unit: str, end: str | None) -> Array | None:
    """When the periods start that pandas numbers so, from about 1970; None for a frequency that is not known here.

    `end` is the last month of a year, or the last day of a week.
    """
    if unit in _NUMPY_UNITS:
        return numbers.astype(f"datetime64[{_NUMPY_UNITS[unit]}]")
    if unit in _MONTHS_IN and end in _MONTHS:
        months_early = _MONTHS.index("DEC") - _MONTHS.index(end)
        return np.asarray(numbers * _MONTHS_IN[unit] - months_early, "datetime64[M]")
    if unit == "W" and end in _WEEKDAYS:
        return np.asarray(_WEEK_ZERO + numbers * 7 + _WEEKDAYS.index(end), "datetime64[D]")
    if unit == "B":
        return np.busday_offset([date(1970, 1, 1)], numbers)
    return None
