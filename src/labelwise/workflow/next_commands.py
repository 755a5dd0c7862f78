"""The commands that a report may advise, each made from the one that wrote it."""

import os
from dataclasses import fields, replace

from labelwise.models.contract import Model
from labelwise.report.advice import NextCommands
from labelwise.runtime.command_line import CommandLine, typed_command, unused_name
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.layout import Roles
from labelwise.workflow.fitting import FitOptions

_ON_THE_FILE = {*(field.name for field in fields(ReadOptions)), "limit"}
_ON_THE_COLUMNS = {*(field.name for field in fields(Roles)), "kind"} - {"weight"}


def next_commands(model: Model, *, enough_for_a_curve: bool) -> NextCommands:
    """What can follow the running `fit` or `evaluate`. The second does not know the training file."""
    command = typed_command()
    if command is None:
        return NextCommands()
    for_the_model = {"delta", "embed", "trust", *(["loss"] if model.loss_.traits.opaque else [])}
    if command.name == "fit":
        commands = _after_fit(command.changed(json=None), for_the_model, enough_for_a_curve)
        if model._gives_values and commands.refit is not None:  # Another regressor can be given the same intervals.
            commands = replace(commands, refit=commands.refit.changed(guarantee=command.options.get("guarantee")))
        can_audit = enough_for_a_curve and not model._gives_values and not model._shortlists
        return commands if can_audit else replace(commands, audit=None)
    guarantee = command.as_another("guarantee", *command.files, keeping=for_the_model | _ON_THE_FILE | _ON_THE_COLUMNS)
    return NextCommands(guarantee=guarantee.changed(out=unused_name(command.files[0], "guaranteed", ".lw")))


def _after_fit(fit: CommandLine, for_the_model: set[str], enough_for_a_curve: bool) -> NextCommands:
    (data,) = fit.files
    report = fit.options["report"]
    beside = "report" if _is_a_stream(report) else report
    saved = fit.options.get("out")
    save = None
    if saved is None or _is_a_stream(saved):
        saved = unused_name(beside, "model", ".lw")
        save = fit.changed(out=saved, report=None)

    # The model holds the roles of the columns.
    guarantee = fit.as_another(
        "guarantee", saved, fit.options.get("test") or data, keeping=for_the_model | _ON_THE_FILE
    )
    if not fit.options.get("test"):
        guarantee = guarantee.changed(
            holdout=fit.options.get("holdout", FitOptions.holdout), seed=fit.options.get("seed")
        )
    plan = fit.as_another(
        "plan", data, keeping={"loss", "seed", "min_support", "weight", *_ON_THE_FILE, *_ON_THE_COLUMNS}
    )
    audit = fit.as_another("audit", data, keeping={"effort", "embed", *_ON_THE_FILE, *_ON_THE_COLUMNS} - {"time"})
    # Another model may not meet this one's demands.
    refit = fit.changed(
        guarantee=None,
        max_loss=None,
        from_table=None,
        out=unused_name(saved, "next", ".lw"),
        report=unused_name(beside, "next", ".html"),
    )
    return NextCommands(
        save=save,
        guarantee=guarantee.changed(out=unused_name(saved, "guaranteed", ".lw")),
        plan=plan.changed(out=unused_name(beside, "curve", ".png")) if enough_for_a_curve else None,
        audit=audit.changed(out=unused_name(beside, "suspects", ".csv")),
        refit=refit,
    )


def _is_a_stream(output: str) -> bool:
    """Whether an output went to a pipe or a device, from which it cannot be read back."""
    return output == "-" or (os.path.exists(output) and not os.path.isfile(output))
