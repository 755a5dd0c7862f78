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
        return _mean_where_known(np.abs(truth - chosen) ** self.p, truth)


@stored("loss.linf")
@dataclass(frozen=True)
class Linf(RealLoss):
    """The size of the row's largest error."""

    name = "linf"
    traits = Traits(reads=Reads.VALUES, symmetric=True, power=np.inf)

    def per_row(self, truth: Array, chosen: Array) -> Array:
        return np.asarray(np.abs(truth - chosen).max(1, where=~np.isnan(truth), initial=0))


@stored("loss.mae")
@dataclass(frozen=True)
class MeanAbsoluteError(RealLoss):
    """The mean over targets of the error's size, in the user's units."""

    name = "mae"
    traits = Traits(reads=Reads.VALUES, additive=True, symmetric=True, power=1, in_users_units=True)

    def per_row(self, truth: Array, chosen: Array) -> Array:
        return Lp(1).per_row(truth, chosen)


@stored("loss.rmse")
@dataclass(frozen=True)
class RootMeanSquaredError(RealLoss):
    """The root of the mean squared error over all rows and targets, in the user's units. A row's value has no root."""

    name = "rmse"
    traits = Traits(reads=Reads.VALUES, additive=True, symmetric=True, power=2, root=2, in_users_units=True)

    def per_row(self, truth: Array, chosen: Array) -> Array:
        return Lp(2).per_row(truth, chosen)


@stored("loss.quantile")
@dataclass(frozen=True)
class Quantile(RealLoss):
    """The pinball loss, in the user's units: a unit too low costs `level`, and a unit too high 1 - `level`."""

    level: float

    def __post_init__(self) -> None:
        check_positive("The quantile", self.level, below=1, hint="The 90th percentile is quantile:0.9.")

    @property
    def name(self) -> str:
        return f"quantile:{self.level}"

    @property
    def traits(self) -> Traits:
        return Traits(reads=Reads.VALUES, additive=True, power=1, level=self.level, in_users_units=True)

    def per_row(self, truth: Array, chosen: Array) -> Array:
        return _mean_where_known(pinball(truth - chosen, self.level), truth)


def pinball(shortfalls: Array, level: float) -> Array:
    """What each cell costs, given the truth less the answer."""
    return np.asarray(np.maximum(level * shortfalls, (level - 1) * shortfalls))


def _mean_where_known(costs: Array, truth: Array) -> Array:
    known = ~np.isnan(truth)
    return np.asarray(costs.sum(1, where=known) / np.maximum(known.sum(1), 1))
