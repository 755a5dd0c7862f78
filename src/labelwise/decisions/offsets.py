"""One number per target that makes a loss least, where nothing is known of the loss but its values."""

from collections.abc import Callable

import numpy as np

from labelwise.runtime.arrays import Array

_WIDTHS = (8, 2, 1 / 2, 1 / 8, 1 / 32)
"""How far each grid reaches to either side, in units of the scales."""
_STEPS = np.array([0, -1, 1, -2, 2, -3, 3, -4, 4]) / 4
"""The shortest first, so that a tie moves least."""
_MOST_MOVED_SINGLY = 100


def best_offsets(risk: Callable[[Array], float], start: Array, scales: Array) -> Array:
    """The numbers of least `risk`, searched on ever finer grids around `start`, as a loss may have no slope.

    On each grid all targets move together, and then each alone.
    """
    directions = [scales]
    if 1 < len(scales) <= _MOST_MOVED_SINGLY:
        directions += list(np.diag(scales))
    best = start
    for width in _WIDTHS:
        for direction in directions:
            grid = best + width * _STEPS[:, None] * direction
            best = min(grid, key=risk)
    return best


def known_means(values: Array) -> Array:
    """Each column's mean, leaving out NaN; 0 for a column that has nothing else."""
    known = ~np.isnan(values)
    return np.asarray(values.sum(0, where=known) / np.maximum(known.sum(0), 1))
