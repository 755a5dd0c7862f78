"""The diagnosis of a classifier: each label's part in the loss, its gain over a constant, precision and recall."""

from collections.abc import Callable, Mapping
from functools import cache, partial

import numpy as np
from scipy import sparse

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.bands import Counts, bands_of, share
from labelwise.assess.blame import blame_for_choices, blame_for_ranking
from labelwise.assess.curves import label_curves
from labelwise.assess.findings import MOST_LISTED, Confusion, Diagnosis, Record
from labelwise.assess.label_cues import Evidence
from labelwise.assess.suspicion import judge, label_blocks
from labelwise.assess.verdicts import MOST_SHOWN, shares_of_total, suspects, verdicts
from labelwise.bounds.binomial import clopper_pearson_upper
from labelwise.losses.base import Loss
from labelwise.losses.label_sets import outcome_counts
from labelwise.losses.ranking import by_ranks
from labelwise.outputs.matrices import without
from labelwise.runtime.arrays import Array, Matrix


def diagnose_labels(
    answers: LabelAnswers,
    P: Matrix,
    loss: Loss,
    *,
    features_of: Callable[[Array], list[tuple[str, ...]]],
    descriptions: Mapping[str, str],
    training_counts: Array | None,
    independent: Array,
    delta: float,
) -> Diagnosis:
    """A record for each label, with the commonest confusions and the likeliest wrong labels.

    `P` has the probabilities, and is CSR for a shortlist. `features_of` takes some labels' positions, and names the
    features that go most with their scores. Verdicts and intervals rest on the rows numbered in `independent`.
    """
    truth = answers.truth
    unknown = answers.unknown
    is_shortlist = answers.shortlisted
    chosen = without(answers.chosen, unknown)
    counts = Counts(*outcome_counts(truth, chosen, axis=0))
    if (ranking_loss := by_ranks(loss)) is not None:
        shares = shares_of_total(blame_for_ranking(ranking_loss, truth, answers.ranking(ranking_loss.k)))
    else:
        shares = shares_of_total(blame_for_choices(loss, truth, chosen, counts))
    gain_measure, gains = _gains(loss, counts, n_known=np.maximum(len(answers) - unknown.sum(0), 1))
    label_verdicts = verdicts(truth[independent], P[independent], unknown[independent], delta)

    worst_first = np.argsort(np.negative(shares), kind="stable")
    explained = worst_first[:MOST_LISTED] if is_shortlist else np.arange(len(shares))
    features = dict(zip(explained.tolist(), features_of(explained), strict=True))

    interval = cache(partial(_interval, delta=delta))  # Most of very many labels have the same few counts.
    hits, false_alarms, misses = (count.tolist() for count in counts)
    independent_counts = outcome_counts(truth[independent], chosen[independent], axis=0)
    independent_hits, independent_alarms, independent_misses = (count.tolist() for count in independent_counts)
    records = tuple(
        Record(
            label=name,
            verdict=label_verdicts[k].text,
            support=hits[k] + misses[k],
            loss_share=shares[k],
            gain=float(gains[k]),
            p_value=label_verdicts[k].p_value,
            features=features.get(k, ()),
            precision=share(hits[k], hits[k] + false_alarms[k]),
            precision_interval=interval(independent_hits[k], independent_alarms[k]),
            recall=share(hits[k], hits[k] + misses[k]),
            recall_interval=interval(independent_hits[k], independent_misses[k]),
            description=descriptions.get(name),
        )
        for k, name in enumerate(answers.names)
    )
    # A shortlist leaves many true labels at 0, and that is no sign that they are wrong.
    surprise = P * (chosen > truth) if is_shortlist else np.where(truth != chosen, _suspicion(answers, P), 0)
    return Diagnosis(
        records=records,
        loss=loss.name,
        gain_measure=gain_measure,
        confusions=_confusions(truth, chosen, answers.names),
        suspects=suspects(surprise, truth, P, answers.names),
        curves=label_curves(answers, P, loss),
        by_support=bands_of(
            counts,
            np.array(shares),
            training_counts=training_counts,
            reached=(truth * (P > 0)).sum(0) if is_shortlist else None,
            n_lacking=len(answers.outside_names),
            n_outside=int(answers.outside.sum()),
        ),
        of_ranking=loss.traits.ranks > 0,
    )


def _suspicion(answers: LabelAnswers, P: Array) -> Array:
    """For each row and label, the chance that it is wrong, as an audit would judge it from these rows."""
    suspicion = np.zeros(P.shape, np.float32)
    for block in label_blocks(answers.truth.sum(0), len(answers)):
        given = np.where(answers.unknown[:, block], np.nan, answers.truth[:, block]).astype(np.float32)
        suspicion[:, block] = judge(Evidence(given, P[:, block], answers.truth.sum(1)), seed=0).suspicion
    return suspicion


def _gains(loss: Loss, counts: Counts, n_known: Array) -> tuple[str, Array]:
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


def _confusions(truth: Matrix, chosen: Matrix, names: tuple[str, ...]) -> tuple[Confusion, ...]:
    """The commonest pairs of a missed label and a false alarm in the same row."""
    misses = sparse.csr_array(truth > chosen, dtype=int)
    false_alarms = sparse.csr_array(chosen > truth, dtype=int)
    pairs = (misses.T @ false_alarms).tocoo()
    commonest = np.argsort(-pairs.data, kind="stable")[:MOST_SHOWN]
    return tuple(Confusion(names[pairs.row[at]], names[pairs.col[at]], int(pairs.data[at])) for at in commonest)


def _interval(hits: int, errors: int, delta: float) -> tuple[float, float]:
    """Clopper and Pearson's exact interval for the rate of hits."""
    total = hits + errors
    lower = 1 - clopper_pearson_upper(errors, total, delta / 2)
    upper = clopper_pearson_upper(hits, total, delta / 2)
    return lower, upper
