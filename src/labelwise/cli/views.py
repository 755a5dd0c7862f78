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

EMPTY_HINT = "If an empty cell means that the row is not yet labelled, use --empty-unknown."


def column_kinds(table: "Table", layout: "Layout", columns: Sequence["Column"]) -> dict[str, str]:
    kinds = {name: role for role, name in (("group", layout.group), ("time", layout.time)) if name}
    kinds |= dict.fromkeys(layout.ids, "id") | dict.fromkeys(
        layout.outputs, layout.form if layout.form in ("targets", "classes") else "labels"
    )
    kinds |= {column.name: column.kind for column in columns}
    return {name: kinds.get(name, "ignored") for name in table.names}


def guesses(table: "Table", layout: "Layout", columns: Sequence["Column"]) -> dict[str, str]:
    found = dict(table.guesses)
    for title, spelling in (("decimal comma", ","), ("day first", "dmy"), ("month first", "mdy")):
        found[title] = _some([column.name for column in (*columns, *layout.targets) if column.spelling == spelling])
    found["units"] = _some([f"{column.name} in {column.unit}" for column in columns if column.unit])
    found["index base"] = _some([str(column.base) for column in columns if column.name in table.sparse])
    if layout.form in ("indicators", "vector", "list"):
        found["label form"] = _label_form(layout)
    if layout.form == "list":
        found["label case"] = "kept apart" if layout.keep_case else "IT and it are one label"
    return {name: text for name, text in found.items() if text}


def show_reading(table: "Table", layout: "Layout", columns: Sequence["Column"], n_rows: int) -> None:
    say(f"Read {table.source}: {counted(n_rows, 'row')}, {counted(len(table.names), 'column')}", "bold")
    kinds = column_kinds(table, layout, columns)
    by_kind = [
        (kind, _some([name for name, own in kinds.items() if own == kind])) for kind in dict.fromkeys(kinds.values())
    ]
    show_table(["", ""], [*by_kind, *guesses(table, layout, columns).items()])


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")


def _label_form(layout: "Layout") -> str:
    if layout.form != "list":
        return (
            "0/1, one column per label"
            if layout.form == "indicators"
            else f"{layout.vector_width} values of 0/1 a cell"
        )
    one = "names" if layout.format in ("libsvm", "fasttext") else "one name a cell"
    marks = {None: one, "\0": one, "[]": "lists of names", "\n": "one name a line", " ": "names, split on spaces"}
    return marks.get(layout.label_separator, f'names, split on "{layout.label_separator}"')


def evaluation_json(evaluation: "Evaluation | None") -> dict[str, Any]:
    if evaluation is None:
        return {"certificate": None}
    return {
        "certificate": asdict(evaluation.certificate),
        **({} if evaluation.review is None else {"review": evaluation.review}),
        "losses": evaluation.losses,
        "constant_losses": evaluation.constant_losses,
        **{name: asdict(rate) for name, rate in evaluation.rates.items()},
    }


def promises_json(model: Any) -> dict[str, Any]:
    return {"guarantees": list(map(asdict, model.promises_))} if hasattr(model, "promises_") else {}


def show_promises(model: Any) -> None:
    for promise in getattr(model, "promises_", ()):
        heading(str(promise))
        say(f"Tested on rows of its own (n = {promise.n:,}), where it is {promise.observed:.4f}.")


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
    if (review := evaluation.review) is not None:
        own = "" if review["loss"] is None else f", with {certificate.loss} loss {review['loss']:.4f}"
        say(f"  The model answers {review['answered']:.0%} of these rows by itself{own}; the rest go to review.")
    heading(certificate.sentence())
    if certificate.upper is not None:
        basis = f"n = {certificate.n:,}; {certificate.method} bound"
        say(f"This assumes that these rows and future ones are independent draws from one source ({basis}).")
    for note in certificate.notes:
        say(note)
