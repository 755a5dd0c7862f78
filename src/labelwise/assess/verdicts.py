"""What the diagnoses of labels and of targets share: a verdict on each output, and the most suspect rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labelwise.assess.findings import LEARNED, NO_SIGNAL, TOO_FEW, Suspect
from labelwise.assess.rank_test import holm, signal_p_values
from labelwise.outputs.matrices import without
from labelwise.runtime.arrays import Array, Matrix, dense

MOST_SHOWN = 10
_ENOUGH_EXAMPLES = 10


class Verdict(NamedTuple):
    text: str
    p_value: float


def verdicts(truth: Matrix, scores: Matrix, unknown: Matrix, delta: float) -> list[Verdict]:
    """For each column, whether its scores rank the true rows above the others. All three are rows x outputs."""
    p_values = signal_p_values(truth, scores, unknown)
    n_true = without(truth, unknown).sum(0)
    rarer_side = np.minimum(n_true, truth.shape[0] - unknown.sum(0) - n_true)
    texts = np.select([rarer_side < _ENOUGH_EXAMPLES, holm(p_values, delta)], [TOO_FEW, LEARNED], NO_SIGNAL)
    return [Verdict(text, p_value) for text, p_value in zip(texts.tolist(), p_values.tolist(), strict=True)]


def suspects(surprise: Matrix, truth: Matrix, scores: Matrix, names: Sequence[str]) -> tuple[Suspect, ...]:
    """The rows with the largest `surprise` in any output, each with that output. All three are rows x outputs."""
    found = []
    largest = dense(surprise.max(1))
    for row in np.argsort(-largest, kind="stable")[:MOST_SHOWN].tolist():
        if largest[row]:
            output = int(dense(surprise[[row]]).argmax())
            found.append(Suspect(row, names[output], float(truth[row, output]), float(scores[row, output])))
    return tuple(found)


def shares_of_total(amounts: Array) -> list[float]:
    """The amounts, scaled to add up to 1 unless all are 0."""
    return list((amounts / max(amounts.sum(), 1e-300)).tolist())
