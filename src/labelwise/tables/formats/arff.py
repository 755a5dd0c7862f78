"""The rows of an ARFF file, dense or sparse.

Both kinds become one long frame of (row, column, value), which Polars splits and converts. Only a line with
quotes in it is split in Python.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import compress

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.errors import InputError, counted, listed, quoted, warn
from labelwise.runtime.arrays import Array, Matrix
from labelwise.tables.formats.arff_header import (
    NAN_SPELLINGS,
    Attribute,
    read_header,
    split_cells,
    split_words,
    uncommented,
    unquoted,
)
from labelwise.tables.formats.arff_hierarchy import label_lists
from labelwise.tables.formats.arff_labels import find_labels, label_file
from labelwise.tables.formats.chunks import Chunks, chunks, readable, text_bytes
from labelwise.tables.formats.declaration import Format
from labelwise.tables.formats.source import Line, Source
from labelwise.tables.table import Table

_DECLARATION = re.compile(r"(?:\s++|%[^\r\n]*+)*+@(relation|attribute)\s", re.IGNORECASE)
"""The first declaration, below any comments."""
_WEIGHT = re.compile(r",?\s*\{\s*([\d.eE+-]+)\s*\}")
"""A row's weight, such as {0.5}, after its values."""
_CELL = pl.col("cell")


def read_arff(source: Source) -> Chunks:
    lines = _uncommented_lines(source)
    relation, attributes = read_header(((number, readable(line)) for number, line in lines), source.name)
    names = tuple(attribute.name for attribute in attributes)
    labels = find_labels(source, relation, attributes)

    def build(batch: list[tuple[int, str]]) -> Table:
        rows = _Rows(source.name, attributes, np.array([number for number, _ in batch]))
        texts = rows.without_weights([text for _, text in batch])
        entries = rows.entries(texts)
        return Table(
            len(batch),
            frame=rows.text_columns(entries),
            block=rows.numbers(entries, keep_sparse=any(text.startswith("{") for text in texts)),
            block_names=tuple(attribute.name for attribute in attributes if attribute.is_numeric),
            names=names,
            source=source.name,
            lines=rows.lines,
            kinds={attribute.name: "category" for attribute in attributes if attribute.is_category},
            label_columns=labels.columns,
            declared_labels=labels.listed,
            hierarchy=labels.hierarchy,
            guesses={"format": f"ARFF ({labels.dialect})", "encoding": source.encoding},
        )

    return chunks(source, lines, build, text_bytes)


def _uncommented_lines(source: Source) -> Iterator[Line]:
    """The numbered lines without their comments, leaving out those that are then blank."""
    for number, line in source.lines():
        if isinstance(line, InputError):
            yield number, line
        elif text := uncommented(line):
            yield number, text


