"""Check a witness of a dimension against the definition, word for word. This shares no logic with the searches.

A finite class of hypotheses is a table of labels, with a row for each hypothesis and a column for each point. A witness
names rows and points of that table. A pattern is the labels that one row gives the witness's points.
"""

import math
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from labelwise.errors import InputError, check_type
from labelwise.outputs.spellings import label_array, label_keys
from labelwise.theory.classes.base import HypothesisClass
from labelwise.theory.classes.constructions import SetClass
from labelwise.theory.classes.finite import FiniteClass, as_finite
from labelwise.theory.dimensions.proofs.lookup import is_proven_at_least
from labelwise.theory.dimensions.properness import table_for
from labelwise.theory.dimensions.results import Cover, Dimension, Excerpt, Shattered, Tree, Unrealisable, shown_size
from labelwise.theory.dimensions.shattering import ROUNDING

Table: TypeAlias = dict[int, dict[int, Any]]
"""Labels by row and then by point. They are dictionaries, as a list would accept a witness's negative numbers."""
Pattern: TypeAlias = tuple[Any, ...]
Example: TypeAlias = tuple[int, Any]
"""A point and a label."""
_KINDS_OF_WITNESS: dict[str, Any] = {
    "littlestone": Tree | int,
    "dual_helly": Unrealisable,
    "properness": Cover,
    "learner_properness": Cover,
}
"""For any other name it is `Shattered`."""


