"""The main job as one call: split, fit and certify."""

from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
from sklearn.base import clone

from labelwise.assess.drift.watching import with_scores
from labelwise.assess.guarantees.coverage import Coverage
from labelwise.assess.guarantees.covered import with_intervals
from labelwise.assess.guarantees.model import GuaranteedModel, without_guarantees
from labelwise.assess.guarantees.stretching import CoverageTest
from labelwise.errors import InputError, check_choice, listed, warn
from labelwise.features.reference import Reference
from labelwise.losses.names import LossLike, as_label_loss, as_target_loss
from labelwise.models.certificate import check_delta
from labelwise.models.classifier import MultilabelClassifier
from labelwise.models.estimator import TableEstimator
from labelwise.models.regressor import MultitargetRegressor
from labelwise.models.search.sizing import MEGABYTE
from labelwise.models.voting.majority import MajorityVote
from labelwise.models.voting.splits import SPLITS
from labelwise.outputs.labels import Labels
from labelwise.outputs.targets import Targets
from labelwise.report.levels import Price
from labelwise.runtime.checks import check_positive
from labelwise.runtime.parts import Whole
from labelwise.tables.layout import Layout, no_labels_error
from labelwise.tables.table import Table
from labelwise.workflow.covering import calibrated, calibrating_split, with_coverage
from labelwise.workflow.evaluating import Evaluation, evaluate
from labelwise.workflow.later_files import features
from labelwise.workflow.promising import Request, price_of_guarantee, promised
from labelwise.workflow.splitting import group_names, split
from labelwise.workflow.vocabulary import Vocabulary
from labelwise.workflow.weights import check_weights, n_counted, row_weights

Estimator: TypeAlias = MultilabelClassifier | MultitargetRegressor | MajorityVote
_GUARANTEE_SHARE = 0.25
_GUARANTEE_BYTES_PER_ROW = 9
"""Each guarantee keeps a record of its own of the rows that trained the model or tested it."""


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """How the rows are used. The fields are the arguments of `labelwise.fit`, where `demands` is called `guarantee`."""

    holdout: float = 0.2
    delta: float = 0.05
    seed: int = 0
    min_support: int = 0
    refit: bool = False
    request: Request = field(default_factory=Request)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)


@dataclass(frozen=True)
class Outcome:
    """A trained model, and how it did on the rows that were `held_out`, if there were any."""

    model: TableEstimator
    training_rows: int
    evaluation: Evaluation | None
    held_out: Table | None = None
    price: Price | None = None
    """What its guarantee costs on those rows, if that changed its answers."""
    coverage: Coverage | None = None
    """How its intervals fare on those rows, if it has any."""

    @property
    def vote(self) -> MajorityVote | None:
        """The vote that the model is, or that its guarantees wrap."""
        inner = without_guarantees(self.model)
        return inner if isinstance(inner, MajorityVote) else None


def default_estimator(
    loss: LossLike | None, *, for_targets: bool, effort: str, embed: str | None = None, n_jobs: int, seed: int
) -> MultilabelClassifier | MultitargetRegressor:
    """The unfitted model for a loss. With none given, that is f1 for labels and l2 for targets."""
    if for_targets:
        return MultitargetRegressor(
            as_target_loss(loss or "l2"), effort=effort, embed=embed, n_jobs=n_jobs, random_state=seed
        )
    return MultilabelClassifier(
        as_label_loss(loss or "f1"), effort=effort, embed=embed, n_jobs=n_jobs, random_state=seed
    )


def voted(voter: MultilabelClassifier | MultitargetRegressor, split_name: str, n_voters: int) -> MajorityVote:
    """A vote of copies of `voter`. The vote takes over its threads."""
    if isinstance(voter, MultitargetRegressor):
        raise InputError("--vote is for labels and classes. The model for --targets is an average already.")
    check_choice("--vote", split_name, SPLITS)
    return MajorityVote(
        clone(voter).set_params(n_jobs=None),
        split_name,
        per_label=not as_label_loss(voter.loss).traits.all_or_nothing,  # Or else the whole set is what counts.
        max_voters=n_voters,
        shuffle=True,  # Files are often sorted.
        n_jobs=voter.n_jobs,
        random_state=voter.random_state,
    )


