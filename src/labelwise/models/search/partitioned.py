"""The linear scorer's trials on partitioned rows. Only the scores of a bounded sample come back from the workers."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from labelwise.features.encoder import Features
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array
from labelwise.runtime.parts import Parts
from labelwise.runtime.seeds import coins
from labelwise.scorers.base import Training, Trial, walk
from labelwise.scorers.linear import CS, LogisticScorer
from labelwise.scorers.solver.partitioned import PartitionedProblem

NOTE = "On partitioned data only the linear scorer is tried. For the others, vote over shards: MajorityVote, or --vote."
_TRYING, _FINISHING, _PASSES = 1e-2, 1e-4, 300
Part = tuple[Features, Labels]
MarkedPart = tuple[Features, Labels, Array]
"""With whether each row is held out."""


def partitioned_trial(parts: Parts[Part], n_labels: int, n_judged: int, seed: int) -> tuple[Training, Trial]:
    """C is chosen on a random fifth of the rows, or on `n_judged` of them if that is fewer."""
    share = min(0.2, n_judged / sum(parts.each(lambda part: len(part[1]))))
    marked = parts.numbered(partial(_marked, share, seed))
    held = marked.map(_held_out).kept()
    others = marked.map(lambda part: (part[0].matrix, part[1], 1.0 - part[2]))
    problem = PartitionedProblem(others, n_labels, tol=_TRYING, max_iter=_PASSES)
    found: dict[float, tuple[Array, Training, Array]] = {}

    def error_at(C: float) -> float:
        scorer = LogisticScorer(problem.solve(C).weights.astype(np.float32))
        training, scores = _judged(held, scorer, seed)
        found[C] = scorer.weights, training, scores
        return training.squared_error(scores)

    def errors_at(Cs: Sequence[float]) -> list[float]:
        return [error_at(C) for C in Cs]

    best = walk(CS, (1.0, 3.0), errors_at)[0]
    start, training, scores = found[best]

    def finish() -> LogisticScorer:
        rows = parts.map(lambda part: (part[0].matrix, part[1], np.ones(len(part[1]))))
        everything = PartitionedProblem(rows, n_labels, tol=_FINISHING, max_iter=_PASSES)
        everything.W[:] = start
        return LogisticScorer(everything.solve(best).weights.astype(np.float32))

    return training, Trial(f"logistic (C={best:g})", Scores(scores), finish)


def _judged(held: Parts[Part], scorer: LogisticScorer, seed: int) -> tuple[Training, Array]:
    """The held-out rows' labels and scores. They come from one pass, as the next may give the rows in another order."""
    gathered = held.each(lambda part: (part[1], scorer.scores(part[0]).values))
    labels = Labels.stacked([labels for labels, _ in gathered])
    scores = np.concatenate([scores for _, scores in gathered])
    n = len(labels)
    order = coins(seed, "judged order").permutation(n)
    nothing = Features(np.zeros((n, 0)), 0)
    return Training(nothing, labels, np.zeros(n, int), order, min(n, 2000), None, None, 0, seed, None), scores[order]


def _held_out(part: MarkedPart) -> Part:
    features, labels, marks = part
    rows = np.flatnonzero(marks)
    return features.rows(rows), labels.rows(rows)


def _marked(share: float, seed: int, part: Part, number: int) -> MarkedPart:
    """The rows are first put in an order that their content decides, so every computation marks the same ones."""
    features, labels = part
    random = coins(seed, "judged rows", number)
    matrices = features.matrix, labels.positive, labels.unknown
    order = np.argsort(sum(matrix @ random.random(matrix.shape[1]) for matrix in matrices))
    n = len(labels)
    return features.rows(order), labels.rows(order), random.permutation(n) < max(1, round(share * n))
