"""Rerun a result of the two papers that labelwise grew from, given its name.

Each experiment is a module of `theory.experiments` with a function `run(runs, seed)`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from labelwise.errors import check_choice
from labelwise.runtime.files import PathLike, check_writable

if TYPE_CHECKING:
    from labelwise.theory.experiments.result import Result

EXPERIMENTS = {
    "multilabel": "If each label can be learned, so can all, under any loss (RST Theorems 2 and 4).",
    "cover": "The size and cost of the pruned cover search (RST Algorithm 3).",
    "excess-risk": "Excess risk against sample size for RST's six batch algorithms.",
    "regret": "Online regret against its bound, with full and bandit feedback (RST Theorems 6 and 10).",
    "infinite-labels": "Ever more easy labels under subset loss: an experiment on RST's open question.",
    "cantor": "One ERM pays a logarithm, and votes do not (AHV Theorems 3.5 and 3.10).",
    "confidence": "The ln(1/delta) term, which no vote avoids (AHV Theorem 3.10).",
    "hard-class": "A class on which every vote fails (AHV Theorem 4.4).",
    "aggregation": "The best that any k hypotheses can do on that class (AHV Theorem 4.4).",
    "one-inclusion": "A general learner that succeeds where votes fail.",
    "properness": "How a learner's properness number grows with its sample (AHV's closing remarks).",
    "dual-helly": "What the dual Helly number costs ERM on binary classes (AHV's open question).",
}
"""What each shows. ERM is empirical risk minimisation, and the other initials are those of `PAPERS`."""
PAPERS = {
    "RST": "Raman, Subedi and Tewari, A Characterization of Multilabel Learnability",
    "AHV": "Asilis, Høgsgaard and Velegkas, Understanding Aggregations of Proper Learners in Multiclass Classification",
}
"""By their authors' initials."""


def reproduce(name: str, *, plot: PathLike, runs: int | None, seed: int) -> "Result":
    """Run an experiment, draw it in the file `plot`, and return its table and verdict.

    `runs` is the number of random samples behind each figure, or None for the usual number. A file that cannot be
    written is refused before the run.
    """
    # --help lists the experiments, and must not wait for NumPy and Matplotlib.
    from labelwise.report.figures import picture_format, save_figure

    check_choice("The experiment's name", name, list(EXPERIMENTS))
    picture_format(plot)
    check_writable([plot])
    experiment = import_module(f"labelwise.theory.experiments.{name.replace('-', '_')}")
    result: Result = experiment.run(runs, seed)
    save_figure(result.draw_titled, plot)
    return result
