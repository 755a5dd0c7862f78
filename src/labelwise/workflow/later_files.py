"""Read a new file in the way that a model's training file was read."""

from dataclasses import replace
from typing import Any

from sklearn.base import is_regressor

from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.inputs import TEXT_COLUMN
from labelwise.tables.layout import Layout, Roles, find_layout
from labelwise.tables.table import Table


def options_like(layout: Layout | None, options: ReadOptions) -> ReadOptions:
    """A file of one row gives no sign of whether it has a header, so the training file's answer stands."""
    return options if layout is None or options.header is not None else replace(options, header=layout.header)


def layout_for(model: Any, table: Table, roles: Roles) -> Layout:
    """The model's own layout, with whatever the user says anew. A model fitted in Python has none to start from."""
    stored: Layout | None = model.layout_
    if stored is None:
        return _layout_from_schema(model, table, roles)
    ids = stored.ids if roles.id is None else tuple(table.match(roles.id, "--id"))
    layout = replace(stored, ids=ids, group=roles.group or stored.group)
    if not roles.names_outputs:
        return layout
    found = find_layout(table, replace(roles, keep_case=stored.keep_case))
    return replace(layout, outputs=found.outputs, form=found.form, label_separator=found.label_separator)


def _layout_from_schema(model: Any, table: Table, roles: Roles) -> Layout:
    names = tuple(column.name for column in model.schema_.columns)
    if not roles.names_outputs and all(table.find(name) for name in model.label_names_) and table.header:
        own = list(model.label_names_)
        roles = replace(roles, targets=own) if is_regressor(model) else replace(roles, labels=own)
    found = find_layout(table, roles)
    if not names or (names == (TEXT_COLUMN,) and len(found.features) == 1):
        return found
    return replace(found, features=names)
