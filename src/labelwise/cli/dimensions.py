"""`labelwise dimensions`: print the numbers that say how hard a finite class of hypotheses is to learn.

Each dimension comes with a witness, which proves that it is so large. For most that is some points, with hypotheses
that label them in enough ways. For the Littlestone dimension it is a mistake tree, which has a point at each node, two
labels for it on the branches, and at each leaf a hypothesis that gives all the labels above it. For the dual Helly
number it is a sample that no hypothesis fits.
"""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelwise.cli import options as o
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import heading, running, say, show_json, show_table
from labelwise.errors import counted

if TYPE_CHECKING:
    from labelwise.theory.dimensions.results import Dimension, Shattered, Tree, Unrealisable
    from labelwise.workflow.class_dimensions import ClassDimensions, Dimensions
    from labelwise.workflow.class_tables import ClassTable

_ANCHOR_WORDS = {"vc": "labels", "natarajan": "labels", "graph": "pivot", "fat_shattering": "level"}
"""A witness has an anchor at each point, which its hypotheses are compared with. These are the words for it."""
_SHOWN_LINES = 8
"""The most hypotheses of a witness that are printed."""
_SHOWN_EXAMPLES = 20


def dimensions(
    table: Annotated[str, typer.Argument(help="A CSV: one row per hypothesis, one column per point; vectors as 0|1.")],
    reading: Reading,
    gamma: Annotated[float | None, typer.Option(help="Also find the fat-shattering dimension at this margin.")] = None,
    budget: Annotated[float, typer.Option(help="Steps for each search; past them the answer is an interval.")] = 2e10,
    json: o.Json = False,
) -> None:
    """Find every dimension of a finite class, each with a witness."""
    with running() as warned:
        from labelwise.workflow.class_dimensions import class_dimensions

        found = class_dimensions(table, reading.options(), gamma=gamma, budget=budget)
        if json:
            show_json(_as_json(found), warned)
        else:
            _show(found, table)


def _as_json(found: "ClassDimensions") -> dict[str, Any]:
    """All that was found, as `--json` prints it."""
    return _dimensions_as_json(found.whole) | {
        "hypotheses": len(found.table.hypotheses),
        "points": found.table.hypotheses.n_points,
        "header": found.table.has_header,
        "per_label": [_dimensions_as_json(of_label) for of_label in found.per_label],
        "follows": found.consequences,
    }


def _dimensions_as_json(by_name: "Dimensions") -> dict[str, Any]:
    """Each dimension's value by its name, or None if it is unsettled or does not apply; then bounds and witnesses."""
    values = {name: None if dimension is None else dimension.value for name, dimension in by_name.items()}
    defined = {name: dimension for name, dimension in by_name.items() if dimension is not None}
    return values | {
        "intervals": {name: [dimension.lower, dimension.upper] for name, dimension in defined.items()},
        "witnesses": {name: asdict(dimension)["witness"] for name, dimension in defined.items()},
    }


def _show(found: "ClassDimensions", path: str) -> None:
    """Print what was read, each dimension with its witness, those of each label alone, and what follows from them."""
    from labelwise.workflow.class_dimensions import TITLES

    hypotheses = found.table.hypotheses
    points = counted(hypotheses.n_points, "point")
    labels = counted(len(hypotheses.labels), "distinct label")
    size = f"{len(hypotheses):,} hypotheses, {points}, {labels}"
    header = "a header" if found.table.has_header else "no header"
    say(f"Read {path}: {size}; {header}", "bold")
    for name, dimension in found.whole.items():
        if dimension is None:
            heading(f"{TITLES[name]}: none, as the class is not binary")
            continue
        heading(f"{TITLES[name]}: {dimension}")
        if dimension.lower > 0:
            _show_witness(dimension, found.table)
    if found.per_label:
        _show_per_label(found.per_label)
    heading("What follows")
    for sentence in found.consequences:
        say(f"  {sentence}")


def _show_per_label(per_label: list["Dimensions"]) -> None:
    """Print a table of dimensions, with a line for each coordinate of the label vectors."""
    from labelwise.workflow.class_dimensions import TITLES

    heading("Per label")
    titles = [TITLES[name].rpartition(" ")[0] for name in per_label[0]]
    rows = []
    for label, by_name in enumerate(per_label):
        rows.append([label, *("" if dimension is None else dimension for dimension in by_name.values())])
    show_table(["label", *titles], rows)


def _show_witness(dimension: "Dimension", table: "ClassTable") -> None:
    """Print the witness's points, if it is no tree, and then a line for each of its first few hypotheses."""
    if dimension.name == "dual_helly":
        _show_sample(dimension.witness, table)
        return
    if dimension.name == "littlestone":
        lines = _paths(dimension.witness, table)
        n_lines = 2 ** int(dimension.lower)
    else:
        say(f"  points {', '.join(_described_points(dimension, table))}")
        lines = _patterns(dimension.witness, table)
        n_lines = len(dimension.witness.rows)
    for line in islice(lines, _SHOWN_LINES):
        say(f"    {line}")
    if n_lines > _SHOWN_LINES:
        say(f"    and {n_lines - _SHOWN_LINES:,} more; --json gives them all.")


def _show_sample(sample: "Unrealisable", table: "ClassTable") -> None:
    """Print the first examples of a sample that no hypothesis fits."""
    examples = [
        f"{table.point_names[point]}={label}" for point, label in zip(sample.points, sample.labels, strict=True)
    ]
    say("  no hypothesis fits these labels, but one does if any is left out:")
    say(f"    {' '.join(examples[:_SHOWN_EXAMPLES])}")
    if len(examples) > _SHOWN_EXAMPLES:
        say(f"    and {len(examples) - _SHOWN_EXAMPLES:,} more; --json gives them all.")


def _described_points(dimension: "Dimension", table: "ClassTable") -> list[str]:
    """The name of each point of the witness, with its anchor if it has one."""
    witness = dimension.witness
    names = [table.point_names[point] for point in witness.points]
    if not witness.anchors:
        return names
    word = _ANCHOR_WORDS[dimension.name]
    return [f"{name} ({word} {anchor})" for name, anchor in zip(names, witness.anchors, strict=True)]


def _patterns(witness: "Shattered", table: "ClassTable") -> Iterator[str]:
    """A line for each hypothesis of the witness, with its labels at the witness's points."""
    from labelwise.outputs.spellings import label_keys

    for row in witness.rows:
        labels = label_keys(table.hypotheses.table[row, list(witness.points)])
        yield f"{table.hypothesis_names[row]}: {' '.join(map(str, labels))}"


def _paths(tree: "Tree | int", table: "ClassTable", path: str = "") -> Iterator[str]:
    """A line for each leaf of a mistake tree: its hypothesis, then `path` and the labels on the way down to it."""
    if isinstance(tree, int):
        yield f"{table.hypothesis_names[tree]}:{path}"
        return
    for label, subtree in tree.branches:
        yield from _paths(subtree, table, f"{path} {table.point_names[tree.point]}={label}")
