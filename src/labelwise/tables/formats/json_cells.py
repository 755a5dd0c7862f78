"""From one JSON object to its cells as text. A nested object gives columns such as user.age."""

import json
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from labelwise.errors import InputError, quoted
from labelwise.outputs.printed import without_surrogates
from labelwise.tables.formats.json_values import Numeral, RepeatedKeyError, dict_without_repeats
from labelwise.tables.formats.options import Limits
from labelwise.tables.numerals import with_plain_point

Row: TypeAlias = dict[str, str | None]
"""The cells of a row, by column."""
_LONGEST_KEPT_NAME = 200
_DEEPEST = 200
"""No deeper JSON is read whatever the user's limit says, as Python's own stack is limited."""


@dataclass(frozen=True)
class JsonCells:
    limits: Limits
    has_decimal_commas: bool = False
    longest_parent: float = math.inf
    """An object with a longer name is passed over. Each of its members' names would repeat that."""

    def row(self, value: Any, place: str) -> Row:
        """An object's cells by column. Any other value is refused, as being at `place`."""
        if not isinstance(value, dict):
            raise InputError(f'{place}: a row must be an object, such as {{"text": ...}}, unlike {quoted(value)}.')
        try:
            return dict_without_repeats(self._cells(value, prefix="", place=place, depth=1))
        except RepeatedKeyError as error:
            raise InputError(f"{place}: {error}, once spaces are trimmed and nesting is undone. Rename one.") from None

    def _cells(self, members: dict[str, Any], prefix: str, place: str, depth: int) -> list[tuple[str, str | None]]:
        """The column and the text of each value in an object, and in the objects within it."""
        cells: list[tuple[str, str | None]] = []
        for key, value in members.items():
            name = (_column_name if len(prefix) + len(key) > _LONGEST_KEPT_NAME else _kept_column_name)(prefix, key)
            if value is None or _is_nan(value):
                cells.append((name, None))
            elif type(value) is Numeral:
                cells.append((name, with_plain_point(value) if self.has_decimal_commas else value))
            elif isinstance(value, str):
                cells.append((name, without_surrogates(value)))
            elif isinstance(value, dict):
                if len(name) <= self.longest_parent:
                    cells += self._cells(value, name + ".", place, self._deeper(depth, place))
            else:
                cells.append((name, without_surrogates(self._as_json(value, place, depth))))
        return cells

    def _as_json(self, value: Any, place: str, depth: int) -> str:
        """As `json.dumps`, but numbers stay as they were typed, and NaN is null."""
        if isinstance(value, Numeral):
            return "null" if _is_nan(value) else str(value)
        if isinstance(value, list):
            depth = self._deeper(depth, place)
            return "[" + ", ".join(self._as_json(item, place, depth) for item in value) + "]"
        if isinstance(value, dict):
            depth = self._deeper(depth, place)
            members = (f"{json.dumps(key)}: {self._as_json(item, place, depth)}" for key, item in value.items())
            return "{" + ", ".join(members) + "}"
        return json.dumps(value, ensure_ascii=False)

    def _deeper(self, depth: int, place: str) -> int:
        """`depth` + 1, or an error if JSON may not be nested so deeply."""
        limits = self.limits
        if depth >= min(limits.depth, _DEEPEST):
            raise limits.passed("depth", f"{place}: the JSON is {depth + 1} levels deep or more")
        return depth + 1


def _is_nan(value: Any) -> bool:
    """Whether it is the NaN, without quotes, that Python writes for a gap."""
    return type(value) is Numeral and value == "NaN"


def _column_name(prefix: str, key: str) -> str:
    return without_surrogates(prefix + key.strip()) or "(no name)"


_kept_column_name = lru_cache(maxsize=4096)(_column_name)
