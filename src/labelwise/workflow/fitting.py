"""The main job as one call: split, fit and certify."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from labelwise.assess.guarantees.demands import as_demands
from labelwise.assess.guarantees.testing import guarantee
from labelwise.errors import InputError, check_choice, listed, warn
from labelwise.losses.label_sets import Subset
from labelwise.losses.names import LossLike, as_label_loss, as_target_loss
from labelwise.models.certificate import check_delta
from labelwise.models.classifier import MultilabelClassifier
from labelwise.models.regressor import MultitargetRegressor
from labelwise.models.voting.majority import MajorityVote
from labelwise.models.voting.splits import SPLITS
from labelwise.outputs.labels import Labels
from labelwise.runtime import progress
from labelwise.runtime.parts import Whole
from labelwise.tables.layout import Layout, no_labels_error
from labelwise.tables.table import Table
from labelwise.workflow.evaluating import Evaluation, evaluate, features
from labelwise.workflow.splitting import group_names, split

_GUARANTEE_SHARE = 0.25


@dataclass(frozen=True)
class Protocol:
    """How the rows are used."""

    holdout: float = 0.2
    delta: float = 0.05
    seed: int = 0
    min_support: int = 0
    refit: bool = False
    demands: tuple[str, ...] = ()
    max_loss: float | None = None


@dataclass(frozen=True)
class Outcome:
    model: Any
    training_rows: int
    evaluation: Evaluation | None
    held_out: Table | None = None


def default_estimator(loss: LossLike | None, real: bool, split: str | None, n_voters: int, **settings: Any) -> Any:
    if real and split is not None:
        raise InputError("--vote is for labels and classes. The model for --targets is an average already.")
    if real:
        return MultitargetRegressor(as_target_loss(loss or "l2"), **settings)
    model = MultilabelClassifier(as_label_loss(loss or "f1"), **settings)
    if split is None:
        return model
    check_choice("--vote", split, SPLITS)
    shared = {name: settings[name] for name in ("n_jobs", "random_state")}
    # Files are often sorted. Whole label sets are worth voting on only if the loss asks for the whole set.
    per_label = not isinstance(model.loss, Subset)
    return MajorityVote(
        model.set_params(n_jobs=None), split, per_label=per_label, max_voters=n_voters, shuffle=True, **shared
    )


def fit_and_certify(estimator: Any, table: Table, test: Table | None, layout: Layout, protocol: Protocol) -> Outcome:
    """Train on `table`, and certify on `test` if there is one, or else on a part of `table` that is held out."""
    check_delta(protocol.delta)
    if not layout.outputs:
        raise no_labels_error(table)
    test = None if test is None else layout.prepared(test)
    training, held_out = (table, test) if test is not None else split(table, layout, protocol.holdout, protocol.seed)
    if held_out is not None:  # A missing column should not cost a whole training run to find.
        for name in (*layout.outputs, *layout.features, *([layout.group] if layout.group else [])):
            held_out.require(name, f"though {table.source} has")
    if protocol.demands or protocol.max_loss is not None:
        model, training = _fit_guaranteed(estimator, training, layout, protocol)
    else:
        model = _fit(estimator, training, layout, protocol.min_support)
    if held_out is None:
        return Outcome(model, len(training), None)
    evaluation = evaluate(
        model, Whole(held_out), model.layout_, model.loss_, protocol.delta, drawn_at_random=test is None
    )
    if not protocol.refit:
        model.certificate_ = evaluation.certificate
        return Outcome(model, len(training), evaluation, held_out)

    if test is not None:
        used = list(dict.fromkeys([*layout.outputs, *layout.features, *([layout.group] if layout.group else [])]))
        table = Table.stacked([features(test, replace(layout, features=tuple(used))), table.select(used)])
    reason = "--refit trained the saved model on the held-out rows too. The loss shown is that of the model before it"
    before = evaluation.certificate
    remedy = before.remedy if before.upper is None else "To get a bound, evaluate it on rows that it has not seen."
    evaluation = replace(evaluation, certificate=before.without_bound(reason, remedy))
    return Outcome(_fit(estimator, table, layout, protocol.min_support), len(table), evaluation)


def _fit_guaranteed(estimator: Any, table: Table, layout: Layout, protocol: Protocol) -> tuple[Any, Table]:
    """The model, and the rows that trained it. Each kind of guarantee is tested on a part of its own."""
    if layout.time is not None or layout.form == "targets" or protocol.refit:
        raise InputError("--guarantee and --max-loss go with none of --time, --targets and --refit. Leave one out.")
    wanted: list[dict[str, Any]] = [{"demand": list(protocol.demands)}] * bool(protocol.demands)
    wanted += [{"max_loss": protocol.max_loss}] * (protocol.max_loss is not None)
    own = as_label_loss(getattr(estimator, "estimator", estimator).loss)
    for each in wanted:  # A slip of the pen should not cost a training run to find.
        as_demands(each.get("demand") or (own, each["max_loss"]), own, layout.labels(table).names)
    parts = []
    for number in range(len(wanted)):
        table, part = split(table, layout, _GUARANTEE_SHARE, (protocol.seed + 1 + number) % 2**32)
        parts.append(part)
    model = _fit(estimator, table, layout, protocol.min_support)
    layout = model.layout_
    for each, part in zip(wanted, parts, strict=True):
        assert part is not None
        progress.step(f"Testing decision rules on {len(part):,} rows")
        labels, groups = layout.labels(part, model.label_names_), group_names(part, layout)
        model = guarantee(model, features(part, layout), labels, **each, delta=protocol.delta, groups=groups)
    scope = layout.label_scope(len(model.label_names_))
    model.promises_ = tuple(replace(each, sentence=", ".join([each.sentence, *scope])) for each in model.promises_)
    model.layout_ = layout
    return model, table


def _fit(estimator: Any, table: Table, layout: Layout, min_support: int) -> Any:
    outputs, groups = layout.read_outputs(table), group_names(table, layout)
    if isinstance(outputs, Labels) and outputs.classes is None:
        outputs, layout = _supported(outputs, table, layout, min_support)
    elif min_support:
        raise InputError(
            "--min-support sets rare labels aside, and has no meaning for --targets or --classes. Leave it out."
        )
    model = clone(estimator).fit(features(table, layout), outputs, groups=groups)
    model.layout_ = layout
    return model


def _supported(labels: Labels, table: Table, layout: Layout, min_support: int) -> tuple[Labels, Layout]:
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
