"""The tests' simulation of each kind of guarantee, at full size: how many of 1,000 samples break it at delta = 0.1."""

import runpy
from pathlib import Path

if __name__ == "__main__":
    tests = runpy.run_path(Path(__file__).parents[1] / "tests" / "assess" / "test_guarantees.py")
    for demand in tests["DEMANDS"]:
        runs = {n: tests["simulate"](demand, n, 1000, 0.1) for n in (100, 1000)}
        print(
            demand,
            "; ".join(f"{n} rows: given {given}, broken {broken}" for n, (given, broken) in runs.items()),
            flush=True,
        )
