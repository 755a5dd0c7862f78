"""Losses on real-valued targets. They have no upper limit, so a certificate clips them."""

from dataclasses import dataclass

import numpy as np

from labelwise.losses.base import RowLoss
from labelwise.losses.traits import Reads, Traits
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_positive
from labelwise.runtime.stored import stored


class RealLoss(RowLoss):
    """A target that is not known (NaN) is left out of its row."""

    def _checked(self, values: Array) -> Array:
        return values.astype(float)


@stored("loss.lp")
@dataclass(frozen=True)
class Lp(RealLoss):
    """The mean over targets of the error's size to the power `p`, with no root.

    Parameters
    ----------
    p : float
        2 asks a model for means, and 1 for medians. The name "l1.5" stands for `Lp(1.5)`.

    Examples
    --------
    >>> from labelwise.losses import Lp
    >>> Lp(2)([[1.0, 2.0]], [[0.0, 5.0]])
    array([5.])
    """

    p: float

    def __post_init__(self) -> None:
        check_positive("p", self.p, hint="For the largest error use the loss 'linf'.")

    @property
    def name(self) -> str:
        return f"l{self.p:g}"

    @property
    def traits(self) -> Traits:
        return Traits(reads=Reads.VALUES, additive=True, symmetric=True, power=self.p)

    def per_row(self, truth: Array, chosen: Array) -> Array:
        known = ~np.isnan(truth)
        return np.asarray((np.abs(truth - chosen) ** self.p).sum(1, where=known) / np.maximum(known.sum(1), 1))


@stored("loss.linf")
@dataclass(frozen=True)
class Linf(RealLoss):
    """The size of the row's largest error."""

    name = "linf"
    traits = Traits(reads=Reads.VALUES, symmetric=True, power=np.inf)

    def per_row(self, truth: Array, chosen: Array) -> Array:
        return np.asarray(np.abs(truth - chosen).max(1, where=~np.isnan(truth), initial=0))
