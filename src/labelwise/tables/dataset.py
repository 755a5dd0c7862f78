"""`labelwise.read`: a file as `X` and `Y`."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from labelwise.errors import WrongTypeError, quoted, suggestion
from labelwise.outputs.labels import Labels, NamedColumns, NamedSparseColumns
from labelwise.tables.columns import infer_column, infer_columns, typed_frame
from labelwise.tables.formats.detect import Data, read_table
from labelwise.tables.formats.options import Limits, ReadOptions
from labelwise.tables.inputs import FROM_INDEX
from labelwise.tables.layout import ColumnChoice, Roles, find_layout
from labelwise.tables.table import Table

_DENSE_CELLS = 50_000_000
"""A matrix of labels with more cells than this is returned sparse."""


@dataclass(frozen=True, repr=False)
class Dataset:
    """What `read` returns: the features `X`, the outputs `Y`, and the name of each output."""

    X: Any
    """A matrix if the format declares only numbers (sparse if its rows are); otherwise a Polars frame."""
    Y: Any
    """Rows x labels of 0/1, with NaN where not known; sparse past 50 million cells. None if there are no labels."""
    label_names: list[str]
    hierarchy: list[tuple[str, str]] | None = None
    """Pairs of a parent and a child, if the file declares any."""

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
    """Read a file as features `X` and outputs `Y`, ready for an estimator's `fit`.

    The file may be CSV, TSV, xlsx, Parquet, JSON, JSON Lines, ARFF, LIBSVM or fastText, and may be compressed or
    alone in a zip file. Its format, encoding, header and kinds of column are guessed; the arguments from `format` on
    overrule the guesses.

    Wherever several columns may be named, give a list, a comma list, a glob such as "tag_*", or "first:last".
    Names match whatever their case and spacing.

    Parameters
    ----------
    path
        A path, "-" for standard input, an open file, or a frame whose columns are to be given their roles.
    labels
        One column that lists each row's labels, or several columns of 0/1. LIBSVM, fastText and the ARFF files of
        Mulan, MEKA and Clus say which columns are labels, and need none.
    targets
        In place of `labels`: the real-valued columns to predict.
    classes
        In place of `labels`: one column with exactly one class per row.
    features
        The columns of `X`. By default, all that have no other role and do not look like identifiers.
    ignore
        Columns to leave out of `X`.
    id
        The columns that identify a row. They are left out of `X`, and no other column is then taken for one.
    gather
        For a table with a row for each label: the column of ids by which its rows are joined.
    format
        "csv", "tsv", "xlsx", "parquet", "json", "jsonl", "arff", "libsvm" or "fasttext".
    encoding
        Such as "utf-8", "utf-16" or "cp1252".
    separator
        Between the cells of delimited text: a character, or "comma", "tab", "semicolon", "pipe" or "space".
    header
        Whether the first row names the columns. Without one, they are named by position from 0.
    skip_rows
        How many lines stand above the table.
    sheet
        The name of a workbook's sheet.
    kinds
        The kinds of some columns, such as {"zip": "category"}: "number", "date", "category", "list", "vector" or
        "text".
    decimal
        The decimal mark: "point" or "comma".
    dates
        What 01/02/2024 means: "dmy" or "mdy".
    index_base
        Whether the features of a LIBSVM file count from 0 or from 1.
    label_separator
        Between the labels in a cell: a character, "space", or "none" if each cell is one label.
    keep_case
        Whether "IT" and "it" are two labels.
    empty_unknown
        Whether an empty cell of labels means that the row is not labelled yet. By default it means that it has none.
    limits
        Sizes past which a file is refused, such as {"line": 1e9}. The names are "line" (characters), "depth" (of
        JSON), "features", "labels" and "unpacking" (times the compressed size).

    Returns
    -------
    An object with four attributes. `X` is a matrix if the format declares only numbers, and otherwise a Polars frame.
    `Y` is rows x labels of 0/1 or rows x targets, with NaN where a value is not known; or a class for each row; or None
    if there are no outputs. `label_names` names the outputs. Labels of over 50 million cells come as a SciPy CSR array.
    Either form of `Y` keeps its names when rows are taken from it. `hierarchy` is a list of (parent, child) for
    `MultilabelClassifier`, from Mulan's XML or Clus's ARFF, or else None.

    Examples
    --------
    >>> import io
    >>> import labelwise as lw
    >>> file = io.StringIO("id,price,tags\\n7,$3.50,billing|refund\\n8,$12,billing\\n")
    >>> data = lw.read(file, labels="tags")
    >>> data.X.to_dicts()
    [{'price': 3.5}, {'price': 12.0}]
    >>> data.label_names, data.Y.tolist()
    (['billing', 'refund'], [[1, 1], [1, 0]])
    """
    keywords = {name: value for name, value in locals().items() if name != "path"}
    roles, options = reading_of(keywords)
    table = roles.prepared(read_table(path, options.looking_for(roles.first_outputs)))
    layout = find_layout(table, roles)
    X = _features_as_X(table.select(layout.features))
    if not layout.outputs:
        return Dataset(X, None, [])
    outputs = layout.read_outputs(table)
    Y = _labels_as_Y(outputs) if isinstance(outputs, Labels) else NamedColumns.of(outputs.matrix, outputs.names)
    hierarchy = table.hierarchy_of(layout.outputs)
    pairs = [] if hierarchy is None else hierarchy.pairs()
    return Dataset(X, Y, list(outputs.names), pairs or None)


def reading_of(keywords: Mapping[str, Any]) -> tuple[Roles, ReadOptions]:
    """Keywords of `read`, sorted into the roles of the columns and the options for the file. Others are refused."""
    known = [name for name in inspect.signature(read).parameters if name != "path"]
    if unknown := [name for name in keywords if name not in known]:
        raise WrongTypeError(f"There is no option {quoted(unknown[0])}.{suggestion(unknown[0], known)}")
    given = {name: value for name, value in keywords.items() if value is not None}
    roles = {field.name: given.pop(field.name) for field in fields(Roles) if field.name in given}
    given["kinds"] = given.get("kinds") or {}
    limits = Limits.of(given.pop("limits", None))
    return Roles(**roles), ReadOptions(**given, limits=limits)


def _features_as_X(table: Table) -> Any:
    """A matrix if the table holds its columns as one; otherwise a frame with a type for each column's kind."""
    if table.sparse:  # The matrix's class records whether the file counts its features from 0 or from 1.
        column = infer_column(table, next(iter(table.sparse)))
        return FROM_INDEX[column.base](column.vectors(table))
    has_stated_kinds = any(name in table.kinds for name in table.names)
    if table.block_names == table.names and not has_stated_kinds:
        return table.block
    return typed_frame(table, infer_columns(table, table.names))


def _labels_as_Y(labels: Labels) -> Any:
    """A class for each row; or else a matrix of 0/1, which holds floats if it needs NaN, and is sparse if large."""
    if labels.classes is not None:
        return labels.classes[labels.positive.indices]
    has_gaps = labels.unknown.nnz > 0
    if len(labels) * labels.n_labels > _DENSE_CELLS:
        entries = labels.filled + labels.unknown.astype(np.float32) * np.nan if has_gaps else labels.filled
        return NamedSparseColumns.of(entries, labels.names, listed=labels.form == "sets")
    values = labels.values().astype(float) if has_gaps else labels.positive.astype(np.int64).toarray()
    return NamedColumns.of(values, labels.names, listed=labels.form == "sets")
