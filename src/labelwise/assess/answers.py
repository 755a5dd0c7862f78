"""Any model's predictions, lined up with the truth."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from labelwise.errors import InputError
from labelwise.losses.base import Loss, RowLoss
from labelwise.losses.label_sets import ErrorRate, Hamming
from labelwise.losses.real import Lp
from labelwise.losses.traits import Reads
from labelwise.models.contract import Model, Predictor
from labelwise.models.estimator import TableEstimator, TargetEstimator
from labelwise.models.foreign import Foreign, is_regression, unwrapped
from labelwise.outputs.ancestry import Ancestry
from labelwise.outputs.labels import Labels, as_labels, class_name
from labelwise.outputs.matrices import NO_LABEL, in_form_of, top_entries
from labelwise.outputs.prediction import Gathered, gathered
from labelwise.outputs.targets import as_targets
from labelwise.runtime.arrays import Array, Matrix
from labelwise.tables.inputs import check_lengths, warn_of_other_index


@dataclass(frozen=True)
class LabelAnswers:
    """A classifier's answers beside the truth. `truth`, `chosen` and `unknown` are boolean, rows x its labels.

    If the model scores only a shortlist of labels for each row, they and `probabilities` are CSR.
    """

    truth: Matrix
    chosen: Matrix
    unknown: Matrix
    outside: Array
    """Per row, the number of true labels that the model has no column for."""
    names: tuple[str, ...]
    single_class: bool
    names_from_rows: bool = False
    """Whether the list of labels had to be gathered from these rows, as the model has none."""
    listed: bool = False
    """Whether the truth came as lists of names, so that a later row could have any label."""
    probabilities: Matrix | None = None
    """Rows x labels, if they were asked for and the model gives any."""
    needs_review: Array | None = None
    """Per row, if the model marks rows for review."""
    outside_names: tuple[str, ...] = ()
    """The true labels that `outside` counts."""
    rankings: Mapping[int, Array] = field(default_factory=dict)
    """For each k that was asked for, what `ranking` returns."""
    ancestry: Ancestry | None = None
    """The model's hierarchy, if it has one."""
    with_ancestors: bool = False
    """Whether the truth was given its labels' ancestors, as the model's answers have them."""
    unseen: Labels | None = None
    """Which row has which of the labels that `outside` counts."""

    def __len__(self) -> int:
        return len(self.outside)

    @property
    def shortlisted(self) -> bool:
        """Whether the matrices are CSR, as the model scores only a shortlist of labels for each row."""
        return bool(sparse.issparse(self.chosen))

    def ranking(self, k: int) -> Array:
        """Rows x at most `k` places: the positions of each row's likeliest labels, as `predict_top` gives them.

        A row whose shortlist is shorter ends in `NO_LABEL`.
        """
        if k in self.rankings:
            return self.rankings[k]
        if self.probabilities is None:
            raise InputError(
                "A loss of rankings needs a score for each label, and the model gives none. "
                "Give a model that has predict_proba, or use the loss f1 or hamming."
            )
        labels, probabilities = top_entries(self.probabilities, k)
        # A label that only these rows name has the probability 0. To rank it would let their truth shape the answer.
        return np.where(probabilities > 0, labels, NO_LABEL) if self.names_from_rows else labels

    def with_truth(self, truth: Matrix) -> "LabelAnswers":
        """The same answers beside this truth, in which no label is unknown."""
        return replace(self, truth=truth, unknown=self.unknown > self.unknown)

    def worst_truth(self) -> Matrix:
        """The truth, with every unknown label taken as the opposite of the answer."""
        if self.shortlisted and self.unknown.nnz == 0:
            return self.truth
        return (self.truth > self.unknown) + (self.unknown > self.chosen)

    def best_truth(self) -> Matrix:
        """The truth, with every unknown label taken as the answer."""
        return (self.truth > self.unknown) + self.unknown * self.chosen

    def rows(self, which: Array) -> "LabelAnswers":
        return replace(
            self,
            truth=self.truth[which],
            chosen=self.chosen[which],
            unknown=self.unknown[which],
            outside=self.outside[which],
            probabilities=None if self.probabilities is None else self.probabilities[which],
            needs_review=None if self.needs_review is None else self.needs_review[which],
            rankings={k: ranking[which] for k, ranking in self.rankings.items()},
            unseen=None if self.unseen is None else self.unseen.rows(which),
        )

    def part(self, rows: Array, n_labels: int) -> "LabelAnswers":
        """Some rows' answers for the first `n_labels` labels, as a stream had them before the others came."""
        some = self.rows(rows)
        return replace(
            some,
            truth=some.truth[:, :n_labels],
            chosen=some.chosen[:, :n_labels],
            unknown=some.unknown[:, :n_labels],
            names=self.names[:n_labels],
            probabilities=None,
            rankings={},
        )

    def of_label(self, name: str) -> "LabelAnswers":
        """The answers for one label alone."""
        column = [self.names.index(name)]
        return LabelAnswers(
            truth=self.truth[:, column],
            chosen=self.chosen[:, column],
            unknown=self.unknown[:, column],
            outside=np.zeros(len(self), int),
            names=(name,),
            single_class=False,
        )


