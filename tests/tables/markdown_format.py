"""Markdown tables: a row a line, with a bar on both sides of each cell."""

import re
from collections.abc import Iterator

from labelwise.errors import InputError
from labelwise.tables.formats.chunks import Chunks
from labelwise.tables.formats.declaration import Format
from labelwise.tables.formats.grid import Record, read_grid
from labelwise.tables.formats.source import Source

_RULE = re.compile(r"\|( *:?-{3,}:? *\|)+")
"""The line below the header, such as |---|---|."""


def read_markdown(source: Source) -> Chunks:
    return read_grid(source, _rows(source), guesses={"format": "Markdown"})


def _rows(source: Source) -> Iterator[Record]:
    """Each row's line number and cells. A line that could not be read is passed on as its error."""
    for number, line in source.filled_lines():
        if isinstance(line, InputError):
            yield number, line
        elif not _RULE.fullmatch(line.strip()):
            yield number, line.strip().split("|")[1:-1]


def _has_a_rule_as_second_line(source: Source) -> bool:
    lines = source.head.splitlines()
    return len(lines) > 1 and bool(_RULE.fullmatch(lines[1]))


MARKDOWN = Format(
    title="Markdown",
    read=read_markdown,
    is_certain=_has_a_rule_as_second_line,
    suffixes=(".md",),
    aliases=("md",),
)
