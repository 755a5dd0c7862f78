"""F1 of the true and the chosen labels, each taken with all their ancestors."""

from dataclasses import dataclass, replace

import numpy as np

from labelwise.errors import InputError, require
from labelwise.losses.base import Loss, RowLoss
from labelwise.losses.label_sets import FBeta
from labelwise.losses.traits import Traits
from labelwise.outputs.ancestry import Ancestry
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.stored import stored

ON_CLOSED_SETS = FBeta(1)
"""What the loss comes to where both sets have all their ancestors already."""


@stored("loss.hierarchical_f1")
@dataclass(frozen=True)
class HierarchicalF1(RowLoss):
    """A wrong label costs the less, the more ancestors it shares with a true one."""

    ancestry: Ancestry | None = None
    """None while the loss is only named. `under_hierarchy` gives it a model's."""

    name = "hierarchical_f1"
    traits = Traits(counts_ancestors=True)

    def __post_init__(self) -> None:
        require(isinstance(self.ancestry, Ancestry | None), "a hierarchy over the labels")

    def per_row(self, truth: Matrix, chosen: Matrix) -> Array:
        return self.with_outside(truth, chosen, np.zeros(truth.shape[0], int))

    def with_outside(self, truth: Matrix, chosen: Matrix, outside: Array) -> Array:
        """A count cannot tell a label's ancestors, so the truth must have had them before `outside` was counted."""
        ancestry = ancestry_of(self)
        return ON_CLOSED_SETS.with_outside(ancestry.nodes_of(truth), ancestry.nodes_of(chosen), outside)


def ancestry_of(loss: Loss) -> Ancestry:
    """The hierarchy of a loss that counts ancestors."""
    if not isinstance(loss, HierarchicalF1) or loss.ancestry is None:
        raise InputError(
            f"The loss {loss.name} needs a hierarchy of the labels, and there is none here. Train a model with one, "
            "by MultilabelClassifier(hierarchy=...) or fit --hierarchy FILE; or use f1."
        )
    return loss.ancestry


def under_hierarchy(loss: Loss, ancestry: Ancestry | None) -> Loss:
    """The loss for a model's labels, if it counts ancestors. A hierarchy that it has comes before the model's."""
    if not isinstance(loss, HierarchicalF1):
        return loss
    if ancestry is None or loss.ancestry is ancestry:
        return replace(loss, ancestry=ancestry_of(loss))
    if loss.ancestry is not None:
        ancestry = replace(ancestry, hierarchy=loss.ancestry.hierarchy)
    return replace(loss, ancestry=ancestry)
