"""What `labelwise inspect` prints of a model, as text and as JSON."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from labelwise.cli.interval_view import intervals_json, show_intervals
from labelwise.cli.terminal import heading, say, show_table
from labelwise.cli.views import column_kinds, names_by_kind, promises_json, show_certificate, show_promises
from labelwise.errors import counted, listed, quoted

if TYPE_CHECKING:
    from labelwise.assess.guarantees.coverage import Coverage
    from labelwise.models.contract import Model
    from labelwise.online.history import History
    from labelwise.workflow.model_inspecting import ModelInspection

_SHOWN_NAMES = 30
_SHOWN_DESCRIPTIONS = 10


def model_json(found: "ModelInspection") -> dict[str, Any]:
    model = found.model
    history = found.history
    return {
        "class": found.class_name,
        "columns": _column_kinds(found),
        "output": found.output_noun,
        "labels": model.label_names_,
        "descriptions": dict(model._descriptions),
        "shortlists": model._shortlists,
        "set_aside": found.layout.set_aside,
        "loss_name": model.loss_.name,
        "certificate": None if model.certificate_ is None else asdict(model.certificate_),
        "guarantees": [],
        **promises_json(model, None),
        **intervals_json(model, _stored_coverage(model)),
        "stream": None if history is None else _stream_json(history),
    }


def _stream_json(history: "History") -> dict[str, Any]:
    running = history.running
    return {"rows": history.rows, "scored_rows": running.n, "skipped": history.skipped, "loss": running.mean}


def show_model(found: "ModelInspection") -> None:
    model = found.model
    kind = "a model" if found.history is None else "a stream's checkpoint"
    say(f"Read {found.source}: {kind} ({found.class_name}) for the {model.loss_.name} loss", "bold")
    _show_columns(found)
    _show_outputs(found)
    if found.layout.set_aside:
        say(f"  Set aside by --min-support: {listed(found.layout.set_aside)}")
    if found.history is not None:
        mean = found.history.running.mean
        loss = "" if mean is None else f", with a running {model.loss_.name} loss of {mean:.4f}"
        heading(f"The stream had answered {counted(found.history.rows, 'row')}{loss}.")
    if model.certificate_ is None:
        heading("The model has no certificate.")
    else:
        heading(model.certificate_.finding())
        show_certificate(model.certificate_)
    show_promises(model, None)
    if not model.promises_:
        heading("It carries no promise from --guarantee or --max-loss.")
    show_intervals(model, _stored_coverage(model), "held-out row")


def _stored_coverage(model: "Model") -> "Coverage | None":
    from labelwise.assess.guarantees.covered import with_intervals

    covered = with_intervals(model)
    return None if covered is None else covered.coverage_


def _show_outputs(found: "ModelInspection") -> None:
    model = found.model
    names = model.label_names_
    descriptions = model._descriptions
    heading(counted(len(names), found.output_noun))
    if descriptions:
        shown = names[:_SHOWN_DESCRIPTIONS]
        show_table(["", ""], [(name, quoted(descriptions[name]) if name in descriptions else "") for name in shown])
        if len(names) > len(shown):
            say(f"  and {len(names) - len(shown):,} more; --json lists them all.")
    else:
        say(f"  {listed(names, _SHOWN_NAMES)}")
    if model._shortlists:
        say("  It scores a shortlist of them for each row. predict --ranked K gives the K likeliest.")


def _show_columns(found: "ModelInspection") -> None:
    if by_kind := names_by_kind(_column_kinds(found)):
        show_table(["", ""], [(kind, listed(names, _SHOWN_NAMES)) for kind, names in by_kind.items()])
    elif found.schema is not None:
        say(f"  It takes {counted(found.schema.width, 'column')} of numbers, by position.")
    else:
        say("  It keeps no list of its columns.")


def _column_kinds(found: "ModelInspection") -> dict[str, str]:
    return column_kinds(found.table, found.layout, () if found.schema is None else found.schema.columns)
