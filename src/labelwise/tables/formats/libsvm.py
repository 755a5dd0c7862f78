"""LIBSVM multilabel, `1,3 4:0.5 9:1`, and the Extreme Classification form, whose first line gives its size.

A file in which each row starts with one real number, as `2.5 4:0.5` does, is for regression.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.errors import InputError, counted, quoted, warn
from labelwise.outputs.labels import position_names
from labelwise.runtime.arrays import Array, Matrix
from labelwise.tables.formats.chunks import Chunks, chunks, text_bytes
from labelwise.tables.formats.declaration import Format
from labelwise.tables.formats.source import Line, Source
from labelwise.tables.numerals import is_gap
from labelwise.tables.table import SPARSE_COLUMN, Indexed, Table

_SIZES = re.compile(r"\s*(\d{1,30})\s+(\d{1,30})\s+(\d{1,30})\s*")
"""A first line that gives the numbers of rows, features and labels."""
_NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"
_LABELS = rf"{_NUMBER}(?:, ?{_NUMBER})*+,?"
_LINE = re.compile(rf"\s*(?:{_LABELS}(?=\s|$))?(?:\s*(?:\d+|qid):[^\s,;:]+)*+\s*(?:#.*)?")
"""A well-formed row: any labels, any INDEX:VALUE words, and perhaps a comment."""
_LAST_INDEX = 2**31 - 2
"""The matrix's indices and its width are 32-bit."""
_LARGEST_EXACT = 2**53
"""A float may have lost digits of a whole number from this size on."""
_SAMPLE_LINES = 20


class _Sizes(NamedTuple):
    """What the first line declares."""

    rows: int
    features: int
    labels: int


def read_libsvm(source: Source) -> Chunks:
    lines = source.lines()
    number, first_line = next(lines, (1, ""))
    sizes = _declared_sizes(first_line, source)
    if sizes is None:
        lines = chain([(number, first_line)], lines)
    rows = _rows(lines, sizes.rows if sizes else None, source.name)
    return chunks(source, rows, _TableBuilder(source, sizes).build, text_bytes)


def _declared_sizes(first_line: str | InputError, source: Source) -> _Sizes | None:
    """The sizes on the first line, if they are within the limits; None if it is no such line."""
    match = _SIZES.fullmatch(first_line) if isinstance(first_line, str) else None
    if match is None:
        return None
    sizes = _Sizes(*map(int, match.groups()))
    limits = source.options.limits
    if sizes.features > limits.features:
        raise limits.passed("features", f"{source.name}, line 1: it declares {sizes.features:,} features")
    if sizes.labels > limits.labels:
        raise limits.passed("labels", f"{source.name}, line 1: it declares {sizes.labels:,} labels")
    return sizes


def _rows(lines: Iterator[Line], declared: int | None, source: str) -> Iterator[Line]:
    """The lines that are rows. If the file has `declared` how many there are, another number is an error.

    A row with no label and no feature is a line with one space; where the number is declared, an empty line too.
    """
    count = 0
    for number, line in lines:
        if isinstance(line, InputError):
            is_row = True
        elif line.strip():
            is_row = not line.lstrip().startswith("#")
        else:
            is_row = line.strip("\r\n") == " " if declared is None else count < declared
        if is_row:
            count += 1
            yield number, line
    if declared is not None and count != declared:
        raise InputError(
            f"{source} declares {counted(declared, 'row')} on line 1, but has {count:,}. Check that it is complete."
        )


