"""A path or a glob, and the files behind it."""

import glob
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from labelwise.errors import InputError
from labelwise.runtime.files import PathLike, is_path
from labelwise.runtime.parts import Parts, Pieces, Whole, later
from labelwise.tables.formats.detect import companion_files, is_frame
from labelwise.tables.table import Table

_SAMPLE_ROWS = 5000


def is_pattern(path: str) -> bool:
    return not os.path.isfile(path) and glob.has_magic(path)


def paths_of(pattern: str) -> list[str]:
    """The files that a glob or a path names. The workers must see the files at these same paths."""
    paths = sorted(map(os.path.abspath, glob.glob(pattern, recursive=True) if is_pattern(pattern) else [pattern]))
    if not paths:
        raise InputError(f"No file matches {pattern}. Check the path.")
    return paths


def files_behind(*given: object) -> list[PathLike]:
    """All the files that are read through these paths, globs and open files, so that no output overwrites one."""
    names = [each if is_path(each) else getattr(each, "name", None) for each in given if not is_frame(each)]
    paths = [os.fspath(name) for name in names if is_path(name)]
    files = [file for path in paths for file in (glob.glob(path, recursive=True) if is_pattern(path) else [path])]
    return [*files, *(companion for file in files for companion in companion_files(file))]


def read_parts(pattern: str, read: Callable[[str], Any]) -> Parts[Any]:
    """A part for each file, which a worker reads when it is needed."""
    return Parts[str]([later(str, path) for path in paths_of(pattern)]).map(read)


def open_tables(data: str, read: Callable[[str], Table], on_cluster: bool) -> tuple[Pieces[Table], Table]:
    """The rows, and a table to find the columns' roles in: the one file, or the start of the first of many."""
    if on_cluster and is_pattern(data):
        tables = read_parts(data, read)
        return tables, tables.first(lambda table: replace(table.rows(slice(_SAMPLE_ROWS)), source=data))
    if is_pattern(data) and glob.glob(data):
        raise InputError(f"{data} names several files, and those are read on a cluster. Add --scheduler, or join them.")
    table = read(data)
    return Whole(table), table
