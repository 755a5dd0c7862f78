"""Our exceptions and warnings, and the wording that their messages share."""

import difflib
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_HELD_WARNINGS: ContextVar[list[str] | None] = ContextVar("held_warnings", default=None)
_RECORD: ContextVar[list[str] | None] = ContextVar("recorded_warnings", default=None)

__all__ = ["GuaranteeError", "InputError", "LabelwiseError", "LabelwiseWarning", "ModelFileError"]


class LabelwiseError(Exception):
    """The base of every error that labelwise raises on purpose."""


class InputError(LabelwiseError, ValueError):
    """A file, an array or an argument cannot be used. The message names the place and the remedy."""


class BadRowError(InputError):
    """One row cannot be used."""

    row: int | None = None
    """Its position among the rows of its source."""
    column: str | None = None

    @classmethod
    def at(cls, row: int, column: str | None, message: str) -> "BadRowError":
        error = cls(message)
        error.row = row
        error.column = column
        return error


class MissingFileError(InputError, FileNotFoundError):
    """A path leads to no file."""


class ModelFileError(InputError):
    """A model file is damaged, too new, or needs something from the caller."""


class GuaranteeError(InputError):
    """The rows cannot support a demand."""

    best_levels: tuple[float, ...] = ()
    """For each demand, the nearest level that they support. One for labels is taken with `from_table=True`."""
    rows_needed: int | None = None
    """About how many rows the demand would take; None if it takes a better model."""


class MissingExtraError(LabelwiseError, ImportError):
    """A package that one of our extras installs is missing."""


class WrongTypeError(InputError, TypeError):
    """An argument is not of a type that the call takes."""


class LabelwiseWarning(UserWarning):
    """The work went on, but the user should know how."""


def warn(message: str) -> None:
    if (held := _HELD_WARNINGS.get()) is not None:
        held.append(message)
        return
    if (record := _RECORD.get()) is not None and message not in record:
        record.append(message)
    warnings.warn(message, LabelwiseWarning, stacklevel=3)


@contextmanager
def recording_warnings() -> Iterator[list[str]]:
    """Give the list of this call's warnings so far. They are still raised as usual."""
    record: list[str] = []
    token = _RECORD.set(record)
    try:
        yield record
    finally:
        _RECORD.reset(token)


class Warned(NamedTuple):
    """A result with the warnings that its work gave, so that they can travel to another process."""

    result: Any
    messages: tuple[str, ...]


def warned(function: Callable[..., Any], *arguments: Any) -> Warned:
    """Call the function, and hold back its warnings. Unlike `warnings.catch_warnings`, this is safe among threads."""
    held: list[str] = []
    token = _HELD_WARNINGS.set(held)
    try:
        return Warned(function(*arguments), tuple(dict.fromkeys(held)))
    finally:
        _HELD_WARNINGS.reset(token)


def require(condition: object, claim: str) -> None:
    """Check an invariant of a stored part. A model file may hold anything, and the kernels check no bounds."""
    if not condition:
        raise ModelFileError(f"expected {claim}")


def visible(text: object) -> str:
    """A terminal or a page would act on a control character, so it is shown as its escape."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def quoted(value: object, limit: int = 60) -> str:
    text = str(value)
    return f'"{text if len(text) <= limit else text[: limit - 3] + "..."}"'


def listed(names: Sequence[object], limit: int = 8) -> str:
    shown = ", ".join(quoted(name, 40) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def confidence(delta: float) -> str:
    """The words for 1 - `delta`, which must not be rounded up to certainty."""
    return f"{100 * (1 - delta):.10g}% confidence" if delta >= 1e-6 else f"confidence 1 - {delta:.3g}"


def percent(share: float) -> str:
    """A whole percentage that is 0% only for none, and 100% only for all."""
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing if none is near."""
    spellings = {other.casefold(): other for other in known}
    near = difflib.get_close_matches(name.casefold(), spellings, n=1)
    return f" Did you mean {quoted(spellings[near[0]])}?" if near else ""


def wrong_type(argument: str, value: object, wanted: str) -> WrongTypeError:
    found = "None" if value is None else f"of the type {type(value).__name__}"
    return WrongTypeError(f"{argument} is {found}. Give {wanted}.")


def check_type(argument: str, value: object, types: Any, wanted: str) -> None:
    """`types` is a class or a union of classes."""
    if not isinstance(value, types):
        raise wrong_type(argument, value, wanted)


def check_choice(argument: str, value: object, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        hint = suggestion(str(value), choices)
        raise InputError(f"{argument} is {quoted(value)}, but must be one of {', '.join(choices)}.{hint}")
