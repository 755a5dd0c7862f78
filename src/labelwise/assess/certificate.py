"""`labelwise.certify`: a model's risk on held-out rows, and how much higher its true risk can be."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, is_regressor

from labelwise.arrays import Array
from labelwise.assess.answers import LabelAnswers, label_answers, own_model
from labelwise.assess.clipping import TargetAnswers, target_answers
from labelwise.assess.worst_case import worst_losses, worst_risk
from labelwise.bounds.betting import betting_upper, ratio_upper
from labelwise.bounds.binomial import clopper_pearson_upper
from labelwise.errors import InputError, counted, warn
from labelwise.estimator import TableEstimator
from labelwise.losses.base import Loss, RowLoss
from labelwise.losses.label_sets import ErrorRate, FBeta, Hamming, Jaccard, Subset
from labelwise.losses.names import LossLike, as_label_loss, as_loss, as_target_loss
from labelwise.losses.pooled import MicroF1
from labelwise.losses.real import Lp, RealLoss
from labelwise.selection.folds import group_codes
from labelwise.tables.sketch import Overlap, row_hashes

Answers: TypeAlias = LabelAnswers | TargetAnswers
_GROUPED = "The loss is the mean of the groups' means, and n counts groups."


@dataclass(frozen=True)
class Certificate:
    """If the rows are independent draws that played no part in making the model, then with probability 1 - `delta`
    the true risk is at most `upper`. Where that cannot be promised, `upper` is None and `reason` says why."""

    loss: str
    risk: float
    upper: float | None
    delta: float
    n: int
    """The number of independent draws: rows, or groups."""
    method: str
    clip: float | None = None
    reason: str | None = None
    notes: tuple[str, ...] = ()

    def without_bound(self, reason: str) -> "Certificate":
        return replace(self, upper=None, method="none", reason=reason)

    def sentence(self) -> str:
        if self.upper is None:
            return f"No bound is given: {self.reason}."
        rounded_up = math.ceil(round(self.upper * 1e4, 6)) / 1e4
        loss = f"{self.loss} loss" + ("" if self.clip is None else f", clipped at {self.clip:.4g} a row,")
        return f"With {100 * (1 - self.delta):.10g}% confidence the true {loss} is at most {rounded_up:.4f}."

    def __str__(self) -> str:
        return " ".join(
            [f"The held-out {self.loss} loss is {self.risk:.4f} (n = {self.n:,}).", self.sentence(), *self.notes]
        )


def certify(
    model: Any,
    X: Any,
    Y: Any,
    *,
    loss: LossLike | None = None,
    delta: float = 0.05,
    groups: Any = None,
    clip: float | None = None,
) -> Certificate:
    """Bound the true risk of any object with `predict`, from rows that played no part in making it.

    `loss` defaults to the model's own; for another library's model, to Hamming loss, the error rate or l2. Where
    rows come in dependent `groups`, the bound is on the mean of the group means, and no group may have trained the
    model. A regression loss is cut off at `clip`, which our models fix from their training rows.
    """
    check_delta(delta)
    if not hasattr(model, "predict"):
        raise InputError(f"model is a {type(model).__name__}, which has no predict method. Give a fitted model.")
    own, rows = own_model(model, X)
    given = None if loss is None else as_loss(loss)
    answers = answers_of(model, X, Y, given) if own is None else answers_of(own, rows, Y, given)
    certificate = certify_answers(answers, given or (own.loss_ if own else usual_loss(answers)), delta, groups, clip)
    return certificate if own is None else with_overlap(certificate, overlap(own, rows), may_be_reused=True)


def answers_of(model: Any, X: Any, Y: Any, loss: Loss | None = None) -> Answers:
    regressor = isinstance(model, BaseEstimator) and is_regressor(model)
    real = regressor or (isinstance(loss, RealLoss) and not isinstance(model, TableEstimator))
    return target_answers(model, X, Y) if real else label_answers(model, X, Y)


def usual_loss(answers: Answers) -> Loss:
    return Lp(2) if isinstance(answers, TargetAnswers) else ErrorRate() if answers.single_class else Hamming()


def certify_answers(answers: Answers, loss: Loss, delta: float, groups: Any, clip: float | None = None) -> Certificate:
    if isinstance(answers, TargetAnswers):
        return _certify_targets(answers, as_target_loss(loss), delta, groups, answers.clip_level(loss, clip))
    if clip is not None:
        raise InputError("clip is for regression losses. A loss on labels is within [0, 1] already; leave clip out.")
    return _certify_labels(answers, as_label_loss(loss), delta, groups)


def _certify_targets(answers: TargetAnswers, loss: Loss, delta: float, groups: Any, clip: float | None) -> Certificate:
    codes, values = None if groups is None else group_codes(groups, len(answers)), answers.losses(loss)
    whole = _group_means(values, codes)
    if clip is None:
        reason = f"{loss.name} has no upper limit. Give clip, a level chosen without looking at these rows"
        return Certificate(loss.name, float(whole.mean()), None, delta, len(whole), "none", reason=reason)
    partial, notes = np.isnan(answers.truth).any(1), [_GROUPED] * (codes is not None)
    clipped = _group_means(np.where(partial, clip, np.minimum(values, clip)), codes)
    if over := int((values > clip).sum()):
        notes.append(f"The clip lowered the loss of {counted(over, 'row')}. Unclipped, the mean is {whole.mean():.4g}.")
    if partial.any():
        notes.append(f"A target is not known in {counted(int(partial.sum()), 'row')}; each is counted at its worst.")
    risk, upper = float(clipped.mean()), clip * betting_upper(np.minimum(clipped / clip, 1), delta)
    level = clip if isinstance(loss, RealLoss) else None
    return Certificate(loss.name, risk, max(upper, risk), delta, len(whole), "betting", level, notes=tuple(notes))


def _certify_labels(answers: LabelAnswers, loss: Loss, delta: float, groups: Any) -> Certificate:
    """The declared loss picks the method. Picking it by the values seen would void the bound."""
    codes = None if groups is None else group_codes(groups, len(answers))
    n = len(answers) if codes is None else int(codes.max()) + 1
    if isinstance(loss, RowLoss):
        values = _group_means(worst_losses(loss, answers), codes)
        risk, exact = float(values.mean()), loss.zero_one and codes is None
        upper = clopper_pearson_upper(round(values.sum()), n, delta) if exact else betting_upper(values, delta)
        certificate = Certificate(
            loss.name, risk, max(upper, risk), delta, n, "clopper-pearson" if exact else "betting"
        )
    elif isinstance(loss, MicroF1):
        errors, wholes = (
            _group_means(term, codes) for term in loss.terms(answers.worst_truth(), answers.chosen, answers.outside)
        )
        risk = float(errors.sum() / max(wholes.sum(), 1e-300))
        upper = ratio_upper(errors, wholes, len(answers.names), delta)
        certificate = Certificate(loss.name, risk, max(upper, risk), delta, n, "betting-ratio")
    else:
        reason = f"{loss.name} is not a mean over rows, nor a ratio of two. For a bound, use f1 or micro_f1"
        certificate = Certificate(loss.name, worst_risk(loss, answers), None, delta, n, "none", reason=reason)
    if answers.names_from_rows and not isinstance(loss, Subset | FBeta | Jaccard):
        certificate = certificate.without_bound(f"{loss.name} needs a fixed list of labels, and the model gives none")
    return replace(certificate, notes=_notes(answers, codes is not None))


def overlap(model: TableEstimator, X: Any) -> Overlap:
    return model.seen_.overlap(row_hashes(model._table(X), model.schema_))


def with_overlap(certificate: Certificate, found: Overlap, may_be_reused: bool) -> Certificate:
    if found.n_rows == 0:
        return certificate
    shared = f"{found.n_rows:,} of these rows also occur among the training rows"
    if found.reused and may_be_reused:
        warn(f"{shared}, so no bound is given. Certify on rows that the model has not seen.")
        return certificate.without_bound(f"{shared}, an overlap that chance does not explain")
    warn(f"{shared}. They are kept, as independent draws can repeat; if they are copies, group them.")
    return certificate


def check_delta(delta: float) -> None:
    if not isinstance(delta, Real) or not 0 < delta < 1:
        raise InputError(f"delta is {delta!r}. Give the chance that the bound may fail, between 0 and 1, such as 0.05.")


def _group_means(values: Array, codes: Array | None) -> Array:
    return values if codes is None else np.asarray(np.bincount(codes, values) / np.bincount(codes))


def _notes(answers: LabelAnswers, grouped: bool) -> tuple[str, ...]:
    notes = [_GROUPED] * grouped
    if unknown := int(answers.unknown.sum()):
        notes.append(f"The truth is not known for {counted(unknown, 'label')}; each is counted at its worst.")
    if outside := int(np.count_nonzero(answers.outside)):
        notes.append(f"Labels that the model never saw occur in {counted(outside, 'row')}, and count as missed.")
    return tuple(notes)
