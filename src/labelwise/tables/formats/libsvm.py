"""LIBSVM multilabel, `1,3 4:0.5 9:1`, and the Extreme Classification form, whose first line gives its size."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.errors import InputError, counted, quoted
from labelwise.tables.formats.chunks import Chunks, chunks, text_bytes
from labelwise.tables.formats.declaration import Format
from labelwise.tables.formats.source import Line, Source
from labelwise.tables.table import SPARSE_COLUMN, Indexed, Table

_SIZES = re.compile(r"\s*(\d{1,30})\s+(\d{1,30})\s+(\d{1,30})\s*")
_LABELS = r"[-+]?[\d.]+(?:, ?[-+]?[\d.]+)*+,?"
_LINE = re.compile(rf"\s*(?:{_LABELS}(?=\s|$))?(?:\s*(?:\d+|qid):[^\s,;:]+)*+\s*(?:#.*)?")


def read_libsvm(source: Source) -> Chunks:
    limits, lines = source.options.limits, source.lines()
    first = next(lines, (1, ""))
    sizes = _SIZES.fullmatch(first[1]) if isinstance(first[1], str) else None
    n_rows, width, n_labels = map(int, sizes.groups()) if sizes else (None, 0, 0)
    for name, size in (("features", width), ("labels", n_labels)):
        if size > getattr(limits, name):
            raise limits.passed(name, f"{source.name}, line 1: it declares {size:,} {name}")
    stated = 0 if sizes and source.options.index_base is None else source.options.index_base
    declared = tuple(map(str, range(n_labels)))

    def build(batch: list[tuple[int, str]]) -> Table:
        numbers = np.array([number for number, _ in batch])
        labels, entries = zip(*(_parts(line) for _, line in batch), strict=True)
        matrix = _matrix(pl.Series(entries, dtype=pl.String), numbers, source, width, stated or 0)
        column = pl.Series("labels", labels, pl.String).str.replace_all(r",\s+", ",")
        if (wrong := column.str.contains(r"\s")).any():
            row = int(wrong.arg_true()[0])
            raise InputError(
                f"{source.name}, line {numbers[row]}: {quoted(labels[row])} is neither labels nor INDEX:VALUE. "
                "Write labels as 1,3."
            )
        base = stated if stated is not None else int(matrix.nnz == 0 or matrix.indices.min() > 0)
        guesses = {"format": "LIBSVM" + " with a line of sizes" * bool(sizes), "encoding": source.encoding}
        return Table(
            len(batch),
            pl.DataFrame([column.str.split(",").list.eval(pl.element().filter(pl.element() != ""))]),
            names=("labels", SPARSE_COLUMN),
            source=source.name,
            lines=numbers,
            label_columns=("labels",),
            guesses=guesses,
            sparse={SPARSE_COLUMN: Indexed(matrix, base)},
            declared_labels=declared,
        )

    rows = _rows(lines if sizes else chain([first], lines), n_rows, source.name)
    return chunks(source, rows, build, text_bytes)


def _rows(lines: Iterator[Line], declared: int | None, source: str) -> Iterator[Line]:
    """A row with no label and no feature is a line with one space; where rows are counted, an empty line too."""
    count = 0
    for number, line in lines:
        if isinstance(line, InputError):
            is_row = True
        elif line.strip():
            is_row = not line.lstrip().startswith("#")
        else:
            is_row = " " in line if declared is None else count < declared
        if is_row:
            count += 1
            yield number, line
    if declared is not None and count != declared:
        raise InputError(
            f"{source} declares {counted(declared, 'row')} on line 1, but has {count:,}. Check that it is complete."
        )


def _parts(line: str) -> tuple[str, str]:
    line = line.partition("#")[0].replace("\t", " ").rstrip()
    start = len(line) if (colon := line.find(":")) < 0 else line.rfind(" ", 0, colon) + 1
    return line[:start].strip(), line[start:].partition(" ")[2] if line.startswith("qid:", start) else line[start:]


def _matrix(
    texts: pl.Series, lines: np.ndarray[tuple[int], np.dtype[np.int64]], source: Source, width: int, base: int
) -> sparse.csr_array:
    """Its columns are the indices as written, whatever they count from."""
    lists = texts.str.split(" ")
    rows, entries = np.repeat(np.arange(len(texts)), lists.list.len().to_numpy()), lists.explode()
    rows, entries = rows[(entries != "").to_numpy()], entries.filter(entries != "")
    pairs = entries.str.splitn(":", 2).struct
    indices, values = (pairs.field(f"field_{at}").cast(pl.Float64, strict=False).to_numpy() for at in (0, 1))
    limits = source.options.limits

    def first(wrong: np.ndarray[tuple[int], np.dtype[np.bool_]]) -> str:
        return f"{source.name}, line {lines[rows[wrong.argmax()]]}: {quoted(entries[int(wrong.argmax())])}"

    gaps = np.isnan(values) & entries.str.contains("(?i):nan$").to_numpy() if np.isnan(values).any() else False
    if (wrong := ~((indices >= base) & (indices == np.floor(indices)) & (np.isfinite(values) | gaps))).any():
        raise InputError(
            f"{first(wrong)} is not a feature. Write a whole index from {base}, a colon, and a finite number."
        )
    if (wrong := indices > limits.features).any():
        raise limits.passed("features", f"{first(wrong)} implies {indices[wrong.argmax()]:,.0f} features")
    if (wrong := indices > 2**31 - 2).any():
        raise InputError(f"{first(wrong)} is beyond the last index that can be held, {2**31 - 2:,}. Renumber them.")
    if width and (wrong := indices >= width + base).any():
        raise InputError(f"{first(wrong)} is beyond the {width:,} features that line 1 declares. Mend one of them.")
    columns, starts = indices.astype(np.int32), np.searchsorted(rows, np.arange(len(texts) + 1)).astype(np.int32)
    matrix = sparse.csr_array(
        (values.copy(), columns.copy(), starts), shape=(len(texts), max(width + base, columns.max(initial=0) + 1))
    )
    if not matrix.has_canonical_format:
        keys = pl.Series(rows * 2**31 + columns)
        if (wrong := ~keys.is_first_distinct().to_numpy()).any():
            raise InputError(f"{first(wrong)} repeats an index. Keep one value for it.")
        matrix.sort_indices()
    return matrix


def _looks_like_libsvm(source: Source) -> bool:
    """Whether the first row and most of the next are well formed, and some row has a feature."""
    rows = source.head.splitlines()[:20]
    if rows and _SIZES.fullmatch(rows[0]):
        rows = rows[1:]
    sound = [row for row in rows if _LINE.fullmatch(_shortened(row))]
    has_features = any(":" in row.partition("#")[0] for row in sound)
    return has_features and rows[0] in sound and len(sound) > len(rows) / 2


def _shortened(line: str, length: int = 5000) -> str:
    """The line, cut at a space if it is longer than `length`."""
    return line[:length].rpartition(" ")[0] if len(line) > length else line


LIBSVM = Format(title="LIBSVM", read=read_libsvm, suffixes=(".svm", ".libsvm"), is_likely=_looks_like_libsvm)
