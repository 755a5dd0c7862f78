"""`labelwise.diagnose`: which labels hold a model back."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, overload

import numpy as np
from scipy import sparse

from labelwise.assess.answers import LabelAnswers, check_model, own_model
from labelwise.assess.beliefs import probabilities_of
from labelwise.assess.clipping import TargetAnswers
from labelwise.assess.curves import Curves, label_curves
from labelwise.assess.measuring import answers_of, usual_loss
from labelwise.assess.provenance import Provenance
from labelwise.assess.signal import holm, signal_p_value, strongest_features
from labelwise.bounds.binomial import clopper_pearson_upper
from labelwise.errors import warn
from labelwise.features.groups import group_codes
from labelwise.losses.base import Loss, RowLoss
from labelwise.losses.label_sets import Costs, Hamming, Subset, outcome_counts
from labelwise.losses.pooled import MacroF1
from labelwise.losses.real import Linf
from labelwise.models.certificate import check_delta, html_table
from labelwise.runtime.arrays import Array
from labelwise.runtime.seeds import coins

LEARNED, TOO_FEW, NO_SIGNAL = "learned", "too few examples", "no signal found"
_ENOUGH, _SHOWN = 10, 10


@dataclass(frozen=True)
class Record:
    """One label or target. Each interval holds on its own, with probability 1 - delta."""

    label: str
    verdict: str
    support: int
    """The rows that have the label, or that know the target."""
    loss_share: float
    gain: float
    """Over the best constant answer, in the diagnosis's `gain_measure`."""
    p_value: float
    features: tuple[str, ...] = ()
    """Those that go most with a high score. That is association, and not cause."""
    precision: float | None = None
    precision_interval: tuple[float, float] | None = None
    recall: float | None = None
    recall_interval: tuple[float, float] | None = None
    error: float | None = None
    """For a target: the mean size of its errors, in its own units."""


@dataclass(frozen=True)
class Confusion:
    missed: str
    predicted: str
    rows: int


@dataclass(frozen=True)
class Suspect:
    """A row whose given output the model most firmly disputes."""

    row: int
    label: str
    given: float
    predicted: float
    """The label's probability, or the target's value."""


@dataclass(frozen=True)
class Diagnosis(Sequence[Record]):
    """One record per label, in the model's order."""

    records: tuple[Record, ...]
    loss: str
    gain_measure: str
    confusions: tuple[Confusion, ...]
    suspects: tuple[Suspect, ...]
    curves: Curves | None = field(default=None, repr=False, compare=False)

    @overload
    def __getitem__(self, at: int) -> Record: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[Record]: ...
    def __getitem__(self, at: int | slice) -> Record | Sequence[Record]:
        return self.records[at]

    def __len__(self) -> int:
        return len(self.records)

    def worst_first(self) -> list[Record]:
        return sorted(self.records, key=lambda record: -record.loss_share)

    def _repr_html_(self) -> str:
        rows = [asdict(record) for record in self.worst_first()]
        names = [name for name in rows[0] if any(row[name] is not None for row in rows)]
        return html_table(names, [[row[name] for name in names] for row in rows])


def diagnose(model: Any, X: Any, Y: Any, *, delta: float = 0.05, groups: Any = None) -> Diagnosis:
    """Each label's part in the loss on rows that the model has not seen, and a verdict.

    "learned" means that its scores rank the rows better than chance. The chance that any label of pure noise is
    called so is at most `delta`. With under ten rows on either side, a label has "too few examples" to judge. With
    `groups`, the verdicts and intervals rest on one row of each group. Unknown labels are left out.
    """
    check_delta(delta)
    check_model(model)
    provenance = Provenance.of(model)
    obstacle = provenance.vet([provenance.hashes(X)], groups).obstacle
    own, rows = own_model(model, X)
    model, X = (model, X) if own is None else (own, rows)
    if obstacle is not None:
        warn(f"The verdicts are only a guide, and no intervals are given: {obstacle.reason}.")
    answers = answers_of(model, X, Y)
    loss, order = (
        own.loss_ if own is not None else usual_loss(answers),
        coins(0, "one row a group").permutation(len(answers)),
    )
    alone = order if groups is None else order[np.unique(group_codes(groups, len(order))[order], return_index=True)[1]]
    if isinstance(answers, TargetAnswers):
        return _of_targets(answers, loss, delta, alone, strongest_features(model, X, answers.chosen))
    P = probabilities_of(model, X, answers.names) if hasattr(model, "predict_proba") else answers.chosen * 1.0
    found = _of_labels(answers, P, loss, delta, alone, strongest_features(model, X, P))
    bare = tuple(replace(record, precision_interval=None, recall_interval=None) for record in found)
    return replace(found, records=bare) if obstacle else found


def _verdicts(truth: Array, scores: Array, known: Array, delta: float) -> tuple[list[str], Array]:
    columns = [(on[own], values[own]) for on, values, own in zip(truth.T, scores.T, known.T, strict=True)]
    few = np.array([min(on.sum(), (~on).sum()) < _ENOUGH for on, _ in columns])
    p_values = np.array([signal_p_value(*column) for column in columns])
    learned = holm(p_values, delta)
    return [
        TOO_FEW if little else LEARNED if found else NO_SIGNAL for little, found in zip(few, learned, strict=True)
    ], p_values


