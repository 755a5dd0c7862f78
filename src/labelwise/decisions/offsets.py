"""One number per target that makes a loss least, where nothing is known of the loss but its values."""

from collections.abc import Callable

import numpy as np

from labelwise.runtime.arrays import Array

_WIDTHS = (8, 2, 1 / 2, 1 / 8, 1 / 32)
_STEPS = np.array([0, -1, 1, -2, 2, -3, 3, -4, 4]) / 4
"""The shortest first, so that a tie moves least."""
_MOST_MOVED_SINGLY = 100


def best_offsets(risk: Callable[[Array], float], start: Array, scales: Array) -> Array:
    """Search on ever finer grids around `start`: all targets together, then each alone. A loss may have no slope."""
    directions = [scales, *(np.diag(scales) if 1 < len(scales) <= _MOST_MOVED_SINGLY else ())]
    best = start
    for width in _WIDTHS:
        for direction in directions:
            best = min(best + width * _STEPS[:, None] * direction, key=risk)
    return best


def typical_sizes(errors: Array) -> Array:
    known = ~np.isnan(errors)
    return np.asarray(np.abs(errors).sum(0, where=known) / np.maximum(known.sum(0), 1))
