"""A stream's rows as batches that a learner can take, without those that its checkpoint has counted."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
from scipy import sparse

from labelwise.errors import InputError
from labelwise.features.row_hashes import text_hashes
from labelwise.features.schema import warn_of_empty_rows
from labelwise.online.history import History
from labelwise.online.rows import Rows, are_usable, unusable_value_error
from labelwise.outputs.labels import Labels
from labelwise.runtime.arrays import Array
from labelwise.tables.cells import as_text
from labelwise.tables.formats.chunks import BadRow, sifted_rows
from labelwise.tables.label_cells import label_column
from labelwise.tables.table import Table
from labelwise.workflow.later_files import features
from labelwise.workflow.stream_setup import Stream


@dataclass(frozen=True)
class Batch:
    """The same rows three times: as the file has them, as features, and as labels."""

    table: Table
    rows: Rows
    labels: Labels

    def __len__(self) -> int:
        return len(self.rows)

    def part(self, start: int, stop: int) -> "Batch":
        rows = slice(start, stop)
        return Batch(self.table.rows(rows), self.rows.part(start, stop), self.labels.rows(rows))


def batches_of(stream: Stream, most_rows: int) -> Iterator[Batch | BadRow]:
    """The stream from its start, with each malformed row in its place. A batch is read only when it is asked for."""
    for chunk in stream.chunks:
        if isinstance(chunk, BadRow):
            yield chunk
            continue
        for start in range(0, len(chunk), most_rows):
            yield from sifted_rows(chunk.rows(slice(start, start + most_rows)), partial(_as_batch, stream))


def _as_batch(stream: Stream, table: Table) -> Batch:
    X = features(table, stream.layout)
    rows = stream.model._rows_of_file(X)
    if not are_usable(rows.values):
        raise InputError(f"{table.place(0)}: {unusable_value_error()}")
    without_features = stream.schema.empty_rows(X)
    warn_of_empty_rows(X, without_features)
    labels = stream.layout.labels(table, stream.model.label_names_)
    if stream.layout.form == "list" and len(without_features):
        # An empty list means that a row has no label, but a row with nothing in any cell says nothing.
        blank = np.zeros(len(table), bool)
        blank[without_features] = True
        for name in stream.layout.outputs:
            blank &= as_text(label_column(table, name)).is_null().to_numpy()
        labels = _with_unknown_rows(labels, blank, stream.model.label_names_)
    return Batch(table, rows, labels)


def _with_unknown_rows(labels: Labels, marked: Array, model_names: list[str]) -> Labels:
    """The labels, with every label, the model's too, not known in the marked rows."""
    if not marked.any():
        return labels
    labels, _ = labels.aligned(list(dict.fromkeys([*labels.names, *model_names])))
    every_label = sparse.csr_array(np.ones((1, labels.n_labels), bool))
    return replace(labels, unknown=labels.unknown + sparse.csr_array(marked[:, None]) @ every_label)


def unread(items: Iterator[Batch | BadRow], history: History, checkpoint: str | None) -> Iterator[Batch | BadRow]:
    """Pass over the rows that the history has counted, making sure that they are the same rows, and return the rest."""
    n_left = history.n_read
    passed = History.new()
    while n_left:
        item = next(items, None)
        if item is None:
            break
        if isinstance(item, BadRow):
            n_left -= 1
            continue
        if len(item) > n_left:
            items = chain([item.part(n_left, len(item))], items)
            item = item.part(0, n_left)
        passed = digested(passed, item)
        n_left -= len(item)

    if n_left or passed.digest != history.digest:
        difference = "are not these"
    elif history.label_digest not in (None, passed.label_digest):
        difference = "had other labels"
    else:
        return items
    raise InputError(
        f"{checkpoint} was made on a stream whose first {history.n_read:,} rows {difference}. Give the same "
        "stream from its start; or for a new one, a new checkpoint, with --start to keep the model."
    )


def digested(history: History, batch: Batch) -> History:
    """The history with the batch in its checksums, which do not depend on where batches end."""
    of_buckets, of_values = history.digest
    digest = (
        zlib.crc32(batch.rows.buckets.tobytes(), of_buckets),
        zlib.crc32(np.nan_to_num(batch.rows.values).tobytes(), of_values),
    )
    if history.label_digest is None:
        return replace(history, digest=digest)
    labels = batch.labels
    row_keys = labels.positive @ text_hashes(labels.names)
    if labels.form != "sets":  # A list that is not known stands for however many labels the batch names.
        row_keys += labels.unknown @ text_hashes(f"{name}?" for name in labels.names)
    return replace(history, digest=digest, label_digest=zlib.crc32(row_keys.tobytes(), history.label_digest))
