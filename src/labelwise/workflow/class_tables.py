"""A finite class from a file, one row per hypothesis, and all its dimensions."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

from labelwise import theory
from labelwise.errors import InputError
from labelwise.runtime import progress
from labelwise.runtime.files import PathLike
from labelwise.tables import cells
from labelwise.tables.formats.detect import read_table
from labelwise.tables.formats.options import ReadOptions
from labelwise.theory.dimensions.results import Dimension

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_VECTOR = re.compile(rf"[\[(]\s*{_NUMBER}(?:[\s,;|]+{_NUMBER})*,?\s*[\])]|{_NUMBER}(?:[\s,;|]+{_NUMBER})+")
_NAME_COLUMNS = ("", "h", "id", "name", "hypothesis")


@dataclass(frozen=True)
class ClassTable:
    H: theory.FiniteClass
    points: list[str]
    hypotheses: list[str]
    header: bool


def read_class(path: PathLike, options: ReadOptions) -> ClassTable:
    """Under a header, a first column with no name, or called name, id or hypothesis, names the rows."""
    table = read_table(path, replace(options, header=False))
    rows = [list(row) for row in zip(*(cells.as_text(table.column(name)) for name in table.names), strict=True)]
    header = _has_header(rows) if options.header is None else options.header
    named = header and len(rows[0]) > 1 and (rows[0][0] or "").casefold() in _NAME_COLUMNS
    body = [row[named:] for row in rows[header:]]
    if not body:
        raise InputError(f"{table.source} has no rows below its header. Give one row of labels per hypothesis.")
    for number, row in enumerate(body):
        if None in row:
            raise InputError(f"{table.place(number + header)}: a cell is empty. Every hypothesis labels every point.")
    meanings = _meanings({cell for row in body for cell in row}, table.source)
    return ClassTable(
        theory.FiniteClass([[meanings[cell] for cell in row] for row in body]),
        [name or "" for name in rows[0][named:]] if header else [f"x{at}" for at in range(len(body[0]))],
        [row[0] or "" for row in rows[1:]] if named else [f"h{at}" for at in range(len(body))],
        header,
    )


def all_dimensions(H: theory.FiniteClass, gamma: float | None, budget: float) -> dict[str, Dimension | None]:
    """VC is None unless the class is binary."""
    searches = {
        "vc": theory.vc_dimension if len(H.labels) <= 2 else None,
        "natarajan": theory.natarajan_dimension,
        "graph": theory.graph_dimension,
        "ds": theory.ds_dimension,
        "littlestone": theory.littlestone_dimension,
    }
    if gamma is not None and H.table.ndim == 2:
        searches["fat_shattering"] = partial(theory.fat_shattering_dimension, gamma=gamma)
    found: dict[str, Dimension | None] = {}
    for name, search in searches.items():
        progress.step(f"Searching for the {name} dimension")
        found[name] = None if search is None else search(H, budget=budget)
    return found


def consequences(whole: dict[str, Dimension | None], per_label: list[dict[str, Dimension | None]]) -> list[str]:
    graph, ds, littlestone = (found for name in ("graph", "ds", "littlestone") if (found := whole[name]))
    lines = [
        f"With no noise, a majority vote of ERMs errs at the rate O(({graph.upper} + ln(1/delta)) / n).",
        f"Online, with no noise, the Standard Optimal Algorithm makes no more mistakes than {littlestone.upper}.",
    ]
    if ds.upper < graph.lower:
        lines.append(
            "The DS dimension is below the graph dimension, so a learner that is no vote of ERMs may do better."
        )
    binary = [each["vc"].upper for each in per_label if each["vc"] is not None]
    if binary and len(binary) == len(per_label):
        hardest, n = max(range(len(binary)), key=binary.__getitem__), len(binary)
        rows = theory.sample_sizes.per_label(theory.sample_sizes.vc_class(int(binary[hardest])), 0.1 * n, 0.05, n)
        lines += [
            "Each label has a finite dimension, so the class is learnable under any loss that is zero just on equal "
            "label vectors: in batch, online, and with bandit feedback.",
            f"Label {hardest} is the hardest. With ERM per label, {rows:,} rows are enough to come within 0.1 of the "
            "best mean Hamming loss, with probability 0.95, whatever the noise.",
        ]
    return lines


def _has_header(rows: list[list[str | None]]) -> bool:
    """Labels are often 0, 1, 2 too, so the rule for other files would drop a hypothesis."""
    first, below = rows[0], {cell for row in rows[1:] for cell in row}
    if len(rows) < 2 or len(set(first)) < len(first):
        return False
    if first[0] is None or (first == list(map(str, range(len(first)))) and len(first) > 2 and first[-1] not in below):
        return True
    return not any(
        cell is None or cell in below or re.fullmatch(_NUMBER, cell) or _VECTOR.fullmatch(cell) for cell in first
    )


def _meanings(texts: set[str], source: str) -> dict[str, Hashable]:
    """Numbers if all cells are; label vectors if all are lists of numbers, or strings of bits such as 01 or +-."""
    bits = all(re.fullmatch("[01]{2,}", text) for text in texts) and any(text[0] == "0" for text in texts)
    if bits or all(re.fullmatch("[-+]{2,}", text) for text in texts):
        vectors = {text: tuple(float(mark in "1+") for mark in text) for text in texts}
    elif all(_VECTOR.fullmatch(text) for text in texts):
        vectors = {text: tuple(map(float, re.findall(_NUMBER, text))) for text in texts}
    elif all(re.fullmatch(_NUMBER, text) for text in texts):
        return {text: _plain(float(text)) for text in texts}
    else:
        return {text: text for text in texts}
    if len(lengths := set(map(len, vectors.values()))) > 1:
        raise InputError(f"{source} has label vectors of lengths {sorted(lengths)}. Give them all the same length.")
    return {text: tuple(map(_plain, vector)) for text, vector in vectors.items()}


def _plain(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
