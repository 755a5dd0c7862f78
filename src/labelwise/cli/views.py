"""Parts of the output that several commands share, as tables and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from labelwise.cli.terminal import heading, say, show_table
from labelwise.errors import counted, percent, visible
from labelwise.runtime.figures import figure
from labelwise.runtime.files import output_name

if TYPE_CHECKING:
    from labelwise.assess.guarantees.retesting import Retest
    from labelwise.assess.metrics import RowRate
    from labelwise.models.certificate import Certificate
    from labelwise.models.contract import Model
    from labelwise.models.promise import Promise
    from labelwise.report.levels import Price
    from labelwise.tables.columns import Column
    from labelwise.tables.layout import Layout
    from labelwise.tables.table import Table
    from labelwise.workflow.evaluating import Evaluation

EMPTY_HINT = "If an empty cell means that the row is not yet labelled, use --empty-unknown."
_SHOWN_NAMES = 8


def column_kinds(table: "Table", layout: "Layout", columns: Sequence["Column"]) -> dict[str, str]:
    """For every column of the table: its role, or its kind if it is a feature."""
    from labelwise.tables.label_cells import object_columns

    about_rows = {"group": layout.group, "time": layout.time, "weight": layout.weight}
    kinds = {name: role for role, name in about_rows.items() if name}
    kinds |= dict.fromkeys(layout.ids, "id")
    outputs = [*layout.outputs, *(object_columns(table, layout.outputs[0]) if layout.form == "list" else ())]
    kinds |= dict.fromkeys(outputs, layout.form if layout.form in ("targets", "classes") else "labels")
    kinds |= {column.name: column.kind for column in columns}
    return {name: kinds.get(name, "ignored") for name in table.names}


def names_by_kind(kinds: dict[str, str]) -> dict[str, list[str]]:
    """For each kind among the `column_kinds`, its columns."""
    names: dict[str, list[str]] = {}
    for name, kind in kinds.items():
        names.setdefault(kind, []).append(name)
    return names


def guesses(table: "Table", layout: "Layout", columns: Sequence["Column"]) -> dict[str, str]:
    """By title, all that was inferred of how the file is written."""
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
    by_kind = [(kind, _some(names)) for kind, names in names_by_kind(column_kinds(table, layout, columns)).items()]
    show_table(["", ""], [*by_kind, *guesses(table, layout, columns).items()])


def _some(names: list[str]) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(names[:_SHOWN_NAMES])
    return shown if len(names) <= _SHOWN_NAMES else f"{shown} and {len(names) - _SHOWN_NAMES:,} more"


def _label_form(layout: "Layout") -> str:
    """How the file writes its labels, in words."""
    if layout.form == "indicators":
        return "0/1, one column per label"
    if layout.form == "vector":
        return f"{layout.vector_width} values of 0/1 a cell"
    if len(layout.outputs) > 1:
        return "names, in several columns"
    if layout.label_separator in (None, "\0"):  # The second stands for --label-separator none.
        return "names" if layout.format in ("libsvm", "fasttext") else "one name a cell"
    in_words = {
        "[]": "lists of names",
        "[\0]": "a name or a list of names",
        "\n": "one name a line",
        " ": "names, split on spaces",
    }
    return in_words.get(layout.label_separator, f'names, split on "{layout.label_separator}"')


def evaluation_json(evaluation: "Evaluation | None") -> dict[str, Any]:
    if evaluation is None:
        return {"certificate": None}
    return {
        "certificate": asdict(evaluation.certificate),
        **({} if evaluation.review is None else {"review": asdict(evaluation.review)}),
        "losses": evaluation.losses,
        "constant_losses": evaluation.constant_losses,
        "loss_notes": evaluation.loss_notes,
        **{name: asdict(rate) for name, rate in evaluation.rates.items()},
    }


def promises_json(model: "Model", evaluation: "Evaluation | None") -> dict[str, Any]:
    tested = [
        asdict(promise) | {"retest": retest and asdict(retest)} for promise, retest in _retested(model, evaluation)
    ]
    return {"guarantees": tested} if tested else {}


def show_promises(model: "Model", evaluation: "Evaluation | None") -> None:
    for promise, retest in _retested(model, evaluation):
        if retest is not None and retest.refuted:
            heading(retest.sentence())
            continue
        heading(str(promise))
        say(f"Tested on rows of its own (n = {promise.n:,}), where it is {promise.observed:.4f}.")
        if retest is not None:
            say(retest.sentence())
        if promise.candidates is not None:
            say(str(promise.candidates))


def price_json(price: "Price | None") -> dict[str, Any]:
    return {} if price is None else {"guarantee_price": asdict(price)}


def show_saved(out: str | None) -> None:
    say(
        "The model was not saved; add --out MODEL to keep it."
        if out is None
        else f"Saved the model to {output_name(out)}"
    )


def show_command(command: str) -> None:
    """On one line however narrow the terminal is, so that it can be copied."""
    print(f"  {visible(command)}")


def _retested(model: "Model", evaluation: "Evaluation | None") -> Iterator[tuple["Promise", "Retest | None"]]:
    """Each promise, with how it fared on the evaluation's rows if there were any."""
    return zip_longest(model.promises_, () if evaluation is None else evaluation.retests)


def show_evaluation(evaluation: "Evaluation", title: str) -> None:
    """Each loss beside that of its best constant, the certified one first; and then the certificate."""
    certified = evaluation.certificate.loss
    heading(f"{title} (lower is better)")
    names = sorted(evaluation.losses, key=lambda name: name != certified)
    rows = [[name, figure(evaluation.losses[name]), figure(evaluation.constant_losses[name])] for name in names]
    show_table(["loss", "model", "best constant answer"], rows, numeric=(1, 2))
    for name, rate in evaluation.rates.items():
        say(f"  {_rate_in_words(name, rate)}")
    for note in evaluation.loss_notes:
        say(f"  {note}")
    review = evaluation.review
    if review is not None:
        their_loss = "" if review.loss is None else f", with {certified} loss {review.loss:.4f}"
        share = percent(review.answered)
        say(f"  The model answers {share} of these rows by itself{their_loss}; the rest go to review.")
    show_certificate(evaluation.certificate)


def _rate_in_words(name: str, rate: "RowRate") -> str:
    """`name` is precision or recall."""
    mean = "none" if rate.mean is None else f"{rate.mean:.3f}"
    if not rate.rows_left_out:
        return f"Mean {name} per row: {mean}."
    kind = "predicted" if name == "precision" else "true"
    return f"Mean {name} per row: {mean}, leaving out {counted(rate.rows_left_out, 'row')} with no {kind} label."


def show_certificate(certificate: "Certificate") -> None:
    first, *others = certificate.verdicts()
    heading(first)
    for sentence in (*others, *filter(None, [certificate.remedy])):
        say(sentence)
    if certificate.upper is not None:
        basis = f"n = {certificate.n:,}; {certificate.method} bound"
        say(f"This assumes that these rows and future ones are independent draws from one source ({basis}).")
    for note in certificate.notes:
        say(note)
