"""Where among the first rows of cells a table starts, and whether its first row names the columns.

`expected` are always the names of columns that the file should have, if any are known.
"""

from collections import Counter

from labelwise.errors import InputError, listed, quoted, warn
from labelwise.tables.numerals import is_numeral
from labelwise.tables.table import loosely

MOST_TITLE_ROWS = 30
NOT_KNOWN = "#N/A"
"""A spreadsheet's word for a value that is not known."""
_NUMERIC_SHARE = 0.9
"""A column is one of numbers if more than this share of its filled cells are."""


def count_filled(row: list[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def names_all(row: list[str], expected: tuple[str, ...]) -> bool:
    """Whether the row has every expected name. Positions, such as "0", do not count as names."""
    if not expected or expected[0].isdigit():
        return False
    return set(map(loosely, expected)) <= set(map(loosely, row))


def count_title_rows(rows: list[list[str]], expected: tuple[str, ...]) -> int:
    """How many rows stand above the table. Rows that look like titles count only if a header follows them."""
    for position, row in enumerate(rows):
        if names_all(row, expected):
            return position
    lower_half = rows[len(rows) // 2 :]
    [(usual_width, _)] = Counter(map(len, lower_half)).most_common(1)
    most_filled = max(map(count_filled, rows))
    for position, row in enumerate(rows[:MOST_TITLE_ROWS]):
        if _may_be_a_title(row, usual_width, most_filled):
            continue
        is_full_of_names = count_filled(row) >= most_filled - 1 and not any(map(is_numeral, row))
        has_rows_below = len(rows) > position + 1
        return position if is_full_of_names and has_rows_below and has_header(rows[position:], ()) else 0
    return 0


def _may_be_a_title(row: list[str], usual_width: int, most_filled: int) -> bool:
    """Whether a row is shorter than usual, has only a cell or two filled, or is a comment.

    `most_filled` is the most cells that any row fills. A row as full as that is no comment, though it starts with #.
    """
    if row and row[0].startswith("#"):
        return len(row) != usual_width or count_filled(row) != most_filled
    return len(row) < usual_width or count_filled(row) <= min(2, most_filled / 2)


def has_header(rows: list[list[str]], expected: tuple[str, ...]) -> bool:
    """Whether the first row names the columns. It does unless it looks like the rows below it.

    A word above a column of numbers proves a header. Failing that, a number there or a cell that recurs below is data.
    """
    first = rows[0]
    if names_all(first, expected) or _counts_up(first, start=0):
        return True
    numerals = [name for name in first if is_numeral(name)]
    has_numbered_columns = _counts_up(numerals, start=0) or _counts_up(numerals, start=1)
    others = [row for row in rows[1:] if row != first]
    looks_like_data = False
    for position, name in enumerate(first):
        column = (row[position] for row in others if position < len(row))
        below = [cell for cell in column if cell.strip() not in ("", NOT_KNOWN)]
        is_numeric = sum(map(is_numeral, below)) > _NUMERIC_SHARE * len(below)
        if is_numeric and name.strip() and not is_numeral(name):
            return True
        if is_numeric and has_numbered_columns and name not in ("", "0", "1") and set(below) <= {"0", "1"}:
            return True  # Label columns named 0, 1, 2 and so on.
        if (is_numeric and name.strip()) or below.count(name) > 1:
            looks_like_data = True
    return not looks_like_data


def _counts_up(cells: list[str], start: int) -> bool:
    """Whether the cells are "0", "1", "2" and so on, beginning at `start`. There must be at least two."""
    return len(cells) > 1 and cells == [str(start + position) for position in range(len(cells))]


def header_names(rows: list[list[str]], place: str) -> tuple[str, ...]:
    """The columns' names from the first row, which is at `place`. Last columns that are wholly empty are left out."""
    width = len(rows[0])
    while width > 1 and not any(width <= len(row) and row[width - 1].strip() for row in rows):
        width -= 1
    names = tuple(cell.strip() or f"column {position}" for position, cell in enumerate(rows[0][:width]))
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(
            f"{place}: {times} columns are named {quoted(name)}. Give each its own name, or use --no-header if this "
            "line is data."
        )
    return names


def names_without_header(width: int, expected: tuple[str, ...], source: str) -> tuple[tuple[str, ...], str]:
    """Names for `width` columns, and how they were chosen: the `expected` ones if they are as many, or positions."""
    positions = tuple(map(str, range(width)))
    if len(expected) != width or set(expected) == set(positions):
        return positions, "none; columns are named by position from 0"
    warn(f"{source} has no header. Its columns are taken to be {listed(expected)}, in that order.")
    return expected, "none; columns are named as in training"
