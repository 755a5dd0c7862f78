"""`labelwise audit`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelwise.cli import options as o
from labelwise.cli.reading import Reading
from labelwise.cli.terminal import heading, running, say, show_json
from labelwise.errors import counted
from labelwise.runtime.files import output_name

if TYPE_CHECKING:
    from labelwise.workflow.auditing import AuditedFile

_SHOWN = 10
_SHOWN_COPIES = 3
_SHOWN_CHARACTERS = 110


def audit(
    data: o.Data,
    reading: Reading,
    out: Annotated[
        str | None, typer.Option(help="Write the suspects here, as a table to work through.", metavar="FILE")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(help="How many to list. By default one a row, and at least 1,000.", min=1, metavar="N"),
    ] = None,
    min_support: Annotated[int, typer.Option(help="Leave out labels with fewer rows.", min=0, metavar="N")] = 0,
    effort: o.Effort = "balanced",
    embed: o.Embed = None,
    group: o.Group = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = -1,
    json: o.Json = False,
) -> None:
    """Find the labels most likely missing or wrong, over the whole file."""
    with running(text={"--out": out}, json=json) as warned:
        from labelwise.assess.suspects import UNFIT_TO_CERTIFY
        from labelwise.workflow.auditing import AuditJob, audit_file

        job = AuditJob(
            data=data,
            roles=reading.roles(group=group),
            options=reading.options(),
            out=out,
            min_support=min_support,
            top=top,
            effort=effort,
            embed=embed,
            seed=seed,
            jobs=jobs,
        )
        found = audit_file(job)
        if json:
            show_json({**_as_json(found), "note": UNFIT_TO_CERTIFY}, warned)
            return
        size = f"{counted(len(found.table), 'row')}, {counted(found.labels.n_labels, 'label')}"
        say(f"Audited {found.table.source}: {size}", "bold")
        _show_suspects(found)
        _show_copies(found)
        say()
        say(UNFIT_TO_CERTIFY)
        n_suspects = counted(len(found.audit), "suspect")
        say(
            f"For a table of {n_suspects}, add --out suspects.csv."
            if out is None
            else f"Wrote {n_suspects} to {output_name(out)}"
        )


def _as_json(found: "AuditedFile") -> dict[str, Any]:
    suspects = [
        {
            **asdict(suspect),
            "problem": suspect.problem,
            "line": found.place(suspect.row) if found.place_title == "line" else None,
            "id": {name: cells[at] for name, cells in found.ids.items()},
            "text": {name: cells[at] for name, cells in found.texts.items()},
            "other_labels": found.other_labels[at],
        }
        for at, suspect in enumerate(found.audit)
    ]
    return {"rows": len(found.table), "suspects": suspects, "disagreeing_copies": found.audit.disagreeing_copies}


def _show_suspects(found: "AuditedFile") -> None:
    heading("The labels most likely wrong (a heuristic ranking)")
    for at, suspect in enumerate(found.audit[:_SHOWN]):
        place = [f"{found.place_title} {found.place(suspect.row)}"]
        place += [f"{name} {cells[at]}" for name, cells in found.ids.items()]
        say(f"  {', '.join(place)}: {suspect.label} may be {suspect.problem} (suspicion {suspect.suspicion:.2f})")
        say(f"    {_shortened(' · '.join(cells[at] for cells in found.texts.values() if cells[at]))}", "dim")
        say(f"    {_shortened('other labels: ' + (', '.join(found.other_labels[at]) or 'none'))}", "dim")


def _show_copies(found: "AuditedFile") -> None:
    sets = found.audit.disagreeing_copies
    if not sets:
        return
    heading(f"Near copies whose labels disagree: {counted(len(sets), 'set')}")
    for rows in sets[:_SHOWN_COPIES]:
        places = ", ".join(str(found.place(row)) for row in rows)
        say(f"  {found.place_title}s {_shortened(places)}")


def _shortened(text: str) -> str:
    on_one_line = " ".join(text.split())
    return on_one_line if len(on_one_line) <= _SHOWN_CHARACTERS else on_one_line[: _SHOWN_CHARACTERS - 3] + "..."
