"""What every method of solving gives back."""

from dataclasses import dataclass

from labelwise.runtime.arrays import Array


@dataclass(frozen=True)
class Solution:
    weights: Array
    """(features + 1) x labels; the last row holds the intercepts."""
    n_iter: int
    """The passes over the rows."""
    converged: bool
