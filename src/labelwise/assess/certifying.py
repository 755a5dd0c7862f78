"""`labelwise.certify`: a model's risk on held-out rows, and how much higher its true risk can be."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from labelwise.assess.answers import answers_of, usual_loss
from labelwise.assess.measuring import IN_DEVIATIONS, WITH_ANCESTORS, Measured, measure
from labelwise.assess.provenance import Obstacle, Provenance, Vetting
from labelwise.assess.weighting import NO_CAP, Weighting, alike_scope, given_weighting
from labelwise.bounds.terms import Terms
from labelwise.errors import InputError, counted, listed, percent, warn
from labelwise.features.groups import group_codes
from labelwise.features.sketch import Overlap
from labelwise.losses.base import Loss
from labelwise.losses.names import LossLike, as_loss
from labelwise.losses.traits import Reads
from labelwise.models.certificate import COMMON_COPIES, Certificate, check_delta
from labelwise.models.contract import Model, Predictor
from labelwise.models.foreign import check_model, unwrapped
from labelwise.runtime.arrays import Array
from labelwise.runtime.figures import figure
from labelwise.runtime.parts import Pieces, Whole
from labelwise.tables.partitions import is_partitioned, paired, without_empty

BY_GROUPS = "weighing groups alike"
NEW_ROWS = "on rows with no near copy among the training rows"
_ROWS_TO_COMPARE = 10
_CLEAR_STANDARD_ERRORS = 3


def certify(
    model: Predictor,
    X: Any,
    Y: Any,
    *,
    loss: LossLike | None = None,
    delta: float = 0.05,
    groups: Any = None,
    clip: float | None = None,
    sample_weight: Any = None,
    max_weight: float | None = None,
) -> Certificate:
    """Bound a model's true risk, its mean loss on all future rows, from rows that played no part in making it.

    The rows must be independent draws from the source of the future ones. Where that is seen not to hold, as when
    they trained the model, the certificate gives their loss and the reason, but no bound.

    Parameters
    ----------
    model : fitted model
        One of ours, or any object with `predict`.
    X, Y
        The rows and their true labels or targets, in the forms that the model's `fit` takes. They may be Dask data.
    loss : str, loss object or callable, optional
        By default the model's own. For another library's model it is Hamming loss, the error rate or l2.
    delta : float, default 0.05
        The chance that the bound may be wrong.
    groups : array-like, optional
        Each row's group, where rows are dependent within groups. The bound is then on the mean of the groups' means,
        and no group may have trained the model.
    clip : float, optional
        The level at which a row's regression loss is cut off, in that loss's units: for rmse, the targets' own. Our
        models fix one from their training rows.
    sample_weight : array of shape (rows,), optional
        How much each row counts. The bound is then on the weighted loss. A weight must be a fact about its row alone.
    max_weight : float, optional
        The level at which weights are cut off, chosen without these rows. By default the largest weight that trained
        our model. With neither, weights allow no bound.

    Returns
    -------
    Certificate
        With the `risk` seen and its `upper` bound. Where some rows are near copies of training rows, `new_rows` is a
        certificate for the others.

    Examples
    --------
    >>> import numpy as np
    >>> import labelwise as lw
    >>> X = np.random.default_rng(0).normal(size=(1000, 3))
    >>> Y = X[:, :2] > 0
    >>> model = lw.MultilabelLogistic().fit(X[:500], Y[:500])
    >>> certificate = lw.certify(model, X[500:], Y[500:], loss="hamming")
    >>> certificate.n, certificate.risk < certificate.upper < 0.05
    (500, True)
    """
    check_delta(delta)
    check_model(model)
    given = None if loss is None else as_loss(loss)
    if sample_weight is not None and is_partitioned(X):
        raise InputError("Partitioned data takes no sample_weight. Give rows in memory, or use evaluate --weight.")
    provenance = Provenance.of(model)

    pieces: Pieces[tuple[Any, Any]] = without_empty(paired(X, Y)) if is_partitioned(X) else Whole((X, Y))
    weighting_of = partial(given_weighting, [model], sample_weight, max_weight)
    parts, hashes = zip(*pieces.each(partial(_measured, model, provenance, given, clip, weighting_of)), strict=True)
    measured = Measured.joined(parts)
    return certified(measured, delta, groups, provenance.vet(hashes, groups), alike_scope([model], measured.weighting))


def certified(
    measured: Measured, delta: float, groups: Any, vetting: Vetting, scope: tuple[str, ...] = ()
) -> Certificate:
    """All that can be stated of these rows. `scope` has the clauses that the caller knows to qualify it."""
    codes = None if groups is None else group_codes(groups, len(measured.values))
    if measured.weighting is not None and not measured.by_row:  # It has no bound, for which a cap would be needed.
        measured = replace(measured, weighting=replace(measured.weighting, cap=None))
    scope = (*scope, *_scope(measured, codes))
    overlap = vetting.overlap
    if overlap is not None and _is_flattered_by_echoes(measured, overlap):
        overlap = overlap.with_echoes_as_copies()

    if overlap is not None and overlap.repeated and codes is None and vetting.obstacle is None:
        certificate = _bounded_with_repeats(measured, delta, overlap.draws())
    else:
        certificate = _bounded(measured, delta, codes)
    notes = (*_notes(measured, codes), *certificate.notes, *vetting.notes)
    certificate = replace(certificate, scope=scope, notes=notes)
    if overlap is not None and overlap.copies.any():
        certificate = _with_copies(certificate, overlap, _on_new_rows(measured, delta, codes, overlap, scope))
    return certificate if vetting.obstacle is None else _refused(certificate, vetting.obstacle)


def copies_scope(overlap: Overlap) -> tuple[str, ...]:
    """The clause that says how many rows are near copies of training rows, if they are common."""
    if overlap.copy_share < COMMON_COPIES:
        return ()
    return (f"on rows of which {percent(overlap.copy_share)} have a near copy among the training rows",)


def weighing_scope(weighting: Weighting | None, codes: Array | None) -> Iterator[str]:
    """The clauses that say how much each row or group counts, unless all rows count alike."""
    if weighting is not None:
        yield weighting.clause()
    if codes is not None:
        yield BY_GROUPS if weighting is None else "weighing each group by its rows' mean weight"


def why_unbounded(measured: Measured) -> Obstacle | None:
    """Why this loss has no bound on any rows, if it has none. A clip is another matter."""
    loss = measured.loss
    if not measured.by_row:
        reason = f"{loss.name} is not a mean over rows, nor a ratio of two"
        return Obstacle(reason, "For a bound, use the loss f1 or micro_f1.")
    if measured.names_from_rows and not loss.traits.ignores_absent_labels:
        reason = f"{loss.name} needs a fixed list of labels, and the model gives none"
        return Obstacle(reason, "For a bound, use the loss subset, f1 or jaccard.")
    if measured.weighting is not None and measured.weighting.cap is None:
        return NO_CAP
    return None


def _measured(
    model: Predictor,
    provenance: Provenance,
    loss: Loss | None,
    clip: float | None,
    weighting_of: Callable[[int], Weighting | None],
    piece: tuple[Any, Any],
) -> tuple[Measured, list[Array | None]]:
    """The losses on one piece of the rows, and their hashes. `weighting_of` takes the number of rows."""
    X, Y = piece
    inner, rows = unwrapped(model, X)
    answers = answers_of(inner, rows, Y, loss)
    default = inner.loss_ if isinstance(inner, Model) else usual_loss(answers)
    return measure(answers, loss or default, clip, weighting_of(len(answers))), provenance.hashes(X)


def _refused(certificate: Certificate, obstacle: Obstacle) -> Certificate:
    """The certificate without the bounds that the obstacle rules out."""
    # If the loss allows no bound either, it takes both remedies to get one.
    remedies = filter(None, [obstacle.remedy, certificate.remedy])
    remedy = None if obstacle.remedy is None else " ".join(remedies)
    refused = certificate.without_bound(obstacle.reason, remedy)
    if obstacle.only_copies:
        warn(f"{obstacle.reason[0].upper()}{obstacle.reason[1:]}, so no bound is given on them.")
        return replace(refused, new_rows=certificate.new_rows)
    return refused


def _bounded(measured: Measured, delta: float, codes: Array | None) -> Certificate:
    """The loss and, if it allows one, its bound. `codes` numbers each row's group, if rows come in groups."""
    loss = measured.loss
    weighted = measured.weighting is not None
    terms = measured.terms().by_group(codes)
    risk = terms.observed ** (1 / loss.traits.root)
    plain = Certificate(loss.name, risk=risk, upper=None, delta=delta, n=len(terms), method="none", weighted=weighted)
    if measured.lacks_a_target is not None:
        return _clipped(plain, measured, measured.lacks_a_target, codes)
    if obstacle := why_unbounded(measured):
        risk = plain.risk if measured.by_row else loss.risk_of(measured.tally)
        return replace(plain, risk=risk).without_bound(obstacle.reason, obstacle.remedy)
    betting = "betting" if loss.traits.by_row and not weighted else "betting-ratio"
    method = "clopper-pearson" if terms.zero_one else betting
    return replace(plain, upper=max(terms.upper_bound(delta), plain.risk), method=method)


