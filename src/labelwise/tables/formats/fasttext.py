"""fastText: `__label__name` words anywhere on a line, and the rest of it text."""

import re
from functools import partial

import numpy as np
import polars as pl

from labelwise.errors import InputError, quoted, warn
from labelwise.tables.formats.chunks import Chunks, chunks, text_bytes
from labelwise.tables.formats.declaration import Format
from labelwise.tables.formats.source import Source
from labelwise.tables.inputs import TEXT_COLUMN
from labelwise.tables.table import Table

_PREFIX = "__label__"
_MARKS = {",": "comma", ";": "semicolon", "|": "pipe"}
"""What may part labels from each other and from the text, in a file that was written as a table."""
_NO_BREAK_SPACES = "\u00a0\u2007\u202f"
"""These are part of a label's name, as they are to fastText."""
_NEVER_LAST = "".join(_MARKS) + _NO_BREAK_SPACES
"""A name does not end in these."""
_JOINED_LABEL = re.compile(rf"(?<=[{_NEVER_LAST}]){_PREFIX}")


def read_fasttext(source: Source) -> Chunks:
    """The file's chunks. If it has no labels, a blank line is a row too, so that answers line up with the lines."""
    has_labels = _PREFIX in source.head
    lines = source.filled_lines() if has_labels else source.lines()
    return chunks(source, lines, partial(_table, source, _label_pattern(_closing_mark(source))), text_bytes)


def _closing_mark(source: Source) -> str:
    """The mark that ends a name even where no space follows, as in "__label__a,the text"; or "" if none does.

    It is the user's separator, or else one that every line has in a label. Otherwise a name may hold such marks.
    """
    if given := source.options.separator:
        return next((mark for mark, name in _MARKS.items() if given in (mark, name)), "")
    labelled = [line for line in source.head.splitlines() if _PREFIX in line]
    label = _label_pattern("")
    names_by_line = [label.findall(_with_labels_apart(line)) for line in labelled]
    for mark, mark_name in _MARKS.items():
        cut = [name for names in names_by_line for name in names if mark in name.strip(mark)]
        if cut and all(mark in "".join(names) for names in names_by_line):
            warn(
                f"{source.name}: every line has a {mark_name} in a label, as {quoted(cut[0])} has. It is taken to "
                "start the text. If it is part of the name, use --separator space."
            )
            return mark
    return ""


def _label_pattern(closing_mark: str) -> re.Pattern[str]:
    """A label with any `closing_mark` after it. The pattern's one group is the name."""
    return re.compile(rf"(?<!\S){_PREFIX}((?:[^\s{closing_mark}]|[{_NO_BREAK_SPACES}])*+)[{closing_mark} ]?")


def _with_labels_apart(line: str) -> str:
    """The line with a space before each label that follows a mark, as in "__label__a,__label__b".

    In a line that has only no-break spaces, as a web page may give, they are plain ones.
    """
    if " " not in line and "\t" not in line:
        line = " ".join(line.split())
    return _JOINED_LABEL.sub(f" {_PREFIX}", line)


def _table(source: Source, label: re.Pattern[str], batch: list[tuple[int, str]]) -> Table:
    """The numbered lines as a column of lists of labels and a column of texts."""
    labels = []
    texts = []
    for number, line in batch:
        pieces = label.split(_with_labels_apart(line))  # Text and names take turns.
        names = [name.rstrip(_NEVER_LAST) or name.strip() for name in pieces[1::2]]
        if any(not name or _PREFIX in name for name in names):
            raise InputError(
                f"{source.name}, line {number}: a label has no name, or runs into the next. "
                f"Write {_PREFIX}a {_PREFIX}b."
            )
        labels.append(names)
        texts.append(" ".join(" ".join(pieces[::2]).split()))
    if stray := next((number for (number, _), text in zip(batch, texts, strict=True) if _PREFIX in text), None):
        warn(f"{source.name}, line {stray}: {_PREFIX} within a word is read as text. For a label, put a space first.")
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
