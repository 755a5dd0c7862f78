"""`labelwise evaluate`."""

from typing import Annotated

import typer

from labelwise.cli import options as o
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import on_cluster, running, say, show_json
from labelwise.cli.views import evaluation_json, promises_json, show_evaluation, show_promises
from labelwise.errors import InputError, counted
from labelwise.runtime.files import check_writable


def evaluate(
    model: o.Model,
    data: o.Data,
    reading: Reading,
    loss: Annotated[str | None, typer.Option(help="Certify this loss, not the model's own.", metavar="NAME")] = None,
    delta: o.Delta = 0.05,
    group: o.Group = None,
    report: o.Report = None,
    scheduler: o.Scheduler = None,
    trust: o.Trust = "",
    embed: o.EmbedAgain = None,
    json: o.Json = False,
) -> None:
    """Certify a saved model on new labelled rows."""
    with running(), on_cluster(scheduler):
        from labelwise.assess.certificate import check_delta
        from labelwise.losses.names import as_loss
        from labelwise.store.archive import load
        from labelwise.tables.layout import no_labels_error
        from labelwise.workflow import evaluating
        from labelwise.workflow.later_files import layout_for, options_like
        from labelwise.workflow.partitioned import is_pattern, open_tables
        from labelwise.workflow.reporting import write_report

        check_delta(delta)
        check_writable([report], [data, model])
        if report is not None and is_pattern(data):
            raise InputError("--report needs the rows on this machine. Give one of the parts.")
        given = None if loss is None else o.stated_loss(loss)
        loaded = load(model, loss=given if callable(given) else None, trusted=trust.split(","), embed=embed)
        if not hasattr(loaded, "seen_"):
            raise InputError("A stream's checkpoint does not know which rows it saw, so it gets no certificate here.")
        options = options_like(loaded.layout_, reading.options())
        tables, sample = open_tables(data, lambda path: reading.table(path, options), scheduler is not None)
        layout = layout_for(loaded, sample, reading.roles(group=group))
        if not layout.outputs:
            raise no_labels_error(sample)
        judged_by = loaded.loss_ if given is None else as_loss(given)
        evaluation = evaluating.evaluate(loaded, tables, layout, judged_by, delta, drawn_at_random=False)
        if report is not None:
            write_report(report, loaded, sample, layout, evaluation)
        if json:
            show_json({"rows": evaluation.rows} | evaluation_json(evaluation) | promises_json(loaded))
        else:
            say(f"Evaluated {model} on {data}", "bold")
            show_evaluation(evaluation, f"Loss on {counted(evaluation.rows, 'row')}")
            show_promises(loaded)
