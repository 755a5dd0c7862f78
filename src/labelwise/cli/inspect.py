"""`labelwise inspect`."""

from typing import TYPE_CHECKING, Any

from labelwise.cli import options as o
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import heading, running, say, show_json, show_table
from labelwise.cli.views import EMPTY_HINT, column_kinds, guesses, show_reading
from labelwise.errors import counted

if TYPE_CHECKING:
    from labelwise.outputs.labels import Labels

_SHOWN_LABELS = 30


def inspect(
    data: o.Data,
    reading: Reading,
    json: o.Json = False,
) -> None:
    """Show how a file is read: its format, the kind of each column, and its labels."""
    with running() as warned:
        from labelwise.features.encoder import Encoder
        from labelwise.features.leaks import warn_of_leaks
        from labelwise.features.schema import Schema
        from labelwise.outputs.labels import Labels
        from labelwise.runtime.parts import Whole
        from labelwise.tables.layout import find_layout, no_labels_error

        roles, options = (
            reading.roles(),
            reading.options().looking_for(reading.labels or reading.targets or reading.classes),
        )
        table = roles.prepared(reading.table(data, options))
        layout = find_layout(table, roles)
        schema = Schema.fit(table.select(layout.features))
        schema.numbers(table)  # A cell that fit would refuse is refused here too.
        kinds = column_kinds(table, layout, schema.columns)
        outputs = layout.read_outputs(table) if layout.outputs else None
        if outputs is not None:
            some = slice(None, None, 1 + len(table) // 3000)
            encoder = Encoder.fit(Whole(table.rows(some)), schema)
            warn_of_leaks(encoder, encoder.transform(table.rows(some)), outputs.rows(some))
        counts = _label_counts(outputs) if isinstance(outputs, Labels) else {"labels": {}}
        if json:
            show_json(
                {"rows": len(table), **counts, "columns": kinds, "reading": guesses(table, layout, schema.columns)},
                warned,
            )
            return
        show_reading(table, layout, schema.columns, len(table))
        if isinstance(outputs, Labels):
            _show_labels(counts, len(table), layout.form == "list")
        elif outputs is None:
            heading(str(no_labels_error(table)))


def _label_counts(labels: "Labels") -> dict[str, Any]:
    return {
        "labels": dict(zip(labels.names, labels.support.tolist(), strict=True)),
        "rows_without_labels": labels.n_empty,
        "unknown_labels": int(labels.unknown.nnz),
    }


def _show_labels(counts: dict[str, Any], n_rows: int, listed: bool) -> None:
    support = sorted(counts["labels"].items(), key=lambda item: -item[1])
    heading(f"{counted(len(support), 'label')}, {sum(counts['labels'].values()) / n_rows:.2f} per row")
    rows = [[name, f"{count:,}", f"{count / n_rows:.1%}"] for name, count in support[:_SHOWN_LABELS]]
    show_table(["label", "rows", "share"], rows, numeric=(1, 2))
    if rest := support[_SHOWN_LABELS:]:
        say(f"  and {len(rest):,} more, with {rest[0][1]:,} to {rest[-1][1]:,} rows each; --json lists them all.")
    say(f"Rows with no label: {counts['rows_without_labels']:,}. Labels not known: {counts['unknown_labels']:,}.")
    if counts["rows_without_labels"] and listed:
        say(EMPTY_HINT)