def fit_and_certify(
    estimator: Estimator, table: Table, test: Table | None, layout: Layout, settings: FitOptions
) -> Outcome:
    """Train on `table`, and certify on `test` if there is one, or else on a part of `table` that is held out."""
    check_delta(settings.delta)
    if not layout.outputs:
        raise no_labels_error(table)
    held_out: Table | None
    if test is None:
        training, held_out = split(table, layout, settings.holdout, settings.seed)
    else:
        training, held_out = table, layout.prepared(test)
        for name in _used_columns(layout):  # A missing column should not cost a whole training run to find.
            held_out.require(name, f"though {table.source} has")
    check_weights(layout, table, held_out)
    if settings.request.stages:
        if settings.refit:
            raise InputError("--refit would void what --guarantee and --max-loss promise. Leave one out.")
        fit_guaranteed = _fit_covered if layout.form == "targets" else _fit_guaranteed
        smaller, size_notes = _with_room_for_guarantees(estimator, len(training), len(settings.request.stages))
        model, training = fit_guaranteed(smaller, training, layout, settings)
        model.notes_ = [*model.notes_, *size_notes]
    else:
        model = _fit(estimator, training, layout, settings)
    if held_out is None:
        _remember_reference(model, training, None, layout)
        return Outcome(model, n_counted(training, layout), None)
    evaluation = evaluate(
        model, Whole(held_out), layout_of(model), model.loss_, settings.delta, drawn_at_random=test is None
    )
    if settings.refit:
        everything = table if test is None else _stacked(held_out, table, layout)
        refitted = _fit(estimator, everything, layout, settings)
        _remember_reference(refitted, everything, None, layout)
        return Outcome(refitted, n_counted(everything, layout), _voided(evaluation))
    _remember_reference(model, training, held_out, layout, is_apart=test is not None or layout.time is not None)
    model._remember_certificate(evaluation.certificate)
    evaluation, coverage = with_coverage(evaluation, model, Whole(held_out), layout_of(model))
    if (covered := with_intervals(model)) is not None:
        covered._remember_coverage(coverage)
    price = price_of_guarantee(model, held_out, layout_of(model))
    return Outcome(model, n_counted(training, layout), evaluation, held_out, price, coverage)


def _remember_reference(
    model: TableEstimator, training: Table, held_out: Table | None, layout: Layout, *, is_apart: bool = False
) -> None:
    """Give the model what `drift` needs. Held-out rows that `is_apart` were not drawn from among the training rows.

    The certificate is of their source, so they then stand for it in the columns too.
    """
    inner = without_guarantees(model)
    assert isinstance(inner, TableEstimator)
    X = features(training, layout)
    reference = inner.reference_ or Reference.of(X, inner.schema_, group_names(training, layout))
    if held_out is not None:
        X_held_out = inner._table(features(held_out, layout))
        groups = group_names(held_out, layout)
        if is_apart:
            reference = reference.counted_on(X_held_out, inner.schema_, groups)
        reference = with_scores(inner, reference, X_held_out, groups)
    inner._remember_reference(reference)


def layout_of(model: TableEstimator) -> Layout:
    """The layout of a model that was trained from a file. It also says which rare labels were set aside."""
    assert model.layout_ is not None
    return model.layout_


def _used_columns(layout: Layout) -> tuple[str, ...]:
    about_rows = [name for name in (layout.group, layout.weight) if name]
    return tuple(dict.fromkeys([*layout.outputs, *layout.features, *about_rows]))


def _stacked(test: Table, training: Table, layout: Layout) -> Table:
    """The rows of both tables, in the columns that a fit uses."""
    used = _used_columns(layout)
    return Table.stacked([features(test, replace(layout, features=used)), training.select(used)])


def _voided(evaluation: Evaluation) -> Evaluation:
    """The evaluation without its bound, which does not hold for a model that was trained again."""
    reason = "--refit trained the saved model on the held-out rows too. The loss shown is that of the model before it"
    before = evaluation.certificate
    remedy = before.remedy if before.upper is None else "To get a bound, evaluate it on rows that it has not seen."
    return replace(evaluation, certificate=before.without_bound(reason, remedy))


