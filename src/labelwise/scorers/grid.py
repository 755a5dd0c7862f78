"""Find the best value of one setting while trying only a few."""

from collections.abc import Callable, Sequence

_WORTHWHILE = 1e-3
"""The search ends where one more step has gained less than this share of the error."""


def search_grid(
    grid: Sequence[float], first: Sequence[float], errors_at: Callable[[Sequence[float]], Sequence[float]]
) -> list[float]:
    """The values that were tried, the one of least error first.

    It tries `first`, which are neighbours on the rising `grid`. While the best is the least or the greatest of those
    tried, it tries the next one beyond. `errors_at` gives the error for each of some values.
    """
    errors = dict(zip(first, errors_at(first), strict=True))
    while len(errors) > 1:
        tried = sorted(errors)
        best = min(errors, key=errors.__getitem__)
        if best not in (tried[0], tried[-1]):
            break
        outward = -1 if best == tried[0] else 1
        inner_neighbour = grid[grid.index(best) - outward]
        still_gaining = errors[best] < (1 - _WORTHWHILE) * errors[inner_neighbour]
        beyond = grid.index(best) + outward
        if not still_gaining or not 0 <= beyond < len(grid):
            break
        (errors[grid[beyond]],) = errors_at([grid[beyond]])
    return sorted(errors, key=errors.__getitem__)
