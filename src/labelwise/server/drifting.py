"""Watch the rows that a server answers for drift, off the path of its requests."""

import threading
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from labelwise.assess.drift.monitor import BLOCK_ROWS, Monitor
from labelwise.assess.drift.watching import NO_REFERENCE, Watch
from labelwise.errors import warned
from labelwise.features.plain_rows import PlainRows
from labelwise.runtime.arrays import Array, dense
from labelwise.server.rows import RowForm
from labelwise.tables.formats.json_cells import Row
from labelwise.tables.table import Table

_MOST_WAITING_BLOCKS = 10
_LONGEST_CELL = 100_000


class _ReadRow(NamedTuple):
    """Its numbers are read with its own request, as other requests may spell theirs in other ways."""

    numbers: Array
    cells: tuple[str | None, ...]
    """Those of the other columns."""


class DriftWatcher:
    """Gathers rows in blocks for a monitor. While too many blocks wait, it passes over rows, whatever they hold."""

    def __init__(self, form: RowForm, delta: float) -> None:
        watch = Watch.of(form.model)
        self.schema = form.schema
        self.monitor = None if watch is None else Monitor(watch, delta)
        self._block: list[_ReadRow] = []
        self._waiting: deque[list[_ReadRow]] = deque()
        self._gathering = threading.Lock()
        self._looking = threading.Lock()

    def offer(self, rows: Sequence[Row], read: Table | PlainRows) -> None:
        """Take the rows of one request. `read` has the same rows, as the model has answered them."""
        if self.monitor is None or len(self._waiting) == _MOST_WAITING_BLOCKS:
            return
        numbers = read.numbers if isinstance(read, PlainRows) else dense(warned(self.schema.numbers, read).result)
        with self._gathering:
            for row, its_numbers in zip(rows, numbers, strict=True):
                if len(self._waiting) == _MOST_WAITING_BLOCKS:
                    return
                cells = tuple(_shortened(row[column.name]) for column in self.schema.worded)
                self._block.append(_ReadRow(its_numbers.copy(), cells))
                if len(self._block) == BLOCK_ROWS:
                    self._waiting.append(self._block)
                    self._block = []

    def catch_up(self) -> None:
        """Look at each block that is waiting now."""
        with self._looking:
            for _ in range(len(self._waiting)):
                assert self.monitor is not None
                numbers, cells = zip(*self._waiting.popleft(), strict=True)
                columns = [pl.Series(column, dtype=pl.String) for column in zip(*cells, strict=True)]
                self.monitor.add(self.schema.table_of(np.array(numbers), columns))

    def as_fields(self) -> dict[str, Any]:
        """For JSON."""
        monitor = self.monitor
        if monitor is None:
            return {"has_reference": False, "sentence": NO_REFERENCE}
        fields = {"has_reference": True, "looks": monitor.looks, "alarms": monitor.alarms, **monitor.latest.as_fields()}
        if monitor.looks == 0:
            fields["sentence"] = f"Drift is first tested after {BLOCK_ROWS} rows."
        return fields


def _shortened(cell: str | None) -> str | None:
    return cell and cell[:_LONGEST_CELL]