def _clipped(plain: Certificate, measured: Measured, lacks_a_target: Array, codes: Array | None) -> Certificate:
    """`plain`, which has the unclipped loss on real targets, with the clipped loss and its bound in its place."""
    clip = measured.clip
    obstacle = why_unbounded(measured)
    if clip is None:
        remedy = "For a bound, give certify a clip: a level chosen without these rows."
        remedy = remedy if obstacle is None else f"{remedy} {obstacle.remedy}"
        return plain.without_bound(f"{plain.loss} has no upper limit", remedy)
    if obstacle is not None:
        return plain.without_bound(obstacle.reason, obstacle.remedy)
    root = measured.loss.traits.root
    notes = []
    if over := int((measured.values ** (1 / root) > clip).sum()):
        unclipped = f"Unclipped, the {'mean' if root == 1 else plain.loss} is {figure(plain.risk)}."
        notes.append(f"The clip lowered the loss of {counted(over, 'row')}. {unclipped}")
    if gaps := int(lacks_a_target.sum()):
        notes.append(f"A target is not known in {counted(gaps, 'row')}; each is counted at its worst.")
    terms = Terms.of_mean(np.where(lacks_a_target, 1, measured.clipped(clip))).weighted(measured.shares).by_group(codes)
    risk = clip * terms.observed ** (1 / root)
    upper = clip * terms.upper_bound(plain.delta) ** (1 / root)
    is_unbounded = measured.loss.traits.reads is Reads.VALUES
    return replace(
        plain,
        risk=risk,
        upper=max(upper, risk),
        method="betting-ratio" if plain.weighted else "betting",
        clip=clip if is_unbounded else None,
        notes=tuple(notes),
    )


