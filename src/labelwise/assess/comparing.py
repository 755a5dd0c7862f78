"""`labelwise.compare`: which of two models is better, and how sure that is."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from labelwise.assess import differences
from labelwise.assess.answers import Answers, LabelAnswers, answers_of, usual_loss
from labelwise.assess.certifying import NEW_ROWS, copies_scope, weighing_scope, why_unbounded
from labelwise.assess.comparison import Comparison, Standing
from labelwise.assess.differences import Difference
from labelwise.assess.measuring import IN_DEVIATIONS, WITH_ANCESTORS, Measured, measure
from labelwise.assess.metrics import RowRate, rate_tallies
from labelwise.assess.pairing import label_changes, paired_answers
from labelwise.assess.provenance import Obstacle, Provenance, Vetting
from labelwise.assess.weighting import ROWS_ALIKE, Weighting, alike_scope, given_weighting
from labelwise.errors import counted, listed
from labelwise.features.groups import group_codes
from labelwise.features.sketch import Overlap
from labelwise.losses.base import Loss
from labelwise.losses.names import LossLike, as_loss
from labelwise.losses.traits import Reads
from labelwise.models.certificate import check_delta
from labelwise.models.contract import Model, Predictor
from labelwise.models.foreign import check_model, unwrapped
from labelwise.runtime.arrays import Array
from labelwise.runtime.figures import setting


class Contender(NamedTuple):
    """A model, its answers, and what is known of whether the rows are new to it."""

    model: Predictor
    answers: Answers
    vetting: Vetting


def compare(
    a: Predictor,
    b: Predictor,
    X: Any,
    Y: Any,
    loss: LossLike | None = None,
    delta: float = 0.05,
    *,
    groups: Any = None,
    clip: float | None = None,
    sample_weight: Any = None,
    max_weight: float | None = None,
) -> Comparison:
    """Find which of two models has the lower true loss, from rows that played no part in making either.

    The rows must be independent draws from the source of the future ones. Where that is seen not to hold, as when they
    trained either model, there is a difference but no interval.

    Parameters
    ----------
    a, b : fitted models
        Ours, or any objects with `predict`. If their labels differ, both are judged on all of them.
    X, Y
        The rows and their true labels or targets.
    loss : str, loss object or callable, optional
        By default that of the first model that is ours; or else Hamming loss, the error rate or l2.
    delta : float, default 0.05
        The chance that the interval may miss the true difference.
    groups : array-like, optional
        Each row's group, as for `certify`.
    clip : float, optional
        The level at which a regression loss is cut off. By default, the higher of those that our models fixed.
    sample_weight : array of shape (rows,), optional
        How much each row counts, as for `certify`. The weighted losses are then compared.
    max_weight : float, optional
        The level at which weights are cut off. By default, the largest weight that trained either model.

    Returns
    -------
    Comparison
        With the `difference`, which is the loss of `a` less that of `b`, and its `lower` and `upper` ends. Its `a` and
        `b` have each model's `loss`, `precision`, `recall` and share `automated`, and `labels` has each label's errors.

    Examples
    --------
    >>> import numpy as np
    >>> import labelwise as lw
    >>> X = np.random.default_rng(0).normal(size=(1000, 3))
    >>> Y = X[:, :2] > 0
    >>> many = lw.MultilabelLogistic().fit(X[:500], Y[:500])
    >>> few = lw.MultilabelLogistic().fit(X[:6], Y[:6])
    >>> comparison = lw.compare(many, few, X[500:], Y[500:], loss="hamming")
    >>> comparison.lower < comparison.difference < comparison.upper < 0
    True
    """
    check_delta(delta)
    check_model(a)
    check_model(b)
    given = None if loss is None else as_loss(loss)

    def contender(model: Predictor) -> Contender:
        provenance = Provenance.of(model)
        answers = answers_of(model, X, Y, given, judged_by=trained_losses_of((a, b)))
        return Contender(model, answers, provenance.vet([provenance.hashes(X)], groups))

    first = contender(a)
    weighting = given_weighting((a, b), sample_weight, max_weight, len(first.answers))
    return compared(first, contender(b), Y, given, delta, groups=groups, clip=clip, weighting=weighting)


def compared(
    a: Contender,
    b: Contender,
    Y: Any,
    given_loss: Loss | None,
    delta: float,
    *,
    groups: Any,
    clip: float | None = None,
    weighting: Weighting | None = None,
    scope: tuple[str, ...] = (),
) -> Comparison:
    """All that can be stated of two models' answers. `scope` has the clauses that the caller knows to qualify it."""
    trained_losses = trained_losses_of((a.model, b.model))
    loss = given_loss or next(iter(trained_losses), None) or usual_loss(a.answers)
    a_answers, b_answers = paired_answers(a.answers, b.answers, Y, loss)
    a_measured = measure(a_answers, loss, clip, weighting)
    b_measured = measure(b_answers, loss, clip, weighting)
    common_cap = max(a_measured.cap, b_measured.cap, key=lambda cap: cap.most)
    a_measured = replace(a_measured, cap=common_cap)
    b_measured = replace(b_measured, cap=common_cap)
    codes = None if groups is None else group_codes(groups, len(a_answers))
    a_standing = _standing(a_answers, a_measured)
    b_standing = _standing(b_answers, b_measured)
    notes = [*_notes(a, b, a_measured), *dict.fromkeys((*a.vetting.notes, *b.vetting.notes))]
    if given_loss is None and len({each.name for each in trained_losses}) > 1:
        notes.append(f"The second model was trained for {trained_losses[1].name}, and is judged here by {loss.name}.")
    if any(_review_marks(answers) is not None for answers in (a_answers, b_answers)):
        scope = (*scope, "with no review")
    if a_measured.with_ancestors:
        scope = (*scope, WITH_ANCESTORS)
    scope = (*scope, *alike_scope((a.model, b.model), weighting))
    plain = Comparison(
        loss=loss.name,
        difference=a_standing.loss - b_standing.loss,
        delta=delta,
        n=len(a_answers),
        scope=(*scope, IN_DEVIATIONS) if a_measured.in_deviations else scope,
    )

    common_clip = max(filter(None, (a_measured.clip, b_measured.clip)), default=None)
    obstacle = _unbounded(a_measured, b_measured, common_clip)
    if obstacle is not None:
        uncapped = None if weighting is None else replace(weighting, cap=None)
        found = _refused(replace(plain, scope=(*plain.scope, *weighing_scope(uncapped, None))), obstacle)
    else:
        if isinstance(a_answers, LabelAnswers) and isinstance(b_answers, LabelAnswers):
            difference = differences.of_labels((a_answers, b_answers), (a_measured, b_measured))
        else:
            difference = differences.of_targets(a_measured, b_measured, common_clip or 1.0)
        plain = replace(plain, scope=(*plain.scope, *_scope(a_measured, common_clip, codes)))
        found = _vetted(plain, difference, a_measured, codes, (a.vetting, b.vetting))
        notes += [] if weighting is None else weighting.notes()
    label_measure = "1 - F1" if isinstance(a_answers, LabelAnswers) else "mean absolute error"
    return replace(
        found,
        notes=(*found.notes, *notes),
        a=a_standing,
        b=b_standing,
        labels=label_changes(a_answers, b_answers),
        label_measure=label_measure if weighting is None else f"{label_measure}, {ROWS_ALIKE}",
    )


