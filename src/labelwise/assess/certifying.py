"""`labelwise.certify`: a model's risk on held-out rows, and how much higher its true risk can be."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from labelwise.assess.answers import check_model, own_model
from labelwise.assess.measuring import IN_DEVIATIONS, Measured, answers_of, measure, usual_loss
from labelwise.assess.provenance import Provenance, Vetting
from labelwise.bounds.betting import betting_upper, ratio_upper
from labelwise.bounds.binomial import clopper_pearson_upper
from labelwise.errors import counted, percent, warn
from labelwise.features.groups import group_codes
from labelwise.features.sketch import Overlap
from labelwise.losses.base import Loss, RowLoss
from labelwise.losses.label_sets import FBeta, Jaccard, Subset
from labelwise.losses.names import LossLike, as_loss
from labelwise.losses.real import RealLoss
from labelwise.models.certificate import COMMON_COPIES, Certificate, check_delta
from labelwise.runtime.arrays import Array
from labelwise.runtime.parts import Pieces, Whole
from labelwise.tables.partitions import is_partitioned, paired, without_empty

BY_GROUPS = "weighing groups alike"
_NEW_ROWS = "on rows with no near copy among the training rows"
_ENOUGH_TO_COMPARE, _CLEARLY = 10, 3
"""In rows, and in standard errors."""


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

    Where some rows are near copies of training rows, `new_rows` is a certificate for the others.
    """
    check_delta(delta)
    check_model(model)
    given = None if loss is None else as_loss(loss)
    provenance = Provenance.of(model)
    pieces: Pieces[tuple[Any, Any]] = without_empty(paired(X, Y)) if is_partitioned(X) else Whole((X, Y))
    measured, hashes = zip(*pieces.each(partial(_measured, model, provenance, given, clip)), strict=True)
    return certified(Measured.joined(measured), delta, groups, provenance.vet(hashes, groups))


def certified(
    measured: Measured, delta: float, groups: Any, vetting: Vetting, scope: tuple[str, ...] = ()
) -> Certificate:
    """All that can be stated of these rows. `scope` has what the caller knows to qualify it."""
    codes = None if groups is None else group_codes(groups, len(measured.values))
    scope = (*scope, *_scope(measured, codes))
    overlap, obstacle = vetting.overlap, vetting.obstacle
    if overlap is not None and _is_flattered_by_echoes(measured, overlap):
        overlap = overlap.with_echoes_as_copies()

    if overlap is not None and overlap.repeated and codes is None and obstacle is None:
        certificate = _bounded_with_repeats(measured, delta, overlap.draws())
    else:
        certificate = _bounded(measured, delta, codes)
    notes = (*_notes(measured, codes), *certificate.notes, *vetting.notes)
    certificate = replace(certificate, scope=scope, notes=notes)
    if overlap is not None and overlap.copies.any():
        certificate = _with_copies(certificate, overlap, _on_new_rows(measured, delta, codes, overlap, scope))
    if obstacle is None:
        return certificate

    # Another loss must not be advised where the rows would rule its bound out too, nor the other way round.
    remedy = obstacle.remedy and " ".join(filter(None, [obstacle.remedy, certificate.remedy]))
    refused = certificate.without_bound(obstacle.reason, remedy)
    if obstacle.spares_new_rows:
        warn(f"{obstacle.reason[0].upper()}{obstacle.reason[1:]}, so no bound is given on them.")
        return replace(refused, new_rows=certificate.new_rows)
    return refused


def group_means(values: Array, codes: Array | None) -> Array:
    return values if codes is None else np.asarray(np.bincount(codes, values) / np.bincount(codes))


def copies_scope(overlap: Overlap) -> tuple[str, ...]:
    if overlap.copy_share < COMMON_COPIES:
        return ()
    return (f"on rows of which {percent(overlap.copy_share)} have a near copy among the training rows",)


def _measured(
    model: Any, provenance: Provenance, loss: Loss | None, clip: float | None, piece: tuple[Any, Any]
) -> tuple[Measured, list[Array | None]]:
    """The losses on one piece of the rows, and their hashes."""
    X, Y = piece
    ours, rows = own_model(model, X)
    answers = answers_of(model, X, Y, loss) if ours is None else answers_of(ours, rows, Y)
    trained_for = getattr(model if ours is None else ours, "loss_", None)
    usual = trained_for if isinstance(trained_for, Loss) else usual_loss(answers)
    return measure(answers, loss or usual, clip), provenance.hashes(X)


