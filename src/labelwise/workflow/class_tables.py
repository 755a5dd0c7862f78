"""A finite class of hypotheses from a file.

The file has a row for each hypothesis and a column for each point. A cell holds the label that its hypothesis gives its
point: a number, a text, or a vector such as 0|1, (0, 1), 01 or -+.
"""

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace

from labelwise.errors import InputError, listed, quoted, warn
from labelwise.runtime.files import PathLike
from labelwise.tables import cells
from labelwise.tables.formats.detect import read_table
from labelwise.tables.formats.options import ReadOptions
from labelwise.theory import FiniteClass

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_NEXT_NUMBER = rf"(?:[\s,;|]+{_NUMBER})"
_BRACKETED_VECTOR = rf"[\[(]\s*{_NUMBER}{_NEXT_NUMBER}*,?\s*[\])]"
_VECTOR = rf"{_BRACKETED_VECTOR}|{_NUMBER}{_NEXT_NUMBER}+"
"""Numbers in brackets, or at least two without, parted by spaces, commas, semicolons or bars."""
_NAME_COLUMNS = ("", "h", "id", "name", "hypothesis")
"""The headings under which a first column names the hypotheses."""
_LARGEST_EXACT_FLOAT = 2**53
"""Beyond this, a float no longer holds every whole number."""


@dataclass(frozen=True)
class ClassTable:
    """A class as read from a file, with a name for each of its points and hypotheses."""

    hypotheses: FiniteClass
    point_names: list[str]
    hypothesis_names: list[str]
    has_header: bool
    """Whether the file's first row was taken for the names of the points."""


def read_class(path: PathLike, options: ReadOptions) -> ClassTable:
    """Read a class. Points and hypotheses that the file does not name are called x0, x1, ... and h0, h1, ..."""
    table = read_table(path, replace(options, header=False))
    columns = [cells.as_text(table.column(name)) for name in table.names]
    rows = [list(row) for row in zip(*columns, strict=True)]
    has_header = _has_header(rows) if options.header is None else options.header
    n_header_rows = 1 if has_header else 0
    body = rows[n_header_rows:]
    if not body:
        raise InputError(f"{table.source} has no rows below its header. Give one row of labels per hypothesis.")

    point_names = [name or "" for name in rows[0]] if has_header else [f"x{at}" for at in range(len(columns))]
    if has_header and len(columns) > 1 and point_names[0].casefold() in _NAME_COLUMNS:
        hypothesis_names = [row[0] or "" for row in body]
        point_names = point_names[1:]
        body = [row[1:] for row in body]
    else:
        hypothesis_names = [f"h{at}" for at in range(len(body))]

    for number, row in enumerate(body, n_header_rows):
        if None in row:
            raise InputError(f"{table.place(number)}: a cell is empty. Every hypothesis labels every point.")
    label_of = _labels_by_text({cell for row in body for cell in row}, table.source)
    hypotheses = FiniteClass([[label_of[cell] for cell in row] for row in body])
    return ClassTable(hypotheses, point_names, hypothesis_names, has_header)


def _has_header(rows: list[list[str | None]]) -> bool:
    """Whether the first row names the points, and is no hypothesis.

    Its cells must all differ. Then it does if it starts with an empty cell, if it counts the columns 0, 1, 2, ... up to
    a number that is no label below, or if it has only words that are no labels below. The rule for other files is not
    used, as it would take any row of 0, 1, 2 for names.
    """
    if len(rows) < 2:
        return False
    first = rows[0]
    if len(set(first)) < len(first):
        return False
    if first[0] is None:  # The corner above a column of names.
        return True
    cells_below = {cell for row in rows[1:] for cell in row}
    counts_the_columns = first == [str(at) for at in range(len(first))]
    if counts_the_columns and len(first) > 2 and first[-1] not in cells_below:
        return True
    return all(cell is not None and cell not in cells_below and not _is_numeric(cell) for cell in first)


def _is_numeric(text: str) -> bool:
    """Whether it is a number or a vector of numbers."""
    return bool(re.fullmatch(_NUMBER, text) or re.fullmatch(_VECTOR, text))


def _labels_by_text(texts: set[str], source: str) -> dict[str, Hashable]:
    """The label that each distinct cell of the file stands for.

    They are vectors if all the cells are strings of bits, strings of signs, or lists of numbers. They are numbers if
    all the cells are, and otherwise they stay texts. `source` names the file in an error.
    """

    def all_match(pattern: str) -> bool:
        """Whether every cell is wholly of this form."""
        return all(re.fullmatch(pattern, text) for text in texts)

    # 10 and 11 alone are numbers. Beside 01 they are bits.
    are_bits = all_match("[01]{2,}") and any(text.startswith("0") for text in texts)
    if are_bits or all_match("[-+]{2,}"):
        return _of_one_length({text: tuple(int(mark in "1+") for mark in text) for text in texts}, source)
    if all_match(_VECTOR):
        return _of_one_length({text: tuple(map(_as_number, re.findall(_NUMBER, text))) for text in texts}, source)
    if all_match(_NUMBER):
        return {text: _as_number(text) for text in texts}
    _check_meant_as_texts(sorted(texts), source)
    return {text: text for text in texts}


def _check_meant_as_texts(texts: list[str], source: str) -> None:
    """Refuse vectors that the file's commas have cut up, and warn of texts that may be other labels misspelt."""
    if pieces := [text for text in texts if re.fullmatch(rf"[\[(]\s*{_NUMBER}", text)]:
        raise InputError(
            f"{source} has the cell {quoted(pieces[0])}, which looks like a vector cut at its comma. "
            "Put quotes around each vector, or write it as 0|1."
        )
    if all(map(_is_numeric, texts)):
        warn(f"{source} has both vectors and single numbers, so each cell is taken as a name. Write them all alike.")
    cases = Counter(text.casefold() for text in texts)
    if twins := [text for text in texts if cases[text.casefold()] > 1]:
        warn(f"{source} has labels that differ only in case: {listed(twins)}. They count as different labels.")


def _of_one_length(vectors: dict[str, tuple[float, ...]], source: str) -> dict[str, Hashable]:
    """The same vectors, which are refused unless they are all equally long."""
    lengths = sorted({len(vector) for vector in vectors.values()})
    if len(lengths) > 1:
        raise InputError(f"{source} has label vectors of lengths {lengths}. Give them all the same length.")
    return dict(vectors)


def _as_number(text: str) -> float:
    """The number in the text. It is an int if it is whole, so that it is shown without a decimal point."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < _LARGEST_EXACT_FLOAT else number
