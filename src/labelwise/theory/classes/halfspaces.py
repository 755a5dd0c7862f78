"""Linear classifiers as a class of hypotheses, searched exactly.

A linear program says whether some halfspace gives the points just their labels. If none does, an integer program finds
the one of least loss, which is ERM (empirical risk minimisation). A point's gain is the loss saved by calling it 1 and
not 0.
"""

from dataclasses import dataclass
from math import comb

import numpy as np
from scipy import optimize, sparse

from labelwise.errors import warn
from labelwise.runtime.arrays import Array
from labelwise.theory.arguments import check_limit
from labelwise.theory.classes.binary import OnAllFeatures

_MARGIN = 1e-4
"""The integer program sees only halfspaces that keep this far from the points, in units of the points' range."""


@dataclass(frozen=True)
class Halfspace:
    """The hypothesis that is 1 where `weights` . x + `intercept` > 0, and 0 elsewhere."""

    weights: Array
    intercept: float

    def __call__(self, X: Array) -> Array:
        return np.asarray(X @ self.weights + self.intercept > 0, np.int64)


@dataclass(frozen=True)
class Halfspaces(OnAllFeatures):
    """Linear classifiers: the functions that are 1 where w . x + b > 0.

    ERM over them minimises the number of errors itself, and no smooth stand-in for it. On noisy labels that is NP-hard,
    and is done by an integer program.

    Parameters
    ----------
    max_nodes : int or None
        After this many nodes of the integer program, ERM warns and gives the best halfspace found. None is no limit.
    n_features : int, optional
        The number of features. Only the class's dimensions need it.

    Examples
    --------
    >>> from labelwise.theory import Halfspaces
    >>> corners = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Halfspaces().realises(corners, [0, 0, 0, 1]), Halfspaces().realises(corners, [0, 1, 1, 0])
    (True, False)
    """

    max_nodes: float | None = 20_000

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_nodes is not None:
            check_limit("max_nodes", self.max_nodes)

    @property
    def _node_limit(self) -> int | None:
        """`max_nodes` as the solver takes it, with None for no limit."""
        return None if self.max_nodes is None or self.max_nodes == np.inf else int(self.max_nodes)

    def n_labelings(self, distinct: Array) -> int | None:
        # In how many ways the class can label these points, or None if the formula may not apply.
        # Thomas Cover's formula is exact for points in general position. Points that share a coordinate seldom are.
        n_points = len(distinct)
        if n_points == 0 or any(len(np.unique(column)) < n_points for column in distinct.T):
            return None
        dimension = np.linalg.matrix_rank(distinct - distinct[0])
        return 2 * sum(comb(n_points - 1, k) for k in range(dimension + 1))

    def _separating(self, X: Array, is_on: Array) -> Halfspace | None:
        """A halfspace that is 1 just at the points where `is_on`, or None if there is none."""
        if not is_on.any():
            return Halfspace(np.zeros(X.shape[1]), intercept=-1.0)
        if is_on.all():
            return Halfspace(np.zeros(X.shape[1]), intercept=1.0)
        # Any weights with signed_rows @ weights >= 1 will do.
        signed_rows = _signed_rows(X, is_on)
        no_objective = np.zeros(signed_rows.shape[1])
        solution = optimize.linprog(no_objective, A_ub=-signed_rows, b_ub=-np.ones(len(X)), bounds=(None, None))
        return _in_units_of(X, solution.x) if solution.success else None

    def _most_gain(self, X: Array, gains: Array) -> Halfspace:
        """The halfspace with the largest sum of `gains` over its points, or the best found within `max_nodes`."""
        is_on = gains >= 0
        signed_rows = _signed_rows(X, is_on)
        n_points, n_weights = signed_rows.shape
        # The variables are the weights, from -1 to 1, and then for each point a 0 or 1 that says if it is given up.
        # Giving a point up costs its gain, and loosens its constraint by as much as any such weights could need.
        loosening = sparse.diags_array(np.abs(signed_rows).sum(axis=1) + _MARGIN)
        solution = optimize.milp(
            np.append(np.zeros(n_weights), np.abs(gains)),
            integrality=np.append(np.zeros(n_weights), np.ones(n_points)),
            bounds=optimize.Bounds(lb=np.append(-np.ones(n_weights), np.zeros(n_points)), ub=1),
            constraints=optimize.LinearConstraint(sparse.hstack([signed_rows, loosening]), lb=_MARGIN),
            options={"node_limit": self._node_limit, "mip_rel_gap": 0},
        )
        if not solution.success:
            warn(
                f"ERM over halfspaces stopped after {self.max_nodes:,} nodes, and may not be the best. Raise max_nodes."
            )
        if solution.x is None:
            return Halfspace(np.zeros(X.shape[1]), intercept=float(gains.sum()))
        weights, given_up = np.split(solution.x, [n_weights])
        kept = given_up < 0.5
        return self._separating(X[kept], is_on[kept]) or _in_units_of(X, weights)


def _signed_rows(X: Array, is_on: Array) -> Array:
    """The points, scaled and with a last column of 1 for the intercept, and negated where not `is_on`.

    Weights classify a point rightly just if their product with its row here is positive.
    """
    centre, spread = _centre_and_spread(X)
    rows = np.column_stack([(X - centre) / spread, np.ones(len(X))])
    return np.asarray(rows * np.where(is_on, 1, -1)[:, None])


def _in_units_of(X: Array, scaled_weights: Array) -> Halfspace:
    """The halfspace on `X` itself, from weights for its centred and scaled points, with the intercept last."""
    centre, spread = _centre_and_spread(X)
    weights = scaled_weights[:-1] / spread
    return Halfspace(weights, intercept=float(scaled_weights[-1] - weights @ centre))


def _centre_and_spread(X: Array) -> tuple[Array, Array]:
    """Each feature's mean, and its range, or 1 if it is constant."""
    ranges = np.ptp(X, axis=0)
    return X.mean(axis=0), np.where(ranges > 0, ranges, 1)
