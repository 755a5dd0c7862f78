"""Two models' answers on the same rows, brought to the same columns and units."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from labelwise.assess.answers import Answers, LabelAnswers, TargetAnswers
from labelwise.assess.comparison import LabelChange
from labelwise.assess.metrics import label_errors
from labelwise.errors import InputError, listed
from labelwise.losses.base import Loss
from labelwise.outputs.ancestry import with_ancestors
from labelwise.outputs.labels import Labels, as_labels, position_names
from labelwise.outputs.matrices import NO_LABEL, in_form_of


def paired_answers(a: Answers, b: Answers, Y: Any, loss: Loss) -> tuple[Answers, Answers]:
    """Both answers, over every label that either model has. A model never chooses a label that it lacks."""
    if isinstance(a, TargetAnswers) and isinstance(b, TargetAnswers):
        return _paired_targets(a, b)
    if not (isinstance(a, LabelAnswers) and isinstance(b, LabelAnswers)):
        raise mixed_kinds_error()
    if a.shortlisted != b.shortlisted:
        a, b = _as_sparse(a), _as_sparse(b)
    a, b = _under_one_hierarchy(a, b, loss)
    given = as_labels(Y)
    by_position = position_names(given.n_labels)
    if given.form == "columns" and set(given.names) != set(by_position):  # A model with no names takes those of Y.
        a, b = (replace(each, names=given.names) if each.names == by_position else each for each in (a, b))
    if a.names == b.names:
        return a, b
    if given.form == "array" and by_position in (a.names, b.names) and len(a.names) == len(b.names):
        names = b.names if a.names == by_position else a.names
        return replace(a, names=names), replace(b, names=names)
    if given.form == "array":
        raise InputError("The models' labels differ in their names or order. Give Y as a frame, or as sets of names.")
    if a.ancestry is not None and (a.with_ancestors or b.with_ancestors):
        given = with_ancestors(given, a.ancestry.hierarchy)
    names = tuple(dict.fromkeys((*a.names, *b.names)))
    return _widened(a, given, names), _widened(b, given, names)


def mixed_kinds_error() -> InputError:
    return InputError("One model predicts labels and the other real values. Compare two of one kind.")


def _under_one_hierarchy(a: LabelAnswers, b: LabelAnswers, loss: Loss) -> tuple[LabelAnswers, LabelAnswers]:
    """Where ancestors count, both models must be judged by the same ones. A model with no hierarchy borrows one."""
    if not loss.traits.counts_ancestors and a.with_ancestors != b.with_ancestors:
        raise InputError(
            f"Only one of the models answers with its labels' ancestors, so {loss.name} would judge them by different "
            "truths. Compare them by the loss hierarchical_f1."
        )
    if not (loss.traits.counts_ancestors or a.with_ancestors):
        return a, b
    if a.ancestry and b.ancestry and set(a.ancestry.hierarchy.pairs()) != set(b.ancestry.hierarchy.pairs()):
        raise InputError("The models' hierarchies differ, so their losses cannot be compared. Train both with one.")
    return replace(a, ancestry=a.ancestry or b.ancestry), replace(b, ancestry=b.ancestry or a.ancestry)


def _as_sparse(answers: LabelAnswers) -> LabelAnswers:
    return replace(
        answers,
        truth=sparse.csr_array(answers.truth),
        chosen=sparse.csr_array(answers.chosen),
        unknown=sparse.csr_array(answers.unknown),
        probabilities=None,
    )


def _widened(answers: LabelAnswers, given: Labels, names: tuple[str, ...]) -> LabelAnswers:
    labels, outside = given.aligned(names)
    position = {name: k for k, name in enumerate(names)}
    moved = np.array([position[name] for name in answers.names], int)
    rows, columns = answers.chosen.nonzero()
    chosen = sparse.csr_array((np.ones(len(rows), bool), (rows, moved[columns])), (len(answers), len(names)))
    return replace(
        answers,
        truth=in_form_of(answers.chosen, labels.positive),
        chosen=in_form_of(answers.chosen, chosen),
        unknown=in_form_of(answers.chosen, labels.unknown),
        probabilities=None,
        rankings={k: np.where(each == NO_LABEL, NO_LABEL, moved[each]) for k, each in answers.rankings.items()},
        outside=outside,
        unseen=given.other_than(names) if outside.any() else None,
        outside_names=tuple(name for name in answers.outside_names if name not in position),
        names=names,
    )


def _paired_targets(a: TargetAnswers, b: TargetAnswers) -> tuple[TargetAnswers, TargetAnswers]:
    """Errors are counted in the units of the first model that has any."""
    if set(a.names) == set(b.names):
        order = [b.names.index(name) for name in a.names]
        errors = None if b.training_errors is None else b.training_errors[:, order]
        b = TargetAnswers(b.truth[:, order], b.chosen[:, order], a.names, b.units[order], errors)
    elif not np.array_equal(a.truth, b.truth, equal_nan=True):
        raise InputError(f"One model predicts {listed(a.names)} and the other {listed(b.names)}. They must agree.")
    units = b.units if a.training_errors is None else a.units
    return replace(a, units=units), replace(b, units=units)


def label_changes(a: Answers, b: Answers) -> tuple[LabelChange, ...]:
    """Each label's error under both models, from the largest gain for `b` to its largest loss.

    A label's change is weighed by the root of its number of rows, or the rarest would lead by chance.
    """
    if isinstance(a, LabelAnswers) and isinstance(b, LabelAnswers):
        rows = a.truth.sum(0)
        errors = [label_errors(a), label_errors(b)]
        weights = np.sqrt(rows)
    else:
        assert isinstance(a, TargetAnswers)
        rows = (~np.isnan(a.truth)).sum(0)
        errors = [np.nansum(np.abs(each.truth - each.chosen), axis=0) / np.maximum(rows, 1) for each in (a, b)]
        weights = 1 / a.units
    a_errors, b_errors = errors
    order = np.argsort((b_errors - a_errors) * weights, kind="stable")
    return tuple(
        LabelChange(a.names[k], int(rows[k]), float(a_errors[k]), float(b_errors[k])) for k in order if rows[k]
    )