def _with_room_for_guarantees(estimator: Estimator, n_rows: int, n_guarantees: int) -> tuple[Estimator, list[str]]:
    """The estimator with any `max_size` lowered by what the guarantees will add to its file, and a note on that."""
    max_size = estimator.get_params().get("max_size")
    if max_size is None:
        return estimator, []
    check_positive("max_size", max_size, hint="It is in MB.")
    kept = round(n_guarantees * n_rows * _GUARANTEE_BYTES_PER_ROW / MEGABYTE, 4)
    note = f"Of max_size={max_size:g}, the guarantee's record of the rows takes up to {kept:g} MB."
    if kept >= max_size:
        raise InputError(f"{note} Raise it (--max-size), or leave it out.")
    return clone(estimator).set_params(max_size=round(max_size - kept, 4)), [note]


def _fit_guaranteed(
    estimator: Estimator, table: Table, layout: Layout, settings: FitOptions
) -> tuple[TableEstimator, Table]:
    """The model, and the rows that trained it. The demands and `max_loss` are tested on separate rows."""
    if layout.time is not None:
        raise InputError(
            "Nothing can be promised of labels under --time. Leave it out, or leave out --guarantee and --max-loss."
        )
    request = settings.request
    classifier = estimator.estimator if isinstance(estimator, MajorityVote) else estimator
    hierarchy = settings.vocabulary.hierarchy
    nodes = () if hierarchy is None else hierarchy.names  # Which of them become labels is checked after training.
    request.check(as_label_loss(classifier.loss), (*layout.labels(table).names, *nodes))
    training = table
    testing_parts = []
    for number in range(len(request.stages)):
        training, part = split(training, layout, _GUARANTEE_SHARE, (settings.seed + 1 + number) % 2**32)
        assert part is not None
        testing_parts.append(part)
    model = _fit(estimator, training, layout, settings)
    guaranteed = promised(model, testing_parts, layout_of(model), request, settings.delta)
    assert isinstance(guaranteed, GuaranteedModel)
    return guaranteed, training


def _fit_covered(
    estimator: Estimator, table: Table, layout: Layout, settings: FitOptions
) -> tuple[TableEstimator, Table]:
    """The model with intervals, and the rows that trained it. The others calibrate the intervals."""
    demands = settings.request.coverage_demands()
    test = CoverageTest(demands, layout.outputs, settings.delta)
    training, calibrating = calibrating_split(table, layout, test, (settings.seed + 1) % 2**32)
    model = _fit(estimator, training, layout, settings)
    return calibrated(model, calibrating, layout_of(model), demands, settings.delta, set_aside_by_us=True), training


def _fit(estimator: Estimator, table: Table, layout: Layout, settings: FitOptions) -> TableEstimator:
    """A copy of `estimator`, trained on all of `table`."""
    outputs, layout = training_outputs(table, layout, settings.min_support)
    model = settings.vocabulary.unfitted(estimator, outputs.names, layout)
    weighting = {} if layout.weight is None else {"sample_weight": row_weights(table, layout)}
    model.fit(features(table, layout), outputs, groups=group_names(table, layout), **weighting)
    model._remember_layout(layout)
    return model


def training_outputs(table: Table, layout: Layout, min_support: int) -> tuple[Labels | Targets, Layout]:
    """What a model learns from these rows, and a layout that names any labels that were set aside."""
    outputs = layout.read_outputs(table)
    if isinstance(outputs, Labels) and outputs.classes is None:
        return _supported(outputs, table, layout, min_support)
    if min_support:
        raise InputError(
            "--min-support sets rare labels aside, and has no meaning for --targets or --classes. Leave it out."
        )
    return outputs, layout


def _supported(labels: Labels, table: Table, layout: Layout, min_support: int) -> tuple[Labels, Layout]:
    """The labels that at least `min_support` rows have, and a layout that names the others."""
    if labels.n_labels and not labels.n_known.any():
        raise InputError(f"{table.source}: no label is known in any row, so there is nothing to learn. Use predict.")
    rare = labels.support < min_support
    if rare.any() and rare.all():
        raise InputError(
            f"No label has {min_support} training rows; the most is {labels.support.max()}. Lower --min-support."
        )
    if rare.any():
        layout = replace(layout, set_aside=tuple(labels.names[at] for at in np.flatnonzero(rare)))
        labels = labels.columns(np.flatnonzero(~rare))
        warn(f"Labels with under {min_support} training rows are set aside: {listed(layout.set_aside)}.")
    return labels, replace(layout, min_support=min_support)
