"""fastText: `__label__name` words anywhere on a line, and the rest of it text."""

import re
from functools import partial

import numpy as np
import polars as pl

from labelwise.errors import InputError
from labelwise.tables.formats.chunks import Chunks, chunks, text_bytes
from labelwise.tables.formats.declaration import Format
from labelwise.tables.formats.source import Source
from labelwise.tables.inputs import TEXT_COLUMN
from labelwise.tables.table import Table

_PREFIX = "__label__"


def read_fasttext(source: Source) -> Chunks:
    """The file's chunks. If it has no labels, a blank line is a row too, so that answers line up with the lines."""
    has_labels = _PREFIX in source.head
    lines = source.filled_lines() if has_labels else source.lines()
    return chunks(source, lines, partial(_table, source), text_bytes)


def _table(source: Source, batch: list[tuple[int, str]]) -> Table:
    """The numbered lines as a column of lists of labels and a column of texts."""
    labels = []
    texts = []
    for number, line in batch:
        words = line.split()
        names = [word.removeprefix(_PREFIX) for word in words if word.startswith(_PREFIX)]
        if any(not name or _PREFIX in name for name in names):
            raise InputError(
                f"{source.name}, line {number}: a label has no name, or runs into the next. "
                f"Write {_PREFIX}a {_PREFIX}b."
            )
        labels.append(names)
        texts.append(" ".join(word for word in words if not word.startswith(_PREFIX)))
    frame = pl.DataFrame([pl.Series("labels", labels, pl.List(pl.String)), pl.Series(TEXT_COLUMN, texts, pl.String)])
    return Table(
        len(batch),
        frame,
        names=tuple(frame.columns),
        source=source.name,
        lines=np.array([number for number, _ in batch]),
        kinds={TEXT_COLUMN: "text"},
        label_columns=("labels",),
        guesses={"format": FASTTEXT.title, "encoding": source.encoding},
    )


def _is_misnamed_as_csv(source: Source) -> bool:
    return source.suffix in (".csv", ".tsv") and source.head.startswith(_PREFIX)


def _has_a_label_near_the_top(source: Source) -> bool:
    lines = [line for line in source.head.splitlines()[:20] if line.strip()]
    if lines and "\t" in lines[0]:  # It may be the header of a TSV whose cells hold such labels.
        lines = lines[:1]
    return any(re.search(rf"(^|\s){_PREFIX}", line) for line in lines)


FASTTEXT = Format(
    title="fastText", read=read_fasttext, is_certain=_is_misnamed_as_csv, is_likely=_has_a_label_near_the_top
)
