"""`labelwise.certify`: a model's risk on held-out rows, and how much higher its true risk can be."""

import html
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import joblib
import numpy as np

from labelwise.arrays import Array
from labelwise.assess.answers import own_model
from labelwise.assess.measuring import Measured, answers_of, measure, usual_loss
from labelwise.bounds.betting import betting_upper, ratio_upper
from labelwise.bounds.binomial import clopper_pearson_upper
from labelwise.errors import InputError, counted, quoted, visible, warn
from labelwise.estimator import TableEstimator, group_hashes
from labelwise.losses.base import Loss, RowLoss
from labelwise.losses.label_sets import FBeta, Jaccard, Subset
from labelwise.losses.names import LossLike, as_loss
from labelwise.losses.real import RealLoss
from labelwise.runtime.parts import Pieces, Whole
from labelwise.selection.folds import group_codes
from labelwise.tables.layout import Layout
from labelwise.tables.partitions import is_partitioned, paired, without_empty
from labelwise.tables.sketch import Overlap, row_hashes, text_hashes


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

    def _repr_html_(self) -> str:
        given = {name: value for name, value in asdict(self).items() if value not in (None, ())}
        return html_table(list(given), [list(given.values())])

    def __str__(self) -> str:
        return " ".join(
            [f"The held-out {self.loss} loss is {self.risk:.4f} (n = {self.n:,}).", self.sentence(), *self.notes]
        )


