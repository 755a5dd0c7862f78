"""How many distinct points a uniform sample holds. Exact predictions of errors are means over that number."""

import numpy as np

from labelwise.runtime.arrays import Array


def chances_of_distinct(n_rows: int, n_points: int) -> Array:
    """For each count from 0 to `n_points`, the chance that `n_rows` uniform draws hit just so many distinct points."""
    chances = np.zeros(n_points + 1)
    chances[0] = 1
    chance_of_repeat = np.arange(n_points + 1) / n_points
    for _ in range(n_rows):
        to_a_new_point = chances * (1 - chance_of_repeat)
        chances -= to_a_new_point
        chances[1:] += to_a_new_point[:-1]
    return chances
