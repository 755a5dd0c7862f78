"""What a labelling tool writes beside the rows: its own bookkeeping, and which rows nobody has labelled."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from labelwise.errors import listed, warn
from labelwise.outputs.mentions import NOT_KNOWN, Mentions
from labelwise.tables import cells
from labelwise.tables.table import Table


@dataclass(frozen=True)
class _Export:
    """One form of a tool's export. Columns are given as globs, with spaces between."""

    tool: str
    signs: str
    """A table is such an export if it has all of these."""
    bookkeeping: str
    """New rows will not have these, so a model must not learn from them."""

    def matches(self, table: Table) -> bool:
        return all(any(fnmatchcase(name, sign) for name in table.frame.columns) for sign in self.signs.split())

    def is_bookkeeping(self, name: str) -> bool:
        return any(fnmatchcase(name, glob) for glob in self.bookkeeping.split())


_TASKS = _Export(
    "Label Studio",
    signs="annotations data.*",
    bookkeeping="annotations drafts predictions file_upload inner_id project total_* cancelled_annotations "
    "*comment_* created_at updated_at updated_by agreement meta.*",
)
_FLAT_TASKS = _Export(
    "Label Studio",
    signs="annotation_id annotator",
    bookkeeping="annotation_id annotator created_at updated_at lead_time agreement",
)
_PRODIGY = _Export(
    "Prodigy",
    signs="answer _task_hash",
    bookkeeping="answer options config.* _input_hash _task_hash _view_id _timestamp _annotator_id _session_id",
)
_PRODIGY_CHOICES = _Export("Prodigy", signs="answer accept", bookkeeping=_PRODIGY.bookkeeping)
_EXPORTS = (_TASKS, _FLAT_TASKS, _PRODIGY, _PRODIGY_CHOICES)


def _export_of(table: Table, outputs: Sequence[str]) -> _Export | None:
    """The export that the table is, if any. `outputs` are its columns of labels."""
    found = next((export for export in _EXPORTS if export.matches(table)), None)
    return None if found is _PRODIGY_CHOICES and "accept" not in outputs else found


def is_an_export(table: Table, outputs: Sequence[str]) -> bool:
    """Whether a labelling tool wrote the table. `outputs` are its columns of labels."""
    return _export_of(table, outputs) is not None


def is_label_studios_table(table: Table) -> bool:
    """Whether this is its CSV or JSON-MIN, where a bare cell is one name and a gap means that nothing was ticked."""
    return _FLAT_TASKS.matches(table)


def without_bookkeeping(table: Table, columns: list[str], outputs: Sequence[str]) -> list[str]:
    """These columns without a labelling tool's own, with a warning that names those."""
    export = _export_of(table, outputs)
    left_out = [] if export is None else [name for name in columns if export.is_bookkeeping(name)]
    if export is None or not left_out:
        return columns
    warn(f"{export.tool}'s own columns are not learned from: {listed(left_out, 6)}. To use one, name it in --features.")
    return [name for name in columns if name not in left_out]


def with_verdicts(table: Table, outputs: Sequence[str], rows: list[Mentions]) -> list[Mentions]:
    """What the rows say, given those that the tool marks as skipped, rejected or not yet labelled."""
    export = _export_of(table, outputs)
    if export is _TASKS and "annotations" in outputs:
        skipped = cells.as_text(table.column("annotations")).eq_missing("[]")
    elif export is _FLAT_TASKS:
        skipped = cells.as_text(table.column("annotation_id")).is_null()
    elif export is not None and export.tool == "Prodigy" and "answer" not in outputs:
        answers = cells.as_text(table.column("answer"))
        if "label" in outputs:
            return list(map(_answered, rows, answers))
        skipped = answers.is_in(["reject", "ignore"]).fill_null(False)
    else:
        return rows
    return [NOT_KNOWN if is_skipped else row for row, is_skipped in zip(rows, skipped, strict=True)]


def _answered(asked: Mentions, answer: str | None) -> Mentions:
    """Prodigy may ask of one label at a time. The answer then says nothing of the others."""
    if answer == "accept":
        return Mentions(on=asked.on, others_are_off=False)
    return Mentions(off=asked.on, others_are_off=False) if answer == "reject" else NOT_KNOWN
