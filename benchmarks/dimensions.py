"""Seconds for each dimension of a large random class, and the ratio to brute force on one where that finishes."""

import numpy as np
from brute_force import DEFINITIONS
from sets import timed

from labelwise import theory

LARGE = {"vc": (1000, 20, 2), "littlestone": (200, 12, 3), "dual_helly": (1000, 16, 2)}
SMALL = {"vc": (300, 16, 2), "littlestone": (40, 7, 3), "dual_helly": (100, 10, 2)}


def table(n_hypotheses, n_points, n_labels, seed=0):
    return np.random.default_rng(seed).integers(n_labels, size=(n_hypotheses, n_points))


def compare(name):
    search = theory.dual_helly_number if name == "dual_helly" else getattr(theory, f"{name}_dimension")
    search(theory.FiniteClass(table(20, 5, 2)))  # Load the compiled kernels.
    large, small = LARGE.get(name, (1000, 20, 4)), table(*SMALL.get(name, (150, 10, 4)))
    runs = [timed(lambda seed=seed: search(theory.FiniteClass(table(*large, seed)))) for seed in range(5)]
    ours, seconds = timed(lambda: search(theory.FiniteClass(small)))
    theirs, brute = timed(lambda: DEFINITIONS[name](small.tolist()))
    assert ours.value == theirs
    values, slowest = [found.value for found, _ in runs], max(took for _, took in runs)
    print(f"{name:12}{large}: {values}, slowest {slowest:.2f} s; {brute / seconds:,.0f}x brute force on {small.shape}")


if __name__ == "__main__":
    for name in DEFINITIONS:
        compare(name)
