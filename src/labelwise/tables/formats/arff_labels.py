"""Which attributes of an ARFF file are labels.

The multilabel library Mulan names them in an XML file beside it. MEKA counts them in the relation's name: "-C 3" means
the first three attributes, and "-C -3" the last three. Clus gives their attribute the type `hierarchical`.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

from labelwise.errors import InputError, listed, warn
from labelwise.outputs.hierarchy import Hierarchy, Link
from labelwise.tables.formats.arff_header import Attribute
from labelwise.tables.formats.source import Source, unpacked_name

_MEKA_COUNTS = tuple(re.compile(rf"(?:^|\s)-{letter}\s+(-?\d{{1,9}})\b") for letter in "Cc")
"""MEKA's option in its two spellings, the preferred one first."""
_UNREADABLE = (expat.ExpatError, OSError, ValueError, LookupError)


class DeclaredLabels(NamedTuple):
    columns: tuple[str, ...]
    """In the file's order."""
    dialect: str
    """How they were found."""
    hierarchy: Hierarchy | None = None
    listed: tuple[str, ...] = ()
    """The labels that there are, if one column lists each row's."""


def find_labels(source: Source, relation: str, attributes: Sequence[Attribute]) -> DeclaredLabels:
    """The labels that the file declares, in any of the three ways.

    Names in an XML file come before MEKA's count, which Weka leaves in the relation when it reorders the columns.
    But the count stands if the XML file cannot be read, or names none of the attributes.
    """
    if clus := _clus_labels(attributes, source.name):
        return clus
    names = tuple(attribute.name for attribute in attributes)
    _, _, options = relation.partition(":")
    count = next(filter(None, (pattern.search(options) for pattern in _MEKA_COUNTS)), None)
    if xml := label_file(source.path):
        wanted = _listed_labels(xml) or []
        if count is None or (isinstance(wanted, list) and not {link.child for link in wanted}.isdisjoint(names)):
            return _mulan_labels(xml, wanted, names, source.name)
        warn(f"{xml} names no attribute of {source.name}, so the labels are those of {count[0].strip()}.")
    if count is None:
        return DeclaredLabels((), "no labels declared")
    return DeclaredLabels(_meka_labels(count, names, source.name), f"MEKA, -C {int(count[1])}")


def _clus_labels(attributes: Sequence[Attribute], source: str) -> DeclaredLabels | None:
    hierarchies = {attribute.name: attribute.hierarchy for attribute in attributes if attribute.hierarchy is not None}
    if not hierarchies:
        return None
    if len(hierarchies) > 1:
        raise InputError(f"{source} has the hierarchical attributes {listed(list(hierarchies))}. Keep one.")
    name, hierarchy = hierarchies.popitem()
    return DeclaredLabels((name,), "Clus, each label with its ancestors", hierarchy, listed=hierarchy.names)


def _meka_labels(option: re.Match[str], names: tuple[str, ...], source: str) -> tuple[str, ...]:
    """Those of the attributes' names that MEKA's option counts."""
    count = int(option[1])
    if not 0 < abs(count) <= len(names):
        raise InputError(
            f"{source}: the relation says -C {count}, but there are {len(names)} attributes. Give the number of labels."
        )
    if "weka.filters" in option.string[option.end() :]:
        warn(f"{source}: filters ran after -C {count} was written, and may have moved the labels. Check them.")
    return names[:count] if count > 0 else names[count:]


def _mulan_labels(xml: Path, wanted: list[Link] | InputError, names: tuple[str, ...], source: str) -> DeclaredLabels:
    """Those of the attributes' names that are `wanted` by the XML file, with their hierarchy if it nests them."""
    if isinstance(wanted, InputError):
        raise wanted
    labels = {link.child for link in wanted}
    if absent := labels.difference(names):
        place = next(link.place for link in wanted if link.child in absent)
        raise InputError(
            f"{xml} names the labels {listed(sorted(absent))}, but {source} has no such attributes. "
            f"Mend {place}, or move it and use --labels."
        )
    is_nested = any(link.parent is not None for link in wanted)
    columns = tuple(name for name in names if name in labels)
    return DeclaredLabels(columns, f"Mulan, labels named in {xml.name}", Hierarchy.of(wanted) if is_nested else None)


def nested_labels(xml: Path) -> list[Link]:
    """The hierarchy in a file of Mulan's that the user has named."""
    try:
        _, links = _parsed(xml)
    except _UNREADABLE as error:
        raise InputError(f"{xml} is not readable XML ({error}). Check the path, or mend the file.") from None
    if not links:
        raise InputError(
            f'{xml} has no labels. Nest each in its parent, as in <label name="a"><label name="b"/></label>.'
        )
    return links


def _listed_labels(xml: Path) -> list[Link] | InputError | None:
    """The XML file's labels, or why it could not be read. None if it is about something else."""
    try:
        root, links = _parsed(xml)
    except _UNREADABLE as error:
        return InputError(f"{xml} is not readable XML ({error}). Mend it, or move it and use --labels.")
    return links if links or root == "labels" else None


def _parsed(xml: Path) -> tuple[str, list[Link]]:
    """The outermost tag, and each label within it, below the label that encloses it. ElementTree tells no lines."""
    parser = expat.ParserCreate(namespace_separator="}")
    roots = []
    links = []
    enclosing: list[str | None] = []  # For each open element, the innermost label so far.

    def open_element(tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition("}")[2]
        if not enclosing:
            roots.append(tag)
            enclosing.append(None)
        elif tag == "label" and "name" in attributes:
            links.append(Link(enclosing[-1], attributes["name"], f"{xml}, line {parser.CurrentLineNumber}"))
            enclosing.append(attributes["name"])
        else:
            enclosing.append(enclosing[-1])

    parser.StartElementHandler = open_element
    parser.EndElementHandler = lambda _: enclosing.pop()
    with xml.open("rb") as file:
        parser.ParseFile(file)
    return roots[0], links


def label_file(path: Path | None) -> Path | None:
    """Mulan's XML for the file at `path`. NAME.xml serves NAME.arff, NAME-train.arff and NAME_test.arff.gz alike.

    An XML file about something else is passed over.
    """
    if path is None:
        return None
    stem = unpacked_name(path).stem
    while stem:
        xml = path.with_name(f"{stem}.xml")
        if os.path.isfile(xml) and _listed_labels(xml) is not None:
            return xml
        last_mark = max(stem.rfind(mark) for mark in "-_.")
        stem = stem[: max(last_mark, 0)]
    return None
