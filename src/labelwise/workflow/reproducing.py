"""The experiments by name. Each is a module of `theory.experiments` with a function `run(runs, seed)`."""

from importlib import import_module
from typing import TYPE_CHECKING

from labelwise.errors import check_choice

if TYPE_CHECKING:  # --help lists the experiments, and must not wait for NumPy.
    from labelwise.theory.experiments.result import Result

EXPERIMENTS = {
    "cover": "The size and cost of the pruned cover search (RST Algorithm 3).",
    "excess-risk": "Excess risk against sample size for RST's six batch algorithms.",
    "regret": "Online regret against its bound, with full and bandit feedback (RST Theorems 6 and 10).",
    "cantor": "One ERM pays a logarithm, and votes do not (AHV Theorems 3.5 and 3.10).",
    "confidence": "The ln(1/delta) term, which no vote avoids (AHV Theorem 3.10).",
    "hard-class": "A class on which every vote fails (AHV Theorem 4.4).",
}


def reproduce(name: str, runs: int | None, seed: int) -> "Result":
    check_choice("The experiment's name", name, list(EXPERIMENTS))
    result: Result = import_module(f"labelwise.theory.experiments.{name.replace('-', '_')}").run(runs, seed)
    return result
