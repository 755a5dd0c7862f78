"""What a language, an array library or a database prints for a list or an object, read back as Python values.

Numbers come back as the text that spelt them, since a label such as 007 or 1.10 is a name.
"""

import ast
import json
import re
import warnings
from typing import Any

LIST_SEPARATORS = ("\n", "|", ";", ",")
"""The marks that may part the names of a list with no brackets, in order of preference."""
ELLIPSIS = "..."
"""The item that stands where an array library left some out."""
IN_BRACKETS = r"(?s)^(?:\[.*\]|\{.*\}|\(.*[,'\x22]\)|\(\)|set\(\))$"
"""A text that may be a list, a set, a tuple or an object."""
_CALL = (
    r"(?:np|numpy|torch|tf|pd)\.\w+|c|array|tensor|matrix|list|tuple|set|frozenset|dict_keys|Counter"
    r"|(?:[A-Z]\w*)?(?:Array|Buffer|Dict|Index|List|Map|Seq|Set|Tensor|Vector)"
)
_TYPED = r"ARRAY|Any|Bool|String|Symbol|(?:Int|Float)\d*"
_OPENING = rf"(?:(?P<call>{_CALL})|@)?\(|(?:{_TYPED})?\[|#?\{{"
_EMPTY_IN_R = r"(?:character|integer|numeric|logical)\(0\)"
_TAGS = r"<[^<>]+>(?:\s*<[^<>]+>)*"
_OPENED_AND_CLOSED = rf"(?:(?:{_CALL}|@)\(|(?:{_TYPED})?\[|#?\{{).*[)\]}}]"
_TUPLE = r"\([^,]*,.*\)|\(.*['\x22]\)|\(\)"
PRINTED = rf"(?s)^(?:{_OPENED_AND_CLOSED}|{_TUPLE}|{_EMPTY_IN_R}|{_TAGS})$"
"""A text that may be any list or object that `printed_value` reads, such as c("a", "b") or <a><b>."""

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_QUOTED = r"""[bu]?(?:'(?:[^'\\]|\\.|'')*+'|"(?:[^"\\]|\\.)*+")"""
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_CONSTANTS = (
    dict.fromkeys(["true", "True", "TRUE", "np.True_"], True)
    | dict.fromkeys(["false", "False", "FALSE", "np.False_"], False)
    | dict.fromkeys(["None", "null", "NULL", "nil", "nan", "NaN", "np.nan", "<NA>"])
)
_SCALAR = rf"{_NUMBER}L?|\.\.\.|{'|'.join(map(re.escape, _CONSTANTS))}"
_DEEPEST = 32

_is_printed = re.compile(PRINTED).match
_is_scalar = re.compile(_SCALAR).fullmatch
_OPENER = re.compile(_OPENING)
_STRING = re.compile(rf"(?s){_QUOTED}(?=[\s,;:=)\]}}])")
_WORD = re.compile(r"\.\.\.|(?:[^,(){}\[\]]|\([^(){}\[\]]*+\))++")
_ARROW = re.compile(r"\s*(?:=>|->|[:=])\s*")
_ARGUMENT_NAME = re.compile(r"(\w++)\s*=\s*")
_BARE_KEY = re.compile(
    rf""":?([^,:=>(){{}}\[\]]+?)(?: -> | ?=> ?|: |[:=](?=(?:{_SCALAR})\s*[,}})]|[\[{{'"]))\s*""",
)
"""A key with no quotes. In {lang:en,lang:fr} there is none: those are two names."""
_BETWEEN = re.compile(r"[\s,;]*")


class _NoListError(Exception):
    """The text turns out to be no list."""


class _Word(str):
    """An item with no quotes around it."""


def printed_value(text: str, allow_words: bool) -> list[Any] | dict[str, Any] | None:
    """The list or the object that the text spells, or None if it is neither.

    Words without quotes, as in [a, b], {a,b} and <a><b>, count only if `allow_words`: otherwise [WIP] is a name.
    """
    if not _is_printed(text):
        return None
    if text.startswith("<"):
        return re.findall("<([^<>]+)>", text) if allow_words else None
    if text == "{}" or re.fullmatch(_EMPTY_IN_R, text):
        return []
    try:
        value: list[Any] | dict[str, Any] = json.loads(
            text, parse_int=str, parse_float=str, parse_constant=lambda _: None
        )
    except ValueError:
        return _Reader(text, allow_words).whole()
    except RecursionError:
        return None
    return value


