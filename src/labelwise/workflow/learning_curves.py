"""Loss against training rows, measured on one held-out part and extrapolated."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import clone

from labelwise.assess.answers import Answers, LabelAnswers, answers_of
from labelwise.assess.metrics import label_errors
from labelwise.assess.planning import LearningCurve, PowerLaw
from labelwise.assess.weighting import ROWS_ALIKE, Weighting
from labelwise.errors import InputError, quoted, suggestion
from labelwise.losses.base import Loss
from labelwise.losses.names import LossLike
from labelwise.outputs.matrices import cells_at, placed, without
from labelwise.report.curves import draw_learning_curve
from labelwise.report.figures import picture_format, save_figure
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.files import check_writable
from labelwise.runtime.seeds import coins
from labelwise.tables.formats.detect import read_table
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.layout import Layout, Roles, find_layout, no_labels_error
from labelwise.tables.table import Table
from labelwise.workflow.file_patterns import files_behind
from labelwise.workflow.fitting import Estimator, default_estimator, training_outputs
from labelwise.workflow.later_files import features
from labelwise.workflow.planning import Plan, plan_by_curve
from labelwise.workflow.splitting import group_names, split_for_a_curve
from labelwise.workflow.weights import row_weights

_REPEATS = 3
_REFITS = 200
_HELD_OUT_PARTS = 20
_SHOWN_OUTPUTS = 4
_LEAST_EXAMPLES = 5
"""A label with fewer held-out rows is not among the weakest, as its F1 is mostly luck."""


def plan_from_file(
    data: str,
    roles: Roles,
    options: ReadOptions,
    *,
    loss: LossLike | None,
    effort: str,
    seed: int,
    target: float | None,
    plot: str,
    show: Sequence[str],
    min_support: int,
) -> tuple[LearningCurve, Plan]:
    """Measure the file's learning curve, draw it to `plot`, and extrapolate it to the loss `target`.

    The outputs named in `show` get curves of their own; with none named, the weakest do.
    """
    picture_format(plot)
    check_writable([plot], files_behind(data))
    table = roles.prepared(read_table(data, options))
    layout = find_layout(table, roles)
    estimator = default_estimator(loss, for_targets=layout.form == "targets", effort=effort, n_jobs=-1, seed=seed)
    curve = learning_curve(estimator, table, layout, seed, show=show, min_support=min_support)
    save_figure(lambda figure: draw_learning_curve(curve, target, figure), plot)
    return curve, plan_by_curve(curve, target, plot)


def learning_curve(
    estimator: Estimator, table: Table, layout: Layout, seed: int, *, show: Sequence[str], min_support: int
) -> LearningCurve:
    """Train on ever more of the rows, a few random draws at each size, and measure all on one held-out part."""
    if not layout.outputs:
        raise no_labels_error(table)
    if (all_weights := row_weights(table, layout)) is not None:
        table = table.rows(np.flatnonzero(all_weights))  # Or a small draw might have no row that counts.
    training, held_out, sizes = split_for_a_curve(table, layout, seed)
    outputs, fitted_layout = training_outputs(training, layout, min_support)
    if show:
        in_the_file = layout.read_outputs(table, outputs.names).names
        show = [_spelt_as_in(in_the_file, name) for name in show]
    X = features(training, layout)
    about_rows = {"groups": group_names(training, layout), "sample_weight": row_weights(training, layout)}
    weights = row_weights(held_out, layout)

    def trained_on(rows: Array) -> tuple[Loss, Answers]:
        given = {name: values[rows] for name, values in about_rows.items() if values is not None}
        model = clone(estimator).fit(X.rows(rows), outputs.rows(rows), **given)
        truth = fitted_layout.read_outputs(held_out, model.label_names_)
        return model.loss_, answers_of(model, features(held_out, layout), truth)

    rng = coins(seed, "learning curve")
    orders = [rng.permutation(len(training)) for _ in range(_REPEATS)]
    tallies_by_size = []
    output_losses_by_size = []
    for size in sizes:
        progress.step(f"Training on {size:,} rows")
        n_draws = 1 if size == len(training) else _REPEATS
        draws = [trained_on(np.sort(order[:size])) for order in orders[:n_draws]]
        tallies_by_size.append([_tallies(loss, answers, weights) for loss, answers in draws])
        output_losses_by_size.append(np.mean([_output_losses(answers) for _, answers in draws], axis=0))
    loss, final = draws[0]

    losses = np.array([np.mean([loss.risk_of(parts.sum(0)) for parts in each]) for each in tallies_by_size])
    curves = np.transpose(output_losses_by_size)
    if isinstance(final, LabelAnswers):
        notes = [f"These figures are measured {clause}." for clause in fitted_layout.label_scope(len(final.names))]
    elif loss.traits.in_users_units:
        notes = [f"{loss.name} counts errors in the targets' own units."]
    else:
        notes = ["A named loss counts errors in standard deviations of the held-out targets."]
    if weights is not None:
        weighted = Weighting(weights, cap=None, column=layout.weight).clause()
        notes.append(f"The loss is measured {weighted}, and the single outputs {ROWS_ALIKE}.")
    return LearningCurve(
        loss=loss.name,
        sizes=sizes,
        losses=losses,
        weakest=_named(show, final, curves) if show else _weakest(final, curves),
        are_named=bool(show),
        output_measure="1 - F1" if isinstance(final, LabelAnswers) else "mean error in standard deviations",
        fit=PowerLaw.through(sizes, losses),
        refits=tuple(PowerLaw.through(sizes, _resampled(loss, tallies_by_size, rng)) for _ in range(_REFITS)),
        notes=tuple(notes),
    )


def _resampled(loss: Loss, tallies_by_size: list[list[Array]], rng: np.random.Generator) -> Array:
    """The loss at each size, for one of its draws, on one bootstrap sample of the held-out parts."""
    n_parts = len(tallies_by_size[0][0])
    parts = rng.integers(n_parts, size=n_parts)
    drawn = [draws[rng.integers(len(draws))] for draws in tallies_by_size]
    return np.array([loss.risk_of(by_part[parts].sum(0)) for by_part in drawn])


def _spelt_as_in(names: Sequence[str], name: str) -> str:
    """The output that `name` stands for. Case is a label's commonest one, so it can differ from split to split."""
    found = name if name in names else {each.casefold(): each for each in names}.get(name.casefold())
    if found is None:
        raise InputError(f"--show: the rows have no label or target {quoted(name)}.{suggestion(name, names)}")
    return found


