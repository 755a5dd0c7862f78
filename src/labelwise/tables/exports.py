"""What a labelling tool writes beside the rows: its own bookkeeping, and which rows nobody has labelled."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from labelwise.errors import listed, warn
from labelwise.runtime.arrays import Array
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


def _export_of(table: Table) -> _Export | None:
    return next((export for export in _EXPORTS if export.matches(table)), None)


def without_bookkeeping(table: Table, columns: list[str]) -> list[str]:
    """These columns without a labelling tool's own, with a warning that names those."""
    export = _export_of(table)
    left_out = [] if export is None else [name for name in columns if export.is_bookkeeping(name)]
    if export is None or not left_out:
        return columns
    warn(f"{export.tool}'s own columns are not learned from: {listed(left_out, 6)}. To use one, name it in --features.")
    return [name for name in columns if name not in left_out]


def unlabelled_rows(table: Table, outputs: Sequence[str]) -> Array:
    """Which rows the tool marks as skipped, rejected or not yet labelled. `outputs` are the columns of labels."""
    export = _export_of(table)
    if export is _TASKS and "annotations" in outputs:
        marked = cells.as_text(table.column("annotations")).eq_missing("[]")
    elif export is _FLAT_TASKS:
        marked = cells.as_text(table.column("annotation_id")).is_null()
    elif export is not None and export.tool == "Prodigy" and "answer" not in outputs:
        marked = cells.as_text(table.column("answer")).is_in(["reject", "ignore"]).fill_null(False)
    else:
        return np.zeros(len(table), bool)
    return marked.to_numpy()