def verify(H: HypothesisClass, result: Dimension) -> bool:
    """Check a result's witness against the definition, by code that shares no logic with the search.

    A witness shows that a dimension is at least `result.lower`, or that a properness number is at most `result.upper`.
    The other side is not checked: it rests on the search having been exhaustive, or on `result.proof`.

    A witness of size d takes 2^d hypotheses. So for a built-in class whose dimension is over 10, the witness shows only
    10, or 5 if it is infinite. For the rest it is checked only that the class has such a proof. The witness of a dual
    Helly number is always whole.

    Parameters
    ----------
    H : HypothesisClass or array-like
        The class, or its labels as hypotheses x points.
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
    if not isinstance(witness, _KINDS_OF_WITNESS.get(result.name, Shattered)):
        return False
    if isinstance(witness, Unrealisable):
        return _is_barely_unrealisable(_as_class(H), witness, size=result.lower)
    if result.excerpt is not None:
        of_excerpt = replace(result, lower=shown_size(result.lower), excerpt=None)
        if of_excerpt.lower < result.lower and not is_proven_at_least(H, result.name, result.lower):
            return False
        return _has_excerpt(_as_class(H), result.excerpt) and verify(FiniteClass(result.excerpt.table), of_excerpt)
    if isinstance(witness, Cover) and witness.sets is not None:
        return isinstance(H, SetClass) and _sets_cover(H, witness, result)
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


def _as_class(H: Any) -> HypothesisClass:
    return H if isinstance(H, HypothesisClass) else FiniteClass(H)


def _realises(H: HypothesisClass, points: Any, labels: Any) -> bool | None:
    """Whether some hypothesis gives the points these labels. None if they are not of the kind that the class takes."""
    try:
        return len(points) == 0 or H.realises(points, labels)
    except InputError:
        return None


def _has_excerpt(H: HypothesisClass, excerpt: Excerpt) -> bool:
    """Whether each row of the excerpt is the labels that some hypothesis gives its points."""
    return all(_realises(H, excerpt.points, labels) for labels in excerpt.table)


def _is_barely_unrealisable(H: HypothesisClass, sample: Unrealisable, size: float) -> bool:
    """Whether it has `size` examples, and no hypothesis fits them all, but one does whichever is left out."""
    if len(sample.points) != size or len(sample.labels) != size:
        return False
    if size == 0:  # It claims nothing.
        return True
    if size == 1 and not _has_label(H, sample.labels[0]):  # In a larger sample, the parts show that it has them.
        return False
    points = np.array(sample.points)
    labels = label_array(sample.labels)
    parts = ((np.delete(points, at, axis=0), np.delete(labels, at, axis=0)) for at in range(len(points)))
    return _realises(H, points, labels) is False and all(_realises(H, *part) for part in parts)


def _has_label(H: HypothesisClass, label: Any) -> bool:
    """Whether some hypothesis gives the label to some point. False if the class cannot be listed."""
    try:
        return label in as_finite(H).labels
    except InputError:
        return False


def _sets_cover(H: SetClass, witness: Cover, result: Dimension) -> bool:
    """As `_covers`, for hypotheses that are given by their sets."""
    if len(witness.function) != H.n_points:
        return False
    if witness.rows is None:
        has_impossible_label = any(not _realises(H, [x], [label]) for x, label in enumerate(witness.function))
        return result.lower == math.inf and has_impossible_label
    hypotheses = [H.hypothesis(members) for members in witness.sets or ()]
    every_point = np.arange(H.n_points)[:, None]
    function = np.fromiter(witness.function, object)
    is_covered = np.zeros(H.n_points, bool)
    for hypothesis in hypotheses:
        if hypothesis is None:
            return False
        is_covered |= hypothesis(every_point) == function
    return len(hypotheses) <= result.upper and bool(is_covered.all())


def _shatters(table: Table, witness: Shattered, result: Dimension) -> bool:
    """Whether the witness has `result.lower` distinct points, on which its rows show enough patterns.

    For the DS (Daniely-Shalev-Shwartz) dimension, each pattern needs a neighbour at each point. For the others, each
    point has two sides, and every combination of sides needs a pattern.
    """
    n_points = len(witness.points)
    patterns = {tuple(table[row][point] for point in witness.points) for row in witness.rows}
    if not patterns or n_points != result.lower or len(set(witness.points)) != n_points:
        return False
    if result.name == "ds":
        return all(_has_neighbour(pattern, at, patterns) for pattern in patterns for at in range(n_points))
    if len(witness.anchors) != n_points:
        return False
    combinations_shown = set()
    for pattern in patterns:
        sides = tuple(_side(label, anchor, result) for label, anchor in zip(pattern, witness.anchors, strict=True))
        if None not in sides:
            combinations_shown.add(sides)
    return len(combinations_shown) == 1 << n_points


def _side(label: Any, anchor: Any, result: Dimension) -> bool | None:
    """Which of a point's two sides the label is on, or None if on neither. `anchor` is what sets those sides."""
    if result.name == "graph":  # The sides are the anchor, and any other label.
        return bool(label == anchor)
    if result.gamma is not None:  # The sides are at least gamma below the anchor, and as far above.
        slack = 2 * ROUNDING + 4 * math.ulp(anchor)
        return None if abs(label - anchor) < result.gamma - slack else bool(label > anchor)
    return bool(label == anchor[1]) if label in anchor else None  # The anchor has each side's label.


def _has_neighbour(pattern: Pattern, at: int, patterns: set[Pattern]) -> bool:
    """Whether one of the patterns differs from this one at the position `at` alone."""
    return any(_differences(pattern, other) == [at] for other in patterns)


def _differences(one: Pattern, other: Pattern) -> list[int]:
    """The positions at which two patterns differ."""
    return [at for at in range(len(one)) if one[at] != other[at]]


def _is_mistake_tree(table: Table, tree: Tree | int, depth: float, path: tuple[Example, ...]) -> bool:
    """Whether every node branches on two different labels for its point, down to leaves at exactly this depth.

    Each leaf is a row, which must give all the labels on the way down to it. `path` has those that lie above `tree`.
    """
    if not isinstance(tree, Tree):
        return depth == 0 and _fits(table[tree], path)
    labels = [label for label, _ in tree.branches]
    if len(labels) != 2 or labels[0] == labels[1]:
        return False
    return all(
        _is_mistake_tree(table, subtree, depth - 1, (*path, (tree.point, label))) for label, subtree in tree.branches
    )


def _covers(table: Table, witness: Cover, result: Dimension) -> bool:
    """Whether at every point one of the witness's rows, at most `result.upper` of them, agrees with its function.

    A witness with no rows claims that the whole class fails to. A witness with a sample also claims that some row fits
    it.
    """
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