def without_surrogates(text: str) -> str:
    """The text with a question mark for each half of a character, which an escape can spell but no table can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


class _Reader:
    """Reads a text from left to right. The languages differ in little but their brackets and their quotes."""

    def __init__(self, text: str, allow_words: bool) -> None:
        self.text = text
        self.allow_words = allow_words
        self.position = 0

    def whole(self) -> list[Any] | dict[str, Any] | None:
        try:
            value = self._value(depth=0)
        except _NoListError:
            return None
        if self.position < len(self.text):
            return None
        return value if isinstance(value, list | dict) else [value]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Move past the pattern, if it comes next."""
        found = pattern.match(self.text, self.position)
        if found:
            self.position = found.end()
        return found

    def _value(self, depth: int) -> Any:
        if string := self._take(_STRING):
            return _unquoted(string[0])
        if depth < _DEEPEST and (opening := self._take(_OPENER)):
            return self._group(_CLOSERS[opening[0][-1]], opening["call"], depth + 1)
        if word := self._take(_WORD):
            return _Word(word[0].strip())
        raise _NoListError

    def _group(self, closer: str, call: str | None, depth: int) -> Any:
        """What stands between two brackets. `call` is the name before them, such as "array"."""
        items, members = self._contents(closer, call, depth)
        if members and not items:
            return {key: _constant(value) if isinstance(value, _Word) else value for key, value in members.items()}
        if members and call is None:
            raise _NoListError
        items = self._settled(items, closer)  # The members of a call, such as dtype=int8, say nothing of its items.
        if closer == ")" and (vector := _from_sparse_vector(items)) is not None:
            return vector
        wraps_one = call is not None and len(items) == 1
        may_wrap_a_number = call in ("tensor", "array") or "." in str(call)
        return items[0] if wraps_one and (isinstance(items[0], list | dict) or may_wrap_a_number) else items

    def _contents(self, closer: str, call: str | None, depth: int) -> tuple[list[Any], dict[str, Any]]:
        """The items up to the closing bracket, and the members that have a key."""
        items = []
        members = {}
        may_have_keys = closer == "}" or call is not None
        while self._take(_BETWEEN) and not self.text.startswith(closer, self.position):
            if may_have_keys and (key := self._bare_key(in_call=call is not None)):
                members[key] = self._value(depth)
                continue
            value = self._value(depth)
            if may_have_keys and isinstance(value, str) and self._take(_ARROW):
                members[value] = self._value(depth)
            else:
                items.append(value)
        self.position += 1
        return items, members

    def _bare_key(self, in_call: bool) -> str | None:
        if _STRING.match(self.text, self.position):
            return None
        found = (in_call and self._take(_ARGUMENT_NAME)) or self._take(_BARE_KEY)
        return found[1].strip() if found else None

    def _settled(self, items: list[Any], closer: str) -> list[Any]:
        """The items, once it is known whether those with no quotes are numbers and constants, or names."""
        if len(items) == 1 and isinstance(items[0], _Word):
            parts = re.split(r"[\s;]+", items[0])
            if all(map(_is_scalar, parts)):  # NumPy writes no commas.
                items = [_Word(part) for part in parts]
        if all(_is_scalar(item) for item in items if isinstance(item, _Word)):
            return [_constant(item) if isinstance(item, _Word) else item for item in items]
        if not self.allow_words:
            raise _NoListError
        return [_name(item, closer) if isinstance(item, _Word) else item for item in items]


def _constant(word: str) -> Any:
    """True, False or None, if the word spells one; or else its text, without R's mark of a whole number."""
    return _CONSTANTS.get(word, re.sub(r"^(\d+)L$", r"\1", str(word)))


def _name(word: str, closer: str) -> str | None:
    """A word among names is kept as typed, but for PostgreSQL's NULL and the colon of Ruby's symbols."""
    return None if (word, closer) == ("NULL", "}") else re.sub(r"^:(\w+)$", r"\1", str(word))


def _unquoted(string: str) -> str:
    """The text between the quotes, with its escapes undone."""
    string = string.lstrip("bu")
    inside = string[1:-1]
    if "\\" not in inside:
        return inside.replace("''", "'") if string[0] == "'" else inside
    try:
        with warnings.catch_warnings(action="ignore"):
            return str(ast.literal_eval(string))
    except (ValueError, SyntaxError):
        return inside


def _from_sparse_vector(items: list[Any]) -> list[Any] | None:
    """The dense form of Spark's (size, [positions], [values]) or (size, {position: value}); None for other items."""
    match items:
        case [str(size), list(positions), list(values)] if len(positions) == len(values):
            given = dict(zip(map(str, positions), values, strict=True))
        case [str(size), dict(given)]:
            pass
        case [str(size), []]:
            given = {}
        case _:
            return None
    if not all(re.fullmatch(r"[0-9]{1,5}", number) for number in (size, *given)):
        return None
    return [given.get(str(position), "0") for position in range(int(size))]
