"""`labelwise inspect`."""

from typing import TYPE_CHECKING, Any

from labelwise.cli import options as o
from labelwise.cli.terminal import heading, running, say, show_json, show_table
from labelwise.cli.views import column_kinds, show_reading
from labelwise.errors import counted

if TYPE_CHECKING:
    from labelwise.labels import Labels

_SHOWN_LABELS = 30


def inspect(
    data: o.Data,
    labels: o.Labels = None,
    targets: o.Targets = None,
    classes: o.Classes = None,
    features: o.Features = None,
    ignore: o.Ignore = None,
    id_columns: o.Id = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    header: o.Header = None,
    kind: o.Kind = None,
    label_separator: o.LabelSeparator = None,
    keep_case: o.KeepCase = False,
    json: o.Json = False,
) -> None:
    """Show how a file is read: its format, the kind of each column, and its labels."""
    with running():
        from labelwise.labels import Labels
        from labelwise.tables.dataset import with_kinds
        from labelwise.tables.encoding.schema import Schema
        from labelwise.tables.formats.detect import read_table
        from labelwise.tables.formats.options import ReadOptions
        from labelwise.tables.layout import Roles, find_layout, no_labels_error

        table = with_kinds(read_table(data, ReadOptions(encoding, separator, header)), o.stated_kinds(kind))
        roles = Roles(
            labels,
            features,
            ignore,
            id_columns,
            label_separator=label_separator,
            keep_case=keep_case,
            targets=targets,
            classes=classes,
        )
        layout = find_layout(table, roles)
        schema = Schema.fit(table.select(layout.features))
        schema.numbers(table)  # A cell that fit would refuse is refused here too.
        kinds = column_kinds(table, layout, schema.columns)
        outputs = layout.read_outputs(table) if layout.outputs else None
        counts = _label_counts(outputs) if isinstance(outputs, Labels) else {"labels": {}}
        if json:
            show_json({"rows": len(table), **counts, "columns": kinds, "reading": dict(table.guesses)})
            return
        show_reading(table, layout, kinds, len(table))
        if isinstance(outputs, Labels):
            _show_labels(counts, len(table))
        elif outputs is None:
            heading(str(no_labels_error(table)))


def _label_counts(labels: "Labels") -> dict[str, Any]:
    return {
        "labels": dict(zip(labels.names, labels.support.tolist(), strict=True)),
        "rows_without_labels": int(((labels.positive + labels.unknown).sum(axis=1) == 0).sum()),
        "unknown_labels": int(labels.unknown.nnz),
    }


def _show_labels(counts: dict[str, Any], n_rows: int) -> None:
    support = sorted(counts["labels"].items(), key=lambda item: -item[1])
    heading(f"{counted(len(support), 'label')}, {sum(counts['labels'].values()) / n_rows:.2f} per row")
    rows = [[name, f"{count:,}", f"{count / n_rows:.1%}"] for name, count in support[:_SHOWN_LABELS]]
    show_table(["label", "rows", "share"], rows, numeric=(1, 2))
    if rest := support[_SHOWN_LABELS:]:
        say(f"  and {len(rest):,} more, with {rest[0][1]:,} to {rest[-1][1]:,} rows each; --json lists them all.")
    say(f"Rows with no label: {counts['rows_without_labels']:,}. Labels not known: {counts['unknown_labels']:,}.")
