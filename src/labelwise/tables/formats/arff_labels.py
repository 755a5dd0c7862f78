"""Which attributes of an ARFF file are labels.

The multilabel library Mulan names them in an XML file beside it. MEKA counts them in the relation's name: "-C 3" means
the first three attributes, and "-C -3" the last three.
"""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

from labelwise.errors import InputError, listed, warn
from labelwise.tables.formats.source import Source, unpacked_name

_MEKA_COUNTS = tuple(re.compile(rf"(?:^|\s)-{letter}\s+(-?\d{{1,9}})\b") for letter in "Cc")
"""MEKA's option in its two spellings, the preferred one first."""


def find_labels(source: Source, relation: str, names: tuple[str, ...]) -> tuple[tuple[str, ...], str]:
    """The label columns in the file's order, and how they were found.

    Names in an XML file come before MEKA's count, which Weka leaves in the relation when it reorders the columns.
    But the count stands if the XML file cannot be read, or names none of the attributes.
    """
    _, _, options = relation.partition(":")
    count = next(filter(None, (pattern.search(options) for pattern in _MEKA_COUNTS)), None)
    if xml := label_file(source.path):
        wanted = _listed_labels(xml) or set()
        if count is None or (isinstance(wanted, set) and not wanted.isdisjoint(names)):
            return _mulan_labels(xml, wanted, names, source.name), f"Mulan, labels named in {xml.name}"
        warn(f"{xml} names no attribute of {source.name}, so the labels are those of {count[0].strip()}.")
    if count is None:
        return (), "no labels declared"
    return _meka_labels(count, names, source.name), f"MEKA, -C {int(count[1])}"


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


def _mulan_labels(xml: Path, wanted: set[str] | InputError, names: tuple[str, ...], source: str) -> tuple[str, ...]:
    """Those of the attributes' names that are `wanted` by the XML file."""
    if isinstance(wanted, InputError):
        raise wanted
    if absent := sorted(wanted.difference(names)):
        raise InputError(
            f"{xml} names the labels {listed(absent)}, but {source} has no such attributes. "
            "Mend it, or move it and use --labels."
        )
    return tuple(name for name in names if name in wanted)


def _listed_labels(xml: Path) -> set[str] | InputError | None:
    """The names of the XML file's labels, or why it could not be read. None if it is about something else."""
    try:
        root = ElementTree.parse(xml).getroot()
    except (ElementTree.ParseError, OSError, ValueError, LookupError) as error:
        return InputError(f"{xml} is not readable XML ({error}). Mend it, or move it and use --labels.")
    names = {label.attrib["name"] for label in root.iterfind(".//{*}label[@name]")}
    return names if names or root.tag.rpartition("}")[2] == "labels" else None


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
