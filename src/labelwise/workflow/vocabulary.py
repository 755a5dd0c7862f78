"""What the user says of the labels beside the rows, their descriptions and their hierarchy, on its way to the model."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl
from sklearn.base import clone

from labelwise.errors import InputError, check_type, listed, quoted, warn
from labelwise.losses.names import as_label_loss
from labelwise.models.estimator import TableEstimator
from labelwise.models.voting.majority import MajorityVote
from labelwise.outputs.descriptions import as_descriptions
from labelwise.outputs.hierarchy import Hierarchy, Link, as_links, checked_hierarchy
from labelwise.runtime.files import is_path
from labelwise.tables.formats.detect import is_frame
from labelwise.tables.formats.libsvm import respelled
from labelwise.tables.formats.options import Limits
from labelwise.tables.label_lists import label_identity
from labelwise.tables.layout import Layout
from labelwise.tables.side_files import Description, read_descriptions, read_links
from labelwise.tables.table import Table, loosely


@dataclass(frozen=True)
class Vocabulary:
    """The descriptions and the hierarchy, once they are checked against the rows."""

    descriptions: dict[str, str] = field(default_factory=dict)
    hierarchy: Hierarchy | None = None
    with_ancestors: bool = False

    def unfitted(self, estimator: TableEstimator, labels: Sequence[str], layout: Layout) -> TableEstimator:
        """A copy of `estimator` that knows of these. Its training rows spell their `labels` so, as others may not."""
        model: TableEstimator = clone(estimator)
        if not self.descriptions and self.hierarchy is None:
            return model
        nodes = () if self.hierarchy is None else self.hierarchy.names
        spellings = _spellings([*self.descriptions, *nodes], labels, layout)
        descriptions = {spellings[label]: text for label, text in self.descriptions.items()}
        if layout.min_support:  # A description must not bring back a label that has too few rows.
            descriptions = {label: descriptions[label] for label in labels if label in descriptions}
        hierarchy = self.hierarchy
        respelt_nodes = tuple(spellings[name] for name in nodes)
        # A format's own hierarchy may keep apart names that the rows do not.
        if hierarchy is not None and len(set(respelt_nodes)) == len(nodes):
            hierarchy = replace(hierarchy, names=respelt_nodes)
        classifier = model.estimator if isinstance(model, MajorityVote) else model
        classifier.set_params(
            descriptions=descriptions or None, hierarchy=hierarchy, with_ancestors=self.with_ancestors
        )
        return model


@dataclass(frozen=True)
class GivenVocabulary:
    """The descriptions and the hierarchy as they were written."""

    descriptions: list[Description]
    links: list[Link]
    with_ancestors: bool

    @classmethod
    def read(cls, descriptions: Any, hierarchy: Any, with_ancestors: bool, limits: Limits) -> "GivenVocabulary":
        """From the arguments of `labelwise.fit`."""
        if _is_table(descriptions):
            described = read_descriptions(descriptions, limits)
        else:
            check_type("descriptions", descriptions, Mapping | None, "a path, or a dictionary of a text for each label")
            texts = as_descriptions(descriptions)
            described = [Description(label, text, f"descriptions[{label!r}]") for label, text in texts.items()]
        if hierarchy is None:
            return cls(described, [], with_ancestors)
        links = read_links(hierarchy, limits) if _is_table(hierarchy) else as_links(hierarchy)
        return cls(described, links, with_ancestors)

    def checked(self, estimator: TableEstimator, labels: Sequence[str], table: Table, layout: Layout) -> Vocabulary:
        """With the ids spelt as the `labels` of all the rows are. A hierarchy that is given replaces the table's."""
        if layout.form == "targets":
            if self.descriptions or self.links or self.with_ancestors:
                raise InputError("--descriptions, --hierarchy and --with-ancestors are for labels, not for --targets.")
            return Vocabulary()
        linked = (name for link in self.links for name in (link.parent, link.child) if name is not None)
        spellings = _spellings([*(each.label for each in self.descriptions), *linked], labels, layout)
        descriptions = _by_label(self.descriptions, spellings, labels)
        hierarchy = table.hierarchy_of(layout.outputs)
        if self.links:
            links = [
                Link(None if parent is None else spellings[parent], spellings[child], place)
                for parent, child, place in self.links
            ]
            are_columns = layout.form in ("indicators", "vector")
            hierarchy = checked_hierarchy(links, labels, descriptions, labels_are_fixed=are_columns)
        if hierarchy is not None and isinstance(estimator, MajorityVote):
            needs_hierarchy = self.with_ancestors or as_label_loss(estimator.estimator.loss).traits.counts_ancestors
            if self.links or needs_hierarchy:
                raise InputError("The shares of a vote do not follow a hierarchy. Leave out --vote to use one.")
            warn(f"{table.source} has a hierarchy of the labels, and a vote does not use it.")
            hierarchy = None
        if self.with_ancestors and hierarchy is None:
            raise InputError(f"--with-ancestors needs a hierarchy, and {table.source} has none. Add --hierarchy FILE.")
        return Vocabulary(descriptions, hierarchy, self.with_ancestors)


def _is_table(given: object) -> bool:
    return is_path(given) or is_frame(given) or hasattr(given, "read")


def _by_label(given: Sequence[Description], spellings: Mapping[str, str], labels: Sequence[str]) -> dict[str, str]:
    """Each label's text. One that is described twice is an error, and so are descriptions of no label at all."""
    found: dict[str, Description] = {}
    for description in given:
        first = found.setdefault(spellings[description.label], description)
        if first is not description:
            raise InputError(
                f"{description.place}: the id {quoted(description.label)} is described already, as "
                f"{quoted(first.label)} ({first.place.rpartition(os.sep)[2]}). Keep one text for each label."
            )
    if found and labels and found.keys().isdisjoint(labels):
        raise InputError(
            f"{given[0].place}: {quoted(given[0].label)} is no label, nor is any other id of the descriptions. "
            f"The labels are {listed(labels, 5)}. Write the ids as the rows have them."
        )
    return {label: description.text for label, description in found.items()}


def _spellings(ids: Iterable[str], labels: Sequence[str], layout: Layout) -> dict[str, str]:
    """For each id, the label that the reader would take it for; or else the first id that it would read alike."""
    exact = set(labels)
    spellings = {name: name for name in ids}
    others = [name for name in spellings if name not in exact]
    if not others:
        return spellings
    read_as = others
    if layout.format == "libsvm":
        read_as = pl.select(respelled(pl.lit(pl.Series(others)))).to_series().to_list()
    identity = _identity_in(layout)
    by_identity = {identity(name): name for name in reversed(labels)}
    for written, name in zip(others, read_as, strict=True):
        spellings[written] = by_identity.setdefault(identity(name), name)
    return spellings


def _identity_in(layout: Layout) -> Callable[[str], str]:
    """The function that gives the form which all spellings of one label share."""
    if layout.form == "indicators":
        return loosely
    if layout.form == "list":
        return lambda name: label_identity(name, layout.keep_case)
    return str
