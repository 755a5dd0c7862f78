"""Guarantees for a model on tables of rows: giving them, the levels that could be given, and their price."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from labelwise.assess.answers import label_answers
from labelwise.assess.guarantees.coverage_demands import CoverageDemand, requested_coverage
from labelwise.assess.guarantees.demands import Demand, as_demands
from labelwise.assess.guarantees.examination import Examination
from labelwise.assess.guarantees.levels import Line, level_table, nearest_line
from labelwise.assess.guarantees.model import GuaranteedModel, without_guarantees
from labelwise.assess.guarantees.refusal import RefusalError
from labelwise.assess.guarantees.scored import pricing_loss
from labelwise.assess.measuring import measure
from labelwise.losses.base import Loss
from labelwise.models.contract import Model
from labelwise.report.advice import ONLY_LINEAR, search_of
from labelwise.report.levels import Levels, Offer, Price
from labelwise.runtime import progress
from labelwise.runtime.command_line import CommandLine, typed_command
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table
from labelwise.workflow.later_files import features
from labelwise.workflow.splitting import group_names

_ANY_LEVEL = 0.5
"""A table depends only on the kind of a demand."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """The guarantees that a user asks for. The fields are arguments of `labelwise.guarantee`."""

    demands: tuple[Any, ...] = ()
    max_loss: float | None = None
    from_table: bool = False

    @property
    def stages(self) -> list[tuple[bool, Any]]:
        """For each test, which takes rows of its own: whether it is of a review, and what it asks."""
        stages: list[tuple[bool, Any]] = [(False, list(self.demands))] if self.demands else []
        return stages if self.max_loss is None else [*stages, (True, self.max_loss)]

    def coverage_demands(self) -> list[CoverageDemand]:
        """What it asks of a model of real values."""
        return requested_coverage(self.demands, max_loss=self.max_loss, from_table=self.from_table)

    def check(self, loss: Loss, names: Sequence[str]) -> None:
        """Refuse a slip of the pen now, as it should not cost a training run to find."""
        for reviewing, wanted in self.stages:
            as_demands((loss, wanted) if reviewing else wanted, loss, names)


def promised(model: Model, parts: Sequence[Table], layout: Layout, request: Request, delta: float) -> Model:
    """The model with the guarantees asked for. `parts` has the rows for each of the request's stages."""
    guaranteed = model
    try:
        for (reviewing, wanted), part in zip(request.stages, parts, strict=True):
            examination = _examination(guaranteed, part, layout, reviewing, delta)
            guaranteed = examination.guaranteed(examination.demands(wanted), from_table=request.from_table)
    except RefusalError as error:
        sentences = [ONLY_LINEAR] if error.rows_needed is None and search_of(model).is_only_linear else []
        command = typed_command()
        options = None if command is None else _nearest_options(model, parts, layout, request, delta)
        if command is not None and options is not None:
            sentences.append(f"For the nearest levels that pass, run: {command.changed(**options)}")
        elif error.offers_a_level:
            sentences.append("Take one with --from-table, or in Python with from_table=True.")
        raise error.advising(" ".join(sentences)) from None
    return guaranteed


def _nearest_options(
    model: Model, parts: Sequence[Table], layout: Layout, request: Request, delta: float
) -> dict[str, Any] | None:
    """The options for the nearest request that passes, found by passing all its stages; None if there is none."""
    options: dict[str, Any] = {}
    for (reviewing, wanted), part in zip(request.stages, parts, strict=True):
        examination = _examination(model, part, layout, reviewing, delta)
        demands = examination.demands(wanted)
        line = nearest_line(level_table(examination.test, demands), demands)
        if line is None:
            return None
        eased = [
            replace(demand, allowed=max(demand.allowed, shown.allowed))
            for demand, shown in zip(demands, line.demands, strict=True)
        ]
        options |= _options(eased, reviewing, model.loss_)
        model = examination.guaranteed(eased, from_table=True)
    return options


def _options(demands: Sequence[Demand], reviewing: bool, model_loss: Loss) -> dict[str, Any]:
    """The options that take these demands from a table. The name of a user's own loss is "loss" there."""
    if reviewing:
        return {"max_loss": demands[0].allowed, "from_table": True}
    named = [replace(demand, metric="loss") if demand.loss is model_loss else demand for demand in demands]
    return {"guarantee": list(map(str, named)), "from_table": True}


def supported_levels(model: Model, table: Table, layout: Layout, delta: float, command: CommandLine | None) -> Levels:
    """The tables of review, recall and precision, as far as the model allows each.

    `command` is `labelwise guarantee` on these very rows, with no demand.
    """
    for_thresholds = _examination(model, table, layout, False, delta)
    asked: list[tuple[Examination, Any]] = []
    if model.loss_.traits.by_row:
        asked.append((_examination(model, table, layout, True, delta), _ANY_LEVEL))
    if model.single_classes_ is None:
        asked += [(for_thresholds, f"{rate}>={_ANY_LEVEL}") for rate in ("recall", "precision")]
    offers = [
        _offer(line, examination.test.reviewing, model.loss_, command)
        for examination, wanted in asked
        for line in level_table(examination.test, examination.demands(wanted))
    ]
    return Levels(
        offers=tuple(offers),
        loss=model.loss_.name,
        rows=len(table),
        delta=delta,
        scope=for_thresholds.scope,
        promised=tuple(promise.demand for promise in model.promises_),
    )


def _offer(line: Line, reviewing: bool, model_loss: Loss, command: CommandLine | None) -> Offer:
    (demand,) = line.demands
    return Offer(
        demand=str(demand),
        level=demand.level(demand.allowed),
        reviews=reviewing,
        answered=line.answered,
        loss=line.loss,
        command=None if command is None else str(command.changed(**_options(line.demands, reviewing, model_loss))),
    )


def _examination(model: Model, table: Table, layout: Layout, reviewing: bool, delta: float) -> Examination:
    progress.step(f"Testing decision rules on {len(table):,} rows")
    return Examination.of(
        model,
        features(table, layout),
        layout.labels(table, model.label_names_),
        groups=group_names(table, layout),
        reviewing=reviewing,
        delta=delta,
        scope=layout.label_scope(len(model.label_names_)),
    )


def price_of_guarantee(model: Model, table: Table, layout: Layout) -> Price | None:
    """What the model's guarantees cost on these rows; None if they leave its answers as they are."""
    if not any(each.cut_.level is not None or each.cut_.named for each in _guarantees(model)):
        return None
    X = features(table, layout)
    Y = layout.labels(table, model.label_names_)
    loss = pricing_loss(model.loss_)
    guaranteed, plain = (
        loss.risk_of(measure(label_answers(each, X, Y), loss).tally) for each in (model, without_guarantees(model))
    )
    return Price(loss=loss.name, guaranteed=guaranteed, plain=plain)


def _guarantees(model: object) -> Iterator[GuaranteedModel]:
    """The model's guarantees, from the outermost in."""
    while isinstance(model, GuaranteedModel):
        yield model
        model = model.estimator
