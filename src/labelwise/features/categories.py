"""Notice a column that is read as a category, but from which nothing can be learned as one."""

from labelwise.errors import quoted, warn
from labelwise.features.schema import Schema
from labelwise.tables import cells
from labelwise.tables.table import Table

_LEAST_ROWS = 10


def warn_of_distinct_categories(table: Table, schema: Schema) -> None:
    """A category helps only when a value comes back. One that never does is a text, a list or an id."""
    for column in schema.worded:
        if column.kind != "category":
            continue
        values = cells.as_text(column.raw(table)).drop_nulls()
        if len(values) >= _LEAST_ROWS and values.is_unique().all():
            warn(
                f"Column {quoted(column.name)} is read as a category, but no value occurs twice, so it teaches "
                f"nothing. To learn from its words, use --kind {quoted(column.name + '=text')}; "
                "if it names the rows, use --id."
            )
