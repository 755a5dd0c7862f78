"""Parts of the output that several commands share, as tables and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from labelwise.cli.terminal import heading, say, show_table
from labelwise.errors import counted

if TYPE_CHECKING:
    from labelwise.tables.columns import Column
    from labelwise.tables.layout import Layout
    from labelwise.tables.table import Table
    from labelwise.workflow.evaluating import Evaluation


def column_kinds(table: "Table", layout: "Layout", columns: Sequence["Column"]) -> dict[str, str]:
    kinds = {name: role for role, name in (("group", layout.group), ("time", layout.time)) if name}
    kinds |= dict.fromkeys(layout.ids, "id") | dict.fromkeys(
        layout.outputs, layout.form if layout.form in ("targets", "classes") else "labels"
    )
    kinds |= {column.name: column.kind for column in columns}
    return {name: kinds.get(name, "ignored") for name in table.names}


def show_reading(table: "Table", layout: "Layout", kinds: dict[str, str], n_rows: int) -> None:
    say(f"Read {table.source}: {counted(n_rows, 'row')}, {counted(len(table.names), 'column')}", "bold")
    rows = list(table.guesses.items())
    for kind in dict.fromkeys(kinds.values()):
        names = [name for name, own in kinds.items() if own == kind]
        text = ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")
        rows.append((kind, text + _label_form(layout) if kind == "labels" else text))
    show_table(["", ""], rows)


def _label_form(layout: "Layout") -> str:
    if layout.form == "indicators":
        return " (0/1, one column per label)"
    marks = {None: " (one per row)", "[]": " (lists in brackets)", "\n": " (one per line)"}
    return marks.get(layout.label_separator, f' (split on "{layout.label_separator}")')


def evaluation_json(evaluation: "Evaluation | None") -> dict[str, Any]:
    if evaluation is None:
        return {"certificate": None}
    return {
        "certificate": asdict(evaluation.certificate),
        "losses": evaluation.losses,
        "constant_losses": evaluation.constant_losses,
        **{name: asdict(rate) for name, rate in evaluation.rates.items()},
    }


def show_evaluation(evaluation: "Evaluation", title: str) -> None:
    certificate, constant = evaluation.certificate, evaluation.constant_losses
    heading(f"{title} (lower is better)")
    names = sorted(evaluation.losses, key=lambda name: name != certificate.loss)
    rows = [
        [name, f"{evaluation.losses[name]:.4f}", *([f"{constant[name]:.4f}"] if constant else [])] for name in names
    ]
    show_table(["loss", "model", *(["best constant answer"] if constant else [])], rows, numeric=(1, 2))
    if "linf" in names:
        say("  Errors are in standard deviations of the training rows' targets, and are not clipped here.")
    for name, rate in evaluation.rates.items():
        kind = "predicted" if name == "precision" else "true"
        left_out = (
            f", leaving out {counted(rate.rows_left_out, 'row')} with no {kind} label" if rate.rows_left_out else ""
        )
        say(f"  Mean {name} per row: {'none' if rate.mean is None else format(rate.mean, '.3f')}{left_out}.")
    heading(certificate.sentence())
    if certificate.upper is not None:
        basis = f"n = {certificate.n:,}; {certificate.method} bound"
        say(f"This assumes that these rows and future ones are independent draws from one source ({basis}).")
    for note in certificate.notes:
        say(note)