def trained_losses_of(models: Iterable[Predictor]) -> list[Loss]:
    """The losses of those models that are ours. Unless the user names a loss, the first of them judges both."""
    inner_models = [unwrapped(model, None)[0] for model in models]
    return [model.loss_ for model in inner_models if isinstance(model, Model)]


def _unbounded(a: Measured, b: Measured, clip: float | None) -> Obstacle | None:
    """Why the loss itself allows no interval, if it does not."""
    if a.lacks_a_target is not None and clip is None:
        return Obstacle(f"{a.loss.name} has no upper limit", "For one, give a clip: a level chosen without these rows.")
    return why_unbounded(a) or why_unbounded(b)


def _vetted(
    plain: Comparison,
    difference: Difference,
    measured: Measured,
    codes: Array | None,
    vettings: tuple[Vetting, Vetting],
) -> Comparison:
    """The comparison with such intervals as the rows allow: on all of them, and on those new to both models.

    `measured` is the loss of either.
    """
    overlaps = [vetting.overlap for vetting in vettings if vetting.overlap is not None]
    overlap = Overlap.with_any(overlaps) if overlaps else None
    obstacles = [vetting.obstacle for vetting in vettings if vetting.obstacle is not None]
    repeats = overlap.draws() if overlap is not None and overlap.repeated and codes is None else None
    found = _bounded(plain, difference, np.arange(plain.n), codes, repeats)
    if obstacles:
        found = _refused(found, obstacles[0])
    if overlap is None or not overlap.copies.any():
        return found

    note = f"{overlap.n_copies:,} of these {plain.n:,} rows have a near copy among a model's training rows."
    found = replace(found, scope=(*found.scope, *copies_scope(overlap)), notes=(*found.notes, note))
    if not measured.has_weight(overlap.new) or not all(obstacle.only_copies for obstacle in obstacles):
        return found
    new = np.flatnonzero(overlap.new)
    new_codes = None if codes is None else np.unique_inverse(codes[new]).inverse_indices
    new_repeats = np.unique_inverse(overlap.hashes[new]).inverse_indices if codes is None else None
    on_new_rows = _bounded(replace(plain, scope=(*plain.scope, NEW_ROWS)), difference, new, new_codes, new_repeats)
    return replace(found, new_rows=on_new_rows)


