"""A request's body: its rows, and its options."""

import asyncio
import json
from dataclasses import dataclass
from typing import Any

from fastapi import Request
from starlette.requests import ClientDisconnect

from labelwise.errors import LabelwiseError, listed, quoted, suggestion
from labelwise.server.settings import MOST_QUANTILES, MOST_TOP, RequestLimits
from labelwise.tables.formats.json_values import DECODER, Numeral

_SECONDS_FOR_A_BODY = 60
_FORM = 'Send a JSON object such as {"rows": [{"column": "value"}]}.'


class RefusalError(LabelwiseError):
    """A request gets this status in place of an answer."""

    def __init__(self, status: int, message: str, row: int | None = None, column: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.row = row
        self.column = column


@dataclass(frozen=True, kw_only=True)
class Body:
    rows: list[Any]
    top: int | None
    scores: bool
    watch: bool
    """Whether the rows go into the test for drift."""
    quantiles: tuple[float, ...]


async def received(request: Request, limits: RequestLimits) -> bytes:
    """The body. One that is too long is refused as soon as that shows."""
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limits.bytes:
        raise _too_long(limits)
    body = bytearray()
    try:
        async with asyncio.timeout(_SECONDS_FOR_A_BODY):
            async for part in request.stream():
                body += part
                if len(body) > limits.bytes:
                    raise _too_long(limits)
    except (TimeoutError, ClientDisconnect):
        raise RefusalError(408, f"The body did not arrive whole in {_SECONDS_FOR_A_BODY} s. Send it again.") from None
    return bytes(body)


def _too_long(limits: RequestLimits) -> RefusalError:
    return RefusalError(413, f"The body has over {limits.bytes:,} bytes, the limit here. Send fewer rows at a time.")


def parsed(content: bytes, limits: RequestLimits, options: tuple[str, ...]) -> Body:
    """The body, which may have only these `options` beside its rows."""
    try:
        body = DECODER.decode(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise RefusalError(400, f"The body is not JSON in UTF-8 ({_fault(error)}). {_FORM}") from None
    if not isinstance(body, dict) or not isinstance(body.get("rows"), list) or not body["rows"]:
        raise RefusalError(422, f'The body has no list of "rows", or an empty one. {_FORM}')
    if len(body["rows"]) > limits.rows:
        message = f"The batch has {len(body['rows']):,} rows, and the limit here is {limits.rows:,}. Send it in parts."
        raise RefusalError(413, message)
    known = ("rows", *options)
    unknown = next((key for key in body if key not in known), None)
    if unknown is not None:
        message = f"The body has the key {quoted(unknown)}, but takes only {listed(known)}.{suggestion(unknown, known)}"
        raise RefusalError(422, message)
    return Body(
        rows=body["rows"],
        top=_top(body.get("top")),
        scores=_flag(body, "scores", default=False),
        watch=_flag(body, "watch", default=True),
        quantiles=_levels(body.get("quantiles", [])),
    )


def _fault(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at character {error.pos:,}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)


def _flag(body: dict[str, Any], key: str, *, default: bool) -> bool:
    given = body.get(key, default)
    if not isinstance(given, bool):
        raise RefusalError(422, f"{quoted(key)} is {quoted(given)}. Give true or false.")
    return given


def _top(given: Any) -> int | None:
    if given is None:
        return None
    if not (isinstance(given, Numeral) and 1 <= float(given) <= MOST_TOP and float(given).is_integer()):
        raise RefusalError(422, f'"top" is {quoted(given)}. Give a whole number from 1 to {MOST_TOP:,}.')
    return int(float(given))


def _levels(given: Any) -> tuple[float, ...]:
    is_short_list = isinstance(given, list) and len(given) <= MOST_QUANTILES
    if not (is_short_list and all(isinstance(level, Numeral) and 0 < float(level) < 1 for level in given)):
        raise RefusalError(422, f'"quantiles" must list up to {MOST_QUANTILES} levels between 0 and 1, such as [0.1].')
    return tuple(sorted(set(map(float, given))))
