"""`labelwise.read`: a file as `X` and `Y`."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import polars as pl

from labelwise.errors import WrongTypeError, quoted, suggestion
from labelwise.outputs.labels import Labels, NamedColumns
from labelwise.tables.columns import infer_column
from labelwise.tables.formats.detect import Data, read_table
from labelwise.tables.formats.options import Limits, ReadOptions
from labelwise.tables.inputs import FROM_INDEX
from labelwise.tables.layout import ColumnChoice, Roles, find_layout
from labelwise.tables.table import Table

_DENSE_CELLS = 50_000_000


@dataclass(frozen=True, repr=False)
class Dataset:
    X: Any
    """A matrix if the format declares only numbers (sparse if its rows are); otherwise a Polars frame."""
    Y: Any
    """Rows x labels of 0/1, with NaN where not known; sparse past 50 million cells. None if there are no labels."""
    label_names: list[str]

    def __repr__(self) -> str:
        return f"Dataset({self.X.shape[0]} rows, {self.X.shape[1]} feature columns, {len(self.label_names)} outputs)"


def read(
    path: Data,
    labels: ColumnChoice = None,
    targets: ColumnChoice = None,
    *,
    classes: str | None = None,
    features: ColumnChoice = None,
    ignore: ColumnChoice = None,
    id: ColumnChoice = None,
    gather: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    sheet: str | None = None,
    kinds: Mapping[str, str] | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    index_base: int | None = None,
    label_separator: str | None = None,
    keep_case: bool = False,
    empty_unknown: bool = False,
    limits: Mapping[str, int] | None = None,
) -> Dataset:
    """Read CSV, TSV, xlsx, Parquet, JSON, JSON Lines, ARFF, LIBSVM or fastText, compressed or not.

    `path` may also be an open file, or a frame whose columns are to be given their roles.

    `labels` names one column of delimited labels, or several 0/1 columns (a list, a comma list, a glob or
    `first:last`); it is not needed where the format says which they are. `targets` names real-valued columns in the
    same ways, and `classes` one column with a class per row. The other arguments override the reader's guesses, as
    the command line's options of the same names do.
    """
    keywords = {name: value for name, value in locals().items() if name != "path"}
    roles, options = reading_of(keywords)
    table = roles.prepared(read_table(path, options.looking_for(roles.first_outputs)))
    layout = find_layout(table, roles)
    X = _typed(table.select(layout.features))
    if not layout.outputs:
        return Dataset(X, None, [])
    found = layout.read_outputs(table)
    Y = _matrix(found) if isinstance(found, Labels) else NamedColumns.of(found.matrix, found.names)
    return Dataset(X, Y, list(found.names))


def reading_of(keywords: Mapping[str, Any]) -> tuple[Roles, ReadOptions]:
    """Some of the keywords of `read`, sorted into what they say of the columns and what they say of the file."""
    known = [name for name in inspect.signature(read).parameters if name != "path"]
    if unknown := [name for name in keywords if name not in known]:
        raise WrongTypeError(f"There is no option {quoted(unknown[0])}.{suggestion(unknown[0], known)}")
    given = {name: value for name, value in keywords.items() if value is not None}
    roles = {field.name: given.pop(field.name) for field in fields(Roles) if field.name in given}
    limits = Limits.of(given.pop("limits", None))
    return Roles(**roles), ReadOptions(**given, limits=limits)


def _typed(table: Table) -> Any:
    if table.sparse:
        column = infer_column(table, next(iter(table.sparse)))
        return FROM_INDEX[column.base](column.vectors(table))
    if table.block_names == table.names and not set(table.kinds) & set(table.names):
        return table.block
    return pl.DataFrame([infer_column(table, name).typed(table) for name in table.names])


def _matrix(labels: Labels) -> Any:
    if labels.classes is not None:
        return labels.classes[labels.positive.indices]
    if len(labels) * labels.n_labels > _DENSE_CELLS:
        return labels.filled + labels.unknown.astype(np.float32) * np.nan if labels.unknown.nnz else labels.filled
    values = labels.values().astype(float) if labels.unknown.nnz else labels.positive.astype(np.int64).toarray()
    return NamedColumns.of(values, labels.names, listed=labels.form == "sets")
