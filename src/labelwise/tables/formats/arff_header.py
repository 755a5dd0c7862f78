"""The declarations of an ARFF file, and the quoting that they share with its rows."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from labelwise.errors import InputError, quoted
from labelwise.outputs.hierarchy import Hierarchy
from labelwise.tables.formats.arff_hierarchy import declared_hierarchy

NAN_SPELLINGS = ("NaN", "nan", "NAN")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_UNCOMMENTED = re.compile(rf"""(?:{_QUOTED}|[^%])*+""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_CELL = re.compile(rf"""\s*+((?:[^,'"]*+(?:{_QUOTED})\s*+(?=,|$))|[^,]*+)(,|$)""")
"""One value, in which a comma may be quoted, and the comma or the end that follows it."""
_ESCAPE = re.compile(r"\\(?:(?P<octal>[0-3][0-7]{2}|[0-7]{1,2})|u(?P<hex>[0-9A-Fa-f]{4})|(?P<letter>.))")
_ESCAPED_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}
_DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
_DATE_PARTS |= {"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "a": "%p", "mm": "%M", "ss": "%S", "SSS": "%f"}
_WORD = re.compile(rf"{_QUOTED}|\S+")
_KINDS = {"numeric": "number", "real": "number", "integer": "number", "string": "string", "date": "date"}


@dataclass(frozen=True)
class Attribute:
    """A column, as an @attribute line declares it."""

    name: str
    kind: str
    """"number", "string", "date", "hierarchical", or "nominal", which is one of a list of values."""
    values: tuple[str, ...] = ()
    """A nominal attribute's values, in the order declared."""
    date_form: str | None = None
    """For strptime, if a date's declaration gives one."""
    hierarchy: Hierarchy | None = None
    """What a hierarchical attribute declares."""

    @property
    def is_numeric(self) -> bool:
        """Whether its values are kept as numbers, as those of a nominal attribute of 0 and 1 are too."""
        return self.kind == "number" or (self.kind == "nominal" and set(self.values) <= {"0", "1"})

    @property
    def is_category(self) -> bool:
        return self.kind == "nominal" and not self.is_numeric

    @property
    def takes_nan_as_text(self) -> bool:
        """Whether NaN is one of its values, and not a gap."""
        return self.kind == "string" or not set(NAN_SPELLINGS).isdisjoint(self.values)

    @property
    def first_value(self) -> str | None:
        """What a nominal attribute is in a sparse row that leaves it out."""
        return self.values[0] if self.values else None


def uncommented(line: str) -> str:
    """The line up to any % outside quotes, trimmed."""
    match = _UNCOMMENTED.match(line) if "%" in line else None
    return (match[0] if match else line).strip()


def split_cells(text: str) -> list[str]:
    """Split at the commas that are outside quotes. The cells keep their quotes."""
    cells = []
    position = 0
    while match := _CELL.match(text, position):
        cell, comma = match.groups()
        cells.append(cell.strip())
        if not comma:
            break
        position = match.end()
    return cells


def split_words(text: str) -> list[str]:
    """Split at the tabs and spaces that are outside quotes, as Weka allows between the values of a row."""
    return _WORD.findall(text)


def unquoted(cell: str) -> str:
    """The cell without its enclosing quotes and its backslash escapes, if it is quoted."""
    if len(cell) < 2 or cell[0] != cell[-1] or cell[0] not in "'\"":
        return cell
    if "\\" not in cell:
        return cell[1:-1]
    # Java spells an emoji as two escapes, which UTF-16 joins.
    return _ESCAPE.sub(_unescaped, cell[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(escape: re.Match[str]) -> str:
    if escape["octal"]:
        return chr(int(escape["octal"], 8))
    if escape["hex"]:
        return chr(int(escape["hex"], 16))
    return _ESCAPED_LETTERS.get(escape["letter"], escape["letter"])


def read_header(lines: Iterator[tuple[int, str]], source: str) -> tuple[str, list[Attribute]]:
    """The relation's name and the attributes. `lines` is left at the first row of data."""
    relation = ""
    attributes: list[Attribute] = []
    for number, line in lines:
        keyword = line.split(None, 1)[0].lower()
        if keyword == "@relation":
            relation = unquoted(line[len(keyword) :].strip())
        elif match := _ATTRIBUTE.fullmatch(line):
            name, declaration = match.groups()
            attributes.append(_attribute(unquoted(name), declaration, f"{source}, line {number}"))
        elif keyword == "@data" and attributes:
            name, times = Counter(attribute.name for attribute in attributes).most_common(1)[0]
            if times > 1:
                raise InputError(f"{source} declares the attribute {quoted(name)} twice. Give each its own name.")
            return relation, attributes
        else:
            raise InputError(f"{source}, line {number}: expected @attribute NAME TYPE, but found {quoted(line)}.")
    raise InputError(f"{source} has no @data line, and so no rows. Check that the file is complete.")


def _attribute(name: str, declaration: str, place: str) -> Attribute:
    """The attribute whose type is `declaration`, such as numeric or {a,b}. `place` is its line, for an error."""
    if declaration.startswith("{") and declaration.endswith("}"):
        return Attribute(name, "nominal", _nominal_values(declaration[1:-1]))
    keyword = declaration.split(None, 1)[0].lower()
    if keyword == "hierarchical":
        entries = _nominal_values(declaration[len(keyword) :].strip().removeprefix("{").removesuffix("}"))
        return Attribute(name, keyword, hierarchy=declared_hierarchy(entries, place))
    kind = _KINDS.get(keyword)
    if kind == "date":
        return Attribute(name, kind, date_form=_date_form(declaration[len("date") :].strip()))
    if kind is not None:
        return Attribute(name, kind)
    raise InputError(
        f"{place}: attribute {quoted(name)} has the type {quoted(declaration)}. "
        "Use numeric, string, date, hierarchical or a list of values in braces."
    )


def _nominal_values(text: str) -> tuple[str, ...]:
    """The values that a declaration lists in braces: between commas, or between spaces if it has no comma."""
    cells = split_cells(text)
    if len(cells) == 1:
        cells = split_words(text) or cells
    elif not cells[-1]:
        cells.pop()
    return tuple(map(unquoted, cells))


def _date_form(declared: str) -> str | None:
    """A pattern for strptime from one of Java's. None if it has no year, or letters that are not translated here."""
    parts = [match[0] for match in re.finditer(r"'[^']*'|([A-Za-z])\1*|.", unquoted(declared))]
    has_year = "yyyy" in parts or "yy" in parts
    if not has_year or any(part.isalpha() and part not in _DATE_PARTS for part in parts):
        return None
    return "".join(_DATE_PARTS.get(part) or part.strip("'").replace("%", "%%") for part in parts)