def _bounded(measured: Measured, delta: float, codes: Array | None) -> Certificate:
    """The declared loss picks the method. Picking it by the values seen would void the bound."""
    loss = measured.loss
    values = group_means(measured.values, codes)
    plain = Certificate(loss.name, float(values.mean()), None, delta, len(values), "none")
    if measured.real:
        return _clipped(plain, measured, codes)
    if measured.wholes is not None:
        wholes, cap = group_means(measured.wholes, codes), measured.unseen_cap
        plain = replace(plain, risk=float(values.sum() / max(wholes.sum(), 1e-300)))
        upper = ratio_upper(values, wholes, measured.n_outputs + cap.most, delta * cap.share_of_delta)
        method = "betting-ratio"
    elif not isinstance(loss, RowLoss):
        reason = f"{loss.name} is not a mean over rows, nor a ratio of two"
        pooled = replace(plain, risk=loss.risk_of(measured.tally))
        return pooled.without_bound(reason, "For a bound, use the loss f1 or micro_f1.")
    elif loss.zero_one and codes is None:
        upper, method = clopper_pearson_upper(round(values.sum()), len(values), delta), "clopper-pearson"
    else:
        upper, method = betting_upper(values, delta), "betting"
    if measured.names_from_rows and not isinstance(loss, Subset | FBeta | Jaccard):
        reason = f"{loss.name} needs a fixed list of labels, and the model gives none"
        return plain.without_bound(reason, "For a bound, use the loss subset, f1 or jaccard.")
    return replace(plain, upper=max(upper, plain.risk), method=method)


def _clipped(plain: Certificate, measured: Measured, codes: Array | None) -> Certificate:
    clip, notes = measured.clip, []
    if clip is None or measured.partial is None:
        remedy = "For a bound, give certify a clip: a level chosen without these rows."
        return plain.without_bound(f"{plain.loss} has no upper limit", remedy)
    clipped = group_means(np.where(measured.partial, clip, np.minimum(measured.values, clip)), codes)
    if over := int((measured.values > clip).sum()):
        notes.append(f"The clip lowered the loss of {counted(over, 'row')}. Unclipped, the mean is {plain.risk:.4g}.")
    if gaps := int(measured.partial.sum()):
        notes.append(f"A target is not known in {counted(gaps, 'row')}; each is counted at its worst.")
    risk, upper = float(clipped.mean()), clip * betting_upper(np.minimum(clipped / clip, 1), plain.delta)
    level = clip if isinstance(measured.loss, RealLoss) else None
    return replace(plain, risk=risk, upper=max(upper, risk), method="betting", clip=level, notes=tuple(notes))


def _bounded_with_repeats(measured: Measured, delta: float, draws: Array) -> Certificate:
    """Equal rows are either copies of one draw or separate draws. The larger of the two bounds holds either way."""
    apart = _bounded(measured, delta, None)
    if apart.upper is None or draws.max() + 1 == len(draws):
        return apart
    together = _bounded(measured, delta, draws)
    wider = max(apart, together, key=lambda certificate: certificate.upper or 0)
    note = f"Some of these rows repeat each other, so the bound counts {len(draws):,} rows as {together.n:,} draws."
    return replace(apart, upper=wider.upper, method=wider.method, n=together.n, notes=(*apart.notes, note))


def _is_flattered_by_echoes(measured: Measured, overlap: Overlap) -> bool:
    """Whether the model does clearly better on texts that it knows. Which rows count as new does not hang on it."""
    known, new = measured.values[overlap.echoes], measured.values[overlap.new]
    if min(len(known), len(new)) < _ENOUGH_TO_COMPARE:
        return False
    standard_error = np.sqrt(known.var() / len(known) + new.var() / len(new))
    return bool(new.mean() - known.mean() > _CLEARLY * standard_error)


def _on_new_rows(
    measured: Measured, delta: float, codes: Array | None, overlap: Overlap, scope: tuple[str, ...]
) -> Certificate | None:
    """Once the model is trained, being new is a property of a row alone. So the new rows are independent draws too."""
    if not overlap.new.any() or not measured.by_row:
        return None
    units = np.unique((overlap.hashes if codes is None else codes)[overlap.new], return_inverse=True)[1]
    bound = _bounded_with_repeats if codes is None else _bounded
    return replace(bound(measured.rows(overlap.new), delta, units), scope=(*scope, _NEW_ROWS))


def _with_copies(certificate: Certificate, overlap: Overlap, new_rows: Certificate | None) -> Certificate:
    note = f"{overlap.n_copies:,} of these {len(overlap.copies):,} rows have a near copy among the training rows."
    if not overlap.new.any():
        note += " So they say nothing of the loss on new rows."
    elif new_rows is not None:
        note += f" On new rows the {new_rows.loss} loss is {new_rows.risk:.4f} (n = {new_rows.n:,})."
    if not overlap.reused:
        warn(f"{note} The copies are kept, as independent draws can repeat. If they are mistakes, remove them.")
    return replace(
        certificate,
        scope=(*certificate.scope, *copies_scope(overlap)),
        notes=(*certificate.notes, note),
        copy_share=overlap.copy_share,
        new_rows=new_rows,
    )


def _scope(measured: Measured, codes: Array | None) -> Iterator[str]:
    if measured.in_deviations:
        yield IN_DEVIATIONS
    if measured.wholes is not None:
        yield from measured.unseen_cap.scope()
    if codes is not None and measured.by_row:
        yield BY_GROUPS


def _notes(measured: Measured, codes: Array | None) -> Iterator[str]:
    if codes is not None and measured.by_row:
        yield "The loss is the mean of the groups' means, and n counts groups."
    if unknown := measured.n_unknown:
        yield f"The truth is not known for {counted(unknown, 'label')}; each is counted at its worst."
    if outside := measured.n_outside:
        fate = "count as missed" if measured.by_row else f"are no part of {measured.loss.name}"
        yield f"Labels that the model never saw occur in {counted(outside, 'row')}, and {fate}."
