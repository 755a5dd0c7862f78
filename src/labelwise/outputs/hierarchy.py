"""Which labels imply which: a tree, or any graph with no cycle.

Its nodes need not be labels of a model. An inner one often occurs in no row.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from labelwise.errors import InputError, counted, listed, quoted, require, warn, wrong_type
from labelwise.runtime.arrays import Matrix, entry_rows
from labelwise.runtime.stored import stored

_PAIRS = 'a list of pairs such as [("animals", "birds")], the parent first. For a file, use labelwise.fit'


class Link(NamedTuple):
    """A node below its parent, as the user wrote it."""

    parent: str | None
    """None if this says only that there is such a node."""
    child: str
    place: str
    """Where it was written, for a message."""


@stored("hierarchy")
@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    names: tuple[str, ...]
    """Of the nodes. Every parent comes before its children."""
    parents: Matrix
    """Nodes x nodes, boolean CSR: a row has that node's parents."""

    def __post_init__(self) -> None:
        n_nodes = len(self.positions)
        require(n_nodes == len(self.names) and self.parents.shape == (n_nodes, n_nodes), "a row for each distinct node")
        require((self.parents.indices < entry_rows(self.parents)).all(), "parents before their children")

    def __repr__(self) -> str:
        return f"Hierarchy({counted(len(self.names), 'node')}, {counted(self.parents.nnz, 'link')})"

    @classmethod
    def of(cls, links: Sequence[Link]) -> "Hierarchy":
        """A link that is given twice counts once. A cycle is an error."""
        sorter = TopologicalSorter[str]()
        for parent, child, _ in links:
            sorter.add(child, *([] if parent is None else [parent]))
        try:
            names = tuple(sorter.static_order())
        except CycleError as error:
            raise _cycle_error(error.args[1], links) from None
        positions = {name: k for k, name in enumerate(names)}
        pairs = [(positions[child], positions[parent]) for parent, child, _ in links if parent is not None]
        children, parents = np.array(pairs, np.int32).reshape(-1, 2).T
        return cls(names, sparse.csr_array((np.ones(len(pairs), bool), (children, parents)), (len(names), len(names))))

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: k for k, name in enumerate(self.names)}

    @cached_property
    def inner_names(self) -> frozenset[str]:
        """The nodes that have children."""
        return frozenset(self.names[k] for k in np.unique(self.parents.indices).tolist())

    def pairs(self) -> list[tuple[str, str]]:
        """Each link, as the parent and the child."""
        links = zip(self.parents.indices.tolist(), entry_rows(self.parents).tolist(), strict=True)
        return [(self.names[parent], self.names[child]) for parent, child in links]


def as_links(given: Any) -> list[Link]:
    """What a user gave as `hierarchy` in Python. An integer stands for the label of that name or position."""
    if not isinstance(given, Collection) or isinstance(given, str | bytes | Mapping):
        raise wrong_type("hierarchy", given, _PAIRS)
    links = []
    for number, pair in enumerate(given):
        is_pair = isinstance(pair, list | tuple | np.ndarray) and len(pair) == 2
        if not is_pair or not all(isinstance(name, str | Integral) for name in pair):
            raise InputError(f"hierarchy[{number}] is {quoted(pair)}. Give two names or integers: (parent, child).")
        parent, child = pair
        links.append(Link(str(parent), str(child), f"hierarchy[{number}]"))
    if not links:
        raise InputError("hierarchy has no pairs. Give some, or leave it out.")
    return links


def checked_hierarchy(
    links: Sequence[Link], labels: Collection[str], described: Collection[str], *, labels_are_fixed: bool
) -> Hierarchy:
    """The hierarchy of these links, unless it has an id that cannot be meant.

    That no row has a node is no fault: it may be an inner one, or a rare leaf. So an id is unknown only where there is
    a full list to miss it in. That is the `labels`, if they are fixed, as columns are; or else the ids that are
    `described`, if those take in every label.
    """
    hierarchy = Hierarchy.of(links)
    loose = [name for name in labels if name not in hierarchy.positions]
    if labels and len(loose) == len(labels):
        raise InputError(
            f"{links[0].place}: {quoted(links[0].child)} is no label, nor is any other id of the hierarchy. "
            f"The labels are {listed(loose, 5)}. Write the ids as the rows have them."
        )
    if labels_are_fixed:
        known = {*labels, *hierarchy.inner_names}
        _refuse_unknown(links, known, "has no children, and is not among the labels. Mend it, or take the link out.")
    elif described and set(labels) <= set(described):
        names_inner_nodes = not hierarchy.inner_names.difference(labels).isdisjoint(described)
        known = set(described) if names_inner_nodes else {*described, *hierarchy.inner_names}
        _refuse_unknown(links, known, "is in no row, and the descriptions lack it. Mend it, or describe it.")
    if loose:
        warn(f"Labels that the hierarchy lacks have no parent and no child: {listed(loose, 5)}.")
    return hierarchy


def _refuse_unknown(links: Iterable[Link], known: Collection[str], complaint: str) -> None:
    for parent, child, place in links:
        for name in (parent, child):
            if name is not None and name not in known:
                raise InputError(f"{place}: the id {quoted(name)} {complaint}")


def _cycle_error(cycle: list[str], links: Sequence[Link]) -> InputError:
    """The error at the link that closes the cycle. `cycle` leads from parent to child, and back to its start."""
    steps = set(pairwise(cycle))
    first_mentions: dict[tuple[str | None, str], Link] = {}
    for link in links:
        if (link.parent, link.child) in steps:
            first_mentions.setdefault((link.parent, link.child), link)
    *_, closing = first_mentions.values()
    start = cycle.index(closing.child)
    return InputError(
        f"{closing.place}: {quoted(closing.parent)} as the parent of {quoted(closing.child)} closes a cycle, which "
        f"runs down through {listed([*cycle[start:-1], *cycle[:start]])}. Take out one of its links."
    )