def _of_labels(
    answers: LabelAnswers, P: Array, loss: Loss, delta: float, alone: Array, features: list[tuple[str, ...]]
) -> Diagnosis:
    known, truth, names = ~answers.unknown, answers.truth, answers.names
    chosen = answers.chosen & known
    hits, false_alarms, misses = outcome_counts(truth, chosen, 0)
    support, n, f1 = (
        hits + misses,
        np.maximum(known.sum(0), 1),
        2 * hits / np.maximum(2 * hits + false_alarms + misses, 1),
    )
    miss_price, alarm_price = loss.prices(len(names)) if isinstance(loss, Costs) else (np.ones(1), np.ones(1))
    blame = (truth & ~chosen) * miss_price + (chosen & ~truth) * alarm_price
    if isinstance(loss, RowLoss):  # A row's loss is shared among its wrong labels.
        blame *= (loss.per_row(truth, chosen) / np.maximum(blame.sum(1), 1e-300))[:, None]
    shares = 1 - f1 if isinstance(loss, MacroF1) else blame.sum(0)
    if isinstance(loss, Hamming | Costs | Subset):
        constant, larger = (
            np.minimum(support * miss_price, (n - support) * alarm_price),
            np.maximum(miss_price, alarm_price),
        )
        measure, gains = (
            "error rate",
            (constant - misses * miss_price - false_alarms * alarm_price) / n / np.maximum(larger, 1e-300),
        )
    else:
        measure, gains = "F1", f1 - 2 * support / (support + n)
    verdicts, p_values = _verdicts(truth[alone], P[alone], known[alone], delta)
    tested, records = np.transpose(outcome_counts(truth[alone], chosen[alone], 0)).tolist(), []
    for k, (own_hits, own_alarms, own_misses) in enumerate(tested):
        figures = int(support[k]), float(shares[k] / max(shares.sum(), 1e-300)), float(gains[k]), float(p_values[k])
        precision = _rate(hits[k], false_alarms[k]), _interval(own_hits, own_alarms, delta)
        recall = _rate(hits[k], misses[k]), _interval(own_hits, own_misses, delta)
        records.append(Record(names[k], verdicts[k], *figures, features[k], *precision, *recall))
    mixed = (sparse.csr_array(truth & ~chosen, dtype=int).T @ sparse.csr_array(chosen & ~truth, dtype=int)).tocoo()
    commonest = np.argsort(-mixed.data, kind="stable")[:_SHOWN]
    confusions = tuple(Confusion(names[mixed.row[at]], names[mixed.col[at]], int(mixed.data[at])) for at in commonest)
    suspects = _suspects(np.abs(truth - P) * (truth != chosen), truth, P, names)
    return Diagnosis(tuple(records), loss.name, measure, confusions, suspects, label_curves(answers, P, loss))


def _of_targets(
    answers: TargetAnswers, loss: Loss, delta: float, alone: Array, features: list[tuple[str, ...]]
) -> Diagnosis:
    truth, known = answers.truth, ~np.isnan(answers.truth)
    middles = np.array(
        [np.median(own[there]) if there.any() else 0 for own, there in zip(truth.T, known.T, strict=True)]
    )
    errors, power = np.nan_to_num(np.abs(truth - answers.chosen)), getattr(loss, "p", 1)
    # Only shares are taken, so any common unit will do. This one keeps the powers from overflowing.
    units = answers.units * max((errors / answers.units).max(), 1)
    sizes = (errors / units) ** power
    shares = (sizes * (sizes == sizes.max(1, keepdims=True)) if isinstance(loss, Linf) else sizes).sum(0)
    best = np.nansum(truth, axis=0) / np.maximum(known.sum(0), 1) if power == 2 else middles
    gains = 1 - sizes.sum(0) / np.maximum(np.nansum((np.abs(truth - best) / units) ** power, axis=0), 1e-300)
    upper = np.where((truth > middles).sum(0) >= (truth < middles).sum(0), truth > middles, truth >= middles)
    verdicts, p_values = _verdicts(upper[alone], answers.chosen[alone], known[alone], delta)
    counts, shares = known.sum(0).tolist(), (shares / max(shares.sum(), 1e-300)).tolist()
    records = tuple(
        Record(
            name,
            verdicts[k],
            counts[k],
            shares[k],
            float(max(gains[k], -1e6)),
            float(p_values[k]),
            features[k],
            error=float(errors[:, k].sum() / max(counts[k], 1)),
        )
        for k, name in enumerate(answers.names)
    )
    return Diagnosis(
        records, loss.name, "share of the loss", (), _suspects(sizes, truth, answers.chosen, answers.names)
    )


def _suspects(surprise: Array, truth: Array, scores: Array, names: Sequence[str]) -> tuple[Suspect, ...]:
    rows = np.argsort(-surprise.max(1), kind="stable")[:_SHOWN]
    cells = [(row, int(surprise[row].argmax())) for row in rows.tolist() if surprise[row].any()]
    return tuple(Suspect(row, names[k], float(truth[row, k]), float(scores[row, k])) for row, k in cells)


def _rate(hits: int, errors: int) -> float | None:
    return float(hits / (hits + errors)) if hits + errors else None


def _interval(hits: int, errors: int, delta: float) -> tuple[float, float]:
    return 1 - clopper_pearson_upper(errors, hits + errors, delta / 2), clopper_pearson_upper(
        hits, hits + errors, delta / 2
    )