def html_table(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """For notebooks. The classes keep their typesetters away from dollar signs."""

    def text(cell: Any) -> str:
        if isinstance(cell, tuple):
            return ", ".join(map(text, cell))
        return f"{cell:.4g}" if isinstance(cell, float) else "" if cell is None else html.escape(visible(cell))

    lines = [
        [f"<th>{text(name)}</th>" for name in names],
        *([f"<td>{text(cell)}</td>" for cell in row] for row in rows),
    ]
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        + "".join(f"<tr>{''.join(line)}</tr>" for line in lines)
        + "</table>"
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
    given = None if loss is None else as_loss(loss)
    pieces: Pieces[tuple[Any, Any]] = without_empty(paired(X, Y)) if is_partitioned(X) else Whole((X, Y))
    parts = pieces.each(partial(_measured, model, given, clip))
    hashes = np.concatenate([hashes for _, hashes in parts])
    certificate = bounded(Measured.joined([measured for measured, _ in parts]), delta, groups, hashes)
    if (own := own_model(model, None)[0]) is None:
        unchecked = "A stream learner keeps no sketch of its rows, so it is for you to know that these are new."
        return replace(certificate, notes=(*certificate.notes, *[unchecked] * hasattr(model, "learn_one")))
    certificate = with_overlap(certificate, own.seen_.overlap(hashes), may_be_reused=True)
    if hasattr(own, "cut_") and (inner := own_model(own.estimator, None)[0]) and inner is not own.estimator:
        # A pipeline inside a guarantee has its own sketch, of the rows as they reach its last step.
        within = pieces.each(lambda piece: hashes_of(inner, own_model(own.estimator, piece[0])[1]))
        certificate = with_overlap(certificate, inner.seen_.overlap(np.concatenate(within)), may_be_reused=True)
    return certificate if (reason := dependence(own, groups)) is None else certificate.without_bound(reason)


def dependence(model: TableEstimator, groups: Any, layout: Layout | None = None) -> str | None:
    """Why these rows are not independent draws for this model, if the way in which it was trained shows that."""
    layout = layout or model.layout_
    if layout is not None and layout.time is not None:
        return f"rows ordered by {quoted(layout.time)} are not independent draws, and later rows may differ again"
    if groups is None:
        grouped = layout is not None and layout.group is not None
        return "the model's training rows came in groups, and none were given for these" if grouped else None
    shared = 0 if model.groups_ is None else int(np.isin(group_hashes(groups), model.groups_).sum())
    return f"{shared:,} of these groups also trained the model" if shared else None


def _measured(model: Any, loss: Loss | None, clip: float | None, piece: tuple[Any, Any]) -> tuple[Measured, Array]:
    """And the rows' hashes; for a model with no sketch, one hash of them all."""
    own, X = own_model(model, piece[0])
    if own is not None:
        return measure(answers_of(own, X, piece[1]), loss or own.loss_, clip), hashes_of(own, X)
    answers, trained_for = answers_of(model, *piece, loss), getattr(model, "loss_", None)
    usual = trained_for if isinstance(trained_for, Loss) else usual_loss(answers)
    return measure(answers, loss or usual, clip), text_hashes([joblib.hash(piece[0]) or ""])


def bounded(measured: Measured, delta: float, groups: Any, hashes: Array) -> Certificate:
    """The declared loss picks the method. Picking it by the values seen would void the bound."""
    loss, codes = measured.loss, None if groups is None else group_codes(groups, len(measured.values))
    values = group_means(measured.values, codes)
    plain = Certificate(
        loss.name, float(values.mean()), None, delta, len(values), "none", notes=_notes(measured, codes)
    )
    if measured.real:
        return _clipped(plain, measured, codes, hashes.tobytes())
    if measured.wholes is not None:
        wholes = group_means(measured.wholes, codes)
        plain = replace(plain, risk=float(values.sum() / max(wholes.sum(), 1e-300)))
        upper, method = ratio_upper(values, wholes, measured.n_outputs, delta, hashes.tobytes()), "betting-ratio"
    elif not isinstance(loss, RowLoss):
        reason = f"{loss.name} is not a mean over rows, nor a ratio of two. For a bound, use f1 or micro_f1"
        return replace(plain, risk=loss.risk_of(measured.tally), reason=reason)
    elif loss.zero_one and codes is None:
        upper, method = clopper_pearson_upper(round(values.sum()), len(values), delta), "clopper-pearson"
    else:
        upper, method = betting_upper(values, delta, hashes.tobytes()), "betting"
    if measured.names_from_rows and not isinstance(loss, Subset | FBeta | Jaccard):
        return plain.without_bound(f"{loss.name} needs a fixed list of labels, and the model gives none")
    return replace(plain, upper=max(upper, plain.risk), method=method)


def _clipped(plain: Certificate, measured: Measured, codes: Array | None, salt: bytes) -> Certificate:
    clip, notes = measured.clip, list(plain.notes)
    if clip is None or measured.partial is None:
        return plain.without_bound(f"{plain.loss} has no upper limit. Give clip, a level chosen without these rows")
    clipped = group_means(np.where(measured.partial, clip, np.minimum(measured.values, clip)), codes)
    if over := int((measured.values > clip).sum()):
        notes.append(f"The clip lowered the loss of {counted(over, 'row')}. Unclipped, the mean is {plain.risk:.4g}.")
    if gaps := int(measured.partial.sum()):
        notes.append(f"A target is not known in {counted(gaps, 'row')}; each is counted at its worst.")
    risk, upper = float(clipped.mean()), clip * betting_upper(np.minimum(clipped / clip, 1), plain.delta, salt)
    level = clip if isinstance(measured.loss, RealLoss) else None
    return replace(plain, risk=risk, upper=max(upper, risk), method="betting", clip=level, notes=tuple(notes))


def hashes_of(model: TableEstimator, X: Any) -> Array:
    return row_hashes(model._table(X), model.schema_)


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


def group_means(values: Array, codes: Array | None) -> Array:
    return values if codes is None else np.asarray(np.bincount(codes, values) / np.bincount(codes))


def _notes(measured: Measured, codes: Array | None) -> tuple[str, ...]:
    notes = ["The loss is the mean of the groups' means, and n counts groups."] * (codes is not None)
    if unknown := measured.n_unknown:
        notes.append(f"The truth is not known for {counted(unknown, 'label')}; each is counted at its worst.")
    if outside := measured.n_outside:
        notes.append(f"Labels that the model never saw occur in {counted(outside, 'row')}, and count as missed.")
    return tuple(notes)
