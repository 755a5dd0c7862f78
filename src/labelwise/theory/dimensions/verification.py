"""Check a witness against the definition, word for word. This shares no logic with the searches."""

import math
from typing import Any, TypeAlias

from labelwise.errors import check_type
from labelwise.outputs.spellings import label_keys
from labelwise.theory.classes.finite import FiniteClass
from labelwise.theory.dimensions.properness import table_for
from labelwise.theory.dimensions.results import Cover, Dimension, Shattered, Tree
from labelwise.theory.dimensions.shattering import ROUNDING

Table: TypeAlias = dict[int, dict[int, Any]]
"""Labels by row and point. Unlike lists, dictionaries refuse a negative number."""
Pattern: TypeAlias = tuple[Any, ...]
Example: TypeAlias = tuple[int, Any]
"""A point and a label."""


def verify(H: FiniteClass, result: Dimension) -> bool:
    """Check a result's witness against the definition, by code that shares no logic with the search.

    A witness shows that a dimension is at least `result.lower`, or that a properness number is at most `result.upper`.
    The other side has no short proof: it rests on the search having been exhaustive.

    Parameters
    ----------
    H : FiniteClass or array-like
        The class, or its table. Any other class on finitely many points is written out first.
    result : Dimension
        What a function such as `vc_dimension` or `properness_number` returned.

    Examples
    --------
    >>> from labelwise.theory import FiniteClass, vc_dimension, verify
    >>> H = FiniteClass([[0, 0], [0, 1], [1, 0], [1, 1]])
    >>> found = vc_dimension(H)
    >>> verify(H, found), verify(FiniteClass([[0, 0], [1, 1]]), found)
    (True, False)
    """
    check_type("result", result, Dimension, "what a function such as vc_dimension returned")
    witness = result.witness
    H = table_for(H, n_points=len(witness.function) if isinstance(witness, Cover) else 1)
    table = {row: dict(enumerate(label_keys(labels))) for row, labels in enumerate(H.table)}
    try:
        if isinstance(witness, Cover):
            return _covers(table, witness, result)
        if result.name == "littlestone":
            return _is_mistake_tree(table, witness, depth=result.lower, path=())
        return _shatters(table, witness, result)
    except KeyError:  # It names a row or a point that the class does not have.
        return False


def _shatters(table: Table, witness: Shattered, result: Dimension) -> bool:
    d = len(witness.points)
    patterns = {tuple(table[row][point] for point in witness.points) for row in witness.rows}
    if not patterns or d != result.lower or len(set(witness.points)) != d:
        return False
    if result.name == "ds":
        return all(_has_neighbour(pattern, at, patterns) for pattern in patterns for at in range(d))
    if len(witness.anchors) != d:
        return False
    combinations_shown = set()
    for pattern in patterns:
        sides = tuple(_side(label, anchor, result) for label, anchor in zip(pattern, witness.anchors, strict=True))
        if None not in sides:
            combinations_shown.add(sides)
    return len(combinations_shown) == 1 << d


def _side(label: Any, anchor: Any, result: Dimension) -> bool | None:
    """Which of a point's two sides the label is on, or None if it is on neither."""
    if result.name == "graph":  # The anchor is the pivot label.
        return bool(label == anchor)
    if result.gamma is not None:  # The anchor is the level.
        slack = 2 * ROUNDING + 4 * math.ulp(anchor)
        return None if abs(label - anchor) < result.gamma - slack else bool(label > anchor)
    return bool(label == anchor[1]) if label in anchor else None  # The anchor is a pair of labels.


def _has_neighbour(pattern: Pattern, at: int, patterns: set[Pattern]) -> bool:
    """Whether one of the patterns differs from this one at the position `at` alone."""
    return any(_differences(pattern, other) == [at] for other in patterns)


def _differences(one: Pattern, other: Pattern) -> list[int]:
    return [at for at in range(len(one)) if one[at] != other[at]]


def _is_mistake_tree(table: Table, tree: Tree | int, depth: float, path: tuple[Example, ...]) -> bool:
    """Whether the tree is complete to this depth, and each leaf's row fits `path` and the branches down to it."""
    if not isinstance(tree, Tree):
        return depth == 0 and _fits(table[tree], path)
    labels = [label for label, _ in tree.branches]
    if len(labels) != 2 or labels[0] == labels[1]:
        return False
    return all(
        _is_mistake_tree(table, subtree, depth - 1, (*path, (tree.point, label))) for label, subtree in tree.branches
    )


def _covers(table: Table, witness: Cover, result: Dimension) -> bool:
    if len(witness.function) != len(table[0]):
        return False
    if witness.sample and not any(_fits(labels, witness.sample) for labels in table.values()):
        return False
    if witness.rows is None:
        return result.lower == math.inf and not _agree_everywhere(table, tuple(table), witness.function)
    return len(witness.rows) <= result.upper and _agree_everywhere(table, witness.rows, witness.function)


def _agree_everywhere(table: Table, rows: tuple[int, ...], function: Pattern) -> bool:
    """Whether at every point one of the rows has the function's label."""
    return all(any(table[row][point] == label for row in rows) for point, label in enumerate(function))


def _fits(labels: dict[int, Any], examples: tuple[Example, ...]) -> bool:
    """Whether a row's labels, by point, are those of all the examples."""
    return all(labels[point] == label for point, label in examples)
