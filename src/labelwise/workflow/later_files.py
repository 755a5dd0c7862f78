"""Read a new file in the way that a model's training file was read."""

from dataclasses import replace

from labelwise.models.contract import Model
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.inputs import TEXT_COLUMN
from labelwise.tables.layout import Layout, Roles, find_layout
from labelwise.tables.table import Table


def options_like(layout: Layout | None, options: ReadOptions) -> ReadOptions:
    """The options, filled in from the training file's layout.

    A file of one row gives no sign of its format or header, so the training file's answers stand.
    """
    if layout is None:
        return options
    header = layout.header if options.header is None and layout.format in ("csv", "xlsx") else options.header
    usual = layout.format if layout.format in ("libsvm", "fasttext") else None
    return replace(options, header=header, names=layout.features, usual_format=usual)


def layout_for(model: Model, table: Table, roles: Roles) -> Layout:
    """The model's own layout, with whatever the user says anew. A model fitted in Python has none to start from."""
    stored = model.layout_
    if stored is None:
        return _layout_from_schema(model, table, roles)
    layout = replace(
        stored,
        ids=stored.ids if roles.id is None else tuple(table.match(roles.id, "--id")),
        group=roles.group or stored.group,
        weight=roles.weight or stored.weight,
        gather=roles.gather or stored.gather,
        empty_unknown=roles.empty_unknown or stored.empty_unknown,
    )
    if not roles.names_outputs and roles.label_separator is None:
        return layout
    named = roles if roles.names_outputs else replace(roles, labels=list(stored.outputs))
    found = find_layout(table, replace(named, keep_case=stored.keep_case))
    return replace(
        layout,
        outputs=found.outputs,
        form=found.form,
        label_separator=found.label_separator,
        vector_width=found.vector_width,
        targets=found.targets,
    )


def _layout_from_schema(model: Model, table: Table, roles: Roles) -> Layout:
    """A layout for a model that knows only the names of its outputs, and perhaps those of its features."""
    outputs = list(model.label_names_)
    if not roles.names_outputs and table.header and all(table.find(name) for name in outputs):
        roles = replace(roles, targets=outputs) if model._gives_values else replace(roles, labels=outputs)
    found = find_layout(table, roles)
    names = () if model.schema_ is None else tuple(column.name for column in model.schema_.columns)
    takes_any_text_column = names == (TEXT_COLUMN,) and len(found.features) == 1
    return found if not names or takes_any_text_column else replace(found, features=names)


def features(table: Table, layout: Layout) -> Table:
    """The feature columns alone, under the names that they had in training."""
    found = [table.require(name, "though the model was trained with it") for name in layout.features]
    return table.select(found).renamed(layout.features)