def _named(names: Sequence[str], final: Answers, curves: Array) -> dict[str, Array]:
    """The curves of these outputs. A label that the model lacks is never found, so its F1 is 0."""
    by_name = dict(zip(final.names, curves, strict=True))
    return {name: by_name.get(name, np.ones(curves.shape[1])) for name in names}


def _weakest(final: Answers, curves: Array) -> dict[str, Array]:
    """The curves of the outputs that do worst at the last size. `curves` is outputs x sizes."""
    worst_first = np.argsort(-curves[:, -1])
    if isinstance(final, LabelAnswers):
        worst_first = worst_first[final.truth.sum(0)[worst_first] >= _LEAST_EXAMPLES]
    return {final.names[output]: curves[output] for output in worst_first[:_SHOWN_OUTPUTS].tolist()}


def _tallies(loss: Loss, answers: Answers, weights: Array | None) -> Array:
    """The loss's tally on each of a few parts of the held-out rows."""
    if isinstance(answers, LabelAnswers):
        truth = answers.truth
        chosen = _known_answer(loss, answers)
    else:
        units = _spreads(answers) if loss.traits.standardised else 1
        truth = answers.truth / units
        chosen = answers.chosen / units
    weights = np.ones(len(answers)) if weights is None else weights
    outside = np.zeros(len(answers), int)
    n_parts = min(_HELD_OUT_PARTS, len(answers))
    parts = [slice(first, None, n_parts) for first in range(n_parts)]
    return np.array([loss.weighted_tally(truth[part], chosen[part], outside[part], weights[part]) for part in parts])


def _known_answer(loss: Loss, answers: LabelAnswers) -> Matrix:
    """What the loss reads, without the labels whose truth is not known. A ranking comes as falling scores."""
    if not loss.traits.ranks:
        return without(answers.chosen, answers.unknown)
    ranking = answers.ranking(loss.traits.ranks)
    scores = np.arange(ranking.shape[1], 0, -1) * ~cells_at(answers.unknown, ranking)
    return placed(ranking, scores, len(answers.names))


def _output_losses(answers: Answers) -> Array:
    """1 - F1 of each label, or each target's mean error in standard deviations."""
    if not isinstance(answers, LabelAnswers):
        return np.asarray(np.nanmean(np.abs(answers.truth - answers.chosen), axis=0) / _spreads(answers))
    return label_errors(answers)


def _spreads(answers: Answers) -> Array:
    """The held-out targets' standard deviations, which give the same units at every size."""
    return np.asarray(np.maximum(np.nanstd(answers.truth, axis=0), 1e-300))
