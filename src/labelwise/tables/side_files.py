"""The files that say more of the labels: a description of each, and their hierarchy."""

import os
from pathlib import Path
from typing import NamedTuple

from labelwise.errors import InputError, listed, quoted, warn
from labelwise.outputs.hierarchy import Link
from labelwise.runtime.files import is_path
from labelwise.tables import cells
from labelwise.tables.formats.arff_labels import nested_labels
from labelwise.tables.formats.detect import Data, read_table
from labelwise.tables.formats.options import Limits, ReadOptions
from labelwise.tables.table import Table


class Description(NamedTuple):
    label: str
    text: str
    place: str
    """Where it was written, for a message."""


def read_descriptions(data: Data, limits: Limits) -> list[Description]:
    """The rows of a table with the columns `id`, and `name` or `description`. A text may be empty."""
    table = read_table(data, ReadOptions(names=("id", "name"), limits=limits))
    text_column = "description" if table.find("description") and not table.find("name") else "name"
    ids, texts = _two_columns(table, "id", text_column, "--descriptions")
    if not any(texts):
        raise InputError(f"{table.source}: column {quoted(text_column)} is empty in every row. Give the labels' texts.")
    descriptions = []
    for row, (label, text) in enumerate(zip(ids, texts, strict=True)):
        if label is None:
            raise InputError(f"{table.place(row)}: the id is empty. Give the label that is described, or take it out.")
        descriptions.append(Description(label, text or "", table.place(row)))
    return descriptions


def read_links(data: Data, limits: Limits) -> list[Link]:
    """The rows of a table with the columns `parent` and `child`, or the nested labels of Mulan's XML.

    An empty parent marks a node at the top.
    """
    if is_path(data) and os.fspath(data).lower().endswith(".xml"):
        return nested_labels(Path(data))
    table = read_table(data, ReadOptions(names=("parent", "child"), limits=limits))
    parents, children = _two_columns(table, "parent", "child", "--hierarchy")
    links = []
    for row, (parent, child) in enumerate(zip(parents, children, strict=True)):
        if child is None:
            raise InputError(f"{table.place(row)}: the child is empty. For a node at the top, leave the parent empty.")
        links.append(Link(parent, child, table.place(row)))
    return links


def _two_columns(table: Table, first: str, second: str, option: str) -> tuple[list[str | None], list[str | None]]:
    """Their cells as trimmed text, with None for an empty one."""
    purpose = f"for {option}, which takes a header with {quoted(first)} and {quoted(second)}"
    used = [table.require(name, purpose) for name in (first, second)]
    if others := [name for name in table.names if name not in used]:
        warn(f"{table.source}: {option} reads the columns {listed(used)}, and not {listed(others)}.")
    if len(table) == 0:
        raise InputError(f"{table.source} has no rows for {option}. Give some, or leave it out.")
    first_cells, second_cells = (cells.as_text(table.column(name)).to_list() for name in used)
    return first_cells, second_cells
