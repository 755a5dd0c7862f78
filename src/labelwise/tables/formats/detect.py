"""Pick the reader for a file, by its content."""

import re
from collections.abc import Iterator

from labelwise.errors import InputError
from labelwise.runtime.files import PathLike
from labelwise.tables.formats.arff import read_arff
from labelwise.tables.formats.delimited import read_delimited
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.formats.source import open_source
from labelwise.tables.table import Table

_ARFF = re.compile(r"(?:\s++|%[^\r\n]*+)*+@(relation|attribute)\s", re.IGNORECASE)


def read_chunks(path: PathLike, options: ReadOptions) -> Iterator[Table]:
    with open_source(path, options.encoding) as source:
        is_arff = _ARFF.match(source.head) or source.unpacked_name.suffix.lower() == ".arff"
        tables = (read_arff if is_arff else read_delimited)(source, options)
        if (first := next(tables, None)) is None:
            raise InputError(f"{source.name} has no rows below its header. Give a file with data in it.")
        yield first
        yield from tables


def read_table(path: PathLike, options: ReadOptions) -> Table:
    (table,) = read_chunks(path, options)
    return table