def _bounded(
    plain: Comparison, difference: Difference, rows: Array, codes: Array | None, repeats: Array | None
) -> Comparison:
    """The comparison on some rows. `repeats` gives equal rows one number, if they may be copies of one draw.

    They may as well be separate draws, so the interval then covers those of both readings.
    """
    readings = [codes] if repeats is None else [None, repeats]
    intervals = [difference.interval(rows, reading, plain.delta) for reading in readings]
    observed = difference.observed(rows, codes)
    units = readings[-1]
    return replace(
        plain,
        difference=observed,
        lower=min(observed, *(interval.lower for interval in intervals)),
        upper=max(observed, *(interval.upper for interval in intervals)),
        n=len(rows) if units is None else int(units.max()) + 1,
    )


def _refused(comparison: Comparison, obstacle: Obstacle) -> Comparison:
    return replace(comparison, lower=None, upper=None, reason=obstacle.reason, remedy=obstacle.remedy)


def _standing(answers: Answers, measured: Measured) -> Standing:
    rates = {name: RowRate.of(tally).mean for name, tally in rate_tallies(answers, measured.weights).items()}
    marks = _review_marks(answers)
    return Standing(
        loss=measured.loss.risk_of(measured.tally),
        precision=rates.get("precision"),
        recall=rates.get("recall"),
        automated=1.0 if marks is None else float(1 - marks.mean()),
    )


def _review_marks(answers: Answers) -> Array | None:
    return answers.needs_review if isinstance(answers, LabelAnswers) else None


def _scope(measured: Measured, clip: float | None, codes: Array | None) -> Iterator[str]:
    if clip is not None and measured.loss.traits.reads is Reads.VALUES:
        yield f"with each row's loss clipped at {setting(clip)}"
    if measured.denominators is not None:
        yield from measured.cap.scope()
    yield from weighing_scope(measured.weighting, codes)


def _notes(a: Contender, b: Contender, measured: Measured) -> Iterator[str]:
    if measured.n_outputs > min(len(a.answers.names), len(b.answers.names)):
        one_sided = sorted(set(a.answers.names) ^ set(b.answers.names))
        yield f"Only one of the models has {listed(one_sided, 5)}. The other counts as never choosing it."
    if measured.n_unknown:
        yield f"The truth is not known for {counted(measured.n_unknown, 'label')}; an interval allows for any."
    if measured.n_outside:
        names = listed(measured.outside_names, 5)
        yield f"Labels that neither model has occur in {counted(measured.n_outside, 'row')}: {names}."
