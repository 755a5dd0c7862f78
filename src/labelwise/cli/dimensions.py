"""`labelwise dimensions`."""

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
    from labelwise.theory.dimensions.results import Dimension, Tree
    from labelwise.workflow.class_tables import ClassTable

_TITLES = {"vc": "VC", "ds": "DS", "fat_shattering": "Fat-shattering"}
_SHOWN_LINES = 8


def dimensions(
    table: Annotated[str, typer.Argument(help="A CSV: one row per hypothesis, one column per point; vectors as 0|1.")],
    reading: Reading,
    gamma: Annotated[float | None, typer.Option(help="Also find the fat-shattering dimension at this margin.")] = None,
    budget: Annotated[float, typer.Option(help="Steps for each search; past them the answer is an interval.")] = 2e10,
    json: o.Json = False,
) -> None:
    """Find every dimension of a finite class, each with a witness."""
    with running() as warned:
        from labelwise.workflow.class_tables import all_dimensions, consequences, read_class

        read = read_class(table, reading.options())
        H = read.H
        whole = all_dimensions(H, gamma, budget)
        labels = range(H.table.shape[2] if H.table.ndim == 3 else 0)
        per_label = [all_dimensions(type(H)(H.table[:, :, k]), gamma, budget) for k in labels]
        follows = consequences(whole, per_label)
        if json:
            sizes = {"hypotheses": len(H), "points": H.n_points, "header": read.header}
            show_json(
                _as_json(whole) | sizes | {"per_label": list(map(_as_json, per_label)), "follows": follows}, warned
            )
            return
        size = f"{len(H):,} hypotheses, {counted(H.n_points, 'point')}, {counted(len(H.labels), 'distinct label')}"
        say(f"Read {table}: {size}; {'a' if read.header else 'no'} header", "bold")
        for name, found in whole.items():
            title = _TITLES.get(name, name.title())
            heading(f"{title} dimension: {'none, as the class is not binary' if found is None else found}")
            if found is not None and found.lower:
                _show_witness(found, read)
        if per_label:
            heading("Per label")
            rows = [[k, *("" if each is None else each for each in own.values())] for k, own in enumerate(per_label)]
            show_table(["label", *(_TITLES.get(name, name.title()) for name in per_label[0])], rows)
        heading("What follows")
        for line in follows:
            say(f"  {line}")


def _as_json(found: dict[str, "Dimension | None"]) -> dict[str, Any]:
    given = {name: each for name, each in found.items() if each is not None}
    return {name: each and each.value for name, each in found.items()} | {
        "intervals": {name: [each.lower, each.upper] for name, each in given.items()},
        "witnesses": {name: asdict(each)["witness"] for name, each in given.items()},
    }


def _show_witness(found: "Dimension", read: "ClassTable") -> None:
    from labelwise.outputs.spellings import label_keys

    witness = found.witness
    if found.name == "littlestone":
        lines, count = _paths(witness, read), 2 ** int(found.lower)
    else:
        kind = {"graph": "pivot", "fat_shattering": "level"}.get(found.name, "labels")
        notes = [f" ({kind} {anchor})" for anchor in witness.anchors] or [""] * len(witness.points)
        say("  points " + ", ".join(read.points[at] + note for at, note in zip(witness.points, notes, strict=True)))
        patterns = (label_keys(read.H.table[row, list(witness.points)]) for row in witness.rows)
        lines = (
            f"{read.hypotheses[row]}: {' '.join(map(str, own))}"
            for row, own in zip(witness.rows, patterns, strict=True)
        )
        count = len(witness.rows)
    for line in islice(lines, _SHOWN_LINES):
        say(f"    {line}")
    if count > _SHOWN_LINES:
        say(f"    and {count - _SHOWN_LINES:,} more; --json gives them all.")


def _paths(tree: "Tree | int", read: "ClassTable", path: str = "") -> Iterator[str]:
    if isinstance(tree, int):
        yield f"{read.hypotheses[tree]}:{path}"
        return
    for label, below in tree.branches:
        yield from _paths(below, read, f"{path} {read.points[tree.point]}={label}")
