"""The rows of an ARFF file, dense or sparse.

Both kinds become one long frame of (row, column, value), which Polars splits and converts. Only a line with
quotes in it is split in Python.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.errors import InputError, counted, listed, quoted, warn
from labelwise.runtime.arrays import Array, Matrix
from labelwise.tables.formats.arff_header import (
    Attribute,
    find_labels,
    label_file,
    read_header,
    split_cells,
    split_words,
    uncommented,
    unquoted,
)
from labelwise.tables.formats.chunks import Chunks, chunks, readable, text_bytes
from labelwise.tables.formats.declaration import Format
from labelwise.tables.formats.source import Line, Source
from labelwise.tables.table import Table

_DECLARATION = re.compile(r"(?:\s++|%[^\r\n]*+)*+@(relation|attribute)\s", re.IGNORECASE)
"""The first declaration, below any comments."""
_WEIGHT = re.compile(r",?\s*\{\s*([\d.eE+-]+)\s*\}")
_CELL = pl.col("cell")


def read_arff(source: Source) -> Chunks:
    lines = _uncommented_lines(source)
    relation, attributes = read_header(((number, readable(line)) for number, line in lines), source.name)
    names = tuple(attribute.name for attribute in attributes)
    labels, dialect = find_labels(source, relation, names)

    def build(chunk: list[tuple[int, str]]) -> Table:
        rows = _Rows(source.name, attributes, np.array([number for number, _ in chunk]))
        texts = rows.without_weights([text for _, text in chunk])
        entries = rows.entries(texts)
        return Table(
            len(chunk),
            rows.text_columns(entries),
            rows.numbers(entries, keep_sparse=any(text[0] == "{" for text in texts)),
            block_names=tuple(attribute.name for attribute in attributes if attribute.is_numeric),
            names=names,
            source=source.name,
            lines=rows.lines,
            kinds={a.name: "category" for a in attributes if a.kind == "nominal" and not a.is_numeric},
            label_columns=labels,
            guesses={"format": f"ARFF ({dialect})", "encoding": source.encoding},
        )

    return chunks(source, lines, build, text_bytes)


def _uncommented_lines(source: Source) -> Iterator[Line]:
    for number, line in source.lines():
        if isinstance(line, InputError):
            yield number, line
        elif text := uncommented(line):
            yield number, text


@dataclass(frozen=True)
class _Rows:
    source: str
    attributes: list[Attribute]
    lines: Array

    def without_weights(self, texts: list[str]) -> list[str]:
        weighted = None
        for row, text in enumerate(texts):
            if (start := text.rfind("{")) > 0 and (match := _WEIGHT.fullmatch(text, start)):
                texts[row] = text[:start].rstrip().removesuffix(",").rstrip() or "?"
                if weighted is None and match[1] not in ("1", "1.0"):
                    weighted = row
        if weighted is not None:
            warn(f"{self._place(weighted)}: rows have weights in braces. They are not used: every row counts once.")
        return texts

    def entries(self, texts: list[str]) -> pl.DataFrame:
        """One row per value given: its row, its column, and its text, which is null for `?`."""
        width = len(self.attributes)
        braced = np.array([text[0] == "{" for text in texts])
        texts = list(texts)
        for row in np.flatnonzero(braced).tolist():
            if texts[row][-1] != "}":
                raise InputError(f"{self._place(row)}: the sparse row has no closing brace. Add it.")
            texts[row] = texts[row][1:-1].strip()
        cells = self._split(texts, braced)
        counts = cells.list.len().to_numpy().astype(np.int64)
        if (uneven := ~braced & (counts != width)).any():
            row = int(uneven.argmax())
            raise InputError(
                f"{self._place(row)}: the row has {counted(counts[row], 'value')}, but {width} attributes are "
                "declared. Give one value for each, with ? for a gap."
            )
        rows = np.repeat(np.arange(len(texts)), counts)
        columns = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
        long = pl.DataFrame({"row": rows, "column": columns, "cell": cells.explode().str.strip_chars()})
        if braced.any():
            given = long.filter(braced[rows] & np.array([bool(text) for text in texts])[rows])
            long = pl.concat([long.filter(~braced[rows]), self._indexed(given)])
        long = long.with_columns(pl.when(_CELL != "?").then(_CELL))
        in_quotes = long["cell"].str.contains("^['\"]").arg_true()
        if len(in_quotes):
            values = long["cell"].scatter(in_quotes, [unquoted(cell) for cell in long["cell"].gather(in_quotes)])
            long = long.with_columns(values)
        return long

    def _split(self, texts: list[str], braced: Array) -> pl.Series:
        width = len(self.attributes)
        if not any(
            "'" in text or '"' in text or ("," not in text and not own) for text, own in zip(texts, braced, strict=True)
        ):
            return pl.Series(texts, dtype=pl.String).str.split(",")
        rows = [split_cells(text) for text in texts]
        for row in np.flatnonzero(~braced).tolist():
            if len(rows[row]) != width:
                others = texts[row].split("\t"), split_words(texts[row])
                rows[row] = next((own for own in others if len(own) == width), rows[row])
        return pl.Series(rows, dtype=pl.List(pl.String))

    def _indexed(self, given: pl.DataFrame) -> pl.DataFrame:
        """Sparse entries, `index value`."""
        pair = _CELL.str.replace("\t", " ", literal=True).str.splitn(" ", 2)
        split = given.select(
            "row",
            column=pair.struct.field("field_0").cast(pl.Int64, strict=False),
            cell=pair.struct.field("field_1").str.strip_chars(),
        )
        sound = split["column"].is_between(0, len(self.attributes) - 1) & split["cell"].is_not_null()
        if not (sound := sound.fill_null(False)).all():
            row, _, cell = given.filter(~sound).row(0)
            raise InputError(
                f"{self._place(row)}: {quoted(cell)} is not a sparse entry. Write an attribute's index, from 0 to "
                f"{len(self.attributes) - 1}, a space, and its value."
            )
        keys = split["row"] * len(self.attributes) + split["column"]
        if not (np.diff(keys.to_numpy()) > 0).all() and (twice := keys.is_duplicated()).any():
            row, column, _ = split.filter(twice).row(0)
            raise InputError(f"{self._place(row)}: index {column} is given twice. Keep one value for it.")
        return split

    def numbers(self, entries: pl.DataFrame, keep_sparse: bool) -> Matrix | None:
        numeric = np.array([attribute.is_numeric for attribute in self.attributes])
        if not numeric.any():
            return None
        entries = entries if numeric.all() else entries.filter(numeric[entries["column"].to_numpy()])
        rows, columns = entries["row"].to_numpy(), entries["column"].to_numpy()
        values = entries["cell"].cast(pl.Float64, strict=False).to_numpy().copy()
        indicator = np.array([attribute.kind == "nominal" for attribute in self.attributes])[columns]
        sound = np.where(indicator, (values == 0) | (values == 1), np.isfinite(values))
        self._refuse_first(entries, ~sound & entries["cell"].is_not_null().to_numpy())
        shape, position = (len(self.lines), int(numeric.sum())), np.cumsum(numeric) - 1
        if not keep_sparse:
            return values.reshape(shape)
        # An entry that a sparse row leaves out has the first declared value, which for {1,0} is 1.
        for column in (at for at, a in enumerate(self.attributes) if a.is_numeric and a.values[:1] == ("1",)):
            absent = np.setdiff1d(np.arange(shape[0]), rows[columns == column])
            rows, values = np.append(rows, absent), np.append(values, np.ones(len(absent)))
            columns = np.append(columns, np.full(len(absent), column))
        matrix = sparse.csr_array((values, (rows.astype(np.int32), position[columns].astype(np.int32))), shape=shape)
        matrix.eliminate_zeros()
        return matrix

    def text_columns(self, entries: pl.DataFrame) -> pl.DataFrame:
        wanted = {at: attribute for at, attribute in enumerate(self.attributes) if not attribute.is_numeric}
        groups = entries.filter(pl.col("column").is_in(list(wanted))).partition_by("column", as_dict=True)
        columns = []
        for at, attribute in wanted.items():
            own = groups.get((at,), entries.clear())
            if attribute.kind == "nominal":
                self._refuse_first(own, ~own["cell"].is_in(attribute.values).fill_null(True).to_numpy())
            left_out = attribute.values[0] if attribute.values else None
            column = pl.Series(attribute.name, [left_out] * len(self.lines), pl.String)
            column = column.scatter(own["row"], own["cell"]) if len(own) else column
            columns.append(self._dates(column, attribute.date_form) if attribute.date_form else column)
        return pl.DataFrame(columns)

    def _dates(self, column: pl.Series, form: str) -> pl.Series:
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
