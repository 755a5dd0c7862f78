"""Which labels a classifier learns, once it is told of their hierarchy and their descriptions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from labelwise.errors import InputError, counted, listed, quoted, warn
from labelwise.outputs.ancestry import Ancestry, with_ancestors
from labelwise.outputs.hierarchy import Hierarchy, as_links, checked_hierarchy
from labelwise.outputs.labels import Labels


@dataclass(frozen=True, kw_only=True)
class LabelSpace:
    hierarchy: Hierarchy | None
    adds_ancestors: bool
    """Whether each row is taken to have its labels' ancestors too."""
    new_names: tuple[str, ...]
    """The labels that have a description and no column."""

    @classmethod
    def of(cls, labels: Labels, given_hierarchy: Any, described: dict[str, str], adds_ancestors: bool) -> "LabelSpace":
        """`given_hierarchy` is the estimator's argument. A `Hierarchy` was checked as its file was read."""
        hierarchy = given_hierarchy
        if not isinstance(hierarchy, Hierarchy | None):
            hierarchy = checked_hierarchy(
                as_links(hierarchy), labels.names, described, labels_are_fixed=labels.has_fixed_names
            )
        if adds_ancestors and hierarchy is None:
            raise InputError("with_ancestors needs a hierarchy. Give one (hierarchy, or --hierarchy), or leave it out.")
        if adds_ancestors and labels.classes is not None:
            raise InputError("with_ancestors gives a row several labels, but each has one class. Give sets of labels.")
        # An inner node that no row has would head every ranking, and never be right.
        not_new = {*labels.names, *(() if hierarchy is None else hierarchy.inner_names)}
        new_names = tuple(name for name in described if name not in not_new)
        if new_names and labels.has_fixed_names:
            warn(f"The labels are columns, so descriptions of other ids are not used: {listed(new_names, 5)}.")
            new_names = ()
        return cls(hierarchy=hierarchy, adds_ancestors=adds_ancestors, new_names=new_names)

    def learnt(self, labels: Labels) -> Labels:
        """The labels to train on, for these as the user gave them."""
        labels = labels.with_names(self.new_names)
        return with_ancestors(labels, self.hierarchy) if self.adds_ancestors and self.hierarchy is not None else labels


def warn_of_missing_ancestors(labels: Labels, ancestry: Ancestry) -> None:
    """Warn of rows that have a label but not one above it. The order of the probabilities works against them."""
    missing = ancestry.closed(labels.positive) > labels.positive + labels.unknown
    if missing.nnz:
        n_rows = int(np.count_nonzero(np.diff(missing.indptr)))
        commonest = labels.names[int(np.bincount(missing.indices).argmax())]
        warn(
            f"In {counted(n_rows, 'training row')}, a label is on and one above it, such as {quoted(commonest)}, is "
            "off. A parent's probability is never below its child's, yet the loss counts the parent as wrong there. "
            "To give each row its labels' ancestors, use with_ancestors=True or --with-ancestors."
        )
