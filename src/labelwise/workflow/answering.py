"""A saved model that is to answer rows with no labels. None of this imports what only training needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO, NamedTuple

import numpy as np

from labelwise.errors import InputError
from labelwise.losses.names import LossLike
from labelwise.models.contract import Model
from labelwise.models.top import CELLS_FOR_A_SHORTLIST
from labelwise.models.trained import TableModel
from labelwise.runtime.files import PathLike, check_writable
from labelwise.store.archive import load_to_answer
from labelwise.tables import cells
from labelwise.tables.formats.detect import read_chunks
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.layout import Layout, Roles
from labelwise.tables.table import Table
from labelwise.workflow.file_patterns import files_behind
from labelwise.workflow.later_files import features, layout_for, options_like

_CHUNK_CELLS = 2_000_000


@dataclass(frozen=True, kw_only=True)
class ModelFile:
    """A model file, with what it takes to load it."""

    model_path: str
    trusted: Sequence[str]
    embed: str | None
    loss: LossLike | None
    """The user's function that the model was trained for."""

    def answering(self, opened: IO[bytes] | None = None) -> Model:
        """The model, which may be able only to answer. `opened` is the file, if the caller has read it."""
        if isinstance(self.loss, str):
            raise InputError(f"--loss is {self.loss!r}, but it takes only the function that the model was trained for.")
        function = self.loss if callable(self.loss) else None
        model = load_to_answer(opened or self.model_path, loss=function, trusted=self.trusted, embed=self.embed)
        if not isinstance(model, Model):
            raise InputError("A bandit's checkpoint only chooses, and waits for the loss. Use stream --resume.")
        return model


@dataclass(frozen=True, kw_only=True)
class FileJob(ModelFile):
    """A model file; and a file of rows, with how to read it."""

    data: str
    options: ReadOptions
    roles: Roles
    on_cluster: bool = False

    def check_output(self, path: str | None) -> None:
        """Refuse a path that cannot be written, or that this job reads."""
        check_writable([path], files_behind(self.data, self.model_path, self.embed))


class Chunk(NamedTuple):
    """Some successive rows of a file."""

    table: Table
    layout: Layout
    done: int
    """How many rows came before."""

    @property
    def features(self) -> Table:
        return features(replace(self.table, row_numbers=self.done + np.arange(len(self.table))), self.layout)

    @property
    def ids(self) -> dict[str, list[str]]:
        return identifiers(self.table, self.layout)

    @property
    def groups(self) -> list[str] | None:
        """Each row's group, if the model was trained with groups and these rows have that column."""
        name = self.table.find(self.layout.group) if self.layout.group else None
        return _texts(self.table, name) if name else None


def chunks_for(model: Model, path: PathLike, options: ReadOptions, roles: Roles, places: int = 0) -> Iterator[Chunk]:
    """Read a file a part at a time, as the model's training file was read. Each row is to get `places` labels."""
    n_features = model.n_features_in_ if isinstance(model, TableModel) else 0
    n_scores = max(CELLS_FOR_A_SHORTLIST, places) if model._shortlists else len(model.label_names_)
    chunk_rows = max(100, _CHUNK_CELLS // max(n_scores, min(n_features, 2000), 100))
    options = replace(options_like(model.layout_, options), chunk_rows=chunk_rows, keep_gap_rows=True)
    done = 0
    layout = None
    for table in read_chunks(path, options):
        layout = layout or layout_for(model, table, roles)
        yield Chunk(table, layout, done)
        done += len(table)


def row_numbers(done: int, n_rows: int) -> dict[str, list[str]]:
    return {"row": [str(number) for number in range(done + 1, done + n_rows + 1)]}


def identifiers(table: Table, layout: Layout) -> dict[str, list[str]]:
    """By name, the cells of those identifier columns that the table has."""
    return texts_in(table, layout.ids)


def texts_in(table: Table, names: Sequence[str]) -> dict[str, list[str]]:
    present = [found for name in names if (found := table.find(name))]
    return {name: _texts(table, name) for name in present}


def _texts(table: Table, name: str) -> list[str]:
    return cells.as_text(table.column(name)).fill_null("").to_list()
