"""Check a witness against the definition, word for word. This shares no logic with the searches."""

import math
from typing import Any

from labelwise.outputs.spellings import label_keys
from labelwise.theory.classes.finite import FiniteClass
from labelwise.theory.dimensions.properness import table_for
from labelwise.theory.dimensions.results import Cover, Dimension, Shattered, Tree
from labelwise.theory.dimensions.shattering import ROUNDING


def verify(H: FiniteClass, result: Dimension) -> bool:
    """Whether the witness shows that the dimension is at least `result.lower`, or the properness number at most
    `result.upper`. The other side has no short proof: it rests on the search having been exhaustive."""
    witness = result.witness
    H = table_for(H, len(witness.function) if isinstance(witness, Cover) else 1)
    table = dict(enumerate(dict(enumerate(label_keys(row))) for row in H.table))
    try:
        if isinstance(witness, Cover):
            return _covers(table, witness, result)
        if result.name == "littlestone":
            return _is_mistake_tree(table, witness, result.lower, [])
        return _shatters(table, witness, result)
    except KeyError:  # It names a row or a point that the class does not have.
        return False


def _shatters(table: dict[int, dict[int, Any]], witness: Shattered, result: Dimension) -> bool:
    d = len(witness.points)
    patterns = {tuple(table[row][point] for point in witness.points) for row in witness.rows}
    if not patterns or d != result.lower or len(set(witness.points)) != d:
        return False
    if result.name == "ds":
        return all(any(_differences(p, other) == [at] for other in patterns) for p in patterns for at in range(d))
    if len(witness.anchors) != d:
        return False
    sides = {
        tuple(_side(label, anchor, result) for label, anchor in zip(p, witness.anchors, strict=True)) for p in patterns
    }
    return len({pattern for pattern in sides if None not in pattern}) == 1 << d


def _side(label: Any, anchor: Any, result: Dimension) -> bool | None:
    if result.name == "graph":
        return bool(label == anchor)
    if result.gamma is not None:
        slack = 2 * ROUNDING + 4 * math.ulp(anchor)
        return None if abs(label - anchor) < result.gamma - slack else bool(label > anchor)
    return bool(label == anchor[1]) if label in anchor else None


def _differences(one: tuple[Any, ...], other: tuple[Any, ...]) -> list[int]:
    return [at for at in range(len(one)) if one[at] != other[at]]


def _is_mistake_tree(table: dict[int, dict[int, Any]], tree: Tree | int, depth: float, path: list[Any]) -> bool:
    if not isinstance(tree, Tree):
        return depth == 0 and all(table[tree][point] == label for point, label in path)
    two_labels = len(tree.branches) == 2 and tree.branches[0][0] != tree.branches[1][0]
    return two_labels and all(
        _is_mistake_tree(table, below, depth - 1, [*path, (tree.point, label)]) for label, below in tree.branches
    )


def _covers(table: dict[int, dict[int, Any]], witness: Cover, result: Dimension) -> bool:
    rows = table if witness.rows is None else witness.rows
    covered = all(any(table[row][point] == label for row in rows) for point, label in enumerate(witness.function))
    if len(witness.function) != len(table[0]):
        return False
    if witness.sample and not any(all(row[x] == y for x, y in witness.sample) for row in table.values()):
        return False
    return not covered and result.lower == math.inf if witness.rows is None else covered and len(rows) <= result.upper