def _bounded_with_repeats(measured: Measured, delta: float, draws: Array) -> Certificate:
    """The bound where some rows are equal. `draws` gives equal rows the same number.

    They are either copies of one draw or separate draws, and the larger of those two bounds holds either way.
    """
    apart = _bounded(measured, delta, None)
    if apart.upper is None or draws.max() + 1 == len(draws):
        return apart
    together = _bounded(measured, delta, draws)
    wider = max(apart, together, key=lambda certificate: certificate.upper or 0)
    note = f"Some of these rows repeat each other, so the bound counts {len(draws):,} rows as {together.n:,} draws."
    return replace(apart, upper=wider.upper, method=wider.method, n=together.n, notes=(*apart.notes, note))


def _is_flattered_by_echoes(measured: Measured, overlap: Overlap) -> bool:
    """Whether the model does clearly better on echoes than on new rows.

    An echo shares a text with a training row, and differs in other columns. It is never among the new rows, whatever
    this test says.
    """
    known = measured.values[overlap.echoes]
    new = measured.values[overlap.new]
    if min(len(known), len(new)) < _ROWS_TO_COMPARE:
        return False
    standard_error = np.sqrt(known.var() / len(known) + new.var() / len(new))
    return bool(new.mean() - known.mean() > _CLEAR_STANDARD_ERRORS * standard_error)


def _on_new_rows(
    measured: Measured, delta: float, codes: Array | None, overlap: Overlap, scope: tuple[str, ...]
) -> Certificate | None:
    """The certificate for the rows with no near copy in training.

    Once the model is trained, being new is a property of a row alone. So the new rows are independent draws too.
    """
    if not measured.has_weight(overlap.new) or not measured.by_row:
        return None
    keys = overlap.hashes if codes is None else codes
    _, units = np.unique(keys[overlap.new], return_inverse=True)
    bound = _bounded_with_repeats if codes is None else _bounded
    return replace(bound(measured.rows(overlap.new), delta, units), scope=(*scope, NEW_ROWS))


def _with_copies(certificate: Certificate, overlap: Overlap, new_rows: Certificate | None) -> Certificate:
    """The certificate, with all that it must say of the near copies among its rows."""
    note = f"{overlap.n_copies:,} of these {len(overlap.copies):,} rows have a near copy among the training rows."
    if not overlap.new.any():
        note += " So they say nothing of the loss on new rows."
    elif new_rows is not None:
        note += f" On new rows the {new_rows.loss} loss is {figure(new_rows.risk)} (n = {new_rows.n:,})."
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
    """The clauses that belong in the certificate's own sentence."""
    if measured.in_deviations:
        yield IN_DEVIATIONS
    if measured.with_ancestors:
        yield WITH_ANCESTORS
    if measured.denominators is not None:
        yield from measured.cap.scope()
    yield from weighing_scope(measured.weighting, codes if measured.by_row else None)


def _notes(measured: Measured, codes: Array | None) -> Iterator[str]:
    """The sentences that follow the certificate's."""
    if codes is not None and measured.by_row:
        root = "" if measured.loss.traits.root == 1 else "the root of "
        mean = "mean" if measured.weighting is None else "weighted mean"
        yield f"The loss is {root}the {mean} of the groups' means, and n counts groups."
    if measured.weighting is not None:
        yield from measured.weighting.notes()
    if unknown := measured.n_unknown:
        yield f"The truth is not known for {counted(unknown, 'label')}; each is counted at its worst."
    if outside := measured.n_outside:
        fate = "count as missed" if measured.by_row else f"are no part of {measured.loss.name}"
        names = listed(measured.outside_names, 5)
        yield f"Labels that the model never saw occur in {counted(outside, 'row')}, and {fate}: {names}."
