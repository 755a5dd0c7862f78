"""The declarations of an ARFF file, and which of its attributes are labels.

The multilabel library Mulan names them in an XML file beside it. MEKA counts them in the relation's name: "-C 3" means
the first three attributes, and "-C -3" the last three.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from labelwise.errors import InputError, listed, quoted, warn
from labelwise.tables.formats.source import Source, unpacked_name

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_UNCOMMENTED = re.compile(rf"""(?:{_QUOTED}|[^%])*+""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_CELL = re.compile(rf"""\s*+((?:[^,'"]*+(?:{_QUOTED})\s*+(?=,|$))|[^,]*+)(,|$)""")
"""One value, in which a comma may be quoted, and the comma or the end that follows it."""
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
_DATE_PARTS |= {"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "a": "%p", "mm": "%M", "ss": "%S", "SSS": "%f"}
_WORD = re.compile(rf"{_QUOTED}|\S+")
_KINDS = {"numeric": "number", "real": "number", "integer": "number", "string": "string", "date": "date"}


@dataclass(frozen=True)
class Attribute:
    """A column, as an @attribute line declares it."""

    name: str
    kind: str
    """"number", "string", "date", or "nominal", which is one of a list of values."""
    values: tuple[str, ...] = ()
    """A nominal attribute's values, in the order declared."""
    date_form: str | None = None
    """For strptime, if a date's declaration gives one."""

    @property
    def is_numeric(self) -> bool:
        """Whether its values are kept as numbers, as those of a nominal attribute of 0 and 1 are too."""
        return self.kind == "number" or (self.kind == "nominal" and set(self.values) <= {"0", "1"})

    @property
    def is_category(self) -> bool:
        return self.kind == "nominal" and not self.is_numeric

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
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])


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
        return Attribute(name, "nominal", tuple(unquoted(cell) for cell in split_cells(declaration[1:-1])))
    kind = _KINDS.get(declaration.split()[0].lower())
    if kind == "date":
        return Attribute(name, kind, date_form=_date_form(declaration[len("date") :].strip()))
    if kind is not None:
        return Attribute(name, kind)
    raise InputError(
        f"{place}: attribute {quoted(name)} has the type {quoted(declaration)}. "
        "Use numeric, string, date or a list of values in braces."
    )


def _date_form(declared: str) -> str | None:
    """A pattern for strptime from one of Java's. None if it has no year, or letters that are not translated here."""
    parts = [match[0] for match in re.finditer(r"'[^']*'|([A-Za-z])\1*|.", unquoted(declared))]
    has_year = "yyyy" in parts or "yy" in parts
    if not has_year or any(part.isalpha() and part not in _DATE_PARTS for part in parts):
        return None
    return "".join(_DATE_PARTS.get(part) or part.strip("'").replace("%", "%%") for part in parts)


def find_labels(source: Source, relation: str, names: tuple[str, ...]) -> tuple[tuple[str, ...], str]:
    """The label columns in the file's order, and how they were found.

    Names in an XML file come before MEKA's count, which Weka leaves in the relation when it reorders the columns.
    """
    if xml := label_file(source.path):
        return _mulan_labels(xml, names, source.name), f"Mulan, labels named in {xml.name}"
    _, _, options = relation.partition(":")
    match = re.search(r"(?:^|\s)-C\s+(-?\d{1,9})\b", options)
    if match is None:
        return (), "no labels declared"
    count = int(match[1])
    if not 0 < abs(count) <= len(names):
        raise InputError(f"{source.name}: the relation says -C {count}, but there are {len(names)} attributes.")
    if "weka.filters" in relation[match.end() :]:
        warn(f"{source.name}: filters ran after -C {count} was written, and may have moved the labels. Check them.")
    labels = names[:count] if count > 0 else names[count:]
    return labels, f"MEKA, -C {count}"


def _mulan_labels(xml: Path, names: tuple[str, ...], source: str) -> tuple[str, ...]:
    """Those of the attributes' names that the XML file lists."""
    try:
        elements = ElementTree.parse(xml).iter()
    except (ElementTree.ParseError, OSError, ValueError, LookupError) as error:
        raise InputError(f"{xml} is not readable XML ({error}). Mend it, or move it and use --labels.") from None
    labels = [element for element in elements if element.tag.rpartition("}")[2] == "label"]  # In any namespace.
    wanted = {label.get("name", "") for label in labels}
    if absent := sorted(wanted.difference(names)):
        raise InputError(f"{xml} names the labels {listed(absent)}, but {source} has no such attributes.")
    return tuple(name for name in names if name in wanted)


def label_file(path: Path | None) -> Path | None:
    """Mulan's XML for the file at `path`. NAME.xml serves NAME.arff, NAME-train.arff and NAME_test.arff.gz alike."""
    if path is None:
        return None
    stem = unpacked_name(path).stem
    while stem:
        xml = path.with_name(f"{stem}.xml")
        if os.path.isfile(xml):
            return xml
        last_mark = max(stem.rfind(mark) for mark in "-_.")
        stem = stem[: max(last_mark, 0)]
    return None
