"""Parts of the output that several commands share, as tables and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from labelwise.cli.terminal import heading, say, show_table
from labelwise.errors import counted, percent

if TYPE_CHECKING:
    from labelwise.assess.guarantees.retesting import Retest
    from labelwise.models.promise import Promise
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
        "loss_notes": evaluation.loss_notes,
        **{name: asdict(rate) for name, rate in evaluation.rates.items()},
    }


def promises_json(model: Any, evaluation: "Evaluation | None") -> dict[str, Any]:
    tested = [
        asdict(promise) | {"retest": retest and asdict(retest)} for promise, retest in _retested(model, evaluation)
    ]
    return {"guarantees": tested} if tested else {}


def show_promises(model: Any, evaluation: "Evaluation | None") -> None:
    for promise, retest in _retested(model, evaluation):
        if retest is not None and retest.refuted:
            heading(retest.sentence())
            continue
        heading(str(promise))
        say(f"Tested on rows of its own (n = {promise.n:,}), where it is {promise.observed:.4f}.")
        if retest is not None:
            say(retest.sentence())


def _retested(model: Any, evaluation: "Evaluation | None") -> Iterator[tuple["Promise", "Retest | None"]]:
    return zip_longest(getattr(model, "promises_", ()), () if evaluation is None else evaluation.retests)


def figure(loss: float) -> str:
    return f"{loss:.4f}" if loss < 1e9 else f"{loss:.4g}"


def show_evaluation(evaluation: "Evaluation", title: str) -> None:
    certificate, constant = evaluation.certificate, evaluation.constant_losses
    heading(f"{title} (lower is better)")
    names = sorted(evaluation.losses, key=lambda name: name != certificate.loss)
    rows = [[name, figure(evaluation.losses[name]), figure(constant[name])] for name in names]
    show_table(["loss", "model", "best constant answer"], rows, numeric=(1, 2))
    for name, rate in evaluation.rates.items():
        kind = "predicted" if name == "precision" else "true"
        left_out = (
            f", leaving out {counted(rate.rows_left_out, 'row')} with no {kind} label" if rate.rows_left_out else ""
        )
        say(f"  Mean {name} per row: {'none' if rate.mean is None else format(rate.mean, '.3f')}{left_out}.")
    for note in evaluation.loss_notes:
        say(f"  {note}")
    if (review := evaluation.review) is not None:
        own = "" if review["loss"] is None else f", with {certificate.loss} loss {review['loss']:.4f}"
        share = percent(review["answered"] or 0)
        say(f"  The model answers {share} of these rows by itself{own}; the rest go to review.")
    first, *others = certificate.verdicts()
    heading(first)
    for sentence in (*others, *filter(None, [certificate.remedy])):
        say(sentence)
    if certificate.upper is not None:
        basis = f"n = {certificate.n:,}; {certificate.method} bound"
        say(f"This assumes that these rows and future ones are independent draws from one source ({basis}).")
    for note in certificate.notes:
        say(note)
