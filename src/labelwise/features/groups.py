"""The groups that rows come in, such as the customer of each ticket.

A group is the same whatever its type: 7, 7.0 and "7" are one.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import numpy as np

from labelwise.errors import InputError
from labelwise.features.row_hashes import text_hashes
from labelwise.runtime.arrays import Array

_WHOLE_NUMBER = re.compile(r"(?P<sign>-?)0*(?P<digits>\d+)(?:\.0*)?")
_DATE_AND_TIME = re.compile(r"(?P<day>\d{4}-\d\d-\d\d)[T ](?P<time>\d\d:\d\d[\d:.]*)")
_WITH_TIME_ZONE = re.compile(rf"{_DATE_AND_TIME.pattern}(?:Z|[+-]\d\d:?\d\d)")
_FLAGS = {"true": "1", "false": "0"}
_GAPS = frozenset({"None", "nan", "NaT", "<NA>"})
"""How the missing values of Python, NumPy and pandas are printed."""


def group_codes(groups: Any, n_rows: int) -> Array:
    """For each row, a number from 0 that stands for its group. `groups` must have a value for each of `n_rows`."""
    values = np.asarray(groups)
    if values.shape != (n_rows,):
        raise InputError(f"groups has shape {values.shape}. Give one group for each of the {n_rows:,} rows.")
    gaps = _gaps(values)
    if gaps.any():
        raise InputError(
            f"groups has a gap in row {gaps.argmax()}. Give every row a group; a lone row can have its own."
        )
    if values.dtype.kind in "biufmM":  # Numbers and times have one spelling each.
        return np.unique_inverse(values).inverse_indices
    names = {value: _canonical_name(value) for value in set(values.tolist())}
    codes = {name: code for code, name in enumerate(sorted(set(names.values())))}
    return np.array([codes[names[value]] for value in values.tolist()])


def first_rows(groups: Any, n_rows: int) -> Array:
    """The position of each group's first row, in the order of `group_codes`."""
    return np.unique(group_codes(groups, n_rows), return_index=True)[1]


def group_hashes(groups: Any) -> Array:
    """A sorted hash for each distinct group. A model keeps these, to know its training groups again."""
    return np.unique(text_hashes(map(_canonical_name, _distinct(groups))))


def hash_of_each_group(groups: Any, n_rows: int) -> Array:
    """For each row, the hash of its group."""
    codes = group_codes(groups, n_rows)
    return np.asarray(text_hashes(map(_canonical_name, _distinct(groups)))[codes])


def count_shared(groups: Any, hashes: Array) -> int:
    """How many distinct groups are among those from which `group_hashes` made `hashes`."""
    values = _distinct(groups)
    names = [_canonical_name(value) for value in values]
    is_shared = np.isin(text_hashes(names), hashes)
    # Model files of format 1 hashed a group as Python prints it, which for a float ends in ".0".
    is_shared |= np.isin(text_hashes(map(str, values.tolist())), hashes)
    is_shared |= np.isin(text_hashes(f"{name}.0" for name in names), hashes)
    return int(is_shared.sum())


def _distinct(groups: Any) -> Array:
    """One value for each group."""
    values = np.asarray(groups)
    return values[first_rows(values, len(values))]


def _gaps(values: Array) -> Array:
    """Which values are missing: None, NaN, NaT or NA, but not a string that spells one."""
    if values.dtype == object:
        return np.array([not isinstance(value, str) and str(value) in _GAPS for value in values])
    return np.asarray(values != values)


def _canonical_name(value: object) -> str:
    """One spelling for a group, whatever type it came in. Model files hold hashes of it, so it must not change."""
    if isinstance(value, float | np.floating) and value.is_integer():
        value = int(value)
    text = (value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)).strip()
    if number := _WHOLE_NUMBER.fullmatch(text):
        return number["sign"] + number["digits"]
    if _WITH_TIME_ZONE.fullmatch(text):
        with suppress(ValueError, OverflowError):  # It only looks like a date.
            text = str(datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None))
    if stamp := _DATE_AND_TIME.fullmatch(text):
        time = stamp["time"].rstrip("0:.")  # Types differ in how many zeros they print.
        return f"{stamp['day']} {time}".rstrip()
    return _FLAGS.get(text.lower(), text)
