"""`labelwise evaluate`."""

from dataclasses import replace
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
    fail_if_refuted: Annotated[
        bool,
        typer.Option(
            "--fail-if-refuted", help="Exit with 1 if these rows refute a promise.", rich_help_panel=o.CERTIFYING
        ),
    ] = False,
    report: o.Report = None,
    scheduler: o.Scheduler = None,
    trust: o.Trust = "",
    embed: o.EmbedAgain = None,
    json: o.Json = False,
) -> None:
    """Certify a saved model on new labelled rows, and test its promises again."""
    with running() as warned, on_cluster(scheduler):
        from labelwise.losses.names import as_loss
        from labelwise.models.certificate import check_delta
        from labelwise.online.bandit import BanditClassifier
        from labelwise.store.archive import load
        from labelwise.tables.layout import no_labels_error
        from labelwise.workflow import evaluating
        from labelwise.workflow.bandit_choices import BanditChoices
        from labelwise.workflow.later_files import layout_for, options_like
        from labelwise.workflow.partitioned import is_pattern, open_tables
        from labelwise.workflow.reporting import write_report

        check_delta(delta)
        check_writable([report], o.files_read(data, model, embed, loss=loss))
        if report is not None and is_pattern(data):
            raise InputError("--report needs the rows on this machine. Give one of the parts.")
        given = None if loss is None else o.stated_loss(loss)
        loaded = load(model, loss=given if callable(given) else None, trusted=trust.split(","), embed=embed)
        if isinstance(loaded, BanditClassifier):
            loaded = BanditChoices.of(loaded)
        options = options_like(getattr(loaded, "layout_", None), reading.options())
        tables, sample = open_tables(data, lambda path: reading.table(path, options), scheduler is not None)
        layout = layout_for(loaded, sample, reading.roles(group=group))
        if not layout.outputs:
            raise no_labels_error(sample)
        if group is None and layout.group is not None and sample.find(layout.group) is None:
            layout = replace(layout, group=None)  # These rows then get a plain score.
        judged_by = loaded.loss_ if given is None else as_loss(given)
        evaluation = evaluating.evaluate(loaded, tables, layout, judged_by, delta, drawn_at_random=False)
        if report is not None:
            write_report(report, loaded, sample, layout, evaluation, warned)
        if json:
            show_json(
                {"rows": evaluation.rows} | evaluation_json(evaluation) | promises_json(loaded, evaluation), warned
            )
        else:
            say(f"Evaluated {model} on {data}", "bold")
            show_evaluation(evaluation, f"Loss on {counted(evaluation.rows, 'row')}")
            show_promises(loaded, evaluation)
    if fail_if_refuted and any(retest.refuted for retest in evaluation.retests):
        raise typer.Exit(1)
