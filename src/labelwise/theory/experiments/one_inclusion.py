"""The one-inclusion graph predictor makes at most one leave-one-out mistake on the Cantor and the hard class.

Take n + 1 points with the labels of some hypothesis. Leave each out in turn, train on the other n, and predict it. A
learner that never makes more than k mistakes in this way has an expected error of at most k / (n + 1), whatever the
distribution. The sizes are those of the experiments `cantor` and `hard_class`.

There are two kinds of truth to try. Either every label is "*", or one point has a label that names the hypothesis. With
two such points or more, the training rows always hold a name, and no learner here errs.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.theory import ERM, CantorClass, HardClass, OneInclusion
from labelwise.theory.classes.constructions import STAR, set_label
from labelwise.theory.experiments.hard_class import ROWS_PER_MEMBER
from labelwise.theory.experiments.result import Result

_CANTOR_ROWS = (64, 256, 1024, 4096)
_CANTOR_SET_SIZE = 4
_HARD_SET_SIZES = (4, 64, 1024)


class Problem(NamedTuple):
    """A class, and n + 1 of its points that one hypothesis labels "*"."""

    family: str
    size: str
    """The class's size, as the table shows it."""
    hypotheses: CantorClass | HardClass
    points: Array
    name: str
    """Another hypothesis's label for the first point. It gives all the other points "*"."""


class Line(NamedTuple):
    """The leave-one-out mistakes on one problem."""

    family: str
    size: str
    n_rows: int
    of_erm: int
    """When every label is "*"."""
    of_one_inclusion: int
    """The more of the two kinds of truth."""
    out_degree: int
    """The most that the one-inclusion predictor can make, and the fewest that any learner can promise."""


def run(runs: int | None, seed: int) -> Result:
    """Count the mistakes at each size. It agrees if they are as many as the out-degree. `runs` is not used."""
    rng = np.random.default_rng(seed)
    problems = [*map(_cantor, _CANTOR_ROWS), *(_hard(set_size, rng) for set_size in _HARD_SET_SIZES)]
    lines = [_measure(problem, seed) for problem in problems]
    return Result(
        title="Leave-one-out mistakes on the Cantor class and the hard class",
        columns=["class", "size", "n", "ERM", "one-inclusion", "predicted"],
        rows=lines,
        agrees=all(line.of_one_inclusion == line.out_degree == 1 for line in lines),
        remark=(
            "Mistakes among n + 1 points, each predicted from the other n. One-inclusion's are for its worst "
            "hypothesis, and one mistake bounds its expected error by 1 / (n + 1). No learner can promise none."
        ),
        draw=partial(_draw, lines),
    )


def _cantor(n_rows: int) -> Problem:
    n_points = n_rows + 1
    hypotheses = CantorClass(n_points, _CANTOR_SET_SIZE)
    return Problem("Cantor", f"d = {_CANTOR_SET_SIZE}", hypotheses, np.arange(n_points), name=set_label([0]))


def _hard(set_size: int, rng: np.random.Generator) -> Problem:
    hypotheses = HardClass(set_size)
    drawn = rng.choice(hypotheses.n_points, set_size + 1, replace=False)
    n_rows = int(ROWS_PER_MEMBER * set_size)
    return Problem("hard", f"s = {set_size:,}", hypotheses, drawn[: n_rows + 1], name=set_label(drawn[1:].tolist()))


def _measure(problem: Problem, seed: int) -> Line:
    family, size, hypotheses, points, name = problem
    n_rows = len(points) - 1
    progress.step(f"Leaving out each of {len(points):,} points of the {family} class")
    all_stars = np.full(len(points), STAR, object)
    one_name = np.array([name, *all_stars[1:]], object)
    predictor = OneInclusion(hypotheses)
    return Line(
        family,
        size,
        n_rows,
        of_erm=_mistakes(ERM(hypotheses, random_state=seed), points, all_stars),
        of_one_inclusion=max(_mistakes(predictor, points, truth) for truth in (all_stars, one_name)),
        out_degree=predictor.out_degree(points),
    )


def _mistakes(learner: ERM | OneInclusion, points: Array, truth: Array) -> int:
    """At how many of the points the learner errs, when it is trained on all the others."""
    n_wrong = 0
    for left_out, point in enumerate(points):
        learner.fit(np.delete(points, left_out), np.delete(truth, left_out))
        n_wrong += learner.predict([point])[0] != truth[left_out]
    return n_wrong


def _draw(lines: list[Line], figure: Any) -> None:
    """A panel for each class, with both learners' mistakes against the number of rows."""
    families = dict.fromkeys(line.family for line in lines)
    axes = figure.subplots(1, len(families), sharey=True)
    for axis, family in zip(axes, families, strict=True):
        curve = [line for line in lines if line.family == family]
        sizes = [line.n_rows for line in curve]
        axis.loglog(sizes, [line.of_erm for line in curve], "o-", label="ERM")
        axis.loglog(sizes, [line.of_one_inclusion for line in curve], "s-", label="one-inclusion")
        axis.set(xlabel="rows, n", title=f"the {family} class")
    axes[0].set(ylabel="mistakes among n + 1 points")
    axes[0].legend()
