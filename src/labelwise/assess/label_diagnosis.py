"""The diagnosis of a classifier: each label's part in the loss, its gain over a constant, precision and recall."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.curves import label_curves
from labelwise.assess.findings import Confusion, Diagnosis, Record
from labelwise.assess.label_cues import Evidence
from labelwise.assess.suspicion import judge, label_blocks
from labelwise.assess.verdicts import MOST_SHOWN, shares_of_total, suspects, verdicts
from labelwise.bounds.binomial import clopper_pearson_upper
from labelwise.losses.base import Loss
from labelwise.losses.label_sets import outcome_counts
from labelwise.losses.names import row_loss
from labelwise.losses.pooled import f1_by_label
from labelwise.losses.traits import Pooling
from labelwise.runtime.arrays import Array


class _Counts(NamedTuple):
    """Each has one entry per label."""

    hits: Array
    false_alarms: Array
    misses: Array

    @property
    def support(self) -> Array:
        return np.asarray(self.hits + self.misses)

    @property
    def f1(self) -> Array:
        return f1_by_label(self.hits, self.false_alarms, self.misses)


def diagnose_labels(
    answers: LabelAnswers, P: Array, loss: Loss, *, features: list[tuple[str, ...]], independent: Array, delta: float
) -> Diagnosis:
    """A record for each label, with the commonest confusions and the likeliest wrong labels.

    `P` has the probabilities, and `features` the names of those that go most with each label's scores. Verdicts and
    intervals rest on the rows numbered in `independent`.
    """
    truth = answers.truth
    known = ~answers.unknown
    chosen = answers.chosen & known
    counts = _Counts(*outcome_counts(truth, chosen, axis=0))
    independent_counts = _Counts(*outcome_counts(truth[independent], chosen[independent], axis=0))
    shares = shares_of_total(_blame(loss, truth, chosen, counts))
    gain_measure, gains = _gains(loss, counts, n_known=np.maximum(known.sum(0), 1))
    label_verdicts = verdicts(truth[independent], P[independent], known[independent], delta)
    support = counts.support
    records = tuple(
        Record(
            label=name,
            verdict=label_verdicts[k].text,
            support=int(support[k]),
            loss_share=shares[k],
            gain=float(gains[k]),
            p_value=label_verdicts[k].p_value,
            features=features[k],
            precision=_rate(counts.hits[k], counts.false_alarms[k]),
            precision_interval=_interval(independent_counts.hits[k], independent_counts.false_alarms[k], delta),
            recall=_rate(counts.hits[k], counts.misses[k]),
            recall_interval=_interval(independent_counts.hits[k], independent_counts.misses[k], delta),
        )
        for k, name in enumerate(answers.names)
    )
    surprise = np.where(truth != chosen, _suspicion(answers, P), 0)
    return Diagnosis(
        records=records,
        loss=loss.name,
        gain_measure=gain_measure,
        confusions=_confusions(truth, chosen, answers.names),
        suspects=suspects(surprise, truth, P, answers.names),
        curves=label_curves(answers, P, loss),
    )


def _suspicion(answers: LabelAnswers, P: Array) -> Array:
    """For each row and label, the chance that it is wrong, as an audit would judge it from these rows."""
    suspicion = np.zeros(P.shape, np.float32)
    for block in label_blocks(answers.truth.sum(0), len(answers)):
        given = np.where(answers.unknown[:, block], np.nan, answers.truth[:, block]).astype(np.float32)
        suspicion[:, block] = judge(Evidence(given, P[:, block], answers.truth.sum(1)), seed=0).suspicion
    return suspicion


def _blame(loss: Loss, truth: Array, chosen: Array, counts: _Counts) -> Array:
    """How much of the loss each label causes, in any unit."""
    if loss.traits.pooling is Pooling.MEAN_OVER_LABELS:
        return 1 - counts.f1
    miss_price, alarm_price = loss.prices(truth.shape[1])
    blame = (truth & ~chosen) * miss_price + (chosen & ~truth) * alarm_price
    if loss.traits.by_row:  # A row's loss is shared among its wrong labels.
        blame *= (row_loss(loss).per_row(truth, chosen) / np.maximum(blame.sum(1), 1e-300))[:, None]
    return np.asarray(blame.sum(0))


def _gains(loss: Loss, counts: _Counts, n_known: Array) -> tuple[str, Array]:
    """The name of a measure that suits the loss, and how far each label's answers beat its best constant in it."""
    support = counts.support
    if not (loss.traits.additive or loss.traits.all_or_nothing):
        f1_of_always_yes = 2 * support / (support + n_known)
        return "F1", counts.f1 - f1_of_always_yes
    miss_price, alarm_price = loss.prices(len(support))
    # In units of the dearer mistake, so that equal prices give the plain error rate.
    dearer = np.maximum(np.maximum(miss_price, alarm_price), 1e-300)
    miss_price = miss_price / dearer
    alarm_price = alarm_price / dearer
    cost_of_constant = np.minimum(support * miss_price, (n_known - support) * alarm_price)
    cost_of_model = counts.misses * miss_price + counts.false_alarms * alarm_price
    return "error rate", (cost_of_constant - cost_of_model) / n_known


def _confusions(truth: Array, chosen: Array, names: tuple[str, ...]) -> tuple[Confusion, ...]:
    """The commonest pairs of a missed label and a false alarm in the same row."""
    misses = sparse.csr_array(truth & ~chosen, dtype=int)
    false_alarms = sparse.csr_array(chosen & ~truth, dtype=int)
    pairs = (misses.T @ false_alarms).tocoo()
    commonest = np.argsort(-pairs.data, kind="stable")[:MOST_SHOWN]
    return tuple(Confusion(names[pairs.row[at]], names[pairs.col[at]], int(pairs.data[at])) for at in commonest)


def _rate(hits: int, errors: int) -> float | None:
    return float(hits / (hits + errors)) if hits + errors else None


def _interval(hits: int, errors: int, delta: float) -> tuple[float, float]:
    """Clopper and Pearson's exact interval for the rate of hits."""
    total = int(hits + errors)
    lower = 1 - clopper_pearson_upper(int(errors), total, delta / 2)
    upper = clopper_pearson_upper(int(hits), total, delta / 2)
    return lower, upper
