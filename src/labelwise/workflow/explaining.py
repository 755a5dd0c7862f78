"""Why a saved model gives the rows of a file their answers."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

from labelwise.assess.explaining.explanations import Explanation, explanations
from labelwise.runtime import progress
from labelwise.workflow.answering import FileJob, chunks_for, row_numbers


class ExplainedRow(NamedTuple):
    ids: dict[str, str]
    """The identifier columns, or else the row's number from 1."""
    answers: list[Explanation]


def explain_saved(job: FileJob, top: int) -> Iterator[ExplainedRow]:
    model = job.answering()
    for chunk in chunks_for(model, job.data, job.options, job.roles):
        ids = chunk.ids or row_numbers(chunk.done, len(chunk.table))
        yield from explained_rows(explanations(model, chunk.features, top), ids)
        progress.step(f"Explained {chunk.done + len(chunk.table):,} rows")


def explained_rows(rows: Iterable[list[Explanation]], ids: dict[str, list[str]]) -> Iterator[ExplainedRow]:
    for at, answers in enumerate(rows):
        yield ExplainedRow({name: column[at] for name, column in ids.items()}, answers)


def as_fields(rows: list[ExplainedRow]) -> dict[str, Any]:
    """For JSON."""
    names = rows[0].ids if rows else ()
    return {
        "rows": len(rows),
        "ids": {name: [row.ids[name] for row in rows] for name in names},
        "explanations": [list(map(asdict, row.answers)) for row in rows],
    }
