"""The attribute of the type `hierarchical`, in the ARFF files of Clus.

It declares a tree by its nodes' full paths, as in `01,01/02,01/02/05`; or a graph by its links, as in `root/a,a/b`. A
row lists its most specific labels, as in `01/02@03`, and by the format's definition has all their ancestors too.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate

import polars as pl

from labelwise.errors import InputError, quoted, suggestion
from labelwise.outputs.ancestry import with_ancestors
from labelwise.outputs.hierarchy import Hierarchy, Link
from labelwise.outputs.labels import from_sets, names_per_row

_ROOT = "root"
"""What a graph puts above its top nodes. Every row would have it, so it is no label."""


def declared_hierarchy(entries: Sequence[str], place: str) -> Hierarchy:
    """The hierarchy that an attribute's `entries` declare, on the line `place`."""
    paths = [[step.strip() for step in entry.split("/")] for entry in entries]
    for entry, path in zip(entries, paths, strict=True):
        if not all(path):
            raise InputError(
                f"{place}: the hierarchy has the entry {quoted(entry)}. After the word hierarchical, list full paths "
                f"such as a,a/b,a/b/c, or links such as {_ROOT}/a,a/b,b/c."
            )
    is_graph = all(len(path) == 2 for path in paths) and any(path[0] == _ROOT for path in paths)
    if is_graph:
        return Hierarchy.of([Link(None if parent == _ROOT else parent, child, place) for parent, child in paths])
    links = []
    for path in paths:
        nodes = list(accumulate(path, "{}/{}".format))
        links += [Link(parent, child, place) for parent, child in zip([None, *nodes], nodes, strict=False)]
    return Hierarchy.of(links)


def label_lists(column: pl.Series, hierarchy: Hierarchy, place: Callable[[int], str]) -> pl.Series:
    """Each cell's labels with their ancestors, or null for a gap. `place` says where a row is."""
    nodes = hierarchy.positions
    rows = []
    for row, cell in enumerate(column):
        names = [name for name in map(str.strip, (cell or "").split("@")) if name]
        for name in names:
            if name not in nodes and name != _ROOT:
                raise InputError(
                    f"{place(row)}: attribute {quoted(column.name)} holds {quoted(name)}, which its hierarchy does not "
                    f"declare.{suggestion(name, nodes)} Mend it, or declare it: in a tree by its full path, and in a "
                    f"graph by links from {_ROOT}."
                )
        rows.append([name for name in names if name in nodes])
    labels = with_ancestors(from_sets(rows), hierarchy)
    closed = names_per_row(labels.positive, labels.names)
    lists = [None if is_gap else names for names, is_gap in zip(closed, column.is_null(), strict=True)]
    return pl.Series(column.name, lists, pl.List(pl.String))
