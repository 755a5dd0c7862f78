"""fastText: `__label__name` words anywhere on a line, and the rest of it text."""

import numpy as np
import polars as pl

from labelwise.errors import InputError
from labelwise.tables.formats.chunks import Chunks, chunks, text_bytes
from labelwise.tables.formats.source import Source
from labelwise.tables.inputs import TEXT_COLUMN
from labelwise.tables.table import Table

PREFIX = "__label__"


def read_fasttext(source: Source) -> Chunks:
    """In a file of texts to predict on, a blank line is a row too, so that the answers line up with the lines."""
    labelled = PREFIX in source.head
    lines = source.filled_lines() if labelled else source.lines()

    def build(batch: list[tuple[int, str]]) -> Table:
        rows = [line.split() for _, line in batch]
        labels = [[word[len(PREFIX) :] for word in row if word.startswith(PREFIX)] for row in rows]
        for (number, _), own in zip(batch, labels, strict=True):
            if any(not name or PREFIX in name for name in own):
                raise InputError(
                    f"{source.name}, line {number}: a label has no name, or runs into the next. "
                    f"Write {PREFIX}a {PREFIX}b."
                )
        texts = [" ".join(word for word in row if not word.startswith(PREFIX)) for row in rows]
        frame = pl.DataFrame(
            [pl.Series("labels", labels, pl.List(pl.String)), pl.Series(TEXT_COLUMN, texts, pl.String)]
        )
        return Table(
            len(batch),
            frame,
            names=tuple(frame.columns),
            source=source.name,
            lines=np.array([number for number, _ in batch]),
            kinds={TEXT_COLUMN: "text"},
            label_columns=("labels",),
            guesses={"format": "fastText", "encoding": source.encoding},
        )

    return chunks(source, lines, build, text_bytes)
