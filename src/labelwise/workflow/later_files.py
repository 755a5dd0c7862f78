"""Read a new file in the way that a model's training file was read."""

from dataclasses import replace
from typing import Any

from sklearn.base import is_regressor

from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.inputs import TEXT_COLUMN
from labelwise.tables.layout import Layout, Roles, find_layout
from labelwise.tables.table import Table


def options_like(layout: Layout | None, options: ReadOptions) -> ReadOptions:
    """A file of one row gives no sign of its format or header, so the training file's answers stand."""
    if layout is None:
        return options
    header = layout.header if options.header is None and layout.format in ("csv", "xlsx") else options.header
    usual = layout.format if layout.format in ("libsvm", "fasttext") else None
    return replace(options, header=header, names=layout.features, usual_format=usual)


def layout_for(model: Any, table: Table, roles: Roles) -> Layout:
    """The model's own layout, with whatever the user says anew. A model fitted in Python has none to start from."""
    stored: Layout | None = getattr(model, "layout_", None)
    if stored is None:
        return _layout_from_schema(model, table, roles)
    ids = stored.ids if roles.id is None else tuple(table.match(roles.id, "--id"))
    layout = replace(stored, ids=ids, group=roles.group or stored.group, gather=roles.gather or stored.gather)
    layout = replace(layout, empty_unknown=roles.empty_unknown or stored.empty_unknown)
    if not roles.names_outputs and roles.label_separator is None:
        return layout
    named = roles if roles.names_outputs else replace(roles, labels=list(stored.outputs))
    found = find_layout(table, replace(named, keep_case=stored.keep_case))
    own = {name: getattr(found, name) for name in ("outputs", "form", "label_separator", "vector_width", "targets")}
    return replace(layout, **own)


def _layout_from_schema(model: Any, table: Table, roles: Roles) -> Layout:
    schema = getattr(model, "schema_", None)
    names = () if schema is None else tuple(column.name for column in schema.columns)
    if not roles.names_outputs and all(table.find(name) for name in model.label_names_) and table.header:
        own = list(model.label_names_)
        roles = replace(roles, targets=own) if is_regressor(model) else replace(roles, labels=own)
    found = find_layout(table, roles)
    if not names or (names == (TEXT_COLUMN,) and len(found.features) == 1):
        return found
    return replace(found, features=names)