class _TableBuilder:
    """Makes a table of each batch of lines. It remembers whether the rows so far start with labels or with a target."""

    def __init__(self, source: Source, sizes: _Sizes | None) -> None:
        self.source = source
        self.sizes = sizes
        self.declared_labels = position_names(sizes.labels if sizes else 0)
        self.has_fractions = False
        self.has_labels = sizes is not None
        """Whether something shows that there is no target: a line of sizes, a word, or several numbers in a row."""

    def build(self, batch: list[tuple[int, str]]) -> Table:
        """The numbered lines as a column of lists of labels and a column of sparse vectors.

        A target is a list of one item too, in a column whose kind is "number".
        """
        source = self.source
        lines = np.array([number for number, _ in batch])
        starts, features = zip(*(_labels_and_features(line) for _, line in batch), strict=True)
        vectors = self._vectors(features, lines)
        labels = _label_lists(starts, lines, source.name)
        self._learn_from(labels)
        guesses = {"format": "LIBSVM with a line of sizes" if self.sizes else "LIBSVM", "encoding": source.encoding}
        return Table(
            len(batch),
            pl.DataFrame([labels]),
            names=("labels", SPARSE_COLUMN),
            source=source.name,
            lines=lines,
            kinds={"labels": "number"} if self.has_fractions and not self.has_labels else {},
            label_columns=("labels",),
            guesses=guesses,
            sparse={SPARSE_COLUMN: vectors},
            declared_labels=self.declared_labels,
        )

    def _vectors(self, features: Sequence[str], lines: Array) -> Indexed:
        base = self.source.options.index_base
        if base is None and self.sizes:
            base = 0
        width = self.sizes.features if self.sizes else 0
        matrix = _Entries(features, lines, self.source).matrix(width=width, base=base or 0)
        if base is None:
            has_feature_zero = matrix.nnz > 0 and matrix.indices.min() == 0
            base = 0 if has_feature_zero else 1
        return Indexed(matrix, base)

    def _learn_from(self, labels: pl.Series) -> None:
        """Note what these rows' lists show, and warn once if they have both fractions and the signs of labels."""
        was_mixed = self.has_fractions and self.has_labels
        names = labels.explode().drop_nulls()
        numbers = names.cast(pl.Float64, strict=False)
        self.has_fractions |= (numbers.is_finite() & (numbers != numbers.floor())).any()
        self.has_labels |= (labels.list.len() > 1).any() or not is_gap(names.filter(numbers.is_null())).all()
        if self.has_fractions and self.has_labels and not was_mixed:
            warn(
                f"{self.source.name} has numbers with decimals among its labels, and they are read as names. "
                "For regression, start each row with one number, and give no line of sizes."
            )


def _labels_and_features(line: str) -> tuple[str, str]:
    """The text before the first word with a colon, and the text from there on. A comment and a qid are dropped."""
    line = line.partition("#")[0].replace("\t", " ").rstrip()
    colon = line.find(":")
    start = len(line) if colon < 0 else line.rfind(" ", 0, colon) + 1
    features = line[start:]
    if features.startswith("qid:"):
        features = features.partition(" ")[2]
    return line[:start].strip(), features


def _label_lists(texts: Sequence[str], lines: Array, source: str) -> pl.Series:
    """Each row's labels as a list, from texts such as "1,3". `lines` has each row's line, for an error."""
    column = pl.Series("labels", texts, pl.String).str.replace_all(r",\s+", ",")
    has_space = column.str.contains(r"\s")
    if has_space.any():
        row = int(has_space.arg_true()[0])
        raise InputError(
            f"{source}, line {lines[row]}: {quoted(texts[row])} is neither labels nor INDEX:VALUE. Write labels as 1,3."
        )
    return column.str.split(",").list.eval(respelled(pl.element().filter(pl.element() != "")))


def respelled(label: pl.Expr) -> pl.Expr:
    """A whole number in its plain spelling, so that 1.0, +1 and 1e0 are the label 1. Any other label stays as it is."""
    number = label.cast(pl.Float64, strict=False)
    is_whole = (number == number.floor()) & (number.abs() < _LARGEST_EXACT)
    return pl.when(is_whole).then(number.cast(pl.Int64, strict=False).cast(pl.String)).otherwise(label)