@dataclass(frozen=True)
class TargetAnswers:
    """A regressor's answers, `chosen`, beside the `truth`. Both are rows x its targets, in the user's units."""

    truth: Array
    chosen: Array
    names: tuple[str, ...]
    units: Array
    """What counts as an error of 1, per target."""
    training_errors: Array | None
    """Out-of-fold predictions less the truth, in the user's units, if the model keeps any."""

    def __len__(self) -> int:
        return len(self.truth)

    def losses(self, loss: RowLoss) -> Array:
        """Each row's loss, with unknown targets left out."""
        units = self.units_for(loss)
        with np.errstate(over="ignore"):
            return loss.per_row(self.truth / units, self.chosen / units)

    def units_for(self, loss: Loss) -> Array | int:
        """What the targets are divided by for this loss. A user's function takes them as they are."""
        return self.units if loss.traits.standardised else 1

    def in_deviations(self, loss: Loss) -> bool:
        """Whether this loss counts errors in standard deviations, and not in the user's units."""
        return bool(np.any(self.units_for(loss) != 1))


Answers: TypeAlias = LabelAnswers | TargetAnswers


def answers_of(
    model: Predictor,
    X: Any,
    Y: Any,
    loss: Loss | None = None,
    *,
    with_scores: bool = False,
    judged_by: Iterable[Loss | None] = (),
) -> Answers:
    """Ask the model once. Where it does not say whether it gives labels or real values, `loss` tells.

    The answers have the rankings that are read by `loss`, by the model's loss, and by those in `judged_by`.
    """
    model, rows = unwrapped(model, X)
    if isinstance(model, Model):
        gives_values = model._gives_values
    else:
        gives_values = is_regression(model) or (loss is not None and loss.traits.reads is Reads.VALUES)
    if gives_values:
        return _target_answers(model, rows, Y)
    return label_answers(model, rows, Y, with_scores=with_scores, judged_by=(loss, *judged_by))


def usual_loss(answers: Answers) -> Loss:
    """The loss for a model that names none."""
    if isinstance(answers, TargetAnswers):
        return Lp(2)
    return ErrorRate() if answers.single_class else Hamming()


def batch_loss(model: Predictor, answers: Answers) -> Loss:
    """The loss that a batch model of ours was trained for; for any other model, the usual one."""
    return model.loss_ if isinstance(model, TableEstimator) else usual_loss(answers)


def label_answers(
    model: Predictor, X: Any, Y: Any, *, with_scores: bool = False, judged_by: Iterable[Loss | None] = ()
) -> LabelAnswers:
    """Ask a classifier once, and line its answers up with `Y`. `judged_by` is as for `answers_of`."""
    model, X = unwrapped(model, X)
    warn_of_other_index(X, Y)
    if isinstance(model, Model):
        answers = _of_our_model(model, X, model._truth(Y), with_scores, _ranks_read([model.loss_, *judged_by]))
        return replace(answers, ancestry=model._ancestry, with_ancestors=model._adds_ancestors)
    ranks = _ranks_read(judged_by)
    answers = _of_foreign_model(Foreign(model), X, as_labels(Y), with_scores or bool(ranks))
    return replace(answers, rankings={k: answers.ranking(k) for k in ranks})


def _ranks_read(losses: Iterable[Loss | None]) -> set[int]:
    """The lengths of the rankings that these losses read."""
    return {loss.traits.ranks for loss in losses if loss is not None and loss.traits.ranks}


def _of_our_model(model: Model, X: Any, given: Labels, with_scores: bool, ranks: set[int]) -> LabelAnswers:
    if model._gives_values:
        raise InputError("The model predicts real values, and this needs one that predicts labels.")
    predicted = gathered(model._predictions(X), with_scores=with_scores, ranks=ranks)
    classes = model.single_classes_
    if (classes is None) != (given.classes is None):
        form = "rows x labels" if classes is None else "one class per row"
        raise InputError(f"The model was trained on {form}. Give Y in that form too.")
    names = model.label_names_ if classes is None else map(class_name, classes)
    return _lined_up(predicted, given, tuple(names), names_from_rows=False)


def _of_foreign_model(model: Foreign, X: Any, given: Labels, with_scores: bool) -> LabelAnswers:
    labels = model.labels(X)
    names = model.label_names(labels, given)
    predicted = Gathered(
        decision=labels.aligned(names)[0].positive.toarray(),
        scores=model.probabilities(X, names) if with_scores and model.has_probabilities else None,
        needs_review=None,
        rankings={},
    )
    return _lined_up(predicted, given, names, names_from_rows=labels.form in ("sets", "classes"))


def _lined_up(predicted: Gathered, given: Labels, names: tuple[str, ...], *, names_from_rows: bool) -> LabelAnswers:
    check_lengths(predicted.decision.shape[0], len(given))
    labels, outside = given.aligned(names)
    occurring = [name for name, count in zip(given.names, given.support, strict=True) if count]
    return LabelAnswers(
        truth=in_form_of(predicted.decision, labels.positive),
        chosen=predicted.decision,
        unknown=in_form_of(predicted.decision, labels.unknown),
        outside=outside,
        outside_names=tuple(sorted(set(occurring).difference(names))) if outside.any() else (),
        names=names,
        single_class=given.classes is not None,
        names_from_rows=names_from_rows,
        listed=labels.form == "sets",
        probabilities=predicted.scores,
        needs_review=predicted.needs_review,
        rankings=predicted.rankings,
        unseen=given.other_than(names) if outside.any() else None,
    )


def _target_answers(model: Predictor, X: Any, Y: Any) -> TargetAnswers:
    warn_of_other_index(X, Y)
    targets = as_targets(Y)
    predicted = as_targets(model.predict(X))
    check_lengths(len(predicted), len(targets))
    if predicted.unknown.nnz:
        raise InputError("The model's predict returned NaN. It must give a number for every target.")
    if isinstance(model, TargetEstimator):
        names = tuple(model.label_names_)
        return TargetAnswers(targets.aligned(names), predicted.matrix, names, model.units_, model.errors_)
    names = predicted.names if predicted.form == "columns" else targets.names
    return TargetAnswers(targets.aligned(names), predicted.aligned(names), names, np.ones(len(names)), None)
