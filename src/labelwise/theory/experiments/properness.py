"""How far each learner strays from its class, as the sample grows.

A function's properness number is the fewest hypotheses from which it can be pieced together. Asilis, Høgsgaard and
Velegkas (Understanding Aggregations of Proper Learners in Multiclass Classification) end by asking how a learner's
grows with the size n of its sample. Here the class grows with n too, as in the experiments `cantor` and `hard_class`.

An ERM (empirical risk minimiser) gives one hypothesis, so its number is 1. A vote's is at most its number of voters.
The improper rule and the one-inclusion predictor answer "*" everywhere. In the Cantor class that is a hypothesis, but
in the hard class it takes s of them.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from labelwise.errors import counted
from labelwise.models.voting.majority import MajorityVote
from labelwise.models.voting.splits import Split
from labelwise.runtime import progress
from labelwise.theory import ERM, CantorClass, HardClass, ImproperRule, OneInclusion
from labelwise.theory.dimensions.proofs.sets import fewest_hypotheses
from labelwise.theory.experiments.result import MARKERS, Result
from labelwise.theory.experiments.voters import ONE_ERM, VOTES

_USUAL_RUNS = 8
_ROWS = (3, 6, 12, 24, 48, 96)
_CANTOR_SET_SIZE = 4
_CANTOR = "Cantor"
_HARD = "hard"
_IMPROPER_RULE = "improper rule"
_ONE_INCLUSION = "one-inclusion"
_LEARNERS = (ONE_ERM, *VOTES, _IMPROPER_RULE, _ONE_INCLUSION)


class Line(NamedTuple):
    """One learner on samples of one size."""

    family: str
    learner: str
    n_rows: int
    measured: int
    """The largest properness number of the functions that it learned."""
    predicted: int
    """The most that it can be. For all but the votes, it is just this."""
    error: float


def run(runs: int | None, seed: int) -> Result:
    """Measure every learner at each size. It agrees if no vote's number is over its voters, and the others' exact."""
    runs = runs or _USUAL_RUNS
    rng = np.random.default_rng(seed)
    lines = [
        _measure(family, learner, n_rows, runs, rng)
        for family in (_HARD, _CANTOR)
        for learner in _LEARNERS
        for n_rows in _ROWS
    ]
    return Result(
        title="The properness number against the sample's size",
        columns=["class", "learner", "n", "measured", "predicted", "error"],
        rows=lines,
        agrees=all(map(_agrees, lines)),
        remark=(
            f"The largest properness number, and the mean error, over {counted(runs, 'sample')} of n rows. "
            "A learner's own number is its largest over all samples, and may be higher. For a vote, predicted is its "
            "number of voters, which is only an upper bound. "
            "The hard class has s = 4n/3, and the Cantor class n points and "
            f'd = {_CANTOR_SET_SIZE}. A tie here goes to "*" if that is among the tied, while the experiments '
            "hard-class and cantor count every tie as an error."
        ),
        draw=partial(_draw, lines),
    )


def _measure(family: str, learner: str, n_rows: int, runs: int, rng: np.random.Generator) -> Line:
    progress.step(f"Fitting {learner} on {n_rows} rows of the {family} class")
    hypotheses = HardClass(4 * n_rows // 3) if family == _HARD else CantorClass(n_rows, _CANTOR_SET_SIZE)
    numbers = []
    errors = []
    for _ in range(runs):
        distribution = hypotheses.hard_distribution(rng)
        model = _new_learner(learner, hypotheses, seed=int(rng.integers(2**31)))
        function = model.fit(*distribution.sample(n_rows, rng)).predict(np.arange(hypotheses.n_points)).astype(object)
        pieces = fewest_hypotheses(hypotheses, function)
        assert pieces is not None
        numbers.append(len(pieces))
        errors.append(distribution.probabilities @ (function[distribution.points[:, 0]] != distribution.labels))
    return Line(family, learner, n_rows, max(numbers), _predicted(learner, hypotheses, n_rows), float(np.mean(errors)))


def _new_learner(learner: str, hypotheses: CantorClass | HardClass, seed: int) -> Any:
    if learner in VOTES:
        return MajorityVote(ERM(hypotheses), learner, random_state=seed)
    if learner == ONE_ERM:
        return ERM(hypotheses, random_state=seed)
    return ImproperRule(hypotheses) if learner == _IMPROPER_RULE else OneInclusion(hypotheses)


def _predicted(learner: str, hypotheses: CantorClass | HardClass, n_rows: int) -> int:
    """The most hypotheses that the learner's function can need."""
    if learner in VOTES:
        return len(Split.of(learner, n_rows, seed=0))
    if learner == ONE_ERM or isinstance(hypotheses, CantorClass):
        return 1
    set_size, _ = hypotheses.blocks[0]
    return set_size


def _agrees(line: Line) -> bool:
    return line.measured <= line.predicted if line.learner in VOTES else line.measured == line.predicted


def _draw(lines: list[Line], figure: Any) -> None:
    """For each class, the properness numbers above and the errors below, against the number of rows."""
    figure.set_size_inches(9, 6.5)
    axes = figure.subplots(2, 2, sharex=True, sharey="row")
    for (above, below), family in zip(axes.T, (_HARD, _CANTOR), strict=True):
        for learner, marker in zip(_LEARNERS, MARKERS, strict=True):
            curve = [line for line in lines if line.family == family and line.learner == learner]
            # The last two learners give the same figures, so one is dotted to let the other show.
            style = marker + (":" if learner == _ONE_INCLUSION else "-")
            above.loglog(_ROWS, [line.measured for line in curve], style, label=learner)
            below.semilogx(_ROWS, [line.error for line in curve], style)
        above.set(title="the hard class, with s = 4n/3" if family == _HARD else "the Cantor class, with n points")
        below.set(xlabel="rows, n")
        below.set_xticks(_ROWS, map(str, _ROWS))
    axes[0, 0].set(ylabel="largest properness number")
    axes[1, 0].set(ylabel="mean error")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right center")
