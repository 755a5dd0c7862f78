"""The fewest rows of a table of booleans that have a True in every column among them, by integer programming."""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from labelwise.runtime.arrays import Array

MOST_NODES = 2**31 - 1
"""The solver's own limit."""
_SOLVER_ROUNDING = 1e-6
"""The solver's lower bound may lie this far above a whole number that it stands for."""


class BestCover(NamedTuple):
    """How far the search for the fewest covering rows got."""

    lower: int
    """It is proven that no fewer rows will do."""
    rows: list[int]
    """The fewest found that do."""


def least_cover(agrees: Array, max_nodes: int) -> BestCover:
    """The fewest rows of `agrees` with a True in every column among them, as far as `max_nodes` nodes can tell."""
    rows = _greedy_cover(agrees)
    lower = math.ceil(agrees.shape[1] / agrees.sum(axis=1).max())
    if lower >= len(rows) or max_nodes == 0:
        return BestCover(lower, rows)
    _, distinct = np.unique(agrees, axis=0, return_index=True)  # The solver itself drops the rows that others contain.
    ones = np.ones(len(distinct))
    solution = optimize.milp(
        ones,
        integrality=ones,
        bounds=(0, 1),
        constraints=optimize.LinearConstraint(sparse.csr_array(agrees[distinct].T.astype(float)), lb=1),
        options={"node_limit": max_nodes, "mip_rel_gap": 0},
    )
    if solution.x is None:
        return BestCover(lower, rows)
    solved_rows = sorted(distinct[solution.x > 0.5].tolist())
    proven = math.ceil(solution.mip_dual_bound - _SOLVER_ROUNDING)
    return BestCover(max(lower, proven), min(rows, solved_rows, key=len))


def _greedy_cover(agrees: Array) -> list[int]:
    """Rows with a True in every column among them, each chosen to have the most in the columns still open."""
    rows = []
    uncovered = np.ones(agrees.shape[1], bool)
    while uncovered.any():
        row = int(agrees[:, uncovered].sum(axis=1).argmax())
        rows.append(row)
        uncovered &= ~agrees[row]
    return rows
