"""The linear scorer's trials on partitioned rows. Only the scores of a bounded sample come back from the workers."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from labelwise.arrays import Array
from labelwise.labels import Labels
from labelwise.runtime.parts import Parts
from labelwise.runtime.seeds import coins
from labelwise.scorers.base import Scores, Training, Trial, walk
from labelwise.scorers.linear import CS, LogisticScorer
from labelwise.scorers.solver.partitioned import PartitionedProblem
from labelwise.tables.encoding.encoder import Features

NOTE = "On partitioned data only the linear scorer is tried. For the others, vote over shards: MajorityVote, or --vote."
_TRYING, _FINISHING, _PASSES = 1e-2, 1e-4, 300
Part = tuple[Features, Labels]


def partitioned_trial(parts: Parts[Part], n_labels: int, n_judged: int, seed: int) -> tuple[Training, Trial]:
    """C is chosen on a random fifth of the rows, or on `n_judged` of them if that is fewer."""
    share = min(0.2, n_judged / sum(parts.each(lambda part: len(part[1]))))
    marked = parts.numbered(partial(_marked, share, seed))
    held = marked.map(
        lambda part: (part[0].rows(np.flatnonzero(part[2])), part[1].rows(np.flatnonzero(part[2])))
    ).kept()
    labels = Labels.stacked(held.each(lambda part: part[1]))
    n = len(labels)
    order = coins(seed, "judged order").permutation(n)
    nothing = Features(np.zeros((n, 0)), 0)
    training = Training(nothing, labels, np.zeros(n, int), order, min(n, 2000), None, None, 0, seed, None)
    others = marked.map(lambda part: (part[0].matrix, part[1], 1.0 - part[2]))
    problem = PartitionedProblem(others, n_labels, tol=_TRYING, max_iter=_PASSES)
    found: dict[float, tuple[Array, Array]] = {}

    def error_at(C: float) -> float:
        scorer = LogisticScorer(problem.solve(C).weights.astype(np.float32))
        found[C] = scorer.weights, np.concatenate(held.each(lambda part: scorer.scores(part[0]).values))[order]
        return training.squared_error(found[C][1])

    def errors_at(Cs: Sequence[float]) -> list[float]:
        return [error_at(C) for C in Cs]

    best = walk(CS, (1.0, 3.0), errors_at)[0]
    start, scores = found[best]

    def finish() -> LogisticScorer:
        rows = parts.map(lambda part: (part[0].matrix, part[1], np.ones(len(part[1]))))
        everything = PartitionedProblem(rows, n_labels, tol=_FINISHING, max_iter=_PASSES)
        everything.W[:] = start
        return LogisticScorer(everything.solve(best).weights.astype(np.float32))

    return training, Trial(f"logistic (C={best:g})", Scores(scores), finish)


def _marked(share: float, seed: int, part: Part, number: int) -> tuple[Features, Labels, Array]:
    n = len(part[1])
    return *part, coins(seed, "judged rows", number).permutation(n) < max(1, round(share * n))