@dataclass(frozen=True)
class _Rows:
    """The steps from a batch of lines to columns. `lines` has the line of each row, for messages."""

    source: str
    attributes: list[Attribute]
    lines: Array

    def without_weights(self, texts: list[str]) -> list[str]:
        """The rows without a weight in braces at their end."""
        bare = list(texts)
        first_weighted = None
        for row, text in enumerate(texts):
            start = text.rfind("{")
            weight = _WEIGHT.fullmatch(text, start) if start > 0 else None
            if weight is None:
                continue
            bare[row] = text[:start].rstrip().removesuffix(",").rstrip() or "?"
            if first_weighted is None and weight[1] not in ("1", "1.0"):
                first_weighted = row
        if first_weighted is not None:
            place = self._place(first_weighted)
            warn(f"{place}: rows have weights in braces. They are not used: every row counts once.")
        return bare

    def entries(self, texts: list[str]) -> pl.DataFrame:
        """A frame with an entry for each value in these rows of the file.

        It has the value's `row`, its `column`, and its text without quotes as `cell`, which is null for a gap.
        """
        is_sparse = np.array([text.startswith("{") for text in texts])
        texts = [self._inside_braces(row, text) if text.startswith("{") else text for row, text in enumerate(texts)]
        cells = self._split(texts, is_sparse)
        counts = cells.list.len().to_numpy().astype(np.int64)
        self._check_dense_rows(counts, is_sparse)
        rows = np.repeat(np.arange(len(texts)), counts)
        row_starts = np.cumsum(counts) - counts
        columns = np.arange(len(rows)) - np.repeat(row_starts, counts)
        entries = pl.DataFrame({"row": rows, "column": columns, "cell": cells.explode().str.strip_chars()})
        if is_sparse.any():
            has_entries = np.array([bool(text) for text in texts])
            pairs = entries.filter((is_sparse & has_entries)[rows])
            entries = pl.concat([entries.filter(~is_sparse[rows]), self._indexed(pairs)])
        entries = entries.with_columns(pl.when(~self._is_gap()).then(_CELL))
        in_quotes = entries["cell"].str.contains("^['\"]").arg_true()
        if len(in_quotes):
            values = [unquoted(cell) for cell in entries["cell"].gather(in_quotes)]
            entries = entries.with_columns(entries["cell"].scatter(in_quotes, values))
        return entries

    def _is_gap(self) -> pl.Expr:
        """Whether an entry is `?`; or NaN, where that is no value of its attribute."""
        with_nan = [position for position, attribute in enumerate(self.attributes) if attribute.takes_nan_as_text]
        return (_CELL == "?") | (_CELL.is_in(NAN_SPELLINGS) & ~pl.col("column").is_in(with_nan))

    def _inside_braces(self, row: int, text: str) -> str:
        if not text.endswith("}"):
            raise InputError(f"{self._place(row)}: the sparse row has no closing brace. Add it.")
        return text[1:-1].strip().removesuffix(",")

    def _split(self, texts: list[str], is_sparse: Array) -> pl.Series:
        """A list of cells for each row. They keep their quotes."""
        has_quotes = any("'" in text or '"' in text for text in texts)
        dense_rows_have_commas = all("," in text for text in compress(texts, ~is_sparse))
        has_last_commas = any(text.endswith(",") for text in texts)
        if dense_rows_have_commas and not has_quotes and not has_last_commas:
            return pl.Series(texts, dtype=pl.String).str.split(",")
        rows = [split_cells(text) if is_sparse[row] else self._split_dense(text) for row, text in enumerate(texts)]
        return pl.Series(rows, dtype=pl.List(pl.String))

    def _split_dense(self, text: str) -> list[str]:
        """Split at commas; or at tabs or spaces, if only they give a value for each attribute.

        A comma may follow the last value.
        """
        cells = split_cells(text)
        if cells[len(self.attributes) :] == [""]:
            cells.pop()
        if len(cells) != len(self.attributes):
            for others in (text.split("\t"), split_words(text)):
                if len(others) == len(self.attributes):
                    return others
        return cells

    def _check_dense_rows(self, counts: Array, is_sparse: Array) -> None:
        """Refuse a dense row that has not one value for each attribute. `counts` has each row's number of values."""
        width = len(self.attributes)
        uneven = ~is_sparse & (counts != width)
        if uneven.any():
            row = int(uneven.argmax())
            raise InputError(
                f"{self._place(row)}: the row has {counted(counts[row], 'value')}, but {width} attributes are "
                "declared. Give one value for each, with ? for a gap."
            )

    def _indexed(self, given: pl.DataFrame) -> pl.DataFrame:
        """The entries of sparse rows, with each cell `index value` parted into its column and its value."""
        pair = _CELL.str.replace("\t", " ", literal=True).str.splitn(" ", 2)
        split = given.select(
            "row",
            column=pair.struct.field("field_0").cast(pl.Int64, strict=False),
            cell=pair.struct.field("field_1").str.strip_chars(),
        )
        sound = split["column"].is_between(0, len(self.attributes) - 1) & split["cell"].is_not_null()
        sound = sound.fill_null(False)
        if not sound.all():
            row, _, cell = given.filter(~sound).row(0)
            raise InputError(
                f"{self._place(row)}: {quoted(cell)} is not a sparse entry. Write an attribute's index, from 0 to "
                f"{len(self.attributes) - 1}, a space, and its value."
            )
        keys = split["row"] * len(self.attributes) + split["column"]
        is_ascending = (np.diff(keys.to_numpy()) > 0).all()  # Far quicker than the search for repeats.
        if not is_ascending and keys.is_duplicated().any():
            row, column, _ = split.filter(keys.is_duplicated()).row(0)
            raise InputError(f"{self._place(row)}: index {column} is given twice. Keep one value for it.")
        return split

    def numbers(self, entries: pl.DataFrame, keep_sparse: bool) -> Matrix | None:
        """The numeric attributes as a matrix, CSR if `keep_sparse`, with NaN for gaps; None if there are none."""
        is_numeric = np.array([attribute.is_numeric for attribute in self.attributes])
        if not is_numeric.any():
            return None
        if not is_numeric.all():
            entries = entries.filter(is_numeric[entries["column"].to_numpy()])
        rows = entries["row"].to_numpy()
        columns = entries["column"].to_numpy()
        values = entries["cell"].cast(pl.Float64, strict=False).to_numpy().copy()
        is_indicator = np.array([attribute.kind == "nominal" for attribute in self.attributes])[columns]
        sound = np.where(is_indicator, (values == 0) | (values == 1), np.isfinite(values))
        self._refuse_first(entries, ~sound & entries["cell"].is_not_null().to_numpy())
        n_rows = len(self.lines)
        shape = (n_rows, int(is_numeric.sum()))
        if not keep_sparse:
            return values.reshape(shape)
        # An entry that a sparse row leaves out has the first declared value, which for {1,0} is 1.
        for column, attribute in enumerate(self.attributes):
            if attribute.first_value == "1" and attribute.is_numeric:
                absent = np.setdiff1d(np.arange(n_rows), rows[columns == column])
                rows = np.append(rows, absent)
                columns = np.append(columns, np.full(len(absent), column))
                values = np.append(values, np.ones(len(absent)))
        among_numeric = (np.cumsum(is_numeric) - 1).astype(np.int32)
        matrix = sparse.csr_array((values, (rows.astype(np.int32), among_numeric[columns])), shape=shape)
        matrix.eliminate_zeros()
        return matrix

    def text_columns(self, entries: pl.DataFrame) -> pl.DataFrame:
        """A frame of the attributes that are not numeric."""
        wanted = {position: each for position, each in enumerate(self.attributes) if not each.is_numeric}
        by_column = entries.filter(pl.col("column").is_in(list(wanted))).partition_by("column", as_dict=True)
        columns = []
        for position, attribute in wanted.items():
            given = by_column.get((position,), entries.clear())
            if attribute.kind == "nominal":
                self._refuse_first(given, ~given["cell"].is_in(attribute.values).fill_null(True).to_numpy())
            column = pl.Series(attribute.name, [attribute.first_value] * len(self.lines), pl.String)
            if len(given):
                column = column.scatter(given["row"], given["cell"])
            if attribute.hierarchy is not None:
                column = label_lists(column, attribute.hierarchy, self._place)
            columns.append(self._dates(column, attribute.date_form) if attribute.date_form else column)
        return pl.DataFrame(columns)

    def _dates(self, column: pl.Series, form: str) -> pl.Series:
        """The cells as dates, by the strptime pattern `form`."""
        stamps = []
        for row, cell in enumerate(column):
            try:
                stamps.append(None if cell is None else datetime.strptime(cell, form))
            except (ValueError, re.error):
                raise InputError(
                    f"{self._place(row)}: attribute {quoted(column.name)} holds {quoted(cell)}, which is no date of "
                    "its declared form. Mend it, or write ? for a gap."
                ) from None
        return pl.Series(column.name, stamps, pl.Datetime("ms"))

    def _refuse_first(self, entries: pl.DataFrame, wrong: Array) -> None:
        """Raise an error if `wrong` marks any entry as a value that its attribute does not take."""
        if wrong.any():
            row, column, cell = entries.row(int(wrong.argmax()))
            attribute = self.attributes[column]
            allowed = f"one of {listed(attribute.values)}" if attribute.values else "a finite number"
            raise InputError(
                f"{self._place(row)}: attribute {quoted(attribute.name)} holds {quoted(cell)}, but takes {allowed}. "
                "Write ? for a gap."
            )

    def _place(self, row: int) -> str:
        return f"{self.source}, line {self.lines[row]}"


def _starts_with_a_declaration(source: Source) -> bool:
    return bool(_DECLARATION.match(source.head))


ARFF = Format(
    title="ARFF", read=read_arff, is_certain=_starts_with_a_declaration, suffixes=(".arff",), companion=label_file
)
