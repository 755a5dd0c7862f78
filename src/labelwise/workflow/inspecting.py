"""Read a file as `fit` would, without training."""

from dataclasses import dataclass

from labelwise.features.categories import warn_of_distinct_categories
from labelwise.features.encoder import Encoder
from labelwise.features.leaks import warn_of_leaks
from labelwise.features.schema import Schema
from labelwise.outputs.labels import Labels
from labelwise.outputs.misreadings import warn_of_constant_labels
from labelwise.runtime.parts import Whole
from labelwise.tables.formats.detect import Data, read_table
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.layout import Layout, Roles, find_layout, no_labels_error
from labelwise.tables.table import Table

_ROWS_CHECKED_FOR_LEAKS = 3000


@dataclass(frozen=True)
class Inspection:
    table: Table
    layout: Layout
    schema: Schema
    labels: Labels | None
    """None if the file has real targets, or no outputs."""

    @property
    def advice(self) -> str | None:
        """What to do, if no labels or targets were found."""
        return None if self.layout.outputs else str(no_labels_error(self.table))


def inspect_file(data: Data, roles: Roles, options: ReadOptions) -> Inspection:
    """It gives the errors and warnings that reading the file for `fit` would."""
    table = roles.prepared(read_table(data, options.looking_for(roles.first_outputs)))
    layout = find_layout(table, roles)
    schema = Schema.fit(table.select(layout.features))
    schema.numbers(table)  # A cell that fit would refuse is refused here too.
    warn_of_distinct_categories(table, schema)
    if not layout.outputs:
        return Inspection(table, layout, schema, None)
    outputs = layout.read_outputs(table)
    if isinstance(outputs, Labels):
        warn_of_constant_labels(outputs)
    sample = slice(None, None, 1 + len(table) // _ROWS_CHECKED_FOR_LEAKS)
    encoder = Encoder.fit(Whole(table.rows(sample)), schema)
    warn_of_leaks(encoder, encoder.transform(table.rows(sample)), outputs.rows(sample))
    return Inspection(table, layout, schema, outputs if isinstance(outputs, Labels) else None)