class _Entries:
    """The INDEX:VALUE words of some rows. `texts`, `rows`, `indices` and `values` have an item for each word."""

    def __init__(self, features: Sequence[str], lines: Array, source: Source) -> None:
        """`features` has each row's words as one text, and `lines` each row's line."""
        self.lines = lines
        self.source = source
        words_by_row = pl.Series(features, dtype=pl.String).str.split(" ")
        words = words_by_row.explode()
        is_word = words != ""
        self.texts = words.filter(is_word)
        self.rows = np.repeat(np.arange(len(lines)), words_by_row.list.len().to_numpy())[is_word.to_numpy()]
        halves = self.texts.str.splitn(":", 2).struct
        self.indices = halves.field("field_0").cast(pl.Float64, strict=False).to_numpy()
        self.values = halves.field("field_1").cast(pl.Float64, strict=False).to_numpy()

    def matrix(self, width: int, base: int) -> Matrix:
        """The words as a CSR matrix whose columns are the indices as written, which count from `base`.

        `width` is the number of features that the file declares, or 0.
        """
        self._check_form(base)
        self._check_range(width, base)
        n_rows = len(self.lines)
        columns = self.indices.astype(np.int32)
        starts = np.searchsorted(self.rows, np.arange(n_rows + 1)).astype(np.int32)
        shape = (n_rows, max(width + base, columns.max(initial=0) + 1))
        matrix = sparse.csr_array((self.values.copy(), columns.copy(), starts), shape=shape)
        if not matrix.has_canonical_format:
            cell_keys = pl.Series(self.rows * 2**31 + columns)
            repeated = ~cell_keys.is_first_distinct().to_numpy()
            self._refuse(repeated, "repeats an index. Keep one value for it.")
            matrix.sort_indices()
        return matrix

    def _check_form(self, base: int) -> None:
        """Refuse a word whose index is not a whole number from `base`, or whose value is not a number."""
        sound_index = (self.indices >= base) & (self.indices == np.floor(self.indices))
        sound_value = np.isfinite(self.values)
        if not sound_value.all():  # A value that is written as NaN is a gap.
            sound_value |= np.isnan(self.values) & self.texts.str.contains("(?i):nan$").to_numpy()
        complaint = f"is not a feature. Write a whole index from {base}, a colon, and a finite number."
        self._refuse(~(sound_index & sound_value), complaint)

    def _check_range(self, width: int, base: int) -> None:
        """Refuse an index past the limit on features, or past the declared `width`, unless that is 0."""
        limits = self.source.options.limits
        over_limit = self.indices > limits.features
        if over_limit.any():
            index = self.indices[over_limit.argmax()]
            raise limits.passed("features", f"{self._first_of(over_limit)} implies {index:,.0f} features")
        complaint = f"is beyond the last index that can be held, {_LAST_INDEX:,}. Renumber them."
        self._refuse(self.indices > _LAST_INDEX, complaint)
        if width:
            complaint = f"is beyond the {width:,} features that line 1 declares. Mend one of them."
            self._refuse(self.indices >= width + base, complaint)

    def _refuse(self, wrong: Array, complaint: str) -> None:
        """Raise an error if `wrong` marks any word."""
        if wrong.any():
            raise InputError(f"{self._first_of(wrong)} {complaint}")

    def _first_of(self, wrong: Array) -> str:
        """The place and the text of the first word that `wrong` marks."""
        first = int(wrong.argmax())
        return f"{self.source.name}, line {self.lines[self.rows[first]]}: {quoted(self.texts[first])}"


def _looks_like_libsvm(source: Source) -> bool:
    """Whether the first row and most of the next are well formed, and some row has a feature."""
    rows = source.head.splitlines()[:_SAMPLE_LINES]
    if rows and _SIZES.fullmatch(rows[0]):
        rows = rows[1:]
    sound = [row for row in rows if _LINE.fullmatch(_shortened(row))]
    has_features = any(":" in row.partition("#")[0] for row in sound)
    return has_features and rows[0] in sound and len(sound) > len(rows) / 2


def _shortened(line: str, length: int = 5000) -> str:
    """The line, cut at a space if it is longer than `length`."""
    return line[:length].rpartition(" ")[0] if len(line) > length else line


LIBSVM = Format(title="LIBSVM", read=read_libsvm, suffixes=(".svm", ".libsvm"), is_likely=_looks_like_libsvm)
